"""What an experiment's goals and requirements say of its columns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from melonnet.cells.names import find_column, fold_name
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.studies.optimizing.constraints import read_requirement
from melonnet.studies.optimizing.expressions import spelled
from melonnet.studies.optimizing.goals import Criteria, refuse_no_goal
from melonnet.studies.optimizing.names import Names
from melonnet.studies.optimizing.variables import Limits
from melonnet.studies.suggesting.factors import read_factors
from melonnet.studies.suggesting.outcomes import find_outcome
from melonnet.studies.suggesting.roles import Mentions, SheetColumns, find_roles
from melonnet.tables.read import Table
from melonnet.text import listed, quoted


def _names_in_arithmetic(criteria: Criteria, names: Names) -> Iterator[str]:
    """Yield the names in each goal or requirement that can be read. `read` reports the rest."""
    for text in criteria.goals:
        with suppress(MelonError):
            yield from () if text in names else names.parse(text).names
    for text in criteria.require:
        with suppress(MelonError):
            yield from (n for c in read_requirement(text, names) for n in c.expression.names)


class _OpenNames(Names):
    """Names among which an unknown one is a result that has yet to be measured."""

    def in_arithmetic(self, wanted: str) -> str:
        return super().in_arithmetic(wanted) if wanted in self else wanted


def declared_roles(criteria: Criteria, limits: Limits, targets: Sequence[str]) -> SheetColumns:
    """Return the columns of a first design: its factors, and whatever else the goals name."""
    if not limits.names:
        refusal = mark(
            "With no table of runs, give each factor a range with {range}, or levels with {levels}."
        )
        raise MelonError(tr(refusal, range=option("range"), levels=option("levels")))
    variables = read_factors(pd.DataFrame(columns=limits.names), limits).variables
    results = list(targets)
    for text in criteria.goals:
        names = _OpenNames(variables, results, {})
        try:
            found = [] if text in names else names.parse(text).names
        except MelonError:  # a heading such as "yield (%)"
            found = [] if any(name in text.split() for name in limits.names) else [text.strip()]
        results += [name for name in found if name not in names]
    names = _OpenNames(variables, results, {})
    results += [name for name in _names_in_arithmetic(criteria, names) if name not in names]
    return SheetColumns(
        limits.names, [n for n in dict.fromkeys(results) if n not in limits.names], []
    )


def roles_in(
    table: Table,
    criteria: Criteria,
    limits: Limits,
    targets: Sequence[str],
    drop: Sequence[str],
    notes: list[str],
) -> SheetColumns:
    """Return the roles of a table's columns, and add notes that say what they are."""
    if not criteria.goals:
        raise refuse_no_goal()
    columns = list(table.frame)
    dropped = {find_column(columns, name) for name in drop}
    kept = [name for name in columns if name not in dropped]
    names = Names([], kept, {})
    in_goals, in_requirements = (
        [outcome.name for text in texts if (outcome := find_outcome(table.frame[kept], text))]
        for texts in (criteria.goals, criteria.require)
    )
    mentions = Mentions(
        factors=[find_column(kept, n) for n in (*limits.names, *limits.whole, *limits.continuous)],
        results=[find_column(kept, name) for name in targets],
        goals=[name for text in criteria.goals if (name := names.find(text))] + in_goals,
        others=[*_names_in_arithmetic(criteria, names), *in_requirements],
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


def with_outcomes_counted(
    criteria: Criteria, results: pd.DataFrame, notes: list[str]
) -> tuple[Criteria, pd.DataFrame]:
    """Turn a result in words, of which a goal or a requirement names one, into 1 and 0."""
    counted: dict[str, str] = {}

    def rewritten(text: str, is_goal: bool) -> str:
        outcome = find_outcome(results, text)
        if outcome is None or (is_goal and not outcome.is_wanted):
            return text
        if counted.setdefault(outcome.name, outcome.word) != outcome.word:
            refusal = mark("Name the same value of {name} in every goal and requirement.")
            raise MelonError(tr(refusal, name=quoted(outcome.name)))
        limit = ">= 0.5" if outcome.is_wanted else "<= 0.5"
        return outcome.name if is_goal else f"{spelled(outcome.name)} {limit}"

    criteria = replace(
        criteria,
        maximize=[rewritten(text, is_goal=True) for text in criteria.maximize],
        minimize=[rewritten(text, is_goal=True) for text in criteria.minimize],
        require=[rewritten(text, is_goal=False) for text in criteria.require],
    )
    for name, word in counted.items():
        cells = results[name].dropna()
        is_word = cells.map(lambda cell: fold_name(str(cell))) == fold_name(word)
        results = results.assign(**{name: is_word.astype(float)})
        told = mark("{name} counts as 1 where it is {value}, and as 0 otherwise.")
        notes.append(tr(told, name=quoted(name), value=quoted(word)))
    return criteria, results
