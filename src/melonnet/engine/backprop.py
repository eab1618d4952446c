"""The forward and backward passes, over a chunk of rows small enough to stay in the cache.

The inputs are layer 0. The workspace holds each layer's outputs for the chunk, a row at a time, and
likewise its slopes f′ and error terms δ. `totals` sum the loss and the probability error.

With a `lookup`, the inputs are a sparse matrix. Call `build_table` after the parameters change, and
`flush_table_gradient` before reading the gradient.
"""

from typing import Any, NamedTuple

from melonnet.arrays import Array
from melonnet.engine.activations import RELU, activate
from melonnet.engine.features import expand
from melonnet.engine.kernels.compiling import inlined, kernel
from melonnet.engine.kernels.csr import CsrMatrix, csr_multiply, csr_multiply_transposed
from melonnet.engine.kernels.matmul import corner, dot, multiply
from melonnet.engine.kernels.pointers import Pointer, as_integers, at, like, minimum, row_at
from melonnet.engine.kernels.random import draw, drop
from melonnet.engine.kernels.sharing import shared, span
from melonnet.engine.kernels.sparse import is_large, multiply_sparse
from melonnet.engine.kernels.tiles import KEEP, MASK, RECTIFY, SCALE, TILE_ROWS, Matrix
from melonnet.engine.lookup import table_matrix, write_sparse_inputs
from melonnet.engine.losses import (
    PINBALL,
    SOFTMAX,
    compare_quantiles,
    elementwise_loss,
    softmax_loss,
)
from melonnet.engine.workspace import (
    DELTA,
    INDICES,
    LOOKUP,
    OUTPUT,
    PITCH,
    RUN,
    SLOPE,
    TABLE,
    TABLE_GRADIENT,
    Workspace,
    buffer,
    layer_at,
)

_PIECE_ROWS = 32  # the fewest that repay handing to another thread


class RowBlock(NamedTuple):
    """Rows in memory. Those in use are listed in `indices`; `weight` is empty if all weigh 1."""

    X: Array  # (rows, channels)
    Y: Array  # (rows, targets)
    weight: Array  # (rows,)
    indices: Array  # int32


@inlined
def layer_rows(work: Workspace, kind: int, layer: int, top: int) -> Matrix:
    """Return a layer's buffer of that kind, from row `top` on."""
    pitch = row_at(work.places, PITCH)[layer]
    return Matrix(at(buffer(work, kind, layer), top * pitch), pitch, 1)


@inlined
def _sparse_inputs(work: Workspace, top: int, rows: int) -> CsrMatrix:
    indptr = as_integers(buffer(work, LOOKUP, INDICES))
    return CsrMatrix(rows, at(indptr, top), at(indptr, work.chunk + 1), buffer(work, OUTPUT, 0))


@inlined
def _is_rectified(work: Workspace, dropout: float) -> bool:
    """Return whether the products can apply ReLU themselves, so that f′ need not be stored."""
    return work.activation == RELU and dropout == 0


@inlined
def build_table(work: Workspace, params: Pointer) -> None:
    """Rebuild the first layer's lookup table from the weights."""
    if work.lookup.rows:
        table, q = buffer(work, LOOKUP, TABLE), layer_at(work.layers, 1).q
        csr_multiply(table_matrix(work.lookup), q, params, table, table, q)


@inlined
def flush_table_gradient(work: Workspace, gradient: Pointer) -> None:
    """Move the lookup table's gradient into that of the weights."""
    if work.lookup.rows:
        sparse, q = table_matrix(work.lookup), layer_at(work.layers, 1).q
        table = buffer(work, LOOKUP, TABLE_GRADIENT)
        csr_multiply_transposed(sparse, q, gradient, table, table, q)
        for i in range(sparse.rows * q):
            table[i] = 0


@inlined
def _multiply(
    skips_zeros: bool | None, has_zeros: bool, m: int, n: int, k: int,
    a: Matrix, b: Matrix, d: Matrix, c: Matrix, epilogue: int, gate: Pointer, panel: Pointer,
) -> None:  # fmt: skip
    """Call `matmul.multiply`, or its sparse version where that is quicker."""
    if skips_zeros is not None:  # noqa: SIM102 (a test for None alone spares compiling this)
        if has_zeros and is_large(m, n, k):
            multiply_sparse(m, n, k, a, b, d, c, epilogue, gate, panel)
            return
    multiply(m, n, k, a, b, d, c, epilogue, gate, panel)


@inlined
def _activate(
    activation: int, n: int, z: Pointer, slope: Pointer, dropout: float, key: int, skipped: int
) -> None:
    done = 0
    while done < n:
        count = minimum(RUN, n - done)
        activate(activation, count, at(z, done), at(slope, done))
        if dropout > 0:
            drop(dropout, key, skipped + done, count, at(z, done), at(slope, done))
        done += count


@kernel
def _forward_piece(piece: int, pieces: int, panel: Pointer, task: Any) -> None:
    work, params, X, chosen, count, dropout, key = task
    top, rows = span(count, TILE_ROWS, piece, pieces)
    depth, is_sparse, x = len(work.layers), work.lookup.rows > 0, layer_rows(work, OUTPUT, 0, top)
    if not is_sparse:
        expand(work.features, X, at(chosen, top), rows, x.first, x.down)
    for layer in range(1, depth + 1):
        d, q, weights, biases = layer_at(work.layers, layer)
        w, bias, z = at(params, weights), at(params, biases), layer_rows(work, OUTPUT, layer, top)
        epilogue = KEEP
        if layer == 1 and is_sparse:
            csr_multiply(
                _sparse_inputs(work, top, rows), q, w, buffer(work, LOOKUP, TABLE), z.first, z.down
            )
        elif q == 1:
            for i in range(rows):
                z.first[i] = dot(d, at(x.first, i * x.down), w) + bias[0]
        else:
            epilogue = RECTIFY if layer < depth and _is_rectified(work, dropout) else KEEP
            _multiply(
                work.skips_zeros, layer > 1, rows, q, d,
                x, Matrix(w, q, 1), Matrix(bias, 0, 1), z, epilogue, w, panel,
            )  # fmt: skip
        if layer < depth and epilogue == KEEP:
            slope, skipped = layer_rows(work, SLOPE, layer, top).first, top * z.down
            _activate(
                work.activation, rows * z.down, z.first, slope, dropout, draw(key, layer), skipped
            )
        x = z


@kernel
def _backward_piece(piece: int, pieces: int, panel: Pointer, task: Any) -> None:
    work, params, count, dropout = task
    top, rows = span(count, TILE_ROWS, piece, pieces)
    depth, zeros = len(work.layers), Matrix(buffer(work, SLOPE, 0), 0, 1)  # inputs have no slope
    epilogue, gate = (MASK, OUTPUT) if _is_rectified(work, dropout) else (SCALE, SLOPE)
    for below in range(depth - 1, 0, -1):
        d, q, weights, _ = layer_at(work.layers, below + 1)
        gates = layer_rows(work, gate, below, top)
        _multiply(
            work.skips_zeros, below + 1 < depth, rows, d, q,
            layer_rows(work, DELTA, below + 1, top), Matrix(at(params, weights), 1, q), zeros,
            layer_rows(work, DELTA, below, top), epilogue, gates.first, panel,
        )  # fmt: skip


@kernel
def _add_gradient(piece: int, pieces: int, panel: Pointer, task: Any) -> None:
    """Add the gradient of some rows of each layer's weights. Piece 0 also adds the biases'."""
    work, gradient, rows = task
    for layer in range(1, len(work.layers) + 1):
        d, q, weights, biases = layer_at(work.layers, layer)
        x, delta = layer_rows(work, OUTPUT, layer - 1, 0), layer_rows(work, DELTA, layer, 0)
        dw, db = Matrix(at(gradient, weights), q, 1), Matrix(at(gradient, biases), q, 1)
        if layer == 1 and work.lookup.rows:
            if piece == 0:
                table = buffer(work, LOOKUP, TABLE_GRADIENT)
                csr_multiply_transposed(
                    _sparse_inputs(work, 0, rows), q, dw.first, table, delta.first, delta.down
                )
            continue
        if piece == 0:
            panel[0] = 1  # the input that a bias sees
            multiply(1, q, rows, Matrix(panel, 0, 0), delta, db, db, KEEP, panel, panel)
        top, count = span(d, TILE_ROWS, piece, pieces)
        x, dw = corner(x, 0, top), corner(dw, top, 0)
        if q == 1:  # δᵀ·x has the same layout as xᵀ·δ, and fills the vectors
            multiply(1, count, rows, Matrix(delta.first, 0, 1), x, dw, dw, KEEP, panel, panel)
        else:
            _multiply(
                work.skips_zeros, layer > 1, count, q, rows,
                Matrix(x.first, 1, x.down), delta, dw, dw, KEEP, panel, panel,
            )  # fmt: skip


_share_forward, _share_back = shared(_forward_piece), shared(_backward_piece)
_share_gradient = shared(_add_gradient)


@kernel
def forward(
    work: Workspace, params: Pointer, X: Array, chosen: Pointer, rows: int, dropout: float, key: int
) -> Pointer:
    """Run the forward pass on the chosen rows, and return the output units' net inputs."""
    if work.lookup.rows:
        write_sparse_inputs(work.lookup, work.features, X, chosen, _sparse_inputs(work, 0, rows))
    task = work, params, X, chosen, rows, dropout, key
    _share_forward(work.task_buffer, rows // _PIECE_ROWS, buffer(work, DELTA, 0), task)
    return buffer(work, OUTPUT, len(work.layers))


@inlined
def backpropagate(work: Workspace, params: Pointer, rows: int, dropout: float) -> None:
    """Compute every hidden layer's δ from the output layer's."""
    panel = buffer(work, DELTA, 0)  # the inputs have no δ, so this is spare
    _share_back(work.task_buffer, rows // _PIECE_ROWS, panel, (work, params, rows, dropout))


@inlined
def backward(
    work: Workspace, params: Pointer, rows: int, dropout: float, gradient: Pointer
) -> None:
    """Back-propagate the output layer's δ, and add each row's gradient to `gradient`."""
    backpropagate(work, params, rows, dropout)
    pieces, panel = rows // _PIECE_ROWS, buffer(work, DELTA, 0)
    _share_gradient(work.task_buffer, pieces, panel, (work, gradient, rows))


@kernel
def forward_loss(
    work: Workspace, params: Pointer, loss: int, block: RowBlock, chosen: Pointer, rows: int,
    dropout: float, key: int, totals: Pointer,
) -> None:  # fmt: skip
    """Run the forward pass on the chosen rows, store their δ, and add their losses to `totals`."""
    depth, Y, weights = len(work.layers), block.Y, at(block.weight, 0)
    outputs, deltas = layer_at(work.layers, depth).q, buffer(work, DELTA, depth)
    z = forward(work, params, block.X, chosen, rows, dropout, key)
    targets, shares = buffer(work, DELTA, 0), buffer(work, SLOPE, depth)  # both are spare
    total = probability_error = 0.0
    for i in range(rows):
        y, first = row_at(Y, chosen[i]), i * outputs
        weight = weights[chosen[i]] if len(block.weight) else like(z, 1)
        if loss == SOFTMAX:
            term, miss = softmax_loss(outputs, at(z, first), y[0], at(deltas, first), weight)
            total, probability_error = total + term, probability_error + miss
        elif loss == PINBALL:
            total += compare_quantiles(outputs, at(z, first), y, at(deltas, first), weight)
        else:
            for j in range(outputs):
                targets[first + j], shares[first + j] = y[j], weight
    if loss not in (SOFTMAX, PINBALL):
        total, probability_error = elementwise_loss(
            loss, rows * outputs, z, targets, shares, deltas
        )
    totals[0] += total
    totals[1] += probability_error


@inlined
def accumulate_block(
    work: Workspace, params: Pointer, loss: int, block: RowBlock, totals: Pointer, gradient: Array
) -> None:
    """Add a block's losses to `totals`, and its gradient to `gradient` unless that is empty."""
    build_table(work, params)
    for first in range(0, len(block.indices), work.chunk):
        rows, chosen = minimum(work.chunk, len(block.indices) - first), at(block.indices, first)
        forward_loss(work, params, loss, block, chosen, rows, 0.0, 0, totals)
        if len(gradient):
            backward(work, params, rows, 0.0, at(gradient, 0))
    if len(gradient):
        flush_table_gradient(work, at(gradient, 0))
