"""Other kinds of network, tried beside the default where they are cheap. Held-out rows judge."""

import math
from dataclasses import replace

from melonnet.engine.lbfgs import Lbfgs
from melonnet.engine.loop import Stopping
from melonnet.engine.marquardt import Marquardt
from melonnet.engine.objective import Objective
from melonnet.engine.ridge import Ridge
from melonnet.training.recipes import FEW_ROWS, Recipe, Summary

_SMALL_ROWS = 4000  # below this, every kind trains on every fold; from it, one fold is a fair trial
_SMOOTH_INPUTS = 200  # with more, the default has next to no bins anyway
_LINEAR_VALUES = 2_000_000  # rows × inputs × outputs
_RIDGE_PRODUCTS, _BAYES_PRODUCTS = 2e9, 1e8  # for XᵀX, and for JᵀJ in each iteration
_BAYES_WEIGHTS = 300


def linear_recipe(summary: Summary, loss: str) -> Recipe:
    """Ridge or logistic regression: a network with no hidden layer."""
    is_regression = summary.task == "regression"
    return Recipe(
        "ridge" if is_regression else "lbfgs",
        Ridge() if is_regression else Lbfgs(gradient_tol=1e-4),
        Objective("squared_error") if is_regression else Objective(loss, alpha=1.0),
        Stopping(100, early=False), (), "identity", "standard", "quiet", refit=True,
    )  # fmt: skip


def challenger(default: Recipe, summary: Summary) -> Recipe | None:
    """For a large table: no bins, and wider layers in their place. It may replace `default`."""
    if summary.rows < _SMALL_ROWS or summary.inputs > _SMOOTH_INPUTS:
        return None
    return replace(default, hidden=(256, 256), inputs="lines")


def partners(default: Recipe, summary: Summary, loss: str) -> tuple[Recipe, ...]:
    """Smoother kinds than `default`, which may share the vote with it."""
    rows, inputs, outputs = summary.rows, summary.inputs, summary.outputs
    is_regression = summary.task == "regression"
    if rows < FEW_ROWS and not is_regression:  # a truth table's rows say nothing of one another
        return ()
    recipes = []
    if FEW_ROWS <= rows < _SMALL_ROWS and inputs <= _SMOOTH_INPUTS:
        recipes.append(replace(default, hidden=(64, 64), inputs="lines"))
    is_cheap = not is_regression or rows * inputs * min(rows, inputs) <= _RIDGE_PRODUCTS
    if is_cheap and rows * inputs * outputs <= _LINEAR_VALUES and rows < 10 * _SMALL_ROWS:
        recipes.append(linear_recipe(summary, loss))
    weights = min(math.sqrt(_BAYES_PRODUCTS / (rows * outputs)), _BAYES_WEIGHTS)
    units = min(int(weights / (inputs + 1 + outputs)), 12)
    if is_regression and units >= 4 and 10 <= rows < _SMALL_ROWS:
        solver, stopping = Marquardt(bayes=True, settled=0.01), Stopping(200, early=False)
        recipes.append(
            Recipe(
                "bayes", solver, Objective(loss), stopping, (units,), "tanh", "lines", "glorot",
                refit=True,
            )
        )  # fmt: skip
    return tuple(recipes)
