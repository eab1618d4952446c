"""Finding subtotals: rows that are labelled as totals, and do sum the rows above them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.cells.convert import to_numbers
from melonnet.cells.distinct import ColumnLocation, DistinctCells
from melonnet.cells.infer import kind_of
from melonnet.cells.readings import Conventions, Reading
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr
from melonnet.tables.layout.footer import ROUNDING
from melonnet.tables.raw import RawTable
from melonnet.text import joined, quoted

Floats = NDArray[np.float64]

_LABEL = re.compile(
    r"\b(?:sub)?totals?\b|\bsum(?:me)?\b|gesamt|[小合总總][计計]|汇总", re.IGNORECASE
)
_SUBTOTAL_ENDINGS = ("小计", "合计", "汇总", "subtotal", " total")  # Excel writes "North Total"
_FIRST_ROWS = 10_000  # a table with subtotals has one among these, or at its end
_LABEL_COLUMNS, _NUMBER_COLUMNS = 10, 30
_MAX_UNCONFIRMED_LABELS = 1000  # labelled rows, after which it is plain whether they are totals
_ROWS_SHOWN = 3

_NO_SUMS = mark(
    "Row {row} has {label}, but doesn't sum the rows above it. "
    "Such rows are read as data: if they are subtotals, delete them."
)


def with_subtotals(
    blocks: Iterable[RawTable],
) -> Iterator[tuple[RawTable, NDArray[np.bool_], list[str]]]:
    """Yield each block, a mask of its subtotals, and a note on rows that only look like one."""
    recent: list[pd.DataFrame] = []  # a group may have begun in an earlier block
    for raw in blocks:
        while sum(map(len, recent[1:])) >= _FIRST_ROWS:
            del recent[0]
        recent.append(raw.values)
        yield raw, *_find(raw, recent)


def _find(raw: RawTable, recent: list[pd.DataFrame]) -> tuple[NDArray[np.bool_], list[str]]:
    is_total = np.zeros(len(raw.rows), bool)
    texts = [name for name, dtype in raw.values.dtypes.items() if dtype.kind == "O"]
    labelled = [name for name in texts[:_LABEL_COLUMNS] if _may_have_labels(raw.values[name])]
    if not labelled:
        return is_total, []
    values = pd.concat(recent, ignore_index=True)
    labels = _labels(values[labelled])
    rows = labels.index.to_numpy()
    sums = _are_sums(values, rows, raw.conventions) if len(rows) else np.zeros(0, bool)
    # A brand called Total is a sum only by chance.
    votes = Counter(labels[sums])
    votes.subtract(Counter(labels[~sums]))
    sums &= np.array([votes[label] >= 0 for label in labels], bool)
    if sums.sum() == 1 and rows[sums][0] < len(values) - 1:  # one match may also be chance
        label = labels[sums].iloc[0].strip(" :：")
        sums &= bool(_LABEL.fullmatch(label) or label.lower().endswith(_SUBTOTAL_ENDINGS))

    rows = rows - (len(values) - len(is_total))
    is_total[rows[sums & (rows >= 0)]] = True
    doubtful = (
        tr(_NO_SUMS, row=raw.rows[at], label=quoted(label))
        for at, label in zip(rows[~sums], labels[~sums], strict=True)
        if at >= 0 and label.lower().endswith(_SUBTOTAL_ENDINGS)
    )
    return is_total, [note] if (note := next(doubtful, None)) else []


def subtotals_note(rows: NDArray[np.int64]) -> str:
    return ntr(
        "Left out row {rows}, a subtotal of the rows above it.",
        "Left out rows {rows}, which are subtotals of the rows above them.",
        len(rows),
        rows=joined([str(row) for row in rows[:_ROWS_SHOWN]], len(rows)),
    )


def _may_have_labels(cells: pd.Series) -> bool:
    first = cells.iloc[:_FIRST_ROWS]
    # Arrow's strings are slow to list, and Parquet's lists can't be hashed.
    sample = [*(first if first.dtype == object else first.unique()).tolist(), *cells.iloc[-2:]]
    return bool(_LABEL.search("\n".join({cell for cell in sample if isinstance(cell, str)})))


def _labels(columns: pd.DataFrame) -> pd.Series:
    """Return the label of each row that has one, by position."""
    found = []
    for _, cells in columns.items():
        labels = [cell for cell in cells.unique() if isinstance(cell, str) and _LABEL.search(cell)]
        found.append(cells[cells.isin(labels)].astype(object))
    return pd.concat(found).groupby(level=0).first()


def _are_sums(
    values: pd.DataFrame, rows: NDArray[np.int64], conventions: Conventions
) -> NDArray[np.bool_]:
    """Return whether each of these rows sums the data since an earlier one, or since the top."""
    sums = np.zeros(len(rows), bool)
    names = [name for name in values if _has_number(values[name].iloc[rows[:_ROWS_SHOWN]])]
    columns = [_running(_numbers(values[n], conventions), rows) for n in names[-_NUMBER_COLUMNS:]]
    if not columns:
        return sums
    own, above = (np.stack(part, axis=-1) for part in zip(*columns, strict=True))
    taken = np.zeros_like(above[0])  # what the totals themselves have added
    starts = dict.fromkeys(["top", "label", "total", "total of totals"], np.zeros_like(taken))
    most_terms = 0
    for at in range(len(rows)):
        if at == _MAX_UNCONFIRMED_LABELS and sums.sum() < at / 10:
            break
        data = above[at] - taken
        for start in starts.values():
            if _is_sum(own[at], data - start):
                sums[at], most_terms = True, max(most_terms, (data - start)[2].max())
        starts["label"] = data if sums[at] else data + own[at]
        if sums[at]:
            taken, starts["total"] = taken + own[at], data
            if at and sums[at - 1] and rows[at - 1] == rows[at] - 1:
                starts["total of totals"] = data
    return sums & (most_terms > 1)


def _running(numbers: Floats, rows: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """Return the sum, absolute sum and count (rows, 3) of each row, and of all above it."""
    filled = np.isfinite(numbers)
    numbers = np.where(filled, numbers, 0)
    terms = np.column_stack([numbers, abs(numbers), filled])
    return terms[rows], terms.cumsum(axis=0)[rows] - terms[rows]


def _is_sum(row: Floats, terms: Floats) -> bool:
    """Return whether a row has a sum, and mostly sums or means: it may also hold a ratio."""
    (value, _, filled), (total, size, count) = row, terms
    judged = (filled > 0) & (count > 0)
    is_sum = judged & (size > 0) & (abs(value - total) <= ROUNDING * size)
    is_mean = judged & (abs(value * count - total) <= ROUNDING * size)
    return bool(is_sum.any() and 2 * (is_sum | is_mean).sum() >= judged.sum())


def _has_number(cells: pd.Series) -> bool:
    return any(kind_of(c.strip() if isinstance(c, str) else c) == "number" for c in cells.dropna())


def _numbers(cells: pd.Series, conventions: Conventions) -> Floats:
    if cells.dtype.kind in "iuf":
        return np.asarray(cells.to_numpy(float, na_value=np.nan))
    with suppress(MelonError, TypeError):  # which typing the column will report
        column = DistinctCells.of(cells, ColumnLocation(""))
        return column.spread(to_numbers(column, Reading("number"), conventions)[0], np.nan)
    return np.full(len(cells), np.nan)
