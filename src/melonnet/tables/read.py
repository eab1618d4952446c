"""Files to typed tables."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from melonnet.cells.infer import as_labels
from melonnet.cells.names import match_names, unnamed
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import Missing, as_text, missing_words
from melonnet.errors import DataWarning, MelonError
from melonnet.files import PathLike, TableSource
from melonnet.messages import mark, option, tr
from melonnet.tables.column_types import ColumnTyper
from melonnet.tables.detect import read_raw_tables, source_name
from melonnet.tables.layout.footer import ends_in_sums, is_total
from melonnet.tables.layout.legend import without_legend
from melonnet.tables.layout.totals import subtotals_note, with_subtotals
from melonnet.tables.options import ReadOptions as ReadOptions
from melonnet.tables.raw import RawTable, ReadRequest
from melonnet.text import located, quoted

GUESS_ALL = ReadOptions()
_FOOTER = mark("Left out the totals or footnotes from row {row} on.")
_SUMS = mark("Left out row {row}, which holds the sums or means of the rows above it.")
_NA_IS_NO_LABEL = mark(
    "In {name}, NA is taken for no answer, as the other labels are a pair like yes and no; "
    "{option} makes it a class."
)
# The keys of `Table.facts`, and those of their values that are words.
_FACT_WORDS = {
    *(mark("format"), mark("encoding"), mark("separator"), mark("sheet"), mark("header row")),
    *(mark("decimal mark"), mark("dates"), mark("text"), mark("none"), mark("tab"), mark("bar")),
    *(mark("semicolon"), mark("comma"), mark("space"), mark("day first"), mark("month first")),
    *(mark("year first"), mark("files")),
}


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows, typed, with every guess that went into reading them."""

    name: str
    frame: pd.DataFrame
    readings: dict[str, Reading]
    has_header: bool
    facts: dict[str, str]  # never translated, so that programs can read them
    notes: list[str]
    rows: NDArray[np.int64]  # each row's number in the file, for messages
    _raw: RawTable = field(repr=False)
    sampled_from: int | None = None  # the file's number of rows, if these are only a sample
    _with_totals: RawTable | None = field(default=None, repr=False)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The same rows and columns, as they were in the file."""
        return self._raw.written(list(self.frame.columns))

    @property
    def all_cells(self) -> pd.DataFrame:
        """The cells with totals in their places, if every row was asked for."""
        return self._with_totals.written(list(self.frame)) if self._with_totals else self.cells

    @property
    def is_total(self) -> NDArray[np.bool_]:
        """Which rows of `all_cells` are totals, and so are not in `frame`."""
        return ~np.isin((self._with_totals or self._raw).rows, self.rows)

    @property
    def described(self) -> list[tuple[str, str]]:
        """The facts, for people."""
        return [(tr(key), fact_in_words(key, fact)) for key, fact in self.facts.items()]

    def stored_type(self, name: str) -> str:
        """Return the type that the source gave a column, such as "boolean"; in text, "string"."""
        cells = self._raw.as_written(name)
        is_category = isinstance(cells.dtype, pd.CategoricalDtype)
        return str(infer_dtype(cells.cat.categories if is_category else cells))

    def labels(self, name: str) -> pd.Series:
        """Return a column's text as it was written, in which `None` and `NA` may be classes."""
        written, reading = self._raw.as_written(name), self.readings[name]
        note = tr(_NA_IS_NO_LABEL, name=quoted(name), option=option("missing", ()))
        if reading.na_is_gap and note not in self.notes and written.isin(["NA"]).any():
            self.notes.append(note)
        return as_labels(written, name, reading)


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool | None = None,
    transpose: bool = False,
    variable: str | Iterable[str] = (),
    hidden_rows: Literal["keep", "drop"] | None = None,
    missing: Missing = None,
) -> pd.DataFrame:
    """Read a text file, a workbook, or a Parquet, MATLAB or ARFF file; "-" is standard input.

    Everything is worked out from the file. A guess worth checking gives a `DataWarning`, and a
    file that can be read in two ways a `MelonError` naming the option that settles it.

    Args:
        sheet: A sheet's name, or its position from 1.
        encoding: Such as "utf-8" or "gbk".
        separator: One character; " " stands for any run of spaces.
        decimal: The decimal mark, "." or ",".
        header: The row that holds the columns' names, from 1; 0 if there is none.
        dayfirst: Whether 01/02/2024 is in February.
        yearfirst: Whether 24/01/15 is in 2024.
        transpose: Whether each column of the file is a sample.
        variable: The matrices to read from a MATLAB file, joined along the side that they share.
        hidden_rows: Whether to "keep" or "drop" a workbook's hidden rows.
        missing: More cells that are gaps, such as -9999; or "none", for NA to be a category.
    """
    options = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        dayfirst=dayfirst,
        yearfirst=yearfirst,
        transpose=transpose,
        variable=(variable,) if isinstance(variable, str) else tuple(variable),
        hidden_rows=hidden_rows,
        missing=missing_words(missing),
    )
    table = open_table(path, options)
    for note in table.notes:
        warnings.warn(f"{table.name}: {note}", DataWarning, stacklevel=2)
    return table.frame


def open_table(
    path: TableSource,
    options: ReadOptions = GUESS_ALL,
    known: Mapping[str, Reading] | None = None,
    text: Collection[str] = (),
    every_row: bool = False,
) -> Table:
    """Read a whole file.

    `known` holds a model's readings. They settle how those columns are read, and any other column
    that can't be typed is then left as text. `text` names or numbers columns to keep as text.
    `every_row` is for rows that are to be answered: it keeps hidden ones, and totals' places.
    """
    request = ReadRequest(options, known, text, None, every_row)
    (raw,) = read_raw_tables(path, request)
    (table,) = _tables(source_name(path), iter([raw]), request)
    if ends_in_sums(table.frame):  # typed afresh, as that row's blanks made fractions of counts
        notes = [*raw.notes, tr(_SUMS, row=table.rows[-1])]
        raw = replace(raw.take(raw.rows != table.rows[-1]), notes=notes)
        (table,) = _tables(table.name, iter([raw]), request)
    return table


def read_blocks(
    path: TableSource,
    options: ReadOptions = GUESS_ALL,
    known: Mapping[str, Reading] | None = None,
    text: Collection[str] = (),
    rows: int = 50_000,
    every_row: bool = False,
) -> Iterator[Table]:
    """Read a file of any length as `open_table` would, up to `rows` at a time.

    Only text and Parquet come in several blocks. No note is given twice.
    """
    request = ReadRequest(options, known, text, rows, every_row)
    yield from _tables(source_name(path), read_raw_tables(path, request), request)


def _tables(source: str, blocks: Iterator[RawTable], request: ReadRequest) -> Iterator[Table]:
    opening = list(islice(blocks, 2))
    opening[0], names = _columns_in_use(opening[0], request, is_whole=len(opening) == 1)
    typer = ColumnTyper(request, names)
    noted: set[str] = set()
    unused = request.options.notes_on_unused(opening[0].facts["format"])
    for whole, is_subtotal, doubts in with_subtotals(chain(opening, blocks)):
        raw = whole.take(~is_subtotal) if is_subtotal.any() else whole
        whole, left_out = _handle_footer(whole, request.every_row)
        try:
            columns = typer.columns(raw)
        except MelonError as error:
            raise MelonError(located(source, error)) from error
        frame = pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False)
        readings = {name: column.reading for name, column in columns.items()}
        of_columns = (column.note for column in columns.values())
        all_notes = [*unused, *raw.notes, *left_out, *doubts, *of_columns]
        if is_subtotal.any() and not request.every_row:
            all_notes.append(subtotals_note(whole.rows[is_subtotal]))
        notes = [note for note in all_notes if note and note not in noted]
        noted.update(notes)
        facts = raw.facts | _facts(readings.values())
        table = Table(source, frame, readings, raw.has_header, facts, notes, raw.rows, raw)
        has_totals = request.every_row and len(whole.rows) > len(raw.rows)
        yield replace(table, _with_totals=whole) if has_totals else table


def _handle_footer(raw: RawTable, keep_totals: bool) -> tuple[RawTable, list[str]]:
    """Return the table with any totals that keep their places, and a note on the rest."""
    totals = {row: cells for row, cells in raw.footer.items() if keep_totals and is_total(cells)}
    rest = [row for row in raw.footer if row > max(totals, default=0)]
    has_more = any(as_text(cell).strip() for row in rest for cell in raw.footer[row])
    notes = [tr(_FOOTER, row=rest[0])] if has_more else []
    return raw.followed_by(totals) if totals else raw, notes


def _columns_in_use(
    raw: RawTable, request: ReadRequest, is_whole: bool
) -> tuple[RawTable, list[str]]:
    """Leave out a legend, and columns without name or content, unless a model expects them."""
    expected = set(match_names(list(raw.values), request.known or ()))
    unused: list[str] = []
    if not raw.has_header:
        expected.update(unnamed(at + 1) for at in range(len(request.known or ())))
    elif request.options.header is None:
        raw, unused = without_legend(raw, expected)
    if is_whole:  # a column that is blank in the first block may be filled in a later one
        unused += [name for name in raw.nameless if raw.is_blank(name)]
    left_out = set(unused) - expected
    return raw, [name for name in raw.values if name not in left_out]


def fact_in_words(key: str, fact: str) -> str:
    if key == "dates":
        return tr(" and ").join(map(tr, fact.split(" and ")))
    return tr(fact) if fact in _FACT_WORDS and key != "sheet" else fact


def _facts(readings: Collection[Reading]) -> dict[str, str]:
    facts = {}
    if any(reading.decimal == "," for reading in readings):
        facts["decimal mark"] = "comma"
    orders = {"day" if r.dayfirst else "month" for r in readings if r.dayfirst is not None}
    orders |= {"year" for reading in readings if reading.yearfirst}
    if orders:
        facts["dates"] = " and ".join(f"{order} first" for order in sorted(orders))
    return facts
