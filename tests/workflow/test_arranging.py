"""Which columns are taken for the group and the time, and which stay inputs."""

import numpy as np
import pandas as pd
import pytest

from melonnet.planning.settings import Settings
from melonnet.roles.times import runs_like_a_log
from melonnet.tables.options import ReadOptions
from melonnet.training.stream import blocks
from melonnet.workflow import survey
from melonnet.workflow.fitting.study import read_problem
from melonnet.workflow.leaks import restatements
from melonnet.workflow.problem import Roles

N = np.arange(600)
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 600)).round(4)
TOSS = RNG.choice(["ill", "well"], 600)
DAYS = pd.date_range("2020-01-01", periods=600)


@pytest.fixture
def ask(tmp_path):
    def run(columns, stream=False, **roles):
        pd.DataFrame({"x": X, "y": Y} | columns).to_csv(tmp_path / "t.csv", index=False)
        path = str(tmp_path / "t.csv")
        return read_problem(path, Roles(["y"], **roles), Settings(), ReadOptions(), stream=stream)

    return run


@pytest.mark.parametrize(
    ("name", "values", "groups", "is_input"),
    [
        ("patient_id", N // 10, 60, False),
        ("SubjectNo", N // 100, 6, False),
        ("患者编号", N // 10, 60, False),
        ("受试者", [f"甲{n // 50}" for n in N], 12, False),
        ("Batch", N // 5, 120, False),
        ("email", [f"{n // 2}@example.org" for n in N], 300, False),
        ("patient", [f"{'Pp'[n % 2]}{n // 10}" for n in N], 60, False),
        ("patient", [f"P{n}" if n % 10 == 0 else None for n in N], 60, False),
        ("image", [f"P{n // 10}_slice{n % 10}.png" for n in N], 60, False),
        ("image", [f"scan_{n}.png" for n in N], None, False),
        ("order_id", N * 3, None, False),
        ("shop_id", N % 12, None, True),
        ("category_id", N % 50, None, True),
        ("subject", np.array(list("ABCDEF"))[N % 6], None, True),
        ("patient_age", 20 + N // 10, None, True),
        ("信号", N // 10, None, True),
        ("street", [f"street {chr(0x4E00 + n // 2)}" for n in N], None, True),
    ],
)
def test_an_identity_that_repeats_is_a_group(ask, name, values, groups, is_input):
    problem = ask({name: values})
    assert (problem.grouping and len(np.unique(problem.data.groups))) == groups
    assert (name in problem.data.X) == is_input


@pytest.mark.parametrize(
    ("values", "y", "is_group", "is_input"),
    [
        ([f"c{n // 10}" for n in N], TOSS[N // 10], True, False),
        (X[N // 10], TOSS[N // 10], True, True),
        (X[N // 10], TOSS, False, True),
        (N // 10, N > 299, False, True),
        (N // 10, np.sin(N // 10 / 5), False, True),
        (X[N // 10], N < 10, False, True),
    ],
)
def test_a_column_with_one_answer_to_a_value_is_an_identity_by_any_name(
    ask, values, y, is_group, is_input
):
    problem = ask({"k": values, "y": y})
    assert (problem.source.group == "k", "k" in problem.data.X) == (is_group, is_input)


def test_machines_with_one_answer_each_are_groups_however_long_they_run(ask):
    assert ask({"machine_id": N // 50, "y": TOSS[N // 50]}).source.group == "machine_id"
    assert "give group" in ask({"machine_id": N // 50}).notes[-1]


def test_the_coarser_identity_is_the_group_and_neither_is_an_input(ask):
    source = ask({"sample_id": N // 2, "patient_id": N // 10, "visit_id": N % 10}).source
    assert source.left_out == {"patient_id": "group", "sample_id": "identity"}


def test_dropping_a_column_does_not_hide_the_group_or_the_time(ask):
    problem = ask({"patient_id": N // 10, "seen": DAYS}, drop=["patient_id", "seen"])
    assert (problem.source.group, problem.source.time) == ("patient_id", "seen")
    assert list(problem.data.X) == ["x"]


def test_groups_are_found_in_a_stream_whose_sample_hardly_repeats_them(ask, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 20)
    monkeypatch.setattr(survey, "_FIRST_ANSWERS", 0)
    monkeypatch.setattr(survey, "MAX_CLASSES", 0)
    monkeypatch.setattr(survey, "_COUNTED", 100)
    problem = ask({"patient_id": N % 300}, stream=True)
    assert len(np.unique(np.concatenate([block.groups for block in problem.stream.blocks]))) == 300


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"sold": DAYS}, "sold"),
        ({"日期": DAYS}, "日期"),
        ({"review": DAYS[::-1], "Date": DAYS}, "Date"),
        ({"DateOfBirth": DAYS[::-1], "seen": DAYS}, "seen"),
        ({"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}, "year"),
        ({"time": 1949 + N / 12}, "time"),
        ({"timestamp": 1_700_000_000 + 60 * N}, "timestamp"),
        ({"quarter": [f"{2000 + n // 40}Q{n // 10 % 4 + 1}" for n in N]}, "quarter"),
        ({"country": np.array(list("ABCDEFGHIJ"))[N % 10], "year": 1960 + N // 10}, "year"),
        ({"birth_date": DAYS}, None),
        ({"出生日期": DAYS}, None),
        ({"dob": DAYS}, None),
        ({"make": np.array(list("ABC"))[N % 3], "year": 1990 + N // 20}, None),
        ({"time": N * 0.5}, None),
        ({"month": N % 12 + 1}, None),
        ({"date": DAYS[N // 300]}, None),
    ],
)
def test_the_time_is_when_a_row_was_observed(ask, columns, time):
    problem = ask(columns)
    assert problem.source.time == time
    assert time is None or (np.diff(problem.data.times) >= 0).all()


def test_a_log_is_told_from_a_sorted_table():
    drift, table = X.cumsum(), pd.DataFrame({"a": Y})
    assert runs_like_a_log(table, drift)
    assert runs_like_a_log(table.assign(day=N), drift)
    assert not runs_like_a_log(table, X)
    assert not runs_like_a_log(table, np.sort(X))
    assert not runs_like_a_log(table.assign(dose=N), np.sin(N / 50))


PRICE = np.exp(5 + Y / 2).round(2)


@pytest.mark.parametrize(
    ("columns", "y", "named"),
    [
        ({"k": (0.03 * PRICE).round()}, PRICE, "'k'"),
        ({"k": np.where(N == 3, 0, -np.log(PRICE))}, PRICE, "'k'"),
        ({"k": PRICE - N % 70, "j": N % 70}, PRICE, "'k', 'j'"),
        ({"k": PRICE / (1 + N % 7), "j": 1 + N % 7}, PRICE, "'k', 'j'"),
        ({"k": np.where(TOSS == "ill", "ward", "home")}, TOSS, "'k'"),
        ({"k": np.where(TOSS == "ill", Y, np.nan)}, TOSS, "'k'"),
        ({"k": Y}, np.where(Y > 1, "high", "low"), "'k'"),
        ({"k": Y + 0.05 * X[::-1]}, Y, None),
        ({"k": Y}, 2 * Y + 0.5 * X, None),
        ({"k": N == 7, "j": (N < 9) * N}, Y, None),
        ({"k": Y}, np.round(Y + X / 2), None),
        ({"k": Y}, np.where(Y + X / 5 > 0, "high", "low"), None),
        ({"k": N.astype(str)}, TOSS, None),
    ],
)
def test_only_a_restatement_of_the_target_is_named(columns, y, named):
    predicted = list(
        restatements(pd.DataFrame({"x": X} | columns), pd.DataFrame({"y": y}), y.dtype.kind == "U")
    )
    assert [f"restated by {named}:" in each for each in predicted] == [True] * bool(named)
