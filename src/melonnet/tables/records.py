"""A text file's rows in batches, checked and evened out so that a fast parser can't misread them.

pandas pads a short row, and can cut a long one, without a word. Most batches are proved even by a
few passes over their bytes; only the others are split row by row.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from melonnet.errors import MelonError
from melonnet.tables import limits
from melonnet.tables.dialect import split_rows
from melonnet.tables.footer import TAIL_ROWS, footer_length, footer_note
from melonnet.tables.layout import extent

BATCH_CHARACTERS = 2_000_000
_FOOTER_CHARACTERS = 10_000


@dataclass(frozen=True)
class Shape:
    separator: str
    width: int
    least: int  # the cells that a row must have; any after them may be left off


@dataclass(frozen=True)
class Batch:
    """Rows in UTF-8, none of them blank, each of exactly the table's width."""

    data: bytes
    rows: NDArray[np.int64]
    notes: list[str] = field(default_factory=list)


def read_line(file: TextIO) -> str:
    line = file.readline(limits.ROW_CHARACTERS + 1)
    if len(line) > limits.ROW_CHARACTERS:
        raise MelonError(f"it has a row of over {limits.ROW_CHARACTERS:,} characters, the limit.")
    return line


def read_lines(file: TextIO) -> Iterator[str]:
    return iter(lambda: read_line(file), "")


def batches(file: TextIO, shape: Shape, row: int) -> Iterator[Batch]:
    """The rest of the file, whose next row has the number `row`."""
    while text := file.read(BATCH_CHARACTERS) + read_line(file):
        ending = _ending(file)
        text = (text + (ending or "")).removesuffix("\n") + "\n"
        body = text if ending is None else _without_footer(text, shape.separator)
        data = body.encode()
        if count := _count_even_rows(data, shape):
            batch = Batch(data, np.arange(row, row + count))
        else:
            batch, count = _even_out(body, file, shape, row)
        row += count
        if len(batch.rows):
            yield replace(batch, notes=[footer_note(row)] if len(body) < len(text) else [])


def _ending(file: TextIO) -> str | None:
    """The rest of the file, if it is so short that it may be part of a footer."""
    position = file.tell()
    rest = file.read(_FOOTER_CHARACTERS)
    if len(rest) < _FOOTER_CHARACTERS:
        return rest
    file.seek(position)
    return None


def _without_footer(text: str, separator: str) -> str:
    lines = text[:-1].rsplit("\n", TAIL_ROWS)[-TAIL_ROWS:]
    length = footer_length([next(split_rows([line], separator), []) for line in lines])
    footer = lines[len(lines) - length :]
    if any(line.count('"') % 2 for line in footer):  # the end of a cell with line breaks
        return text
    return text[: len(text) - sum(len(line) + 1 for line in footer)]


def _count_even_rows(data: bytes, shape: Shape) -> int:
    """How many rows there are, if all plainly have the table's width and none is blank; else 0."""
    mark = shape.separator.encode()
    escaped = re.escape(mark)
    # Those four bytes spell the no-break and the full-width space.
    if re.search(rb'\n[%b \t"\xc2\xa0\xe3\x80]*\n' % escaped, b"\n" + data):
        return 0
    if mark == b" " and (
        data[:1] == mark or any(s in data for s in (b"  ", b" \n", b"\n ", b"\t"))
    ):
        return 0
    content = bytes(set(range(256)) - set(mark + b'\n"\0'))
    skeleton = data.translate(None, content).replace(b'""', b"")
    if b'"' in skeleton:  # some quotes hold a separator or a line break
        quoted_cell = rb'"(?<![^%b\n]")[^"\0]*+(?:""[^"\0]*+)*+"(?=[%b\n])' % (escaped, escaped)
        skeleton = re.sub(quoted_cell, b"", data).translate(None, content)
    count = len(skeleton) // shape.width
    return count if skeleton == (mark * (shape.width - 1) + b"\n") * count else 0


def _even_out(text: str, file: TextIO, shape: Shape, first_row: int) -> tuple[Batch, int]:
    """Rewrite the rows in `text`, reading on if it ends within quotes. Also count all rows read."""
    source = io.StringIO(text)
    lines: list[str] = []  # of the row in hand

    def feed() -> Iterator[str]:
        for line in chain(source, read_lines(file)):
            lines.append(line)
            yield line

    even = io.StringIO()
    # Between spaces, a blank cell needs quotes to be seen.
    quoting: Any = csv.QUOTE_ALL if shape.separator == " " else csv.QUOTE_MINIMAL
    writer = csv.writer(even, delimiter=shape.separator, lineterminator="\n", quoting=quoting)
    numbers = []
    number = first_row
    try:
        for cells in split_rows(feed(), shape.separator):
            content = "".join(cells)
            if "\0" in content:
                raise MelonError(f"row {number} holds binary data, not text.")
            if "\n" in content:  # a stray quote would swallow the rows up to the next one
                next(split_rows(lines, shape.separator, strict=True))
            if content.strip().strip("\x1a"):  # DOS ends a file with Ctrl-Z
                writer.writerow(cells if len(cells) == shape.width else _fit(cells, shape, number))
                numbers.append(number)
            number += 1
            lines.clear()
            if source.tell() == len(text):
                break
    except csv.Error:
        raise MelonError(f"row {number} opens a quote (\") that it doesn't close.") from None
    return Batch(even.getvalue().encode(), np.array(numbers, dtype=np.int64)), number - first_row


def _fit(cells: list[str], shape: Shape, number: int) -> list[str]:
    if len(cells) < shape.least or extent(cells) > shape.width:
        raise MelonError(
            f"row {number} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the table has "
            f"{shape.width} column{'s' * (shape.width > 1)}. Mend that row, or check --separator "
            "and --header."
        )
    return (cells + [""] * shape.width)[: shape.width]
