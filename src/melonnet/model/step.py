"""A perceptron's step function, and its verdict on whether the classes are linearly separable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes, Target
from melonnet.engine.features import Feature, expanded, tabulate
from melonnet.engine.network import Network
from melonnet.engine.solvers import perceptron
from melonnet.messages import mark, option, tr
from melonnet.text import quoted

# After `partial_fit`, which sees only some of the rows, it is "unchecked".
Verdict = Literal["converged", "separable", "inseparable", "unknown", "unchecked"]

_BLOCK_VALUES = 1 << 20  # inputs that are expanded at once
_REASONS: dict[Verdict, str] = {
    "converged": mark("epoch {epochs:,} had no mistake"),
    "unchecked": mark("epoch {epochs:,} had mistakes"),
    "inseparable": mark(
        "no line separates {classes}, so more epochs won't help; a hidden layer can. "
        "The best weights seen were kept"
    ),
    "separable": mark(
        "a line does separate {classes}, but it needs more epochs than {epochs:,} to find it; "
        "raise {max_iter} or standardise the inputs. The best weights seen were kept"
    ),
    "unknown": mark(
        "it still confused {classes} at epoch {epochs:,}, and the table is too large to tell "
        "quickly whether any line separates them. The best weights seen were kept"
    ),
}


@dataclass(frozen=True)
class StepFunction:
    """A perceptron's `OutputFunction`, with the outcome of its training."""

    at_zero: int  # the output for a net input of zero
    verdict: Verdict = "unchecked"
    unit: int = 0  # the output that the verdict is about
    updates: int = 0

    @property
    def separable(self) -> bool | None:
        return {"converged": True, "separable": True, "inseparable": False}.get(self.verdict)

    def name(self, target: Target) -> str:
        if target.task == "multiclass":
            return "first_largest"
        return "from_zero" if self.at_zero else "above_zero"

    def net_inputs(self, networks: Sequence[Network], weights: Sequence[float], X: Array) -> Array:
        return net_inputs(networks[0], X)

    def outputs(self, z: Array, target: Target) -> Array:
        """Turn net inputs into 0 and 1. Among several classes, the largest wins."""
        if target.task == "multiclass":
            return np.array(z.argmax(axis=1)[:, None] == np.arange(z.shape[1]), np.float64)
        return np.array(z >= 0 if self.at_zero else z > 0, np.float64)

    def reason(self, target: Classes, epochs: int) -> str:
        """Return why training stopped, as a clause."""
        classes = tr("these classes")
        if target.outputs > 1:
            classes = tr("{label} from the rest", label=quoted(target.class_names[self.unit]))
        values = {"classes": classes, "epochs": epochs, "max_iter": option("max_iter")}
        return tr(_REASONS[self.verdict], **values)


def inputs_of(network: Network, channels: Array) -> Array:
    """Expand (rows, channels) to (rows, inputs), with no copy where they are the same."""
    plain = tabulate([Feature(channel) for channel in range(channels.shape[1])])
    is_plain = np.array_equal(network.features[:-1], plain[:-1]) and not np.isnan(channels).any()
    return channels if is_plain else expanded(network.features, channels)


def net_inputs(network: Network, channels: Array) -> Array:
    """Return w·x − θ for each row and output: exactly zero where it would be by hand."""
    ((weights, biases),), z = network.layers, np.empty((len(channels), network.sizes[-1]))
    step = max(1, _BLOCK_VALUES // len(weights))
    for start in range(0, len(channels), step):
        inputs = inputs_of(network, channels[start : start + step])
        z[start : start + step] = perceptron.net_inputs(inputs, weights, -biases)
    return z
