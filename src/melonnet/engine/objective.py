"""What training minimises: a mean loss, plus penalties on the connection weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import Loss
from melonnet.engine.backprop import RowBlock, accumulate_block
from melonnet.engine.kernels.compiling import Entry
from melonnet.engine.kernels.pointers import by_reference, row_at
from melonnet.engine.kernels.simd import flush_subnormals, restore_subnormals
from melonnet.engine.losses import LOSSES
from melonnet.engine.network import Network
from melonnet.engine.rows import Rows
from melonnet.engine.threads import ThreadTeam
from melonnet.engine.workspace import Workspace

_PIECES_PER_CALL, _LEAST_PIECE = 32, 512  # a piece takes a few milliseconds


@dataclass(frozen=True)
class Objective:
    """The function loss + (alpha / 2m + l2)·Σw² + l1·Σ|w|, for a batch of m rows.

    `alpha` is scikit-learn's L2, which weakens as batches grow; `l2` and `l1` are the book's λ.
    """

    loss: Loss
    alpha: float = 0.0
    l2: float = 0.0
    l1: float = 0.0

    @property
    def code(self) -> int:
        return LOSSES.index(self.loss)

    def ridge(self, rows: int) -> float:
        """Return the multiple of a weight that the L2 penalties add to its gradient."""
        return self.alpha / rows + 2 * self.l2

    def penalty(self, network: Network, snapshots: Array, rows: int) -> Array:
        """Return the penalty on each row of `snapshots`: (n, parameters) to (n,)."""
        if not (self.alpha or self.l2 or self.l1):
            return np.zeros(len(snapshots))
        w = snapshots[:, network.is_weight].astype(np.float64)
        penalty: Array = self.ridge(rows) / 2 * (w * w).sum(1) + self.l1 * np.abs(w).sum(1)
        return penalty


class LossEvaluator:
    """Measures a network's loss and gradient on whole tables, at any parameters."""

    def __init__(
        self, network: Network, objective: Objective, poll: Callable[[], None],
        team: ThreadTeam | None = None,
    ) -> None:  # fmt: skip
        self._network, self._loss, self._poll = network, objective.code, poll
        self._dtype, self._team = network.params.dtype, team or ThreadTeam(1)
        most = network.rows_per_call
        self.piece_rows = max(most // _PIECES_PER_CALL, min(most, _LEAST_PIECE))

    def losses(self, snapshots: Array, rows: Rows) -> Array:
        """Return the mean loss and probability error, unpenalised: (n, parameters) to (n, 2)."""
        return self._sums(snapshots, rows, slopes=0)[0] / rows.count

    def gradient(self, params: Array, rows: Rows) -> tuple[Array, Array]:
        """Return the two means of `losses` (2,), and the gradient of the first (parameters,)."""
        losses, gradient = self._sums(params[None], rows, slopes=len(params))
        return losses[0] / rows.count, gradient / rows.count

    def _sums(self, snapshots: Array, rows: Rows, slopes: int) -> Sequence[Array]:
        """Sum over the rows, in the same pieces however many threads there are."""
        count = -(-rows.count // self.piece_rows)
        if count == len(rows.blocks) == 1:  # a small table's solver comes here very often
            self._poll()
            return self._visit(snapshots, slopes, rows.block(0))
        totals: Sequence[Array] = ()
        pieces = rows.pieces(-(-rows.count // count))
        for sums in self._team.map(partial(self._visit, snapshots, slopes), pieces, count):
            self._poll()
            totals = list(map(np.add, totals, sums)) if totals else sums
        return totals

    def _visit(self, snapshots: Array, slopes: int, piece: RowBlock) -> Sequence[Array]:
        work, spares = self._network.borrow()
        sums = np.zeros((len(snapshots), 2)), np.zeros(slopes, self._dtype)
        _measure[self._dtype](work, snapshots, self._loss, piece, *sums)
        spares.append(work)
        return sums


@Entry
def _measure(
    workspace: Workspace, snapshots: Array, loss: int, rows: RowBlock,
    totals: Array, gradient: Array,
) -> None:  # fmt: skip
    mode, work, block = flush_subnormals(), by_reference(workspace), by_reference(rows)
    for s in range(len(snapshots)):
        accumulate_block(work, row_at(snapshots, s), loss, block, row_at(totals, s), gradient)
    restore_subnormals(mode)
