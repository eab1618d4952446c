"""Warnings and intervals for rows unlike the training rows, and for rows past the last date."""

import warnings

import numpy as np
import pandas as pd
import pytest

from melonnet import DataWarning, MLPClassifier, MLPRegressor, load
from melonnet.planning.settings import Settings
from melonnet.training.data import Dataset
from melonnet.training.fit import prepare_fit
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.scratch import Here

QUICK = {"hidden_layer_sizes": (16,), "n_networks": 3, "max_iter": 60, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def covered(model, X, y):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        lower, upper = model.predict_interval(X, 0.9)
    return np.mean((lower <= y) & (y <= upper)), np.mean(upper - lower)


def paired(rng, rows):
    a = rng.uniform(-1, 1, rows)
    return pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.1, rows)})


def response(rng, X):
    return np.sin(2 * X["a"]) + X["a"] * X["b"] / 2 + rng.normal(0, 0.1, len(X))


def test_intervals_widen_for_unlike_rows_only():
    shares = []
    for rng in map(np.random.default_rng, range(3)):
        X, usual, far = paired(rng, 300), paired(rng, 300), rng.uniform(1, 1.9, 300)
        model = MLPRegressor(**QUICK).fit(X, response(rng, X))
        beyond = pd.DataFrame({"a": far, "b": far})
        crossed = pd.DataFrame({"a": far / 2, "b": -far / 2})
        shares.append(
            [covered(model, rows, response(rng, rows)) for rows in (usual, beyond, crossed)]
        )
    (usual, width), (beyond, _), (crossed, _) = np.mean(shares, axis=0)
    assert 0.85 < usual < 0.96
    assert width < 0.5
    assert min(beyond, crossed) > 0.8


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_a_saved_model_warns_of_unlike_rows_in_any_form(kind, tmp_path):
    rng = np.random.default_rng(0)
    X, row = paired(rng, 300), {"a": 0.8, "b": -0.8}
    kind(**QUICK).fit(X, (X["a"] > 0).astype(int)).save(tmp_path / "m.melon")
    model, usual = load(tmp_path / "m.melon"), paired(rng, 2000)
    for rows in (row, pd.DataFrame([row]), pd.concat([usual, pd.DataFrame([row])])):
        with pytest.warns(DataWarning, match="unlike the training rows") as caught:
            model.predict(rows)
        assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.predict(usual)
        model.predict({"a": 0.8, "b": 0.8})


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_only_counts_keep_their_floor_for_an_unlike_row(loss):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (400, 1))
    y = np.abs(10 * x[:, 0] + rng.normal(0, 1.5, 400))
    model = MLPRegressor(**QUICK, loss=loss).fit(x, y)
    assert model.model_.target.floors == 0
    assert model.predict_interval([[0.0]])[0] >= 0
    with pytest.warns(DataWarning, match="unlike"):
        lower = model.predict_interval([[-0.4]])[0]
    assert lower >= 0 if loss == "poisson" else lower < -4


def test_training_on_forgets_the_summary():
    rng = np.random.default_rng(0)
    X = paired(rng, 200)
    model = MLPRegressor(**QUICK, warm_start=True).fit(X, X["a"])
    crossed = X.assign(b=-X["b"])
    with warnings.catch_warnings(action="error", category=DataWarning):
        model.fit(crossed, X["a"]).predict(crossed)


def dated(seed, series):
    """The coverage over the next fifth of the dates, and how much the intervals grow over it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=360), "x": rng.normal(size=360)})
    y = series(rng) + 2 * X["x"]
    model = MLPRegressor(**QUICK).fit(X[:300], y[:300])
    near, far = (covered(model, X[at : at + 10], y[at : at + 10])[1] for at in (300, 350))
    return covered(model, X[300:], y[300:])[0], far / near


def test_intervals_widen_with_distance_past_the_last_date_of_a_random_walk():
    runs = [dated(seed, lambda rng: rng.normal(size=360).cumsum()) for seed in range(10)]
    share, growth = np.mean(runs, axis=0)
    assert share >= 0.8
    assert growth > 1.5


def test_intervals_stay_narrow_past_the_last_date_of_a_steady_trend():
    runs = [
        dated(seed, lambda rng: np.arange(360) / 30 + rng.normal(size=360)) for seed in range(4)
    ]
    share, growth = np.mean(runs, axis=0)
    assert share >= 0.8
    assert growth < 1.4


def test_a_stream_is_summarised_from_its_sample():
    rng = np.random.default_rng(0)
    X = paired(rng, 900).sort_values("a")
    rows = Dataset(X, response(rng, X).to_frame("y"))
    stream = Stream.of(Here.of(np.arange(900).reshape(3, 300)).map(rows.take), room=300)
    model = prepare_fit(Settings(**QUICK), stream, classify=False).train()
    usual, crossed = paired(rng, 500), pd.DataFrame({"a": [0.8], "b": [-0.8]})
    assert len(model.leverage.unlike_rows(model.encode(usual)[0])) <= 10
    assert len(model.leverage.unlike_rows(model.encode(crossed)[0])) == 1


def ovens(rng, rows):
    X = pd.DataFrame({"heat": rng.uniform(3, 9, rows), "oven": rng.choice(list("PQR"), rows)})
    y = X.heat + X.oven.map({"P": 0, "Q": 1.5, "R": 3}) + rng.normal(0, 0.2, rows)
    return X.assign(spare=rng.normal(size=rows)), y


@pytest.mark.parametrize("training_gaps", [0, 3, 15])
def test_an_interval_allows_for_a_cell_that_is_unknown(training_gaps):
    changes = [{}, {"spare": np.nan}, {"heat": np.nan}, {"oven": None}, {"oven": "unseen"}]
    found = []
    for rng in map(np.random.default_rng, range(3)):
        (X, y), (new, truth) = ovens(rng, 400), ovens(rng, 300)
        X.loc[X.index < training_gaps, "heat"] = np.nan
        X.loc[X.index >= len(X) - training_gaps, "oven"] = None
        model = MLPRegressor(**QUICK).fit(X, y)
        found.append([covered(model, new.assign(**change), truth) for change in changes])
    shares, widths = np.mean(found, axis=0).T
    assert shares.min() > 0.8
    assert widths[1] < 1.15 * widths[0]  # a column that doesn't matter
    assert widths[2] < 1.5 * 0.9 * (9 - 3)  # the width that holds 90% of the heats


def test_a_row_with_a_blank_gets_the_same_interval_in_any_table():
    X, y = ovens(np.random.default_rng(0), 200)
    model, new = MLPRegressor(**QUICK).fit(X, y), X.assign(heat=X.heat.where(X.index % 3 > 0))
    with pytest.warns(DataWarning):
        long = model.predict_interval(pd.concat([new] * 300), 0.9)
        short = model.predict_interval(new.tail(5), 0.9)
    np.testing.assert_allclose(np.array(long)[:, -5:], short, rtol=1e-4)
