"""Encoded rows on disk, shuffled into buckets that are each a fair sample of the table.

Descent takes the buckets in a random order and shuffles within each, so however the file was
sorted, every batch is drawn from all of it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.blocks import each, totals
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
from melonnet.training.data import Dataset, class_weights
from melonnet.training.examples import EncodedTable, InMemory, Split, classes_of
from melonnet.training.folds import FoldAssigner
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.scratch import Scratch

_BUCKETS_IN_MEMORY = 4  # each network reads its own, and several train at once


def encode_blocks(
    table: EncodedTable, target: Target, stream: Stream, plan: Plan, settings: Settings
) -> tuple[FoldAssigner, Iterable[tuple[InMemory, Array]]]:
    """Return the stream's fold assigner, and each block's encoded rows beside their folds."""
    if not settings.shuffle:
        raise SettingError(tr("shuffle=False can't be kept to: a stream is dealt at random."))
    dtype, scales = plan.recipes[0].dtype, _weight_scales(target, stream, settings)
    encoder, seed, find_copies = table.encoder, seed_of(settings), settings.split == "auto"
    assigner = FoldAssigner(stream, table, target, plan.holdout, seed, find_copies=find_copies)

    def encode(assigned: tuple[Dataset, Array]) -> tuple[InMemory, Array]:
        block, folds = assigned
        rows = EncodedTable(encoder, block).examples(target, dtype)
        if scales is not None:
            kinds, weight = _kinds_and_weights(target, block)
            rows = replace(rows, weight=(scales[kinds] * weight).astype(dtype))
        return rows, folds

    return assigner, each(encode, assigner.with_folds(stream.blocks))


def _weight_scales(target: Target, stream: Stream, settings: Settings) -> Array | None:
    """Return, for each class, the factor that gives the rows' weights a mean of 1 over the
    table."""
    by_class = settings.class_weight if target.task in ("binary", "multiclass") else None
    if not by_class and stream.sample().weight is None:
        return None
    size = len(target.labels) if isinstance(target, Classes) else 1
    (sums,) = totals(lambda b: [np.bincount(*_kinds_and_weights(target, b), size)], stream.labels)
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
        self._files = {fold: _BucketFile(sizes[fold], bucket_rows) for fold in sorted(+sizes)}
        self.fingerprints: Array = np.empty(0, np.uint32)

    @classmethod
    def encode(
        cls, table: EncodedTable, target: Target, stream: Stream, plan: Plan, settings: Settings
    ) -> "OnDisk":
        seed = seed_of(settings)
        assigner, blocks = encode_blocks(table, target, stream, plan, settings)
        sizes: Counter[int] = Counter()
        for folds in assigner.assign():
            sizes.update(dict(enumerate(np.bincount(folds + 1).tolist(), -1)))
        examples = cls(plan.holdout, sizes, stream.room // _BUCKETS_IN_MEMORY, seed)
        for rows, folds in blocks:
            examples.add(rows, folds)
        return examples

    def add(self, rows: InMemory, folds: Array) -> None:
        """Store the table's next rows."""
        self.fingerprints = merge(self.fingerprints, rows.fingerprints)
        order = self._random.permutation(len(rows.X))
        if rows.classes is not None:  # filling the buckets in turn then spreads each class evenly
            order = order[np.argsort(rows.classes[order], kind="stable")]
        for fold, part in self._files.items():
            part.add(rows, order[folds[order] == fold])

    def close(self) -> None:
        for part in self._files.values():
            part.scratch.close()

    def everything(self) -> Rows:
        return _rows(list(self._files.values()))

    def sample(self, most: int) -> Rows:
        rows = self.everything()
        return Rows([rows.sample(most, 0)], min(most, rows.count))

    def splits(self, holdout: Holdout, seed: int) -> list[Split]:
        assert holdout == self._holdout
        turns = [
            [[self._files[f] for f in side if f in self._files] for side in sides(holdout, k)]
            for k in range(holdout.folds)
        ]
        splits = [Split(*map(_rows, turn)) for turn in turns if all(turn)]
        return splits or [Split(self.everything(), None)]


class _BucketFile:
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
    """The buckets of some files, each read when it is asked for."""

    files: list[_BucketFile]

    def __len__(self) -> int:
        return sum(part.buckets for part in self.files)

    def __getitem__(self, number: Any) -> Any:
        for part in self.files:
            if number < part.buckets:
                return part.read(number)
            number -= part.buckets
        raise IndexError(number)


def _rows(files: list[_BucketFile]) -> Rows:
    return Rows(_Buckets(files), sum(part.count for part in files))
