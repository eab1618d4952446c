"""The goals and requirements for an experiment, and what they say of its columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from melonnet.cells.names import find_column
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.studies.optimizing.constraints import Constraint, read_requirement
from melonnet.studies.optimizing.expressions import parse
from melonnet.studies.optimizing.goals import Goal, read_goals, refuse_no_goal
from melonnet.studies.optimizing.names import Names
from melonnet.studies.suggesting.factors import Limits, read_factors
from melonnet.studies.suggesting.roles import Mentions, SheetColumns, find_roles
from melonnet.tables.read import Table
from melonnet.text import listed

T = TypeVar("T")


@dataclass(frozen=True)
class Wishes:
    """The goals and requirements, as a user gave them."""

    maximize: Sequence[str] = ()
    minimize: Sequence[str] = ()
    hit: Mapping[str, object] | None = None
    require: Sequence[str] = ()

    @property
    def goals(self) -> list[str]:
        return [*map(str, (*self.maximize, *self.minimize, *(self.hit or ())))]

    def read(self, names: Names) -> tuple[list[Goal], list[Constraint]]:
        constraints = [each for text in self.require for each in read_requirement(text, names)]
        return read_goals(names, self.maximize, self.minimize, self.hit), constraints

    def names_in_arithmetic(self, names: Names) -> Iterator[str]:
        """Yield the names in each goal or requirement that can be read. `read` reports the rest."""
        for text in self.goals:
            with suppress(MelonError):
                yield from () if text in names else parse(text, names.in_arithmetic).names
        for text in self.require:
            with suppress(MelonError):
                yield from (n for c in read_requirement(text, names) for n in c.expression.names)


class _OpenNames(Names):
    """Names among which an unknown one is a result that has yet to be measured."""

    def in_arithmetic(self, wanted: str) -> str:
        return super().in_arithmetic(wanted) if wanted in self else wanted


def declared_roles(wishes: Wishes, limits: Limits, targets: Sequence[str]) -> SheetColumns:
    """Return the columns of a first design: its factors, and whatever else the goals name."""
    if not limits.names:
        refusal = mark(
            "With no table of runs, give each factor a range with {range}, or levels with {levels}."
        )
        raise MelonError(tr(refusal, range=option("range"), levels=option("levels")))
    variables = read_factors(pd.DataFrame(columns=limits.names), limits).variables
    results = list(targets)
    for text in wishes.goals:
        names = _OpenNames(variables, results, {})
        try:
            found = [] if text in names else parse(text, names.in_arithmetic).names
        except MelonError:  # a heading such as "yield (%)"
            found = [] if any(name in text.split() for name in limits.names) else [text.strip()]
        results += [name for name in found if name not in names]
    names = _OpenNames(variables, results, {})
    results += [name for name in wishes.names_in_arithmetic(names) if name not in names]
    return SheetColumns(
        limits.names, [n for n in dict.fromkeys(results) if n not in limits.names], []
    )


def roles_in(
    table: Table,
    wishes: Wishes,
    limits: Limits,
    targets: Sequence[str],
    drop: Sequence[str],
    notes: list[str],
) -> SheetColumns:
    """Return the roles of a table's columns, and add notes that say what they are."""
    if not wishes.goals:
        raise refuse_no_goal()
    columns = list(table.frame)
    dropped = {find_column(columns, name) for name in drop}
    kept = [name for name in columns if name not in dropped]
    names = Names([], kept, {})
    mentions = Mentions(
        factors=[find_column(kept, n) for n in (*limits.names, *limits.whole, *limits.continuous)],
        results=[find_column(kept, name) for name in targets],
        goals=[name for text in wishes.goals if (name := names.find(text))],
        others=list(wishes.names_in_arithmetic(names)),
    )
    roles = find_roles(table, kept, mentions)
    if not roles.factors:
        raise MelonError(tr("The table has no column to set, beside its results."))
    if roles.results:
        told = mark(
            "The factors are {factors}, and the results are {results}. To change that, name a "
            "result with {target}, give a factor {range}, or leave a column out with {drop}."
        )
        flags = {name: option(name) for name in ("target", "range", "drop")}
        notes.append(
            tr(told, factors=listed(roles.factors), results=listed(roles.results), **flags)
        )
    if roles.unused:
        told = mark("Left out, as run numbers, dates or remarks: {names}.")
        notes.append(tr(told, names=listed(roles.unused)))
    return roles


def under_own_names(limits: Limits, columns: list[str]) -> Limits:
    """Return the limits with each column named as the table names it."""

    def renamed(given: Mapping[str, T]) -> dict[str, T]:
        return {find_column(columns, str(name)): value for name, value in given.items()}

    whole, continuous = (list(renamed(dict.fromkeys(n))) for n in (limits.whole, limits.continuous))
    ranges, levels = renamed(limits.ranges), renamed(limits.levels)
    return Limits(ranges, levels, renamed(limits.fix), whole, continuous)
