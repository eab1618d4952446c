"""Which rows belong together, according to one column."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_array

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.roles.screen import is_text

_LAST_NUMBER = r"[ _./-][a-z]*\d+(\.[a-z]\w{1,3})?$"  # the _slice3.png of P07_slice3.png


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
            words = pd.Series(values).astype(str).str.strip().str.casefold()
            words = words.str.replace(_LAST_NUMBER, "", regex=True) if self.by_stem else words
            # Another file may have read the same IDs as numbers.
            numbers = words.where(words.str.fullmatch("[0-9]{1,15}")).astype(float).to_numpy()
            hashes = np.where(
                np.isnan(numbers), hash_array(words.to_numpy(object)), hash_array(numbers)
            )
        else:
            hashes = hash_array(as_floats(pd.Series(values)))
        keys: Array = np.append(hashes, np.uint64(0))[codes]
        blanks = hash_array(np.arange(len(cells)) if rows is None else rows)
        return np.where(codes < 0, np.array(blanks), keys)


def grouping_of(name: str, cells: pd.Series) -> Grouping:
    """Return a grouping by value or, if each row has its own numbered label, by its stem."""
    by_stem = (
        is_text(cells)
        and cells.is_unique
        and bool(cells.astype(str).str.lower().str.count(_LAST_NUMBER).fillna(0).all())
    )
    return Grouping(name, by_stem)
