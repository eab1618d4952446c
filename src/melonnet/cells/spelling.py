"""How single cells are spelt: gaps, truth values, and any cell as text."""

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

# fmt: off
GAPS = frozenset({
    "", "?", "？", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n",
    "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!",
})
# Among words these may be real categories, so they are gaps only among numbers, dates and flags.
VALUE_GAPS = GAPS | {
    "none", "nil", "missing", "unknown", "n.a", "(blank)", "(null)", "无", "缺失", "未知",
    "-", "--", "---", "–", "—", "——", "－", ".", "..", "...", "/", "／", "\\", "??",
}
# fmt: on
TRUTH = {"true": True, "false": False}

Missing = str | float | Iterable[str | float] | None  # as a user gives it

NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating)
_OTHER_TYPES = (np.bool_, np.datetime64, dt.date, dt.time, dt.timedelta, bytes)
CELL_TYPES = (str, *NUMBER_TYPES, *_OTHER_TYPES)


def as_text(cell: object) -> str:
    """Return a cell as a person would type it, so that 3 and 3.0 are both "3"."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 1e16:
        return str(int(cell))
    if isinstance(cell, dt.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)


def missing_words(given: Missing) -> tuple[str, ...] | None:
    """Return the values that are gaps as lower-case words. "none" gives an empty tuple."""
    if given is None:
        return None
    if isinstance(given, str) and given == "none":
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(as_text(value).strip().lower() for value in several)
