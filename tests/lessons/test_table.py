import re

import numpy as np
import pytest

from melonnet import MelonError
from melonnet.lessons import run_lesson
from melonnet.lessons.table import MOST_LESSON_ROWS, read_dataset
from melonnet.pages.terminal import page_as_text

FRUIT = [
    "id,colour,size,farm,ripe",
    "1,green,0.5,A,yes",
    "2,black,,A,no",
    "3,,2,A,yes",
    "4,green,1,A,",
    "5,black,3,A,no",
]


def test_every_rule_is_applied_and_stated(table):
    dataset = read_dataset(table(*FRUIT), "ripe")
    assert dataset.inputs == ["colour=black", "colour=green", "size"]
    assert dataset.X.tolist() == [[0, 1, 0.5], [1, 0, 2], [0, 0, 2], [1, 0, 3]]
    assert dataset.Y.tolist() == [[1], [0], [1], [0]]
    notes = " ".join(dataset.notes)
    for rule in ("'id' is left out", "'farm'", "1 row with no", "one-hot", "median", "is 'yes'"):
        assert rule in notes


def test_large_numbers_are_scaled_by_the_formula_given(table):
    dataset = read_dataset(table("area,price", "100,10", "300,30.5", "100,15", "300,50"), "price")
    assert dataset.X.ravel().tolist() == [-1, 1, -1, 1]
    assert dataset.Y.ravel() == pytest.approx([0, 20.5 / 40, 5 / 40, 1])
    assert "(area − 200) / 100" in " ".join(dataset.notes)


def test_classes_get_a_unit_each_or_one_is_set_against_the_rest(table):
    path = table("x,y", "1,a", "2,b", "3,c", "4,a")
    assert read_dataset(path, "y").Y.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert read_dataset(path, "y", positive="a").Y.ravel().tolist() == [1, 0, 0, 1]
    with pytest.raises(MelonError, match="Name one with positive"):
        run_lesson("perceptron", path, "y")


def test_the_axes_are_the_users_choice(table):
    path = table(*FRUIT)
    assert read_dataset(path, "ripe").axes == (2, 0)
    assert read_dataset(path, "ripe", plot=["colour=green", "Size"]).axes == (1, 2)
    assert read_dataset(path, "ripe", across="colour").axes == (0, 2)
    assert read_dataset(path, "ripe", up="size").axes == (0, 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "targets", "settings"),
    [
        ("backprop", "abcabc", {"hidden": 1}),
        ("standard-vs-accumulated", [0.5, 1.5, 2.5, 9, 8, 7], {}),
        ("overfitting", "aabbab", {}),
        ("local-minima", [0.5, 1.5, 2.5, 9, 8, 7], {"seeds": 1, "restarts": 1, "epochs": 3}),
    ],
)
def test_a_lesson_runs_on_one_input_for_the_fewest_epochs(table, name, targets, settings):
    data = table("x,y", *(f"{x / 2},{y}" for x, y in enumerate(targets)))
    text = page_as_text(run_lesson(name, data, "y", **{"epochs": 1} | settings))
    assert "6 rows of 1 input" in text
    assert "nan" not in text


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (FRUIT, {"across": "weight"}, "no input named 'weight'"),
        (FRUIT, {"plot": ["size", "size"]}, "two different inputs"),
        (FRUIT, {"plot": ["size", "colour"], "up": "colour=green"}, "two axes"),
        (FRUIT, {"positive": "maybe"}, "no class 'maybe'"),
        (["x,ripe", "1,yes", "2,yes"], {}, "two different values"),
        (["x,ripe", "1,yes", "1,no"], {}, "no input"),
        (["x,ripe", *(f"{i},c{i}" for i in range(11))], {}, "at most 10"),
        (["x,ripe", *(f"c{i // 5},{i % 2}" for i in range(1005))], {}, "201 inputs"),
        (
            ["x,ripe", *(f"{i},{i % 2}" for i in np.arange(MOST_LESSON_ROWS + 1))],
            {},
            "at most 5,000 rows",
        ),
    ],
)
def test_mistakes_are_named(table, lines, options, message):
    with pytest.raises(MelonError, match=message):
        read_dataset(table(*lines), "ripe", **options)


@pytest.mark.parametrize(
    ("axes", "drawn"),
    [
        ({"up": "size"}, "'colour=black' and 'size'"),
        ({"across": "size"}, "'size' and 'colour=black'"),
        ({"plot": ["size", "colour=green"]}, "'size' and 'colour=green'"),
    ],
)
def test_an_input_is_drawn_on_the_axis_that_it_was_chosen_for(table, axes, drawn):
    lesson = run_lesson("perceptron", table(*FRUIT), "ripe", **axes)
    assert f"slices through {drawn}" in " ".join(lesson.sections[0].blocks)


@pytest.mark.slow
def test_rows_keep_their_numbers_after_one_with_no_target(table):
    data = table("x,y", "0.1,0", "0.2,", "0.3,1", "0.4,1", "0.5,")
    text = page_as_text(run_lesson("backprop", data, "y", row=3, epochs=1))
    assert "meets row 3 of" in text
    assert "x = 0.3 and y = 1" in text
    assert re.findall(r"^ +(\d) +(0\.\d) ", text, re.MULTILINE) == [
        ("1", "0.1"), ("3", "0.3"), ("4", "0.4"),
    ]  # fmt: skip
    visits = run_lesson("perceptron", data, "y", epochs=1).sections[-1].blocks[2]
    assert [row[1:3] for row in visits.rows] == [["1", "0.1"], ["3", "0.3"], ["4", "0.4"]]
    for row, message in ((2, "Row 2 has no target"), (5, "at most 4")):
        with pytest.raises(MelonError, match=message):
            run_lesson("backprop", data, "y", row=row)
