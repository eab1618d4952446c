"""The operations that exports print, each with its meaning in NumPy, for x of shape (rows, d).

This code is copied into an exported module, so it must suit Python 3.9 and need only NumPy.
"""

from typing import Any, NamedTuple, Union

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Take(NamedTuple):
    """Select columns by position, with repeats."""

    positions: Array

    def __call__(self, x: Array) -> Any:
        return x[:, self.positions]


class Sine(NamedTuple):
    """Replace each column that has a finite period by its sine wave."""

    period: Array
    phase: Array

    def __call__(self, x: Array) -> Any:
        wave = np.sin(2 * np.pi * (x / self.period % 1) + self.phase)
        return np.where(np.isfinite(self.period), wave, x)


class Match(NamedTuple):
    """Replace each category code by whether it equals `level`. A negative level leaves it."""

    level: Array

    def __call__(self, x: Array) -> Any:
        return np.where((self.level < 0) | np.isnan(x), x, x == self.level)


class Affine(NamedTuple):
    """Scale and shift each column."""

    origin: Array
    slope: Array
    shift: Array

    def __call__(self, x: Array) -> Any:
        return (x - self.origin) * self.slope + self.shift


class Clip(NamedTuple):
    """Limit each column to its range."""

    low: Array
    high: Array

    def __call__(self, x: Array) -> Any:
        return np.clip(x, self.low, self.high)


class Exp(NamedTuple):
    """Replace each column whose `applies` is 1 by its exponential."""

    applies: Array

    def __call__(self, x: Array) -> Any:
        return np.where(self.applies, FUNCTIONS["exp"](x), x)


class Narrow(NamedTuple):
    """Round to float32 as training did, since a steep ramp would magnify the difference."""

    def __call__(self, x: Array) -> Any:
        return x.astype(np.float32).astype(float)


class Fill(NamedTuple):
    """Replace missing values, which are NaN in all earlier steps."""

    value: Array

    def __call__(self, x: Array) -> Any:
        return np.where(np.isnan(x), self.value, x)


class Dense(NamedTuple):
    """Compute a layer's net inputs."""

    weights: Array  # (d, q)
    biases: Array  # (q,)
    rounding: float = 0.0  # a net input this small, relative to its terms, counts as exactly zero

    def __call__(self, x: Array) -> Any:
        z = x @ self.weights + self.biases
        if self.rounding:
            z[abs(z) <= self.rounding * (abs(x) @ abs(self.weights) + abs(self.biases))] = 0
        return z


class Activation(NamedTuple):
    """Apply one of FUNCTIONS."""

    name: str

    def __call__(self, z: Array) -> Any:
        return FUNCTIONS[self.name](z)


FUNCTIONS: dict[str, Any] = {
    "identity": lambda z: z,
    "logistic": lambda z: np.exp(-np.logaddexp(0, -z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "silu": lambda z: z * FUNCTIONS["logistic"](z),
    "square": np.square,
    "exp": lambda z: np.exp(np.minimum(z, 700)),
    "softmax": lambda z: np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True)),
    "above_zero": lambda z: (z > 0) * 1.0,
    "from_zero": lambda z: (z >= 0) * 1.0,
    "first_largest": lambda z: np.eye(z.shape[1])[z.argmax(axis=1)],
}


class WeightedNetwork(NamedTuple):
    """One member of an ensemble, and its weight in the average."""

    share: float
    features: list["Step"]  # from the channels to its inputs; networks may have the same list
    layers: list["Step"]


class Sum(NamedTuple):
    """Add the networks' outputs, each multiplied by its weight."""

    networks: list[WeightedNetwork]

    def __call__(self, x: Array) -> Any:
        return sum(each.share * run(each.features + each.layers, x) for each in self.networks)


Step = Union[Take, Sine, Match, Affine, Clip, Exp, Narrow, Fill, Dense, Activation, Sum]  # noqa: UP007


def run(steps: list[Step], x: Array) -> Array:
    """Apply the steps to x, in order."""
    for step in steps:
        x = step(x)
    return x
