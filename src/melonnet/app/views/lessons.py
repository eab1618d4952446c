"""Lessons, on the book's examples or on a table."""

from flask import Blueprint, request
from werkzeug import Response

from melonnet.app import forms
from melonnet.app.fields import Field, guessed, lesson_fields, listing
from melonnet.app.records import Run, Upload
from melonnet.app.views.common import LESSON_TITLES, go_to, page, posted, start, store
from melonnet.app.views.tables import look_at, runs_on
from melonnet.lessons import LESSONS, find_lesson, lesson_defaults
from melonnet.messages import tr
from melonnet.options import options_of
from melonnet.tables.options import ReadOptions

views = Blueprint("lessons", __name__, url_prefix="/lessons")


@views.get("")
def show() -> str:
    upload = store().find(Upload, request.args.get("table"))
    return page(
        "lessons.html",
        upload.name if upload else tr("Lessons"),
        tr("Each works through an idea of the chapter step by step, with settings to change."),
        lessons=[
            (name, tr(LESSON_TITLES[name]), tr(shows)) for name, (_, shows) in LESSONS.items()
        ],
        upload=upload,
        runs=runs_on(upload.id if upload else None),
    )


@views.post("/<name>")
def begin(name: str) -> Response:
    name, form = find_lesson(name), posted()
    upload = store().find(Upload, forms.first(form, "data"))
    if upload and "data" in lesson_defaults(name):
        # The table is read as on its own page.
        theirs = look_at(upload, "lesson").form
        shared = {
            key: theirs[key]
            for key in (*options_of(ReadOptions), "use", "categorical", "target")
            if key in theirs
        }
        run = Run("lesson", shared | form | {"lesson": [name]}, upload.id, name=upload.name)
    else:
        ours = {key: form[key] for key in lesson_fields(name) if key in form and key != "positive"}
        run = Run("lesson", ours | {"lesson": [name]})
    for earlier in runs_on(run.upload):
        if (earlier.form, earlier.language, earlier.state) == (run.form, run.language, "done"):
            return go_to("runs.show", id=earlier.id)
    return start(run)


def form_of(run: Run) -> dict[str, list[Field]]:
    """A lesson's settings; and the controls for its table, or else for the one last opened."""
    settings = lesson_fields(run.form["lesson"][0])
    positive = settings.pop("positive", None)
    upload = store().find(Upload, run.upload) or next(iter(store().tables()), None)
    if not (positive and upload):
        return {"settings": [*settings.values()], "table": []}
    look = look_at(upload, "lesson")
    columns = listing(look.table.frame if look.table else ())
    source = Field("data", tr("Data"), "", {upload.id: upload.name}, tr("the book's example"))
    table = [
        Field(
            "target",
            tr("Column to predict"),
            "",
            columns,
            guessed(forms.first(look.form, "target")),
        ),
        positive,
        Field("across", tr("Input drawn across"), "", columns, guessed(None), "--plot"),
        Field("up", tr("Input drawn up"), "", columns, guessed(None), "--plot"),
    ]
    return {"settings": [source, *settings.values()], "table": table}
