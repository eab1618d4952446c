"""SGD on single rows, the book's standard BP. With no batch to sum, weights move in place."""

from melonnet.engine.activations import activate
from melonnet.engine.backprop import DELTA, OUTPUT, SLOPE, Block, Shape, buffer
from melonnet.engine.compiling import Array, Entry, inlined, kernel
from melonnet.engine.epochs import SEEN, STEPS, Batching
from melonnet.engine.features import expand
from melonnet.engine.losses import compare
from melonnet.engine.matmul import copy, dot, multiply_thin
from melonnet.engine.simd import Pointer, at, flush_subnormals, like, prefetch, restore_subnormals
from melonnet.engine.updates import VELOCITY, Rule, slot


@Entry
def run_rows(
    shape: Shape, params: Array, block: Block, orders: Array, ends_epoch: bool,
    batching: Batching, rule: Rule, rates: Array, dropouts: Array,
    memory: Array, gains: Array, clock: Array, space: Array, snapshots: Array, losses: Array,
) -> None:  # fmt: skip
    """Does what `run_batches` would, and so takes the same arguments."""
    mode, count, depth = flush_subnormals(), orders.shape[1], len(shape.sizes) - 1
    outputs, delta = shape.sizes[depth], buffer(space, DELTA, depth)
    for epoch in range(len(orders)):
        for i in range(count):
            row = orders[epoch, i]
            prefetch(at(block.X, orders[epoch, min(i + 2, count - 1)] * block.X.shape[1]))
            expand(shape.features, block.X, row, buffer(space, OUTPUT, 0))
            z = _forward_row(shape, at(params, 0), space)
            y = at(block.Y, row * block.Y.shape[1])
            total, miss = compare(batching.loss, outputs, z, y, delta)
            weight = like(z, 1)
            if len(block.weight):
                weight = block.weight[row]
                for j in range(outputs):
                    delta[j] *= weight
            losses[epoch, 0] += weight * total
            losses[epoch, 1] += weight * miss
            _learn_row(shape, params, space, rule, memory, rates[epoch * count + i])
        copy(len(params), at(params, 0), at(snapshots, epoch * len(params)))
    clock[STEPS] += orders.size
    clock[SEEN] += orders.size
    restore_subnormals(mode)


@inlined
def _forward_row(shape: Shape, w: Pointer, space: Array) -> Pointer:
    sizes, depth = shape.sizes, len(shape.sizes) - 1
    for layer in range(1, depth + 1):
        d, q = sizes[layer - 1], sizes[layer]
        x, z = buffer(space, OUTPUT, layer - 1), buffer(space, OUTPUT, layer)
        if q == 1:
            z[0] = dot(d, x, w) + w[d]
        else:
            multiply_thin(1, q, d, x, 1, w, at(w, d * q), z)
        if layer < depth:
            activate(shape.activation, q, z, buffer(space, SLOPE, layer))
        w = at(w, (d + 1) * q)
    return buffer(space, OUTPUT, depth)


@inlined
def _learn_row(
    shape: Shape, params: Array, space: Array, rule: Rule, memory: Array, rate: float
) -> None:
    sizes, end = shape.sizes, len(params)
    for layer in range(len(sizes) - 1, 0, -1):
        d, q = sizes[layer - 1], sizes[layer]
        end -= (d + 1) * q
        w, v = at(params, end), slot(memory, VELOCITY, end)
        x, delta = buffer(space, OUTPUT, layer - 1), buffer(space, DELTA, layer)
        if layer > 1:  # before these weights move
            below, slope = buffer(space, DELTA, layer - 1), buffer(space, SLOPE, layer - 1)
            if q == 1:
                for i in range(d):
                    below[i] = delta[0] * w[i] * slope[i]
            else:
                for i in range(d):
                    below[i] = dot(q, at(w, i * q), delta) * slope[i]
        x[d] = 1  # the input that a bias sees
        if rule.momentum or rule.alpha or rule.l2 or rule.weight_decay:
            if q == 1:  # δᵀ·x has the same layout as xᵀ·δ, and fills the vectors
                _move(rule, rate, True, 1, d, delta, x, w, v)
            else:
                _move(rule, rate, True, d, q, x, delta, w, v)
            _move(rule, rate, False, 1, q, at(x, d), delta, at(w, d * q), at(v, d * q))
            continue
        for j in range(q):
            delta[j] *= like(w, -rate)
        if q == 1:
            multiply_thin(1, d, 1, delta, 0, x, w, w)
            w[d] += delta[0]
        else:
            multiply_thin(d + 1, q, 1, x, 0, delta, w, w)


@kernel
def _move(
    rule: Rule, rate: float, penalised: bool, d: int, q: int,
    x: Pointer, delta: Pointer, w: Pointer, v: Pointer,
) -> None:  # fmt: skip
    """Step d×q parameters, whose gradient is the outer product of x and δ."""
    eta, mu = like(w, rate), like(w, rule.momentum)
    ridge = like(w, rate * (rule.alpha + 2 * rule.l2) * penalised)
    kept = like(w, 1 - rate * rule.weight_decay * penalised)
    for i in range(d):
        row, velocities, pull = at(w, i * q), at(v, i * q), eta * x[i]
        for j in range(q):
            push = pull * delta[j] + ridge * row[j]
            velocity = mu * velocities[j] - push
            row[j] = kept * row[j] + (mu * velocity - push if rule.nesterov else velocity)
            velocities[j] = velocity
