"""The summary that says how far a row lies from the training rows."""

import numpy as np
import pandas as pd
import pytest

from melonnet.encoding.encoder import Encoder
from melonnet.engine.features import expanded
from melonnet.training.data import Dataset
from melonnet.training.examples import EncodedTable
from melonnet.training.leverage import learn_leverage


def learned(table, groups=None):
    encoder = Encoder.learn(table, "auto")
    leverage = learn_leverage(
        EncodedTable(encoder, Dataset(table, None, groups=groups)), len(table)
    )
    return leverage, lambda rows: encoder.apply(rows, np.float32)[0]


def flagged(table, new, groups=None):
    leverage, encode = learned(table, groups)
    return len(leverage.unlike_rows(encode(new))) / len(new)


def mixed(rng, rows):
    size = rng.lognormal(size=rows)
    return pd.DataFrame(
        {
            "size": size,
            "mass": np.where(rng.random(rows) < 0.1, np.nan, size * rng.uniform(1, 2, rows)),
            "count": rng.poisson(2, rows),
            "kind": rng.choice(list("abcdef"), rows, p=[0.5, 0.3, 0.1, 0.06, 0.03, 0.01]),
        }
    )


ORDINARY = {
    "uniform": lambda rng, rows: rng.uniform(-1, 1, (rows, 4)),
    "heavy tails": lambda rng, rows: rng.standard_t(3, (rows, 6)),
    "wide": lambda rng, rows: rng.normal(size=(rows, 120)).cumsum(axis=1),
    "mixed": mixed,
}


@pytest.mark.parametrize("rows", [60, 500])
@pytest.mark.parametrize("make", ORDINARY.values(), ids=ORDINARY)
def test_few_ordinary_rows_are_flagged(make, rows):
    rngs = map(np.random.default_rng, range(6))
    assert np.mean([flagged(make(rng, rows), make(rng, 500)) for rng in rngs]) <= 0.02


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("shape", [(30, 5), (60, 12)])
def test_a_short_skewed_table_flags_few_ordinary_rows_but_does_flag_a_wild_value(shape, sign):
    shares = []
    for rng in map(np.random.default_rng, range(16)):
        table, new = (sign * rng.lognormal(size=(rows, shape[1])) for rows in (shape[0], 400))
        new[0, 0] = sign * 100_000
        leverage, encode = learned(table)
        far = [cells.rows for cells in Encoder.learn(table, "auto").apply(new, np.float32)[1]]
        assert far[0][0] == 0
        shares.append(len(np.unique(np.hstack([*far, leverage.unlike_rows(encode(new))]))) / 400)
    assert np.mean(shares) <= 0.02


def test_a_column_whose_highest_level_repeats_has_no_tail():
    doses = np.tile([1.0, 3, 10, 30, 100], 4)[:, None]
    assert Encoder.learn(doses, "auto").columns[0].usual_range == (-48.5, 149.5)


def test_few_rows_of_new_groups_are_flagged():
    def athletes(rng, count):
        return rng.normal(size=(count, 4)).repeat(6, axis=0) + rng.normal(0, 0.01, (6 * count, 4))

    groups, rngs = np.arange(30).repeat(6), map(np.random.default_rng, range(8))
    assert np.mean([flagged(athletes(rng, 30), athletes(rng, 100), groups) for rng in rngs]) <= 0.02


@pytest.mark.slow
def test_few_rows_of_real_tables_are_flagged(shared_data):
    for folder in ("suite", "suite2"):
        for name in pd.read_csv(shared_data / folder / "suite.csv").iloc[:, 0]:
            path = shared_data / folder / f"{name.removesuffix('.csv')}.csv"
            table = pd.read_csv(path)
            shuffles = [table.sample(frac=1, random_state=seed)[:4000] for seed in range(5)]
            cut = int(0.7 * len(shuffles[0]))
            assert np.mean([flagged(rows[:cut], rows[cut:]) for rows in shuffles]) <= 0.02, name


@pytest.mark.parametrize("seed", range(4))
def test_unlike_rows_are_flagged(seed):
    rng = np.random.default_rng(seed)
    table, new = rng.uniform(-1, 1, (2, 300, 5))
    assert flagged(table, np.c_[rng.uniform(1.2, 1.9, 300), new[:, 1:]]) > 0.95

    pair = np.c_[table[:, :4], table[:, 0] + rng.normal(0, 0.1, 300)]
    far = rng.uniform(0.4, 1, 300)
    assert flagged(pair, np.c_[far, new[:, 1:4], -far]) > 0.95

    angles = rng.uniform(0, 2 * np.pi, 300)
    ring = np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.05, (300, 2))
    assert flagged(ring, 0.2 * new[:, :2]) > 0.95

    kinds = pd.DataFrame({"kind": ["mouse", "horse"] * 150, "mass": table[:, 0] + [2, 20] * 150})
    assert flagged(kinds, kinds.assign(kind=["horse", "mouse"] * 150)) == 1


def test_leverage_is_the_hat_matrix_of_a_linear_model_when_there_is_room_for_no_more():
    table, new = np.random.default_rng(0).normal(size=(2, 42, 20))
    new = new.clip(table.min(axis=0), table.max(axis=0))
    leverage, encode = learned(table)
    X, X_new = (np.c_[np.ones(42), rows] for rows in (table, new))
    expected = np.diag(X_new @ np.linalg.solve(X.T @ X, X_new.T))
    np.testing.assert_allclose(leverage(encode(new)), expected, rtol=0.02)


def second_moments(leverage):
    """What a reader of the model file could work out: ΦᵀΦ, and the function φ."""
    (weights, biases), (whitening, _) = (
        [part.astype(float) for part in layer] for layer in leverage.network.layers
    )

    def phi(channels):
        return np.tanh(expanded(leverage.network.features, channels) @ weights + biases)[:, :-1]

    return np.linalg.inv(whitening @ whitening.T)[:-1, :-1], phi


@pytest.mark.parametrize("shape", [(8, 2), (12, 30), (40, 3)])
def test_a_short_table_has_twice_as_many_rows_as_features(shape):
    table = np.random.default_rng(0).normal(size=shape)
    for rows in (table, np.tile(table, (5, 1))):
        assert len(second_moments(learned(rows)[0])[0]) <= shape[0] / 2


def test_the_only_row_with_some_value_cannot_be_read_back():
    table = np.random.default_rng(0).normal(size=(200, 3))
    table[1:, 0] = 0
    leverage, encode = learned(table)
    moments, phi = second_moments(leverage)
    # The second moments with the first column would be that row's features, were it among them.
    usual = phi(encode(table))[1]
    direction = np.zeros(len(moments))
    direction[:2] = -usual[1] / usual[0], 1
    recovered = moments @ direction
    secret = phi(encode(table))[0]
    assert abs(recovered[2:4]).max() < 0.01 * abs((secret @ direction) * secret[2:4]).max()


def test_a_table_that_hardly_varies_has_no_summary():
    assert learned(np.tile([[0.0, 1], [1, 0], [1, 1]], (20, 1)))[0] is None
    assert learned(np.ones((30, 2)))[0] is None
