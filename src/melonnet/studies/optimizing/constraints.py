"""Conditions on a search's result: a user's requirements, and the ties found in training."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.model.domain import Tie
from melonnet.studies.optimizing.expressions import (
    SYNONYMS,
    Expression,
    Relation,
    Values,
    column,
    constant,
    parse_comparisons,
    spelled,
)
from melonnet.studies.optimizing.names import Names
from melonnet.studies.optimizing.variables import Variable, typed_number
from melonnet.text import listed, narrow, quoted

TOLERANCE = 1e-9  # of a constraint's scale, which rounding may cost
_STRICT_MARGIN = 1e-6
_SIGN = re.compile(r"(<=|>=|==|!=|[<>=≤≥≠])(?![^\[]*\])")


class Subject(NamedTuple):
    """What a requirement limits, such as "water/cement" in "water/cement >= 0.3"."""

    text: str
    expression: Expression


class Constraint(NamedTuple):
    """An expression that must be at least zero, or be zero. Several may share one `text`."""

    text: str
    expression: Expression
    is_equality: bool = False
    is_strict: bool = False
    scale: float = 1.0  # the size of a large change in the expression
    subject: Subject | None = None  # only for a user's comparison of numbers

    def calibrated(self, sample: Values) -> "Constraint":
        return self._replace(scale=typical_change(self.expression.evaluate(sample)))

    def slack(self, value: Array) -> Array:
        """Return a value of the expression on its own scale, and negative if it is undefined."""
        slack = value / self.scale - _STRICT_MARGIN * self.is_strict
        return np.where(np.isfinite(slack), slack, -1e3)


def violations(constraints: Sequence[Constraint], slacks: Array) -> Array:
    """Return by how much each point breaks each constraint, as (points, constraints)."""
    shortfalls = np.where([each.is_equality for each in constraints], np.abs(slacks), -slacks)
    return np.where(shortfalls > TOLERANCE, shortfalls, 0.0)


def partition(
    constraints: Sequence[Constraint], outputs: Sequence[str]
) -> tuple[list[Constraint], list[Constraint]]:
    """Return the constraints on inputs alone, and then those that need a prediction."""
    on_inputs = [each for each in constraints if set(outputs).isdisjoint(each.expression.names)]
    return on_inputs, [each for each in constraints if each not in on_inputs]


def typical_change(values: Array) -> float:
    """Return a spread of the finite values that a few huge ones, near a pole, don't inflate."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 1.0
    low, high = np.quantile(finite, [0.16, 0.84])
    floor = 1e-9 * np.abs(finite).mean()
    return float(next((each for each in ((high - low) / 2, finite.std()) if each > floor), 1.0))


def difference(left: Expression, right: Expression) -> Expression:
    return Expression("+", (left, Expression("negative", (right,))))


def read_requirement(text: str, names: Names) -> list[Constraint]:
    """Read a requirement such as "water/cement >= 0.3", "10 <= slump <= 20" or "tool != b"."""
    parts = sides_and_signs(text)
    comparisons = _with_a_level(parts, names) or _with_a_class(parts, names)
    if comparisons:
        return [_constraint(text, each) for each in comparisons]
    # A whole side that is a name needs no brackets.
    sides = [each for each in parts[::2] if each and np.isnan(typed_number(each)) and each in names]
    comparisons = parse_comparisons(text, names.in_arithmetic, [*sides, *names.bare])
    typed = parts[::2] if len(parts[1::2]) == len(comparisons) else []  # a name may hold a sign
    constraints = [
        _constraint(text, each)._replace(
            subject=_subject(each, *typed[at : at + 2]) if typed else None
        )
        for at, each in enumerate(comparisons)
    ]
    if not all(each.expression.names for each in constraints):
        raise MelonError(tr("{text} names no column.", text=quoted(text)))
    return constraints


def sides_and_signs(text: str) -> list[str]:
    """Split a comparison: "a ≤ b + 1" gives "a", "<=" and "b + 1"."""
    return [SYNONYMS.get(part, part).strip() for part in _SIGN.split(narrow(text))]


def _with_a_level(parts: list[str], names: Names) -> list[Relation]:
    """Read a comparison of a category, a date or a boolean with one of its values, if it is one."""
    variable = names.find_input(parts[0]) or names.find_input(parts[0][1:-1])
    if len(parts) != 3 or variable is None or variable.column.reading.kind == "number":
        return []
    sign, kind = parts[1], variable.column.reading.kind
    if (kind == "text" and sign not in ("=", "!=")) or (kind == "boolean" and parts[2] in names):
        return []
    level = variable.number(parts[2].strip("'\""))
    return [Relation(column(variable.name), sign, constant(level))]


def _with_a_class(parts: list[str], names: Names) -> list[Relation]:
    """Read "check = pass" as asking that the class be likelier than not, and "!=" as less."""
    if not names.are_classes or len(parts) != 3 or parts[1] not in ("=", "!="):
        return []
    name = names.find(f"{parts[0]} = {parts[2]}")
    return [Relation(column(name), ">" if parts[1] == "=" else "<", constant(0.5))] if name else []


def _constraint(text: str, comparison: Relation) -> Constraint:
    left, sign, right = comparison
    excess = difference(right, left) if "<" in sign else difference(left, right)
    excess = Expression("abs", (excess,)) if sign == "!=" else excess
    return Constraint(text, excess, sign == "=", sign in ("<", ">", "!="))


def _subject(comparison: Relation, left: str, right: str) -> Subject:
    if not comparison.right.names:
        return Subject(left, comparison.left)
    if not comparison.left.names:
        return Subject(right, comparison.right)
    right = right if comparison.right.name else f"({right})"
    return Subject(f"{left} - {right}", difference(comparison.left, comparison.right))


def between(text: str, total: Expression, least: float, most: float) -> Iterator[Constraint]:
    if least > -np.inf:
        yield Constraint(text, difference(total, constant(least)), is_equality=least == most)
    if least < most < np.inf:
        yield Constraint(text, difference(constant(most), total))


def limit_constraints(variable: Variable) -> Iterator[Constraint]:
    """Yield a fixed value or a narrowed range as constraints, so that a message can name it."""
    name, (least, most) = spelled(variable.name), variable.trained
    low, high = map(variable.spell, (variable.low, variable.high))
    if variable.low == variable.high and (least, most) != (variable.low, variable.high):
        yield from between(f"{name} = {low}", column(variable.name), variable.low, variable.high)
        return
    if variable.low > least:
        yield from between(f"{name} >= {low}", column(variable.name), variable.low, np.inf)
    if variable.high < most:
        yield from between(f"{name} <= {high}", column(variable.name), -np.inf, variable.high)


def tie_constraints(tie: Tie) -> Iterator[Constraint]:
    inner, outer = ("^", "*") if tie.logarithmic else ("*", "+")
    pairs = zip(tie.columns, tie.coefficients, strict=True)
    terms = tuple(Expression(inner, (column(name), constant(c))) for name, c in pairs)
    return between(formula(tie), Expression(outer, terms), tie.least, tie.most)


def formula(tie: Tie) -> str:
    """Return a tie as a user would require it, such as "wall + 2*roof - surface = 0"."""
    if tie.logarithmic and max(tie.coefficients) < 0:  # "a*b" is plainer than "1/a/b"
        powers = tuple(-c for c in tie.coefficients)
        tie = replace(tie, coefficients=powers, least=1 / tie.most, most=1 / tie.least)
    unit = min(map(abs, tie.coefficients)) * np.sign(tie.coefficients[0])
    is_tidy = all(abs(c / unit) % 1 == 0 for c in tie.coefficients) and not tie.logarithmic
    unit = unit if is_tidy else 1.0
    text = ""
    terms = zip(map(spelled, tie.columns), np.divide(tie.coefficients, unit), strict=True)
    for name, c in sorted(terms, key=lambda term: term[1] < 0):
        if tie.logarithmic:
            text += f"{'*' if c > 0 else '/'}{name}" + f"^{abs(c):.4g}" * bool(abs(c) != 1)
        else:
            text += f" {'+' if c > 0 else '-'} " + f"{abs(c):.4g}*" * bool(abs(c) != 1) + name
    text = ("1" + text).removeprefix("1*") if tie.logarithmic else text.removeprefix(" + ").strip()
    least, most = sorted((tie.least / unit, tie.most / unit))
    if least == most or tie.is_upper_limit:
        return f"{text} {'=' if least == most else '<='} {most:z.6g}"
    return f"{least:z.4g} <= {text} <= {most:z.4g}"


def describe_tie(tie: Tie) -> str:
    if not tie.is_mixture:
        return tr("As in training, {formula}.", formula=formula(tie))
    sentence = (
        mark("{names} keep their total of {least:.6g}.")
        if tie.least == tie.most
        else mark("{names} keep a total of {least:.6g} to {most:.6g}, as in training.")
    )
    return tr(sentence, names=listed(tie.columns), least=tie.least, most=tie.most)
