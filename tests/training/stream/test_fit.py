"""`fit --stream`, with so little room in memory that a small file counts as a long one."""

import errno
import io
import json
import tempfile
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

from melonnet import load
from melonnet.arrays import sample_rows
from melonnet.cli import main
from melonnet.planning import settings
from melonnet.tables import folders, read
from melonnet.training import jobs
from melonnet.training.portfolio import ensemble, screening
from melonnet.training.stream import blocks
from melonnet.training.stream.scratch import Here
from melonnet.workflow import problem, sources, survey
from melonnet.workflow.fitting import study

ROWS = 3000
QUICK = ("--hidden", "16", "--epochs", "6", "--batch-size", "32")
BRIEF = ("--hidden", "4", "--epochs", "1", "--networks", "1")


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 400)
    for module in (sources, folders):
        monkeypatch.setattr(module, "read_blocks", partial(read.read_blocks, rows=500))


@pytest.fixture
def fit(tmp_path, capsys):
    """Run the command on a frame, and return what it prints as JSON, or its error."""

    def fit(frame, *options, name="t.csv"):
        path = tmp_path / name
        frame.to_csv(path, index=False) if name == "t.csv" else frame.to_parquet(path)
        out = ("--out", str(tmp_path / "m.melon"))
        with pytest.raises(SystemExit) as ending:
            main(["fit", str(path), "--target", "y", "--json", *out, *map(str, options)])
        printed = capsys.readouterr()
        return printed.err if ending.value.code else json.loads(printed.out)

    return fit


def product(rows=ROWS, seed=0):
    a, b = np.random.default_rng(seed).normal(size=(2, rows)).round(4)
    return pd.DataFrame({"a": a, "b": b, "y": a * b})


def signs(rows=ROWS):
    frame = product(rows)
    return frame.assign(y=np.where(frame.y > 0, "same", "other"))


def headline(result):
    return next(iter(result["test"]["scores"]["y"].values()))


@pytest.mark.slow
@pytest.mark.parametrize(("make", "name"), [(product, "t.csv"), (signs, "t.parquet")])
def test_a_file_sorted_by_its_target_is_learned_as_well_as_in_memory(fit, tmp_path, make, name):
    frame = make().sort_values("y")
    in_memory = headline(fit(frame, *QUICK, name=name))
    streamed = headline(fit(frame, *QUICK, "--stream", name=name))
    assert streamed["value"] > max(0.9, in_memory["value"] - 0.03)
    assert streamed["linear"] < 0.7
    assert load(tmp_path / "m.melon").score(frame[["a", "b"]], frame.y) > 0.9


@pytest.mark.slow
def test_the_decisions_are_those_of_the_whole_table(fit):
    rng = np.random.default_rng(1)
    frame = signs().assign(
        no=rng.permutation(ROWS) + 1,
        index=rng.permutation(ROWS) * 2,
        name=[f"melon {n}" for n in range(ROWS)],
        colour=rng.choice(["green", "black", None], ROWS),
        day=np.datetime64("2020-01-01") + rng.integers(0, 900, ROWS),
        sparse=0.0,
        lonely=np.nan,
        **{"": None},
    )
    frame.loc[:1200, ["colour", "day"]] = None
    frame.loc[1234, ["y", "a", "b", "sparse", "lonely"]] = "rare", 99.0, np.nan, 1e6, 5.0
    frame.loc[2000:2600, "y"] = None
    streamed, in_memory = fit(frame, *QUICK, "--stream"), fit(frame, *QUICK)
    for fact in ("task", "classes", "rows", "unlabelled_rows", "columns", "left_out", "chosen"):
        assert streamed[fact] == in_memory[fact]
    assert streamed["classes"] == ["other", "rare", "same"]
    assert (streamed["rows"], set(streamed["left_out"])) == (ROWS - 601, {"no", "name"})


def test_one_odd_value_makes_a_numeric_target_a_quantity(fit, tmp_path):
    frame = product().assign(y=np.arange(ROWS) % 2 * 1.0)
    frame.loc[1777, "y"] = 1000.5
    assert fit(frame, *QUICK, "--stream")["task"] == "regression"
    target = load(tmp_path / "m.melon").model_.target
    np.testing.assert_allclose(
        [*target.means, *target.scales], [frame.y.mean(), frame.y.std(ddof=0)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [300, 30])
def test_labelled_rows_that_fit_in_memory_give_the_ordinary_model(fit, labelled):
    frame = signs(300 if labelled == 300 else ROWS)
    frame["y"] = (frame.y == "same").astype(int).where(frame.index % (len(frame) // labelled) == 0)
    assert fit(frame, *QUICK, "--stream") == fit(frame, *QUICK)


def test_tested_rows_are_unseen_and_repeats_are_counted(fit):
    noise = product(800).assign(y=np.random.default_rng(1).normal(size=800))
    memorising = ("--hidden", "64,64", "--epochs", "60", "--networks", "1", "--no-early-stopping")
    result = fit(noise, *memorising, "--stream")
    assert headline(result)["value"] < 0.02
    assert (result["test"]["rows"], result["test"]["repeated_rows"]) == (160, 0)
    assert fit(pd.concat([noise[:50]] * 20), *QUICK, "--stream")["test"]["repeated_rows"] == 0
    grid = pd.DataFrame({"a": np.arange(1000) % 4, "y": np.arange(1000) % 4 + 0.5})
    assert fit(grid, *QUICK, "--stream")["test"]["repeated_rows"] == 200


@pytest.mark.slow
def test_an_ordered_split_tests_the_last_rows(fit):
    frame = product()
    frame.loc[ROWS - 400 :, "y"] += 50
    result = fit(frame, *QUICK, "--stream", "--split", "ordered")
    assert result["test"]["method"].startswith("the last 400 rows")
    assert result["test"]["scores"]["y"]["mae"]["value"] == pytest.approx(50, abs=0.5)


@pytest.mark.slow
def test_a_test_file_and_a_report(fit, tmp_path):
    pd.concat([product(90, seed=1), product()[-10:]]).to_csv(tmp_path / "new.csv", index=False)
    options = ("--test", tmp_path / "new.csv", "--report", tmp_path / "page.html")
    result = fit(product(), *QUICK, "--stream", *options)
    assert (result["test"]["rows"], result["test"]["repeated_rows"]) == (100, 10)
    assert "Read 3,000 rows" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_balanced_classes_are_balanced_over_the_file_not_within_blocks(fit, tmp_path):
    frame = product().assign(y=np.where(np.arange(ROWS) < 300, "few", "many"))
    fit(frame, *QUICK, "--stream", "--class-weight", "balanced")
    chances = load(tmp_path / "m.melon").predict_proba(frame[["a", "b"]])
    assert chances[:, 0].mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.slow
def test_one_row_with_two_ticks_makes_several_targets_multilabel(fit):
    frame = product().assign(y=lambda f: (f.a > 0).astype(int), z=lambda f: 1 - f.y)
    assert fit(frame, *QUICK, "--stream", "--target", "z")["task"] == "binary"
    frame.loc[2345, ["y", "z"]] = 1
    assert fit(frame, *QUICK, "--stream", "--target", "z")["task"] == "multilabel"


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--solver lm", "--preprocess none --rate 0.1"])
def test_other_recipes_read_buckets(fit, options):
    frame = product(450).assign(y=lambda f: f.a - f.b).sort_values("y")
    brief = ("--hidden", "4", "--epochs", "20", "--networks", "1")
    result = fit(frame, "--stream", *brief, *options.split())
    assert headline(result)["value"] > 0.9


@pytest.mark.slow
def test_the_model_does_not_depend_on_threads(fit):
    one, two = (fit(product(), *QUICK, "--stream", "--jobs", count) for count in (1, 2))
    assert one["test"] == two["test"]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_DESIGN_ROWS", 1000)
    monkeypatch.setattr(screening, "_BLENDING_ROWS", 1000)
    monkeypatch.setattr(ensemble, "_BASELINE_ROWS", 1000)
    monkeypatch.setattr(blocks, "MOST_ROWS", 4000)
    rows = 50_000  # enough to outweigh the few kilobytes that Python and pandas keep for a block
    product(rows).to_csv(tmp_path / "t.csv", index=False)
    block = read.open_table(tmp_path / "t.csv")
    quick = settings.Settings((4,), max_iter=1, n_networks=2, n_jobs=1)
    study.study(quick, problem.define_problem(block, ["y"]))  # so that loading code isn't counted

    def peak(count):
        files, tables = sources.Files.at(tmp_path / "t.csv"), Here.of([[block] * count])
        tracemalloc.start()
        try:
            study.study(quick, survey.problem_from_stream(files, tables, problem.Roles(["y"])))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short, long = peak(3), peak(15)
    assert long - short < 12 * rows  # under one byte for each added row


def test_a_full_disk_is_explained(fit, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    error = fit(product(), "--stream")
    assert "No space left on device" in error
    assert "TMPDIR" in error
    assert not (tmp_path / "m.melon").exists()


def test_a_cluster_is_refused_by_name(fit):
    error = fit(product(20), "--stream", "--cluster", "unused")
    assert "--stream" in error
    assert "--cluster" in error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "code", "count"), [("a", -9999, 1), ("a", 999, 2), ("y", -9999, 1)]
)
def test_a_code_too_rare_for_the_sample_is_found(fit, tmp_path, column, code, count):
    frame = product()
    unsampled = np.setdiff1d(np.arange(1000, ROWS), sample_rows(ROWS, 400))
    frame.loc[unsampled[:count], column] = code
    streamed = fit(frame, *BRIEF, "--stream")
    model = load(tmp_path / "m.melon").model_
    assert code in (model.target.missing[0] if column == "y" else model.encoder.codes)
    in_memory = fit(frame, *BRIEF)
    assert (streamed["rows"], streamed["columns"]) == (in_memory["rows"], in_memory["columns"])


def test_a_value_that_only_the_sample_shows_as_far_out_is_no_code(fit, tmp_path):
    frame, sampled = product(), sample_rows(ROWS, 400)
    frame.loc[sampled[:3], "a"] = 999
    frame.loc[np.setdiff1d(np.arange(ROWS), sampled)[:3], "a"] = 400, 800, 1234
    fit(frame, *BRIEF, "--stream")
    assert load(tmp_path / "m.melon").model_.encoder.codes == ()


def test_a_robust_loss_is_scaled_to_the_bulk_of_the_target(fit, tmp_path):
    frame = product()
    fit(
        frame.assign(y=frame.y.mask(frame.index % 50 == 0, 1e6)),
        *QUICK,
        "--stream",
        "--loss",
        "huber",
    )
    assert load(tmp_path / "m.melon").score(frame, frame.y) > 0.7
