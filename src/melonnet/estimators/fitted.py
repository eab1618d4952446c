"""What every estimator offers once it is fitted, and what the classifiers add."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d

from melonnet.arrays import Array
from melonnet.encoding.frames import as_tabular
from melonnet.encoding.targets import Classes, as_target_array
from melonnet.errors import DataWarning, MelonError
from melonnet.estimators.partitioned import (
    by_partition,
    columns_named,
    is_partitioned,
)
from melonnet.estimators.scoring import has_gaps, score_in_blocks
from melonnet.files import PathLike
from melonnet.messages import mark, tr
from melonnet.model.file.pickling import from_plain, to_plain
from melonnet.model.file.storage import save_model
from melonnet.model.fitted import Model
from melonnet.text import prose
from melonnet.training.data import Dataset

_MAX_ROWS_IN_FLOAT64 = 64
_UNFITTED = mark("This {kind} isn't fitted. Call fit.")
_SAME_CLASSES = mark("classes must stay {classes}, as they first were.")
_CONTINUOUS = mark("Unknown label type: y holds continuous numbers, not classes. Use MLPRegressor.")


class ModelEstimator(BaseEstimator):  # type: ignore[misc]
    model_: Model

    def predict(self, X: Any) -> Any:
        """Predict each row. Columns are matched by name, if both they and those in training have
        one.

        One row may be a dict of its cells. A Dask DataFrame gives a lazy Series, or a DataFrame for
        several targets.
        """
        if is_partitioned(X):
            target = self._model.target
            kind = target.labels.dtype if isinstance(target, Classes) else float
            return by_partition(
                self, "predict", X, columns_named(target.names, kind).squeeze(axis=1)
            )
        model, channels = self._encode(X)
        return model.target.predictions(model.predict_encoded(channels))

    def save(self, path: PathLike) -> None:
        """Write one file that `melonnet.load` and the command line can open."""
        save_model(self._model, path)

    @property
    def n_features_in_(self) -> int:
        return len(self._model.encoder.columns)

    @property
    def feature_names_in_(self) -> Array:
        if not self._model.encoder.named:
            raise AttributeError(tr("The training table's columns had no names."))
        return np.array(self._model.encoder.names, object)

    @property
    def n_iter_(self) -> int:
        return self._model.main_member.history.epochs

    @property
    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(tr(_UNFITTED, kind=type(self).__name__)) from None

    def _encode(self, X: Any) -> tuple[Model, Array]:
        """Return the model to predict these rows with, and their channels. Warn of unusual
        cells."""
        if (channels := self._model.encoder.usual_row(X)) is not None:
            self._model.warn_of_unusual(channels, (), stacklevel=3)
            return self._model.in_float64(), channels
        table = as_tabular(X)
        # An optimiser nudges a row or a few, by less than float32 can show.
        model = self._model.in_float64() if len(table) <= _MAX_ROWS_IN_FLOAT64 else self._model
        return model, model.channels(table)

    def _check_target(self, y: Any) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"model_": to_plain(self.model_)} if "model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self.model_ = from_plain(state["model_"])


class Classifier(ClassifierMixin, ModelEstimator):  # type: ignore[misc]
    @property
    def classes_(self) -> Array:
        return self._classes.labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose class is predicted correctly."""
        if is_partitioned(X) or (self._classes.multilabel and has_gaps(y)):
            return score_in_blocks(self, Dataset(X, y, sample_weight))
        return float(super().score(X, y, sample_weight))

    @property
    def _classes(self) -> Classes:
        target = self._model.target
        assert isinstance(target, Classes)
        return target

    def _check_target(self, y: Any) -> None:
        values = as_target_array(y)[0]
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            column_or_1d(values, warn=True)  # as scikit-learn's classifiers do
        if values.dtype.kind == "f" and (np.isinf(values) | (np.floor(values) < values)).any():
            raise MelonError(tr(_CONTINUOUS))

    def _listed_classes(self, y: Any, classes: Any) -> Classes | None:
        """Return the classes that `partial_fit` was told of, which its rows may lack."""
        known = None if classes is None else Classes.learn(y, classes)
        if known and hasattr(self, "model_") and not np.array_equal(known.labels, self.classes_):
            raise MelonError(tr(_SAME_CLASSES, classes=self.classes_.tolist()))
        return known


def warn_of(notes: Iterable[str], stacklevel: int) -> None:
    """Give one warning for all of the notes. `stacklevel` counts from the caller."""
    if text := prose(notes):
        warnings.warn(text, DataWarning, stacklevel=stacklevel + 1)
