import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor, load, read_table

QUICK = "--hidden 8 --networks 2 --epochs 30 --jobs 1"


@pytest.fixture
def model(melonnet, houses):
    assert melonnet(f"fit houses.csv --target price {QUICK}").code == 0
    return load("houses.melon")


@pytest.mark.parametrize("out", ["p.csv", "p.xlsx", "p.parquet"])
def test_predictions_are_the_estimators(melonnet, houses, model, out):
    assert melonnet(f"predict houses.melon houses.csv --interval 0.9 --out {out}").code == 0
    written = read_table(out)
    np.testing.assert_allclose(written["predicted_price"], model.predict(houses), rtol=1e-12)
    np.testing.assert_allclose(
        written["upper_price"], model.predict_interval(houses)[1], rtol=1e-12
    )


def test_cells_come_back_as_they_were_and_odd_rows_are_flagged(melonnet, model):
    Path("new.csv").write_text("note;zone;area\n007; c;100,50\nb;;100,50\nc;Z;1\nd;A;20000\n")
    result = melonnet("predict houses.melon new.csv")
    assert list(result.table.iloc[0, :3]) == ["007", " c", "100,50"]
    assert list(result.table["warning"]) == [
        "",
        "blank: zone",
        "unseen category: zone",
        "out of range: area",
    ]
    expected = model.predict(pd.DataFrame({"area": [100.5], "zone": ["C"]}))[0]
    assert float(result.table["predicted_price"][0]) == pytest.approx(expected)
    assert "1 row has a category of 'zone'" in result.err


def test_one_row_with_a_blank_category(melonnet, model):
    Path("one.csv").write_text("area,zone\n100,\n")
    assert 1e5 < float(melonnet("predict houses.melon one.csv").table["predicted_price"][0]) < 4e5


def test_a_missing_column_is_named_and_the_earlier_output_kept(melonnet, model):
    Path("new.csv").write_text("area,price\n100,5\n")
    Path("out.csv").write_text("earlier")
    result = melonnet("predict houses.melon new.csv --out out.csv --force")
    assert result.code == 1
    assert "new.csv lacks the model's column 'zone'" in result.err
    assert Path("out.csv").read_text() == "earlier"


def test_predicting_an_earlier_output_repeats_no_name(melonnet, model):
    melonnet("predict houses.melon houses.csv --out first.csv")
    again = melonnet("predict houses.melon first.csv").table
    assert list(again["predicted_price (2)"]) == list(again["predicted_price"])


@pytest.mark.parametrize("order", [["price", "area", "zone"], ["area", "price", "zone"]])
def test_files_without_a_header_may_lack_the_target(melonnet, houses, order):
    houses[order].to_csv("bare.csv", index=False, header=False)
    houses[["area", "zone"]].to_csv("new.csv", index=False, header=False)
    assert melonnet(f"fit bare.csv --target {order.index('price') + 1} {QUICK}").code == 0
    whole, short = (melonnet(f"predict bare.melon {name}.csv").table for name in ("bare", "new"))
    assert list(short.iloc[:, -2]) == list(whole.iloc[:, -2])


def test_a_model_fitted_on_an_array_takes_a_file(melonnet, houses):
    model = MLPRegressor((4,), max_iter=3).fit(houses[["area"]].to_numpy(), houses["price"])
    model.save("array.melon")
    houses[["area"]].to_csv("new.csv", index=False)
    predicted = melonnet("predict array.melon new.csv").table["predicted_price"].astype(float)
    np.testing.assert_allclose(predicted, model.predict(houses[["area"]].to_numpy()))


def test_names_do_not_act_on_the_terminal(melonnet, houses):
    hostile = houses.rename(columns={"area": "\x1b[2J[bold]area"}).replace({"A": "\x1b]0;x\x07"})
    hostile.to_csv("t.csv", index=False)
    for line in (
        f"fit t.csv --target 1 {QUICK}",
        "inspect t.csv",
        "inspect t.melon",
        "predict t.melon t.csv",
    ):
        result = melonnet(line)
        assert "[bold]area" in result.out
        assert "\x1b" not in result.out + result.err


def run(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | environment
    )


LISTS_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from melonnet.cli import main
main()
"""


@pytest.mark.slow
def test_later_processes_compile_nothing_and_import_little(melonnet, model):
    fit = run(LISTS_IMPORTS, *f"fit houses.csv --target price {QUICK}".split())
    predict = run(LISTS_IMPORTS, "predict", "houses.melon", "houses.csv", "--out", "p.csv")
    assert "Compiling" not in fit.stderr + predict.stderr
    assert not {"sklearn", "matplotlib", "scipy.optimize"} & set(predict.stdout.split())
    assert not {"numpy", "rich"} & set(run(LISTS_IMPORTS, "--help").stdout.split())


@pytest.mark.slow
def test_with_nowhere_to_cache_it_compiles_and_says_so(melonnet, houses, model):
    unwritable = (
        "import tempfile\ndef refuse(**_): raise PermissionError\ntempfile.TemporaryFile = refuse"
    )
    result = run(
        unwritable + LISTS_IMPORTS, "predict", "houses.melon", "houses.csv", "--out", "p.csv"
    )
    assert "Compiling" in result.stderr
    np.testing.assert_allclose(read_table("p.csv")["predicted_price"], model.predict(houses))


def test_a_subtotal_keeps_its_place_and_gets_no_prediction(melonnet, houses, model):
    parts = []
    for zone, rows in houses[:30].groupby("zone"):
        parts += [rows, rows[["area", "price"]].sum().to_frame().T.assign(zone=f"{zone} Total")]
    total = houses[:30][["area", "price"]].sum().to_frame().T.assign(zone="Total")
    pd.concat([*parts, total])[["zone", "area", "price"]].to_csv("report.csv", index=False)
    rows = melonnet("predict houses.melon report.csv --interval 0.9").table
    is_total = rows["zone"].str.endswith("Total")
    assert (len(rows), is_total.sum()) == (34, 4)
    assert list(rows["predicted_price"] == "") == list(is_total)
    assert list(rows["warning"].str.startswith("subtotal")) == list(is_total)
    expected = model.predict(houses)[pd.concat(parts[::2]).index]
    np.testing.assert_allclose(rows["predicted_price"][~is_total].astype(float), expected)


@pytest.mark.parametrize(("rows", "is_rough"), [(25, True), (200, False)])
def test_intervals_from_few_rows_are_called_rough(melonnet, houses, rows, is_rough):
    houses[:rows].to_csv("few.csv", index=False)
    melonnet("fit few.csv --target price --hidden 2 --epochs 20")
    told = melonnet("predict few.melon few.csv --interval 0.9 --out p.csv").err
    assert (f"only {rows} held-out errors" in told) == is_rough
