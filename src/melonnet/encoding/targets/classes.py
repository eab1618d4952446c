"""Targets for classification: labels, their output units and the costs of missing them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.blocks import totals
from melonnet.cells.spelling import as_text
from melonnet.choices import Task
from melonnet.encoding.columns import Floats
from melonnet.encoding.targets.arrays import (
    NO_VALUES,
    as_target_array,
    in_model_order,
    refuse_gaps,
)
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.text import listed, quoted

MAX_CLASSES = 2_000
_MIXED = mark("The labels of {name} mix text and numbers.")
_ONE_CLASS = mark("The target {name} has only one class, {label}. A classifier needs two or more.")
_MANY_CLASSES = mark(
    "The target {name} has {count:,} classes; the limit is {limit:,}. If it is a quantity, "
    "this is a job for regression."
)
_UNKNOWN_CLASS = mark(
    "Row {row} of y holds {found}, which is not one of the model's classes: {ours}."
)
_UNKNOWN_COST = mark("{costs} names {label}, which is not one of the classes: {ours}.")
_NOT_INDICATORS = mark(
    "Several class targets must hold only 0 and 1. Otherwise, train a model for each."
)
_NOT_ONE_HOT = mark(
    "Row {row} of y holds {found}, but the model gives each row one class, as its first training "
    "rows each had exactly one 1. For a multilabel model, start with rows of which some have "
    "several, or none."
)


@dataclass(frozen=True, eq=False)
class Classes:
    """Classification. Two classes share one output unit; otherwise each has its own.

    With several `names`, y is a 0/1 matrix and the classes are its columns' positions. It is
    `multilabel` unless each row has exactly one 1.
    """

    names: tuple[str, ...]
    labels: NDArray[Any]
    shares: Floats  # of the training rows that are in each class
    multilabel: bool = False
    costs: tuple[float, ...] = ()  # of missing each class; empty if all cost the same

    @classmethod
    def learn(cls, y: Any, labels: Any = None) -> "Classes":
        """Find the classes in `y`, or take them from `labels`. `counted_in` adds the shares."""
        values, names = as_target_array(y)
        if len(names) > 1:
            multilabel = bool((_indicators(values).sum(axis=1) != 1).any())  # as with any gap
            return cls(names, np.arange(len(names)), np.empty(0), multilabel)
        refuse_gaps(values, names)
        try:
            labels = np.unique(pd.unique(values[:, 0]) if labels is None else labels)
        except TypeError:
            raise MelonError(tr(_MIXED, name=quoted(names[0]))) from None
        if len(labels) < 2:
            raise MelonError(tr(_ONE_CLASS, name=quoted(names[0]), label=listed(labels.tolist())))
        if len(labels) > MAX_CLASSES:
            words = tr(_MANY_CLASSES, name=quoted(names[0]), count=len(labels), limit=MAX_CLASSES)
            raise MelonError(words)
        return cls(names, labels, np.empty(0))

    def counted_in(self, blocks: Iterable[Any]) -> "Classes":
        def count(y: Any) -> tuple[Any, Any]:
            codes, size = self.encode(y), len(self.labels)
            if self.multilabel:
                return np.nansum(codes, axis=0), (~np.isnan(codes)).sum(axis=0)
            return np.bincount(codes[:, 0], None, size), len(codes)

        counts, rows = totals(count, blocks)
        if self.multilabel and not rows.all():
            raise MelonError(tr(NO_VALUES, name=quoted(self.names[rows.argmin()])))
        return replace(self, shares=counts / rows)

    def select(self, positions: Sequence[int]) -> "Classes":
        """Return some of a multilabel target's labels."""
        names, shares = tuple(self.names[j] for j in positions), self.shares[list(positions)]
        return Classes(names, np.arange(len(names)), shares, multilabel=True)

    def with_costs(self, costs: Mapping[Any, float] | None) -> "Classes":
        """Set the cost of missing each of some classes, given by label or name. Others cost 1."""
        found = {self._position(label): float(cost) for label, cost in (costs or {}).items()}
        if len(found) < len(costs or {}):
            raise MelonError(tr("{costs} names one class twice.", costs=option("costs")))
        each_cost = tuple(found.get(at, 1.0) for at in range(len(self.labels)))
        return replace(self, costs=each_cost if found else ())

    def _position(self, label: object) -> int:
        labels = list(self.names) if len(self.names) > 1 else self.labels.tolist()
        # A typed label is text, whatever the classes are.
        for spell in (lambda x: x, str, lambda x: as_text(x).strip().casefold()):
            if (spelt := [*map(spell, labels)]).count(spell(label)) == 1:
                return spelt.index(spell(label))
        names = {"label": quoted(label), "ours": listed(self.class_names)}
        raise MelonError(tr(_UNKNOWN_COST, costs=option("costs"), **names))

    def choose(self, probabilities: Floats) -> NDArray[np.intp]:
        """Return each row's class of least expected cost: with no costs, the likeliest."""
        weighted = probabilities * self.costs if self.costs else probabilities
        best: NDArray[np.intp] = weighted.argmax(axis=1)
        return best

    @property
    def task(self) -> Task:
        return "multilabel" if self.multilabel else "binary" if self.outputs == 1 else "multiclass"

    @property
    def outputs(self) -> int:
        return 1 if len(self.labels) == 2 and not self.multilabel else len(self.labels)

    @property
    def class_names(self) -> list[str]:
        return list(self.names) if len(self.names) > 1 else [str(label) for label in self.labels]

    def truth(self, y: Any) -> NDArray[Any]:
        """Return a column of class positions, −1 if unknown; if multilabel, the 0/1 matrix."""
        values = in_model_order(y, self.names)
        if self.multilabel:
            return _indicators(values)
        refuse_gaps(values, self.names)
        if len(self.names) == 1:
            labels, given = self.labels, values[:, 0]
            kinds = {labels.dtype.kind, given.dtype.kind}
            if "b" in kinds and kinds <= set("biuf"):  # pandas doesn't take 1 for True
                labels, given = labels.astype(float), given.astype(float)
            codes: NDArray[Any] = pd.Index(labels).get_indexer(given)
            return codes[:, None]
        indicators = _indicators(values)
        return np.where(indicators.sum(axis=1) == 1, indicators.argmax(axis=1), -1)[:, None]

    def encode(self, y: Any) -> NDArray[Any]:
        codes = self.truth(y)
        if (codes < 0).any():
            row = int(codes.argmin())
            found = listed(as_target_array(y)[0][row].tolist())
            sentence = _NOT_ONE_HOT if len(self.names) > 1 else _UNKNOWN_CLASS
            raise MelonError(tr(sentence, row=row + 1, found=found, ours=listed(self.class_names)))
        return codes

    def decode(self, outputs: Floats) -> Floats:
        """Convert a network's outputs to a probability for every class."""
        return np.concatenate([1 - outputs, outputs], axis=1) if self.outputs == 1 else outputs

    def predictions(self, y_pred: Floats) -> NDArray[Any]:
        """Return the predicted labels, in the form in which they came."""
        if self.multilabel:
            return (y_pred > 0.5).astype(int)
        best = self.choose(y_pred)
        chosen: NDArray[Any] = self.labels[best]
        return chosen if len(self.names) == 1 else (best[:, None] == self.labels).astype(int)


def _indicators(values: NDArray[Any]) -> NDArray[Any]:
    """Return 0/1 labels as integers or, if there are gaps, as floats."""
    gaps = pd.isna(values)
    if not np.isin(values[~gaps], (0, 1)).all():
        raise MelonError(tr(_NOT_INDICATORS))
    return np.where(gaps, np.nan, values).astype(float) if gaps.any() else values.astype(np.int8)
