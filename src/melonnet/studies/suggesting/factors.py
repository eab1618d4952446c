"""The factors of an experiment, from a user's options and any runs so far."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import as_text
from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.statistics import as_floats
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.model.domain import Combinations, Domain
from melonnet.studies.optimizing.variables import Limits, Variable, typed_number, variables_of
from melonnet.text import listed, quoted
from melonnet.training.domain.learn import column_values, learn_domain

MOST_LEVELS = 100
_TEXT = Reading("text", na_is_gap=False)  # the table's reader has already found the gaps


@dataclass(frozen=True)
class Factors:
    variables: list[Variable]
    domain: Domain  # with the ties and combinations that are to be kept
    runs: Array  # (rows, factors); NaN where a cell is blank


def read_factors(frame: pd.DataFrame, limits: Limits) -> Factors:
    """Return the factors that are the frame's columns. It has no rows before the first design."""
    if both := [name for name in limits.levels if name in limits.ranges or name in limits.fix]:
        raise MelonError(
            tr("{names} can't have both levels and a range or value.", names=listed(both))
        )
    encoder = Encoder(
        tuple(_column(str(name), cells, limits) for name, cells in frame.items()), True, "auto"
    )
    runs = column_values(encoder, frame) if len(frame) else np.empty((0, frame.shape[1]))
    domain = learn_domain(encoder, frame) if len(frame) > 1 else Domain()
    # Two-level runs coded 0 and 1 look like a flag, but a flag is given no range.
    coded = [name for name in limits.ranges if frame[name].isin([0, 1]).all()]
    domain = replace(domain, factors=(*domain.factors, *coded))
    variables = variables_of(encoder, domain, limits, [])

    # A range or levels ask for settings beyond the runs so far, but a mixture is still one.
    freed = {*limits.ranges, *limits.levels, *limits.continuous}
    ties = [
        tie
        for tie in domain.ties
        if (tie.is_mixture and tie.least == tie.most)
        or not (any if tie.is_upper_limit else all)(name in freed for name in tie.columns)
    ]
    combinations = [each for each in domain.combinations if freed.isdisjoint(each.columns)]
    for at, variable in enumerate(variables):
        if levels := limits.levels.get(variable.name):
            numbers = sorted({variable.number(level) for level in levels})
            is_whole = all(number % 1 == 0 for number in numbers)
            variables[at] = replace(variable, low=numbers[0], high=numbers[-1], is_whole=is_whole)
            if not is_whole or len(numbers) <= numbers[-1] - numbers[0]:
                combinations.append(Combinations((variable.name,), tuple((x,) for x in numbers)))
    return Factors(variables, replace(domain, ties=(*ties,), combinations=(*combinations,)), runs)


def _column(name: str, cells: pd.Series, limits: Limits) -> Column:
    """Return a column that spans both the runs so far and what the user asks for."""
    cells = cells.dropna()
    asked = [*limits.levels.get(name, ()), *([limits.fix[name]] if name in limits.fix else ())]
    are_numbers = np.isfinite([typed_number(each) for each in asked]).all()
    is_text = cells.dtype.kind not in "biuf" if len(cells) else not are_numbers
    if is_text:
        known = {" ".join(as_text(cell).split()) for cell in cells.unique()}
        folded = {level.casefold() for level in known}
        new = [
            text
            for each in asked
            if (text := " ".join(as_text(each).split())).casefold() not in folded
        ]
        levels = (*sorted(known), *dict.fromkeys(new))
        if len(levels) > MOST_LEVELS:
            refusal = mark(
                "{name} has {count:,} categories; the limit is {limit}. Leave it out with {drop}."
            )
            facts = {"count": len(levels), "limit": MOST_LEVELS, "drop": option("drop")}
            raise MelonError(tr(refusal, name=quoted(name), **facts))
        return TextColumn(name, _TEXT, 0, levels, (1,) * len(levels), 0)

    is_flag = len(cells) and cells.dtype.kind == "b"
    column = NumberColumn(name, Reading("boolean" if is_flag else "number"))
    values = as_floats(cells).tolist() if len(cells) else []
    span = (min(values), max(values)) if values else (np.nan, np.nan)
    reader = Variable(column, span, span[0], span[1], is_whole=False)
    values.extend(map(reader.number, asked))
    if name in limits.ranges:
        values.extend(reader.read_range(limits.ranges[name]))
    if not values or np.isnan(values).any():
        refusal = mark("{name} needs both ends of a range, as in {example}.")
        raise MelonError(tr(refusal, name=quoted(name), example=option("range", {name: (0, 10)})))
    return replace(column, least=min(values), most=max(values))
