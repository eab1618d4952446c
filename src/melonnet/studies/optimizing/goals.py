"""What a search is after: the most, the least or a given value of a target or an expression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.cells.spelling import as_text
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.studies.optimizing.constraints import Constraint, read_requirement
from melonnet.studies.optimizing.expressions import Expression, column
from melonnet.studies.optimizing.names import Names
from melonnet.studies.optimizing.variables import typed_number
from melonnet.text import quoted, semicolons

Aim = Literal["maximize", "minimize", "hit"]
MOST_GOALS = 8
_AIMS = {
    "maximize": mark("maximise {subject}"),
    "minimize": mark("minimise {subject}"),
    "hit": mark("bring {subject} to {value:.6g}"),
}


class Goal(NamedTuple):
    aim: Aim
    text: str  # a column's own name, or an expression as it was typed
    expression: Expression
    value: float = np.nan  # to hit
    is_probability: bool = False

    def cost(self, achieved: Array) -> Array:
        """Return what is to be made small, from values of the expression."""
        if self.aim == "hit":
            return np.abs(achieved - self.value)
        return -achieved if self.aim == "maximize" else achieved

    @property
    def subject(self) -> str:
        return subject_of(self.text, self.is_probability)


def subject_of(name: str, is_probability: bool) -> str:
    return tr("the probability of {name}", name=quoted(name)) if is_probability else quoted(name)


def names_in(conditions: Sequence[Goal | Constraint]) -> set[str]:
    return {name for each in conditions for name in each.expression.names}


def describe_goals(goals: list[Goal]) -> str:
    return semicolons(tr(_AIMS[g.aim], subject=g.subject, value=g.value) for g in goals)


@dataclass(frozen=True)
class Criteria:
    """The goals and requirements, as a user typed them."""

    maximize: Sequence[str]
    minimize: Sequence[str]
    hit: Mapping[str, object]
    require: Sequence[str]

    @property
    def goals(self) -> list[str]:
        return [*map(str, (*self.maximize, *self.minimize, *self.hit))]

    def read(self, names: Names) -> tuple[list[Goal], list[Constraint]]:
        goals = [
            *(_goal("maximize", wanted, names) for wanted in self.maximize),
            *(_goal("minimize", wanted, names) for wanted in self.minimize),
            *(_to_hit(wanted, value, names) for wanted, value in self.hit.items()),
        ]
        _check(goals)
        return goals, [each for text in self.require for each in read_requirement(text, names)]


def _check(goals: list[Goal]) -> None:
    for at, goal in enumerate(goals):
        if goal.expression in [each.expression for each in goals[:at]]:
            raise MelonError(tr("{name} is in two goals. Keep one.", name=quoted(goal.text)))
    if len(goals) > MOST_GOALS:
        refusal = mark("There are {count} goals; the limit is {limit}. Make some into {require}.")
        raise MelonError(tr(refusal, count=len(goals), limit=MOST_GOALS, require=option("require")))


def refuse_no_goal() -> MelonError:
    aims = {aim: option(aim) for aim in _AIMS}
    return MelonError(tr("Give one of {maximize}, {minimize} and {hit}.", **aims))


def _goal(aim: Aim, wanted: object, names: Names) -> Goal:
    text = as_text(wanted).strip()
    is_name = text in names or (names.are_classes and "=" in text)
    expression = column(names.in_arithmetic(text)) if is_name else names.parse(text)
    if not expression.names:
        raise MelonError(tr("{text} names no column.", text=quoted(text)))
    is_probability = names.are_classes and expression.name in names.outputs
    return Goal(aim, expression.name or text, expression, is_probability=is_probability)


def _to_hit(wanted: object, value: object, names: Names) -> Goal:
    as_class = f"{as_text(wanted)} = {as_text(value)}"
    if names.are_classes and names.find(as_class) in names.outputs:  # species=setosa
        return _goal("maximize", as_class, names)
    goal = _goal("hit", wanted, names)
    if not np.isfinite(number := typed_number(value)):
        raise MelonError(tr("The value to hit must be a number, not {value}.", value=quoted(value)))
    if goal.is_probability and not 0 <= number <= 1:
        raise MelonError(tr("A probability must be from 0 to 1, not {value}.", value=quoted(value)))
    return goal._replace(value=number)
