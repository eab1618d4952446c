"""The screen's shortcuts equal the fits that they stand for, and it finds groups at a good rate."""

import numpy as np
import pandas as pd
import pytest

from melonnet.roles import screen
from melonnet.roles.counters import helps, kind_of_id
from melonnet.roles.groups import find_group_columns

SEEDS = range(10)


def test_a_row_is_predicted_from_the_rest_of_its_group():
    rng, groups = np.random.default_rng(0), np.arange(60) % 12
    residuals = 5 * rng.normal(size=(12, 2))[groups] + 0.1 * rng.normal(size=(60, 2))
    others = np.array([residuals[groups == g].sum(axis=0) for g in groups]) - residuals
    found = screen.residuals_within_groups(residuals, groups, np.empty((60, 0)))
    np.testing.assert_allclose(found, residuals - others / (4 + 0.1))


def test_a_group_is_predicted_without_any_of_its_rows():
    rng, groups = np.random.default_rng(0), np.arange(100) % 5
    X = rng.normal(size=(100, 3))
    Y = X @ [[1.0], [2], [3]] + (groups == 0)[:, None]
    residuals = screen.held_out_residuals(X, Y, groups)
    np.testing.assert_allclose(residuals[groups == 0], 1, atol=0.05)


def rate(make, expected):
    """The share of seeds for which just those columns are found to be labels."""
    hits = 0
    for seed in SEEDS:
        X, y = make(np.random.default_rng(seed))
        Y = screen.scaled_targets(pd.DataFrame({"y": y}), classify=y.dtype.kind == "b")
        found = find_group_columns(X, Y, list(X), list(X))
        hits += {each.name: each.is_label for each in found} == expected
    return hits / len(SEEDS)


def athletes(rng, label=str, own=1.0, slopes=0.0, groups=30, each=6):
    who = rng.permutation(np.arange(groups * each) % groups)
    x, height = rng.normal(size=len(who)), rng.integers(150, 200, groups)[who]
    y = (1 + slopes * rng.normal(size=groups)[who]) * x + own * rng.normal(size=groups)[who]
    X = pd.DataFrame({"x": x, "height": height, "k": list(map(label, who))})
    return X, y + 0.3 * rng.normal(size=len(who))


@pytest.mark.slow
@pytest.mark.parametrize(
    "traits",
    [
        {},
        {"label": int},
        {"label": float},
        {"own": 0, "slopes": 1.5},
        {"groups": 6, "each": 50},
        {"groups": 3000, "each": 3},
    ],
    ids=str,
)
def test_labels_are_found_and_a_steady_measurement_beside_them_is_not(traits):
    assert rate(lambda rng: athletes(rng, **traits), {"k": True}) >= 0.9


def test_labels_are_found_for_classes():
    def make(rng):
        X, y = athletes(rng, own=2.0)
        return X, y > 0

    assert rate(make, {"k": True}) >= 0.9


@pytest.mark.parametrize("label", [str, int])
def test_labels_with_no_effect_of_their_own_are_passed_over(label):
    assert rate(lambda rng: athletes(rng, label, own=0), {}) >= 0.9


@pytest.mark.parametrize(
    "shape",
    [lambda k: k / 5, lambda k: np.sin(k / 2), lambda k: 2.0 * (k > 9), lambda k: 5.0 * (k == 7)],
    ids=["line", "wave", "step", "spike"],
)
@pytest.mark.parametrize("levels", [12, 40])
def test_a_whole_number_with_an_effect_of_any_shape_is_a_measurement(shape, levels):
    def make(rng):
        X = pd.DataFrame({"x": rng.normal(size=300), "k": rng.integers(0, levels, 300)})
        return X, X.x + shape(X.k) + 0.1 * rng.normal(size=300)

    assert rate(make, {}) >= 0.9


@pytest.mark.parametrize(
    ("effects", "found"),
    [([0, 1, 2, 3, 4], {}), ([0, 2, 1.5, 3.5, 4], {}), ([3, 0, 4, 0, 2], {"id": True})],
)
def test_a_few_numbers_under_an_ids_heading_are_labels_unless_they_have_a_trend(effects, found):
    def make(rng):
        X = pd.DataFrame({"x": rng.normal(size=150), "id": rng.integers(0, 5, 150)})
        return X, X.x + np.take(effects, X.id) + 0.3 * rng.normal(size=150)

    assert rate(make, found) >= 0.9


def test_a_measurement_that_identifies_marks_groups_but_is_no_label():
    def make(rng):
        X, y = athletes(rng, label=lambda who: 50 + np.sqrt(who + 0.3), own=2.0)
        return X.drop(columns="height"), y

    assert rate(make, {"k": False}) >= 0.9


N = np.arange(1, 61)


@pytest.mark.parametrize(
    ("heading", "values", "kind"),
    [
        ("anything", N, "row_number"),
        ("anything", np.roll(N, 1), "row_number"),
        ("anything", np.delete(N, [4, 30]), "row_number"),
        ("anything", N + 1000 * (N > 30), "row_number"),
        ("order_id", 3 * N, "id"),
        ("anything", 3 * N, None),
        ("anything", N / 2, None),
        ("anything", N // 2, None),
        ("anything", [f"remark {n}" for n in N], "own_text"),
    ],
)
def test_a_counter_is_known_by_its_values(heading, values, kind):
    assert kind_of_id(heading, pd.Series(values)) == kind


@pytest.mark.parametrize(
    ("effect", "least", "most"),
    [
        (lambda x: 0, 0, 0.1),
        (lambda x: N / 30, 0.9, 1),
        (lambda x: np.sin(N / 4), 0.9, 1),
        (lambda x: x * (N - 30) / 15, 0.9, 1),
    ],
    ids=["none", "line", "wave", "factor"],
)
def test_a_counter_helps_only_if_it_has_an_effect(effect, least, most):
    def is_found(rng):
        X = pd.DataFrame({"x": rng.normal(size=60), "k": N})
        y = X.x + effect(X.x) + 0.3 * rng.normal(size=60)
        return helps("k", X, screen.scaled_targets(y.to_frame(), classify=False))

    assert least <= np.mean([is_found(np.random.default_rng(seed)) for seed in SEEDS]) <= most
