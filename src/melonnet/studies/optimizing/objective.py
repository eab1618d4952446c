"""Goals and requirements on a model's predictions, as costs and slacks for a batch of points."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Quantities
from melonnet.studies.optimizing.constraints import Constraint, typical_change
from melonnet.studies.optimizing.estimates import CautiousModel, Estimates, log_odds
from melonnet.studies.optimizing.expressions import Expression
from melonnet.studies.optimizing.goals import Goal
from melonnet.studies.optimizing.space import Space

NEAR = 0.005  # of a target's spread, or in probability: so near a value is on it
_MARGIN = 1e-5  # by which a prediction must clear a limit, so that it does in float32 too
_UNDEFINED = 1e6
_CENTRING = 0.05


class Evaluation(NamedTuple):
    """A unit of each is a large change."""

    costs: Array  # (points, goals), to be made small
    slacks: Array  # (points, requirements), to be kept at or above 0
    misses: Array  # (points, values to hit), to be made 0
    violation: Array  # (points,): of the slacks and of the space's own constraints, 0 if none

    def penalty(self, weight_of_misses: float) -> Array:
        broken = 1e3 * (self.violation + (self.violation > 0))
        return np.asarray(broken + weight_of_misses * (self.misses**2).sum(axis=1))

    @property
    def is_feasible(self) -> Array:
        return np.asarray((self.violation == 0) & (np.abs(self.misses) <= NEAR).all(axis=1))


Evaluator = Callable[[Array], Evaluation]


class SearchObjective:
    """With no goals, the one cost prefers points that are like the training rows."""

    def __init__(
        self,
        space: Space,
        predictor: CautiousModel,
        outputs: Sequence[str],
        goals: Sequence[Goal],
        constraints: Sequence[Constraint],
        has_margins: bool = True,  # whether requirements are on the cautious estimates
    ) -> None:
        self.space, self.outputs, self.goals = space, list(outputs), list(goals)
        self.predictors, self.has_margins = (predictor, predictor.in_float64()), has_margins
        sample = space.sample()
        self._sample = self.values(sample, predictor.estimate(space.table(sample)).predicted)
        scaled = [each._replace(scale=self._scale(each.expression)) for each in constraints]
        self.hits = [each for each in scaled if each.is_equality]
        self.requirements = [each for each in scaled if not each.is_equality]
        self.scales = np.array([self._scale(goal.expression) for goal in goals])
        self._is_amount = np.array([each.is_amount for each in space.variables])[space.is_free]

    def quick(self, points: Array) -> Evaluation:
        return self._evaluate(self.predictors[0], points)

    def precise(self, points: Array) -> Evaluation:
        return self._evaluate(self.predictors[1], points)

    def values(self, points: Array, predicted: Array) -> dict[str, Array]:
        return self.space.values(points) | dict(zip(self.outputs, predicted.T, strict=True))

    def bare_costs(self, points: Array) -> Array:
        """Return (points, goals) by the predictions themselves, with no caution."""
        values = self.values(points, self.predictors[1].estimate(self.space.table(points))[0])
        costs = [goal.cost(goal.expression.evaluate(values)) for goal in self.goals]
        return np.asarray(np.transpose(costs) / self.scales)

    def _evaluate(self, predictor: CautiousModel, points: Array) -> Evaluation:
        estimates = predictor.estimate(self.space.table(points))
        values = self.values(points, estimates.predicted)
        costs = np.empty((len(points), len(self.goals)))
        for at, goal in enumerate(self.goals):
            sign = {"maximize": -1, "minimize": 1, "hit": 0}[goal.aim]
            achieved = self._worst(goal.expression, sign, values, estimates)
            is_alone = goal.is_probability and len(self.goals) == 1 and sign
            # A probability flattens out near 0 and 1.
            costs[:, at] = goal.cost(log_odds(achieved) if is_alone else achieved) / self.scales[at]
        slacks = np.empty((len(points), len(self.requirements)))
        for at, each in enumerate(self.requirements):
            worst = self._worst(each.expression, -self.has_margins, values, estimates)
            slacks[:, at] = each.slack(worst) - _MARGIN * (self.has_margins or each.is_strict)
        misses = np.empty((len(points), len(self.hits)))
        for at, each in enumerate(self.hits):
            misses[:, at] = each.slack(each.expression.evaluate(values))

        if not self.goals:
            costs = _CENTRING * (self._off_centre(points) + estimates.doubt)[:, None]
        elif self._leaves_a_choice:
            costs += _CENTRING / 10 * (self._off_centre(points) + estimates.doubt)[:, None]
        is_undefined = ~np.isfinite(costs).all(axis=1)
        costs[is_undefined] = _UNDEFINED
        violation = self.space.violation(points) + (-slacks).clip(0).sum(axis=1) + is_undefined
        return Evaluation(costs, slacks, misses, violation)

    @property
    def _leaves_a_choice(self) -> bool:
        """Whether no goal is about a prediction, so that the inputs outside them could be any."""
        return not any(n in self.outputs for goal in self.goals for n in goal.expression.names)

    def _off_centre(self, points: Array) -> Array:
        distances = (self.space.shares(points) - self.space.usual) * self._is_amount
        return np.asarray((distances**2).sum(axis=1) / max(distances.shape[1], 1))

    def _worst(
        self, expression: Expression, sign: int, values: dict[str, Array], estimates: Estimates
    ) -> Array:
        """Return the expression with each output at whichever cautious estimate raises it, if
        `sign` is 1, or lowers it, if `sign` is −1."""
        worst = predicted = expression.evaluate(values)
        for name in expression.names if sign and estimates.doubt.any() else ():
            if name in self.outputs:
                at = self.outputs.index(name)
                lower, upper = (
                    sign * (expression.evaluate(values | {name: side[:, at]}) - predicted)
                    for side in (estimates.lower, estimates.upper)
                )
                worst = worst + sign * np.fmax(np.fmax(lower, upper), 0)
        return worst

    def _scale(self, expression: Expression) -> float:
        """Return a target's spread if the expression only shifts it, or else its own spread."""
        target, names = self.predictors[0].model.target, expression.names
        if len(names) == 1 and names[0] in self.outputs:
            ends = expression.evaluate({names[0]: np.array([0.25, 0.5, 1.25])})
            if np.allclose(np.abs(np.diff(ends)), [0.25, 0.75]):
                at = self.outputs.index(names[0])
                return float(target.scales[at]) if isinstance(target, Quantities) else 1.0
        return typical_change(expression.evaluate(self._sample))
