"""Settings that can't all be honoured. None is ever ignored: it is used, or refused by name."""

from typing import cast, get_args

from melonnet.choices import Loss, SolverName, Task
from melonnet.errors import SettingError
from melonnet.messages import mark, option, tr
from melonnet.planning.given import GivenSettings
from melonnet.planning.settings import SETTINGS, SOLVERS, RegressionLoss

_UNUSED = mark(
    "{name} has no effect with {rival}: it is for {solver} {solvers}. Leave one of them out."
)
_WRONG_LOSS = mark("For this task, {name} must be {allowed}, not {value!r}.")
_LEAST_SQUARES = mark("{solver} is for regression with {loss}. Try {other}.")
# scikit-learn's `get_params()` gives these whether or not they apply.
SCIKIT_LEARN = {
    "alpha": 1e-4, "learning_rate_init": 1e-3, "power_t": 0.5, "momentum": 0.9,
    "nesterovs_momentum": True, "beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-8,
    "max_fun": 15_000, "validation_fraction": 0.1,
}  # fmt: skip


def without_idle(given: GivenSettings, partial: bool) -> GivenSettings:
    """Drop the settings that are at scikit-learn's default and that the others leave no use for."""
    solver = given.get("solver")
    idle = {name for name in SCIKIT_LEARN if solver and solver not in SETTINGS[name].solvers}
    if given.get("learning_rate", "invscaling") != "invscaling":
        idle.add("power_t")
    if given.get("early_stopping") is False and (partial or given["preprocess"] is None):
        idle.add("validation_fraction")
    kept = {n: value for n, value in given.items() if n not in idle or value != SCIKIT_LEARN[n]}
    return cast(GivenSettings, {"alpha": 0.0} | kept)


def why_not_partial(given: GivenSettings) -> str | None:
    """Return why `partial_fit` can't work with these settings, or None if it can."""
    solver = given.get("solver", "lbfgs" if "max_fun" in given else None)
    if solver in ("lbfgs", "bayes"):
        sentence = mark("partial_fit sees only some rows, and {solver} needs them all. Call fit.")
        return tr(sentence, solver=option("solver", solver))
    if given.get("early_stopping") or given.get("validation_fraction"):
        return tr(
            "partial_fit runs one epoch, so it can't use early_stopping or validation_fraction."
        )
    if given.get("learning_rate") == "cosine":
        return tr("partial_fit can't know how long to make learning_rate='cosine'. Use 'constant'.")
    if given["class_weight"] == "balanced":
        sentence = mark("partial_fit sees only some rows, so {balanced} would vary. Give a dict.")
        return tr(sentence, balanced=option("class_weight", "balanced"))
    return None


def choose_solver(given: GivenSettings) -> SolverName:
    """Return the solver that was given, or else the first that uses every given setting."""
    needs = {
        name: SETTINGS[name].solvers
        for name, value in given.items()
        if SETTINGS[name].solvers != SOLVERS and value != SETTINGS[name].idle
    }
    able = [solver for solver in SOLVERS if all(solver in users for users in needs.values())]
    solver = given.get("solver") or next(iter(able), "adam")
    for name, users in needs.items():
        if solver not in users:
            others = [option(other) for other in needs if solver in needs[other]]
            rival = option("solver", solver) if "solver" in given else ", ".join(others)
            names = {"name": option(name), "rival": rival, "solver": option("solver")}
            raise SettingError(tr(_UNUSED, solvers=", ".join(map(repr, users)), **names))
    return solver


def choose_loss(given: GivenSettings, task: Task, solver: SolverName) -> Loss:
    """Return the engine's name for the loss."""
    allowed = get_args(RegressionLoss) if task == "regression" else ("log_loss",)
    loss = given.get("loss") or ("squared_error" if task == "regression" else "log_loss")
    if loss not in allowed:
        words = tr(_WRONG_LOSS, name=option("loss"), allowed=", ".join(allowed), value=loss)
        raise SettingError(words)
    if solver in ("lm", "bayes") and loss != "squared_error":
        ours, other = option("solver", solver), option("solver", "lbfgs")
        squared = option("loss", "squared_error")
        raise SettingError(tr(_LEAST_SQUARES, solver=ours, loss=squared, other=other))
    if loss == "log_loss":
        return "softmax_cross_entropy" if task == "multiclass" else "binary_cross_entropy"
    return loss


def refuse_clashes(given: GivenSettings, task: Task, has_validation: bool, partial: bool) -> None:
    if partial and (reason := why_not_partial(given)):
        raise SettingError(reason)
    fraction, schedule = given.get("validation_fraction"), given.get("learning_rate")
    clashes = {
        mark("{class_weight} is for one column of classes."): (
            given["class_weight"] is not None and task in ("regression", "multilabel")
        ),
        mark("{costs} is for one column of classes."): (
            given["costs"] is not None and task in ("regression", "multilabel")
        ),
        mark("{costs} needs true probabilities, which {class_weight} distorts. Leave one out."): (
            given["costs"] is not None and given["class_weight"] is not None
        ),
        mark("{target_scale} is for regression."): (
            given.get("target_scale") == "log" and task != "regression"
        ),
        mark("{poisson} already works on a log scale, so leave out {target_scale}."): (
            given.get("target_scale") == "log" and given.get("loss") == "poisson"
        ),
        mark("power_t has no effect unless learning_rate='invscaling'."): (
            "power_t" in given and schedule not in (None, "invscaling")
        ),
        mark("{adaptive} lowers the rate at a plateau, and {no_tol} turns that test off."): (
            schedule == "adaptive" and given.get("tol") == 0
        ),
        mark("{early_stopping} needs validation rows, but {fraction} is 0."): (
            given.get("early_stopping") and fraction == 0 and not has_validation
        ),
    }
    for sentence in filter(clashes.get, clashes):
        options = {
            "class_weight": option("class_weight"),
            "costs": option("costs"),
            "adaptive": option("learning_rate", "adaptive"),
            "target_scale": option("target_scale", "log"),
            "poisson": option("loss", "poisson"),
            "no_tol": option("tol", 0),
            "early_stopping": option("early_stopping", True),
            "fraction": option("validation_fraction"),
        }
        raise SettingError(tr(sentence, **options))
