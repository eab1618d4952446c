"""That an optimum holds: it is like the training rows, and a run there gives what was promised."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from melonnet import MLPRegressor, export_model, optimize


def fitted(X, y, **settings):
    return MLPRegressor(n_jobs=1, **settings).fit(X, pd.Series(np.asarray(y), name="y"))


def surface(a, b):
    return 80 - 6 * (a - 0.45) ** 2 - 4 * (b + 0.45) ** 2


@pytest.fixture(scope="module")
def design():
    X = pd.DataFrame([*product([-1, 0, 1], repeat=2), *[(0, 0)] * 4], columns=["a", "b"])
    return fitted(X, surface(X.a, X.b) + np.random.default_rng(0).normal(0, 0.02, 13))


def test_a_design_s_factors_are_continuous_unless_declared_whole(design):
    found = optimize(design, maximize="y")
    assert found["inputs"] == pytest.approx({"a": 0.45, "b": -0.45}, abs=0.03)
    assert (found["continuous"], found["whole"]) == (["a", "b"], [])
    assert "factors of a designed experiment" in found["notes"][0]
    found = optimize(design, maximize="y", whole="a")
    assert (found["inputs"]["a"], found["whole"]) == (0, ["a"])


def test_a_count_in_an_ordinary_table_stays_whole():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"coats": rng.integers(1, 6, 80), "heat": rng.random(80)})
    y = pd.Series(X.heat - (X.coats - 2.4) ** 2, name="y")
    model = MLPRegressor(3, solver="lm", n_networks=1, max_iter=40).fit(X, y)
    found = optimize(model, maximize="y")
    assert (found["inputs"]["coats"], found["whole"]) == (2, ["coats"])
    assert 2.1 < optimize(model, maximize="y", continuous="coats")["inputs"]["coats"] < 2.7


def test_a_quadratic_surface_exports_as_its_polynomial(tmp_path):
    runs = [*product([150, 175, 200], [10, 20, 30], ["Na", "K"])]
    X = pd.DataFrame(runs, columns=["heat", "time", "salt"])
    y = 9 + 0.7 * X.heat - 0.002 * X.heat**2 + 0.01 * X.heat * X.time + 3 * (X.salt == "Na")
    export_model(fitted(X, y), tmp_path / "x.md")
    rows = [line.split(" | ") for line in (tmp_path / "x.md").read_text("utf-8").splitlines()]
    terms = {row[0][3:-1]: float(row[1][:-2]) for row in rows if len(row) == 2 and "$" in row[0]}
    by_hand = {"1": 9, "x_{1}": 0.7, "x_{1}^2": -0.002, "x_{1} x_{2}": 0.01, "x_{3}": 3}
    assert {term: terms.pop(term) for term in by_hand} == pytest.approx(by_hand, rel=0.01)
    assert all(abs(coefficient) < 1e-3 for coefficient in terms.values())


@pytest.mark.slow
def test_the_interval_holds_a_run_at_the_optimum_of_a_noisy_table():
    chances, promised = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        model = fitted(X := rng.random((60, 20)), 3 * X[:, 0] + rng.normal(size=60))
        found = optimize(model, maximize="y")
        truth = 3 * found["inputs"]["column 1"]
        chances.append(np.diff(ndtr(np.array(found["interval"]["y"]) - truth)))
        promised.append(found["predicted"]["y"] - truth)
        assert truth > 2.5
    assert np.mean(chances) > 0.85 and np.mean(promised) < 1.3


@pytest.fixture(scope="module")
def diagonal():
    """A model of rows along a diagonal, whose prediction rises away from it."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": (a := rng.random(150)), "b": a + rng.normal(0, 0.06, 150)})
    y = pd.Series(3 * X.a - X.b + rng.normal(0, 0.2, 150), name="y")
    return MLPRegressor((), solver="lm").fit(X, y), y


def test_caution_keeps_near_the_rows_and_extrapolating_does_not(diagonal):
    model, y = diagonal
    near, far = (optimize(model, maximize="y", extrapolate=bare) for bare in (False, True))
    assert (
        near["inputs"]["a"] - near["inputs"]["b"]
        < 0.25
        < 0.9
        < far["inputs"]["a"] - far["inputs"]["b"]
    )
    assert (near["cautious"], far["cautious"]) == (True, False)
    assert near["best_measured"] == {"y": pytest.approx(y.max())}
    older = optimize(replace(model.model_, leverage=None), maximize="y")
    assert (
        older["inputs"] == pytest.approx(far["inputs"]) and "bare prediction" in older["notes"][0]
    )


def test_caution_chooses_among_the_settings_that_hit_a_value(diagonal):
    found = optimize(diagonal[0], hit={"y": 1.8})
    assert found["predicted"]["y"] == pytest.approx(1.8, abs=1e-6)
    assert abs(found["inputs"]["a"] - found["inputs"]["b"]) < 0.2
    beyond = optimize(diagonal[0], hit={"y": 2.2})
    assert beyond["reached"] and beyond["predicted"]["y"] == pytest.approx(2.2, abs=1e-6)


def test_a_well_sampled_corner_is_reached():
    rng = np.random.default_rng(0)
    X = rng.random((400, 4))
    y = X @ [2, -1, 1, -0.5] + rng.normal(0, 0.05, 400)
    found = optimize(MLPRegressor((), solver="lm").fit(X, y), maximize="y")
    assert list(found["inputs"].values()) == pytest.approx([1, 0, 1, 0], abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_strongest_concrete_is_like_some_in_the_table(shared_data, seed):
    table = pd.read_csv(shared_data / "suite" / "concrete.csv")
    model = fitted(table.iloc[:, :-1], table.strength, random_state=seed)
    found = optimize(model, maximize="y", fix={"age": 28})
    assert sum(found["inputs"][name] for name in ("cement", "slag", "ash")) < 660
    assert found["best_measured"] == {"y": table.strength.max()}
    assert 75 < found["predicted"]["y"] < 95
