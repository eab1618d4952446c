"""Weight initialisation."""

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.features import LEVEL
from melonnet.engine.network import Network

_WIDENING, _STEEP = 1.6, 3.0


def glorot_bounds(network: Network) -> Array:
    """Return each parameter's bound under Glorot's uniform initialisation: (parameters,)."""
    gain = 2 if network.activation == "logistic" else 6
    bounds = [np.full((d + 1) * q, np.sqrt(gain / (d + q))) for d, q, *_ in network.layout]
    return np.concatenate(bounds)


def randomise(network: Network, start: str, rng: np.random.Generator) -> Network:
    """Initialise `network`'s parameters at random, and return it.

    - "glorot" is scikit-learn's.
    - "zero_output" starts the output layer at zero, so that it first predicts the targets' mean.
    - "wide" also widens the first layer's weights, so that networks differ more from one another.
    - "counting" makes each hidden unit a step in the number of two-valued columns that are on.
    """
    bounds = glorot_bounds(network)
    network.params[:] = rng.uniform(-bounds, bounds)
    if start == "wide":
        network.layers[0][0][:] *= _WIDENING
    if start == "counting":
        (weights, biases), levels = network.layers[0], network.features[LEVEL]
        # Standardised, a column's two values lie 2 apart. A category has an input for each.
        weights[:] = _STEEP * np.where(levels < 0, 0.5, levels)[:, None]
        biases[:] = _STEEP * (np.arange(len(biases)) - (len(biases) - 1) / 2) / 2
    if start != "glorot":
        for values in network.layers[-1]:
            values[:] = 0
    return network
