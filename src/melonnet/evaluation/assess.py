"""Scoring a model on rows that took no part in its encoding, training or stopping."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Quantities, Target
from melonnet.encoding.unusual_cells import Unusual
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.evaluation.scores import Score, runs_of, score
from melonnet.model.fingerprints import hash_rows, share_seen
from melonnet.model.fitted import Model
from melonnet.training.data import Dataset

MIN_ROWS_TO_SCORE = 10  # to score at all
_LEAST_REPEATED = 0.05  # as a share of the tested rows
_LEAST_DIFFERENCE = 0.01  # in R² or accuracy, to be worth a second score


class Part(NamedTuple):
    """Some of the tested rows, and a model that never saw them."""

    model: Model
    rows: Array  # positions in the assessment's data


@dataclass(frozen=True, eq=False)
class Assessment:
    """Tested rows, with their true values and what the model and its baselines predicted."""

    scheme: ScoringScheme
    data: Dataset
    parts: tuple[Part, ...]
    truth: Array  # as `Target.truth` gives it
    predictions: dict[str, Array]  # by "network", "constant", and any "linear" or "quadratic"
    repeats: int  # tested rows that equal a training row, inputs and target
    unusual_cells: tuple[Unusual, ...] = ()
    others: tuple["Assessment", ...] = ()  # for other kinds of new row
    training: "Assessment | None" = None  # the saved model, on its own rows
    cautions: tuple[str, ...] = ()  # sentences on why not to take the score as it stands

    @property
    def rows_by_target(self) -> dict[str, int]:
        """How many of the tested rows have each target, under the keys of `scores`."""
        counts = (~np.isnan(self.truth)).sum(axis=0).tolist()
        return dict(zip(self.scores["network"], counts, strict=True))

    @property
    def target(self) -> Target:
        return self.parts[0].model.target

    @property
    def is_training_table(self) -> bool:
        return self.scheme.kind == "given" and self.repeats > 0.95 * len(self.truth)

    @property
    def has_many_repeats(self) -> bool:
        """Whether memorising the repeated rows would lower the error by more than its noise."""
        share = self.repeats / len(self.truth)
        return share > max(_LEAST_REPEATED, (2 / len(self.truth)) ** 0.5)

    @cached_property
    def scores(self) -> dict[str, dict[str, dict[str, Score]]]:
        """The scores by model, then by target, then by measure."""
        are_probabilities = self.parts[0].model.has_probabilities
        return {
            who: score(self.target, self.truth, predicted, self.clusters, are_probabilities)
            for who, predicted in self.predictions.items()
        }

    @cached_property
    def clusters(self) -> Array | None:
        """Each row's cluster ID, for cluster-robust standard errors; None if independent."""
        kind, groups, times = self.scheme.kind, self.data.groups, self.data.times
        if kind == "last":
            return runs_of(np.arange(len(self.truth)))
        if times is not None and (kind == "later" or (kind == "given" and groups is None)):
            return runs_of(times) if len(np.unique(times)) > 1 else None
        if groups is None and self.scheme.replicates:
            groups = hash_rows(self.parts[0].model.encode(self.data.X)[0])
        return None if groups is None else np.unique(groups, return_inverse=True)[1]

    def differs_from(self, other: "Assessment") -> bool:
        """Return whether, for some target, either main score lies outside the other's interval."""
        for name, scores in self.scores["network"].items():
            a, b = (next(iter(each.values())) for each in (scores, other.scores["network"][name]))
            agree = a.low <= b.value <= a.high and b.low <= a.value <= b.high
            if not agree and abs(a.value - b.value) > _LEAST_DIFFERENCE:
                return True
        return False


def predict_with_baselines(model: Model, channels: Array) -> dict[str, Array]:
    """Return `Assessment.predictions` for encoded rows."""
    target = model.target
    constant = target.means if isinstance(target, Quantities) else target.shares
    return {
        "network": model.predict_encoded(channels),
        **dict(model.baseline_predictions(channels)),
        "constant": np.tile(constant, (len(channels), 1)),
    }


def evaluate(model: Model, data: Dataset, file: str = "") -> Assessment:
    """Score a fitted model on rows that should be new to it."""
    data, target = data.checked(), model.target
    channels, unusual_cells = model.encode(data.X)
    predictions = predict_with_baselines(model, channels)
    repeats = round(len(channels) * share_seen(model.fingerprints, model.hash_rows(data.X, data.y)))
    parts = (Part(model, np.arange(len(channels))),)
    scheme, truth = ScoringScheme("given", len(channels), file=file), target.truth(data.y)
    unusual = tuple(model.find_unusual(channels, unusual_cells, ignore_chance=True))
    return Assessment(scheme, data, parts, truth, predictions, repeats, unusual)
