"""Finding the totals and footnotes under a table."""

from collections.abc import Sequence

from melonnet.tables.layout import Row, is_value, is_word
from melonnet.tables.names import fold

TAIL_ROWS = 50  # rows that a reader should show to `footer_length`
_TOTALS = {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "合计", "总计", "总和"}
_REMARKS = ("# ", "* ", "```", "source:", "note:", "notes:", "注：", "注:", "备注：", "数据来源")


def footer_length(tail: Sequence[Row]) -> int:
    """How many of a table's last rows, blank ones included, are no data. Usually 0."""
    rows = [[cell.strip() for cell in row if cell.strip()] for row in tail]
    if max(map(len, rows), default=0) < 2:  # in one column, any text may be data
        return 0
    remarks = len(rows)
    while _is_remark(rows[remarks - 1]):
        remarks -= 1
    # A lone word may be a row with gaps, unless a blank row or its own opening sets it apart.
    end = next((at for at in range(remarks, len(rows)) if _opens_footnotes(rows[at])), len(rows))
    if _is_total(rows[end - 1], [row for row in rows[: end - 1] if row]):
        end -= 1
    return len(rows) - end if any(rows[end:]) else 0


def footer_note(first_row: int) -> str:
    return f"Left out the totals or footnotes from row {first_row} on."


def _is_remark(filled: Row) -> bool:
    return not filled or (len(filled) == 1 and is_word(filled[0]))


def _opens_footnotes(filled: Row) -> bool:
    return not filled or filled[0].lower().startswith(_REMARKS)


def _is_total(filled: Row, above: Sequence[Row]) -> bool:
    label = fold(filled[0]).rstrip(":")
    if label not in _TOTALS or len(above) < 2 or any(filled[0] in row for row in above):
        return False
    return any(map(is_value, filled[1:])) and not any(map(is_word, filled[1:]))
