"""Turns settings and a table's size into a plan, in which no "auto" is left."""

from dataclasses import dataclass, replace

from melonnet.choices import Loss, Method
from melonnet.engine.network import count_parameters
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.marquardt import MAX_PARAMETERS
from melonnet.errors import SettingError
from melonnet.messages import mark, option, tr
from melonnet.model.records import Holdout
from melonnet.planning.candidates import linear_recipe, names_a_network, portfolio, quadratic_recipe
from melonnet.planning.clashes import (
    SCIKIT_LEARN,
    choose_loss,
    choose_solver,
    refuse_clashes,
    without_idle,
)
from melonnet.planning.given import GivenSettings, given_settings
from melonnet.planning.recipes import (
    MIN_ROWS_TO_VALIDATE,
    Recipe,
    TableSummary,
    main_recipe,
    resumes,
)
from melonnet.planning.settings import Settings

MAX_WEIGHTS = 20_000_000  # in all networks together
MAX_LAYERS, MAX_NETWORKS = 100, 1_000
_FEW_HELD = 100  # a model that so few rows chose does too well on them
_FEWEST_FOR_LOG, _FEWEST_TO_SHRINK = 30, 20
_FOLDS, _MOST_FOLDS, _SHARED_FRACTION = 5, 10, 0.15
_CONTINUED_FRACTION = 0.25  # these rows also decide whether training further helped at all
_MOST_REFITTED = 100_000  # rows; with more, those held out would add next to nothing

_ONE_ROW = mark("{fraction} needs more than 1 sample to divide.")
_TOO_DEEP = mark("The limits are {layers} hidden layers and {networks:,} networks.")
_TOO_LARGE = mark(
    "{count} network(s) of {weights:,} weights are past the limit of {limit:,} in all. "
    "Use fewer networks, or smaller hidden layers."
)
_TOO_LARGE_FOR_SOLVER = mark(
    "This network has {weights:,} weights, and the limit for {solver} is {limit:,}. "
    "Use fewer hidden units, or {adam}."
)


@dataclass(frozen=True)
class Plan:
    """What to train for one fit, and which rows to hold out."""

    loss: Loss
    recipes: tuple[Recipe, ...]  # if several, their out-of-fold losses decide their shares
    holdout: Holdout
    refits: bool  # whether the networks finish by training on the held-out rows too
    calibrates: bool = False  # whether to learn a temperature, or floors for a regression
    baseline: Recipe | None = None
    surface: Recipe | None = None  # a second baseline, for a designed experiment
    cross_checks: bool = False  # whether intervals need a cross-validation of their own
    may_penalise: bool = False  # whether that cross-validation may add an L2 penalty
    tries_log: bool = False  # whether a skewed target is tried on a log scale
    may_shrink: bool = False  # whether a blend with no skill out of fold is pulled to the mean
    may_revert: bool = False  # whether further training is kept only as far as it helps

    @property
    def trial_holdout(self) -> Holdout:
        """The folds for short trial fits."""
        return replace(self.holdout, kind="folds", folds=_FOLDS, fraction=0.0)

    @property
    def networks(self) -> int:
        """About how many networks will be trained."""
        first = [each for each in self.recipes if not each.follows]
        return sum(1 if each.is_deterministic else each.count for each in first) * (1 + self.refits)


def make_plan(settings: Settings, summary: TableSummary) -> Plan:
    """Plan the default portfolio, or else the one kind of network that the settings describe."""
    given = without_idle(given_settings(settings), summary.partial)
    refuse_clashes(given, summary.task, summary.has_validation, summary.partial)
    solver = choose_solver(given)
    loss = choose_loss(given, summary.task, solver)
    if summary.partial:
        given["max_iter"] = 1

    if solver != "adam" or names_a_network(given) or summary.partial or not _can_compare(summary):
        plan = _single_plan(given, summary, main_recipe(given, summary, solver, loss))
    else:
        plan = _portfolio_plan(given, summary, loss)
    for recipe in plan.recipes:
        _refuse_size(recipe, summary)
    is_plain = given["preprocess"] is None or resumes(given, summary)
    return plan if is_plain else _with_calibration(plan, given, summary)


def _can_compare(summary: TableSummary) -> bool:
    """Return whether held-out rows could tell one candidate from another."""
    if summary.task == "regression":
        return summary.rows >= _FOLDS
    # A short truth table's rows say nothing of one another: each has to be memorised.
    return summary.rows >= (MIN_ROWS_TO_VALIDATE if summary.is_truth_table else 2 * _FOLDS)


def _portfolio_plan(given: GivenSettings, summary: TableSummary, loss: Loss) -> Plan:
    """Cross-validate several candidates, blend them, and refit on all the rows."""
    recipes = portfolio(given, summary, loss)
    holdout = _given_holdout(given, summary) or _folds(given, summary, recipes[0])
    is_tiny = holdout.kind == "folds" and summary.distinct_rows < MIN_ROWS_TO_VALIDATE
    stops = True
    if is_tiny:  # the blend will prefer a smoother candidate to any networks that overfit
        has_smoother = any(recipe.is_deterministic for recipe in recipes)
        stops = given.get("early_stopping", not has_smoother) and summary.rows >= 2 * holdout.folds
    refits = holdout.kind == "folds" and (summary.rows < _MOST_REFITTED or holdout.ordered)
    recipes = tuple(each.with_stopping(stops, given, is_tiny) for each in recipes)
    refits = refits or _holds_out_latest(holdout, summary)
    # Folds understate what can be learned from a series, a design or a handful of rows.
    is_sample = not (holdout.ordered or summary.is_design or summary.is_truth_table)
    may_shrink = (
        loss == "squared_error" and is_sample and summary.distinct_rows >= _FEWEST_TO_SHRINK
    )
    return Plan(loss, recipes, holdout, refits, may_shrink=may_shrink)


def _single_plan(given: GivenSettings, summary: TableSummary, recipe: Recipe) -> Plan:
    """Train one kind of network, stopping early where there are rows to validate on."""
    holdout = _given_holdout(given, summary) or _single_holdout(given, summary, recipe)
    is_tiny = holdout.kind == "folds" and summary.rows < MIN_ROWS_TO_VALIDATE
    stops = holdout.kind != "none" and given.get("early_stopping", True)
    refits = is_tiny or (stops and _holds_out_latest(holdout, summary))
    recipe = recipe.with_stopping(stops, given, is_tiny)
    may_revert = summary.continues and stops and _is_open_ended(given)
    return Plan(recipe.objective.loss, (recipe,), holdout, refits, may_revert=may_revert)


def _holds_out_latest(holdout: Holdout, summary: TableSummary) -> bool:
    """Return whether a series' latest rows, which matter most, would be left unlearned."""
    return holdout.ordered and holdout.kind != "given" and summary.has_times


def _with_calibration(plan: Plan, given: GivenSettings, summary: TableSummary) -> Plan:
    """Add baselines, calibration and, for a regression, the trial fits that come first."""
    surface = quadratic_recipe(summary) if summary.is_design else None
    baseline, holdout, rows = linear_recipe(summary, plan.loss), plan.holdout, summary.rows
    plan = replace(plan, calibrates=True, baseline=baseline, surface=surface)
    if summary.task != "regression":
        return plan
    may_hold_out = given.get("early_stopping", True) and given.get("validation_fraction") != 0
    is_biased = holdout.kind == "shared" and holdout.fraction * rows < _FEW_HELD
    lacks_errors = len(plan.recipes) == 1 and (is_biased or holdout.kind == "none")
    has_rows = rows >= (MIN_ROWS_TO_VALIDATE if summary.is_truth_table else 2 * _FOLDS)
    is_scale_open = plan.loss == "squared_error" and "target_scale" not in given
    return replace(
        plan,
        cross_checks=may_hold_out and lacks_errors and has_rows,
        may_penalise=not given["alpha"],
        tries_log=is_scale_open and rows >= _FEWEST_FOR_LOG,
    )


def _no_holdout(given: GivenSettings, summary: TableSummary) -> Holdout:
    """Hold nothing out, but record whether splits go by time or by group."""
    by_time = "split" not in given and summary.has_times and not summary.has_groups
    ordered = by_time or given.get("split") == "ordered"
    return Holdout("none", ordered=ordered, grouped=summary.has_groups and not ordered)


def _folds(given: GivenSettings, summary: TableSummary, recipe: Recipe) -> Holdout:
    count = min(max(recipe.count, _FOLDS), _MOST_FOLDS)
    return replace(_no_holdout(given, summary), kind="folds", folds=count)


def _given_holdout(given: GivenSettings, summary: TableSummary) -> Holdout | None:
    """Return the validation set that the user gave or asked for, if any."""
    if summary.has_validation:
        return replace(_no_holdout(given, summary), kind="given")
    if not (fraction := given.get("validation_fraction")):
        return None
    if summary.rows < 2:
        raise SettingError(tr(_ONE_ROW, fraction=option("validation_fraction")))
    return replace(_no_holdout(given, summary), kind="shared", fraction=fraction)


def _is_open_ended(given: GivenSettings) -> bool:
    """Return whether the user has left it to us how long to train."""
    return "max_iter" not in given and given["preprocess"] is not None


def _single_holdout(given: GivenSettings, summary: TableSummary, recipe: Recipe) -> Holdout:
    none, may_resume = _no_holdout(given, summary), resumes(given, summary)
    is_watched = _is_open_ended(given) if may_resume else given["preprocess"] is not None
    by_default = is_watched and recipe.name != "bayes"
    if not given.get("early_stopping", by_default) or given.get("validation_fraction") == 0:
        return none
    if summary.continues and _is_open_ended(given) and summary.rows > 1:
        return replace(none, kind="shared", fraction=_CONTINUED_FRACTION)
    is_short = summary.rows < MIN_ROWS_TO_VALIDATE
    # On folds, "best" would pick the network that drew the easiest one.
    if recipe.combine == "best" or recipe.count == 1 or may_resume or none.ordered:
        share = _SHARED_FRACTION if given["preprocess"] else SCIKIT_LEARN["validation_fraction"]
        return none if is_short else replace(none, kind="shared", fraction=share)
    if is_short and not _stops_on_few_rows(given, summary, recipe):
        return none
    return _folds(given, summary, recipe)


def _stops_on_few_rows(given: GivenSettings, summary: TableSummary, recipe: Recipe) -> bool:
    """Return whether a short table is cross-validated, lest networks that never stop overfit."""
    has_a_fold_each = recipe.count >= _FOLDS and summary.rows >= 2 * min(recipe.count, _MOST_FOLDS)
    is_measured = summary.task == "regression" and not summary.is_truth_table
    wanted = given.get("early_stopping", is_measured)
    return bool(wanted) and has_a_fold_each and isinstance(recipe.solver, Descent)


def refuse_for_solver(solver: Method, weights: int) -> None:
    if solver in ("lm", "bayes") and weights > MAX_PARAMETERS:
        solvers = {"solver": option("solver", solver), "adam": option("solver", "adam")}
        words = tr(_TOO_LARGE_FOR_SOLVER, weights=weights, limit=MAX_PARAMETERS, **solvers)
        raise SettingError(words)


def _refuse_size(recipe: Recipe, summary: TableSummary) -> None:
    weights = count_parameters((summary.inputs, *recipe.hidden, summary.outputs))
    if len(recipe.hidden) > MAX_LAYERS or recipe.count > MAX_NETWORKS:
        raise SettingError(tr(_TOO_DEEP, layers=MAX_LAYERS, networks=MAX_NETWORKS))
    refuse_for_solver(recipe.name, weights)
    if weights * recipe.count > MAX_WEIGHTS:
        raise SettingError(tr(_TOO_LARGE, count=recipe.count, weights=weights, limit=MAX_WEIGHTS))
