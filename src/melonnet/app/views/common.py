"""What every view needs: the store, the posted form, and a page."""

import threading
import time
from operator import attrgetter
from typing import Any

from flask import abort, g, redirect, request, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from melonnet.app.fields import describe_settings
from melonnet.app.forms import Form, targets_of
from melonnet.app.records import Record, Run, Upload
from melonnet.app.store import UPLOAD_BYTES, Store, too_large
from melonnet.app.worker import Worker
from melonnet.commands import COMMANDS
from melonnet.evaluation.scores import TITLES
from melonnet.messages import LANGUAGES, mark, tr
from melonnet.pages.blocks import Page
from melonnet.pages.page import render
from melonnet.pages.wording import series, short
from melonnet.text import commas

_STARTING = threading.Lock()
_ORDER = attrgetter("kind", "form", "upload", "parent", "language")
_TITLES = {
    "fit": mark("Predicting {names}"),
    "compare": mark("Comparing networks for {names}"),
    "forecast": mark("Forecasting {names}"),
}
LESSON_TITLES = {
    "neuron": mark("The M-P neuron"),
    "perceptron": mark("The perceptron"),
    "backprop": mark("Back-propagation"),
    "standard-vs-accumulated": mark("Standard and accumulated BP"),
    "overfitting": mark("Overfitting"),
    "local-minima": mark("Local minima"),
}


def worker() -> Worker:
    found: Worker = g.worker
    return found


def store() -> Store:
    return worker().store


def kept(kind: type[Record], id: str | None) -> Record:
    return store().find(kind, id) or abort(404)


def posted(onto: Form | None = None) -> Form:
    """Lay the posted controls onto a form, and take out those that are blank."""
    form = (onto or {}) | dict(request.form.lists())
    filled = {name: [text for text in texts if text.strip()] for name, texts in form.items()}
    return {name: texts for name, texts in filled.items() if texts}


def uploaded() -> tuple[Upload, str]:
    """Keep the posted file, and return its record and its name."""
    file: Any = request.files["file"]
    return store().add(file.stream, file.filename)


def go_to(view: str, **values: Any) -> Response:
    return redirect(url_for(view, **values), 303)


def start(run: Run) -> Response:
    """Start a run, unless the same one is under way, as after a double click."""
    with _STARTING:
        twins = (each for each in store().runs() if each.state == "running")
        if twin := next((each for each in twins if _ORDER(each) == _ORDER(run)), None):
            return go_to("runs.show", id=twin.id)
        worker().submit(run)
    return go_to("runs.show", id=run.id)


def discard(runs: list[Run]) -> None:
    """Cancel and delete runs, or none of them if another copy of the app is doing one."""
    for run in runs:
        store().refuse_if_elsewhere(run)
    for run in runs:
        worker().cancel(run)
        store().delete(run)


def title_of(run: Run) -> str:
    if run.kind in _TITLES:
        targets = targets_of(run.form)[: 1 if run.kind == "forecast" else None]
        return tr(_TITLES[run.kind], names=series([short(name, 40) for name in targets or ["?"]]))
    if run.kind == "lesson":
        return tr(LESSON_TITLES[run.form["lesson"][0]])
    if run.kind == "suggest":
        return tr("The next runs") if run.upload else tr("A first design")
    return tr("Finding the best inputs") if run.kind == "optimize" else run.name


def settings_of(run: Run) -> str:
    if "settings" in run.result:
        return describe_settings(COMMANDS[run.kind], run.result["settings"])
    return str(run.result.get("options", ""))  # release 0.2.0 kept only the flags


def page(template: str, title: str, lead: str = "", **context: object) -> str:
    return render(
        template,
        package="melonnet.app",
        page=Page(title, lead, []),
        url_for=url_for,
        languages=LANGUAGES,
        limit=(UPLOAD_BYTES, too_large()),
        title_of=title_of,
        settings_of=settings_of,
        measures=TITLES,
        commas=commas,
        clock=lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)),
        **context,
    )


def show_failure(error: Exception) -> tuple[str, int]:
    status, message = 400, str(error)
    if isinstance(error, HTTPException):
        status = error.code or status
        message = {
            404: tr("There is nothing at this address. It may have been deleted."),
            413: too_large(),
            500: tr("MelonNet failed unexpectedly. The window that runs it has the details."),
        }.get(status, tr("MelonNet couldn't make sense of that request."))
    return page("failure.html", tr("That didn't work"), message=message), status
