"""Headers of two rows, in which a group's name is merged over its columns' own names.

    No.   inlet         outlet
          T      P      T      P

A merged cell is saved as its text and then blanks, in a workbook and in CSV alike.
"""

from collections.abc import Sequence
from itertools import zip_longest


def join_tiers(
    upper: Sequence[str], lower: Sequence[str], body: Sequence[Sequence[str]], are_words: bool
) -> list[str] | None:
    """Names such as "inlet T", or None unless the two rows fill in each other's blanks.

    Unless the lower row's cells `are_words`, it may be data with gaps, and must fit more closely.
    """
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
    return names if are_words or is_exact else None
