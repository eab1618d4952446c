"""A row or a few skip pandas. They must come out as they do within a long table."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor
from melonnet.encoding.encoder import Encoder
from melonnet.errors import MelonError

ROWS = 120
CELLS = [
    None, np.nan, pd.NA, pd.NaT, True, np.True_, 0, 1, 3, 3.0, 2.5, np.float32(0.1), np.int8(2),
    -1, -9999, 1e9, np.inf, 10**400, "", "3", "2.5", "red", "RED", " red ", "NA", "na", "?",
    "mauve", "true", "2024-03-01", dt.datetime(2024, 3, 1), dt.timedelta(seconds=2),
    np.timedelta64(2, "D"),
]  # fmt: skip


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    size = rng.uniform(0, 5, ROWS)
    return pd.DataFrame(
        {
            "size": size,
            "gappy": np.where(size > 4, np.nan, size),
            "coded": np.where(size > 4, -9999, size),
            "constant": 3,
            "flag": size > 2,
            "colour": rng.choice(["red", "Blue", "blue", "NA"], ROWS),
            "patchy": rng.choice(np.array(["red", "green", None]), ROWS),
            "zone": pd.Categorical(rng.choice([1, 3, -1], ROWS)),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D"),
            "empty": np.nan,
        }
    )


def outcome(encoder, frame):
    try:
        channels, unusual_cells = encoder.apply(frame, "f8")
    except (MelonError, TypeError) as error:
        return type(error)
    return channels[0].tobytes(), [unusual.kind for unusual in unusual_cells]


@pytest.mark.slow
@pytest.mark.parametrize("missing", [None, ("-1", "green")])
def test_any_cell_in_any_column_is_read_as_in_a_long_table(table, missing):
    for name in table:
        encoder = Encoder.learn(table[[name]], "auto", missing=missing)
        for cell in CELLS:
            one, many = (pd.DataFrame({name: [cell] * n}, dtype=object) for n in (1, ROWS))
            expected = outcome(encoder, many)
            assert outcome(encoder, one) == expected, (name, cell)
            if (usual := encoder.usual_row({name: cell})) is not None:
                assert (usual.tobytes(), []) == expected, (name, cell)


@pytest.fixture(scope="module")
def model(table):
    X = table.drop(columns=["day", "empty"])
    model = MLPRegressor(hidden_layer_sizes=4, max_iter=3, n_networks=2, missing=[-9999])
    return model.fit(X, table["size"])


@pytest.mark.slow
def test_a_row_may_be_a_dict_a_list_of_one_or_a_frame(table, model):
    expected = model.predict(table)
    for at, row in enumerate(table.head(8).to_dict("records")):
        shouted = {name.upper(): cell for name, cell in row.items()}
        for X in (row, [row], shouted, table.iloc[[at]], table.iloc[[at], ::-1]):
            assert model.predict(X) == pytest.approx(expected[[at]], rel=1e-5)
    assert model.predict(table.head(8).to_dict("list")) == pytest.approx(expected[:8], rel=1e-5)
    assert model.model_.encoder.usual_row(table.head(1).assign(coded=1.0)) is not None


def test_an_odd_row_is_still_warned_of_or_refused(table, model):
    row = table.head(1).to_dict("records")[0]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(row | {"colour": "mauve"})
    assert "mauve" in str(caught[0].message)
    with pytest.raises(MelonError, match="lacks the model's column 'gappy'"):
        model.predict({name: cell for name, cell in row.items() if name != "gappy"})
    with pytest.raises(MelonError, match="More than one column"):
        model.predict(table.head(1)[[*table, "size"]])
    with pytest.raises(MelonError, match="differ in length"):
        model.predict({"size": [1, 2], "gappy": [1]})
