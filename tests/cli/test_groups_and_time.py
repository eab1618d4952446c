"""Tables that would flatter a score of random rows, each beside an innocent one that is like it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet.training.stream import blocks
from melonnet.workflow import survey

QUICK = "--hidden 32 --networks 1 --epochs 60 --jobs 1"
MEMORISE = f"{QUICK} --no-early-stopping --dropout 0"


@pytest.fixture
def fit(melonnet):
    def run(table, options=QUICK):
        table.to_csv("t.csv", index=False)
        return melonnet(f"fit t.csv --target y --json {options}")

    return run


@pytest.fixture(params=["", "--stream"])
def streamed_or_not(request, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 300)
    monkeypatch.setattr(survey, "MAX_CLASSES", 10)  # or the sample would take every target
    return request.param


def value(test, measure):
    return test["scores"]["y"][measure]["value"]


def visits(patients=60, each=10):
    """Similar rows for each patient, whose diagnosis is the toss of a coin."""
    rng, who = np.random.default_rng(0), np.repeat(np.arange(patients), each)
    signs = rng.normal(size=(patients, 8))[who] + rng.normal(0, 0.05, (len(who), 8))
    y = rng.choice(["ill", "well"], patients)[who]
    return pd.DataFrame(signs.round(4)).add_prefix("x").assign(patient_id=who + 100, y=y)


def walk(days=600, seed=0):
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2020-01-01", periods=days)
    return pd.DataFrame(
        {"date": dates, "x": rng.normal(size=days), "y": rng.normal(size=days).cumsum()}
    )


def shops(count=5, days=120):
    tables = [walk(days, seed).assign(shop_id=f"S{seed}") for seed in range(count)]
    return pd.concat([each.assign(y=each.y + 30 * at) for at, each in enumerate(tables)])


@pytest.mark.slow
def test_patients_are_held_out_whole(fit, streamed_or_not):
    result = fit(visits(100, 6), f"{MEMORISE} {streamed_or_not}")
    new, (known, kept) = result.json["test"], result.json["other_tests"]
    assert kept["option"] == {"keep": "patient_id"}
    assert (new["split"], known["split"], new["column"]) == ("groups", "random", "patient_id")
    assert value(new, "accuracy") < 0.75 < 0.9 < value(known, "accuracy")
    accuracy = new["scores"]["y"]["accuracy"]
    assert accuracy["high"] - accuracy["low"] > 0.15  # of 100 patients, not 600 rows
    assert list(result.json["left_out"]) == ["patient_id"]
    assert "'patient_id' is taken to mark 100 groups" in result.err


def test_a_real_sign_is_found_in_new_patients_and_one_score_is_enough(melonnet):
    table = visits()
    table.assign(y=table.x0 + table.x1 / 2).to_csv("t.csv", index=False)
    out = melonnet("fit t.csv --target y --hidden 0 --networks 1 --rate 0.1").out
    assert "each 'patient_id' held out whole" in out
    assert float(out.split("R²")[1].lstrip(" >").split()[0]) > 0.99
    assert out.count("Scored on") == 1


def test_a_score_that_differs_is_shown_after_the_leading_one(melonnet):
    visits().to_csv("t.csv", index=False)
    leading, table = melonnet(f"fit t.csv --target y {MEMORISE}").out.split("If new rows are")
    assert "held out whole" in leading
    assert table.index("of a new 'patient_id'") < table.index("of a known 'patient_id'")


@pytest.mark.slow
def test_the_user_has_the_last_word(fit):
    table = visits().rename(columns={"patient_id": "k"}).assign(y=lambda t: t.x0)
    stated = fit(table, f"{QUICK} --group K --test-fraction 0.5").json
    assert (stated["test"]["split"], stated["test"]["rows"]) == ("groups", 300)
    plain = fit(visits(), f"{QUICK} --split random --keep patient_id").json
    assert (plain["test"]["split"], plain["other_tests"], plain["left_out"]) == ("random", [], {})
    steps = walk(100).assign(date=np.arange(100)[::-1] * 0.5)
    assert fit(steps, f"{QUICK} --time date --scored s.csv").json["test"]["split"] == "later"
    assert pd.read_csv("s.csv")["date"].min() == 40


@pytest.mark.slow
def test_copied_rows_are_held_out_together(fit, streamed_or_not):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 10))).assign(y=np.arange(300) < 30)
    table = pd.concat([table, *[table[:30]] * 8]).add_prefix("x").rename(columns={"xy": "y"})
    test = fit(table, f"{MEMORISE} {streamed_or_not}").json["test"]
    assert value(test, "auc") < 0.8
    assert test["repeated_rows"] == 0


def test_a_full_grid_is_split_by_row(fit):
    rng, cell = np.random.default_rng(0), np.arange(240) % 24
    y = rng.choice(["pass", "fail"], 24)[cell]
    grid = pd.DataFrame({"a": cell % 2, "b": cell // 2 % 3, "c": cell // 6, "y": y})
    result = fit(grid, "--networks 1 --hidden 32 --solver lbfgs").json
    assert (result["test"]["split"], result["other_tests"]) == ("random", [])
    assert value(result["test"], "accuracy") > 0.9


def test_a_random_walk_is_scored_on_its_latest_dates(fit, streamed_or_not):
    result = fit(
        walk().sample(frac=1, random_state=0), f"{MEMORISE} {streamed_or_not} --scored s.csv"
    )
    later, (between,) = result.json["test"], result.json["other_tests"]
    assert value(later, "r2") < 0.3 < 0.7 < value(between, "r2")
    assert pd.read_csv("s.csv")["date"].min() > "2021-03"
    assert "'date' is taken for when each row was observed" in result.err


@pytest.mark.slow
def test_a_target_unrelated_to_its_date_keeps_its_score(fit):
    table = walk()
    table["y"] = table.x + np.random.default_rng(1).normal(0, 0.3, 600)
    result = fit(table, "--jobs 1").json
    later, (between,) = result["test"], result["other_tests"]
    assert value(between, "r2") - 0.07 < value(later, "r2")
    assert value(later, "rmse") < 0.36  # the noise is 0.3


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--split ordered"])
def test_shops_stay_inputs_and_are_scored_on_later_dates_in_any_order(fit, options):
    table = shops()
    table.insert(0, "review", pd.Timestamp("2030-01-01") - (table.date - table.date.min()))
    for rows in (table, table.sort_values("date"), table[::-1]):
        result = fit(rows, f"--hidden 0 --networks 1 --epochs 5 {options} --scored s.csv").json
        assert (result["test"]["column"], result["left_out"]) == ("date", {})
        assert list(pd.read_csv("s.csv")["date"].agg(["min", "size"])) == ["2020-04-06", 120]


def test_intervals_for_a_series_come_from_later_dates(melonnet):
    months = np.arange(144)
    y = 110 * 1.01**months * (1 + 0.2 * np.sin(months * np.pi / 6))
    y *= np.exp(np.random.default_rng(0).normal(0, 0.03, 144))
    table = pd.DataFrame({"date": pd.date_range("1949-01-01", periods=144, freq="MS"), "y": y})
    table[:120].to_csv("t.csv", index=False)
    table[120:].to_csv("next.csv", index=False)
    assert "day of the week" not in melonnet("fit t.csv --target y --test next.csv").out
    rows = (
        melonnet("predict t.melon next.csv --interval 0.9")
        .table.drop(columns=["date", "warning"])
        .astype(float)
    )
    assert rows.y.between(rows.lower_y, rows.upper_y).sum() >= 17


def test_a_trend_that_turns_round_is_pointed_to_forecast(fit):
    rising, line = walk(100).assign(y=np.arange(100.0)), "--hidden 0 --networks 1 --solver lbfgs"
    assert fit(rising, line).json["cautions"] == []
    (caution,) = fit(rising.assign(y=rising.y.where(rising.y < 80, 30)), line).json["cautions"]
    assert "worse than a constant guess" in caution and "melonnet forecast" in caution


@pytest.mark.slow
def test_no_ones_name_or_address_reaches_a_model_or_an_export(fit, melonnet):
    who = np.arange(400) // 2
    names, emails = [f"Person{n:03} Surname" for n in who], [f"{n}@example.org" for n in who]
    table = (
        walk(400).drop(columns="date").assign(name=names, email=emails, town=["Oslo", "Rome"] * 200)
    )
    for options in ("", "--group email"):
        fit(table, f"--hidden 2 --networks 1 --epochs 1 --test-fraction 0.2 {options}")
        melonnet("export t.melon --out t.py")
        melonnet("export t.melon --out t.onnx")
        for suffix in ("melon", "py", "onnx"):
            content = Path(f"t.{suffix}").read_bytes().lower()
            assert b"oslo" in content
            assert b"surname" not in content and b"@example" not in content


def test_a_column_that_restates_the_target_is_named(melonnet, houses):
    houses.assign(tax=(0.03 * houses.price).round(2)).to_csv("t.csv", index=False)
    assert "'price' is restated by 'tax'" in melonnet(f"fit t.csv --target price {QUICK}").out
    assert melonnet(f"fit houses.csv --target price --json {QUICK}").json["cautions"] == []


def test_rows_that_differ_only_in_a_rare_category_are_no_repeats(fit, melonnet):
    rng = np.random.default_rng(0)
    streets = [f"Street {chr(0x4E00 + n // 2)}" for n in range(400)]
    table = pd.DataFrame(
        {"street": streets, "side": ["odd", "even"] * 200, "y": rng.choice(["a", "b"], 400)}
    )
    assert fit(table).json["test"]["repeated_rows"] == 0
    assert melonnet("evaluate t.melon t.csv --json").json["is_training_table"]
    table.assign(street="New " + table.street).to_csv("new.csv", index=False)
    assert melonnet("evaluate t.melon new.csv --json").json["repeated_rows"] == 0


def test_an_undated_log_is_also_scored_on_its_last_rows(fit, melonnet):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.normal(size=(600, 5)).cumsum(axis=0), columns=[*"abcd", "y"])
    result = fit(log, MEMORISE)
    (last,) = result.json["other_tests"]
    assert value(last, "r2") < 0.3 < 0.7 < value(result.json["test"], "r2")
    printed = melonnet(f"fit t.csv --target y {MEMORISE}").out
    assert "as in a log" in printed and "--split ordered" in printed


def test_a_test_file_with_the_same_patients_is_pointed_out(fit):
    table = visits()
    table[::10].to_csv("same.csv", index=False)
    table[500:].to_csv("new.csv", index=False)
    training = table[:500].drop(index=range(0, 500, 10))
    (caution,) = fit(training, f"{QUICK} --test same.csv").json["cautions"]
    assert "50 of the 60 tested rows" in caution
    assert fit(training, f"{QUICK} --test new.csv").json["cautions"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group y", "can't also be the group"),
        ("--group half", "too few groups"),
        ("--group empty", "too few groups"),
        ("--time half", "can't put the rows in order"),
        ("--time x0 --split random", "--time has no effect with --split random"),
        ("--test-fraction 20", "--test-fraction must be between 0 and 1"),
        ("--test-fraction 0.3 --test t.csv", "--test-fraction has no effect with --test"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(fit, options, message):
    assert message in fit(visits(10, 2).assign(half=["a", "b"] * 10, empty=None), options).err
