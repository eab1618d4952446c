"""Short, noisy tables, on which a network is quickest to memorise."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LinearRegression

from melonnet import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside its range")
X, Y = load_diabetes(return_X_y=True)


@pytest.mark.parametrize(
    "settings", [{"hidden_layer_sizes": (64, 64)}, {"loss": "poisson"}, {"early_stopping": True}]
)
def test_a_setting_does_not_leave_forty_rows_memorised(settings):
    model = MLPRegressor(**settings).fit(X[:40], Y[:40])
    assert model.score(X[200:], Y[200:]) > 0.2
    lower, upper = model.predict_interval(X[200:], 0.9)
    assert np.mean((lower < Y[200:]) & (Y[200:] < upper)) > 0.75


@pytest.mark.slow
def test_stopping_still_lets_twenty_exact_points_be_learned():
    x, between = np.linspace(0, 10, 20)[:, None], np.linspace(0, 10, 200)[:, None]
    model = MLPRegressor((64, 64)).fit(x, np.sin(x[:, 0]))
    assert model.score(between, np.sin(between[:, 0])) > 0.99


@pytest.mark.slow
def test_copies_of_every_row_do_no_harm():
    model = MLPRegressor().fit(np.tile(X[:100], (5, 1)), np.tile(Y[:100], 5))
    lower, upper = model.predict_interval(X[100:], 0.9)
    assert model.score(X[100:], Y[100:]) > 0.4
    assert np.mean((lower < Y[100:]) & (Y[100:] < upper)) > 0.8


@pytest.mark.slow
def test_bayes_keeps_the_start_with_the_best_evidence_not_the_closest_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 5))
    y = X[:, 0] + rng.normal(size=1100)  # so that R² can be 0.5 at best
    assert MLPRegressor(solver="bayes").fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.35


@pytest.mark.slow
def test_balancing_helps_a_class_of_four_rows():
    X, y = load_breast_cancer(return_X_y=True)
    rare, common = X[y == 0], X[y == 1][:150]

    def recall(**settings):
        tables = (np.vstack([rare[at : at + 4], common]) for at in range(0, 20, 4))
        models = (MLPClassifier(**settings).fit(table, np.arange(154) < 4) for table in tables)
        return np.mean([model.predict(rare[20:]) for model in models])

    assert recall(class_weight="balanced") > recall() + 0.03


def test_a_checklist_is_no_truth_table():
    rng = np.random.default_rng(0)
    ticks = rng.integers(0, 2, (40, 8))
    model = MLPClassifier().fit(ticks, rng.random(40) < 0.2 + 0.6 * ticks[:, 0])
    assert [] in [each["hidden_layer_sizes"] for each in model.chosen_["candidates"]]


@pytest.mark.slow
def test_fifteen_rows_of_a_plane_are_learned_nearly_as_well_as_by_least_squares():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(10):
        X = rng.uniform(size=(500, 3))
        y = X @ [30, -15, 0] + rng.normal(0, 2, 500)
        models = (each.fit(X[:15], y[:15]) for each in (MLPRegressor(), LinearRegression()))
        ours, theirs = (np.sqrt(np.mean((m.predict(X[15:]) - y[15:]) ** 2)) for m in models)
        ratios.append(ours / theirs)
    assert np.mean(ratios) < 1.17
