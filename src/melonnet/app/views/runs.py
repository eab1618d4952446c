"""A run's page: its progress, then its result or what went wrong; and its files."""

from typing import Any

from flask import Blueprint, abort, request, send_file
from werkzeug import Response

from melonnet.app.fields import reading_fields
from melonnet.app.forms import Mistake
from melonnet.app.records import Run, Upload
from melonnet.app.views import experiments, lessons, models, what_if
from melonnet.app.views.common import (
    discard,
    go_to,
    kept,
    page,
    posted,
    start,
    store,
    title_of,
    worker,
)
from melonnet.app.views.tables import runs_on
from melonnet.commands import COMMANDS
from melonnet.messages import tr
from melonnet.pages.tables import translate_heading
from melonnet.planning.settings import Settings
from melonnet.studies.comparing.run import SHARED_WITH_DEFAULT

views = Blueprint("runs", __name__, url_prefix="/runs/<id>")


@views.get("")
def show(id: str) -> str | Response:
    run = kept(Run, id)
    state, result = run.state, run.result  # a running one may end while its page is made
    if run.kind == "model":
        return go_to("what_if.show", id=id)
    if run.kind == "optimize" and state in ("done", "failed"):
        return what_if.what_if_page(kept(Run, run.parent), run)
    if run.kind == "suggest" and state in ("done", "failed"):
        return (experiments.result_page if state == "done" else experiments.form_page)(run)
    if "first" in result:  # a preview of the file that it wrote
        head, *rows = result["first"]
        result = result | {"first": [[*map(translate_heading, head)], *rows]}
    mistake = Mistake(**result) if state == "failed" else None
    parent = store().find(Run, run.parent)
    owner = parent or (run if (run.kind, state) == ("fit", "done") else None)  # of a model
    source, reads_new_rows = owner or run, run.kind in ("predict", "explain")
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
        reading=[*reading_fields(COMMANDS[run.kind], {}).values()] if reads_new_rows else [],
        upload=None if source.kind == "model" else store().find(Upload, source.upload),
        runs=models.uses_of(parent, run.kind) if parent else runs_on(run.upload, run.kind),
        lesson=lessons.form_of(run) if run.kind == "lesson" else None,
    )


@views.get("/progress")
def progress(id: str) -> dict[str, Any]:
    run = kept(Run, id)
    if run.state != "running":
        return {"is_over": True}
    stage = tr("Waiting to start")
    if ahead := worker().ahead_of(run):
        stage = tr("Waiting for another run to end: {title}", title=title_of(ahead))
    return {"done": 0, "stage": stage, "finished": [], "growing": []} | run.result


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
    """Train the network that a comparison chose, or else the default model."""
    run = kept(Run, id)
    form = run.form | (run.result.get("best") or abort(404))
    if "default" in request.args:  # with only the settings that it had in the comparison
        own = set(Settings.__dataclass_fields__) - set(SHARED_WITH_DEFAULT)
        form = {name: values for name, values in form.items() if name not in own}
    return start(Run("fit", form, run.upload, name=run.name))


@views.post("/delete")
def delete(id: str) -> Response:
    run = kept(Run, id)
    discard([*(other for other in store().runs() if other.parent == id), run])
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
    response = send_file(
        store().folder(run) / name,
        as_attachment="inline" not in request.args,
        download_name=run.download_name(name),
    )
    # A report has a policy of its own, which allows its scripts and nothing from elsewhere.
    response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
    return response
