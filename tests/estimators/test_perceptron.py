import signal
import threading
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from melonnet import MelonError, Perceptron
from melonnet.engine.solvers import perceptron as engine

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND, OR, NAND, XOR = [0, 0, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0], [0, 1, 1, 0]
WEIGHTS = ["w1", "w2", "theta"]


@pytest.mark.slow
@parametrize_with_checks([Perceptron(), Perceptron(mode="batch", shuffle=True, init="random")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("y", "eta", "at_zero", "epochs", "updates", "weights"),
    [
        (AND, 0.5, 0, 6, 10, [1, 0.5, 1]),
        (AND, 0.5, 1, 6, 11, [1, 0.5, 1.5]),
        (AND, 0.1, 1, 6, 11, [0.2, 0.1, 0.3]),
        (OR, 0.5, 0, 4, 4, [0.5, 0.5, 0]),
    ],
)
def test_the_chapters_gates(y, eta, at_zero, epochs, updates, weights):
    model = Perceptron(eta, at_zero=at_zero).fit(CORNERS, y)
    assert (model.converged_, model.n_iter_, model.n_updates_) == (True, epochs, updates)
    assert [*model.coef_[0], *model.threshold_] == pytest.approx(weights, abs=1e-15)
    assert model.intercept_ == -model.threshold_
    assert model.predict(CORNERS).tolist() == y


def test_the_first_update_of_and_answers_1_on_every_row():
    model = Perceptron(0.5, trace=True).partial_fit(CORNERS, AND, classes=[0, 1])
    assert model.trace_[WEIGHTS].to_numpy().tolist() == [[0, 0, 0]] * 3 + [[0.5, 0.5, -0.5]]
    assert model.predict(CORNERS).tolist() == [1, 1, 1, 1]


def test_xor_starts_epochs_3_and_4_from_the_same_weights():
    ends = Perceptron(0.5, trace=True).fit(CORNERS, XOR).trace_.groupby("epoch").last()
    assert ends.loc[[2, 3], WEIGHTS].to_numpy().tolist() == [[-0.5, 0, -0.5]] * 2


@pytest.mark.filterwarnings("error")
def test_nand_runs_until_an_epoch_has_no_mistake():
    model = Perceptron(trace=True).fit(CORNERS, NAND)
    clean = (model.trace_.y == model.trace_.prediction).groupby(model.trace_.epoch).all()
    assert clean.tolist() == [False] * (model.n_iter_ - 1) + [True]
    assert model.predict(CORNERS).tolist() == NAND


def test_xor_says_that_no_line_separates_it():
    with pytest.warns(ConvergenceWarning, match="no line separates these classes"):
        model = Perceptron().fit(CORNERS, XOR)
    assert (model.converged_, model.separable_) == (False, False)
    assert model.coef_.any()


def test_too_few_epochs_is_told_from_no_line():
    with pytest.warns(ConvergenceWarning, match="needs more epochs"):
        assert Perceptron(max_iter=2).fit(CORNERS, AND).separable_ is True


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e9)])
def test_one_row_in_thousands_decides_separability_in_any_units(scale, shift):
    X = np.random.default_rng(0).normal(size=(3000, 5))
    y = X.sum(axis=1) > 0
    assert Perceptron(max_iter=1).fit(X * scale + shift, y).separable_ is True
    X[0], y[0] = X[y].mean(axis=0), False
    assert Perceptron(max_iter=1).fit(X * scale + shift, y).separable_ is False


def test_a_very_wide_table_gets_no_verdict():
    random = np.random.default_rng(0)
    with pytest.warns(ConvergenceWarning, match="too large to tell"):
        model = Perceptron(max_iter=1).fit(random.normal(size=(600, 400)), np.arange(600) % 2)
    assert model.separable_ is None


@st.composite
def tables(draw):
    rows = draw(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=2, max_size=9))
    y = [0, 1, *(draw(st.integers(0, 1)) for _ in rows[2:])]
    return [[Fraction(value, 10) for value in row] for row in rows], y


@pytest.mark.slow
@given(tables(), st.sampled_from(["online", "batch"]), st.integers(0, 1), st.integers(1, 10))
def test_every_visit_matches_exact_arithmetic(table, mode, at_zero, tenths):
    (X, y), eta = table, Fraction(tenths, 10)
    model = Perceptron(float(eta), 8, mode=mode, at_zero=at_zero, trace=True)
    trace = model.fit(np.array(X, float), y).trace_
    w = pending = np.array([Fraction(0)] * 3)
    for visit in trace.itertuples():
        x = np.array([*X[visit.row], -1])
        y_hat = int(w @ x > 0 or (w @ x == 0 and at_zero))
        assert (visit.net_input, visit.prediction) == (pytest.approx(float(w @ x)), y_hat)
        pending = pending + eta * (y[visit.row] - y_hat) * x
        if mode == "online" or visit.row == len(X) - 1:
            w = pending
        assert [visit.w1, visit.w2, visit.theta] == pytest.approx(w.astype(float))


@given(tables())
def test_it_keeps_the_best_weights_seen(table):
    X, y = np.array(table[0], float), table[1]
    model = Perceptron(max_iter=20, trace=True).fit(X, y)
    seen = np.vstack([np.zeros(3), model.trace_[WEIGHTS]])
    fires = (X @ seen[:, :2].T - seen[:, 2]).round(9) > 0
    assert model.score(X, y) == (y == fires.T).mean(axis=1).max()


@given(st.integers(0, 2**31), st.integers(1, 6), st.floats(0.02, 0.3), st.booleans())
def test_it_converges_within_novikoffs_bound(seed, d, margin, shuffle):
    random = np.random.default_rng(seed)
    rows = np.column_stack([random.normal(size=(60, d)), -np.ones(60)])
    line = random.normal(size=d + 1)
    distance = rows @ line / np.linalg.norm(line)
    rows, y = rows[abs(distance) >= margin], distance[abs(distance) >= margin] > 0
    assume(len(set(y)) == 2)
    bound = (np.linalg.norm(rows, axis=1).max() / margin) ** 2
    model = Perceptron(max_iter=int(bound) + 1, shuffle=shuffle).fit(rows[:, :-1], y)
    assert model.converged_
    assert model.n_updates_ <= bound
    assert model.score(rows[:, :-1], y) == 1


def test_one_versus_rest_and_partial_fit_match_scikit_learn():
    X, y = datasets.make_blobs(90, 4, centers=3, cluster_std=5, random_state=0)
    # At a net input of zero scikit-learn always updates, so neither starts there.
    start = np.random.default_rng(0).normal(size=(3, 5))
    ours = Perceptron(init=start)
    for _ in range(4):
        for half in (np.s_[:50], np.s_[50:]):
            ours.partial_fit(X[half], y[half], classes=[0, 1, 2])
    theirs = linear_model.Perceptron(max_iter=4, tol=None, shuffle=False)
    theirs.fit(X, y, coef_init=start[:, :-1].copy(), intercept_init=-start[:, -1])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X))
    assert (ours.predict(X) == theirs.predict(X)).all()


def test_the_class_that_no_line_cuts_off_is_named():
    iris = datasets.load_iris()
    with pytest.warns(ConvergenceWarning, match="no line separates 'versicolor' from the rest"):
        model = Perceptron(max_iter=20, trace=True).fit(iris.data, iris.target_names[iris.target])
    epochs = model.trace_.groupby("class").epoch.max()
    assert epochs["setosa"] < epochs["versicolor"] == model.n_iter_ == 20


def test_any_two_labels_come_back_as_they_were():
    frame, y = pd.DataFrame(CORNERS, columns=["密度", "含糖率"]), ["否", "否", "否", "是"]
    assert Perceptron().fit(frame, y).predict(frame).tolist() == y


def test_shuffling_visits_every_row_in_a_new_order_each_epoch():
    orders = Perceptron(max_iter=30, shuffle=True, trace=True).fit(CORNERS, XOR).trace_.row
    orders = orders.to_numpy().reshape(30, 4)
    assert (np.sort(orders) == range(4)).all()
    assert len(np.unique(orders, axis=0)) > 10


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({"at_zero": 0.5}, CORNERS, AND, "at_zero"),
        ({"eta0": 0}, CORNERS, AND, "eta0"),
        ({"mode": "both"}, CORNERS, AND, "mode"),
        ({"init": [1, 2]}, CORNERS, AND, "needs 3 numbers"),
        ({}, CORNERS, [1, 1, 1, 1], "one class"),
        ({"preprocess": None}, [[np.nan], [1]], [0, 1], "NaN"),
        ({"eta0": 1e10}, [[-1e300], [1e300]], [0, 1], "overflowed"),
    ],
)
def test_a_refusal_leaves_the_model_as_it_was(settings, X, y, message):
    model = Perceptron().fit(CORNERS, OR)
    with pytest.raises(MelonError, match=message):
        model.set_params(**settings).fit(X, y)
    assert model.set_params(at_zero=0).predict(CORNERS).tolist() == OR


def test_partial_fit_refuses_a_new_label():
    with pytest.raises(MelonError, match="'7'"):
        Perceptron().partial_fit(CORNERS, AND, classes=[0, 1]).partial_fit([[0, 0]], [7])


def test_a_trace_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(engine, "MOST_TRACED", 1000)
    with pytest.raises(MelonError, match="trace would pass 1,000"):
        Perceptron(max_iter=10**9, trace=True).fit(CORNERS, XOR)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_an_endless_fit():
    model = Perceptron().fit(CORNERS, OR)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_iter=10**15).fit(CORNERS, XOR)
    assert model.predict(CORNERS).tolist() == OR
