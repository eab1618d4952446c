"""Where a network's parameters start."""

import numpy as np

from melonnet.engine.network import Network

STARTS = ("glorot", "quiet", "spread")


def randomise(network: Network, start: str, rng: np.random.Generator) -> Network:
    """Fill `network`'s parameters, and return it.

    - "glorot" is scikit-learn's.
    - "quiet" starts the output layer at zero, so that the first predictions are the targets' mean.
    - "spread" is after Nguyen and Widrow: each first-layer unit turns at its own place in the data.
    """
    layers = network.layers
    for weights, biases in layers:
        d, q = weights.shape
        bound = np.sqrt((2 if network.activation == "logistic" else 6) / (d + q))
        weights[:] = rng.uniform(-bound, bound, (d, q))
        biases[:] = rng.uniform(-bound, bound, q)
    if start == "quiet":
        for values in layers[-1]:
            values[:] = 0
    elif start == "spread" and len(layers) > 1:
        weights, biases = layers[0]
        d, q = weights.shape
        length = 0.7 * q ** (1 / d)
        weights *= length / np.linalg.norm(weights, axis=0) / 1.7  # standard inputs span about ±1.7
        biases[:] = length * rng.permutation(np.linspace(-1, 1, q + 2)[1:-1])
    return network
