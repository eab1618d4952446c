"""A table's page: its first rows, every guess, and the forms that start work on it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint
from werkzeug import Response

from melonnet.app import forms
from melonnet.app.fields import Field, field_of, fields_of, guessed, reading_fields
from melonnet.app.forms import Form, Mistake, catching
from melonnet.app.records import Run, Upload
from melonnet.app.views.common import go_to, kept, page, posted, start, store
from melonnet.commands import COMMANDS
from melonnet.commands.base.learning import LearningRequest
from melonnet.commands.inspect import Inspect
from melonnet.errors import MelonError
from melonnet.files import Named
from melonnet.messages import language, reworded, tr
from melonnet.model.summary.columns import LEFT_OUT
from melonnet.pages.tables import FIRST_ROWS, MOST_COLUMNS, spell_rows
from melonnet.pages.wording import count_columns, count_rows
from melonnet.planning.given import given_settings
from melonnet.tables.excel.workbook import sheet_names
from melonnet.tables.matlab import list_matrices
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table, open_table
from melonnet.workflow.fitting.study import problem_from_table
from melonnet.workflow.problem import Problem

_UNDER_COLUMNS = ("drop", "keep", "categorical")  # options whose controls are in the preview

views = Blueprint("tables", __name__, url_prefix="/tables/<id>/<any(fit,compare,forecast):job>")


@dataclass
class Preview:
    """A file's table and learning problem, as far as the form's choices let them be read."""

    form: Form
    table: Table | None = None
    problem: Problem | None = None
    mistake: Mistake | None = None


@views.get("")
def show(id: str, job: str) -> str:
    upload = kept(Upload, id)
    preview = read_preview(upload, job)
    table, lead = preview.table, ""
    if table:
        lead = f"{count_rows(len(table.frame))} · {count_columns(table.frame.shape[1])}"
    if not upload.sheets and (parts := _parts_of(upload, table)):
        upload.sheets = parts
        store().save(upload)
    return page(
        "table.html",
        upload.name,
        lead,
        upload=upload,
        job=job,
        form=preview.form,
        table=table,
        problem=preview.problem,
        mistake=preview.mistake or _last_mistake(upload, job, preview.form),
        runs=runs_on(upload.id),
        **_fields(upload, preview, job),
        **_first_rows(preview),
    )


def _last_mistake(upload: Upload, job: str, form: Form) -> Mistake | None:
    """Return what ended the job's latest run, if it names a control and the form is unchanged."""
    run = next((each for each in runs_on(upload.id) if each.kind == job), None)
    if run and (run.state, run.form, run.language) == ("failed", form, language()):
        mistake = Mistake(**run.result)
        return mistake if mistake.flags else None
    return None


def _parts_of(upload: Upload, table: Table | None) -> list[str]:
    """List a workbook's sheets, or a MATLAB file's matrices."""
    path = Path(store().path(upload))
    if path.suffix == ".mat":
        with suppress(MelonError):
            return list(list_matrices(path))
    return sheet_names(path) if table and "sheet" in table.facts else []


@views.post("/choices")
def choose(id: str, job: str) -> Response:
    _remember(kept(Upload, id), job)
    return go_to("tables.show", id=id, job=job)


@views.post("")
def begin(id: str, job: str) -> Response:
    upload = kept(Upload, id)
    preview = _remember(upload, job)
    # Nothing starts on a column that the user hasn't seen chosen.
    if preview.mistake or preview.form["target"] != posted(preview.form)["target"]:
        return go_to("tables.show", id=id, job=job)
    return start(Run(job, preview.form, id, name=upload.name))


def _remember(upload: Upload, job: str) -> Preview:
    """Keep the posted choices. If they rename the columns, the target stays in its place."""
    before, earlier = read_preview(upload, job).table, upload.form
    upload.form = posted(earlier)
    preview, target = read_preview(upload, job), forms.first(upload.form, "target")
    is_same_sheet = earlier.get("sheet") == upload.form.get("sheet")
    if before and preview.table and is_same_sheet and target not in preview.table.frame:
        renamed = dict(zip(before.frame, preview.table.frame, strict=False))
        if target in renamed and before.frame.shape[1] == preview.table.frame.shape[1]:
            upload.form["target"] = [renamed[target]]
    store().save(upload)
    return preview


def runs_on(upload: str | None, kind: str = "lesson") -> list[Run]:
    """List the runs on a table or, with no table, the runs of one kind that had none."""
    runs = (run for run in store().runs() if run.upload == upload and not run.parent)
    return [run for run in runs if upload or run.kind == kind]


def read_preview(upload: Upload, job: str) -> Preview:
    """Read a table with the choices so far, and check them as far as can be done quickly."""
    preview, path, kind = Preview(upload.form), store().path(upload), COMMANDS[job]

    def read(is_lenient: bool = False) -> None:
        asked = forms.request_of(Inspect, preview.form, file=path)
        dropped = [use[5:] for use in preview.form.get("use", ()) if use.startswith("drop:")]
        text = () if is_lenient else (*asked.categorical, *dropped)
        table = _read(path, asked.reading, text, is_lenient, path.name)
        preview.table = replace(table, notes=[*map(reworded, table.notes)])  # a copy
        preview.form = forms.fitted_to_columns(kind, preview.form, table.frame)

    with catching(kind) as mistake:
        read()
    if mistake.message:
        with catching(kind) as mistake:
            read(is_lenient=True)  # shows the columns, of which one may be the trouble
            read()
    if job == "forecast":
        preview.form = {"horizon": ["12"]} | preview.form
    if preview.table and not mistake.message and job != "lesson":
        with catching(kind) as mistake:
            asked = forms.request_of(kind, preview.form, data=path)
            if isinstance(asked, LearningRequest):
                given_settings(asked.settings)
                preview.problem = problem_from_table(preview.table, asked.roles, asked.settings)
    preview.mistake = mistake if mistake.message else None
    return preview


@lru_cache(maxsize=2)
def _read(path: Named, reading: ReadOptions, text: tuple[str], is_lenient: bool, _: str) -> Table:
    """Read a table. The last argument, the file's name, is only part of the cache's key."""
    return open_table(path, reading, {} if is_lenient else None, text)


def _fields(upload: Upload, preview: Preview, job: str) -> dict[str, dict[str, Field]]:
    """Make the controls, by the part of the page that they are in."""
    kind, table = COMMANDS[job], preview.table
    columns = list(table.frame) if table else []
    main, roles = (fields_of(kind, part, columns=columns) for part in ("everyday", "columns"))
    main["target"] = main["target"]._replace(help="", blank=None, is_several=False)
    roles = {name: each for name, each in roles.items() if name not in _UNDER_COLUMNS}
    if preview.problem:
        for name in ("group", "time"):
            found = getattr(preview.problem.source, name) or tr("none")
            roles[name] = roles[name]._replace(blank=guessed(found))
    settings = fields_of(kind, "advanced", columns=columns) | fields_of(kind, "network")
    if "split" in settings:
        roles["split"] = settings.pop("split")

    reading = reading_fields(kind, table.facts if table else {})
    usual = ["encoding", "separator", "header"]
    if upload.sheets:
        usual = ["variable", "transpose"] if upload.file.endswith(".mat") else ["sheet", "header"]
        choice = field_of(kind.options()[usual[0]], upload.sheets)
        reading[usual[0]] = choice._replace(help="", blank=reading[usual[0]].blank)
    parts = {
        "main": main.values(),
        "settings": settings.values(),
        "guesses": [*map(reading.pop, usual), *roles.values()],
        "rare": reading.values(),
    }
    return {part: {each.name: each for each in fields} for part, fields in parts.items()}


def _first_rows(preview: Preview) -> dict[str, Any]:
    if preview.table is None:
        return {"columns": [], "rows": []}
    frame, source = preview.table.frame, preview.problem and preview.problem.source
    if frame.shape[1] > MOST_COLUMNS:  # the target is often last
        frame = frame.iloc[:, [*range(MOST_COLUMNS - 5), *range(-5, 0)]]
    left_out = source.left_out if source else {}
    readings = {**preview.table.readings, **(preview.problem.readings if preview.problem else {})}
    columns = [
        {
            "name": name,
            "kind": tr(readings[name].kind),
            "gaps": int(cells.isna().sum()),
            "is_target": name in (source.targets if source else preview.form["target"]),
            "left_out": tr(LEFT_OUT[left_out[name]]) if name in left_out else "",
        }
        for name, cells in frame.items()
    ]
    return {"columns": columns, "rows": spell_rows(frame.head(FIRST_ROWS))}
