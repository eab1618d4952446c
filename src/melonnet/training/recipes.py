"""What "auto" stands for. docs/defaults.md says what each ingredient is worth."""

import math
from dataclasses import dataclass, replace
from typing import Any

from melonnet.engine.anneal import Anneal
from melonnet.engine.descent import Descent
from melonnet.engine.lbfgs import Lbfgs
from melonnet.engine.loop import Solver, Stopping
from melonnet.engine.marquardt import Marquardt
from melonnet.engine.objective import Objective
from melonnet.engine.ridge import Ridge

T: dict[str, Any] = dict(
    hidden=(128, 128),
    rate=0.01,
    b2=0.95,
    wd=0.05,
    drop=0.1,
    smooth=0.05,
    steps=2000,
    lo=20,
    hi=200,
    ema=0.0,
    gains=True,
    brier=True,
    rivals="bayes ridge",
    bdiv=16,
    bmax=256,
    act="silu",
    bh=12,
    bit=150,
    bcost=2e8,
    pat=None,
    count=5,
)


@dataclass(frozen=True)
class Summary:
    """All that the plan knows of a table."""

    task: str
    rows: int
    inputs: int  # after one-hot coding, before any bins
    outputs: int
    has_validation: bool = False
    partial: bool = False


@dataclass(frozen=True)
class Recipe:
    """How to make and train networks of one kind."""

    name: str
    solver: Solver
    objective: Objective
    stopping: Stopping
    hidden: tuple[int, ...]
    activation: str
    inputs: str  # a style of `training.inputs`
    start: str  # one of `engine.starts`
    dtype: str = "float32"
    count: int = 1
    combine: str = "average"
    gains: bool = False
    refit: bool = False  # once validation rows have judged it, train on with those too

    def validated(self, stops_early: bool, asked: dict[str, Any]) -> "Recipe":
        """The recipe with its stopping rule, now that it is known what will be watched."""
        tests_plateau = "n_iter_no_change" in asked or asked.get("learning_rate") == "adaptive"
        tol = asked.get("tol", 1e-4 if tests_plateau and not stops_early else 0.0)
        patience = self.stopping.patience if stops_early else 10
        patience = asked.get("n_iter_no_change", patience) if stops_early or tol else None
        if stops_early and patience is None and (tol or tests_plateau):
            patience = 10
        stopping = replace(
            self.stopping,
            patience=None if patience == math.inf else patience,
            tol=tol,
            early=stops_early,
        )
        return replace(self, stopping=stopping)


def main_recipe(asked: dict[str, Any], summary: Summary, solver: str, loss: str) -> Recipe:
    objective = Objective(loss, alpha=asked["alpha"], l1=asked["l1"])
    if solver in ("adam", "sgd"):
        make = _plain_descent if asked["preprocess"] is None else _tuned_descent
        recipe = make(asked, summary, solver, objective)
    else:
        recipe = _full_batch(asked, summary, solver, objective)
    is_single = asked["preprocess"] is None or asked["warm_start"] or summary.partial
    return replace(
        recipe,
        hidden=asked.get("hidden_layer_sizes", recipe.hidden),
        activation=asked.get("activation", recipe.activation),
        inputs={None: "given", "standard": "standard"}.get(asked["preprocess"], recipe.inputs),
        count=asked.get("n_networks", 1 if is_single and "combine" not in asked else T["count"]),
        combine=asked.get("combine", recipe.combine),
        stopping=replace(
            recipe.stopping, max_epochs=asked.get("max_iter", recipe.stopping.max_epochs)
        ),
    )


def _plain_descent(
    asked: dict[str, Any], summary: Summary, solver: str, objective: Objective
) -> Recipe:
    """scikit-learn's defaults."""
    adam = solver == "adam"
    descent = _as_asked(Descent(adam, 1e-3, batch=200, momentum=0.9, nesterov=not adam), asked)
    stopping = Stopping(200, _patience(descent, summary))
    return Recipe(solver, descent, objective, stopping, (100,), "relu", "given", "glorot")


def _tuned_descent(
    asked: dict[str, Any], summary: Summary, solver: str, objective: Objective
) -> Recipe:
    adam, classifies = solver == "adam", summary.task != "regression"
    batch = asked.get("batch_size", min(max(summary.rows // T["bdiv"], 32), T["bmax"]))
    steps_per_epoch = math.ceil(summary.rows / batch)
    epochs = min(
        max(T["steps"] // steps_per_epoch, T["lo"]), T["hi"] if summary.rows >= 50 else 1000
    )
    epochs = min(epochs, max(2, 4_000_000 // summary.rows))

    resumes = asked["warm_start"] or summary.partial
    schedule = asked.get("learning_rate", "constant" if resumes else "cosine")
    # A small batch's gradient is noisier, and a rate that never falls must start lower.
    smallness = min(batch / 32, 1)
    rate = T["rate"] * math.sqrt(smallness) if adam else 0.02 * smallness
    rate *= 0.3 if schedule == "constant" else 1
    hidden = asked.get("hidden_layer_sizes", T["hidden"])
    descent = Descent(
        adam, rate, batch, schedule, momentum=0.9, nesterov=not adam, beta_2=T["b2"],
        weight_decay=T["wd"] if adam else 0.0,
        dropout=T["drop"] if min(hidden, default=0) >= 64 else 0.0,
        averaging=T["ema"],
        smoothing=T["smooth"] if classifies else 0.0,
    )  # fmt: skip
    descent = _as_asked(descent, asked)
    # A cosine schedule does its best work at the end, so only a long drought should cut it short.
    patience = (
        T["pat"] and int(T["pat"] * epochs)
        if descent.schedule == "cosine"
        else _patience(descent, summary)
    )
    stopping = Stopping(epochs, patience, brier=classifies and T["brier"])
    gains = adam and not objective.l1 and T["gains"]
    return Recipe(
        solver, descent, objective, stopping, hidden, T["act"], "bins", "quiet", gains=gains
    )


def _as_asked(descent: Descent, asked: dict[str, Any]) -> Descent:
    fields = {
        "learning_rate_init": "rate", "batch_size": "batch", "learning_rate": "schedule",
        "power_t": "power", "momentum": "momentum", "beta_1": "momentum", "beta_2": "beta_2",
        "nesterovs_momentum": "nesterov", "epsilon": "epsilon", "weight_decay": "weight_decay",
        "dropout": "dropout", "shuffle": "shuffle",
    }  # fmt: skip
    if "power_t" in asked:
        descent = replace(descent, schedule="invscaling")
    return replace(descent, **{fields[name]: asked[name] for name in fields if name in asked})


def _patience(descent: Descent, summary: Summary) -> int:
    """Epochs enough for 200 updates: ten epochs of a small table are too few to judge by."""
    return max(10, 200 // math.ceil(summary.rows / descent.batch))


def _full_batch(
    asked: dict[str, Any], summary: Summary, solver: str, objective: Objective
) -> Recipe:
    small = Recipe(
        solver, Marquardt(bayes=solver == "bayes"), objective, Stopping(1000, patience=100),
        (10,), "tanh", "lines", "spread", "float64", combine="best",
    )  # fmt: skip
    if solver == "lm":
        return small
    if solver == "bayes":
        return small
    if solver == "anneal":
        anneal = Anneal(asked.get("learning_rate_init", 0.2), asked.get("temperature", 1e-4))
        stopping = Stopping(2000, keep_best=True)
        return replace(small, solver=anneal, stopping=stopping, dtype="float32")
    lbfgs = replace(small, solver=Lbfgs(), start="glorot", combine="average")
    if asked["preprocess"] is None:
        return replace(lbfgs, hidden=(100,), activation="relu", stopping=Stopping(200, 30))
    return replace(lbfgs, hidden=(32,), stopping=Stopping(1000, patience=50))


def linear_recipe(summary: Summary, loss: str) -> Recipe:
    """Ridge or logistic regression: a network with no hidden layer."""
    is_regression = summary.task == "regression"
    return Recipe(
        "ridge" if is_regression else "lbfgs",
        Ridge() if is_regression else Lbfgs(gradient_tol=1e-4),
        Objective("squared_error") if is_regression else Objective(loss, alpha=1.0),
        Stopping(100, early=False), (), "identity", "standard", "quiet",
    )  # fmt: skip


def rival_recipes(summary: Summary, loss: str) -> tuple[Recipe, ...]:
    """Other kinds of network that may suit a small table better, where they are cheap to try."""
    rows, inputs, outputs = summary.rows, summary.inputs, summary.outputs
    rivals = []
    if summary.task != "regression":
        if rows >= 50 and "logistic" in T["rivals"] and rows * inputs * outputs < 1e6:
            rivals.append(replace(linear_recipe(summary, loss), count=5, refit=True))
        return tuple(rivals)
    if rows * inputs * min(rows, inputs) <= 2e9 and rows * inputs <= 1e7 and "ridge" in T["rivals"]:
        rivals.append(replace(linear_recipe(summary, loss), count=5, refit=True))
    affordable = math.sqrt(T["bcost"] / (rows * outputs))  # JᵀJ costs rows × weights²
    units = min(T["bh"], int(min(affordable, 400) / (inputs + 1 + outputs)))
    if units >= 4 and rows >= 10 and "bayes" in T["rivals"]:
        rivals.append(
            Recipe(
                "bayes", Marquardt(bayes=True), Objective(loss),
                Stopping(T["bit"], early=False), (units,), "tanh", "lines", "spread",
                count=5, refit=True,
            )
        )  # fmt: skip
    return tuple(rivals)
