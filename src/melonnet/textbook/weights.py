"""A BP network's weights and thresholds in the book's layout, and conversion to the engine's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from melonnet.arrays import Array
from melonnet.engine.network import Network, count_parameters
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.textbook import checks

_WRONG_SHAPE = mark(
    "{w} must be {d}×{q}: a row for each unit below, and a column for each entry of {theta}. "
    "Its shape is {shape}."
)
_WRONG_COUNT = mark(
    "{weights} has {given:,} numbers, but a {sizes} network needs {wanted:,}: v row by row, then "
    "γ, then w row by row, then θ."
)


@dataclass(frozen=True, eq=False)
class Weights:
    """For each layer after the inputs, its d×q connection weights and its q thresholds."""

    connections: tuple[Array, ...]
    thresholds: tuple[Array, ...]

    @classmethod
    def of(cls, *layers: tuple[ArrayLike, ArrayLike]) -> "Weights":
        """Build from (v, γ), any more hidden layers, and (w, θ). A lone unit's may be flat."""
        connections: list[Array] = []
        thresholds = []
        if len(layers) < 2:
            raise MelonError(tr("A BP network needs a hidden layer and an output layer."))
        for at, (given_w, given_theta) in enumerate(layers, 1):
            names = tr("layer {at}'s weights", at=at), tr("layer {at}'s thresholds", at=at)
            names = ("v", "gamma") if at == 1 else ("w", "theta") if at == len(layers) else names
            w = checks.numbers(names[0], given_w)
            theta = checks.numbers(names[1], given_theta).ravel()
            w = w.reshape(-1, 1) if w.ndim < 2 and len(theta) == 1 else w
            d, q = connections[-1].shape[1] if connections else None, len(theta)
            if w.ndim != 2 or w.shape != (d or len(w), q):
                raise MelonError(
                    tr(_WRONG_SHAPE, w=names[0], theta=names[1], d=d or "d", q=q, shape=w.shape)
                )
            connections.append(w)
            thresholds.append(theta)
        return cls(tuple(connections), tuple(thresholds))

    @classmethod
    def from_flat(cls, sizes: Sequence[int], values: ArrayLike) -> "Weights":
        """Build from one list: v row by row, then γ, then w row by row, then θ."""
        flat, wanted = checks.numbers("weights", values), count_parameters(sizes)
        if flat.shape != (wanted,):
            counts = {"given": flat.size, "wanted": wanted, "sizes": "-".join(map(str, sizes))}
            raise MelonError(tr(_WRONG_COUNT, weights=option("weights"), **counts))
        return cls.of(*Network(tuple(sizes), "logistic", flat).layers)

    @classmethod
    def from_network(cls, network: Network) -> "Weights":
        return cls.of(*((w, 0.0 - bias) for w, bias in network.layers))

    def to_network(self) -> Network:
        network = Network.zeros(self.sizes, "logistic", np.float64)
        for (w, bias), (connections, theta) in zip(network.layers, self, strict=True):
            w[:], bias[:] = connections, -theta
        return network

    @property
    def sizes(self) -> tuple[int, ...]:
        return len(self.connections[0]), *map(len, self.thresholds)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return zip(self.connections, self.thresholds, strict=True)
