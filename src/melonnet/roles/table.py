"""Deciding the roles of all the columns of a file's table."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import pandas as pd

from melonnet.cells.distinct import ColumnLocation
from melonnet.cells.infer import read_column
from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.roles.assign import ColumnRoles, RoleFinder, StatedRoles, WholeFile
from melonnet.roles.counters import helps
from melonnet.roles.screen import scaled_targets
from melonnet.roles.times import Clock, clock_of, find_clock
from melonnet.tables.read import Table
from melonnet.text import listed

_MIN_DATES = 5


def find_roles(
    table: Table, y: pd.DataFrame, classify: bool, stated: StatedRoles, time: str | None,
    whole: WholeFile | None,
) -> tuple[ColumnRoles, Clock | None]:  # fmt: skip
    """Return the roles of the columns other than the targets, and how to tell each row's time.

    `y` has the targets of the labelled rows, under the table's index.
    """
    names, clock = [name for name in table.frame if name not in y], None
    if time is not None:
        clock = clock_of(table, time, stated.drop)
    elif stated.finds_groups:
        clock = find_clock(table, [name for name in names if name != stated.group], stated.drop)
    frame = table.frame[names] if len(y) == len(table.frame) else table.frame.loc[y.index, names]
    if stated.finds_groups and not clock:
        # A file kept in order of a date that matters is a record of time, whatever the heading.
        dates = dates_that_help(frame.drop(columns=list(stated.drop)), y, classify)
        name = next((each for each in dates if _is_sorted(frame[each])), None)
        clock = clock_of(table, name, ()) if name else None
    stated = stated._replace(time=(clock.column, *clock.parts) if clock else ())
    finder = RoleFinder(_typed(frame, stated.drop), y, classify, stated, whole)
    finder.leave_out_people()
    if len(finder.roles.left_out) == len(names):
        refusal = tr(
            "{file} has no column to learn from but {names}, and a model holds no one's name or "
            "ID unless you give {keep}.",
            file=table.name,
            names=listed([name for name in names if name not in stated.drop]),
            keep=option("keep"),
        )
        raise MelonError(refusal)
    finder.leave_out_ids(table.frame)
    finder.find_groups(names)
    finder.restore_causes()
    return finder.roles, clock


def dates_that_help(X: pd.DataFrame, y: pd.DataFrame, classify: bool) -> Iterator[str]:
    """Yield the columns of dates that improve predictions on held-out rows."""
    for name, cells in X.items():
        is_dated = cells.dtype.kind == "M" and cells.nunique() >= _MIN_DATES
        if is_dated and helps(name, X, scaled_targets(y, classify)):
            yield name


def _is_sorted(dates: pd.Series) -> bool:
    """Return whether dates first appear in order, as they do in one series or several."""
    firsts = dates.dropna().drop_duplicates()
    return bool(firsts.is_monotonic_increasing or firsts.is_monotonic_decreasing)


def _typed(frame: pd.DataFrame, dropped: Collection[str]) -> pd.DataFrame:
    """Type the dropped columns, which were read as text but may still mark groups."""
    typed = {}
    for name in dropped:
        with suppress(MelonError):
            typed[name] = read_column(frame[name], ColumnLocation(name)).values
    return pd.DataFrame({**frame, **typed}) if typed else frame
