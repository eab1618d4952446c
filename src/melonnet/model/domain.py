"""Which combinations of inputs make sense, so that a search of them can keep to those."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tie:
    """A weighted sum of columns that stayed from `least` to `most` in training.

    If `logarithmic`, it is their product, with the coefficients as powers.
    """

    columns: tuple[str, ...]
    coefficients: tuple[float, ...]
    least: float  # −∞ if the sum only had an upper limit
    most: float
    logarithmic: bool = False

    @property
    def is_upper_limit(self) -> bool:
        return self.least == -math.inf

    @property
    def is_mixture(self) -> bool:
        return set(self.coefficients) == {1} and not (self.logarithmic or self.is_upper_limit)


@dataclass(frozen=True)
class Combinations:
    """Columns that only took certain values together, such as a weekday and a weekend flag."""

    columns: tuple[str, ...]
    values: tuple[tuple[float, ...], ...]  # a category is its level's position


@dataclass(frozen=True)
class Domain:
    whole: tuple[str, ...] = ()  # the columns that held only whole numbers
    ties: tuple[Tie, ...] = ()
    # Each column's range, in order, only if the encoder scales nothing and so knows none.
    least: tuple[float, ...] = ()
    most: tuple[float, ...] = ()
    combinations: tuple[Combinations, ...] = ()
    factors: tuple[str, ...] = ()  # those of `whole` that were levels in a designed experiment
    # Each numeric target's extremes.
    least_measured: tuple[float, ...] = ()
    most_measured: tuple[float, ...] = ()
    # And how far short of those the model's predictions for the most extreme rows fell.
    short_of_least: tuple[float, ...] = ()
    short_of_most: tuple[float, ...] = ()
