"""A network as kernels take it: its shape, and buffers for a chunk of rows, but no parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import aligned, inlined
from melonnet.engine.kernels.matmul import PANEL_BYTES
from melonnet.engine.kernels.pointers import Pointer, at, row_at
from melonnet.engine.kernels.sparse import SCRATCH_VALUES
from melonnet.engine.lookup import Lookup

# A layer's buffers. Those that a layer has no use for, such as the inputs' δ, serve as scratch.
OUTPUT, SLOPE, DELTA, LOOKUP, PITCH = range(5)
TABLE, TABLE_GRADIENT, INDICES = range(3)  # in place of a layer, for LOOKUP
RUN = 1024  # values that stay in the nearest cache from one loop over them to the next
_LINE = 16  # float32 values in a cache line


class Layer(NamedTuple):
    """The offsets, among the parameters, of a layer's (d, q) weights and its q biases."""

    d: int
    q: int
    weights: int
    biases: int


class Workspace(NamedTuple):
    """A network's shape and buffers. One thread uses it, unless it has a `task_buffer`."""

    layers: Array  # (depth, 4): a `Layer` to a row
    activation: int
    features: Array
    lookup: Lookup
    chunk: int  # rows at a time
    # (5, layers): where each buffer starts in `space`; and under PITCH, the distance between rows
    places: Array
    space: Array
    skips_zeros: bool | None  # True or None, which Numba compiles apart; see `sparse`
    task_buffer: Array | None  # for sharing work with other threads; see `sharing`

    @classmethod
    def of(
        cls, layout: Sequence[Layer], activation: int, features: Array, dtype: np.dtype[Any],
        lookup: Lookup, chunk: int, skips_zeros: bool | None = None,
    ) -> "Workspace":  # fmt: skip
        pitches = [*(_pitch(layer.d) for layer in layout), layout[-1].q]
        lengths = np.zeros((PITCH, max(len(pitches), 3)), np.int64)
        lengths[:LOOKUP, : len(pitches)] = (chunk + 1) * (np.array(pitches) + 2)
        lengths[SLOPE, 0] = max(chunk, *pitches)  # a row of zeros
        panel = SCRATCH_VALUES if skips_zeros else PANEL_BYTES // dtype.itemsize
        lengths[DELTA, 0] = max(panel, chunk * pitches[-1])
        if lookup.rows:
            table = lookup.rows * layout[0].q
            lengths[LOOKUP, :3] = table, table, lengths[OUTPUT, 0]
        places, space = lay_out(lengths, dtype)
        places[PITCH, : len(pitches)] = pitches
        return cls(
            np.array(layout), activation, features, lookup, chunk, places, space, skips_zeros, None
        )

    def rows(self, kind: int, layer: int) -> Array:
        """Return a view of a buffer as (chunk, units)."""
        start, pitch = self.places[[kind, PITCH], layer].tolist()
        padded = self.space[start : start + self.chunk * pitch].reshape(self.chunk, pitch)
        return padded[:, : self.layers[layer - 1, 1] if layer else self.layers[0, 0]]


def lay_out(lengths: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Return `Workspace.places` and `space`, for buffers of these lengths: (kinds, layers)."""
    lengths = -(-lengths // _LINE) * _LINE
    places = np.zeros((PITCH + 1, lengths.shape[1]), np.int64)
    places.flat[1 : lengths.size] = lengths.cumsum()[:-1]
    return places, aligned((int(lengths.sum()),), dtype)


def odd_lines(values: int) -> int:
    """Round up to an odd number of cache lines, so that rows don't compete for cache sets."""
    return (-(-values // _LINE) | 1) * _LINE


def _pitch(units: int) -> int:
    """Return the distance between rows. They start on a cache line, unless that wastes much."""
    padded = odd_lines(units) if units >= 16 * _LINE else -(-units // _LINE) * _LINE
    return padded if padded <= 1.25 * units else units


@inlined
def layer_at(layers: Array, layer: int) -> Layer:
    row = row_at(layers, layer - 1)
    return Layer(row[0], row[1], row[2], row[3])


@inlined
def buffer(work: Any, kind: int, layer: int) -> Pointer:
    return at(work.space, row_at(work.places, kind)[layer])
