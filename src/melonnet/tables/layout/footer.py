"""Finding the totals and footnotes under a table."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from melonnet.cells.names import fold_name
from melonnet.cells.numbers import proven_mark, to_number
from melonnet.cells.spelling import as_text
from melonnet.tables.layout.header import Row, extent, is_value, is_word, value_columns

TAIL_ROWS = 50  # rows that a reader should show to `footer_length`
# fmt: off
_TOTALS = {
    "total", "totals", "grandtotal", "subtotal", "sum", "summe", "gesamt",
    "合计", "总计", "总和", "共计", "小计", "汇总", "平均", "平均值", "均值", "中位数",
    "标准差", "标准偏差", "方差", "变异系数", "最大值", "最小值",
}
# One of these by itself may be data: a rating, a person, a state.
_MEANS = {"average", "avg", "mean"}
_STATISTICS = _MEANS | {
    "median", "max", "min", "maximum", "minimum", "range", "count", "n", "var", "variance",
    "sd", "std", "stdev", "stddev", "standarddeviation", "rsd", "cv", "se", "sem", "standarderror",
}
# fmt: on
_PLACES = {"n", "se", "sd"}  # just above a total, these are a compass point or a state
_REMARKS = ("# ", "* ", "```", "source:", "note:", "notes:", "注：", "注:", "备注：", "数据来源")
_SIGNATURE = re.compile(r"(制表|填表|记录|试验|检验|校核|复核|审核|批准|负责)[人员]?:")
_MIN_SUMMED_ROWS = 5  # fewer numbers may add up to the next by chance
_MIN_ROWS_ABOVE_KEY = 3
ROUNDING = 0.005


def footer_length(tail: Sequence[Row]) -> int:
    """Return how many of a table's last rows, blank ones included, are not data."""
    rows = [[cell.strip() for cell in row if cell.strip()] for row in tail]
    if max(map(len, rows), default=0) < 2:  # in one column, any text may be data
        return 0
    count, rows = len(rows), rows[: _start_of_key(tail)]
    remarks = len(rows)
    while remarks and _is_remark(rows[remarks - 1]):
        remarks -= 1
    # A lone word may be a row with gaps, unless a blank row or its own opening sets it apart.
    end = next((at for at in range(remarks, len(rows)) if _opens_footnotes(rows[at])), len(rows))
    end = _start_of_summary(rows[:end])
    return count - end if any(map(extent, tail[end:])) else 0


def _start_of_key(tail: Sequence[Row]) -> int:
    """Return the position of a blank row below which no row is like the data, or else the length.

    A key to a sheet's codes is narrower than the table, or has words under most of its numbers.
    """
    rows = [[cell.strip() for cell in row] for row in tail]
    for gap in (at for at in range(1, len(rows)) if any(rows[at - 1]) and not any(rows[at])):
        data, below = (list(filter(any, part)) for part in (rows[:gap], rows[gap:]))
        if len(data) < _MIN_ROWS_ABOVE_KEY or not below:
            continue
        numeric = value_columns(max(data, key=len), data)
        width = int(np.median([sum(map(bool, row)) for row in data]))
        words = np.array(
            [sum(is_word(row[at]) for at in numeric if at < len(row)) for row in below]
        )
        filled = np.array([sum(map(bool, row)) for row in below])
        is_full = (filled >= width) & (2 * words < len(numeric))
        has_gaps = (filled > max(width / 2, 2)) & (words == 0)
        is_summary = [_is_labelled(list(filter(None, row))) for row in below]
        if words.any() and not np.any(is_full | has_gaps | is_summary):
            return gap
    return len(rows)


def is_total(cells: Sequence[object]) -> bool:
    """Return whether a row of a footer holds totals or statistics, and is no footnote."""
    filled = [text for cell in cells if (text := as_text(cell).strip())]
    return bool(filled) and _is_labelled(filled)


def ends_in_sums(frame: pd.DataFrame) -> bool:
    """Return whether the last row holds the others' sums, and perhaps means, under any label.

    Means alone need a label that says so: a designed experiment's centre point has them too.
    """
    is_labelled = any(isinstance(c, str) and _label([c]) in _MEANS for c in frame.iloc[-1])
    is_summary = False
    for _, values in frame.items():
        if values.dtype.kind not in "iuf" or np.isnan(last := float(values.iloc[-1])):
            continue
        above = values.iloc[:-1].dropna().astype(float)
        if len(above) < _MIN_SUMMED_ROWS:
            return False
        is_sum, is_mean = np.isclose([above.sum(), above.mean()], last, ROUNDING, atol=0)
        if not is_sum and not is_mean:
            return False
        is_summary |= is_labelled or bool(is_sum and abs(last) > 2 * above.abs().max())
    return is_summary


def _is_remark(filled: Row) -> bool:
    return not filled or (len(filled) == 1 and is_word(filled[0])) or _is_signed(filled)


def _opens_footnotes(filled: Row) -> bool:
    return not filled or filled[0].lower().startswith(_REMARKS) or _is_signed(filled)


def _is_signed(filled: Row) -> bool:
    return bool(_SIGNATURE.match(fold_name(filled[0])))


def _start_of_summary(rows: Sequence[Row]) -> int:
    """Return where the closing run of totals and statistics starts, or else the length."""
    filled = [at for at, row in enumerate(rows) if row]
    run: list[int] = []
    while filled and _is_summary(rows[filled[-1]], [rows[at] for at in filled[:-1]]):
        run.append(filled.pop())
    if len(run) > 1 and _label(rows[run[-1]]) in _PLACES and _label(rows[run[-2]]) in _TOTALS:
        run.pop()
    is_sure = len(run) > 1 or any(_label(rows[at]) in _TOTALS for at in run)
    return run[-1] if is_sure else len(rows)


def _label(filled: Row) -> str:
    return re.sub(r"[:.%()]", "", fold_name(filled[0]))


def _is_labelled(filled: Row) -> bool:
    """Return whether a row is a statistic's name and then numbers."""
    label, rest = _label(filled), filled[1:]
    return (
        label in _TOTALS | _STATISTICS and any(map(is_value, rest)) and not any(map(is_word, rest))
    )


def _is_summary(filled: Row, above: Sequence[Row]) -> bool:
    if not _is_labelled(filled) or len(above) < 2 or any(filled[0] in row for row in above):
        return False
    return _label(filled) != "total" or not _is_like_data(filled, above)  # it is also a brand


def _is_like_data(filled: Row, above: Sequence[Row]) -> bool:
    """Return whether a full row's numbers are neither large enough for sums, nor the means."""
    rows = [row for row in above if len(row) == len(filled) and any(map(is_value, row))]
    if 2 * len(rows) <= len(above):
        return False
    numbers = np.array([[to_number(c, proven_mark(c) or ".") for c in r] for r in [*rows, filled]])
    numbers = numbers[:, (numbers >= 0).all(axis=0)]
    terms, last = numbers[:-1], numbers[-1]
    are_small = (last <= terms.max(axis=0)) | (2 * last < terms.sum(axis=0))
    return bool(are_small.all() and not np.allclose(last, terms.mean(axis=0), 10 * ROUNDING))
