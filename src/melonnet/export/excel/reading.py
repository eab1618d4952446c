"""Formulas that read the typed cells as numbers, with #N/A for a gap."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from xlsxwriter.utility import quote_sheetname, xl_col_to_name

from melonnet.encoding.columns import Column, TextColumn
from melonnet.export.excel.sheets import (
    HUGE,
    TYPED_ROW,
    CalculationSheet,
    CellRange,
    ConstantsSheet,
)
from melonnet.export.program import Program, gap_words, usual_range
from melonnet.export.python.reading import FLAGS
from melonnet.messages import tr

ORDINARY, UNUSUAL, UNREADABLE = range(3)
_SPACES = ("CHAR(9)", "CHAR(10)", "CHAR(13)", *(f'"{space}"' for space in "\xa0\u2009\u202f\u3000"))
_FOLDED = "ßςµ"  # the everyday letters whose lower case isn't their case folding


class ParsedCells(NamedTuple):
    numbers: CellRange
    checks: CellRange  # of each cell: ORDINARY, UNUSUAL or UNREADABLE
    worst: CellRange  # of a row's checks, or "" for a blank row


def read(
    program: Program, typed: str, calculations: CalculationSheet, lists: ConstantsSheet
) -> ParsedCells:
    """Append the formulas that parse and check the cells of the sheet named `typed`."""
    columns, names = program.columns, [column.name for column in program.columns]

    @cache
    def listed(*gaps: str | float) -> str:
        return lists.table(tr("Gaps"), [tr("spelling")], zip(gaps))[0]

    def is_gap(at: int) -> str:
        column, cell = columns[at], cells.at(at)
        codes = () if isinstance(column, TextColumn) else column.missing
        gaps = listed(*filter(None, gap_words(column)), *codes)
        return f'OR({cell}="",EXACT(LOWER({cell}),LOWER({gaps})))'

    def number(at: int) -> str:
        column = columns[at]
        gap = _code(column.gap_code) if isinstance(column, TextColumn) else "NA()"
        value = _number(column, cells.at(at), lists)
        return unless_blank(f"IF({is_gap(at)},{gap},IFERROR({value},NA()))")

    def check(at: int) -> str:
        gap = (ORDINARY if columns[at].gaps else UNUSUAL) if program.allows_gaps else UNREADABLE
        return unless_blank(f"IF({is_gap(at)},{gap},{_check(columns[at], numbers.at(at))})")

    def unless_blank(formula: str) -> str:
        return f'IF({filled.at(0)}=0,"",{formula})'

    cells = calculations.cells(tr("Cells, tidied"), names, lambda at: _tidy(columns[at], typed, at))
    filled = calculations.vector(tr("Cells filled"), f'SUM(1*({cells}<>""))', 1)
    numbers = calculations.cells(tr("As numbers; #N/A is a gap"), names, number)
    checks = calculations.cells(tr("1 if unusual, 2 if unreadable"), names, check)
    worst = calculations.vector(tr("The worst of those"), unless_blank(f"MAX({checks})"), 1)
    return ParsedCells(numbers, checks, worst)


def _tidy(column: Column, typed: str, at: int) -> str:
    # Found by its row's number, so that moving or deleting cells breaks no reference.
    letters = xl_col_to_name(at)
    cell = f"INDEX({quote_sheetname(typed)}!${letters}:${letters},{TYPED_ROW})"
    text = f'{cell}&""'
    for space in _SPACES:
        text = f'SUBSTITUTE({text},{space}," ")'
    tidy = f"TRIM({text})"
    if not isinstance(column, TextColumn):
        tidy = f"IF(OR(ISNUMBER({cell}),ISLOGICAL({cell})),1*{cell},{tidy})"
    return f'IFERROR({tidy},"?")'


def _number(column: Column, cell: str, lists: ConstantsSheet) -> str:
    """Return a formula for a filled cell's number: an error if unreadable, or a new category."""
    if isinstance(column, TextColumn):
        folded = f"LOWER({cell})"
        for letter in _FOLDED:
            folded = f'SUBSTITUTE({folded},"{letter}","{letter.casefold()}")'
        return _look_up(column.name, column.codes, [cell, folded], _code(column.rare_code), lists)
    if column.reading.kind == "boolean":
        return _look_up(column.name, FLAGS, [f"LOWER({cell})"], "NA()", lists)
    # Text counts only if no country's habits could change its meaning.
    if column.reading.kind == "date":
        iso = f'IF(MID({cell},5,1)="-",VALUE(SUBSTITUTE({cell},"T"," ")),NA())'
        serial = f"IF({cell}<=DATE(9999,12,31),{cell},NA())"  # 20240301 is no date to a spreadsheet
        return f"IF(ISNUMBER({cell}),{serial},{iso})-DATE(1970,1,1)"
    return f'IF(ISNUMBER({cell}),{cell},IF(VALUE({cell})&""={cell},VALUE({cell}),NA()))'


def _look_up(
    name: str, codes: Mapping[str, int], tries: list[str], formula: str, lists: ConstantsSheet
) -> str:
    """Return a formula for the code of the first of `tries` that has one, or else `formula`."""
    if codes:
        rows = sorted(codes.items(), key=lambda item: item[::-1])
        keys, values = lists.table(name, [tr("spelling"), tr("code")], rows)
        for text in reversed(tries):  # MATCH alone would ignore case, and take * for a wildcard
            formula = f"IFERROR(INDEX({values},MATCH(1,1*EXACT({keys},{text}),0)),{formula})"
    return formula


def _check(column: Column, number: str) -> str:
    if column.blank:
        return str(ORDINARY)
    if isinstance(column, TextColumn):
        is_level = f"IFERROR({number}<{len(column.levels)},FALSE)" if column.levels else "TRUE"
        return f"IF({is_level},{ORDINARY},{UNUSUAL})"
    low, high = usual_range(column)
    is_far = f"OR({number}<{max(low, -HUGE):.15G},{number}>{min(high, HUGE):.15G})"
    return f"IFERROR(IF({is_far},{UNUSUAL},{ORDINARY}),{UNREADABLE})"


def _code(code: float) -> str:
    return "NA()" if math.isnan(code) else str(code)
