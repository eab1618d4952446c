"""Telling codes for no value from real values, by where they occur."""

import numpy as np
import pandas as pd
import pytest

from melonnet.encoding.encoder import Encoder
from melonnet.planning.settings import Settings
from melonnet.training.columns import find_target_codes
from melonnet.training.data import Dataset
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.scratch import Here

ROWS = 400


def inputs(rng):
    return pd.DataFrame(
        {
            "row": np.arange(ROWS),
            "day": pd.date_range("2023-01-05", periods=ROWS).strftime("%Y-%m-%d"),
            "dose": rng.uniform(0, 10, ROWS),
            "heat": 15 + 10 * np.sin(np.arange(ROWS) / 58) + rng.normal(size=ROWS),
            "wind": rng.uniform(0, 10, ROWS),
            "tier": rng.choice(["basic", "plus", "pro", "max"], ROWS, p=[0.5, 0.3, 0.1, 0.1]),
        }
    )


def at_random(X, rng):
    return rng.random(ROWS) < 0.08


def in_a_run(X, rng):
    return X["row"].between(60, 110)


REAL = {
    "a low input": (-100, lambda X, rng: X["dose"] < 1.5),
    "a low input, mostly": (-100, lambda X, rng: (X["dose"] < 2) & (rng.random(ROWS) < 0.8)),
    "a band": (-100, lambda X, rng: X["dose"].between(4, 5)),
    "two inputs": (-100, lambda X, rng: X["dose"] + X["wind"] < 6),
    "a tier": (99, lambda X, rng: X["tier"] == "max"),
    "any far number": (4250, lambda X, rng: X["tier"].isin(["pro", "max"])),
    "the first of the month": (-500, lambda X, rng: X["day"].str.endswith("-01")),
    "the month's end": (-500, lambda X, rng: pd.to_datetime(X["day"]).dt.is_month_end),
    "Sundays": (-200, lambda X, rng: pd.to_datetime(X["day"]).dt.day_of_week == 6),
}
CODES = {
    "nines at random": (9999, at_random),
    "a round number at random": (-200, at_random),
    "any far number at random": (4250, at_random),
    "negative nines in a run": (-9999, in_a_run),
    "a run at the season's peak": (-200, in_a_run),
    "negative nines for a low input": (-999, lambda X, rng: X["dose"] < 1.5),
    "a little likelier in wind": (999, lambda X, rng: rng.random(ROWS) < X["wind"] / 50),
}


def codes_found(seed, value, where):
    """Whether `value` is a code in a target, and in an input."""
    rng = np.random.default_rng(seed)
    X = inputs(rng)
    y = pd.Series(rng.uniform(5, 20, ROWS)).mask(where(X, rng), value)
    in_target = find_target_codes(Settings(), Dataset(X, y)) == ((value,),)
    return in_target, value in Encoder.learn(X.assign(y=y), "auto").columns[-1].missing


@pytest.mark.slow
@pytest.mark.parametrize(("value", "where"), REAL.values(), ids=REAL)
def test_a_value_that_the_inputs_or_the_calendar_predict_is_real(value, where):
    assert {codes_found(seed, value, where) for seed in range(4)} == {(False, False)}


@pytest.mark.parametrize(("value", "where"), CODES.values(), ids=CODES)
def test_any_other_is_a_code(value, where):
    assert {codes_found(seed, value, where) for seed in range(4)} == {(True, True)}


@pytest.mark.parametrize("other", [-200, -9999])
def test_a_code_in_another_column_of_the_same_rows_confirms_it(other):
    rng = np.random.default_rng(0)
    X = inputs(rng)
    is_off = X["tier"] == "max"
    y = pd.Series(rng.uniform(5, 20, ROWS)).mask(is_off, -200)
    together = X.assign(wind=X["wind"].mask(is_off, other))
    assert find_target_codes(Settings(), Dataset(together, y)) == ((-200,),)
    apart = X.assign(wind=X["wind"].mask(at_random(X, rng), -9999))
    assert find_target_codes(Settings(), Dataset(apart, y)) == ()


def test_gaps_in_another_column_predict_nothing():
    rng = np.random.default_rng(0)
    X = inputs(rng)
    is_off = at_random(X, rng)
    X = X.assign(wind=X["wind"].mask(is_off), tier=X["tier"].mask(is_off))
    y = pd.Series(rng.uniform(5, 20, ROWS)).mask(is_off, 999)
    assert find_target_codes(Settings(), Dataset(X, y)) == ((999,),)


@pytest.mark.parametrize(
    ("case", "codes"), [(REAL["a tier"], ()), (CODES["nines at random"], ((9999,),))]
)
def test_a_stream_decides_as_a_table_in_memory_does(case, codes):
    rng = np.random.default_rng(0)
    X, (value, where) = inputs(rng), case
    rows = Dataset(
        X,
        pd.DataFrame({"y": rng.uniform(5, 20, ROWS)}).mask(
            pd.DataFrame({"y": where(X, rng)}), value
        ),
    )
    stream = Stream.of(Here.of(np.arange(ROWS).reshape(4, 100)).map(rows.take), room=150)
    assert find_target_codes(Settings(), stream) == codes
