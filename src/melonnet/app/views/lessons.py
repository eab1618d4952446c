"""Lessons, on the book's examples or on a table."""

from typing import NamedTuple

from flask import Blueprint, request
from werkzeug import Response

from melonnet.app import forms
from melonnet.app.fields import Field, field_of, guessed
from melonnet.app.records import Run, Upload
from melonnet.app.views.common import LESSON_TITLES, go_to, page, posted, start, store
from melonnet.app.views.tables import read_preview, runs_on
from melonnet.commands.lesson import Lesson
from melonnet.lessons import LESSONS, find_lesson, lesson_defaults
from melonnet.lessons.settings import split_numbers
from melonnet.lessons.weight_layout import describe_order
from melonnet.messages import tr
from melonnet.options import options_of
from melonnet.tables.options import ReadOptions

views = Blueprint("lessons", __name__, url_prefix="/lessons")

_MOST_BOXES = 400  # more weights than this are typed as one list
BoxRow = tuple[str, list[tuple[str, str]]]  # a heading, and each box's symbol and text


class LessonForm(NamedTuple):
    settings: list[Field]
    table: list[Field]  # shown while a table is chosen
    weights: Field  # one box for them all, which `boxes` replace if there are any
    boxes: list[BoxRow]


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
    if form.pop("weight", None):  # some boxes were filled in
        form["weights"] = [",".join(box.strip() or "0" for box in request.form.getlist("weight"))]
    upload = store().find(Upload, forms.first(form, "data"))
    if upload and "data" in lesson_defaults(name):
        # The table is read as on its own page.
        theirs = read_preview(upload, "lesson").form
        shared = {
            key: theirs[key]
            for key in (*options_of(ReadOptions), "use", "categorical", "target")
            if key in theirs
        }
        run = Run("lesson", shared | form | {"lesson": [name]}, upload.id, name=upload.name)
    else:
        ours = {key: form[key] for key in _setting_fields(name) if key in form}
        run = Run("lesson", ours | {"lesson": [name]})
    for earlier in runs_on(run.upload):
        if (earlier.form, earlier.language, earlier.state) == (run.form, run.language, "done"):
            return go_to("runs.show", id=earlier.id)
    return start(run)


def form_of(run: Run) -> LessonForm:
    """Make a lesson's controls. Those for a table are for its own, or else the last one opened."""
    name = run.form["lesson"][0]
    settings = _setting_fields(name)
    weights = settings.pop("weights")._replace(help=describe_order(name))
    form = LessonForm([*settings.values()], [], weights, _weight_boxes(run))
    upload = store().find(Upload, run.upload) or next(iter(store().tables()), None)
    if not upload or "data" not in lesson_defaults(name):
        return form
    preview, options = read_preview(upload, "lesson"), Lesson.options()
    columns = [*preview.table.frame] if preview.table else []
    source = Field("data", tr("Data"), "", {upload.id: upload.name}, tr("the book's example"))
    target, across, up = (
        field_of(options[key], columns)._replace(help="") for key in ("target", "across", "up")
    )
    target = target._replace(blank=guessed(forms.first(preview.form, "target")))
    table = [target, field_of(options["positive"]), across, up]
    return form._replace(settings=[source, *form.settings], table=table)


def _setting_fields(lesson: str) -> dict[str, Field]:
    """Make a control for each setting that a lesson takes. Their labels need no further help."""
    return {
        name: field_of(Lesson.options()[name])._replace(
            help="", blank=guessed(None if default is None else str(default))
        )
        for name, default in lesson_defaults(lesson).items()
        if name != "data"
    }


def _weight_boxes(run: Run) -> list[BoxRow]:
    """Lay out the run's starting weights; or return no rows, if only a typed list can hold them."""
    upload, rows = store().find(Upload, run.upload), []
    with forms.catching(Lesson):  # the run itself reports any mistake
        table = {"data": store().path(upload)} if upload else {}
        rows = forms.request_of(Lesson, run.form, **table).weight_rows()
    count = sum(len(row.symbols) for row in rows)
    typed = split_numbers(forms.first(run.form, "weights") or "") or [""] * count
    if len(typed) != count or count > _MOST_BOXES:
        return []
    values = iter(typed)
    return [(row.heading, [(symbol, next(values)) for symbol in row.symbols]) for row in rows]
