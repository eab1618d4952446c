"""Reading CSV and other separated text: guess from the first rows, then let pandas parse."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from melonnet.cells.numbers import LONG_CODE, is_number, may_be_grouped
from melonnet.cells.readings import Conventions
from melonnet.cells.spelling import TRUTH, VALUE_GAPS
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.tables import limits
from melonnet.tables.csv import dialect
from melonnet.tables.csv.batches import cut_batches, read_lines
from melonnet.tables.csv.records import (
    BatchParser,
    ParsedBatch,
    as_written,
    collect_batches,
    fit_row,
    join,
)
from melonnet.tables.layout.header import HEAD_ROWS, HeaderLayout, Row, extent, find_layout
from melonnet.tables.options import SEPARATORS, ReadOptions
from melonnet.tables.raw import RawTable, ReadRequest
from melonnet.tables.sheet import Cells, read_cells
from melonnet.tables.threads import thread_map

BATCH_BYTES = 8_000_000
_BATCH_BYTES_PER_COLUMN = 4_000  # pandas has a cost for each column of each batch
_HEAD_CHARACTERS = 200_000
_MIN_HEAD_LINES = 10

_UNDECODED = mark(
    "row {row} isn't {encoding} text. If the file has another encoding, name it with {option}: "
    "try gbk or big5 for Chinese, shift-jis for Japanese, euc-kr for Korean, windows-1251 for "
    "Russian, or windows-1252. If not, retype that row's odd sign, such as €, or save the file as "
    "CSV UTF-8 or as xlsx."
)
_MAY_BE_GARBLED = mark("Read as {encoding} text. If it looks garbled, use {option}.")
_UNPARSED = mark("its rows can't be told apart ({error}). Check its quotes.")
_WIDE_COMMAS = mark(
    "its cells are separated by full-width commas (，). Replace them with plain ones (,). "
    "If it has only one column, use {option}."
)


def read_delimited(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    with decoding(path, request.options) as (encoding, notes):
        try:
            for raw in _read(path, encoding, request):
                yield replace(raw, notes=notes + raw.notes)
        except (csv.Error, pd.errors.ParserError) as error:
            raise MelonError(tr(_UNPARSED, error=error)) from error


@contextmanager
def decoding(path: Path, options: ReadOptions) -> Iterator[tuple[str, list[str]]]:
    """Provide a file's encoding and any note on it, and name the row if decoding fails."""
    encoding = options.encoding or dialect.find_encoding(path)
    values = {"encoding": encoding, "option": option("encoding")}
    is_sure = options.encoding or encoding.startswith(("ascii", "utf"))
    try:
        yield encoding, [] if is_sure else [tr(_MAY_BE_GARBLED, **values)]
    except UnicodeError as error:
        row = 1
        with suppress(UnicodeError), path.open(encoding=encoding, errors="replace") as file:
            row = next((at for at, line in enumerate(read_lines(file), 1) if "\ufffd" in line), 1)
        raise MelonError(tr(_UNDECODED, row=row, **values)) from error


def _read(path: Path, encoding: str, request: ReadRequest) -> Iterator[RawTable]:
    options = request.options
    text = _head(path, encoding, options.header or 0)
    if declared := dialect.DECLARATION.match(text):
        text = text[text.index("\n") :]  # a blank line keeps the rows' numbers
    if not text.strip(" \t\n,;"):
        raise MelonError(tr("it is empty."))
    separator = options.separator_mark or (declared and declared[1]) or dialect.find_separator(text)
    separator_name = {sign: name for name, sign in SEPARATORS.items()}.get(separator, separator)
    facts = {"format": "text", "encoding": encoding, "separator": separator_name}
    if options.transpose:
        cells = _all_cells(path, encoding, separator, skip=1 if declared else 0)
        yield from read_cells(cells, request, facts, separator=separator)
        return
    reader = dialect.split_rows(io.StringIO(text), separator)
    head, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
    limits.check(max(map(len, head), default=0), limits.COLUMNS, "columns")
    if not options.separator and dialect.has_wide_commas(head):
        raise MelonError(tr(_WIDE_COMMAS, option=option("separator", "tab")))
    layout = find_layout(head, options.header, request.known)
    body = [row for row in head[layout.start :] if extent(row)]
    layout, parser = _fit_parser(layout, body, separator)
    names = layout.names(parser.width)
    conventions = dialect.find_conventions(body, separator, request.conventions)

    start = max(layout.start, 1 if declared else 0)
    size = max(BATCH_BYTES, _BATCH_BYTES_PER_COLUMN * parser.width)
    parser = _with_numbers(parser, body, _plain_mark(conventions, request, separator, body))
    batches = cut_batches(path, encoding, separator, (0, *last_lines)[start], size)
    blocks: Iterable[list[ParsedBatch]]
    if request.block_rows:
        parsed = collect_batches(map(parser.attempt, batches), parser, start + 1)
        blocks = ([part] for part in parsed)
    else:
        with thread_map(parser.attempt, batches) as attempts:
            blocks = filter(None, [list(collect_batches(attempts, parser, start + 1))])

    facts["separator"] = facts["separator"] if parser.width > 1 else "none"
    facts["header row"] = layout.header_row
    has_header, nameless = layout.header is not None, layout.nameless(parser.width)
    for parts in blocks:
        values, footer = join(parts, parser, names), parts[-1].footer
        written = partial(as_written, [part.data for part in parts], parser, names)
        rows = np.concatenate([part.rows for part in parts])
        raw = RawTable(
            values, written, rows, has_header, conventions, facts, layout.notes, nameless, footer
        )
        parts.clear()  # or every batch would be in memory twice
        yield from raw.split(request.block_rows) if request.block_rows else [raw]


def _head(path: Path, encoding: str, header: int) -> str:
    """Return the file's first lines: enough to guess from, and to reach the header."""
    lines: list[str] = []
    size = filled = 0
    with path.open(encoding=encoding) as file:
        for line in read_lines(file):
            lines.append(line)
            size += len(line)
            filled += not line.isspace() and len(lines) > header
            enough = _MIN_HEAD_LINES if size > _HEAD_CHARACTERS else HEAD_ROWS
            if filled >= enough or size > limits.ROW_LENGTH:
                break
    return "".join(lines).removeprefix("\ufeff")  # not every codec takes a byte-order mark off


def _all_cells(path: Path, encoding: str, separator: str, skip: int) -> Cells:
    rows: list[list[str]] = []
    width = 1
    with path.open(encoding=encoding) as file:
        lines = (line.strip("\ufeff\x1a") for line in read_lines(file))
        for row in dialect.split_rows(lines, separator):
            rows.append(row if len(rows) >= skip else [])
            width = max(width, extent(rows[-1]))
            limits.check(len(rows) * width, limits.SHEET_CELLS, "cells")
    whole, remark = BatchParser(separator, width, width), BatchParser(separator, width, 0)
    even = [
        fit_row(row, whole if extent(row) > 1 else remark, at) for at, row in enumerate(rows, 1)
    ]
    return np.array(even, object)


def _fit_parser(
    layout: HeaderLayout, body: Sequence[Row], separator: str
) -> tuple[HeaderLayout, BatchParser]:
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else 1
    if layout.header is None:
        least = max((extent(row) for row in body if len(row) == usual), default=usual)
        return layout, BatchParser(separator, usual, least)
    header = layout.header
    if separator == " " and usual == len(header) + 1 and len({r[0] for r in body}) == len(body):
        header = ["", *header]  # R writes no name above its row names
        note = tr("The header is one name short, so the first column is taken for row names.")
        layout = replace(layout, header=header, notes=[*layout.notes, note])
    return layout, BatchParser(separator, len(header), extent(header))


def _plain_mark(
    conventions: Conventions, request: ReadRequest, separator: str, head: Sequence[Row]
) -> str | None:
    """Return the decimal mark that pandas may be trusted with.

    A point is only presumed where the first rows have one, and neither they nor a model suggest
    that it marks thousands.
    """
    if conventions.presume_point and not conventions.decimal_given:
        columns = [[cell.strip() for cell in cells] for cells in zip_longest(*head, fillvalue="")]
        has_points = any("." in cell and is_number(cell) for cells in columns for cell in cells)
        has_commas = any(reading.decimal == "," for reading in (request.known or {}).values())
        is_safe = has_points and not has_commas and not any(map(may_be_grouped, columns))
        conventions = replace(conventions, presume_point=is_safe)
    return None if conventions.plain_mark == separator else conventions.plain_mark


def _with_numbers(parser: BatchParser, head: Sequence[Row], decimal: str | None) -> BatchParser:
    """Return a parser that takes as numbers the columns that start with plain ones."""
    number = rf"[-+]?(?=\D?\d)[0-9{decimal or ''}]+(?:[eE][-+]?[0-9]+)?"
    plain = re.compile(rf" *(?!{LONG_CODE.pattern} *$){number} *")
    numeric, textual, gaps = set(), set(), {""}
    for at in range(parser.width):
        cells = {row[at] for row in head if at < len(row)}
        others = set(filterfalse(plain.fullmatch, cells))
        if all(cell.strip().lower() in VALUE_GAPS for cell in others):
            numeric.add(at)
            gaps.update(others, (" " + gap for gap in others))
        elif not any(cell.strip().lower() in TRUTH for cell in others):
            textual.add(at)
    return replace(parser, numeric=numeric, textual=textual, decimal=decimal, gaps=gaps)
