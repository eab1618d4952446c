"""A table's columns to a compact matrix, in the same way for training and ever after."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from melonnet.blocks import each, totals
from melonnet.cells.infer import infer, kind_of, parse
from melonnet.cells.names import match_names
from melonnet.cells.readings import Reading
from melonnet.choices import Preprocess
from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.frames import Tabular, cells_by_row, column_at, header, lone_row, names_of
from melonnet.encoding.missing import (
    Codes,
    completed,
    describe_gaps,
    may_hold_codes,
    spell_code,
)
from melonnet.encoding.plain import PlainNumbers
from melonnet.encoding.statistics import as_floats
from melonnet.encoding.table_codes import find_table_codes
from melonnet.encoding.unusual_cells import UnusualCells
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.text import listed, quoted

C = TypeVar("C", NumberColumn, TextColumn)
IsPersonal = Callable[[str, pd.Series], bool]  # of a column's name and its typed cells

_LEVELS_PER_COLUMN, _LEVELS_IN_ALL, _LEVELS_AT_LEAST = 500, 2000, 20
# So few cells are quicker to take one by one than pandas is to hand over a column, or an array.
_MAX_ROWS_BY_CELL, _MAX_NUMBERS_BY_CELL = 100, 40
_MIN_COLUMN_SHARE_BY_CELL = 0.1  # as a share of all: so few are quicker to ask pandas for
_ABSENT = -1  # the position of a column that a table lacks
_REPEATED_NAMES = mark("More than one column is named {names}. Rename or drop one.")
_WRONG_WIDTH = mark("X has {found} features, but MelonNet is expecting {ours} features as input.")
_NOT_NUMERIC = mark(
    "With {option}, every cell must be a finite number, but the column {name} isn't numeric."
)
_NOT_FINITE = mark(
    "With {option}, every cell must be a finite number, but {name} has NaN or infinity "
    "in row {row}."
)


@dataclass(frozen=True)
class Encoder:
    columns: tuple[Column, ...]
    named: bool  # whether the names are the user's; if not, new columns match by position
    preprocess: Preprocess
    hashes_others: bool = True  # see `hash_others`; format 1's fingerprints were made without

    @classmethod
    def learn(
        cls,
        table: Tabular,
        preprocess: Preprocess,
        readings: Mapping[str, Reading] | None = None,
        missing: tuple[str, ...] | None = None,
        established: Codes = (),
        ends: Mapping[str, NDArray[np.float64]] | None = None,
        is_personal: IsPersonal | None = None,
    ) -> "Encoder":
        """Learn how to encode a table. `readings` are those of columns read from a file.

        `missing` are more cells that are gaps; if it is empty, no codes are looked for either.
        `established` are codes that were found in the targets. If the table is a sample, `ends`
        are the `outermost` values of some columns in the whole. No value is stored of a column
        that `is_personal`, unless it is among the `readings`, whose reader has decided on it.
        """
        names, named, readings = names_of(table), header(table) is not None, readings or {}
        _refuse_repeats(names)
        number = Reading("number")
        if preprocess is None:
            plain = [NumberColumn(name, readings.get(name, number)) for name in names]
            return cls(tuple(plain), named, None)

        learned: dict[str, Column] = {}
        texts, numbers, typed = [], [], []
        for position, name in enumerate(names):
            cells, reading = column_at(table, position), readings.get(name)
            if reading and missing:
                reading = replace(reading, missing=tuple(sorted({*reading.missing, *missing})))
            cells, reading = (
                (parse(cells, reading, name), reading) if reading else infer(cells, name, missing)
            )
            typed.append(cells)
            if is_personal and name not in readings and is_personal(name, cells):
                if reading.kind != "text":
                    reading = Reading("text", missing=reading.missing)
                learned[name] = TextColumn.learn(name, reading, parse(cells, reading, name), most=0)
            elif reading.kind == "text":
                texts.append((name, reading, cells))
            elif reading.kind == "number" and missing != ():
                numbers.append((name, reading, cells))
            else:
                learned[name] = NumberColumn.learn(name, reading, cells)
        values = [completed(cells.to_numpy(), (ends or {}).get(name)) for name, _, cells in numbers]
        found = find_table_codes(values, typed, established)
        for (name, reading, cells), codes in zip(numbers, found, strict=True):
            gaps = tuple(sorted({*codes, *reading.number_gaps}))
            learned[name] = NumberColumn.learn(name, reading, cells, gaps, len(numbers))
        # Columns with few levels go first, and leave the rest of their allowance to the others.
        allowance = _LEVELS_IN_ALL
        for done, text in enumerate(sorted(texts, key=lambda text: text[2].nunique())):
            most = np.clip(allowance // (len(texts) - done), _LEVELS_AT_LEAST, _LEVELS_PER_COLUMN)
            column = learned[text[0]] = TextColumn.learn(*text, most=int(most))
            allowance -= len(column.levels)
        return cls(tuple(learned[name] for name in names), named, preprocess)

    @classmethod
    def learn_unscaled(
        cls, table: Tabular, missing: tuple[str, ...] | None, is_personal: IsPersonal | None = None
    ) -> "Encoder":
        """Learn a "standard" encoding, but leave a table of only numbers in its own units."""
        is_plain = isinstance(table, np.ndarray) and not missing and np.isfinite(table).all()
        if is_plain and not may_hold_codes(table):
            return replace(cls.learn(table, None), preprocess="standard")
        encoder = cls.learn(table, "standard", missing=missing, is_personal=is_personal)
        numbers = [
            NumberColumn(c.name, c.reading, c.gaps, missing=c.missing, blank=c.blank)
            for c in encoder.columns
            if isinstance(c, NumberColumn) and c.reading.kind != "date"
        ]
        are_all = len(numbers) == len(encoder.columns)
        return replace(encoder, columns=tuple(numbers)) if are_all else encoder

    def tallied(self, blocks: Iterable[Tabular]) -> "Encoder":
        """Return the same encoding, with the counts and ranges of a larger table's blocks."""
        tallies: list[Any] = totals(
            lambda block: (column.tally(cells) for column, cells in self.cells(block)), blocks
        )
        columns = zip(self.columns, tallies, strict=True)
        return replace(self, columns=tuple(column.with_tally(tally) for column, tally in columns))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def readings(self) -> dict[str, Reading]:
        """How to read each column from another file. A blank column is read as text."""
        return {c.name: Reading("text") if c.blank else c.reading for c in self.columns}

    @property
    def needed(self) -> list[str]:
        """The columns that new rows must have: all but those that were blank in training."""
        return [column.name for column in self.columns if not column.blank]

    @property
    def is_unscaled(self) -> bool:
        return all(isinstance(c, NumberColumn) and c.most == np.inf for c in self.columns)

    @cached_property
    def codes(self) -> Codes:
        """The numbers that are gaps in any column."""
        numbers = (column for column in self.columns if isinstance(column, NumberColumn))
        return tuple(sorted({code for column in numbers for code in column.missing}))

    @property
    def width(self) -> int:
        """The number of channels."""
        return self.starts[-1]

    def covering(self, table: Tabular, finds_codes: bool = False) -> "Encoder":
        """Return the same encoding, with ranges that take in more training rows."""
        if self.preprocess is None:
            return self
        known = self._plain.within_range(table, self._positions(table))
        some = [
            c
            for at, c in enumerate(self.columns)
            if isinstance(c, NumberColumn) and at not in known
        ]
        wider = {c.name: c.covering(cells, finds_codes) for c, cells in self._cells_of(some, table)}
        columns = tuple(wider.get(column.name, column) for column in self.columns)
        return replace(self, columns=columns) if wider else self

    def new_categories(self, table: Tabular) -> Iterator[UnusualCells]:
        """Yield the cells of more training rows whose category has no input, even a pooled one."""
        closed = [c for c in self.columns if isinstance(c, TextColumn) and not c.rare]
        for column, cells in self._cells_of(closed, table):
            if (unusual := column.channels(cells, False)[1]["unseen"]).any():
                yield UnusualCells.among("unseen", column, cells, unusual)

    def describe_codes(self, blocks: Iterable[Tabular]) -> list[str]:
        """Return a note for each code that was found in the training table's blocks."""
        coded = [c for c in self.columns if isinstance(c, NumberColumn) and c.missing]

        def found(block: Tabular) -> set[tuple[str, float]]:
            return {
                (column.name, code)
                for column, cells in self._cells_of(coded, block)
                for code in np.array(column.missing)[np.isin(column.missing, as_floats(cells))]
            }

        held, holders = set().union(*each(found, blocks if coded else [])), defaultdict(list)
        for column in coded:
            for code in (code for code in column.missing if (column.name, code) in held):
                holders[spell_code(code)].append(column.name)
        return [describe_gaps(code, names) for code, names in holders.items()]

    def hash_others(self, table: Tabular) -> NDArray[np.uint64] | None:
        """Return a hash for each row of the text that its channels lose by pooling rare levels."""
        pools = [c for c in self.columns if isinstance(c, TextColumn) and c.rare]
        if not (pools and self.hashes_others):
            return None
        hashes = np.zeros(len(table), np.uint64)
        for column, cells in self._cells_of(pools, table):
            hashes = hashes * np.uint64(1_000_003) + column.hash_others(cells)
        return hashes

    def apply(self, table: Tabular, dtype: DTypeLike) -> tuple[NDArray[Any], list[UnusualCells]]:
        """Return the table's channels (rows, width), and its unusual cells."""
        if self.preprocess is None:
            return self._as_given(table, dtype), []
        matrix, unusual_cells = np.empty((len(table), self.width), dtype), list[UnusualCells]()
        positions = self._positions(table)
        left = self._plain.fill(matrix, table, positions)
        are_many_left = len(left) > _MIN_COLUMN_SHARE_BY_CELL * len(self.columns)
        few = cells_by_row(table) if are_many_left and len(table) <= _MAX_ROWS_BY_CELL else []
        for number in left:
            column, position, at = self.columns[number], positions[number], self.starts[number]
            usual = [column.usual_channel(row[position]) for row in few]
            if usual and None not in usual:
                matrix[:, at] = usual
                continue
            cells = _read(column, table, position)
            channels, unusual = column.channels(cells, bounded=self.preprocess == "auto")
            for offset, channel in enumerate(channels):
                matrix[:, at + offset] = channel
            for kind, rows in unusual.items():
                if np.count_nonzero(rows):
                    unusual_cells.append(UnusualCells.among(kind, column, cells, rows))
        return matrix, unusual_cells

    def usual_row(self, X: Any) -> NDArray[np.float64] | None:
        """Encode a single row quickly. Return None if X is more, or has an unusual cell."""
        is_wide = self._plain.are_all and len(self.columns) > _MAX_NUMBERS_BY_CELL
        by_cell = self.named and self.preprocess and not (is_wide and isinstance(X, pd.DataFrame))
        row = lone_row(X) if by_cell else None
        if row is None:
            return None
        usual = [c.usual_channel(row[c.name]) if c.name in row else None for c in self.columns]
        return None if None in usual else np.array([usual], float)

    def cells(self, table: Tabular) -> Iterator[tuple[Column, pd.Series]]:
        """Yield each column with its cells in `table`, read as they were in training."""
        for column, position in zip(self.columns, self._positions(table), strict=True):
            yield column, _read(column, table, position)

    @cached_property
    def _plain(self) -> PlainNumbers:
        return PlainNumbers(self.columns, self.starts, self.codes)

    @cached_property
    def starts(self) -> list[int]:
        """Each column's first channel, and then the number of channels."""
        return list(accumulate((column.width for column in self.columns), initial=0))

    def _cells_of(self, some: list[C], table: Tabular) -> Iterator[tuple[C, pd.Series]]:
        positions = dict(zip(self.names, self._positions(table), strict=True)) if some else {}
        return ((column, _read(column, table, positions[column.name])) for column in some)

    def _positions(self, table: Tabular) -> Sequence[int]:
        given = header(table, self.names) if self.named else None
        if given is None:
            if table.shape[1] != len(self.columns):
                raise MelonError(tr(_WRONG_WIDTH, found=table.shape[1], ours=len(self.columns)))
            return range(table.shape[1])
        if given == self.names:
            return range(len(given))
        matches = match_names(given, self.names)
        _refuse_repeats([matches[name] for name in given if name in matches])
        found = {matches[name]: at for at, name in enumerate(given) if name in matches}
        if missing := [name for name in self.needed if name not in found]:
            raise MelonError(
                ntr(
                    "The table lacks the model's column {names}.",
                    "The table lacks the model's columns {names}.",
                    len(missing),
                    names=listed(missing),
                )
            )
        return [found.get(name, _ABSENT) for name in self.names]

    def _as_given(self, table: Tabular, dtype: DTypeLike) -> NDArray[Any]:
        if not isinstance(table, np.ndarray) and self._plain.are_all:
            values = self._plain.values(table, self._positions(table))
            table = table if values is None else values
        if not isinstance(table, np.ndarray) or table.shape[1] != len(self.columns):
            matrix = np.empty((len(table), len(self.columns)), dtype)
            for at, position in enumerate(self._positions(table)):
                name = self.columns[at].name
                cells, reading = infer(column_at(table, position), name)
                if reading.kind in ("text", "date"):
                    raise MelonError(
                        tr(_NOT_NUMERIC, option=option("preprocess", None), name=quoted(name))
                    )
                matrix[:, at] = cells
            table = matrix
        matrix = np.ascontiguousarray(table, dtype)
        if np.count_nonzero(np.isfinite(matrix)) < matrix.size:  # quicker than `all`
            row, at = np.argwhere(~np.isfinite(matrix))[0]
            plain, name = option("preprocess", None), quoted(self.columns[at].name)
            raise MelonError(tr(_NOT_FINITE, option=plain, name=name, row=row + 1))
        return matrix


def _read(column: Column, table: Tabular, position: int) -> pd.Series:
    reading, name = column.reading, column.name
    if not column.blank:
        return parse(column_at(table, position), reading, name)
    # Nothing was learned of a blank column, so whatever doesn't fit it is one more gap.
    if position != _ABSENT:
        cells = column_at(table, position)
        with suppress(MelonError, TypeError):
            kinds = cells.astype(object).map(kind_of, na_action="ignore")
            return parse(cells.where(kinds.isin([reading.kind, "boolean"])), reading, name)
    return parse(pd.Series(None, range(len(table)), object), reading, name)


def _refuse_repeats(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MelonError(tr(_REPEATED_NAMES, names=listed(repeated)))
