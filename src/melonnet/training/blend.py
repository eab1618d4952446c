"""What held-out rows decide once training is over: each kind of network's say, and confidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar, nnls

from melonnet.engine.compiling import Array
from melonnet.engine.losses import predictions

_LEAST_SHARE = 0.05  # a network with less say isn't worth its time in every prediction
_TEMPERATURES = (0.25, 8.0)
_RESIDUALS_KEPT = 2000


class HeldOut(NamedTuple):
    """Rows that networks didn't train on, with each kind of network's net inputs for them."""

    z: Sequence[Array]
    Y: Array
    weight: Array


def choose_shares(held: HeldOut) -> Array:
    """The mixture of regression networks with the least squared error."""
    if len(held.z) == 1:
        return np.ones(1)
    root = np.sqrt(held.weight)[:, None]
    errors = np.column_stack([(root * (z - held.Y)).ravel() for z in held.z])
    errors /= np.linalg.norm(errors, axis=0).min() + 1e-12

    def mix(allowed: Array) -> Array:
        # Asking the shares to sum to 1 by one more equation, then rescaling, is exact.
        shares = np.zeros(len(allowed))
        system = np.vstack([errors[:, allowed], np.ones(allowed.sum())])
        shares[allowed] = nnls(system, np.arange(len(system)) == len(errors))[0]
        return shares / shares.sum()  # type: ignore[no-any-return]

    return mix(mix(np.full(len(held.z), True)) >= _LEAST_SHARE)


def choose_temperature(loss: str, z: Array, Y: Array, weight: Array) -> float:
    """The divisor of the net inputs that gives the least log loss."""
    is_softmax = loss == "softmax_cross_entropy"
    truth = np.arange(z.shape[1]) == Y if is_softmax else Y
    # As Platt did, allow for one more error than was seen, or a clean sheet would mean certainty.
    doubt = 1 / (len(z) + 2)
    truth = (1 - doubt) * truth + doubt * (weight @ truth / weight.sum())

    def log_loss(log_temperature: float) -> float:
        p = predictions(loss, z / np.exp(log_temperature))
        terms = truth * np.log(p + 1e-300)
        if not is_softmax:
            terms += (1 - truth) * np.log(1 - p + 1e-300)
        return -float(weight @ terms.sum(axis=1))

    best = minimize_scalar(log_loss, bounds=np.log(_TEMPERATURES), options={"xatol": 1e-3})
    return float(np.exp(best.x))


def keep_residuals(errors: Array) -> Array:
    """Each target's absolute errors in order, thinned evenly if there are many."""
    ordered = np.sort(np.abs(errors), axis=0)
    if len(ordered) <= _RESIDUALS_KEPT:
        return ordered
    ranks = np.arange(1, _RESIDUALS_KEPT + 1) * (len(ordered) + 1) // (_RESIDUALS_KEPT + 1)
    return ordered[np.minimum(ranks, len(ordered) - 1)]
