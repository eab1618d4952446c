"""Inferring the types of a file's columns, and converting their cells."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from melonnet.cells.distinct import ColumnLocation
from melonnet.cells.infer import TypedColumn, read_column
from melonnet.cells.names import find_column, match_names
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import as_text
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.tables.layout.header import is_word
from melonnet.tables.raw import RawTable, ReadRequest
from melonnet.tables.threads import map_columns
from melonnet.text import prose

_TEXT = Reading("text")
_IF_HEADER = mark("If row {row} is part of the header, give the header's last row with {option}.")


class ColumnTyper:
    """Types the blocks of one file, holding each to the readings of the earlier ones."""

    def __init__(self, request: ReadRequest, names: list[str]) -> None:
        self._names = names
        self._whole = request.block_rows is None
        known = request.known or {}
        self._stored = {name: known[match] for name, match in match_names(names, known).items()}
        self._new = set(names) - set(self._stored)
        self._optional = set() if request.known is None else self._new
        self._stored |= {find_column(names, str(wanted)): _TEXT for wanted in request.text}
        self._orders: dict[str, dict[str, Any]] = {name: {} for name in names}  # of dates' parts
        self._is_first = True

    def columns(self, raw: RawTable) -> dict[str, TypedColumn]:
        typed = map_columns(partial(self._column, raw), self._names, len(raw.rows))
        self._is_first = False
        return dict(zip(self._names, typed, strict=True))

    def _column(self, raw: RawTable, name: str) -> TypedColumn:
        stored, location = self._stored.get(name), ColumnLocation(name, raw.rows)
        stored = stored or (_TEXT if name in raw.categories else None)
        values = raw.values[name]
        if stored and (stored.kind != "number" or stored.unit == "%"):
            values = raw.as_written(name)
        conventions = replace(raw.conventions, is_new=name in self._new, **self._orders[name])
        try:
            typed, reading, note = read_column(values, location, stored, conventions)
        except (MelonError, TypeError) as error:
            if name not in self._optional:
                raise MelonError(prose([str(error), *self._advice(raw, values)])) from error
            typed, reading, note = read_column(
                raw.as_written(name).astype("string"), location, _TEXT
            )
        if reading.kind == "number":
            if values.dtype.kind == "f" and not stored and _has_fractions(typed):
                reading = replace(reading, decimal=raw.conventions.plain_mark or ".")
            typed = _normalised(typed) if self._whole else typed.astype(float)
        if not self._whole and typed.notna().any():
            self._remember(name, reading, stored)
        return TypedColumn(typed, reading, None if name in self._optional else note)

    def _remember(self, name: str, reading: Reading, stored: Reading | None) -> None:
        self._stored[name] = reading
        if reading.dayfirst is not None:
            self._orders[name]["dayfirst"] = reading.dayfirst
        # What the model alone remembers must not overrule a later block's cells.
        if reading.yearfirst not in (None, stored and stored.yearfirst):
            self._orders[name]["yearfirst"] = reading.yearfirst

    def _advice(self, raw: RawTable, values: pd.Series) -> list[str]:
        """Return advice on the header option, if the first row is all words and the last isn't."""
        if not self._is_first or len(values) < 2 or "header row" not in raw.facts:
            return []
        first = filter(None, (as_text(cell).strip() for cell in raw.values.iloc[0]))
        is_like_header = all(map(is_word, first)) and not is_word(as_text(values.iloc[-1]))
        return [tr(_IF_HEADER, row=raw.rows[0], option=option("header"))] if is_like_header else []


def _normalised(numbers: pd.Series) -> pd.Series:
    """Give whole numbers the same dtype from every format."""
    if numbers.dtype.kind != "f" or _has_fractions(numbers) or numbers.hasnans:
        return numbers
    return numbers.astype(np.int64) if numbers.abs().max() < 2**53 else numbers


def _has_fractions(values: pd.Series) -> bool:
    numbers = values.to_numpy()
    return any((part > np.floor(part)).any() for part in (numbers[:100], numbers))
