"""Keeping a column of numbers to one unit: percent, or a currency."""

import re

import numpy as np
from numpy.typing import NDArray

from melonnet.cells.distinct import DistinctCells
from melonnet.cells.numbers import CURRENCY
from melonnet.errors import MelonError
from melonnet.messages import mark
from melonnet.text import narrow

_UNIT = re.compile(f"%|{CURRENCY}")
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
_SIGNS |= dict.fromkeys(["CNY", "RMB", "元", "JPY"], "¥")

_AMONG_CURRENCIES = mark(
    "The column {name} has {cells}, among amounts in another currency. Write them all in one unit."
)
_AMONG_RATES = mark("The column {name} has {cells}, among percentages. Write them all in one unit.")
_NOT_IN_UNIT = mark(
    "The column {name} has {cells}, but in training it was in {unit}. Write them all in that unit."
)
_NOT_PLAIN = mark(
    "The column {name} has {cells}, but in training it held plain numbers. "
    "Write them as they were written then, without %."
)


def find_unit(column: DistinctCells, numbers: NDArray[np.float64], known: str | None) -> str | None:
    """Return the column's unit. Refuse euros among dollars, and a bare 15 among percentages.

    A currency's sign may be left off or put on, as a workbook keeps it in a cell's format.
    """
    if np.isnan(numbers).any() or not (known == "%" or _UNIT.search(narrow("".join(column.texts)))):
        return known
    units = np.array([_unit_of(cell) for cell in column.cells])
    signed, counts = units != "", column.counts()
    unit = known or str(max(sorted(set(units[signed])), key=lambda u: counts[units == u].sum()))
    if known == "" and "%" in units:
        raise MelonError(column.describe(units == "%", _NOT_PLAIN))
    unusual = signed & (units != unit)
    if unit == "%":
        # A workbook holds 150% as the number 1.5.
        is_spelt = np.array([not known or isinstance(cell, str) for cell in column.cells])
        unusual |= ~signed & is_spelt & (abs(numbers) > 1)
    if unusual.any():
        problem = _NOT_IN_UNIT if known else _AMONG_RATES if unit == "%" else _AMONG_CURRENCIES
        raise MelonError(column.describe(unusual, problem, unit=unit))
    return unit


def _unit_of(cell: object) -> str:
    found = _UNIT.search(narrow(cell)) if isinstance(cell, str) else None
    return _SIGNS.get(found[0], found[0]) if found else ""
