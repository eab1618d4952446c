"""Joining the models of several sets of targets into one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from scipy.linalg import block_diag

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.encoding.targets import LogScale, Quantities
from melonnet.engine.network import Network
from melonnet.model.fingerprints import fingerprint, merge
from melonnet.model.fitted import Model
from melonnet.model.intervals import Intervals, IntervalsByTarget
from melonnet.model.member import Member, mix_outputs
from melonnet.training.multi_target.sets import LearningTask, TargetSet, model_for


def join_models(
    task: LearningTask, sets: Sequence[TargetSet], trained: Mapping[TargetSet, Model]
) -> Model:
    """Return one model of all the task's targets. A set that wasn't trained stays as it was."""
    target, rows, _, earlier = task
    kept = {own: model_for(earlier, own) for own in sets if earlier and own not in trained}
    parts = {own: trained.get(own) or kept[own] for own in sets}
    models, order = list(parts.values()), np.concatenate(sets).argsort()
    largest = max((parts[own] for own in sets if own in trained), key=lambda model: model.rows)
    candidates = tuple(
        replace(candidate, targets=model.target.names)
        for model in models
        for candidate in model.chosen.candidates
    )
    diverged = sum(model.chosen.diverged for model in models)
    intervals = {own: m.intervals for own, m in parts.items() if isinstance(m.intervals, Intervals)}
    if isinstance(target, Quantities):
        learned = [model.target for model in models if isinstance(model.target, Quantities)]
        target = _join_quantities(target, learned, order)
    joined = replace(
        largest,
        target=target,
        rows=rows.count,
        members=tuple(_members(parts)),
        temperature=1.0,
        chosen=replace(largest.chosen, candidates=candidates, diverged=diverged),
        intervals=IntervalsByTarget(intervals),
        baseline=_side_by_side([model.baseline for model in models], order),
        surface=_side_by_side([model.surface for model in models], order),
    )
    seen = each(lambda block: fingerprint(joined.hash_rows(block.X, block.y)), rows.blocks)
    return replace(joined, fingerprints=merge(*seen, *[earlier.fingerprints] if earlier else []))


def _members(parts: Mapping[TargetSet, Model]) -> Iterator[Member]:
    """Yield every part's members, with its temperature folded into their last layers."""
    firsts = accumulate((len(model.chosen.candidates) for model in parts.values()), initial=0)
    for (own, model), first in zip(parts.items(), firsts, strict=False):
        for member in model.members:
            member = member.divided_by(model.temperature)
            yield replace(member, targets=own, candidate=first + member.candidate)


def _join_quantities(whole: Quantities, parts: Sequence[Quantities], order: Array) -> Quantities:
    """Return the targets with the floors and the scales that their parts chose."""

    def joined(values: Callable[[Quantities], Array]) -> Array:
        return np.concatenate(list(map(values, parts)))[order]

    is_logged = joined(lambda part: part.is_logged)
    log = LogScale(
        joined(lambda part: (part.log or part).centres),
        joined(lambda part: (part.log or part).scales),
        joined(lambda part: part.log.smearing if part.log else np.ones(part.outputs)),
        linear=tuple(np.flatnonzero(~is_logged).tolist()),
    )
    floors = joined(lambda part: part.floors)
    return replace(whole, floors=floors, log=log if is_logged.any() else None)


def _side_by_side(given: Sequence[Network | None], order: Array) -> Network | None:
    """Return one network with the outputs of all, or None unless all have the same inputs."""
    networks = [network for network in given if network]
    if len(networks) < len(given) or len({net.features.tobytes() for net in networks}) > 1:
        return None
    sizes, params = [networks[0].sizes[0]], []
    for depth, layers in enumerate(zip(*(network.layers for network in networks), strict=True)):
        weights, biases = zip(*layers, strict=True)
        params += [(block_diag(*weights) if depth else np.hstack(weights)).ravel(), *biases]
        sizes.append(sum(map(len, biases)))
    joined = replace(networks[0], sizes=tuple(sizes)).with_params(np.concatenate(params))
    return mix_outputs(joined, np.eye(len(order))[:, order])
