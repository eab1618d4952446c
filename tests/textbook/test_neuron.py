import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet import MelonError
from melonnet.textbook import Neuron

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("neuron", "outputs"),
    [
        (Neuron([1, 1], threshold=2, at_zero=1), [0, 0, 0, 1]),
        (Neuron([1, 1], threshold=2), [0, 0, 0, 0]),
        (Neuron([1, 1], threshold=0.5), [0, 1, 1, 1]),
        (Neuron([1, 1], bias=-0.5), [0, 1, 1, 1]),
        (Neuron([-0.6, 0], threshold=-0.5), [1, 1, 0, 0]),
    ],
)
def test_the_gates(neuron, outputs):
    assert neuron(CORNERS).tolist() == [neuron(row) for row in CORNERS] == outputs
    assert neuron.bias == -neuron.threshold


def test_the_party():
    neuron = Neuron([0.6, 0.8], threshold=1.5)
    assert (neuron.net_input([1, 0]), neuron([1, 0])) == (pytest.approx(-0.9), 0)


@pytest.mark.parametrize(("at_zero", "sign"), [(0, -1), (1, 1), (0.5, 0)])
def test_each_convention_at_zero(at_zero, sign):
    z = [[-1e-300], [0], [1e-300]]
    assert Neuron([1], at_zero=at_zero)(z).tolist() == [0, at_zero, 1]
    assert Neuron([1], at_zero=at_zero, activation="sign")(z).tolist() == [-1, sign, 1]


@pytest.mark.filterwarnings("error")
def test_the_sigmoid():
    outputs = Neuron([1], activation="sigmoid")([[-1000], [0], [math.log(3)], [1000]])
    assert outputs == pytest.approx([0, 0.5, 0.75, 1])


@given(st.lists(st.tuples(st.integers(-99, 99), st.integers(-99, 99)), min_size=1, max_size=8))
def test_a_sum_that_is_zero_by_hand_is_zero(tenths):
    w, x = np.array(tenths).T
    assert Neuron(w / 10, threshold=w @ x / 100).net_input(x / 10) == 0
    assert Neuron(w / 10, threshold=w @ x / 100 - 1e-8)(x / 10) == 1


def test_the_bias_shifts_the_boundary_and_does_not_turn_it():
    near, far = Neuron([3, 4], threshold=10).boundary, Neuron([3, 4], bias=-20).boundary
    assert near.normal.tolist() == far.normal.tolist() == [0.6, 0.8]
    assert (near.distance, far.distance) == (2, 4)
    assert (near.slope, near.intercept, far.intercept) == pytest.approx((-0.75, 2.5, 5))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Neuron([1], threshold=1, bias=-1), "not both"),
        (lambda: Neuron([1], activation="relu"), "'step', 'sign' or 'sigmoid'"),
        (lambda: Neuron([1], at_zero=2), "at_zero"),
        (lambda: Neuron([1], at_zero=1, activation="sigmoid"), "at_zero"),
        (lambda: Neuron([1], threshold=math.nan), "threshold"),
        (lambda: Neuron([[1, 2]]), "flat"),
        (lambda: Neuron([]), "empty"),
        (lambda: Neuron([1, 1])([1, 2, 3]), "2 numbers"),
        (lambda: Neuron([1])(["sunny"]), "only numbers"),
        (lambda: Neuron([0, 0]).boundary, "no boundary"),
        (lambda: Neuron([1, 0]).boundary.slope, "vertical"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(MelonError, match=message):
        mistake()
