"""Which kinds of network are planned, for a spread of sizes and settings."""

import pytest

from melonnet.planning.plan import make_plan
from melonnet.planning.recipes import TableSummary
from melonnet.planning.settings import Settings

NAMES = {
    ("adam", "bins", (64, 64)): "ramps",
    ("adam", "tamed", (48, 48, 48)): "smooth",
    ("adam", "standard", (48, 48, 48)): "smooth",
    ("adam", "standard", (64, 64)): "smooth",
    ("adam", "tamed", (64, 64)): "smooth",
    ("adam", "bins", (96, 96)): "RAMPS",
    ("adam", "bins", (128, 128)): "alone",
}


def name(recipe):
    """Capitals are the larger twins."""
    if recipe.name == "adam":
        other = "SMOOTH" if len(recipe.hidden) == 3 else "named"
        return NAMES.get((recipe.name, recipe.inputs, recipe.hidden), other)
    if recipe.start == "counting" or recipe.inputs == "curves":
        return "counting" if recipe.hidden else "curves"
    return recipe.name if recipe.hidden else "linear"


def table(task="regression", rows=1000, inputs=5, outputs=1, **facts):
    return TableSummary(task, rows, inputs, outputs, numbers=inputs, **facts)


def planned(summary, **settings):
    return make_plan(Settings(**settings), summary)


NETWORKS = "ramps smooth RAMPS SMOOTH"
SHORT = "ramps smooth distillation RAMPS SMOOTH"
EVERY = f"{NETWORKS} linear quadratic curves bayes"


@pytest.mark.parametrize(
    ("summary", "kinds", "count", "holdout", "refits"),
    [
        (table(rows=4), "alone", 5, "none", False),
        (table(rows=17, inputs=3, is_design=True), EVERY.replace(" curves", ""), 5, "folds", True),
        (table(rows=30), f"{SHORT} linear bayes", 5, "folds", True),
        (table(), EVERY, 5, "folds", True),
        (table(inputs=40), f"{NETWORKS} linear bayes", 5, "folds", True),
        (table(rows=60, inputs=400), f"{SHORT} linear", 5, "folds", True),
        (table(rows=20_000, inputs=10), f"{NETWORKS} linear quadratic", 3, "folds", True),
        (table(rows=5_000_000, inputs=10), NETWORKS, 3, "folds", False),
        (table(has_validation=True), EVERY, 5, "given", False),
        (table(partial=True), "alone", 1, "none", False),
        (table("binary", 4, 2, is_truth_table=True), "alone", 5, "none", False),
        (table("binary", 32, 5, is_truth_table=True), "alone", 5, "none", False),
        (table("binary", 256, 8, is_truth_table=True), f"{NETWORKS} counting", 5, "folds", True),
        (table("binary", 17, 8), f"{NETWORKS} linear", 5, "folds", True),
        (table("binary"), NETWORKS, 5, "folds", True),
        (table("binary", inputs=200), f"{NETWORKS} linear", 5, "folds", True),
        (table("multiclass", 15_000, 16, 26), NETWORKS, 3, "folds", True),
    ],
)  # fmt: skip
def test_the_size_of_the_table_decides(summary, kinds, count, holdout, refits):
    plan = planned(summary)
    assert " ".join(map(name, plan.recipes)) == kinds
    assert {recipe.count for recipe in plan.recipes} == {count}
    assert (plan.holdout.kind, plan.refits) == (holdout, refits)


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({"n_networks": 5}, EVERY),
        ({"n_networks": 12}, EVERY),
        ({"early_stopping": True}, EVERY),
        ({"combine": "average"}, EVERY),
        ({"max_iter": 50}, EVERY),
        ({"n_iter_no_change": 5, "tol": 1e-3}, EVERY),
        ({"validation_fraction": 0.3}, EVERY),
        ({"loss": "squared_error", "dropout": 0, "alpha": 0, "split": "ordered"}, EVERY),
        ({"loss": "huber"}, NETWORKS),
        ({"dropout": 0.1}, NETWORKS),
        ({"alpha": 0.1}, NETWORKS),
        ({"learning_rate_init": 0.01}, NETWORKS),
        ({"preprocess": "standard"}, "smooth SMOOTH linear quadratic bayes"),
        ({"hidden_layer_sizes": 7}, "named"),
        ({"activation": "tanh"}, "alone"),
        ({"solver": "adam"}, "alone"),
        ({"solver": "lm"}, "lm"),
        ({"momentum": 0.5}, "sgd"),
        ({"start": "ga"}, "alone"),
        ({"n_networks": 1}, "alone"),
        ({"combine": "best"}, "alone"),
        ({"early_stopping": False}, "alone"),
        ({"warm_start": True}, "alone"),
        ({"preprocess": None}, "named"),
    ],
)
def test_a_setting_removes_only_what_it_contradicts(settings, kinds):
    assert " ".join(map(name, planned(table(), **settings).recipes)) == kinds


def test_a_setting_holds_for_every_kind_that_stays():
    recipes = planned(table(), n_networks=12, max_iter=7).recipes
    assert {(recipe.count, recipe.stopping.max_epochs) for recipe in recipes} == {(12, 7)}
    recipes = planned(table(), learning_rate_init=0.001, batch_size=10).recipes
    assert {(recipe.solver.rate, recipe.solver.batch) for recipe in recipes} == {(0.001, 10)}
