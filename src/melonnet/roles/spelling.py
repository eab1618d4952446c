"""Telling English words from people's names by their spelling.

The model is a logistic regression on runs of three letters; `tools/train_spelling.py` fits it. It
is often wrong about one word, and seldom about a list.
"""

import json
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files

_MIN_MEAN_LOG_ODDS = 0.2  # above zero, since to store someone's name is the worse mistake


def are_english_words(words: Collection[str], weights: Mapping[str, float] | None = None) -> bool:
    """Return whether words are spelt more like `Silver Needle` than like `Kofi Okafor`."""
    weights = weights or _shipped_weights()
    log_odds = sum(weights.get(trigram, 0) for word in words for trigram in trigrams(word))
    return log_odds > _MIN_MEAN_LOG_ODDS * len(words)


def trigrams(word: str) -> list[str]:
    """Return a word's runs of three letters, with its ends marked and its accents removed."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKD", word.casefold()))
    marked = f"<{''.join(letters)}>"
    return [marked[at : at + 3] for at in range(len(marked) - 2)]


@cache
def _shipped_weights() -> dict[str, float]:
    return dict(json.loads((files("melonnet.roles") / "spelling.json").read_bytes()))
