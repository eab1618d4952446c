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

# The last two serve a lookup. TABLE has its table at 0, and the table's gradient at 1.
OUTPUT, SLOPE, DELTA, TABLE, PICKS = range(5)
_LINE = 16  # float32 values in a cache line


class Layer(NamedTuple):
    """Where, among the parameters, a layer's (d, q) weights and its q biases start."""

    d: int
    q: int
    weights: int
    biases: int


class Workspace(NamedTuple):
    """One thread's, unless it has a board."""

    layers: Array  # (depth, 4): a `Layer` to a row
    activation: int
    features: Array
    lookup: Lookup
    chunk: int  # rows at a time
    pitches: Array  # (depth + 1,): the distance between rows, in each layer's buffers
    space: Array  # (kinds, depth + 1, values)
    skips_zeros: bool | None  # True or None, which Numba compiles apart; see `sparse`
    board: Array | None  # on which to share the work with other threads; see `sharing`

    @classmethod
    def of(
        cls, layout: Sequence[Layer], activation: int, features: Array, dtype: np.dtype[Any],
        lookup: Lookup, chunk: int, skips_zeros: bool | None = None, board: Array | None = None,
    ) -> "Workspace":  # fmt: skip
        pitches = [*(_pitch(layer.d) for layer in layout), layout[-1].q]
        panel = SCRATCH_VALUES if skips_zeros else PANEL_BYTES // dtype.itemsize
        table = len(lookup.ends) * layout[0].q
        length = odd_lines(max((chunk + 1) * (max(pitches) + 2), panel, table))
        space = aligned((PICKS + 1 if table else TABLE, len(pitches), length), dtype)
        return cls(
            np.array(layout), activation, features, lookup,
            chunk, np.array(pitches), space, skips_zeros, board,
        )  # fmt: skip


def odd_lines(values: int) -> int:
    """Rounded up to an odd number of cache lines, so that rows don't compete for cache sets."""
    return (-(-values // _LINE) | 1) * _LINE


def _pitch(units: int) -> int:
    """Rows start on a cache line, unless that would waste much."""
    padded = odd_lines(units) if units >= 16 * _LINE else -(-units // _LINE) * _LINE
    return padded if padded <= 1.25 * units else units


@inlined
def layer_at(layers: Array, layer: int) -> Layer:
    row = row_at(layers, layer - 1)
    return Layer(row[0], row[1], row[2], row[3])


@inlined
def buffer(work: Any, kind: int, layer: int) -> Pointer:
    space = work.space
    return at(space, (kind * space.shape[1] + layer) * space.shape[2])
