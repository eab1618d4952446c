"""The numbers behind the figures, against scikit-learn and against known answers."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.inspection import permutation_importance

from melonnet import MLPRegressor
from melonnet.evaluation import classes, probing
from melonnet.evaluation.assess import Part
from melonnet.evaluation.influence import measure_influence
from melonnet.evaluation.responses import responses
from melonnet.model.fitted import Model
from melonnet.report.subject import assess


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_class_scores_match_scikit_learn(cases, task):
    estimator, X, y = cases[task]
    ours = [(c.precision, c.recall, c.f1, c.rows) for c in classes.each_class(assess(*cases[task]))]
    theirs = metrics.precision_recall_fscore_support(y, estimator.predict(X))
    assert_allclose(np.transpose(ours), theirs)


def test_confusion_matches_scikit_learn_and_keeps_unknown_classes(cases):
    estimator, X, y = cases["multiclass"]
    y = y.mask(np.arange(len(y)) < 7, "new")
    matrix = classes.confusion(assess(estimator, X, y))
    theirs = metrics.confusion_matrix(y, estimator.predict(X), labels=[*estimator.classes_, "new"])
    assert_array_equal(matrix.counts, theirs[:, :-1])
    assert matrix.actual[-1] == "(unknown)"


def test_of_many_classes_the_confused_ones_are_kept_with_all_their_rows():
    names, counts = [str(j) for j in range(100)], 9 * np.eye(100, dtype=int)
    counts[97, 98] = 5
    counts[50:, 0] = 1
    kept = classes.condensed(classes.Confusion(names, names, counts))
    assert kept.counts[kept.actual.index("97"), kept.predicted.index("98")] == 5
    assert len(kept.actual) == classes.MOST_CLASSES
    assert_array_equal(kept.counts.sum(axis=1), counts[list(map(int, kept.actual))].sum(axis=1))


def test_a_thinned_roc_curve_lies_on_the_exact_one():
    random = np.random.default_rng(0)
    members = random.random(50_000) < 0.1
    y_pred = (members + random.normal(size=len(members))).round(3)
    true, false = classes.OneClass("", members, y_pred > 0.5, y_pred).alarms()
    ours = false / (~members).sum(), true / members.sum()
    exact = metrics.roc_curve(members, y_pred, drop_intermediate=False)[:2]
    assert set(zip(*ours, strict=True)) <= set(zip(*exact, strict=True))
    assert metrics.auc(*ours) == pytest.approx(metrics.roc_auc_score(members, y_pred), abs=1e-3)
    assert len(true) <= 200


def test_calibration_matches_scikit_learn(cases):
    estimator, X, y = cases["binary"]
    ours = classes.calibration(assess(estimator, X, y))
    theirs = calibration_curve(y == "_yes", estimator.predict_proba(X)[:, 1], n_bins=len(y) // 25)
    assert_allclose([ours.observed, ours.stated], theirs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "scoring"),
    [("several", "r2"), ("binary", "neg_log_loss"), ("multiclass", "neg_log_loss")],
)
def test_importance_matches_shuffling_the_raw_columns(cases, task, scoring):
    ours = [each.harm for each in sorted(probing.importances(assess(*cases[task])))]
    theirs = permutation_importance(*cases[task], scoring=scoring, n_repeats=12, random_state=0)
    assert_allclose(ours, theirs.importances_mean, rtol=0.15, atol=0.02)


def test_each_row_is_answered_by_the_model_that_never_saw_it():
    X = np.random.default_rng(0).normal(size=(200, 2))
    first, second = (MLPRegressor((), solver="lm").fit(X, X[:, j]) for j in (0, 1))
    is_first = np.arange(200) % 4 > 0
    parts = Part(first.model_, is_first.nonzero()[0]), Part(second.model_, (~is_first).nonzero()[0])
    assessment = replace(assess(first, X, np.where(is_first, *X.T)), parts=parts)
    # Shuffling an exact copy of the target doubles its variance, in the rows that rely on it.
    harms = [each.harm for each in probing.importances(assessment)]
    assert_allclose(harms, [2 * 0.75, 2 * 0.25], atol=0.15)
    assert probing.spread(assessment).together == pytest.approx(1, abs=1e-3)


def test_a_wide_table_costs_fewer_rows_and_still_finds_its_column(monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 100))
    estimator = MLPRegressor((), solver="lm", n_networks=1, preprocess=None)
    assessment = assess(estimator.fit(X[:500], X[:500, 77]), X[500:], X[500:, 77])
    asked, answer = [], Model.predict_encoded
    monkeypatch.setattr(probing, "_WEIGHTS_VISITED", 2e7)
    monkeypatch.setattr(Model, "predict_encoded", lambda m, X: asked.append(len(X)) or answer(m, X))
    ranked = probing.importances(assessment)
    assert ranked[0].column == 77
    assert sorted(each.column for each in ranked) == list(range(100))
    assert sum(asked) < 100 * 2500 / 5


@pytest.mark.parametrize("column", [0, 1])
def test_a_response_is_the_mean_prediction_for_the_edited_table(cases, column):
    estimator, X, _ = cases["multiclass"]
    (curve,) = responses(estimator.model_, X, [column])
    edited = [X.assign(**{X.columns[column]: value}) for value in curve.sweep.values.tolist()]
    expected = [estimator.predict_proba(table).mean(axis=0) for table in edited]
    assert_allclose(curve.predictions, expected, atol=1e-5)


def test_a_date_is_shown_by_the_cycle_that_matters(cases):
    estimator, X, _ = cases["several"]
    (curve,) = responses(estimator.model_, X, [3])
    assert set(curve.sweep.values[curve.predictions[:, 1].argsort()[-2:]]) == {"Sat", "Sun"}


def test_a_word_from_one_row_is_not_shown():
    X = pd.DataFrame({"who": ["a", "b"] * 10 + ["Jane Doe"]})
    estimator = MLPRegressor(2, n_networks=1, max_iter=2).fit(X, np.arange(21.0))
    assert responses(estimator.model_, X, [0])[0].sweep.values.tolist() == ["a", "b"]


def test_the_spread_scores_each_network_alone(cases):
    estimator, X, y = cases["regression"]
    model, found = estimator.model_, probing.spread(assess(estimator, X, y))
    outputs = [member.network.net_inputs(model.encode(X)[0]) for member in model.members]
    alone = [metrics.r2_score(y, model.target.decode(z)) for z in outputs]
    assert_allclose(np.concatenate(list(found.alone.values())), alone, rtol=1e-5)
    assert found.together == pytest.approx(estimator.score(X, y))


def test_a_surface_is_the_mean_prediction_for_the_edited_table(cases):
    estimator, X, y = cases["regression"]
    found = measure_influence(estimator.model_, assess(estimator, X, y)).as_json()
    found = json.loads(json.dumps(found, allow_nan=False))
    names, (across, up) = found["surface"]["inputs"], found["surface"]["values"]
    assert names == list(X.columns[:2])
    assert names == [column["name"] for column in found["importance"]["columns"][:2]]
    for i, j in [(0, 0), (7, 2), (19, 1)]:
        edited = X.assign(**{names[0]: across[i], names[1]: up[j]})
        height = found["surface"]["outputs"]["$y^$"][i][j]
        assert height == pytest.approx(estimator.predict(edited).mean(), abs=1e-4)


@pytest.mark.parametrize(("columns", "curves"), [(1, 1), (15, 15), (16, 9)])
def test_every_column_of_a_small_table_has_a_curve(columns, curves):
    X = np.random.default_rng(0).normal(size=(60, columns))
    estimator = MLPRegressor(2, n_networks=1, max_iter=2).fit(X[:40], X[:40, 0])
    found = measure_influence(estimator.model_, assess(estimator, X[40:], X[40:, 0]))
    assert len(found.curves) == curves
    assert (found.as_json()["surface"] is None) == (columns == 1)
