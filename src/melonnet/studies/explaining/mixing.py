"""A model's predictions for mixtures of an explained row and a reference row.

A mixed row has the explained row's cells in a subset of the columns, and the reference's in the
rest. Its complement takes every cell from the other of the two.

A network's first layer is linear, so each column's part in its net inputs is computed once for a
pair of rows. A mixed row's net inputs are then a sum of those parts.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.activations import ACTIVATIONS, SILU, activate, f32
from melonnet.engine.features import expanded
from melonnet.engine.kernels.compiling import Entry, aligned, approximate, inlined, kernel
from melonnet.engine.kernels.matmul import PANEL_BYTES, dot, multiply
from melonnet.engine.kernels.pointers import Pointer, at, by_reference, maximum, minimum, row_at
from melonnet.engine.kernels.simd import VECTOR_BYTES, flush_subnormals, lanes, restore_subnormals
from melonnet.engine.kernels.tiles import KEEP, Matrix
from melonnet.engine.kernels.vectors import broadcast, load, store
from melonnet.engine.network import Network
from melonnet.engine.workspace import layer_at
from melonnet.model.fitted import Model
from melonnet.studies.explaining.sampling import Estimator

_CHUNK = 48  # mixed rows that pass through a network together, and stay in the nearest cache
_MIXED_VALUES = 1 << 20


class Pairs(NamedTuple):
    """Explained rows, each with a reference row from which it differs in equally many columns."""

    row: Array  # (pairs,)
    reference: Array  # (pairs,)
    columns: Array  # (pairs, count): which of the table's columns an estimator's 0, 1, ... are

    def take(self, which: Array | slice) -> "Pairs":
        return Pairs(self.row[which], self.reference[which], self.columns[which])


# Returns (pairs, subsets, 2, outputs): the predictions for each mixed row and its complement.
Predict = Callable[[Pairs, Estimator], Array]
Predictor = Callable[[Array], Predict]  # takes the explained rows


def choose_predictor(model: Model, references: Array) -> Predictor:
    if model.step:  # a perceptron's ties need exact sums
        return MixedRows(model, references)
    return WithFallbacks(model, references) if model.fallbacks else SummedParts(model, references)


class MixedRows:
    """Predicts by building every mixed row, which serves any model."""

    def __init__(self, model: Model, references: Array) -> None:
        self.model, self.references = model, references

    def __call__(self, rows: Array) -> Predict:
        return partial(self._predict, rows)

    def _predict(self, rows: Array, pairs: Pairs, estimator: Estimator) -> Array:
        widths, predictions = np.diff(self.model.encoder.starts), []
        subsets = estimator.contains(np.arange(pairs.columns.shape[1]))
        parts = -(-len(subsets) * rows.shape[1] // _MIXED_VALUES)
        for row, reference, columns in zip(*pairs, strict=True):
            both = np.stack([rows[row], self.references[reference]])
            for some in np.array_split(subsets, min(parts, len(subsets))):
                is_taken = np.zeros((len(some), 1, len(widths)), bool)
                is_taken[:, 0, columns] = some
                mixed = np.where(is_taken.repeat(widths, axis=2), both, both[::-1])
                predictions.append(self.model.predict_encoded(mixed.reshape(-1, rows.shape[1])))
        return np.concatenate(predictions).reshape(len(pairs.row), len(subsets), 2, -1)


class SummedParts:
    """Predicts as `MixedRows` does, for a model that is one weighted sum of networks."""

    def __init__(self, model: Model, references: Array) -> None:
        self.model, pairs = model, zip(*model.weighted_networks, strict=True)
        self.networks = [_Split.of(*each, model.encoder.starts, references) for each in pairs]
        self.rows_per_call = min(each.rows_per_call for each in model.weighted_networks[0])

    def __call__(self, rows: Array) -> Predict:
        return partial(self._predict, [each.inputs(rows) for each in self.networks])

    def _predict(self, inputs: list[Array], pairs: Pairs, estimator: Estimator) -> Array:
        table = np.column_stack(pairs).astype(np.int32, order="C")
        z = np.zeros((len(table), 2 * estimator.count, self.model.target.outputs))
        size = max(self.rows_per_call // z.shape[1], 1)
        for network, own in zip(self.networks, inputs, strict=True):
            buffers, add = network.buffers(pairs.columns.shape[1]), _add_net_inputs[own.dtype]
            for some in (slice(first, first + size) for first in range(0, len(z), size)):
                add(network, own, table[some], estimator.steps, buffers, z[some].reshape(-1))
        predictions = self.model.decode(z.reshape(-1, z.shape[2]))
        return predictions.reshape(len(z), estimator.count, 2, -1)


class WithFallbacks:
    """Predicts each mixed row by the model that `model.fallback.route` would choose for it."""

    def __init__(self, model: Model, references: Array) -> None:
        self.model, self.references = model, references
        self.main = SummedParts(model.without_fallbacks, references)
        self.fallbacks = [
            choose_predictor(each.model, self._pooled(references, number))
            for number, each in enumerate(model.fallbacks)
        ]

    def __call__(self, rows: Array) -> Predict:
        others = [each(self._pooled(rows, number)) for number, each in enumerate(self.fallbacks)]
        return partial(self._predict, rows, [*others, self.main(rows)])

    def _pooled(self, rows: Array, fallback: int) -> Array:
        pooled = rows.copy()
        pooled[:, self.model.fallbacks[fallback].locate(self.model.encoder)[0]] = 0
        return pooled

    def _predict(
        self, rows: Array, models: list[Predict], pairs: Pairs, estimator: Estimator
    ) -> Array:
        chosen = np.full((len(pairs.row), estimator.count, 2), len(models) - 1)
        for number, fallback in reversed(list(enumerate(self.model.fallbacks))):
            channel, levels = fallback.locate(self.model.encoder)
            values = np.stack([rows[pairs.row, channel], self.references[pairs.reference, channel]])
            is_new = ~(values < levels).T[:, None]
            # Where the column isn't among a pair's, the two cells are equal and any place will do.
            places = (pairs.columns == self.model.encoder.names.index(fallback.column)).argmax(1)
            is_taken = estimator.contains(places).T[:, :, None]
            chosen[np.where(is_taken, is_new, is_new[:, :, ::-1])] = number
        predictions = None
        for number in np.unique(chosen).tolist():
            which = (chosen == number).any(axis=(1, 2))
            found = models[number](pairs.take(which), estimator)
            if predictions is None:
                predictions = np.empty((*chosen.shape, found.shape[3]))
            predictions[chosen == number] = found[chosen[which] == number]
        assert predictions is not None
        return predictions


class _Buffers(NamedTuple):
    parts: Array  # (columns + 2, padded units): each column's part, their total, and a subset's
    layers: Array  # (2, values): a chunk's outputs from one layer, and from the next
    panel: Array


class _Split(NamedTuple):
    """A network as its first layer, with the inputs in order of their columns, and the rest.

    The first layer's units are padded to fill whole vector registers.
    """

    features: Array
    starts: Array  # (columns + 1,): where each column's inputs begin
    weights: Array  # (inputs, padded units)
    references: Array  # (references, inputs)
    reference_sums: Array  # (references, padded units): their net inputs
    layers: Array  # (depth, 4), as in a `Workspace`
    params: Array
    activation: int
    share: float

    @classmethod
    def of(
        cls, network: Network, share: float, channel_starts: list[int], references: Array
    ) -> "_Split":
        count, units, first_weight, first_bias = network.layout[0]
        params, features = network.with_params(network.params).params, network.features
        channels = features[0] if features.size else np.arange(count)
        order = np.argsort(channels, kind="stable")
        features = np.ascontiguousarray(features[:, order] if features.size else features)
        padded = units + -units % (VECTOR_BYTES // params.itemsize)
        weights, sums = (aligned((n, padded), params.dtype) for n in (count, len(references)))
        weights[:, :units] = params[first_weight:first_bias].reshape(count, units)[order]
        inputs = expanded(features, references.astype(params.dtype))
        sums[:, :units] = inputs @ weights[:, :units] + params[first_bias : first_bias + units]
        return cls(
            features.copy(), np.searchsorted(channels[order], channel_starts), weights,
            np.ascontiguousarray(inputs, params.dtype), sums,
            np.array(network.layout), params, ACTIVATIONS.index(network.activation), share,
        )  # fmt: skip

    def inputs(self, channels: Array) -> Array:
        dtype = self.params.dtype
        return np.ascontiguousarray(expanded(self.features, channels.astype(dtype)), dtype)

    def buffers(self, columns: int) -> _Buffers:
        padded, dtype = self.weights.shape[1], self.params.dtype
        widest = max(padded, int(self.layers[:, 1].max()))
        shapes = (columns + 2, padded), (2, _CHUNK * widest), (PANEL_BYTES // dtype.itemsize,)
        return _Buffers(*(aligned(shape, dtype) for shape in shapes))


@Entry
def _add_net_inputs(
    split: _Split, rows: Array, pairs: Array, steps: Array, buffers: _Buffers, z: Array
) -> None:
    """Add the network's share to z, flattened from (pairs, subsets, 2, outputs)."""
    mode, network, space = flush_subnormals(), by_reference(split), by_reference(buffers)
    parts, units, count = buffers.parts, split.weights.shape[1], pairs.shape[1] - 2
    total, taken = row_at(parts, count), row_at(parts, count + 1)
    outputs, done, waiting = layer_at(split.layers, len(split.layers)).q, 0, 0
    for p in range(len(pairs)):
        pair = row_at(pairs, p)
        _write_parts(network, row_at(rows, pair[0]), pair[1], at(pair, 2), count, parts)
        start = row_at(network.reference_sums, pair[1])
        for s in range(len(steps)):
            step, mixed = row_at(steps, s), at(buffers.layers, waiting * units)
            part, is_first, is_last = row_at(parts, step[0]), step[1], step[2]
            for j in range(0, units, lanes(part)):
                change = load(part, j) if is_first else load(part, j) + load(taken, j)
                store(taken, j, change)
                if is_last:
                    store(mixed, j, load(start, j) + change)
                    store(mixed, units + j, load(start, j) + load(total, j) - change)
            waiting += 2 * is_last
            if waiting == _CHUNK or (p == len(pairs) - 1 and s == len(steps) - 1):
                _finish(network, space, waiting, at(z, done * outputs))
                done, waiting = done + waiting, 0
    restore_subnormals(mode)


@inlined
def _write_parts(
    network: _Split, new: Pointer, reference: int, columns: Pointer, count: int, parts: Array
) -> None:
    """Write how each column changes the reference's net inputs, and then how all of them do."""
    units, total = parts.shape[1], row_at(parts, count)
    old = row_at(network.references, reference)
    for j in range(0, units, lanes(new)):
        store(total, j, broadcast(new, 0))
    for c in range(count):
        part, starts = row_at(parts, c), at(network.starts, columns[c])
        first, end = starts[0], starts[1]
        while first < end and new[first] == old[first]:  # as most of a column's ramps or levels are
            first += 1
        while first < end and new[end - 1] == old[end - 1]:
            end -= 1
        for j in range(0, units, lanes(new)):
            sums = broadcast(new, 0)
            for i in range(first, end):
                sums = sums + broadcast(new, new[i] - old[i]) * load(row_at(network.weights, i), j)
            store(part, j, sums)
            store(total, j, load(total, j) + sums)


@kernel
def _finish(network: _Split, space: _Buffers, rows: int, z: Pointer) -> None:
    """Take some rows from the first layer's net inputs to the last's, and add those to z."""
    x, y, params = row_at(space.layers, 0), row_at(space.layers, 1), at(network.params, 0)
    pitch, q = network.weights.shape[1], layer_at(network.layers, 1).q
    for layer in range(2, len(network.layers) + 1):
        if network.activation == SILU and network.params.itemsize == 4:
            _silu(rows * pitch, x)
        else:
            activate(network.activation, rows * pitch, x, y)  # the slopes in y aren't needed
        d, q, weights, biases = layer_at(network.layers, layer)
        w, bias = at(params, weights), at(params, biases)
        if q == 1:
            for i in range(rows):
                y[i] = dot(d, at(x, i * pitch), w) + bias[0]
        else:
            multiply(
                rows, q, d, Matrix(x, pitch, 1), Matrix(w, q, 1), Matrix(bias, 0, 1),
                Matrix(y, q, 1), KEEP, w, at(space.panel, 0),
            )  # fmt: skip
        x, y, pitch = y, x, q
    for i in range(rows):
        for j in range(q):
            z[i * q + j] += network.share * x[i * pitch + j]


@approximate
def _silu(n: int, z: Pointer) -> None:
    """Apply SiLU in float32 with no slopes, in a third of the time that `activate` takes.

    The logistic function is a minimax rational approximation, within 2·10⁻⁷.
    """
    for i in range(n):
        value = maximum(z[i], f32(-17))
        x = minimum(value, f32(17))
        s = x * x
        tail = f32(4.12304234e-5) + s * (f32(2.63736339e-8) - s * f32(5.32328701e-12))
        odd = x * (f32(0.249999619) + s * (f32(0.00790879555) + s * tail))
        even = f32(1) + s * (f32(0.114967175) + s * (f32(0.00141253322) + s * f32(2.96113086e-6)))
        z[i] = value * (f32(0.5) + odd / even)
