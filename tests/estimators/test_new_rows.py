"""Predicting rows that aren't quite like the training table's."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import DataWarning, MelonError, MLPRegressor, load

rng = np.random.default_rng(0)
HOUSES = pd.DataFrame({"area": rng.uniform(50, 200, 300), "zone": rng.choice(list("ABC"), 300)})
PRICE = 2000 * HOUSES["area"] + 50_000 * (HOUSES["zone"] == "C")


@pytest.fixture(scope="module")
def model():
    return MLPRegressor().fit(HOUSES, PRICE)


def houses(*zones, area=100):
    return pd.DataFrame({"area": area, "zone": zones})


def test_case_and_stray_space_do_not_matter(model):
    with warnings.catch_warnings(action="error"):
        assert len(set(model.predict(houses("C", "c", " C", "c ")))) == 1


def test_case_matters_where_training_has_both_spellings():
    table = HOUSES.replace({"zone": {"A": "c"}})
    upper, lower = MLPRegressor((8,)).fit(table, PRICE).predict(houses("C", "c"))
    assert upper - lower == pytest.approx(50_000, rel=0.1)


def test_an_unseen_category_is_counted_and_treated_as_average(model):
    with pytest.warns(DataWarning, match="2 rows have a category of 'zone' .* never seen.*'Z'"):
        cheap, unseen, _, dear = model.predict(houses("A", "Z", "Z", "C"))
    assert cheap < unseen < dear


@pytest.mark.parametrize("blank", [None, np.nan, ""])
def test_one_row_with_a_blank_category(model, blank):
    with pytest.warns(DataWarning, match="1 row has no value of 'zone'"):
        assert 200_000 < model.predict(houses(blank))[0] < 250_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [float, object, "category", "datetime64[ns]"])
def test_a_column_that_was_blank_may_hold_anything_or_be_absent(dtype):
    table = HOUSES.assign(remark=pd.Series(index=HOUSES.index, dtype=dtype))
    model, rows = MLPRegressor(4, n_networks=1, max_iter=2).fit(table, PRICE), houses(*"AAA")
    filled = model.predict(rows.assign(remark=[None, "damp", 7]))
    np.testing.assert_array_equal(filled, model.predict(rows))


def test_so_may_it_in_a_model_of_the_first_release_whose_predictions_stay():
    model = load(Path(__file__).with_name("release_0_1_0") / "blank.melon")
    rows = pd.DataFrame({"x": 1, "street": "main", "remark": [None, "damp", 7]})
    assert model.predict(rows) == pytest.approx([5.91907, 5.91907, 5.683949])
    assert model.predict(rows[["x", "street"]]) == pytest.approx(5.91907)


def test_columns_are_matched_by_name(model):
    shuffled = HOUSES.assign(note="x")[["note", "zone", "area"]].rename(columns={"area": "Area "})
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(HOUSES))
    with pytest.raises(MelonError, match="lacks the model's column 'zone'"):
        model.predict(HOUSES[["area"]])


def test_a_wild_input_gives_a_bounded_prediction_and_a_warning(model):
    with pytest.warns(DataWarning, match="1 row has a value of 'area' far outside"):
        assert 0 < model.predict(houses("A", area=20_000))[0] < 2 * PRICE.max()


@pytest.mark.slow
def test_many_categories_cost_a_bounded_number_of_inputs():
    codes = pd.DataFrame({f"code{j}": rng.integers(0, 3000, 9000).astype(str) for j in range(6)})
    table = ("p" + codes).assign(name=[f"row {i}" for i in range(9000)])
    model = MLPRegressor((2,), n_networks=1, max_iter=1).fit(table, rng.normal(size=9000))
    assert len(model.coefs_[0]) <= 2010
    assert model.model_.encoder.columns[-1].levels == ()  # nor are people's names kept
