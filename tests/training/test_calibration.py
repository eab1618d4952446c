"""Intervals that follow the row, log scales, floors, and fits that don't memorise noise."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from melonnet import MelonError, MLPRegressor, load

QUICK = {"hidden_layer_sizes": (16,), "max_iter": 30}


def draw(rows, columns=2, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, columns)), random.normal(size=rows)


def covered(model, X, y):
    lower, upper = model.predict_interval(X)
    return (lower <= y) & (y <= upper)


@pytest.fixture(scope="module")
def prices():
    X, noise = draw(5000)
    mean = np.exp(5 + X[:, 0] + 0.6 * X[:, 1])
    y = mean * np.exp(0.5 * noise - 0.125)
    return MLPRegressor().fit(X[:1000], y[:1000]), X[1000:], y[1000:], mean[1000:]


def test_intervals_of_prices_hold_in_each_quarter_and_stay_positive(prices):
    model, X, y, _ = prices
    quarters = np.split(covered(model, X, y)[np.argsort(model.predict(X))], 4)
    assert all(0.84 <= quarter.mean() <= 0.95 for quarter in quarters)
    assert model.predict_interval(X)[0].min() > 0


def test_predictions_on_a_log_scale_are_means_not_medians(prices):
    model, X, _, mean = prices
    assert model.model_.target.log
    assert np.mean(model.predict(X) / mean) == pytest.approx(1, abs=0.05)  # a median is 0.88


def test_the_scale_and_intervals_are_saved(prices, tmp_path):
    model, X, *_ = prices
    model.save(tmp_path / "m.melon")
    loaded = load(tmp_path / "m.melon")
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))


def test_a_skewed_target_that_is_a_straight_line_keeps_its_own_scale():
    X, noise = draw(300)
    X = np.exp(X)
    assert MLPRegressor().fit(X, 5 + 3 * X[:, 0] + 0.3 * noise).model_.target.log is None


def test_a_log_scale_is_refused_for_a_target_that_reaches_zero():
    with pytest.raises(MelonError, match=r"target_scale='log'.*down to 0"):
        MLPRegressor(target_scale="log").fit([[0], [1], [2]], [0, 1, 2])


def test_widths_follow_a_column_that_leaves_the_prediction_alone():
    X, noise = draw(4000)
    y, is_noisy = X[:, 0] + noise * np.where(X[:, 1] > 0, 1, 0.1), X[2000:, 1] > 0
    model = MLPRegressor(**QUICK).fit(X[:2000], y[:2000])
    lower, upper = model.predict_interval(X[2000:])
    assert np.median((upper - lower)[is_noisy]) > 4 * np.median((upper - lower)[~is_noisy])
    assert covered(model, X[2000:], y[2000:])[is_noisy].mean() > 0.85


def test_a_target_that_is_mostly_zero_is_never_predicted_below_it():
    X, noise = draw(1600)
    y = np.maximum(X[:, 0] + 0.3 * noise - 0.7, 0)
    model = MLPRegressor(**QUICK).fit(X[:600], y[:600])
    assert model.predict(X[600:]).min() == model.predict_interval(X[600:])[0].min() == 0


def test_a_straight_trend_goes_on_through_zero():
    x = np.tile(np.arange(6.0), 10)[:, None]
    assert MLPRegressor().fit(x, 3 * x[:, 0]).predict([[-1]])[0] == pytest.approx(-3, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["lm", "bayes"])
def test_small_second_order_fits_have_honest_intervals(solver):
    shares = []
    for seed in range(8):
        X, noise = draw(570, seed=seed)
        y = np.sin(X[:, 0]) + 0.5 * noise
        model = MLPRegressor(5, solver=solver, max_iter=60).fit(X[:70], y[:70])
        shares.append(covered(model, X[70:], y[70:]).mean())
    assert 0.87 <= np.mean(shares) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["lm", "bayes"])
@pytest.mark.parametrize(("rows", "columns"), [(20, 3), (30, 8), (45, 5), (100, 8)])
def test_second_order_fits_of_noisy_rows_beat_the_mean(solver, rows, columns):
    X, noise = draw(rows + 1000, columns, seed=rows)
    y = X[:, 0] + noise
    model = MLPRegressor(solver=solver, max_iter=100).fit(X[:rows], y[:rows])
    assert model.score(X[rows:], y[rows:]) > -0.05


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_noise_measured_in_triplicate_is_not_learned():
    scores = []
    for seed in range(12):
        X, noise = draw(1030, 5, seed)
        y = np.repeat(noise[:30], 3) + 0.1 * draw(90, seed=seed + 9)[1]
        model = MLPRegressor(random_state=seed).fit(np.repeat(X[:30], 3, axis=0), y)
        scores.append(model.score(X[30:], noise[30:]))
    assert np.mean(scores) > -0.15


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_a_signal_measured_in_triplicate_is():
    X, noise = draw(1030, 3)
    y, rows = X @ [1, 2, 0] + X[:, 2] ** 2, np.repeat(np.arange(30), 3)
    assert MLPRegressor().fit(X[rows], y[rows] + 0.3 * noise[:90]).score(X[30:], y[30:]) > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
@pytest.mark.parametrize(
    ("solver", "rows", "columns", "noise"),
    [("lm", 300, 10, 1), ("lm", 200, 5, 0.3), ("bayes", 60, 5, 1)],
)
def test_second_order_solvers_intervals_cover_what_they_claim(solver, rows, columns, noise):
    shares = []
    for seed in range(4):
        X, y = make_friedman1(rows + 500, columns, noise=noise, random_state=seed)
        model = MLPRegressor(solver=solver, random_state=seed).fit(X[:rows], y[:rows])
        shares.append(covered(model, X[rows:], y[rows:]).mean())
    assert 0.85 <= np.mean(shares) <= 0.96
