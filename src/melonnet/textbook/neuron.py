"""The M-P neuron (M-P 神经元): y = f(w·x − θ)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from melonnet.arrays import Array
from melonnet.engine.solvers.perceptron import net_inputs
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.textbook import checks


@dataclass(frozen=True, eq=False)
class Boundary:
    """A neuron's decision boundary: the points x with normal·x = distance."""

    normal: Array  # w at unit length; it points to the side that fires
    distance: float  # from the origin, along the normal: θ/‖w‖

    @property
    def slope(self) -> float:
        """The slope of the boundary, written as x₂ = slope·x₁ + intercept."""
        return 0.0 - float(self.normal[0]) / self._normal_x2

    @property
    def intercept(self) -> float:
        return self.distance / self._normal_x2

    @property
    def _normal_x2(self) -> float:
        if len(self.normal) != 2 or self.normal[1] == 0:
            raise MelonError(tr("A slope needs two inputs, and a line that isn't vertical."))
        return float(self.normal[1])


class Neuron:
    """One unit, callable on a row of inputs or on many.

    Args:
        weights: w, one for each input.
        threshold: θ. Give this or `bias`; with neither, it is 0.
        bias: b = −θ.
        activation: "step" (0 or 1), "sign" (−1 or 1) or "sigmoid".
        at_zero: Whether a net input of zero is off (0), on (1) or halfway (0.5). The book's
            sgn(0) = 1 is `at_zero=1`.
    """

    def __init__(
        self, weights: ArrayLike, threshold: float | None = None, *, bias: float | None = None,
        activation: str = "step", at_zero: float = 0,
    ) -> None:  # fmt: skip
        checks.choice("activation", activation, "step", "sign", "sigmoid")
        checks.choice("at_zero", at_zero, 0, 0.5, 1)
        if activation == "sigmoid" and at_zero == 1:
            raise MelonError(tr("at_zero is for step and sign; a sigmoid is always 0.5 at zero."))
        if threshold is not None and bias is not None:
            raise MelonError(tr("Give threshold or bias, not both: they are one number, b = −θ."))
        self.weights = np.atleast_1d(checks.numbers("weights", weights))
        if self.weights.ndim != 1:
            raise MelonError(tr("weights must be a flat list, with one number for each input."))
        if bias is not None:
            threshold = 0.0 - checks.number("bias", bias)
        self.threshold = 0.0 if threshold is None else checks.number("threshold", threshold)
        self.activation, self.at_zero = activation, at_zero

    @property
    def bias(self) -> float:
        return 0.0 - self.threshold

    @property
    def boundary(self) -> Boundary:
        length = float(np.linalg.norm(self.weights))
        if not length:
            raise MelonError(tr("With every weight at zero, a neuron has no boundary."))
        return Boundary(self.weights / length, self.threshold / length)

    def net_input(self, x: ArrayLike) -> Array:
        """Return w·x − θ. A result that is only rounding error is zero, as it would be by hand."""
        rows = checks.inputs("x", x, len(self.weights))
        return net_inputs(rows, self.weights, self.threshold)[()]

    def __call__(self, x: ArrayLike) -> Array:
        z = self.net_input(x)
        y: Array = expit(z) if self.activation == "sigmoid" else np.heaviside(z, self.at_zero)
        return 2 * y - 1 if self.activation == "sign" else y

    def __repr__(self) -> str:
        return (
            f"Neuron({self.weights.tolist()}, threshold={self.threshold}, "
            f"activation={self.activation!r}, at_zero={self.at_zero})"
        )
