"""What acting on a classifier's probabilities comes to, where one class is far the commonest."""

from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scores import Score, auc_influences, costs_of, dominant_class, mean_of

_COSTS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # of a miss, where a false alarm costs 1
_MOST_THRESHOLDS, _NEARLY_ALL = 7, 0.95


class Threshold(NamedTuple):
    """What happens if every row whose probability is above a threshold is flagged."""

    threshold: float
    cost: float  # of a miss, for which this threshold is the best
    flagged: int
    caught: int
    missed: int
    falsely_accused: int
    is_in_use: bool  # whether this is the model's own rule


def usual_class(assessment: Assessment) -> int | None:
    """Return the class that goes unflagged: the dominant one, or the cheaper of two to miss."""
    target = assessment.target
    if not (isinstance(target, Classes) and assessment.parts[0].model.has_probabilities):
        return None
    if (dominant := dominant_class(target)) is not None:
        return dominant
    return int(np.argmin(target.costs)) if target.costs and target.task == "binary" else None


def thresholds(assessment: Assessment) -> list[Threshold]:
    """Return a few falling thresholds on the probability of not being of the usual class."""
    target, usual = assessment.target, usual_class(assessment)
    if usual is None or not isinstance(target, Classes):
        return []
    is_rare, chance = _against_the_rest(assessment, usual, "network")
    own = None
    if target.task == "binary":
        own = target.costs[1 - usual] / target.costs[usual] if target.costs else 1

    def at(cost: float) -> Threshold:
        is_flagged = chance * cost > 1 - chance
        flagged, caught = int(is_flagged.sum()), int((is_flagged & is_rare).sum())
        missed = int(is_rare.sum()) - caught
        return Threshold(
            1 / (1 + cost), cost, flagged, caught, missed, flagged - caught, cost == own
        )

    found = [at(_COSTS[0])]
    for each in map(at, _COSTS[1:]):
        is_finished = found[-1].caught >= _NEARLY_ALL * is_rare.sum()
        if not is_finished and found[-1].flagged < each.flagged < len(chance):
            found.append(each)
    kept = {each.cost: each for each in (*found[:_MOST_THRESHOLDS], *([at(own)] if own else []))}
    return [kept[cost] for cost in sorted(kept)]


def advantage(assessment: Assessment, measure: str, baseline: str) -> Score:
    """Return by how much the model beats a baseline on the same rows, in "auc" or "cost"."""
    target = assessment.target
    assert isinstance(target, Classes)

    def merits(who: str) -> Array:
        """Return a number for each row, whose mean is the score; higher is better."""
        if measure == "cost":
            return -costs_of(target, assessment.truth[:, 0], assessment.predictions[who])
        usual = int(target.shares.argmax())
        auc, influences = auc_influences(*_against_the_rest(assessment, usual, who))
        return np.asarray(auc + len(influences) * influences)

    return mean_of(merits("network") - merits(baseline), assessment.clusters)


def _against_the_rest(assessment: Assessment, usual: int, who: str) -> tuple[Array, Array]:
    """Return which rows aren't of the usual class, and each row's predicted probability of that."""
    others = np.delete(assessment.predictions[who], usual, axis=1)
    return assessment.truth[:, 0] != usual, others.sum(axis=1)
