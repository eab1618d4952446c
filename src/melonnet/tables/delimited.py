"""Reading CSV and other separated text: guess from the first rows, then let pandas parse."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from melonnet.errors import MelonError
from melonnet.tables import dialect, limits
from melonnet.tables.grid import Grid, Request
from melonnet.tables.layout import HEAD_ROWS, Layout, Row, extent, find_layout
from melonnet.tables.options import SEPARATORS
from melonnet.tables.reading import Customs
from melonnet.tables.records import Shape, batches, read_lines
from melonnet.tables.spelling import VALUE_GAPS

_HEAD_CHARACTERS = 200_000
_FEWEST_HEAD_LINES = 10
_GAP_SPELLINGS = sorted({*VALUE_GAPS, *map(str.upper, VALUE_GAPS), "NaN", "None", "Null", " ?"})


def read_delimited(path: Path, request: Request) -> Iterator[Grid]:
    encoding = request.options.encoding or dialect.find_encoding(path)
    try:
        with path.open(encoding=encoding) as file:
            yield from _read(file, encoding, request)
    except UnicodeError as error:
        raise MelonError(
            f"it isn't all {encoding} text. Name its encoding with --encoding."
        ) from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise MelonError(f"its rows can't be told apart ({error}). Check its quotes.") from error


def _read(file: TextIO, encoding: str, request: Request) -> Iterator[Grid]:
    options = request.options
    text = _head(file, options.header or 0)
    declared = dialect.declared_separator(text)
    separator = options.separator_mark or declared or dialect.find_separator(text)
    head = list(dialect.split_rows(io.StringIO(text), separator))
    limits.check_columns(max(map(len, head), default=0))
    if declared:
        head[0] = []
    layout = find_layout(head, options.header, request.known)
    body = [row for row in head[layout.start :] if extent(row)]
    layout, shape = _shape(layout, body, separator)
    names = layout.names(shape.width)
    customs = dialect.find_customs(body, separator, options)
    spoken = {mark: name for name, mark in SEPARATORS.items()}.get(separator, separator)
    grid = partial(
        Grid,
        has_header=layout.header is not None,
        customs=customs,
        facts={
            "format": "text",
            "encoding": encoding,
            "separator": spoken if shape.width > 1 else "none",
            "header row": layout.fact,
        },
        nameless=layout.nameless(shape.width),
    )

    notes = list(layout.notes)
    if not options.encoding and not encoding.startswith(("ascii", "utf")):
        notes.append(f"Read as {encoding} text. If it looks garbled, use --encoding.")

    start = max(layout.start, 1 if declared else 0)
    _rewind(file)
    for _ in islice(dialect.split_rows(read_lines(file), separator), start):
        pass
    found = batches(file, shape, start + 1)
    if request.block_rows:
        for batch in found:
            cells = _parse(batch.data, separator, names, dtype=object, na_filter=False)
            for at in range(0, len(cells), request.block_rows):
                block = cells[at : at + request.block_rows].reset_index(drop=True)
                rows = batch.rows[at : at + len(block)]
                yield grid(block, block.__getitem__, rows, notes=notes + batch.notes)
        return

    whole, numbers = io.BytesIO(), []
    for batch in found:
        whole.write(batch.data)
        numbers.append(batch.rows)
        notes += batch.notes
    if numbers:
        data = whole.getvalue()
        written = partial(_written, data, separator, names)
        values = _parse_with_numbers(data, separator, names, body, _plain_mark(customs, request))
        yield grid(values, written, np.concatenate(numbers), notes=notes)


def _rewind(file: TextIO) -> None:
    file.seek(0)
    if file.read(1) != "\ufeff":  # not every codec takes a byte-order mark off
        file.seek(0)


def _head(file: TextIO, header: int) -> str:
    """The file's first lines: enough to guess from, and to reach the header."""
    _rewind(file)
    lines: list[str] = []
    size = filled = 0
    for line in read_lines(file):
        lines.append(line)
        size += len(line)
        filled += not line.isspace() and len(lines) > header
        if filled >= HEAD_ROWS or (size > _HEAD_CHARACTERS and filled >= _FEWEST_HEAD_LINES):
            break
        if size > 4 * limits.ROW_CHARACTERS:
            break
    return "".join(lines)


def _shape(layout: Layout, body: Sequence[Row], separator: str) -> tuple[Layout, Shape]:
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else 1
    if layout.header is None:
        least = max((extent(row) for row in body if len(row) == usual), default=usual)
        return layout, Shape(separator, usual, least)
    header = layout.header
    if separator == " " and usual == len(header) + 1 and len({r[0] for r in body}) == len(body):
        header = ["", *header]  # R writes no name above its row names
        note = "The header is one name short, so the first column is taken for row names."
        layout = replace(layout, header=header, notes=[*layout.notes, note])
    return layout, Shape(separator, len(header), extent(header))


def _parse(data: bytes, separator: str, names: list[str], **how: Any) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            names=names,
            index_col=False,
            skipinitialspace=separator in dialect.PADDED,
            skip_blank_lines=False,
            keep_default_na=False,
            **how,
        )


def _written(data: bytes, separator: str, names: list[str], wanted: list[str]) -> pd.DataFrame:
    return _parse(data, separator, names, usecols=wanted, dtype=object, na_filter=False)


def _plain_mark(customs: Customs, request: Request) -> str | None:
    """The decimal mark that pandas may be trusted with, which a model's commas put in doubt."""
    if any(reading.decimal == "," for reading in (request.known or {}).values()):
        customs = replace(customs, presume_point=False)
    return customs.plain_mark


def _parse_with_numbers(
    data: bytes, separator: str, names: list[str], head: Sequence[Row], decimal: str | None
) -> pd.DataFrame:
    """Parse as numbers the columns that start with plain ones, and leave the rest as written."""
    plain = re.compile(rf" *[-+]?[0-9{decimal or ''}]+(?:[eE][-+]?[0-9]+)? *")
    numeric = [
        name
        for name, *cells in zip(names, *(r for r in head if len(r) >= len(names)), strict=False)
        if all(plain.fullmatch(cell) or cell in _GAP_SPELLINGS for cell in set(cells))
    ]
    frame = _parse(
        data,
        separator,
        names,
        decimal=decimal or ".",
        dtype=dict.fromkeys(set(names) - set(numeric), object),
        na_values=dict.fromkeys(numeric, _GAP_SPELLINGS),
    )
    # Further down, a column may have turned out to hold other things than plain numbers.
    trusted = "iuf" if decimal else "iu"
    if doubtful := [
        n for n in numeric if frame[n].dtype.kind not in trusted or frame[n].isna().all()
    ]:
        frame[doubtful] = _written(data, separator, names, doubtful)
    return frame
