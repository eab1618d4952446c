"""The perceptron's rule, w ← w + η(y − ŷ)x, with θ as the weight on a dummy input of −1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.interrupts import raise_if_cancelled
from melonnet.engine.kernels.compiling import Entry, inlined, kernel, readonly, reassociating
from melonnet.engine.kernels.matmul import copy
from melonnet.engine.kernels.pointers import Pointer, at, minimum, prefetch
from melonnet.engine.kernels.random import shuffle
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr

# A sum this small beside its terms is zero, as it would be by hand: 0.1 + 0.2 − 0.3, say.
ROUNDING = 1e-12
MOST_TRACED = 20_000_000  # numbers
_AHEAD, _CACHED = 6, 100_000  # rows; values
_VALUES_PER_CALL = 50_000_000  # Ctrl-C waits for the running kernel
# Finding the best weights means scoring each update on every row. That much is free; after it, an
# update is scored when the rows visited have paid for it, at this share of a row each.
_FREE_VALUES, _SCORING_SHARE = 1_500_000, 0.25
_LONG_TRACE = mark(
    "The trace would pass {most:,} numbers in epoch {epoch:,}. "
    "Lower {max_iter}, use fewer rows, or leave trace off."
)

CURRENT, BEST, PENDING = range(3)
EPOCHS, UPDATES, FEWEST, CREDIT = range(4)


class PerceptronRule(NamedTuple):
    eta: float
    batch: bool
    fires_at_zero: bool
    keeps_best: bool = True


@dataclass(frozen=True, eq=False)
class Learned:
    """The result of `learn`.

    Weights end with θ. A row of `trace` is: row, net input, ŷ, then the weights after it.
    """

    weights: Array  # the last, or if they are still wrong and the rule says so, the best seen
    converged: bool
    epochs: int
    updates: int
    trace: Array
    mistakes: Array  # (epochs,)


def net_inputs(X: Array, w: Array, theta: Array | float) -> Array:
    """Return w·x − θ for each row, with what is only rounding error made zero."""
    net, size = X @ w - theta, np.abs(X) @ np.abs(w) + np.abs(theta)
    return np.where((np.abs(net) <= ROUNDING * size) & np.isfinite(size), 0.0, net)


def learn(
    X: Array, y: Array, start: Array, rule: PerceptronRule, max_epochs: int,
    *, shuffle_key: int | None = None, trace: bool = False,
) -> Learned:  # fmt: skip
    """From `start` (d + 1,), learn float64 X (m, d) and boolean y (m,) until nothing is wrong."""
    X, y, (m, d) = readonly(np.ascontiguousarray(X)), readonly(y), X.shape
    weights = np.array([start, start, np.zeros(d + 1)])
    counts = np.array([0, 0, m, _FREE_VALUES // (d + 10)], np.int64)
    most = max(1, _VALUES_PER_CALL // (m * (d + 10) * (20 if trace else 1)))
    traces, mistakes, converged = [], [], False
    shuffled = shuffle_key is not None
    while not converged and (done := int(counts[EPOCHS])) < max_epochs:
        raise_if_cancelled()
        epochs = min(most, max_epochs - done, 2 * done + 8)  # most runs are short
        orders = np.arange(m, dtype=np.int32)[None]
        if shuffle_key is not None:
            orders = np.repeat(orders, epochs, axis=0)
            shuffle[orders.dtype](orders, shuffle_key, done)
        if trace and (done + 1) * m * (d + 4) > MOST_TRACED:
            raise MelonError(
                tr(_LONG_TRACE, most=MOST_TRACED, epoch=done + 1, max_iter=option("max_iter"))
            )
        visits = np.empty((epochs * m * trace, d + 4))
        closes = done + epochs == max_epochs
        wrong = np.zeros(epochs, np.int32)
        converged = _run[X.dtype](
            X, y, orders, closes, shuffled, rule, weights, counts, visits, wrong
        )
        mistakes.append(wrong[: counts[EPOCHS] - done])
        traces.append(visits[: (counts[EPOCHS] - done) * m])
        if not np.isfinite(weights).all():
            raise MelonError(
                tr("The weights overflowed. Scale the inputs down, or lower the rate.")
            )
    kept = weights[BEST if rule.keeps_best and not converged else CURRENT]
    epochs, updates = int(counts[EPOCHS]), int(counts[UPDATES])
    return Learned(
        kept, converged, epochs, updates, np.concatenate(traces), np.concatenate(mistakes)
    )


@Entry
def _run(
    X: Array, y: Array, orders: Array, closes: bool, shuffled: bool, rule: PerceptronRule,
    weights: Array, counts: Array, visits: Array, wrong: Array,
) -> bool:  # fmt: skip
    """Run an epoch for each of `wrong`, counting its mistakes there. Return True at convergence."""
    (m, d), w = X.shape, at(weights, 0)
    changed = at(weights, PENDING * (d + 1)) if rule.batch else w
    # Cache lines of a row to ask for early, if rows are shuffled and many.
    fetched = minimum(d // 8 + 1, 16) if shuffled and m * d > _CACHED else 0
    if counts[EPOCHS] == 0 and counts[CREDIT] >= m:
        _keep_if_best(X, y, rule, weights, counts)
    for epoch in range(len(wrong)):
        order, mistakes = at(orders, epoch % len(orders) * m), 0
        for i in range(m):
            row = order[i]
            x, soon = at(X, row * d), at(X, order[minimum(i + _AHEAD, m - 1)] * d)
            for line in range(fetched):
                prefetch(at(soon, 8 * line))
            net = _net_input(d, x, w)
            y_hat = _fires(rule, net)
            if y_hat != y[row]:
                mistakes += 1
                step = -rule.eta if y_hat else rule.eta
                _add(d, step, x, changed)
                changed[d] = _sum(changed[d], -step)
            if rule.batch and i == m - 1 and mistakes:
                _add(d + 1, 1.0, changed, w)
                for j in range(d + 1):
                    changed[j] = 0
            if (i == m - 1 and mistakes > 0) if rule.batch else y_hat != y[row]:
                counts[UPDATES] += 1
                if counts[CREDIT] + _SCORING_SHARE * i >= m:
                    _keep_if_best(X, y, rule, weights, counts)
            if len(visits):
                visit = at(visits, (epoch * m + i) * (d + 4))
                visit[0], visit[1], visit[2] = row, net, y_hat
                copy(d + 1, w, at(visit, 3))
        wrong[epoch] = mistakes
        counts[EPOCHS] += 1
        counts[CREDIT] += int(_SCORING_SHARE * m) + 1
        if not mistakes:
            return True
    if closes:
        _keep_if_best(X, y, rule, weights, counts)
    return False


@kernel
def _keep_if_best(X: Array, y: Array, rule: PerceptronRule, weights: Array, counts: Array) -> None:
    """Keep the weights if they make the fewest mistakes so far (the pocket algorithm).

    A tie goes to the later weights, since the earlier may be the initial zeros.
    """
    if not rule.keeps_best:
        return
    (m, d), fewest = X.shape, counts[FEWEST]
    row = mistakes = 0
    while row < m and mistakes <= fewest:
        mistakes += _fires(rule, _net_input(d, at(X, row * d), at(weights, 0))) != y[row]
        row += 1
    counts[CREDIT] -= row
    if mistakes <= fewest:
        counts[FEWEST] = mistakes
        copy(d + 1, at(weights, 0), at(weights, BEST * (d + 1)))


@reassociating
def _net_input(d: int, x: Pointer, w: Pointer) -> float:
    net = size = 0.0
    for i in range(d):
        term = w[i] * x[i]
        net += term
        size += abs(term)
    net -= w[d]
    return 0.0 if abs(net) <= ROUNDING * (size + abs(w[d])) < np.inf else net


@inlined
def _fires(rule: PerceptronRule, net: float) -> bool:
    return (net > 0) | (rule.fires_at_zero & (net == 0))


@inlined
def _add(n: int, factor: float, x: Pointer, w: Pointer) -> None:
    for i in range(n):
        w[i] = _sum(w[i], factor * x[i])


@inlined
def _sum(a: float, b: float) -> float:
    """Return a + b, exactly zero if they cancel, since a rounding error could fire the unit."""
    return 0.0 if abs(a + b) < ROUNDING * abs(b) else a + b
