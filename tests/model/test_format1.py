"""Models saved in format 1, from generated rows, must open for ever. Never remake these files."""

from pathlib import Path

import pandas as pd
import pytest

from melonnet import load
from melonnet.cli import main

FOLDER = Path(__file__).with_name("format1")


@pytest.mark.parametrize(("name", "options"), [("sugar", ["--interval", "0.9"]), ("grade", [])])
def test_predictions_are_as_they_were(name, options, tmp_path):
    model, out = FOLDER / f"{name}.melon", tmp_path / "out.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(model), str(FOLDER / "rows.csv"), "--out", str(out), *options])
    now, then = (pd.read_csv(path, keep_default_na=False) for path in (out, FOLDER / f"{name}.csv"))
    pd.testing.assert_frame_equal(now, then, atol=1e-5)


def test_settings_and_history_are_whole():
    model = load(FOLDER / "sugar.melon")
    assert (model.hidden_layer_sizes, model.n_networks, model.max_iter) == ((4,), 2, 30)
    assert list(model.feature_names_in_) == ["weight", "纹理", "fresh", "picked"]
    assert model.history_["kept"].sum() == 2
    assert model.model_.baseline is not None
