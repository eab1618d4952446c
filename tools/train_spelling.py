"""Fit the weights with which `roles/spelling.py` tells English words from people's names.

    python tools/train_spelling.py /usr/share/dict/american-english-small

The words are SCOWL's (© 2000-2011 Kevin Atkinson), from Debian's wamerican-small. The names are
those of Faker 40.83.0 (MIT licence, © 2012 Daniele Faraglia), which must be installed. A quarter of
each are held out, and the rates of error on lists of those are printed.
"""

import json
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from faker.providers import person
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from melonnet.roles import spelling

MIN_NAMES, NAMES_DRAWN = 30, 200  # given or family names, of each locale
LIST_WORDS, LISTS = 20, 500  # ten full names are the fewest that are judged by spelling
MIN_WEIGHT = 0.1


def is_latin(word):
    return word.isalpha() and "".join(spelling.trigrams(word)).isascii()


def stems(words):
    """Return the short words that aren't inflections, whose endings would teach too easy a rule."""
    short = {word for word in words if re.fullmatch("[a-z]{3,8}", word)}
    cut = {word: re.sub("(s|ed|ing|ly|er|est)$", "", word) for word in sorted(short)}
    return [w for w, stem in cut.items() if stem == w or not {stem, stem + "e", stem[:-1]} & short]


def names_by_locale():
    for locale in pkgutil.iter_modules(person.__path__):
        provider = import_module(f"{person.__name__}.{locale.name}").Provider
        parts = [
            sorted(set(filter(is_latin, names))) if hasattr(names, "__iter__") else []
            for names in (provider.first_names, provider.last_names)
        ]
        if min(map(len, parts)) >= MIN_NAMES:
            yield locale.name, parts


def is_held_out(word):
    return sum(word.lower().encode()) % 4 == 0  # by spelling, since locales share names


def draw(rng, words, count, held_out):
    return rng.choice([word for word in words if is_held_out(word) == held_out], count)


def fit(words, names):
    counter = CountVectorizer(analyzer=spelling.trigrams, min_df=3)
    X, is_word = counter.fit_transform([*words, *names]), [1] * len(words) + [0] * len(names)
    model = LogisticRegression(C=0.3, class_weight="balanced", fit_intercept=False).fit(X, is_word)
    pairs = zip(counter.get_feature_names_out(), model.coef_[0].round(2).tolist(), strict=True)
    return {trigram: weight for trigram, weight in pairs if abs(weight) >= MIN_WEIGHT}


def share_taken_for_words(rng, parts, weights):
    lists = np.hstack([draw(rng, part, (LISTS, LIST_WORDS // len(parts)), True) for part in parts])
    return np.mean([spelling.are_english_words(words, weights) for words in lists])


def main():
    rng, locales = np.random.default_rng(0), dict(names_by_locale())
    words = stems(Path(sys.argv[1]).read_text("utf-8").split())
    names = [draw(rng, part, NAMES_DRAWN, False) for parts in locales.values() for part in parts]
    weights = fit([word for word in words if not is_held_out(word)], np.concatenate(names))
    Path(spelling.__file__).with_suffix(".json").write_text(json.dumps(weights) + "\n", "utf-8")

    errors = {name: share_taken_for_words(rng, parts, weights) for name, parts in locales.items()}
    worst = max(errors, key=errors.get)
    print(f"Lists of words taken for words: {share_taken_for_words(rng, [words], weights):.1%}")
    print(f"Lists of names taken for words: {np.mean(list(errors.values())):.2%}", end=" ")
    print(f"over {len(errors)} locales, and {errors[worst]:.1%} in the worst, {worst}")


if __name__ == "__main__":
    main()
