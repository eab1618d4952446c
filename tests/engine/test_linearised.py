"""Both forms of the Gauss-Newton step, against a Jacobian from finite differences."""

import numpy as np
import pytest

from melonnet.engine.loop import Observer, Stopping, TrainingRun
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.linearised import ByRows, ByWeights, linearise
from melonnet.engine.starts import randomise


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("sizes", [(14, 7, 1), (9, 15, 4, 2), (60, 2)])
@pytest.mark.parametrize(("count", "form"), [(20, ByRows), (300, ByWeights)])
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
    local = linearise(run, penalised, ridge)
    assert isinstance(local, form)
    expected = np.linalg.solve(curvature + damping * np.eye(len(w)), gradient)
    np.testing.assert_allclose(local.step(w, ridge, damping), expected, atol=1e-5)
    if activation == "tanh":
        gamma = len(w) - ridge * np.linalg.inv(curvature).diagonal()[penalised].sum()
        volume = np.linalg.slogdet(curvature)[1]
        assert local.evidence(ridge) == pytest.approx((volume, gamma), abs=1e-4)
