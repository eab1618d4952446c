"""Tables from laboratories and logs, whose habits could spoil a model or flatter its score."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor

QUICK = "--hidden 8 --networks 1 --epochs 60 --jobs 1"


def readings(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(20, 60, (rows, 3)).round(3), columns=["a", "b", "c"])
    return table.assign(y=table.a + rng.normal(0, 0.1, rows))


def noise_in_triplicate(seed):
    rng = np.random.default_rng(seed)
    table = pd.concat([readings(30, seed).assign(y=rng.normal(size=30))] * 3)
    return table.assign(y=table.y + rng.normal(0, 0.05, 90))


@pytest.mark.slow
def test_replicates_of_noise_are_not_predicted(melonnet):
    noise_in_triplicate(1).to_csv("t.csv", index=False)
    test = melonnet("fit t.csv --target y --json").json["test"]
    assert test["scores"]["y"]["r2"]["value"] < 0.2
    assert "replicates" in test["method"]


@pytest.mark.slow
def test_replicates_do_not_narrow_the_intervals():
    new, inputs, covered = pd.concat(map(noise_in_triplicate, range(20, 40))), list("abc"), []
    for old in map(noise_in_triplicate, range(6)):  # thirty conditions say little, each time
        model = MLPRegressor().fit(old[inputs], old.y)
        covered.append(new.y.between(*model.predict_interval(new[inputs], 0.9)).mean())
    assert np.mean(covered) > 0.8


@pytest.mark.slow
def test_a_replicated_grid_is_scored_on_its_own_cells(melonnet):
    rng, cell = np.random.default_rng(0), np.arange(96) % 12
    y = rng.normal(size=12)[cell] + rng.normal(0, 0.05, 96)
    pd.DataFrame({"oven": cell // 4, "mix": list("ABCD") * 24, "y": y}).to_csv("t.csv", index=False)
    assert melonnet("fit t.csv --target y --json").json["test"]["scores"]["y"]["r2"]["value"] > 0.9


@pytest.mark.parametrize("spell", ["S-{}".format, lambda n: 7 * n])
@pytest.mark.parametrize("slip", ["twice", "blank"])
def test_an_id_with_one_slip_is_still_left_out(melonnet, spell, slip):
    ids = [spell(n) for n in range(44)]
    ids.append(ids[0] if slip == "twice" else "")
    readings(45).assign(**{"Sample ID": ids}).to_csv("t.csv", index=False)
    assert list(melonnet(f"fit t.csv --target y --json {QUICK}").json["left_out"]) == ["Sample ID"]


def test_names_in_a_short_frame_do_not_spoil_the_model():
    old, new = (
        readings(45, seed).assign(name=[f"{seed}/{n % 44}" for n in range(45)]) for seed in (0, 1)
    )
    model = MLPRegressor().fit(old.drop(columns="y"), old.y)
    assert model.score(new.drop(columns="y"), new.y) > 0.99
    # No name is kept, so a new one changes nothing and needs no warning.
    renamed = new.drop(columns="y").assign(name=old.name)
    np.testing.assert_array_equal(model.predict(renamed), model.predict(new.drop(columns="y")))


def test_the_order_of_an_experiments_runs_is_no_input(melonnet):
    runs = np.arange(1, 21)
    counters = {"StdOrder": runs[::-1], "Run Order": runs, "Trial No": runs}
    readings(20).assign(**counters).to_csv("t.csv", index=False)
    assert list(melonnet(f"fit t.csv --target y --json {QUICK}").json["left_out"]) == [*counters]


@pytest.mark.parametrize("labels", [["Average"], ["Mean", "Std. Dev."], ["Mean", "SD", "%RSD"]])
def test_statistics_under_a_table_are_not_trained_on(melonnet, labels):
    table = readings(20)
    below = pd.DataFrame([table.mean(), table.std(), table.std() / table.mean()][: len(labels)])
    table.index, below.index = ["old", "new"] * 10, labels
    pd.concat([table, below]).to_csv("t.csv", index_label="batch")
    assert melonnet(f"fit t.csv --target y --json {QUICK}").json["rows"] == 20


def test_a_slip_in_the_target_is_pointed_out(melonnet):
    table = readings(60)
    table.to_csv("plain.csv", index=False)
    table.assign(y=table.y.mask(table.index == 7, 4127.3)).to_csv("odd.csv", index=False)
    assert "reaches 4,127.3" in melonnet(f"fit odd.csv --target y {QUICK}").err
    assert "--loss" not in melonnet(f"fit plain.csv --target y {QUICK}").err


def test_predictions_replace_their_own_workbook_but_no_other(melonnet):
    readings(20).to_csv("t.csv", index=False)
    readings(5).to_excel("work.xlsx")
    before = Path("work.xlsx").read_bytes()
    melonnet(f"fit t.csv --target y {QUICK}")
    assert "would be lost" in melonnet("predict t.melon t.csv --out work.xlsx").err
    assert Path("work.xlsx").read_bytes() == before
    assert [melonnet("predict t.melon t.csv --out new.xlsx").code for _ in range(2)] == [0, 0]
