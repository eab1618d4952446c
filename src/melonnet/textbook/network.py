"""The book's BP network: every unit a sigmoid, and the error half the squared difference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from melonnet.arrays import Array
from melonnet.engine.history import History, Stop
from melonnet.engine.loop import Observer, Solver, Stopping, train
from melonnet.engine.network import count_parameters
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.searches.search import Search
from melonnet.engine.solvers.anneal import Anneal
from melonnet.engine.solvers.descent import Descent
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.textbook import checks
from melonnet.textbook.step import Step, apply_l1, backpropagate, forward
from melonnet.textbook.weights import Weights

MOST_PARAMETERS = 10_000_000
VALIDATION_FRACTION = 0.3


@dataclass(eq=False)
class BPNetwork:
    """A network of sigmoid units, trained by back-propagation as in the book.

    `step` makes one update in plain NumPy; `fit` makes the same ones, compiled.

    Args:
        hidden: The number of units in each hidden layer.
        eta: The rate η.
        mode: "standard" updates after every row, and "accumulated" once an epoch, on the mean
            gradient. The default is "standard", or with a `temperature`, "accumulated".
        max_epochs: The most epochs that `fit` runs from each start.
        target_error: `fit` stops once the mean E_k is below this.
        init: Where `fit` starts: a range to draw from, or some `Weights`.
        start: "random" trains from `init` itself. With "ga" or "pso", a genetic algorithm or a
            particle swarm first looks for better weights, from a population drawn like `init`.
        population, generations: How many networks that search scores, and how many times.
        restarts: How many starts to train from. The lowest validation error wins, or with no
            validation rows, the lowest training error.
        l1, l2: λ for Σ|w| and for Σw², over the connection weights.
        patience: Stop after this many epochs with no new lowest validation error.
        validation_fraction: The share of rows held out; 0.3 if only `patience` is given. The
            weights with the lowest error on them are restored.
        temperature: Anneal, from this T down to half of it, and keep the best weights seen.
        shuffle: Whether standard BP visits the rows in a new order each epoch.
        random_state: Seeds the starts, the search, the split, the shuffling and the annealing.

    Attributes:
        weights: All the layers; `v` and `gamma` are the first's, `w` and `theta` the last's.
        history_: The errors after each epoch, of the start that won; `histories_` has every start.
        converged_, stop_reason_, n_epochs_: Whether it reached the target, and how it ended.
    """

    hidden: int | Sequence[int] = (4,)
    _: KW_ONLY
    eta: float = 0.5
    mode: str | None = None
    max_epochs: int = 20_000
    target_error: float = 0.005
    init: tuple[float, float] | Weights = field(default=(0.0, 1.0), repr=False)
    start: Literal["random", "ga", "pso"] = "random"
    population: int = 50
    generations: int = 100
    restarts: int = 1
    l1: float = 0.0
    l2: float = 0.0
    patience: int | None = None
    validation_fraction: float | None = None
    temperature: float | None = None
    shuffle: bool = False
    random_state: int | None = 0

    def __post_init__(self) -> None:
        self._weights = self.init if isinstance(self.init, Weights) else None
        if self._weights:
            self.hidden = self._weights.sizes[1:-1]
        self._l1_pending: list[Array] = []
        self._flat = True  # whether a lone output is predicted as a number, not a row of one
        self._check()

    @classmethod
    def from_weights(
        cls, v: ArrayLike, gamma: ArrayLike, w: ArrayLike, theta: ArrayLike, **settings: Any
    ) -> Self:
        """Make a network of one hidden layer, which `step` and `fit` start from these weights."""
        return cls(init=Weights.of((v, gamma), (w, theta)), **settings)

    @property
    def weights(self) -> Weights:
        if self._weights is None:
            raise MelonError(
                tr("This network has no weights yet: call fit or step, or from_weights.")
            )
        return self._weights

    @property
    def v(self) -> Array:
        return self.weights.connections[0]

    @property
    def gamma(self) -> Array:
        return self.weights.thresholds[0]

    @property
    def w(self) -> Array:
        return self.weights.connections[-1]

    @property
    def theta(self) -> Array:
        return self.weights.thresholds[-1]

    def step(self, x: ArrayLike, y: ArrayLike) -> Step:
        """Update once, on one row or on the mean gradient of several, and return the working."""
        self._check()
        if self.temperature:
            raise MelonError(
                tr("step makes a plain update; only fit anneals. Leave temperature out.")
            )
        if self.start != "random" and self._weights is None:
            raise MelonError(tr("Only fit searches for a start. Call it before step."))
        inputs, targets = _examples(x, y, self._weights)
        before = self._weights or self._start(inputs, targets, self._generator(0))
        step = backpropagate(before, inputs, targets, self.eta, self.l2)
        if self.l1:
            self._l1_pending = self._l1_pending or [
                np.zeros((2, *w.shape)) for w in before.connections
            ]
            step = replace(step, after=apply_l1(step.after, self._l1_pending, self.eta * self.l1))
        self._weights = step.after
        return step

    def fit(
        self, X: ArrayLike, y: ArrayLike,
        X_val: ArrayLike | None = None, y_val: ArrayLike | None = None,
        *, observer: Observer | None = None,
    ) -> Self:  # fmt: skip
        """Train from `init`. An `observer` is shown the parameters after every epoch."""
        self._check()
        inputs, targets = _examples(X, y, self.init if isinstance(self.init, Weights) else None)
        if inputs.ndim != 2:
            raise MelonError(tr("X must have a row for each example; for one input, a column."))
        rows, validation = self._split(inputs, targets, X_val, y_val)
        objective = Objective("sigmoid_squared_error", l2=self.l2, l1=self.l1)
        stopping = Stopping(
            self.max_epochs, self.patience, target=self.target_error,
            exact=True, keep_best=bool(self.temperature),
        )  # fmt: skip
        runs = [
            train(
                self._start(inputs, targets, random).to_network(), rows, objective,
                self._solver(rows.count), stopping, validation=validation,
                seed=int(random.integers(2**31)), search=self._search(), observer=observer,
            )
            for random in map(self._generator, range(self.restarts))
        ]  # fmt: skip
        best = min(runs, key=lambda run: _kept_error(run.history))
        self._weights, self._l1_pending = Weights.from_network(best.network), []
        self._flat = np.ndim(y) == 1
        self.history_, self.histories_ = best.history, [run.history for run in runs]
        self.n_epochs_, self.stop_reason_ = best.history.epochs, best.history.reason
        self.converged_ = best.history.stop is Stop.TARGET
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the outputs ŷ, between 0 and 1. Round them for classes."""
        y_hat = forward(self.weights, checks.inputs("X", X, len(self.v)))[1][-1]
        return y_hat[..., 0][()] if self._flat and len(self.theta) == 1 else y_hat

    def error(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the mean over the rows of E_k = ½ Σ_j (y_j − ŷ_j)²."""
        return backpropagate(self.weights, *_examples(X, y, self.weights), eta=0, l2=0).error

    def _generator(self, stream: int) -> np.random.Generator:
        seed = None if self.random_state is None else [self.random_state, stream]
        return np.random.default_rng(seed)

    def _start(self, x: Array, y: Array, random: np.random.Generator) -> Weights:
        if isinstance(self.init, Weights):
            return self.init
        sizes = (x.shape[-1], *np.ravel(self.hidden).tolist(), y.shape[-1])
        if (count := count_parameters(sizes)) > MOST_PARAMETERS:
            refusal = mark("That makes {count:,} parameters; the most is {most:,}.")
            raise MelonError(tr(refusal, count=count, most=MOST_PARAMETERS))
        return Weights.from_flat(sizes, random.uniform(*self.init, count))

    def _search(self) -> Search | None:
        if self.start == "random":
            return None
        if isinstance(self.init, Weights):
            size = max(float(np.abs(self.init.to_network().params).max()), 1.0)
            low, high = -size, size
        else:
            low, high = map(float, self.init)
        return Search(self.start, self.population, self.generations, span=(low, high))

    def _solver(self, m: int) -> Solver:
        if self.temperature:
            return Anneal(self.eta, self.temperature, cooling=0.5, noise=1.0)
        batch = m if self.mode == "accumulated" else 1
        return Descent(adam=False, rate=float(self.eta), batch=batch, shuffle=self.shuffle)

    def _split(
        self, X: Array, Y: Array, X_val: ArrayLike | None, y_val: ArrayLike | None
    ) -> tuple[Rows, Rows | None]:
        if (X_val is None) != (y_val is None) or (X_val is not None and self.validation_fraction):
            raise MelonError(tr("Give both X_val and y_val, or else a validation_fraction."))
        if X_val is not None:
            x = checks.inputs("X_val", X_val, X.shape[1])
            y = checks.targets("y_val", y_val, x, Y.shape[1])
            return Rows.of(X, Y, float), Rows.of(np.atleast_2d(x), np.atleast_2d(y), float)
        if not (self.validation_fraction or self.patience):
            return Rows.of(X, Y, float), None
        fraction = self.validation_fraction or VALIDATION_FRACTION
        held = validation_mask(Y, fraction, np.random.default_rng(self.random_state))
        return Rows.of(X[~held], Y[~held], float), Rows.of(X[held], Y[held], float)

    def _check(self) -> None:
        if not [checks.count("hidden", q) for q in np.ravel(self.hidden).tolist()]:
            raise MelonError(tr("hidden needs at least one layer. For none, use Perceptron."))
        checks.number("eta", self.eta, 0, above=True)
        checks.choice("mode", self.mode or "standard", "standard", "accumulated")
        checks.choice("start", self.start, "random", "ga", "pso")
        checks.count("population", self.population, least=2)
        for name in ("max_epochs", "generations", "restarts"):
            checks.count(name, getattr(self, name))
        checks.count("patience", 1 if self.patience is None else self.patience)
        checks.count("random_state", self.random_state or 0, least=0)
        for name in ("target_error", "l1", "l2"):
            checks.number(name, getattr(self, name), 0)
        for name in ("temperature", "validation_fraction"):
            checks.number(name, getattr(self, name) or 0, 0)
        if not isinstance(self.init, Weights):
            span = checks.numbers("init", self.init)
            if span.shape != (2,) or span[0] > span[1]:
                raise MelonError(tr("init must be a range such as (-0.5, 0.5), or some Weights."))
        if conflict := next(self._conflicts(), None):
            raise MelonError(conflict)

    def _conflicts(self) -> Iterator[str]:
        if (self.validation_fraction or 0) >= 1:
            yield tr("validation_fraction must be below 1, to leave rows to train on.")
        if self.patience and self.validation_fraction == 0:
            yield tr("patience watches validation rows, so validation_fraction can't be 0.")
        if 2 * self.eta * self.l2 >= 1:
            yield tr("Each step multiplies w by 1 − 2ηλ, so eta × l2 must be below 0.5.")
        if self.temperature and self.mode == "standard":
            yield tr(
                "Annealing judges each step by the error on all rows, so temperature needs {mode}.",
                mode=option("mode", "accumulated"),
            )
        if self.shuffle and (self.temperature or self.mode == "accumulated"):
            yield tr("shuffle changes nothing when every update uses all the rows.")
        is_given, searches = isinstance(self.init, Weights), self.start != "random"
        if searches and not is_given and np.ptp(checks.numbers("init", self.init)) == 0:
            yield tr("A search needs networks that differ, so init must be a wider range.")
        if self.restarts > 1 and is_given and not (self.temperature or self.shuffle or searches):
            yield tr("restarts would repeat the same run from given weights; give a range.")


def split_budget(passes: int) -> dict[str, Any]:
    """Return settings with which a search and BP make `passes` (3 or more) over the table.

    Scoring one network counts as a pass, as an epoch does. About a quarter go to the search.
    """
    population = min(max(math.isqrt(passes // 8), 2), 50)
    generations = max(passes // 4 // population, 1)
    epochs = passes - population * generations
    return {"population": population, "generations": generations, "max_epochs": epochs}


def validation_mask(Y: Array, fraction: float, random: np.random.Generator) -> Array:
    """Choose random rows for validation, stratified by their targets."""
    m, held = len(Y), round(fraction * len(Y))
    if not 0 < held < m:
        refusal = mark("Holding out {share:.0%} of {rows} rows leaves one side empty.")
        raise MelonError(tr(refusal, share=fraction, rows=m))
    by_target = np.lexsort([random.random(m), *Y.T])
    return np.isin(np.arange(m), by_target[((np.arange(held) + 0.5) * m / held).astype(int)])


def _examples(x: ArrayLike, y: ArrayLike, weights: Weights | None) -> tuple[Array, Array]:
    inputs = checks.inputs("X", x, weights.sizes[0] if weights else None)
    return inputs, checks.targets("y", y, inputs, weights.sizes[-1] if weights else None)


def _kept_error(history: History) -> float:
    errors = history.validation if len(history.validation) else history.train
    return float(errors[history.kept_epoch - 1])
