"""Convert categories to codes in ONNX, ignoring case and spaces as `TextColumn` does.

ONNX can't trim text, and its lower-casing needs a locale that many machines lack. Regular
expressions do both jobs. So that a column of 500 levels doesn't need 500 of them, each expression
computes one binary digit of a level's number.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from melonnet.encoding.columns import TextColumn
from melonnet.export.onnx.graph import Graph, Value
from melonnet.export.program import gap_words

_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what str.split takes for space
# RE2 has a few megabytes for each expression. Longer ones run slowly, or are refused.
_LONGEST_PATTERN, _LONGEST_LOOSE_MATCH = 5_000, 500


def category_codes(graph: Graph, text: Value, column: TextColumn) -> Value:
    """Return the code of each cell of a text column, in float64."""
    codes = graph.constant(column.rare_code)
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    exceptions = {}  # levels that differ from another only in case
    for key, code in column.codes.items():
        if len(key) > _LONGEST_LOOSE_MATCH:
            is_key = graph("Equal", text, graph.constant(key.encode(errors="replace"), object))
            codes = graph("Where", is_key, graph.constant(code), codes)
        elif column.codes.get(key.casefold()) == code:
            # RE2 folds one letter to one, so "Straße" is needed beside "strasse".
            spellings[key.casefold()].add(_any_case(_literal(key)))
        else:
            exceptions[_literal(key)] = code
    usual = {"|".join(sorted(ways)): column.codes[key] for key, ways in spellings.items()}
    blanks = {_any_case("|".join(map(_literal, gap_words(column)))): column.gap_code}

    rules: list[Mapping[str, float]] = [usual, exceptions, blanks]  # later ones overrule earlier
    for patterns in filter(None, rules):
        number = _matching_pattern(graph, text, list(patterns))
        found = graph("Gather", graph.constant([np.nan, *patterns.values()]), number)
        codes = graph("Where", graph.cast(number, bool), found, codes)
    return codes


def _matching_pattern(graph: Graph, text: Value, patterns: Sequence[str]) -> Value:
    """Return the number, from 1, of the one pattern that each cell matches, or else 0."""
    digits = []
    for place in (1 << power for power in range(len(patterns).bit_length())):
        chosen = [pattern for number, pattern in enumerate(patterns, 1) if number & place]
        fits = [
            graph("RegexFullMatch", text, pattern=f"{_SPACE}*(?:{choice}){_SPACE}*")
            for choice in _alternations(chosen)
        ]
        digit = graph.cast(reduce(partial(graph, "Or"), fits), np.int64)
        digits.append(graph("Mul", digit, graph.constant(place, np.int64)))
    return reduce(partial(graph, "Add"), digits)


def _alternations(patterns: Sequence[str]) -> Iterator[str]:
    joined = "|".join(patterns)
    if len(joined) <= _LONGEST_PATTERN or len(patterns) == 1:
        yield joined
    else:
        yield from _alternations(patterns[: len(patterns) // 2])
        yield from _alternations(patterns[len(patterns) // 2 :])


def _literal(text: str) -> str:
    """Return a pattern for exactly these words, however they are spaced."""
    words = (
        "".join(letter if letter.isalnum() else rf"\x{{{ord(letter):x}}}" for letter in word)
        for word in text.split()
    )
    return f"{_SPACE}+".join(words)


def _any_case(pattern: str) -> str:
    return f"(?i:{pattern})"
