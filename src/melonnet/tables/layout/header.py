"""Finding, from a file's first rows, where its table starts and whether it has a header."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, zip_longest
from typing import TypeVar

from melonnet.cells.infer import kind_of
from melonnet.cells.names import distinct_names, fold_name, is_unnamed, unnamed
from melonnet.cells.readings import Kind, Reading
from melonnet.cells.spelling import GAPS, VALUE_GAPS
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.tables import limits

HEAD_ROWS = 200  # rows that a reader should show to `find_layout`
_BODY_ROWS = 20  # rows below a possible header that it is compared with
_MAX_COMPARED_COLUMNS = 60  # columns compared, half from each end
_MIN_EVEN_STEPS = 6  # so many numbers in even steps are no accident
_MAX_HEADER_ROWS = 6
_NEGLIGIBLE_CHANCE = 0.01

_NO_SUCH_ROW = mark("{option} names row {row}, which is blank or past the end.")
_TIERS = mark("Rows {row} and {next} together name the columns; {option} takes one.")
_BAND = mark("Rows {first} to {last} together name the columns; {option} takes one.")
_TITLE = mark("Left out the title above row {row}; {option} overrules that.")
_UNITS = mark("Left out row {row} as units; {option} keeps it.")
_LIKE_DATA = mark("Row {row} looks like data. If it holds names, use {option}.")
_LIKE_NAMES = mark("Row {row} is taken for the columns' names. If it is data, use {option}.")

Row = Sequence[str]
T = TypeVar("T")


@dataclass(frozen=True)
class HeaderLayout:
    header: Row | None
    header_row: str  # from 1, or "none"
    start: int  # how many rows come before the data
    notes: list[str]

    def names(self, width: int) -> list[str]:
        limits.check(width, limits.COLUMNS, "columns")
        return distinct_names([*(self.header or ()), *[""] * width][:width])

    def nameless(self, width: int) -> set[str]:
        return set(self.names(width)) - set(compress(self.names(width), self.header or ()))


def extent(row: Row) -> int:
    """Return a row's length without the blank cells at its end."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def find_layout(
    head: Sequence[Row], header: int | None, known: Mapping[str, Reading] | None
) -> HeaderLayout:
    """Lay out a table as the `header` option says, or else as its first rows suggest."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(head) if extent(row)}
    if not rows:
        raise MelonError(tr("it is empty."))
    if header:
        if header - 1 not in rows:
            raise MelonError(tr(_NO_SUCH_ROW, option=option("header"), row=header))
        return HeaderLayout(rows[header - 1], str(header), header, [])
    if header == 0:
        return HeaderLayout(None, "none", 0, [])

    top = _first_table_row(rows)
    if band := _tall_header(rows, top):
        first, last = band[0] + 1, band[-1] + 1
        notes = [tr(_TITLE, row=first, option=option("header"))] if min(rows) < top else []
        notes.append(tr(_BAND, first=first, last=last, option=option("header")))
        return HeaderLayout(_join_band([rows[at] for at in band]), str(first), last, notes)
    named = _row_of_known_names(rows, top, known) if known else None
    top = top if named is None else named
    body = [row for at, row in rows.items() if at > top]
    has_header = named is not None or _is_header(rows[top], body, known)

    notes = [] if known else _doubts(rows[top], top + 1, body, has_header)
    names: Row = rows[top]
    start = top + 1
    if has_header and (tiers := _two_tiers(rows, top)):
        top, names = tiers
        start = top + 2
        notes = [tr(_TIERS, row=top + 1, next=top + 2, option=option("header"))]
    if min(rows) < top:
        notes.insert(0, tr(_TITLE, row=top + 1, option=option("header")))
    if not has_header:
        return HeaderLayout(None, "none", top, notes)
    below = [at for at in rows if at >= start]
    if below and _is_units(rows[below[0]], [rows[at] for at in below[1:]]):
        notes.append(tr(_UNITS, row=below[0] + 1, option=option("header", top + 1)))
        start = below[0] + 1
    return HeaderLayout(names, str(top + 1), start, notes)


def _tall_header(rows: Mapping[int, Row], top: int) -> list[int]:
    """Return the rows of a header of three or more rows, as instruments write, or none."""
    numbers = [at for at in rows if at >= top][: _MAX_HEADER_ROWS + 1]
    valued = (at for at in numbers if any(map(is_value, _ends(rows[at]))))
    start = next(valued, top)
    band = [at for at in numbers if at < start]
    if len(band) < 3 or (len(band) == 3 and _two_tiers(rows, top)):  # the third is units
        return []
    columns = [at for at, cell in enumerate(rows[start]) if is_value(cell)]
    words = [sum(map(is_word, (rows[at][c] for c in columns if c < len(rows[at])))) for at in band]
    return band if min(words) > 0 and max(words[1:]) > 1 else []


def _join_band(band: Sequence[Row]) -> Row:
    """Return the fullest row's names. The other rows' cells tell apart any that repeat."""
    columns = list(zip_longest(*band, fillvalue=""))
    main = max(range(len(band)), key=lambda at: (sum(map(bool, band[at])), len(set(band[at]))))
    spellings = defaultdict(set)
    for cells in columns:
        for tier, cell in enumerate(cells):
            spellings[cells[main], tier].add(cell)
    return [
        " ".join(
            c for at, c in enumerate(cells) if at == main or len(spellings[cells[main], at]) > 1
        )
        for cells in columns
    ]


def _two_tiers(rows: Mapping[int, Row], header: int) -> tuple[int, Row] | None:
    """Return the upper row and the joined names, if the header and a row next to it make one."""
    for upper in (header, header - 1):
        if upper in rows and upper + 1 in rows:
            body = [row for at, row in rows.items() if at > upper + 1]
            if names := _join_tiers(rows[upper], rows[upper + 1], body):
                return upper, names
    return None


def _join_tiers(upper: Row, lower: Row, body: Sequence[Row]) -> Row | None:
    """Return names such as "inlet T", if each row fills the blanks that the other leaves."""
    names: list[str] = []
    group = ""
    grouped, single = set(), set()
    for at, (high, low) in enumerate(zip_longest(upper, lower, fillvalue="")):
        if low and not high:
            if not group:
                return None
            grouped |= {at - 1, at}
        elif high and not low:
            single.add(at)
        names.append(f"{high or group} {low}" if low else high)
        group = (high or group) if low else ""

    filled = [at < len(row) and bool(row[at]) for row in body for at in single]
    if not grouped or not any(filled):
        return None
    is_exact = all(filled) and grouped == {at for at, cell in enumerate(lower) if cell}
    # Unless the lower row is words, it may be data with gaps, and must fit more closely.
    are_words = any(map(is_word, lower)) and _is_all_names(lower, body)
    return names if are_words or is_exact else None


def _doubts(first: Row, number: int, body: Sequence[Row], has_header: bool) -> list[str]:
    if not has_header:
        return [tr(_LIKE_DATA, row=number, option=option("header", number))]
    stands_out = value_columns(first, body) or _chance_of_data(first, body) <= _NEGLIGIBLE_CHANCE
    if any(map(is_value, _ends(first))) or not stands_out:
        return [tr(_LIKE_NAMES, row=number, option=option("header", 0))]
    return []


def _chance_of_data(first: Row, body: Sequence[Row]) -> float:
    """Return the chance that a row of data would, like `first`, have only words new to each column.

    By Good and Turing's estimate, a new value is as likely as one that occurs once.
    """
    chance = 1.0
    for at in _ends(range(len(first))):
        counts = Counter(_below(at, body))
        if first[at] and first[at] in counts:
            return 1.0
        chance *= (1 + sum(count == 1 for count in counts.values())) / (1 + counts.total())
    return chance


def _row_of_known_names(rows: Mapping[int, Row], top: int, known: Collection[str]) -> int | None:
    """Return the first row with most of a model's names. Below `top`, a number is no name."""
    keys = set(map(fold_name, known))
    for at, row in rows.items():
        hits = keys.intersection(map(fold_name, row))
        if 2 * len(hits) > len(keys) and (at <= top or any(map(is_word, hits))):
            return at
    return None


def _first_table_row(rows: Mapping[int, Row]) -> int:
    """Return the first row that is no title, comment or caption over a group of columns."""
    numbers, table = list(rows), list(rows.values())
    filled = [sum(map(bool, row)) for row in table]
    usual = sorted(filled)[len(filled) // 2]
    margin = min(_indent(row) for row in table)
    for at, row in enumerate(table[:-1]):
        opening = row[_indent(row)]
        below = next((b for b in range(at + 1, len(table)) if 2 * filled[b] > usual), at + 1)
        lesser = filled[at] < filled[below] or opening.startswith("# ")
        if lesser and _is_all_names(table[below], table[below + 1 :]):
            continue
        alone = filled[at] == 1 < usual and _indent(row) == margin
        cut_short = len(row) < len(table[below]) and (
            2 * len(row) <= len(table[below]) or opening.startswith("#")
        )
        if not is_word(opening) or not (alone or cut_short):
            return numbers[at]
        if len(row) > 1 and any(opening in other[: margin + 1] for other in table[at + 1 :]):
            return numbers[at]  # a category, in a row of data that is otherwise blank
    return numbers[-1]


def _is_header(first: Row, body: Sequence[Row], known: Mapping[str, Reading] | None) -> bool:
    if known and all(map(is_unnamed, known)):  # trained without a header
        readings = (known.get(unnamed(at)) for at in range(1, len(first) + 1))
        pairs = zip(first, readings, strict=True)
        words = [is_word(cell) for cell, seen in pairs if seen and seen.kind != "text"]
        return bool(words) and all(words)
    if value_columns(first, body):
        return any(_mismatches(first, body)) or _is_scale(first, body)
    if not body:
        return not any(map(is_value, _ends(first)))
    # All is text. A name doesn't turn up again in its own column, as a category does.
    again = [cell in _below(at, body) for at, cell in enumerate(first) if cell]
    return 2 * sum(again) < len(again)


def _is_all_names(row: Row, body: Sequence[Row]) -> bool:
    mismatches = _mismatches(row, body)
    return bool(mismatches) and all(mismatches)


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    """Return whether the row under a header holds only units, such as "cm", "(kg)" and "-"."""
    cells = [cell for cell in _ends(row) if cell]
    if any(cell.lower() in GAPS or is_value(cell) for cell in cells):
        return False
    units = len(_mismatches(row, body))
    words = sum(map(is_word, cells))
    return units > 1 or units == words == 1 or (not words and "-" in cells and len(body) > 1)


def _is_scale(first: Row, body: Sequence[Row]) -> bool:
    """Return whether the names are numbers in even steps, such as years or wavelengths."""
    scale = _even_steps(first)
    if not scale or _even_steps(body[0]):
        return False
    # In a row of data, each number would be much like some of those below it.
    alike = (
        any(cell.isdecimal() and abs(float(cell) - step) <= step / 20 for cell in _below(at, body))
        for at, step in scale.items()
    )
    return len(scale) >= _MIN_EVEN_STEPS or not all(alike)


def _even_steps(row: Row) -> dict[int, int]:
    """Return the row's whole numbers by position, if they count up in small, even steps."""
    steps = {at: int(cell) for at, cell in enumerate(row) if cell.isdecimal() and len(cell) < 6}
    numbers = list(steps.values())
    strides = {abs(after - before) for before, after in pairwise(numbers)}
    if len(numbers) < 3 or len(strides) > 1 or len(set(numbers)) < len(numbers):
        return {}
    return steps if numbers[:2] == [0, 1] or (min(numbers) >= 200 and min(strides) <= 10) else {}


def _mismatches(row: Row, body: Sequence[Row]) -> list[bool]:
    """Return whether each cell above numbers, dates or flags is of another kind."""
    kinds = value_columns(row, body)
    return [kind_of(row[at]) != kind for at, kind in kinds.items() if not _is_gap(row[at])]


def value_columns(row: Row, body: Sequence[Row]) -> dict[int, Kind]:
    """Return the kind of each column under `row` that is mostly not text."""
    kinds: dict[int, Kind] = {}
    for at in _ends(range(len(row))):
        cells = [cell for cell in _below(at, body) if not _is_gap(cell)][:_BODY_ROWS]
        for kind, count in Counter(map(kind_of, cells)).items():
            if kind != "text" and 2 * count > len(cells):
                kinds[at] = kind
    return kinds


def _below(at: int, body: Sequence[Row]) -> list[str]:
    return [row[at] for row in body if at < len(row)]


def _ends(items: Sequence[T]) -> list[T]:
    half = _MAX_COMPARED_COLUMNS // 2
    return list(items) if len(items) <= _MAX_COMPARED_COLUMNS else [*items[:half], *items[-half:]]


def _indent(row: Row) -> int:
    return next(at for at, cell in enumerate(row) if cell)


def is_value(cell: str) -> bool:
    return kind_of(cell) != "text"


def is_word(cell: str) -> bool:
    return not _is_gap(cell) and not is_value(cell)


def _is_gap(cell: str) -> bool:
    return cell.lower() in VALUE_GAPS
