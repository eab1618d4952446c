"""A text file's rows in batches, checked and evened out so that a fast parser can't misread them.

pandas pads a short row, and can cut a long one, without a word. Most batches are proved even by a
few passes over their bytes; only the others are split row by row.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from melonnet.errors import MelonError
from melonnet.tables import limits
from melonnet.tables.dialect import split_rows
from melonnet.tables.layout import extent

BATCH_CHARACTERS = 2_000_000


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
        if not text.endswith("\n"):
            text += "\n"
        data = text.encode()
        if count := _count_even_rows(data, shape):
            batch = Batch(data, np.arange(row, row + count))
        else:
            batch, count = _even_out(text, file, shape, row)
        row += count
        if len(batch.rows):
            yield batch


def _count_even_rows(data: bytes, shape: Shape) -> int:
    """How many rows there are, if all plainly have the table's width and none is blank; else 0."""
    mark = shape.separator.encode()
    escaped = re.escape(mark)
    if re.search(rb'\n[%b \t"\x80-\xff]*\n' % escaped, b"\n" + data):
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
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from chain(source, read_lines(file))
        ended = True

    even = io.StringIO()
    writer = csv.writer(even, delimiter=shape.separator, lineterminator="\n")
    if shape.separator == " ":  # a blank cell would vanish between spaces
        writer = csv.writer(even, delimiter=" ", lineterminator="\n", quoting=csv.QUOTE_ALL)
    numbers = []
    number = first_row - 1
    try:
        for number, cells in enumerate(split_rows(lines(), shape.separator), first_row):
            if ended:
                raise _open_quote(number)
            content = "".join(cells)
            if "\0" in content:
                raise MelonError(f"row {number} holds binary data, not text.")
            if content.strip().strip("\x1a"):  # DOS ends a file with Ctrl-Z
                writer.writerow(cells if len(cells) == shape.width else _fit(cells, shape, number))
                numbers.append(number)
            if source.tell() == len(text):
                break
    except csv.Error:  # a cell past the limit on rows
        raise _open_quote(number + 1) from None
    batch = Batch(even.getvalue().encode(), np.array(numbers, dtype=np.int64))
    return batch, number - first_row + 1


def _fit(cells: list[str], shape: Shape, number: int) -> list[str]:
    if len(cells) < shape.least or extent(cells) > shape.width:
        raise MelonError(
            f"row {number} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the table has "
            f"{shape.width} column{'s' * (shape.width > 1)}. Mend that row, or check --separator "
            "and --header."
        )
    return (cells + [""] * shape.width)[: shape.width]


def _open_quote(number: int) -> MelonError:
    return MelonError(f'row {number} opens a quote (") that is never closed.')
