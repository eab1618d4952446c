"""The losses. Each owns its output function, and supplies δ = ∂loss/∂z for the net inputs z."""

import math

import numpy as np
from numpy.typing import NDArray

from melonnet.engine.activations import exp, sigmoid
from melonnet.engine.compiling import Array, inlined, kernel
from melonnet.engine.simd import Pointer, like

# Each loss is summed over a row's outputs and averaged over rows; these name its unit.
LOSS_UNITS = {
    "squared_error": "half squared error",
    "sigmoid_squared_error": "half squared error",
    "absolute_error": "absolute error",
    "huber": "Huber loss",
    "poisson": "half Poisson deviance",
    "binary_cross_entropy": "log loss",
    "softmax_cross_entropy": "log loss",  # its target is one column, the class's index
}
LOSSES = tuple(LOSS_UNITS)
SQUARED, SIGMOID_SQUARED, ABSOLUTE, HUBER, POISSON, BINARY, SOFTMAX = range(len(LOSSES))


@inlined
def _compare_one(loss: int, z: float, y: float) -> tuple[float, float, float]:
    """An output's prediction, loss and δ."""
    if loss == SQUARED:
        return z, 0.5 * (z - y) * (z - y), z - y
    if loss == ABSOLUTE:
        return z, abs(z - y), 1.0 if z > y else -1.0 if z < y else 0.0
    if loss == HUBER:
        pull = min(max(z - y, -1.0), 1.0)
        return z, pull * (z - y - 0.5 * pull), pull
    if loss == POISSON:
        mean = math.exp(z)
        return mean, mean - y + (y * (math.log(y) - z) if y > 0 else 0.0), mean - y
    p = sigmoid(z)
    if loss == BINARY:
        return p, max(z, 0.0) - z * y - math.log(max(p, 1 - p)), p - y
    return p, 0.5 * (p - y) * (p - y), (p - y) * p * (1 - p)


@kernel
def compare(loss: int, outputs: int, z: Pointer, y: Pointer, delta: Pointer) -> tuple[float, float]:
    """Write one row's δ. Return its loss, and its prediction's squared error (Brier's score)."""
    total = squared = 0.0
    if loss != SOFTMAX:
        for j in range(outputs):
            prediction, term, delta[j] = _compare_one(loss, z[j], y[j])
            total += term
            squared += (prediction - y[j]) * (prediction - y[j])
        return total, squared

    label, top = int(y[0]), z[0]
    for j in range(outputs):
        top = max(top, z[j])
    for j in range(outputs):
        delta[j] = exp(z[j] - top)
    for j in range(outputs):
        total += delta[j]
    share = like(z, 1 / total)
    for j in range(outputs):
        delta[j] *= share
    delta[label] -= like(z, 1)
    for j in range(outputs):
        squared += delta[j] * delta[j]
    return math.log(total) + top - z[label], squared


def predictions(loss: str, z: Array) -> NDArray[np.float64]:
    """What a network trained on `loss` predicts, from its output units' net inputs."""
    z = z.astype(np.float64, copy=False)
    if loss == "softmax_cross_entropy":
        odds = np.exp(z - z.max(axis=1, keepdims=True))
        z = odds / odds.sum(axis=1, keepdims=True)
    elif loss in ("binary_cross_entropy", "sigmoid_squared_error"):
        z = 1 / (1 + np.exp(np.minimum(-z, 700)))
    elif loss == "poisson":
        z = np.exp(np.minimum(z, 700))
    return z
