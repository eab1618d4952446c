"""Every candidate's forecasts of a panel, from a number of origins."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.autoregression import autoregress
from melonnet.studies.forecasting.models.effects import Effect, long_season_effect
from melonnet.studies.forecasting.models.encoding import CONTEXT, are_counts
from melonnet.studies.forecasting.models.holidays import holiday_effect
from melonnet.studies.forecasting.models.limits import (
    allow_for_leap,
    constrain,
    last_leaps,
    without_leaps,
)
from melonnet.studies.forecasting.models.pretrained import POINT, forecast_windows
from melonnet.studies.forecasting.models.regression import regress
from melonnet.studies.forecasting.models.seasons import cycles_used
from melonnet.studies.forecasting.models.windows import (
    are_whole,
    extremes,
    known_mean,
    latest,
    recent_mean,
)
from melonnet.studies.forecasting.panel import MIN_VALUES, Panel, windows_of

# The pretrained network is all but the last two, given the series in different forms.
MEMBERS = ("values", "logarithms", "long_season", "phases", "smoothing", "own_series")
VALUES, LOGARITHMS, LONG_SEASON, PHASES, SMOOTHING, OWN_SERIES = range(len(MEMBERS))
_CELLS_A_BATCH = 500_000
_MIN_PHASES, _MIN_CYCLES = 20, 8  # for each phase of a season to be forecast as a series
_RARE, _HALF_LIFE = 3, 6  # counts with a mean below this may show no more than a recent level
_SHIFT = 4  # times nearly any earlier change from one cycle to the next
_WEEKS = (5, 6, 7)  # of days, which go their own ways as hours do


class Candidates(NamedTuple):
    """A member that doesn't apply has NaN. If the table has other columns, there are three
    variants: without their effects, with them added, and with them in proportion."""

    forecasts: Array  # (variants, members, 3, series, origins, horizon)
    uses_column: Array  # (variants, series, origins, columns)
    is_count: Array  # (series, origins)
    has_holidays: Array  # (series, origins): whether any unusual day is expected


def forecast_candidates(
    panel: Panel, origins: Array, found: Sequence[float], progress: Callable[[float], None]
) -> Candidates:
    """Forecast from each origin. `found` are the periods that the values have been seen to have."""
    # The calendar's seasons need no proof here, as a profile shrinks to nothing without it.
    periods = [*found[:1], *(p for p in (*panel.calendar, *found) if p > min(found, default=0))]
    periods = sorted(set(periods)) or [1]
    periods = [p for p in periods if p == periods[0] or 1.5 * p <= panel.steps]
    length = min(max(CONTEXT, *(int(cycles_used(p) * p) + 2 for p in periods)), panel.steps)
    cells = len(origins) * (length + panel.horizon) * (1 + len(panel.columns))
    size, count, batches = max(_CELLS_A_BATCH // cells, 1), len(panel.values), []
    own = _own_series(panel, origins, [p for p in periods if p > 1])
    for first in range(0, count, size):
        progress(first / count)
        chosen = slice(first, first + size)
        batches.append(
            _forecast_batch(panel.take(chosen), origins, periods, length, own[:, chosen])
        )
    parts, series_axes = zip(*batches, strict=True), (3, 1, 0, 0)
    return Candidates(*map(np.concatenate, parts, series_axes))


def _own_series(panel: Panel, origins: Array, periods: Sequence[float]) -> Array:
    is_test = origins < panel.steps
    folds = origins[is_test], origins[~is_test]  # it is fitted once for each
    found = [autoregress(panel.values, each, periods, panel.horizon) for each in folds if len(each)]
    return np.concatenate(found, axis=2)


def _forecast_batch(
    panel: Panel, origins: Array, periods: list[float], length: int, own: Array
) -> Candidates:
    horizon, shape = panel.horizon, (len(panel.values), len(origins))
    windows, own = windows_of(panel.values, origins, -length, 0), own.reshape(3, -1, horizon)
    is_short = (~np.isnan(panel.values)).cumsum(axis=1)[:, origins - 1].ravel() < MIN_VALUES
    holidays = holiday_effect(panel, origins, length)
    ordinary = holidays.removed_from(windows) if holidays else windows

    variants = [_pretrained_members(ordinary, periods, horizon)]
    uses_column = [np.zeros((len(windows), len(panel.columns)), bool)]
    for in_proportion in (False, True) if panel.columns else ():
        columns = _known_columns(panel, origins, length)
        effect, is_used = regress(ordinary, columns, periods[0], in_proportion)
        members, rows = variants[0].copy(), is_used.any(axis=1)
        if rows.any():
            adjusted = effect.removed_from(ordinary)[rows]
            members[:, :, rows] = _pretrained_members(adjusted, periods, horizon)
        variants.append(effect.restored_to(members))
        uses_column.append(is_used)

    variants[0][OWN_SERIES] = np.where(last_leaps(windows)[:, None], np.nan, own)
    forecasts = holidays.restored_to(np.array(variants)) if holidays else np.array(variants)
    forecasts = constrain(forecasts, windows, periods)
    forecasts[..., is_short, :] = np.nan
    return Candidates(
        forecasts.reshape(len(variants), len(MEMBERS), 3, *shape, horizon),
        np.reshape(uses_column, (len(variants), *shape, len(panel.columns))),
        are_counts(windows).reshape(shape),
        np.reshape(
            holidays.future_sd.any(axis=1) if holidays else np.zeros(len(windows), bool), shape
        ),
    )


def _pretrained_members(windows: Array, periods: list[float], horizon: int) -> Array:
    """Return (members, 3, rows, horizon)."""
    (windows, last_leap), rows, short = without_leaps(windows, periods), len(windows), periods[0]
    members = np.full((len(MEMBERS), 3, rows, horizon), np.nan)
    views, long_seasons = [windows, windows], list[Effect]()
    for long in periods[1:]:
        adjusted = views[-1]
        long_seasons.append(long_season_effect(adjusted, short, long, horizon))
        views[LONG_SEASON:] = [long_seasons[-1].removed_from(adjusted)]
    wants_log = np.arange(len(views)).repeat(rows) != VALUES
    found = forecast_windows(np.vstack(views), short, horizon, wants_log)
    members[: len(views)] = found.reshape(3, len(views), rows, horizon).swapaxes(0, 1)
    for effect in reversed(long_seasons):
        members[LONG_SEASON] = effect.restored_to(members[LONG_SEASON])
    has_phases = short % 1 == 0 and (short >= _MIN_PHASES or short in _WEEKS)
    if has_phases and windows.shape[1] >= _MIN_CYCLES * short:
        members[PHASES] = _forecast_phases(windows, periods, horizon)
    elif len(periods) == 1 and short >= _MIN_PHASES:  # a few noisy cycles show only a broad shape
        effect = long_season_effect(windows, 1, short, horizon)
        found = forecast_windows(effect.removed_from(windows), 1, horizon, np.ones(rows, bool))
        members[LONG_SEASON] = effect.restored_to(found)
    if (is_count := _are_rare_counts(windows)).any():
        members[SMOOTHING][:, is_count] = members[VALUES][:, is_count]
        members[SMOOTHING, POINT, is_count] = recent_mean(windows[is_count], _HALF_LIFE)[:, None]
    return allow_for_leap(members, last_leap)


def _are_rare_counts(windows: Array) -> Array:
    return np.asarray(
        are_whole(windows) & (extremes(windows)[0] == 0) & (known_mean(windows) < _RARE)
    )


def _forecast_phases(windows: Array, periods: list[float], horizon: int) -> Array:
    """Forecast each phase of the season as a series: each hour from that hour of earlier days."""
    rows, width = len(windows), int(periods[0])
    cycles, used = min(windows.shape[1] // width, 200), min(width, horizon)
    by_cycle = latest(windows, cycles * width).reshape(rows, cycles, width)
    by_phase = by_cycle[..., :used].swapaxes(1, 2).reshape(-1, cycles)
    period = periods[1] / width if periods[1:] else 1
    found = forecast_windows(by_phase, period, -(-horizon // width), np.ones(len(by_phase), bool))
    found = found.reshape(3, rows, used, -1).swapaxes(2, 3).reshape(3, rows, -1)[..., :horizon]
    # Just after the level shifts, each phase has seen too little of it to tell it from an outlier.
    shifts = np.abs(np.diff(known_mean(by_cycle)))
    found[:, shifts[:, -2:].max(axis=1) > _SHIFT * np.sort(shifts[:, :-2])[:, -2]] = np.nan
    return found


def _known_columns(panel: Panel, origins: Array, length: int) -> Array:
    """Return (rows, columns, length + horizon), known as far ahead as the last rows give each."""
    steps, columns = np.arange(-length, panel.horizon), []
    for column in panel.columns:
        is_known = steps < column.known_ahead.repeat(len(origins))[:, None]
        values = windows_of(column.values, origins, -length, panel.horizon)
        columns.append(np.where(is_known, values, np.nan))
    return np.stack(columns, axis=1)
