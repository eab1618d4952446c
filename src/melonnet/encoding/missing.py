"""Numbers that stand for "no value", such as −9999.

A number is suspected if it looks like a code and stands alone, far outside the rest of its
column. Zeros, −1, a cap, a design's level and a rare large value all fail one test or the other.
`table_codes` then clears the suspects that the rest of the table predicts.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import compress, product, takewhile
from typing import Literal

import numpy as np

from melonnet.arrays import Array
from melonnet.cells.spelling import Missing, missing_words
from melonnet.choices import Preprocess
from melonnet.errors import SettingError
from melonnet.messages import mark, ntr, option, tr
from melonnet.text import joined, listed, prose

Codes = tuple[float, ...]
TargetCodes = tuple[Codes, ...]  # each target's own; empty if no target has any
# How much a number looks like a code. Only one beside a likelier code is "beside".
Pattern = Literal["sure", "likely", "round", "beside"]

_PATTERNS: dict[Pattern, re.Pattern[str]] = {
    "sure": re.compile(r"-9{3,}(\.9+)?|-999\.25"),
    # The last are the ends of integer types, and the fill values of float32 and NetCDF.
    "likely": re.compile(
        r"-?(9{2,}(\.9+)?|3276[78]|65535|214748364[78]|1e\+[23]0|3\.40282\de\+38|9\.96921e\+36)"
    ),
    "round": re.compile(r"-([1-9]00+|7{3,}|8{3,}|9{2,}[0-8])"),
    "beside": re.compile(r"-?(7{2,}|8{2,}|9+[6-8])"),
}
_SMALLEST_CODE = 99
_MAX_CODES = 3  # at each end of a column
_MIN_OTHER_ROWS = 5
_FAR_RANGES = 3  # ranges away, for a value that might well be real
_MIN_REPEATS, _VERY_FAR_RANGES, _MAX_DESIGN_LEVELS = 5, 10, 10  # for a value that has no pattern
_IGNORED_TAIL = 0.05  # a long tail at the far end says nothing of this end
# A design has at most so many levels: round ones, or each in about an even share of the rows.
_LEVELS: dict[Pattern, int] = {"sure": 0, "likely": 5, "round": 10, "beside": 5}
_EVEN_SHARE = 0.75
_NO_GAPS = mark("{missing} makes gaps, which {off} can't fill. Leave one of them out.")
_IF_REAL = mark("If that is a real value, give {off}.")


def stated_gaps(missing: Missing, preprocess: Preprocess) -> tuple[str, ...] | None:
    """Return the words of the `missing` setting: None for "auto", and none for no codes."""
    if isinstance(missing, str) and missing == "auto":
        return None if preprocess else ()
    words = missing_words(missing) or ()
    if words and preprocess is None:
        raise SettingError(tr(_NO_GAPS, missing=option("missing"), off=option("preprocess", None)))
    return words


def may_hold_codes(values: Array) -> bool:
    """Return whether a column, or any column of a matrix, ends in a code-like value."""
    ends = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    return any(_pattern_of(end) for end in np.ravel(ends).tolist() if abs(end) >= _SMALLEST_CODE)


def find_codes(values: Array, established: Collection[float] = ()) -> Codes:
    """Return the codes in a column. `established` are the codes of the other columns."""
    if not may_hold_codes(values):
        return ()
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    lows = len(list(takewhile(lambda v: v < 0 and _pattern_of(v), levels[:_MAX_CODES])))
    highs = len(list(takewhile(lambda v: v > 0 and _pattern_of(v), levels[::-1][:_MAX_CODES])))
    # Peel as many as possible off the two ends, since each code hides the next.
    for low, high in sorted(product(range(lows + 1), range(highs + 1)), key=sum, reverse=True):
        kept = slice(low, len(levels) - high)
        peeled = [*range(low), *range(kept.stop, len(levels))]
        known = established
        if any(_pattern_of(levels[at]) in ("sure", "likely") for at in peeled):
            known = [*known, *(levels[at] for at in peeled if _pattern_of(levels[at]) == "beside")]
        rest = np.repeat(levels[kept], counts[kept])
        if all(_is_code(levels[at], counts[at], rest, levels[at] in known) for at in peeled):
            return tuple(levels[peeled].tolist())
    return ()


def find_repeated_outliers(values: Array) -> Codes:
    """Return any number, however it is spelt, that repeats very far from a measurement's others."""
    found = []
    for end in (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)):
        if abs(end) < _SMALLEST_CODE or np.count_nonzero(values == end) < _MIN_REPEATS:
            continue
        rest = values[(values != end) & ~np.isnan(values)]
        is_far = len(rest) and np.abs(rest - end).min() > _VERY_FAR_RANGES * np.ptp(rest)
        if is_far and len(np.unique(rest)) > _MAX_DESIGN_LEVELS:
            found.append(float(end))
    return tuple(found)


def is_always_code(value: float) -> bool:
    """Return whether an outlying value is a negative run of nines, which needs no more evidence."""
    return _pattern_of(value) == "sure"


def outermost(values: Array) -> Array:
    """Return the values at a column's two ends that `find_codes` needs, each twice at most."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    counts[_MAX_CODES + 1 : -_MAX_CODES - 1] = 0
    return np.repeat(levels, counts.clip(max=2))


def completed(sample: Array, ends: Array | None) -> Array:
    """Return a column's sample, with any of the whole column's `outermost` values added."""
    if ends is None:
        return sample
    levels, counts = np.unique(ends, return_counts=True)
    lacking = counts - [np.count_nonzero(sample == level) for level in levels]
    return np.append(sample, np.repeat(levels, lacking.clip(0).astype(int)))


def share_codes(values: Array, established: Collection[float]) -> Codes:
    """Return a column's own codes, and those of its table that it couldn't hold as values."""
    own = find_codes(values, established)
    rest = np.sort(without(values, own))
    rest = rest[~np.isnan(rest)]
    foreign = [code for code in established if _is_code(code, 0, rest, is_established=True)]
    return in_any_precision((*own, *foreign))


def in_any_precision(codes: Codes) -> Codes:
    """Return the codes in both float32 and float64, in which −999.9 is two numbers."""
    inexact = [code for code in codes if not spell_code(code).lstrip("-").isdecimal()]
    with np.errstate(over="ignore"):
        twins = (*map(spell_code, inexact), *np.array(inexact, np.float32))
    return tuple(sorted({*codes, *filter(math.isfinite, map(float, twins))}))


def every_code(codes: Iterable[Codes]) -> Codes:
    return tuple(sorted(set().union(*codes)))


def without(values: Array, codes: Codes) -> Array:
    """Return the values, with NaN for each code."""
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def describe_gaps(code: str, names: Sequence[str]) -> str:
    sentence = tr(
        "In {names}, {code} is taken for a code that means no value, and counts as a gap.",
        names=listed(names),
        code=code,
    )
    return prose([sentence, tr(_IF_REAL, off=option("missing", "none"))])


def describe_left_out(names: Sequence[str], codes: TargetCodes, count: int) -> list[str]:
    """Return a note on `count` rows that were left out because a target held a code."""
    if not count:
        return []
    spellings = list(dict.fromkeys(map(spell_code, every_code(codes))))
    values = {
        "names": listed(list(compress(names, codes))),
        "codes": joined(spellings, len(spellings)),
    }
    sentence = ntr(
        "Left out {count:,} row where {names} holds a code that means no value: {codes}.",
        "Left out {count:,} rows where {names} holds a code that means no value: {codes}.",
        count,
        **values,
    )
    if len(names) > 1:  # the rows still serve the other targets
        sentence = ntr(
            "In {count:,} row, {names} counts as blank: it holds a code for no value, {codes}.",
            "In {count:,} rows, {names} counts as blank: it holds a code for no value, {codes}.",
            count,
            **values,
        )
    return [prose([sentence, tr(_IF_REAL, off=option("missing", "none"))])]


def spell_code(value: float) -> str:
    """Return a code as it was typed, even if it has been through float32."""
    return f"{value:.0f}" if abs(value) < 1e16 and value % 1 == 0 else f"{value:.7g}"


def _pattern_of(value: float) -> Pattern | None:
    spelling = spell_code(value)
    return next((name for name, regex in _PATTERNS.items() if regex.fullmatch(spelling)), None)


def _is_code(value: float, count: int, rest: Array, is_established: bool) -> bool:
    """Return whether `value`, in `count` rows, is a code beside the sorted other values."""
    pattern = _pattern_of(value)
    is_lone_negative = value < 0 and (not len(rest) or rest[0] >= 0)
    if is_lone_negative and (pattern == "sure" or (is_established and len(rest))):
        return True
    if not len(rest):
        return False
    outward = rest if value > 0 else -rest[::-1]
    gap, whole = abs(value) - outward[-1], outward[-1] - outward[0]
    span = outward[-1] - outward[int(_IGNORED_TAIL * len(rest))] or whole
    if is_established:
        return bool(gap > (span or abs(outward[-1])) * (1 if value < 0 else _FAR_RANGES))
    if pattern is None or pattern == "beside" or not span or len(rest) < _MIN_OTHER_ROWS:
        return False
    if _is_design_level(value, count, rest, _LEVELS[pattern]) or _is_like_the_rest(value, rest):
        return False
    if value > 0:
        return bool(count > 1 and gap > _FAR_RANGES * span)
    if pattern == "sure":
        return bool(gap > (span / _FAR_RANGES if count > 1 else span))
    return bool(gap > span if count > 1 else gap > _FAR_RANGES * whole and is_lone_negative)


def _is_design_level(value: float, count: int, rest: Array, most_levels: int) -> bool:
    others = np.count_nonzero(np.diff(rest)) + 1
    is_rating = others > 2 and (np.diff(np.unique(rest)) == 1).all()  # which has no level of −200
    is_round = value % 100 == 0 and not is_rating
    is_even = count >= _EVEN_SHARE * (count + len(rest)) / (others + 1)
    return bool(others < most_levels and (is_round or is_even))


def _is_like_the_rest(value: float, rest: Array) -> bool:
    """Return whether most other values end in the same digit, as prices end in 9."""
    ends = np.abs(rest[rest != 0]) % 10
    return bool(np.mean(ends == abs(value) % 10) > 0.5)
