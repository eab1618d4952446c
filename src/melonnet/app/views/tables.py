"""A table's page: its first rows, every guess, and the forms that start work on it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint
from werkzeug import Response

from melonnet.app import forms
from melonnet.app.fields import Field, guessed, listing, reading_fields, setting_fields
from melonnet.app.forms import Form, Mistake, catching
from melonnet.app.store import Run, Upload
from melonnet.app.tasks import FIRST_ROWS, MOST_COLUMNS, cells_of
from melonnet.app.views.common import go_to, kept, page, posted, start, store
from melonnet.files import Named
from melonnet.messages import language, tr
from melonnet.model.summary import LEFT_OUT
from melonnet.pages.wording import count_columns, count_rows
from melonnet.planning.settings import Settings
from melonnet.tables.excel.workbook import sheet_names
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table, open_table
from melonnet.workflow.fitting.study import problem_from_table, with_missing
from melonnet.workflow.problem import Problem

views = Blueprint("tables", __name__, url_prefix="/tables/<id>/<any(fit,compare,forecast):job>")


@dataclass
class Look:
    """As much as can be made of a file, with the choices so far."""

    form: Form
    table: Table | None = None
    problem: Problem | None = None
    mistake: Mistake | None = None


@views.get("")
def show(id: str, job: str) -> str:
    upload = kept(Upload, id)
    look = look_at(upload, job)
    table, lead = look.table, ""
    if table:
        lead = f"{count_rows(len(table.frame))} · {count_columns(table.frame.shape[1])}"
        if "sheet" in table.facts and not upload.sheets:
            upload.sheets = sheet_names(Path(store().path(upload)))
            store().save(upload)
    return page(
        "table.html",
        upload.name,
        lead,
        upload=upload,
        job=job,
        form=look.form,
        table=table,
        problem=look.problem,
        mistake=look.mistake,
        runs=runs_on(upload.id),
        **_fields(upload, look, job),
        **_preview(look),
    )


@views.post("/choices")
def choose(id: str, job: str) -> Response:
    _remember(id)
    return go_to("tables.show", id=id, job=job)


@views.post("")
def begin(id: str, job: str) -> Response:
    upload = _remember(id)
    look = look_at(upload, job)
    if look.mistake:
        return go_to("tables.show", id=id, job=job)
    return start(Run(job, look.form, id, name=upload.name))


def _remember(id: str) -> Upload:
    upload = kept(Upload, id)
    upload.form = posted(upload.form)
    store().save(upload)
    return upload


def runs_on(upload: str | None) -> list[Run]:
    return [run for run in store().runs() if run.upload == upload and not run.parent]


def look_at(upload: Upload, job: str) -> Look:
    look, path = Look(upload.form), store().path(upload)

    def read(is_lenient: bool = False) -> None:
        roles = forms.roles_of(look.form)
        text = () if is_lenient or job == "forecast" else (*roles.categorical, *roles.drop)
        table = _read(path, forms.reading_of(look.form), text, is_lenient, path.name, language())
        look.table = replace(table, notes=list(table.notes))  # posing a question adds to them
        look.form = forms.among(look.form, table.frame)

    with catching() as mistake:
        read()
    if mistake.message:
        with catching() as mistake:
            read(is_lenient=True)  # shows the columns, of which one may be the trouble
            read()
    if look.table and not mistake.message and job in ("fit", "compare"):
        with catching() as mistake:
            split = Settings(**forms.values(look.form, {"split": str}))
            settings = with_missing(split, forms.reading_of(look.form))
            look.problem = problem_from_table(look.table, forms.roles_of(look.form), settings)
            forms.settings_of(look.form, forms.COMPARED if job == "compare" else ())
    look.mistake = mistake if mistake.message else None
    return look


@lru_cache(maxsize=2)
def _read(path: Named, reading: ReadOptions, text: tuple[str], is_lenient: bool, *_: str) -> Table:
    """The other arguments, the file's name and the language, are what its words depend on."""
    return open_table(path, reading, {} if is_lenient else None, text)


def _fields(upload: Upload, look: Look, job: str) -> dict[str, dict[str, Field]]:
    """The controls, by the part of the page that they are in."""
    table, problem, settings = look.table, look.problem, setting_fields()
    columns = listing(table.frame if table else ())
    found = (problem.source.group, problem.source.time) if problem else (None, None)
    group, time = (guessed((name or tr("none")) if problem else None) for name in found)
    roles = [
        Field(
            "group", tr("Group"), tr("Rows that share it are held out together."), columns, group
        ),
        Field("time", tr("Time"), tr("When each row was observed."), columns, time),
        settings.pop("split"),
    ]
    tasks = {"classification": tr("classification"), "regression": tr("regression")}
    main = [Field("target", tr("Column to predict"), "", columns, None)]
    folded = [Field("task", tr("Task"), "", tasks, guessed(None))]
    if job == "fit":
        share = tr("The share of rows to score on.")
        folded.append(Field("test_fraction", tr("Test share"), share, blank=guessed(None)))
    elif job == "compare":
        sizes, solver, origin = map(settings.pop, forms.COMPARED)
        solvers = listing(name for name in solver.choices or () if name != "perceptron")
        main += [
            sizes._replace(
                name="sizes",
                option=sizes.name,
                help=tr("Such as 4..12; or 8; 16; 16,8. A comma adds a layer."),
            ),
            solver._replace(name="solvers", option="solver", choices=solvers, is_several=True),
            origin._replace(name="starts", option="start", is_several=True),
        ]
    else:
        main.append(Field("horizon", tr("Steps ahead")))
        look.form.setdefault("horizon", ["12"])
        series = tr("A column that tells several series apart.")
        roles = [roles[1], roles[0]._replace(help=series, blank=tr("none"))]
        folded, settings = [], {}
    reading = reading_fields(table.facts if table else {}, upload.sheets)
    usual = ("sheet", "header") if upload.sheets else ("encoding", "separator", "header")
    parts = {
        "main": main,
        "settings": [*folded, *settings.values()],
        "guesses": [*map(reading.pop, usual), *roles],
        "rare": reading.values(),
    }
    return {part: {each.name: each for each in fields} for part, fields in parts.items()}


def _preview(look: Look) -> dict[str, Any]:
    if look.table is None:
        return {"columns": [], "rows": []}
    frame, source = look.table.frame, look.problem and look.problem.source
    if frame.shape[1] > MOST_COLUMNS:  # the target is often last
        frame = frame.iloc[:, [*range(MOST_COLUMNS - 5), *range(-5, 0)]]
    left_out = source.left_out if source else {}
    columns = [
        {
            "name": name,
            "kind": tr(look.table.readings[name].kind),
            "gaps": int(cells.isna().sum()),
            "is_target": name in (source.targets if source else look.form["target"]),
            "left_out": tr(LEFT_OUT[left_out[name]]) if name in left_out else "",
        }
        for name, cells in frame.items()
    ]
    return {"columns": columns, "rows": cells_of(frame.head(FIRST_ROWS))}
