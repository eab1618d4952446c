"""The inputs that a network sees, designed from a sample of the encoded rows.

- "given": the channels as they are.
- "standard": a standardised line for each number, with gaps at the median; one-hot categories.
- "lines": those, centred, and a flag wherever training had gaps.
- "bins": those, with outliers tamed, and each number also as a run of ramps between its quantiles
  (piecewise-linear encoding), which lets a network draw the sharp steps that trees find easy.
"""

from collections.abc import Iterator

import numpy as np

from melonnet.engine.compiling import Array
from melonnet.engine.features import Feature, tabulate
from melonnet.tables.columns import TextColumn
from melonnet.tables.encoding import Encoding

T = dict(per=100, most=16, total=400, clip=4.0, binscale=1.0, hot=1.0, tail=True)


def count_inputs(encoding: Encoding) -> int:
    """How many there are in the style "lines"."""
    return sum(
        len(column.code_counts)
        if isinstance(column, TextColumn)
        else column.width + (column.gaps > 0)
        for column in encoding.columns
    )


def design_inputs(encoding: Encoding, sample: Array, style: str) -> Array:
    if style == "given":
        return tabulate([])
    texts = sum(isinstance(column, TextColumn) for column in encoding.columns)
    bins = min(T["most"], len(sample) // T["per"], T["total"] // max(encoding.width - texts, 1))
    features: list[Feature] = []
    channel = 0
    for column in encoding.columns:
        if isinstance(column, TextColumn):
            features += _one_hot(channel, column.code_counts, centred=style != "standard")
        for number in range(channel, channel + column.width * (not isinstance(column, TextColumn))):
            values = sample[:, number].astype(np.float64)
            values = values[~np.isnan(values)]
            if style == "standard" or not len(values):
                features.append(Feature(number))
            else:
                features += (
                    _curves(number, values, bins) if style == "bins" else [_line(number, values)]
                )
            if number == channel and column.gaps and style != "standard":
                features.append(Feature(channel, slope=0, fill=1))
        channel += column.width
    return tabulate(features)


def groups_of(features: Array) -> tuple[int, ...]:
    """The lengths of the runs of inputs that come from one channel."""
    return tuple(np.unique(features[0], return_counts=True)[1].tolist())


def _one_hot(channel: int, counts: tuple[int, ...], centred: bool) -> Iterator[Feature]:
    """A category never seen is given each level in proportion, as the average row is."""
    for level, share in enumerate(np.array(counts) / sum(counts)):
        shift = -share if centred else 0
        yield Feature(
            channel, level, slope=T["hot"], shift=shift * T["hot"], fill=(share + shift) * T["hot"]
        )


def _line(channel: int, values: Array) -> Feature:
    return Feature(channel, shift=-values.mean(), fill=-values.mean())


def _curves(channel: int, values: Array, bins: int) -> Iterator[Feature]:
    least, lower, upper, most = np.quantile(values, [0, 0.25, 0.75, 1])
    slope = 1 / ((upper - lower) or (most - least) / 2 or 1)
    limit = T["clip"]
    # An end that no training row reaches stays open, so that a trend carries on past it.
    low = -limit if least * slope < -limit else -np.inf
    high = limit if most * slope > limit else np.inf
    yield Feature(channel, slope=slope, low=low, high=high)

    knots = np.unique(np.quantile(values, np.linspace(0, 1, bins + 1), method="nearest"))
    if (len(knots) == 2 and bins > 1) or len(knots) < bins // 2:  # one value fills most quantiles
        rest = np.unique(values)
        knots = np.union1d(
            knots, np.quantile(rest, np.linspace(0, 1, bins + 2 - len(knots)), method="nearest")
        )
    if len(knots) < 3:
        return
    for left, right in zip(knots[:-1], knots[1:], strict=True):
        slope, s = 1 / (right - left), T["binscale"]
        mean = np.clip((values - left) * slope, 0, 1).mean()
        shift, fill = -left * slope - mean, np.clip(-left * slope, 0, 1) - mean
        low = -np.inf if left == least and T["tail"] else -mean
        high = np.inf if right == most and T["tail"] else 1 - mean
        yield Feature(
            channel, slope=slope * s, shift=shift * s, low=low * s, high=high * s, fill=fill * s
        )
