"""The update rules: SGD with momentum, Adam, weight decay, L1 and weight averaging."""

import math
from typing import Any, NamedTuple

from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import approximate, inlined, kernel
from melonnet.engine.kernels.matmul import dot
from melonnet.engine.kernels.pointers import Pointer, at, like, maximum, minimum, row_at
from melonnet.engine.kernels.sharing import shared, span
from melonnet.engine.workspace import RUN, Workspace, layer_at

# The rows of `moments`, each as long as the parameters.
GRADIENT, VELOCITY, VARIANCE, AVERAGE, L1_DUE_ABOVE, L1_DUE_BELOW = range(6)
_GAIN_RATE, _LEAST_GAIN = 6.0, 0.02
_PIECE = 4096  # the fewest weights that repay handing to another thread


class UpdateRule(NamedTuple):
    adam: bool
    nesterov: bool
    momentum: float  # β₁, for Adam
    beta_2: float
    epsilon: float
    alpha: float
    l2: float
    l1: float
    weight_decay: float
    averaging: float


class _Terms(NamedTuple):
    """The coefficients of one step, for a group of parameters."""

    scale: float
    ridge: float
    rate: float
    shrink: float
    l1_step: float
    share: float  # in the running mean


@kernel
def update(
    rule: UpdateRule, work: Workspace, params: Pointer, moments: Array, groups: Array, gains: Array,
    rate: float, rows: int, step: int,
) -> None:  # fmt: skip
    """Take step number `step`, from 1, on the gradient summed over `rows` rows; then clear it."""
    shrink, ridge = 1 - rate * rule.weight_decay, rule.alpha / rows + 2 * rule.l2
    share = maximum(rule.averaging, 4 / (step + 3))
    if rule.adam:  # undo both averages' bias towards their start at zero
        t = 1.0 * step
        rate *= math.sqrt(1 - math.pow(rule.beta_2, t)) / (1 - math.pow(rule.momentum, t))
    gradient, length, start = row_at(moments, GRADIENT), moments.shape[1], 0
    for layer in range(1, len(work.layers) + 1):
        d, q, _, _ = layer_at(work.layers, layer)
        gained = len(gains) if layer == 1 else 0
        runs = maximum(gained, 1)
        for run in range(runs + 1):  # of weights that move alike; and last, the biases
            count, terms = q, _Terms(1 / rows, 0.0, rate, 1.0, 0.0, share)
            if run < runs:
                count, gain, growth = d * q, 1.0, 1.0
                if gained:
                    count, gain = at(groups, 0)[run] * q, row_at(gains, run)[0]
                    gain_gradient = dot(count, at(params, start), at(gradient, start)) / (
                        gain * rows
                    )
                    growth = _move_gain(rule, row_at(gains, run), gain_gradient, rate) / gain
                l1_step = rate * gain * gain * rule.l1
                terms = _Terms(
                    gain / rows, gain * ridge, gain * rate, growth * shrink, l1_step, share
                )
            task = rule, at(params, start), at(gradient, start), length, count, terms
            _move(work.task_buffer, count // _PIECE, params, task)  # a move needs no scratch
            start += count


@kernel
def _move_piece(piece: int, pieces: int, _: Pointer, task: Any) -> None:
    rule, params, gradient, length, total, terms = task
    start, count = span(total, 256, piece, pieces)
    end = start + count
    while start < end:
        count, w, moments = minimum(RUN, end - start), at(params, start), at(gradient, start)
        _descend(rule, terms, count, w, moments, length)
        if terms.l1_step > 0:
            _apply_l1(rule, terms.l1_step, count, w, moments, length)
        if rule.averaging > 0:
            average, share = at(moments, AVERAGE * length), like(w, terms.share)
            for i in range(count):
                average[i] += share * (w[i] - average[i])
        start += count


@inlined
def _descend(
    rule: UpdateRule, terms: _Terms, count: int, w: Pointer, gradient: Pointer, length: int
) -> None:
    """Apply one step of SGD or Adam. With g = scale·gradient + ridge·w, as in scikit-learn:

    SGD   v ← μv − ηg               w ← w + v, or with Nesterov's look ahead, w + μv − ηg
    Adam  v ← β₁v + (1 − β₁)g       s ← β₂s + (1 − β₂)g²       w ← w − ηv / (√s + ε)

    Weight decay shrinks w apart from the gradient, as in AdamW.
    """
    scale, ridge, rate, shrink, _, _ = terms
    v, s = at(gradient, VELOCITY * length), at(gradient, VARIANCE * length)
    per_row, decay, eta, kept = like(w, scale), like(w, ridge), like(w, rate), like(w, shrink)
    mu, zero = like(w, rule.momentum), like(w, 0)
    if rule.adam:
        beta_2, epsilon = like(w, rule.beta_2), like(w, rule.epsilon)
        fresh_1, fresh_2 = like(w, 1 - rule.momentum), like(w, 1 - rule.beta_2)
        for i in range(count):
            g = per_row * gradient[i] + decay * w[i]
            mean, square = mu * v[i] + fresh_1 * g, beta_2 * s[i] + fresh_2 * g * g
            w[i] = kept * w[i] - eta * mean / (square * _inverse_root(square, w) + epsilon)
            v[i], s[i], gradient[i] = mean, square, zero
    else:
        for i in range(count):
            push = eta * (per_row * gradient[i] + decay * w[i])
            velocity = mu * v[i] - push
            w[i] = kept * w[i] + (mu * velocity - push if rule.nesterov else velocity)
            v[i], gradient[i] = velocity, zero


@approximate
def _inverse_root(square: float, w: Pointer) -> float:
    """Return about 1/√square. An exact root would wait for the divider, which Adam keeps busy."""
    inverse: float = like(w, 1) / math.sqrt(minimum(maximum(square, like(w, 1e-37)), like(w, 1e38)))
    return inverse


_move = shared(_move_piece)


@inlined
def _move_gain(rule: UpdateRule, state: Pointer, g: float, rate: float) -> float:
    """Take an Adam step on the gain of a group of inputs, which is folded into their weights."""
    state[1] = rule.momentum * state[1] + (1 - rule.momentum) * g
    state[2] = rule.beta_2 * state[2] + (1 - rule.beta_2) * g * g
    step = _GAIN_RATE * rate * state[1] / (math.sqrt(state[2]) + rule.epsilon)
    gain: float = maximum(state[0] - step, _LEAST_GAIN)
    state[0] = gain
    return gain


@inlined
def _apply_l1(
    rule: UpdateRule, penalty: float, count: int, w: Pointer, moments: Pointer, length: int
) -> None:
    """Apply the cumulative L1 penalty of Tsuruoka, Tsujii and Ananiadou (2009).

    Each weight moves towards zero by all the penalty that is due, but not past zero. The rest stays
    due, so a noisy gradient can't keep moving a weight off zero.
    """
    s = at(moments, VARIANCE * length)
    above, below = at(moments, L1_DUE_ABOVE * length), at(moments, L1_DUE_BELOW * length)
    # Momentum multiplies the gradient's effect on SGD's weights, so the penalty's must match.
    l1_step = like(w, penalty / (1 if rule.adam else 1 - rule.momentum))
    zero, epsilon = like(w, 0), like(w, rule.epsilon)
    for i in range(count):
        due = l1_step / (math.sqrt(s[i]) + epsilon) if rule.adam else l1_step
        if w[i] > 0:
            applied = minimum(w[i], maximum(above[i] + due, zero))
        else:
            applied = maximum(w[i], -maximum(below[i] + due, zero))
        w[i] -= applied
        above[i] += due - applied
        below[i] += due + applied
