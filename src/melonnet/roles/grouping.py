"""Which rows belong together, according to one column."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_array

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.roles.screen import is_text

_LAST_NUMBER = re.compile(r"[ _./-][a-z]*\d+(\.[a-z]\w{1,3})?$")  # as in P07_slice3.png
_DIGITS = re.compile("[0-9]{1,15}")


class Grouping(NamedTuple):
    """How to tell which rows belong together."""

    column: str
    by_stem: bool = False  # whether P07_1 and P07_2 do

    def keys(self, cells: pd.Series, rows: Array | None = None) -> Array:
        """Return a hash for each cell that is the same in every block of a file.

        A blank is a group of its own, which its number among `rows` identifies.
        """
        codes, values = pd.factorize(cells)
        if cells.hasnans and cells.dropna().is_unique:  # written once, beside a group's first row
            codes = np.maximum.accumulate(codes)
        if is_text(cells):
            words = [str(value).strip().casefold() for value in values.tolist()]
            words = [_LAST_NUMBER.sub("", word) for word in words] if self.by_stem else words
            hashes = hash_array(np.array(words, object), categorize=False)
            # Another file may have read the same IDs as numbers.
            numbers = [at for at, word in enumerate(words) if _DIGITS.fullmatch(word)]
            hashes[numbers] = hash_array(np.array([float(words[at]) for at in numbers]))
        else:
            hashes = hash_array(as_floats(pd.Series(values)))
        keys: Array = np.append(hashes, np.uint64(0))[codes]
        blanks = hash_array(np.arange(len(cells)) if rows is None else rows)
        return np.where(codes < 0, np.array(blanks), keys)


def grouping_of(name: str, cells: pd.Series) -> Grouping:
    """Return a grouping by value or, if each row has its own numbered label, by its stem."""
    is_own = is_text(cells) and cells.is_unique
    return Grouping(name, is_own and all(_LAST_NUMBER.search(str(cell).lower()) for cell in cells))
