"""What a limit on size came to: the saved model's bytes, and its score beside the default's."""

import math
from typing import Any, NamedTuple

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scores import TITLES
from melonnet.messages import mark, tr
from melonnet.pages.scores import SPELLINGS, scores_as_json
from melonnet.pages.wording import number, short
from melonnet.text import semicolons

_MOST_TARGETS = 4


class SizeComparison(NamedTuple):
    """Sizes are upper estimates of the compiled C, in bytes."""

    limit: int
    size: int
    default_size: int
    scores: Assessment | None
    default_scores: Assessment | None  # on the same rows

    def describe(self) -> str:
        if self.default_size <= self.limit:
            return tr("The limit on size cost nothing: the model fits as it is.")
        size = math.ceil(self.default_size / 1024)
        if not (self.scores and self.default_scores):
            return tr("The default model would take {size:,}k.", size=size)
        ours, theirs = self.scores.scores["network"], self.default_scores.scores["network"]
        clauses = []
        for target, scores in list(ours.items())[:_MOST_TARGETS]:
            # R² hides a large change in a small error.
            measure = "rmse" if "rmse" in scores else next(iter(scores))
            spell, title = SPELLINGS.get(measure, number), tr(TITLES[measure])
            clauses.append(
                tr(
                    "{measure} {default}, against this one's {small}",
                    measure=f"{short(target)} {title}" if len(ours) > 1 else title,
                    default=spell(theirs[target][measure].value),
                    small=spell(scores[measure].value),
                )
            )
        sentence = mark("The default model would take {size:,}k, and scores {scores}.")
        return tr(sentence, size=size, scores=semicolons(clauses))

    def as_json(self) -> dict[str, Any]:
        return {
            "limit": self.limit,
            "size": self.size,
            "default_size": self.default_size,
            "default_test": self.default_scores and scores_as_json(self.default_scores),
        }
