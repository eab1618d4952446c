import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.mark.slow
def test_compare_ends_with_the_command_that_trains_its_choice(melonnet):
    melonnet("sample diabetes")
    line = "compare diabetes.csv --target progression --hidden 2..4 --networks 1"
    printed = melonnet(line, "--report", "compare.html").out.splitlines()[-1].strip()
    assert re.fullmatch(
        r"melonnet fit diabetes.csv --target progression --hidden \d --solver adam --networks 1",
        printed,
    )
    assert Path("compare.html").read_text("utf-8").count('<svg class="plot"') == 2


def test_a_forecast_is_written_printed_and_drawn(melonnet):
    name, days = "<b>=load", pd.date_range("2024-01-01", periods=42)
    noise = np.random.default_rng(0).normal(0, 0.1, 84)
    table = pd.DataFrame({"site": ["007", "<i>"] * 42, "day": days.repeat(2)})
    table.assign(**{name: table.day.dt.day_of_week + noise}).to_csv("load.csv", index=False)
    line = "forecast load.csv --target 3 --horizon 2"
    assert "give --group site" in melonnet(line).err

    facts = melonnet(f"{line} --group site --out next.csv --report next.html --json").json
    written = pd.read_csv("next.csv")
    assert list(written) == [
        "day",
        "site",
        *(f"{k}_{name}" for k in ("predicted", "lower", "upper")),
    ]
    pd.testing.assert_frame_equal(written, pd.DataFrame(facts["forecast"]))
    assert list(written["site"]) == ["007", "007", "<i>", "<i>"]
    assert list(written.iloc[:, 2].round()) == [0, 1, 0, 1]
    assert " ".join(facts["by_step"][1]) == "step tests forecast last_value last_season mean"
    page = Path("next.html").read_text("utf-8")
    assert (page.count('<svg class="plot"'), "<b>" in page, "<i>" in page) == (6, False, False)

    assert "repeats every 7 steps" in melonnet(f"{line} --group site --out next.csv").out
    written.to_csv("mine.csv")
    assert "--force" in melonnet(f"{line} --group site --out mine.csv").err


def test_a_year_of_hourly_temperatures(melonnet, shared_data):
    path = shared_data / "wild" / "tokyo_temperature.csv"
    facts = melonnet("forecast --target 2 --horizon 24 --json", path).json
    assert (facts["seasons"], facts["beats_baselines"]) == ([24], True)
    assert facts["forecast"][0]["年月日時"] == "2018-01-01 01:00:00"


def test_optimize_reads_its_pairs(melonnet, houses):
    melonnet("fit houses.csv --target price --hidden 0 --solver lm --networks 1")
    best = melonnet("optimize houses.melon --maximize price --fix zone=A --range area=..100 --json")
    assert best.json["inputs"] == {"area": 100, "zone": "A"}
    assert best.json["predicted"]["price"] == pytest.approx(200_000, rel=1e-3)
    assert "can't be hit" in melonnet("optimize houses.melon --hit price=1").err
    for wrong in ("--hit price", "--minimize price --range area=5"):
        assert "takes the form" in melonnet(f"optimize houses.melon {wrong}").err


def test_compare_refuses_a_range_that_runs_backwards(melonnet, houses):
    assert "give --hidden 2..9;" in melonnet("compare houses.csv --target price --hidden 9..2").err
