"""Codes, spellings and unlike rows, through the commands."""

import numpy as np
import pandas as pd
import pytest

from melonnet import load, read_table

QUICK = "--hidden 8 --networks 1 --epochs 30 --jobs 1"


def predictions(melonnet, table, name, new):
    table.to_csv(f"{name}.csv", index=False)
    assert melonnet(f"fit {name}.csv --target y {QUICK}").code == 0
    return melonnet(f"predict {name}.melon {new}").table


@pytest.mark.parametrize(("is_real", "stream"), [(True, ""), (True, "--stream"), (False, "")])
def test_a_real_value_is_learned_and_scored_and_a_code_is_not(is_real, stream, melonnet):
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 10, 300)
    is_lost = (dose if is_real else rng.permutation(dose)) < 2
    pd.DataFrame({"dose": dose, "y": np.where(is_lost, -100, dose)}).to_csv("t.csv", index=False)
    fitted = melonnet(f"fit t.csv --target y {QUICK} {stream}")
    assert ("a code" in fitted.err) != is_real
    assert load("t.melon").model_.rows == 300 - (0 if is_real else is_lost.sum())
    assert ("a code" in melonnet("evaluate t.melon t.csv").err) != is_real


def test_na_is_sodium_among_words_and_a_gap_among_numbers(melonnet):
    metals = ["Na", "K", "Li"] * 20
    table = pd.DataFrame({"metal": metals, "mass": ["1.5", "Na", "2", "na"] * 15})
    table["y"] = table["metal"].map({"Na": 23, "K": 39, "Li": 7})
    assert set(predictions(melonnet, table, "t", "t.csv")["warning"]) == {""}
    metal, mass = load("t.melon").model_.encoder.columns
    assert (metal.levels, metal.gaps, mass.gaps) == (("K", "Li", "Na"), 0, 30)
    table.replace({"metal": {"Na": "NA", "K": "red", "Li": "blue"}}).to_csv("r.csv", index=False)
    assert read_table("r.csv")["metal"].isna().sum() == 20


@pytest.mark.slow
@pytest.mark.parametrize("stray", ["orléans", "ORLÉANS", "Orle\u0301ans", "Orléans.", "Ｏrléans"])
def test_a_stray_spelling_gives_the_same_model(stray, melonnet):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"city": ["Orléans", "Lyon", "Nice"] * 20, "x": rng.normal(size=60)})
    table["y"] = table["x"] + 3 * (table["city"] == "Orléans")
    clean = predictions(melonnet, table, "clean", "clean.csv")
    table.loc[3, "city"] = stray
    found = predictions(melonnet, table, "stray", "stray.csv")
    assert found[["predicted_y", "warning"]].equals(clean[["predicted_y", "warning"]])


def test_case_that_matters_is_kept(melonnet):
    table = pd.DataFrame({"gene": ["AA"] * 45 + ["Aa"] * 14 + ["aa"], "y": np.arange(60) / 7})
    predictions(melonnet, table, "t", "t.csv")
    assert load("t.melon").model_.encoder.columns[0].levels == ("AA", "Aa", "aa")


def test_predict_and_evaluate_point_out_unlike_rows(melonnet):
    rng = np.random.default_rng(0)
    a = rng.uniform(-1, 1, 200)
    table = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.05, 200), "y": a / 3})
    new = pd.DataFrame({"a": [0.5, 0.8, 9] * 4, "b": [0.5, -0.8, 0] * 4, "y": np.arange(12) / 7})
    new.to_csv("new.csv", index=False)
    found = predictions(melonnet, table, "t", "new.csv")
    assert found["warning"][:3].tolist() == ["", "unlike the training rows", "out of range: a"]
    assert "4 rows are unlike the training rows" in melonnet("evaluate t.melon new.csv").err
    assert "unlike" not in melonnet("evaluate t.melon t.csv").err
