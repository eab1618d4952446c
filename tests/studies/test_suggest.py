import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from melonnet import MelonError, fit, suggest
from melonnet.studies.suggesting.sheets import with_results

SQUARE = {"a": (0, 1), "b": (0, 1)}


def hill(runs):
    return np.exp(-((runs.a - 0.7) ** 2 + (runs.b - 0.3) ** 2) / 0.1)


def square(seed, rows=12):
    return pd.DataFrame(np.random.default_rng(seed).random((rows, 2)), columns=["a", "b"])


def test_a_first_design_fills_the_space():
    ranges = {"heat": (60, 120), "time": (0.5, 2), "coats": (1, 4)}
    levels = {"salt": ["Na", "K", "Li"], "mesh": [80, 200]}
    sheet = suggest(
        maximize="yield (%)", require="cost <= 9", range=ranges, levels=levels, whole="coats",
        fix={"rpm": 300}, runs=12,
    )  # fmt: skip
    assert list(sheet) == [*ranges, *levels, "rpm", "yield (%)", "cost"]
    assert sheet[["yield (%)", "cost"]].isna().all(axis=None) and set(sheet.rpm) == {300}
    assert np.sort(sheet.heat) == pytest.approx(np.linspace(60, 120, 12), abs=0.3)
    assert sheet.coats.value_counts().to_dict() == dict.fromkeys([1, 2, 3, 4], 3)
    assert set(sheet.salt.value_counts()) == {4} and set(sheet.mesh) == {80, 200}
    assert pdist(suggest(range=SQUARE, runs=16)).min() > 0.14


def test_a_mixture_is_stated_once_and_then_found():
    parts = dict.fromkeys("abc", (0, 80))
    sheet = suggest(maximize="y", range=parts, require=["a + b + c = 100", "a <= 2*b"], runs=10)
    assert (sheet.a <= 2 * sheet.b + 1e-9).all()
    later = suggest(sheet.assign(y=sheet.a * sheet.b), maximize="y", range=parts, runs=3)
    for runs in (sheet, later):
        assert runs[[*"abc"]].sum(axis=1).tolist() == pytest.approx([100] * len(runs), abs=1e-9)
        assert (runs[[*"abc"]].round(1) == runs[[*"abc"]]).all(axis=None)


def test_a_campaign_climbs_to_the_top():
    best = []
    for seed in range(4):
        runs = square(seed, 6)
        for _ in range(3):
            batch = suggest(runs.assign(y=-hill(runs)), minimize="y", range=SQUARE, runs=3)
            assert pdist(batch[["a", "b"]]).min() > 0.005
            runs = pd.concat([runs, batch[["a", "b"]]])
        best.append(hill(runs).max())
    assert np.mean(best) > 0.97  # the best of 15 random runs averages 0.83


@pytest.mark.slow
def test_a_filled_in_sheet_goes_back_as_it_is_and_is_not_overwritten(tmp_path):
    runs, path = square(0), tmp_path / "sheet.csv"
    for _ in range(2):  # an unfilled sheet may be replaced
        suggest(
            runs.assign(y=hill(runs)), maximize="y", runs=6, out=path, report=tmp_path / "r.html"
        )
    sheet = pd.read_csv(path)
    assert list(sheet) == ["a", "b", "y", "predicted_y", "lower_y", "upper_y"]
    assert hill(sheet).between(sheet.lower_y, sheet.upper_y).mean() > 0.6
    sheet.assign(y=hill(sheet)).to_csv(
        path, index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    assert list(suggest(path, maximize="y", runs=2)) == list(sheet)
    with pytest.raises(MelonError, match="force"):
        suggest(runs.assign(y=hill(runs)), maximize="y", runs=6, out=path)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_fit_leaves_out_a_sheet_s_predictions_but_not_a_lone_forecast():
    sheet = suggest(square(0).assign(y=hill), maximize="y", runs=20).assign(y=hill)
    for table, inputs in [(sheet, "a b"), (sheet.iloc[:, :4], "a b predicted_y")]:
        model = fit(table, target="y", hidden=2, solver="lm", networks=1, epochs=3).model
        assert list(model.feature_names_in_) == inputs.split()


def test_a_sheet_may_be_pasted_under_a_first_design_predictions_and_all(tmp_path):
    runs = square(0).assign(y=hill)
    pasted = pd.concat([runs, suggest(runs, maximize="y", runs=4).assign(y=hill)])
    pasted.to_csv(path := tmp_path / "runs.csv", index=False, header=["a", "b", "y", "", "", ""])
    assert list(suggest(path, maximize="y", runs=1))[:4] == ["a", "b", "y", "predicted_y"]


def test_runs_in_progress_are_not_suggested_again():
    levels = {"salt": ["Na", "K", "Li"], "mesh": [1, 2, 5]}
    runs = suggest(maximize="y", levels=levels, runs=9)
    runs.loc[:3, "y"] = [1, 3, 2, 5]
    found = suggest(runs[:7], maximize="y", levels=levels, runs=2)
    assert {*zip(found.salt, found.mesh, strict=True)} == {
        *zip(runs.salt[7:], runs.mesh[7:], strict=True)
    }
    assert any("3 runs have no results yet" in note for note in found.attrs["notes"])

    done = square(1).assign(y=hill)
    first = suggest(done, maximize="y", runs=2)
    second = suggest(pd.concat([done, first]), maximize="y", runs=2)
    assert pdist(pd.concat([first, second])[["a", "b"]]).min() > 0.005


def test_ranges_and_levels_reach_beyond_the_runs():
    runs = square(0).assign(salt="Na", y=lambda runs: runs.a)
    found = suggest(runs, maximize="y", range={"a": (0, 1.5)}, levels={"salt": ["K"]}, runs=4)
    assert found.a.max() > 1.05 and set(found.salt) == {"K"} and found.b.max() <= runs.b.max()


def test_several_goals_spread_along_the_front_and_requirements_hold():
    runs = square(0, 25).assign(p=lambda r: r.a + r.b, q=lambda r: 1 - r.a + r.b)
    found = suggest(runs, maximize=["p", "q"], range=SQUARE, runs=5)
    assert found.b.min() > 0.8 and np.ptp(found.a) > 0.5
    found = suggest(runs, maximize="p", require=["q >= 1.5", "b <= 0.9"], range=SQUARE, runs=2)
    assert found.b.max() <= 0.9 and found.a[0] == pytest.approx(0.4, abs=0.05)
    assert suggest(runs, hit={"p": 0.6}, drop="q", runs=1).eval("a + b")[0] == pytest.approx(
        0.6, abs=0.05
    )


def test_results_are_told_from_factors():
    runs = square(0, 30).assign(c=square(1, 30).a)
    runs = runs.assign(slump=runs.a - runs.b, flow=runs.a + runs.b**2, strength=runs.a * runs.b)
    runs[["slump", "flow", "strength"]] += np.random.default_rng(0).normal(0, 0.02, (30, 3))
    runs.insert(0, "run", range(1, 31))
    runs["remark"] = ["cracked", *[None] * 29]
    found = suggest(runs, maximize="strength", require=["slump >= 0", "c <= 0.5"], runs=2)
    assert list(found.dropna(axis=1))[:4] == ["a", "b", "c", "predicted_slump"]
    assert list(found)[3:6] == ["slump", "flow", "strength"] and found.c.max() <= 0.5

    def results(table, **goals):
        sheet = suggest(table, runs=1, **goals)
        return list(sheet.columns[sheet.isna().all()])

    short = runs[["a", "b", "c", "strength"]]
    assert results(short, maximize="strength", minimize="2*a + c") == ["strength"]
    assert results(short, minimize="a", require="strength >= 0.3") == ["strength"]
    assert results(short.iloc[:, ::-1], maximize="strength", require="a <= 0.5") == ["strength"]
    assert results(short, maximize="strength", target="c") == ["c", "strength"]


def test_a_long_table_is_sampled():
    runs = square(0, 3000).assign(y=hill)
    found = suggest(runs, maximize="y", runs=1)
    assert hill(found)[0] > 0.98 and any("learns from 600" in note for note in found.attrs["notes"])


def test_a_returned_sheet_replaces_its_own_runs_and_keeps_replicates():
    earlier = pd.DataFrame({"a": [1, 2, 3], "y": [10, 20, np.nan]})
    sheet = pd.DataFrame({"A": [1, 2, 3, 4], "y": [11, 22, 30, 40], "predicted_y": 0})
    runs = with_results(earlier, sheet, pd.DataFrame({"a": [2, 4]}), ["y"])
    assert runs.to_numpy().tolist() == [[2, 20], [1, 11], [2, 22], [3, 30], [4, 40]]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (None, {}, "give each factor a range"),
        (None, {"range": {"a": (0, None)}}, "needs both ends"),
        (None, {"range": SQUARE, "require": ["a + b >= 1.5", "a <= 0.2"]}, "conflict"),
        (None, {"range": SQUARE, "runs": 5000}, "from 1 to 200"),
        (None, {"range": {f"x{at}": (0, 1) for at in range(41)}}, "the limit is 40"),
        (square(0).assign(y=hill), {"maximize": None}, "Give one of"),
        (square(0).assign(y=hill), {"maximize": "yy"}, "Did you mean 'y'"),
        (square(0).assign(y=hill), {"range": {"c": (0, 1)}}, "no column named 'c'"),
        (square(0).assign(y=["good", "bad"] * 6), {}, "as in .y = good"),
        (square(0).assign(y=["1.5", "burnt", "spilt"] * 4), {}, "must be numbers"),
    ],
)
def test_a_refusal_names_its_cause(data, options, cause):
    with pytest.raises(MelonError, match=cause):
        suggest(data, **{"maximize": "y", "runs": 4} | options)


def test_a_result_may_be_pass_or_fail():
    runs = square(0, 40).assign(y=lambda r: r.a + r.b / 9)
    runs["check"] = np.where(runs.a < 0.6, "Pass", "fail")
    assert suggest(runs, maximize="y", runs=2).check.isna().all()  # it isn't a factor to set
    for limit in ("check = pass", "check != fail"):
        assert 0.45 < suggest(runs, maximize="y", require=limit, runs=1).a[0] < 0.7
    for goal in ("pass", "check=pass"):
        found = suggest(runs, maximize=goal, drop="y", runs=2)
        assert found.a.max() < 0.6 and found.upper_check.max() <= 1

    runs.insert(0, "resin", ["epoxy", "acrylic"] * 20)
    assert set(suggest(runs, maximize="y", require="resin = epoxy", runs=2).resin) == {"epoxy"}


def test_a_shuffled_run_order_is_no_factor_but_a_hypercube_s_whole_number_is():
    order = np.random.default_rng(0).permutation(12) + 1
    design = pd.DataFrame({"n": order, "a": [0, 0.5, 1] * 4, "b": [0] * 6 + [1] * 6}).assign(y=hill)
    sheet = suggest(design, maximize="y", runs=2)
    later = suggest(pd.concat([design, sheet.assign(y=hill)]), maximize="y", runs=1)
    assert list(sheet)[:3] == list(later)[:3] == ["a", "b", "y"]
    assert "n" in suggest(square(0).assign(n=order, y=hill), maximize="y", runs=1)


def test_a_design_under_a_ratio_has_values_that_can_be_set():
    sheet = suggest(range=SQUARE, require="a/b >= 3", runs=6)
    assert (sheet.round(3) == sheet).all(axis=None) and (sheet.a / sheet.b >= 3 - 1e-9).all()


@pytest.mark.parametrize(("least", "is_told"), [(0.5, False), (5, True)])
def test_a_requirement_out_of_reach_gets_a_note(least, is_told):
    found = suggest(square(0).assign(y=hill), maximize="y", require=f"y >= {least}", runs=2)
    assert any("No run so far meets" in note for note in found.attrs["notes"]) == is_told


def test_awkward_names_need_no_brackets_in_a_first_design():
    parts = dict.fromkeys(["树脂 (%)", "water-add"], (0, 100))
    sheet = suggest(maximize="y", range=parts, require="树脂 （%） + water-add = 100", runs=3)
    assert list(sheet) == [*parts, "y"] and sheet.sum(axis=1).tolist() == pytest.approx([100] * 3)
