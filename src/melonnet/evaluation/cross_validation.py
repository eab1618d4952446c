"""Cross-validation: scoring each row by a model that was trained without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.blocks import each, totals
from melonnet.encoding.frames import take_rows
from melonnet.encoding.targets import Target
from melonnet.errors import MelonError
from melonnet.evaluation.assess import Assessment, Part, predict_with_baselines
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.model.records import Holdout
from melonnet.training.data import Dataset, RowSource
from melonnet.training.examples import EncodedTable
from melonnet.training.folds import FoldAssigner

TEST_SHARE, FOLDS = 0.2, 5
MOST_ROWS_IN_FOLDS = 20_000  # a longer table is split once
_SIDE_BY_SIDE_CELLS = 500_000
_MOST_TESTED = 100_000
_ROWS_FOR_ONE_SPLIT = 500  # independent ones
_SHORT_DESIGN = 30  # runs. It can spare one at a time, but without a fifth it has no surface.


class Fold(NamedTuple):
    """Rising positions in a table."""

    tested: Array
    excluded: Array  # from training: the tested rows, and any that come after them in time


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A table's rows, divided into folds. A single train-test split is one fold."""

    rows: RowSource
    scheme: ScoringScheme
    folds: list[Fold]

    def training(self, fold: Fold) -> RowSource:
        return self.rows.without(fold.excluded)

    @cached_property
    def _scored(self) -> Array:
        held = np.sort(np.concatenate([fold.tested for fold in self.folds]))
        return held[sample_rows(len(held), self.rows.room)]

    @cached_property
    def tested(self) -> Dataset:
        """All the folds' tested rows in the table's order, or as many as memory has room for."""
        return self.rows.take(self._scored)

    @cached_property
    def positions(self) -> list[Array]:
        """For each fold, where its rows are in `tested`."""
        return [np.flatnonzero(np.isin(self._scored, fold.tested)) for fold in self.folds]

    def in_order(self, by_fold: Sequence[Array]) -> Array:
        """Join an array for each fold's rows into one for the rows of `tested`."""
        return np.concatenate(by_fold)[np.concatenate(self.positions).argsort()]

    def assess(self, models: Sequence[Model]) -> Assessment:
        """Score the folds' models, one for each, on all the tested rows together."""
        data, parts = self.tested, tuple(map(Part, models, self.positions))
        by_fold = [
            predict_with_baselines(model, model.encode(take_rows(data.X, rows))[0])
            for model, rows in parts
        ]
        predictions = {
            who: self.in_order([fold[who] for fold in by_fold])
            for who in by_fold[0]
            if all(who in fold for fold in by_fold)
        }
        if len(parts) > 1:  # or the constant would rank rows by their fold
            predictions["constant"][:] = predictions["constant"].mean(axis=0)
        scheme = replace(self.scheme, rows=data.count, folds=len(parts))
        truth = models[0].target.truth(data.y)
        return Assessment(scheme, data, parts, truth, predictions, repeats=0)

    def count_repeats(self, model: Model) -> int:
        """Count the tested rows that equal one of their fold's training rows."""
        hashes = model.hash_rows(self.tested.X, self.tested.y)
        folds = self.in_order([np.full(len(rows), k) for k, rows in enumerate(self.positions)])
        in_two_folds = pd.Series(folds).groupby(hashes).transform("nunique").to_numpy() > 1
        untested = self.rows.without(np.unique(np.concatenate([f.excluded for f in self.folds])))
        return int((in_two_folds | occur_in(untested, model, hashes)).sum())


def fits_side_by_side(rows: RowSource) -> bool:
    """Return whether memory allows several fits at once, each with its own copy of the rows."""
    return rows.location == "memory" and rows.sample().X.size <= _SIDE_BY_SIDE_CELLS


def choose_holdout(
    rows: RowSource, scheme: ScoringScheme, share: float | None = None, *, is_design: bool = False
) -> Holdout:
    """Choose one split, or folds if a fifth of the rows or groups would be too few to tell much."""
    groups = rows.sample().groups if scheme.kind == "groups" else None
    clusters = rows.count if groups is None else len(np.unique(groups))
    is_small = rows.location == "memory" and rows.count <= MOST_ROWS_IN_FOLDS
    # Kish's effective sample size, if half of the errors' variance is shared within a group.
    effective = 2 * rows.count * clusters / (rows.count + clusters)
    if is_small and effective < _ROWS_FOR_ONE_SPLIT and not scheme.is_ordered and share is None:
        most = clusters if is_design and clusters <= _SHORT_DESIGN else FOLDS
        return Holdout("folds", folds=min(most, clusters))
    share = share or min(TEST_SHARE, min(_MOST_TESTED, rows.room) / rows.count)
    return Holdout("shared", fraction=share)


def divide(
    rows: RowSource, table: EncodedTable, target: Target, scheme: ScoringScheme, holdout: Holdout,
    seed: int, *, keep_copies: bool = True,
) -> CrossValidation:  # fmt: skip
    """Divide rows into the `holdout`'s folds: at random, by group or by time, as `scheme` says."""

    def with_keys(block: Dataset) -> Dataset:
        groups = block.groups if scheme.kind == "groups" else None
        is_timed = scheme.is_ordered and scheme.kind != "last"
        return replace(block, groups=groups, times=block.times if is_timed else None)

    holdout = replace(holdout, ordered=scheme.is_ordered, grouped=scheme.kind == "groups")
    # Rare classes are tested too: leaving out the hard rows would flatter the score.
    assigner = FoldAssigner(
        rows.changed(with_keys), table, target, holdout, seed + 1,
        find_copies=keep_copies, spare_rare=False,
    )  # fmt: skip
    held, numbers = _held_rows(assigner)
    tested = [held[numbers == number] for number in np.unique(numbers)]
    if len(target.names) > 1 and tested:
        tested = list(filter(len, _sparing_rare_targets(rows, target, tested)))
    if not tested or len(tested[0]) == rows.count:
        raise MelonError(tr("The labelled rows have too few groups or times to hold any out."))
    scheme = replace(scheme, replicates=assigner.keeps_copies)
    return CrossValidation(rows, scheme, [Fold(own, own) for own in tested])


def _sparing_rare_targets(rows: RowSource, target: Target, folds: list[Array]) -> Iterator[Array]:
    """Yield each fold's rows, less those of any target that training would then have no row for."""
    (counts,) = totals(lambda y: [(~np.isnan(target.truth(y))).sum(axis=0)], rows.targets)
    for tested in folds:
        if counts.min() > len(tested):
            yield tested
        else:
            is_known = ~np.isnan(target.truth(rows.take(tested).y))
            yield tested[~is_known[:, is_known.sum(axis=0) == counts].any(axis=1)]


def occur_in(rows: RowSource, model: Model, hashes: Array) -> Array:
    """Return whether each of the `hashes`, from `Model.hash_rows`, is that of one of the rows."""
    occurs = np.zeros(len(hashes), bool)

    def found_in(block: Dataset) -> Array:
        return np.flatnonzero(pd.Series(hashes).isin(model.hash_rows(block.X, block.y)))

    for found in each(found_in, rows.blocks if rows.count else []):
        occurs[found] = True
    return occurs


def _held_rows(assigner: FoldAssigner) -> tuple[Array, Array]:
    """Return the held-out rows' positions and folds, with nothing in memory for the other rows."""
    positions, folds, start = [], [], 0
    blocks = each(lambda f: (len(f), np.flatnonzero(f >= 0), f[f >= 0]), assigner.assign())
    for size, rows, theirs in blocks:
        positions.append(start + rows)
        folds.append(theirs)
        start += size
    return np.concatenate(positions), np.concatenate(folds)
