import pickle
import tracemalloc

import numpy as np
import pytest

from melonnet.engine import network as network_module
from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.features import Feature, tabulate
from melonnet.engine.loop import Observer, Stopping, train
from melonnet.engine.losses import LOSSES
from melonnet.engine.network import Network
from melonnet.engine.objective import LossEvaluator, Objective
from melonnet.engine.rows import Rows
from melonnet.engine.searches.fitness import Fitness
from melonnet.engine.searches.search import Search
from melonnet.engine.solvers.anneal import Anneal
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.lbfgs import Lbfgs
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.engine.starts import randomise

SQUARED = Objective("squared_error")
X = np.random.default_rng(0).normal(size=(150, 3))
y = X @ [1, -2, 0.5] + 1
ROWS = Rows.of(X, y, "float64")
each_method = pytest.mark.parametrize("method", ["ga", "pso"])


def start(*hidden):
    network = Network.zeros((3, *hidden, 1), "tanh", "float64")
    return randomise(network, "glorot", np.random.default_rng(0))


def improve(search, network, rows=ROWS, seed=0, poll=lambda: None):
    return search.improve(network, rows, SQUARED, seed, poll)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_fitness_is_the_training_loss(loss, activation, monkeypatch):
    monkeypatch.setattr(network_module, "_WEIGHTS_PER_CALL", 400_000)  # so, several calls
    rng = np.random.default_rng([LOSSES.index(loss), ACTIVATIONS.index(activation)])
    count, outputs = rng.integers(1, 200), rng.integers(1, 4)
    hidden = rng.integers(1, 40, size=rng.integers(3))
    features = tabulate([Feature(0), Feature(1, slope=2, high=1), Feature(2, fill=3), Feature(0)])
    network = Network.zeros((4, *hidden, outputs), activation, "float64", features)
    Y = rng.integers(outputs, size=count) if "softmax" in loss else rng.random((count, outputs))
    table = rng.normal(size=(count, 3))
    table[::5, 2] = np.nan
    rows = Rows.of(table, Y, "float64", weight=rng.random(count) if count % 2 else None)
    objective = Objective(loss, alpha=0.1, l1=0.001)
    population = rng.normal(0, 0.2, (7, len(network.params))).astype("float32")

    losses = LossEvaluator(network, objective, lambda: None).losses(population.astype(float), rows)
    expected = losses[:, 0] + objective.penalty(network, population, count)
    fitness = Fitness(network, rows, objective, 0, lambda: None)
    np.testing.assert_allclose(fitness(population), expected, rtol=1e-4)


def test_log_loss_is_right_however_sure_the_network():
    z = np.linspace(-60, 60, 241, dtype="float32")
    network, rows = Network.zeros((1, 1), "tanh", "float32"), Rows.of(np.ones((1, 1)), [0], "f4")
    fitness = Fitness(network, rows, Objective("binary_cross_entropy"), 0, lambda: None)
    losses = fitness(np.column_stack([z, np.zeros_like(z)]))
    np.testing.assert_allclose(losses, np.logaddexp(0, z.astype(float)), rtol=1e-5)


@each_method
def test_a_search_alone_finds_a_line(method):
    network = start()
    curve = improve(Search(method), network)
    np.testing.assert_allclose(network.params, [1, -2, 0.5, 1], atol=0.01)
    assert curve.shape == (100,)
    assert (np.diff(curve) <= 0).all()


@each_method
def test_it_beats_as_many_random_draws_and_reports_the_weights_that_it_leaves(method):
    network = start(5)
    curve = improve(Search(method, 20, 50), network)
    assert curve[-1] < improve(Search(method, 1000, 1), start(5))[0] / 3
    assert curve[-1] == pytest.approx(np.mean((network.net_inputs(X)[:, 0] - y) ** 2) / 2, rel=1e-4)


@each_method
def test_a_start_that_cannot_be_beaten_is_kept_even_far_outside_the_span(method):
    network = start().with_params(np.array([1, -2, 0.5, 1]))
    improve(Search(method, 10, 5, span=(-0.1, 0.1)), network)
    assert network.params.tolist() == [1, -2, 0.5, 1]


@each_method
def test_losses_that_overflow_leave_the_start_alone(method):
    network = start()
    improve(Search(method, 10, 5), network, Rows.of(1e200 * X, y, "float64"))
    np.testing.assert_array_equal(network.params, start().params)


@each_method
def test_the_seed_decides_the_search(method):
    search = pickle.loads(pickle.dumps(Search(method, 10, 10)))
    first, again, other = (improve(search, start(3), seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("solver", [Descent(True, 0.01, 16), Lbfgs(), Marquardt(), Anneal(0.1, 1)])
def test_every_solver_goes_on_from_what_the_search_found(solver):
    search, found = Search("ga", 10, 8), start(3)
    curve = improve(search, found, seed=5)
    by_hand = train(found, ROWS, SQUARED, solver, Stopping(3), seed=5)
    trained = train(start(3), ROWS, SQUARED, solver, Stopping(3), seed=5, search=search)
    np.testing.assert_array_equal(trained.network.params, by_hand.network.params)
    assert not len(by_hand.history.search)
    np.testing.assert_array_equal(trained.history.then(by_hand.history).search, curve)


def test_an_endless_search_comes_up_for_an_interrupt():
    class Impatient(Observer):
        polls = 0

        def poll(self):
            self.polls += 1
            if self.polls > 5:
                raise KeyboardInterrupt

    endless = Search("pso", generations=10**12)
    with pytest.raises(KeyboardInterrupt):
        train(start(), ROWS, SQUARED, Lbfgs(), Stopping(1), search=endless, observer=Impatient())


def test_a_sample_draws_evenly_on_the_members_of_every_block():
    numbers = np.arange(9000.0)[:, None]
    parts = np.split(np.arange(0, 9000, 3), [100, 2000])
    blocks = [Rows.of(numbers, -numbers, "f8", 2 * numbers[:, 0], part).blocks[0] for part in parts]
    rows = Rows(blocks, 3000)
    sample = rows.sample(1000, seed=0)
    assert len(set(sample.X[:, 0])) == 1000
    assert (sample.X % 3 == 0).all()
    assert (sample.Y == -sample.X).all()
    assert (sample.weight == 2 * sample.X[:, 0]).all()
    assert np.abs(np.histogram(sample.X, 4, (0, 9000))[0] - 250).max() < 40
    np.testing.assert_array_equal(rows.sample(5000, seed=0).X, numbers[::3])


@each_method
def test_memory_grows_with_neither_the_population_nor_the_table(method):
    network = start(300, 300)
    rows = Rows.of(np.zeros((1_000_000, 3)), np.zeros(1_000_000), "float64")
    improve(Search(method, 2, 1), start())  # compiling isn't counted
    tracemalloc.start()
    improve(Search(method, 1000, 2), network, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # one copy of the whole population would be 367 MB
