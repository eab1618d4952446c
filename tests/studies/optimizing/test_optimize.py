from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from melonnet import MelonError, MLPClassifier, MLPRegressor, fit, optimize
from melonnet.encoding.encoder import Encoder
from melonnet.training.domain.learn import learn_domain

RNG = np.random.default_rng(0)


def fitted(X, y, hidden=8, **more):
    more = {"solver": "lm", "n_networks": 2, "max_iter": 60} | more
    return MLPRegressor(hidden, **more).fit(X, pd.Series(y, name="y"))


@pytest.fixture(scope="module")
def hill():
    """Highest, at 13, where heat is 70, passes is 4 and the tool is b."""
    X = pd.DataFrame(
        {
            "heat": RNG.uniform(20, 100, 400),
            "passes": RNG.integers(1, 10, 400),
            "tool": RNG.choice(list("abc"), 400),
            "oiled": RNG.random(400) < 0.5,
        }
    )
    y = 10 - ((X.heat - 70) / 20) ** 2 - (X.passes - 4.2) ** 2 / 4 + 2 * (X.tool == "b") + X.oiled
    return fitted(X, y + RNG.normal(0, 0.02, 400))


def test_a_known_peak_is_found_by_a_saved_model(hill, tmp_path):
    hill.save(tmp_path / "hill.melon")
    best = optimize(tmp_path / "hill.melon", maximize="y")
    heat = pytest.approx(70, abs=1.5)
    assert best["inputs"] == {"heat": heat, "passes": 4, "tool": "b", "oiled": True}
    assert best["predicted"]["y"] == pytest.approx(hill.predict([best["inputs"]])[0])
    lower, upper = best["interval"]["y"]
    assert 12.8 < lower < best["predicted"]["y"] < upper < 13.2
    assert (best["notes"], best["reached"]) == ([], True)


def test_fixed_and_bounded_inputs_and_edges(hill):
    best = optimize(hill, maximize="Y", fix={"tool": "A"}, range={"passes": (5.5, 50)})
    assert (best["inputs"]["tool"], best["inputs"]["passes"]) == ("a", 6)
    assert best["at_edge"] == []
    assert "kept within that of training, 1 to 9" in best["notes"][0]
    worst = optimize(hill, minimize="y")
    assert worst["at_edge"] == ["heat", "passes"]
    assert 20 <= worst["inputs"]["heat"] < 21


def test_a_value_is_hit_or_said_to_be_out_of_reach(hill):
    near = optimize(hill, hit={"y": 7})
    assert near["reached"]
    assert hill.predict([near["inputs"]])[0] == pytest.approx(7, abs=1e-3)
    far = optimize(hill, hit={"y": 20})
    assert not far["reached"]
    assert "20 can't be hit" in far["notes"][0]
    assert far["predicted"]["y"] == pytest.approx(13, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("whole", [False, True])
def test_a_mixture_keeps_its_total(whole):
    parts = 100 * RNG.dirichlet([2, 2, 2], 200)
    parts = np.diff(parts.cumsum(axis=1).round(), prepend=0) if whole else parts
    X = pd.DataFrame(parts, columns=list("abc")).assign(heat=RNG.uniform(0, 9, 200))
    model = fitted(X, -((X.a - 50) ** 2 + (X.b - 30) ** 2) / 100 + X.heat)
    for fix, peak in [({}, [50, 30, 20]), ({"c": 40}, [40, 20, 40])]:
        *found, _ = optimize(model, maximize="y", fix=fix)["inputs"].values()
        assert sum(found) == pytest.approx(100, abs=1e-9)
        assert found == pytest.approx(peak, abs=2)
        assert all(isinstance(part, int) for part in found) == whole
    with pytest.raises(MelonError, match="total of 100"):
        optimize(model, maximize="y", fix={"a": 70, "b": 60})


def mixtures(X):
    return learn_domain(Encoder.learn(X, "auto"), X).ties


def test_mixtures_are_found_despite_rounding_and_neighbours():
    shares, dummies = RNG.dirichlet([9, 3, 1, 1], 90).round(3), np.eye(3)[RNG.integers(3, size=90)]
    X = np.column_stack([RNG.random((90, 2)) * [1e-4, 1e4], shares, dummies])
    found = {tuple(name[-1] for name in each.columns): each.most for each in mixtures(X)}
    assert found == {tuple("3456"): pytest.approx(1), tuple("789"): 1}


def test_a_steady_total_keeps_its_range_and_chance_makes_no_mixture():
    totals = RNG.uniform(980, 1020, (200, 1))
    (steady,) = mixtures(totals * RNG.dirichlet([20, 20, 20], 200))
    assert (steady.least, steady.most) == pytest.approx((totals.min(), totals.max()))
    for rows in [8, 12, 20, 50, 300] * 4:
        assert mixtures(100 + RNG.random((rows, 5))) == ()


def test_a_class_s_probability():
    X = pd.DataFrame({"x": RNG.uniform(-3, 3, 300)})
    y = pd.Series(np.where(X.x + RNG.logistic(0, 0.5, 300) > 1, "ripe", "raw"), name="state")
    model = MLPClassifier((), solver="lbfgs", n_networks=1).fit(X, y)
    best = optimize(model, maximize="ripe", extrapolate=True)
    assert (best["predicted"], best["at_edge"]) == ({"state": "ripe"}, ["x"])
    assert optimize(model, minimize="state=raw", extrapolate=True)["inputs"] == best["inputs"]
    for limit in ("state = ripe", "state != raw"):
        least = optimize(model, minimize="x", require=limit)
        assert least["predicted"] == {"state": "ripe"} and least["inputs"]["x"] < 1.5
    even = optimize(model, hit={"ripe": 0.5})
    assert even["inputs"]["x"] == pytest.approx(1, abs=0.3)
    assert even["probabilities"]["ripe"] == pytest.approx(0.5, abs=1e-3)
    with pytest.raises(MelonError, match="Name one of 'raw', 'ripe'"):
        optimize(model, maximize="state")


def test_networks_disagree_only_away_from_their_rows():
    a = RNG.uniform(-1, 1, 200)
    X = pd.DataFrame({"a": a, "b": a + RNG.normal(0, 0.02, 200)})
    model = fitted(X, np.sin(3 * a), n_networks=4, combine="average")
    far = optimize(model, maximize="y", fix={"a": -0.9}, range={"b": (0.8, 1)})
    near = optimize(model, maximize="y", fix={"a": 0.3, "b": 0.3})
    assert (far["networks_disagree"], near["networks_disagree"]) == (True, False)
    assert np.ptp(far["interval"]["y"]) > 5 * np.ptp(near["interval"]["y"])


def test_of_the_many_ways_to_hit_a_value_one_like_the_training_rows_is_chosen():
    X = pd.DataFrame({"a": RNG.uniform(0, 1, 99), "age": RNG.lognormal(0, 1.5, 99)})
    found = optimize(fitted(X, X.a, hidden=()), hit={"y": 0.7})["inputs"]
    assert found == pytest.approx({"a": 0.7, "age": X.age.median()}, abs=0.05 * X.age.max())


def test_an_unscaled_model_knows_its_ranges_unless_it_is_old():
    X = RNG.uniform(-1, 1, (80, 2))
    model = fitted(X, X[:, 0] - X[:, 1], hidden=(), preprocess=None)
    found = list(optimize(model, maximize="y")["inputs"].values())
    assert found == pytest.approx([X[:, 0].max(), X[:, 1].min()])
    with pytest.raises(MelonError, match="no record of the range"):
        optimize(replace(model.model_, domain=None), maximize="y")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"maximize": None}, "Give one of"),
        ({"minimize": "y"}, "in two goals"),
        ({"maximize": "heat"}, "no target 'heat'"),
        ({"fix": {"haet": 1}}, "Did you mean 'heat'"),
        ({"fix": {"heat": "warm"}}, "'warm' isn't a value"),
        ({"fix": {"tool": "z"}}, "knows 'a', 'b', 'c'"),
        ({"range": {"tool": ("a", "b")}}, "holds categories"),
        ({"range": {"heat": (60, 30)}}, "lower end first"),
        ({"range": {"heat": (200, None)}}, "outside its training range"),
        ({"range": {"passes": (2.2, 2.8)}}, "none of its whole numbers"),
        ({"range": {"heat": (30, 60)}, "fix": {"heat": 40}}, "both fixed"),
    ],
)
def test_a_refusal_names_its_cause(hill, options, cause):
    with pytest.raises(MelonError, match=cause):
        optimize(hill, **{"maximize": "y"} | options)


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_a_past_day_is_no_setting():
    days, heat = pd.date_range("2024-01-01", periods=60), np.arange(60) * 37 % 60 + 0.5
    log = pd.DataFrame({"date": days, "heat": heat, "y": heat - np.arange(60) / 3})
    model = fit(log, "y", hidden=0, solver="lm", networks=1).model
    assert optimize(model, maximize="y")["inputs"] == {"date": "2024-02-29", "heat": 59.5}
    free = optimize(model, maximize="y", range={"date": (None, None)})
    assert free["inputs"]["date"] < "2024-01-15"


@pytest.mark.parametrize(
    ("limits", "is_held"),
    [
        ({}, True),
        ({"require": "cure_time <= 30"}, True),
        ({"range": {"cure_time": (0, 30)}}, True),
        ({"require": "Time <= 2024-02-01"}, False),
        ({"range": {"TIME": ("2024-01-01", "2024-03-01")}}, False),
    ],
)
def test_the_time_of_a_log_is_held_at_its_latest_unless_it_is_limited(log, limits, is_held):
    best = optimize(log, maximize="y", **limits)
    assert any("held at its latest" in note for note in best["notes"]) == is_held
    assert str(best["inputs"]["time"]).startswith("2024-03-20") == is_held


@pytest.fixture(scope="module")
def log():
    cure_time = np.random.default_rng(0).uniform(10, 60, 80)
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=80), "cure_time": cure_time})
    options = {"solver": "lm", "hidden_layer_sizes": 2, "n_networks": 1, "max_iter": 30}
    return fit(table.assign(y=cure_time**0.5 - np.arange(80)), target="y", time="time", **options)
