import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet import MelonError
from melonnet.studies.optimizing.expressions import needing_no_brackets, parse, parse_comparisons

VALUES = {"a": 2.0, "b": 3.0, "水泥": 5.0, "cure time": 7.0, "load [kN]": 11.0}


def known(name):
    if name not in VALUES:
        raise MelonError(f"no column {name}")
    return name


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a + b * 4 - 1", 13),
        ("a - b - 1", -2),
        ("12 / a / b", 2),
        ("-a^2", -4),
        ("a^b^2", 512),
        ("a ** -1", 0.5),
        ("1.5e1 + .5", 15.5),
        ("（水泥 － a）× 2 ÷ b", 2),
        ("[cure time] * [load [kN]]", 77),
        ("max(a, b, 1) + min(a, 0) + abs(-a) + sqrt(9) + log(exp(1))", 9),
        (" + ".join(["a"] * 250), 500),
    ],
)
def test_arithmetic_is_as_by_hand(text, value):
    assert parse(text, known).evaluate(VALUES) == pytest.approx(value)


def test_undefined_arithmetic_is_no_error():
    assert np.isnan(parse("sqrt(-a)", known).evaluate(VALUES))
    assert parse("9^9^9^9 + a/0", known).evaluate(VALUES) == math.inf


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open('made.txt', 'w')", "no function 'open'"),
        ("a.real", "no column a.real"),
        ("a if b else 1", "at 'if'"),
        ("cure time + 1", r"\[brackets\]"),
        ("a; b", "at ';'"),
        ("2 a", "at 'a'"),
        ("(a + b", "ends too soon"),
        ("", "ends too soon"),
        ("(" * 200 + "a" + ")" * 200, "too long"),
        ("a+" * 5000 + "a", "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused_and_never_run(text, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MelonError, match=cause):
        parse(text, known)
    assert not list(tmp_path.iterdir())


@given(st.text("ab1.e+-*/^()[],<>= ", max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        comparisons = parse_comparisons(f"a <= {text}", known)
    except MelonError as error:
        assert str(error)
    else:
        assert all(each.right.evaluate(VALUES).shape == () for each in comparisons)


def test_a_name_needs_brackets_only_where_it_could_be_arithmetic():
    values = VALUES | {"a-b": 100.0, "w/c": 0.5, "2": 9.0, "cure time 2": 1.0}
    bare = needing_no_brackets(values)
    for text, value in [
        ("2*cure time + load [kN] - cure time 2", 24),
        ("1/w/c", 2),
        ("2*a-b", 1),
        ("2*[a-b]", 200),
    ]:
        assert parse(text, str, bare).evaluate(values) == value
