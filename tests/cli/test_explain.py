import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import melonnet as library
from melonnet.errors import Cancelled
from melonnet.report import figures

BRIEF = {"hidden_layer_sizes": 6, "n_networks": 1, "max_iter": 10, "n_jobs": 1}


@pytest.fixture
def wide(tmp_path):
    """Seven inputs, so that subsets are sampled; and a model of them in wide.melon."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 6)).round(3)).add_prefix("x")
    X["zone"] = rng.choice(list("ABC"), 200)
    y = (X.x0 * X.x1 + (X.zone == "C")).rename("y")
    library.MLPRegressor(**BRIEF).fit(X, y).save(tmp_path / "wide.melon")
    X.head(8).to_csv(tmp_path / "rows.csv", index=False)
    return X


def test_effects_add_up_to_what_predict_says(melonnet, wide):
    found = melonnet("explain wide.melon rows.csv").table.astype(float)
    assert list(found) == ["baseline_y", *(f"effect_{name}" for name in wide), "predicted_y"]
    assert_allclose(found.iloc[:, :-1].sum(axis=1), found["predicted_y"], atol=1e-9)
    predicted = melonnet("predict wide.melon rows.csv").table["predicted_y"].astype(float)
    assert_allclose(found["predicted_y"], predicted, atol=1e-5)


def test_a_row_has_one_explanation_whatever_is_beside_it(melonnet, wide):
    among_few = melonnet("explain wide.melon rows.csv").table.astype(float)
    shuffled = wide.sample(frac=1, random_state=0).iloc[:, ::-1]
    among_many = library.explain("wide.melon", shuffled)
    assert among_many.index.equals(shuffled.index)
    assert_allclose(among_many.loc[range(8)], among_few, atol=1e-6)


def test_the_background_sets_the_baseline(melonnet, wide):
    zone = wide[wide.zone == "C"]
    zone.to_csv("zone.csv", index=False)
    line = "explain wide.melon rows.csv --background zone.csv --out e.csv"
    for _ in range(2):  # its own outputs may be replaced
        assert "mean absolute effect" in melonnet(line).out
    found = pd.read_csv("e.csv")
    assert_allclose(found["baseline_y"], library.load("wide.melon").predict(zone).mean(), atol=1e-6)
    assert (found["effect_zone"] == 0).tolist() == (wide.zone[:8] == "C").tolist()
    assert melonnet(line.replace("--out e.csv", "--force --out zone.csv")).code
    assert len(pd.read_csv("zone.csv")) == len(zone)


def test_classes_and_targets_are_named(wide):
    X = wide[["x0", "x1"]]
    kinds = pd.Series(np.select([X.x0 > 0.5, X.x1 > 0], ["a", "b"], "c"), name="kind")
    three = library.MLPClassifier(**BRIEF).fit(X, kinds)
    found = library.explain(three, X.head(3))
    assert list(found)[4:8] == ["baseline_b", "effect_x0_on_b", "effect_x1_on_b", "predicted_b"]
    assert_allclose(found.filter(like="predicted_"), three.predict_proba(X.head(3)), atol=1e-6)
    two = library.MLPClassifier(**BRIEF).fit(X, kinds.replace("c", "b"))
    found = library.explain(two, X.head(3))
    assert list(found) == ["baseline_kind", "effect_x0_on_b", "effect_x1_on_b", "predicted_kind"]
    assert_allclose(found["predicted_kind"], two.predict_proba(X.head(3))[:, 1], atol=1e-6)


@pytest.mark.slow
def test_the_figures_and_the_table_are_about_the_rare_class(wide, tmp_path):
    X, y = wide[["x0", "x1"]], pd.Series(np.where(wide.x0 > 1.2, "fault", "ok"), name="state")
    model = library.MLPClassifier(**BRIEF).fit(X, y)
    assert "fault" in figures.plot_waterfall(model, X).get_xlabel()
    assert "ok" in figures.plot_beeswarm(model, X.head(5), target="ok").get_xlabel()
    found = library.explain(model, X.head(1), report=tmp_path / "page.html")
    assert_allclose(found["predicted_state"], model.predict_proba(X.head(1))[:, 0], atol=1e-6)
    assert "effect_x0_on_fault" in found
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "state = fault" in page and "state = ok" not in page


def test_a_waterfall_is_for_the_class_that_the_costs_choose(wide):
    X, y = wide[["x0", "x1"]], wide["zone"]
    model = library.MLPClassifier(**BRIEF, costs={"B": 100}).fit(X, y)
    row = int(model.predict_proba(X)[:, 1].argmin())
    assert model.predict(X)[row] == "B"
    assert "zone = B" in figures.plot_waterfall(model, X, row).get_xlabel()


def test_a_long_table_is_explained_in_blocks_and_can_be_cancelled(melonnet, wide, tmp_path):
    shares = []

    def cancel(done, _):
        shares.append(done)
        raise Cancelled

    with pytest.raises(Cancelled):
        library.explain("wide.melon", pd.concat([wide] * 10), out="e.csv", progress=cancel)
    assert 0 < shares[0] < 0.2
    assert not (tmp_path / "e.csv").exists()


def test_a_subtotal_keeps_its_place(melonnet, wide):
    rows = wide.head(6)[["zone", *wide.columns[:6]]]
    parts = [rows[:3], rows[3:]]
    totals = [
        part.iloc[:, 1:].sum().round(3).to_frame().T.assign(zone="Subtotal") for part in parts
    ]
    pd.concat([parts[0], totals[0], parts[1], totals[1]]).to_csv("totals.csv", index=False)
    melonnet("explain wide.melon totals.csv --out e.csv")
    found = pd.read_csv("e.csv", skip_blank_lines=False)
    assert found["predicted_y"].isna().tolist() == [False, False, False, True] * 2
    assert_allclose(found.dropna(), library.explain("wide.melon", rows), atol=1e-6)


@pytest.mark.parametrize("line", ["short.csv", "rows.csv --background short.csv"])
def test_a_file_that_lacks_a_column_is_named(melonnet, wide, line):
    wide.drop(columns="x3").to_csv("short.csv", index=False)
    result = melonnet(f"explain wide.melon {line}")
    assert result.code
    assert "short.csv lacks the model's column 'x3'" in result.err
