"""Numbers and names as a page spells them."""

import math
from collections.abc import Callable, Sequence

from melonnet.messages import ntr, tr
from melonnet.rounding import format_number, half_up
from melonnet.text import commas, display_width, label


def number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return _signed(format_number(value, 3) if value else "0")


def decimal(value: float) -> str:
    """A score for which 1 is perfect, and isn't reached by rounding."""
    if not abs(value) < 100:
        return number(value)
    return "> 0.999" if 0.9995 <= value < 1 else _signed(f"{half_up(value):z.3f}")


def percent(share: float) -> str:
    if math.isnan(share):
        return "–"
    if 0.9995 <= share < 1:
        return tr("over 99.9%")
    return tr("under 0.1%") if 0 < share < 0.0005 else f"{half_up(share):.{int(0 < share < 1)}%}"


def interval(low: float, high: float, spelling: Callable[[float], str] = number) -> str:
    if not math.isfinite(low):
        return ""
    first, last = spelling(low), spelling(high)
    return first if first == last else tr("{low} to {high}", low=first, high=last)


def count_rows(count: int) -> str:
    return ntr("{count:,} row", "{count:,} rows", count)


def count_columns(count: int) -> str:
    return ntr("{count:,} column", "{count:,} columns", count)


def named(name: str) -> str:
    """A user's name for something, set apart from the sentence around it."""
    return f"“{short(name, 48)}”"


def series(items: Sequence[str], most: int = 3) -> str:
    """As in "a, b and c", or "a, b, c and 4 more"."""
    if len(items) > most:
        items = [*items[:most], tr("{count:,} more", count=len(items) - most)]
    *first, last = items
    return tr("{first} and {last}", first=commas(first), last=last) if first else last


def short(name: str, room: int = 24) -> str:
    """A name that fits in `room` Latin letters, of which a Chinese character takes two."""
    if (width := display_width(name)) > room:
        kept = max(room * len(name) // width - 1, 2)
        tail = kept // 3  # long names often differ only in how they end
        name = name[: kept - tail] + "…" + name[len(name) - tail :]
    return label(name, room)


def _signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text
