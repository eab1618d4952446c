"""Reading a new file's rows as the model's training rows were read."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import takewhile

import pandas as pd

from melonnet.cells.names import match_names
from melonnet.cells.readings import Reading
from melonnet.cells.spelling import TRUTH, as_text
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.targets import Classes
from melonnet.errors import MelonError
from melonnet.messages import ntr, tr
from melonnet.model.fitted import Model
from melonnet.tables.read import Table
from melonnet.text import listed, prose, quoted

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def target_reading(model: Model, name: str | None = None) -> Reading:
    target = model.target
    if model.source:
        return model.source.targets[name or target.names[0]]
    kind = target.labels.dtype.kind if isinstance(target, Classes) else "f"
    return Reading("number" if kind in "iuf" else "boolean" if kind == "b" else "text")


def known_readings(model: Model, with_targets: bool = False) -> dict[str, Reading]:
    """Return the readings with which a new file is typed as the training file was."""
    targets = model.target.names if with_targets else ()
    known = {name: target_reading(model, name) for name in targets} | model.encoder.readings
    if not model.source or model.source.has_header:
        return known
    # Names are positions, and they shift after a column that a new file may lack.
    fixed = takewhile(known.__contains__, model.source.columns)
    return {name: known[name] for name in fixed}


def goes_by_name(model: Model, table: Table) -> bool:
    is_named = model.encoder.named and (not model.source or model.source.has_header)
    return table.has_header and is_named


def match_columns(model: Model, table: Table) -> dict[str, str]:
    """Map each of the model's inputs and targets that the table has to its name there."""
    names, inputs, targets = list(table.frame.columns), model.encoder.names, model.target.names
    if goes_by_name(model, table):
        return {ours: theirs for theirs, ours in match_names(names, [*inputs, *targets]).items()}
    # With no names to go by, only the number of columns tells which are missing.
    everything = list(model.source.columns if model.source else (*inputs, *targets))
    layouts = [
        everything,
        [name for name in everything if name not in targets],
        inputs,
    ]
    if table.has_header and set(inputs) <= set(names):
        layouts = [names]
    for layout in layouts:
        if len(layout) == len(names):
            return dict(zip(layout, names, strict=True))
    raise MelonError(
        tr(
            "{file} has {count} columns, and there are no names to match them by. Give "
            "the training file's {wanted}, or all but the target, in the same order.",
            file=table.name,
            count=len(names),
            wanted=len(everything),
        )
    )


def inputs_of(model: Model, table: Table) -> pd.DataFrame:
    matches = match_columns(model, table)
    ours = [name for name in model.encoder.names if name in matches]
    if missing := [name for name in model.encoder.needed if name not in matches]:
        # Seeing the names that were read shows up a misspelling, a wrong sheet or separator.
        spare = [name for name in table.frame.columns if name not in matches.values()]
        lack = ntr(
            "{file} lacks the model's column {names}.",
            "{file} lacks the model's columns {names}.",
            len(missing),
            file=table.name,
            names=listed(missing),
        )
        raise MelonError(prose([lack, tr("It has {names}.", names=listed(spare)) if spare else ""]))
    theirs = [matches[name] for name in ours]
    # A column matched by position was typed without the model's help, so start from its cells.
    by_name = match_names(theirs, known_readings(model)) == dict(zip(theirs, ours, strict=True))
    inputs = (table.frame if by_name else table.cells)[theirs].set_axis(ours, axis=1)
    for column in model.encoder.columns:
        if isinstance(column, TextColumn) and column.name in matches:
            inputs[column.name] = respell(inputs[column.name], column.levels, table.notes)
    return inputs


def respell(cells: pd.Series, known: Sequence[str], notes: list[str]) -> pd.Series:
    """Undo what a spreadsheet does to labels, such as 007 to 7 and true to TRUE, with a note."""
    by_value = {_value(word): word for word in known}
    if None in by_value or len(by_value) < len(known):  # then the spelling is what matters
        return cells
    spellings = set(known)
    unknown = (cell for cell in cells.dropna().unique() if as_text(cell).strip() not in spellings)
    changes = {cell: by_value[_value(cell)] for cell in unknown if _value(cell) in by_value}
    if not changes:
        return cells
    written, meant = next(iter(changes.items()))
    notes.append(
        tr(
            "In {name}, cells such as {written} are taken for the model's {meant}.",
            name=quoted(cells.name),
            written=quoted(as_text(written)),
            meant=quoted(meant),
        )
    )
    return cells.map(lambda cell: changes.get(cell, cell))


def _value(cell: object) -> Decimal | str | None:
    """Return the truth value or the exact number in a cell. A float would round long codes."""
    text = as_text(cell).strip().lower()
    return text if text in TRUTH else Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else None
