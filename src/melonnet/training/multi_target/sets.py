"""Which targets train together, and on which rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.encoding.targets import Quantities, Target, as_target_array
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.model.intervals import Intervals
from melonnet.model.member import Member, mix_outputs
from melonnet.training.data import Dataset, RowSource

R = TypeVar("R", bound=RowSource)
TargetSet = tuple[int, ...]  # positions among the targets
MAX_SEPARATE_TARGETS = 8  # more than this share networks, or the fit would take too long
# Two quantities share networks if they correlate so closely, and are predicted about as well.
_MIN_CORRELATION, _MAX_ERROR_RATIO = 0.95, 2.0


class LearningTask(NamedTuple):
    """Targets to learn, the rows to learn them from, and any model to continue from."""

    target: Target
    rows: RowSource
    validation: Dataset | None
    earlier: Model | None

    def select(self, own: TargetSet) -> "LearningTask":
        """Return the task for a set of the targets, with the rows that have those."""
        if len(own) == len(self.target.names):
            return self
        select = partial(_rows_for, self.target, own)
        rows, validation = self.rows.changed(select), self.validation and select(self.validation)
        return LearningTask(
            self.target.select(own),
            rows.checked() if rows.count else rows,
            validation if validation and validation.count else None,
            self.earlier and model_for(self.earlier, own),
        )


def with_any_target(rows: R) -> R:
    """Leave out the rows that lack all of several targets. A gap in a lone target is refused."""
    y = as_target_array(rows.sample().y)[0]
    if y.shape[1] == 1 or (rows.location == "memory" and not pd.isna(y).all(axis=1).any()):
        return rows
    kept = rows.changed(_labelled)
    if not kept.count:
        raise MelonError(tr("No row has a value for any of the targets."))
    return kept


def _labelled(rows: Dataset) -> Dataset:
    is_blank = pd.isna(as_target_array(rows.y)[0]).all(axis=1)
    return rows.without(np.flatnonzero(is_blank)) if is_blank.any() else rows


def target_sets(target: Target, blocks: Iterable[Any], earlier: Model | None) -> list[TargetSet]:
    """Divide the targets into the largest sets that could share networks.

    Targets can only if the same rows have them, and if they did in an `earlier` model.
    """
    positions = range(len(target.names))
    if len(positions) == 1 or target.task not in ("regression", "multilabel"):
        return [tuple(positions)]
    keys = np.column_stack(list(each(partial(_gap_patterns, target), blocks)))
    before = {j: each.targets for each in earlier.members for j in each.targets} if earlier else {}
    sets = defaultdict(list)
    for j in positions:
        sets[keys[j].tobytes(), before.get(j)].append(j)
    return list(map(tuple, sets.values()))


def split_by_correlation(sets: Sequence[TargetSet], y_true: Array) -> list[TargetSet]:
    """Keep together only the quantities that are nearly the same measurement.

    Each of those helps to learn the other. Any other pair would compete for the hidden units.
    """
    are_alike = pd.DataFrame(y_true).corr().abs().to_numpy() >= _MIN_CORRELATION
    found: list[TargetSet] = []
    for left in sets:
        while left:
            found.append(tuple(j for j in left if j == left[0] or are_alike[left[0], j]))
            left = tuple(j for j in left if j not in found[-1])
    return found


def split_by_error(trained: Mapping[TargetSet, Model]) -> list[TargetSet]:
    """Split each set in which one target's noise may have spoiled another, by held-out errors."""
    found: list[TargetSet] = []
    for own, model in trained.items():
        found += [own] if len(own) == 1 or _has_like_errors(model) else [(j,) for j in own]
    return found


def _has_like_errors(model: Model) -> bool:
    target, intervals = model.target, model.intervals
    assert isinstance(target, Quantities) and isinstance(intervals, Intervals)
    errors = np.linalg.norm(intervals.residuals, axis=0) / (target.log or target).scales
    return bool(errors.max() <= _MAX_ERROR_RATIO * errors.min())


def _gap_patterns(target: Target, y: Any) -> Array:
    """Number the targets so that those with gaps in the same rows have the same number."""
    gaps = np.packbits(np.isnan(target.truth(y)), axis=0).T
    return np.asarray(pd.factorize(np.array([column.tobytes() for column in gaps], object))[0])


def _rows_for(target: Target, own: TargetSet, rows: Dataset) -> Dataset:
    """Return the rows that have a set's targets, with only those targets."""
    y = pd.DataFrame(target.truth(rows.y)[:, own], columns=[target.names[j] for j in own])
    rows, is_whole = replace(rows, y=y), y.notna().all(axis=1).to_numpy()
    return rows if is_whole.all() else rows.take(np.flatnonzero(is_whole))


def model_for(model: Model, own: TargetSet) -> Model:
    """Return the part of a model that predicts a set's targets, to be trained further."""
    members = tuple(
        _member_for(member, own, theirs)
        for member in model.members
        if own[0] in (theirs := member.targets or tuple(range(model.target.outputs)))
    )
    used = {member.candidate for member in members}
    candidates = (replace(c, kept=at in used) for at, c in enumerate(model.chosen.candidates))
    baseline = model.baseline and mix_outputs(model.baseline, np.eye(model.target.outputs)[:, own])
    return replace(
        model,
        target=model.target.select(own),
        intervals=Intervals(np.empty((0, len(own)))),
        members=members,
        chosen=replace(model.chosen, candidates=tuple(candidates)),
        baseline=baseline,
        surface=None,
    )


def _member_for(member: Member, own: TargetSet, theirs: TargetSet) -> Member:
    if own == theirs:
        return replace(member, targets=())
    at = [theirs.index(j) for j in own]
    network = mix_outputs(member.network, np.eye(len(theirs))[:, at])
    shares = member.shares and tuple(member.shares[j] for j in at)
    return replace(member, network=network, state=None, targets=(), shares=shares)
