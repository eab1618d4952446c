"""A long run says how long it will take, and how to shorten it."""

import time

import numpy as np
import pandas as pd
import pytest

import melonnet
from melonnet.commands.base import time_left
from melonnet.commands.base.monitor import Monitor
from melonnet.compilation import compiling_now, seconds_not_compiling


class Recorder(Monitor):
    def __init__(self):
        super().__init__()
        self.shown, self.warnings = [], []

    def show_progress(self, done, stage, time_left):
        self.shown.append(time_left)

    def warn_of_long_run(self, warning):
        self.warnings.append(warning)


def recorded(monkeypatch, *reports):
    monitor = Recorder()
    for second, done in reports:
        monkeypatch.setattr(time_left, "seconds_not_compiling", lambda second=second: second)
        monitor.report_progress(done, "")
    return monitor


def test_the_time_left_follows_the_rate_of_progress(monkeypatch):
    monitor = recorded(monkeypatch, (0, 0), (50, 0.01), (51, 0.02), (60, 0.06), (210, 0.81))
    assert monitor.shown == ["", "", "", "about 3 minutes left", "about 40 seconds left"]
    assert not monitor.warnings


def test_a_second_pass_is_timed_afresh(monkeypatch):
    monitor = recorded(monkeypatch, (0, 0.1), (500, 0.9), (501, 0.1), (511, 0.4))
    assert monitor.shown[2:] == ["", "about 20 seconds left"]


def test_a_run_of_over_ten_minutes_warns_once(monkeypatch):
    monitor = recorded(monkeypatch, (0, 0.001), (4, 0.002), (8, 0.003))
    assert monitor.warnings == ["This may take about 67 minutes."]


def test_compiling_is_not_counted():
    before = seconds_not_compiling()
    with compiling_now():
        stopped = seconds_not_compiling()
        time.sleep(0.02)
        assert seconds_not_compiling() == stopped >= before
    assert stopped <= seconds_not_compiling() < time.monotonic() - 0.01


@pytest.fixture
def table():
    x = np.random.default_rng(0).normal(size=(80, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.sin(x[:, 0]) + x[:, 1]})


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"solver": "bayes"}, "solver='adam'"), ({"solver": "adam"}, "networks=1")],
)
def test_the_warning_names_a_quicker_setting(monkeypatch, table, settings, advice):
    monkeypatch.setattr(time_left.TimeLeft, "seconds", lambda *_: 7200)
    with pytest.warns(UserWarning, match=f"about 2 hours. {advice}"):
        melonnet.fit(table, target="y", hidden=3, epochs=3, **settings)


@pytest.mark.slow
def test_trial_fits_count_as_progress(table):
    shares = []
    melonnet.fit(
        table, target="y", hidden=3, solver="bayes", n_jobs=1,
        progress=lambda done, _: shares.append(done),
    )  # fmt: skip
    assert np.mean(np.array(shares) == 0) < 0.05
    assert np.abs(np.diff(shares)).max() < 0.1
    assert shares[-1] == pytest.approx(1)
