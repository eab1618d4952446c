"""Deciding the roles of all the columns of a file's table."""

from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from melonnet.cells.distinct import ColumnLocation
from melonnet.cells.infer import read_column
from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.roles.assign import ColumnRoles, RoleFinder, StatedRoles, WholeFile
from melonnet.roles.times import Clock, clock_of, find_clock
from melonnet.tables.read import Table
from melonnet.text import listed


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
    stated = stated._replace(time=(clock.column, *clock.parts) if clock else ())
    frame = table.frame[names] if len(y) == len(table.frame) else table.frame.loc[y.index, names]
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
    finder.leave_out_ids()
    finder.find_groups(names)
    finder.restore_causes()
    return finder.roles, clock


def _typed(frame: pd.DataFrame, dropped: Collection[str]) -> pd.DataFrame:
    """Type the dropped columns, which were read as text but may still mark groups."""
    typed = {}
    for name in dropped:
        with suppress(MelonError):
            typed[name] = read_column(frame[name], ColumnLocation(name)).values
    return pd.DataFrame({**frame, **typed}) if typed else frame
