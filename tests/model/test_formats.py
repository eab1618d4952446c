"""Models saved in each format, from generated rows, must open for ever. Never remake the files."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import explain, load
from melonnet.cli import main

HERE, INTERVAL = Path(__file__).parent, ["--interval", "0.9"]


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("format1/sugar", "rows.csv", INTERVAL),
        ("format1/grade", "rows.csv", []),
        ("format2/sugar", "rows.csv", INTERVAL),  # on a log scale
        ("format2/spread", "rows.csv", INTERVAL),  # with a floor, and widths that follow the row
        ("format2/grade", "rows.csv", []),
        ("format2/step", "rows.csv", []),  # a perceptron
        ("format2/design", "runs.csv", INTERVAL),  # a quadratic surface
        ("format3/fields", "rows.csv", INTERVAL),  # with a fallback for new groups
        ("format3/drift", "rows.csv", INTERVAL),  # with intervals that widen past the last date
        ("format3/targets", "rows.csv", INTERVAL),  # two targets, trained apart
        ("format3/scales", "rows.csv", INTERVAL),  # two targets, of which one is on a log scale
        ("format3/costs", "rows.csv", []),
    ],
)
def test_predictions_are_as_they_were(name, rows, options, tmp_path):
    model, out = HERE / f"{name}.melon", tmp_path / "out.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(model), str(model.with_name(rows)), "--out", str(out), *options])
    now, then = (pd.read_csv(path, keep_default_na=False) for path in (out, HERE / f"{name}.csv"))
    pd.testing.assert_frame_equal(now, then, atol=1e-5)


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_settings_and_history_are_whole(folder):
    model = load(HERE / folder / "sugar.melon")
    assert (model.hidden_layer_sizes, model.n_networks, model.max_iter) == ((4,), 2, 30)
    assert list(model.feature_names_in_) == ["weight", "纹理", "fresh", "picked"]
    assert model.history_["kept"].sum() == 2
    assert model.model_.baseline is not None


def test_what_format_2_added_is_whole():
    sugar, grade, design = (
        load(HERE / "format2" / f"{name}.melon").model_ for name in ("sugar", "grade", "design")
    )
    assert (sugar.source.group, sugar.source.time) == ("batch", "picked")
    assert sugar.encoder.columns[0].missing == (-9999,)
    assert len(grade.main_member.history.search) and design.surface and design.domain


def test_what_format_3_added_is_whole():
    fields, drift, targets, scales, costs = (
        load(HERE / "format3" / f"{name}.melon").model_
        for name in ("fields", "drift", "targets", "scales", "costs")
    )
    assert [fallback.column for fallback in fields.fallbacks] == ["field"]
    assert fields.leverage and len(drift.drifts) == 1
    assert {member.targets for member in targets.members} == {(0,), (1,)}
    assert scales.target.log.linear == (1,)
    assert scales.encoder.columns[1].aliases == (("F03.", "F03"),)
    assert costs.target.costs == (1, 8)


def test_a_model_of_format_3_keeps_the_reference_for_its_explanations():
    model = load(HERE / "format3" / "fields.melon")
    rows = pd.read_csv(HERE / "format3" / "rows.csv")
    effects = explain(model, rows.tail(1)).filter(like="effect_")
    np.testing.assert_allclose(effects, [[0.909729, 0.608026, 1.264613]], atol=1e-4)


def test_a_pickle_of_format_2_opens():
    model = pickle.loads((HERE / "format2" / "warm.pickle").read_bytes())
    predicted = model.predict(pd.read_csv(HERE / "format2" / "runs.csv"))
    np.testing.assert_allclose(predicted, [8.131778, 8.123356, 8.142892, 8.157237], atol=1e-5)


def test_a_pickle_of_format_3_opens():
    model = pickle.loads((HERE / "format3" / "warm.pickle").read_bytes())
    rows = pd.read_csv(HERE / "format3" / "rows.csv")[["weight", "纹理"]].tail(3)
    np.testing.assert_allclose(model.predict(rows), [13.247033, 11.32333, 13.331254], atol=1e-5)
