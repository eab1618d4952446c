"""The inner loop of mini-batch gradient descent. One compiled call takes many steps."""

from typing import NamedTuple

from melonnet.arrays import Array
from melonnet.engine.backprop import (
    RowBlock,
    backward,
    build_table,
    flush_table_gradient,
    forward_loss,
)
from melonnet.engine.kernels.compiling import Entry, inlined
from melonnet.engine.kernels.matmul import copy
from melonnet.engine.kernels.pointers import Pointer, at, by_reference, minimum, row_at
from melonnet.engine.kernels.random import draw
from melonnet.engine.kernels.simd import flush_subnormals, restore_subnormals
from melonnet.engine.losses import SOFTMAX
from melonnet.engine.solvers.updates import AVERAGE, GRADIENT, UpdateRule, update
from melonnet.engine.workspace import DELTA, Workspace, buffer

# A clock counts steps taken, rows seen, and rows whose gradient awaits the rest of its batch.
STEPS, SEEN, PENDING = range(3)


class Batching(NamedTuple):
    batch: int
    loss: int
    key: int
    smoothing: float
    prior: Array
    groups: Array


@Entry
def run_batches(
    workspace: Workspace, params: Array, rows: RowBlock, orders: Array, ends_epoch: bool,
    batching: Batching, rule: UpdateRule, rates: Array, dropouts: Array,
    moments: Array, gains: Array, clocks: Array, snapshots: Array, losses: Array,
) -> None:  # fmt: skip
    """Train on each row of `orders` (epochs, rows), which is an epoch or a part of one.

    `rates` and `dropouts` are (steps,). Fills `snapshots` (epochs, parameters) and adds to `losses`
    (epochs, 2).
    """
    mode, work, block, clock = (
        flush_subnormals(),
        by_reference(workspace),
        by_reference(rows),
        at(clocks, 0),
    )
    w, gradient, batch = at(params, 0), row_at(moments, GRADIENT), batching.batch
    first_step, count = clock[STEPS], orders.shape[1]
    for epoch in range(len(orders)):
        done, totals = 0, row_at(losses, epoch)
        while done < count:
            size = minimum(work.chunk, minimum(batch - clock[PENDING], count - done))
            chosen, key = at(row_at(orders, epoch), done), draw(batching.key, clock[SEEN])
            step = clock[STEPS] - first_step
            rate, dropout = at(rates, 0)[step], at(dropouts, 0)[step]
            if done == 0 or clock[PENDING] == 0:
                build_table(work, w)
            forward_loss(work, w, batching.loss, block, chosen, size, dropout, key, totals)
            if batching.smoothing > 0:
                _smooth(
                    by_reference(batching),
                    block,
                    chosen,
                    size,
                    buffer(work, DELTA, len(work.layers)),
                )
            backward(work, w, size, dropout, gradient)
            done += size
            clock[SEEN] += size
            clock[PENDING] += size
            if clock[PENDING] == batch or (ends_epoch and done == count):
                clock[STEPS] += 1
                flush_table_gradient(work, gradient)
                update(
                    by_reference(rule), work, w, moments, batching.groups, gains,
                    rate, clock[PENDING], clock[STEPS],
                )  # fmt: skip
                clock[PENDING] = 0
        if ends_epoch:
            kept = row_at(moments, AVERAGE) if rule.averaging > 0 else w
            copy(len(params), kept, row_at(snapshots, epoch))
    restore_subnormals(mode)


@inlined
def _smooth(
    batching: Batching, block: RowBlock, chosen: Pointer, rows: int, delta: Pointer
) -> None:
    """Apply label smoothing: turn δ = p − y into p − ((1 − ε)y + ε·prior).

    Smoothing towards the prior, not towards even odds, puts no floor under a rare class.
    """
    outputs, prior, weights = len(batching.prior), at(batching.prior, 0), at(block.weight, 0)
    for i in range(rows):
        share = batching.smoothing * (weights[chosen[i]] if len(block.weight) else 1)
        targets = row_at(block.Y, chosen[i])
        for j in range(outputs):
            y = targets[0] == j if batching.loss == SOFTMAX else targets[j]
            delta[i * outputs + j] += share * (y - prior[j])
