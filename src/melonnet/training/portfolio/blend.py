"""Choosing each candidate's ensemble weight, and a temperature, from out-of-fold predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import logsumexp

from melonnet.arrays import Array
from melonnet.engine.losses import predictions

_LEAST_SHARE = 0.05  # a network with a smaller share isn't worth its time in every prediction
_MIN_TEMPERATURE, _MAX_TEMPERATURE = 0.25, 8.0
# How many rows of evidence the priors count for. A row's class says less than its number would.
_PRIOR_ROWS = {"classes": 30, "numbers": 8}
_LEAST_SLOPE = 0.25  # so few rows can't rule out a weak signal
_NONE = np.empty(0)


class HeldOut(NamedTuple):
    """Rows that networks didn't train on, with each candidate's net inputs for them."""

    z: Sequence[Array]  # for each candidate, (rows, outputs)
    Y: Array
    weight: Array  # (rows,)
    X: Array = _NONE  # (rows, channels)
    folds: Array = _NONE  # (rows,)

    def mixed(self, shares: Array) -> "HeldOut":
        """Blend the candidates by their shares: (candidates, outputs), or one column for all."""
        if shares.shape[1] == 1:
            return self._replace(z=[np.tensordot(shares[:, 0], self.z, axes=1)])
        return self._replace(z=[np.einsum("co,cro->ro", shares, self.z)])


def choose_blend(loss: str, held: HeldOut, priors: Sequence[float]) -> Array:
    """Return `choose_factors` as a column for each quantity, or as one column for all classes."""
    if loss.endswith("cross_entropy"):
        return choose_factors(loss, held, priors)[:, None]
    columns = (
        held._replace(z=[z[:, [j]] for z in held.z], Y=held.Y[:, [j]])
        for j in range(held.Y.shape[1])
    )
    return np.column_stack([choose_factors(loss, column, priors) for column in columns])


def choose_factors(loss: str, held: HeldOut, priors: Sequence[float]) -> Array:
    """Return what to multiply each candidate's net inputs by, before they are summed.

    The factors have the least loss plus (rows of prior ÷ rows)·‖factors − priors‖². For numbers
    they sum to 1. A candidate with only a small share gets none.
    """
    classifies = loss.endswith("cross_entropy")
    mix, kept = _most_likely if classifies else _least_squares, np.arange(len(priors))
    penalty = _PRIOR_ROWS["classes" if classifies else "numbers"] / len(held.Y)
    penalty *= max(sum(priors), 1)
    while True:
        subset = held._replace(z=[held.z[at] for at in kept.tolist()])
        expected = np.take(priors, kept) + 1e-9
        expected *= min(sum(priors) + 1e-9, 1) / expected.sum()
        factors = mix(loss, subset, expected, penalty) + 1e-12
        if factors.min() >= _LEAST_SHARE * factors.sum():
            factors *= max(1 / _MAX_TEMPERATURE / factors.sum(), 1)
            return np.bincount(kept, factors, len(priors))
        kept = np.delete(kept, factors.argmin())


def choose_temperature(loss: str, held: HeldOut) -> float:
    """Return the divisor of one candidate's net inputs that gives the least log loss."""
    (factor,) = _most_likely(loss, held, np.ones(1), penalty=0)
    return float(1 / max(factor, 1 / _MAX_TEMPERATURE))


def choose_shrinkage(held: HeldOut) -> float:
    """Return what to divide a regression's net inputs by: 1, unless the mean predicts better.

    The priors keep some flexible networks in any blend, and on pure noise those only add error.
    """
    z, weight = held.z[0], held.weight[:, None]
    if (held.weight @ (z - held.Y) ** 2 <= held.weight @ held.Y**2).any():
        return 1.0
    slope = np.sum(weight * z * held.Y) / np.sum(weight * z**2)
    return float(1 / max(slope, _LEAST_SLOPE))


def unexplained(loss: str, held: HeldOut) -> float:
    """Return one candidate's squared error, or Brier score, as a share of a constant's."""
    truth, weight = _truth(loss, held), held.weight / held.weight.sum()
    errors, spread = predictions(loss, held.z[0]) - truth, truth - weight @ truth
    return float(np.sum(weight @ errors**2) / (np.sum(weight @ spread**2) + 1e-300))


def _truth(loss: str, held: HeldOut) -> Array:
    """Return what each output should be, as (rows, outputs)."""
    is_index = loss == "softmax_cross_entropy"
    return np.arange(held.z[0].shape[1]) == held.Y if is_index else held.Y


def _least_squares(loss: str, held: HeldOut, priors: Array, penalty: float) -> Array:
    root, count = np.sqrt(held.weight)[:, None], len(priors)
    errors = np.column_stack([(root * (predictions(loss, z) - held.Y)).ravel() for z in held.z])
    errors /= np.linalg.norm(errors, axis=0).min() + 1e-12
    # With shares that sum to 1, shares − priors is linear in the shares. Asking for that sum by one
    # more equation, then rescaling, is then exact.
    departures = np.sqrt(penalty) * (np.eye(count) - (priors / priors.sum())[:, None])
    system = np.vstack([errors, departures, np.ones(count)])
    shares: Array = nnls(system, np.arange(len(system)) == len(system) - 1)[0]
    shares /= shares.sum()
    return shares


def _most_likely(loss: str, held: HeldOut, priors: Array, penalty: float) -> Array:
    z, weight = np.array(held.z), held.weight / held.weight.sum()
    is_softmax, truth = loss == "softmax_cross_entropy", _truth(loss, held)
    # As Platt did, allow for one more error than was seen, or having none would mean certainty.
    smoothing = 1 / (len(truth) + 2)
    truth = (1 - smoothing) * truth + smoothing * (weight @ truth)

    def log_loss(factors: Array) -> tuple[float, Array]:
        mixed = np.tensordot(factors, z, axes=1)
        norm = logsumexp(mixed, axis=1) if is_softmax else np.logaddexp(0, mixed).sum(axis=1)
        delta = weight[:, None] * (predictions(loss, mixed) - truth)
        value, slope = weight @ (norm - (truth * mixed).sum(axis=1)), np.tensordot(z, delta)
        departure = factors - priors
        return value + penalty * departure @ departure, slope + 2 * penalty * departure

    start, bounds = priors, [(0, 1 / _MIN_TEMPERATURE)] * len(z)
    factors: Array = minimize(log_loss, start, jac=True, bounds=bounds, tol=1e-7).x
    return factors
