"""Labelled rows that come a block at a time, and choosing among them by position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.blocks import Blocks
from melonnet.training.data import Dataset, RowSource

T = TypeVar("T")

# What may be in memory at once, as a sample or as test rows.
MOST_ROWS, _MOST_CELLS, _LEAST_ROOM = 100_000, 2_500_000, 1_000


def room_for(columns: int) -> int:
    return min(max(_MOST_CELLS // columns, _LEAST_ROOM), MOST_ROWS)


def locate(positions: Array, sizes: Sequence[int]) -> list[Array]:
    """Return where in each block lie any of `positions`, which rise and count through all
    blocks."""
    starts = np.cumsum([0, *sizes])[:-1]
    parts = np.split(positions, positions.searchsorted(starts[1:]))
    return [part - start for part, start in zip(parts, starts, strict=True)]


def pick(
    take: Callable[[T, Array], T], blocks: Blocks[T], sizes: Sequence[int], positions: Array
) -> list[T]:
    """Apply `take` to each block that holds any of `positions`, with their places in it."""
    places = locate(positions, sizes)
    return list(blocks.where(list(map(len, places))).map(take, list(filter(len, places))))


@dataclass(frozen=True, eq=False)
class Stream:
    """A `RowSource` of frames in the table's order, on this disk or on a cluster's workers."""

    blocks: Blocks[Dataset]  # none is empty
    labels: Blocks[Dataset]  # the same without their inputs, and so quick to go through
    sizes: list[int]
    room: int  # how many of these rows may be in memory at once

    @classmethod
    def of(
        cls, blocks: Blocks[Dataset], room: int, labels: Blocks[Dataset] | None = None
    ) -> "Stream":
        labels = labels or blocks.map(_without_inputs).kept()
        sizes = list(labels.map(attrgetter("count")))
        return cls(blocks.where(sizes), labels.where(sizes), list(filter(None, sizes)), room)

    @property
    def location(self) -> Literal["disk", "cluster"]:
        return "cluster" if self.blocks.is_remote else "disk"

    @property
    def count(self) -> int:
        return sum(self.sizes)

    @property
    def inputs(self) -> Blocks[Any]:
        return self.blocks.map(attrgetter("X"))

    @property
    def targets(self) -> Blocks[Any]:
        return self.labels.map(attrgetter("y"))

    def checked(self) -> RowSource:
        return self.sample().checked() if self.count <= self.room else self

    def changed(self, change: Callable[..., Dataset], *arguments: Sequence[Any]) -> "Stream":
        blocks, labels = (each.map(change, *arguments) for each in (self.blocks, self.labels))
        return self.of(blocks, self.room, labels)

    def take(self, positions: Array) -> Dataset:
        return joined(pick(Dataset.take, self.blocks, self.sizes, positions))

    def sample(self) -> Dataset:
        return self._sample

    @cached_property
    def _sample(self) -> Dataset:
        return self.take(sample_rows(self.count, self.room))

    def without(self, positions: Array) -> "Stream":
        return self.changed(Dataset.without, locate(positions, self.sizes))


def joined(parts: Sequence[Dataset]) -> Dataset:
    X, y = (pd.concat([getattr(part, name) for part in parts], ignore_index=True) for name in "Xy")
    # Blocks whose categories differ are joined as plain values, which might pass for numbers.
    X = X.astype(dict.fromkeys(parts[0].X.select_dtypes("category"), "category"))
    others = zip(*((part.weight, part.groups, part.times) for part in parts), strict=True)
    return Dataset(X, y, *(None if each[0] is None else np.concatenate(each) for each in others))


def _without_inputs(block: Dataset) -> list[Dataset]:
    return [replace(block, X=pd.DataFrame(index=range(block.count)))]
