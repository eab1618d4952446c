"""Reading a long table once, in blocks, and defining its problem from a sample."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.blocks import Blocks
from melonnet.cells.infer import as_labels, parse
from melonnet.cells.names import find_column, unnamed
from melonnet.cells.readings import Reading
from melonnet.encoding.statistics import Extent, as_floats
from melonnet.encoding.targets import MAX_CLASSES
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.roles.assign import WholeFile
from melonnet.roles.grouping import Grouping
from melonnet.tables.read import Table
from melonnet.training.data import Dataset
from melonnet.training.jobs import Progress
from melonnet.training.stream.blocks import Stream, pick, room_for
from melonnet.workflow.problem import Problem, Roles, define_problem, labelled_rows
from melonnet.workflow.sources import Files, head_of, reconciled, refuse_other_columns, with_rows

# Gives a block's targets, and those of its columns whose cells are needed as they were written.
Columns = Callable[[Table], tuple[list[str], list[str]]]

_FIRST_LABELLED = 100  # enough to see whether a target that is nearly all blank repeats itself
_COUNTED = 10_000
_OTHER_TARGET = mark(
    "The target would be {names} in {file}, but {others} in {other}. Give its whole name."
)


def problem_from_stream(
    files: Files,
    tables: Blocks[Iterator[Table]],
    roles: Roles,
    split: str = "auto",
    progress: Progress | None = None,
) -> Problem:
    """Define the problem from a sample of the files' blocks, and give it all of their rows."""
    columns = partial(_find_targets, roles.targets, files.is_spread)
    survey = Survey(files, tables, columns, progress)
    room = room_for(len(survey.extents))
    sample = survey.sample(room)
    is_whole = len(sample.frame) == survey.count
    whole = None if is_whole else WholeFile(survey.count, survey.extents, survey.count_groups)
    problem = define_problem(
        sample, survey.targets, roles.task, roles.drop, roles.keep,
        group=roles.group, time=roles.time, finds_structure=split != "random", whole=whole,
    )  # fmt: skip
    return problem if is_whole else _with_all_rows(problem, survey, room)


def _with_all_rows(problem: Problem, survey: "Survey", room: int) -> Problem:
    alternatives = {
        name: _with_all_rows(each, survey, room) for name, each in problem.alternatives.items()
    }
    # Workers are sent the problem without its rows.
    light = replace(problem, table=survey.first.head, data=Dataset(None, None), alternatives={})
    stream = Stream.of(survey.tables.map(partial(labelled_rows, problem=light)), room)
    problem = replace(problem, unlabelled=survey.count - stream.count, alternatives=alternatives)
    if stream.count <= room:
        return replace(problem, data=stream.sample())
    return replace(problem, stream=stream)


class _Block(NamedTuple):
    """What training needs of some rows: their values, and their targets as written."""

    head: Table  # with no rows
    frame: pd.DataFrame
    written: pd.DataFrame
    rows: Array
    targets: list[str]

    def take(self, rows: Array) -> "_Block":
        frame, written = self.frame.iloc[rows], self.written.iloc[rows]
        return self._replace(frame=frame, written=written, rows=self.rows[rows])

    def table(self, like: Table) -> Table:
        frame = self.frame
        if not like.readings.keys() <= set(frame):  # a nameless column, which other files have
            frame = frame.reindex(columns=list(like.readings))
        return with_rows(like, frame, self.written, self.rows)


class _BlockSummary(NamedTuple):
    """What a block holds that a random sample of the table might miss."""

    head: Table
    size: int
    extents: dict[str, Extent]
    first_rows: dict[str, dict[str, int]]  # of each target's labels
    first_labelled: Array

    @classmethod
    def of(cls, part: _Block) -> "_BlockSummary":
        frame, readings, extents = part.frame, part.head.readings, {}
        for name, cells in frame.items():
            is_text = readings[name].kind == "text"
            values = np.where(cells.isna(), np.nan, 0.0) if is_text else as_floats(cells)
            extents[name] = Extent.of(values)
        labels = {name: _first_rows(part.written[name], readings[name]) for name in part.targets}
        labelled = np.flatnonzero(frame[list(labels)].notna().any(axis=1))
        return cls(part.head, len(frame), extents, labels, labelled[:_FIRST_LABELLED].copy())


class Survey:
    """Stores a table's blocks, and merges their summaries."""

    def __init__(
        self, files: Files, tables: Blocks[Iterator[Table]], columns: Columns,
        progress: Progress | None = None,
    ) -> None:  # fmt: skip
        self._files, self._sizes, self.count = files, list[int](), 0
        self.extents: dict[str, Extent] = defaultdict(Extent)
        self._settled: dict[str, tuple[Reading, str]] = {}  # with the last file that had values
        self._first_rows: dict[str, dict[str, int]] = defaultdict(dict)
        self._first_labelled: list[int] = []
        watcher = None if tables.is_remote else progress
        self._parts = tables.map(partial(_parts, columns=columns, progress=watcher)).kept()
        for summary in self._parts.map(_BlockSummary.of):
            self._add(summary)
            if progress:
                progress(0, tr("Read {count:,} rows", count=self.count))
        files.refuse_empty(self.count)

    @property
    def targets(self) -> list[str]:
        return list(self.first.first_rows)

    @property
    def tables(self) -> Blocks[Table]:
        return self._parts.map(partial(_Block.table, like=self._whole()))

    def count_groups(self, grouping: Grouping) -> int:
        """Count the groups: exactly if they are few, and else from their smallest hashes."""
        least = np.empty(0, np.uint64)

        def smallest_keys(table: Table) -> Array:
            return np.unique(grouping.keys(table.frame[grouping.column], table.rows))[:_COUNTED]

        for keys in self.tables.map(smallest_keys):
            least = np.union1d(least, keys)[:_COUNTED]
        return len(least) if len(least) < _COUNTED else round(_COUNTED * 2**64 / int(least[-1]))

    def sample(self, most: int) -> Table:
        """Return random rows in the table's order, with at least one of every class."""
        required = chain(
            self._first_labelled, *(rows.values() for rows in self._first_rows.values())
        )
        return self.take(np.union1d(sample_rows(self.count, most), np.fromiter(required, np.int64)))

    def take(self, positions: Array) -> Table:
        """Return some rows, typed as they would be in the whole table."""
        parts = pick(_Block.take, self._parts, self._sizes, positions)
        _, frames, written, rows, _ = zip(*parts, strict=True)
        whole, frame = self._whole(), pd.concat(frames, ignore_index=True)
        frame = frame.reindex(columns=list(whole.readings))
        # A block in which a column was all blank gave it no type.
        columns = {
            name: _as_integers(parse(frame[name], r, name)) for name, r in whole.readings.items()
        }
        cells = pd.concat(written, ignore_index=True)
        return with_rows(whole, pd.DataFrame(columns), cells, np.concatenate(rows))

    def _add(self, summary: _BlockSummary) -> None:
        head, start = summary.head, self.count
        if not start:
            self.first = summary
        refuse_other_columns(self.first.head, head)
        if (names := list(summary.first_rows)) != self.targets:
            theirs = {"others": ", ".join(self.targets), "other": self.first.head.name}
            raise MelonError(tr(_OTHER_TARGET, names=", ".join(names), file=head.name, **theirs))
        for name, extent in summary.extents.items():
            self._settle(name, head.readings[name], head.name, extent)
            self.extents[name] += extent
        for name, rows in summary.first_rows.items():
            if len(first_rows := self._first_rows[name]) <= MAX_CLASSES:
                first_rows |= {k: start + row for k, row in rows.items() if k not in first_rows}
        wanted = _FIRST_LABELLED - len(self._first_labelled)
        self._first_labelled += (start + summary.first_labelled[:wanted]).tolist()
        self._files.note(head.name, head.notes)
        self._sizes.append(summary.size)
        self._latest, self.count = head, start + summary.size

    def _settle(self, name: str, reading: Reading, file: str, extent: Extent) -> None:
        if not self.extents[name].count:
            self._settled[name] = reading, file
        elif extent.count:  # within one file, the reader has held each block to the earlier ones
            if self._files.is_spread:
                reading = reconciled(name, *self._settled[name], reading, file)
            self._settled[name] = reading, file

    def _whole(self) -> Table:
        """Return the whole table's readings and notes, without its rows."""
        readings = {
            name: reading
            for at, (name, (reading, _)) in enumerate(self._settled.items(), 1)
            if self.extents[name].count or name != unnamed(at) or name in self.targets
        }
        return self._files.whole(replace(self._latest, readings=readings), self.count)


def _find_targets(
    wanted: Sequence[str], is_spread: bool, block: Table
) -> tuple[list[str], list[str]]:
    try:
        targets = list(dict.fromkeys(find_column(list(block.frame), each) for each in wanted))
    except MelonError as error:
        raise MelonError(f"{block.name}: {error}" if is_spread else error) from error
    return targets, targets


def _parts(
    blocks: Iterable[Table], columns: Columns, progress: Progress | None
) -> Iterator[_Block]:
    for block in blocks:
        targets, as_written = columns(block)
        yield _Block(head_of(block), block.frame, block.cells[as_written], block.rows, targets)
        if progress:
            progress(0, tr("Read {file} to row {row:,}", file=block.name, row=block.rows[-1]))


def _first_rows(written: pd.Series, reading: Reading) -> dict[str, int]:
    """Return each label's first row, or only a few if there are too many for classes."""
    distinct = written.reset_index(drop=True).drop_duplicates()
    distinct = distinct.head(_FIRST_LABELLED) if len(distinct) > 2 * MAX_CLASSES else distinct
    labels = as_labels(distinct, str(written.name), reading).dropna().drop_duplicates()
    return dict(zip(labels, labels.index.tolist(), strict=True))


def _as_integers(cells: pd.Series) -> pd.Series:
    """Return whole numbers as integers, since blocks hold all numbers as floats."""
    are_whole = cells.dtype.kind == "f" and ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
    return cells.astype(np.int64) if are_whole else cells
