"""A fixed layer in front of a network, which expands compact rows one batch at a time.

A table stays at one number per channel (a scaled value or a category's code; NaN for a gap),
however many bins and one-hot inputs the network sees.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import inlined, kernel
from melonnet.engine.kernels.matmul import copy
from melonnet.engine.kernels.pointers import Pointer, greater, lesser, like, row_at


class Feature(NamedTuple):
    """One input of a network, made from the value z of one channel.

    A gap gives `fill`. Otherwise it is clip(slope·u + shift, low, high), where u is z itself or,
    if `level` isn't negative, whether z equals it.
    """

    channel: int
    level: float = -1
    slope: float = 1
    shift: float = 0
    low: float = -np.inf
    high: float = np.inf
    fill: float = 0


CHANNEL, LEVEL, SLOPE, SHIFT, LOW, HIGH, FILL = range(len(Feature._fields))
_CACHED_VALUES = 1 << 15


def tabulate(features: Sequence[Feature]) -> Array:
    """Features as kernels read them: (7 fields, inputs). With none, channels pass unchanged."""
    return np.array(features, np.float32).reshape(-1, len(Feature._fields)).T.copy()


def expanded(features: Array, X: Array) -> Array:
    """(rows, channels) to (rows, inputs) in float64: for small tables, and to check `expand`."""
    if not features.size:
        return X.astype(np.float64)
    columns, inputs = X.T.astype(np.float64, order="C"), np.empty((features.shape[1], len(X)))
    step = max(_CACHED_VALUES // max(len(X), 1), 1)
    for first in range(0, len(inputs), step):  # in place, and in the cache: it is thrice as fast
        some, x = features[:, first : first + step, None], inputs[first : first + step]
        channel, level, slope, shift, low, high, fill = some.astype(np.float64)
        columns.take(channel.ravel().astype(int), axis=0, out=x, mode="clip")
        gaps = np.isnan(x)
        if (level >= 0).any():
            np.copyto(x, x == level, where=level >= 0)
        x *= slope
        x += shift
        x.clip(low, high, out=x)
        if gaps.any():
            np.copyto(x, fill, where=gaps)
    return inputs.T


@inlined
def expand(features: Array, X: Array, row: int, x: Pointer) -> None:
    """Write the network's inputs for one row of X."""
    if features.shape[1]:
        expand_channels(features.shape[1], row_at(features, 0), row_at(X, row), x)
    else:
        copy(X.shape[1], row_at(X, row), x)


@kernel
def expand_channels(count: int, features: Pointer, channels: Pointer, x: Pointer) -> None:
    for i in range(count):
        x[i] = channels[np.int64(features[CHANNEL * count + i])]
    for i in range(count):
        z, level, fill = x[i], features[LEVEL * count + i], features[FILL * count + i]
        u = z if level < 0 else like(x, z == level)
        u = features[SLOPE * count + i] * u + features[SHIFT * count + i]
        u = lesser(greater(u, features[LOW * count + i]), features[HIGH * count + i])
        x[i] = u if z == z else fill
