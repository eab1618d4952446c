"""Targets for regression, and the scales on which a network learns them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melonnet.blocks import each, totals
from melonnet.choices import Task
from melonnet.encoding.columns import Floats
from melonnet.encoding.missing import TargetCodes
from melonnet.encoding.statistics import Extent
from melonnet.encoding.targets.arrays import (
    NO_VALUES,
    as_numbers,
    as_target_array,
    in_model_order,
)
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.text import quoted

_LARGEST_LOG = 700  # whose exponential a float64 still holds
_SKEWED = 0.8  # skewness, the third moment over σ³
_BULK, _OUTLYING = 0.85, 5  # an outlier is that many times as far out as that share of the rows
_NOT_POSITIVE = mark("{option} needs targets above zero, but {name} goes down to {least:g}.")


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
            raise MelonError(tr(NO_VALUES, name=quoted(empty[0])))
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
        return as_numbers(in_model_order(y, self.names), self.names)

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


def is_skewed(values: Floats) -> bool:
    """Return whether the values have a long tail of large ones."""
    deviations = (values - values.mean()) / (np.ptp(values) or 1)
    return bool(np.mean(deviations**3) > _SKEWED * np.mean(deviations**2) ** 1.5)


def refuse_negative_counts(values: Floats) -> None:
    if (values < 0).any():
        raise MelonError(tr("The Poisson loss needs targets that aren't negative."))


def _extents(y: Any) -> tuple[tuple[str, ...], list[Extent]]:
    values, names = as_target_array(y)
    return names, [Extent.of(column) for column in as_numbers(values, names).T]


def _without_outliers(values: Floats) -> Floats:
    values = values[~np.isnan(values)]
    distances = np.abs(values - np.median(values))
    if not distances.any():
        return values
    # Rows at the median aren't counted, or a target that is mostly zero would be only that.
    usual = np.quantile(distances[distances > 0], _BULK, method="lower")
    bulk: Floats = values[distances <= _OUTLYING * usual]
    return bulk
