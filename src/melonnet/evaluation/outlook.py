"""What score to expect for each kind of new row, where the kinds differ."""

import math
from typing import NamedTuple

import numpy as np

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.evaluation.scores import headline_measure
from melonnet.messages import option, tr
from melonnet.text import quoted

_MIN_DIFFERENCE = 0.05  # in the headline measure, for a second score to be worth reading
_MIN_ERROR_RATIO = 1.5  # or else between the shares that are unexplained, or wrong


class Expectation(NamedTuple):
    assessment: Assessment
    measure: str

    @property
    def by_target(self) -> dict[str, float]:
        return {
            name: scores[self.measure].value if self.measure in scores else math.nan
            for name, scores in self.assessment.scores["network"].items()
        }

    @property
    def score(self) -> float:
        """The mean over the targets."""
        known = [value for value in self.by_target.values() if not math.isnan(value)]
        return float(np.mean(known)) if known else math.nan

    @property
    def mean_error(self) -> float | None:
        """The mean absolute error, if there is one numeric target."""
        first, *others = self.assessment.scores["network"].values()
        return None if others or "mae" not in first else first["mae"].value

    @property
    def rows(self) -> str:
        """Words to follow "If new rows are"."""
        scheme = self.assessment.scheme
        if scheme.alternative is None:
            return _kind_of_rows(scheme)
        return tr(
            "{rows}, with {option}", rows=_kind_of_rows(scheme), option=option(*scheme.alternative)
        )

    def differs_from(self, other: "Expectation") -> bool:
        """Return whether the scores differ by more than chance, and enough for some target."""
        scores = np.array([list(each.by_target.values()) for each in (self, other)])
        better, worse = np.sort(scores if self.measure == "cost" else 1 - scores, axis=0)
        matters = (worse - better >= _MIN_DIFFERENCE) | (worse >= _MIN_ERROR_RATIO * better)
        return bool(matters.any()) and self.assessment.differs_from(other.assessment)


def expectations(assessment: Assessment) -> list[Expectation]:
    """Return the leading score, and then each other one that is worth reading.

    A score with a column's role reversed is always among them, beside the one that it would change.
    """
    measure = headline_measure(assessment.target, assessment.parts[0].model.has_probabilities)
    leading, *others = (Expectation(each, measure) for each in (assessment, *assessment.others))
    compared = {each.scheme.kind for each in assessment.others if each.scheme.alternative}
    shown = (e for e in others if e.assessment.scheme.kind in compared or e.differs_from(leading))
    return [leading, *shown]


def _kind_of_rows(scheme: ScoringScheme) -> str:
    group, time = quoted(scheme.group), quoted(scheme.time)
    if scheme.kind == "groups":
        return tr("of a new {group}", group=group)
    if scheme.kind == "later":
        return tr("later than the last {time}", time=time)
    if scheme.kind == "last":
        return tr("the next in the file's order, as in a log")
    if scheme.counter:
        return tr("numbered in {name} as these were", name=quoted(scheme.counter))
    if scheme.group and scheme.time:
        return tr("of a known {group}, within the range of {time}", group=group, time=time)
    if scheme.group:
        return tr("of a known {group}", group=group)
    if scheme.time:
        return tr("within the range of {time}", time=time)
    return tr("like a random row of this table")
