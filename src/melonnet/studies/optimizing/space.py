"""The inputs that a search may try: a box of numbers, less what ties and requirements rule out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.frames import Tabular
from melonnet.model.domain import Combinations
from melonnet.studies.optimizing.constraints import Constraint, violations
from melonnet.studies.optimizing.projection import project
from melonnet.studies.optimizing.variables import Variable

_SAMPLE_SIZE = 256


class Space:
    """A point has a number for each variable. The constraints are on those alone."""

    def __init__(
        self,
        variables: Sequence[Variable],
        constraints: Sequence[Constraint] = (),
        combinations: Sequence[Combinations] = (),
    ) -> None:
        self.variables, self.combinations = list(variables), list(combinations)
        self.names = [each.name for each in variables]
        self.low, self.high = np.array([(each.low, each.high) for each in variables], float).T
        self.is_whole = np.array([each.is_whole for each in variables])
        self.is_free = self.low < self.high
        self.choices = [self.choices_of(each) for each in combinations]
        self.is_listed = np.isin(self.names, [n for each in combinations for n in each.columns])
        self.is_continuous = self.is_free & ~self.is_whole & ~self.is_listed

        self.usual = self.shares(np.array([[each.usual for each in variables]])).clip(0, 1)
        sample = self.values(self.low + self._random_shares() * (self.high - self.low))
        self.constraints = [each.calibrated(sample) for each in constraints]
        self.is_equality = np.array([each.is_equality for each in constraints], bool)
        self._constrained = {name for each in constraints for name in each.expression.names}
        self._is_moved = np.isin(self.names, [*self._constrained]) & self.is_free & ~self.is_listed

    def choices_of(self, combinations: Combinations) -> tuple[Array, Array]:
        """Return the columns' positions, and those of their combinations that lie in the box."""
        at = np.array([self.names.index(name) for name in combinations.columns])
        rows = np.array(combinations.values)
        slack = 1e-9 * np.abs(rows).max(axis=0)
        fits = (self.low[at] - slack <= rows) & (rows <= self.high[at] + slack)
        return at, rows[fits.all(axis=1)].clip(self.low[at], self.high[at])

    def values(self, points: Array) -> dict[str, Array]:
        return dict(zip(self.names, points.T, strict=True))

    def table(self, points: Array) -> Tabular:
        """Return (points, variables) as rows for a model."""
        if all(each.column.reading.kind == "number" for each in self.variables):
            return points
        pairs = zip(self.variables, points.T, strict=True)
        return pd.DataFrame({each.name: each.cells(numbers) for each, numbers in pairs})

    def place(self, shares: Array) -> Array:
        """Return allowed points for (points, free variables) in the unit cube."""
        # Each whole number gets as much of the unit interval as the next.
        margin, width = 0.499 * self.is_whole[self.is_free], (self.high - self.low)[self.is_free]
        points = np.tile(self.low, (len(shares), 1))
        points[:, self.is_free] += shares * (width + 2 * margin) - margin
        return self.allowed(points)

    def shares(self, points: Array) -> Array:
        """Return where in the unit cube the points lie: the inverse of `place`."""
        margin = 0.499 * self.is_whole
        width = self.high - self.low + 2 * margin
        return np.asarray((points - self.low + margin)[:, self.is_free] / width[self.is_free])

    def towards_usual(self, shares: Array, rng: np.random.Generator) -> Array:
        """Move draws part of the way to a usual row, which few uniform ones are like."""
        return np.asarray(self.usual + rng.random((len(shares), 1)) * (shares - self.usual))

    def sample(self) -> Array:
        return self.place(self._random_shares()[:, self.is_free])

    def allowed(self, points: Array) -> Array:
        """Return the nearby points whose whole numbers are whole, and that keep to the ties.

        Where no such point is near, `violation` tells.
        """
        is_rounded = self.is_whole & self.is_free & ~self.is_listed
        points = np.where(is_rounded, points.round(), points).clip(self.low, self.high)
        for columns, rows in filter(lambda choice: len(choice[1]), self.choices):
            widths = np.where(self.is_free, self.high - self.low, 1)[columns]
            distances = np.abs((points[:, None, columns] - rows) / widths).sum(axis=2)
            points[:, columns] = rows[distances.argmin(axis=1)]
        is_moved = self._is_moved.copy()
        points = self.projected(points, is_moved)
        for at in np.flatnonzero(is_moved & is_rounded):  # the others make up for each in turn
            is_moved[at], was = False, points[:, at].copy()
            points[:, at] = was.round()
            if (changed := np.abs(points[:, at] - was) > 0).any():
                points[changed] = self.projected(points[changed], is_moved)
        return points

    def projected(self, points: Array, is_moved: Array) -> Array:
        moved = np.flatnonzero(is_moved & self._is_moved)
        return project(points, self.slacks, self.is_equality, moved, self.low, self.high)

    def slacks(self, points: Array) -> Array:
        values, slacks = self.values(points), np.empty((len(points), len(self.constraints)))
        for at, each in enumerate(self.constraints):
            slacks[:, at] = each.slack(each.expression.evaluate(values))
        return slacks

    def violation(self, points: Array) -> Array:
        """Return how far each point is from meeting the constraints: 0 if it does."""
        if not self.constraints:
            return np.zeros(len(points))
        return np.asarray(violations(self.constraints, self.slacks(points)).sum(axis=1))

    def _random_shares(self) -> Array:
        return np.random.default_rng(0).random((_SAMPLE_SIZE, len(self.names)))
