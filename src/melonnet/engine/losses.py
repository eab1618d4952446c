"""The losses. Each owns its output function, and supplies δ = ∂loss/∂z for the net inputs z."""

import math
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from melonnet.arrays import Array
from melonnet.choices import Loss
from melonnet.engine.activations import exp, sigmoid, softplus
from melonnet.engine.kernels.compiling import inlined, kernel, summing
from melonnet.engine.kernels.pointers import Pointer, at, greater, lesser, like

LOSSES: tuple[Loss, ...] = get_args(Loss)
SQUARED, SIGMOID_SQUARED, ABSOLUTE, HUBER, POISSON, BINARY, SOFTMAX = range(len(LOSSES))
# A row's probability error is Σ|p − y|^1.5. It is smooth, but follows the error rate more
# closely than log loss or Brier's score, whose overconfidence a temperature can mend later.


@inlined
def compare(loss: int, outputs: int, z: Pointer, y: Pointer, delta: Pointer) -> tuple[float, float]:
    """Write one row's δ, and return its loss and its probability error."""
    if loss == SOFTMAX:
        return _compare_softmax(outputs, z, np.int64(y[0]), delta)
    if loss != SQUARED:
        return _compare_each(loss, outputs, z, y, delta)
    total = 0.0
    for j in range(outputs):
        delta[j] = error = z[j] - y[j]
        total += 0.5 * error * error
    return total, 0.0


@kernel
def _compare_each(
    loss: int, outputs: int, zs: Pointer, ys: Pointer, delta: Pointer
) -> tuple[float, float]:
    total = probability_error = 0.0
    for j in range(outputs):
        z, y = zs[j], ys[j]
        if loss == ABSOLUTE:
            term, delta[j] = abs(z - y), (z > y) - (z < y)
        elif loss == HUBER:
            pull = lesser(greater(z - y, -1.0), 1.0)
            term, delta[j] = pull * (z - y - 0.5 * pull), pull
        elif loss == POISSON:
            mean = math.exp(z)
            term, delta[j] = mean - y + (y * (math.log(y) - z) if y > 0 else 0.0), mean - y
        else:
            p = sigmoid(z)
            if loss == BINARY:
                term, delta[j] = greater(z, 0.0) - z * y - math.log(greater(p, 1 - p)), p - y
            else:
                term, delta[j] = 0.5 * (p - y) * (p - y), (p - y) * p * (1 - p)
            probability_error += abs(p - y) * math.sqrt(abs(p - y))
        total += term
    return total, probability_error


@kernel
def _compare_softmax(outputs: int, z: Pointer, label: int, delta: Pointer) -> tuple[float, float]:
    top, total, probability_error = z[0], like(z, 0), like(z, 0)
    for j in range(outputs):
        top = greater(top, z[j])
    for j in range(outputs):
        delta[j] = exp(z[j] - top)
    for j in range(outputs):
        total += delta[j]
    for j in range(outputs):
        delta[j] /= total
    delta[label] -= like(z, 1)
    for j in range(outputs):
        probability_error += abs(delta[j]) * math.sqrt(abs(delta[j]))
    return np.float64(math.log(total)) + top - z[label], np.float64(probability_error)


@kernel
def sum_columns(
    loss: int, rows: int, outputs: int, z: Pointer, z_down: int,
    y: Pointer, y_down: int, weight: Pointer, scratch: Pointer,
) -> float:  # fmt: skip
    """The weighted loss of float32 z (outputs, rows), for y (targets, rows). Leaves no δ."""
    total = 0.0
    if loss in (SQUARED, SIGMOID_SQUARED, BINARY):
        for j in range(outputs):
            total += _sum_output(loss, rows, at(z, j * z_down), at(y, j * y_down), weight)
        return total
    row_z, row_y, delta = scratch, at(scratch, outputs), at(scratch, 2 * outputs)
    for i in range(rows):
        for j in range(outputs):
            row_z[j], row_y[j] = z[j * z_down + i], y[i if loss == SOFTMAX else j * y_down + i]
        total += weight[i] * compare(loss, outputs, row_z, row_y, delta)[0]
    return total


@summing
def _sum_output(loss: int, rows: int, z: Pointer, y: Pointer, weight: Pointer) -> float:
    """The commonest of `compare`'s losses again, in a form that vectorises across rows."""
    total: float = like(z, 0)
    if loss == BINARY:
        for i in range(rows):
            total += weight[i] * (softplus(z[i]) - z[i] * y[i])
        return total
    for i in range(rows):
        error = (z[i] if loss == SQUARED else sigmoid(z[i])) - y[i]
        total += weight[i] * error * error
    return total / 2


def predictions(loss: str, z: Array) -> NDArray[np.float64]:
    """What a network trained on `loss` predicts from net inputs z; both are (rows, outputs)."""
    z = z.astype(np.float64, copy=False)
    if loss == "softmax_cross_entropy":
        odds = np.exp(z - z.max(axis=1, keepdims=True))
        z = odds / odds.sum(axis=1, keepdims=True)
    elif loss in ("binary_cross_entropy", "sigmoid_squared_error"):
        z = 1 / (1 + np.exp(np.minimum(-z, 700)))
    elif loss == "poisson":
        z = np.exp(np.minimum(z, 700))
    return z
