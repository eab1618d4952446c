"""Effects that are taken out of a series before it is forecast, and put back afterwards."""

from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.studies.forecasting.models.encoding import Scaling, are_counts
from melonnet.studies.forecasting.models.pretrained import LOWER, POINT, UPPER
from melonnet.studies.forecasting.models.seasons import seasonal_profile
from melonnet.studies.forecasting.models.windows import known_median

Z_90 = 1.645  # standard deviations on either side of a 90% interval
_SMOOTH_HARMONICS = 4


class Effect(NamedTuple):
    """An effect that adds to scaled values, and so multiplies where the scale is logarithmic."""

    scaling: Scaling
    past: Array  # (rows, length)
    future: Array  # (rows, horizon)
    future_sd: Array  # the standard error of `future`

    def removed_from(self, windows: Array) -> Array:
        adjusted = self._added(windows, -self.past)
        return np.where(self.scaling.is_log, np.maximum(adjusted, 0), adjusted)

    def restored_to(self, forecasts: Array) -> Array:
        """Add the effect to forecasts (…, 3, rows, horizon), and its uncertainty to their width."""
        point, lower, upper = np.moveaxis(self._added(forecasts, self.future), -3, 0)
        margin = self._added(point, Z_90 * self.future_sd) - point
        restored = np.empty_like(forecasts)
        restored[..., POINT, :, :] = point
        restored[..., LOWER, :, :] = point - np.hypot(point - lower, margin)
        restored[..., UPPER, :, :] = point + np.hypot(upper - point, margin)
        return restored

    def _added(self, values: Array, effect: Array) -> Array:
        is_log, offset, _, unit = self.scaling
        growth = np.expm1(np.where(is_log, unit * effect, 0).clip(-20, 20))
        return np.asarray(values + np.where(is_log, (values + offset) * growth, unit * effect))


def long_season_effect(windows: Array, short: float, long: float, horizon: int) -> Effect:
    """Estimate a long season, such as the year, from what a short one, such as the week, leaves.

    With a `short` of 1, only the broad shape of the long season is kept.
    """
    scaling, z = Scaling.fit(windows, np.ones(len(windows), bool))
    length = windows.shape[1]
    rest = z - seasonal_profile(z, short).over(-length, 0)
    # Over so many phases, clipping the changes would add up to a drift. A running median doesn't.
    rest[:, 1:-1] = known_median(np.stack([rest[:, :-2], rest[:, 1:-1], rest[:, 2:]], axis=1))[:, 0]
    profile = seasonal_profile(rest, long, is_robust=False)
    if short == 1:
        harmonics = np.fft.rfft(profile.effects)[:, : _SMOOTH_HARMONICS + 1]
        profile = profile._replace(effects=np.fft.irfft(harmonics, round(long)))
    profile.effects[are_counts(windows)] = 0  # which would no longer be counts without it
    future = profile.over(0, horizon)
    return Effect(scaling, profile.over(-length, 0), future, np.zeros_like(future))
