import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge, RidgeCV

from melonnet.engine import network as network_module
from melonnet.engine.backprop import RowBlock
from melonnet.engine.history import History, Stop
from melonnet.engine.kernels.random import shuffle
from melonnet.engine.loop import Observer, Stopping, train
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers import ridge
from melonnet.engine.solvers.anneal import Anneal
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.lbfgs import Lbfgs
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.engine.starts import randomise
from melonnet.engine.state import state_from_plain, state_to_plain

SQUARED = Objective("squared_error")
rng = np.random.default_rng(0)
X = rng.normal(size=(120, 6))
y = X[:, 0] - 2 * X[:, 1] + rng.normal(size=120)
ROWS = Rows.of(X, y, "float64")


def start(*hidden):
    network = Network.zeros((6, *hidden, 1), "tanh", "float64")
    return randomise(network, "glorot", np.random.default_rng(0))


@pytest.mark.parametrize("solver", [Descent(True, 0.02, 16, momentum=0.9), Lbfgs(), Marquardt()])
def test_every_solver_stops_early_and_restores_the_best_weights(solver):
    learn, held = (Rows.of(X, y, "float64", index=i) for i in np.split(np.arange(120), 2))
    trained = train(start(30), learn, SQUARED, solver, Stopping(500, patience=5), validation=held)
    history = trained.history
    assert history.stop is Stop.PATIENCE
    assert history.epochs == history.kept_epoch + 5
    error = np.mean((trained.network.net_inputs(X[60:])[:, 0] - y[60:]) ** 2) / 2
    assert error == pytest.approx(history.validation.min())


@pytest.mark.parametrize("solver", [Lbfgs(), Marquardt(), Descent(False, 0.1, 120, momentum=0.5)])
def test_alpha_gives_ridge_regression(solver):
    trained = train(start(), ROWS, replace(SQUARED, alpha=30), solver, Stopping(400))
    peer = Ridge(alpha=30).fit(X, y)
    np.testing.assert_allclose(trained.network.params, [*peer.coef_, peer.intercept_], atol=1e-6)


@pytest.mark.parametrize(
    "solver",
    [
        Descent(False, 0.02, 8, "cosine"),
        Descent(False, 0.005, 8, "cosine", momentum=0.9),
        Descent(True, 0.01, 8, "cosine", momentum=0.9),
    ],
)
def test_l1_gives_the_lasso_with_exact_zeros(solver):
    trained = train(start(), ROWS, replace(SQUARED, l1=0.3), solver, Stopping(300))
    peer = Lasso(alpha=0.3).fit(X, y)
    weights = trained.network.params[:6]
    assert (peer.coef_ == 0).sum() == 4
    np.testing.assert_array_equal(weights == 0, peer.coef_ == 0)
    np.testing.assert_allclose(weights, peer.coef_, atol=0.02)


@pytest.mark.parametrize("rows", [5, 120])
def test_the_closed_form_matches_leave_one_out_ridge(rows):
    trained = train(start(), Rows.of(X[:rows], y[:rows], "f8"), SQUARED, ridge.Ridge(), Stopping(1))
    largest = np.linalg.norm(X[:rows] - X[:rows].mean(axis=0), 2) ** 2
    peer = RidgeCV(alphas=ridge._PENALTIES * largest).fit(X[:rows], y[:rows])
    np.testing.assert_allclose(trained.network.params, [*peer.coef_, peer.intercept_], atol=1e-6)


def test_evidence_counts_the_parameters_that_the_data_determine():
    trained = train(start(), ROWS, SQUARED, Marquardt(bayes=True), Stopping(200))
    penalty = trained.state.ridge
    design = np.column_stack([X, np.ones(120)])
    curvature = design.T @ design
    gamma = np.trace(np.linalg.solve(curvature + np.diag([penalty] * 6 + [0]), curvature))
    assert trained.history.effective_parameters == pytest.approx(gamma, rel=1e-3)
    w = trained.network.params
    noise, spread = np.sum((design @ w - y) ** 2) / (120 - gamma), w[:6] @ w[:6] / (gamma - 1)
    assert penalty == pytest.approx(noise / spread, rel=0.01)


@pytest.mark.parametrize("batch", [1, 50, 120])
def test_cutting_an_epoch_into_calls_or_blocks_changes_nothing(batch, monkeypatch):
    solver = Descent(False, 0.01, batch, "invscaling", power=0.1, momentum=0.5, shuffle=False)
    whole = train(start(4), ROWS, SQUARED, solver, Stopping(3))
    monkeypatch.setattr(network_module, "_WEIGHTS_PER_CALL", 3000)
    indices = np.split(np.arange(120, dtype=np.int32), [7, 70])
    blocks = Rows([RowBlock(X, y[:, None], np.empty(0), part) for part in indices], 120)
    cut = train(start(4), blocks, SQUARED, solver, Stopping(3))
    np.testing.assert_allclose(cut.network.params, whole.network.params, atol=1e-12)
    np.testing.assert_allclose(cut.history.train, whole.history.train)


def test_a_target_error_stops_on_the_epoch_that_meets_it():
    seen = []

    class Keeper(Observer):
        def see(self, first_epoch, snapshots, train, validation):
            seen.extend(snapshots.copy())

    stopping = Stopping(1000, target=0.6, exact=True)
    trained = train(start(), ROWS, SQUARED, Descent(False, 0.01, 120), stopping, observer=Keeper())
    assert trained.history.stop is Stop.TARGET
    assert trained.history.train[-1] < 0.6 <= trained.history.train[-2]
    np.testing.assert_array_equal(trained.network.params, seen[-1])


def test_shuffles_are_uniform_permutations():
    orders = np.tile(np.arange(4, dtype=np.int32), (24_000, 1))
    shuffle[orders.dtype](orders, 0, 0)
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(distinct) == np.arange(4)).all()
    assert len(counts) == 24
    assert np.abs(counts - 1000).max() < 130


def test_kernels_leave_subnormal_arithmetic_as_they_found_it():
    train(start(3), ROWS, SQUARED, Descent(True, 0.01, 16), Stopping(1)).network.net_inputs(X)
    assert (np.array([1e-308]) / 1e5).view(np.int64) > 0


@pytest.mark.parametrize(
    "solver", [Descent(True, 0.02, 16, momentum=0.9), Marquardt(bayes=True), Anneal(0.1, 1e-3)]
)
def test_a_solvers_memory_survives_as_plain_data(solver):
    first = train(start(3), ROWS, SQUARED, solver, Stopping(4))
    pickled = pickle.dumps(state_to_plain(first.state))
    assert b"melonnet" not in pickled
    kept, restored, lost = (
        train(first.network, ROWS, SQUARED, solver, Stopping(4), state=state).network.params
        for state in (first.state, state_from_plain(pickle.loads(pickled)), None)
    )
    np.testing.assert_array_equal(restored, kept)
    assert (lost != kept).any()


def test_no_memory_stays_none():
    assert state_from_plain(state_to_plain(None)) is None


def test_the_reason_adds_restored_weights_to_the_cause():
    curve = np.zeros(1200)
    history = History("huber", curve, curve, curve, kept_epoch=1190, stop=Stop.PATIENCE)
    assert history.cause == "the validation loss stopped improving after 1,200 epochs"
    assert history.reason == f"{history.cause}; the best weights, from epoch 1,190, were restored"
    brief = replace(history, train=curve[:1], kept_epoch=1, stop=Stop.LIMIT)
    assert brief.reason == brief.cause == "it reached the limit of 1 epoch"


@pytest.mark.parametrize(("noise", "is_sooner"), [(1.0, True), (0.0, False)])
def test_clear_overfitting_stops_sooner_and_keeps_the_same_weights(noise, is_sooner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(160, 3))
    Y = np.tanh(X[:, 0]) + noise * rng.normal(size=len(X))
    rows, held = Rows.of(X[:100], Y[:100], "f8"), Rows.of(X[100:], Y[100:], "f8")
    first = randomise(Network.zeros((3, 8 if noise else 2, 1), "tanh", "f8"), "glorot", rng)
    patient, wary = (
        train(first, rows, SQUARED, Marquardt(), stopping, validation=held)
        for stopping in (Stopping(60), Stopping(60, overfit_patience=10))
    )
    assert (wary.history.epochs < patient.history.epochs) == is_sooner
    np.testing.assert_array_equal(wary.network.params, patient.network.params)
