"""Learning how a regression's targets wander along each date column."""

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.columns import NumberColumn
from melonnet.encoding.targets import Quantities
from melonnet.model.drift import Drift
from melonnet.model.fitted import Model
from melonnet.training.examples import EncodedTable

_MAX_ROWS, _PERIODS, _MIN_PERIODS = 2000, 20, 5
_LAGS = (1, 4)  # in periods: the short one is the more precise, and the long one sees slow swings


def learn_drifts(model: Model, table: EncodedTable) -> tuple[Drift, ...]:
    """Fit a random walk to what the model's other inputs leave unexplained, for each date."""
    target, encoder = model.target, model.encoder
    dates = {
        channel: column
        for channel, column in zip(encoder.starts, encoder.columns, strict=False)
        if isinstance(column, NumberColumn) and column.reading.kind == "date"
    }
    if not (dates and isinstance(target, Quantities) and model.intervals.count):
        return ()
    rows = sample_rows(table.rows.count, _MAX_ROWS)
    channels, truth = table.channels(rows).astype(model.dtype), target.truth(table.rows.y)[rows]
    drifts = []
    for channel, column in dates.items():
        times = channels[:, channel].astype(np.float64)
        if len(np.unique(times[~np.isnan(times)])) < _MIN_PERIODS:
            continue
        undated = channels.copy()
        undated[:, channel] = 0  # the median date
        levels = target.transformed(truth) - target.transformed(model.predict_encoded(undated))
        slopes, variances = zip(*(_fit_walk(times, each) for each in levels.T), strict=True)
        first, last = ((end - column.centre) / column.scale for end in (column.least, column.most))
        drifts.append(Drift(channel, first, last, slopes, variances))
    return tuple(drifts)


def _fit_walk(times: Array, levels: Array) -> tuple[float, float]:
    """Return a walk's slope, and the variance that it gains in a unit of time.

    The rows are averaged over periods. What the noise of single rows adds to the steps between
    those averages is taken off.
    """
    known = np.flatnonzero(~np.isnan(times + levels))
    known = known[np.argsort(times[known], kind="stable")]
    times, levels = times[known], levels[known]
    firsts = times[np.arange(_PERIODS) * len(times) // _PERIODS] if len(times) else times
    starts = np.unique(times.searchsorted(firsts))  # the rows of one date share a period
    if len(starts) < _MIN_PERIODS:
        return 0.0, 0.0
    counts = np.diff(starts, append=len(times))
    when, means = (np.add.reduceat(values, starts) / counts for values in (times, levels))
    noise = np.mean(np.diff(levels) ** 2) / 2 * (counts > 1) / counts
    span = when[-1] - when[0]
    slope = (means[-1] - means[0]) / span
    rates = [0.0]
    for lag in (lag for lag in _LAGS if 2 * lag < len(starts)):
        waits = when[lag:] - when[:-lag]
        squares = (means[lag:] - means[:-lag] - slope * waits) ** 2 - noise[lag:] - noise[:-lag]
        # Averaging hides a third of one period's variance, and the fitted trend hides some more.
        rates.append(squares.sum() / np.sum(waits * (1 - 1 / (3 * lag)) * (1 - waits / span)))
    return float(slope), float(max(rates))
