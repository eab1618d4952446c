"""A network's inputs, restated in the table's own units for someone to work out by hand."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.statistics import as_floats
from melonnet.export import operations as op
from melonnet.export.equations.markdown import verbatim
from melonnet.export.program import Program, elements
from melonnet.messages import mark, tr

# A column this many spreads from zero is measured from a round number. Otherwise its terms would
# nearly cancel the thresholds, and a calculator would lose every digit that matters.
_FAR_FROM_ZERO = 10_000
_MEANINGS = {
    "number": mark("the value"),
    "boolean": mark("1 if true, 0 if false"),
    "date": mark("$t$, the days since 1970-01-01"),
}


@dataclass(frozen=True)
class RawInput:
    """An input x that a person can read off a row. The network sees slope·(x − origin) + shift."""

    column: str
    meaning: str
    example: float  # x in the example row
    slope: float
    shift: float
    origin: float = 0.0
    if_blank: float = 0.0
    if_unseen: float | None = None


@dataclass(frozen=True)
class _InputTransform:
    """The function clip(slope·(u − origin) + shift, low, high) of one input.

    u is the cell's value, its sine wave, or whether it matches one category.
    """

    column: Column
    origin: float
    shift: float
    slope: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    fill: float = math.nan
    through: op.Sine | op.Match | None = None

    def then(self, step: op.Step) -> "_InputTransform":
        """Return this transform followed by one more step."""
        ends = np.array([self.low, self.high])
        match step:
            case op.Sine(period) if period < math.inf:
                return replace(self, origin=0.0, shift=0.0, through=step)
            case op.Match(level) if level >= 0:
                return replace(self, through=step)
            case op.Fill(value):
                return replace(self, fill=float(value))
            case op.Clip():
                return replace(self, low=step(ends)[0], high=step(ends)[1])
            case op.Affine(_, slope):
                low, high = sorted(step(ends if slope else np.zeros(2)))
                shift = step(np.array(self.shift))
                return replace(
                    self, slope=self.slope * float(slope), shift=shift, low=low, high=high
                )
        return self


def example_cell(column: Column) -> Any:
    """Return a column's commonest category or median, or 1 if nothing is known of it."""
    if isinstance(column, TextColumn):
        return column.levels[np.argmax(column.counts)] if column.levels else None
    if math.isinf(column.most):
        return 1.0
    if column.reading.kind == "date":
        return pd.Timestamp(np.datetime64(round(column.centre * 86_400), "s"))
    if column.reading.kind == "boolean":
        return column.centre >= 0.5
    return float(f"{column.centre:.15g}")


def raw_inputs(program: Program) -> list[RawInput]:
    """Describe each input of the program's only network, in order."""
    centres = [c.centre if isinstance(c, NumberColumn) else 0.0 for c in program.columns]
    lines = list(map(_InputTransform, program.columns, centres, centres))
    for step in program.channels + program.vote.networks[0].features:
        if isinstance(step, op.Take):
            lines = [lines[at] for at in step.positions]
        elif not isinstance(step, op.Narrow):
            lines = list(map(_InputTransform.then, lines, elements(step)))
    return [
        _number(column, line)
        if isinstance(column := line.column, NumberColumn)
        else _indicator(column, line)
        for line in lines
    ]


def _number(column: NumberColumn, line: _InputTransform) -> RawInput:
    if line.low == line.high:  # only a gap changes what the network sees
        meaning = tr("1 if blank, else 0")
        return RawInput(column.name, meaning, 0, line.fill - line.low, line.low, if_blank=1)
    meaning, origin = tr(_MEANINGS[column.reading.kind]), line.origin
    example = float(as_floats(pd.Series([example_cell(column)]))[0])
    if isinstance(wave := line.through, op.Sine):
        meaning = rf"$\{'cos' if wave.phase else 'sin'}(2 \pi t / {wave.period:.10g})$"
        example = round(float(wave(np.array(example))), 12)
    elif abs(origin) > _FAR_FROM_ZERO * column.scale:
        start = round(origin, -1 - math.ceil(math.log10(column.scale)))
        sentence = mark("{value}, minus {start}") if start > 0 else mark("{value}, plus {start}")
        meaning = tr(sentence, value=meaning, start=str(abs(start)).removesuffix(".0"))
        example, origin = float(Decimal(repr(example)) - Decimal(repr(start))), origin - start

    low, high, fill = (
        origin + (np.array([line.low, line.high, line.fill]) - line.shift) / line.slope
    )
    low, high = sorted((low, high))
    if math.isfinite(low) or math.isfinite(high):
        sentence = mark("{value}, kept between {low:.15g} and {high:.15g}")
        meaning = tr(sentence, value=meaning, low=low, high=high)
    example = min(max(example, low), high)
    return RawInput(column.name, meaning, example, line.slope, line.shift, origin, fill)


def _indicator(column: TextColumn, line: _InputTransform) -> RawInput:
    assert isinstance(line.through, op.Match)
    code, cell = int(line.through.level), example_cell(column)
    off, on = np.clip([line.shift, line.shift + line.slope], line.low, line.high)

    def x_for(found: float) -> float:
        if math.isnan(found):
            return float(f"{(line.fill - off) / (on - off):.7g}")  # all that float32 holds
        return float(found == code)

    if code < len(column.levels):
        meaning = tr("1 if {category}, else 0", category=verbatim(column.levels[code]))
    elif code == column.rare_code:
        meaning = tr("1 if any other category, else 0")
    else:
        meaning = tr("1 if blank, else 0")
    return RawInput(
        column.name,
        meaning,
        x_for(column.gap_code if cell is None else column.codes[cell]),
        slope=on - off,
        shift=off,
        if_blank=x_for(column.gap_code),
        if_unseen=x_for(column.rare_code),
    )
