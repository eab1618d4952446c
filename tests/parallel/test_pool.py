"""Fits that run side by side share the cores, and end together."""

import threading
from functools import partial

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from melonnet import MLPRegressor, Perceptron
from melonnet.errors import MelonError
from melonnet.messages import language, speaking
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.jobs import Job
from melonnet.parallel.pool import side_by_side
from melonnet.textbook import BPNetwork

X = np.random.default_rng(0).normal(size=(400, 3))


def fit(**settings):
    settings = {"hidden_layer_sizes": 8, "n_networks": 3, "max_iter": 5} | settings
    return MLPRegressor(**settings).fit(X, X[:, 0]).predict(X)


def test_they_overlap_and_come_back_in_order_in_the_callers_language():
    both = threading.Barrier(2, timeout=30)

    def meet(number):
        both.wait()
        return number, language()

    with speaking("zh"):
        results = side_by_side([partial(meet, number) for number in range(6)], 2)
    assert results == [(number, "zh") for number in range(6)]


def test_no_more_networks_train_at_once_than_there_are_workers(monkeypatch):
    running, counts, run = [], [], Job.run

    def counted(job, observer=None):
        if observer is None:  # a baseline, which its fit's own thread trains
            return run(job)
        running.append(job)
        counts.append(len(running))
        try:
            return run(job, observer)
        finally:
            running.remove(job)

    monkeypatch.setattr(Job, "run", counted)
    together = side_by_side([partial(fit, random_state=seed) for seed in range(4)], 2)
    assert len(counts) >= 12
    assert max(counts) <= 2
    np.testing.assert_array_equal(together, [fit(random_state=s, n_jobs=1) for s in range(4)])


@pytest.mark.parametrize(
    "endless",
    [
        partial(fit, max_iter=10**9, early_stopping=False),
        lambda: Perceptron(max_iter=10**9).fit(X, X[:, 0] * X[:, 1] > 0),
        lambda: BPNetwork(max_epochs=10**9, target_error=0).fit(X, X[:, :1] ** 2 % 1),
    ],
    ids=["networks", "perceptron", "textbook"],
)
def test_a_failure_ends_the_others_and_is_the_one_raised(endless):
    def refuse():
        raise MelonError("the cause")

    with pytest.raises(MelonError, match="the cause"):
        side_by_side([endless, refuse], 2)
    assert not [each for each in threading.enumerate() if each.name.startswith("melonnet")]


@pytest.mark.parametrize("config", [{"n_jobs": 1}, {"backend": "loky"}, {"backend": "sequential"}])
def test_joblibs_configuration_keeps_them_in_the_callers_thread(config):
    with joblib.parallel_config(**config):
        assert set(side_by_side([threading.get_ident] * 3)) == {threading.get_ident()}


def test_blas_is_held_until_the_last_holder_lets_go():
    def most():
        return max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    with threadpool_limits(2):
        before, first, second = most(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        held = most()
        second.__exit__(None, None, None)
        assert (held, most()) == (1, before)
