import errno
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FIT = "fit houses.csv --target price --networks 1 --epochs 3"
QUICK = f"{FIT} --hidden 4"


@pytest.mark.parametrize(
    "line", [f"{QUICK} --out", f"{QUICK} --report", "evaluate m.melon houses.csv --report"]
)
def test_a_model_or_page_never_replaces_a_table(melonnet, houses, line):
    Path("work.xlsx").write_text("mine")
    result = melonnet(line, "work.xlsx")
    assert result.code == 1
    assert ".melon" in result.err or ".html" in result.err
    assert Path("work.xlsx").read_text() == "mine"


def test_values_may_be_typed_in_any_case_or_width(melonnet, houses):
    network = melonnet(f"{FIT} --activation ReLU --hidden 4，3 --json").json["networks"][0]
    assert (network["activation"], network["layers"][1:-1]) == ("relu", [4, 3])


@pytest.mark.parametrize(
    "slip",
    ["--seed -1", "--jobs 0", "--preprocess x", "--preprocess none", "--class-weight balanced"],
)
def test_refusals_do_not_speak_python(melonnet, houses, slip):
    result = melonnet(f"{QUICK} {slip}")
    assert result.code == 1
    assert "None" not in result.err
    assert "sample_weight" not in result.err


def test_a_list_of_columns_gets_a_hint(melonnet, houses):
    assert "repeat the option" in melonnet(f"{QUICK} --drop area,zone").err


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_stream_is_advised_only_where_it_would_help(melonnet, houses, monkeypatch):
    monkeypatch.setattr("melonnet.tables.read.read_raw_tables", failing(MemoryError()))
    assert "--stream" in melonnet(QUICK).err
    for line in (f"{QUICK} --stream", "inspect houses.csv"):
        advice = melonnet(line).err
        assert "enough memory" in advice
        assert "--stream" not in advice


def test_a_full_disk_gets_one_message(melonnet, houses, monkeypatch):
    full = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr("melonnet.tables.read.open_table", failing(full))
    assert melonnet("inspect houses.csv") == (1, "", "Error: No space left on device.\n")


@pytest.mark.parametrize("labels", [("TRUE", "FALSE"), ("001", "002"), ("1.50", "2.0")])
def test_labels_survive_being_saved_by_a_spreadsheet(melonnet, houses, labels):
    houses["zone"] = houses["zone"].map({"A": "01", "B": "02", "C": "10"})
    houses["dear"] = np.where(houses["price"] > 250_000, *labels)
    houses.to_csv("houses.csv", index=False)
    pd.read_csv("houses.csv").to_excel("saved.xlsx", index=False)
    fit = QUICK.replace("price", "dear --task classification --categorical zone")
    assert "are taken for the model's" in melonnet(f"{fit} --test saved.xlsx").err
    csv, xlsx = (melonnet("evaluate houses.melon --json", f) for f in ("houses.csv", "saved.xlsx"))
    assert xlsx.json["scores"] == csv.json["scores"]


def test_fit_says_when_classes_are_misspelt_or_unknown(melonnet, houses):
    houses.replace("B", "a").to_csv("twins.csv", index=False)
    notes = melonnet("fit twins.csv --target zone --networks 1 --epochs 3 --test houses.csv").err
    assert "'A', 'a' are separate classes" in notes
    assert "class that the model doesn't know" in notes


@pytest.mark.parametrize(
    ("sizes", "spellings"),
    [
        ("8-10-1", ["--hidden 10 ", "--hidden 8,10,1 "]),
        ("4-12", ["--hidden 4,12 ", "--hidden 12,"]),
    ],
)
def test_sizes_that_can_be_read_in_two_ways_are_refused(melonnet, houses, sizes, spellings):
    refusal = melonnet(f"{FIT} --hidden {sizes}").err.replace('"', "")  # Windows quotes a list
    assert all(spelling in refusal for spelling in spellings)


def test_scores_can_be_read_on_a_chinese_console(melonnet, houses, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "gbk"))
        melonnet(QUICK)
    assert b"R^2" in console.buffer.getvalue()
    assert "R²" in melonnet(QUICK).out


def test_help_can_be_typed_into_any_shell(melonnet):
    text = melonnet("--help").out
    assert "melonnet sample iris\n" in text
    assert "&&" not in text
