from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from melonnet import compare
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.compare import Compare
from melonnet.evaluation.cross_validation import Fold
from melonnet.studies.comparing import methods, peers, run, trials

QUICK = {"hidden": [1], "n_networks": 1, "max_iter": 3, "n_jobs": 1}
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.uniform(-3, 3, 100), "shop": RNG.choice(list("abc"), 100)})
Y = pd.Series(np.sin(2 * X.x) + (X.shop == "a") + RNG.normal(0, 0.1, 100), name="y")


@pytest.fixture(autouse=True)
def weak_default(monkeypatch):
    """Swap the default model for a quick and poor one."""
    prepare_fit, weak = run.prepare_fit, {"hidden_layer_sizes": 1, "n_networks": 1, "max_iter": 3}
    monkeypatch.setattr(
        run,
        "prepare_fit",
        lambda s, *more, **rest: prepare_fit(run.replace(s, **weak), *more, **rest),
    )


def only(monkeypatch, *names):
    for name in set(methods.PEERS) - set(names):
        monkeypatch.delitem(methods.PEERS, name)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_every_method_learns_a_plain_pattern_on_the_same_folds(task, monkeypatch):
    def few_trees(candidates, task):
        sizes = {"n_estimators": 15, "max_iter": 40}
        first = candidates(task)[0]
        if "Forest" in repr(first) or "Boosting" in repr(first):
            return [first.set_params(**{k: v for k, v in sizes.items() if k in vars(first)})]
        return candidates(task)

    monkeypatch.setattr(trials, "MOST_ROWS_IN_FOLDS", 10)  # one fold is quicker than five
    for name, peer in methods.PEERS.items():
        brief = peer._replace(candidates=partial(few_trees, peer.candidates))
        monkeypatch.setitem(methods.PEERS, name, brief)
    y = Y if task == "regression" else pd.cut(X.x, 3, labels=list("pqr")).astype(str).rename("y")
    y = y if task == "regression" else y.mask(y.index == 0, "seen once")
    facts = compare(X, y, peers=True, **QUICK).attrs
    names = ["default", "linear", "random_forest", "boosting", "svm", "gaussian_process"]
    assert list(facts["baselines"]) == list(facts["test"]["scores"])[1:] == names
    scores = [facts["baselines"][name]["r2" if y is Y else "accuracy"] for name in names[2:]]
    assert min(scores) > 0.5


def test_tuning_and_training_never_see_a_tested_row(monkeypatch):
    class Memory(BaseEstimator):
        """Perfect on any row that it has met."""

        def fit(self, X, y):
            self.known_ = dict(zip(X[:, 0], y, strict=True))
            return self

        def predict(self, X):
            return np.array([self.known_.get(x, 0.0) for x in X[:, 0]])

    only(monkeypatch)
    monkeypatch.setitem(
        methods.PEERS, "svm", methods.Peer(lambda _: [Memory()] * 2, lambda *_: 1, 1)
    )
    found = compare(X, Y, peers=True, **QUICK).attrs["baselines"]["svm"]
    assert found["training_r2"] == pytest.approx(1)
    assert found["r2"] < 0.01


@pytest.mark.parametrize("name", ["random_forest", "boosting"])
def test_the_setting_that_a_quick_copy_chooses_is_fitted_in_full(name, monkeypatch):
    fitted, rows = [], np.arange(len(Y))
    monkeypatch.setattr(
        peers, "_fitted", lambda each, *_: fitted.append(each) or (lambda X: X[:, :1])
    )
    task = methods.Task(X[["x"]].to_numpy(), Y.to_numpy(), classes=0, seed=0, n_jobs=1)
    peers._tuned(methods.PEERS[name], task, [Fold(rows[k::3], rows[k::3]) for k in range(3)])
    trees = [vars(each).get("n_estimators") or each.max_iter for each in fitted]
    assert (trees[0], trees[-1]) == (20, 150 if name == "random_forest" else 100)


def test_a_method_that_wins_is_named_and_a_slow_one_is_skipped(monkeypatch):
    only(monkeypatch, "svm", "gaussian_process")
    slow = methods.PEERS["gaussian_process"]
    assert slow.seconds(500, 10, 1) < slow.most_seconds < slow.seconds(5000, 10, 1)
    monkeypatch.setitem(methods.PEERS, "gaussian_process", slow._replace(most_seconds=0))
    request = Compare.from_python(X.assign(y=Y), target="y", peers=True, **QUICK)
    result = request.perform(Monitor())
    assert "Another method wins: “support-vector machine”" in repr(result)
    assert "gaussian_process" not in result["baselines"]
    assert "Skipped “Gaussian process”" in result["notes"][0]


def test_a_slow_method_takes_its_share_of_the_progress(monkeypatch):
    only(monkeypatch, "svm")
    slow = methods.PEERS["svm"]._replace(seconds=lambda *_: 18)
    monkeypatch.setitem(methods.PEERS, "svm", slow)
    shown = []

    class Watcher(Monitor):
        def show_progress(self, done, stage, time_left):
            shown.append((done, stage))

    Compare.from_python(X.assign(y=Y), target="y", peers=True, **QUICK).perform(Watcher())
    during = [done for done, stage in shown if "support-vector" in stage]
    assert during[0] == pytest.approx(10 / 120)  # each of six splits has 18 + 2 to do
    assert during[-1] == pytest.approx(1)
