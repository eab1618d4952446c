"""Settings and a table's size to a plan. Every "auto" and every refusal ends here."""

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
_FEWEST_FOR_LOG = 30
_FOLDS, _MOST_FOLDS, _SHARED_FRACTION = 5, 10, 0.15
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
    loss: Loss
    recipes: tuple[Recipe, ...]  # if several, their out-of-fold losses decide their shares
    holdout: Holdout
    refits: bool  # once held-out rows have judged the networks, they train on those too
    calibrates: bool = False
    baseline: Recipe | None = None
    surface: Recipe | None = None  # a second baseline, for a designed experiment
    cross_checks: bool = False  # its intervals need rows other than the validation rows
    may_penalise: bool = False  # if the cross-check finds that it fits the noise
    tries_log: bool = False  # if the target is skewed

    @property
    def trial_holdout(self) -> Holdout:
        return replace(self.holdout, kind="folds", folds=_FOLDS, fraction=0.0)

    @property
    def networks(self) -> int:
        """About how many will be trained."""
        first = [each for each in self.recipes if not each.follows]
        return sum(1 if each.is_deterministic else each.count for each in first) * (1 + self.refits)


def make_plan(settings: Settings, summary: TableSummary) -> Plan:
    given = without_idle(given_settings(settings), summary.partial)
    refuse_clashes(given, summary.task, summary.has_validation, summary.partial)
    solver = choose_solver(given)
    loss = choose_loss(given, summary.task, solver)
    if summary.partial:
        given["max_iter"] = 1

    is_named = solver != "adam" or names_a_network(given) or summary.partial
    is_open = not is_named and _can_compare(summary)
    recipes = (
        portfolio(given, summary, loss) if is_open else (main_recipe(given, summary, solver, loss),)
    )
    by_time = "split" not in given and summary.has_times and not summary.has_groups
    ordered = by_time or given.get("split") == "ordered"
    basis = Holdout("none", ordered=ordered, grouped=summary.has_groups and not ordered)
    holdout = _holdout(given, summary, recipes[0], basis, is_open)
    stops = holdout.kind != "none" and given.get("early_stopping", True)
    rows = summary.evidence if is_open else summary.rows
    is_tiny = holdout.kind == "folds" and rows < MIN_ROWS_TO_VALIDATE
    if is_tiny and is_open:  # a smoother kind will outvote any networks that fit the noise
        is_outvoted = any(recipe.is_deterministic for recipe in recipes)
        stops = given.get("early_stopping", not is_outvoted) and summary.rows >= 2 * holdout.folds
    recipes = tuple(
        each.watching(stops, given) if each.stopping.early else each for each in recipes
    )
    if is_tiny and "n_iter_no_change" not in given:  # an epoch is a step or two
        recipes = tuple(replace(r, stopping=replace(r.stopping, patience=None)) for r in recipes)
    for recipe in recipes:
        _refuse_size(recipe, summary)

    # The latest rows of a series are the ones that matter most.
    is_series = holdout.ordered and holdout.kind != "given" and summary.has_times and stops
    is_spared = holdout.kind == "folds" and is_open and (summary.rows < _MOST_REFITTED or ordered)
    plan = Plan(loss, recipes, holdout, refits=is_tiny or is_series or is_spared)
    if given["preprocess"] is None or resumes(given, summary):
        return plan
    surface = quadratic_recipe(summary) if summary.is_design else None
    plan = replace(plan, calibrates=True, baseline=linear_recipe(summary, loss), surface=surface)
    return _with_trials(plan, given, summary) if summary.task == "regression" else plan


def _can_compare(summary: TableSummary) -> bool:
    """Whether held-out rows could tell one kind of network from another."""
    if summary.task == "regression":
        return summary.rows >= _FOLDS
    # A short truth table's rows say nothing of one another: each is to be learned by heart.
    return summary.rows >= (MIN_ROWS_TO_VALIDATE if summary.is_truth_table else 2 * _FOLDS)


def _with_trials(plan: Plan, given: GivenSettings, summary: TableSummary) -> Plan:
    holdout, rows = plan.holdout, summary.rows
    may_hold_out = given.get("early_stopping", True) and given.get("validation_fraction") != 0
    is_biased = holdout.kind == "shared" and holdout.fraction * rows < _FEW_HELD
    is_squared = plan.loss == "squared_error"
    return replace(
        plan,
        cross_checks=may_hold_out
        and len(plan.recipes) == 1
        and (is_biased or holdout.kind == "none")
        and rows >= 2 * _FOLDS
        and not (summary.is_truth_table and rows < MIN_ROWS_TO_VALIDATE),
        may_penalise=not given["alpha"],
        tries_log=is_squared and "target_scale" not in given and rows >= _FEWEST_FOR_LOG,
    )


def _holdout(
    given: GivenSettings, summary: TableSummary, recipe: Recipe, basis: Holdout, is_open: bool
) -> Holdout:
    if summary.has_validation:
        return replace(basis, kind="given")
    if fraction := given.get("validation_fraction"):
        if summary.rows < 2:
            raise SettingError(tr(_ONE_ROW, fraction=option("validation_fraction")))
        return replace(basis, kind="shared", fraction=fraction)
    folds = replace(basis, kind="folds", folds=min(max(recipe.count, _FOLDS), _MOST_FOLDS))
    if is_open:
        return folds
    may_resume = resumes(given, summary)
    by_default = given["preprocess"] is not None and recipe.name != "bayes" and not may_resume
    wanted = given.get("early_stopping", by_default) and fraction != 0
    # On folds, "best" would pick the network that drew the easiest one.
    shared = recipe.combine == "best" or recipe.count == 1 or may_resume
    if shared or basis.ordered:
        share = _SHARED_FRACTION if given["preprocess"] else SCIKIT_LEARN["validation_fraction"]
        holdout = replace(basis, kind="shared", fraction=share)
    else:
        holdout = folds
    if summary.rows < MIN_ROWS_TO_VALIDATE:
        wanted = wanted and holdout.kind == "folds" and _stops_on_few_rows(given, summary, recipe)
    return holdout if wanted else basis


def _stops_on_few_rows(given: GivenSettings, summary: TableSummary, recipe: Recipe) -> bool:
    """With no smoother partner to outvote them, networks that never stop would fit the noise."""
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
