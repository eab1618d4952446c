"""Defining a learning problem from a file's table and from what the user says of its columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pandas as pd

from melonnet.cells.names import find_column
from melonnet.cells.readings import Reading
from melonnet.encoding.missing import TargetCodes
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.model.records import Source
from melonnet.roles.assign import ColumnRoles, StatedRoles, WholeFile
from melonnet.roles.table import find_roles
from melonnet.roles.times import Clock
from melonnet.tables.read import Table
from melonnet.text import listed, quoted
from melonnet.training.data import Dataset, RowSource

_MOST_CLASS_NUMBERS = 10
_NO_LABEL = re.compile(r"\?|#N/A|#[A-Z/0]+[!?]")
_REASONS = {
    "asked": mark("you asked for it"),
    "ticks": mark("they hold only 0 and 1"),
    "amounts": mark("they hold numbers"),
    "text": mark("it holds text"),
    "boolean": mark("it is true or false"),
    "pair": mark("it holds {count} whole numbers that repeat"),
    "codes": mark("it holds {count} whole numbers that repeat; if they are amounts, give {task}"),
    "numbers": mark("it holds {count:,} different numbers"),
    "sampled": mark("it holds at least {count:,} different numbers"),
}


class TaskReason(NamedTuple):
    """Why the task is classification, or regression."""

    reason: str  # a key of `_REASONS`
    distinct: int = 0

    def describe(self) -> str:
        return tr(_REASONS[self.reason], count=self.distinct, task=option("task", "regression"))


class Roles(NamedTuple):
    """What the user says of the columns, each by its name or its position."""

    targets: Sequence[str]
    task: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    time: str | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """A table with its task, targets, inputs, groups and time decided."""

    table: Table  # as it was read; of a stream, a sample
    data: Dataset
    classify: bool
    readings: dict[str, Reading]
    why: TaskReason
    unlabelled: int  # rows left out for a blank target
    source: Source
    target_codes: TargetCodes = ()  # that mean no value; their rows are left out too
    roles: ColumnRoles = field(default_factory=ColumnRoles)
    clock: Clock | None = None
    stream: RowSource | None = None  # if `table` is only a sample. Read it through `rows`.
    # For each doubtful column, the problem that reversing its role would give.
    alternatives: Mapping[str, "Problem"] = field(default_factory=dict)

    @property
    def rows(self) -> RowSource:
        """All the labelled rows, wherever they are. `data` has those of `table`."""
        return self.stream or self.data

    @property
    def notes(self) -> list[str]:
        return self.table.notes

    @property
    def known_readings(self) -> dict[str, Reading]:
        """How to read a test file. Any cell will do in a column that was blank in training."""
        blank = self.data.X.columns[self.data.X.isna().all()] if self.stream is None else ()
        return {**self.readings, **dict.fromkeys(blank, Reading("text")), **self.source.targets}


def define_problem(
    table: Table,
    targets: Sequence[str],
    task: str | None = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    *,
    group: str | None = None,
    time: str | None = None,
    finds_structure: bool = False,
    whole: WholeFile | None = None,
) -> Problem:
    """Decide the task and each column's role. Columns go by name or by position.

    `task` is "classification", "regression" or None. With `finds_structure`, groups and a time are
    looked for. `whole` describes the file, if `table` is only a sample of its rows.
    """
    names = list(table.frame.columns)
    targets, drop, keep = (
        list(dict.fromkeys(find_column(names, wanted) for wanted in each))
        for each in (targets, drop, keep)
    )
    if both := [name for name in drop if name in targets or name in keep]:
        raise MelonError(tr("{names} can't be both dropped and used.", names=listed(both)))
    if len(targets) + len(drop) == len(names):
        raise MelonError(tr("{file} has no column left to learn from.", file=table.name))
    group, time = (name and _other_column(names, name, targets) for name in (group, time))

    classify, why = _choose_task(table, targets, task, is_sample=whole is not None)
    readings = {name: table.readings[name] for name in targets}
    if classify and len(targets) == 1:
        readings = {name: _class_reading(table, name) for name in targets}
    source = Source(tuple(names), table.has_header, {}, readings)
    draft = Problem(table, Dataset(None, None), classify, {}, why, 0, source)
    y = labelled_rows(table, draft).y
    refuse_unlabelled(table, targets, len(y))
    draft = replace(draft, unlabelled=len(table.frame) - len(y))

    def with_roles(drop: Collection[str], keep: Collection[str]) -> Problem:
        stated = StatedRoles(drop, keep, group, finds_groups=finds_structure)
        return _with_roles(draft, *find_roles(table, y, classify, stated, time, whole))

    problem = with_roles(drop, keep)
    alternatives = {
        name: with_roles([*drop, name], keep)
        if name in problem.readings
        else with_roles(drop, [*keep, name])
        for name in problem.roles.doubtful
    }
    return replace(problem, alternatives=alternatives)


def _other_column(names: list[str], wanted: str, targets: Sequence[str]) -> str:
    if (name := find_column(names, wanted)) in targets:
        raise MelonError(
            tr("The target {name} can't also be the group or the time.", name=quoted(name))
        )
    return name


def _with_roles(draft: Problem, roles: ColumnRoles, clock: Clock | None) -> Problem:
    table, unused = draft.table, {*draft.source.targets, *roles.left_out}
    readings = {name: table.readings[name] for name in table.frame if name not in unused}
    for name in roles.labels:
        if readings[name].kind != "text":
            readings[name] = Reading("text", missing=readings[name].missing)
    group, time = roles.grouping and roles.grouping.column, clock and clock.column
    source = replace(draft.source, left_out=roles.left_out, group=group, time=time)
    problem = replace(draft, readings=readings, source=source, roles=roles, clock=clock)
    return replace(problem, data=labelled_rows(table, problem))


def labelled_rows(table: Table, problem: Problem) -> Dataset:
    """Return the rows that have a target, from any block of the problem's file."""
    targets = problem.source.targets
    is_text = any(reading.kind == "text" for reading in targets.values())
    y = read_targets(table, list(targets), is_text)
    labelled = y.notna().any(axis=1).to_numpy()
    X, y = table.frame[list(problem.readings)], y[labelled]
    grouping = problem.roles.grouping
    if problem.classify and not is_text and len(targets) == 1:
        y = y.astype(bool if targets[y.columns[0]].kind == "boolean" else int)
    return Dataset(
        X if labelled.all() else X[labelled],
        y,
        groups=grouping.keys(table.frame[grouping.column], table.rows)[labelled]
        if grouping
        else None,
        times=problem.clock.times(table)[labelled] if problem.clock else None,
    )


def read_targets(table: Table, names: Sequence[str], is_text: bool) -> pd.DataFrame:
    """Return the targets' columns, with NaN where a row has none. Text stays as it was written."""
    if not is_text:
        return table.frame[list(names)].astype(float)
    labels = table.labels(names[0])
    return labels.mask(labels.str.fullmatch(_NO_LABEL.pattern, na=False)).to_frame(names[0])


def _choose_task(
    table: Table, targets: list[str], task: str | None, is_sample: bool
) -> tuple[bool, TaskReason]:
    """Return whether to classify, and why."""
    kinds = {name: table.readings[name].kind for name in targets}
    odd = [name for name, kind in kinds.items() if kind not in ("number", "boolean")]
    if odd and (len(targets) > 1 or task == "regression"):
        refusal = (
            mark("Regression needs numbers, but {name} holds {kind} values.")
            if task == "regression"
            else mark("Several targets must all be numbers, but {name} holds {kind} values.")
        )
        raise MelonError(tr(refusal, name=quoted(odd[0]), kind=tr(kinds[odd[0]])))
    if len(targets) > 1:
        are_ticks = all(table.frame[name].dropna().isin([0, 1]).all() for name in targets)
        if task == "classification" and not are_ticks:
            raise MelonError(tr("Several class targets must hold only 0 and 1."))
        if task is None:
            return are_ticks, TaskReason("ticks" if are_ticks else "amounts")
    if task is not None:
        return task == "classification", TaskReason("asked")

    (name,) = targets
    if kinds[name] == "date":
        raise MelonError(
            tr(
                "The target {name} holds dates. Predict a number of days instead.",
                name=quoted(name),
            )
        )
    if kinds[name] != "number":
        return True, TaskReason(kinds[name])
    values = table.frame[name].dropna()
    distinct = values.unique()
    are_whole = bool((distinct % 1 == 0).all())
    if are_whole and len(distinct) <= min(_MOST_CLASS_NUMBERS, len(values) / 2):
        return True, TaskReason("codes" if len(distinct) > 2 else "pair", len(distinct))
    return False, TaskReason("sampled" if is_sample else "numbers", len(distinct))


def _class_reading(table: Table, name: str) -> Reading:
    """Return how to read a column of classes: as text, unless they are whole numbers or bools."""
    reading, stored = table.readings[name], table.stored_type(name)
    if reading.kind == "boolean" and stored == "boolean":
        return reading
    if (reading.kind == "number" or stored == "integer") and _holds_class_numbers(table, name):
        return replace(reading, kind="number")
    return Reading("text")


def _holds_class_numbers(table: Table, name: str) -> bool:
    """Return whether classes are whole numbers, so that `NA` among them is a gap, and 1.0 is 1."""
    values = table.frame[name]
    spellings = pd.Series(table.labels(name)[values.notna()].unique())
    return values.nunique() > 1 and bool(
        spellings.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.0+)?").all()
    )


def refuse_unlabelled(table: Table, targets: Sequence[str], labelled: int) -> None:
    if not labelled:
        raise MelonError(
            tr("{file}: no row has a value for {names}.", file=table.name, names=listed(targets))
        )
