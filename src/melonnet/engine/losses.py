"""The losses. Each owns its output function, and supplies δ = ∂loss/∂z for the net inputs z."""

import math
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from melonnet.arrays import Array
from melonnet.choices import Loss
from melonnet.engine.activations import exp, log1p, sigmoid
from melonnet.engine.kernels.compiling import inlined, kernel, reassociating
from melonnet.engine.kernels.pointers import Pointer, at, like, maximum, minimum

LOSSES: tuple[Loss, ...] = get_args(Loss)
SQUARED, SIGMOID_SQUARED, ABSOLUTE, HUBER, POISSON, BINARY, SOFTMAX, PINBALL = range(len(LOSSES))
# Under the pinball loss, a row's outputs estimate these quantiles of their targets, in rotation.
QUANTILES = (0.5, 0.05, 0.95)
# A row's probability error is Σ|p − y|^1.5. It is smooth, but follows the error rate more
# closely than log loss or Brier's score, whose overconfidence a temperature can mend later.


@inlined
def row_loss(
    loss: int, outputs: int, z: Pointer, y: Pointer, delta: Pointer
) -> tuple[float, float]:
    """Write one row's δ, and return its loss and its probability error."""
    if loss == SOFTMAX:
        return softmax_loss(outputs, z, y[0], delta, like(z, 1))
    if loss == PINBALL:
        return compare_quantiles(outputs, z, y, delta, like(z, 1)), 0.0
    if outputs == 1:  # a loop would take longer to begin
        term, delta[0], miss = _output_loss(loss, z, z[0], y[0])
        return term, 1.0 * miss
    total = probability_error = 0.0
    for j in range(outputs):
        term, delta[j], miss = _output_loss(loss, z, z[j], y[j])
        total, probability_error = total + term, probability_error + miss
    return total, probability_error


@kernel
def elementwise_loss(
    loss: int, n: int, z: Pointer, y: Pointer, weight: Pointer, delta: Pointer
) -> tuple[float, float]:
    """Write δ for n weighted outputs, and return their loss and probability error. Not softmax."""
    if loss == SQUARED:  # a loop for one known loss vectorises
        return _sum_values(SQUARED, n, z, y, weight, delta)
    if loss == BINARY:
        return _sum_values(BINARY, n, z, y, weight, delta)
    return _sum_values(loss, n, z, y, weight, delta)


@reassociating
def _sum_values(
    loss: int, n: int, z: Pointer, y: Pointer, weight: Pointer, delta: Pointer
) -> tuple[float, float]:
    total = probability_error = 0.0
    for i in range(n):
        term, slope, miss = _output_loss(loss, z, z[i], y[i])
        total, probability_error = total + weight[i] * term, probability_error + weight[i] * miss
        delta[i] = weight[i] * slope
    return total, probability_error


@inlined
def _output_loss(loss: int, floats: Pointer, z: float, y: float) -> tuple[float, float, float]:
    """Return one output's loss, δ and probability error; the last two as precise as `floats`."""
    zero, one, error = like(floats, 0), like(floats, 1), z - y
    if loss == SQUARED:
        return 0.5 * error * error, error, zero
    if loss == ABSOLUTE:
        return 1.0 * abs(error), like(floats, (z > y) - (z < y)), zero
    if loss == HUBER:
        slope = minimum(maximum(error, -one), one)
        return slope * (error - 0.5 * slope), slope, zero
    if loss == POISSON:
        mean = math.exp(z)
        return mean - y + (y * (math.log(y) - z) if y > 0 else 0.0), mean - y, zero
    p = sigmoid(z)
    miss = abs(p - y) * math.sqrt(abs(p - y))
    if loss == BINARY:  # in this form nothing cancels
        return 1.0 * (log1p(exp(-abs(z))) + (maximum(z, zero) - z * y)), p - y, miss
    return 0.5 * (p - y) * (p - y), (p - y) * p * (one - p), miss


@kernel
def softmax_loss(
    outputs: int, z: Pointer, label: float, delta: Pointer, weight: float
) -> tuple[float, float]:
    top, total, probability_error = z[0], like(z, 0), like(z, 0)
    for j in range(outputs):
        top = maximum(top, z[j])
    for j in range(outputs):
        delta[j] = exp(z[j] - top)
    for j in range(outputs):
        total += delta[j]
    for j in range(outputs):
        miss = delta[j] / total - like(z, j == label)
        probability_error += abs(miss) * math.sqrt(abs(miss))
        delta[j] = weight * miss
    loss = np.float64(math.log(total)) + top - z[np.int64(label)]
    return weight * loss, weight * np.float64(probability_error)


@kernel
def compare_quantiles(outputs: int, z: Pointer, y: Pointer, delta: Pointer, weight: float) -> float:
    """Write one row's δ under the pinball loss, and return that loss."""
    total = 0.0
    for j in range(outputs):
        slope = _pinball_slope(j, z[j], y[j])
        total, delta[j] = total + slope * (z[j] - y[j]), weight * slope
    return weight * total


@inlined
def _pinball_slope(output: int, z: float, y: float) -> float:
    """Return 1 − τ above the target and −τ below it, where τ is the output's quantile."""
    return (z > y) - QUANTILES[output % len(QUANTILES)]


@kernel
def sum_columns(
    loss: int, rows: int, outputs: int, z: Pointer, z_down: int,
    y: Pointer, y_down: int, weight: Pointer, scratch: Pointer,
) -> float:  # fmt: skip
    """Return the weighted loss of float32 z (outputs, rows), for y (targets, rows)."""
    total = 0.0
    if loss != SOFTMAX:
        for j in range(outputs):
            column, targets = at(z, j * z_down), at(y, j * y_down)
            if loss == PINBALL:
                for i in range(rows):
                    slope = _pinball_slope(j, column[i], targets[i])
                    total += weight[i] * slope * (column[i] - targets[i])
            else:
                total += elementwise_loss(loss, rows, column, targets, weight, scratch)[0]
        return total
    for i in range(rows):
        for j in range(outputs):
            scratch[j] = z[j * z_down + i]
        total += weight[i] * row_loss(loss, outputs, scratch, at(y, i), at(scratch, outputs))[0]
    return total


def predictions(loss: str, z: Array) -> NDArray[np.float64]:
    """Return what a network trained on `loss` predicts from net inputs z (rows, outputs)."""
    z = z.astype(np.float64, copy=False)
    if loss == "softmax_cross_entropy":
        odds = np.exp(z - z.max(axis=1, keepdims=True))
        z = odds / odds.sum(axis=1, keepdims=True)
    elif loss in ("binary_cross_entropy", "sigmoid_squared_error"):
        z = 1 / (1 + np.exp(np.minimum(-z, 700)))
    elif loss == "poisson":
        z = np.exp(np.minimum(z, 700))
    return z
