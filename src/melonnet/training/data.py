"""A user's X and y, as the rows that the engine learns from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, as_tabular, take_rows
from melonnet.encoding.targets import Classes, Target, as_target_array, take_targets
from melonnet.engine.rows import Rows
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.model.fingerprints import fingerprint, hash_examples, hash_rows, merge
from melonnet.model.records import Holdout
from melonnet.planning.splits import SplitKeys, make_splitter, sides
from melonnet.text import listed
from melonnet.training.copies import join_groups

_HASHED_ROWS = 1 << 16  # at once
_UNEQUAL = mark("X and y have inconsistent numbers of samples: {rows:,} and {targets:,}.")
_NO_ROWS = mark("X has 0 sample(s) (shape={shape}); at least 1 is needed.")
_WRONG_WEIGHTS = mark("sample_weight has shape {shape}, but there are {rows:,} rows.")
_WRONG_GROUPS = mark("groups has shape {shape}, but there are {rows:,} rows.")
_STRANGERS = mark("class_weight names {strangers}; the classes are {labels}.")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with their answers, in any form that the estimators take."""

    X: Tabular
    y: Any  # a column or several: see `as_target_array`
    weight: Array | None = None
    groups: Array | None = None  # rows with the same one are held out together
    times: Array | None = None  # numbers that rise with time; NaN where it isn't known

    @property
    def count(self) -> int:
        return len(self.X)

    # Like a `Stream`, of one block that is its own sample.
    @property
    def blocks(self) -> list["Dataset"]:
        return [self]

    answers = blocks

    @property
    def inputs(self) -> list[Tabular]:
        return [self.X]

    @property
    def targets(self) -> list[Any]:
        return [self.y]

    def changed(self, change: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        return change(self)

    def sample(self) -> "Dataset":
        return self

    def checked(self) -> "Dataset":
        """The same as a table, without the rows that weigh nothing."""
        table, targets = as_tabular(self.X), len(as_target_array(self.y)[0])
        if len(table) != targets:
            raise MelonError(tr(_UNEQUAL, rows=len(table), targets=targets))
        if not len(table):
            raise MelonError(tr(_NO_ROWS, shape=table.shape))
        weight = None if self.weight is None else check_weights(self.weight, len(table))
        groups = None if self.groups is None else _hash_groups(self.groups, len(table))
        whole = Dataset(table, self.y, weight, groups, self.times)
        return whole if weight is None or weight.all() else whole.take(weight.nonzero()[0])

    def take(self, rows: Array) -> "Dataset":
        others = (None if a is None else a[rows] for a in (self.weight, self.groups, self.times))
        return Dataset(take_rows(self.X, rows), take_targets(self.y, rows), *others)


class Split(NamedTuple):
    train: Rows
    held: Rows | None


class Examples(Protocol):
    """Encoded rows, wherever they are kept."""

    @property
    def fingerprints(self) -> Array: ...

    def everything(self) -> Rows: ...

    def sample(self, most: int) -> Rows:
        """Up to `most` rows from all over the table, in one block."""

    def splits(self, holdout: Holdout, seed: int) -> list[Split]: ...


@dataclass(frozen=True, eq=False)
class InMemory:
    X: Array  # (rows, channels)
    Y: Array  # (rows, targets); for one column of classes, their positions
    weight: Array  # (rows,) with a mean of 1, or empty
    classes: Array | None  # (rows,), by which to stratify
    groups: Array | None = None  # (rows,) hashes of the rows' groups, or of what makes them copies
    times: Array | None = None  # (rows,)
    others: Array | None = None  # (rows,) from `Encoder.hash_others`

    @classmethod
    def encode(cls, encoder: Encoder, target: Target, rows: Dataset, dtype: str) -> "InMemory":
        Y, weight = target.encode(rows.y), rows.weight
        classes = classes_of(target, Y)
        weight = np.empty(0) if weight is None else weight / weight.mean()
        X = encoder.apply(rows.X, dtype)[0]
        return cls(
            X,
            np.ascontiguousarray(Y, dtype),
            weight.astype(dtype),
            classes,
            rows.groups,
            rows.times,
            encoder.hash_others(rows.X),
        )

    def with_copies_grouped(self) -> "InMemory":
        copies = hash_rows(self.X)
        if self.groups is None or len(pd.unique(self.groups)) < 2:
            return replace(self, groups=copies)
        return replace(self, groups=join_groups(self.groups, hash_rows(self.X, self.Y)))

    @property
    def layout(self) -> SplitKeys:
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
        """`among` are some of these rows, to divide further."""
        rows, layout = among or self.everything(), self.layout
        if holdout.kind in ("none", "given"):
            return [Split(rows, None)]
        members = rows.blocks[0].members
        if among:
            layout = SplitKeys(rows.count, *(None if a is None else a[members] for a in layout[1:]))
        folds = make_splitter(holdout, layout, seed).assign(layout)
        turns = [
            [members[np.isin(folds, side)] for side in sides(holdout, k)]
            for k in range(holdout.folds)
        ]
        # There may be fewer groups, or times, than folds.
        splits = [Split(*map(self._rows, turn)) for turn in turns if all(map(len, turn))]
        return splits or [Split(rows, None)]

    def _rows(self, members: Array | None) -> Rows:
        return Rows.of(self.X, self.Y, self.X.dtype, self.weight, members)


def classes_of(target: Target, Y: Array) -> Array | None:
    """Each row's class, if it has just one."""
    return Y[:, 0].astype(np.int16) if target.task in ("binary", "multiclass") else None


def class_counts(target: Target, rows: int) -> Array | None:
    if isinstance(target, Classes) and not target.multilabel:
        return (target.shares * rows).round()
    return None


def _hash_groups(groups: Any, rows: int) -> Array:
    """Hashes pass unchanged. A row with no group is a group of its own."""
    values = np.asarray(groups)
    if values.shape not in ((rows,), (rows, 1)):
        raise MelonError(tr(_WRONG_GROUPS, shape=values.shape, rows=rows))
    if values.dtype == np.uint64:
        return values.ravel()
    codes = pd.factorize(values.ravel(), sort=values.dtype != object)[0]
    hashes: Array = pd.util.hash_array(np.where(codes < 0, -1 - np.arange(rows), codes))
    return hashes


def check_weights(sample_weight: Any, rows: int) -> Array:
    wanted = tr("Every sample_weight must be a finite number, 0 or more.")
    try:
        weight = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise MelonError(wanted) from None
    weight = np.full(rows, weight) if weight.ndim == 0 else weight
    if weight.shape != (rows,):
        raise MelonError(tr(_WRONG_WEIGHTS, shape=weight.shape, rows=rows))
    if not np.all(np.isfinite(weight) & (weight >= 0)):
        raise MelonError(wanted)
    return weight


def weigh_classes(
    class_weight: Mapping[Any, float] | str | None, target: Target, y: Any, weight: Array | None
) -> Array | None:
    """Each row's own weight, times its class's."""
    if class_weight is None or not isinstance(target, Classes) or target.multilabel:
        return weight
    codes = target.encode(y)[:, 0]
    by_class = class_weights(class_weight, target, np.bincount(codes, weight, len(target.labels)))
    weighted: Array = by_class[codes] * (1.0 if weight is None else weight)
    return weighted


def class_weights(class_weight: Mapping[Any, float] | str, target: Classes, totals: Array) -> Array:
    """The weight of each class, whose rows weigh `totals` without it."""
    labels = target.labels.tolist()
    if isinstance(class_weight, Mapping):
        if strangers := [label for label in class_weight if label not in labels]:
            raise MelonError(tr(_STRANGERS, strangers=listed(strangers), labels=listed(labels)))
        by_class = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    else:
        by_class = 1 / totals.clip(1e-300)
    if not by_class @ totals:
        raise MelonError(tr("class_weight gives every row a weight of zero."))
    return by_class
