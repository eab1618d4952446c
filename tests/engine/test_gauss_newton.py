"""Both forms of the Gauss-Newton step, against a Jacobian from finite differences."""

import numpy as np
import pytest

from melonnet.engine.loop import Observer, Stopping, TrainingRun
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.cholesky import Cholesky
from melonnet.engine.solvers.gauss_newton import Dual, Primal, gauss_newton
from melonnet.engine.starts import randomise


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("sizes", [(14, 7, 1), (9, 15, 4, 2), (60, 2)])
@pytest.mark.parametrize(("count", "form"), [(20, Dual), (300, Primal)])
def test_the_step_and_the_evidence(activation, sizes, count, form):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(count, sizes[0])), rng.normal(size=(count, sizes[-1]))
    weight, ridge, damping = rng.uniform(0.5, 2, count), 0.3, 0.01
    network = randomise(Network.zeros(sizes, activation, "f8"), "glorot", rng)
    w, penalised = network.params, network.is_weight
    penalised[: -sizes[-1]] |= activation == "tanh"  # as "bayes" has it

    def residuals(params):
        return (np.sqrt(weight)[:, None] * (network.with_params(params).net_inputs(X) - Y)).ravel()

    J = np.array([residuals(w + h) - residuals(w - h) for h in 1e-7 * np.eye(len(w))]).T / 2e-7
    curvature = J.T @ J + ridge * np.diag(penalised)
    gradient = J.T @ residuals(w) + ridge * penalised * w

    rows = Rows.of(X, Y, "f8", weight)
    run = TrainingRun(
        network, rows, None, Objective("squared_error"), Stopping(1), 0, None, Observer()
    )
    local = gauss_newton(run, penalised)
    local.linearise(0.0)
    assert isinstance(local, form)
    expected = np.linalg.solve(curvature + damping * np.eye(len(w)), gradient)
    np.testing.assert_allclose(local.step(w, ridge, damping), expected, atol=1e-5)
    if activation == "tanh":
        gamma = len(w) - ridge * np.linalg.inv(curvature).diagonal()[penalised].sum()
        volume = np.linalg.slogdet(curvature)[1]
        assert local.evidence(ridge) == pytest.approx((volume, gamma), abs=1e-4)


def test_cholesky_matches_numpy_at_any_size():
    rng = np.random.default_rng(0)
    for n in [*range(1, 70), 127, 128, 129, 300]:
        x, diagonal, right = rng.normal(size=(n, n)), rng.uniform(0.1, 1, n), rng.normal(size=n)
        matrix, cholesky = x @ x.T, Cholesky(n, x.dtype)
        assert not cholesky.factorise(matrix, diagonal - np.eye(n)[n // 2] * 1e6)
        assert not cholesky.factorise(matrix * np.nan, diagonal)
        assert cholesky.factorise(np.where(np.tri(n, k=-1), np.nan, matrix), diagonal)
        matrix += np.diag(diagonal)
        np.testing.assert_allclose(matrix @ cholesky.solve(right), right, atol=1e-10)
        np.testing.assert_allclose(cholesky.inverse_diagonal(), np.linalg.inv(matrix).diagonal())
        assert cholesky.log_determinant() == pytest.approx(np.linalg.slogdet(matrix)[1])


def test_float64_units_are_exact_to_rounding():
    network = Network.zeros((1, 1, 1), "logistic", "f8")
    network.params[:] = 1, 0, 1, 0
    z = np.append(np.random.default_rng(0).normal(0, 10, 5000), [-700, 0, 700, np.inf, np.nan])
    np.testing.assert_allclose(network.net_inputs(z[:, None])[:, 0], 1 / (1 + np.exp(-z)), 1e-15)
