"""Parsing batches of rows with pandas, and making sure that it has not misread them.

pandas pads a short row without a word. A batch is therefore trusted only if its separators add
up; any other is split row by row, which either mends it or finds the row to blame.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.tables.csv.batches import Batch, count_byte
from melonnet.tables.csv.dialect import split_rows
from melonnet.tables.layout.header import extent
from melonnet.tables.raw import Footer
from melonnet.tables.threads import map_columns
from melonnet.text import prose

_LOOSE_SPACING = (b"  ", b"\t", b" \n", b" \r", b"\n ", b"\r ")
_OPEN_QUOTE = mark("row {row} opens a quote (\") that it doesn't close.")


@dataclass(frozen=True)
class BatchParser:
    """How to parse one file's batches. Columns go by their positions from 0."""

    separator: str
    width: int
    least: int  # the cells that a row must have; any after them may be left off
    numeric: Set[int] = frozenset()  # the columns to take for numbers; the rest are text
    textual: Set[int] = frozenset()  # text that pandas should see as such, twice as fast as if told
    decimal: str | None = None  # if unknown, only whole numbers can be trusted
    gaps: Set[str] = frozenset()  # among numbers; each spelling slows pandas down

    def parse(self, data: bytes, columns: list[int] | None = None) -> pd.DataFrame:
        how: dict[str, Any] = {"dtype": "str", "na_filter": False}
        if inferred := self.numeric | self.textual:
            how = {
                "dtype": {at: "str" for at in range(self.width) if at not in inferred} or None,
                "na_values": dict.fromkeys(self.numeric, self.gaps),
                "decimal": self.decimal or ".",
            }
        return pd.read_csv(
            io.BytesIO(data),
            sep=self.separator,
            header=None,
            usecols=columns,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            **how,
        )

    def attempt(self, batch: Batch) -> tuple[Batch, pd.DataFrame | None]:
        """Return the batch with its cells, or with None if a row may be short or blank."""
        data = batch.data
        loose = self.separator == " " and (
            data[:1] == b" " or any(s in data for s in _LOOSE_SPACING)
        )
        if loose or b"\0" in data or b"\x1a" in data:
            return batch, None
        try:
            frame = self.parse(data)
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return batch, None
        whole = frame.shape[1] == self.width and _adds_up(frame, data, self.separator)
        return batch, frame if whole and not _may_have_blank_row(frame) else None


class ParsedBatch(NamedTuple):
    """Rows that are all of the table's width, as bytes and parsed."""

    data: bytes
    frame: pd.DataFrame
    rows: NDArray[np.int64]
    footer: Footer


def collect_batches(
    attempts: Iterable[tuple[Batch, pd.DataFrame | None]], parser: BatchParser, row: int
) -> Iterator[ParsedBatch]:
    """Number the parsed batches' rows from `row`, and repair the batches that failed."""
    for (data, footer), frame in attempts:
        if frame is None:
            data, rows, row = _repair_rows(data, parser, row)
        else:
            rows, row = np.arange(row, row + len(frame)), row + len(frame)
        if len(rows):
            frame = parser.parse(data) if frame is None else frame
            yield ParsedBatch(data, frame, rows, dict(enumerate(footer, row)))


def join(parts: list[ParsedBatch], parser: BatchParser, names: list[str]) -> pd.DataFrame:
    """Join the batches. A column that pandas may have misread is kept as it was written."""
    height = sum(len(part.rows) for part in parts)
    joined = map_columns(partial(_join_column, parts, parser), range(len(names)), height)
    columns = dict(zip(names, joined, strict=True))
    if doubtful := [name for name, column in columns.items() if column is None]:
        columns.update(as_written([part.data for part in parts], parser, names, doubtful).items())
    return pd.DataFrame(columns, copy=False)


def as_written(
    batches: list[bytes], parser: BatchParser, names: list[str], wanted: list[str]
) -> pd.DataFrame:
    chosen, plain = set(wanted), BatchParser(parser.separator, parser.width, parser.least)
    columns = [at for at, name in enumerate(names) if name in chosen]
    cells = pd.concat([plain.parse(data, columns) for data in batches], ignore_index=True)
    return cells.set_axis([names[at] for at in columns], axis=1)


def _join_column(parts: list[ParsedBatch], parser: BatchParser, at: int) -> pd.Series | None:
    """Join one column. Return None if a batch held another type, or only gaps."""
    pieces = [part.frame[at] for part in parts]
    if at not in parser.numeric:
        is_text = all(pd.api.types.infer_dtype(piece) == "string" for piece in pieces)
        return pd.concat(pieces, ignore_index=True) if is_text else None
    if any(piece.dtype.kind not in ("iuf" if parser.decimal else "iu") for piece in pieces):
        return None
    joined = np.concatenate([piece.to_numpy() for piece in pieces])
    return None if np.isnan(joined[0]) and np.isnan(joined).all() else pd.Series(joined, copy=False)


def _adds_up(frame: pd.DataFrame, data: bytes, separator: str) -> bool:
    """Return whether each separator in the data is between two cells or within one."""
    expected = len(frame) * (frame.shape[1] - 1)
    if b'"' in data:
        for _, values in frame.select_dtypes(exclude=["number", "bool"]).items():
            counts = values.value_counts(sort=False)
            texts = list(map(str, counts.index.tolist()))
            joined = "".join(texts)
            if "\n" in joined or "\r" in joined:  # perhaps rows that a stray quote swallowed
                return False
            if '"' in joined and any(text.lstrip(" ").startswith('"') for text in texts):
                return False  # perhaps a space before the opening quote hid it
            if separator in joined:
                expected += np.dot([text.count(separator) for text in texts], counts.to_numpy())
    return bool(count_byte(data, separator.encode()) == expected)


def _may_have_blank_row(frame: pd.DataFrame) -> bool:
    kinds = [dtype.kind for dtype in frame.dtypes]
    if "i" in kinds:
        return False
    suspects = np.arange(len(frame))
    for at in sorted(range(len(kinds)), key=lambda at: kinds[at] != "f"):  # the quickest first
        cells = frame[at].array[suspects].to_numpy()
        if kinds[at] == "f":
            suspects = suspects[np.isnan(cells)]
        else:
            suspects = suspects[[not (isinstance(c, str) and c.strip()) for c in cells]]
        if not len(suspects):
            return False
    return True


def _repair_rows(
    data: bytes, parser: BatchParser, row: int
) -> tuple[bytes, NDArray[np.int64], int]:
    """Rewrite the filled rows at the table's width. Also return their numbers, and the next."""
    lines: list[str] = []  # of the row in hand

    def feed() -> Iterator[str]:
        text = data.decode().rstrip("\x1a")  # DOS ends a file with Ctrl-Z
        for line in io.StringIO(text if text.endswith(("\n", "\r")) else text + "\n", newline=None):
            lines.append(line)
            yield line

    even = io.StringIO()
    # Between spaces, a blank cell needs quotes to be seen.
    quoting: Any = csv.QUOTE_ALL if parser.separator == " " else csv.QUOTE_MINIMAL
    writer = csv.writer(even, delimiter=parser.separator, lineterminator="\n", quoting=quoting)
    numbers = []
    try:
        for cells in split_rows(feed(), parser.separator):
            content = "".join(cells)
            if "\0" in content:
                raise MelonError(tr("row {row} holds binary data, not text.", row=row))
            if "\n" in content:  # a stray quote would swallow the rows up to the next one
                next(split_rows(lines, parser.separator, strict=True))
            if content.strip():
                writer.writerow(
                    cells if len(cells) == parser.width else fit_row(cells, parser, row)
                )
                numbers.append(row)
            row += 1
            lines.clear()
    except csv.Error:
        raise MelonError(tr(_OPEN_QUOTE, row=row)) from None
    return even.getvalue().encode(), np.array(numbers, dtype=np.int64), row


def fit_row(cells: list[str], parser: BatchParser, row: int) -> list[str]:
    if len(cells) < parser.least or extent(cells) > parser.width:
        problem = ntr(
            "row {row} has {count} cell, but the table has {width}.",
            "row {row} has {count} cells, but the table has {width}.",
            len(cells), row=row, width=parser.width,
        )  # fmt: skip
        options = {name: option(name) for name in ("separator", "header")}
        advice = tr("Mend that row, or check {separator} and {header}.", **options)
        raise MelonError(prose([problem, advice]))
    return (cells + [""] * parser.width)[: parser.width]
