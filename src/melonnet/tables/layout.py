"""Finding, from a file's first rows, where its table starts and whether it has a header."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import TypeVar

from melonnet.errors import MelonError
from melonnet.tables import limits
from melonnet.tables.cells import kind_of
from melonnet.tables.names import distinct_names, fold, unnamed
from melonnet.tables.reading import Reading
from melonnet.tables.spelling import VALUE_GAPS

HEAD_ROWS = 200  # rows that a reader should show to `find_layout`
_BODY_ROWS = 20  # rows below a possible header that it is compared with
_WIDEST_LOOK = 60  # columns compared, half from each end

Row = Sequence[str]
T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # how many rows come before the data
    notes: list[str]

    @property
    def fact(self) -> str:
        return "none" if self.header is None else str(self.start)

    def names(self, width: int) -> list[str]:
        limits.check_columns(width)
        return distinct_names(self._padded(width))

    def nameless(self, width: int) -> set[str]:
        pairs = zip(self.names(width), self._padded(width), strict=True)
        return {name for name, cell in pairs if not cell}

    def _padded(self, width: int) -> list[str]:
        return [*(self.header or ()), *[""] * width][:width]


def extent(row: Row) -> int:
    """A row's length without the blank cells at its end."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def find_layout(
    head: Sequence[Row], header: int | None, known: Mapping[str, Reading] | None
) -> Layout:
    """Lay out a table as the `header` option says, or else as its first rows suggest."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(head) if extent(row)}
    if not rows:
        raise MelonError("it is empty.")
    if header:
        if header - 1 not in rows:
            raise MelonError(f"--header names row {header}, which is blank or past the end.")
        return Layout(rows[header - 1], header, [])

    top = _row_of_known_names(rows, known) if known and header is None else None
    notes = []
    if top is not None:
        has_header = True
    else:
        top = _first_table_row(rows)
        body = [row for at, row in rows.items() if at > top]
        has_header = header is None and _is_header(rows[top], body, known)
        if header is None and not known:
            notes = _doubts(rows[top], top + 1, body, has_header)
    if titles := sum(at < top for at in rows):
        lines = "a title" if titles == 1 else f"{titles} lines of title"
        notes.insert(0, f"Skipped {lines} above row {top + 1}; --header N overrules that.")
    return Layout(rows[top], top + 1, notes) if has_header else Layout(None, top, notes)


def _doubts(first: Row, number: int, body: Sequence[Row], has_header: bool) -> list[str]:
    if not has_header:
        return [f"Row {number} looks like data. If it holds names, use --header {number}."]
    if any(map(_is_value, _ends(first))) or not _value_columns(first, body):
        return [f"Row {number} is taken for the columns' names. If it is data, use --header 0."]
    return []


def _row_of_known_names(rows: Mapping[int, Row], known: Mapping[str, Reading]) -> int | None:
    keys = set(map(fold, known))
    hits = {at: len(keys.intersection(map(fold, row))) for at, row in rows.items()}
    best = max(hits, key=hits.__getitem__)
    return best if 2 * hits[best] > len(keys) else None


def _first_table_row(rows: Mapping[int, Row]) -> int:
    """The first row that is no title, comment or caption over a group of columns."""
    numbers, table = list(rows), list(rows.values())
    filled = [sum(map(bool, row)) for row in table]
    usual = median_high(filled)
    margin = min(_indent(row) for row in table)
    for at, row in enumerate(table[:-1]):
        opening = row[_indent(row)]
        if not _is_word(opening):
            return numbers[at]
        below = next((b for b in range(at + 1, len(table)) if 2 * filled[b] > usual), at + 1)
        lesser = filled[at] < filled[below] or opening.startswith("#")
        if lesser and _names_values(table[below], table[below + 1 :], every=True):
            continue
        alone = filled[at] == 1 < usual and _indent(row) == margin
        cut_short = 2 * len(row) <= len(table[below]) or opening.startswith("# ")
        if not (alone or (cut_short and len(row) != len(table[below]))):
            return numbers[at]
        if len(row) > 1 and any(opening in other[: margin + 1] for other in table[at + 1 :]):
            return numbers[at]  # a category, in a row of data that is otherwise blank
    return numbers[-1]


def _is_header(first: Row, body: Sequence[Row], known: Mapping[str, Reading] | None) -> bool:
    if known and any(unnamed(at) in known for at in range(1, len(first) + 1)):
        readings = [known.get(unnamed(at)) for at in range(1, len(first) + 1)]
        if all(name.startswith("column ") for name in known):  # trained without a header
            pairs = zip(first, readings, strict=True)
            words = [_is_word(cell) for cell, seen in pairs if seen and seen.kind != "text"]
            return bool(words) and all(words)
    if _value_columns(first, body):
        return _names_values(first, body) or _is_scale(first, body)
    if not body:
        return not any(map(_is_value, _ends(first)))
    # All is text. A name doesn't turn up again in its own column, as a category does.
    again = [cell in _below(at, body) for at, cell in enumerate(first) if cell]
    return 2 * sum(again) < len(again)


def _names_values(row: Row, body: Sequence[Row], every: bool = False) -> bool:
    """Whether the row has words above columns of numbers or dates: above any, or above all."""
    cells = [row[at] for at in _value_columns(row, body) if row[at]]
    words = list(map(_is_word, cells))
    return any(words) and (all(words) or not every)


def _is_scale(first: Row, body: Sequence[Row]) -> bool:
    """Whether the names are themselves numbers: 0, 1, 2 as pandas writes, years, wavelengths."""
    steps = {at: int(c) for at, c in enumerate(first) if c.isdecimal() and len(c) < 6}
    scale = list(steps.values())
    strides = {after - before for before, after in pairwise(scale)}
    if len(scale) < 3 or len(strides) > 1 or strides == {0}:
        return False
    if scale[:2] != [0, 1] and not (min(scale) >= 200 and abs(min(strides)) <= 10):
        return False
    # In a row of data, each number would be much like those below it.
    shapes = (len(first[at]) in map(len, _below(at, body)) for at in steps)
    repeats = (first[at] in _below(at, body) for at in steps)
    return not all(repeats if scale[0] == 0 else shapes)


def _value_columns(row: Row, body: Sequence[Row]) -> list[int]:
    """The positions under `row` that mostly hold numbers, dates or truth values."""
    found = []
    for at in _ends(range(len(row))):
        cells = [cell for cell in _below(at, body) if cell.lower() not in VALUE_GAPS]
        votes = Counter(map(_is_value, cells[:_BODY_ROWS]))
        if votes[True] > 3 * votes[False]:
            found.append(at)
    return found


def _below(at: int, body: Sequence[Row]) -> list[str]:
    return [row[at] for row in body if at < len(row)]


def _ends(items: Sequence[T]) -> list[T]:
    half = _WIDEST_LOOK // 2
    return list(items) if len(items) <= _WIDEST_LOOK else [*items[:half], *items[-half:]]


def _indent(row: Row) -> int:
    return next(at for at, cell in enumerate(row) if cell)


def _is_value(cell: str) -> bool:
    return kind_of(cell) != "text"


def _is_word(cell: str) -> bool:
    return cell.lower() not in VALUE_GAPS and not _is_value(cell)
