"""Using a model: predictions for new rows, and downloads."""

from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from flask import Blueprint, abort, send_file
from werkzeug import Response

from melonnet.app.fields import Field, fields_of
from melonnet.app.records import Run, Upload
from melonnet.app.views.common import kept, page, posted, start, store, title_of, uploaded
from melonnet.commands import COMMANDS
from melonnet.commands.export import Export
from melonnet.errors import MelonError
from melonnet.export import exported
from melonnet.export.c.size import describe_size
from melonnet.export.c.source import compiled_size
from melonnet.files import Named
from melonnet.messages import mark, tr
from melonnet.model.file.storage import load_model
from melonnet.model.fitted import Model
from melonnet.model.summary.networks import describe_networks
from melonnet.model.summary.target import describe_target
from melonnet.text import prose

views = Blueprint("models", __name__, url_prefix="/runs/<id>")
_EXPORTS = {
    "xlsx": (mark("Excel workbook"), mark("Live formulas, with rows to type in.")),
    "c": (mark("C source"), mark("One C99 file, for a controller or another program.")),
    "py": (mark("Python module"), mark("Needs only NumPy.")),
    "onnx": (mark("ONNX model"), mark("For ONNX Runtime, in any language.")),
    "md": (mark("Equations"), mark("A single network's equations and weights, in Markdown.")),
}
_COVERAGES = (0.8, 0.9, 0.95)


def owner_of(id: str) -> Run:
    run = kept(Run, id)
    return run if run.state == "done" and run.kind in ("fit", "model") else abort(404)


@lru_cache(maxsize=4)
def model_at(path: Named) -> Model:
    return load_model(path)


def uses_of(run: Run, kind: str) -> list[Run]:
    return [each for each in store().runs() if each.parent == run.id and each.kind == kind]


def lead_of(run: Run) -> str:
    model = model_at(store().model_path(run))
    sentence = mark("A model for {task}, trained on {rows:,} rows.")
    return tr(sentence, task=describe_target(model), rows=model.rows)


def model_page(template: str, run: Run, **context: object) -> str:
    model = model_at(store().model_path(run))
    upload = store().find(Upload, run.upload) if run.kind == "fit" else None
    return page(
        template, title_of(run), lead_of(run), run=run, model=model, upload=upload, **context
    )


def _interval_field(model: Model) -> Field:
    """Make a list of the coverages that the model has enough held-out rows for."""
    choices = {}
    for share in _COVERAGES:
        with suppress(MelonError):
            model.offsets(share)
            choices[str(share)] = f"{share:.0%}"
    return Field("interval", tr("Interval"), "", choices, tr("none"))


@views.get("/predict")
def new_rows(id: str) -> str:
    run = owner_of(id)
    fields, coverage = _fields("predict"), _interval_field(model_at(store().model_path(run)))
    if coverage.choices:
        fields["interval"] = coverage
    else:
        del fields["interval"]
    hint = tr("You get the same table back, with the predictions beside its rows.")
    return _new_rows_page(run, "predict", [*fields.values()], hint)


def _fields(command: str) -> dict[str, Field]:
    """Make the controls for the output's format, and for a command's own options."""
    formats = {"xlsx": tr("Excel workbook"), "csv": "CSV"}
    own = fields_of(COMMANDS[command], "everyday", "advanced")
    return {"format": Field("format", tr("Save as"), "", formats, None), **own}


def _new_rows_page(run: Run, kind: str, fields: list[Field], hint: str) -> str:
    return model_page(
        "new_rows.html", run, kind=kind, fields=fields, hint=hint, runs=uses_of(run, kind)
    )


@views.get("/explain")
def rows_to_explain(id: str) -> str:
    choices = {"data": tr("the rows of the same file")}
    reference = Field("reference", tr("Compare each row with"), "", choices, tr("typical rows"))
    hint = tr("You get each column's effect on each row's prediction, as figures and a table.")
    return _new_rows_page(owner_of(id), "explain", [*_fields("explain").values(), reference], hint)


@views.post("/<any(predict,explain):kind>")
def begin(id: str, kind: str) -> Response:
    owner, (upload, name) = owner_of(id), uploaded()
    return start(Run(kind, posted(), upload.id, owner.id, name))


@views.get("/downloads")
def downloads(id: str, refused: dict[str, str] | None = None) -> str:
    run = owner_of(id)
    path = store().model_path(run)
    model, exports = model_at(path), []
    sizes = {"c": describe_size(compiled_size(model))}
    for ending, (name, about) in _EXPORTS.items():
        command = Export(model=path, out=Path(_export_name(run, ending))).command_line()
        exports.append((ending, tr(name), prose([tr(about), sizes.get(ending, "")]), command))
    unavailable = {}
    try:  # equations suit only some models, and are quick to try
        exported(model, _export_name(run, "md"))
    except MelonError as error:
        unavailable["md"] = str(error)
    return model_page(
        "downloads.html", run, exports=exports, refused=refused or {}, unavailable=unavailable,
        networks=describe_networks(model),
    )  # fmt: skip


def _export_name(run: Run, ending: str) -> str:
    return f"{run.stem}_model.{ending}"


@views.get("/model.<ending>")
def export(id: str, ending: str) -> Response | tuple[str, int]:
    run = owner_of(id)
    path, name = store().model_path(run), _export_name(run, ending)
    if ending == "melon":
        return send_file(path, as_attachment=True, download_name=path.name)
    if ending not in _EXPORTS:
        abort(404)
    try:
        content = exported(model_at(path), name)
    except MelonError as error:
        return downloads(id, {ending: str(error)}), 400
    return send_file(BytesIO(content), as_attachment=True, download_name=name)
