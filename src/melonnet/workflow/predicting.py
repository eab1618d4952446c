"""What `melonnet predict` does: give a file's rows back with their predictions."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.names import distinct_names
from melonnet.encoding.targets import Classes
from melonnet.encoding.unusual_cells import Unusual
from melonnet.errors import MelonError, cause_of
from melonnet.files import GivenFrame, PathLike, TableSource
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.tables.detect import source_name
from melonnet.tables.folders import read_part
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table
from melonnet.tables.write import write_blocks
from melonnet.workflow.new_rows import inputs_of, known_readings
from melonnet.workflow.sources import Files, head_of, refuse_other_columns

_FEW_ERRORS = 40  # with fewer, over 3% of models' 90% intervals hold under 80% of new rows
_ROUGH_INTERVALS = mark(
    "The intervals come from only {count} held-out errors, so they may be too narrow or too wide."
)
# What to add to an input's name, by its ending, for the name of its output.
_ENDINGS = {
    ".csv": "",
    ".tsv": "",
    ".xlsx": "",
    ".parquet": "",
    ".parq": ".parquet",
    ".pq": ".parquet",
}


def predict_file(
    model: Model,
    path: TableSource,
    out: PathLike | None,
    reading: ReadOptions,
    coverage: float | None = None,
    progress: Callable[[float, str], None] | None = None,
    watch: Callable[[pd.DataFrame], None] | None = None,
) -> tuple[int, list[str]]:
    """Write to `out`, or as CSV to standard output; return the number of rows, and notes.

    `progress` is called after each block, and may raise to cancel, which leaves `out` as it was.
    `watch` is shown each block as it is written.
    """
    predictor, files = Predictor(model, coverage, progress, watch), Files.at(path)
    blocks = predictor.annotate(read_new_rows(model, files, reading))
    guarded = write_blocks(_as_one_table(blocks), out)
    return predictor.rows, _with_guarded([*files.notes, *predictor.notes], guarded)


def predict_frame(
    model: Model, path: TableSource, reading: ReadOptions, coverage: float | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Return a table's typed rows with their predictions, and notes."""
    predictor, files = Predictor(model, coverage), Files.at(path)
    blocks = []
    for table in read_new_rows(model, files, reading):
        (block,) = predictor.annotate([table])
        if not isinstance(path, GivenFrame):  # whose cells are typed already
            texts = [name for name, reading in table.readings.items() if reading.kind == "text"]
            captions = block.loc[table.is_total, texts]
            block[list(table.frame)] = table.frame.set_axis(block.index[~table.is_total])
            block.loc[table.is_total, texts] = captions.astype(str).mask(captions.isna())
        blocks.append(block)
    return pd.concat(blocks, ignore_index=True), [*files.notes, *predictor.notes]


def predict_each(
    model: Model,
    files: Files,
    folder: Path,
    reading: ReadOptions,
    coverage: float | None,
    check: Callable[[Path, str], None],
) -> tuple[int, list[str]]:
    """Write a file in `folder` for each of the files, wherever those are read.

    First `check` sees every output beside its input, so that a refusal leaves nothing written.
    """
    Predictor(model, coverage)  # refuses a coverage that the model can't give
    root = os.path.commonpath([Path(path).absolute().parent for path in files.paths])
    outs = [folder.absolute() / Path(path).absolute().relative_to(root) for path in files.paths]
    outs = [out.with_name(out.name + _ENDINGS.get(out.suffix.lower(), ".csv")) for out in outs]

    def prepare(path: str, out: Path) -> None:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = cause_of(error)
            raise MelonError(tr("Can't write {file}: {cause}.", file=out, cause=cause)) from error
        check(out, path)

    def predict(path: str, out: Path) -> tuple[int, list[str]]:
        tables = read_part(path, reading, known_readings(model), every_row=True)
        predictor, first = Predictor(model, coverage), list(islice(tables, 1))
        guarded = write_blocks(predictor.annotate(chain(first, tables)), out) if first else 0
        return predictor.rows, _with_guarded(predictor.notes, guarded)

    list(files.places.map(prepare, outs))
    total = 0
    for path, (rows, notes) in zip(files.paths, files.places.map(predict, outs), strict=True):
        files.note(source_name(path), notes)
        total += rows
    files.refuse_empty(total)
    return total, files.notes


def read_new_rows(model: Model, files: Files, reading: ReadOptions) -> Iterator[Table]:
    """Yield every row of the files, in blocks. What was noticed in them goes to `files.notes`."""
    first = None
    for table in chain.from_iterable(files.read(reading, known_readings(model), every_row=True)):
        first = first or head_of(table)
        refuse_other_columns(first, table)
        files.note(table.name, table.notes)
        yield replace(table, notes=[])
    files.refuse_empty(first is not None)


def _as_one_table(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the blocks with their columns in the first block's order."""
    columns = None
    for block in blocks:
        columns = block.columns if columns is None else columns
        yield block if block.columns.equals(columns) else block.reindex(columns=columns)


def _with_guarded(notes: list[str], guarded: int) -> list[str]:
    if guarded:
        notes.append(
            ntr(
                "{count:,} cell got an apostrophe, so that no spreadsheet runs it as a formula.",
                "{count:,} cells got an apostrophe, so that no spreadsheet runs them as formulas.",
                guarded,
            )
        )
    return notes


def predicted_columns(model: Model, predictions: Array) -> dict[str, Any]:
    target = model.target
    predicted = target.predictions(predictions).reshape(len(predictions), len(target.names))
    columns = {f"predicted_{name}": predicted[:, j] for j, name in enumerate(target.names)}
    if isinstance(target, Classes):
        if predicted.dtype.kind in "OU":  # or a workbook would store the label 1.10 as a number
            columns = {name: pd.Categorical(labels) for name, labels in columns.items()}
        if model.has_probabilities:
            columns |= {
                f"probability_{c}": predictions[:, j] for j, c in enumerate(target.class_names)
            }
    return columns


def beside(cells: pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
    """Append columns to the user's, renaming any of ours whose names are taken."""
    block = pd.concat([cells, pd.DataFrame(added, cells.index)], axis=1)
    return block.set_axis([*cells, *distinct_names(block)[-len(added) :]], axis=1)


def _around_subtotals(added: dict[str, Any], is_total: Array) -> dict[str, Any]:
    if not is_total.any():
        return added
    places = np.where(is_total, -1, np.cumsum(~is_total) - 1)
    spread = {name: pd.array(cells).take(places, allow_fill=True) for name, cells in added.items()}
    return spread | {"warning": spread["warning"].fillna(tr("subtotal: not predicted"))}


@dataclass
class Predictor:
    """Adds a model's predictions to blocks of a file, and counts their unusual cells."""

    model: Model
    coverage: float | None = None
    progress: Callable[[float, str], None] | None = None
    watch: Callable[[pd.DataFrame], None] | None = None
    rows: int = 0
    _notes: list[str] = field(default_factory=list)
    _unusual_cells: dict[str, Unusual] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if self.coverage is not None:
            self.model.offsets(self.coverage)  # refuse before any output
            if (count := self.model.intervals.count) < _FEW_ERRORS:
                self._notes.append(tr(_ROUGH_INTERVALS, count=count))

    @property
    def notes(self) -> list[str]:
        odd = [
            unusual.describe(self._counts[label]) for label, unusual in self._unusual_cells.items()
        ]
        return list(dict.fromkeys(self._notes)) + odd

    def encode(self, table: Table) -> tuple[pd.DataFrame, Array, Array]:
        """Return a table's inputs, raw and encoded, and each row's warning; and add to `notes`."""
        inputs = inputs_of(self.model, table)
        self._notes += table.notes
        channels, unusual_cells = self.model.encode(inputs)
        warnings = np.full(len(channels), "", object)
        for unusual in self.model.find_unusual(channels, unusual_cells):
            self._unusual_cells.setdefault(unusual.label, unusual)
            self._counts[unusual.label] += len(unusual.rows)
            earlier = warnings[unusual.rows]
            warnings[unusual.rows] = np.where(earlier == "", "", earlier + "; ") + unusual.label
        return inputs, channels, warnings

    def annotate(self, tables: Iterable[Table]) -> Iterator[pd.DataFrame]:
        for table in tables:
            _, channels, warnings = self.encode(table)
            added = self._columns(channels) | {"warning": warnings}
            self.rows += len(table.all_cells)
            if self.progress:
                self.progress(0, tr("Predicted {count:,} rows", count=self.rows))
            block = beside(table.all_cells, _around_subtotals(added, table.is_total))
            if self.watch:
                self.watch(block)
            yield block

    def _columns(self, channels: Array) -> dict[str, Any]:
        predictions = self.model.predict_encoded(channels)
        columns = predicted_columns(self.model, predictions)
        if self.coverage is not None:
            lower, upper = self.model.interval(channels, predictions, self.coverage)
            for j, name in enumerate(self.model.target.names):
                columns |= {f"lower_{name}": lower[:, j], f"upper_{name}": upper[:, j]}
        return columns
