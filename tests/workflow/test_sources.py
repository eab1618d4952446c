"""One table in several files, on this machine."""

import json

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor, load
from melonnet.cli import main
from melonnet.tables.folders import list_files
from melonnet.training.stream import blocks
from melonnet.workflow import scoring
from melonnet.workflow.sources import stem_of

BRIEF = ("--target", "y", "--hidden", "4", "--epochs", "2", "--networks", "1")
A, B = np.random.default_rng(0).normal(size=(2, 600)).round(3)
TABLE = pd.DataFrame({"a": A, "b": B, "y": A - B})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """In a folder that holds the table whole, and in parts: give a command's output and notes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(blocks, "MOST_ROWS", 100)
    (tmp_path / "parts").mkdir()
    TABLE.to_csv("whole.csv", index=False)
    TABLE[:200].to_csv("parts/p9.csv", index=False)
    TABLE[200:400][["b", "y", "a"]].to_csv("parts/p10.csv", index=False)
    TABLE[:0].to_csv("parts/p11.csv", index=False)
    TABLE[400:].to_csv("parts/p12.csv", index=False)

    def run(*arguments):
        with pytest.raises(SystemExit):
            main(list(arguments))
        return capsys.readouterr()

    return run


@pytest.fixture
def model(run):
    MLPRegressor((4,), max_iter=2, n_networks=1).fit(TABLE[["a", "b"]], TABLE.y).save("m.melon")
    return "m.melon"


def test_files_are_in_the_order_of_their_numbers_and_others_are_noted(run, tmp_path):
    for name in ("_SUCCESS", ".p9.csv.crc", "p13.csv.gz"):
        (tmp_path / "parts" / name).touch()
    files, (note,) = list_files("parts")
    assert [name[6:] for name in files] == ["p9.csv", "p10.csv", "p11.csv", "p12.csv"]
    assert "p13.csv.gz" in note
    assert "_SUCCESS" not in note
    assert [stem_of(p) for p in ("parts/", "parts/*.csv", "parts/**/p?.csv")] == ["parts"] * 3


@pytest.mark.slow
@pytest.mark.parametrize("data", ["parts", "parts/p*.csv"])
def test_the_parts_make_the_whole_table(run, data):
    ours = json.loads(run("fit", data, "--json", "--split", "ordered", *BRIEF).out)
    whole = json.loads(run("fit", "whole.csv", "--json", "--split", "ordered", *BRIEF).out)
    assert (ours["rows"], ours["columns"], ours["model"]) == (600, whole["columns"], "parts.melon")
    np.testing.assert_allclose(load("parts.melon").model_.target.means, TABLE.y.mean())


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (TABLE.drop(columns="b"), "p10.csv lacks 'b'"),
        (TABLE.assign(c=1), "p9.csv lacks 'c', which parts/p10.csv has"),
        (TABLE.drop(columns="y"), "p10.csv: "),
        (TABLE.assign(b="2024-01-05"), "p10.csv, 'b' holds dates"),
        (TABLE.assign(b="12%"), "p10.csv, 'b' has another unit"),
    ],
)
def test_a_file_that_differs_is_named(run, tmp_path, odd, message):
    odd.to_csv("parts/p10.csv", index=False)
    assert message in run("fit", "parts", *BRIEF).err.replace("\\", "/")
    assert not (tmp_path / "parts.melon").exists()


def test_predictions_go_to_one_table_or_to_a_file_each_but_never_over_an_input(run, model):
    assert run("predict", model, "parts").out == run("predict", model, "whole.csv").out
    for _ in range(2):  # our own output may be replaced
        assert "Wrote 600 rows" in run("predict", model, "parts", "--out", "said").err
    predicted = pd.concat(pd.read_csv(f"said/p{number}.csv") for number in (9, 10, 12))
    np.testing.assert_allclose(predicted.predicted_y, load(model).predict(TABLE), atol=1e-6)
    for out in ("parts", "parts/p10.csv"):
        assert "also an input" in run("predict", model, "parts", "--out", out, "--force").err


def test_a_score_is_of_every_row_or_says_that_it_is_of_a_sample(run, model, monkeypatch):
    ours, whole = (
        json.loads(run("evaluate", model, data, "--json").out) for data in ("parts", "whole.csv")
    )
    assert ours["scores"] == whole["scores"]
    monkeypatch.setattr(scoring, "_SAMPLE_FACTOR", 2)
    assert "200 random rows of the 600 in parts" in run("evaluate", model, "parts").out


def test_a_dask_frame_with_no_cluster_is_streamed(run):
    parts = pytest.importorskip("dask.dataframe").from_pandas(TABLE.sort_values("y"), 3, sort=False)
    model = MLPRegressor((8,), max_iter=10, n_networks=1)
    model.fit(parts[["a", "b"]], parts.y, groups=(parts.a * 20).round())
    assert (model.model_.rows, model.model_.chosen.validation.grouped) == (600, True)
    assert model.score(parts, parts.y) == pytest.approx(model.score(TABLE, TABLE.y))
    assert model.score(parts, parts.y) > 0.9
