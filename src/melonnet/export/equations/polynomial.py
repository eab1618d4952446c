"""A quadratic surface as a polynomial in the table's units.

The coefficients are read off the surface by least squares at random points, which also shows
whether a model is such a surface at all.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, compress, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.columns import NumberColumn, TextColumn
from melonnet.encoding.targets import Quantities
from melonnet.export.equations.markdown import table, verbatim
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model

Term = tuple[int, ...]  # the inputs that are multiplied together
_MOST_INPUTS = 24
_EXACT = 2e-5  # of a target's spread: what float32 weights leave
_IS_THE_MODEL = mark("The model is this polynomial, within the ranges below.")
_IS_BESIDE = mark(
    "This is the quadratic surface that was fitted to the same rows, and scored beside the model. "
    "The model itself also has networks that no short equation holds, so its predictions differ."
)


class Input(NamedTuple):
    """A number, or whether a category has one of its levels other than the first."""

    column: NumberColumn | TextColumn
    level: int = 0
    centre: float = 0.0
    reach: float = 1.0  # from the centre to either end of its range


class Polynomial(NamedTuple):
    inputs: list[Input]
    coefficients: dict[Term, Array]  # for each target
    is_the_model: bool  # if not, it is the model's quadratic baseline


def find_polynomial(model: Model) -> Polynomial | None:
    """Return the model as a quadratic if it is one, or else its quadratic baseline, if any."""
    target, inputs = model.target, list(_inputs(model))
    is_plain = all(c.reading.kind != "date" for c in model.encoder.columns)
    if not (isinstance(target, Quantities) and is_plain and 0 < len(inputs) <= _MOST_INPUTS):
        return None
    if not all(np.isfinite(each.reach) for each in inputs):
        return None
    unfloored = replace(model, target=replace(target, floors=np.full(target.outputs, -np.inf)))
    is_solved = all(member.is_closed_form for member in model.members)
    if is_solved and (found := _fitted(model, inputs, unfloored.predict_encoded)):
        return Polynomial(inputs, found, is_the_model=True)
    if model.surface is None:
        return None
    found = _fitted(model, inputs, lambda X: dict(model.baseline_predictions(X))["quadratic"])
    return Polynomial(inputs, found, is_the_model=False) if found else None


def describe_polynomial(model: Model, polynomial: Polynomial) -> Iterator[str]:
    """Yield the Markdown blocks that state it."""
    assert isinstance(model.target, Quantities)
    yield "# " + tr("The response surface")
    yield tr(_IS_THE_MODEL if polynomial.is_the_model else _IS_BESIDE)
    rows = []
    for at, (column, level, *_) in enumerate(polynomial.inputs, 1):
        if isinstance(column, TextColumn):
            meaning = tr("1 if {category}, else 0", category=verbatim(column.levels[level]))
        else:
            meaning = tr("{low} to {high}", low=f"{column.least:z.6g}", high=f"{column.most:z.6g}")
        rows.append([f"$x_{{{at}}}$", verbatim(column.name), meaning])
    yield table([tr("input"), tr("column"), tr("what it is")], rows, texts=3)
    for j, name in enumerate(model.target.names):
        terms = {term: each[j] for term, each in polynomial.coefficients.items() if each[j]}
        yield "## " + verbatim(name)
        formula = " ".join(f"{_latex(c)} {_symbols(term)}".strip() for term, c in terms.items())
        yield f"$$\n\\hat{{y}} = {formula.removeprefix('+ ') or 0}\n$$"
        if polynomial.is_the_model and np.isfinite(floor := model.target.floors[j]):
            yield tr("A prediction below {floor:g} is raised to that.", floor=floor)
        rows = [[f"${_symbols(term) or 1}$", repr(float(c))] for term, c in terms.items()]
        yield table([tr("term"), tr("coefficient")], rows)


def _inputs(model: Model) -> Iterator[Input]:
    for column in model.encoder.columns:
        if isinstance(column, TextColumn):
            yield from (Input(column, level) for level in range(1, len(column.levels)))
        elif column.least < column.most:
            yield Input(
                column, 0, (column.least + column.most) / 2, (column.most - column.least) / 2
            )


def _fitted(
    model: Model, inputs: list[Input], predict: Callable[[Array], Array]
) -> dict[Term, Array] | None:
    """Return the coefficients that reproduce `predict`, or None if no quadratic does."""
    assert isinstance(model.target, Quantities)
    are_numbers = [each.column.reading.kind == "number" for each in inputs]
    pairs = [
        (i, j)
        for i, j in combinations_with_replacement(range(len(inputs)), 2)
        if inputs[i].column is not inputs[j].column or are_numbers[i]
    ]
    terms: list[Term] = [(), *((i,) for i in range(len(inputs))), *pairs]
    rows, x = _random_rows(model, inputs, 200 + 20 * len(terms))
    coded = (x - [each.centre for each in inputs]) / [each.reach for each in inputs]
    design = np.column_stack([coded[:, list(term)].prod(axis=1) for term in terms])
    y, slack = predict(model.encode(rows)[0]), _EXACT * model.target.scales
    solution = np.linalg.lstsq(design, y)[0]
    if (np.abs(design @ solution - y) > slack).any():
        return None

    raw: dict[Term, Array] = defaultdict(lambda: np.zeros(y.shape[1]))
    for term, coefficient in zip(terms, solution * (np.abs(solution) > slack / 10), strict=True):
        for kept in product([False, True], repeat=len(term)):  # (x − centre)/reach, multiplied out
            factors = [
                (k or -inputs[i].centre) / inputs[i].reach for i, k in zip(term, kept, strict=True)
            ]
            raw[tuple(compress(term, kept))] += coefficient * np.prod(factors)
    design = np.column_stack([x[:, list(term)].prod(axis=1) for term in terms])
    exact = np.array([raw[term] for term in terms])
    for digits in range(5, 18):  # far from zero, large terms nearly cancel and need more
        rounded = np.array([[float(f"{c:.{digits}g}") for c in row] for row in exact])
        if (np.abs(design @ (rounded - exact)) <= slack).all():
            break
    return dict(zip(terms, rounded, strict=True))


def _random_rows(model: Model, inputs: list[Input], count: int) -> tuple[pd.DataFrame, Array]:
    """Return rows from all over the ranges, as a table and as the polynomial's inputs."""
    rng, cells, numbers = np.random.default_rng(0), dict[str, Array](), dict[str, Array]()
    for column in model.encoder.columns:
        if isinstance(column, TextColumn):
            numbers[column.name] = rng.integers(len(column.levels) or 1, size=count)
            cells[column.name] = np.array(column.levels or [None], object)[numbers[column.name]]
        else:
            values = rng.uniform(column.least, column.most, count)
            is_flag = column.reading.kind == "boolean"
            cells[column.name] = numbers[column.name] = values > 0.5 if is_flag else values
    x = [
        numbers[column.name] == level if isinstance(column, TextColumn) else numbers[column.name]
        for column, level, *_ in inputs
    ]
    return pd.DataFrame(cells), np.column_stack(x).astype(float)


def _symbols(term: Term) -> str:
    if len(term) == 2 and term[0] == term[1]:
        return f"x_{{{term[0] + 1}}}^2"
    return " ".join(f"x_{{{at + 1}}}" for at in term)


def _latex(coefficient: float) -> str:
    digits, _, power = repr(abs(float(coefficient))).removesuffix(".0").partition("e")
    scale = rf" \times 10^{{{int(power)}}}" if power else ""
    return f"{'-' if coefficient < 0 else '+'} {digits}{scale}"
