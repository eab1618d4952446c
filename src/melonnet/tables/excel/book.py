"""What the readers of the workbook formats have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from melonnet.messages import mark
from melonnet.tables.sheet import Cells, Merged

DAMAGED = mark("it is damaged, or no workbook ({error}).")
PROTECTED = mark("it is protected by a password. Save a copy without one.")


class Uncomputed(float):
    """A formula that was saved without its value. It is an error only within the table."""

    address: str


class Sheet(NamedTuple):
    name: str
    cells: Cells  # from A1
    used_shape: tuple[int, int]  # without the blank rows above and the blank columns to the left
    merged: Merged = ()
    hidden: Sequence[range] = ()  # rows, from 1
    has_uncomputed: bool = False


class Book(Protocol):
    """An open workbook."""

    format: str
    is_visible: dict[str, bool]  # for each worksheet's name, in order

    def load(self, name: str) -> Sheet: ...
