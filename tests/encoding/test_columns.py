"""What is kept of a column, and which of a new row's cells are odd."""

import numpy as np
import pandas as pd
import pytest

from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import as_tabular

rng = np.random.default_rng(0)


def learned(name, cells):
    return Encoder.learn(pd.DataFrame({name: cells}), "auto").columns[0]


@pytest.mark.parametrize(("count", "stored"), [(30, 30), (200, 1)])
def test_among_many_values_only_those_that_five_rows_share_are_stored(count, stored):
    values = [f"value {n}" for n in range(count)]
    assert len(learned("anything", 2 * values + 3 * values[:1]).levels) == stored


@pytest.mark.parametrize("cells", [[101, 102] * 9, ["Ann", "Bob"] * 9])
def test_no_value_of_a_personal_column_is_stored(cells):
    table = pd.DataFrame({"who": cells, "what": ["a", "b"] * 9})
    who, what = Encoder.learn(table, "auto", is_personal=lambda name, _: name == "who").columns
    assert (who.levels, who.rare, what.levels) == ((), 18, ("a", "b"))


MONTHS = pd.date_range("1990-01-01", periods=60, freq="MS")


@pytest.mark.parametrize(
    ("dates", "cycles"),
    [
        (MONTHS, ("year",)),
        (pd.date_range("1990-01-01", periods=60, freq="BME").repeat(3), ("year",)),
        (MONTHS + pd.to_timedelta(rng.integers(0, 24, 60), "h"), ("year",)),
        (pd.date_range("1990-01-01", periods=30, freq="QS"), ("year",)),
        (pd.date_range("1990-01-01", periods=30, freq="YS"), ()),
        (pd.date_range("1990-01-01", periods=60, freq="B"), ("week",)),
        (pd.date_range("1990-01-01", periods=600, freq="h"), ("day", "week")),
        (MONTHS[0] + pd.to_timedelta(rng.integers(0, 2000, 200), "D"), ("week", "year")),
    ],
)
def test_a_cycle_needs_dates_that_are_finer_than_it(dates, cycles):
    assert learned("when", dates).cycles == cycles


TABLE = pd.DataFrame(
    {"x": [1.0, 2, 3], "gappy": [1, np.nan, 2], "fixed": 25.1, "zone": list("aab"), "remark": None}
)


@pytest.mark.parametrize(
    ("change", "labels"),
    [
        ({}, []),
        ({"gappy": np.nan, "fixed": np.float32(25.1)}, []),
        ({"x": np.nan, "zone": None}, ["blank: x", "blank: zone"]),
        ({"fixed": 900}, ["never varied: fixed"]),
        (
            {"x": [np.nan, 50, 2], "zone": "c"},
            ["blank: x", "out of range: x", "unseen category: zone"],
        ),
        *(({"remark": cell}, []) for cell in ("cracked", 7, np.inf, True, MONTHS[0], "1,234")),
    ],
)
def test_odd_cells_are_told_apart(change, labels):
    unusual_cells = Encoder.learn(TABLE, "auto").apply(TABLE.assign(**change), float)[1]
    assert [unusual.label for unusual in unusual_cells] == labels
    assert all(unusual.column.name in unusual.describe() for unusual in unusual_cells)


def test_a_column_that_only_the_sample_had_blank_is_not_blank():
    blocks = [TABLE, TABLE.assign(remark=[4, 5, 6])]
    remark = Encoder.learn(TABLE, "auto").tallied(blocks).columns[-1]
    assert (remark.blank, remark.gaps, remark.least, remark.most) == (False, 3, 4, 6)


@pytest.mark.parametrize("odd", [0.5, np.nan, 1e6, -999])
def test_an_array_is_encoded_as_it_would_be_cell_by_cell(odd):
    X = np.vstack([rng.uniform(0, 5000, (50, 2)), [-999, 1]])
    encoder, new = Encoder.learn(X, "auto"), np.vstack([X[:5], [odd, 7]])
    (ours, predicted), (theirs, told) = (
        encoder.apply(t, np.float32) for t in (new, pd.DataFrame(new, dtype=object))
    )
    np.testing.assert_array_equal(ours, theirs)
    assert [unusual.label for unusual in predicted] == [unusual.label for unusual in told]


@pytest.mark.parametrize("preprocess", ["auto", None])
@pytest.mark.parametrize("dtype", [">f8", ">f4", ">i4"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_big_endian_numbers_are_the_same_numbers(wrap, dtype, preprocess):
    X = rng.integers(0, 50, (20, 3))
    swapped = wrap(X.astype(dtype))
    channels = Encoder.learn(table := as_tabular(swapped), preprocess).apply(table, float)[0]
    np.testing.assert_array_equal(channels, Encoder.learn(X, preprocess).apply(X, float)[0])
    assert not pd.DataFrame(swapped).dtypes[0].isnative  # the user's own is untouched


@pytest.mark.parametrize("levels", [[1, 2, 3], ["2020-01-01", "2020-01-02", "2020-01-03"]])
def test_a_column_declared_as_categories_stays_so(levels):
    table = as_tabular(pd.DataFrame({"batch": pd.Categorical(levels * 5)}))
    assert Encoder.learn(table, "auto").columns[0].levels == tuple(map(str, levels))
