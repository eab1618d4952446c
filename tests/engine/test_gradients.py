"""Back-propagation against finite differences of losses written out again in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, xlogy

from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.features import Feature, expanded, tabulate
from melonnet.engine.kernels import sparse
from melonnet.engine.loop import Stopping, train
from melonnet.engine.losses import LOSSES
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.starts import randomise

FUNCTIONS = {
    "identity": lambda z: z,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "silu": lambda z: z * expit(z),
    "square": np.square,
}
TAU = np.array([0.5, 0.05, 0.95])
TERMS = {
    "squared_error": lambda z, y: (z - y) ** 2 / 2,
    "sigmoid_squared_error": lambda z, y: (expit(z) - y) ** 2 / 2,
    "absolute_error": lambda z, y: abs(z - y),
    "huber": lambda z, y: np.where(abs(z - y) < 1, (z - y) ** 2 / 2, abs(z - y) - 0.5),
    "poisson": lambda z, y: xlogy(y, y) - y * z - y + np.exp(z),
    "binary_cross_entropy": lambda z, y: np.logaddexp(0, z) - y * z,
    "softmax_cross_entropy": lambda z, y: -log_softmax(z, 1) * (y == np.arange(z.shape[1])),
    "pinball": lambda z, y: np.maximum(TAU * (y - z), (TAU - 1) * (y - z)),
}


def forward(network, X):
    for weights, biases in network.layers[:-1]:
        X = FUNCTIONS[network.activation](X @ weights + biases)
    return X @ network.layers[-1][0] + network.layers[-1][1]


def mean_loss(network, loss, X, Y, weight=1):
    return np.mean(weight * TERMS[loss](forward(network, X), Y).sum(axis=1))


def one_step(network, rows, objective, **options):
    """The gradient that one full-batch step of plain descent followed, and the loss it saw."""
    solver = Descent(adam=False, rate=2**-6, batch=rows.count, **options)
    trained = train(network, rows, objective, solver, Stopping(1))
    return (network.params - trained.network.params) * 2**6, trained.history.objective[0]


def differences(function, params):
    steps = 1e-6 * np.eye(len(params))
    return np.array([function(params + step) - function(params - step) for step in steps]) / 2e-6


def random_network(sizes, activation, dtype, seed=0, features=None):
    network = Network.zeros(sizes, activation, dtype, features)
    return randomise(network, "glorot", np.random.default_rng(seed))


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 7], ids=["in place", "batched"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_step_follows_the_gradient(activation, loss, rows):
    rng = np.random.default_rng(1)
    X, weight = rng.normal(size=(rows, 3)), rng.uniform(0.5, 2, rows)
    Y = rng.uniform(0, 1 if "sigmoid" in loss or "binary" in loss else 3, (rows, 3))
    Y = np.floor(Y[:, :1]) if "softmax" in loss else Y
    network = random_network((3, 5, 4, 3), activation, "float64")

    def objective(params):
        moved = network.with_params(params)
        squares = sum((weights**2).sum() for weights, _ in moved.layers)
        return mean_loss(moved, loss, X, Y, weight) + (0.3 / (2 * rows) + 0.01) * squares

    table = Rows.of(X, Y, "float64", weight)
    gradient, _ = one_step(network, table, Objective(loss, alpha=0.3, l2=0.01))
    assert np.abs(gradient).max() > 0.01
    np.testing.assert_allclose(gradient, differences(objective, network.params), atol=1e-7)
    _, seen = one_step(network, table, Objective(loss))
    assert seen == pytest.approx(mean_loss(network, loss, X, Y, weight), rel=1e-12)


@given(
    sizes=st.lists(st.sampled_from([1, 2, 7, 8, 9, 24, 25, 33, 100, 300]), min_size=2, max_size=4),
    rows=st.sampled_from([1, 2, 5, 32, 257, 600]),
    activation=st.sampled_from(["logistic", "tanh", "silu"]),
    dtype=st.sampled_from(["float32", "float64"]),
)
def test_any_shape_matches_numpy(sizes, rows, activation, dtype):
    rng = np.random.default_rng(2)
    X, Y = rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1]))
    network = random_network(sizes, activation, dtype)
    exact = network.with_params(network.params.astype(float))
    tolerance = 1e-7 if dtype == "float64" else 1e-3
    np.testing.assert_allclose(network.net_inputs(X), forward(exact, X), atol=tolerance / 50)

    gradient, _ = one_step(network, Rows.of(X, Y, dtype), Objective("squared_error"))
    for direction in rng.normal(size=(3, len(gradient))):
        direction /= np.linalg.norm(direction)
        ends = [exact.with_params(exact.params + h * direction) for h in (1e-4, -1e-4)]
        ahead, behind = (mean_loss(end, "squared_error", X, Y) for end in ends)
        assert gradient @ direction == pytest.approx((ahead - behind) / 2e-4, abs=tolerance)


@pytest.mark.parametrize("sizes", [(30, 100, 1), (5, 13, 260, 17, 3), (1, 1, 1), (200, 64, 64, 20)])
@pytest.mark.parametrize("rows", [1, 9, 130])
def test_rectifying_within_the_products_matches_back_propagation_in_numpy(sizes, rows):
    rng = np.random.default_rng(4)
    X, Y = rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1]))
    network, outputs = random_network(sizes, "relu", "float64"), [X]
    for weights, biases in network.layers[:-1]:
        outputs.append(np.maximum(outputs[-1] @ weights + biases, 0))
    delta, expected = (forward(network, X) - Y) / rows, []
    for (weights, _), x in zip(network.layers[::-1], outputs[::-1], strict=True):
        expected[:0] = [(x.T @ delta).ravel(), delta.sum(axis=0)]
        delta = delta @ weights.T * (x > 0)
    gradient, _ = one_step(network, Rows.of(X, Y, "float64"), Objective("squared_error"))
    np.testing.assert_allclose(gradient, np.concatenate(expected), atol=1e-12)


@pytest.mark.parametrize("size", [0, 1e-12, 1e-3, 1, 1e12])
def test_adams_first_step_in_float32_is_the_rate_whatever_the_gradients_size(size):
    network = Network.zeros((40, 1), "identity", "float32")
    rows = Rows.of(np.ones((2, 40)), np.full(2, size), "float32")
    solver = Descent(adam=True, rate=0.01, batch=2, momentum=0.9, epsilon=1e-30)
    moved = train(network, rows, Objective("squared_error"), solver, Stopping(1)).network.params
    np.testing.assert_allclose(moved, 0.01 * bool(size), rtol=1e-6)


def test_float32_sigmoid_is_accurate_everywhere():
    network = Network((1, 1, 1), "logistic", np.array([1, 0, 1, 0], np.float32))
    z = np.concatenate([np.linspace(-80, 80, 100_001), [1e30]]).astype(np.float32)[:, None]
    np.testing.assert_allclose(network.net_inputs(z), expit(z.astype(float)), rtol=1e-6)
    assert network.net_inputs(np.array([[-1e30]])) < 1e-37


def test_features_expand_as_described():
    features = tabulate(
        [
            Feature(0, slope=2, shift=-1, low=0, high=1, fill=0.25),
            Feature(0, slope=0, fill=1),
            Feature(1, level=2, fill=0.5),
        ]
    )
    X = np.array([[0.75, 2], [9, 1], [np.nan, np.nan]])
    by_hand = [[0.5, 0, 1], [1, 0, 0], [0.25, 1, 0.5]]
    network = Network.zeros((3, 3), "identity", "float32", features)
    network.layers[0][0][:] = np.eye(3)
    np.testing.assert_array_equal(network.net_inputs(X), by_hand)
    np.testing.assert_array_equal(expanded(features, X), by_hand)


def test_dropout_silences_its_share_and_keeps_the_mean():
    network = Network.zeros((1, 4000, 1), "identity", "float64")
    network.layers[0][1][:] = 1
    rows = Rows.of(np.zeros((1, 1)), -np.ones(1), "float64")
    gradient, _ = one_step(network, rows, Objective("squared_error"), dropout=0.25)
    outputs = gradient[-4001:-1]  # δ is 1, so each weight's gradient is its unit's output
    assert set(np.round(outputs, 9)) == {0, round(4 / 3, 9)}
    assert outputs.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("sizes", "rows"), [((70, 200, 301, 193, 2), 330), ((3, 192, 192, 1), 64)])
def test_skipping_zeros_changes_no_sum(sizes, rows, monkeypatch):
    rng = np.random.default_rng(3)
    table = Rows.of(rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1])), "f4")
    network, gradients = random_network(sizes, "relu", "float32"), []
    for skips in (False, True):
        monkeypatch.setattr(sparse, "is_worthwhile", lambda *_, skips=skips: skips)
        gradients.append(one_step(network, table, Objective("squared_error"))[0])
    assert np.count_nonzero(gradients[0]) > len(network.params) / 2
    np.testing.assert_array_equal(*gradients)
