"""Deciding what a column holds, and reading its cells as that."""

import datetime as dt
import re
import warnings
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.cells.convert import MOMENT, to_booleans, to_dates, to_numbers
from melonnet.cells.dates import from_serial, is_date
from melonnet.cells.distinct import ColumnLocation, DistinctCells
from melonnet.cells.hints import is_na_a_gap, means_date, means_time
from melonnet.cells.numbers import LONG_CODE, is_number
from melonnet.cells.readings import Conventions, Kind, Reading
from melonnet.cells.spelling import GAPS, NUMBER_TYPES, TRUTH, Missing, as_text, missing_words
from melonnet.errors import DataWarning, MelonError
from melonnet.messages import advice, mark, option, tr
from melonnet.text import prose, quoted

_CONVERTERS = {"number": to_numbers, "boolean": to_booleans, "date": to_dates}
_SAMPLE_CELLS = 100  # cells that suggest a column's kind; every cell is then checked against it
_TYPO_SHARE = 0.2  # more misfits than this are no typos: the column is text, such as part numbers
_MAX_CATEGORY_LIKE_VALUES = 10
_MEASUREMENT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,][^\d\s]{0,5}[23]?)")
_CLOCK = re.compile(r"\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?")
_MAX_UNITS = 3
_RANGES = (pd.Interval, pd.Period, tuple)  # categories that are no cells
_NO_CONVENTIONS = Conventions()
_TEXT_DTYPE = pd.Series(dtype="str").dtype  # object, before pandas 3

_MISMATCHES = {
    "number": mark("The column {name} has {cells}, but should hold numbers."),
    "boolean": mark("The column {name} has {cells}, but should hold true or false."),
    "date": mark("The column {name} has {cells}, but should hold dates."),
}
_AS_TEXT = {
    "number": mark("The column {name} is read as text, not numbers: it has {cells}."),
    "boolean": mark("The column {name} is read as text, not true or false: it has {cells}."),
    "date": mark("The column {name} is read as text, not dates: it has {cells}."),
}
_IF_LEVELS = mark("If they are categories, use {flag}.")
_INFINITY = mark(
    "The column {name} has an infinity in row {row}. Replace it with a number, or blank it."
)
_TIMES = mark(
    "The column {name} is read as text. If it holds times, such as {time}, "
    "give them with their dates, or as a number of hours."
)
_UNITS = mark(
    "The column {name} is read as text, because of units such as {unit}. "
    "If it holds measurements, take the units out."
)
_SERIALS = mark("The column {name} is read as a spreadsheet's dates, in which {number} is {date}.")
_NA_AND_BLANKS = mark(
    "The column {name} has blanks, and also {cells}. In an input both are gaps; "
    "reading the table with {option} makes NA a category."
)


class TypedColumn(NamedTuple):
    values: pd.Series
    reading: Reading
    note: str | None = None


def infer(
    values: pd.Series, name: str, missing: Missing = None, given: Conventions = _NO_CONVENTIONS
) -> tuple[pd.Series, Reading]:
    """Type a column of any dtype by what it holds, and say how it was read."""
    declared = Reading("text") if isinstance(values.dtype, pd.CategoricalDtype) else None
    conventions = replace(given, missing=missing_words(missing), is_new=True)
    values, reading, note = read_column(values, ColumnLocation(name), declared, conventions)
    if note:
        warnings.warn(note, DataWarning, stacklevel=2)
    return values, reading


def parse(values: pd.Series, reading: Reading, name: str) -> pd.Series:
    """Read a column of any dtype as `infer` once read another."""
    return read_column(values, ColumnLocation(name), reading).values


def as_labels(values: pd.Series, name: str, reading: Reading | None = None) -> pd.Series:
    """Return a column as text, in which `None` is a class, as is `NA` unless it is a gap."""
    reading = reading or Reading("text")
    gaps = {"", *reading.missing, *reading.number_gaps, "na" if reading.na_is_gap else ""}
    return _as_series(DistinctCells.of(values, ColumnLocation(name)).without(gaps), values)


def kind_of(cell: object) -> Kind:
    """Return the kind that one cell looks like. It must be stripped, and not a gap."""
    if isinstance(cell, str):
        if cell.lower() in TRUTH:
            return "boolean"
        return "number" if is_number(cell) else "date" if is_date(cell) else "text"
    if isinstance(cell, bool | np.bool_):
        return "boolean"
    if isinstance(cell, NUMBER_TYPES):
        return "number"
    return "date" if isinstance(cell, dt.date | np.datetime64) else "text"


def read_column(
    values: pd.Series,
    location: ColumnLocation,
    stored: Reading | None = None,
    conventions: Conventions = _NO_CONVENTIONS,
) -> TypedColumn:
    """Read a column as `stored` says, or else as its cells suggest."""
    if values.dtype.kind == "c":
        problem = mark("Complex data not supported: the column {name} holds complex numbers.")
        raise MelonError(tr(problem, name=quoted(location.name)))
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.rename_categories(lambda c: str(c) if isinstance(c, _RANGES) else c)
    reading = stored or Reading("number")
    if conventions.missing:
        reading = replace(reading, missing=tuple(sorted({*reading.missing, *conventions.missing})))
    note = None
    if not stored and (number := _day_number(values, location, reading)):
        stored = reading = replace(reading, kind="date")
        if date := from_serial(number):
            note = tr(_SERIALS, name=quoted(location.name), number=number, date=as_text(date))

    typed = _already_typed(values, location, reading, has_known_kind=bool(stored))
    values, reading, own_note = typed or _read_cells(
        values, location, reading, bool(stored), conventions
    )
    if reading.kind == "number":
        if codes := list(reading.number_gaps):
            values = values.mask(np.logical_or.reduce([values == code for code in codes]))
        if conventions.is_new and reading.unit is None and (abs(_sample(values)) > 1).any():
            reading = replace(reading, unit="")
    return TypedColumn(values, reading, own_note or note)


def _read_cells(
    values: pd.Series,
    location: ColumnLocation,
    reading: Reading,
    has_known_kind: bool,
    conventions: Conventions,
) -> TypedColumn:
    written = DistinctCells.of(values, location)
    if reading.kind == "text":
        return _text(written, values, reading, conventions)
    column = written.without(reading.gaps | reading.number_gaps)
    kind: Kind = reading.kind
    if not has_known_kind:
        kind = _likely_kind(
            column if column.cells else written.without(GAPS.union(reading.missing))
        )
    if kind == "text":
        return _text(written, values, reading, conventions, _note_on_units(column))

    converted, reading, note = _CONVERTERS[kind](column, replace(reading, kind=kind), conventions)
    mismatches = pd.isna(converted)
    if mismatches.any():
        if has_known_kind or _are_typos(column, mismatches):
            sentences = [
                column.describe(mismatches, _MISMATCHES[kind]),
                tr("Correct or blank what doesn't fit."),
            ]
            sentences += (
                [] if has_known_kind else [advice(tr(_IF_LEVELS, flag=option("categorical")))]
            )
            raise MelonError(prose(sentences))
        return _text(
            written, values, reading, conventions, column.describe(mismatches, _AS_TEXT[kind])
        )

    spread = column.spread(converted, None)
    if kind == "number":
        _refuse_infinity(spread, location)
    elif kind == "boolean" and not np.isnan(spread).any():
        spread = spread.astype(bool)
    return TypedColumn(pd.Series(spread, values.index, name=values.name, copy=False), reading, note)


def _sample(values: pd.Series) -> NDArray[Any]:
    return np.asarray(values.array[:: len(values) // (10 * _SAMPLE_CELLS) + 1])


def _day_number(values: pd.Series, location: ColumnLocation, reading: Reading) -> str | None:
    """Return one of a column's numbers, if its name and cells show that they are dates."""
    takes_serials = means_date(location.name)
    if values.dtype.kind not in "iufO" or not (takes_serials or means_time(location.name)):
        return None
    sample = DistinctCells.of(pd.Series(_sample(values)), location)
    texts = list(
        map(as_text, sample.without(reading.gaps | reading.number_gaps).cells[:_SAMPLE_CELLS])
    )
    numbers = [text for text in texts if is_number(text)]
    dates = sum(is_date(text) or bool(takes_serials and from_serial(text)) for text in texts)
    return numbers[0] if numbers and dates >= 0.95 * len(texts) else None


def _already_typed(
    values: pd.Series, location: ColumnLocation, reading: Reading, has_known_kind: bool
) -> TypedColumn | None:
    """Return the typed column if its dtype settles its kind, and otherwise None."""
    code, is_numpy = values.dtype.kind, isinstance(values.dtype, np.dtype)
    kind: Kind = "boolean" if code == "b" else "date" if code == "M" else "number"
    if code not in "iufmbM" or (has_known_kind and reading.kind != kind):
        return None

    if code == "M":
        values = pd.to_datetime(values, utc=True).dt.tz_localize(None).astype(MOMENT)
    elif code == "m":
        values = values.dt.total_seconds().astype(float)
    elif not is_numpy:
        if code == "f" or values.hasnans:
            plain = values.to_numpy(float, na_value=np.nan)
        else:
            plain = values.to_numpy({"b": bool, "i": np.int64, "u": np.uint64}[code])
        values = pd.Series(plain, values.index, name=values.name, copy=False)
    if code == "f":
        _refuse_infinity(values.to_numpy(), location)
    return TypedColumn(values, reading if reading.kind == kind else replace(reading, kind=kind))


def _refuse_infinity(numbers: NDArray[Any], location: ColumnLocation) -> None:
    if (infinite := np.isinf(numbers)).any():
        row = location.row(int(infinite.argmax()))
        raise MelonError(tr(_INFINITY, name=quoted(location.name), row=row))


def _likely_kind(column: DistinctCells) -> Kind:
    """Return the kind of most of the cells, judged from rows spread over the whole column."""
    if not column.cells:
        return "number"
    filled = column.codes if column.codes.min() >= 0 else column.codes[column.codes >= 0]
    sample = filled[np.linspace(0, len(filled) - 1, min(_SAMPLE_CELLS, len(filled)), dtype=int)]
    if _are_long_codes([column.cells[code] for code in sample.tolist()]):
        return "text"
    kinds = {code: kind_of(column.cells[code]) for code in set(sample.tolist())}
    samples = [[kinds[code] for code in sample.tolist()]]
    if (
        len(kinds) > _MAX_CATEGORY_LIKE_VALUES
    ):  # many different numbers outvote one much-repeated remark
        samples.append(list(kinds.values()))
    for votes in samples:
        kind, count = Counter(votes).most_common(1)[0]
        if kind != "text" and 2 * count > len(votes):
            return kind
    return "text"


def _are_long_codes(cells: list[object]) -> bool:
    """Return whether the cells are long IDs. Large quantities vary in length, or are rounded."""
    codes = [cell for cell in cells if isinstance(cell, str) and LONG_CODE.fullmatch(cell)]
    lengths = Counter(len(code) for code in codes if not code.endswith("000"))
    return max(lengths.values(), default=0) > (1 - _TYPO_SHARE) * len(cells)


def _note_on_units(column: DistinctCells) -> str | None:
    """Return a note if the text is measurements such as 5.2kg, which make poor categories."""
    if len(column.cells) <= _MAX_CATEGORY_LIKE_VALUES:
        return None
    texts = [as_text(cell) for cell in column.cells[:_SAMPLE_CELLS]]
    if all(map(_CLOCK.fullmatch, texts)):
        return tr(_TIMES, name=quoted(column.location.name), time=quoted(texts[0]))
    found = list(map(_MEASUREMENT.fullmatch, texts))
    units = Counter(match[1] for match in found if match)
    if units.total() < (1 - _TYPO_SHARE) * len(found) or len(units) > _MAX_UNITS:
        return None
    return tr(_UNITS, name=quoted(column.location.name), unit=quoted(units.most_common(1)[0][0]))


def _are_typos(column: DistinctCells, mismatches: NDArray[np.bool_]) -> bool:
    """Return whether cells that don't fit their column are mistakes, rather than a sign of text."""
    counts = column.counts()
    if len(counts) <= _MAX_CATEGORY_LIKE_VALUES and counts[mismatches].min() > 1:
        return False  # levels such as 0, 1, 2 and 3+
    few_spellings = mismatches.mean() <= _TYPO_SHARE / 2
    return bool(few_spellings or counts[mismatches].sum() <= max(1, _TYPO_SHARE * counts.sum()))


def _text(
    written: DistinctCells,
    like: pd.Series,
    reading: Reading,
    conventions: Conventions,
    note: str | None = None,
) -> TypedColumn:
    reading = Reading("text", missing=reading.missing, na_is_gap=reading.na_is_gap)
    if conventions.is_new and reading.na_is_gap is None:
        levels = written.without(set(reading.missing)).texts if reading.missing else written.texts
        verdict = False if conventions.missing == () else is_na_a_gap(written.location.name, levels)
        reading = replace(reading, na_is_gap=verdict)
        if verdict is None and "NA" in levels and ("" in levels or written.codes.min() < 0):
            is_na = np.array([cell == "NA" for cell in written.cells])
            note = note or written.describe(is_na, _NA_AND_BLANKS, option=option("missing", ()))
    return TypedColumn(
        _as_series(written.without(reading.gaps | reading.number_gaps), like), reading, note
    )


def _as_series(column: DistinctCells, like: pd.Series) -> pd.Series:
    if column.intact and like.dtype == _TEXT_DTYPE and column.texts == column.cells:
        return like
    words = pd.array([as_text(cell) for cell in column.cells], dtype=_TEXT_DTYPE)
    return pd.Series(words.take(column.codes, allow_fill=True), like.index, _TEXT_DTYPE, like.name)
