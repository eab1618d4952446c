"""What `melonnet optimize` does: find the best inputs, or the best trade-offs between goals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.model.domain import Domain
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.studies.optimizing import conflicts
from melonnet.studies.optimizing.constraints import Constraint, between, partition
from melonnet.studies.optimizing.estimates import CautiousModel
from melonnet.studies.optimizing.expressions import Values, spelled
from melonnet.studies.optimizing.front import balanced, pareto_front
from melonnet.studies.optimizing.goals import Criteria, Goal, names_in, refuse_no_goal
from melonnet.studies.optimizing.names import Names
from melonnet.studies.optimizing.objective import SearchObjective
from melonnet.studies.optimizing.optimum import Optimum, describe
from melonnet.studies.optimizing.search import search
from melonnet.studies.optimizing.space import Space
from melonnet.studies.optimizing.variables import Limits, Variable, variables_of
from melonnet.text import listed, quoted
from melonnet.training.jobs import Progress

_NO_DOMAIN = mark(
    "This model was saved without a record of whole numbers and mixtures, so neither is kept to. "
    "Fit it again to have them."
)
_NO_LEVERAGE = mark(
    "This model has no record of where its training rows lie, so the search seeks the bare "
    "prediction, which may promise too much. Fit it again for a cautious search."
)
_NO_MARGIN = mark(
    "The requirements are met only by the bare prediction, with no margin for its error. Test "
    "that they hold."
)


def find_optimum(
    model: Model, criteria: Criteria, limits: Limits, extrapolate: bool, progress: Progress
) -> Optimum:
    """Search a model's inputs for the best cautious estimate of each goal, within requirements."""
    if isinstance(model.target, Classes) and not model.has_probabilities:
        raise MelonError(tr("A perceptron gives no probability to search. Fit a network instead."))
    notes: list[str] = []
    domain = model.domain or Domain()
    variables = variables_of(model.encoder, domain, limits, notes)
    names = Names.of(variables, model.target)
    goals, constraints = criteria.read(names)
    _refuse_pointless(goals, constraints, names)
    limits = limits.renamed(model.encoder.names, "input")
    variables = _at_latest_time(model, variables, {*names_in(constraints), *limits.ranges}, notes)

    freed = set(limits.continuous)
    combinations = [each for each in domain.combinations if freed.isdisjoint(each.columns)]
    ties = [tie for tie in domain.ties if not (extrapolate and tie.is_upper_limit)]
    notes += _notes_on_model(model, variables, freed, extrapolate)
    on_inputs, on_outputs = partition(constraints, names.outputs)
    with one_blas_thread():
        space = conflicts.build_space(variables, ties, combinations, on_inputs, notes)
        solver = _Solver(space, CautiousModel(model, not extrapolate), names.outputs, progress)
        objective, points, reached = solver.solve(goals, on_outputs, notes)
        choice = balanced(objective.bare_costs(points)) if len(points) > 1 else 0
        return describe(objective, goals, points, choice, reached, notes)


def _at_latest_time(
    model: Model, variables: list[Variable], limited: Collection[str], notes: list[str]
) -> list[Variable]:
    """Hold the time of a log at its latest, unless the user limited it: no past day can be set."""
    time, held = model.source and model.source.time, []
    for each in variables:
        is_free = (each.low, each.high) == each.trained and each.low < each.high
        if each.name == time and is_free and time not in limited:
            told = mark(
                "{name} is the time, so it is held at its latest. To search it, give {range}."
            )
            notes.append(tr(told, name=quoted(each.name), range=option("range")))
            each = replace(each, low=each.high)
        held.append(each)
    return held


def _refuse_pointless(goals: list[Goal], constraints: list[Constraint], names: Names) -> None:
    if not goals:
        raise refuse_no_goal()
    name = goals[0].expression.name
    if len(goals) == 1 and not constraints and name and name not in names.outputs:
        refusal = mark("The model has no target {name}. It predicts {names}.")
        raise MelonError(tr(refusal, name=quoted(name), names=listed(names.outputs)))


def _notes_on_model(
    model: Model, variables: list[Variable], freed: set[str], extrapolate: bool
) -> list[str]:
    if model.domain is None:
        return [tr(_NO_DOMAIN), *([] if extrapolate else [tr(_NO_LEVERAGE)])]
    notes = [] if model.leverage or extrapolate else [tr(_NO_LEVERAGE)]
    searched = [each.name for each in variables if each.low < each.high and not each.is_whole]
    listed_together = {name for each in model.domain.combinations for name in each.columns}
    if factors := [n for n in searched if n in {*model.domain.factors} - freed - listed_together]:
        told = ntr(
            "{names} is a factor of a designed experiment, so it is continuous: values between "
            "its levels are searched. {whole} keeps it whole.",
            "{names} are factors of a designed experiment, so they are continuous: values between "
            "their levels are searched. {whole} keeps one whole.",
            len(factors),
            names=listed(factors),
            whole=option("whole"),
        )
        notes.append(told)
    return notes


@dataclass(frozen=True)
class _Solver:
    space: Space
    predictor: CautiousModel
    outputs: Sequence[str]
    progress: Progress

    def solve(
        self, goals: list[Goal], requirements: list[Constraint], notes: list[str]
    ) -> tuple[SearchObjective, Array, bool]:
        """Return the objective that was met, its best points, and whether every value was hit."""
        hits = [_as_constraint(goal) for goal in goals if goal.aim == "hit"]
        others = [goal for goal in goals if goal.aim != "hit"]
        objective, points = self._best(others, [*requirements, *hits], notes)
        if len(points):
            return objective, points, True
        if hits:  # each value is then to be approached, as a goal like any other
            objective, points = self._best(goals, requirements, notes)
        constraints = [*self.space.constraints, *requirements]
        if not len(points) and self._holds(self.space.variables, constraints):
            texts = listed([goal.text for goal in goals])
            raise MelonError(tr("{names} can't be worked out within the ranges.", names=texts))
        constraints += hits if len(points) else []
        conflict = conflicts.smallest_conflict(self.space.variables, constraints, self._holds)
        if not len(points):
            raise conflicts.refuse_conflict(conflict, constraints, self._approach)
        if sum(each.text in conflict for each in [*hits, *requirements]) > 1:
            notes.append(conflicts.describe_conflict(conflict))
        return objective, points, False

    def _best(
        self, goals: list[Goal], constraints: list[Constraint], notes: list[str]
    ) -> tuple[SearchObjective, Array]:
        """Return feasible points only. Requirements keep a margin for error, if any point can."""
        has_limits = not all(each.is_equality for each in constraints)
        for has_margins in (True, False)[: 1 + has_limits]:
            objective = SearchObjective(
                self.space, self.predictor, self.outputs, goals, constraints, has_margins
            )
            if len(goals) > 1:
                points = pareto_front(objective, self.progress)
            else:
                points = search(objective, self.progress)[None]
                points = points[objective.precise(points).is_feasible]
            if len(points):
                notes += [] if has_margins or not self.predictor.is_cautious else [tr(_NO_MARGIN)]
                break
        return objective, points

    def _holds(self, variables: list[Variable], constraints: list[Constraint]) -> bool:
        objective = self._bare_objective(variables, [], constraints)
        if objective.quick(objective.space.sample()).is_feasible.any():
            return True
        return bool(objective.precise(search(objective, self.progress)[None]).is_feasible[0])

    def _approach(self, met: list[Constraint], unmet: Constraint) -> Values | None:
        goal = Goal("hit", unmet.text, unmet.expression, 0.0)
        objective = self._bare_objective(self.space.variables, [goal], met)
        point = search(objective, self.progress)[None]
        predicted = objective.predictors[1].estimate(objective.space.table(point)).predicted
        return objective.values(point, predicted) if objective.precise(point).is_feasible else None

    def _bare_objective(
        self, variables: list[Variable], goals: list[Goal], constraints: list[Constraint]
    ) -> SearchObjective:
        on_inputs, on_outputs = partition(constraints, self.outputs)
        space = Space(variables, on_inputs, self.space.combinations)
        bare = CautiousModel(self.predictor.model, caution=False)
        return SearchObjective(space, bare, self.outputs, goals, on_outputs, has_margins=False)


def _as_constraint(goal: Goal) -> Constraint:
    text = f"{spelled(goal.text) if goal.expression.name else goal.text} = {goal.value:.6g}"
    return next(between(text, goal.expression, goal.value, goal.value))
