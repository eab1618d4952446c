"""A run's page: its progress, then its result or what went wrong; and its files."""

from typing import Any

from flask import Blueprint, abort, request, send_file
from werkzeug import Response

from melonnet.app.fields import reading_fields
from melonnet.app.forms import Mistake
from melonnet.app.store import Run, Upload
from melonnet.app.views import lessons, models
from melonnet.app.views.common import go_to, kept, page, posted, start, store, title_of, worker
from melonnet.app.views.tables import runs_on
from melonnet.messages import tr

views = Blueprint("runs", __name__, url_prefix="/runs/<id>")


@views.get("")
def show(id: str) -> str | Response:
    run = kept(Run, id)
    state, result = run.state, run.result  # a running one may end while its page is made
    if run.kind == "model":
        return go_to("models.what_if", id=id)
    if run.kind == "optimize" and state == "done":
        return models.what_if_page(kept(Run, run.parent), run)
    mistake = Mistake(**result) if state == "failed" else None
    parent = store().find(Run, run.parent)
    owner = parent or (run if (run.kind, state) == ("fit", "done") else None)  # of a model
    source = owner or run
    return page(
        "run.html",
        title_of(source),
        models.lead_of(owner) if owner else "",
        owner=owner,
        run=run,
        state=state,
        result=result,
        mistake=mistake,
        # Other runs' controls are on their table's page.
        reading=[*reading_fields({}).values()] if run.kind == "predict" else [],
        upload=None if source.kind == "model" else store().find(Upload, source.upload),
        runs=models.uses_of(parent, run.kind) if parent else runs_on(run.upload),
        lesson=lessons.form_of(run) if run.kind == "lesson" else None,
    )


@views.get("/progress")
def progress(id: str) -> dict[str, Any]:
    run = kept(Run, id)
    if run.state != "running":
        return {"is_over": True}
    return {"done": 0, "stage": tr("Waiting to start"), "finished": [], "growing": []} | run.result


@views.post("/cancel")
def cancel(id: str) -> Response:
    worker().cancel(kept(Run, id))
    return go_to("runs.show", id=id)


@views.post("/again")
def again(id: str) -> Response:
    run = kept(Run, id)
    if run.kind == "model":
        abort(404)
    if run.state not in ("done", "running"):
        store().delete(run)
    return start(Run(run.kind, posted(run.form), run.upload, run.parent, run.name))


@views.post("/best")
def train_best(id: str) -> Response:
    """Train the network that a comparison chose."""
    run = kept(Run, id)
    best = run.result.get("best") or abort(404)
    return start(Run("fit", run.form | best, run.upload, name=run.name))


@views.post("/delete")
def delete(id: str) -> Response:
    run = kept(Run, id)
    for each in [*(other for other in store().runs() if other.parent == id), run]:
        worker().cancel(each)
        store().delete(each)
    if run.parent:
        return go_to("runs.show", id=run.parent)
    if run.upload and run.kind != "model":
        return go_to("tables.show", id=run.upload, job="fit")
    return go_to("home.show")


@views.get("/files/<name>")
def file(id: str, name: str) -> Response:
    run = kept(Run, id)
    if run.state != "done" or name not in run.result.get("files", ()):
        abort(404)
    stem = run.form["lesson"][0] if run.kind == "lesson" else run.stem
    response = send_file(
        store().folder(run) / name,
        as_attachment="inline" not in request.args,
        download_name=f"{stem}_{name}",
    )
    # A report has a policy of its own, which allows its scripts and nothing from elsewhere.
    response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
    return response
