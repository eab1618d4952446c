"""The book's perceptron, as a scikit-learn classifier."""

import warnings
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from melonnet.arrays import Array
from melonnet.cells.spelling import missing_words
from melonnet.choices import Preprocess
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.missing import stated_gaps
from melonnet.encoding.targets import Classes
from melonnet.engine.solvers.perceptron import Learned, PerceptronRule
from melonnet.errors import MelonError
from melonnet.estimators.fitted import Classifier, warn_of
from melonnet.messages import mark, plain, tr
from melonnet.model.file.upgrade import upgrade_perceptron
from melonnet.model.fitted import Model
from melonnet.model.step import StepFunction, net_inputs
from melonnet.model.summary.networks import describe_verdict
from melonnet.planning import rules
from melonnet.planning.settings import SETTINGS, Missing, Seed
from melonnet.training.columns import people_test
from melonnet.training.data import Dataset
from melonnet.training.examples import EncodedTable, InMemory
from melonnet.training.labels.finding import describe_people
from melonnet.training.perceptron import (
    PerceptronOptions,
    should_fire,
    train_perceptron,
    weights_of,
    with_weights,
    zero_perceptron,
)
from melonnet.training.resume import warn_of_new_categories

_RULES = {
    "eta0": rules.POSITIVE,
    "max_iter": rules.COUNT,
    "mode": rules.one_of(Literal["online", "batch"]),
    "at_zero": rules.one_of(Literal[0, 1]),
    "shuffle": rules.SWITCH,
    "trace": rules.SWITCH,
    "init": rules.Rule(
        lambda value: not isinstance(value, str) or value in ("zeros", "random"),
        mark("{name} must be 'zeros', 'random' or the weights followed by θ, not {value}."),
    ),
} | {name: SETTINGS[name].rule for name in ("preprocess", "missing", "random_state")}


class Perceptron(Classifier):
    """ŷ = step(w·x − θ), learned by w ← w + η(y − ŷ)x and θ ← θ − η(y − ŷ).

    Of two labels, the later in sorted order is y = 1; more get one unit each, against the rest.
    Training stops after an epoch with no mistake. Failing that, it keeps the best weights seen,
    and a `ConvergenceWarning` says why. All arithmetic is in float64.

    Args:
        eta0: The rate η.
        max_iter: The most epochs.
        mode: "online" updates after each wrong row; "batch" sums the changes over an epoch.
        at_zero: The output when the net input is zero, 0 or 1.
        shuffle: Whether each epoch visits the rows in a new order.
        trace: Whether to keep `trace_`.
        init: "zeros", "random" (within ±0.5), or the weights followed by θ.
        preprocess: "standard" scales numbers, fills gaps with the median and gives each category
            an input. "auto" does too, but leaves a table of nothing but numbers unscaled. None
            takes only finite numbers, as given.
        missing: "auto" finds codes such as -9999; a list adds more; None takes no number for one.
        random_state: Seeds the random start and the shuffling.

    Attributes:
        coef_, threshold_, intercept_: w, θ and the bias −θ, with a row for each unit. If the
            inputs were scaled, export the model for its equation in the table's own units.
        converged_: Whether every unit had an epoch with no mistake.
        separable_: Whether a line separates the classes; None if that wasn't settled.
        stop_reason_: Why training stopped, as a clause.
        n_iter_: Epochs run, counting the last, clean one.
        n_updates_: How often the weights were changed.
        trace_: A DataFrame of every row visited, with the weights after it; or None.
    """

    _key = 0  # of the shuffles
    _trace: pd.DataFrame | None = None

    def __init__(
        self, eta0: float = 1.0, max_iter: int = 1000, *, mode: str = "online", at_zero: int = 0,
        shuffle: bool = False, trace: bool = False, init: str | ArrayLike = "zeros",
        preprocess: Preprocess = "auto", missing: Missing = "auto", random_state: Seed = 0,
    ) -> None:  # fmt: skip
        self.eta0 = eta0
        self.max_iter = max_iter
        self.mode = mode
        self.at_zero = at_zero
        self.shuffle = shuffle
        self.trace = trace
        self.init = init
        self.preprocess = preprocess
        self.missing = missing
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train on an array, list, or pandas or Polars frame."""
        self._train(Dataset(X, y), partial=False)
        if not self.converged_:
            warnings.warn(plain(describe_verdict(self.model_)), ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(self, X: Any, y: Any, classes: ArrayLike | None = None) -> Self:
        """Run one epoch on from the present weights. The first call needs all the `classes`."""
        self._train(Dataset(X, y), partial=True, classes=self._listed_classes(y, classes))
        return self

    def decision_function(self, X: Any) -> Array:
        """Return the net input w·x − θ of each row or, with more than two classes, each class."""
        model, channels = self._encode(X)
        net = net_inputs(model.main_member.network, channels)
        return net[:, 0] if model.target.outputs == 1 else net

    @property
    def coef_(self) -> Array:
        return self._model.main_member.network.layers[0][0].T

    @coef_.setter
    def coef_(self, values: ArrayLike) -> None:
        self.coef_[:] = values

    @property
    def intercept_(self) -> Array:
        return self._model.main_member.network.layers[0][1]

    @intercept_.setter
    def intercept_(self, values: ArrayLike) -> None:
        self.intercept_[:] = values

    @property
    def threshold_(self) -> Array:
        return 0.0 - self.intercept_

    @property
    def converged_(self) -> bool:
        return self._step.verdict == "converged"

    @property
    def separable_(self) -> bool | None:
        return self._step.separable

    @property
    def stop_reason_(self) -> str:
        return self._step.reason(self._classes, self.n_iter_)

    @property
    def n_updates_(self) -> int:
        return self._step.updates

    @property
    def trace_(self) -> pd.DataFrame | None:
        return self._model and self._trace

    @property
    def _step(self) -> StepFunction:
        assert self._model.step is not None
        return self._model.step

    def _train(self, data: Dataset, partial: bool, classes: Classes | None = None) -> None:
        """Train, in such a way that a refusal or Ctrl-C leaves the estimator as it was."""
        given = {name: rule.check(name, getattr(self, name)) for name, rule in _RULES.items()}
        self._check_target(data.y)
        data = data.checked()
        if partial and hasattr(self, "model_"):
            model, key, trace = self.model_, self._key, self._trace
            warn_of_new_categories(model.encoder, data.X)
            rows = EncodedTable(model.encoder, data).examples(model.target, "float64")
        else:
            encoder = self._learn_encoder(data)
            target = (classes or Classes.learn(data.y)).counted_in([data.y])
            rows, random = EncodedTable(encoder, data).examples(target, "float64"), self._random()
            model = self._started(zero_perceptron(encoder, target, rows.X), random)
            key, trace = int(random.randint(2**31 - 1)), None

        done = model.main_member.history.epochs
        rule = PerceptronRule(
            float(self.eta0), self.mode == "batch", bool(self.at_zero), not partial
        )
        epochs = 1 if partial else int(self.max_iter)
        options = PerceptronOptions(
            rule, epochs, key + done if self.shuffle else None, bool(self.trace)
        )
        model, units = train_perceptron(model, rows, options)
        if self.trace:
            trace = pd.concat([trace, *_tabulate(model, rows, units, done)], ignore_index=True)
        self.model_, self._key, self._trace = replace(model, settings=_stored(given)), key, trace

    def _learn_encoder(self, data: Dataset) -> Encoder:
        missing = stated_gaps(self.missing, self.preprocess)
        is_personal = people_test(data, missing)
        if self.preprocess == "auto":
            encoder = Encoder.learn_unscaled(data.X, missing, is_personal)
        else:
            encoder = Encoder.learn(
                data.X, self.preprocess, missing=missing, is_personal=is_personal
            )
        notes = [*encoder.describe_codes(data.inputs), *describe_people(encoder, data.X)]
        warn_of(notes, stacklevel=4)
        return encoder

    def _random(self) -> np.random.RandomState:
        state = self.random_state
        if isinstance(state, np.random.Generator):
            return np.random.RandomState(state.bit_generator)
        return state if isinstance(state, np.random.RandomState) else np.random.RandomState(state)

    def _started(self, model: Model, random: np.random.RandomState) -> Model:
        shape = weights_of(model).shape
        if isinstance(self.init, str):
            start = random.uniform(-0.5, 0.5, shape) if self.init == "random" else np.zeros(shape)
            return with_weights(model, start)
        needs = tr("init needs {count} numbers: a weight per input, then θ.", count=shape[1])
        try:
            start = np.array(self.init, np.float64)
        except (TypeError, ValueError):
            raise MelonError(needs) from None
        if start.shape not in (shape, shape[1:]) or not np.isfinite(start).all():
            raise MelonError(needs)
        return with_weights(model, np.broadcast_to(start, shape))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_USUAL.get_params() | upgrade_perceptron(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.preprocess is not None
        return tags


def parameters_of(model: Model) -> dict[str, Any]:
    """Return the parameters that train such a model, whether `Perceptron` or `fit` made it."""
    stored = {name: value for name, value in model.settings.items() if name in _RULES}
    if "solver" not in model.settings:
        return stored
    chosen, preprocess = model.chosen.candidates[0], model.encoder.preprocess
    usual = {"eta0": chosen.learning_rate_init, "max_iter": chosen.max_iter, "shuffle": True}
    return usual | stored | {"preprocess": preprocess}


def _stored(given: dict[str, Any]) -> dict[str, object]:
    """Return the parameters that differ from the defaults, as JSON can hold them."""
    plain = given | {"init": np.asarray(given["init"]).tolist()}
    if isinstance(given["missing"], list | tuple | set | frozenset):
        plain["missing"] = list(missing_words(given["missing"]) or ())
    if not isinstance(plain["random_state"], int):
        plain["random_state"] = None
    return {name: value for name, value in plain.items() if value != getattr(_USUAL, name)}


def _tabulate(model: Model, rows: InMemory, units: list[Learned], done: int) -> list[pd.DataFrame]:
    assert isinstance(model.target, Classes)
    labels, tables = model.target.labels[-len(units) :], []
    for label, y, unit in zip(labels, should_fire(model.target, rows.Y), units, strict=True):
        row, net, prediction, *weights = unit.trace.T
        visits = {"class": label} if len(units) > 1 else {}
        visits |= {
            "epoch": done + 1 + np.arange(len(row)) // len(y),
            "row": row.astype(int),
            "y": y[row.astype(int)].astype(int),
            "net_input": net,
            "prediction": prediction.astype(int),
        }
        names = [f"w{i}" for i in range(1, len(weights))] + ["theta"]
        tables.append(pd.DataFrame(visits | dict(zip(names, weights, strict=True))))
    return tables


_USUAL = Perceptron()
