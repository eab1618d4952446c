"""Labelled rows that come a block at a time, and choosing among them by position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.blocks import Blocks
from melonnet.training.data import Dataset

T = TypeVar("T")

# What may be in memory at once, as a sample or as test rows.
MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 2_500_000, 1_000


def room_for(columns: int) -> int:
    return min(max(_MOST_CELLS // columns, _FEWEST_ROWS), MOST_ROWS)


def locate(positions: Array, sizes: Sequence[int]) -> list[Array]:
    """Where in each block lie any of `positions`, which rise and count through all the blocks."""
    starts = np.cumsum([0, *sizes])[:-1]
    parts = np.split(positions, positions.searchsorted(starts[1:]))
    return [part - start for part, start in zip(parts, starts, strict=True)]


def pick(
    take: Callable[[T, Array], T], blocks: Blocks[T], sizes: Sequence[int], positions: Array
) -> list[T]:
    """What `take` gives of each block that holds any of `positions`."""
    places = locate(positions, sizes)
    return list(blocks.where(list(map(len, places))).map(take, list(filter(len, places))))


@dataclass(frozen=True, eq=False)
class Stream:
    """Frames of inputs and targets in the table's order, on this disk or on a cluster's workers."""

    blocks: Blocks[Dataset]  # none is empty
    answers: Blocks[Dataset]  # the same without their inputs, and so quick to go through
    sizes: list[int]
    room: int  # how many of these rows may be in memory at once

    @classmethod
    def of(
        cls, blocks: Blocks[Dataset], room: int, answers: Blocks[Dataset] | None = None
    ) -> "Stream":
        answers = answers or blocks.map(_without_inputs).kept()
        sizes = list(answers.map(attrgetter("count")))
        return cls(blocks.where(sizes), answers.where(sizes), list(filter(None, sizes)), room)

    @property
    def count(self) -> int:
        return sum(self.sizes)

    @property
    def inputs(self) -> Blocks[Any]:
        return self.blocks.map(attrgetter("X"))

    @property
    def targets(self) -> Blocks[Any]:
        return self.answers.map(attrgetter("y"))

    def changed(self, change: Callable[..., Dataset], *arguments: Sequence[Any]) -> "Stream":
        """With each block changed, in a way that doesn't depend on its inputs."""
        blocks, answers = (each.map(change, *arguments) for each in (self.blocks, self.answers))
        return self.of(blocks, self.room, answers)

    def take(self, positions: Array) -> Dataset:
        return joined(pick(Dataset.take, self.blocks, self.sizes, positions))

    def sample(self) -> Dataset:
        return self._sample

    @cached_property
    def _sample(self) -> Dataset:
        return self.take(sample_rows(self.count, self.room))

    def without(self, positions: Array) -> "Stream":
        return self.changed(
            lambda block, rows: block.take(np.delete(np.arange(block.count), rows)),
            locate(positions, self.sizes),
        )


def joined(parts: Sequence[Dataset]) -> Dataset:
    X, y = (pd.concat([getattr(part, name) for part in parts], ignore_index=True) for name in "Xy")
    # Blocks whose categories differ are joined as plain values, which might pass for numbers.
    X = X.astype(dict.fromkeys(parts[0].X.select_dtypes("category"), "category"))
    others = zip(*((part.weight, part.groups, part.times) for part in parts), strict=True)
    return Dataset(X, y, *(None if each[0] is None else np.concatenate(each) for each in others))


def _without_inputs(block: Dataset) -> list[Dataset]:
    return [replace(block, X=pd.DataFrame(index=range(block.count)))]
