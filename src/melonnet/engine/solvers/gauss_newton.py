"""The Gauss-Newton system of a network's residuals r and their Jacobian J, in two forms.

With λ on the penalised weights and a damping μ on all, D is the diagonal matrix of their sums, and
the step solves (JᵀJ + D)·Δw = Jᵀr + λw.
"""

import math
from functools import cache, partial
from typing import Any, Protocol

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.loop import TrainingRun
from melonnet.engine.rows import Rows, gather
from melonnet.engine.solvers.cholesky import Cholesky
from melonnet.engine.solvers.jacobian import NormalEquations, jacobian_factors

LEAST_DAMPING = 1e-12
_PRODUCTS_PER_PIECE = 1 << 27  # a few milliseconds' worth
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_ROUNDING = 1e-7  # float32's error in JᵀJ, as a share of its trace
_PENDING_VALUES = 1 << 24  # of the pieces' JᵀJ that threads hold at once
_FEW_RESIDUALS, _SMALL = 0.8, 100  # for each parameter; and so few parameters are quick anyway


class GaussNewton(Protocol):
    def linearise(self, least_diagonal: float) -> None:
        """Compute r and J at the present parameters, for weights whose D is at least that."""

    def step(self, w: Array, ridge: float, damping: float) -> Array | None:
        """Return Δw, to subtract from w; or None if rounding makes the system singular."""

    def evidence(self, ridge: float) -> tuple[float, float] | None:
        """Return log det A and γ = P − λ·(A⁻¹'s trace over the penalised), for A = JᵀJ + λ."""


def gauss_newton(run: TrainingRun, penalised: Array) -> GaussNewton:
    """Return the form of the system that is quicker for this run."""
    residuals, count = run.rows.count * run.network.sizes[-1], len(penalised)
    is_wide = count > _SMALL and residuals < _FEW_RESIDUALS * count
    return Dual(run, penalised) if is_wide else Primal(run, penalised)


class Primal:
    """The system as it stands, with JᵀJ (P, P) summed over pieces of the rows.

    JᵀJ is in float32, which is twice as fast, for as long as D outweighs its rounding errors.
    """

    def __init__(self, run: TrainingRun, penalised: Array) -> None:
        count, self._run, self._penalised = len(penalised), run, penalised.astype(np.float64)
        # Adding a piece's P² sums costs as much as many of its rows, so a large J has more.
        residuals = max(_PRODUCTS_PER_PIECE // count**2, count // 4)
        self._piece = max(residuals // run.network.sizes[-1], 1)
        self._at_once = min(-(-run.rows.count // self._piece), _PENDING_VALUES // count**2)
        self._cholesky_in = cache(partial(Cholesky, count))
        self._equations_in = cache(partial(NormalEquations, run.network))
        self._rounding = 0.0  # of the latest JᵀJ, were it in float32

    def linearise(self, least_diagonal: float) -> None:
        is_coarse = least_diagonal > self._rounding
        self._sum(_FLOAT32 if is_coarse else _FLOAT64)
        if is_coarse and not least_diagonal > self._rounding:
            self._sum(_FLOAT64)

    def _sum(self, dtype: np.dtype[Any]) -> None:
        run, work = self._run, self._equations_in(dtype)
        pieces = run.team.map(work, run.rows.pieces(self._piece), self._at_once)
        self._sums, self._cholesky = next(pieces), self._cholesky_in(dtype)
        run.poll()
        for sums in pieces:
            run.poll()
            self._sums += sums
        self._rounding = _ROUNDING * float(self._sums.trace())

    def step(self, w: Array, ridge: float, damping: float) -> Array | None:
        penalty = ridge * self._penalised
        if not self._cholesky.factorise(self._sums, penalty + damping):
            return None
        return self._cholesky.solve(self._sums[:, len(w)] + penalty * w)

    def evidence(self, ridge: float) -> tuple[float, float] | None:
        if not self._cholesky.factorise(self._sums, ridge * self._penalised + LEAST_DAMPING):
            return None
        trace = float(self._cholesky.inverse_diagonal() @ self._penalised)
        return self._cholesky.log_determinant(), len(self._penalised) - ridge * trace


class Dual:
    """The same step by K = I + J·D⁻¹·Jᵀ, which is smaller if residuals are fewer than weights.

    Δw = c + D⁻¹·Jᵀ·K⁻¹·(r − Jc), where c = D⁻¹·λw. In a layer, J is the product of two factors,
    and so is JJᵀ; J itself is never made.
    """

    _FREE = 1e-6  # stands in for no damping; a free parameter is a bias, whose curvature is ≥ 1

    def __init__(self, run: TrainingRun, penalised: Array) -> None:
        self._run, self._penalised, self._layout = run, penalised, run.network.layout
        self._block = Rows([gather(run.rows.blocks)], run.rows.count).block(0)
        residuals = run.rows.count * run.network.sizes[-1]
        self._cholesky = Cholesky(residuals, _FLOAT64)
        # JJᵀ over the penalised parameters, and over the others; and scratch memory.
        self._gram, self._free_gram, self._scratch = np.empty((3, residuals, residuals))
        # Each layer's inputs' products, plus 1 if its biases are penalised.
        self._input_grams = np.empty((len(self._layout), run.rows.count, run.rows.count))
        self._has_first_gram = False  # the first layer's inputs never change

    def linearise(self, least_diagonal: float) -> None:
        self._run.poll()
        self._r, self._factors = jacobian_factors(self._run.network, self._block)
        outputs, rows = self._r.shape
        free = []  # J's columns for the biases that have no penalty
        for layer, (x, delta) in enumerate(self._factors):
            has_penalty = self._penalised[self._layout[layer].biases]
            delta, inputs = delta.reshape(outputs * rows, -1), self._input_grams[layer]
            if not has_penalty:
                free.append(delta)
            if layer or not self._has_first_gram:
                _gram(np.column_stack([x, np.ones(rows)]) if has_penalty else x, inputs)
            gram = _gram(delta, self._scratch if layer else self._gram)
            gram.reshape(outputs, rows, outputs, rows)[:] *= inputs[:, None]
            if layer:
                self._gram += gram
        _gram(np.hstack(free), self._free_gram)
        self._has_first_gram = True

    def _factorise(self, on_free: float, on_penalised: float) -> bool:
        """Factorise K times `on_penalised`."""
        scaled = np.multiply(self._free_gram, on_penalised / on_free, out=self._scratch)
        scaled += self._gram
        return self._cholesky.factorise(scaled, np.full(len(scaled), on_penalised))

    def step(self, w: Array, ridge: float, damping: float) -> Array | None:
        if not self._factorise(damping, ridge + damping):
            return None
        diagonal = ridge * self._penalised + damping
        c, right = ridge * self._penalised * w / diagonal, self._r.copy()
        for (d, q, weights, biases), (x, delta) in zip(self._layout, self._factors, strict=True):
            right -= np.vecdot(delta, x @ c[weights:biases].reshape(d, q) + c[biases : biases + q])
        u = (ridge + damping) * self._cholesky.solve(right.ravel()).reshape(right.shape)
        gradient = []
        for x, delta in self._factors:
            terms = (u[:, :, None] * delta).sum(axis=0)
            gradient += [(x.T @ terms).ravel(), terms.sum(axis=0)]
        step: Array = c + np.concatenate(gradient) / diagonal
        return step

    def evidence(self, ridge: float) -> tuple[float, float] | None:
        if not self._factorise(self._FREE, ridge):
            return None
        residuals, penalised = self._r.size, np.count_nonzero(self._penalised)
        log_determinant = self._cholesky.log_determinant()
        log_determinant += (penalised - residuals) * math.log(ridge)
        log_determinant += (len(self._penalised) - penalised) * math.log(self._FREE)
        return log_determinant, residuals - ridge * float(self._cholesky.inverse_diagonal().sum())


def _gram(x: Array, out: Array) -> Array:
    # Given a view of x itself, NumPy would compute half and then mirror it, which is slower.
    np.dot(x, x.T.copy(), out=out)
    return out
