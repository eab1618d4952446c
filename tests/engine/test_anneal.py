import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet.engine.loop import Observer, Stopping, train
from melonnet.engine.losses import LOSSES
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.anneal import Anneal
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.starts import randomise

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(40, 3)), RANDOM.integers(0, 2, (40, 2)).astype(float)
SQUARED = Objective("squared_error")


def network(dtype=np.float64):
    return randomise(Network.zeros((3, 4, 2), "tanh", dtype), "glorot", np.random.default_rng(1))


def anneal(solver, epochs=50, objective=SQUARED, rows=None, start=None, **options):
    start = start or network()
    rows = rows or Rows.of(X, Y, start.params.dtype)
    return train(start, rows, objective, solver, Stopping(epochs, keep_best=True), **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("loss", LOSSES)
def test_with_no_heat_it_is_gradient_descent(loss, dtype):
    targets = Y[:, :1] if loss == "softmax_cross_entropy" else Y
    rows = Rows.of(X, targets, dtype, weight=np.linspace(0, 2, len(X)))
    objective, start = Objective(loss, alpha=0.1, l2=0.01), network(dtype)
    annealed = anneal(Anneal(0.01, 0.0), 21, objective, rows, start)  # the start is epoch 1
    descended = train(start, rows, objective, Descent(False, 0.01, len(X)), Stopping(20))
    assert not np.allclose(descended.network.params, start.params)
    tolerance = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(annealed.network.params, descended.network.params, atol=tolerance)


@pytest.mark.parametrize("temperature", [0.02, 0.5])
def test_it_visits_each_height_as_often_as_boltzmann_says(temperature):
    # E = ½b², of one bias. At a rate of 0 the walk is Metropolis's, and E averages T/2.
    start, rows = Network.zeros((1, 1), "tanh", float), Rows.of(np.zeros((1, 1)), [0], float)
    solver = Anneal(0.0, temperature, cooling=1, noise=0.5 * temperature**0.5)
    energies = anneal(solver, 100_000, rows=rows, start=start).history.train
    assert energies.mean() == pytest.approx(temperature / 2, rel=0.05)


def test_it_climbs_less_as_it_cools():
    rises = np.diff(anneal(Anneal(0.1, 0.01, cooling=1e-4), 2000).history.objective).clip(0)
    assert rises[:500].sum() > 20 * rises[-500:].sum() > 0


@given(st.integers(0, 2**31), st.floats(1e-6, 10), st.floats(1e-3, 1e3))
def test_the_result_is_the_best_seen_and_never_worse_than_the_start(seed, temperature, rate):
    def energy(net):
        w = net.params[net.is_weight]
        return ((net.net_inputs(X) - Y) ** 2).sum(1).mean() / 2 + 0.01 * (w @ w + abs(w).sum())

    objective = Objective("squared_error", l2=0.01, l1=0.01)
    trained = anneal(Anneal(rate, temperature), 30, objective, seed=seed)
    assert trained.history.objective[0] == pytest.approx(energy(network()))
    assert trained.history.objective.min() == pytest.approx(energy(trained.network))


def test_too_high_a_rate_does_not_freeze_it():
    history = anneal(Anneal(1e4, 1e-6), 500).history
    assert history.kept_loss < 0.5 * history.train[0]


def test_l1_leaves_exact_zeros():
    trained = anneal(Anneal(0.1, 1e-6), 500, Objective("squared_error", l1=0.05)).network
    assert (trained.params[trained.is_weight] == 0).mean() > 0.5


def test_rows_in_several_blocks_give_the_same_walk():
    halves = [Rows.of(X[part], Y[part], float).blocks[0] for part in (np.s_[:25], np.s_[25:])]
    whole, split = anneal(Anneal(0.1, 1e-3)), anneal(Anneal(0.1, 1e-3), rows=Rows(halves, len(X)))
    np.testing.assert_allclose(split.history.train, whole.history.train, rtol=1e-10)


def test_the_seed_decides_the_walk():
    first, again, other = (anneal(Anneal(0.1, 1e-3), seed=s).history.train for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_one_epoch_at_a_time_makes_progress():
    trained = first = anneal(Anneal(0.1, 1e-6), 1)
    for _ in range(20):
        trained = anneal(Anneal(0.1, 1e-6), 1, start=trained.network, state=trained.state)
    assert trained.history.kept_loss < 0.7 * first.history.kept_loss


def test_an_endless_run_comes_up_for_an_interrupt():
    class Impatient(Observer):
        def see(self, first_epoch, *_):
            if first_epoch > 1:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        anneal(Anneal(0.1, 1e-3), 10**12, observer=Impatient())


def test_a_long_table_starts_on_a_sample_and_ends_as_well(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14_000, 2))
    Y = np.tanh(X[:, 0] - X[:, 1]) + rng.normal(0, 0.3, len(X))
    rows, held = Rows.of(X[2000:], Y[2000:], "f4"), Rows.of(X[:2000], Y[:2000], "f4")
    first = randomise(Network.zeros((2, 3, 1), "tanh", "f4"), "glorot", rng)

    def history():
        arguments = first, rows, Objective("squared_error"), Anneal(0.2, 1e-6), Stopping(100)
        return train(*arguments, validation=held).history

    sampled = history()
    monkeypatch.setattr("melonnet.engine.solvers.anneal._LEAST_SAMPLED", rows.count)
    whole = history()
    assert sampled.train[0] != whole.train[0]
    assert sampled.epochs == whole.epochs == 100
    assert sampled.train[-1] == pytest.approx(whole.train[-1], rel=0.02)
    assert sampled.kept_loss == pytest.approx(whole.kept_loss, rel=0.02)
