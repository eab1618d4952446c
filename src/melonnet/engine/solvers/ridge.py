"""Ridge regression in closed form, for a plane or for a quadratic surface."""

from dataclasses import dataclass

import numpy as np

from melonnet.arrays import Array, sample_rows
from melonnet.engine.features import expanded
from melonnet.engine.loop import TrainingRun
from melonnet.engine.rows import gather

_PENALTIES = np.logspace(-10, 1, 45)  # as shares of the largest eigenvalue of XᵀX
_LEVERAGE_ROWS = 2000  # whose leverage is worked out, which costs twice as much as the fit
# A direction with less than that share of the largest variance counts only past that t².
_FLAT, _SIGNIFICANT = 1e-4, 12


@dataclass(frozen=True)
class Ridge:
    """Solves a network with no hidden layer, or with d + 1 squaring units for each output.

    Holds all rows at once.
    """

    def solve(self, run: TrainingRun) -> None:
        block, layers = gather(run.rows.blocks), run.network.layers
        X, Y = expanded(run.network.features, block.X), block.Y.astype(np.float64)
        weight = block.weight.astype(np.float64) if len(block.weight) else np.ones(len(X))
        solution = (_quadratic if len(layers) > 1 else ridge)(X, Y, weight)
        run.poll()
        run.network.params[:] = np.concatenate([part.ravel() for part in solution])


def ridge(X: Array, Y: Array, weight: Array) -> tuple[Array, Array]:
    """Return weights (d, outputs) and biases, each output's penalty chosen by leave-one-out."""
    x_mean, y_mean = weight @ X / weight.sum(), weight @ Y / weight.sum()
    root = np.sqrt(weight)[:, None]
    X, Y = X - x_mean, root * (Y - y_mean)
    X *= root

    # X = U·diag(s)·Vᵀ, by way of the smaller Gram matrix, which is far quicker than an SVD.
    is_tall = X.shape[0] > X.shape[1]
    squares, vectors = np.linalg.eigh(X.T @ X if is_tall else X @ X.T)
    largest = max(squares[-1], 1e-12)
    real = squares > 1e-12 * largest
    squares, vectors = squares[real], vectors[:, real]
    to_U = vectors / np.sqrt(squares)
    along = Y.T @ X @ to_U if is_tall else Y.T @ vectors

    penalties = _PENALTIES * largest
    shrinkage = squares[:, None] / (squares[:, None] + penalties)
    sampled = sample_rows(len(X), max(_LEVERAGE_ROWS, X.shape[1]))
    U, errors = X[sampled] @ to_U if is_tall else vectors, np.zeros((Y.shape[1], len(penalties)))
    leverage = (U * U) @ shrinkage + weight[sampled, None] / weight.sum()
    for j, y in enumerate(Y.T):
        squared = (y[sampled, None] - U @ (shrinkage * along[j, :, None])) ** 2
        errors[j] = (squared / (1 + 1e-12 - leverage) ** 2).mean(axis=0)
        if len(sampled) < len(y):  # they need only tell how much leaving a row out adds
            in_all = max(y @ y - along[j] @ along[j], 0) + along[j] ** 2 @ (1 - shrinkage) ** 2
            errors[j] += in_all / len(y) - squared.mean(axis=0)

    # Shares that sum to 1 vary along their sum by rounding alone. A slope fitted to that would be
    # huge, and harmless only until a row's shares had another sum.
    noise = errors.min(axis=1, keepdims=True)
    along[(squares < _FLAT * largest) & (along**2 < _SIGNIFICANT * noise)] = 0
    shrunk = (along / (squares + penalties[errors.argmin(axis=1), None])).T
    weights = (to_U * squares) @ shrunk if is_tall else X.T @ (vectors @ shrunk)
    return weights, y_mean - x_mean @ weights


def _quadratic(X: Array, Y: Array, weight: Array) -> tuple[Array, ...]:
    """Fit a quadratic surface, and return it as a network's layers.

    With u = (x, 1), the surface is uᵀQu = Σ λ·(v·u)²: a squaring unit for each eigenvector v of Q.
    """
    size, outputs = X.shape[1] + 1, Y.shape[1]
    u = np.column_stack([X, np.ones(len(X))])
    i, j = (side[:-1] for side in np.triu_indices(size))  # the last would be the constant
    terms, biases = ridge(u[:, i] * u[:, j], Y, weight)
    Q = np.zeros((outputs, size, size))
    Q[:, i, j] = terms.T / 2
    values, vectors = np.linalg.eigh(Q + Q.transpose(0, 2, 1))
    outward = (np.eye(outputs)[:, :, None] * values).reshape(outputs, -1).T
    return np.hstack(list(vectors)), outward, biases
