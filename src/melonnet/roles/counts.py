"""Telling counts of people from people's numbers, under a heading such as `student` or `员工`."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.statistics import as_floats
from melonnet.roles.counters import is_in_order, kind_of_id
from melonnet.roles.groups import matters
from melonnet.roles.numbers import NumberEffect
from melonnet.roles.people import identifies_people, may_count_people
from melonnet.roles.sampling import GroupSampler
from melonnet.roles.screen import Gain

_MIN_ROWS = 20
_CLEAR_TREND = Gain(of_error=0.1, t=2)


def find_people(table: pd.DataFrame, Y: Array, dropped: Collection[str] = ()) -> list[str]:
    """Return the typed columns that identify people. `Y` is from `screen.scaled_targets`."""
    people = [name for name, cells in table.items() if identifies_people(name, cells)]
    doubtful = [n for n in people if may_count_people(n, table[n]) and n not in dropped]
    inputs = [name for name in table if name in doubtful or name not in (*people, *dropped)]
    return [name for name in people if not (name in doubtful and _is_count(name, table[inputs], Y))]


def _is_count(name: str, X: pd.DataFrame, Y: Array) -> bool:
    """Return whether the targets follow a number's size, and equal numbers share nothing more."""
    # IDs are issued in order, so they follow whatever changed as the table grew.
    cells = X[name].dropna()
    if len(cells) < _MIN_ROWS or kind_of_id(name, cells) or is_in_order(cells.drop_duplicates()):
        return False
    values = as_floats(X[name])
    sample = GroupSampler(X, Y).sample(np.unique(values, return_inverse=True, equal_nan=False)[1])
    effect = NumberEffect(name, X[name], sample)
    return effect.of_size.reaches(_CLEAR_TREND) and not matters(effect.of_value, effect.groups)
