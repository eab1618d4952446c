"""The first page: opening a file, and what has been kept."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from time import time

from flask import Blueprint, redirect, request
from werkzeug import Response

from melonnet.app.records import Run, Upload
from melonnet.app.store import Store
from melonnet.app.views.common import discard, go_to, kept, page, store, uploaded
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.model.file.storage import is_model_file, load_model
from melonnet.workflow.samples import SAMPLES, load_sample

views = Blueprint("home", __name__)
_ABOUT = {
    mark("iris"): mark("Tell a flower's species from four measurements"),
    mark("wine"): mark("Tell a wine's cultivar from its chemistry"),
    mark("breast_cancer"): mark("Tell whether a tumour is benign"),
    mark("digits"): mark("Read a handwritten digit from 64 pixels"),
    mark("diabetes"): mark("Predict how far a disease goes in a year"),
}


@views.get("/")
def show() -> str:
    runs = store().runs()
    return page(
        "home.html",
        tr("Train a neural network on your table"),
        tr("Nothing leaves this computer."),
        samples={name: tr(_ABOUT.get(name, "")) for name in SAMPLES},
        tables=[(each, sum(run.upload == each.id for run in runs)) for each in store().tables()],
        models=[run for run in runs if run.kind == "model"],
        damaged=store().damaged(),
        folder=str(store().root),
    )


@views.post("/files")
def open_file() -> Response:
    return redirect(_open(store(), *uploaded()), 303)


@views.post("/samples/<name>")
def open_sample(name: str) -> Response:
    content = BytesIO(load_sample(name).to_csv(index=False).encode())
    return redirect(_open(store(), *store().add(content, f"{name}.csv"), is_sample=True), 303)


@views.post("/files/<id>/delete")
def remove(id: str) -> Response:
    """Remove one table or model, with the runs that were made from it."""
    upload, runs = kept(Upload, id), store().runs()
    own = {run.id for run in runs if run.upload == id and not run.parent}
    discard([run for run in runs if run.id in own or run.parent in own])
    if any(run.upload == id for run in store().runs()):  # another table's model predicted it
        store().save(replace(upload, opened=0, form={}))
    else:
        store().delete(upload)
    return go_to("home.show")


@views.post("/clear")
def clear() -> Response:
    only_damaged = "damaged" in request.args
    if not only_damaged:
        discard(store().runs())
    store().clear(only_damaged)
    return go_to("home.show")


def address_of_file(store: Store, path: Path) -> str:
    if not path.is_file():
        raise MelonError(tr("There is no file {path}.", path=path))
    with path.open("rb") as content:
        return _open(store, *store.add(content, path.name))


def _open(store: Store, upload: Upload, name: str, is_sample: bool = False) -> str:
    """Open a table or a model, and return the address of its page."""
    upload.name, upload.is_sample = name, is_sample
    path = store.path(upload)
    if upload.name.endswith(".melon") or is_model_file(path):
        load_model(path)  # a damaged one is refused now
        store.save(upload)
        store.save(Run("model", {}, upload.id, name=upload.name, id=upload.id, state="done"))
        return f"/runs/{upload.id}/what-if"
    upload.opened = time()
    store.save(upload)
    return f"/tables/{upload.id}/fit"
