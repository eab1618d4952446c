"""A network's residuals r and their derivatives J, ready to solve for a Gauss-Newton step.

With λ on the penalised weights and a damping μ on all, D is the diagonal matrix of their sums, and
the step solves (JᵀJ + D)·Δw = Jᵀr + λw.
"""

import math
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from melonnet.arrays import Array
from melonnet.engine.backprop import RowBlock
from melonnet.engine.loop import TrainingRun
from melonnet.engine.network import Network
from melonnet.engine.rows import gather

LEAST_DAMPING = 1e-12
_JACOBIAN_VALUES = 1 << 18
_PENDING_VALUES = 1 << 24  # of the blocks' JᵀJ that threads hold at once
_ROUNDING = 1e-6  # of float32 in JᵀJ, at most, as a share of its trace
_FEW_RESIDUALS, _SMALL = 0.8, 100  # for each parameter; and so few parameters are quick anyway


class Linearised(Protocol):
    def step(self, w: Array, ridge: float, damping: float) -> Array | None:
        """Δw, to take from w; or None if rounding spoils it."""

    def evidence(self, ridge: float) -> tuple[float, float] | None:
        """With no damping, log det(JᵀJ + D); and γ = P − λ·tr (JᵀJ + D)⁻¹, over the penalised."""


def linearise(run: TrainingRun, penalised: Array, ridge: float) -> Linearised:
    residuals, count = run.rows.count * run.network.sizes[-1], len(penalised)
    if count > _SMALL and residuals < _FEW_RESIDUALS * count:
        run.poll()
        return ByRows(run.network, gather(run.rows.blocks), penalised)
    return ByWeights(run, penalised, ridge)


class ByWeights:
    """JᵀJ (P, P), summed over blocks of rows so that J never exists whole.

    It stays in the network's precision, which may be twice as fast, if λ dwarfs its rounding.
    """

    def __init__(self, run: TrainingRun, penalised: Array, ridge: float) -> None:
        network, count, self._penalised = run.network, len(penalised), penalised

        def products(piece: RowBlock) -> tuple[Array, Array]:
            r, factors = _weighted(network, piece)
            J = np.empty((count, *r.shape), r.dtype)
            for (d, q, weights, biases), (x, delta) in zip(network.layout, factors, strict=True):
                J[biases : biases + q] = delta
                np.multiply(x[:, None, None], delta, out=J[weights:biases].reshape(d, q, *r.shape))
            J = J.reshape(count, -1)
            if J.dtype != float and not _ROUNDING * np.vdot(J, J) < ridge * r.shape[1] / total:
                J = J.astype(np.float64)
            return J @ J.T, J @ r.ravel()

        # Adding a block's P² sums costs as much as many of its rows, so a large J has more.
        total, step = run.rows.count, max(_JACOBIAN_VALUES // count, count // 4)
        step = max(step // network.sizes[-1], 1)
        at_once = min(-(-total // step), _PENDING_VALUES // count**2)
        blocks = run.team.map(products, run.rows.pieces(step), at_once)
        curvature, slopes = next(blocks)
        self._slopes = slopes.astype(np.float64)
        run.poll()
        for squares, slopes in blocks:
            run.poll()
            curvature = curvature.astype(np.result_type(curvature, squares), copy=False)
            curvature += squares
            self._slopes += slopes
        self._curvature = curvature

    def step(self, w: Array, ridge: float, damping: float) -> Array | None:
        pull = ridge * self._penalised
        factor = _cholesky(self._curvature.copy(), pull + damping)
        return None if factor is None else _solve(factor, self._slopes + pull * w)

    def evidence(self, ridge: float) -> tuple[float, float] | None:
        factor = _cholesky(self._curvature.copy(), ridge * self._penalised + LEAST_DAMPING)
        if factor is None:
            return None
        volume, inverse = _volume_and_inverse(factor)
        return volume, len(inverse) - ridge * float(inverse[self._penalised].sum(dtype=float))


class ByRows:
    """For fewer residuals than weights: the same step, by K = I + J·D⁻¹·Jᵀ, which is smaller.

    Δw = c + D⁻¹·Jᵀ·K⁻¹·(r − Jc), where c = D⁻¹·λw. In a layer, J is the product of two factors,
    and so is JJᵀ; J itself is never made.
    """

    _FREE = 1e-6  # stands in for no damping; a free parameter is a bias, whose curvature is ≥ 1

    def __init__(self, network: Network, block: RowBlock, penalised: Array) -> None:
        r, factors = _weighted(network, block)
        self._r, self._penalised, self._layout = r.astype(np.float64), penalised, network.layout
        self._factors = [(x.astype(float), delta.astype(float)) for x, delta in factors]
        outputs, rows = r.shape
        self._grams = np.zeros((2, outputs, rows, outputs, rows))  # of the free, and the penalised
        for (_, q, _, biases), (x, delta) in zip(self._layout, self._factors, strict=True):
            flat = delta.reshape(q, -1)
            gram = (flat.T @ flat).reshape(self._grams.shape[1:])
            self._grams[int(penalised[biases])] += gram
            gram *= (x.T @ x)[:, None]
            self._grams[1] += gram

    def _factor(self, on_free: float, on_penalised: float) -> Array | None:
        K = self._grams[0] / on_free
        K += self._grams[1] / on_penalised
        return _cholesky(K.reshape(self._r.size, -1), 1.0)

    def step(self, w: Array, ridge: float, damping: float) -> Array | None:
        if (factor := self._factor(damping, ridge + damping)) is None:
            return None
        diagonal = ridge * self._penalised + damping
        c, left = ridge * self._penalised * w / diagonal, self._r.copy()
        for (d, q, weights, biases), (x, delta) in zip(self._layout, self._factors, strict=True):
            moved = c[weights:biases].reshape(d, q).T @ x + c[biases : biases + q, None]
            left -= np.einsum("qr,qor->or", moved, delta)
        u, slopes = _solve(factor, left.ravel()).reshape(left.shape), list[Array]()
        for x, delta in self._factors:
            pulls = np.einsum("or,qor->qr", u, delta)
            slopes += [(x @ pulls.T).ravel(), pulls.sum(axis=1)]
        step: Array = c + np.concatenate(slopes) / diagonal
        return step

    def evidence(self, ridge: float) -> tuple[float, float] | None:
        if (factor := self._factor(self._FREE, ridge)) is None:
            return None
        volume, inverse = _volume_and_inverse(factor)
        volume += np.where(self._penalised, math.log(ridge), math.log(self._FREE)).sum()
        return volume, len(inverse) - float(inverse.sum())


def _weighted(network: Network, block: RowBlock) -> tuple[Array, list[tuple[Array, Array]]]:
    """The residuals (outputs, rows) and `Network.sensitivities`, times each row's √weight."""
    X, Y, weight, members = block
    z, factors = network.sensitivities(X, members)
    if not len(weight):
        return z - Y[members].T, factors
    root = np.sqrt(weight[members])
    return (z - Y[members].T) * root, [(x, delta * root) for x, delta in factors]


def _cholesky(matrix: Array, diagonal: Array | float) -> Array | None:
    """Of the matrix with that added to its diagonal, in its place."""
    matrix.ravel()[:: len(matrix) + 1] += diagonal
    factorise = lapack.dpotrf if matrix.dtype == float else lapack.spotrf
    factor, failed = factorise(matrix.T, overwrite_a=True)
    return None if failed else factor


def _solve(factor: Array, right: Array) -> Array:
    solution: Array = (lapack.dpotrs if factor.dtype == float else lapack.spotrs)(factor, right)[0]
    return solution


def _volume_and_inverse(factor: Array) -> tuple[float, Array]:
    """A matrix's log determinant and its inverse's diagonal, from a factor that this spoils."""
    volume = 2 * float(np.log(factor.diagonal(), dtype=float).sum())
    invert = lapack.dtrtri if factor.dtype == float else lapack.strtri
    inverse = invert(factor, overwrite_c=True)[0]
    return volume, np.einsum("ij,ij->i", inverse, inverse)
