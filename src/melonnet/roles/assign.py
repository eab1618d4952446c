"""Deciding what each column is for, from the evidence of this package's other modules."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.encoding.statistics import Extent
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.model.records import LeftOut
from melonnet.roles.counters import follows_sorting, helps, is_in_order, kind_of_id
from melonnet.roles.counts import find_people
from melonnet.roles.grouping import Grouping, grouping_of
from melonnet.roles.groups import (
    FEW_ROWS_EACH,
    MAX_DISTINCT,
    GroupColumn,
    find_group_columns,
    gain_from_groups,
    holds_whole_numbers,
)
from melonnet.roles.headings import is_counter_heading, is_id_heading
from melonnet.roles.sampling import GroupSampler, rows_to_examine
from melonnet.roles.screen import WORTH_A_FIT, group_means, is_text, scaled_targets
from melonnet.text import quoted

_MIN_STATED_GROUPS = 3  # to test on, to validate on and to train on
_MIN_PEOPLE = 5  # to hold out whole
_MIN_ROWS_TO_MEASURE, _MIN_SHUFFLED_ROWS = 10, 30


class StatedRoles(NamedTuple):
    """What is settled before the data are looked at."""

    drop: Collection[str] = ()
    keep: Collection[str] = ()
    group: str | None = None
    time: Collection[str] = ()  # the columns that say when each row was observed
    finds_groups: bool = True


class WholeFile(NamedTuple):
    """What is known of a long file, of which only a sample is in memory."""

    rows: int
    extents: Mapping[str, Extent]
    count_groups: Callable[[Grouping], int]


@dataclass
class ColumnRoles:
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    # Inputs that mark groups. A second set of networks predicts for their new values.
    labels: list[str] = field(default_factory=list)
    # Those of them that are serial numbers with a trend, so that new values will be later ones.
    drifting: list[str] = field(default_factory=list)
    grouping: Grouping | None = None  # whose new values the leading score is for
    group_count: int = 0
    # Columns that help, but were left out or may only reflect how the file was sorted.
    doubtful: list[str] = field(default_factory=list)


class RoleFinder:
    """Decides the roles of the typed columns of `table`, whose rows have the targets `y`."""

    def __init__(
        self, table: pd.DataFrame, y: pd.DataFrame, classify: bool, stated: StatedRoles,
        whole: WholeFile | None = None,
    ) -> None:  # fmt: skip
        self._all_rows, self._rows = table, whole.rows if whole else len(table)
        if (rows := rows_to_examine(*table.shape)) is not None:
            table, y = table.iloc[rows], y.iloc[rows]
        self._table, self._y, self._classify = table, y, classify
        self._stated, self._whole = stated, whole
        self._Y = scaled_targets(y, classify)
        self._people = find_people(table, self._Y, stated.drop)
        self._counters: list[str] = []
        self.roles = ColumnRoles(dict.fromkeys(stated.drop, "asked"))
        for name in (*table, *y):  # as in a sheet from `suggest` that has been filled in
            columns = [f"{part}_{name}" for part in ("predicted", "lower", "upper")]
            for each in columns if all(each in table for each in columns) else ():
                if each not in stated.keep:
                    self.roles.left_out.setdefault(each, "prediction")

    def leave_out_people(self) -> None:
        for name in self._people:
            if name not in self._stated.keep:
                self.roles.left_out.setdefault(name, "person")

    def leave_out_ids(self, all_rows: pd.DataFrame) -> None:
        """Leave out the columns that only tell rows apart. `restore_causes` may bring some back.

        `all_rows` include those with no target, without which a counter would have holes.
        """
        stated, table, kinds = self._stated, self._all_rows, dict[str, LeftOut]()
        for name in table:
            if name not in (*stated.drop, *stated.keep, *stated.time):
                extent = self._whole and self._whole.extents[name]
                if kind := kind_of_id(name, all_rows[name], extent):
                    kinds[name] = kind
        # A design's factors are shuffled runs of numbers too, and a short column may be by chance.
        counters = [name for name in kinds if not is_text(table[name]) and not self._is_named(name)]
        shuffled = [name for name in counters if not is_in_order(table[name])]
        if len(shuffled) > 1 or len(table) < _MIN_SHUFFLED_ROWS:
            kinds = {name: kind for name, kind in kinds.items() if name not in shuffled}
        if kinds.keys() >= set(self._inputs):  # a table's only input is meant to be one
            del kinds[self._inputs[-1]]
        self._counters = [name for name in kinds if not is_text(table[name])]
        self.roles.left_out |= kinds

    def restore_causes(self) -> None:
        """Mark the counters that help as doubtful, and keep those that may be real causes."""
        roles, others, Y = self.roles, self._inputs, self._Y
        # In a file sorted by group, a counter would help only by telling the groups apart.
        for grouping in filter(None, {roles.grouping, *map(Grouping, roles.labels)}):
            groups = pd.factorize(grouping.keys(self._table[grouping.column]))[0]
            Y = Y - group_means(Y, groups)[groups]
        for name in self._counters:
            may_stay = not self._is_named(name)
            if len(Y) >= _MIN_ROWS_TO_MEASURE:
                is_helpful = helps(name, self._table[[*others, name]], Y)
                roles.doubtful += [name] * is_helpful
                may_stay &= is_helpful and not self._classify  # files are often sorted by class
            if may_stay and not follows_sorting(self._table[name], self._table[others], Y):
                del roles.left_out[name]

    def find_groups(self, candidates: Collection[str]) -> None:
        """Find the columns that mark groups, and the one whose new values should lead."""
        named = self._named_grouping()
        candidates = [name for name in candidates if name not in self._stated.time]
        candidates = [name for name in candidates if name not in (*self._people, *self._counters)]
        table, Y = self._table, self._Y
        if named:
            self._use_named(named)
            # Rows of one group are alike in every column, so the others are judged on one of each.
            firsts = ~pd.Series(named.keys(table[named.column])).duplicated().to_numpy()
            table, Y = table[firsts], Y[firsts]
            candidates = [name for name in candidates if name != named.column]
        if self._stated.finds_groups:
            for found in find_group_columns(table, Y, self._inputs, candidates):
                self._use_found(found)

    @property
    def _inputs(self) -> list[str]:
        return [name for name in self._table if name not in self.roles.left_out]

    def _is_named(self, name: str) -> bool:
        return is_counter_heading(name) or is_id_heading(name) or name in self._people

    def _named_grouping(self) -> Grouping | None:
        """Return the grouping that the user stated, or else the coarsest one of people."""
        if name := self._stated.group:
            if self._table[name].nunique() < _MIN_STATED_GROUPS:
                refusal = tr(
                    "{name} makes too few groups to hold any out: that needs {fewest}.",
                    name=quoted(name),
                    fewest=_MIN_STATED_GROUPS,
                )
                raise MelonError(refusal)
            return grouping_of(name, self._table[name])
        groupings = [grouping_of(name, self._table[name]) for name in self._people]
        counts = {each: self._count(each) for each in groupings if self._stated.finds_groups}
        most = MAX_DISTINCT * self._rows
        repeating = [each for each, count in counts.items() if _MIN_PEOPLE <= count < most]
        return min(repeating, key=counts.__getitem__, default=None)

    def _use_named(self, grouping: Grouping) -> None:
        name, roles, cells = grouping.column, self.roles, self._table[grouping.column]
        roles.grouping, roles.group_count = grouping, self._count(grouping)
        if name in roles.left_out:
            roles.doubtful += [name] * (roles.left_out[name] == "person" and self._helps(grouping))
            return
        found = find_group_columns(self._table, self._Y, self._inputs, [name])
        is_label = found[0].is_label if found else is_text(cells) and self._helps(grouping)
        if is_label and not cells.dropna().is_unique:
            roles.labels.append(name)
            roles.drifting += [name for each in found if each.drifts]
        is_idle_label = not (found or is_label) and (is_text(cells) or holds_whole_numbers(cells))
        has_few_rows = self._has_few_rows_each(roles.group_count)
        if is_idle_label and has_few_rows and self._may_leave_out(name):
            roles.left_out[name] = "group"

    def _helps(self, grouping: Grouping) -> bool:
        """Return whether knowing a row's group helps enough for a fit to be worth measuring it."""
        cells = self._table[grouping.column]
        if cells.dropna().is_unique:
            return False
        groups = pd.factorize(grouping.keys(cells))[0]
        sample = GroupSampler(self._table[self._inputs], self._Y).sample(groups)
        return gain_from_groups(grouping.column, sample).reaches(WORTH_A_FIT)

    def _use_found(self, found: GroupColumn) -> None:
        name, roles, cells = found.name, self.roles, self._table[found.name]
        is_written_once = cells.dropna().is_unique
        if found.is_label and name in self._inputs and not is_written_once:
            roles.labels.append(name)
            roles.drifting += [name] * found.drifts
        if roles.grouping:
            return
        count, targets = self._count(found.grouping), self._y.groupby(found.grouping.keys(cells))
        has_one_target_each = (targets.nunique() <= 1).all(axis=None)
        is_named = is_id_heading(name) and not self._stated.time
        if self._has_few_rows_each(count) or has_one_target_each or is_named or is_written_once:
            roles.grouping, roles.group_count = found.grouping, count
            if is_written_once and name not in self._stated.drop and self._may_leave_out(name):
                roles.left_out[name] = "group"

    def _may_leave_out(self, name: str) -> bool:
        return name not in self._stated.keep and self._inputs != [name]

    def _has_few_rows_each(self, groups: int) -> bool:
        return self._rows <= FEW_ROWS_EACH * groups

    def _count(self, grouping: Grouping) -> int:
        if self._whole:
            return self._whole.count_groups(grouping)
        return len(np.unique(grouping.keys(self._all_rows[grouping.column])))
