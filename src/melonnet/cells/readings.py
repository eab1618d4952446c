"""How a column's cells are to be read, and the conventions of the file that holds it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from melonnet.cells.numbers import to_number
from melonnet.cells.spelling import GAPS, VALUE_GAPS
from melonnet.messages import mark

Kind = Literal["number", "boolean", "date", "text"]
_KINDS = mark("number"), mark("boolean"), mark("date"), mark("text")  # shown with `tr`


@dataclass(frozen=True)
class Reading:
    """How a column was read. A model keeps one for each column, to read new rows alike."""

    kind: Kind
    decimal: str | None = None  # None unless the column had a decimal or thousands mark
    grouped: bool = False  # whether the other mark was seen between thousands
    dayfirst: bool | None = None  # None unless a date's spelling depended on it
    yearfirst: bool | None = None  # None unless a date was like 24/01/15
    first_year: int = 1969  # of the hundred that two digits can mean
    unit: str | None = None  # "%", a currency, or "" for plain numbers that are no shares
    missing: tuple[str, ...] = ()  # more cells that the user said are gaps, in lower case
    na_is_gap: bool | None = None  # among text; if None, it is in an input but not in a target

    @property
    def gaps(self) -> frozenset[str]:
        """The spellings of a gap, in lower case."""
        usual = VALUE_GAPS if self.kind != "text" else GAPS
        return (usual - {"na"} if self.na_is_gap is False else usual).union(self.missing)

    @property
    def number_gaps(self) -> frozenset[float]:
        """The numbers among `missing`."""
        numbers = (to_number(word, "." if "." in word else ",") for word in self.missing)
        return frozenset(filter(math.isfinite, numbers))


@dataclass(frozen=True)
class Conventions:
    """The user's options and a file's habits, which settle cells that can be read in two ways."""

    decimal: str | None = None
    dayfirst: bool | None = None
    # The file's decimal mark, as far as it is known, for a cell like 1.234 and one like 1,234.
    decimal_given: Mapping[str, str] = field(default_factory=dict)
    # Whether 1.234 has a decimal point when nothing else speaks.
    presume_point: bool = True
    yearfirst: bool | None = None
    missing: tuple[str, ...] | None = None  # empty if the user said that there are no such codes
    is_new: bool = False  # whether a stored reading is still being learnt, and is not a model's

    @property
    def plain_mark(self) -> str | None:
        """The decimal mark of numbers that are written without thousands marks, if it is known."""
        return self.decimal or self.decimal_given.get(".", "." if self.presume_point else None)
