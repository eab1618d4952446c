"""Labelled rows before they are encoded, and their weights."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.frames import Tabular, as_tabular, take_rows
from melonnet.encoding.targets import Classes, Target, as_target_array, take_targets
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.text import listed

_UNEQUAL = mark("X and y have inconsistent numbers of samples: {rows:,} and {targets:,}.")
_NO_ROWS = mark("X has 0 sample(s) (shape={shape}); at least 1 is needed.")
_WRONG_WEIGHTS = mark("sample_weight has shape {shape}, but there are {rows:,} rows.")
_WRONG_GROUPS = mark("groups has shape {shape}, but there are {rows:,} rows.")
_STRANGERS = mark("class_weight names {strangers}; the classes are {labels}.")


class RowSource(Protocol):
    """Labelled rows that are read a block at a time: a `Dataset`, or a `stream.blocks.Stream`."""

    @property
    def location(self) -> Literal["memory", "disk", "cluster"]: ...

    @property
    def count(self) -> int: ...

    @property
    def room(self) -> int:
        """How many of the rows may be in memory at once."""

    @property
    def blocks(self) -> Iterable["Dataset"]: ...

    @property
    def labels(self) -> Iterable["Dataset"]:
        """The blocks, perhaps without their inputs, which makes them quicker to go through."""

    @property
    def inputs(self) -> Iterable[Tabular]: ...

    @property
    def targets(self) -> Iterable[Any]: ...

    def checked(self) -> "RowSource":
        """Return the rows ready to train on: validated, and in memory if they fit."""

    def changed(self, change: Callable[["Dataset"], "Dataset"]) -> Self:
        """Apply a change to each block. It must not depend on the inputs."""

    def sample(self) -> "Dataset":
        """Return up to `room` rows from all over the table, the same each time."""

    def take(self, positions: Array, /) -> "Dataset": ...

    def without(self, positions: Array, /) -> Self: ...


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in memory, in any form that the estimators take. It is a `RowSource` of one block."""

    X: Tabular
    y: Any  # a column or several: see `as_target_array`
    weight: Array | None = None
    groups: Array | None = None  # rows with the same one are held out together
    times: Array | None = None  # numbers that rise with time; NaN where it isn't known

    location: ClassVar[Literal["memory"]] = "memory"

    @property
    def count(self) -> int:
        return len(self.X)

    @property
    def blocks(self) -> list["Dataset"]:
        return [self]

    room, labels = count, blocks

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
        """Return the rows validated and as a table, less any whose weight is zero."""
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

    def without(self, rows: Array) -> "Dataset":
        return self.take(np.delete(np.arange(self.count), rows))


def _hash_groups(groups: Any, rows: int) -> Array:
    """Hash each row's group, unless it is a hash already. A row with none is a group of its own."""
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
    """Return each row's own weight, times its class's."""
    if class_weight is None or not isinstance(target, Classes) or target.multilabel:
        return weight
    codes = target.encode(y)[:, 0]
    by_class = class_weights(class_weight, target, np.bincount(codes, weight, len(target.labels)))
    weighted: Array = by_class[codes] * (1.0 if weight is None else weight)
    return weighted


def class_weights(class_weight: Mapping[Any, float] | str, target: Classes, totals: Array) -> Array:
    """Return the weight of each class, whose rows otherwise weigh `totals`."""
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
