"""The first layer by lookup, against the inputs written out in full."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet.engine.features import Feature, expanded, tabulate
from melonnet.engine.lookup import DENSE, plan_lookup
from melonnet.engine.loop import Stopping, train
from melonnet.engine.network import Network
from melonnet.engine.objective import LossEvaluator, Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.starts import randomise
from melonnet.training.features import design_numbers, groups_of

ROWS = 600


def mixed_table(seed):
    """Features and rows: smooth, skewed, tied and two-valued numbers, categories, and gaps."""
    rng = np.random.default_rng(seed)
    numbers = np.column_stack(
        [
            rng.normal(size=ROWS),
            rng.standard_cauchy(ROWS),
            rng.poisson(3, ROWS) / 3,
            rng.integers(2, size=ROWS),
            np.where(
                rng.random(ROWS) < 0.5, 1 + 1e-7 * rng.integers(3, size=ROWS), rng.random(ROWS)
            ),
        ]
    ).astype("f4")
    features = [Feature(0, level, shift=-1 / 40) for level in range(40)]
    features += [Feature(1, level, fill=1 / 3) for level in range(3)]
    features += [Feature(2, slope=0, fill=1), *map(Feature._make, design_numbers(numbers, 2).T)]
    X = np.column_stack([rng.integers(42, size=ROWS), rng.integers(3, size=ROWS), numbers])
    X[:20, 2:] *= 3  # past the ends
    X[rng.random(X.shape) < 0.05] = np.nan
    return tabulate(features), X.astype("f4")


def twins(features, hidden):
    """A network with a lookup, and one that takes the expanded inputs as they are."""
    network = Network.zeros((features.shape[1], *hidden, 1), "silu", "float32", features)
    randomise(network, "glorot", np.random.default_rng(0))
    assert network.workspace().lookup is not DENSE
    return network, Network(network.sizes, "silu", network.params.astype(float))


@given(
    seed=st.integers(0, 99),
    hidden=st.sampled_from([(), (3,), (16,), (17, 5), (64,), (70,), (150,)]),
)
def test_outputs_and_gradients_match(seed, hidden):
    features, X = mixed_table(seed)
    network, dense = twins(features, hidden)
    inputs, y = expanded(features, X), np.cos(np.arange(ROWS))
    np.testing.assert_allclose(network.net_inputs(X), dense.net_inputs(inputs), 1e-5, 1e-5)
    ours, theirs = (
        LossEvaluator(net, Objective("squared_error"), lambda: None).gradient(net.params, rows)[1]
        for net, rows in [(network, Rows.of(X, y, "f4")), (dense, Rows.of(inputs, y, "f8"))]
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5 * abs(theirs).max())


@pytest.mark.parametrize("batch", [5, 50, 400])
def test_training_takes_the_same_path(batch):
    features, X = mixed_table(0)
    network, dense = twins(features, (20,))
    y = np.cos(np.arange(ROWS))
    solver = Descent(True, 0.002, batch, momentum=0.9, averaging=0.1, groups=groups_of(features))
    ours, theirs = (
        train(net, rows, Objective("squared_error"), solver, Stopping(2)).network.params
        for net, rows in [
            (network, Rows.of(X, y, "f4")),
            (dense, Rows.of(expanded(features, X), y, "f8")),
        ]
    )
    assert abs(theirs - dense.params).max() > 0.003
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_row_gets_the_same_answer_alone():
    features, X = mixed_table(1)
    network, _ = twins(features, (64,))
    alone = [network.net_inputs(row[None])[0] for row in X[:70]]
    np.testing.assert_array_equal(alone, network.net_inputs(X)[:70])


def test_any_ramps_will_do():
    """Falling, overlapping or far apart, with a flat stretch between."""
    ramps = [
        Feature(0, slope=s, shift=b, low=0, high=1) for s, b in [(1, 0), (2, -1), (-3, 15)] * 4
    ]
    ends = [Feature(0, shift=2, high=0, fill=3), Feature(0, shift=-7, low=0)]
    features, X = tabulate(ramps + ends), np.linspace(-30, 30, 1201, dtype="f4")[:, None]
    network, dense = twins(features, (8,))
    expected = dense.net_inputs(expanded(features, X))
    np.testing.assert_allclose(network.net_inputs(X), expected, 1e-5, 1e-5)


def test_few_inputs_to_a_column_stay_dense():
    assert plan_lookup(tabulate([Feature(channel) for channel in range(30)])) is DENSE
