"""A model's inputs as the variables of a search, and the limits that a user puts on them."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.infer import parse
from melonnet.cells.names import find_name
from melonnet.cells.spelling import as_text
from melonnet.encoding.columns import Column, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.statistics import as_floats
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.model.domain import Domain
from melonnet.text import listed, quoted

Value = str | float | bool | None


def typed_number(value: object) -> float:
    """Return the number that an option's value spells, or else NaN."""
    with suppress(ValueError):
        return float(str(value))
    return np.nan


@dataclass(frozen=True)
class Variable:
    """One input as a number: a category is its level's position, and a date is in days."""

    column: Column
    trained: tuple[float, float]  # its range in training
    low: float
    high: float
    is_whole: bool

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_amount(self) -> bool:
        """Whether there are values between its ends, in an order that means something."""
        is_pair = self.is_whole and self.trained[1] - self.trained[0] <= 1
        return not isinstance(self.column, TextColumn) and not is_pair

    @property
    def usual(self) -> float:
        """The middle of the training rows, or failing that of their range."""
        if isinstance(self.column, TextColumn) or self.column.most == np.inf:
            return sum(self.trained) / 2
        return self.column.centre

    def cells(self, numbers: Array) -> Array:
        """Return the cells that some numbers stand for. NaN is a gap."""
        column = self.column
        if column.blank:
            return np.full(len(numbers), np.nan)
        if isinstance(column, TextColumn):
            levels = np.array([*column.levels, None], object)
            return levels.take(np.where(np.isnan(numbers), -1, numbers).astype(int))
        if column.reading.kind == "date":
            return np.asarray((86_400 * numbers).round().astype("datetime64[s]"))
        if column.reading.kind != "boolean":
            return numbers
        gaps, flags = np.isnan(numbers), numbers.astype(bool)
        return np.where(gaps, np.array(None), flags) if gaps.any() else flags

    def value(self, number: float) -> Value:
        """Return the cell that a number stands for, as plain data that JSON can hold."""
        (cell,) = self.cells(np.array([number])).tolist()
        if self.column.blank or self.column.reading.kind == "date":
            return None if self.column.blank else as_text(cell)
        return int(cell) if isinstance(cell, float) and self.is_whole and cell % 1 == 0 else cell

    def spell(self, number: float) -> str:
        value = self.value(number)
        return f"{value:z.6g}" if isinstance(value, float) else "" if value is None else str(value)

    def number(self, value: object) -> float:
        """Return the number that stands for a value that the user gave."""
        column = self.column
        if isinstance(column, TextColumn):
            text = " ".join(as_text(value).split())
            code = column.codes.get(text, column.codes.get(text.casefold()))
            if code is None:
                refusal = mark("The model knows no {value} in {name}. It knows {levels}.")
                names = {"name": quoted(self.name), "levels": listed(column.levels)}
                raise MelonError(tr(refusal, value=quoted(value), **names))
            return code
        # An option has a decimal point, whatever the file had.
        number = typed_number(value) if column.reading.kind == "number" else np.nan
        if np.isnan(number):
            with suppress(ValueError, TypeError):
                number = float(as_floats(parse(pd.Series([value]), column.reading, self.name))[0])
        if not np.isfinite(number):
            refusal = mark("{value} isn't a value that {name} can take.")
            raise MelonError(tr(refusal, value=quoted(value), name=quoted(self.name)))
        return number

    def read_range(self, ends: Sequence[object]) -> tuple[float, float]:
        """Return the ends that the user gave. One that is None is that of the training range."""
        name = quoted(self.name)
        if isinstance(self.column, TextColumn):
            refusal = mark("{name} holds categories, which have no range. Choose one with {fix}.")
            raise MelonError(tr(refusal, name=name, fix=option("fix")))
        if isinstance(ends, str) or not isinstance(ends, Sized) or len(ends) != 2:
            raise MelonError(tr("The range of {name} needs two ends.", name=name))
        low, high = (
            own if end is None else self.number(end)
            for end, own in zip(ends, self.trained, strict=True)
        )
        if low > high and None not in ends:
            raise MelonError(tr("The range of {name} must give its lower end first.", name=name))
        return low, high

    def narrowed(self, low: float, high: float) -> "Variable":
        """Return the variable, kept to the part of its training range between these ends."""
        low, high = max(low, self.trained[0]), min(high, self.trained[1])
        low, high = (np.ceil(low), np.floor(high)) if self.is_whole else (low, high)
        if low > high:
            refusal = (
                mark("That range of {name} holds none of its whole numbers, {least} to {most}.")
                if self.is_whole
                else mark("That range of {name} is outside its training range, {least} to {most}.")
            )
            raise MelonError(tr(refusal, **_range_of(self)))
        return replace(self, low=low, high=high)


@dataclass(frozen=True)
class Limits:
    """What a user said of the inputs."""

    ranges: Mapping[str, Sequence[object]] = field(default_factory=dict)
    levels: Mapping[str, Sequence[object]] = field(default_factory=dict)  # only for experiments
    fix: Mapping[str, object] = field(default_factory=dict)
    whole: Sequence[str] = ()
    continuous: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.ranges, *self.levels, *self.fix]))

    def renamed(self, names: Sequence[str], noun: str) -> "Limits":
        """Return the limits with each input spelt as in `names`, or refuse an unknown one."""

        def keyed(given: Mapping[str, Any]) -> dict[str, Any]:
            return {find_name(names, str(name), noun): value for name, value in given.items()}

        whole, continuous = (list(keyed(dict.fromkeys(n))) for n in (self.whole, self.continuous))
        return Limits(keyed(self.ranges), keyed(self.levels), keyed(self.fix), whole, continuous)


def variables_of(
    encoder: Encoder, domain: Domain, limits: Limits, notes: list[str]
) -> list[Variable]:
    """Return a variable for each input. The limits overrule the domain."""
    limits = limits.renamed(encoder.names, "input")
    by_name = {each.name: each for each in _as_trained(encoder, domain)}
    if both := [name for name in limits.whole if name in limits.continuous]:
        raise MelonError(tr("{names} can't be both whole and continuous.", names=listed(both)))
    if both := [name for name in limits.fix if name in limits.ranges]:
        raise MelonError(tr("{names} can't be both fixed and given a range.", names=listed(both)))
    for name in (*limits.whole, *limits.continuous):
        variable = replace(by_name[name], is_whole=name in limits.whole)
        if not variable.is_whole and variable.column.reading.kind in ("text", "boolean"):
            refusal = mark("{name} holds categories, so it can't be continuous.")
            raise MelonError(tr(refusal, name=quoted(name)))
        by_name[name] = variable.narrowed(*variable.trained)
    for name, value in limits.fix.items():
        variable = by_name[name]
        number, (least, most) = variable.number(value), variable.trained
        if not least <= number <= most:
            told = mark(
                "{name} is fixed outside its training range, {least} to {most}, where the model "
                "can only guess."
            )
            notes.append(tr(told, **_range_of(variable)))
        by_name[name] = replace(variable, low=number, high=number)
    for name, ends in limits.ranges.items():
        variable = by_name[name]
        (low, high), (least, most) = variable.read_range(ends), variable.trained
        if low < least or high > most:
            told = mark("The range of {name} is kept within that of training, {least} to {most}.")
            notes.append(tr(told, **_range_of(variable)))
        by_name[name] = variable.narrowed(low, high)
    if endless := [name for name, each in by_name.items() if not np.isfinite(each.high - each.low)]:
        refusal = mark("This model has no record of the range of {names}. Give one with {range}.")
        raise MelonError(tr(refusal, names=listed(endless), range=option("range")))
    return list(by_name.values())


def _range_of(variable: Variable) -> dict[str, str]:
    least, most = map(variable.spell, variable.trained)
    return {"name": quoted(variable.name), "least": least, "most": most}


def _as_trained(encoder: Encoder, domain: Domain) -> Iterator[Variable]:
    counts = set(domain.whole) - set(domain.factors)
    for at, column in enumerate(encoder.columns):
        if isinstance(column, TextColumn):
            ends, is_whole = (0.0, max(len(column.levels) - 1.0, 0.0)), True
        elif column.reading.kind == "boolean" and column.most == np.inf:
            ends, is_whole = (0.0, 1.0), True
        else:
            ends = (
                (domain.least[at], domain.most[at]) if domain.least else (column.least, column.most)
            )
            is_whole = column.name in counts or column.reading.kind == "boolean"
            is_whole &= ends[0] % 1 == ends[1] % 1 == 0  # later training may have widened them
        yield Variable(column, ends, *ends, is_whole)
