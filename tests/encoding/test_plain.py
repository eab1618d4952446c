"""Scaling the plain numbers together gives what taking each column alone does."""

import numpy as np
import pandas as pd
import pytest

from melonnet.encoding.encoder import Encoder
from melonnet.encoding.plain import PlainNumbers


def table(rng, rows, is_mixed):
    frame = pd.DataFrame(rng.normal(size=(rows, 12))).add_prefix("x")
    frame = frame.assign(count=rng.integers(9, size=rows), narrow=frame.x0.astype("f4"), same=1.5)
    frame.loc[::7, "x1"], frame.loc[::9, "x2"] = np.nan, -9999
    days = np.datetime64("2020-01-01") + rng.integers(2000, size=rows)
    mixed = pd.DataFrame({"day": days, "kind": rng.choice(["a", "b"], rows)})
    return pd.concat([mixed, frame], axis=1) if is_mixed else frame


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("rows", [1, 60, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_channels_oddities_and_ranges_are_the_same(seed, rows, is_mixed, monkeypatch):
    rng = np.random.default_rng(seed)
    encoder, new = Encoder.learn(table(rng, 400, is_mixed), "auto"), table(rng, rows, is_mixed)
    for name, cell in [("x3", np.nan), ("x4", 1e300), ("x5", -9999), ("same", 2)][: 2 * seed]:
        new.loc[rows - 1, name] = cell
    new = new[rng.permutation(new.columns)] if seed else new

    def results():
        channels, unusual_cells = encoder.apply(new, "f4")
        return (
            channels,
            [each.describe() for each in unusual_cells],
            encoder.covering(new, True).columns,
        )

    channels, *rest = results()
    monkeypatch.setattr(PlainNumbers, "values", lambda *_: None)
    expected, *expected_rest = results()
    np.testing.assert_array_equal(channels, expected)
    assert rest == expected_rest
