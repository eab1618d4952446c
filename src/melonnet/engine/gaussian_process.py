"""A Gaussian process: a radial-basis network with a unit at each run, which knows its own error.

The kernel is Matérn 5/2 with a length for each factor. The lengths, the signal and the noise are
the most probable ones under log-normal priors.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.optimize import minimize

from melonnet.arrays import Array

_MOST_FITTED = 200  # runs from which the kernel is learned; all of them then inform predictions
_JITTER = 1e-6


class Priors(NamedTuple):
    """The median of each log-normal prior, and the standard deviation of its logarithm."""

    length: tuple[float, float]  # of a factor's range, times the root of the number of factors
    signal: tuple[float, float]  # a variance, where the results' own is 1
    noise: tuple[float, float]


# A search must expect peaks between its runs. For prediction, a gentle trend is the safer guess.
FOR_SEARCH = Priors(length=(0.25, 0.6), signal=(1.0, 1.0), noise=(0.01, 1.5))
FOR_PREDICTION = Priors(length=(1.0, 1.0), signal=(4.0, 1.5), noise=(0.06, 1.5))


@dataclass(frozen=True, eq=False)
class MaternKernel:
    lengths: Array  # (features,)
    signal: float
    noise: float

    def __call__(self, a: Array, b: Array) -> Array:
        """Return the covariance (len(a), len(b)) of the noiseless function."""
        return self.signal * _matern(_distances(a / self.lengths, b / self.lengths))


class GaussianProcess:
    """Features (runs, features) lie in the unit cube. `owners` gives each one's factor.

    A run's noise has a variance in inverse proportion to its `weight`.
    """

    def __init__(
        self, features: Array, owners: Array, y: Array, weight: Array | None = None,
        priors: Priors = FOR_SEARCH,
    ) -> None:  # fmt: skip
        self.features, self.y = features, y
        weight = np.ones(len(y)) if weight is None else weight
        self.scale = float(y.std() or np.abs(y).max() or 1)
        some = np.random.default_rng(0).permutation(len(y))[:_MOST_FITTED]
        standard = (y - y.mean()) / self.scale
        self.kernel = _learn_kernel(features[some], owners, standard[some], weight[some], priors)
        covariance = self.kernel(features, features) + np.diag(self.kernel.noise / weight)
        self.root = np.linalg.cholesky(covariance)
        ones, whitened = solve_triangular(self.root, np.c_[np.ones(len(y)), y], lower=True).T
        self.level = float(ones @ whitened / (ones @ ones))  # expected far from any run

    @property
    def noise(self) -> float:
        """The standard deviation of a result about the function."""
        return self.scale * float(np.sqrt(self.kernel.noise))

    def predict(self, features: Array) -> Array:
        """Return the posterior mean at each point."""
        weights = cho_solve((self.root, True), self.y - self.level)
        return np.asarray(self.level + self.kernel(features, self.features) @ weights)

    def explained_share(self) -> float:
        """Return R² when each run is predicted from all the others."""
        inverse = cho_solve((self.root, True), np.eye(len(self.y)))
        errors = inverse @ (self.y - self.level) / inverse.diagonal()
        return float(1 - np.mean(errors**2) / self.scale**2)


class Posterior:
    """A process's beliefs about some points, which narrow as runs are planned among them.

    Far from any run, its mean is `level`.
    """

    def __init__(self, process: GaussianProcess, features: Array, level: float) -> None:
        self.process, self.features = process, features
        covariance = process.kernel(process.features, features)
        self._explained = solve_triangular(process.root, covariance, lower=True, check_finite=False)
        self._planned = np.empty((0, len(features)))
        whitened = solve_triangular(process.root, process.y - level, lower=True)
        self.mean: Array = level + whitened @ self._explained
        self._variance = process.kernel.signal - (self._explained**2).sum(axis=0)

    @property
    def std(self) -> Array:
        """The standard deviation of the noiseless function at each point."""
        return np.asarray(self.process.scale * np.sqrt(self._variance.clip(1e-12)))

    def plan(self, at: int) -> None:
        """Take it that one point will be run, and will give its mean."""
        kernel = self.process.kernel
        covariance = kernel(self.features[at, None], self.features)[0]
        for known in (self._explained, self._planned):
            covariance -= known[:, at] @ known
        update = covariance / np.sqrt(max(self._variance[at], 0) + kernel.noise)
        self._planned = np.vstack([self._planned, update])
        self._variance = self._variance - update**2


def _distances(a: Array, b: Array) -> Array:
    """Return √5 times the distance between each row of `a` and each of `b`."""
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return np.asarray(np.sqrt(5 * squares.clip(0)))


def _matern(r: Array) -> Array:
    return np.asarray((1 + r + r * r / 3) * np.exp(-r))


def _learn_kernel(X: Array, owners: Array, y: Array, weight: Array, priors: Priors) -> MaternKernel:
    """Return the most probable kernel for standardised results."""
    factors = int(owners.max()) + 1
    length = priors.length[0] * np.sqrt(factors), priors.length[1]
    medians, spreads = np.transpose([*[length] * factors, priors.signal, priors.noise])
    centres = np.log(medians)

    def cost(logs: Array) -> tuple[float, Array]:
        value, slopes = negative_log_likelihood(logs, X, owners, y, weight)
        z = (logs - centres) / spreads
        return value + z @ z / 2, slopes + z / spreads

    bounds = np.column_stack([centres - 6, centres + 6])
    found = minimize(cost, centres, jac=True, bounds=bounds, options={"maxiter": 40, "ftol": 1e-5})
    *lengths, signal, noise = np.exp(found.x)
    return MaternKernel(np.array(lengths)[owners], signal, noise + _JITTER)


def negative_log_likelihood(
    logs: Array, X: Array, owners: Array, y: Array, weight: Array
) -> tuple[float, Array]:
    """Return it and its gradient, by the logarithms of the lengths, the signal and the noise."""
    signal, noise = np.exp(logs[-2:])
    Z, identity = X / np.exp(logs[owners]), np.eye(len(y))
    r = _distances(Z, Z)
    K = signal * _matern(r)
    root = np.linalg.cholesky(K + (noise / weight + _JITTER) * identity)
    inverse = cho_solve((root, True), identity, check_finite=False)
    residuals = y - inverse.sum(axis=0) @ y / inverse.sum()  # about the best constant level
    alpha = inverse @ residuals
    W = (inverse - np.outer(alpha, alpha)) / 2  # the slope by each entry of the covariance
    A = W * (5 / 3 * signal * (1 + r) * np.exp(-r))
    by_feature = 2 * (A.sum(axis=0) @ Z**2 - (Z * (A @ Z)).sum(axis=0))
    by_noise = noise * W.diagonal() @ (1 / weight)
    slopes = np.r_[np.bincount(owners, by_feature), (W * K).sum(), by_noise]
    return float(residuals @ alpha / 2 + np.log(root.diagonal()).sum()), slopes
