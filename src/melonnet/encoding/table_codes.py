"""Deciding which of a table's code-like numbers are codes for no value."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.missing import (
    Codes,
    every_code,
    find_codes,
    find_repeated_outliers,
    in_any_precision,
    is_always_code,
    share_codes,
    without,
)

_MAX_COLUMNS = 3  # a value that stands far out in more columns than this is a code
_MIN_OVERLAP = 0.5  # the share of a value's rows in which another code confirms it


def find_table_codes(
    columns: Sequence[Array], inputs: Sequence[pd.Series], established: Collection[float] = ()
) -> list[Codes]:
    """Return each column's codes, including those that it would hold only as codes in new rows.

    `inputs` are all the table's typed input columns, from which a real value may be predicted.
    One of `columns` may go on past their rows, with the outermost values of a larger table.
    """
    pairs = [find_suspects(values) for values in columns]
    own, suspects = [codes for codes, _ in pairs], [(*codes, *more) for codes, more in pairs]
    real = _real_values(columns, suspects, inputs, established)
    shared = every_code([tuple(established), *map(_except, own, real)])
    found = []
    for values, (codes, more), kept in zip(columns, pairs, real, strict=True):
        sure = share_codes(without(values.astype(np.float64), more), shared) if shared else codes
        found.append(_except(in_any_precision((*sure, *more)), in_any_precision(kept)))
    return found


def find_suspects(values: Array) -> tuple[Codes, Codes]:
    """Return a column's outlying values that look like codes, and those that only repeat."""
    values = values.astype(np.float64, copy=False)
    codes = find_codes(values)
    return codes, find_repeated_outliers(without(values, codes))


def _real_values(
    columns: Sequence[Array],
    suspects: Sequence[Codes],
    inputs: Sequence[pd.Series],
    established: Collection[float],
) -> list[Codes]:
    """Return each column's suspects that no other code confirms, and that the inputs predict."""
    uses = Counter(value for values in suspects for value in values)

    @cache
    def ordinary_inputs() -> list[pd.Series]:
        return [_without_suspects(cells) for cells in inputs]

    def is_real(at: int, value: float) -> bool:
        if (
            is_always_code(value)
            or value in established
            or uses[value] > _MAX_COLUMNS
            or not inputs
        ):
            return False
        # SciPy is slow to import, and `predict` never needs this.
        from melonnet.encoding.code_evidence import is_predictable

        rows = len(inputs[0])
        holds = columns[at][:rows] == value
        for other, codes in enumerate(suspects):
            for code in {value, *filter(is_always_code, codes)} if other != at else ():
                is_beside = _coincide(holds, columns[other][:rows] == code)
                if is_beside and code in (*codes, *share_codes(columns[other], [value])):
                    return False
        return holds.sum() > 1 and is_predictable(holds, ordinary_inputs())

    return [tuple(v for v in values if is_real(at, v)) for at, values in enumerate(suspects)]


def _coincide(holds: Array, other: Array) -> bool:
    """Return whether most rows that `holds` marks are in `other` too, beyond what chance gives."""
    chance = other.mean()
    return bool(holds.any() and other[holds].mean() > chance + _MIN_OVERLAP * (1 - chance))


def _without_suspects(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind not in "iuf":
        return cells
    values = cells.to_numpy(np.float64)
    return pd.Series(without(values, every_code(find_suspects(values))))


def _except(codes: Codes, real: Codes) -> Codes:
    return tuple(code for code in codes if code not in real)
