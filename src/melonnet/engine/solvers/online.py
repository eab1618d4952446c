"""SGD on single rows, the book's standard BP. With no batch to sum, weights move in place.

Each step waits for the one before, so the time goes on latency, not arithmetic. The kernel
therefore works on a copy of the parameters, padded with zeros to whole vectors. A hidden layer's
weights have a row for each input; the output layer's, since it is narrow, a row for each unit.
They are stored as panels one vector wide, and followed by the biases.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.activations import RELU, activate
from melonnet.engine.backprop import RowBlock
from melonnet.engine.features import expand
from melonnet.engine.kernels.compiling import Entry, aligned, inlined
from melonnet.engine.kernels.pointers import Pointer, at, minimum, prefetch, row_at
from melonnet.engine.kernels.simd import VECTOR_BYTES, flush_subnormals, lanes, restore_subnormals
from melonnet.engine.kernels.vectors import Vector, broadcast, load, step, store, sum_lanes
from melonnet.engine.losses import row_loss
from melonnet.engine.network import Network
from melonnet.engine.solvers.epochs import SEEN, STEPS
from melonnet.engine.solvers.updates import VELOCITY, UpdateRule
from melonnet.engine.workspace import (
    DELTA,
    OUTPUT,
    SLOPE,
    Layer,
    Workspace,
    buffer,
    lay_out,
    layer_at,
)


class Padded(NamedTuple):
    layers: Array  # as in `Workspace`, but of the padded weights: d rows, of q values
    offsets: Array  # (parameters,): where each lies in `w`
    w: Array
    v: Array  # the velocities
    places: Array  # these two as in `Workspace`, for one row; the padding stays zero
    space: Array


def pad(network: Network) -> Padded:
    dtype, sizes = network.params.dtype, network.sizes
    vector = VECTOR_BYTES // dtype.itemsize
    widths = -(-np.array(sizes) // vector) * vector
    layers, offsets, end = [], [], 0
    for layer, (d, q) in enumerate(pairwise(sizes), 1):
        is_hidden = layer < len(sizes) - 1
        rows, width = (d, widths[layer]) if is_hidden else (q, widths[layer - 1])
        panels = end + np.arange(rows * width).reshape(-1, rows, vector)
        grid = np.concatenate(panels, axis=1)
        biases = end + grid.size
        layers.append(Layer(rows, width, end, biases))
        offsets += [(grid if is_hidden else grid.T)[:d, :q].ravel(), biases + np.arange(q)]
        end = biases + widths[layer]
    w, v = aligned((2, end), dtype)
    places, space = lay_out(np.tile(widths, (DELTA + 1, 1)), dtype)
    return Padded(np.array(layers), np.concatenate(offsets), w, v, places, space)


@Entry
def run_rows(
    work: Workspace, params: Array, block: RowBlock, orders: Array, loss: int, rule: UpdateRule,
    rates: Array, moments: Array, clock: Array, padded: Padded, snapshots: Array, losses: Array,
) -> None:  # fmt: skip
    """Train as `run_batches` would with a batch of one."""
    mode, count, depth = flush_subnormals(), orders.shape[1], len(work.layers)
    offsets = padded.offsets
    outputs, delta = layer_at(work.layers, depth).q, buffer(padded, DELTA, depth)
    for i, offset in enumerate(offsets):
        padded.w[offset], padded.v[offset] = params[i], moments[VELOCITY, i]
    for epoch in range(len(orders)):
        order = row_at(orders, epoch)
        for i in range(count):
            row, later = order[i], order[minimum(i + 4, count - 1)]
            prefetch(row_at(block.X, later))
            expand(work.features, block.X, at(order, i), 1, buffer(padded, OUTPUT, 0), 0)
            z = _forward_row(work, padded)
            total, error = row_loss(loss, outputs, z, row_at(block.Y, row), delta)
            if len(block.weight):
                weight = block.weight[row]
                total, error = weight * total, weight * error
                for j in range(outputs):
                    delta[j] *= weight
            losses[epoch, 0] += total
            losses[epoch, 1] += error
            _learn_row(work.layers, padded, rule, rates[epoch * count + i])
        for i, offset in enumerate(offsets):
            snapshots[epoch, i] = padded.w[offset]
    for i, offset in enumerate(offsets):
        params[i], moments[VELOCITY, i] = padded.w[offset], padded.v[offset]
    clock[STEPS] += orders.size
    clock[SEEN] += orders.size
    restore_subnormals(mode)


@inlined
def _forward_row(work: Workspace, padded: Padded) -> Pointer:
    depth = len(work.layers)
    for layer in range(1, depth):
        d, width, weights, biases = layer_at(padded.layers, layer)
        w, slope = at(padded.w, weights), buffer(padded, SLOPE, layer)
        x, z = buffer(padded, OUTPUT, layer - 1), buffer(padded, OUTPUT, layer)
        for j in range(0, width, lanes(w)):
            net = load(at(padded.w, biases), j) + _weigh_panel(d, x, at(w, j * d))
            if work.activation == RELU:
                store(slope, j, step(net))
                net = net * step(net)
            store(z, j, net)
        if work.activation != RELU:
            activate(work.activation, layer_at(work.layers, layer).q, z, slope)
    q, width, weights, biases = layer_at(padded.layers, depth)
    x, z = buffer(padded, OUTPUT, depth - 1), buffer(padded, OUTPUT, depth)
    for j in range(q):
        z[j] = at(padded.w, biases)[j] + _dot_row(q, width, at(padded.w, weights), j, x)
    return z


@inlined
def _learn_row(layers: Array, padded: Padded, rule: UpdateRule, rate: float) -> None:
    depth = len(layers)
    for layer in range(depth, 0, -1):
        (d, q, _, _), is_output = layer_at(layers, layer), layer == depth
        rows, width, weights, biases = layer_at(padded.layers, layer)
        w, v = at(padded.w, weights), at(padded.v, weights)
        x, delta = buffer(padded, OUTPUT, layer - 1), buffer(padded, DELTA, layer)
        if layer > 1:  # before these weights move
            below, slope = buffer(padded, DELTA, layer - 1), buffer(padded, SLOPE, layer - 1)
            if is_output:
                for i in range(0, width, lanes(w)):
                    store(below, i, _weigh_panel(q, delta, at(w, i * q)) * load(slope, i))
            else:
                for i in range(d):
                    below[i] = _dot_row(d, width, w, i, delta) * slope[i]
        down, across = (delta, x) if is_output else (x, delta)
        _move_weights(rule, rate, rows, width, down, across, w, v)
        w, v = at(padded.w, biases), at(padded.v, biases)
        for j in range(0, q, lanes(w)):
            _move(rule, broadcast(w, rate) * load(delta, j), load(w, j), at(w, j), at(v, j))


@inlined
def _weigh_panel(rows: int, x: Pointer, panel: Pointer) -> Vector:
    """Return Σ x[i]·(row i), by four independent sums."""
    a = b = c = d = broadcast(x, 0)
    for i in range(0, rows & ~3, 4):
        a, b = a + _weigh_row(x, panel, i), b + _weigh_row(x, panel, i + 1)
        c, d = c + _weigh_row(x, panel, i + 2), d + _weigh_row(x, panel, i + 3)
    for i in range(rows & ~3, rows):
        a = a + _weigh_row(x, panel, i)
    return (a + b) + (c + d)


@inlined
def _weigh_row(x: Pointer, panel: Pointer, i: int) -> Vector:
    return broadcast(x, x[i]) * load(panel, i * lanes(x))


@inlined
def _dot_row(rows: int, width: int, w: Pointer, row: int, x: Pointer) -> float:
    sums = broadcast(w, 0)
    for j in range(0, width, lanes(w)):
        sums = sums + load(x, j) * load(w, j * rows + row * lanes(w))
    total: float = sum_lanes(sums)
    return total


@inlined
def _move_weights(
    rule: UpdateRule, rate: float, rows: int, width: int,
    down: Pointer, across: Pointer, w: Pointer, v: Pointer,
) -> None:  # fmt: skip
    """Step weights whose gradient is the outer product of `down` and `across`."""
    ridge = broadcast(w, rate * (rule.alpha + 2 * rule.l2))
    kept = broadcast(w, 1 - rate * rule.weight_decay)
    is_plain = not (rule.momentum or rule.alpha or rule.l2 or rule.weight_decay)
    for j in range(0, width, lanes(w)):
        scaled, panel = broadcast(w, rate) * load(across, j), at(w, j * rows)
        if is_plain:
            for i in range(rows):
                offset = i * lanes(w)
                store(panel, offset, load(panel, offset) - broadcast(w, down[i]) * scaled)
            continue
        for i in range(rows):
            offset = j * rows + i * lanes(w)
            old, descent = load(w, offset), broadcast(w, down[i]) * scaled
            _move(rule, descent + ridge * old, kept * old, at(w, offset), at(v, offset))


@inlined
def _move(rule: UpdateRule, descent: Vector, start: Vector, w: Pointer, v: Pointer) -> None:
    """With `descent` = ηg, set v ← μv − ηg, and w ← `start` + v, or Nesterov's μv − ηg."""
    mu = broadcast(w, rule.momentum)
    velocity = mu * load(v, 0) - descent
    store(w, 0, start + (mu * velocity - descent if rule.nesterov else velocity))
    store(v, 0, velocity)
