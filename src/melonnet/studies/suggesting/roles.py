"""Deciding which columns of a table of runs are factors that are set, and which are results."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.cells.names import is_unnamed
from melonnet.encoding.statistics import as_floats
from melonnet.engine.gaussian_process import GaussianProcess
from melonnet.roles.headings import is_counter_heading
from melonnet.roles.screen import is_text
from melonnet.studies.suggesting.sheets import prediction_columns
from melonnet.tables.read import Table
from melonnet.training.domain.ties import find_ties

_PREDICTABLE = 0.25  # R² from the factors, above which a column is taken for a result
_MOST_JUDGED, _MOST_COLUMNS = 200, 100  # the first is of rows


class Mentions(NamedTuple):
    """The columns that a user named, by where."""

    factors: Collection[str]  # given a range, levels or a value
    results: Collection[str]  # named as targets
    goals: Collection[str]  # that are a whole goal
    others: Collection[str]  # within an expression or a requirement


class SheetColumns(NamedTuple):
    factors: list[str]
    results: list[str]
    unused: list[str]  # run numbers, remarks, dates, and columns that are mostly blank


def find_roles(table: Table, names: Sequence[str], mentions: Mentions) -> SheetColumns:
    """Sort the columns `names`. What the user said comes first, and then what the table shows."""
    frame = table.frame
    earlier = set(prediction_columns(frame))
    named = {name for names in mentions for name in names}
    names = [name for name in names if name in named or name not in earlier]
    unused = [name for name in names if name not in named and _is_no_factor(table, name)]
    names = [name for name in names if name not in unused]
    if len(names) > _MOST_COLUMNS:  # too many to judge, and more than a plan may have
        return SheetColumns(names, [], unused)
    unsettled = [name for name in names if name not in mentions.factors]

    results = {*mentions.results, *(name for name in unsettled if f"predicted_{name}" in frame)}
    results = results or _likeliest_result(frame[names], unsettled, mentions)
    is_waiting = frame[[*results]].isna().all(axis=1)
    if results and is_waiting.any():  # runs in progress show which columns are filled in later
        results |= {name for name in unsettled if frame[name][is_waiting].isna().all()}
    elif results and not earlier:
        order = names[::-1] if names[0] in results else names
        results = _with_neighbours(frame[order], results, mentions)
    factors = [name for name in names if name not in results]
    return SheetColumns(factors, [name for name in names if name in results], unused)


def _likeliest_result(frame: pd.DataFrame, unsettled: list[str], mentions: Mentions) -> set[str]:
    """Return the last column that is a goal, or a later one that is named and easier to predict."""
    goals = [name for name in unsettled if name in mentions.goals]
    named = [name for name in unsettled if name in mentions.others or name in goals]
    if not named or named[-1:] == goals[-1:] or (not goals and named[-1] == frame.columns[-1]):
        return {*named[-1:]}
    shares = {name: _explained_share(frame, name, list(frame)) for name in (named[-1], *goals[-1:])}
    best = max(shares, key=shares.__getitem__)
    return {best} if goals or shares[best] > _PREDICTABLE else set()


def _with_neighbours(frame: pd.DataFrame, results: set[str], mentions: Mentions) -> set[str]:
    """Add the other results, in a table whose results stand together after its factors."""
    names, results = list(frame), set(results)
    named = {*mentions.goals, *mentions.others} - {*mentions.factors}
    first, last = min(map(names.index, results)), max(map(names.index, results))
    for at in reversed(range(1, first)):  # a named column, with those between it and the results
        block = names[at:first]
        if names[at] in named and set(block).isdisjoint(mentions.factors):
            is_goal_beside = len(block) == 1 and names[at] in mentions.goals
            shares = (_explained_share(frame, name, names[:at]) for name in block)
            if is_goal_beside or all(share > _PREDICTABLE for share in shares):
                first = at
    for at, name in enumerate(names[first:], first):
        if name not in mentions.factors and (
            at <= last
            or name in named
            or _explained_share(frame, name, names[:first], may_be_steady=True) > _PREDICTABLE
        ):
            results.add(name)
    return results


def _is_no_factor(table: Table, name: str) -> bool:
    cells, kind = table.frame[name].dropna(), table.readings[name].kind
    if kind == "date" or (table.has_header and is_unnamed(name)):
        return True
    if kind == "text":
        return bool(2 * len(cells) < len(table.frame) or (cells.is_unique and len(cells) > 5))
    numbers = as_floats(cells)  # runs that were pasted in from a sheet have no number
    if len(numbers) <= 3 or (np.diff(np.sort(numbers)) != 1).any():
        return False
    # Shuffled, it is a randomised run order, unless it is a factor of a Latin hypercube, whose
    # other factors don't repeat their values either.
    distinct = table.frame.select_dtypes("number").nunique()
    is_factorial = distinct.between(2, len(numbers) / 2).sum() >= 2 and numbers.min() == 1
    return bool((np.diff(numbers) == 1).all() or is_factorial or is_counter_heading(name))


def _explained_share(
    frame: pd.DataFrame, name: str, others: list[str], may_be_steady: bool = False
) -> float:
    """Return R² for predicting a column from others, or −∞ if it is tied to them, as factors are.

    With `may_be_steady`, being part of a total that only roughly holds is no tie.
    """
    others = [each for each in others if each != name]
    rows = frame[[*others, name]].dropna().head(_MOST_JUDGED)
    if is_text(rows[name]) and rows[name].nunique() == 2:  # such as pass and fail
        rows = rows.assign(**{name: rows[name] == rows[name].iloc[0]})
    numbers = rows.select_dtypes(["number", "bool"]).astype(float)
    if name not in numbers or not others or len(rows) < 5:
        return -np.inf
    for tie in find_ties(numbers.to_numpy(), np.array(numbers.columns, object)):
        if name in tie.columns and (tie.least == tie.most or not may_be_steady):
            return -np.inf
    X = pd.get_dummies(rows[others]).to_numpy(float)
    X = (X - X.min(axis=0)) / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    return GaussianProcess(X, np.arange(X.shape[1]), numbers[name].to_numpy()).explained_share()
