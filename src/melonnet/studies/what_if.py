"""A model's answer at one point, and how it would follow each input from there."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.frames import Tabular
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.model.domain import Domain
from melonnet.model.fitted import Model
from melonnet.studies.optimizing.conflicts import build_space
from melonnet.studies.optimizing.estimates import COVERAGE
from melonnet.studies.optimizing.names import Names
from melonnet.studies.optimizing.optimum import UNLIKE_ROWS
from melonnet.studies.optimizing.variables import Limits, Variable, variables_of
from melonnet.text import listed, quoted

MOST_CURVES, _STEPS = 100, 33


class Answer(NamedTuple):
    """Arrays are (rows, outputs). The point's own row is first, and then come those of `grids`."""

    values: Array
    bounds: tuple[Array, Array] | None  # of a 90% interval, if the model has one
    warnings: list[str]


class WhatIf:
    """A point has a number for each of `inputs`: a category's position, a date's days, or NaN."""

    def __init__(self, model: Model) -> None:
        self.model, self.outputs = model, list(Names.of([], model.target).outputs)
        self._domain = domain = model.domain or Domain()
        variables = variables_of(model.encoder, domain, Limits(), [])
        self._space = space = build_space(variables, domain.ties, domain.combinations, [], [])
        self._varying = np.flatnonzero(space.low < space.high)
        self.inputs = [space.variables[at] for at in self._varying]
        self.grids = [_grid(each) for each in self.inputs[:MOST_CURVES]]
        middle = space.allowed(np.array([[_middle(each) for each in space.variables]]))[0]
        is_mostly_blank = [2 * each.column.gaps > model.rows for each in self.inputs]
        self.typical: Array = np.where(is_mostly_blank, np.nan, middle[self._varying])
        self.has_intervals = False
        with suppress(MelonError):
            self.has_intervals = bool(model.offsets(COVERAGE))

    def is_point(self, point: Sequence[float]) -> bool:
        if len(point) != len(self.inputs) or np.isinf(point).any():
            return False
        pairs = zip(self.inputs, point, strict=True)
        levels = [(each, x) for each, x in pairs if isinstance(each.column, TextColumn)]
        return not any(x < 0 or x > each.high for each, x in levels)

    def rows(self, point: Sequence[float]) -> Tabular:
        """The point, and then a copy of it for each value of each grid."""
        points = np.tile(self._whole(point), (1 + sum(map(len, self.grids)), 1))
        start = 1
        for at, grid in zip(self._varying, self.grids, strict=False):
            points[start : start + len(grid), at] = grid
            start += len(grid)
        return self._space.table(points)

    def ask(self, point: Sequence[float]) -> Answer:
        model = self.model
        channels, _ = model.encode(self.rows(point))
        answers = model.predict_encoded(channels)
        bounds = model.interval(channels, answers, COVERAGE) if self.has_intervals else None
        warnings = list(self._warnings(self._whole(point)))
        if not warnings and model.leverage and len(model.leverage.unlike_rows(channels[:1])):
            warnings.append(tr(UNLIKE_ROWS))
        return Answer(answers, bounds, warnings)

    def _whole(self, point: Sequence[float]) -> Array:
        """With the columns that never varied."""
        whole: Array = self._space.low.copy()
        whole[self._varying] = point
        return whole

    def _warnings(self, whole: Array) -> Iterator[str]:
        space = self._space
        for at in np.flatnonzero((whole < space.low) | (whole > space.high)):
            yield tr(
                "{name} is outside its training range, where the model can only guess.",
                name=quoted(space.variables[at].name),
            )
        for each, x in zip(space.variables, whole, strict=True):
            if np.isnan(x) and not each.column.gaps:
                told = mark("{name} was never blank in training, so the model can only guess.")
                yield tr(told, name=quoted(each.name))
        for mixture in filter(lambda tie: tie.is_mixture, self._domain.ties):
            parts = np.isin(space.names, mixture.columns)
            total = whole[parts].sum()
            if total < 0.995 * mixture.least or total > 1.005 * mixture.most:
                yield tr(
                    "{names} total {total:.6g}, unlike any training row: those totalled "
                    "{least:.6g} to {most:.6g}.",
                    names=listed(mixture.columns, 3),
                    total=total,
                    least=mixture.least,
                    most=mixture.most,
                )


def _grid(variable: Variable) -> Array:
    if not variable.is_amount:
        return np.arange(variable.low, variable.high + 1)
    grid = np.linspace(variable.low, variable.high, _STEPS)
    return np.unique(grid.round()) if variable.is_whole else grid


def _middle(variable: Variable) -> float:
    """The commonest category, or the median."""
    column = variable.column
    if isinstance(column, TextColumn):
        return float(np.argmax(column.counts or [0]))
    is_scaled = np.isfinite(column.most)
    return column.centre if is_scaled else (variable.low + variable.high) / 2
