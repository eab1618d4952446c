import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet import MelonError
from melonnet.lessons.dataset import noisy_curve
from melonnet.textbook import BPNetwork, Weights
from melonnet.textbook.network import split_budget, validation_mask

CORNERS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(7, 3)), RANDOM.random((7, 2))
START = Weights.from_flat((2, 2, 1), np.linspace(-1, 1, 9))


def flat(weights):
    return np.concatenate([values.ravel() for layer in weights for values in layer])


@pytest.mark.parametrize("compiled", [False, True])
def test_one_update_matches_pytorch(shared_data, compiled):
    reference = json.loads((shared_data / "bp_step.json").read_text())
    assert reference["cases"]
    for case in reference["cases"]:
        settings = {name: case[name] for name in ("mode", "eta", "l2")}
        net = BPNetwork.from_weights(**reference["start"], **settings, max_epochs=1)
        after = case["expected"].pop("after")
        if compiled:
            net.fit(case["X"], case["Y"])
        else:
            step = net.step(np.squeeze(case["X"]), np.squeeze(case["Y"]))
            for name, value in case["expected"].items():
                np.testing.assert_allclose(getattr(step, name), value, rtol=0, atol=1e-11)
        for name, value in after.items():
            np.testing.assert_allclose(getattr(net, name), value, rtol=0, atol=1e-11)


def test_one_update_by_hand():
    ln3 = math.log(3)  # f(ln 3) = ¾
    net = BPNetwork.from_weights(v=[[ln3]], gamma=[ln3], w=[[4]], theta=[3], eta=0.5, l2=0.1)
    step = net.step([2], 1)
    worked = np.hstack([step.alpha, step.b, step.beta, step.y_hat, step.error, step.g, step.e])
    assert worked == pytest.approx([2 * ln3, 3 / 4, 3, 1 / 2, 1 / 8, 1 / 8, 3 / 32])
    assert (net.v, net.gamma) == pytest.approx((0.9 * ln3 + 3 / 32, ln3 - 3 / 64))
    assert (net.w, net.theta) == pytest.approx((3.6 + 3 / 64, 3 - 1 / 16))


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(1, 7), st.floats(0, 0.1))
def test_a_step_follows_the_gradient_by_finite_differences(hidden, rows, l2):
    step = BPNetwork(hidden, eta=1, l2=l2, init=(-1, 1)).step(X[:rows], Y[:rows])

    def objective(values):
        weights = Weights.from_flat(step.before.sizes, values)
        squares = sum((w**2).sum() for w in weights.connections)
        return BPNetwork(init=weights).error(X[:rows], Y[:rows]) + l2 * squares

    start = flat(step.before)
    slopes = [
        (objective(start + h) - objective(start - h)) / 2e-6 for h in np.eye(len(start)) * 1e-6
    ]
    assert np.abs(slopes).max() > 1e-4
    np.testing.assert_allclose(start - flat(step.after), slopes, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["standard", "accumulated"])
@pytest.mark.parametrize("hidden", [(1,), (4,), (5, 3)])
@pytest.mark.parametrize("penalty", [{}, {"l2": 0.01}, {"l1": 0.002}, {"l1": 0.001, "l2": 0.001}])
def test_fit_makes_the_same_updates_as_step(mode, hidden, penalty):
    epochs = 70 if mode == "standard" else 490
    settings = {"mode": mode, "init": (-1, 1), "max_epochs": epochs, "target_error": 0} | penalty
    fitted, stepped = BPNetwork(hidden, **settings).fit(X, Y), BPNetwork(hidden, **settings)
    for _ in range(epochs):
        for x, y in zip(X, Y, strict=True) if mode == "standard" else [(X, Y)]:
            stepped.step(x, y)
    np.testing.assert_allclose(flat(fitted.weights), flat(stepped.weights), rtol=0, atol=1e-12)
    assert fitted.history_.train[-1] == pytest.approx(stepped.error(X, Y), abs=1e-12)


@pytest.mark.parametrize("span", [(0, 1), (-0.5, 0.5)])
def test_weights_and_thresholds_start_in_the_range(span):
    net = BPNetwork(50) if span == (0, 1) else BPNetwork(50, init=span)
    start = flat(net.step(X, Y).before)
    assert span[0] < start.min() < span[0] + 0.05 < span[1] - 0.05 < start.max() < span[1]


def test_it_stops_at_the_first_epoch_below_the_target_or_at_the_limit():
    net = BPNetwork().fit(CORNERS, XOR)
    assert net.converged_
    assert net.error(CORNERS, XOR) < 0.005 <= net.history_.train[-2]
    assert net.predict(CORNERS).round().tolist() == XOR
    cut_short = BPNetwork(max_epochs=5).fit(CORNERS, XOR)
    assert not cut_short.converged_
    assert "limit of 5 epochs" in cut_short.stop_reason_


def test_predictions_take_the_targets_shape():
    for y in (Y, Y[:, :1], Y[:, 0]):
        net = BPNetwork(max_epochs=1).fit(X, y)
        assert (net.predict(X).shape, net.predict(X[0]).shape) == (y.shape, y[0].shape)


@pytest.mark.slow
def test_two_hidden_units_with_ten_restarts_solve_xor_on_twenty_seeds():
    for seed in range(20):
        net = BPNetwork((2,), restarts=10, random_state=seed).fit(CORNERS, XOR)
        assert net.converged_
        assert net.predict(CORNERS).round().tolist() == XOR


@pytest.mark.slow
def test_annealing_escapes_where_descent_has_stalled():
    runs = [
        BPNetwork(2, eta=2, mode="accumulated", init=(-3, 3), random_state=seed).fit(CORNERS, XOR)
        for seed in range(60)
    ]
    stalled = [net.weights for net in runs if net.error(CORNERS, XOR) > 0.05]
    assert len(stalled) >= 15

    def solved(temperature):
        nets = [
            BPNetwork(init=weights, eta=2, temperature=temperature, random_state=seed)
            for seed, weights in enumerate(stalled)
        ]
        return np.mean([net.fit(CORNERS, XOR).error(CORNERS, XOR) < 0.005 for net in nets])

    assert solved(0.002) >= max(0.4, 4 * solved(1e-12))


@pytest.mark.parametrize(
    "settings",
    [{}, {"mode": "accumulated", "l2": 1e-4}, {"temperature": 1e-3, "l1": 1e-4}, {"shuffle": True}],
)
def test_early_stopping_restores_the_best_epoch_of_the_best_start(settings):
    sample = noisy_curve(0)
    train, held = sample.subset(np.s_[:30]), sample.subset(np.s_[30:])
    net = BPNetwork((6, 3), eta=2, init=(-1, 1), patience=7, restarts=3, target_error=0, **settings)
    net.fit(train.X, train.Y, held.X, held.Y)
    lowest = [history.validation.min() for history in net.histories_]
    assert len(set(lowest)) == 3
    assert net.error(held.X, held.Y) == pytest.approx(min(lowest))
    assert net.n_epochs_ == net.history_.validation.argmin() + 1 + 7


def test_patience_alone_holds_out_three_rows_in_ten_of_each_class():
    y = np.repeat([0.0, 1.0], [80, 20])[:, None]
    held = validation_mask(y, 0.3, np.random.default_rng(0))
    assert (held.sum(), y[held].sum()) == (30, 6)
    x = np.random.default_rng(1).normal(size=(100, 2)) + y
    net = BPNetwork(patience=5).fit(x, y)
    assert net.history_.kept_loss == pytest.approx(net.error(x[held], y[held]))


@pytest.mark.parametrize("mode", ["standard", "accumulated"])
def test_l1_selects_inputs(mode):
    x = np.random.default_rng(0).normal(size=(50, 4))
    x = np.vstack([x, x * [1, -1, -1, -1]])  # so that not even chance makes the last three useful
    net = BPNetwork(mode=mode, l1=0.004, max_epochs=3000, target_error=0).fit(x, x[:, 0] > 0)
    assert net.v.any(axis=1).tolist() == [True, False, False, False]


@pytest.mark.parametrize("start", ["ga", "pso"])
@pytest.mark.parametrize("way", [{}, {"mode": "accumulated"}, {"temperature": 0.002}])
def test_back_propagation_finishes_what_a_search_began(start, way):
    settings = {"init": (-3, 3), "max_epochs": 5, **way}
    net = BPNetwork(start=start, generations=60, **settings).fit(CORNERS, XOR)
    assert net.history_.search.shape == (60,)
    assert net.error(CORNERS, XOR) <= 1.01 * net.history_.search[-1] < 0.01
    plain = BPNetwork(**settings).fit(CORNERS, XOR)
    assert plain.error(CORNERS, XOR) > 0.1
    assert not len(plain.history_.search)


def test_each_restart_searches_anew_from_given_weights():
    net = BPNetwork(init=START, start="ga", generations=5, restarts=3, max_epochs=1)
    given = net.error(CORNERS, XOR)
    found = {history.search[-1] for history in net.fit(CORNERS, XOR).histories_}
    assert len(found) == 3
    assert max(found) < given


@given(st.integers(3, 10**7))
def test_a_shared_budget_is_spent_exactly(passes):
    net = BPNetwork(start="ga", **split_budget(passes))
    assert net.population * net.generations + net.max_epochs == passes


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: BPNetwork().fit(CORNERS, [0, 1, 2, 3]), "MLPRegressor"),
        (lambda: BPNetwork().step([0, 1], -1), "MLPRegressor"),
        (lambda: BPNetwork().fit(CORNERS, [0, 1]), "for each row"),
        (lambda: BPNetwork().fit([0, 1], [0, 1]), "a row for each example"),
        (lambda: BPNetwork().fit([["green"]], [1]), "only numbers"),
        (lambda: BPNetwork().fit([[math.nan]], [1]), "gap"),
        (lambda: BPNetwork().fit(CORNERS, XOR, CORNERS), "both X_val and y_val"),
        (lambda: BPNetwork().predict(CORNERS), "no weights yet"),
        (lambda: BPNetwork(init=START).predict([1, 2, 3]), "2 numbers"),
        (lambda: BPNetwork(init=START).step([1, 2], [1, 0]), "1 target"),
        (lambda: BPNetwork(init=START, restarts=2), "same run"),
        (lambda: BPNetwork(validation_fraction=0.01).fit(CORNERS, XOR), "empty"),
        (lambda: BPNetwork((10**5, 10**5)).fit(CORNERS, XOR), "the most is"),
        (lambda: BPNetwork(temperature=1).step([0, 1], 1), "only fit anneals"),
        (lambda: BPNetwork(temperature=1, mode="standard"), "accumulated"),
        (lambda: BPNetwork(mode="accumulated", shuffle=True), "shuffle"),
        (lambda: BPNetwork(mode="batch"), "'standard' or 'accumulated'"),
        (lambda: BPNetwork(start="genetic"), "'random', 'ga' or 'pso'"),
        (lambda: BPNetwork(start="ga", population=1), "population"),
        (lambda: BPNetwork(start="ga", generations=0), "generations"),
        (lambda: BPNetwork(start="pso", init=(0, 0)), "wider range"),
        (lambda: BPNetwork(start="pso").step([0, 1], 1), "Only fit searches"),
        (lambda: BPNetwork(()), "at least one layer"),
        (lambda: BPNetwork((2.5,)), "hidden"),
        (lambda: BPNetwork(eta=0), "eta"),
        (lambda: BPNetwork(l2=1), "below 0.5"),
        (lambda: BPNetwork(init=(1, 0)), "range"),
        (lambda: BPNetwork.from_weights([[1, 2]], [0, 0], [[1, 2]], [0]), "w must be 2×1"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(MelonError, match=message):
        mistake()
