"""Codes for no value, and blanks where a model doesn't expect them."""

import numpy as np
import pandas as pd
import pytest

from melonnet.training.stream import blocks
from melonnet.workflow import survey

QUICK = "--hidden 0 --networks 1 --epochs 40 --rate 0.05 --jobs 1"


@pytest.fixture
def air(melonnet):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(20, 60, (600, 2)).round(2), columns=["a", "b"])
    return table.assign(y=(table.a + rng.normal(0, 1, 600)).round(2))


@pytest.mark.slow
@pytest.mark.parametrize("stream", ["", "--stream"])
def test_a_coded_target_is_neither_learned_nor_scored(melonnet, air, stream, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 300)
    monkeypatch.setattr(survey, "MAX_CLASSES", 10)
    air.loc[::10, "y"] = air.loc[5::10, "b"] = -9999
    air.to_csv("t.csv", index=False)
    result = melonnet(f"fit t.csv --target y --json {QUICK} {stream}")
    assert "Left out 60 rows where 'y' holds a code" in result.err
    assert "'b'" in result.err
    assert result.json["rows"] == 540
    assert result.json["test"]["scores"]["y"]["rmse"]["value"] < 2
    assert melonnet("evaluate t.melon t.csv --json").json["rows"] == 540
    assert melonnet(f"fit t.csv --target y --json {QUICK} --missing none").json["rows"] == 600


def test_a_stated_code_is_remembered_and_a_real_value_is_kept(melonnet, air):
    air.assign(
        a=air.a.mask(air.index < 9, 40), y=(air.y * 20).round().mask(air.index == 0, 999)
    ).to_csv("t.csv", index=False)
    assert melonnet(f"fit t.csv --target y --json {QUICK} --missing 40").json["rows"] == 600
    pd.DataFrame({"a": [40, None], "b": 30}).to_csv("new.csv", index=False)
    assert melonnet("predict t.melon new.csv").table["predicted_y"].nunique() == 1


def test_a_code_among_class_numbers_is_no_class(melonnet, air):
    air.assign(y=(air.y // 15).mask(air.index < 30, -9999)).to_csv("t.csv", index=False)
    assert "-9999" not in map(str, melonnet(f"fit t.csv --target y --json {QUICK}").json["classes"])


def test_a_row_is_flagged_for_what_training_never_showed(melonnet, air):
    air.assign(room=25, remark=None).to_csv("t.csv", index=False)
    new = air[:3].assign(a=[30, None, 30], room=[25, 25, 900])
    new.to_csv("short.csv", index=False)
    new.assign(remark="leaky").to_csv("worded.csv", index=False)
    assert melonnet(f"fit t.csv --target y {QUICK} --test worded.csv").code == 0
    short, worded = (melonnet(f"predict t.melon {name}.csv") for name in ("short", "worded"))
    assert list(short.table["warning"]) == ["", "blank: a", "never varied: room"]
    assert "1 row has no value of 'a'" in short.err
    assert list(short.table["predicted_y"]) == list(worded.table["predicted_y"])
