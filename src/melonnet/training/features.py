"""The inputs that a network sees, designed from a sample of the encoded rows.

- "given": the channels as they are.
- "standard": a standardised line for each number, with gaps at the median; one-hot categories.
- "lines": those, centred, and a flag wherever training had gaps.
- "tamed": those, with outliers cut off.
- "bins": those, and each number also as a run of ramps between its quantiles
  (piecewise-linear encoder), which lets a network draw the sharp steps that trees find easy.
- "curves": the same with far more ramps, for a network with no hidden layer.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.engine.features import Feature, tabulate
from melonnet.planning.candidates import curve_knots
from melonnet.planning.recipes import RAMP_HEIGHT

# Each of five networks gets its own number of bins, so that their average has no favoured knots.
FINENESS = (0.7, 0.15, 1.3, 0.3, 1.0)
_ROWS_PER_BIN, _BINS_PER_COLUMN, _BINS_IN_ALL = 25, 48, 400
_SMOOTH_BINS, _FINE_SHARE = 6, 0.25  # see `_oscillates`; the share is of the target's variance
_OUTLYING = 4.0  # interquartile ranges from the median


def count_inputs(encoder: Encoder) -> int:
    """Return how many inputs there are in the style "lines"."""
    return sum(
        len(c.code_counts) if isinstance(c, TextColumn) else c.width + (c.gaps > 0 and not c.blank)
        for c in encoder.columns
    )


def count_numbers(encoder: Encoder) -> int:
    return sum(c.width for c in encoder.columns if not isinstance(c, TextColumn))


def design_inputs(
    encoder: Encoder, sample: Array, style: str, fineness: float = 1, height: float = RAMP_HEIGHT,
    Y: Array | None = None,
) -> Array:  # fmt: skip
    """Design the inputs. Given the targets `Y`, "curves" spends its ramps where they oscillate."""
    numbers = count_numbers(encoder)
    bins = min(len(sample) // _ROWS_PER_BIN, _BINS_PER_COLUMN, _BINS_IN_ALL // max(numbers, 1))
    count = curve_knots(len(sample), numbers) if style == "curves" else round(fineness * bins)
    counts = np.full(sample.shape[1], count)
    if style == "curves" and Y is not None and numbers > 1:
        waves = [at for at in _number_channels(encoder) if _oscillates(sample[:, at], Y)]
        if waves:
            counts[:], counts[waves] = _SMOOTH_BINS, curve_knots(len(sample), len(waves))
    features: list[Feature] = []
    first = 0
    for column in encoder.columns:
        if isinstance(column, TextColumn):
            features += _one_hot(first, column.code_counts, centred=style != "standard")
        else:
            if column.gaps and not column.blank and style != "standard":
                features.append(Feature(first, slope=0, fill=1))
            for channel in range(first, first + column.width):
                features += _number(channel, sample[:, channel], style, counts[channel], height)
        first += column.width
    return tabulate(features)


def _number_channels(encoder: Encoder) -> Iterator[int]:
    for column, start in zip(encoder.columns, encoder.starts, strict=False):
        if not isinstance(column, TextColumn):
            yield from range(start, start + column.width)


def _oscillates(x: Array, Y: Array) -> bool:
    """Return whether a target follows x in far finer detail than a few bins can show.

    This is von Neumann's ratio test, on the residuals from the bins' means, in the order of x.
    """
    shuffled = np.random.default_rng(0).permutation(len(x))  # so that ties keep no order
    ordered = Y[shuffled[x[shuffled].argsort(kind="stable")]].astype(np.float64)
    residuals = np.vstack([y - y.mean(axis=0) for y in np.array_split(ordered, _SMOOTH_BINS)])
    # Neighbours' covariance is the variance that a finer curve would explain.
    gain = (residuals[1:] * residuals[:-1]).mean(axis=0)
    by_chance = 4 * residuals.var(axis=0) / np.sqrt(len(x))
    return bool((gain > np.maximum(by_chance, _FINE_SHARE * ordered.var(axis=0))).any())


def design_numbers(values: Array, first: int) -> Array:
    """Design inputs for more channels than the encoder's, from number `first` on."""
    bins = min(len(values) // (2 * _ROWS_PER_BIN), 8)
    designs = (
        _number(first + j, column, "bins", bins, RAMP_HEIGHT) for j, column in enumerate(values.T)
    )
    return tabulate([feature for design in designs for feature in design])


def groups_of(features: Array) -> tuple[int, ...]:
    """Return the lengths of the runs of inputs that come from one channel."""
    return tuple(np.unique(features[0], return_counts=True)[1].tolist())


def _one_hot(channel: int, counts: tuple[int, ...], centred: bool) -> Iterator[Feature]:
    """Yield an input for each level. An unseen category gets each level's share, as a mean row
    would."""
    for level, share in enumerate(np.array(counts) / sum(counts)):
        shift = -share if centred else 0
        yield Feature(channel, level, shift=shift, fill=share + shift)


def _number(channel: int, values: Array, style: str, bins: int, height: float) -> list[Feature]:
    values = np.sort(values[~np.isnan(values)]).astype(np.float64)
    if style == "standard" or not len(values):
        return [Feature(channel)]
    if style == "lines":
        return [Feature(channel, shift=-values.mean(), fill=-values.mean())]
    ramps = () if style == "tamed" else _ramps(channel, values, bins, height)
    return [_tamed_line(channel, values), *ramps]


def _tamed_line(channel: int, ordered: Array) -> Feature:
    least, lower, upper, most = _quantiles(ordered, 4)[[0, 1, 3, 4]]
    slope = 1 / max((upper - lower) or (most - least) / 2 or 1, 1e-30)
    # An end that no training row reaches stays open, so that a trend carries on past it.
    low = -_OUTLYING if least * slope < -_OUTLYING else -np.inf
    high = _OUTLYING if most * slope > _OUTLYING else np.inf
    return Feature(channel, slope=slope, low=low, high=high)


def _ramps(channel: int, ordered: Array, bins: int, height: float) -> Iterator[Feature]:
    if bins < 2:
        return
    knots = np.unique(_quantiles(ordered, bins))
    if len(knots) < max(bins // 2, 3):  # a few values fill most quantiles; the rest need knots too
        knots = np.union1d(knots, _quantiles(np.unique(ordered), bins + 1 - len(knots)))
    if len(knots) < 3:
        return
    ranks, knots = ordered.searchsorted(knots).tolist(), knots.tolist()
    for (left, start), (right, stop) in pairwise(zip(knots, ranks, strict=True)):
        slope = height / max(right - left, 1e-30)
        on, above = float((ordered[start:stop] - left).sum()) * slope, len(ordered) - stop
        mean = (on + above * height) / len(ordered)
        yield Feature(
            channel,
            slope=slope,
            shift=-left * slope - mean,
            low=-np.inf if left == knots[0] else -mean,
            high=np.inf if right == knots[-1] else height - mean,
            fill=min(max(-left * slope, 0), height) - mean,
        )


def _quantiles(ordered: Array, parts: int) -> Array:
    return ordered.take((np.arange(parts + 1) * ((len(ordered) - 1) / parts)).round().astype(int))
