"""Which periods a table's series repeat with: those that its calendar suggests, or any others."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from melonnet.arrays import Array, sample_rows
from melonnet.studies.forecasting.models.encoding import Scaling
from melonnet.studies.forecasting.models.windows import TINY, known_mean, known_median, zero_filled

_LONGEST = 400  # steps in a season that no calendar suggests
_MOST_SERIES, _MOST_PEAKS, _PARTS_OF_A_YEAR = 200, 5, 12
_COMMON = (4, 7, 12, 24, 168)  # for a series that has no dates
_CALENDAR_P, _COMMON_P, _OTHER_P = 0.01, 5e-4, 1e-6  # the p-values that a season must beat


def find_periods(values: Array, calendar: Sequence[float]) -> list[float]:
    """Return the periods in steps, shortest first, that an F-test finds in (series, steps)."""
    values = values[(~np.isnan(values)).sum(axis=1) >= 6]
    if not len(values):
        return []
    if len(values) > _MOST_SERIES:
        values = values[sample_rows(len(values), _MOST_SERIES)]
    residuals, found = _prewhitened(values), list[float]()
    for period in calendar:
        if values.shape[1] >= 1.5 * period:
            p_value, _, rest = _test(residuals, period)
            if found and period % found[-1] == 0:
                p_value = _test_cycles(values, int(found[-1]), period)
            if p_value < _CALENDAR_P:
                found, residuals = [*found, period], rest
    while len(found) < (1 if calendar else 2):
        common = () if calendar else _COMMON
        shortest, longest = 2 * max(found, default=1), values.shape[1] / 2
        periods = sorted({p for p in _candidates(residuals, common) if shortest <= p <= longest})
        tests = {period: _test(residuals, period) for period in periods}
        gains = {
            period: gain
            for period, (p_value, gain, _) in tests.items()
            if (p_value < _COMMON_P if period in common else p_value < _OTHER_P and gain > 0)
        }
        if not gains:
            break
        best = max(gains, key=gains.__getitem__)
        for part in (p for p in gains if best % p == 0 and p < best):
            is_all = _test(tests[part][2], best)[0] > _OTHER_P  # the longer one adds nothing
            # A day goes before the week that it makes much of.
            is_first = (
                not (found or calendar) and 5 * part <= best and 3 * gains[part] > gains[best]
            )
            if is_all or is_first:
                best = part
                break
        found, residuals = [*found, best], tests[best][2]
    return found


def _prewhitened(values: Array) -> Array:
    """Return the series without growth, trend and persistence, in units of what is left."""
    # Logarithms suit a series whose changes are larger where it is higher.
    sizes, heights = np.abs(np.diff(values)), values[:, 1:] + values[:, :-1]
    is_high = heights > known_mean(heights)[:, None]
    above, below = (known_mean(np.where(side, sizes, np.nan)) for side in (is_high, ~is_high))
    z = Scaling.fit(values, above > 1.3 * below)[1].astype(float)
    z -= known_mean(z)[:, None]
    time = np.where(np.isnan(z), np.nan, np.arange(z.shape[1]))
    time -= known_mean(time)[:, None]
    z -= time * (known_mean(z * time) / (known_mean(time**2) + TINY))[:, None]
    rho = (known_mean(z[:, 1:] * z[:, :-1]) / (known_mean(z**2) + TINY)).clip(0, 1)
    residuals = z[:, 1:] - rho[:, None] * z[:, :-1]
    residuals -= known_median(residuals)
    size = known_mean(np.abs(residuals))[:, None]
    return np.asarray(residuals * (size > 1e-5) / (size + TINY))


def _test(residuals: Array, period: float) -> tuple[float, float, Array]:
    """Return the F-test's p-value, the gain by a lenient BIC, and what the season leaves."""
    rows, steps = residuals.shape
    parts = int(period) if period % 1 == 0 else min(_PARTS_OF_A_YEAR, round(period))
    part = (np.arange(steps) % period * parts / period + 1e-9).astype(int) % parts
    cells = part + parts * np.arange(rows)[:, None]
    counts = np.bincount(cells.ravel(), ~np.isnan(residuals).ravel())

    count, used = counts.sum(), np.count_nonzero(counts) - rows
    spare, ratio = count - used - rows, 1.0
    # On the first scale outliers can't hide a season; on the second, it may be a few leaps.
    for values in (np.arcsinh(3 * residuals), residuals):
        centred = zero_filled(values - known_mean(values)[:, None])
        means = np.bincount(cells.ravel(), centred.ravel()) / counts.clip(1)
        before = (centred**2).sum()
        ratio = max(ratio, before / max(before - counts @ means**2, TINY * before, 1e-9))
    if min(spare, used) < 1:
        return 1.0, 0.0, residuals
    p_value = fdtrc(used, spare, (ratio - 1) * spare / used)
    gain = count * np.log(ratio) - used * np.log(count / rows) / 2
    return p_value, gain, residuals - means[cells]


def _test_cycles(values: Array, short: int, long: float) -> float:
    """Test a week by the means of whole days, since the hours of one day rise and fall together."""
    days = values[:, values.shape[1] % short :].reshape(len(values), -1, short)
    means = np.where(np.isnan(days).mean(axis=2) > 0.1, np.nan, known_mean(days))
    means = means[~np.isnan(means).all(axis=1)]
    return _test(_prewhitened(means), long // short)[0] if len(means) else 1.0


def _candidates(residuals: Array, common: Sequence[int]) -> list[int]:
    """Return the lags with a clear autocorrelation: common ones, peaks and their divisors."""
    steps = residuals.shape[1]
    spectrum = (np.abs(np.fft.rfft(zero_filled(residuals), 2 * steps)) ** 2).sum(axis=0)
    acf = np.fft.irfft(spectrum)[:steps]
    lags, clear = np.arange(2, min(steps // 3, _LONGEST) + 1), 2 * acf[0] / np.sqrt(residuals.size)
    peaks = lags[(acf[lags] > np.maximum(acf[lags - 1], clear)) & (acf[lags] >= acf[lags + 1])]
    best = peaks[np.argsort(-acf[peaks])[:_MOST_PEAKS]].tolist()
    # Noise may put a multiple of the period ahead of the period itself.
    divisors = [lag // k for lag in best for k in range(1, 9) if lag % k == 0]
    return [lag for lag in (*common, *divisors) if lag < steps and acf[lag] > clear / 2]
