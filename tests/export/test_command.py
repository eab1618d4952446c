"""`melonnet export` and `export_model`: which file is written, and when none is."""

from dataclasses import replace

import numpy as np
import openpyxl
import pytest

from melonnet import MelonError, MLPRegressor, Perceptron, export_model
from melonnet.cli import main
from melonnet.engine.network import Network
from melonnet.export import is_export


@pytest.fixture
def run(fit, tmp_path, monkeypatch, capsys):
    """Run the command in a folder with model.melon, and return its exit code and its notes."""
    monkeypatch.chdir(tmp_path)
    fit("regression")[0].save("model.melon")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["export", *arguments])
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize("name", ["out.onnx", "out.py", "OUT.MD", "out.c", "out.xlsx"])
def test_a_saved_model_exports_as_the_estimator_does(run, fit, tmp_path, name):
    estimator = fit("multiclass", preprocess="standard")[0]
    estimator.save("plain.melon")
    (tmp_path / "direct").mkdir()
    export_model(estimator, f"direct/{name}")
    assert run("plain.melon", "--out", name) == (0, f"Wrote {name}.\n")
    assert (tmp_path / name).read_bytes() == (tmp_path / "direct" / name).read_bytes()
    assert is_export(name)


@pytest.mark.parametrize(
    ("model", "out", "message"),
    [
        ("model.melon", "out.txt", "end its name in .xlsx, .c, .py, .onnx or .md"),
        ("model.melon", "nowhere/out.py", "the folder nowhere doesn't exist"),
        ("absent.melon", "out.py", "There is no file absent.melon"),
        ("copy.py", "./copy.py", "is also an input"),
        ("model.melon", "notes.md", "--force"),
        ("model.melon", "new.md", "--preprocess standard and --networks 1"),
    ],
)
def test_a_refusal_is_plain_and_changes_no_file(run, tmp_path, model, out, message):
    (tmp_path / "copy.py").write_bytes((tmp_path / "model.melon").read_bytes())
    (tmp_path / "notes.md").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, notes = run(model, "--out", out)
    assert code == 1
    assert message in notes
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("model", [MLPRegressor(), "model.melon"])
def test_only_a_fitted_model_is_exported(tmp_path, model):
    with pytest.raises(MelonError, match="Only a fitted MLPClassifier, MLPRegressor or Perceptron"):
        export_model(model, tmp_path / "out.py")


@pytest.mark.parametrize(
    ("suffix", "hidden", "fault"),
    [
        (".xlsx", (1600, 1600), "2,564,800 weights; the limit for .xlsx is 2,500,000"),
        (".xlsx", (16_001,), "a layer of 16,001"),
        (".c", (3200, 3200), "the limit for .c is 10,000,000"),
    ],
)
def test_too_large_a_model_is_refused_with_a_way_out(fit, table, tmp_path, suffix, hidden, fault):
    model = fit("regression", table[["meter", "dose"]], preprocess="standard")[0].model_
    member = replace(model.main_member, network=Network.zeros((2, *hidden, 1), "relu", "float32"))
    with pytest.raises(MelonError, match=f"{fault}.* n_networks=1, hidden_layer_sizes=32"):
        export_model(replace(model, members=(member,)), tmp_path / f"large{suffix}")
    assert not list(tmp_path.iterdir())


def test_too_wide_a_table_is_refused_for_a_workbook(tmp_path):
    estimator = Perceptron().fit(np.eye(2, 2499), [0, 1])
    with pytest.raises(MelonError, match=r"needs 2,501 columns; the limit for \.xlsx is 2,500"):
        export_model(estimator, tmp_path / "wide.xlsx")


@pytest.mark.parametrize(
    ("name", "start", "is_ours"),
    [
        ("old.py", b'"""A model trained by MelonNet 0.1.0 on 150 rows.', True),
        ("old.md", b"# The network's equations\n\nTrained by MelonNet 0.1.0 on", True),
        ("old.onnx", b"\x08\x07\x12\x08MelonNet\x1a\x050.1.0", True),
        ("mine.py", b'"""Loads a model trained by MelonNet 0.1.0."""', False),
        ("mine.md", b"# The network's equations\n\nMy notes on MelonNet", False),
        ("mine.onnx", b"\x08\x07\x12\x07pytorch", False),
        ("mine.c", b"/* Calls MelonNet */", False),
        ("mine.xlsx", b"", False),
        ("mine.txt", b"<!-- Written by MelonNet -->", False),
    ],
)
def test_exports_are_told_from_peoples_own_files(tmp_path, name, start, is_ours):
    assert not is_export(tmp_path / name)
    (tmp_path / name).write_bytes(start)
    assert is_export(tmp_path / name) == is_ours


def test_a_workbook_that_was_typed_in_is_its_users(fit, table, tmp_path):
    path = tmp_path / "model.xlsx"
    export_model(fit("regression", table[["dose"]])[0], path)
    book = openpyxl.load_workbook(path)
    book.active["A2"] = 1.5
    book.save(path)
    assert not is_export(path)


@pytest.mark.parametrize("name", ["out.c", "out.py"])
def test_code_is_commented_in_english_in_any_language(run, tmp_path, name):
    assert run("model.melon", "--out", name)[0] == 0
    english = (tmp_path / name).read_bytes()
    assert run("model.melon", "--out", name, "--lang", "zh")[0] == 0
    assert (tmp_path / name).read_bytes() == english
