"""A fixed layer in front of a network, which expands compact rows one batch at a time.

A table stays at one number per channel (a scaled value or a category's code; NaN for a gap),
however many bins and one-hot inputs the network sees.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import inlined
from melonnet.engine.kernels.matmul import copy
from melonnet.engine.kernels.pointers import I64, Pointer, at, intrinsic, row_at
from melonnet.engine.kernels.simd import VectorCode, lanes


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
    """Return features as kernels read them: (7 fields, inputs). With none, inputs are channels."""
    return np.array(features, np.float32).reshape(-1, len(Feature._fields)).T.copy()


def expanded(features: Array, X: Array) -> Array:
    """Return the inputs (rows, inputs) for X (rows, channels) in float64, by NumPy."""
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
def expand(features: Array, X: Array, chosen: Pointer, rows: int, x: Pointer, down: int) -> None:
    """Write the network's inputs for the chosen rows of X, `down` apart."""
    count, fields = features.shape[1], at(features, 0)
    for i in range(rows):
        if count:
            fetch_channels(count, fields, row_at(X, chosen[i]), at(x, i * down))
        else:
            copy(X.shape[1], row_at(X, chosen[i]), at(x, i * down))
    for i in range(rows if count else 0):
        shape_inputs(count, fields, at(x, i * down))


@inlined
def fetch_channels(count: int, features: Pointer, channels: Pointer, x: Pointer) -> None:
    for i in range(count):
        x[i] = channels[np.int64(features[CHANNEL * count + i])]


@inlined
def shape_inputs(count: int, features: Pointer, x: Pointer) -> None:
    """Turn the values that `fetch_channels` wrote into inputs.

    Called straight after it, this would stall on each store.
    """
    done = 0
    while done < count:
        _shape_vector(at(features, done), count, at(x, done), count - done)
        done += lanes(x)


@intrinsic
def _shape_vector(_: Any, features: Any, down: Any, x: Any, count: Any) -> Any:
    """Compute one register of inputs. A plain loop over so few would not be vectorised."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = VectorCode.filling_registers(context, builder, x)
        fields, mask = VectorCode(builder, ir.FloatType(), vectors.count), vectors.first(args[3])
        level, slope, shift, low, high, fill = (
            builder.fpext(fields.load(args[0], builder.mul(args[1], I64(row)), mask), vectors.type)
            for row in range(LEVEL, FILL + 1)
        )

        where = vectors.where
        z, zero = vectors.load(args[2], I64(0), mask), vectors.type(None)
        is_level = where(z, "==", level, vectors.type([1.0] * vectors.count), zero)
        u = vectors.multiply_add(slope, where(level, "<", zero, z, is_level), shift)
        u = where(low, ">", u, low, u)
        vectors.store(where(z, "==", z, where(high, "<", u, high, u), fill), args[2], I64(0), mask)

    return types.void(features, types.int64, x, types.int64), generate
