"""Using a model: what-if, predictions for new rows, and downloads."""

from base64 import b64encode
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, abort, request, send_file
from werkzeug import Response

from melonnet.app.fields import Field
from melonnet.app.records import Run, Upload
from melonnet.app.views.common import kept, page, posted, start, store, title_of, uploaded
from melonnet.commands.export import Export
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.targets import Classes
from melonnet.errors import MelonError
from melonnet.export import exported
from melonnet.files import Named
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.model.storage import load_model
from melonnet.model.summary import describe_networks, describe_target, spell
from melonnet.pages.wording import interval, percent
from melonnet.studies.optimizing.space import Variable
from melonnet.studies.what_if import Answer, WhatIf

views = Blueprint("models", __name__, url_prefix="/runs/<id>")
_EXPORTS = {
    "xlsx": (mark("Excel workbook"), mark("Live formulas, with rows to type in.")),
    "c": (mark("C source"), mark("One C99 file, for a controller or another program.")),
    "py": (mark("Python module"), mark("Needs only NumPy.")),
    "onnx": (mark("ONNX model"), mark("For ONNX Runtime, in any language.")),
    "md": (mark("Equations"), mark("A single network's equations and weights, in Markdown.")),
}
_COVERAGES = (0.8, 0.9, 0.95)
_MOST_CLASSES = 5


def _owner(id: str) -> Run:
    run = kept(Run, id)
    return run if run.state == "done" and run.kind in ("fit", "model") else abort(404)


@lru_cache(maxsize=4)
def _model(path: Named) -> Model:
    return load_model(path)


@lru_cache(maxsize=4)
def _what_if(path: Named) -> WhatIf:
    return WhatIf(_model(path))


def uses_of(run: Run, kind: str) -> list[Run]:
    return [each for each in store().runs() if each.parent == run.id and each.kind == kind]


def lead_of(run: Run) -> str:
    model = _model(store().model_path(run))
    sentence = mark("A model for {task}, trained on {rows:,} rows.")
    return tr(sentence, task=describe_target(model), rows=model.rows)


def _page(template: str, run: Run, **context: object) -> str:
    model = _model(store().model_path(run))
    upload = store().find(Upload, run.upload) if run.kind == "fit" else None
    return page(
        template, title_of(run), lead_of(run), run=run, model=model, upload=upload, **context
    )


@views.get("/what-if")
def what_if(id: str) -> str:
    return what_if_page(_owner(id))


def what_if_page(run: Run, search: Run | None = None) -> str:
    """At a typical row, or at the point that a search found."""
    asked = _what_if(store().model_path(run))
    point = search.result["point"] if search else asked.typical.tolist()
    is_classifier = isinstance(asked.model.target, Classes)
    output = int(asked.ask(point).values[0].argmax()) if is_classifier else 0
    grids = [grid.tolist() for grid in asked.grids]
    return _page(
        "what_if.html",
        run,
        inputs=[_control(*pair) for pair in zip(asked.inputs, point, strict=True)],
        grids=grids,
        outputs=asked.outputs,
        is_classifier=is_classifier,
        search=search,
        form=search.form if search else {"output": [str(output)]},
        runs=uses_of(run, "optimize"),
    )


def _control(variable: Variable, value: float) -> dict[str, Any]:
    column, low, high = variable.column, variable.low, variable.high
    levels = None
    if isinstance(column, TextColumn):
        levels = list(column.levels)
    elif column.reading.kind == "boolean":
        levels = [tr("false"), tr("true")]
    kind = "number"
    if column.reading.kind == "date":
        kind = "date" if low % 1 == high % 1 == 0 else "datetime-local"
    is_whole = variable.is_whole or kind == "date"
    # A round step, a few hundred of which cross the range.
    step = 10.0 ** np.floor(np.log10((high - low) / 100))
    return {
        "name": variable.name,
        "levels": levels,
        "kind": kind,
        "low": low,
        "high": high,
        "ends": [variable.spell(low), variable.spell(high)],
        "step": max(step, 1) if is_whole else step,
        "value": round(value) if is_whole else float(np.clip(float(f"{value:.10g}"), low, high)),
    }


@views.post("/what-if")
def answer(id: str) -> dict[str, Any]:
    asked = _what_if(store().model_path(_owner(id)))
    point, output = request.form.getlist("x", float), request.form.get("output", 0, int)
    is_known = len(point) == len(asked.inputs) and output in range(len(asked.outputs))
    if not (is_known and np.isfinite(point).all()):
        abort(400)
    predicted = asked.ask(point)
    lines = [each[:, output] for each in (predicted.values, *(predicted.bounds or ()))]
    return {
        "figures": _figures(asked, predicted),
        "warnings": predicted.warnings,
        # As bytes, since spelling so many numbers takes longer than a small model's predictions.
        "lines": [
            b64encode(np.nan_to_num(line).astype("<f8").tobytes()).decode() for line in lines
        ],
    }


def _figures(asked: WhatIf, predicted: Answer) -> list[dict[str, object]]:
    """The prediction in words: each target's value, or the likeliest classes."""
    values, names = predicted.values[0].tolist(), asked.outputs
    if isinstance(asked.model.target, Classes):
        likeliest = sorted(zip(names, values, strict=True), key=lambda pair: -pair[1])
        if not asked.model.has_probabilities:
            return [{"name": n, "value": tr("yes") if p else tr("no")} for n, p in likeliest]
        return [{"name": n, "value": percent(p), "share": p} for n, p in likeliest[:_MOST_CLASSES]]
    figures: list[dict[str, object]] = []
    for at, name in enumerate(names):
        figures.append({"name": name, "value": spell(values[at])})
        if predicted.bounds:
            low, high = (float(each[0, at]) for each in predicted.bounds)
            figures[-1]["detail"] = tr("90% interval: {span}", span=interval(low, high, spell))
    return figures


@views.post("/optimize")
def optimize(id: str) -> Response:
    return start(Run("optimize", posted(), parent=id, name=_owner(id).name))


def _interval_field(model: Model) -> Field:
    """With the coverages that the model has enough held-out rows for."""
    choices = {}
    for share in _COVERAGES:
        with suppress(MelonError):
            model.offsets(share)
            choices[str(share)] = f"{share:.0%}"
    return Field("interval", tr("Interval"), "", choices, tr("none"))


@views.get("/predict")
def new_rows(id: str) -> str:
    run = _owner(id)
    coverage = _interval_field(_model(store().model_path(run)))
    fields = [_format_field(), *([coverage] if coverage.choices else [])]
    hint = tr("You get the same table back, with the predictions beside its rows.")
    return _new_rows_page(run, "predict", fields, hint)


def _format_field() -> Field:
    return Field("format", tr("Save as"), "", {"xlsx": tr("Excel workbook"), "csv": "CSV"}, None)


def _new_rows_page(run: Run, kind: str, fields: list[Field], hint: str) -> str:
    return _page("new_rows.html", run, kind=kind, fields=fields, hint=hint, runs=uses_of(run, kind))


@views.post("/predict")
def predict(id: str) -> Response:
    owner, (upload, name) = _owner(id), uploaded()
    return start(Run("predict", posted(), upload.id, owner.id, name))


@views.get("/explain")
def rows_to_explain(id: str) -> str:
    choices = {"data": tr("the rows of the same file")}
    reference = Field("reference", tr("Compare each row with"), "", choices, tr("typical rows"))
    hint = tr("You get each column's effect on each row's prediction, as figures and a table.")
    return _new_rows_page(_owner(id), "explain", [_format_field(), reference], hint)


@views.post("/explain")
def explain(id: str) -> Response:
    owner, (upload, name) = _owner(id), uploaded()
    return start(Run("explain", posted(), upload.id, owner.id, name))


@views.get("/downloads")
def downloads(id: str, refused: dict[str, str] | None = None) -> str:
    run = _owner(id)
    path = store().model_path(run)
    exports = [
        (ending, tr(name), tr(about), _export_command(path, run, ending))
        for ending, (name, about) in _EXPORTS.items()
    ]
    unavailable = {}
    try:  # equations suit only some models, and are quick to try
        exported(_model(path), _export_name(run, "md"))
    except MelonError as error:
        unavailable["md"] = str(error)
    return _page(
        "downloads.html", run, exports=exports, refused=refused or {}, unavailable=unavailable,
        networks=describe_networks(_model(path)),
    )  # fmt: skip


def _export_name(run: Run, ending: str) -> str:
    return f"{run.stem}_model.{ending}"


def _export_command(model: Named, run: Run, ending: str) -> str:
    return Export(model=model, out=Path(_export_name(run, ending))).command_line()


@views.get("/model.<ending>")
def export(id: str, ending: str) -> Response | tuple[str, int]:
    run = _owner(id)
    path, name = store().model_path(run), _export_name(run, ending)
    if ending == "melon":
        return send_file(path, as_attachment=True, download_name=path.name)
    if ending not in _EXPORTS:
        abort(404)
    try:
        content = exported(_model(path), name)
    except MelonError as error:
        return downloads(id, {ending: str(error)}), 400
    return send_file(BytesIO(content), as_attachment=True, download_name=name)
