"""Recipes: how to make and train one kind of network. docs/defaults.md gives the reasons."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from melonnet.choices import Activation, Combine, InputStyle, Loss, Method, SolverName, Start, Task
from melonnet.engine.loop import Solver, Stopping
from melonnet.engine.objective import Objective
from melonnet.engine.solvers.anneal import Anneal
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.lbfgs import Lbfgs
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.planning.given import GivenSettings
from melonnet.planning.settings import SETTINGS

NETWORKS = 5
MIN_ROWS_TO_VALIDATE = 50  # fewer than this can't spare any for validation
RAMP_HEIGHT = 2.0  # beside a line that rises by 1 between the quartiles
_TRUTH_TABLE_EPOCHS = 1500
_LONG = 1000  # iterations
_NEARLY_SETTLED = 0.01  # see `Marquardt.settled`
_MOST_ROWS_VISITED = 4_000_000  # by one network: a huge table needs few passes


@dataclass(frozen=True)
class TableSummary:
    """All that the plan knows of a table."""

    task: Task
    rows: int
    inputs: int  # after one-hot coding, before any bins
    outputs: int
    numbers: int = 0  # columns of them
    has_validation: bool = False
    partial: bool = False
    continues: bool = False  # from an earlier model
    is_truth_table: bool = False  # most combinations of two-valued columns, once each
    is_design: bool = False  # a short experiment, with a few levels of each factor
    has_groups: bool = False
    has_times: bool = False
    copies: int = 0  # rows that repeat another's conditions, in a short table

    @property
    def distinct_rows(self) -> int:
        """The number of rows that aren't copies."""
        return self.rows - self.copies


class Tuning(NamedTuple):
    """The hyperparameters in which one candidate trained by gradient descent differs from
    another."""

    hidden: tuple[int, ...]
    inputs: InputStyle
    rate: float
    dropout: float
    steps: int
    decay: float = 0  # of a classifier's weights: classes are sooner learned by heart than numbers
    epochs: tuple[int, int] = (8, 200)  # the least and the most
    batch: int = 64  # up to 768 rows. It grows with the table, to four times that.
    patience: float = 0.2  # of the epochs: the schedule does its best work late
    dropout_span: float = 0.9
    start: str = "wide"
    ramp_height: float = 3.5
    by_probability_error: bool = False  # which stops a classifier later than log loss does


# A network that is alone has all the time to itself, and may be of any shape.
SINGLE_NETWORK = Tuning(
    (128, 128), "bins", rate=0.008, dropout=0.3, steps=4500, epochs=(14, 450), batch=32,
    patience=0.25, dropout_span=0.35, start="zero_output", ramp_height=RAMP_HEIGHT,
    by_probability_error=True,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to make and train networks of one kind."""

    name: Method
    solver: Solver
    objective: Objective
    stopping: Stopping
    hidden: tuple[int, ...]
    activation: Activation
    inputs: InputStyle
    start: str  # one of `engine.starts`
    dtype: str = "float32"
    count: int = NETWORKS
    combine: Combine = "average"
    gains: bool = False  # whether each column's inputs share a learned scale
    ramp_height: float = RAMP_HEIGHT
    search: Start = "random"
    is_deterministic: bool = False  # chance hardly matters to it, so one network is enough
    prior: float = 1.0  # its share of the ensemble before any rows are seen
    follows: tuple[int, ...] = ()  # it is tried only if one of these recipes of the plan is best

    def shortened(self) -> "Recipe":
        """Return the recipe with a quarter of the epochs, for a trial fit."""
        epochs = math.ceil(self.stopping.max_epochs / 4)
        return replace(self, stopping=replace(self.stopping, max_epochs=epochs))

    def for_checking(self) -> "Recipe":
        """Return the recipe for measuring errors, to which a full-batch solver's last steps hardly
        matter."""
        solver, (epochs, patience) = self.solver, (self.stopping.max_epochs, self.stopping.patience)
        if isinstance(solver, Descent) or epochs < _LONG:
            return self
        if isinstance(solver, Marquardt):
            solver = replace(solver, settled=max(solver.settled, _NEARLY_SETTLED))
        stopping = replace(self.shortened().stopping, patience=patience and math.ceil(patience / 4))
        return replace(self, solver=solver, stopping=stopping)

    def with_stopping(self, early: bool, given: GivenSettings, is_tiny: bool) -> "Recipe":
        """Return the recipe with its stopping rule: by the validation loss if `early`, and else
        by the training loss. On a tiny table, an epoch is too few steps to count patience in."""
        stopping = self.stopping
        if stopping.early:
            wants_plateau = "n_iter_no_change" in given or given.get("learning_rate") == "adaptive"
            tol = given.get("tol", 1e-4 if wants_plateau and not early else 0.0)
            patience = given.get("n_iter_no_change", stopping.patience if early else 10)
            if patience == math.inf or not (early or tol):
                patience = None
            stopping = replace(stopping, patience=patience, tol=tol, early=early)
        if is_tiny or "n_iter_no_change" in given:
            stopping = replace(stopping, overfit_patience=None)
        if is_tiny and "n_iter_no_change" not in given:
            stopping = replace(stopping, patience=None)
        return replace(self, stopping=stopping)


def resumes(given: GivenSettings, summary: TableSummary) -> bool:
    return bool(given["warm_start"] or summary.partial)


def main_recipe(
    given: GivenSettings,
    summary: TableSummary,
    solver: SolverName,
    loss: Loss,
    tuning: Tuning = SINGLE_NETWORK,
) -> Recipe:
    objective, is_plain = Objective(loss, given["alpha"], l1=given["l1"]), not given["preprocess"]
    if solver not in ("adam", "sgd"):
        recipe = _full_batch(given, summary, solver, objective)
    elif is_plain:
        recipe = _plain_descent(given, summary, solver, objective)
    else:
        recipe = _tuned_descent(given, summary, solver, objective, tuning)
    is_single = (is_plain or resumes(given, summary)) and "combine" not in given
    epochs = given.get("max_iter", recipe.stopping.max_epochs)
    return replace(
        recipe,
        hidden=given.get("hidden_layer_sizes", recipe.hidden),
        activation=given.get("activation", recipe.activation),
        inputs=recipe.inputs if given["preprocess"] == "auto" else given["preprocess"] or "given",
        search=given["start"],
        start=recipe.start if given["start"] == "random" else "glorot",
        count=given.get("n_networks", 1 if is_single else NETWORKS),
        combine=given.get("combine", recipe.combine),
        stopping=replace(recipe.stopping, max_epochs=epochs),
    )


def _plain_descent(
    given: GivenSettings, summary: TableSummary, solver: SolverName, objective: Objective
) -> Recipe:
    """Return the recipe of scikit-learn's defaults."""
    adam = solver == "adam"
    descent = _with_settings(Descent(adam, 1e-3, batch=200, momentum=0.9, nesterov=not adam), given)
    stopping = Stopping(200, _patience(descent, summary))
    return Recipe(solver, descent, objective, stopping, (100,), "relu", "given", "glorot")


def _tuned_descent(
    given: GivenSettings,
    summary: TableSummary,
    solver: SolverName,
    objective: Objective,
    tuning: Tuning,
) -> Recipe:
    adam, classifies, rows = solver == "adam", summary.task != "regression", summary.rows
    hidden, (least, most) = given.get("hidden_layer_sizes", tuning.hidden), tuning.epochs
    batch = min(max(rows * tuning.batch // 768, tuning.batch), 4 * tuning.batch)
    batch = given.get("batch_size", batch if rows < 100_000 else 256)
    epochs = min(max(tuning.steps // math.ceil(rows / batch), least), most)
    if (
        summary.is_truth_table and classifies and rows < MIN_ROWS_TO_VALIDATE
    ):  # parity starts on a plateau
        epochs = _TRUTH_TABLE_EPOCHS
    epochs = given.get("max_iter", min(epochs, max(_MOST_ROWS_VISITED // rows, 2)))

    smallness = min(batch / tuning.batch, 1)  # a small batch's gradient is noisier
    descent = Descent(
        adam, tuning.rate * math.sqrt(smallness) if adam else 0.02 * smallness, batch,
        "constant" if resumes(given, summary) else "cosine",
        momentum=0.9, nesterov=not adam, beta_2=0.95,
    )  # fmt: skip
    # A narrow layer has no units to spare for dropout.
    dropout = tuning.dropout if min(hidden, default=0) >= 48 else 0
    if _with_settings(descent, given).schedule == "cosine":
        # These need a run of known length, so a run that may be resumed does without them.
        descent = replace(
            descent, dropout=dropout, weight_decay=tuning.decay * classifies,
            dropout_span=None if "dropout" in given else tuning.dropout_span,
            averaging=tuning.batch / 1600, smoothing=0.05 * classifies,
        )  # fmt: skip
        patience = max(int(epochs * tuning.patience), 4)
    else:
        descent = replace(descent, rate=0.3 * descent.rate, dropout=dropout / 3)
        patience = _patience(descent, summary)
    stopping = Stopping(
        epochs, patience, by_probability_error=classifies and tuning.by_probability_error
    )
    return Recipe(
        solver, _with_settings(descent, given), objective, stopping, hidden, "silu", tuning.inputs,
        tuning.start, gains=adam and not objective.l1, ramp_height=tuning.ramp_height,
    )  # fmt: skip


def _with_settings(descent: Descent, given: GivenSettings) -> Descent:
    changes: dict[str, Any] = {
        field: value for name, value in given.items() if (field := SETTINGS[name].descent)
    }
    if "power" in changes:
        changes.setdefault("schedule", "invscaling")
    return replace(descent, **changes)


def _patience(descent: Descent, summary: TableSummary) -> int:
    """Return enough epochs for 200 updates: ten epochs of a small table are too few to judge by."""
    return max(10, 200 // math.ceil(summary.rows / descent.batch))


def _settled(summary: TableSummary, solver: SolverName) -> float:
    """Return the share of the loss below which ten iterations' gain isn't worth more of them."""
    if summary.rows < MIN_ROWS_TO_VALIDATE:  # which are quick, and may have a plateau to cross
        return 1e-4
    # The evidence can't tell apart two losses that differ by about one row's.
    return min(max(1.5 / summary.rows, 1e-3), 5e-3) if solver == "bayes" else 1e-3


def _full_batch(
    given: GivenSettings, summary: TableSummary, solver: SolverName, objective: Objective
) -> Recipe:
    """Return a recipe with one small layer on smooth inputs, as suits these solvers."""
    marquardt = Marquardt(bayes=solver == "bayes", settled=_settled(summary, solver))
    small = Recipe(
        solver, marquardt, objective, Stopping(1000, patience=100, overfit_patience=10),
        (10,), "tanh", "lines", "glorot", "float64", combine="best",
    )  # fmt: skip
    if solver == "anneal":
        anneal = Anneal(given.get("learning_rate_init", 0.2), given.get("temperature", 1e-4))
        # A hotter chain is meant to go uphill for long.
        overfit_patience = None if "temperature" in given else 50
        stopping = Stopping(2000, 500, overfit_patience=overfit_patience, keep_best=True)
        return replace(small, solver=anneal, stopping=stopping, dtype="float32")
    if solver != "lbfgs":
        return small
    lbfgs = replace(
        small, solver=Lbfgs(max_fun=given.get("max_fun", Lbfgs.max_fun)), combine="average"
    )
    if given["preprocess"] is None:
        return replace(lbfgs, hidden=(100,), activation="relu", stopping=Stopping(200, 30))
    return replace(lbfgs, hidden=(32,), stopping=Stopping(1000, patience=50))
