"""Encoded rows, as the engine learns from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import take_rows
from melonnet.encoding.targets import Classes, Target
from melonnet.engine.rows import Rows
from melonnet.model.fingerprints import fingerprint, hash_examples, hash_rows, merge
from melonnet.model.records import Holdout
from melonnet.planning.splits import SplitKeys, make_splitter, sides
from melonnet.training.copies import join_groups
from melonnet.training.data import Dataset

_HASHED_ROWS = 1 << 16  # at once


class Split(NamedTuple):
    train: Rows
    held: Rows | None


class Examples(Protocol):
    """Encoded rows, wherever they are kept."""

    @property
    def fingerprints(self) -> Array: ...

    def everything(self) -> Rows: ...

    def sample(self, most: int) -> Rows:
        """Return up to `most` rows from all over the table, in one block."""

    def splits(self, holdout: Holdout, seed: int) -> list[Split]: ...


@dataclass(frozen=True, eq=False)
class InMemory:
    """`Examples` in arrays."""

    X: Array  # (rows, channels)
    Y: Array  # (rows, targets); for one column of classes, their positions
    weight: Array  # (rows,) with a mean of 1, or empty
    classes: Array | None  # (rows,), by which to stratify
    groups: Array | None = None  # (rows,) hashes of the rows' groups, or of what makes them copies
    times: Array | None = None  # (rows,)
    others: Array | None = None  # (rows,) from `Encoder.hash_others`

    def with_copies_grouped(self) -> "InMemory":
        copies = hash_rows(self.X)
        if self.groups is None or len(pd.unique(self.groups)) < 2:
            return replace(self, groups=copies)
        return replace(self, groups=join_groups(self.groups, hash_rows(self.X, self.Y)))

    @property
    def keys(self) -> SplitKeys:
        return SplitKeys(len(self.X), self.classes, self.groups, self.times)

    @cached_property
    def fingerprints(self) -> Array:
        def of(part: slice) -> Array:
            others = None if self.others is None else self.others[part]
            return fingerprint(hash_examples(self.X[part], self.Y[part], others))

        return merge(
            *(of(slice(at, at + _HASHED_ROWS)) for at in range(0, len(self.X), _HASHED_ROWS))
        )

    def everything(self) -> Rows:
        return self._rows(None)

    def sample(self, most: int) -> Rows:
        count = len(self.X)
        if count <= most:
            return self.everything()
        return self._rows(sample_rows(count, most))

    def splits(self, holdout: Holdout, seed: int, among: Rows | None = None) -> list[Split]:
        """Divide the rows as the holdout says, or only those that are `among` some of them."""
        rows, keys = among or self.everything(), self.keys
        if holdout.kind in ("none", "given"):
            return [Split(rows, None)]
        members = rows.blocks[0].indices
        if among:
            keys = SplitKeys(rows.count, *(None if a is None else a[members] for a in keys[1:]))
        folds = make_splitter(holdout, keys, seed).assign(keys)
        turns = [
            [members[np.isin(folds, side)] for side in sides(holdout, k)]
            for k in range(holdout.folds)
        ]
        # There may be fewer groups, or times, than folds.
        splits = [Split(*map(self._rows, turn)) for turn in turns if all(map(len, turn))]
        return splits or [Split(rows, None)]

    def _rows(self, members: Array | None) -> Rows:
        return Rows.of(self.X, self.Y, self.X.dtype, self.weight, members)


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """Rows whose inputs are encoded at most once, however many steps of a fit need them."""

    encoder: Encoder
    rows: Dataset
    _encoded: dict[str, tuple[Array, Array | None]] = field(default_factory=dict)  # by dtype

    def with_rows(self, rows: Dataset) -> "EncodedTable":
        """Return the table for other rows. If their inputs are the same, so is the encoding."""
        return EncodedTable(self.encoder, rows, self._encoded if rows.X is self.rows.X else {})

    def channels(self, rows: Array) -> Array:
        """Return some of the rows in float32. They are encoded only if the table hasn't been."""
        for X, _ in self._encoded.values():
            return X[rows].astype(np.float32, copy=False)
        return self.encoder.apply(take_rows(self.rows.X, rows), np.float32)[0]

    def examples(self, target: Target, dtype: str = "float32") -> InMemory:
        encoder, rows = self.encoder, self.rows
        Y = target.encode(rows.y)
        if dtype not in self._encoded:
            self._encoded[dtype] = encoder.apply(rows.X, dtype)[0], encoder.hash_others(rows.X)
        X, others = self._encoded[dtype]
        weight = np.empty(0) if rows.weight is None else rows.weight / rows.weight.mean()
        return InMemory(
            X, np.ascontiguousarray(Y, dtype), weight.astype(dtype), classes_of(target, Y),
            rows.groups, rows.times, others,
        )  # fmt: skip


def classes_of(target: Target, Y: Array) -> Array | None:
    """Return each row's class, or None unless rows have exactly one."""
    return Y[:, 0].astype(np.int16) if target.task in ("binary", "multiclass") else None


def class_counts(target: Target, rows: int) -> Array | None:
    if isinstance(target, Classes) and not target.multilabel:
        return (target.shares * rows).round()
    return None
