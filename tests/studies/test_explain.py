"""Shapley values against their definition, computed through `predict` on raw rows."""

from dataclasses import replace
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from melonnet import MLPClassifier, MLPRegressor, Perceptron
from melonnet.model.fallback import Fallback
from melonnet.studies.explaining.explanation import reference_rows
from melonnet.studies.explaining.mixing import MixedRows
from melonnet.studies.explaining.sampling import Permutations, Regression, choose_estimator
from melonnet.studies.explaining.shapley import Explainer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 240
BRIEF = {"hidden_layer_sizes": (12, 8), "n_networks": 2, "max_iter": 25, "n_jobs": 1}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    size = rng.normal(size=ROWS)
    return pd.DataFrame(
        {
            "size": size,
            "weight": 50 + 9 * size + 3 * rng.normal(size=ROWS),
            "dose": pd.Series(rng.lognormal(size=ROWS)).mask(rng.random(ROWS) < 0.2),
            "colour": rng.choice(["red", "green", "青绿"], ROWS, p=[0.6, 0.3, 0.1]),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D"),
            "ripe": rng.random(ROWS) < 0.3,
            "count": rng.integers(0, 5, ROWS),
            "noise": rng.normal(size=ROWS),
        }
    )


@pytest.fixture(scope="module")
def models(table):
    y = table["size"] * (1 + table["ripe"]) + (table["colour"] == "red") - table["dose"].isna()
    y = (y + np.sin(table["day"].dt.day_of_week) * table["count"] / 3).rename("price")
    kinds = pd.cut(y, 3, labels=["low", "mid", "high"]).astype(str).rename("kind")
    two = pd.DataFrame({"price": y, "cost": np.exp(table["size"])})
    return {
        "regression": MLPRegressor(**BRIEF).fit(table, y),
        "default": MLPRegressor(n_jobs=1).fit(table.head(80), y.head(80)),
        "targets": MLPRegressor(**BRIEF | {"solver": "lbfgs"}).fit(table, two),
        "binary": MLPClassifier(**BRIEF).fit(table, (y > 0).rename("sold")),
        "multiclass": MLPClassifier(**BRIEF).fit(table, kinds),
        "perceptron": Perceptron().fit(table, y > 0),
    }


def by_definition(model, row, background):
    """Return (columns, outputs): each column's gain, weighted over the subsets of the others."""
    names, count = list(background), background.shape[1]
    subsets = [frozenset(s) for size in range(count + 1) for s in combinations(names, size)]
    mixed = background.iloc[np.tile(np.arange(len(background)), len(subsets))].copy()
    for name in names:
        is_taken = np.repeat([name in subset for subset in subsets], len(background))
        mixed[name] = mixed[name].mask(is_taken, row[name])
    means = model.predict(mixed).reshape(len(subsets), len(background), -1).mean(axis=1)
    worth = dict(zip(subsets, means, strict=True))

    def weight(subset):
        return factorial(len(subset)) * factorial(count - len(subset) - 1) / factorial(count)

    return np.array(
        [
            sum(weight(s) * (worth[s | {name}] - worth[s]) for s in subsets if name not in s)
            for name in names
        ]
    )


def explainer_of(model, background, **options):
    return Explainer(model, model.encode(background)[0], **options)


@pytest.mark.parametrize("name", ["regression", "targets", "multiclass", "perceptron"])
def test_with_few_reference_rows_the_values_are_exact(models, table, name):
    model, background = models[name].model_, table.head(5)
    row = table[table["dose"].isna()].tail(1)
    explainer = explainer_of(model, background)
    expected = by_definition(model, row.iloc[0], background)
    assert np.abs(expected).max() > 0.01
    assert_allclose(explainer.effects(model.encode(row)[0])[0], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["regression", "binary"])
def test_sampled_values_are_within_two_percent_and_add_up(models, table, name):
    model, background = models[name].model_, table.head(100)
    rows = model.encode(table.tail(4))[0]
    exact = explainer_of(model, background, budget=10**6).effects(rows)
    for seed in range(3):
        explainer = explainer_of(model, background, seed=seed)
        found = explainer.effects(rows)
        assert 1e-5 < np.linalg.norm(found - exact) < 0.02 * np.linalg.norm(exact)
        assert_allclose(explainer.baseline + found.sum(axis=1), model.predict_encoded(rows), 1e-6)


@pytest.mark.parametrize(("columns", "error"), [(8, 0.02), (11, 0.025)])
def test_a_sharp_boundary_is_explained_closely_whatever_is_beside_the_row(columns, error):
    X = np.random.default_rng(0).normal(size=(400, columns))
    y = X.sum(axis=1) + X[:, 0] * X[:, 1] > 0
    options = {"solver": "lbfgs", "n_networks": 1, "max_iter": 60, "n_jobs": 1}
    model = MLPClassifier(4, **options).fit(X, y).model_
    rows, background = model.encode(X[-5:])[0], X[:100]
    exact = explainer_of(model, background, budget=10**7).effects(rows)
    for seed in range(3):
        explainer = explainer_of(model, background, seed=seed)
        found = explainer.effects(rows)
        assert np.linalg.norm(found - exact) < error * np.linalg.norm(exact)
        assert_allclose(found.sum(axis=1), exact.sum(axis=1), atol=1e-6)
    assert_allclose(explainer.effects(rows[[3]])[0], found[3], atol=1e-9)


@pytest.mark.parametrize(
    ("columns", "subsets", "kind"),
    [(1, 0, Regression), (2, 0, Regression), (7, 28, Regression), (12, 48, Regression),
     (7, 0, Permutations), (30, 90, Permutations)],
)  # fmt: skip
def test_each_estimator_is_exact_where_only_pairs_of_columns_interact(columns, subsets, kind):
    terms = np.random.default_rng(0).normal(size=(columns, columns))
    estimator = choose_estimator(columns, subsets, seed=0)
    assert isinstance(estimator, kind)
    taken = estimator.contains(np.arange(columns))
    gaps = ((taken @ terms) * taken).sum(axis=1) - ((~taken @ terms) * ~taken).sum(axis=1)
    assert_allclose(estimator.effects(gaps, terms.sum()), (terms + terms.T).sum(axis=1) / 2)


def assert_equals_predicting_each_mixed_row(model, background, rows):
    for budget in (0, 8000):  # orders, and then a regression
        quick, plain = (explainer_of(model, background, budget=budget) for _ in range(2))
        plain._predictor = MixedRows(model, plain.references)
        channels = model.encode(rows)[0]
        assert_allclose(quick.effects(channels), plain.effects(channels), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["default", "regression", "targets", "multiclass"])
def test_summing_the_first_layer_equals_predicting_each_mixed_row(models, table, name):
    rows = table.tail(5).assign(colour=["blue", None, "red", "red", "green"])
    assert_equals_predicting_each_mixed_row(models[name].model_, table.head(30), rows)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu", "silu"])
def test_that_holds_for_each_activation_far_from_the_training_rows(activation):
    X = np.random.default_rng(0).normal(size=(60, 7))
    options = BRIEF | {"hidden_layer_sizes": (70, 1, 5), "preprocess": None, "max_iter": 2}
    model = MLPRegressor(activation=activation, **options).fit(X, X[:, 0]).model_
    assert_equals_predicting_each_mixed_row(model, X[:20], X[-3:] * [[1], [10], [100]])


def test_a_mixed_row_with_a_new_label_is_predicted_by_that_columns_fallback(table):
    table = table.assign(shop=np.resize(list("pqr"), ROWS))
    main, *others = (
        MLPRegressor(**BRIEF).fit(table, table[name]).model_ for name in ("size", "count", "noise")
    )
    model = replace(main, fallbacks=tuple(map(Fallback, ["colour", "shop"], others)))
    labels = {"colour": ["blue", None, "red", "red"], "shop": ["p", "z", "z", "q"]}
    background = pd.concat([table.head(12), table[12:16].assign(**labels)])
    assert_equals_predicting_each_mixed_row(model, background, table.tail(4).assign(**labels))


def test_a_cell_that_every_reference_row_shares_has_no_effect(models, table):
    model, same = models["regression"].model_, table.assign(dose=np.nan, colour="red")
    effects = explainer_of(model, same.head(60)).effects(model.encode(same.tail(3))[0])
    assert (effects[:, 2:4] == 0).all()
    assert (effects[:, :2] != 0).all()


def test_a_wide_linear_model_gives_each_column_its_own_term():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 400))
    estimator = MLPRegressor((), preprocess=None, max_iter=3).fit(X, X[:, 0])
    model = estimator.model_
    effects = explainer_of(model, X[:100]).effects(model.encode(X[-2:])[0])
    expected = (X[-2:] - X[:100].mean(axis=0)) * estimator.coefs_[0][:, 0]
    assert_allclose(effects[:, :, 0], expected, atol=1e-5)


def test_invented_rows_are_distributed_like_the_training_rows_but_are_none_of_them(models, table):
    model = models["regression"].model_
    real, invented = model.encode(table)[0], reference_rows(model)
    assert_allclose(np.nanmean(invented, axis=0), np.nanmean(real, axis=0), atol=0.25)
    assert np.isnan(invented[:, 2]).mean() == pytest.approx(table["dose"].isna().mean(), abs=0.03)
    assert np.corrcoef(invented[:, :2].T)[0, 1] > 0.85
    assert (invented[:, None, [0, 1, -1]] == real[:, [0, 1, -1]]).all(axis=2).sum() == 0
    predicted = model.predict_encoded(real)
    assert abs(model.predict_encoded(invented).mean() - predicted.mean()) < 0.15 * predicted.std()


def test_a_model_that_stored_no_distribution_gets_rows_within_its_ranges(models, table):
    model = replace(models["regression"].model_, distribution=None)
    real, invented = model.encode(table)[0][:, :4], reference_rows(model)[:, :4]
    assert (invented >= np.nanmin(real, axis=0) - 1e-6).all()
    assert (invented <= np.nanmax(real, axis=0) + 1e-6).all()
    assert (invented.std(axis=0) > 0.5).all()


def test_a_long_background_is_thinned_so_that_its_mean_prediction_stays(models, table):
    model = models["regression"].model_
    background = model.encode(table.sample(5000, replace=True, random_state=0))[0]
    kept, everything = map(model.predict_encoded, (reference_rows(model, background), background))
    assert len(kept) == 500
    assert abs(kept.mean() - everything.mean()) < 0.005 * everything.std()
