"""Several goals, expressions and requirements, on a model whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from melonnet import MelonError, MLPRegressor, optimize
from melonnet.studies.optimizing.front import is_nondominated


@pytest.fixture(scope="module")
def model():
    """a = u + v and b = 1 − u + v, so u trades one for the other and v helps both."""
    X = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["u", "v", "cure time"])
    X.iloc[:2] = [[0] * 3, [1] * 3]
    Y = pd.DataFrame({"a": X.u + X.v, "b": 1 - X.u + X.v})
    noise = np.random.default_rng(1).normal(0, 1e-3, Y.shape)
    return MLPRegressor((), solver="lm", n_networks=1).fit(X, Y + noise)


@pytest.mark.slow
def test_conflicting_goals_give_a_front_and_a_balanced_choice(model, tmp_path):
    out, report = tmp_path / "front.csv", tmp_path / "front.html"
    found = optimize(model, maximize=["a", "b"], out=out, report=report)
    a, b = np.array([list(each["predicted"].values()) for each in found["front"]]).T
    assert a + b == pytest.approx(np.full(len(a), 3), abs=0.02)
    assert a.min() < 1.02 and a.max() > 1.98 and np.abs(np.diff(a)).max() < 0.05
    assert is_nondominated(-np.column_stack([a, b])).all()
    assert found["predicted"] == pytest.approx({"a": 1.5, "b": 1.5}, abs=0.02)

    rows = pd.read_csv(out)
    assert rows.predicted_a.tolist() == pytest.approx(a)
    assert rows.u[rows.chosen == 1].tolist() == [pytest.approx(found["inputs"]["u"])]
    assert "<svg" in report.read_text("utf-8")


def test_goals_that_agree_give_one_setting(model):
    found = optimize(model, maximize="a", minimize="b", fix={"v": 0.5})
    assert len(found["front"]) == 1 and found["inputs"]["u"] == pytest.approx(1, abs=0.01)
    assert "don't conflict" in found["notes"][0]


def test_the_cheapest_setting_that_meets_the_requirements(model):
    found = optimize(model, minimize="2*u + 3*v", require=["a >= 1.2", "cure time >= 0.7"])
    assert 1.2 <= found["predicted"]["a"] < 1.21 and found["inputs"]["cure time"] >= 0.7
    assert found["goals"] == {"2*u + 3*v": pytest.approx(2.6, abs=0.02)}
    found = optimize(model, maximize="a", require=["u/v = 0.5", "0.2 <= v <= 0.8"])["inputs"]
    assert (found["u"], found["v"]) == pytest.approx((0.4, 0.8))


def test_a_value_is_hit_beside_other_goals(model):
    found = optimize(model, hit={"a": 1.2}, maximize="b")
    assert found["predicted"] == {
        "a": pytest.approx(1.2, abs=1e-6),
        "b": pytest.approx(1.8, abs=0.01),
    }
    front = optimize(model, hit={"a": 1.2}, maximize="b", minimize="v")["front"]
    assert [each["predicted"]["a"] for each in front] == pytest.approx([1.2] * len(front), abs=1e-5)
    assert np.ptp([each["inputs"]["v"] for each in front]) > 0.75


def test_two_values_that_conflict_are_named_as_a_pair(model):
    assert optimize(model, hit={"a": 1.2, "b": 1.4})["reached"]
    found = optimize(model, hit={"a": 1.9, "b": 1.9})
    assert not found["reached"] and len(found["front"]) > 10
    assert found["predicted"] == pytest.approx({"a": 1.5, "b": 1.5}, abs=0.03)
    assert "conflict" in found["notes"][0] and "'a = 1.9', 'b = 1.9'" in found["notes"][0]
    assert not any("can't be hit" in note for note in found["notes"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"require": ["u >= 0.1", "a >= 1.8", "b >= 1.8"]}, r"ranges: 'a >= 1.8', 'b >= 1.8'\. If"),
        (
            {"require": ["u + v <= 0.5", "b <= 9", "u >= 0.6"]},
            r": 'u \+ v <= 0.5', 'u >= 0.6'\. If",
        ),
        (
            {"require": "a >= 1.5", "fix": {"v": 0.2, "cure time": 0.5}},
            r": 'a >= 1.5', 'v = 0.2'\. If",
        ),
        ({"require": ["a >= 3", "u <= 0.9"]}, "^'a >= 3' can't be met"),
        ({"require": "u + v"}, "compares nothing"),
        ({"require": "1 < 2"}, "names no column"),
        ({"require": "cure_time < 2"}, "Did you mean 'cure time'"),
        ({"maximize": "sqrt(-1 - a^2)"}, "can't be worked out"),
    ],
)
def test_a_refusal_names_only_what_is_at_fault(model, options, cause):
    with pytest.raises(MelonError, match=cause):
        optimize(model, **{"maximize": "a"} | options)


@pytest.mark.parametrize(
    ("require", "subject", "nearest"),
    [
        (["a >= 3"], "a", 2),
        (["-5 <= a + b <= -1"], "a + b", 1),
        (["u + 2*v >= 4"], "u + 2*v", 3),
        (["u >= v + 2"], "u - (v + 2)", -1),
        (["u <= 0.25", "a >= 1.5"], "a", 1.25),
    ],
)
def test_an_impossible_requirement_says_how_near_it_comes(model, require, subject, nearest):
    with pytest.raises(MelonError, match="be met") as refusal:
        optimize(model, maximize="b", require=require)
    _, told, figure = str(refusal.value).partition(f"nearest that '{subject}' comes is about ")
    assert told
    assert float(figure.rstrip(".")) == pytest.approx(nearest, abs=0.01)
