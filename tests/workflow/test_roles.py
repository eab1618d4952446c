"""Which columns are taken for the group and the time, and which stay inputs."""

import numpy as np
import pandas as pd
import pytest

from melonnet.errors import MelonError
from melonnet.planning.settings import Settings
from melonnet.roles.times import runs_like_a_log
from melonnet.tables.options import ReadOptions
from melonnet.training.stream import blocks
from melonnet.workflow import survey
from melonnet.workflow.fitting.schemes import scoring_schemes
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


OWN = RNG.normal(size=600)  # an effect for each group


@pytest.mark.parametrize(
    ("name", "values", "groups"),
    [
        ("patient_id", N // 10, 60),
        ("SubjectNo", N // 100, 6),
        ("患者编号", N // 10, 60),
        ("受试者", [f"甲{n // 50}" for n in N], 12),
        ("email", [f"{n // 2}@example.org" for n in N], 300),
        ("patient", [f"{'Pp'[n % 2]}{n // 10}" for n in N], 60),
        ("patient", [f"P{n}" if n % 10 == 0 else None for n in N], 60),
    ],
)
def test_people_are_left_out_and_held_out_whole(ask, name, values, groups):
    problem = ask({name: values})
    assert len(np.unique(problem.data.groups)) == groups
    assert (problem.source.left_out, problem.alternatives) == ({name: "person"}, {})


@pytest.mark.parametrize(
    ("values", "is_input"),
    [
        ([f"c{n // 10}" for n in N], True),
        (N // 10, True),
        (X[N // 10], True),
        ([f"P{n // 10}_slice{n % 10}.png" for n in N], False),
        ([f"c{n}" if n % 10 == 0 else None for n in N], False),
    ],
)
def test_a_column_marks_groups_only_if_they_have_effects_of_their_own(ask, values, is_input):
    problem = ask({"k": values, "y": Y + OWN[N // 10]})
    assert (len(np.unique(problem.data.groups)), "k" in problem.data.X) == (60, is_input)
    assert ask({"k": values}).source.group is None


@pytest.mark.parametrize(
    ("name", "y", "roles", "leads"),
    [
        ("machine", Y + OWN[N // 50], {}, False),
        ("machine", Y + OWN[N // 50], {"group": "machine"}, True),
        ("machine_id", Y + OWN[N // 50], {}, True),
        ("machine", np.array(["a", "b"])[N // 50 % 2], {}, True),
    ],
)
def test_large_groups_lead_only_if_something_says_so(ask, name, y, roles, leads):
    problem = ask({name: [f"m{n // 50}" for n in N], "y": y}, **roles)
    assert (problem.roles.labels, problem.source.group == name) == ([name], leads)


def test_the_coarser_of_two_columns_of_people_is_the_group(ask):
    source = ask({"student_id": N // 2, "teacher_id": N // 10}).source
    assert (source.group, set(source.left_out)) == ("teacher_id", {"student_id", "teacher_id"})


def test_a_table_of_nothing_but_people_is_refused_unless_they_are_kept(ask):
    with pytest.raises(MelonError, match="unless you give keep"):
        ask({"patient": N // 10}, drop=["x"])
    assert list(ask({"patient": N // 10}, drop=["x"], keep=["patient"]).readings) == ["patient"]


def test_dropping_a_column_does_not_hide_the_group_or_the_time(ask):
    problem = ask({"patient_id": N // 10, "seen": DAYS}, drop=["patient_id", "seen"])
    assert (problem.source.group, problem.source.time) == ("patient_id", "seen")
    assert list(problem.data.X) == ["x"]


def test_groups_are_found_in_a_stream_whose_sample_hardly_repeats_them(ask, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 20)
    monkeypatch.setattr(survey, "_FIRST_LABELLED", 0)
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
        ({"due": DAYS, "y": Y.cumsum()}, "due"),
        ({"born": DAYS[N * 7 % 600], "y": Y + N * 7 % 600 / 50}, None),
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


def test_a_date_that_helps_but_is_not_the_time_gets_a_second_score(ask):
    problem = ask({"born": DAYS[N * 7 % 600], "y": Y + N * 7 % 600 / 50})
    assert [each.column for each in scoring_schemes(problem, "auto")] == [None, "born"]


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


A, B, C = RNG.uniform(1, 3, (3, 600)).round(2)


@pytest.mark.parametrize(
    ("y", "formula"),
    [
        (A * B * C, "'a' * 'b' * 'c'"),
        (np.pi * A**2 * B / C, "3.142 * 'a'^2 * 'b' / 'c'"),
        (A - B + 5, "'a' + 5 - 'b'"),
        (A * B * C + Y / 10, None),
    ],
)
def test_a_formula_is_named_with_no_advice_to_drop_its_terms(y, formula):
    table = pd.DataFrame({"x": X, "a": A, "b": B, "c": C})
    found = list(restatements(table, pd.DataFrame({"y": y}), classify=False))
    assert [f"follows a formula: {formula}." in each for each in found] == [True] * bool(formula)
    assert not any("drop" in each for each in found)
