"""Which numbers are taken for codes that mean no value."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet.encoding.encoder import Encoder
from melonnet.encoding.missing import find_codes

rng = np.random.default_rng(0)
READINGS, SIGNED = rng.uniform(20, 60, 200), rng.uniform(-20, 40, 200)


def beside(values, *repeats):
    return np.concatenate([values, *([value] * count for value, count in repeats)])


@pytest.mark.parametrize("count", [2, 10, 50])
@pytest.mark.parametrize("code", [-9999, -999.9, -999.25, -200, -99, -32768, 999, 99999, 1e30])
@pytest.mark.parametrize("values", [READINGS, SIGNED], ids=["positive", "signed"])
def test_a_code_far_from_the_rest_is_found(values, code, count):
    assert find_codes(beside(values, (code, count), (np.nan, 3))) == (code,)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (beside(1000 * READINGS, (-999, 1)), [-999]),
        (beside(READINGS, (-200, 1)), [-200]),
        (beside(READINGS, (-9999, 4), (-8888, 3), (9999, 2)), [-9999, -8888, 9999]),
        (beside(READINGS, (997, 1), (998, 3), (999, 9)), [997, 998, 999]),
        (beside(rng.integers(1, 6, 200), (99, 40)), [99]),
        (beside(np.tile([1.0, 2, 3, 4, 5], 40), (-200, 9)), [-200]),
        (beside(np.tile([0.0, 5, 25], 60), (-888, 9)), [-888]),
        (beside(rng.integers(0, 27, 20), (999, 400)), [999]),
        (np.full(9, -9999.0), [-9999]),
    ],
)
def test_single_several_and_commonest_codes(values, codes):
    assert list(find_codes(values)) == codes


INNOCENT = {
    "zeros": beside(READINGS + 1000, (0, 30)),
    "minus one": beside(READINGS + 1000, (-1, 30)),
    "a cap": rng.lognormal(6, 1, 300).clip(max=999),
    "a distant cap": beside(rng.uniform(0, 40_000, 200), (99999, 9)),
    "a floor": rng.normal(-80, 15, 300).clip(-100),
    "design levels": np.tile([-200.0, 0, 50], 9),
    "an unbalanced design": beside([], (-500, 6), (0, 90), (5, 60), (25, 44)),
    "a high level": np.tile([0.0, 1, 10, 999], 9),
    "a fee or none": beside(np.zeros(90), (-200, 10)),
    "one large value": beside(READINGS, (9999, 1)),
    "large values": beside(READINGS, (5000, 3), (888, 3)),
    "one large loss": beside(SIGNED, (-500, 1)),
    "a real 999": np.tile(np.arange(1.0, 1000), 2),
    "prices": beside(rng.choice([9.0, 19, 29, 49, 79, 99], 200), (999, 5)),
    "round sums": beside(100.0 * rng.integers(0, 20, 200), (-5000, 3)),
    "two rows": np.array([1.0, 999]),
    "blank": np.full(3, np.nan),
}


@pytest.mark.parametrize("values", INNOCENT.values(), ids=INNOCENT)
def test_real_values_are_left_alone(values):
    assert find_codes(values) == ()


@pytest.mark.slow
@given(st.integers(0, 2**31), st.floats(-1, 5), st.floats(-3, 3), st.integers(30, 400))
def test_rounded_measurements_hold_no_codes(seed, magnitude, shift, rows):
    values = np.random.default_rng(seed).normal(shift, size=rows) * 10**magnitude
    assert find_codes(values.round()) == ()


@given(st.integers(0, 2**31), st.integers(3, 8), st.integers(20, 400))
def test_designs_hold_no_codes_however_unbalanced(seed, count, rows):
    rng = np.random.default_rng(seed)
    levels = rng.choice([-1000.0, -500, -200, -100, -20, 0, 2.5, 10, 25, 75], count, replace=False)
    assert find_codes(rng.choice(levels, rows, p=rng.dirichlet(np.ones(count)))) == ()


def test_a_code_of_the_table_is_one_in_every_column_that_it_cannot_belong_to():
    table = pd.DataFrame(
        {
            "gas": beside(READINGS, (-200, 9)),
            "sensor": beside(40 * READINGS, (-200, 9)),
            "clean": beside(READINGS, (30, 9)),
            "height": beside(20 * SIGNED, (-200, 9)),
        }
    )
    encoder = Encoder.learn(table, "auto")
    assert [c.missing for c in encoder.columns] == [(-200,), (-200,), (-200,), ()]
    assert [c.gaps for c in encoder.columns] == [9, 9, 0, 0]
    (note,) = encoder.describe_codes([table])
    assert "'gas', 'sensor', -200" in note
    assert Encoder.learn(table[["sensor"]], "auto").codes == ()


def test_a_code_is_known_in_either_precision():
    values = beside(READINGS, (-999.9, 5))[:, None]
    for trained, new in [(np.float32, np.float64), (np.float64, np.float32)]:
        encoder = Encoder.learn(values.astype(trained), "auto")
        assert np.isnan(encoder.apply(values.astype(new), float)[0]).sum() == 5


def test_a_samples_codes_stay_out_of_the_whole_tables_tallies():
    table = rng.permutation(beside(READINGS, (-9999, 40)))[:, None]
    (column,) = Encoder.learn(table[:50], "auto").tallied(np.split(table, 4)).columns
    assert (column.gaps, column.least, column.most) == (40, READINGS.min(), READINGS.max())
    assert column.scale == pytest.approx(READINGS.std())


def test_no_column_of_the_suites_holds_a_code(shared_data):
    paths = sorted(shared_data.glob("suite*/*.csv"))
    assert len(paths) > 20
    for path in paths:
        for name, cells in pd.read_csv(path).select_dtypes("number").items():
            assert find_codes(cells.to_numpy(float)) == (), (path.name, name)
