"""Output functions: from the networks' summed net inputs to what the model predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from melonnet.arrays import Array
from melonnet.choices import Loss
from melonnet.encoding.targets import Target
from melonnet.engine.losses import predictions
from melonnet.engine.network import Network, blend

_NAMES: dict[Loss, str] = {
    "poisson": "exp",
    "sigmoid_squared_error": "logistic",
    "binary_cross_entropy": "logistic",
    "softmax_cross_entropy": "softmax",
}


class OutputFunction(Protocol):
    """`InverseLink` for networks, or `step.StepFunction` for a perceptron."""

    def name(self, target: Target) -> str:
        """Return its name among the activations of `export.operations`."""

    def net_inputs(self, networks: Sequence[Network], weights: Sequence[float], X: Array) -> Array:
        """Return z = Σ weight·network(X), of shape (rows, outputs)."""

    def outputs(self, z: Array, target: Target) -> Array:
        """Apply the function to net inputs. Both are (rows, outputs)."""


@dataclass(frozen=True)
class InverseLink:
    """The output function that a loss implies: identity, exp, logistic or softmax."""

    loss: Loss

    def name(self, target: Target) -> str:
        return _NAMES.get(self.loss, "identity")

    def net_inputs(self, networks: Sequence[Network], weights: Sequence[float], X: Array) -> Array:
        return blend(networks, weights, X)

    def outputs(self, z: Array, target: Target) -> Array:
        return predictions(self.loss, z)
