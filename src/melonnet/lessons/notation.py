"""Format numbers and sums as one would write them by hand."""

from collections.abc import Iterable, Sequence

from melonnet.messages import ntr, tr
from melonnet.rounding import half_up

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MOST_WRITTEN = 24


def fixed(value: float) -> str:
    """Format to four decimals, or to six if four would all but hide the number."""
    places = 6 if 0 < abs(value) < 0.001 else 4
    return f"{half_up(value):z.{places}f}".replace("-", "−")


def num(value: float) -> str:
    """Format to four decimals with no trailing zeros, or a small number to three digits."""
    if value and not 0.01 <= abs(value) < 1e7:
        return f"{half_up(value):.3g}".replace("-", "−")
    return fixed(value).rstrip("0").rstrip(".")


def factor(value: float) -> str:
    """Format a number that follows an operator: in brackets, if it is negative."""
    return f"({num(value)})" if value < 0 else num(value)


def product(*values: float) -> str:
    return " × ".join(map(factor, values))


def sum_of_products(weights: Iterable[float], values: Iterable[float]) -> str:
    """Write out every term of a short sum, or the first nonzero terms of a longer one."""
    terms = list(zip(weights, values, strict=True))
    if len(terms) > 4:
        terms = [term for term in terms if term[1]]
    return " + ".join(abridged([product(*term) for term in terms], _MOST_WRITTEN, "…")) or "0"


def vector(values: Iterable[float], most: int = _MOST_WRITTEN) -> str:
    entries = abridged(list(map(num, values)), most, "…")
    return entries[0] if len(entries) == 1 else f"({', '.join(entries)})"


def sym(letter: str, *positions: int) -> str:
    """Return a symbol such as w₁₂, for positions that count from 0."""
    numbers = [str(position + 1) for position in positions]
    return letter + ("," if max(positions) >= 9 else "").join(numbers).translate(_SUBSCRIPTS)


def counted(count: int, unit: str) -> str:
    """Return a count with its translated noun, such as "3 epochs"."""
    return {
        "row": ntr("{count:,} row", "{count:,} rows", count),
        "input": ntr("{count:,} input", "{count:,} inputs", count),
        "unit": ntr("{count:,} hidden unit", "{count:,} hidden units", count),
        "epoch": ntr("{count:,} epoch", "{count:,} epochs", count),
        "update": ntr("{count:,} update", "{count:,} updates", count),
        "evaluation": ntr("{count:,} evaluation", "{count:,} evaluations", count),
        "seed": ntr("{count:,} seed", "{count:,} seeds", count),
        "start": ntr("{count:,} start", "{count:,} starts", count),
    }[unit]


def share(part: int, whole: int) -> str:
    """Return a table's cell for a part of a whole. A sentence words its own."""
    return tr("{part:,} of {whole:,}", part=part, whole=whole)


def abridged(items: Sequence[str], most: int, rest: str = "") -> list[str]:
    """Cut a list to `most` items, of which the last is `rest` or a count of those left out."""
    if len(items) <= most:
        return list(items)
    return [*items[: most - 1], rest or tr("… and {count:,} more", count=len(items) - most + 1)]
