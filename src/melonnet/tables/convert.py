"""A column's distinct cells as numbers, truth values or dates; NaN or NaT where one isn't."""

import datetime as dt
import math
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.tables.dates import to_date
from melonnet.tables.distinct import Distinct
from melonnet.tables.numbers import CURRENCY_SIGNS, OTHER_MARK, marks_in, proven_mark, to_number
from melonnet.tables.reading import Customs, Reading
from melonnet.tables.spelling import NUMBER_TYPES, TRUTH, as_text, narrow

Converted = tuple[NDArray[Any], Reading]

MOMENT = np.dtype("datetime64[us]")
_FLAGS = TRUTH | {"1": True, "0": False, "yes": True, "no": False, "1.0": True, "0.0": False}
_PLAIN_NUMBERS = re.compile(r"[-+.,0-9eE]*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_VOTERS = 200  # cells that vote on a column's decimal mark


def to_numbers(column: Distinct, stored: Reading | None, customs: Customs) -> Converted:
    written = "".join(column.texts)
    marks = marks_in(written)
    decimal = (customs.decimal or _decimal_mark(column, stored, customs)) if marks else None
    if decimal is None:
        reading = stored or Reading("number")
    else:
        reading = Reading("number", decimal, grouped=OTHER_MARK[decimal] in marks)

    if marks in ("", decimal) and _PLAIN_NUMBERS.fullmatch(written):
        with suppress(ValueError, TypeError):
            plain = (c.replace(",", ".") if isinstance(c, str) else c for c in column.cells)
            return np.fromiter(map(float, plain if "," in marks else column.cells), float), reading
    numbers = np.array([_number(cell, reading.decimal or ".") for cell in column.cells])
    _refuse_mixed_units(column, numbers, narrow(written))
    return numbers, reading


def _refuse_mixed_units(column: Distinct, numbers: NDArray[np.float64], written: str) -> None:
    """Refuse 15 among percentages, which may mean 15%, and euros among dollars."""
    signs = [sign for sign in CURRENCY_SIGNS if sign in written]
    if np.isnan(numbers).any() or ("%" not in written and len(signs) < 2):
        return
    texts = np.array([narrow(as_text(cell)) for cell in column.cells], dtype=np.dtypes.StringDType)
    if len(signs) > 1:
        rarest = min(signs, key=written.count)
        odd, others = np.strings.find(texts, rarest) >= 0, "amounts in another currency"
    else:
        odd, others = (np.strings.find(texts, "%") < 0) & (abs(numbers) > 1), "percentages"
    if odd.any():
        raise column.refusal(odd, f"among {others}. Write them all in one unit.")


def _number(cell: object, decimal: str) -> float:
    if isinstance(cell, str):
        return to_number(cell, decimal)
    return float(cell) if isinstance(cell, (*NUMBER_TYPES, np.bool_)) else math.nan


def _decimal_mark(column: Distinct, stored: Reading | None, customs: Customs) -> str | None:
    """Ask the column's own cells, then the rest of its file, then the model."""
    marked = (text for text in column.texts if marks_in(text))
    proofs = filter(None, map(proven_mark, marked))
    if votes := Counter(islice(proofs, _VOTERS)):
        return votes.most_common(1)[0][0]

    doubtful = [
        isinstance(cell, str) and bool(marks_in(cell)) and math.isfinite(to_number(cell, "."))
        for cell in column.cells
    ]
    if not any(doubtful):
        return None
    seen = marks_in("".join(column.cells[at] for at in np.flatnonzero(doubtful)))
    if seen in customs.decimal_given:
        return customs.decimal_given[seen]
    if stored and (stored.grouped or stored.decimal == seen):
        return stored.decimal
    if seen == "." and customs.presume_point:
        return "."
    raise column.refusal(
        np.array(doubtful),
        f"where {seen[0]!r} may mark decimals or thousands. "
        "Say which is the decimal mark, with --decimal . or --decimal , (read_table's `decimal`).",
    )


def to_booleans(column: Distinct, stored: Reading | None, customs: Customs) -> Converted:
    flags = [_FLAGS.get(as_text(cell).lower(), math.nan) for cell in column.cells]
    return np.array(flags, dtype=float), Reading("boolean")


def to_dates(column: Distinct, stored: Reading | None, customs: Customs) -> Converted:
    remembered = stored.dayfirst if stored else None
    if all(isinstance(cell, str) and _ISO_DATE.fullmatch(cell) for cell in column.cells):
        with suppress(ValueError):
            moments = pd.to_datetime(column.cells, format="ISO8601", utc=True).tz_localize(None)
            return moments.to_numpy(MOMENT), Reading("date", dayfirst=remembered)

    by_day, by_month = (_moments(column, dayfirst) for dayfirst in (True, False))
    differ = by_day.view(np.int64) != by_month.view(np.int64)
    if not differ.any():
        return by_day, Reading("date", dayfirst=remembered)

    dayfirst = customs.dayfirst
    if dayfirst is None:
        lead = int(np.isnat(by_month).sum() - np.isnat(by_day).sum())
        dayfirst = lead > 0 if lead else remembered
    if dayfirst is None:
        raise column.refusal(
            differ,
            "where the day or the month may come first. "
            "Say which, with --day-first or --month-first (read_table's `dayfirst`).",
        )
    return by_day if dayfirst else by_month, Reading("date", dayfirst=dayfirst)


def _moments(column: Distinct, dayfirst: bool) -> NDArray[np.datetime64]:
    moments = [_moment(cell, dayfirst) for cell in column.cells]
    return np.asarray(pd.array(moments, dtype=MOMENT))  # several times faster than NumPy


def _moment(cell: object, dayfirst: bool) -> object:
    if isinstance(cell, str):
        return to_date(cell, dayfirst)
    if isinstance(cell, dt.datetime) and cell.tzinfo:
        return cell.astimezone(dt.UTC).replace(tzinfo=None)
    return cell if isinstance(cell, dt.date | np.datetime64) else None
