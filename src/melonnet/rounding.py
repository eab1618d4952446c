"""Rounding numbers for people to read."""

import math


def half_up(value: float) -> float:
    """Nudge a value so that a tie rounds away from zero, as by hand, and not to even."""
    return value * (1 + 1e-15)


def format_number(value: float, digits: int = 4) -> str:
    """Format a value with so many significant figures, or as a whole number if that has more."""
    if math.isnan(value):
        return "-"
    is_whole = 10 ** (digits - 1) - 0.05 <= abs(value) < 1e12
    return format(half_up(value), ",.0f" if is_whole else f"z#.{digits}g")
