"""A model's predictions along walks from a reference row to an explained row.

A walk replaces the reference's cells by the row's, one column at a time. Each mixed row on the way
has a complement, which takes every cell from the other of the two.

A step changes only a few of a network's inputs, so its first layer's net inputs are updated rather
than computed afresh. The complement's follow by subtraction, as that layer is linear.
"""

from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.activations import ACTIVATIONS, IDENTITY, activate
from melonnet.engine.features import expanded
from melonnet.engine.kernels.compiling import Entry, aligned, readonly
from melonnet.engine.kernels.pointers import at, row_at
from melonnet.engine.network import Network
from melonnet.model.fitted import Model

_CACHED_VALUES = 1 << 17  # of hidden outputs, which then stay in the cache for the next layer
_MIXED_VALUES = 1 << 20


class Steps(NamedTuple):
    """The steps of many walks, end to end. Each array has an element for each step."""

    row: Array
    reference: Array
    column: Array  # that takes the row's cell in this step
    is_first: Array  # of its walk


class MixedRows:
    """Predicts by building every mixed row, which serves any model."""

    def __init__(self, model: Model, references: Array) -> None:
        self.model, self.references = model, references

    def predict(self, rows: Array, steps: Steps) -> Array:
        """Return (steps, 2, outputs): the predictions after each step, and for its complement."""
        widths, count = np.diff(self.model.encoder.starts), len(steps.row)
        walks = np.cumsum(steps.is_first) - 1
        taken_at = np.full((walks[-1] + 1, len(widths)), count)
        taken_at[walks, steps.column] = np.arange(count)
        predictions = []
        for some in np.array_split(np.arange(count), -(-count * rows.shape[1] // _MIXED_VALUES)):
            is_taken = (taken_at[walks[some]] <= some[:, None]).repeat(widths, axis=1)
            own, other = rows[steps.row[some]], self.references[steps.reference[some]]
            mixed = np.where(is_taken, own, other), np.where(is_taken, other, own)
            predictions.append(np.stack([*map(self.model.predict_encoded, mixed)], axis=1))
        return np.concatenate(predictions)


class UpdatedSums:
    """Predicts as `MixedRows` does, for a model that is one weighted sum of networks."""

    def __init__(self, model: Model, references: Array) -> None:
        networks, self.weights = model.weighted_networks
        self.model = model
        self.networks = [_SplitNetwork(each, model.encoder.starts, references) for each in networks]

    def predict(self, rows: Array, steps: Steps) -> Array:
        table = readonly(np.stack(steps, axis=1).astype(np.int32))
        z = np.zeros((2 * len(table), self.model.target.outputs))
        for network, weight in zip(self.networks, self.weights, strict=True):
            network.add_net_inputs(rows, table, weight, z)
        return self.model.decode(z).reshape(len(table), 2, -1)


class _SplitNetwork:
    """A network as its first layer, with the inputs in order of their columns, and the rest."""

    def __init__(self, network: Network, channel_starts: list[int], references: Array) -> None:
        _, units, first_weight, first_bias = network.layout[0]
        params, features = network.params, network.features
        channels = features[0] if features.size else np.arange(network.sizes[0])
        order = np.argsort(channels, kind="stable")
        self.features = features[:, order] if features.size else features
        self.starts = np.searchsorted(channels[order], channel_starts).astype(np.int32)
        self.weights = params[first_weight:first_bias].reshape(-1, units)[order]
        self.biases = params[first_bias : first_bias + units]
        self.references = self._inputs_and_sums(references)
        self.rest, self.activation = None, IDENTITY
        if len(network.sizes) > 2:
            self.rest = Network.zeros(network.sizes[1:], network.activation, params.dtype)
            self.rest.params[:] = params[first_bias + units :]
            self.activation = ACTIVATIONS.index(network.activation)

    def _inputs_and_sums(self, channels: Array) -> tuple[Array, Array]:
        dtype = self.weights.dtype
        inputs = expanded(self.features, channels.astype(dtype))
        sums = inputs @ self.weights + self.biases
        return np.ascontiguousarray(inputs, dtype), np.ascontiguousarray(sums, dtype)

    def add_net_inputs(self, rows: Array, steps: Array, weight: float, z: Array) -> None:
        """Add weight·(the output units' net inputs) to z, which has two rows for each step."""
        dtype, units = self.weights.dtype, len(self.biases)
        chunk, own = max(_CACHED_VALUES // (2 * units), 1), self._inputs_and_sums(rows)
        state, hidden = aligned((3, units), dtype), aligned((2 * chunk, units), dtype)
        for first in range(0, len(steps), chunk):
            some = steps[first : first + chunk]
            _walk[dtype](
                self.weights,
                self.starts,
                self.activation,
                own,
                self.references,
                some,
                state,
                hidden,
            )
            outputs = hidden[: 2 * len(some)]
            outputs = self.rest.net_inputs(outputs) if self.rest else outputs
            z[2 * first : 2 * first + len(outputs)] += weight * outputs


@Entry
def _walk(
    weights: Array, starts: Array, activation: int, rows: tuple[Array, Array],
    references: tuple[Array, Array], steps: Array, state: Array, hidden: Array,
) -> None:  # fmt: skip
    """Write the first layer's outputs for each step's mixed row, and then for its complement.

    `state` carries an unfinished walk's change in the net inputs over to the next call.
    """
    units, change, slopes = weights.shape[1], row_at(state, 0), row_at(state, 1)
    for s in range(len(steps)):
        step = row_at(steps, s)
        row, reference, column = step[0], step[1], step[2]
        if step[3]:
            for j in range(units):
                change[j] = 0
        new, old = row_at(rows[0], row), row_at(references[0], reference)
        for i in range(starts[column], starts[column + 1]):
            if new[i] != old[i]:
                difference, w = new[i] - old[i], row_at(weights, i)
                for j in range(units):
                    change[j] += difference * w[j]
        mixed = row_at(hidden, 2 * s)
        complement = at(mixed, units)
        start, end = row_at(references[1], reference), row_at(rows[1], row)
        for j in range(units):
            mixed[j] = start[j] + change[j]
        for j in range(units):
            complement[j] = end[j] - change[j]
        activate(activation, 2 * units, mixed, slopes)
