"""Encoded rows on disk, dealt into buckets that are each a fair sample of the table.

Descent takes the buckets in a random order and shuffles within each, so however the file was
sorted, every batch is drawn from all of it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.blocks import Blocks, totals
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Classes, Target
from melonnet.engine.backprop import RowBlock
from melonnet.engine.rows import Rows
from melonnet.errors import SettingError
from melonnet.messages import tr
from melonnet.model.fingerprints import merge
from melonnet.model.records import Holdout
from melonnet.planning.given import seed_of
from melonnet.planning.plan import Plan
from melonnet.planning.settings import Settings
from melonnet.planning.splits import sides
from melonnet.training.data import Dataset, InMemory, Split, class_weights, classes_of
from melonnet.training.folds import FoldAssigner
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.scratch import Scratch

_BUCKETS_IN_MEMORY = 4  # each network reads its own, and several train at once


def encode_blocks(
    encoder: Encoder, target: Target, stream: Stream, plan: Plan, settings: Settings
) -> tuple[FoldAssigner, Blocks[tuple[InMemory, Array]]]:
    """Each block's encoded rows and their folds, and what dealt those."""
    if not settings.shuffle:
        raise SettingError(tr("shuffle=False can't be kept to: a stream is dealt at random."))
    dtype, scales = plan.recipes[0].dtype, _weight_scales(target, stream, settings)
    assigner = FoldAssigner(
        stream, encoder, target, plan.holdout, find_copies=settings.split == "auto"
    )

    def encode(assigned: tuple[Dataset, Array]) -> tuple[InMemory, Array]:
        block, folds = assigned
        rows = InMemory.encode(encoder, target, block, dtype)
        if scales is not None:
            kinds, weight = _kinds_and_weights(target, block)
            rows = replace(rows, weight=(scales[kinds] * weight).astype(dtype))
        return rows, folds

    return assigner, assigner.with_folds(seed_of(settings)).map(encode)


def _weight_scales(target: Target, stream: Stream, settings: Settings) -> Array | None:
    """For each class, what its rows' weights are multiplied by, for a mean of 1 over the table."""
    by_class = settings.class_weight if target.task in ("binary", "multiclass") else None
    if not by_class and stream.sample().weight is None:
        return None
    size = len(target.labels) if isinstance(target, Classes) else 1
    (sums,) = totals(lambda b: [np.bincount(*_kinds_and_weights(target, b), size)], stream.answers)
    scales = np.ones(size)
    if by_class and isinstance(target, Classes):
        scales = class_weights(by_class, target, sums) * (sums > 0)
    return np.asarray(scales * stream.count / (scales @ sums))


def _kinds_and_weights(target: Target, block: Dataset) -> tuple[Array, Array]:
    classes = classes_of(target, target.encode(block.y))
    kinds = np.zeros(block.count, np.int16) if classes is None else classes
    return kinds, np.ones(block.count) if block.weight is None else block.weight


class OnDisk:
    """`Examples` that are sorted into the folds of one holdout as they are added."""

    def __init__(self, holdout: Holdout, sizes: Counter[int], bucket_rows: int, seed: int) -> None:
        self._holdout, self._random = holdout, np.random.default_rng([seed, 1])
        self._shelves = {fold: _Shelf(sizes[fold], bucket_rows) for fold in sorted(+sizes)}
        self.fingerprints: Array = np.empty(0, np.uint32)

    @classmethod
    def encode(
        cls, encoder: Encoder, target: Target, stream: Stream, plan: Plan, settings: Settings
    ) -> "OnDisk":
        seed = seed_of(settings)
        assigner, blocks = encode_blocks(encoder, target, stream, plan, settings)
        sizes: Counter[int] = Counter()
        for folds in assigner.assign(seed):
            sizes.update(dict(enumerate(np.bincount(folds + 1).tolist(), -1)))
        examples = cls(plan.holdout, sizes, stream.room // _BUCKETS_IN_MEMORY, seed)
        for rows, folds in blocks:
            examples.add(rows, folds)
        return examples

    def add(self, rows: InMemory, folds: Array) -> None:
        """Take the table's next rows."""
        self.fingerprints = merge(self.fingerprints, rows.fingerprints)
        order = self._random.permutation(len(rows.X))
        if rows.classes is not None:  # dealing in turn then spreads each class evenly
            order = order[np.argsort(rows.classes[order], kind="stable")]
        for fold, shelf in self._shelves.items():
            shelf.add(rows, order[folds[order] == fold])

    def close(self) -> None:
        for shelf in self._shelves.values():
            shelf.scratch.close()

    def everything(self) -> Rows:
        return _rows(list(self._shelves.values()))

    def sample(self, most: int) -> Rows:
        rows = self.everything()
        return Rows([rows.sample(most, 0)], min(most, rows.count))

    def splits(self, holdout: Holdout, seed: int) -> list[Split]:
        assert holdout == self._holdout
        turns = [
            [[self._shelves[f] for f in side if f in self._shelves] for side in sides(holdout, k)]
            for k in range(holdout.folds)
        ]
        splits = [Split(*map(_rows, turn)) for turn in turns if all(turn)]
        return splits or [Split(self.everything(), None)]


class _Shelf:
    """A file of buckets. The i-th row to come goes to bucket i mod their number."""

    def __init__(self, count: int, bucket_rows: int) -> None:
        self.scratch, self.count, self.buckets = Scratch(), count, -(-count // bucket_rows)
        self._capacity, self._added = -(-count // self.buckets), 0

    def add(self, rows: InMemory, chosen: Array) -> None:
        weight = rows.weight[chosen, None] if len(rows.weight) else rows.X[chosen, :0]
        records = np.hstack([rows.X[chosen], rows.Y[chosen], weight])
        self._dtype, self._width = records.dtype, records.shape[1]
        self._cuts = np.cumsum([rows.X.shape[1], rows.Y.shape[1]])
        for first in range(min(self.buckets, len(records))):
            slot, bucket = divmod(self._added + first, self.buckets)
            with self.scratch.at(self._offset(bucket, slot)) as file:
                file.write(records[first :: self.buckets].tobytes())
        self._added += len(records)

    def read(self, bucket: int) -> RowBlock:
        rows = len(range(bucket, self.count, self.buckets))
        with self.scratch.at(self._offset(bucket, 0)) as file:
            stored = file.read(self._offset(0, rows))
        records = np.frombuffer(stored, self._dtype).reshape(rows, self._width)
        X, Y, weight = np.hsplit(records, self._cuts)
        # Even an empty view of the weights would keep the whole bucket in memory.
        return Rows.of(X, Y, self._dtype, weight.flatten()).blocks[0]

    def _offset(self, bucket: int, slot: int) -> int:
        return (bucket * self._capacity + slot) * int(self._width * self._dtype.itemsize)


@dataclass(frozen=True, eq=False)
class _Buckets(Sequence[RowBlock]):
    """The buckets of some shelves, each read when it is asked for."""

    shelves: list[_Shelf]

    def __len__(self) -> int:
        return sum(shelf.buckets for shelf in self.shelves)

    def __getitem__(self, number: Any) -> Any:
        for shelf in self.shelves:
            if number < shelf.buckets:
                return shelf.read(number)
            number -= shelf.buckets
        raise IndexError(number)


def _rows(shelves: list[_Shelf]) -> Rows:
    return Rows(_Buckets(shelves), sum(shelf.count for shelf in shelves))
