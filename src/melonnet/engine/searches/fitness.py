"""The training loss of a whole population of networks, on a sample of the rows.

Small layers fill a vector badly, but rows fill it well. So here a layer's outputs are (q, rows),
the transpose of `backprop`'s. Its weights and biases lie as one (d + 1, q) matrix, and a row of
ones under its inputs does the adding. Ranking networks needs no more than float32.
"""

from collections.abc import Callable

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.activations import activate
from melonnet.engine.features import expanded
from melonnet.engine.kernels.compiling import Entry, aligned, inlined
from melonnet.engine.kernels.matmul import multiply
from melonnet.engine.kernels.pointers import Pointer, at, by_reference
from melonnet.engine.kernels.simd import flush_subnormals, restore_subnormals
from melonnet.engine.kernels.tiles import KEEP, Matrix
from melonnet.engine.losses import sum_columns
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.workspace import DELTA, OUTPUT, SLOPE, Workspace, buffer, layer_at

_FLOAT32 = np.dtype(np.float32)
_CHUNK = 64  # rows at a time
# Larger networks get fewer rows, so that scoring one visits about this many weights.
_WEIGHTS, _FEWEST_ROWS, _MOST_ROWS = 20_000_000, 256, 2000


class Fitness:
    def __init__(
        self, network: Network, rows: Rows, objective: Objective,
        seed: int, poll: Callable[[], None],
    ) -> None:  # fmt: skip
        self._network, self._objective, self._rows, self._poll = network, objective, rows, poll
        most = min(max(_WEIGHTS // len(network.params), _FEWEST_ROWS), _MOST_ROWS)
        X, Y, weight, _ = rows.sample(most, seed)
        self._Y = np.ascontiguousarray(Y.T, _FLOAT32)
        self._weight = weight.astype(_FLOAT32) if len(weight) else np.ones(len(X), _FLOAT32)
        self._inputs = aligned((-(-len(X) // _CHUNK), network.sizes[0] + 1, _CHUNK), _FLOAT32)
        for chunk, first in zip(self._inputs, range(0, len(X), _CHUNK), strict=True):
            x = expanded(network.features, X[first : first + _CHUNK])
            chunk[:-1, : len(x)], chunk[-1] = x.T, 1
        narrow = network.with_params(network.params.astype(_FLOAT32))
        self._work = narrow.workspace(2 * _CHUNK, dense=True)  # with room for the ones

    def __call__(self, population: Array) -> Array:
        """Return each network's mean loss plus penalty, or ∞ for an overflow: (networks,)."""
        network, errors = self._network, np.empty(len(population))
        step = max(network.rows_per_call // len(self._weight), 1)
        for first in range(0, len(population), step):
            self._poll()
            _score[_FLOAT32](
                self._work, population[first : first + step], self._objective.code,
                self._inputs, self._Y, self._weight, errors[first:],
            )  # fmt: skip
        errors += self._objective.penalty(network, population, self._rows.count)
        return np.where(np.isnan(errors), np.inf, errors)


@Entry
def _score(
    workspace: Workspace, population: Array, loss: int,
    inputs: Array, Y: Array, weight: Array, errors: Array,
) -> None:  # fmt: skip
    """Write each network's mean loss to `errors`.

    `inputs` is (chunks, d + 1, rows of a chunk), Y is (targets, rows) and `weight` (rows,).
    """
    mode, work = flush_subnormals(), by_reference(workspace)
    depth, count = len(work.layers), len(weight)
    outputs, scratch = layer_at(work.layers, depth).q, buffer(work, SLOPE, depth)
    for member in range(len(population)):
        params, total = at(population, member * population.shape[1]), 0.0
        for first in range(0, count, _CHUNK):
            z = _forward(work, params, at(inputs, first * inputs.shape[1]))
            total += sum_columns(
                loss, min(_CHUNK, count - first), outputs, z, _CHUNK,
                at(Y, first), count, at(weight, first), scratch,
            )  # fmt: skip
        errors[member] = total / count
    restore_subnormals(mode)


@inlined
def _forward(work: Workspace, params: Pointer, x: Pointer) -> Pointer:
    panel, zeros = buffer(work, DELTA, 0), buffer(work, SLOPE, 0)
    for layer in range(1, len(work.layers) + 1):
        d, q, weights, _ = layer_at(work.layers, layer)
        z = buffer(work, OUTPUT, layer)
        multiply(
            q, _CHUNK, d + 1, Matrix(at(params, weights), 1, q), Matrix(x, _CHUNK, 1),
            Matrix(zeros, 0, 1), Matrix(z, _CHUNK, 1), KEEP, z, panel,
        )  # fmt: skip
        if layer < len(work.layers):
            activate(work.activation, q * _CHUNK, z, buffer(work, SLOPE, layer))
            for i in range(_CHUNK):
                z[q * _CHUNK + i] = 1
        x = z
    return x
