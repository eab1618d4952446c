"""What a model predicts, and the numbers that stand for it in training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from melonnet.blocks import each, totals
from melonnet.cells.infer import parse
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import as_text
from melonnet.choices import Task
from melonnet.encoding.columns import Floats
from melonnet.encoding.frames import header
from melonnet.encoding.missing import TargetCodes
from melonnet.encoding.statistics import Extent
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.text import listed, quoted

MAX_CLASSES = 2_000
_LARGEST_LOG = 700  # whose exponential a float64 still holds
_SKEWED = 0.8  # skewness, the third moment over σ³
_BULK, _OUTLYING = 0.85, 5  # an outlier is that many times as far out as that share of the rows
_PLAIN_OBJECTS = ("boolean", "integer", "floating", "mixed-integer-float")
_WRONG_SHAPE = mark("y must have one column or several, but has shape {shape}.")
_WRONG_WIDTH = mark("y has {found} column(s), but the model predicts {ours}.")
_GAPS = mark(
    "The target {name} is missing (NaN) in {count:,} row(s), first in row {row}. "
    "Leave those rows out."
)
_NO_VALUES = mark("The target {name} is missing (NaN) in every row.")
_NOT_POSITIVE = mark("{option} needs targets above zero, but {name} goes down to {least:g}.")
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


def as_target_array(y: Any) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Return `y` as a matrix with a column for each target, and their names."""
    if y is None:
        raise MelonError(tr("Training requires y to be passed, but the target y is None."))
    values = _as_array(y)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise MelonError(tr(_WRONG_SHAPE, shape=values.shape))
    if values.ndim == 1:
        return values[:, None], (str(getattr(y, "name", None) or "y"),)
    names = header(y) if isinstance(y, pd.DataFrame) else getattr(y, "columns", None)
    return values, tuple(map(str, names or (f"y{j + 1}" for j in range(values.shape[1]))))


def _as_array(y: Any) -> NDArray[Any]:
    try:
        values = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    except ValueError:
        raise MelonError(tr("The rows of y differ in length.")) from None
    if np.ma.is_masked(y):
        return np.where(y.mask, np.array(None), values)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        # NumPy turns whatever is beside text into text, so a gap would become the class "nan".
        cells = np.asarray(y, object)
        return values if infer_dtype(cells.ravel(), skipna=False) == "string" else cells
    if values.dtype == object and infer_dtype(values.ravel(), skipna=False) in _PLAIN_OBJECTS:
        return np.array(values.tolist())  # scikit-learn's metrics refuse numbers held as objects
    return values


def as_quantities(y: Any) -> Floats:
    """Return `y` as a matrix of numbers."""
    return _numbers(*as_target_array(y))


def take_targets(y: Any, rows: NDArray[Any]) -> pd.DataFrame:
    values, names = as_target_array(y)
    return pd.DataFrame(
        values[rows], columns=list(names), dtype=values.dtype if values.dtype == object else None
    )


@dataclass(frozen=True, eq=False)
class LogScale:
    """A network learns (ln y − centre) / scale. `smearing` makes its prediction a mean again."""

    centres: Floats
    scales: Floats
    smearing: Floats
    linear: tuple[int, ...] = ()  # targets that take no logarithm, and have a smearing of 1


@dataclass(frozen=True, eq=False)
class Quantities:
    """Regression. Unless there is a `log`, a network learns (y − centre) / scale.

    Each array has a value for each target. Of several, those that a row lacks are NaN.
    """

    names: tuple[str, ...]
    centres: Floats
    scales: Floats
    means: Floats  # the best constant prediction
    least: Floats  # in training
    floors: Floats  # below which there is no prediction; −∞ for most
    log: LogScale | None = None
    missing: TargetCodes = ()  # such as −9999, which stand for no value

    @classmethod
    def learn(cls, blocks: Iterable[Any], scaled: bool, counts: bool = False) -> "Quantities":
        """Learn the scaling from each block's y. `counts` keeps zero in place, for Poisson loss."""
        measured = list(each(_extents, blocks))
        names = measured[0][0]
        extents = totals(lambda block: block[1], measured)
        if empty := [name for name, e in zip(names, extents, strict=True) if not e.count]:
            raise MelonError(tr(_NO_VALUES, name=quoted(empty[0])))
        means, spreads, least = np.array([(e.mean, e.std, e.least) for e in extents]).T
        centres, scales = np.zeros(len(names)), np.ones(len(names))
        if scaled:
            sizes = np.where(means != 0, np.abs(means), 1.0)
            centres, scales = (
                (centres, sizes) if counts else (means, np.where(spreads, spreads, sizes))
            )
        floors = np.full(len(names), 0 if counts else -np.inf)
        return cls(names, centres, scales, means, least, floors)

    def logged(self, blocks: Iterable[Any], scaled: bool) -> "Quantities":
        """Return the same targets, to be learned on a log scale."""
        logs = self.learn(each(lambda y: self._logs(self.truth(y)), blocks), scaled)
        log = LogScale(logs.centres, logs.scales, np.ones(self.outputs))
        return replace(self, log=log, floors=np.maximum(self.floors, 0))

    def _logs(self, values: Floats) -> Floats:
        if (values <= 0).any():
            least = np.nanmin(values)
            name = quoted(self.names[np.argwhere(values == least)[0, 1]])
            log = option("target_scale", "log")
            raise MelonError(tr(_NOT_POSITIVE, option=log, name=name, least=least))
        return np.log(values)

    def robust(self, y: Any) -> "Quantities":
        """Return the targets scaled to the bulk of `y`, so that outliers don't set the scale."""
        bulks = [self.learn([_without_outliers(column)], scaled=True) for column in self.truth(y).T]
        centres = np.concatenate([bulk.centres for bulk in bulks])
        return replace(self, centres=centres, scales=np.concatenate([b.scales for b in bulks]))

    @property
    def task(self) -> Task:
        return "regression"

    @property
    def outputs(self) -> int:
        return len(self.names)

    @cached_property
    def is_logged(self) -> NDArray[np.bool_]:
        """Whether each target is learned on a log scale."""
        return np.array([bool(self.log and j not in self.log.linear) for j in range(self.outputs)])

    def select(self, positions: Sequence[int]) -> "Quantities":
        """Return some of the targets."""
        at, log = list(positions), None
        if self.log and self.is_logged[at].any():
            linear = tuple(np.flatnonzero(~self.is_logged[at]).tolist())
            log = LogScale(self.log.centres[at], self.log.scales[at], self.log.smearing[at], linear)
        arrays = (a[at] for a in (self.centres, self.scales, self.means, self.least, self.floors))
        centres, scales, means, least, floors = arrays
        names = tuple(self.names[j] for j in at)
        missing = self.missing and tuple(self.missing[j] for j in at)
        return Quantities(names, centres, scales, means, least, floors, log, missing)

    def truth(self, y: Any) -> Floats:
        """Return `y` as a matrix in its own units."""
        return _numbers(_same_width(y, self.names), self.names)

    def encode(self, y: Any) -> Floats:
        return self.scaled(self.truth(y))

    def transformed(self, values: Floats) -> Floats:
        """Return the values, with logarithms in place of those that are learned as such."""
        if self.log is None:
            return values
        return np.where(self.is_logged, self._logs(np.where(self.is_logged, values, 1)), values)

    def untransformed(self, values: Floats) -> Floats:
        if self.log is None:
            return values
        return np.where(self.is_logged, np.exp(values.clip(-_LARGEST_LOG, _LARGEST_LOG)), values)

    def scaled(self, values: Floats) -> Floats:
        """Convert values in the targets' units to those that a network learns."""
        scaling = self.log or self
        return (self.transformed(values) - scaling.centres) / scaling.scales

    def unscaled(self, outputs: Floats) -> Floats:
        scaling = self.log or self
        return self.untransformed(outputs * scaling.scales + scaling.centres)

    def decode(self, outputs: Floats) -> Floats:
        """Convert a network's outputs to predictions, in the targets' units."""
        is_scaled, has_floor = self._alters
        values = self.unscaled(outputs) if is_scaled else outputs
        values = values * self.log.smearing if self.log else values
        return np.maximum(values, self.floors) if has_floor else values

    @cached_property
    def _alters(self) -> tuple[bool, bool]:
        """Whether `decode` must scale, and apply floors. Skipping either speeds up one row."""
        is_scaled = self.log or self.centres.any() or (self.scales != 1).any()
        return bool(is_scaled), bool((self.floors > -np.inf).any())

    def predictions(self, y_pred: Floats) -> Floats:
        return y_pred[:, 0] if len(self.names) == 1 else y_pred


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
        _refuse_gaps(values, names)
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
            raise MelonError(tr(_NO_VALUES, name=quoted(self.names[rows.argmin()])))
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
        values = _same_width(y, self.names)
        if self.multilabel:
            return _indicators(values)
        _refuse_gaps(values, self.names)
        if len(self.names) == 1:
            codes: NDArray[Any] = pd.Index(self.labels).get_indexer(values[:, 0])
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
        return np.hstack([1 - outputs, outputs]) if self.outputs == 1 else outputs

    def predictions(self, y_pred: Floats) -> NDArray[Any]:
        """Return the predicted labels, in the form in which they came."""
        if self.multilabel:
            return (y_pred > 0.5).astype(int)
        best = self.choose(y_pred)
        chosen: NDArray[Any] = self.labels[best]
        return chosen if len(self.names) == 1 else (best[:, None] == self.labels).astype(int)


Target = Quantities | Classes


def is_skewed(values: Floats) -> bool:
    """Return whether the values have a long tail of large ones."""
    deviations = (values - values.mean()) / (np.ptp(values) or 1)
    return bool(np.mean(deviations**3) > _SKEWED * np.mean(deviations**2) ** 1.5)


def refuse_negative_counts(values: Floats) -> None:
    if (values < 0).any():
        raise MelonError(tr("The Poisson loss needs targets that aren't negative."))


def _extents(y: Any) -> tuple[tuple[str, ...], list[Extent]]:
    values, names = as_target_array(y)
    return names, [Extent.of(column) for column in _numbers(values, names).T]


def _without_outliers(values: Floats) -> Floats:
    values = values[~np.isnan(values)]
    distances = np.abs(values - np.median(values))
    if not distances.any():
        return values
    # Rows at the median aren't counted, or a target that is mostly zero would be only that.
    usual = np.quantile(distances[distances > 0], _BULK, method="lower")
    bulk: Floats = values[distances <= _OUTLYING * usual]
    return bulk


def _same_width(y: Any, names: tuple[str, ...]) -> NDArray[Any]:
    values, given = as_target_array(y)
    if len(given) != len(names):
        raise MelonError(tr(_WRONG_WIDTH, found=len(given), ours=len(names)))
    reordered = given != names and sorted(given) == sorted(names)
    return values[:, [given.index(name) for name in names]] if reordered else values


def _numbers(values: NDArray[Any], names: tuple[str, ...]) -> Floats:
    if values.dtype.kind not in "biuf" or np.isinf(values).any():
        columns = zip(values.T, names, strict=True)
        values = np.column_stack([parse(pd.Series(c), Reading("number"), n) for c, n in columns])
    if len(names) == 1:
        _refuse_gaps(values, names)
    return values.astype(np.float64, copy=False)


def _indicators(values: NDArray[Any]) -> NDArray[Any]:
    """Return 0/1 labels as integers or, if there are gaps, as floats."""
    gaps = pd.isna(values)
    if not np.isin(values[~gaps], (0, 1)).all():
        raise MelonError(tr(_NOT_INDICATORS))
    return np.where(gaps, np.nan, values).astype(float) if gaps.any() else values.astype(np.int8)


def _refuse_gaps(values: NDArray[Any], names: tuple[str, ...]) -> None:
    gaps = pd.isna(values)
    if gaps.any():
        row, column = np.argwhere(gaps)[0]
        count = gaps[:, column].sum()
        raise MelonError(tr(_GAPS, name=quoted(names[column]), count=count, row=row + 1))
