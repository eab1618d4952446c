"""What is learned of each input column, and how its cells then become channels of numbers."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.arrays import Array
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import as_text
from melonnet.encoding.missing import Codes, find_codes, without
from melonnet.encoding.spellings import find_stray_spellings
from melonnet.encoding.statistics import Extent, as_floats, tail_length

Floats = NDArray[np.float64]
# Past the bounds; none of the levels; a gap where training had none; a change in a constant.
UnusualKind = Literal["far", "unseen", "blank", "varied"]
Encoded = tuple[list[Floats], dict[UnusualKind, NDArray[np.bool_]]]  # channels, and unusual cells

REACH = 0.5  # how far past its training range a trend is followed, as a share of that range
_FAR_SHARE = 0.002  # of ordinary rows, that may lie past the end of some column's tail
_ROUNDING = 1e-7  # of float32, within which a constant is still the same
CYCLE_DAYS = {"day": 1.0, "week": 7.0, "year": 365.2425}
_MIN_ROWS_TO_STORE = 5  # rows, for a value to be stored, if it may be someone's name
_FEW_LEVELS = 50  # among more than these, any may be
_MIN_SINGLE_NAMES = 10  # likewise if this many are seen once, and fill most of the rows
_CELL_TYPES: dict[str, set[type]] = {"number": {int, float}, "boolean": {bool}}


@dataclass(frozen=True)
class NumberColumn:
    """Numbers, booleans as 0 and 1, or dates as days since 1970.

    Its first channel is (value − centre) / scale. Each of a date's cycles adds a sine and a cosine.
    """

    name: str
    reading: Reading
    gaps: int = 0
    centre: float = 0.0
    scale: float = 1.0
    least: float = -np.inf
    most: float = np.inf
    cycles: tuple[str, ...] = ()
    missing: Codes = ()  # values that are gaps
    blank: bool = False  # whether training had nothing but gaps
    tail: float = 0.0  # how far ordinary values may pass `most` or, if it is negative, `least`

    @classmethod
    def learn(
        cls, name: str, reading: Reading, cells: pd.Series, missing: Codes = (), columns: int = 1
    ) -> "NumberColumn":
        """`columns` is the table's width, since each column may make a row unusual."""
        values = without(as_floats(cells), missing)
        known = values[~np.isnan(values)]
        centre = float(np.median(known)) if len(known) else 0.0
        tail = tail_length(known, _FAR_SHARE / columns) if reading.kind == "number" else 0.0
        cycles = _cycles(known, reading)
        draft = cls(name, reading, centre=centre, cycles=cycles, missing=missing, tail=tail)
        return draft.with_tally(draft.tally(cells))

    def values(self, cells: pd.Series) -> Floats:
        return without(as_floats(cells), self.missing)

    def tally(self, cells: pd.Series) -> Extent:
        return Extent.of(self.values(cells), self.centre)

    def with_tally(self, extent: Extent) -> "NumberColumn":
        if not extent.count:
            return replace(self, gaps=extent.gaps, least=0.0, most=0.0, blank=True)
        least, most = extent.least, extent.most
        # A sample may have held none of a sparse column's values.
        centre = self.centre if least <= self.centre <= most else extent.mean
        scale = extent.std or abs(centre) or 1.0
        spanned = replace(self, centre=centre, scale=scale, least=least, most=most)
        return replace(spanned, gaps=extent.gaps, blank=False)

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles)

    @property
    def bounds(self) -> tuple[float, float]:
        """The limits past which a trend isn't followed."""
        margin = REACH * (self.most - self.least)
        return self.least - margin, self.most + margin

    @property
    def usual_range(self) -> tuple[float, float]:
        """The limits past which a value is far from anything in training."""
        low, high = self.bounds
        return min(low, self.least + self.tail), max(high, self.most + self.tail)

    def covering(self, cells: pd.Series, finds_codes: bool) -> "NumberColumn":
        """Return the same encoding, with ranges that take in more training rows."""
        ends = self.least, self.most
        values, new = np.append(self.values(cells), ends), Codes()
        if finds_codes and self.reading.kind == "number":
            new = tuple(code for code in find_codes(values) if code not in ends)
        known = values[~np.isnan(without(values, new))]
        wider = replace(self, least=float(known.min()), most=float(known.max()))
        blank = self.blank and len(known) == len(ends)
        return replace(wider, missing=(*self.missing, *new), blank=blank)

    def usual_channel(self, cell: Any) -> float | None:
        """Return the channel of a cell that needs no parsing and isn't unusual, or else None."""
        kinds, low, high, codes = self._usual
        if type(cell) in kinds and low <= cell <= high and cell not in codes:
            return (float(cell) - self.centre) / self.scale
        return np.nan if self.gaps and kinds and _is_gap(cell) else None

    @cached_property
    def _usual(self) -> tuple[set[type], float, float, set[float]]:
        kinds = set() if self.blank else _CELL_TYPES.get(self.reading.kind, set())
        low, high = np.nan_to_num(self.bounds).tolist()
        return kinds, low, high, {*self.missing, *self.reading.number_gaps}

    def channels(self, cells: pd.Series, bounded: bool) -> Encoded:
        """Encode the cells, and mark the unusual ones. `bounded` clips them to the bounds."""
        values, (low, high) = self.values(cells), self.bounds
        unusual: dict[UnusualKind, NDArray[np.bool_]] = (
            {} if self.gaps else {"blank": np.isnan(values)}
        )
        if low < high:
            lowest, highest = self.usual_range
            unusual["far"] = (values < lowest) | (values > highest)
        elif not self.blank:
            rounding = 0 if self.reading.kind == "date" else _ROUNDING * abs(low)
            unusual["varied"] = np.abs(values - low) > rounding
        angles = [2 * np.pi * (values / CYCLE_DAYS[cycle] % 1) for cycle in self.cycles]
        if bounded or low == high:  # nothing was learned of a constant, so it mustn't count now
            values = values.clip(low, high)
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return [(values - self.centre) / self.scale, *waves], unusual


@dataclass(frozen=True)
class TextColumn:
    """Categories. The one channel holds a level's position, or NaN for one never seen.

    After the levels come a code for the rare ones together, if `rare` counts any rows, and then
    one for a blank, if `gaps` does.
    """

    name: str
    reading: Reading
    gaps: int
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    rare: int
    aliases: tuple[tuple[str, str], ...] = ()  # stray spellings in training, with their levels

    @classmethod
    def learn(
        cls, name: str, reading: Reading, cells: pd.Series, most: int, keeps_rare: bool = False
    ) -> "TextColumn":
        """Keep the `most` commonest values. Of many, pool the rare ones unless `keeps_rare`."""
        counts: Counter[str] = Counter()
        found = cells.value_counts()
        for level, count in zip(found.index.tolist(), found.tolist(), strict=True):
            counts[_normalised(level)] += count
        strays = find_stray_spellings(counts)
        for stray, usual in strays.items():
            counts[usual] += counts.pop(stray)
        ranked = sorted(counts, key=lambda level: (-counts[level], level))
        seen_once = sum(count == 1 for count in counts.values())
        are_names = seen_once >= _MIN_SINGLE_NAMES and 2 * seen_once > counts.total()
        if are_names or (len(ranked) > _FEW_LEVELS and not keeps_rare):
            ranked = [level for level in ranked[:most] if counts[level] >= _MIN_ROWS_TO_STORE]
        levels = tuple(sorted(ranked[:most]))
        kept = tuple(counts[level] for level in levels)
        aliases = tuple(  # another case needs none
            (stray, usual)
            for stray, usual in sorted(strays.items())
            if usual in levels and stray.casefold() != usual.casefold()
        )
        gaps, rare = int(cells.isna().sum()), counts.total() - sum(kept)
        return cls(name, reading, gaps, levels, kept, rare, aliases)

    def without_levels(self) -> "TextColumn":
        """Return the column with all its rows pooled, so that it tells a network nothing."""
        return replace(self, levels=(), counts=(), rare=sum(self.code_counts), gaps=0, aliases=())

    def tally(self, cells: pd.Series) -> Array:
        """Count the rows of each level, then those of any other text, then the blank ones."""
        (codes,), _ = replace(self, rare=1, gaps=1).channels(cells, bounded=False)
        return np.bincount(codes.astype(np.intp), minlength=len(self.levels) + 2)

    def with_tally(self, tally: Array) -> "TextColumn":
        *counts, rare, gaps = tally.tolist()
        return replace(self, counts=tuple(counts), rare=rare, gaps=gaps)

    @property
    def width(self) -> int:
        return 1

    @property
    def blank(self) -> bool:
        return not (self.levels or self.rare)

    @property
    def code_counts(self) -> tuple[int, ...]:
        """How many training rows had each code."""
        return (*self.counts, *(count for count in (self.rare, self.gaps) if count))

    @property
    def rare_code(self) -> float:
        return len(self.levels) if self.rare else np.nan

    @property
    def gap_code(self) -> float:
        return len(self.levels) + bool(self.rare) if self.gaps else np.nan

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each level's code, by its spellings and, if no other shares it, by its lower case."""
        uses = Counter(level.casefold() for level in self.levels)
        exact = {level: code for code, level in enumerate(self.levels)}
        folded = {key.casefold(): code for key, code in exact.items() if uses[key.casefold()] == 1}
        return folded | {stray: exact[level] for stray, level in self.aliases} | exact

    def usual_channel(self, cell: Any) -> float | None:
        """Return the channel of a cell that needs no parsing and isn't unusual, or else None."""
        if type(cell) in (str, int):
            return self._usual.get(str(cell))
        return self.gap_code if self.gaps and not self.blank and _is_gap(cell) else None

    @cached_property
    def _usual(self) -> dict[str, int]:
        gaps = self.reading.gaps.union(map(as_text, self.reading.number_gaps))
        return {word: code for word, code in self.codes.items() if word.lower() not in gaps}

    def channels(self, cells: pd.Series, bounded: bool) -> Encoded:
        positions, _, found = self._look_up(cells)
        unseen = np.array([code is None and bool(self.levels) for code in found] + [False])
        unusual: dict[UnusualKind, NDArray[np.bool_]] = (
            {} if self.gaps else {"blank": positions < 0}
        )
        codes = [self.rare_code if code is None else code for code in found] + [self.gap_code]
        return [np.array(codes, float)[positions]], unusual | {"unseen": unseen[positions]}

    def hash_others(self, cells: pd.Series) -> NDArray[np.uint64]:
        """Return a hash of each cell that holds none of the levels, and 0 for the rest."""
        positions, words, found = self._look_up(cells)
        hashes = pd.util.hash_array(np.array([*words, ""], object), categorize=False)
        hashes[[code is not None for code in found] + [True]] = 0
        return np.asarray(hashes[positions])

    def _look_up(self, cells: pd.Series) -> tuple[Array, list[str], list[int | None]]:
        """Return each cell's index among the distinct words or −1, the words, and their codes."""
        positions, distinct = pd.factorize(cells)
        words = [_normalised(word) for word in distinct.tolist()]
        found = [self.codes.get(word, self.codes.get(word.casefold())) for word in words]
        return positions, words, found


Column = NumberColumn | TextColumn


def _is_gap(cell: object) -> bool:
    return cell is None or cell is pd.NA or (type(cell) is float and math.isnan(cell))


def _normalised(word: str) -> str:
    return " ".join(word.split())


def _cycles(days: Floats, reading: Reading) -> tuple[str, ...]:
    """Return the cycles that the dates span more than once, and at varying phases."""
    span = np.ptp(days) if reading.kind == "date" and len(days) else 0
    cycles = [
        name
        for name, length in CYCLE_DAYS.items()
        if span > 1.5 * length and abs(np.exp(2j * np.pi * (days / length % 1)).mean()) < 0.99
    ]
    # The first of each month falls on any day of the week, but that says nothing of the month.
    finest = {"day": days, "week": np.floor(days)}
    return tuple(name for name in cycles if name not in finest or not _is_coarse(finest[name]))


def _is_coarse(days: Floats) -> bool:
    """Return whether nearly all the different dates are about a week or more from the next."""
    return bool(np.quantile(np.diff(np.unique(days)), 0.1) >= CYCLE_DAYS["week"] - 1)
