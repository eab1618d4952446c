"""Settings that can't all be honoured. None is ever ignored: it is used, or refused by name."""

from typing import Any

from melonnet.errors import SettingError
from melonnet.training.settings import REGRESSION_LOSSES, SOLVERS

_DESCENT = ("adam", "sgd")
# For each setting that only some solvers use: those solvers, and the value that asks for nothing.
_USED_BY: dict[str, tuple[tuple[str, ...], Any]] = {
    "batch_size": (_DESCENT, None),
    "learning_rate": (_DESCENT, "constant"),
    "learning_rate_init": ((*_DESCENT, "anneal"), None),
    "power_t": (_DESCENT, None),
    "momentum": (("sgd",), None),
    "nesterovs_momentum": (("sgd",), None),
    "beta_1": (("adam",), None),
    "beta_2": (("adam",), None),
    "epsilon": (("adam",), None),
    "temperature": (("anneal",), None),
    "alpha": ((*_DESCENT, "lbfgs", "lm", "anneal"), 0),
    "l1": ((*_DESCENT, "anneal"), 0),
    "weight_decay": (_DESCENT, 0),
    "dropout": (_DESCENT, 0),
}


def choose_solver(asked: dict[str, Any]) -> str:
    """The solver asked for, or else the first that uses every setting given."""
    needs = {
        name: solvers
        for name, (solvers, nothing) in _USED_BY.items()
        if asked.get(name, nothing) != nothing
    }
    able = [solver for solver in SOLVERS if all(solver in users for users in needs.values())]
    solver: str = asked.get("solver") or next(iter(able), "adam")
    for name, users in needs.items():
        if solver not in users:
            others = [other for other in needs if other != name and solver in needs[other]]
            rival = f"solver={solver!r}" if "solver" in asked else " and ".join(others)
            raise SettingError(
                f"{name} has no effect with {rival}: it is for solver "
                f"{' or '.join(map(repr, users))}. Leave one of them out."
            )
    return solver


def choose_loss(asked: dict[str, Any], task: str, solver: str) -> str:
    """The engine's name for the loss."""
    loss: str = asked.get("loss", "squared_error" if task == "regression" else "log_loss")
    allowed = REGRESSION_LOSSES if task == "regression" else ("log_loss",)
    if loss not in allowed:
        raise SettingError(f"For this task, loss must be {' or '.join(allowed)}, not {loss!r}.")
    if solver in ("lm", "bayes") and loss != "squared_error":
        raise SettingError(
            f"solver={solver!r} is for regression with loss='squared_error'. Try solver='lbfgs'."
        )
    if loss == "log_loss":
        return "softmax_cross_entropy" if task == "multiclass" else "binary_cross_entropy"
    return loss


def refuse_clashes(asked: dict[str, Any], task: str, has_validation: bool, partial: bool) -> None:
    fraction = asked.get("validation_fraction")
    clashes = {
        "class_weight is for one column of classes. Use sample_weight.": (
            asked["class_weight"] is not None and task in ("regression", "multilabel")
        ),
        "power_t has no effect unless learning_rate='invscaling'.": (
            "power_t" in asked and asked.get("learning_rate", "invscaling") != "invscaling"
        ),
        "learning_rate='adaptive' lowers the rate at a plateau, and tol=0 turns that test off.": (
            asked.get("learning_rate") == "adaptive" and asked.get("tol") == 0
        ),
        "early_stopping=True needs validation rows, but validation_fraction is 0.": (
            asked.get("early_stopping") and fraction == 0 and not has_validation
        ),
        "partial_fit runs one epoch, so it can't use early_stopping or validation_fraction.": (
            partial and (asked.get("early_stopping") or fraction)
        ),
        "partial_fit can't know how long to make learning_rate='cosine'. Use 'constant'.": (
            partial and asked.get("learning_rate") == "cosine"
        ),
        "partial_fit sees only some rows, so class_weight='balanced' would vary. Give a dict.": (
            partial and asked["class_weight"] == "balanced"
        ),
    }
    for message, clashing in clashes.items():
        if clashing:
            raise SettingError(message)
