"""Settling how a question's rows hang together: in groups, in time, or not at all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from melonnet.cells.names import find_column
from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.model.records import LeftOut
from melonnet.roles.times import Clock, clock_of, find_clock
from melonnet.text import quoted
from melonnet.workflow.identities import FEW_ROWS, Grouping, Identity, find_identities
from melonnet.workflow.problem import Problem, Roles, labelled_rows

_FEWEST_GROUPS = 3  # to test on, to validate on and to train on


def arrange(
    problem: Problem, roles: Roles, split: str, count: Callable[[Grouping], int] | None = None
) -> Problem:
    """Give the rows their groups and times, as stated or else as inferred, with notes.

    If the question's table is only a sample, `count` counts groups in the whole file.
    """
    table, source = problem.table, problem.source
    others = [name for name in table.frame if name not in source.targets]
    count = count or (lambda grouping: len(np.unique(grouping.keys(table))))
    answers = np.full(len(table.frame), -1)
    answers[table.frame.index.get_indexer(problem.data.y.index)] = problem.answers
    identities = find_identities(table, others, answers, count)
    stated = None if roles.group is None else _other_column(problem, roles.group)
    clock = _choose_clock(problem, roles, split, [name for name in others if name != stated])
    group: Identity | None
    if stated is not None:
        group = _stated_group(problem, stated, identities, count)
    else:
        group = _inferred_group(problem, identities, split, clock)

    unfit: dict[str, LeftOut] = {
        each.grouping.column: "group" if each is group else "identity"
        for each in [*identities, *filter(None, [group])]
        if not each.is_input and source.left_out.get(each.grouping.column) != "asked"
    }
    for name in roles.keep:
        unfit.pop(find_column(list(table.frame), name), None)
    readings = {name: each for name, each in problem.readings.items() if name not in unfit}
    if not readings:  # the only inputs stay
        readings, unfit = problem.readings, {}
    source = replace(
        source,
        left_out={**source.left_out, **unfit},
        group=group and group.grouping.column,
        time=clock and clock.column,
    )
    problem = replace(
        problem, readings=readings, source=source, grouping=group and group.grouping, clock=clock
    )
    return replace(problem, data=labelled_rows(table, problem))


def _other_column(problem: Problem, wanted: str) -> str:
    name = find_column(list(problem.table.frame), wanted)
    if name in problem.source.targets:
        raise MelonError(
            tr("The target {name} can't also be the group or the time.", name=quoted(name))
        )
    return name


def _choose_clock(problem: Problem, roles: Roles, split: str, names: list[str]) -> Clock | None:
    dropped = [name for name, why in problem.source.left_out.items() if why == "asked"]
    if roles.time is not None:
        return clock_of(problem.table, _other_column(problem, roles.time), dropped)
    clock = None if split == "random" else find_clock(problem.table, names, dropped)
    if clock:
        problem.notes.append(
            tr(
                "{name} is taken for when each row was observed, so the latest rows are held out. "
                "To overrule that, give {time} or {random}.",
                name=quoted(clock.column),
                time=option("time"),
                random=option("split", "random"),
            )
        )
    return clock


def _stated_group(
    problem: Problem, name: str, identities: list[Identity], count: Callable[[Grouping], int]
) -> Identity:
    if known := next((each for each in identities if each.grouping.column == name), None):
        return known
    groups, table = count(Grouping(name)), problem.table
    if table.frame[name].nunique() < _FEWEST_GROUPS:
        raise MelonError(
            tr(
                "{name} makes too few groups to hold any out: that needs {fewest}.",
                name=quoted(name),
                fewest=_FEWEST_GROUPS,
            )
        )
    rows = table.sampled_from or len(table.frame)
    return Identity(Grouping(name), groups, is_group=True, is_input=rows > FEW_ROWS * groups)


def _inferred_group(
    problem: Problem, identities: list[Identity], split: str, clock: Clock | None
) -> Identity | None:
    if split == "random" or not identities:
        return None
    group = next((each for each in identities if each.is_group), None)
    if group:
        problem.notes.append(
            tr(
                "{name} is taken to mark {count:,} groups of rows, so each is held out whole. "
                "To overrule that, give {group} or {random}.",
                name=quoted(group.grouping.column),
                count=group.groups,
                group=option("group"),
                random=option("split", "random"),
            )
        )
    elif not clock:
        problem.notes.append(
            tr(
                "The score is for values of {name} that the model has seen. "
                "For new ones, give {group}.",
                name=quoted(identities[0].grouping.column),
                group=option("group"),
            )
        )
    return group
