"""The files that hold one table, here or on a cluster's workers, and whether they agree."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import Blocks
from melonnet.cells.names import unnamed
from melonnet.cells.readings import Conventions, Reading
from melonnet.errors import MelonError
from melonnet.files import GivenFrame, PathLike, TableSource
from melonnet.messages import mark, ntr, option, tr
from melonnet.tables.detect import source_name
from melonnet.tables.folders import list_files, names_several, read_part
from melonnet.tables.raw import RawTable
from melonnet.tables.read import Table, read_blocks
from melonnet.text import listed, located, quoted
from melonnet.training.stream.scratch import Here

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Workers

_MOST_NOTES = 20
_KINDS = {
    "number": mark("numbers"),
    "boolean": mark("true or false"),
    "date": mark("dates"),
    "text": mark("text"),
}
_CONVENTIONS = ("decimal", "unit", "dayfirst", "yearfirst")
_ONE_FILE = mark("{cluster} has no effect on one file. Give a folder of files, or a pattern.")
_LACKS = mark("{file} lacks {names}, which {other} has. All files must have the same columns.")
_OTHER_KIND = mark(
    "In {file}, {name} holds {kind}, but in {other} it holds {other_kind}. Make them alike, or "
    "give {categorical} if its values are categories."
)
_OTHER_CONVENTION = mark(
    "In {file}, {name} has another unit, decimal mark or order of dates than in {other}. Make "
    "them alike or, if one was misread, give {decimal} or {dayfirst}."
)


def is_spread(path: TableSource, has_cluster: bool = False) -> bool:
    """Return whether a table is in several files, or in one that only a cluster can see."""
    if isinstance(path, GivenFrame) or path == "-":
        return False
    return names_several(path) or (has_cluster and not Path(path).exists())


def check_cluster(path: TableSource, address: str | None) -> None:
    if address is not None and not is_spread(path, has_cluster=True):
        raise MelonError(tr(_ONE_FILE, cluster=option("cluster")))


def local_files(path: TableSource) -> list[PathLike]:
    """List the files of a table that this machine can see, so that no output replaces one."""
    if not isinstance(path, GivenFrame):
        with suppress(MelonError):
            return [*list_files(path)[0]] if is_spread(path) else [path]
    return []


def stem_of(path: str) -> str:
    """Return a name for a table's outputs: that of its file, or else of its folder."""
    if not is_spread(path):
        return "model" if path == "-" else Path(path).stem or "model"
    names = Path(os.path.normpath(Path(path).absolute())).parts[1:]
    return Path(["model", *takewhile(lambda name: glob.escape(name) == name, names)][-1]).stem


@dataclass(frozen=True)
class Files:
    """The one or more files that hold a table, and the notes from reading them."""

    name: str
    paths: list[str]
    places: Blocks[Any]  # the paths again, as work for whoever can read them
    is_spread: bool
    _notes: dict[str, str] = field(default_factory=dict)  # each note, as it was first given

    @classmethod
    def at(cls, path: TableSource, workers: "Workers | None" = None) -> "Files":
        if isinstance(path, GivenFrame) or not is_spread(path, workers is not None):
            return cls(source_name(path), [str(path)], Here.of([path]), False)
        if workers is None:
            paths, notes = list_files(path)
        else:  # whose own folder is another
            ((paths, notes),) = workers.blocks([str(Path(path).absolute())]).map(list_files)
        places = workers.blocks(paths) if workers else Here.of(paths)
        return cls(source_name(path), paths, places, True, dict(zip(notes, notes, strict=True)))

    def read(self, *arguments: Any, **options: Any) -> Blocks[Iterator[Table]]:
        """Read each file in blocks, with the arguments of `read_blocks`."""
        read = read_part if self.is_spread else read_blocks
        return self.places.map(lambda path: read(path, *arguments, **options))

    def note(self, file: str, notes: list[str]) -> None:
        for note in notes:
            self._notes.setdefault(note, located(file, note) if self.is_spread else note)

    @property
    def notes(self) -> list[str]:
        notes = list(self._notes.values())
        if not self.is_spread or (more := len(notes) - _MOST_NOTES) <= 0:
            return notes
        rest = ntr("There is {count:,} more note.", "There are {count:,} more notes.", more)
        return [*notes[:_MOST_NOTES], rest]

    def whole(self, block: Table, rows: int) -> Table:
        """Return a block as a sample of the whole table, which has that many `rows`."""
        facts = {"files": f"{len(self.paths):,}"} if self.is_spread else {}
        facts |= block.facts
        return replace(block, name=self.name, facts=facts, notes=self.notes, sampled_from=rows)

    def refuse_empty(self, rows: int) -> None:
        if not rows:
            raise MelonError(tr("No file at {path} has any rows.", path=self.name))


def with_rows(like: Table, frame: pd.DataFrame, written: pd.DataFrame, rows: Array) -> Table:
    """Return a picklable table like another. `written` holds some columns' original cells."""
    raw = RawTable(written, written.__getitem__, rows, like.has_header, Conventions(), {})
    return replace(like, frame=frame, rows=rows, notes=[*like.notes], _raw=raw, _with_totals=None)


def head_of(table: Table) -> Table:
    """Return a table's columns, readings and notes, without its rows."""
    none = np.empty(0, int)
    return with_rows(table, table.frame.iloc[none], pd.DataFrame(), none)


def refuse_other_columns(first: Table, block: Table) -> None:
    for has, lacks in ((first, block), (block, first)):
        # A separator at the end of each line makes a nameless column.
        names = (n for at, n in enumerate(has.frame, 1) if n != unnamed(at) or not has.has_header)
        if missing := [name for name in names if name not in lacks.frame]:
            raise MelonError(tr(_LACKS, file=lacks.name, names=listed(missing), other=has.name))


def reconciled(name: str, before: Reading, other: str, now: Reading, file: str) -> Reading:
    """Merge two files' readings of a column, or refuse if they conflict."""
    refuse = partial(tr, file=file, name=quoted(name), other=other)
    if before.kind != now.kind:
        kinds = {"kind": tr(_KINDS[now.kind]), "other_kind": tr(_KINDS[before.kind])}
        raise MelonError(refuse(_OTHER_KIND, **kinds, categorical=option("categorical")))
    conventions = {
        field_name: {getattr(before, field_name), getattr(now, field_name)} - {None}
        for field_name in _CONVENTIONS
    }
    if any(len(seen) > 1 for seen in conventions.values()):
        remedies = {"decimal": option("decimal"), "dayfirst": option("dayfirst", True)}
        raise MelonError(refuse(_OTHER_CONVENTION, **remedies))
    settled = {field_name: seen.pop() for field_name, seen in conventions.items() if seen}
    # Once any file's NA has become a gap, it must be one in all of them, and in new rows.
    verdicts = {before.na_is_gap, now.na_is_gap}
    na_is_gap = now.na_is_gap if len(verdicts) == 1 else True in verdicts or None
    return replace(now, **settled, grouped=before.grouped or now.grouped, na_is_gap=na_is_gap)
