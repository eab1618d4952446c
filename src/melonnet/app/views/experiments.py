"""Planning experiments: a first design, its sheet filled in and dropped back, and the next runs."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

import pandas as pd
from flask import Blueprint, abort, request, send_file
from werkzeug import Response

from melonnet.app import forms
from melonnet.app.forms import Form, Mistake
from melonnet.app.goal_forms import FACTOR_PARTS, FACTOR_ROWS, GOAL_ROWS, rows_of
from melonnet.app.records import Run, Upload
from melonnet.app.views.common import go_to, kept, page, posted, start, store, title_of, uploaded
from melonnet.commands.suggest import Suggest
from melonnet.errors import MelonError
from melonnet.files import named
from melonnet.messages import spelling, spelling_options, tr
from melonnet.studies.suggesting.sheets import prediction_columns, with_results
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import open_table
from melonnet.tables.write import write_blocks

views = Blueprint("experiments", __name__)
_NAME, _ALL_RUNS = "experiment", "experiment_runs.csv"
_FIRST_RUNS, _NEXT_RUNS = "10", "4"


@views.get("/experiments")
def show() -> str:
    """Show the form: empty, for a `table` of runs, or as it was for an earlier `run`."""
    if "run" in request.args:
        return form_page(_suggestion(request.args["run"], is_done=False))
    upload = kept(Upload, request.args["table"]) if "table" in request.args else None
    return _form_page(upload, {})


def form_page(run: Run) -> str:
    mistake = Mistake(**run.result) if run.state == "failed" else None
    return _form_page(store().find(Upload, run.upload), run.form, mistake)


def _form_page(upload: Upload | None, form: Form, mistake: Mistake | None = None) -> str:
    rows = list(rows_of(form, FACTOR_PARTS))
    blank, columns = dict.fromkeys(FACTOR_PARTS, ""), []
    if upload:
        columns = list(_frame_of(upload, upload.form))
        dropped = forms.values_of(Suggest, upload.form).get("drop", ())
        given = {name: blank | {"kind": "drop"} for name in dropped} | {
            r["factor"]: r for r in rows
        }
        rows = [given.get(name, blank) | {"factor": name} for name in columns]
    else:
        rows += [blank] * (FACTOR_ROWS - len(rows))
    usual = {
        "aim-1": ["maximize"],
        "subject-1": columns[-1:],
        "runs": [_NEXT_RUNS if upload else _FIRST_RUNS],
    }
    return page(
        "experiments.html",
        upload.name if upload else tr("Plan experiments"),
        ""
        if upload
        else tr("Say what you can set and what you want. You get a sheet of runs to do."),
        upload=upload,
        form=form or usual,
        factors=rows,
        columns=columns,
        goal_rows=GOAL_ROWS,
        mistake=mistake,
        runs=_suggestions(),
    )


@views.post("/experiments")
def begin() -> Response:
    upload = store().find(Upload, request.args.get("table"))
    if upload is None:
        return start(Run("suggest", posted(), name=_NAME))
    form = posted(_reading(upload.form)) | {"from_table": ["yes"]}
    return start(Run("suggest", form, upload.id, name=upload.name))


def result_page(run: Run, mistake: Mistake | None = None) -> str:
    usual = run.form["runs"][0] if run.result["finished"] else _NEXT_RUNS
    return page(
        "experiment.html",
        title_of(run),
        run=run,
        result=run.result,
        upload=store().find(Upload, run.upload),
        next_runs=request.form.get("runs", usual),
        mistake=mistake,
        runs=_suggestions(),
    )


@views.post("/runs/<id>/results")
def add_results(id: str) -> Response | tuple[str, int]:
    """Add a filled-in sheet to the runs so far, and choose the next ones."""
    run = _suggestion(id)
    earlier = store().find(Upload, run.upload)
    try:
        sheet, name = uploaded()
        with spelling_options(spelling()):  # offers none, as this page has no reading controls
            filled = open_table(named(store().path(sheet), name)).frame
        runs = with_results(
            None if earlier is None else _frame_of(earlier, run.form),
            filled,
            pd.DataFrame(run.result["runs"])[run.result["factors"]],
            run.result["targets"],
        )
    except MelonError as error:
        return result_page(run, Mistake(str(error))), 400
    with TemporaryDirectory() as folder:
        write_blocks([runs], path := Path(folder, _ALL_RUNS))
        upload, _ = store().add(BytesIO(path.read_bytes()), _ALL_RUNS)
    upload.name, upload.opened = _ALL_RUNS, time()
    store().save(upload)
    if earlier and earlier.name == _ALL_RUNS and earlier.id != upload.id and not earlier.form:
        earlier.opened = 0  # the first page lists only the latest
        store().save(earlier)
    form = {key: texts for key, texts in posted(run.form).items() if key not in _reading(run.form)}
    return start(Run("suggest", form | {"from_table": ["yes"]}, upload.id, name=_ALL_RUNS))


@views.get("/runs/<id>/results")
def back_to_sheet(id: str) -> Response:
    """Lead back to the run from the address of a refused sheet, as when the language is changed."""
    return go_to("runs.show", id=id)


@views.get("/runs/<id>/all-runs")
def all_runs(id: str) -> Response:
    run = _suggestion(id)
    path = store().path(kept(Upload, run.upload))
    return send_file(path, as_attachment=True, download_name=run.name)


def _suggestion(id: str, is_done: bool = True) -> Run:
    run = kept(Run, id)
    return run if run.kind == "suggest" and (run.state == "done" or not is_done) else abort(404)


def _suggestions() -> list[Run]:
    return [run for run in store().runs() if run.kind == "suggest"]


def _reading(form: Form) -> Form:
    """Return the part of a form that says how a file is read."""
    controls = {each.control for each in Suggest.options().values() if each.group == "reading"}
    return {name: texts for name, texts in form.items() if name in controls}


def _frame_of(upload: Upload, form: Form) -> pd.DataFrame:
    reading = ReadOptions(**forms.values_of(Suggest, _reading(form)))
    frame = open_table(store().path(upload), reading).frame
    return frame.drop(columns=prediction_columns(frame))
