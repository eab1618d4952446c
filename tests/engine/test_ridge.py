import numpy as np
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.preprocessing import PolynomialFeatures

from melonnet.engine.loop import Stopping, train
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.ridge import Ridge, ridge


def test_the_penalty_is_the_one_that_scikit_learn_picks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 10))
    Y = X[:, :1] + rng.normal(size=(30, 1))
    largest = np.linalg.norm(X - X.mean(axis=0), 2) ** 2
    peer = RidgeCV(np.logspace(-10, 1, 45) * largest).fit(X, Y[:, 0])
    weights, biases = ridge(X, Y, np.ones(30))
    np.testing.assert_allclose([*weights[:, 0], *biases], [*peer.coef_, peer.intercept_])


def test_squaring_units_make_the_least_squares_quadratic():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 3))
    terms = PolynomialFeatures(2).fit_transform(X)
    Y = terms @ rng.normal(size=(10, 2)) + 1e-3 * rng.normal(size=(200, 2))
    start, rows = Network.zeros((3, 8, 2), "square", "f4"), Rows.of(X, Y, "f4")
    fitted = train(start, rows, Objective("squared_error"), Ridge(), Stopping(1)).network
    expected = LinearRegression().fit(terms, Y).predict(terms)
    np.testing.assert_allclose(fitted.net_inputs(X), expected, atol=2e-4)


def test_a_long_table_keeps_an_effect_that_only_a_few_rows_show():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = np.column_stack([np.arange(20_000) < 6, rng.normal(size=(20_000, 4))])
        Y = 30 * X[:, :1] + rng.normal(size=(20_000, 1))
        weights, _ = ridge(X, Y, np.ones(len(X)))
        np.testing.assert_allclose(weights[:, 0], LinearRegression().fit(X, Y).coef_[0], atol=1)
