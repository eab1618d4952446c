"""Numbers as people write them: 1,234.5 and 1.234,5, 12%, $5, (40)."""

import math
import re
from collections.abc import Iterable

from melonnet.cells.spelling import VALUE_GAPS
from melonnet.text import narrow

OTHER_MARK = {".": ",", ",": "."}

CURRENCY = r"(?:[A-Z]{1,2}\$|[$€£¥₹₩₽₺元]|USD|EUR|GBP|CNY|RMB|CHF|JPY)"
_MYRIADS = {"万": 4, "亿": 8}  # powers of ten
# Too long for a float or a spreadsheet to keep: a card's or an identity number, which may end in X.
LONG_CODE = re.compile(r"[0-9]{16,}[Xx]?")
_GROUPED = re.compile(r"\D{0,4}(?:[1-9]\d{0,2}(\.\d{3})?|0)\D{0,4}")
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)


def _grammar(decimal: str) -> re.Pattern[str]:
    group = f"[{OTHER_MARK[decimal]} ']"
    western = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    indian = r"[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else "(?!)"
    return re.compile(
        rf"(?P<sign>[-+]?)\ ?(?:{CURRENCY}\ ?(?P<late_sign>-?))?"
        rf"(?=[{decimal}]?\d)(?P<whole>\d*|{western}|{indian})(?:[{decimal}](?P<fraction>\d*))?"
        r"(?:[eE](?P<exponent>[-+]?\d{1,4}))?(?P<end_sign>-?)"
        rf"\ ?(?:(?P<percent>%)|(?P<myriads>[万亿])?{CURRENCY}?)"
    )


_GRAMMARS = {mark: _grammar(mark) for mark in OTHER_MARK}
_UNGROUP = str.maketrans("", "", "., '")


def to_number(text: str, decimal: str) -> float:
    """Return the number that stripped text spells with this decimal mark, or else NaN."""
    text = narrow(text)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    parts = _GRAMMARS[decimal].fullmatch(text)
    if parts is None:
        return float(text.replace("∞", "inf")) if _INFINITY.fullmatch(text) else math.nan
    sign = parts["sign"] + (parts["late_sign"] or "") + parts["end_sign"]
    if len(sign) > 1:
        return math.nan
    # Shifting the exponent keeps 7% exactly 0.07, which dividing would not always do.
    exponent = int(parts["exponent"] or 0) - (2 if parts["percent"] else 0)
    exponent += _MYRIADS.get(parts["myriads"], 0)
    return float(f"{sign}{parts['whole'].translate(_UNGROUP)}.{parts['fraction'] or 0}e{exponent}")


def is_number(text: str) -> bool:
    return any(not math.isnan(to_number(text, mark)) for mark in OTHER_MARK)


def proven_mark(text: str) -> str | None:
    """Return the only decimal mark that makes the text a number: "," for 1,5; None for 1,500."""
    fits = [mark for mark in OTHER_MARK if not math.isnan(to_number(text, mark))]
    return fits[0] if len(fits) == 1 else None


def may_be_grouped(cells: Iterable[str]) -> bool:
    """Return whether a point may mark thousands in these cells, as in 950, 1.200 and 12.500."""
    found = [_GROUPED.fullmatch(cell) for cell in cells if cell.lower() not in VALUE_GAPS]
    return len({bool(match[1]) for match in found if match}) == 2 and all(found)


def marks_in(text: str) -> str:
    """Return which of the point and the comma the text holds."""
    text = narrow(text)
    return "." * ("." in text) + "," * ("," in text)
