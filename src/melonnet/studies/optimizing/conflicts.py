"""Building a space from ties and requirements, and naming those that can't hold together."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from melonnet.arrays import Array
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.model.domain import Combinations, Tie
from melonnet.studies.optimizing.constraints import (
    Constraint,
    describe_tie,
    formula,
    limit_constraints,
    tie_constraints,
)
from melonnet.studies.optimizing.expressions import Values
from melonnet.studies.optimizing.objective import Evaluation
from melonnet.studies.optimizing.search import evolve
from melonnet.studies.optimizing.space import Space
from melonnet.studies.optimizing.variables import Variable
from melonnet.text import listed, prose, quoted

Test = Callable[[list[Variable], list[Constraint]], bool]  # whether some point meets them all
# The values at the point that meets some constraints and comes nearest to one more; None if no
# point meets those.
Approach = Callable[[list[Constraint], Constraint], Values | None]

_NEAREST = mark("The nearest that {subject} comes is about {nearest:z.4g}.")
_NEAREST_BESIDE_OTHERS = mark(
    "If the others hold, the nearest that {subject} comes is about {nearest:z.4g}."
)


def build_space(
    variables: list[Variable],
    ties: Sequence[Tie],
    combinations: Sequence[Combinations],
    requirements: Sequence[Constraint],
    notes: list[str],
) -> Space:
    """Return the space in which all of these hold. A tie yields to fixed values and ranges."""
    box, kept = Space(variables), []
    for each in combinations:
        if len(box.choices_of(each)[1]):
            kept.append(each)
        else:
            told = mark("No training row combines {names} as asked, so they are searched apart.")
            notes.append(tr(told, names=listed(each.columns)))

    def holds(variables: list[Variable], constraints: list[Constraint]) -> bool:
        return is_satisfiable(Space(variables, constraints, kept))

    tied: list[Constraint] = []
    for tie in ties:
        is_free = box.is_free[np.isin(box.names, tie.columns)].any()
        if holds(variables, [*tied, *tie_constraints(tie)]):
            tied += tie_constraints(tie)
            if is_free and not any(set(tie.columns) <= set(each.columns) for each in kept):
                notes.append(describe_tie(tie))
        elif tie.is_mixture and tie.least == tie.most and is_free:
            raise _impossible_mixture(box, tie)
        else:
            told = mark(
                "The training rows have {formula}, which what is fixed and bounded rules out. "
                "No row was like this one."
            )
            notes.append(tr(told, formula=formula(tie)))
    for each in kept:
        if len(each.columns) > 1 and box.is_free[box.choices_of(each)[0]].any():
            told = mark("{names} keep to the combinations that they had in training.")
            notes.append(tr(told, names=listed(each.columns)))

    def approach(met: list[Constraint], unmet: Constraint) -> Values | None:
        return _nearest_point(Space(variables, met, kept), unmet)

    constraints = [*tied, *requirements]
    if requirements and not holds(variables, constraints):
        raise refuse_conflict(
            smallest_conflict(variables, constraints, holds), constraints, approach
        )
    return Space(variables, constraints, kept)


def is_satisfiable(space: Space) -> bool:
    def evaluate(points: Array) -> Evaluation:
        nothing = np.zeros((len(points), 1))
        return Evaluation(nothing, nothing, nothing, space.violation(points))

    if not space.violation(space.sample()).all():
        return True
    return not space.violation(evolve(space, evaluate)[None])[0]


def _nearest_point(space: Space, unmet: Constraint) -> Values | None:
    unmet = unmet.calibrated(space.values(space.sample()))

    def evaluate(points: Array) -> Evaluation:
        gaps = np.abs(unmet.slack(unmet.expression.evaluate(space.values(points))))[:, None]
        return Evaluation(gaps, gaps[:, :0], gaps[:, :0], space.violation(points))

    point = evolve(space, evaluate)[None]
    return None if space.violation(point)[0] else space.values(point)


def smallest_conflict(
    variables: list[Variable], constraints: list[Constraint], holds: Test
) -> list[str]:
    """Return the texts of conditions that can't all hold, though any fewer of them can.

    Each fixed value, range and constraint in turn is left out, for good if the rest still fail.
    """
    limits = []
    for at, variable in enumerate(variables := list(variables)):
        if texts := [each.text for each in limit_constraints(variable)]:
            least, most = min(variable.trained[0], variable.low), variable.trained[1]
            least, most = (np.ceil(least), np.floor(most)) if variable.is_whole else (least, most)
            if np.isfinite(most - least):
                variables[at] = replace(variable, low=least, high=max(most, variable.high))
            if holds(variables, constraints):
                variables[at] = variable
                limits += texts
    for text in dict.fromkeys(each.text for each in constraints):
        rest = [each for each in constraints if each.text != text]
        if rest and not holds(variables, rest):
            constraints = rest
    return [*dict.fromkeys(each.text for each in constraints), *limits]


def describe_conflict(texts: list[str]) -> str:
    if len(texts) == 1:
        return tr("{name} can't be met within the inputs' ranges.", name=quoted(texts[0]))
    told = mark("These conflict, and can't all be met within the inputs' ranges: {names}.")
    return tr(told, names=listed(texts))


def refuse_conflict(
    texts: list[str], constraints: list[Constraint], approach: Approach
) -> MelonError:
    """Name a conflict, and say how near one of its requirements comes while the rest hold."""
    for unmet in (each for each in reversed(constraints) if each.text in texts):
        met = [each for each in constraints if each is not unmet]
        if unmet.subject and (values := approach(met, unmet)):
            nearest = unmet.subject.expression.evaluate(values).item()
            sentence = _NEAREST if len(texts) == 1 else _NEAREST_BESIDE_OTHERS
            told = tr(sentence, subject=quoted(unmet.subject.text), nearest=nearest)
            return MelonError(
                prose([describe_conflict(texts), told if np.isfinite(nearest) else ""])
            )
    return MelonError(describe_conflict(texts))


def _impossible_mixture(box: Space, mixture: Tie) -> MelonError:
    parts = np.isin(box.names, mixture.columns)
    least, most = box.low[parts].sum(), box.high[parts].sum()
    problem = (
        mark("No whole numbers make that, with what is fixed and bounded.")
        if least <= mixture.most <= most
        else mark("With what is fixed and bounded, they can only make {least:.6g} to {most:.6g}.")
    )
    return MelonError(prose([describe_tie(mixture), tr(problem, least=least, most=most)]))
