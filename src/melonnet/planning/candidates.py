"""The candidates that the default ensemble may try. docs/defaults.md says what each is worth."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from melonnet.choices import InputStyle, Loss, Method
from melonnet.engine.loop import Stopping
from melonnet.engine.network import count_parameters
from melonnet.engine.objective import Objective
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.distillation import Distillation
from melonnet.engine.solvers.lbfgs import Lbfgs
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.engine.solvers.ridge import Ridge
from melonnet.planning.given import GivenSettings
from melonnet.planning.recipes import (
    MIN_ROWS_TO_VALIDATE,
    NETWORKS,
    Recipe,
    TableSummary,
    Tuning,
    main_recipe,
)
from melonnet.planning.settings import SETTINGS, SOLVERS

RAMPS = Tuning((64, 64), "bins", rate=0.025, dropout=0.45, steps=1400)
SMOOTH = Tuning((48, 48, 48), "tamed", rate=0.025, dropout=0.1, steps=1000)
CLASS_RAMPS = RAMPS._replace(dropout=0.35, steps=1000, decay=1.0, start="zero_output")
CLASS_SMOOTH = SMOOTH._replace(hidden=(64, 64), dropout=0.2, decay=0.2)
LARGE_RAMPS = Tuning(
    (96, 96), "bins", rate=0.02, dropout=0.3, steps=2500,
    decay=0.2, epochs=(14, 500), dropout_span=0.35, by_probability_error=True,
)  # fmt: skip
LARGE_SMOOTH = LARGE_RAMPS._replace(hidden=(96,) * 3, inputs="tamed", rate=0.015, dropout=0.05)

_CURVE_KNOTS = 256  # in all columns together
_RIDGE_VALUES = 4_000_000  # ridge regression holds all its inputs at once, in float64
_ROWS_PER_KNOT, _MOST_CURVES = 4, 6
_SHORT = 100  # rows, up to which the methods that need no validation do best
_LONG = 2000  # rows, past which a network without ramps needs no dropout
_BAYES_PRODUCTS, _BAYES_WEIGHTS = 1e8, 300  # the first is for JᵀJ, in each iteration
_FOLLOWING = 20  # times the budget, for a candidate that is tried only where it is likely to pay
_ITERATIONS = 40  # that a full-batch solver usually takes

# Whoever gives one of these has a network in mind, or leaves no rows by which to compare any.
_NAMES_A_NETWORK: dict[str, Callable[[object], bool]] = {
    "hidden_layer_sizes": lambda _: True,
    "activation": lambda _: True,
    "solver": lambda _: True,
    "start": lambda start: start != "random",
    "n_networks": lambda count: count == 1,
    "combine": lambda how: how == "best",
    "preprocess": lambda how: how is None,
    "warm_start": bool,
    "early_stopping": lambda stops: not stops,
    "validation_fraction": lambda share: share == 0,
}
_AT_FULL_BATCH = frozenset(name for name in SETTINGS if SETTINGS[name].solvers != SOLVERS)
_AT_LEAST_SQUARES = _AT_FULL_BATCH | {"loss"}
_AT_RAMPS = frozenset({"preprocess"})
_IDLE = {"preprocess": ("auto",), "loss": ("squared_error", "log_loss")}


class PortfolioEntry(NamedTuple):
    name: str
    recipe: Recipe
    prior: float  # its share before any rows are seen. A sum past 1 is a stronger prior.
    contradicted_by: frozenset[str]  # these settings
    suits: bool = True  # the table
    follows: tuple[str, ...] = ()  # it is tried only if one of these is best, and underfits


def names_a_network(given: GivenSettings) -> bool:
    return any(name in given and names(given.get(name)) for name, names in _NAMES_A_NETWORK.items())


def portfolio(given: GivenSettings, summary: TableSummary, loss: Loss) -> tuple[Recipe, ...]:
    """Return the candidates that suit the table, fit its budget and contradict no setting."""
    stated = {n for n, value in given.items() if value not in _IDLE.get(n, [SETTINGS[n].idle])}
    allowed = [
        each
        for each in _candidates(given, summary, loss)
        if each.suits and not each.contradicted_by & stated
    ]
    budget = _budget(summary)
    # The blend counts a copy as one more row, so the priors must count for more too.
    prior_weight = summary.rows / summary.distinct_rows if summary.task == "regression" else 1
    recipes: dict[str, Recipe] = {}
    for each in allowed:
        follows = tuple(at for at, name in enumerate(recipes) if name in each.follows)
        is_affordable = cost(each.recipe, summary) <= budget * (_FOLLOWING if follows else 1)
        if (is_affordable or not recipes) and (follows or not each.follows):
            count = given.get("n_networks", _networks(summary))
            recipes[each.name] = replace(
                each.recipe, count=count, prior=each.prior * prior_weight, follows=follows
            )
    return tuple(recipes.values())


def _candidates(
    given: GivenSettings, summary: TableSummary, loss: Loss
) -> Iterator[PortfolioEntry]:
    rows, inputs, is_regression = (
        summary.distinct_rows,
        summary.inputs,
        summary.task == "regression",
    )
    is_tiny, is_design, nothing = rows < MIN_ROWS_TO_VALIDATE, summary.is_design, frozenset[str]()

    def descent(tuning: Tuning) -> Recipe:
        return main_recipe(given, summary, "adam", loss, tuning)

    def full_batch(recipe: Recipe) -> Recipe:
        epochs = min(given.get("max_iter", math.inf), recipe.stopping.max_epochs)
        style = recipe.inputs if given["preprocess"] == "auto" else "standard"
        return replace(recipe, inputs=style, stopping=Stopping(int(epochs), early=False))

    # With no rows to stop them, a tiny table's networks end up far too sure of themselves.
    prior = 0.1 if is_tiny and not is_regression else 0.5
    ramps, smooth = (RAMPS, SMOOTH) if is_regression else (CLASS_RAMPS, CLASS_SMOOTH)
    width = 96 + 16 * min(summary.outputs // 8, 6)  # many classes need room
    large = LARGE_SMOOTH._replace(hidden=(width,) * 3)
    if rows > _LONG:
        smooth, large = smooth._replace(dropout=0), large._replace(dropout=0)
    yield PortfolioEntry("ramps", descent(ramps), prior, _AT_RAMPS)
    yield PortfolioEntry("smooth", descent(smooth), prior, nothing)
    process = replace(
        _ridge("distillation", "lines"), solver=Distillation(), hidden=(256,), activation="tanh"
    )
    yield PortfolioEntry(
        "process",
        full_batch(process),
        prior=60 / rows,
        contradicted_by=_AT_LEAST_SQUARES,
        suits=is_regression and 10 <= rows <= _SHORT and not (is_design or summary.has_times),
    )
    yield PortfolioEntry("large ramps", descent(LARGE_RAMPS), 0.5, _AT_RAMPS, follows=("ramps",))
    yield PortfolioEntry(
        "large smooth", descent(large), 0.5, nothing, follows=("smooth", "process")
    )
    counting = Recipe(
        "lbfgs", Lbfgs(gradient_tol=1e-4), Objective(loss, alpha=0.001), Stopping(200),
        (2 * inputs,), "tanh", "lines", "counting", is_deterministic=True,
    )  # fmt: skip
    yield PortfolioEntry(
        "counting",
        full_batch(counting),
        prior=0.5,
        contradicted_by=_AT_FULL_BATCH | _AT_RAMPS,
        suits=summary.is_truth_table and not is_regression,
    )
    yield PortfolioEntry(
        "linear",
        full_batch(linear_recipe(summary, loss)),
        prior=0 if is_design else min((30 + 2 * inputs) / rows, 3 if is_regression else 0.65),
        contradicted_by=_AT_LEAST_SQUARES,
        suits=is_regression or rows < max(MIN_ROWS_TO_VALIDATE, 20 * inputs),
    )
    yield PortfolioEntry(
        "quadratic",
        full_batch(quadratic_recipe(summary)),
        prior=600 / rows if is_design else 0,
        contradicted_by=_AT_LEAST_SQUARES,
        suits=is_design or (is_regression and _terms(inputs) <= min(rows / 2, 250)),
    )
    yield PortfolioEntry(
        "curves",
        full_batch(_ridge("ridge", "curves")),
        prior=0,
        contradicted_by=_AT_LEAST_SQUARES | _AT_RAMPS,
        suits=is_regression and 0 < summary.numbers <= _MOST_CURVES and not is_tiny,
    )
    weights = min(math.sqrt(_BAYES_PRODUCTS / (summary.rows * summary.outputs)), _BAYES_WEIGHTS)
    units = min(int(weights / (inputs + 1 + summary.outputs)), 12)
    bayes = Recipe(
        "bayes", Marquardt(bayes=True, settled=0.01), Objective("squared_error"),
        Stopping(200), (units,), "tanh", "lines", "glorot",
    )  # fmt: skip
    yield PortfolioEntry(
        "bayes",
        full_batch(bayes),
        prior=min(20 / rows, 0.5),
        contradicted_by=_AT_LEAST_SQUARES,
        suits=is_regression and units >= 4 and 10 <= rows < 4000,
        follows=("ramps", "smooth", "quadratic", "curves") if rows > _SHORT else (),
    )


def linear_recipe(summary: TableSummary, loss: Loss) -> Recipe:
    """Return the recipe for ridge or logistic regression: a network with no hidden layer."""
    recipe = _ridge("ridge", "standard")
    if summary.task == "regression":
        return recipe
    logistic = Objective(loss, alpha=1.0)
    return replace(recipe, name="lbfgs", solver=Lbfgs(gradient_tol=1e-4), objective=logistic)


def quadratic_recipe(summary: TableSummary) -> Recipe:
    units = (summary.inputs + 1) * summary.outputs
    return replace(_ridge("quadratic", "lines"), hidden=(units,), activation="square")


def _ridge(name: Method, inputs: InputStyle) -> Recipe:
    return Recipe(
        name, Ridge(), Objective("squared_error"), Stopping(100, early=False),
        (), "identity", inputs, "zero_output", is_deterministic=True,
    )  # fmt: skip


def curve_knots(rows: int, numbers: int) -> int:
    return min(rows // _ROWS_PER_KNOT, _CURVE_KNOTS // max(numbers, 1))


def _terms(inputs: int) -> int:
    return inputs * (inputs + 3) // 2


def cost(recipe: Recipe, summary: TableSummary) -> float:
    """Estimate how many products one network takes to train. Ramps are nearly free."""
    rows, inputs = summary.rows, summary.inputs
    if isinstance(recipe.solver, Ridge):
        inputs = (
            _terms(inputs) if recipe.hidden else inputs + _CURVE_KNOTS * (recipe.inputs == "curves")
        )
        if rows * inputs > _RIDGE_VALUES:
            return math.inf
        side = min(rows, inputs)
        return 4 * rows * (inputs + 100 * summary.outputs) * side + 20 * side**3  # in float64
    weights = count_parameters((inputs, *recipe.hidden, summary.outputs))
    if isinstance(recipe.solver, Marquardt):
        return _ITERATIONS * rows * summary.outputs * weights**2 / 2
    epochs = recipe.stopping.max_epochs if isinstance(recipe.solver, Descent) else _ITERATIONS
    return 3 * rows * epochs * weights


def _budget(summary: TableSummary) -> float:
    """Return the most that one network may cost."""
    return 3e9 + 4000 * summary.rows * (summary.inputs + 100)


def _networks(summary: TableSummary) -> int:
    """Return how many of each candidate to train. A large table's differ less, so fewer will do."""
    return NETWORKS if summary.rows < 3000 else 3
