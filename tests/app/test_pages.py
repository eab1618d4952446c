"""The app's pages and its folder, through Flask's test client and a real worker."""

import html
import io
import json
import mimetypes
import re
import shlex
import shutil
import stat
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import melonnet
from melonnet.app import browser
from melonnet.app.records import Run
from melonnet.app.server import _assemble
from melonnet.app.store import Store
from melonnet.app.worker import Worker
from melonnet.cli import main

QUICK = {"hidden_layer_sizes": "2", "solver": "lm", "max_iter": "5", "n_networks": "1"}
ENDLESS = QUICK | {"solver": "sgd", "early_stopping": "no"}
ENDLESS |= dict.fromkeys(["max_iter", "n_iter_no_change"], "100000000")


class App:
    def __init__(self, worker):
        self.worker, self.store = worker, worker.store
        self.client = _assemble(worker, 80, "key", None).test_client()
        self.client.get("/?key=key")

    def text(self, address):
        response = self.client.get(address, follow_redirects=True)
        assert response.status_code == 200, response.text
        return html.unescape(response.text)

    def post(self, address, **form):
        return self.client.post(address, data=form).location

    def open(self, content, name):
        return self.post("/files", file=as_file(content, name)).removesuffix("/fit")

    def run(self, address, **form):
        """The address of a run that has ended."""
        started = self.post(address, **form)
        assert started.startswith("/runs/"), self.text(started)
        while not self.client.get(f"{started}/progress").json.get("is_over"):
            time.sleep(0.05)
        return started

    def commands(self, run):
        found = re.search(r'(?s)class="command"><code>(.*?)</code>', self.text(run))
        assert found, self.store.find(Run, run[-16:]).result
        return found[1].splitlines()


def as_file(content, name):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False).encode()
    return io.BytesIO(content), name


def mixes(seed=0, rows=40):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(1, 9, (rows, 3)).round(2), columns=["ash $", "w", "spare"])
    return table.assign(**{"slump!": table.w * 2, "strength (MPa)": table["ash $"] + table.w})


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    return Worker(Store(tmp_path_factory.mktemp("home")))


@pytest.fixture
def app(worker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(worker, "store", Store(tmp_path / "home"))
    return App(worker)


def repeat(lines):
    for line in lines:
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line)[1:])
        assert stop.value.code == 0, line


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="shlex reads a POSIX shell's quotes")
def test_every_shown_command_repeats_its_run(app):
    name = "mix 50% $ash.csv"
    mixes().to_csv(name, index=False)
    table = app.open(mixes(), name)
    for target in ("slump!", "strength (MPa)"):
        form = {"target": target, "use": "drop:spare", "yearfirst": "no", "missing": "-1; n/a"}
        fit = app.run(f"{table}/fit", **form, **QUICK)
        repeat(app.commands(fit))
        download = app.client.get(f"{fit}/model.melon")
        Path("ours.melon").write_bytes(download.data)
        theirs = re.search(r'filename="?([^";]+)', download.headers["Content-Disposition"])[1]
        ours, theirs = (melonnet.load(each).predict(mixes(1)) for each in ("ours.melon", theirs))
        np.testing.assert_array_equal(ours, theirs)

    predicted = app.run(f"{fit}/predict", format="csv", file=as_file(mixes(), "copy of.csv"))
    shutil.copy(name, "copy of.csv")
    repeat(app.commands(predicted))
    kept = app.client.get(f"{predicted}/files/predictions.csv").data
    assert Path("copy_of_predictions.csv").read_bytes() == kept
    assert name in app.text("/") and "copy of.csv" not in app.text("/")

    for job, form in {"compare": {"sizes": "1 2"}, "forecast": {"horizon": "2"}}.items():
        lines = app.commands(app.run(f"{table}/{job}", **form))
        assert "--drop spare" in lines[0] and f"_{job}.html" in lines[0]  # not the fit's report
        repeat(lines)

    sample = app.post("/samples/iris").removesuffix("/fit")
    repeat(app.commands(fit := app.run(f"{sample}/fit", **QUICK | {"solver": "lbfgs"})))
    assert Path("iris_species.melon").exists()
    copy = as_file(Path(shutil.copy("iris.csv", "new.csv")).read_bytes(), "new.csv")
    repeat(app.commands(app.run(f"{fit}/predict", format="csv", file=copy)))


@pytest.mark.slow
def test_a_comparison_takes_sizes_as_typed_and_can_train_the_default(app):
    table = app.open(mixes(), "mixes.csv")
    refused = app.text(app.run(f"{table}/compare", sizes="4-8"))
    assert "give “Hidden units: 4..8”" in refused and "--hidden" not in refused
    compared = app.run(
        f"{table}/compare", sizes="1 2 3", solvers="lm", max_iter="3", n_networks="1"
    )
    assert "3 choices" in app.text(f"{compared}/files/report.html")
    assert "--hidden" in app.commands(app.run(f"{compared}/best"))[0]
    assert not re.search(
        "--(hidden|epochs)", app.commands(app.run(f"{compared}/best?default=1"))[0]
    )


def test_numbers_that_prove_to_be_labels_are_shown_as_text(app):
    random, batch = np.random.default_rng(0), np.arange(180) // 12
    table = pd.DataFrame({"batch": batch + 1, "heat": random.uniform(size=180)})
    table["y"] = table.heat + random.normal(size=15)[batch] + random.normal(0, 0.05, 180)
    page = app.text(f"{app.open(table, 'batches.csv')}/fit")
    kinds = re.findall(r'(?s)id="kind-\d".*?<option[^>]*>(\w+)', page)
    assert kinds == ["text", "number", "number"]


def test_a_new_header_keeps_the_target_in_its_place_and_starts_nothing(app):
    table = app.open(mixes(), "mixes.csv")
    assert app.post(f"{table}/fit", target="w", header="0") == f"{table}/fit"
    assert '<option value="column 2" selected>' in app.text(f"{table}/fit")
    assert not app.store.runs()


def test_a_matlab_files_variables_are_ticked(app):
    savemat(file := io.BytesIO(), {"P": np.eye(7, 3), "T": np.arange(7.0)[:, None], "k": np.eye(2)})
    table = app.open(file.getvalue(), "net.mat")
    page = app.text(f"{table}/fit")
    assert re.findall(r'type="checkbox"[^>]*name="variable" value="(\w+)"', page) == ["P", "T", "k"]
    assert 'role="alert" tabindex' in page and "--variable" not in page
    app.post(f"{table}/fit/choices", variable=["P", "T"])
    assert "7 rows · 4 columns" in app.text(f"{table}/fit")


@pytest.mark.slow
def test_runs_take_turns_and_a_second_copy_of_the_app_harms_none(app, monkeypatch):
    table = app.open(mixes(), "mixes.csv")
    endless = app.post(f"{table}/fit", **ENDLESS)
    try:
        assert app.post(f"{table}/fit", **ENDLESS) == endless  # a double click
        waiting = app.post(f"{table}/fit", target="w")
        while app.worker.ahead_of(app.store.find(Run, waiting[-16:])) is None:
            time.sleep(0.01)
        assert "Predicting strength" in app.client.get(f"{waiting}/progress").json["stage"]

        monkeypatch.setattr(Worker, "_start", lambda _: None)
        second = App(Worker(Store(app.store.root)))
        monkeypatch.undo()
        assert "was closed" not in second.text(endless)
        removal = table.replace("tables", "files") + "/delete"
        for address in (f"{endless}/delete", f"{endless}/cancel", "/clear", removal):
            assert "Another window" in second.client.post(address).text
        assert second.post(f"{endless}/again") == endless
        assert len(second.store.runs()) == 2
    finally:
        for run in app.store.runs():
            app.worker.store = app.store
            app.worker.cancel(run)
    assert "cancelled" in second.text(endless)


@pytest.mark.slow
def test_a_cancel_while_the_worker_starts_leaves_the_app_working(tmp_path):
    app = App(Worker(Store(tmp_path)))
    first = app.post("/lessons/neuron")
    while app.worker._current is None:
        time.sleep(0.001)
    app.post(f"{first}/cancel")
    assert app.commands(app.run("/lessons/neuron")) == ["melonnet lesson neuron --out neuron.html"]


def test_one_table_is_removed_alone(app):
    wrong, _ = app.open(b"just a letter", "letter.txt"), app.open(mixes(), "mixes.csv")
    app.post(wrong.replace("tables", "files") + "/delete")
    assert [each.name for each in app.store.tables()] == ["mixes.csv"]
    assert len(list(app.store.root.glob("files/*"))) == 1


def test_a_cut_off_copy_is_replaced(app):
    table = app.open(mixes(), "mixes.csv")
    (copy,) = app.store.root.glob("files/*/data")
    whole = copy.read_bytes()
    copy.write_bytes(whole[:99])
    assert app.open(mixes(), "mixes.csv") == table
    assert copy.read_bytes() == whole


@pytest.mark.parametrize(
    "damage",
    [{"opened": "x"}, {"form": {"target": 3}}, {"name": None}, {"extra": 1}, {"id": "../x"}, None],
)
def test_a_damaged_record_spoils_no_other(app, damage):
    app.open(mixes(), "first.csv")
    (record,) = app.store.root.glob("files/*/record.json")
    record.write_text(json.dumps(damage and json.loads(record.read_text()) | damage))
    app.open(mixes(1), "second.csv")
    page = app.text("/")
    assert "second.csv" in page and "1 kept item is damaged" in page
    app.post("/clear?damaged")
    assert "second.csv" in app.text("/") and not record.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "kinds", "count", "option"),
    [("folder_0_2_0.zip", 8, 8, "--fix line=A"), ("folder_0_3_0.zip", 9, 10, "--maximize gloss")],
)
def test_the_folder_of_each_release_opens_whole(app, folder, kinds, count, option):
    shutil.unpack_archive(Path(__file__).with_name(folder), app.store.root)
    runs = {(run.kind, run.state): f"/runs/{run.id}" for run in app.store.runs()}
    assert len(runs) == kinds
    assert len(app.store.runs()) == len(list(app.store.root.glob("runs/*"))) == count
    assert "coatings.csv" in app.text("/") and not app.store.damaged()
    for run in app.store.runs():
        page = app.text(address := f"/runs/{run.id}")
        assert run.result.get("command", run.result.get("message", "")) in page
        for file in run.result.get("files", ()):
            assert app.client.get(f"{address}/files/{file}").data

    (table,) = (each for each in app.store.tables() if each.name == "coatings.csv")
    assert '"drop:spare" selected' in app.text(f"/tables/{table.id}/fit")
    for page in ("what-if", "predict", "downloads"):
        app.text(f"{runs['fit', 'done']}/{page}")
    assert "--group line" in app.commands(app.run(f"{runs['forecast', 'done']}/again"))[0]
    assert option in app.commands(app.run(f"{runs['optimize', 'done']}/again"))[0]
    old = runs["predict", "done"]
    before, after = (
        pd.read_csv(io.BytesIO(app.client.get(f"{each}/files/predictions.csv").data))
        for each in (old, app.run(f"{old}/again"))
    )
    pd.testing.assert_frame_equal(before, after, rtol=1e-5)


def test_scripts_are_served_as_scripts_whatever_the_system_says(worker):
    mimetypes.add_type("text/plain", ".js")
    assert App(worker).client.get("/static/app.js").mimetype == "text/javascript"


@pytest.mark.skipif(sys.platform == "win32", reason="other users can't list arguments there")
def test_the_key_is_on_no_command_line(monkeypatch):
    opened = []
    monkeypatch.setattr(browser.webbrowser, "open", opened.append)
    browser.open_privately("http://127.0.0.1:1/?key=secret")
    path = url2pathname(urlsplit(opened[0]).path)
    assert "secret" not in opened[0] and "key=secret" in Path(path).read_text()
    assert stat.S_IMODE(Path(path).stat().st_mode) == 0o600


def test_a_sheet_with_a_mistake_can_be_dropped_again_on_the_same_page(app):
    plan = {"aim-1": "maximize", "expression-1": "gain", "runs": "12"}
    design = app.run("/experiments", **plan, **{"factor-1": "heat", "low-1": "0", "high-1": "11"})
    sheet = pd.DataFrame({"heat": range(12), "gain": [*range(11), "spilt"]})
    form = {"file": as_file(sheet, "sheet.csv"), "runs": "3"}
    refusal = app.client.post(f"{design}/results", data=form)
    assert refusal.status_code == 400 and "spilt" in refusal.text and "Python" not in refusal.text
    assert f'action="{design}/results"' in refusal.text and 'value="3"' in refusal.text

    assert design not in app.text("/lessons")
    assert "another language" not in app.text(design)
    assert f"{design}/again" in app.text(f"{design}/results?lang=zh")


def test_a_mistake_that_ended_a_run_stands_beside_its_control_until_the_form_changes(app):
    table = app.open(mixes(seed=28), "share.csv")
    app.run(f"{table}/fit", target="w", test_fraction="20")
    assert re.search(r'id="field-test_fraction-help">.*between 0 and 1', app.text(f"{table}/fit"))
    app.post(f"{table}/fit/choices", test_fraction="0.2")
    assert "between 0 and 1" not in app.text(f"{table}/fit")
