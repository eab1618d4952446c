"""One step of back-propagation (误差逆传播), written to be read beside the book."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit as f  # f(z) = 1 / (1 + e^−z), whose slope is f(1 − f)

from melonnet.arrays import Array
from melonnet.textbook.weights import Weights


def forward(weights: Weights, x: Array) -> tuple[list[Array], list[Array]]:
    """Return each layer's inputs (α, …, β), and each layer's outputs (x, b, …, ŷ)."""
    alpha, b = [], [x]
    for v, gamma in weights:
        alpha.append(b[-1] @ v)  #           α_h = Σ_i v_ih x_i
        b.append(f(alpha[-1] - gamma))  #    b_h = f(α_h − γ_h)
    return alpha, b


def backpropagate(weights: Weights, x: Array, y: Array, eta: float, l2: float) -> "Step":
    """Compute one update, for one row or on the mean gradient of several."""
    alpha, b = forward(weights, x)
    y_hat = b[-1]
    error = np.mean(np.sum((y - y_hat) ** 2, axis=-1) / 2)  #    E_k = ½ Σ_j (y_j − ŷ_j)²

    e = [y_hat * (1 - y_hat) * (y - y_hat)]  #                   g_j = ŷ_j(1 − ŷ_j)(y_j − ŷ_j)
    for w, b_h in zip(weights.connections[:0:-1], b[-2:0:-1], strict=True):
        e.insert(0, b_h * (1 - b_h) * (e[0] @ w.T))  #           e_h = b_h(1 − b_h) Σ_j w_hj g_j

    connections, thresholds = [], []
    for (w, theta), below, term in zip(weights, b, e, strict=False):
        b_h, g = np.atleast_2d(below, term)
        connections.append(w * (1 - 2 * eta * l2) + eta * b_h.T @ g / len(g))  # Δw_hj = η g_j b_h
        thresholds.append(theta - eta * g.mean(axis=0))  #                       Δθ_j = −η g_j
    after = Weights(tuple(connections), tuple(thresholds))
    return Step(tuple(alpha), tuple(b[1:]), tuple(e), float(error), weights, after)


def apply_l1(weights: Weights, pending: list[Array], penalty: float) -> Weights:
    """Move each weight towards zero by `penalty` = ηλ, stopping there: a cumulative L1 penalty.

    The part that isn't applied to a weight at zero is added to `pending`, and applied when that
    weight next leaves zero. Otherwise each row's gradient would move it, and none would stay zero.
    """
    connections = []
    for w, (above, below) in zip(weights.connections, pending, strict=True):
        shrinkage = np.clip(w, -np.maximum(below + penalty, 0), np.maximum(above + penalty, 0))
        above += penalty - shrinkage
        below += penalty + shrinkage
        connections.append(w - shrinkage)
    return Weights(tuple(connections), weights.thresholds)


@dataclass(frozen=True, eq=False)
class Step:
    """The values that one update computed. `alpha`, `b` and `e` are the first hidden layer's."""

    inputs: tuple[Array, ...]  # of each layer: α, …, β
    outputs: tuple[Array, ...]  # b, …, ŷ
    terms: tuple[Array, ...]  # e, …, g
    error: float  # before the update, with no penalty
    before: Weights
    after: Weights

    @property
    def alpha(self) -> Array:
        return self.inputs[0]

    @property
    def b(self) -> Array:
        return self.outputs[0]

    @property
    def beta(self) -> Array:
        return self.inputs[-1]

    @property
    def y_hat(self) -> Array:
        return self.outputs[-1]

    @property
    def g(self) -> Array:
        return self.terms[-1]

    @property
    def e(self) -> Array:
        return self.terms[0]
