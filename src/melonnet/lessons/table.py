"""Turn a user's table into a lesson's numbers, by rules plain enough to state on the page."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.cells.names import find_column, find_name
from melonnet.encoding.columns import Column, NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.errors import MelonError
from melonnet.files import PathLike, name_of
from melonnet.lessons.dataset import LessonData
from melonnet.lessons.notation import abridged, counted, num
from melonnet.messages import option, tr
from melonnet.model.summary.columns import LEFT_OUT
from melonnet.tables.read import ReadOptions, Table, open_table
from melonnet.text import listed, prose, quoted, semicolons
from melonnet.workflow.problem import define_problem

MOST_LESSON_ROWS, MOST_LESSON_INPUTS, MOST_LESSON_CLASSES = 5_000, 200, 10
_MOST_MEGABYTES = 20
_HAND_SIZED = 10  # numbers up to this are left as they are, for checking by hand


def read_dataset(
    data: PathLike | None, target: str | None, options: ReadOptions | None = None,
    *, positive: str | None = None,
    across: str | None = None, up: str | None = None, plot: Sequence[str] = (),
    drop: Sequence[str] = (), keep: Sequence[str] = (), categorical: Sequence[str] = (),
) -> LessonData:  # fmt: skip
    """Read a table for a lesson.

    `positive` is the class that is y = 1, against any others. `across` and `up` name the inputs to
    draw, and `plot` is both at once. An axis that isn't named is chosen.
    """
    if data is None or target is None:
        raise MelonError(tr(
            "To use a table of your own, give both {data} and {target}.",
            data=option("data", "FILE"), target=option("target", "COLUMN"),
        ))  # fmt: skip
    table = _open_small(data, options or ReadOptions(), as_text=[*categorical, *drop])
    target = find_column(list(table.frame.columns), target)
    are_classes = positive is not None or table.frame[target].nunique() == 2
    problem = define_problem(table, [target], "classification" if are_classes else None, drop, keep)

    notes = list(table.notes)
    notes += [
        tr("{name} is left out: {why}.", name=quoted(name), why=tr(LEFT_OUT[why]))
        for name, why in problem.source.left_out.items()
    ]
    if problem.unlabelled:
        rows = counted(problem.unlabelled, "row")
        notes.append(tr("Left out: {rows} with no {target}.", rows=rows, target=quoted(target)))
    values = problem.data.y[target]
    if values.nunique() < 2:
        raise MelonError(
            tr("The target {name} needs at least two different values.", name=quoted(target))
        )
    X, inputs, sources = _inputs(problem.data.X, table, notes)
    Y, classes = _classes(values, positive, notes) if problem.classify else _scaled(values, notes)
    axes = _axes(X, Y, inputs, sources, [across, up], list(plot))
    if len(inputs) > 2:
        notes.append(tr(
            "The pictures are slices through {x} and {y}; {across} and {up} choose others. Every "
            "other input takes the value that a straight-line fit on those two gives it.",
            x=quoted(inputs[axes[0]]), y=quoted(inputs[axes[1]]),
            across=option("across"), up=option("up"),
        ))  # fmt: skip
    file = Path(table.name).name
    size = tr(
        "{file} gives {rows} of {inputs}, in this order: {names}.", file=file,
        rows=counted(len(X), "row"), inputs=counted(len(inputs), "input"), names=listed(inputs, 24),
    )  # fmt: skip
    file_rows = table.frame.index.get_indexer(values.index) + 1
    return LessonData(file, X, Y, inputs, target, classes, axes, [size, *notes], file_rows)


def _open_small(data: PathLike, options: ReadOptions, as_text: Sequence[str]) -> Table:
    def too_large(size: str) -> MelonError:
        return MelonError(tr(
            "{file} has {size}, and a lesson takes at most {rows:,} rows and {megabytes} MB. "
            "Use a part of it, or `melonnet fit`.",
            file=name_of(data), size=size, rows=MOST_LESSON_ROWS, megabytes=_MOST_MEGABYTES,
        ))  # fmt: skip

    with suppress(OSError):  # the reader has better words for that
        if (megabytes := Path(data).stat().st_size / 1e6) > _MOST_MEGABYTES:
            raise too_large(f"{megabytes:,.0f} MB")
    table = open_table(data, options, text=as_text)
    if len(table.frame) > MOST_LESSON_ROWS:
        raise too_large(counted(len(table.frame), "row"))
    return table


def _scaled(values: pd.Series, notes: list[str]) -> tuple[Array, list[str]]:
    low, high = float(values.min()), float(values.max())
    notes.append(tr(
        "{name} is scaled to a sigmoid's range: {low} is 0, and {high} is 1.",
        name=quoted(values.name), low=num(low), high=num(high),
    ))  # fmt: skip
    return ((values.to_numpy(float) - low) / (high - low))[:, None], []


def _classes(values: pd.Series, positive: str | None, notes: list[str]) -> tuple[Array, list[str]]:
    name, classes = quoted(values.name), [str(label) for label in sorted(values.unique())]
    if positive is not None:
        if positive not in classes:
            raise MelonError(tr(
                "{name} has no class {wanted}. It has {classes}.",
                name=name, wanted=quoted(positive), classes=listed(classes),
            ))  # fmt: skip
        classes.remove(positive)
        classes = [classes[0] if len(classes) == 1 else tr("not {name}", name=positive), positive]
    if len(classes) > MOST_LESSON_CLASSES:
        raise MelonError(tr(
            "{name} has {count:,} classes, and a lesson takes at most {most}. Name one with "
            "{positive}, to set it against the rest.",
            name=name, count=len(classes), most=MOST_LESSON_CLASSES, positive=option("positive"),
        ))  # fmt: skip
    Y = (values.astype(str).to_numpy()[:, None] == np.array(classes, object)).astype(float)
    if len(classes) == 2:
        one = quoted(classes[1])
        notes.append(tr("y is 1 where {name} is {one}, and otherwise 0.", name=name, one=one))
        return Y[:, 1:], classes
    names = listed(classes, MOST_LESSON_CLASSES)
    notes.append(tr("Each class of {name} has an output unit: {names}.", name=name, names=names))
    return Y, classes


def _inputs(
    frame: pd.DataFrame, table: Table, notes: list[str]
) -> tuple[Array, list[str], list[str]]:
    """Return X, the name of each of its columns, and the table's column that each came from."""
    if constant := [name for name in frame if frame[name].nunique() < 2]:
        notes.append(tr("Left out, as the same in every row: {names}.", names=listed(constant)))
        frame = frame.drop(columns=constant)
    if frame.columns.empty:
        raise MelonError(
            tr("{file} has no input to learn from, beside the target.", file=table.name)
        )
    encoding = Encoder.learn(frame, "standard", table.readings)
    numbers = [column for column in encoding.columns if isinstance(column, NumberColumn)]
    as_given = all(
        max(-column.least, column.most) <= _HAND_SIZED and column.most - column.least >= 0.1
        for column in numbers
    )
    blocks, names, sources = [], [], []
    for column, cells in encoding.cells(frame):
        block, own = _expanded(column, cells, as_given)
        blocks.append(block)
        names += own
        sources += [column.name] * len(own)
    if not 0 < len(names) <= MOST_LESSON_INPUTS:
        raise MelonError(tr(
            "{file} makes {count:,} inputs, counting one for each category, and a lesson takes "
            "from 1 to {most}. Use other columns, or `melonnet fit`.",
            file=table.name, count=len(names), most=MOST_LESSON_INPUTS,
        ))  # fmt: skip
    notes += _encoding_notes(encoding.columns, as_given)
    return np.hstack(blocks), names, sources


def _expanded(column: Column, cells: pd.Series, as_given: bool) -> tuple[Array, list[str]]:
    if isinstance(column, TextColumn):
        (codes,), _ = column.channels(cells, bounded=False)
        ticks = (codes[:, None] == np.arange(len(column.levels))).astype(float)
        return ticks, [f"{column.name}={level}" for level in column.levels]
    gap = column.centre if as_given else 0.0
    column = replace(column, centre=0.0, scale=1.0) if as_given else column
    values = column.channels(cells, bounded=False)[0][0]
    name = column.name if as_given else tr("{name} (scaled)", name=column.name)
    return np.nan_to_num(values, nan=gap)[:, None], [name]


def _encoding_notes(columns: Sequence[Column], as_given: bool) -> list[str]:
    numbers = [column for column in columns if isinstance(column, NumberColumn)]
    texts = [column for column in columns if isinstance(column, TextColumn)]
    notes = []
    if texts:
        names = listed([column.name for column in texts])
        notes.append(
            tr("Text is one-hot: each category of {names} is an input, 1 or 0.", names=names)
        )
        if any(column.gaps or column.rare for column in texts):
            notes[-1] = prose([notes[-1], tr("A blank or very rare one is all zeros.")])
    if numbers and as_given:
        notes.append(tr("Numbers are used as they are."))
    elif numbers:
        formulas = [f"({c.name} − {c.centre:.5g}) / {c.scale:.5g}" for c in numbers]
        notes.append(tr(
            "Numbers are scaled to suit a sigmoid, as (value − median) / standard deviation: "
            "{formulas}.", formulas=semicolons(abridged(formulas, 12)),
        ))  # fmt: skip
    if dates := [column.name for column in numbers if column.reading.kind == "date"]:
        notes.append(tr("Dates count as days since 1970: {names}.", names=listed(dates)))
    if gaps := [column.name for column in numbers if column.gaps]:
        notes.append(tr("Gaps get their column's median, in {names}.", names=listed(gaps)))
    return notes


def _axes(
    X: Array,
    Y: Array,
    inputs: list[str],
    sources: list[str],
    wanted: list[str | None],
    rest: list[str],
) -> tuple[int, ...]:
    """Choose the inputs to draw: those named, or else the most correlated with the target."""
    wanted = [name or (rest.pop(0) if rest else None) for name in wanted]
    if len(inputs) <= 2 and not any(wanted):
        return tuple(range(len(inputs)))
    x, y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    strength = np.abs(x.T @ y).max(axis=1) / np.linalg.norm(x, axis=0).clip(1e-300)
    ranked = np.lexsort([-strength, np.isin(X, (0, 1)).all(axis=0)]).tolist()

    def find(name: str) -> int:
        found = find_name(list(dict.fromkeys([*inputs, *sources])), name, "input")
        return int(next(at for at in ranked if found in (inputs[at], sources[at])))

    named = [find(name) if name else None for name in wanted]
    if rest or named[0] == named[1] is not None:
        raise MelonError(tr("A picture has two axes: choose at most two different inputs."))
    others = (at for at in ranked if at not in named)
    axes = [next(others, None) if at is None else at for at in named]
    return tuple(at for at in axes if at is not None)
