"""Encoded rows on a cluster, shuffled into partitions that are each a fair sample of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.encoding.targets import Target
from melonnet.engine.backprop import RowBlock
from melonnet.engine.rows import Rows
from melonnet.model.fingerprints import fingerprint, hash_examples, merge
from melonnet.model.records import Holdout
from melonnet.planning.given import seed_of
from melonnet.planning.plan import Plan
from melonnet.planning.settings import Settings
from melonnet.planning.splits import sides
from melonnet.training.examples import EncodedTable, InMemory, Split
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.buckets import encode_blocks

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Future, Partitions, Workers

# Averaging n copies takes an n-th of the steps, so each copy must have rows enough of its own.
_ROWS_PER_COPY, _FEWEST_COPIES, _MOST_COPIES = 2_000_000, 2, 64
_FEWEST_ROUNDS = 8  # in an epoch: copies that part for too long can't be averaged
_ROOMS_PER_PARTITION = 4


def layout(rows: int, room: int) -> tuple[int, int]:
    """Return the copies in a round and the rounds in an epoch. Neither may depend on the
    workers."""
    copies = min(max(rows // _ROWS_PER_COPY, _FEWEST_COPIES), _MOST_COPIES)
    return copies, max(-(-rows // (copies * _ROOMS_PER_PARTITION * room)), _FEWEST_ROUNDS)


def as_rows(records: Array, folds: Sequence[int] | None = None) -> Rows:
    members = None if folds is None else np.flatnonzero(np.isin(records["fold"], folds))
    X, Y, weight = (np.array(records[name], order="C") for name in ("X", "Y", "weight"))
    return Rows.of(X, Y, X.dtype, weight.ravel(), members)


@dataclass(frozen=True, eq=False)
class RemoteRows(Rows):
    """Some folds of every partition. `blocks` holds only a sample, for work on this machine."""

    workers: "Workers"
    partitions: list["Future"]
    folds: list[int]
    sizes: Array  # (copies, rounds): the rows that each partition has of those folds

    @property
    def local(self) -> Rows:
        return Rows(self.blocks, len(self.blocks[0].indices))

    def sample(self, most: int, seed: int) -> RowBlock:
        return self.local.sample(most, seed)


class _Digest(NamedTuple):
    """What this machine needs of one partition, whose first rows are as random as any."""

    sizes: Array  # (folds + 1,), from fold −1
    fingerprints: Array
    first: Array
    held: Array  # the first rows of each fold

    @classmethod
    def of(cls, records: Array, folds: int, most: int) -> "_Digest":
        theirs = records["fold"]
        held = np.concatenate([np.flatnonzero(theirs == fold)[:most] for fold in range(folds)])
        prints = fingerprint(records["hash"]) if len(records) else np.empty(0, np.uint32)
        sizes = np.bincount(theirs + 1, minlength=folds + 1)
        return cls(sizes, prints, records[:most].copy(), records[held])


class OnCluster:
    """`Examples` on a cluster. A sample of each fold comes here once, to validate the networks."""

    def __init__(
        self, workers: "Workers", partitions: list["Future"], copies: int, holdout: Holdout,
        room: int,
    ) -> None:  # fmt: skip
        self._workers, self._partitions, self._holdout = workers, partitions, holdout
        digest = partial(_Digest.of, folds=max(holdout.folds, 1), most=-(-room // len(partitions)))
        sizes, prints, first, held = zip(*workers.blocks(partitions).map(digest), strict=True)
        self._sizes = np.reshape(sizes, (copies, -1, len(sizes[0])))
        self.fingerprints = merge(*prints)
        self._first, self._held = np.concatenate(first), np.concatenate(held)

    @classmethod
    def encode(
        cls, table: EncodedTable, target: Target, stream: Stream, plan: Plan, settings: Settings
    ) -> "OnCluster":
        _, blocks = encode_blocks(table, target, stream, plan, settings)
        salt = np.random.SeedSequence(seed_of(settings)).generate_state(1, np.uint64)
        starts = np.cumsum([0, *stream.sizes[:-1]], dtype=np.uint64)
        records = cast("Partitions[Array]", each(_records, blocks, list(starts + salt)))
        (record,) = records.where([True]).map(lambda first: first.dtype)
        copies, rounds = layout(stream.count, stream.room)
        partitions = records.shuffled(record, copies * rounds)
        return cls(records.workers, partitions, copies, plan.holdout, stream.room)

    def close(self) -> None:
        for partition in self._partitions:
            partition.release()

    def everything(self) -> RemoteRows:
        return self._rows(list(range(-1, self._sizes.shape[2] - 1)))

    def sample(self, most: int) -> Rows:
        return as_rows(self._first[self._first["key"].argsort()[:most]])

    def splits(self, holdout: Holdout, seed: int) -> list[Split]:
        assert holdout == self._holdout
        if not len(self._held):
            return [Split(self.everything(), None)]
        (held,) = as_rows(self._held).blocks
        splits = []
        for train, validation in (sides(holdout, fold) for fold in range(holdout.folds)):
            members = np.flatnonzero(np.isin(self._held["fold"], validation))
            if len(members) and (rows := self._rows(train)).local.count:
                splits.append(Split(rows, Rows.of(*held[:2], held.X.dtype, held.weight, members)))
        return splits or [Split(self.everything(), None)]

    def _rows(self, folds: list[int]) -> RemoteRows:
        sizes, sample = self._sizes[:, :, np.add(folds, 1)].sum(axis=2), as_rows(self._first, folds)
        return RemoteRows(
            sample.blocks, int(sizes.sum()), self._workers, self._partitions, folds, sizes
        )


def _records(assigned: tuple[InMemory, Array], start: np.uint64) -> Array:
    """Pack rows as records. Each key is a distinct scramble of the row's position and the seed."""
    rows, folds = assigned
    fields: dict[str, Any] = {
        "key": pd.util.hash_array(start + np.arange(len(folds), dtype=np.uint64)),
        "hash": hash_examples(rows.X, rows.Y, rows.others),
        "X": rows.X,
        "Y": rows.Y,
        "weight": rows.weight.reshape(len(folds), -1),
        "fold": folds,
    }
    kinds = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    records = np.zeros(len(folds), np.dtype(kinds, align=True))
    for name, values in fields.items():
        records[name] = values
    return records
