import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from melonnet.engine.features import Feature, tabulate
from melonnet.engine.gaussian_process import GaussianProcess, Posterior, negative_log_likelihood
from melonnet.engine.loop import Stopping, train
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.distillation import Distillation

OWNERS = np.array([0, 1, 1])


def runs(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((15, 3))
    return X, np.sin(4 * X[:, 0]) + X[:, 1], rng.uniform(0.5, 2, 15), rng.random((5, 3))


def peer_of(process, weight):
    kernel = process.kernel
    return GaussianProcessRegressor(
        kernel.signal * Matern(kernel.lengths, nu=2.5), alpha=kernel.noise / weight, optimizer=None
    )


def test_the_likelihoods_gradient_agrees_with_finite_differences():
    (X, y, weight, _), logs = runs(0), np.random.default_rng(0).normal(-0.5, 0.3, 4)
    given = X, OWNERS, y, weight
    slopes = approx_fprime(logs, lambda at: negative_log_likelihood(at, *given)[0], 1e-7)
    assert negative_log_likelihood(logs, *given)[1] == pytest.approx(slopes, abs=1e-4)


def test_weighted_runs_are_predicted_as_by_scikit_learn():
    X, y, weight, new = runs(1)
    process = GaussianProcess(X, OWNERS, y, weight)
    peer = peer_of(process, weight).fit(X, y - process.level)
    assert process.predict(new) == pytest.approx(process.level + peer.predict(new))


def test_planning_a_run_narrows_the_posterior_as_in_scikit_learn():
    X, y, _, new = runs(2)
    process = GaussianProcess(X, OWNERS, y)
    belief, peer = Posterior(process, new, level=0), peer_of(process, 1)
    assert belief.mean == pytest.approx(peer.fit(X, y).predict(new))
    belief.plan(0)
    std = peer.fit(np.r_[X, new[:1]], np.r_[y, 0]).predict(new, return_std=True)[1]
    assert belief.std == pytest.approx(std * process.scale)


@pytest.mark.parametrize("seed", range(3))
def test_a_distilled_network_learns_two_smooth_targets_from_numbers_gaps_and_a_category(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.uniform(-1.5, 1.5, (560, 2)), rng.integers(2, size=560)])
    Y = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 2], X[:, 0] ** 2])
    X[::7, 1] = np.nan
    features = tabulate([Feature(0), Feature(1), Feature(2, level=0), Feature(2, level=1)])
    start, rows = Network.zeros((4, 256, 2), "tanh", "f4", features), Rows.of(X[:60], Y[:60], "f4")
    found = train(start, rows, Objective("squared_error"), Distillation(), Stopping(1), seed=seed)
    errors = found.network.net_inputs(X[60:]) - Y[60:]
    assert (errors.std(axis=0) < 0.15 * Y.std(axis=0)).all()
