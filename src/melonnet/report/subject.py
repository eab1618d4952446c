"""Check the estimator, rows and column names that a user passes to a report or a figure."""

from collections.abc import Sequence
from typing import Any

from melonnet.encoding.frames import as_tabular
from melonnet.errors import MelonError
from melonnet.evaluation.assess import Assessment, evaluate
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.text import listed, quoted
from melonnet.training.data import Dataset


def model_of(estimator: Any) -> Model:
    """Return a fitted estimator's model, and refuse anything else."""
    model = getattr(estimator, "model_", None)
    if not isinstance(model, Model):
        sentence = mark(
            "Reports and their figures need one of MelonNet's MLPClassifier, MLPRegressor and "
            "Perceptron, already fitted; this {kind} is not."
        )
        raise MelonError(tr(sentence, kind=type(estimator).__name__))
    return model


def assess(estimator: Any, X: Any, y: Any) -> Assessment:
    """Predict the rows `X` with a fitted estimator, and score the predictions against `y`."""
    model, table = model_of(estimator), as_tabular(X)
    return evaluate(model, Dataset(table, y))


def position_of(wanted: str | int, names: Sequence[str], *, is_column: bool = False) -> int:
    """Find a column or a target by its name, or by its position from 0."""
    if wanted in names:
        return names.index(wanted)
    if not isinstance(wanted, str) and wanted in range(len(names)):
        return wanted
    sentence = mark("The model has no target {name}. It has {names}.")
    if is_column:
        sentence = mark("The model has no column {name}. It has {names}.")
    raise MelonError(tr(sentence, name=quoted(wanted), names=listed(names)))
