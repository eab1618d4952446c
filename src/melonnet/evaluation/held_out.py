"""Training again without some rows, to score on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.blocks import each
from melonnet.errors import MelonError
from melonnet.evaluation.assess import Assessment, Part, evaluate
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.model.records import Holdout
from melonnet.training.data import Dataset
from melonnet.training.fit import PreparedFit
from melonnet.training.folds import FoldAssigner
from melonnet.training.stream.blocks import Stream

AnyRows = Dataset | Stream
_SHARE, _MOST_TESTED, _FOLDS = 0.2, 100_000, 5
_DRAWS_FOR_ONE_SPLIT, _MOST_ROWS_IN_FOLDS = 500, 20_000
_SHORT_DESIGN = 30  # runs. It can spare one at a time, but without a fifth it has no surface.


def choose_holdout(
    rows: AnyRows, scheme: ScoringScheme, share: float | None = None, *, is_design: bool = False
) -> Holdout:
    """Folds where a fifth of the rows, or of the groups, would be too few to tell much."""
    ordered, grouped = scheme.kind in ("later", "last"), scheme.kind == "groups"
    groups = rows.sample().groups if grouped else None
    clusters = rows.count if groups is None else len(np.unique(groups))
    is_small = isinstance(rows, Dataset) and rows.count <= _MOST_ROWS_IN_FOLDS
    if is_small and clusters < _DRAWS_FOR_ONE_SPLIT and not ordered and share is None:
        most = clusters if is_design and clusters <= _SHORT_DESIGN else _FOLDS
        return Holdout("folds", folds=min(most, clusters), grouped=grouped)
    room = rows.room if isinstance(rows, Stream) else rows.count
    share = share or min(_SHARE, min(_MOST_TESTED, room) / rows.count)
    return Holdout("shared", fraction=share, ordered=ordered, grouped=grouped)


class HeldOutTest:
    """The table's rows, dealt into folds. Each is scored by a model trained without it."""

    def __init__(
        self,
        rows: AnyRows,
        fitting: PreparedFit,
        scheme: ScoringScheme,
        holdout: Holdout,
        seed: int,
    ) -> None:
        assigner = FoldAssigner(as_seen_by(scheme, rows), fitting.encoder, fitting.target, holdout)
        self._held, self._folds = _held_rows(assigner, seed)
        if not 0 < len(self._held) < rows.count + (holdout.folds > 1):
            raise MelonError(tr("The labelled rows have too few groups or times to hold any out."))
        self._rows, self._scheme = rows, replace(scheme, replicates=assigner.keeps_copies)
        self.folds: list[int] = np.unique(self._folds).tolist()

    def without(self, fold: int) -> AnyRows:
        rows, positions = self._rows, self._held[self._folds == fold]
        if isinstance(rows, Stream):
            return rows.without(positions)
        return rows.take(np.delete(np.arange(rows.count), positions))

    def assess(self, models: Sequence[Model], whole: Model) -> Assessment:
        """Score the folds' `models` all together. `whole` has seen every row."""
        rows, held = self._rows, self._held
        chosen = sample_rows(len(held), rows.room if isinstance(rows, Stream) else len(held))
        data, parts, repeats = rows.take(held[chosen]), [], 0
        predictions: dict[str, Array] = {}
        for fold, model in zip(self.folds, models, strict=True):
            parts.append(part := Part(model, np.flatnonzero(self._folds[chosen] == fold)))
            repeats += count_repeats(whole, self.without(fold), tested := data.take(part.rows))
            for who, predicted in evaluate(model, tested).predictions.items():
                predictions.setdefault(who, np.empty((data.count, predicted.shape[1])))[
                    part.rows
                ] = predicted
        if not all(model.surface for model in models):
            predictions.pop("quadratic", None)
        if len(parts) > 1:  # or the constant would rank rows by their fold
            predictions["constant"][:] = predictions["constant"].mean(axis=0)
        scheme = replace(self._scheme, rows=data.count, folds=len(parts))
        return Assessment(
            scheme, data, tuple(parts), whole.target.truth(data.y), predictions, repeats
        )


def count_repeats(model: Model, trained: AnyRows, tested: Dataset) -> int:
    """`evaluate` has to estimate this from fingerprints; with both tables at hand it is exact."""
    theirs = model.hash_rows(tested.X, tested.y)
    is_repeat = np.zeros(len(theirs), bool)

    def repeated(block: Dataset) -> Array:
        return np.flatnonzero(pd.Series(theirs).isin(model.hash_rows(block.X, block.y)))

    for rows in each(repeated, trained.blocks):
        is_repeat[rows] = True
    return int(is_repeat.sum())


def as_seen_by(scheme: ScoringScheme, rows: AnyRows) -> AnyRows:
    """The rows with only the groups or the times that this test goes by."""

    def seen(block: Dataset) -> Dataset:
        groups = block.groups if scheme.kind == "groups" else None
        return replace(block, groups=groups, times=block.times if scheme.kind == "later" else None)

    return rows.changed(seen)


def _held_rows(assigner: FoldAssigner, seed: int) -> tuple[Array, Array]:
    """Their positions and their folds. Memory holds nothing for a stream's other rows."""
    positions, folds, start = [], [], 0
    # Rare classes are tested too: leaving out the hard rows would flatter the score.
    assigned = assigner.assign(seed + 1, spare_rare=False)
    for size, rows, theirs in each(lambda f: (len(f), np.flatnonzero(f >= 0), f[f >= 0]), assigned):
        positions.append(start + rows)
        folds.append(theirs)
        start += size
    return np.concatenate(positions), np.concatenate(folds)
