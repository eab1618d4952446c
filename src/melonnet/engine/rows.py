"""The rows that a network learns from: one block in memory, or many that are read in turn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from melonnet.arrays import Array, sample_rows
from melonnet.engine.backprop import RowBlock
from melonnet.engine.features import expanded
from melonnet.engine.kernels.compiling import readonly


@dataclass(frozen=True, eq=False)
class Rows:
    blocks: Sequence[RowBlock]
    count: int

    @classmethod
    def of(
        cls,
        X: Array,
        Y: Array,
        dtype: DTypeLike,
        weight: Array | None = None,
        index: Array | None = None,
    ) -> "Rows":
        """Wrap the rows `index` of X (rows, channels) and Y (rows, …), without a needless copy."""
        block = RowBlock(
            np.ascontiguousarray(X, dtype),
            np.ascontiguousarray(Y, dtype).reshape(len(X), -1),
            np.ascontiguousarray([] if weight is None else weight, dtype),
            np.arange(len(X), dtype=np.int32) if index is None else np.asarray(index, np.int32),
        )
        return cls([block], len(block.indices))

    def block(self, number: int) -> RowBlock:
        return RowBlock(*map(readonly, self.blocks[number]))

    def pieces(self, most: int) -> Iterator[RowBlock]:
        """Yield all the rows in order, at most `most` at a time."""
        for number in range(len(self.blocks)):
            X, Y, weight, index = self.block(number)
            for start in range(0, len(index), most):
                yield RowBlock(X, Y, weight, index[start : start + most])

    def expanded(self, features: Array) -> "Rows":
        """Return a copy in one block, with the inputs that `features` make in place of channels."""
        X, Y, weight, _ = gather(self.blocks)
        rows = Rows.of(expanded(features, X), Y, X.dtype, weight)
        return Rows([rows.block(0)], rows.count)  # already read-only, which saves time at each pass

    def sample(self, most: int, seed: int) -> RowBlock:
        """Return a copy of up to `most` random rows. Only one block is read at a time."""

        def parts(places: Array) -> Iterator[RowBlock]:
            for block in self.blocks:
                is_here = places < len(block.indices)
                yield block._replace(indices=block.indices[places[is_here]])
                places = places[~is_here] - len(block.indices)

        return gather(parts(sample_rows(self.count, most, seed)))


def gather(blocks: Iterable[RowBlock]) -> RowBlock:
    """Return a copy of the blocks' rows, as one block."""
    parts = [
        (X[indices], Y[indices], weight[indices] if len(weight) else weight)
        for X, Y, weight, indices in blocks
    ]
    X, Y, weight = map(np.concatenate, zip(*parts, strict=True))
    return RowBlock(X, Y, weight, np.arange(len(X), dtype=np.int32))
