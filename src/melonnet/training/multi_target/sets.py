"""Which targets train together, and on which rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.encoding.targets import Target
from melonnet.model.fitted import Model
from melonnet.model.member import Member, mix_outputs
from melonnet.training.data import Dataset

TargetSet = tuple[int, ...]  # positions among the targets
_MOST_APART = 8  # more targets than this share networks, or the fit would take too long


def target_sets(
    target: Target, blocks: Iterable[Any], earlier: Model | None, apart: bool
) -> list[TargetSet]:
    """Divide the targets into sets, each of which gets its own networks.

    Targets share networks only if the same rows have them, and if they did in an `earlier` model.
    With `apart`, a few quantities never do, so that a noisy one can't spoil a precise one.
    """
    positions = range(len(target.names))
    if len(positions) == 1 or target.task not in ("regression", "multilabel"):
        return [tuple(positions)]
    if apart and target.task == "regression" and len(positions) <= _MOST_APART:
        return [(j,) for j in positions]
    keys = np.column_stack(list(each(partial(_gap_patterns, target), blocks)))
    before = {j: each.targets for each in earlier.members for j in each.targets} if earlier else {}
    sets = defaultdict(list)
    for j in positions:
        sets[keys[j].tobytes(), before.get(j)].append(j)
    return list(map(tuple, sets.values()))


def _gap_patterns(target: Target, y: Any) -> Array:
    """Number the targets so that those with gaps in the same rows have the same number."""
    gaps = np.packbits(np.isnan(target.truth(y)), axis=0).T
    return np.asarray(pd.factorize(np.array([column.tobytes() for column in gaps], object))[0])


def rows_for(target: Target, own: TargetSet, rows: Dataset) -> Dataset:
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
