"""A model's choice among its sets of networks, written in the operations that exports have.

Every set is run, and the vote holds their sums side by side. Then z = relu(z) − relu(−z) passes
one set's sum on, while a large negative input switches off the units of the others.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from melonnet.encoding.targets import Quantities
from melonnet.export import operations as op
from melonnet.model.fitted import Model

_OFF = -1e30  # far below any net input, yet within float32


def joined_vote(model: Model, sets: Sequence[Sequence[op.WeightedNetwork]]) -> op.Sum:
    """Join the networks of the model and of each of its fallbacks, given in that order.

    The vote has each set's outputs, and then for each set a number that is positive to turn it off.
    """
    outputs = model.target.outputs
    width = len(sets) * (outputs + 1)
    networks = [_placed(each, 0, width) for each in sets[0]]
    for number, fallback in enumerate(model.fallbacks, 1):
        channel, _ = fallback.locate(model.encoder)
        bounds = np.where(np.arange(model.encoder.width) == channel, 0, np.inf)
        pooled = op.Clip(-bounds, bounds)  # as `model.fallback.route` does
        features = {id(each.features): [pooled, *each.features] for each in sets[number]}
        networks += [
            _placed(each._replace(features=features[id(each.features)]), number * outputs, width)
            for each in sets[number]
        ]
    return op.Sum([*networks, _switches(model, width)])


def selection(model: Model) -> Iterator[op.Step]:
    """Yield the steps from a `joined_vote` to the net inputs of the set that answers."""
    sets, outputs = 1 + len(model.fallbacks), model.target.outputs
    sums = sets * outputs
    yield op.Clip(np.repeat([-np.inf, 0], [sums, sets]), np.full(sums + sets, np.inf))
    both_signs = np.kron(np.eye(sums), [1, -1])
    switches = np.kron(np.eye(sets), np.full(2 * outputs, _OFF))
    yield op.Dense(np.vstack([both_signs, switches]), np.zeros(2 * sums))
    yield op.Activation("relu")
    yield op.Dense(np.tile(np.kron(np.eye(outputs), [[1], [-1]]), (sets, 1)), np.zeros(outputs))


def _switches(model: Model, width: int) -> op.WeightedNetwork:
    channels, levels = np.transpose([each.locate(model.encoder) for each in model.fallbacks])
    count, zeros = len(channels), np.zeros(len(channels))
    is_new: list[op.Step] = [
        op.Take(channels),
        op.Affine(zeros, zeros + 1, 1.0 - levels),
        op.Clip(zeros, zeros + 1),
        op.Fill(zeros + 1),
    ]
    # The main set is off if any value is new. A fallback is, unless its value is the first that is.
    weights = np.column_stack([zeros + 1, np.triu(np.ones((count, count)), 1) - np.eye(count)])
    biases = np.r_[0, zeros + 1] - 0.5
    shifts = np.concatenate([np.zeros(model.target.outputs), *_smearing_shifts(model)])
    layer = op.Dense(np.pad(weights, [(0, 0), (width - count - 1, 0)]), np.r_[shifts, biases])
    return op.WeightedNetwork(1.0, is_new, [layer])


def _smearing_shifts(model: Model) -> Iterator[op.Array]:
    """The sets share one link, so a fallback's own smearing factor joins its net inputs."""
    for fallback in model.fallbacks:
        ours, theirs = (
            target.log if isinstance(target, Quantities) else None
            for target in (model.target, fallback.model.target)
        )
        zeros = np.zeros(model.target.outputs)
        yield np.log(theirs.smearing / ours.smearing) / ours.scales if ours and theirs else zeros


def _placed(network: op.WeightedNetwork, first: int, width: int) -> op.WeightedNetwork:
    """Return the network with its outputs from position `first` on, among `width` in all."""
    *hidden, last = network.layers
    assert isinstance(last, op.Dense)
    margins = (first, width - first - len(last.biases))
    last = op.Dense(np.pad(last.weights, [(0, 0), margins]), np.pad(last.biases, margins))
    return network._replace(layers=[*hidden, last])
