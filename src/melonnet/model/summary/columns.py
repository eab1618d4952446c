"""Describing how a model uses each column."""

import math
from collections.abc import Iterator, Sequence

from melonnet.encoding.columns import Column, TextColumn
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.model.records import LeftOut
from melonnet.model.summary.target import (
    describe_codes,
    describe_target_decisions,
)
from melonnet.rounding import format_number
from melonnet.text import commas, listed, semicolons

LEFT_OUT: dict[LeftOut, str] = {
    "asked": mark("as asked"),
    "id": mark("it is an ID"),
    "row_number": mark("it numbers the rows"),
    "prediction": mark("it holds an earlier prediction"),
    "group": mark("it says which rows belong together"),
    "identity": mark("it names who or what a few rows are about"),
    "person": mark("it identifies people"),
    "own_text": mark("every row has its own text, like a name"),
    "nearly_own_text": mark("nearly every row has its own text, like a name"),
}
_CYCLES = {
    "day": mark("the time of day"),
    "week": mark("the day of the week"),
    "year": mark("the season"),
}
_READ_AS = {
    "text": mark("categories in {names}"),
    "date": mark("dates in {names}"),
    "boolean": mark("true or false in {names}"),
}


def column_rows(
    model: Model, gaps: Sequence[int] = ()
) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """Return a table's head, its rows for the columns in use, and its rows for those left out.

    `gaps` counts another table's, to show in place of the training table's.
    """
    columns = model.encoder.columns
    used = [
        [c.name, tr(c.reading.kind), f"{count:,}" if count else "", describe_use(c)]
        for c, count in zip(columns, gaps or [c.gaps for c in columns], strict=True)
    ]
    left_out = model.source.left_out if model.source else {}
    unused = [
        [name, "", "", tr("left out: {why}", why=tr(LEFT_OUT[why]))]
        for name, why in left_out.items()
    ]
    return [tr("column"), tr("kind"), tr("gaps"), tr("use")], used, unused


def _why_useless(column: Column) -> str | None:
    if column.blank:
        return tr("no use: it is blank")
    if isinstance(column, TextColumn):
        if len(column.code_counts) < 2:
            return (
                tr("no use: its values are not stored")
                if column.rare
                else tr("no use: it never varies")
            )
    elif column.least == column.most:
        is_flag = column.gaps and column.least
        return tr("only whether it is blank") if is_flag else tr("no use: it never varies")
    return None


def describe_use(column: Column) -> str:
    if useless := _why_useless(column):
        return useless
    if isinstance(column, TextColumn):
        levels = ntr("{count:,} category", "{count:,} categories", len(column.levels))
        pooled = ntr(
            "{levels}, and {count:,} row of a rare one",
            "{levels}, and {count:,} rows of rare ones pooled",
            column.rare,
            levels=levels,
        )
        return pooled if column.rare else levels
    if column.reading.kind == "date":
        return commas([tr("a trend"), *(tr(_CYCLES[cycle]) for cycle in column.cycles)])
    if column.reading.kind == "boolean":
        return tr("true or false")
    # Below 10,000 a number may be a year, which takes no comma.
    least, most = (
        format_number(x) if abs(x) >= 1e4 else f"{x:.6g}" for x in (column.least, column.most)
    )
    is_known = column.most < math.inf
    span = tr("from {least} to {most}", least=least, most=most) if is_known else tr("as given")
    if not (column.gaps and column.missing):
        return span
    return tr("{span}; {codes} counts as a gap", span=span, codes=describe_codes(column.missing))


def describe_decisions(model: Model) -> Iterator[str]:
    """Say what was decided about the columns and the target, where a user might disagree."""
    by_use: dict[str, list[str]] = {}
    for column in model.encoder.columns:
        use = _why_useless(column) or _READ_AS.get(column.reading.kind)
        by_use.setdefault(use or "", []).append(column.name)
    count = len(by_use.pop("", []))
    numbers = ntr("{count:,} column of numbers", "{count:,} columns of numbers", count)
    kinds = [tr(use, names=listed(by_use.pop(use))) for use in _READ_AS.values() if use in by_use]
    if count or kinds:
        yield tr("Inputs: {inputs}.", inputs=semicolons([numbers] * bool(count) + kinds))
    for use, names in by_use.items():
        yield tr("{names}: {use}.", names=listed(names), use=use)
    left_out = model.source.left_out if model.source else {}
    for why in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == why]
        yield tr("Left out {names}: {why}.", names=listed(names), why=tr(LEFT_OUT[why]))
    yield from describe_target_decisions(model.target)
