"""Where a network's parameters start."""

import numpy as np

from melonnet.engine.network import Network


def randomise(network: Network, start: str, rng: np.random.Generator) -> Network:
    """Fill `network`'s parameters, and return it.

    - "glorot" is scikit-learn's.
    - "quiet" starts the output layer at zero, so that the first predictions are the targets' mean.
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
    return network
