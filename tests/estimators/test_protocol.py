"""The estimators as scikit-learn's tools see them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from melonnet import MelonError, MLPClassifier, MLPRegressor

QUICK = {"hidden_layer_sizes": (16,), "n_networks": 2, "max_iter": 60, "n_jobs": 1}
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Repeating a row changes the batches, the folds and the quantiles; weighting it doesn't."
    ),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
@parametrize_with_checks(
    [MLPClassifier(**QUICK), MLPRegressor(**QUICK)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300)),
            "colour": rng.choice(np.array(["红", "green", None]), 300),
            "grade": pd.Categorical(rng.choice(["a", "b"], 300)),
            "fresh": rng.random(300) < 0.5,
            "picked": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, 300), "D"),
        }
    )
    weekend = X["picked"].dt.day_of_week >= 5
    y = X["size"].fillna(2) + (X["colour"] == "红") + (X["grade"] == "a") + X["fresh"] + weekend
    return X, y


@pytest.mark.slow
def test_every_kind_of_column_is_learned_from(raw):
    X, y = raw
    assert MLPRegressor().fit(X[:240], y[:240]).score(X[240:], y[240:]) > 0.97


def test_frames_lists_and_arrays_give_one_model(raw):
    X, y = raw
    expected = MLPRegressor(**QUICK).fit(X, y).predict(X)
    for other in (pl.from_pandas(X), X.to_numpy(), X.to_numpy().tolist(), X.convert_dtypes()):
        predicted = MLPRegressor(**QUICK).fit(other, list(y)).predict(other)
        np.testing.assert_array_equal(predicted, expected)


def test_search_pipeline_clone_and_pickle(raw):
    X, y = raw
    pipeline = make_pipeline(FunctionTransformer(), MLPClassifier(**QUICK))
    grid = {"mlpclassifier__learning_rate_init": [1e-7, 0.01]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y > 2)
    assert search.best_params_ == {"mlpclassifier__learning_rate_init": 0.01}
    best = search.best_estimator_
    for twin in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, y > 2)):
        np.testing.assert_array_equal(twin.predict_proba(X), best.predict_proba(X))


@pytest.mark.slow
def test_one_seed_gives_one_model_on_any_number_of_cores(raw):
    X, y = raw
    one, two, other = (
        MLPRegressor(n_jobs=n_jobs, random_state=seed).fit(X, y).predict(X)
        for n_jobs, seed in [(1, 0), (2, 0), (2, 1)]
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other)


def test_multilabel_and_several_targets(raw):
    X, y = raw
    ticks = np.column_stack([X["fresh"], X["grade"] == "a"]).astype(int)
    np.testing.assert_array_equal(MLPClassifier(**QUICK).fit(X, ticks).predict(X), ticks)
    both = np.column_stack([y, 1e6 - 1000 * y])
    assert MLPRegressor(**QUICK).fit(X, both).score(X, both) > 0.9


def test_a_failed_fit_leaves_the_last_model(raw):
    X, y = raw
    model = MLPRegressor(**QUICK).fit(X, y)
    before = model.predict(X)
    with pytest.raises(MelonError, match="row 3"):
        model.fit(X, y.mask(y.index == 2))
    np.testing.assert_array_equal(model.predict(X), before)
