import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from melonnet import load
from melonnet.training.labels import fallbacks

QUICK = "--hidden 8 --networks 1 --epochs 60 --jobs 1"


@pytest.mark.slow
def test_the_first_commands_of_a_new_user(melonnet):
    assert melonnet("sample iris").code == 0
    result = melonnet("fit iris.csv --target species")
    assert "multiclass classification of 'species'" in result.out
    assert "5-fold cross-validation" in result.out
    predicted = melonnet("predict iris.melon iris.csv").table
    assert (predicted["predicted_species"] == predicted["species"]).mean() > 0.95
    assert (
        predicted.filter(like="probability_").astype(float).sum(axis=1).between(0.999, 1.001).all()
    )
    assert "This is the training table" in melonnet("evaluate iris.melon iris.csv").out
    assert melonnet("inspect iris.melon --json").json["rows"] == 150
    described = melonnet("inspect iris.melon").out
    assert "Adam" in described and "clipped" in described and "tamed" not in described


def test_the_score_is_beside_baselines_and_the_model_has_every_row(melonnet, houses):
    result = melonnet(f"fit houses.csv --target price --json {QUICK}").json
    r2 = result["test"]["scores"]["price"]["r2"]
    assert (result["rows"], result["test"]["rows"]) == (600, 120)
    assert 0.98 < r2["low"] < r2["value"] < r2["high"]
    assert r2["linear"] > 0.9999
    assert -0.1 < r2["constant"] <= 0


@pytest.mark.slow
@pytest.mark.parametrize("rows", [100, 600])
def test_noise_cannot_be_predicted_however_well_it_is_memorised(melonnet, rows):
    pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 30))).add_prefix("x").to_csv("n.csv")
    options = "--hidden 64 --networks 1 --no-early-stopping --dropout 0 --json"
    fitted = melonnet(f"fit n.csv --target x0 {options}").json
    again = melonnet("evaluate n.melon n.csv --json").json
    assert fitted["test"]["scores"]["x0"]["r2"]["value"] < 0
    assert again["scores"]["x0"]["r2"]["value"] > 0.9
    assert again["is_training_table"]


def test_repeated_rows_are_counted(melonnet, houses):
    houses[:500].to_csv("train.csv", index=False)
    houses[470:].to_csv("test.csv", index=False)
    test = melonnet(f"fit train.csv --target price --test test.csv --json {QUICK}").json["test"]
    assert (test["rows"], test["repeated_rows"]) == (130, 30)
    again = melonnet("evaluate train.melon test.csv --json").json
    assert again["scores"] == test["scores"]
    assert not again["is_training_table"]


def test_an_ordered_split_tests_and_validates_on_the_last_rows(melonnet, houses):
    houses.loc[480:, "price"] += 1e6
    houses.to_csv("houses.csv", index=False)
    result = melonnet(f"fit houses.csv --target price --split ordered --json {QUICK}").json
    assert result["test"]["scores"]["price"]["mae"]["value"] == pytest.approx(1e6, rel=0.02)
    assert result["chosen"]["validation"].startswith("the last")


def test_too_few_rows_to_score(melonnet, houses):
    houses[:8].to_csv("few.csv", index=False)
    assert "Can't score" in melonnet("fit few.csv --target price").out
    assert load("few.melon").score(houses[:8], houses["price"][:8]) > 0.9


def test_blank_targets_are_left_out_and_filled_in(melonnet, houses):
    houses.assign(price=houses["price"].mask(houses.index < 3)).to_csv("gaps.csv", index=False)
    assert "Left out 3 row" in melonnet(f"fit gaps.csv --target price {QUICK}").out
    filled = melonnet("predict gaps.melon gaps.csv").table[:3]
    assert list(filled["price"]) == ["", "", ""]
    np.testing.assert_allclose(
        filled["predicted_price"].astype(float), houses["price"][:3], rtol=0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values", "is_dropped"),
    [
        ("PassengerId", np.arange(1, 61), True),
        ("编号", np.arange(60), True),
        ("No.", np.arange(60)[::-1], True),
        ("", np.arange(60), True),
        ("customer_id", np.arange(60) * 17 + 1000, True),
        ("name", [f"melon {i}" for i in range(60)], True),
        ("year", np.arange(1960, 2020), False),
        ("humid", np.arange(60) * 3 % 71, False),
        ("atomic number", np.arange(1, 61), True),  # as it says nothing of a house's price
        ("index", np.arange(60) ** 2, False),
        ("shop_id", np.arange(60) % 4, False),
    ],
)
def test_ids_are_left_out_and_measurements_stay(melonnet, houses, name, values, is_dropped):
    pd.concat([pd.Series(values, name=name), houses[:60]], axis=1).to_csv("t.csv", index=False)
    result = melonnet("fit t.csv --target price --json --hidden 0 --epochs 1 --jobs 1").json
    assert len(result["left_out"]) == is_dropped
    assert len(result["columns"]) == 3 - is_dropped


def test_the_only_input_is_never_dropped(melonnet):
    pd.DataFrame({"id": range(30), "y": np.arange(30) * 0.5}).to_csv("t.csv", index=False)
    assert not melonnet(f"fit t.csv --target y --json {QUICK}").json["left_out"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "options", "task"),
    [
        ([1, 2, 3] * 10, "", "multiclass"),
        ([1, 2, 3] * 10, "--task regression", "regression"),
        ([0.5, 1.5] * 15, "", "regression"),
        ([0.5, 1.5] * 15, "--task classification", "binary"),
        (list(range(15)) * 2, "", "regression"),
        ([True, False] * 15, "", "binary"),
        (["0", "1", "?"] * 10, "", "binary"),
    ],
)
def test_the_task_is_worked_out(melonnet, houses, values, options, task):
    houses[:30].assign(price=values).to_csv("t.csv", index=False)
    assert melonnet(f"fit t.csv --target price --json {QUICK} {options}").json["task"] == task
    assert melonnet("evaluate t.melon t.csv --json").json["is_training_table"]


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "NA", "007", "+", "-"],
        ["+", "-"],
        ["007", "010"],
        ["None", "Some"],
        ["1", "-1"],
        ["TRUE", "FALSE"],
    ],
)
def test_labels_come_back_as_they_were_written(melonnet, labels):
    lines = [f"{i % len(labels)}.{i % 7},{labels[i % len(labels)]}" for i in range(100)]
    Path("t.csv").write_text("\n".join(["x,label", *lines]))
    assert melonnet("fit t.csv --target label --networks 1 --test t.csv").code == 0
    predicted = melonnet("predict t.melon t.csv").table
    assert set(predicted["predicted_label"]) == set(labels)
    assert (predicted["predicted_label"] == predicted["label"]).mean() > 0.9


def test_columns_can_be_dropped_or_made_categories(melonnet, houses):
    houses.assign(floor=houses.index % 3).to_csv("t.csv", index=False)
    result = melonnet(f"fit t.csv --target 3 --drop ZONE --categorical floor --json {QUICK}").json
    assert {c["name"]: c["kind"] for c in result["columns"]} == {"area": "number", "floor": "text"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target prize", "Did you mean 'price'"),
        ("--target zone --task regression", "'zone' holds text"),
        (
            "--target price --solver adam --momentum 0.5",
            "--momentum has no effect with --solver adam",
        ),
        ("--target price --hidden ten", "--hidden takes sizes"),
        ("--target price --epochs 0", "--epochs must be"),
        ("--target price --preprocess none", "'zone' isn't numeric"),
        ("--target price --out houses.csv", "also an input"),
        ("--target price --out nowhere/model.melon", "doesn't exist"),
        ("--target price --drop area --drop zone", "no column left"),
    ],
)
def test_a_mistake_gets_one_plain_message(melonnet, houses, options, message):
    result = melonnet(f"fit houses.csv {options}")
    assert (result.code, result.out) == (1, "")
    assert message in result.err.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["houses.csv"]


def test_sample_does_not_overwrite_another_file(melonnet):
    Path("iris.csv").write_text("mine")
    assert melonnet("sample iris").code == 1
    assert Path("iris.csv").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("watermelon_gbk.csv", "好瓜"),
        ("turnover.csv", "23"),
        ("freight.xlsx", "8"),
        ("octane.xlsx", "辛烷值"),
        ("sao_paulo_traffic.csv", "18"),
        ("horse-colic.data", "23"),
        ("tokyo_temperature.csv", "2"),
        ("samples_in_columns.mat --variable P --variable T", "T"),
    ],
)
def test_wild_files_train_and_predict(melonnet, shared_data, name, target):
    file, *layout = name.split()
    data, brief = [shared_data / "wild" / file, *layout], "--hidden 8 --networks 1 --epochs 3"
    fitted = melonnet(f"fit --target {target} --out m.melon --json {brief}", *data).json
    predicted = melonnet("predict m.melon", *data).table
    assert len(predicted) == fitted["rows"] + fitted["unlabelled_rows"]
    assert (predicted.filter(like="predicted_") != "").all(axis=None)


def test_a_paper_gets_its_figures_and_the_rows_behind_them(melonnet, houses):
    houses.assign(price=houses["price"].mask(houses.index < 3)).to_csv("t.csv", index=False)
    result = melonnet(f"fit t.csv --target price --scored s.csv --json {QUICK}").json
    rows, scores = pd.read_csv("s.csv"), result["test"]["scores"]["price"]
    assert list(rows["area"]) == list(houses["area"][rows["row"] - 2])
    errors = rows["predicted_price"] - rows["price"]
    np.testing.assert_allclose(rows["error_price"], errors, atol=1e-6)
    assert scores["bias"]["value"] == pytest.approx(errors.mean())
    assert scores["mape"]["value"] == pytest.approx((errors / rows["price"]).abs().mean())
    assert scores["r"]["value"] == pytest.approx(rows["price"].corr(rows["predicted_price"]))
    again = melonnet("evaluate t.melon t.csv --json").json["scores"]
    assert result["training"]["scores"] == again
    assert result["importance"]["columns"][0]["name"] == "area"


@pytest.mark.parametrize(("noise", "verdict"), [(0, True), (40, False)])
def test_a_perceptron_gets_a_verdict_and_no_probabilities(melonnet, houses, noise, verdict):
    area = houses["area"][:60] + noise * np.sin(np.arange(60))
    table = houses[:60].assign(price=np.where(area > 120, "dear", "cheap"))
    table[(area - 120).abs() > 8].to_csv("t.csv", index=False)
    line = "fit t.csv --target price --solver perceptron"
    assert ("no line separates" in melonnet(line).out) != verdict
    result = melonnet(f"{line} --json").json
    assert result["separable"] is verdict
    assert list(result["test"]["scores"]["price"]) == ["accuracy", "balanced_accuracy"]
    assert list(melonnet("predict t.melon t.csv").table)[3:] == ["predicted_price", "warning"]


def test_samples_may_be_columns_or_matlab_variables(melonnet):
    P = np.random.default_rng(0).uniform(size=(3, 30))
    savemat("d.mat", {"P": P, "T": P.sum(axis=0), "Pt": P[:, :7]})
    pd.DataFrame([*P, P.sum(axis=0)], [*"abc", "T"]).to_csv("side.csv", header=False)
    assert "--variable" in melonnet("fit d.mat --target T").err
    for data in ("side.csv --transpose", "d.mat --variable P --variable T"):
        assert melonnet(f"fit {data} --target T --out m.melon --json {QUICK}").json["rows"] == 30
    assert len(melonnet("predict m.melon d.mat --variable Pt").table) == 7


def test_hidden_rows_stop_training_but_are_predicted(melonnet, houses):
    with pd.ExcelWriter("t.xlsx", engine="xlsxwriter") as book:
        houses[:30].to_excel(book, index=False)
        book.sheets["Sheet1"].set_row(4, options={"hidden": True})
    line = f"fit t.xlsx --target price --json {QUICK}"
    assert "--hidden-rows keep" in melonnet(line).err
    assert melonnet(f"{line} --hidden-rows drop").json["rows"] == 29
    assert len(melonnet("predict t.melon t.xlsx").table) == 30


def test_a_saved_model_of_another_kind_than_was_scored_is_pointed_out(
    melonnet, houses, monkeypatch
):
    line = f"fit houses.csv --target price --json {QUICK}"
    assert melonnet(line).json["cautions"] == []

    def linear_on_all_rows(settings, rows, fit=fallbacks.prepare_fit, **more):
        hidden = () if rows.count == len(houses) else settings.hidden_layer_sizes
        return fit(replace(settings, hidden_layer_sizes=hidden), rows, **more)

    monkeypatch.setattr(fallbacks, "prepare_fit", linear_on_all_rows)
    (caution,) = melonnet(line).json["cautions"]
    assert "The saved model is only a linear one" in caution


@pytest.mark.slow
def test_a_short_design_is_scored_run_by_run_beside_a_quadratic(melonnet):
    edges = [run for run in itertools.product([-1, 0, 1], repeat=3) if run.count(0) == 1]
    runs = pd.DataFrame(edges + [(0, 0, 0)] * 3, columns=list("abc"))
    runs["y"] = runs.eval("10 + 3 * a - 4 * b**2 + 2 * a * c")
    runs["y"] += np.random.default_rng(0).normal(0, 0.1, 15)
    runs.to_csv("runs.csv", index=False)
    lines = melonnet("fit runs.csv --target y --task regression").out.splitlines()
    start = lines.index("Scored on all 15 rows, by 15-fold cross-validation:")
    assert "quadratic" in lines[start + 2]
    assert float(lines[start + 4].replace(">", "").split()[1]) > 0.95
