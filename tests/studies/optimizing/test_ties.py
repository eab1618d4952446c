"""What fitting finds of the ties between columns, and that a search keeps to them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import MelonError, MLPRegressor, optimize
from melonnet.encoding.encoder import Encoder
from melonnet.studies.optimizing.constraints import formula
from melonnet.training.domain.learn import learn_domain

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def domain_of(X):
    return learn_domain(Encoder.learn(X, "auto"), X)


def formulas(X):
    return [formula(tie) for tie in domain_of(X).ties]


def plane(X, y):
    return MLPRegressor((), solver="lm", n_networks=1).fit(X, pd.Series(np.asarray(y), name="y"))


def uniform(seed, rows, names, most=8):
    values = np.random.default_rng(seed).uniform(0, most, (rows, len(names)))
    return pd.DataFrame(values, columns=list(names))


def under_ten(seed):
    X = uniform(seed, 800, "abcd")
    return X[X.a + X.b + X.c <= 10]


def buildings(seed):
    X = uniform(seed, 80, ["wall", "roof", "glass"], 100) + 100
    return X.assign(surface=X.wall + 2 * X.roof)


def mistyped_mixture(seed, rows):
    X = pd.DataFrame(100 * np.random.default_rng(seed).dirichlet([3] * 4, rows), columns=[*"abcd"])
    X = X.round(1).assign(heat=uniform(seed, rows, "h").h)
    X.loc[3, "a"] *= 10
    return X


@pytest.mark.parametrize("seed", range(4))
def test_each_kind_of_tie_is_found(seed):
    assert formulas(buildings(seed)) == ["wall + 2*roof - surface = 0"]
    X = uniform(seed, 60, ["water", "cement", "sand"]) + 2
    assert formulas(X.assign(ratio=X.water / X.cement)) == ["water/cement/ratio = 1"]
    for rows in (25, 300, 2000):
        assert formulas(mistyped_mixture(seed, rows)) == ["a + b + c + d = 100"]
    (limit,) = domain_of(under_ten(seed)).ties
    assert (limit.columns, limit.most) == (("a", "b", "c"), pytest.approx(10, abs=0.1))


@pytest.mark.parametrize("seed", range(4))
def test_ingredients_that_replace_each_other_keep_their_subtotal(seed):
    rng = np.random.default_rng(seed)
    fat, share, sugar, milk = rng.normal([300, 0.5, 200, 200], [15, 0.15, 20, 20], (500, 4)).T
    X = pd.DataFrame({"butter": fat * share, "oil": fat * (1 - share), "sugar": sugar})
    X = X.assign(milk=milk, flour=1200 - fat - sugar - milk + rng.normal(0, 12, 500)).abs()
    limits = {tie.columns: tie.most for tie in domain_of(X).ties}
    assert limits["butter", "oil"] == pytest.approx((X.butter + X.oil).max())


def test_ordinary_tables_have_no_ties():
    rng = np.random.default_rng(0)
    for rows in [8, 15, 40, 300] * 3:
        shared = rng.normal(size=(rows, 1))
        tables = [
            rng.random((rows, 6)),
            10 + shared * [1, -1, 1, -1] + rng.normal(size=(rows, 4)),
            np.exp(2 * shared + 0.5 * rng.normal(size=(rows, 4))),
            rng.integers(4, size=(rows, 4)) * 1.0,
            (rng.random((rows, 6)) < 0.04) * 1.0,
        ]
        for X in tables[: 3 if rows < 40 else 4]:
            assert (domain_of(X).ties, domain_of(X).combinations) == ((), ())
        assert not domain_of(tables[4]).combinations


def test_a_limit_on_a_total_is_kept_whether_found_or_stated():
    X = under_ten(0)
    model = plane(X, 3 * X.a + 2 * X.b + X.c)

    def total(**options):
        found = optimize(model, maximize="y", **options)["inputs"]
        return found["a"] + found["b"] + found["c"]

    assert 9.9 < total() <= 10
    assert total(extrapolate=True) > 20
    assert 9.999 < total(extrapolate=True, require="a + b + c <= 10") <= 10


def test_a_formula_holds_unless_fixed_values_break_it():
    X = buildings(0)
    model = plane(X, X.surface - 3 * X.roof + X.glass)
    found = optimize(model, maximize="y", fix={"roof": 150})
    assert found["inputs"]["surface"] == pytest.approx(found["inputs"]["wall"] + 300, abs=1e-9)
    assert "As in training, wall + 2*roof - surface = 0." in found["notes"]
    fix = {"roof": 190, "surface": 350}
    found = optimize(model, maximize="y", fix=fix)
    assert fix.items() <= found["inputs"].items() and "rules out" in found["notes"][0]
    with pytest.raises(MelonError, match=r"conflict.*surface = 0.*roof >= 190.*surface <= 400"):
        optimize(model, maximize="y", require=["roof >= 190", "glass >= 120", "surface <= 400"])


def test_a_mistyped_share_does_not_free_a_mixture():
    X = mistyped_mixture(0, 120)
    found = optimize(plane(X, X.a + X.b / 2), maximize="y", extrapolate=True)["inputs"]
    assert sum(found[name] for name in "abcd") == pytest.approx(100, abs=1e-9)


def test_a_model_of_release_0_2_0_keeps_its_mixture():
    found = optimize(Path(__file__).with_name("mixture_0_2_0.melon"), maximize="y", fix={"c": 30})
    assert sum(found["inputs"].values()) == pytest.approx(100, abs=1e-9)
    assert found["at_edge"] == ["b"] and "bare prediction" in found["notes"][0]


def test_a_weekend_flag_follows_its_weekday():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": rng.choice(DAYS, 140), "heat": rng.random(140)})
    X["weekend"] = X.day.isin(["Sat", "Sun"]).astype(int)
    model = plane(X, 5 * X.weekend + 4 * (X.day == "Wed") + (X.day == "Sun") + X.heat)

    def best(**options):
        found = optimize(model, maximize="y", extrapolate=True, **options)["inputs"]
        return found["day"], found["weekend"]

    assert best() == ("Sun", 1)
    assert best(fix={"day": "Wed"}) == best(fix={"weekend": 0}) == ("Wed", 0)
    assert best(require="day != Sun") == ("Sat", 1)
    assert best(fix={"day": "Wed", "weekend": 1}) == ("Wed", 1)


def test_replicates_are_not_stored_as_combinations():
    settings = uniform(0, 12, "abc").round(2)
    assert not domain_of(pd.concat([settings] * 8)).combinations


@pytest.mark.slow
def test_the_best_building_is_a_possible_one(shared_data):
    table = pd.read_csv(shared_data / "suite" / "energy.csv")
    X, shape = table.iloc[:, :8], list(table)[:5]
    found = optimize(MLPRegressor(n_jobs=1).fit(X, table.iloc[:, 8].rename("y")), minimize="y")
    assert np.isclose(X[shape], [found["inputs"][name] for name in shape]).all(axis=1).any()
