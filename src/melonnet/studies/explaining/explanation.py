"""Some rows' Shapley values, with their cells and names, and the choice of reference rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from melonnet.arrays import Array, sample_rows
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.encoding.targets import Classes
from melonnet.errors import MelonError
from melonnet.evaluation.influence import output_names
from melonnet.evaluation.scores import positive_class
from melonnet.messages import option, tr
from melonnet.model.distribution import Distribution, slice_middles
from melonnet.model.fitted import Model
from melonnet.studies.explaining.shapley import Explainer

MOST_REFERENCE_ROWS = 500
_QUICK_PREDICTIONS, _USUAL_WEIGHTS = 150_000, 150_000


@dataclass(frozen=True, eq=False)
class Explanation:
    """The outputs are the targets, or the classes' probabilities."""

    model: Model
    baseline: Array  # (outputs,): the mean prediction for the reference rows
    effects: Array  # (rows, columns, outputs)
    predicted: Array  # (rows, outputs)
    cells: pd.DataFrame  # (rows, columns), as the model reads them

    @classmethod
    def of(
        cls, explainer: Explainer, table: Tabular, channels: Array, n_jobs: int | None = None
    ) -> "Explanation":
        """Explain a table, of which `channels` are the encoded rows."""
        model = explainer.model
        cells = {c.name: cells.reset_index(drop=True) for c, cells in model.encoder.cells(table)}
        return cls(
            model,
            explainer.baseline,
            explainer.effects(channels, n_jobs),
            model.predict_encoded(channels),
            pd.DataFrame(cells),
        )

    @property
    def output_names(self) -> list[str]:
        return output_names(self.model.target)

    def predicted_class(self, row: int) -> int:
        """Return the position of the class that `predict` gives a row."""
        assert isinstance(self.model.target, Classes)
        return int(self.model.target.choose(self.predicted[[row]])[0])

    def take(self, rows: Array) -> "Explanation":
        effects, predicted = self.effects[rows], self.predicted[rows]
        return replace(self, effects=effects, predicted=predicted, cells=self.cells.iloc[rows])

    def join(self, other: "Explanation") -> "Explanation":
        return replace(
            self,
            effects=np.concatenate([self.effects, other.effects]),
            predicted=np.concatenate([self.predicted, other.predicted]),
            cells=pd.concat([self.cells, other.cells], ignore_index=True),
        )

    def to_frame(self) -> pd.DataFrame:
        """Return, for each output in turn, its baseline, each column's effect, and their sum."""
        baselines = np.broadcast_to(self.baseline, self.predicted.shape)
        values = np.hstack([baselines[:, None], self.effects, self.predicted[:, None]])
        values, names = values[:, :, tabulated_outputs(self.model)], headings(self.model)
        return pd.DataFrame(values.swapaxes(1, 2).reshape(-1, len(names)), columns=names)


def tabulated_outputs(model: Model) -> slice:
    """Return which of a model's outputs a table has: all, or the positive of two classes."""
    if model.target.task != "binary":
        return slice(None)
    positive = positive_class(model.target)
    return slice(positive, positive + 1)


def headings(model: Model) -> list[str]:
    """Return the names of the columns of `Explanation.to_frame`."""
    every, names = output_names(model.target), list[str]()
    outputs = every[tabulated_outputs(model)]
    for output in outputs:
        subject = model.target.names[0] if len(outputs) == len(model.target.names) == 1 else output
        about = f"_on_{output}" if len(every) > 1 else ""
        effects = (f"effect_{column}{about}" for column in model.encoder.names)
        names += [f"baseline_{subject}", *effects, f"predicted_{subject}"]
    return names


def reference_rows(model: Model, background: Array | None = None) -> Array:
    """Return encoded rows to compare with: those of `background`, or else invented ones."""
    if background is None:
        return _invented_rows(model)
    if not len(background):
        raise MelonError(tr("The background has no rows."))
    return _thinned(model, background, MOST_REFERENCE_ROWS)


def _thinned(model: Model, rows: Array, count: int) -> Array:
    """Return at most `count` rows, evenly spaced in order of prediction so as to keep its mean."""
    if len(rows) <= count:
        return rows
    some = rows[sample_rows(len(rows), 100 * count)]
    ranked = model.predict_encoded(some)[:, -1].argsort(kind="stable")
    return np.asarray(some[ranked[slice_middles(count, len(some))]])


def _invented_rows(model: Model) -> Array:
    if model.distribution is None and model.encoder.is_unscaled:
        raise MelonError(
            tr(
                "This model was saved without a summary of its training rows. Give some typical "
                "rows as {background}, or fit it again.",
                background=option("background"),
            )
        )
    distribution = model.distribution or Distribution.assume(model.encoder)
    return distribution.invent_rows(model.encoder).astype(model.dtype)


def explain_sample(model: Model, table: Tabular) -> Explanation:
    """Explain some rows of a table against others, roughly and in a fraction of a second."""
    pairs = _QUICK_PREDICTIONS / (2 * len(model.encoder.columns))
    pairs /= max((model.n_parameters + 300 * model.target.outputs) / _USUAL_WEIGHTS, 1)
    rows = take_rows(table, sample_rows(len(table), int(np.clip(pairs / 20, 20, 200))))
    channels = model.encode(rows)[0]
    references = _thinned(model, channels, int(np.clip(pairs / len(channels), 4, 50)))
    return Explanation.of(Explainer(model, references, budget=0), rows, channels)
