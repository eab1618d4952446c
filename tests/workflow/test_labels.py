"""Tables with labels, people or counters: what `fit` says, and what fresh rows show."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import melonnet
from melonnet import DataWarning, MLPRegressor
from melonnet.export.operations import run
from melonnet.export.program import lower
from melonnet.training.stream import blocks
from melonnet.workflow import survey

pytestmark = pytest.mark.filterwarnings("ignore::melonnet.DataWarning")

QUICK = {"hidden_layer_sizes": (), "solver": "lbfgs", "alpha": 0.1, "n_jobs": 1}
CITIES = ["金华", "苏州", "郑州", "徐州", "唐山", "黄山", "江门", "丽水", "南京", "宁波"]
NAMES = [
    f"{given} {family}"
    for given in ["Ingrid", "Kofi", "Priya", "Mateo", "Yuki"]
    for family in ["Okafor", "Rossi", "Berg", "Novak", "Haddad", "Petrov"]
]


def grouped(heading, labels, each=6, own=2.0, steady=0, seed=0):
    """Return a table, fresh rows of its own groups, and fresh rows of new ones."""
    rng, count = np.random.default_rng(seed), len(labels)
    effects, traits = own * rng.normal(size=1000), rng.normal(size=(1000, steady))
    is_text = isinstance(labels[0], str)
    names = np.array([*labels, *(f"new {n}" if is_text else 5000 + n for n in range(1000))])

    def draw(who):
        X = pd.DataFrame(traits[who] + 0.02 * rng.normal(size=(len(who), steady))).add_prefix("s")
        x, noise = rng.normal(size=(2, len(who)))
        return X.assign(x=x, **{heading: names[who]}, y=x + effects[who] + 0.2 * noise)

    old, new = np.arange(count).repeat(each), np.arange(count, 1000)
    return draw(old), draw(rng.choice(old, 300)), draw(new)


def fit(table, **options):
    return melonnet.fit(table, target="y", **QUICK | options)


def r2(test):
    return test["scores"]["y"]["r2"]["value"]


def fresh_r2(model, rows):
    return model.score(rows.drop(columns="y"), rows.y)


def interval(model, rows):
    """Return the share covered, and the mean width."""
    lower, upper = model.predict_interval(rows.drop(columns="y"), 0.9)
    return np.mean((lower <= rows.y) & (rows.y <= upper)), np.mean(upper - lower)


@pytest.mark.slow
@pytest.mark.parametrize("labels", [[f"a{n}" for n in range(30)], range(30)], ids=["text", "whole"])
def test_known_and_new_values_are_both_scored_and_both_served(labels):
    table, known, new = grouped("qzx", labels, steady=4)
    result = fit(table)
    leading, (other,) = result["test"], result["other_tests"]
    assert (leading["split"], leading["column"], other["split"]) == ("groups", "qzx", "random")
    assert r2(leading) < 0.4 < 0.9 < r2(other)
    assert fresh_r2(result.model, known) > 0.95
    assert interval(result.model, new)[1] > 3 * interval(result.model, known)[1]
    assert "of a new 'qzx'" in str(result) and "of a known 'qzx'" in str(result)
    if isinstance(labels[0], str):  # the page is slow to draw, and the same for numbers
        assert "If new rows are" in result.page()


@pytest.mark.slow
def test_the_default_estimator_covers_known_and_new_values():
    covered = []
    for seed in range(3):
        table, known, new = grouped("athlete", range(30), steady=4, seed=seed)
        model = MLPRegressor(n_jobs=1).fit(table.drop(columns="y"), table.y)
        assert fresh_r2(model, known) > 0.9
        covered.append([interval(model, rows)[0] for rows in (known, new)])
    assert np.mean(covered, axis=0).min() > 0.8


@pytest.mark.slow
def test_new_people_are_covered_though_their_measurements_tell_the_known_ones_apart():
    covered = []
    for seed in range(40):
        table, _, new = grouped("patient", range(30), steady=4, seed=seed)
        X = table.drop(columns=["y", "patient"])
        model = MLPRegressor(n_jobs=1).fit(X, table.y, groups=table.patient)
        covered.append(interval(model, new.drop(columns="patient"))[0])
    assert 0.86 < np.mean(covered) < 0.96


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"group": "batch"}, {"stream": True}], ids=str)
def test_the_last_batches_are_tested_if_batches_drift(options, tmp_path):
    table = grouped("batch", range(30), own=1.0)[0].sample(frac=1, random_state=0)
    table.assign(y=table.y + table.batch / 5).to_csv(tmp_path / "batches.csv", index=False)
    result = fit(tmp_path / "batches.csv", scored=tmp_path / "scored.csv", **options)
    assert set(pd.read_csv(tmp_path / "scored.csv").batch) == set(range(24, 30))
    assert (result["test"]["split"], result["test"]["column"]) == ("groups", "batch")
    assert result["test"]["method"].startswith("the latest 36 rows by 'batch'")
    new, known = (pd.DataFrame({"x": [0.0], "batch": [number]}) for number in (30, 0))
    # The drift runs from 0 to 6, so a model without the column would say 3.
    assert result.model.predict(new)[0] > 4 and result.model.predict(known)[0] < 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", [int, float])
def test_a_saved_estimator_and_its_exports_follow_the_drift(kind, tmp_path):
    table = grouped("batch", range(30), own=1.0)[0].astype({"batch": kind})
    estimator = MLPRegressor(n_jobs=1).fit(table.drop(columns="y"), table.y + table.batch / 5)
    estimator.save(tmp_path / "m.melon")
    model = melonnet.load(tmp_path / "m.melon").model_
    predicted = model.predict(pd.DataFrame({"x": [0.0], "batch": [kind(30)]}))
    assert predicted > 4
    exported = run(lower(model).steps, np.array([[0.0, np.nan]]))
    np.testing.assert_allclose(exported, predicted, rtol=1e-4)


@pytest.mark.slow
def test_a_row_with_two_new_labels_gets_the_uncertainty_of_both():
    def draw(rng, effects, low, high):
        (store, item), (x, noise) = rng.integers(low, high, (2, 300)), rng.normal(size=(2, 300))
        y = x + effects[0, store] + effects[1, item] + 0.2 * noise
        names = np.array([f"n{number}" for number in range(high)])
        return pd.DataFrame({"x": x, "store": names[store], "item": names[item], "y": y})

    covered = []
    for rng in map(np.random.default_rng, range(3)):
        effects = rng.normal(size=(2, 500))
        table, new = draw(rng, effects, 0, 30), draw(rng, effects, 30, 500)
        model = MLPRegressor(n_jobs=1).fit(table.drop(columns="y"), table.y)
        assert len(model.model_.fallbacks) == 2
        covered.append(interval(model, new)[0])
    assert 0.86 < np.mean(covered) < 0.97


def test_labels_with_no_effect_get_one_score_and_one_set_of_networks():
    result = fit(grouped("batch", [f"b{n}" for n in range(30)], own=0)[0])
    assert (result["other_tests"], result["labels"], result.model_.fallbacks) == ([], [], ())
    assert "If new rows are" not in str(result)


def test_a_new_value_is_predicted_as_by_a_model_without_the_column():
    table, _, new = grouped("store", [f"s{n}" for n in range(40)])
    model = MLPRegressor(**QUICK).fit(table[["x", "store"]], table.y)
    without = MLPRegressor(**QUICK).fit(table[["x"]], table.y, groups=table.store)
    assert model.score(new[["x", "store"]], new.y) > without.score(new[["x"]], new.y) - 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("heading", "labels", "each", "leading"),
    [
        ("animal", ["cat", "dog", "hen", "pig", "cow", "ewe"], 100, "random"),
        ("store", range(40), 15, "groups"),
        ("name", [f"alloy {n}" for n in range(12)], 15, "groups"),
        ("城市", CITIES, 4, "groups"),
        ("litter", [f"L{n}" for n in range(100)], 3, "groups"),
    ],
)
def test_known_values_are_predicted_from_their_own_rows(heading, labels, each, leading):
    table, known, _ = grouped(heading, labels, each)
    result = fit(table)
    assert (result["test"]["split"], result["left_out"]) == (leading, {})
    assert {test["split"] for test in [result["test"], *result["other_tests"]]} == {
        "groups",
        "random",
    }
    assert fresh_r2(result.model, known) > 0.9


def test_labels_are_learned_when_they_are_the_only_input():
    table, known, new = (rows.assign(y=rows.y - rows.pop("x")) for rows in grouped("k", CITIES))
    model = fit(table.drop(columns="x", errors="ignore")).model
    assert model.score(known[["k"]], known.y) > 0.9
    assert np.ptp(model.predict(new[["k"]])) == 0


@pytest.mark.slow
def test_labels_are_learned_when_all_of_a_groups_inputs_are_the_same():
    table = grouped("k", [f"a{n}" for n in range(30)], steady=3)[0]
    table = table.assign(y=table.y - table.x, **table.groupby("k").transform("first").iloc[:, :3])
    result = fit(table.drop(columns="x"))
    assert r2(result["test"]) < 0.3 < 0.9 < r2(result["other_tests"][0])


@pytest.mark.slow
@pytest.mark.parametrize("heading", ["Age of patient", "income per person", "cell number"])
def test_a_measurement_that_mentions_a_person_is_an_input(heading):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({heading: rng.integers(20, 60, 200), "x": rng.normal(size=200)})
    result = fit(table.assign(y=table[heading] / 10 + 0.2 * rng.normal(size=200)))
    assert (result["left_out"], result["group"], result["labels"]) == ({}, None, [])
    assert r2(result["test"]) > 0.9


@pytest.mark.slow
def test_names_are_in_no_file_and_their_cost_is_shown(tmp_path):
    table, known, _ = grouped("surgeon", NAMES, each=3)
    result = fit(table, out=tmp_path / "m.melon")
    for suffix in ("py", "c", "onnx"):
        melonnet.export_model(result.model, tmp_path / f"m.{suffix}")
    assert not any(b"okafor" in path.read_bytes().lower() for path in tmp_path.iterdir())
    assert "okafor" not in result.page().lower()
    kept = result["other_tests"][-1]
    assert (kept["option"], "with keep='surgeon'" in str(result)) == ({"keep": "surgeon"}, True)
    assert r2(result["test"]) < 0.4 < 0.7 < r2(kept)
    assert fresh_r2(fit(table, keep="surgeon").model, known) > r2(kept) - 0.05


@pytest.mark.parametrize(("heading", "labels"), [("surgeon", NAMES), ("patient_id", range(30))])
def test_an_estimator_stores_no_ones_name_or_id_and_says_so(heading, labels):
    table = grouped(heading, labels)[0]
    with pytest.warns(DataWarning, match="identifies people"):
        model = MLPRegressor(**QUICK).fit(table[["x", heading]], table.y)
    assert model.model_.encoder.columns[1].levels == ()
    assert b"Okafor" not in pickle.dumps(model)


@pytest.mark.parametrize("task", ["numbers", "logged", "classes"])
def test_a_saved_model_and_its_exports_choose_the_same_set(tmp_path, task):
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(0, 12, 300), rng.integers(0, 12, 300), rng.normal(size=300)
    y = x + 2 * rng.normal(size=12)[a] + 2 * rng.normal(size=12)[b]
    X = pd.DataFrame({"a": [f"a{n}" for n in a], "x": x, "b": [f"b{n}" for n in b]})
    kind = melonnet.MLPClassifier if task == "classes" else MLPRegressor
    y = {"numbers": y, "logged": np.exp(y / 3), "classes": np.digitize(y, [-1, 1])}[task]
    scale = {"target_scale": "log"} if task == "logged" else {}
    estimator = kind(hidden_layer_sizes=4, n_networks=2, max_iter=30, n_jobs=1, **scale).fit(X, y)
    estimator.save(tmp_path / "m.melon")
    model = melonnet.load(tmp_path / "m.melon").model_
    assert len(model.fallbacks) == 2
    rows = X[:16].assign(a=["a1", "new", None, "a2"] * 4, b=np.repeat(["b1", "new", None, "b2"], 4))
    expected = estimator.model_.predict(rows)
    np.testing.assert_array_equal(model.predict(rows), expected)
    codes = [rows[c.name].map(c.codes) if c.name != "x" else rows.x for c in model.encoder.columns]
    found = run(lower(model).steps, np.array(codes, float).T)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    one_by_one = [model.predict(rows[at : at + 1])[0] for at in range(16)]
    np.testing.assert_allclose(one_by_one, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("heading", ["store", "patient"])
def test_a_stream_gets_the_same_roles_and_scores(tmp_path, monkeypatch, heading):
    monkeypatch.setattr(blocks, "MOST_ROWS", 300)
    monkeypatch.setattr(survey, "MAX_CLASSES", 10)
    table = grouped(heading, range(20), each=40)[0]
    table.to_csv(tmp_path / "t.csv", index=False)
    options = {"target": "y", "hidden_layer_sizes": 8, "n_networks": 1, "n_jobs": 1}
    streamed = melonnet.fit(tmp_path / "t.csv", stream=True, **options)
    whole = melonnet.fit(tmp_path / "t.csv", **options)
    assert all(streamed[key] == whole[key] for key in ("labels", "group", "left_out"))
    tests = [streamed["test"], *streamed["other_tests"]]
    assert min(map(r2, tests)) < 0.5 < 0.9 < max(map(r2, tests))


def counted(heading, cause=0.0, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, 60))
    k = np.arange(1, 61)
    return pd.DataFrame({heading: k, "x": x, "y": x + cause * k / 60 + 0.3 * noise})


@pytest.mark.parametrize("heading", ["Runs", "Patient No", "speed"])
def test_a_counter_that_does_not_help_is_left_out_under_any_heading(heading):
    result = fit(counted(heading).iloc[np.r_[1:20, 0, 20:60]])
    assert (list(result["left_out"]), result["other_tests"]) == ([heading], [])


@pytest.mark.parametrize(("heading", "option"), [("dose", "drop"), ("order", "keep")])
def test_a_counter_that_helps_is_scored_both_ways(heading, option):
    result = fit(counted(heading, cause=6))
    (other,) = (test for test in result["other_tests"] if test["option"])
    used, unused = (result["test"], other)[:: 1 if option == "drop" else -1]
    assert (other["option"], bool(result["left_out"])) == ({option: heading}, option == "keep")
    assert r2(unused) < 0.5 < 0.9 < r2(used)
    assert f"with {option}='{heading}'" in str(result)


@pytest.mark.slow
def test_a_counter_that_sorts_the_target_stays_only_if_nothing_else_explains_it():
    table = counted("speed")
    assert fit(table.sort_values("y").assign(speed=range(60)))["left_out"]
    assert not fit(table.assign(y=np.sqrt(table.speed)))["left_out"]


@pytest.mark.slow
def test_a_counter_in_a_file_sorted_by_class_is_left_out():
    result = fit(counted("speed").assign(y=["a"] * 30 + ["b"] * 30))
    tests = (result["test"], result["other_tests"][-1])
    unused, used = (test["scores"]["y"]["accuracy"]["value"] for test in tests)
    assert list(result["left_out"]) == ["speed"] and unused < 0.75 < 0.85 < used


@pytest.mark.slow
def test_real_files_with_a_misplaced_row_number_and_with_alike_neighbours(shared_data):
    with warnings.catch_warnings(action="ignore"):
        turnover = melonnet.read_table(shared_data / "wild" / "turnover.csv")
    result = melonnet.fit(turnover, target=turnover.columns[-1], **QUICK)
    assert turnover.columns[0] in result["left_out"]
    printed = str(melonnet.fit(shared_data / "suite" / "concrete.csv", target="strength", n_jobs=1))
    assert printed.count("If new rows are") == 1 and "as in a log" in printed


def test_counts_of_people_are_inputs_of_fit_and_of_an_estimator():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"学生": rng.integers(200, 2000, 100), "员工": rng.integers(15, 120, 100)})
    y = X @ [8, 60] + rng.normal(0, 800, 100)
    assert r2(fit(X.assign(y=y))["test"]) > 0.9
    assert MLPRegressor(**QUICK).fit(X, y).score(X, y) > 0.9
    classes = X["学生"] > 1000
    assert melonnet.Perceptron(preprocess="standard").fit(X, classes).score(X, classes) > 0.9


@pytest.mark.slow
def test_each_target_has_its_own_score_for_new_and_known_labels():
    table = grouped("batch", [f"b{n}" for n in range(20)])[0]
    printed = str(melonnet.fit(table.assign(z=table.x.round()), target=["y", "z"], **QUICK))
    head, _, new, known = printed.split("If new rows are")[1].splitlines()[:4]
    assert head.split() == ["expect", "R²", "of", "'y'", "R²", "of", "'z'"]
    (y_new, z_new), (y_known, z_known) = (
        map(float, row.replace("−", "-").split()[-2:]) for row in (new, known)
    )
    assert y_new < 0.5 < y_known and abs(z_new - z_known) < 0.05


def test_repeated_rows_are_mentioned_only_if_they_could_move_the_score():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 12, (150, 3)), columns=["a", "b", "y"])
    by_chance = fit(table, split="random")
    assert by_chance["test"]["repeated_rows"] and "repeat a training row" not in str(by_chance)
    assert "repeat a training row" in str(fit(table % 3, split="random", task="regression"))
