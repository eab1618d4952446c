"""How large a table may be. Each limit is checked before the memory that it guards is spent."""

from melonnet.errors import MelonError

MEGABYTE = 10**6

FILE_BYTES = 2_000 * MEGABYTE  # of a file that is read whole; reading in blocks has no limit
COLUMNS = 20_000
ROW_LENGTH = 4_000_000
WORKBOOK_BYTES = 500 * MEGABYTE  # once unpacked
SHEET_CELLS = 20_000_000  # from A1 to the last cell in use, blank ones too
PARQUET_CELLS = 500_000_000  # of a file that is read whole


def check(amount: int, limit: int, what: str, advice: str) -> None:
    """Refuse an `amount` of `what` that is over its limit."""
    if amount > limit:
        raise MelonError(f"it has {amount:,} {what}, and the limit is {limit:,}. {advice}")


def check_sheet(cells: int) -> None:
    advice = "Delete what lies outside the table, or save it as CSV."
    check(cells, SHEET_CELLS, "cells from A1 to the last in use", advice)


def check_columns(count: int) -> None:
    check(count, COLUMNS, "columns", "Each example should be a row, and each input a column.")
