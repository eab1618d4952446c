"""The residuals r of a network's outputs, and their Jacobian J with respect to its parameters.

Each row's residuals and derivatives are multiplied by the root of its weight. For one row and one
output, a layer's part of J is the outer product of the layer's inputs, with a 1 for the biases,
and its error terms δ when that output's δ is 1.
"""

import math
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.backprop import RowBlock, backpropagate, forward, layer_rows
from melonnet.engine.kernels.compiling import Entry, inlined, kernel
from melonnet.engine.kernels.pointers import Pointer, at, by_reference, minimum, row_at
from melonnet.engine.kernels.simd import VECTOR_BYTES, flush_subnormals, lanes, restore_subnormals
from melonnet.engine.kernels.tiles import Matrix
from melonnet.engine.kernels.vectors import broadcast, load, store
from melonnet.engine.network import Network
from melonnet.engine.solvers.cholesky import add_gram, new_panel, padded_zeros
from melonnet.engine.workspace import DELTA, OUTPUT, Workspace, buffer, layer_at

_CHUNK = 96  # rows of J that exist at once


class NormalEquations:
    """Sums JᵀJ and Jᵀr in `dtype`, at a network's present parameters. Threads may share it."""

    def __init__(self, network: Network, dtype: np.dtype[Any]) -> None:
        self._network, self._dtype = network, dtype
        self._width = len(network.params) + VECTOR_BYTES // dtype.itemsize
        self._kernel = _add_normal_equations[network.params.dtype.char + dtype.char]
        self._scratch: list[tuple[Workspace, Array, Array, Array]] = []

    def __call__(self, block: RowBlock) -> Array:
        """Return the upper triangle of JᵀJ (P, P), with Jᵀr as column P, and then some padding."""
        params, dtype = self._network.params, self._dtype
        try:
            scratch = self._scratch.pop()
        except IndexError:
            work = self._network.workspace(_CHUNK, dense=True)
            jacobian = padded_zeros(_CHUNK + 1, self._width, dtype)
            scratch = work, np.empty(_CHUNK), jacobian, new_panel(dtype)
        sums = padded_zeros(len(params), self._width, dtype)
        self._kernel(*scratch, params, block, sums)
        self._scratch.append(scratch)
        return sums


def jacobian_factors(network: Network, block: RowBlock) -> tuple[Array, list[tuple[Array, Array]]]:
    """Return r (outputs, rows), and each layer's inputs (rows, d) and δ (outputs, rows, q)."""
    rows, (*below, outputs) = len(block.indices), network.sizes
    (work, pool), r = network.borrow(rows), np.empty((outputs, rows))
    deltas = [np.empty((outputs, rows, q)) for q in network.sizes[1:]]
    for output in range(outputs):
        _differentiate[network.params.dtype](work, network.params, block, output, r)
        for layer, delta in enumerate(deltas, 1):
            delta[output] = work.rows(DELTA, layer)
    inputs = [work.rows(OUTPUT, layer).astype(np.float64) for layer in range(len(below))]
    pool.append(work)
    return r, list(zip(inputs, deltas, strict=True))


@kernel
def _backpropagate_output(
    work: Workspace, params: Pointer, block: RowBlock, chosen: Pointer, rows: int, output: int,
    r: Pointer,
) -> None:  # fmt: skip
    """After a forward pass, find one output's δ in all layers, and its residuals."""
    depth = len(work.layers)
    outputs, z = layer_at(work.layers, depth).q, buffer(work, OUTPUT, depth)
    delta = buffer(work, DELTA, depth)
    for i in range(rows * outputs):
        delta[i] = 0
    for i in range(rows):
        root = math.sqrt(at(block.weight, 0)[chosen[i]]) if len(block.weight) else 1.0
        delta[i * outputs + output] = root
        r[i] = root * (z[i * outputs + output] - row_at(block.Y, chosen[i])[output])
    backpropagate(work, params, rows, 0.0)


@inlined
def _write_jacobian(work: Workspace, rows: int, r: Pointer, jacobian: Array) -> None:
    """Write rows of J, each followed by its residual. The matrix's last row is scratch."""
    delta, end = row_at(jacobian, len(jacobian) - 1), 0
    for row in range(rows):
        out = row_at(jacobian, row)
        for layer in range(1, len(work.layers) + 1):
            d, q, weights, biases = layer_at(work.layers, layer)
            x = layer_rows(work, OUTPUT, layer - 1, row).first
            for j in range(q):  # in J's precision
                delta[j] = layer_rows(work, DELTA, layer, row).first[j]
            # Whole vectors overrun a unit's q values, into those that are written next.
            for i in range(d + 1):
                factor, j = broadcast(out, x[i] if i < d else 1), 0
                while j < q:
                    store(out, weights + i * q + j, factor * load(delta, j))
                    j += lanes(out)
            end = biases + q
        out[end] = r[row]


@Entry
def _add_normal_equations(
    workspace: Workspace, r: Array, jacobian: Array, panel: Array,
    params: Array, rows: RowBlock, sums: Array,
) -> None:  # fmt: skip
    mode, work, block = flush_subnormals(), by_reference(workspace), by_reference(rows)
    w, count, pitch = at(params, 0), len(params), jacobian.shape[1]
    J, total = Matrix(at(jacobian, 0), pitch, 1), Matrix(at(sums, 0), pitch, 1)
    for first in range(0, len(block.indices), work.chunk):
        size, chosen = minimum(work.chunk, len(block.indices) - first), at(block.indices, first)
        forward(work, w, block.X, chosen, size, 0.0, 0)
        for output in range(block.Y.shape[1]):
            _backpropagate_output(work, w, block, chosen, size, output, at(r, 0))
            _write_jacobian(work, size, at(r, 0), jacobian)
            add_gram(0, count, count + 1, size, J, total, at(panel, 0))
    restore_subnormals(mode)


@Entry
def _differentiate(
    workspace: Workspace, params: Array, rows: RowBlock, output: int, r: Array
) -> None:
    mode, work, block = flush_subnormals(), by_reference(workspace), by_reference(rows)
    w, chosen = at(params, 0), at(block.indices, 0)
    if output == 0:
        forward(work, w, block.X, chosen, work.chunk, 0.0, 0)
    _backpropagate_output(work, w, block, chosen, work.chunk, output, row_at(r, output))
    restore_subnormals(mode)
