import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import melonnet as library

QUICK = "--hidden 4 --networks 1 --epochs 15 --jobs 1"
BRIEF = {"hidden_layer_sizes": 4, "n_networks": 1, "max_iter": 15, "n_jobs": 1}


def customers(seed, odds=-3.1, rows=1500):
    """About 6% churn, and few are more likely to than not."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)).round(4), columns=["calls", "tenure"])
    chance = 1 / (1 + np.exp(-odds - table.calls + 0.5 * table.tenure))
    return table.assign(status=np.where(rng.random(rows) < chance, "churned", "stayed"))


@pytest.fixture
def new(tmp_path):
    customers(0).to_csv(tmp_path / "old.csv", index=False)
    customers(1).to_csv(tmp_path / "new.csv", index=False)
    return customers(1)


def test_a_rare_class_leads_with_ranking_and_its_thresholds_are_true(melonnet, new):
    assert "falsely accused" in melonnet(f"fit old.csv --target status {QUICK}").out
    found = melonnet("evaluate old.melon new.csv --json").json
    chance, churned = library.load("old.melon").predict_proba(new)[:, 0], new.status == "churned"
    measure, auc = next(iter(found["scores"]["status"].items()))
    assert (measure, auc["value"]) == ("auc", pytest.approx(roc_auc_score(churned, chance)))
    assert len(found["thresholds"]) > 3
    for row in found["thresholds"]:
        flagged = chance > row["threshold"]
        assert (row["flagged"], row["caught"]) == (flagged.sum(), (flagged & churned).sum())
        assert row["falsely_accused"] == (flagged & ~churned).sum()

    # The cost beside a threshold makes it the rule.
    row = found["thresholds"][3]
    melonnet(f"fit old.csv --target status {QUICK} --cost churned={row['cost']}")
    predicted = melonnet("predict old.melon new.csv").table["predicted_status"]
    assert (predicted == "churned").sum() == row["flagged"]


def test_even_classes_lead_with_accuracy(melonnet):
    customers(0, odds=0, rows=600).to_csv("even.csv", index=False)
    test = melonnet(f"fit even.csv --target status {QUICK} --json").json["test"]
    assert next(iter(test["scores"]["status"])) == "accuracy"
    assert not test["thresholds"]


@pytest.mark.slow
def test_the_report_credits_a_model_that_ranks_well_and_no_other(melonnet, new, tmp_path):
    melonnet(f"fit old.csv --target status {QUICK}")
    page = library.evaluate("old.melon", new).page()
    assert "ranks a row of “churned” above" in page
    assert "clearly better than chance" in page
    assert "falsely accused" in page
    from melonnet.evaluation.decisions import advantage
    from melonnet.report.subject import assess

    model, rng = library.load("old.melon"), np.random.default_rng(0)
    shuffled = (assess(model, new, rng.permutation(new.status)) for _ in range(20))
    assert sum(advantage(each, "auc", "constant").low > 0 for each in shuffled) <= 2


def test_costs_are_saved_and_scored_and_leave_the_probabilities(melonnet, new):
    melonnet(f"fit old.csv --target status {QUICK} --out plain.melon")
    printed = melonnet(f"fit old.csv --target status {QUICK} --cost Churned=10").out
    assert "above 9.09%" in printed
    assert "cost per row" in printed
    plain, costly = library.load("plain.melon"), library.load("old.melon")
    assert_allclose(costly.predict_proba(new), plain.predict_proba(new))

    def cost(model):
        return (
            (model.predict(new) != new.status) * np.where(new.status == "churned", 10, 1)
        ).mean()

    scores = melonnet("evaluate old.melon new.csv --json").json["scores"]["status"]
    assert scores["cost"]["value"] == pytest.approx(cost(costly))
    assert scores["accuracy"]["value"] == pytest.approx(costly.score(new, new.status))
    assert cost(costly) < 0.85 * cost(plain)
    assert clone(costly).costs == {"Churned": 10}


@pytest.mark.parametrize(
    ("labels", "costs"),
    [([0, 1], "1=4"), ([0.0, 1.0], "1=4"), ([False, True], "true=4"), (["<=5", ">=6"], ">=6=4")],
)
def test_a_typed_cost_finds_its_class(labels, costs):
    model = library.MLPClassifier(costs=[costs], **BRIEF).fit([[0], [1]] * 3, labels * 3)
    assert model.model_.target.costs == (1, 4)


def test_more_training_takes_the_costs_then_set():
    X, y = [[0], [1]] * 3, [0, 1] * 3
    model = library.MLPClassifier(costs={1: 4}).partial_fit(X, y)
    assert model.set_params(costs={0: 3}).partial_fit(X, y).model_.target.costs == (3, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("status --cost left=3", "'left', which is not one of the classes: 'churned', 'stayed'"),
        ("status --cost churned", "--cost takes one cost above 0"),
        ("status --cost churned=0", "--cost takes one cost above 0"),
        ("status --cost churned=2 --cost churned=3", "--cost takes one cost above 0"),
        ("status --cost churned=2 --cost CHURNED=3", "names one class twice"),
        ("status --cost churned=2 --class-weight balanced", "Leave one out"),
        ("status --cost churned=2 --solver perceptron", "--cost"),
        ("calls --cost churned=2", "--cost is for one column of classes"),
    ],
)
def test_costs_that_cant_be_used_are_refused(melonnet, new, options, message):
    result = melonnet(f"fit old.csv --target {options}")
    assert result.code
    assert message in result.err
