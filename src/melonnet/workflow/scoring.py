"""What `melonnet evaluate` does: score a model on a file whose targets are known."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.cells.names import match_names
from melonnet.encoding.targets import Classes, Quantities
from melonnet.errors import MelonError
from melonnet.evaluation.assess import Assessment, evaluate
from melonnet.files import TableSource
from melonnet.messages import ntr, tr
from melonnet.model.fitted import Model
from melonnet.roles.grouping import Grouping
from melonnet.roles.times import clock_of
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table, open_table
from melonnet.text import listed
from melonnet.training.columns import describe_coded_rows, without_codes
from melonnet.training.data import Dataset
from melonnet.training.stream.blocks import room_for
from melonnet.workflow import new_rows
from melonnet.workflow.problem import read_targets, refuse_unlabelled
from melonnet.workflow.sources import Files
from melonnet.workflow.survey import Survey

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Workers

# Times a stream's sample: up to a million rows, after which no score would move.
_SAMPLE_FACTOR = 10


def open_answered(
    model: Model, path: TableSource, reading: ReadOptions, workers: "Workers | None" = None
) -> Table:
    """Read the rows of one or more files; if several hold very many, a random sample."""
    files, known = Files.at(path, workers), new_rows.known_readings(model, with_targets=True)
    if not files.is_spread:
        return open_table(path, reading, known)

    def columns(block: Table) -> tuple[list[str], list[str]]:
        targets = _target_columns(model, block)
        return targets, targets if new_rows.goes_by_name(model, block) else list(block.frame)

    survey = Survey(files, files.read(reading, known), columns)
    return survey.take(sample_rows(survey.count, _SAMPLE_FACTOR * room_for(len(survey.extents))))


def _target_columns(model: Model, table: Table) -> list[str]:
    matches = new_rows.match_columns(model, table)
    if missing := [name for name in model.target.names if name not in matches]:
        raise MelonError(
            tr(
                "{file} has no column {names} to check the answers by.",
                file=table.name,
                names=listed(missing),
            )
        )
    return [matches[name] for name in model.target.names]


def score_table(
    model: Model, table: Table, grouping: Grouping | None = None
) -> tuple[Assessment, list[str]]:
    """Return the score on the rows that have the model's targets, and notes."""
    target, names = model.target, _target_columns(model, table)
    is_text = new_rows.target_reading(model).kind == "text"
    y = read_targets(table, names, is_text).set_axis(target.names, axis=1)
    if is_text and isinstance(target, Classes):
        y = new_rows.respell(y.iloc[:, 0], target.class_names, table.notes).to_frame()
    labelled = y.notna().any(axis=1).to_numpy()
    refuse_unlabelled(table, names, int(labelled.sum()))
    groups, times = _groups_and_times(model, table, grouping)
    rows = Dataset(new_rows.inputs_of(model, table), y, groups=groups, times=times)
    rows = rows.take(np.flatnonzero(labelled))
    codes = target.missing if isinstance(target, Quantities) else ()
    rows = without_codes(rows, codes)
    assessment = evaluate(model, rows, file=table.name)
    if (among := table.sampled_from or 0) > len(table.frame):
        assessment = replace(assessment, scheme=replace(assessment.scheme, among=among))

    notes = [*table.notes, *(unusual.describe() for unusual in assessment.unusual_cells)]
    notes += describe_coded_rows(names, codes, [y[labelled]])
    if blanks := int((~labelled).sum()):
        notes.append(
            ntr(
                "Left out {count:,} row with a blank target.",
                "Left out {count:,} rows with a blank target.",
                blanks,
            )
        )
    if isinstance(target, Classes) and (unknown := int((assessment.truth < 0).sum())):
        notes.append(
            ntr(
                "{count:,} row is of a class that the model doesn't know, and counts as wrong.",
                "{count:,} rows are of a class that the model doesn't know, and count as wrong.",
                unknown,
            )
        )
    return assessment, notes


def _groups_and_times(
    model: Model, table: Table, grouping: Grouping | None
) -> tuple[Array | None, Array | None]:
    """Return the rows' groups and times, if the table has the training table's columns for them."""
    groups = times = None
    if model.source and table.has_header:
        group, time = model.source.group, model.source.time
        ours = match_names(list(table.frame), list(filter(None, [group, time])))
        for theirs, name in ours.items():
            if name == group:
                by_stem = bool(grouping and grouping.by_stem)
                groups = Grouping(theirs, by_stem).keys(table.frame[theirs], table.rows)
            else:
                with suppress(MelonError):  # such as a single day's rows
                    times = clock_of(table, theirs, ()).times(table)
    return groups, times
