"""What the automatic recipe, and the second-order solvers, promise."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from melonnet import MelonError, MLPClassifier, MLPRegressor
from melonnet.training.features import _oscillates

EVEN = np.linspace(0, 10, 200)[:, None]
BETWEEN = (EVEN[1:] + EVEN[:-1]) / 2


def damped(x):
    return (np.exp(-0.3 * x) * np.sin(2 * x))[:, 0]


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def ridge():
    return make_pipeline(StandardScaler(), RidgeCV())


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"n_networks": 5, "early_stopping": True}])
def test_a_smooth_function_is_fitted_precisely(settings):
    models = [MLPRegressor(**settings, random_state=s).fit(EVEN, damped(EVEN)) for s in range(5)]
    errors = [rmse(model, BETWEEN, damped(BETWEEN)) / damped(BETWEEN).std() for model in models]
    assert sum(error <= 1e-3 for error in errors) >= 4
    for model in models:
        assert sum(each.share for each in model.model_.members if each.solver == "bayes") > 0.8


def bits(count):
    return np.array(list(itertools.product([0, 1], repeat=count)))


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 5, 6, 7, 8])
def test_a_whole_parity_table_is_learned(count):
    X = bits(count)
    assert MLPClassifier().fit(X, X.sum(axis=1) % 2).score(X, X.sum(axis=1) % 2) == 1


@pytest.mark.parametrize("seed", range(4))
def test_parity_is_learned_from_words_too(seed):
    X, y = pd.DataFrame(np.where(bits(6), ["on", "a"] * 3, ["off", "b"] * 3)), bits(6).sum(axis=1)
    assert MLPClassifier(random_state=seed).fit(X, y % 2).score(X, y % 2) == 1


def test_a_truth_table_of_noise_is_not_memorised():
    X, y = bits(8), np.random.default_rng(0).integers(0, 2, 256)
    model = MLPClassifier().fit(X, y)
    assert model.score(X, y) < 0.8
    assert np.abs(model.predict_proba(X) - 0.5).mean() < 0.1


@pytest.mark.parametrize("columns", [1, 2, 6])
def test_a_wave_of_many_periods_is_followed(columns):
    X = np.random.default_rng(0).uniform(0, 100, (1200, columns))
    y = np.sin(X[:, 0])
    assert MLPRegressor().fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.99


def test_only_a_rapid_wave_draws_the_ramps_to_its_column():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, noise = rng.uniform(0, 100, (2, 100 + 50 * seed))
        assert _oscillates(x, np.sin(x)[:, None])
        assert not _oscillates(x, np.column_stack([noise, x, np.sin(x / 20)]))
        assert not _oscillates(x.round(-2), np.sort(noise)[:, None])  # ties, in sorted rows


@pytest.mark.parametrize("seed", range(4))
def test_a_box_behnken_design_is_fitted_as_well_as_by_a_quadratic(seed):
    edges = [point for point in itertools.product([-1, 0, 1], repeat=3) if point.count(0) == 1]
    rng, terms = np.random.default_rng(seed), PolynomialFeatures(2).fit_transform
    runs, cube = np.array(edges + [(0, 0, 0)] * 5, float), rng.uniform(-1, 1, (500, 3))
    surface = 3 * rng.normal(size=10)
    y, truth = terms(runs) @ surface + 0.5 * rng.normal(size=17), terms(cube) @ surface
    quadratic = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(runs, y)
    assert rmse(MLPRegressor().fit(runs, y), cube, truth) <= 1.3 * rmse(quadratic, cube, truth)


@pytest.mark.parametrize("decimals", [3, 5, 7])
def test_shares_that_always_summed_to_one_may_sum_to_less(decimals):
    rng = np.random.default_rng(decimals)
    shares = rng.dirichlet([3, 3, 3], 60).round(decimals)
    model = MLPRegressor().fit(shares, shares @ [20, 30, 45] + 0.1 * rng.normal(size=60))
    assert any(c["kept"] and c["solver"] == "ridge" for c in model.chosen_["candidates"])
    assert 20 < model.predict([[0.27, 0.27, 0.26]])[0] < 36


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_levenberg_marquardt_with_ten_tanh_units(seed):
    model = MLPRegressor((10,), "tanh", solver="lm", random_state=seed).fit(EVEN, damped(EVEN))
    assert rmse(model, BETWEEN, damped(BETWEEN)) <= 3e-4 * damped(BETWEEN).std()


def test_bayes_ignores_noise_without_validation_rows():
    noisy = damped(EVEN) + 0.05 * np.random.default_rng(0).normal(size=200)
    model = MLPRegressor((20,), solver="bayes", max_iter=200).fit(EVEN, noisy)
    assert model.history_["validation"].isna().all()
    assert 8 < model.effective_parameters_ < 30
    assert rmse(model, BETWEEN, damped(BETWEEN)) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("rows", [11, 100, 3000])
def test_a_trend_carries_on_past_the_data(rows):
    x = np.linspace(0, 10, rows)[:, None]
    assert MLPRegressor().fit(x, 3 * x[:, 0]).predict([[11]])[0] == pytest.approx(33, rel=0.03)


def test_a_wide_short_table_does_not_lose_to_ridge_regression():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(360, 8))
    X = factors @ rng.normal(size=(8, 300)) + 0.1 * rng.normal(size=(360, 300))
    y = factors @ rng.normal(size=8) + 0.1 * rng.normal(size=360)
    ours, peer = (rmse(m.fit(X[:60], y[:60]), X[60:], y[60:]) for m in (MLPRegressor(), ridge()))
    assert ours <= 1.1 * peer


def test_octane_from_spectra(shared_data):
    path = shared_data / "wild" / "octane.xlsx"
    table, answers = (pd.read_excel(path, sheet, engine="calamine") for sheet in (0, 1))
    X, y = table.drop(columns=["样本ID", "辛烷值"]), table["辛烷值"]
    truth = answers["辛烷值"].to_numpy()[-10:]
    ours, peer = (rmse(m.fit(X[:50], y[:50]), X[50:], truth) for m in (MLPRegressor(), ridge()))
    assert ours <= 1.2 * peer


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["sgd", "lbfgs", "anneal"])
def test_every_solver_learns_with_its_own_defaults(solver):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = X[:, 0] * X[:, 1]
    model = MLPRegressor(solver=solver, n_networks=2).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.8
    model = MLPClassifier(solver=solver, n_networks=2).fit(X[:300], y[:300] > 0)
    assert model.score(X[300:], y[300:] > 0) > 0.85


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize(("loss", "centre"), [("absolute_error", np.median), ("poisson", np.mean)])
def test_each_loss_aims_at_its_own_centre(loss, centre, solver):
    y = np.random.default_rng(0).exponential(100, 1000)
    model = MLPRegressor((4,), solver=solver, loss=loss).fit(np.zeros((1000, 1)), y)
    assert model.predict([[0]])[0] == pytest.approx(centre(y), rel=0.06)


def test_intervals_cover_what_was_asked():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2))
    y = 100 * np.sin(X) + [10, 30] * rng.standard_t(4, X.shape)
    model = MLPRegressor((16,)).fit(X[:2000], y[:2000])
    for coverage in (0.5, 0.9):
        lower, upper = model.predict_interval(X[2000:], coverage)
        inside = (lower <= y[2000:]) & (y[2000:] <= upper)
        np.testing.assert_allclose(inside.mean(axis=0), coverage, atol=0.03)


def test_intervals_need_enough_rows():
    with pytest.raises(MelonError, match="too few rows"):
        MLPRegressor().fit(EVEN[:8], damped(EVEN[:8])).predict_interval(EVEN[:8])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*far outside its range")
def test_twenty_noisy_rows_come_near_the_logistic_regression_that_made_them():
    rng, ours, theirs = np.random.default_rng(0), [], []
    for _ in range(12):
        y = np.arange(2020) % 2
        X = rng.normal(0.6 * y[:, None], size=(len(y), 4))
        for losses, model in [(ours, MLPClassifier()), (theirs, LogisticRegression())]:
            losses.append(log_loss(y[20:], model.fit(X[:20], y[:20]).predict_proba(X[20:])))
    assert np.mean(ours) < min(1.1 * np.mean(theirs), np.log(2))
