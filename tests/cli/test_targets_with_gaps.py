"""Several targets that were measured in different rows, through each command."""

import numpy as np
import pandas as pd
import pytest

QUICK = "--hidden 8 --epochs 40 --networks 2"


@pytest.fixture
def halves(tmp_path):
    """A table, also in halves.csv, in which each target has its own 140 rows, and 20 have none."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-1, 1, (300, 3)).round(3), columns=["a", "b", "c"])
    table["strength"] = (table.a + table.b**2 + random.normal(0, 0.05, 300))[:280:2]
    table["slump"] = (table.c - table.a + random.normal(0, 0.05, 300))[1:280:2]
    table.to_csv(tmp_path / "halves.csv", index=False)
    return table


@pytest.mark.parametrize("how", ["", "--stream"])
def test_each_target_is_fitted_and_scored_on_its_own_rows(melonnet, halves, how):
    fit = melonnet(
        f"fit halves.csv --target strength --target slump --out m.melon {QUICK} --json {how}"
    ).json
    assert (fit["rows"], fit["unlabelled_rows"]) == (280, 20)
    assert fit["test"]["rows_by_target"] == {"strength": 140, "slump": 140}
    assert all(scores["r2"]["value"] > 0.8 for scores in fit["test"]["scores"].values())

    predicted = melonnet("predict m.melon halves.csv").table["predicted_slump"].astype(float)
    by_hand = np.sqrt(((predicted - halves.slump) ** 2).mean())
    scored = melonnet("evaluate m.melon halves.csv --json").json["scores"]
    assert scored["slump"]["rmse"]["value"] == pytest.approx(by_hand, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("are_labels", [False, True])
def test_the_report_and_the_terminal_show_no_nan(melonnet, halves, tmp_path, are_labels):
    if are_labels:
        y = halves[["strength", "slump"]]
        halves.assign(**(y > 0.2).astype(int).mask(y.isna())).to_csv("halves.csv", index=False)
    line = f"fit halves.csv --target strength --target slump --out m.melon {QUICK} --report r.html"
    result = melonnet(line)
    assert "140 for 'strength', 140 for 'slump'" in " ".join(result.out.split()), result.err
    page = (tmp_path / "r.html").read_text("utf-8")
    assert not {"nan", "nan%", "nan.", "nan,"} & set((page + result.out).lower().split())


def test_a_target_measured_only_in_the_latest_rows_is_learned_but_not_scored(melonnet, halves):
    halves.assign(strength=halves.a, slump=halves.c[290:]).to_csv("late.csv", index=False)
    line = f"fit late.csv --target strength --target slump --out m.melon {QUICK} --split ordered"
    counts = melonnet(line, "--json").json["test"]["rows_by_target"]
    assert counts == {"strength": 50, "slump": 0}
