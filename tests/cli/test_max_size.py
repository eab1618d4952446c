import warnings

import numpy as np
import pandas as pd
import pytest

import melonnet as library
from melonnet.export.c.source import compiled_size
from melonnet.studies.distilling import run, student

BRIEF = "--epochs 30 --networks 2 --split random --test-fraction 0.3 --jobs 1"


def kilns(seed, rows=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (rows, 2)).round(4), columns=["heat", "time"])
    table["clay"] = rng.choice(["red", "white", "grey"], rows)
    signal = np.sin(2 * table.heat) + table.time * (table.clay == "red")
    return table.assign(strength=(20 + signal + rng.normal(0, 0.2, rows)).round(3))


@pytest.fixture(autouse=True)
def brief_distillation(monkeypatch, tmp_path):
    monkeypatch.setattr(student, "_INVENTED_ROWS", 5000)
    monkeypatch.setattr(student, "_STEPS", 1500)
    kilns(0).to_csv(tmp_path / "kilns.csv", index=False)


@pytest.mark.slow
def test_the_model_fits_and_its_score_and_intervals_are_its_own(melonnet):
    found = melonnet(f"fit kilns.csv --target strength --max-size 6k {BRIEF} --json").json
    model, fresh, sizes = library.load("kilns.melon"), kilns(1, 2000), found["max_size"]
    assert sizes["size"] == compiled_size(model.model_) <= 6144 < sizes["default_size"]
    assert f"{sizes['size']:,} bytes" in melonnet("export kilns.melon --out kilns.c").out
    small, default = (t["scores"]["strength"]["r2"] for t in (found["test"], sizes["default_test"]))
    assert small["value"] != default["value"]
    assert small["value"] > default["value"] - 0.03
    assert model.score(fresh, fresh.strength) > small["value"] - 0.05
    low, high = model.predict_interval(fresh)
    assert fresh.strength.between(low, high).mean() > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_a_small_classifier_keeps_its_costs_and_says_what_it_lost(classes):
    table = kilns(0)
    table["strength"] = pd.qcut(table.strength, classes, list("abc")[:classes]).astype(str)
    options = {"epochs": 30, "networks": 2, "test_fraction": 0.3, "jobs": 1}
    result = library.fit(table, target="strength", max_size=7000, cost={"a": 3}, **options)
    assert compiled_size(result.model_) <= 7000
    assert result.model_.target.costs[:2] == (3, 1)
    assert result.model.score(table, table.strength) > 0.75
    assert "against this one's" in repr(result)


@pytest.mark.slow
def test_a_new_label_still_gets_its_own_networks_and_a_wide_interval():
    table = kilns(0, 180).drop(columns="clay").assign(kiln=[f"k{n // 6}" for n in range(180)])
    table["strength"] += np.repeat(np.random.default_rng(0).normal(0, 4, 30), 6)
    options = {"epochs": 30, "networks": 2, "test_fraction": 0.3, "jobs": 1}
    with warnings.catch_warnings(action="ignore"):
        result = library.fit(table, target="strength", max_size="12k", **options)
        low, high = result.model.predict_interval(table.head(2).assign(kiln=["k0", "new"]))
    assert result["max_size"]["size"] <= 12 * 1024 < result["max_size"]["default_size"]
    known, new = high - low
    assert new > max(2 * known, 8)


def test_a_twin_sees_none_of_the_rows_that_test_it():
    rows = np.array([[1.0], [2.0], [2.0], [3.0]], np.float32)
    assert run._without(rows, rows[[1, 3]]).ravel().tolist() == [1, 2]


@pytest.mark.slow
def test_a_network_of_ones_own_is_only_checked(melonnet, tmp_path):
    line = f"fit kilns.csv --target strength --hidden 3 {BRIEF} --max-size"
    assert "fits as it is" in melonnet(line, "32k", "--report", "page.html").out
    assert "fits as it is" in (tmp_path / "page.html").read_text("utf-8")
    assert "leave the choice of network to --max-size" in melonnet(line, "2000").err


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ("1k", "No model of these columns fits in 1,024"),
        ("0", "such as 32k"),
        ("big", "such as 32k"),
    ],
)
def test_a_size_that_cant_be_met_is_refused(melonnet, tmp_path, size, message):
    assert message in melonnet(f"fit kilns.csv --target strength {BRIEF} --max-size {size}").err
    assert not (tmp_path / "kilns.melon").exists()
