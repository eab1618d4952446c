"""The command `inspect`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.choices import InputStyle
from melonnet.commands.base import shared
from melonnet.commands.base.inputs import open_model, table_source
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.files import is_path
from melonnet.messages import mark, tr
from melonnet.options import group_of
from melonnet.pages.blocks import Block, Grid, Lines, Points
from melonnet.tables.options import ReadOptions
from melonnet.text import commas

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.model.fitted import Model
    from melonnet.tables.read import Table

_INPUT_STYLES: dict[InputStyle, str] = {
    "given": mark("as given"),
    "standard": mark("standardised"),
    "lines": mark("centred"),
    "tamed": mark("clipped"),
    "bins": mark("piecewise"),
    "curves": mark("fine piecewise"),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Inspect(Request):
    """Describe a frame or a file as it would be read, or a fitted estimator or a saved model.

    The result prints as the command does, and gives any key of `--json`, such as `["columns"]`.
    """

    command = "inspect"
    help = mark("Show how a table is read, or what a model holds.")
    compiles = False

    file: Any = shared.argument(mark("A table, or a file written by fit."), metavar="DATA|MODEL")
    json: bool = shared.json()
    categorical: tuple[str, ...] = shared.categorical()
    reading: ReadOptions = group_of(ReadOptions)

    def run(self, monitor: Monitor) -> Result:
        from melonnet.model.file.storage import is_model_file
        from melonnet.tables.read import open_table

        if is_path(self.file):
            is_model = Path(self.file).suffix == ".melon" or is_model_file(self.file)
        else:
            is_model = hasattr(self.file, "model_") or hasattr(type(self.file), "fit")
        if is_model:
            return ModelDescription(open_model(self.file))
        table = open_table(table_source(self.file), self.reading, text=self.categorical)
        if monitor.returns_values:
            monitor.note(*table.notes)
        return TableDescription(table, () if self.json else table.notes)


class TableDescription(Result):
    def __init__(self, table: "Table", remarks: Any) -> None:
        self._table, self.remarks = table, remarks

    def as_json(self) -> dict[str, Any]:
        table = self._table
        columns = [
            {
                "name": name,
                "kind": table.readings[name].kind,
                "gaps": int(cells.isna().sum()),
                "distinct": int(cells.nunique()),
                "examples": [str(each) for each in _examples(cells)],
            }
            for name, cells in table.frame.items()
        ]
        return {"rows": len(table.frame), **table.facts, "columns": columns, "notes": table.notes}

    def blocks(self) -> Iterator[Block]:
        from melonnet.pages.tables import spell_cell
        from melonnet.pages.wording import count_columns, count_rows

        table = self._table
        size = commas([count_rows(len(table.frame)), count_columns(table.frame.shape[1])])
        facts = [(table.name, size), *table.described]
        yield Lines([tr("{name}: {value}", name=name, value=value) for name, value in facts])
        rows = []
        for at, each in enumerate(self["columns"], 1):
            counts = f"{each['gaps']:,}", f"{each['distinct']:,}"
            examples = ", ".join(
                spell_cell(cell)[:20] for cell in _examples(table.frame[each["name"]])
            )
            rows.append([str(at), each["name"], tr(each["kind"]), *counts, examples])
        head = ["", tr("column"), tr("kind"), tr("gaps"), tr("distinct"), tr("such as")]
        yield Grid(head, rows, text_columns=(1, 2, 5))


def _examples(cells: "pd.Series") -> list[Any]:
    return list(cells.dropna().head(50).drop_duplicates().iloc[:3])


class ModelDescription(Result):
    def __init__(self, model: "Model") -> None:
        self._model = model

    def as_json(self) -> dict[str, Any]:
        from melonnet.model.summary.facts import summarise

        return summarise(self._model)

    def blocks(self) -> Iterator[Block]:
        from melonnet.model.summary.columns import column_rows
        from melonnet.model.summary.networks import describe_networks, describe_training
        from melonnet.model.summary.target import describe_target

        model = self._model
        opening = mark("A model for {task}, trained on {rows:,} rows.")
        yield tr(opening, task=describe_target(model), rows=model.rows)
        head, used, left_out = column_rows(model)
        yield Grid(head, [*used, *left_out], text_columns=(0, 1, 3))
        lines = [*describe_networks(model), *describe_training(model)]
        if model.has_probabilities and model.temperature != 1:
            calibrated = mark("Probabilities are calibrated at a temperature of {value:.3g}.")
            lines.append(tr(calibrated, value=model.temperature))
        yield Points(lines)
        asked = ", ".join(f"{name}={value}" for name, value in model.settings.items())
        yield Lines(
            [tr("Asked for: {settings}", settings=asked or tr("the defaults")), tr("Tried:")]
        )
        for _, group in groupby(self["chosen"]["candidates"], lambda each: each.get("targets")):
            tried = [each | {"inputs": tr(_INPUT_STYLES[each["inputs"]])} for each in group]
            head, *rows = ([key, *(_word(each.get(key, "")) for each in tried)] for key in tried[0])
            yield Grid(head, rows, text_columns=range(len(head)))


def _word(value: object) -> str:
    from melonnet.pages.tables import spell_cell

    if isinstance(value, bool):
        return tr("yes") if value else tr("no")
    if isinstance(value, list):
        return ", ".join(map(str, value)) or tr("none")
    return spell_cell(value, digits=3)
