"""Which rows are held out: at random, a whole group at a time, or the latest.

A splitter is made from a sample, and then assigns the table's rows a block at a time. A table in
memory is its own sample, and one block.
"""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.model.records import Holdout

_MOST_HELD = 50_000  # more rows than this would tell no more, and are better trained on
_STRETCH = 0.1  # of the rows, in each fold of an ordered holdout


class SplitKeys(NamedTuple):
    """What a splitter knows of some rows. Each array has shape (rows,)."""

    rows: int
    classes: Array | None = None  # positions from 0, to spread evenly over the folds
    groups: Array | None = None  # 64-bit hashes; rows that share one are held out together
    times: Array | None = None  # for an ordered holdout; without them, the rows' own order


class Splitter(Protocol):
    def assign(self, block: SplitKeys, before: int = 0) -> Array:
        """Return the fold in which each row is held out, or −1.

        `before` is the sum of `counted` over the earlier blocks, so blocks may come in any order.
        """

    def counted(self, block: SplitKeys) -> int:
        return block.rows


def make_splitter(
    holdout: Holdout,
    sample: SplitKeys,
    seed: int,
    *,
    rows: int | None = None,
    class_counts: Array | None = None,
    spare_rare: bool = True,
) -> Splitter:
    """Return a splitter for a table. `rows` and `class_counts` are given if it exceeds the sample.

    With `spare_rare`, a class of fewer rows, or groups, than there are folds stays in training.
    """
    rows = rows or sample.rows
    if holdout.ordered:
        return _ByTime(holdout, sample, rows)
    if holdout.kind in ("folds", "shared") and sample.groups is not None:
        return _ByGroup(holdout, sample, rows, seed, spare_rare)
    if class_counts is None and sample.classes is not None:
        class_counts = np.bincount(sample.classes)
    return _ByRow(holdout, rows, class_counts if spare_rare else None, seed)


def sides(holdout: Holdout, fold: int) -> tuple[list[int], list[int]]:
    """Return the folds that train and those that validate, when `fold` is held out."""
    folds = list(range(holdout.folds))
    if holdout.ordered:  # a rolling origin: learn from the past, and look two stretches ahead
        return [-1, *folds[:fold]], folds[fold : fold + 2]
    return [-1, *folds[:fold], *folds[fold + 1 :]], [fold]


class _ByRow(Splitter):
    def __init__(self, holdout: Holdout, rows: int, class_counts: Array | None, seed: int) -> None:
        self._folds, self._seed = holdout.folds, seed
        self._plentiful, self._eligible, self._held = None, rows, 0
        if holdout.kind in ("none", "given"):
            return
        share = _share(holdout, rows)
        if class_counts is not None:
            plentiful = class_counts >= min(round(1 / share), 5)
            if plentiful.sum() < 2 <= holdout.folds:  # one class alone would validate nothing
                plentiful = class_counts >= 2
            if (eligible := int(class_counts[plentiful].sum())) >= max(holdout.folds, 2):
                self._plentiful, self._eligible = plentiful, eligible
        held = max(round(share * holdout.folds * self._eligible), holdout.folds)
        self._held = min(held, self._eligible, rows - (holdout.folds == 1))

    def counted(self, block: SplitKeys) -> int:
        return block.rows if self._plentiful is None else int(self._plentiful[block.classes].sum())

    def assign(self, block: SplitKeys, before: int = 0, by: Array | None = None) -> Array:
        """Spread rows evenly over the folds by class, and within a class by `by`."""
        folds, held = np.full(block.rows, -1, np.int8), self._held
        if not held:
            return folds
        random = np.random.default_rng([self._seed, before] if before else self._seed)
        order = random.permutation(block.rows)
        if self._plentiful is not None:
            order = order[self._plentiful[block.classes][order]]
        for key in (by, block.classes):
            order = order if key is None else order[np.argsort(key[order], kind="stable")]
        # Evenly spaced picks from sorted rows take the same share of each class. Pick k is the
        # eligible row number (2k + 1)·eligible / 2·held, and these are the picks in the block.
        span, ends = 2 * self._eligible, (before, before + len(order))
        k = np.arange(*(-((span // 2 - 2 * held * at) // span) for at in ends))
        folds[order[(2 * k + 1) * self._eligible // (2 * held) - before]] = k % self._folds
        return folds


class _ByGroup(Splitter):
    """Assigns the sample's groups as `_ByRow` would rows, and any other group by its hash."""

    def __init__(
        self, holdout: Holdout, sample: SplitKeys, rows: int, seed: int, spare_rare: bool
    ) -> None:
        assert sample.groups is not None
        hashes, members, sizes = np.unique(sample.groups, return_inverse=True, return_counts=True)
        self._known, self._folds = pd.Index(hashes), holdout.folds
        self._share, self._offset = _share(holdout, rows), np.random.default_rng(seed).random()
        classes = counts = None
        if sample.classes is not None:  # a group stands for the rarest class that it holds
            by_rarity = np.argsort(np.bincount(sample.classes), kind="stable")
            rarest = np.full(len(hashes), len(by_rarity))
            np.minimum.at(rarest, members, np.argsort(by_rarity)[sample.classes])
            counts = np.bincount(classes := by_rarity[rarest])
        even = Holdout(holdout.kind, holdout.folds, self._share)
        assigner = _ByRow(even, len(hashes), counts if spare_rare else None, seed)
        self._theirs = assigner.assign(SplitKeys(len(hashes), classes), by=np.log2(sizes).round())

    def assign(self, block: SplitKeys, before: int = 0) -> Array:
        assert block.groups is not None
        known = self._known.get_indexer(block.groups)
        drawn = (block.groups / 2.0**64 + self._offset) % 1 // self._share
        unknown = np.where(drawn < self._folds, drawn, -1)
        return np.where(known < 0, unknown, self._theirs[known]).astype(np.int8)


class _ByTime(Splitter):
    """The folds are the last stretches of time. Rows with no time always train."""

    def __init__(self, holdout: Holdout, sample: SplitKeys, rows: int) -> None:
        share = holdout.fraction or min(_STRETCH, 0.5 / holdout.folds, _MOST_HELD / rows)
        after = np.arange(holdout.folds, 0, -1) * share  # the share of rows from each fold on
        self._starts = rows - np.ceil(after * rows - 1e-9).clip(0, rows - 1)
        times = np.empty(0) if sample.times is None else sample.times[~np.isnan(sample.times)]
        distinct, counts = np.unique(times, return_counts=True)
        self._is_timed = len(distinct) > 1
        if self._is_timed:  # one time is never cut in two, so take the nearest boundaries
            before = np.cumsum(counts[:-1]) / len(times)
            nearest = np.abs(before[:, None] + after - 1).argmin(axis=0)
            self._starts = distinct[1:][nearest]

    def assign(self, block: SplitKeys, before: int = 0) -> Array:
        times = block.times if self._is_timed else None
        if times is None:
            times = before + np.arange(block.rows)
        passed = self._starts.searchsorted(times, "right")
        return np.where(np.isnan(times), -1, passed - 1).astype(np.int8)


def _share(holdout: Holdout, rows: int) -> float:
    return holdout.fraction or min(1 / holdout.folds, _MOST_HELD / rows)
