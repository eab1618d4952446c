"""Deciding which columns of a table of runs are factors that are set, and which are results."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.cells.names import is_unnamed
from melonnet.encoding.statistics import as_floats
from melonnet.studies.suggesting.gaussian_process import GaussianProcess
from melonnet.studies.suggesting.sheets import prediction_columns
from melonnet.tables.read import Table
from melonnet.training.domain.ties import find_ties

_PREDICTABLE = 0.25  # R² from the factors, above which a column is taken for a result
_MOST_JUDGED = 200  # rows


class Mentions(NamedTuple):
    """The columns that a user named, by where."""

    factors: Collection[str]  # given a range, levels or a value
    results: Collection[str]  # named as targets
    goals: Collection[str]  # that are a whole goal
    others: Collection[str]  # within an expression or a requirement


class ColumnRoles(NamedTuple):
    factors: list[str]
    results: list[str]
    unused: list[str]  # run numbers, remarks, dates, and columns that are mostly blank


def find_roles(table: Table, names: Sequence[str], mentions: Mentions) -> ColumnRoles:
    """Sort the columns `names`. What the user said comes first, and then what the table shows."""
    frame = table.frame
    earlier = set(prediction_columns(frame))
    named = {name for names in mentions for name in names}
    names = [name for name in names if name in named or name not in earlier]
    unused = [name for name in names if name not in named and _is_no_factor(table, name)]
    names = [name for name in names if name not in unused]
    unsettled = [name for name in names if name not in mentions.factors]

    results = {*mentions.results, *(name for name in unsettled if f"predicted_{name}" in frame)}
    # Sheets put results last, so the last column that the goals name is one.
    if not results and (aims := [n for n in unsettled if n in (mentions.goals or mentions.others)]):
        results = {aims[-1]}
    is_waiting = frame[[*results]].isna().all(axis=1)
    if results and is_waiting.any():  # runs in progress show which columns are filled in later
        results |= {name for name in unsettled if frame[name][is_waiting].isna().all()}
    elif results and not earlier:
        for name in sorted(unsettled, key=lambda name: (name not in named, -names.index(name))):
            if name not in results and _is_result(frame, name, names, results, mentions):
                results.add(name)
    factors = [name for name in names if name not in results]
    return ColumnRoles(factors, [name for name in names if name in results], unused)


def _is_result(
    frame: pd.DataFrame, name: str, names: Sequence[str], results: set[str], mentions: Mentions
) -> bool:
    """Return whether a column stands with the known results, and follows from the factors."""
    at, first = names.index(name), min(map(names.index, results))
    is_named, is_late = name in mentions.goals or name in mentions.others, 0 < first < at
    is_beside = not results.isdisjoint(names[max(at - 1, 0) : at + 2])
    is_among = is_late and at < max(map(names.index, results))
    if is_among or (is_named and is_late) or (name in mentions.goals and is_beside):
        return True
    factors = [each for each in names[: first or None] if each != name and each not in results]
    return (is_named or is_late) and _follows_from(frame, name, factors, is_late)


def _is_no_factor(table: Table, name: str) -> bool:
    cells, kind = table.frame[name].dropna(), table.readings[name].kind
    if kind == "date" or (table.has_header and is_unnamed(name)):
        return True
    if kind == "text":
        return bool(2 * len(cells) < len(table.frame) or (cells.is_unique and len(cells) > 5))
    steps = np.diff(as_floats(cells))
    return len(cells) > 3 and len(cells) == len(table.frame) and bool((steps == 1).all())


def _follows_from(frame: pd.DataFrame, name: str, others: list[str], is_late: bool) -> bool:
    """Return whether a column can be predicted from others, though no formula ties it to them."""
    rows = frame[[*others, name]].dropna().head(_MOST_JUDGED)
    numbers = rows.select_dtypes(["number", "bool"]).astype(float)
    if name not in numbers or not others or len(rows) < 5:
        return False
    ties = find_ties(numbers.to_numpy(), np.array(numbers.columns, object))
    # A result may pass for a small part of a total that is only steady.
    if any(name in tie.columns and (tie.least == tie.most or not is_late) for tie in ties):
        return False
    X = pd.get_dummies(rows[others]).to_numpy(float)
    X = (X - X.min(axis=0)) / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    process = GaussianProcess(X, np.arange(X.shape[1]), numbers[name].to_numpy())
    return process.explained_share() > _PREDICTABLE
