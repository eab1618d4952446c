"""`MLPClassifier` and `MLPRegressor`: back-propagation networks behind scikit-learn's protocol."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from melonnet.estimators.base import PARAMETERS, Incremental, NetworkEstimator
from melonnet.estimators.fitted import Classifier, warn_of
from melonnet.estimators.partitioned import (
    by_partition,
    columns_named,
    is_partitioned,
)
from melonnet.estimators.scoring import has_gaps, score_in_blocks
from melonnet.training.data import Dataset


class MLPClassifier(Classifier, NetworkEstimator):
    __doc__ = f"""Networks that predict classes from a raw table: numbers, text, dates and gaps.

    `y` is one column of labels, or a 0/1 matrix. That is multilabel unless every row has exactly
    one 1, and predictions come back in its shape.
    {PARAMETERS}"""

    @Incremental
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one more epoch. If the first rows lack a class, list them all in `classes`."""
        known = self._listed_classes(y, classes)
        return self._train(Dataset(X, y, sample_weight), partial=True, classes=known)

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probability of each class, in the order of `classes_`."""
        if is_partitioned(X):
            return by_partition(self, "predict_proba", X, columns_named(self._classes.class_names))
        model, channels = self._encode(X)
        return model.predict_encoded(channels)

    def predict_log_proba(self, X: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class MLPRegressor(RegressorMixin, NetworkEstimator):  # type: ignore[misc]
    __doc__ = f"""Networks that predict one number or several from a raw table, in their own units.
    {PARAMETERS}"""

    @Incremental
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch. The first call fixes how columns are scaled and coded."""
        return self._train(Dataset(X, y, sample_weight), partial=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², on the rows whose target is there and isn't a code for no value."""
        notes = [] if is_partitioned(X) else self._describe_codes([y])
        warn_of(notes, stacklevel=2)
        if notes or is_partitioned(X) or has_gaps(y):
            return score_in_blocks(self, Dataset(X, y, sample_weight))
        return float(super().score(X, y, sample_weight))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Return `(lower, upper)`, between which about that share of new rows' true values fall."""
        if is_partitioned(X):
            self._model.offsets(coverage)  # refuse now, not when the frames are computed
            names = self._model.target.names
            ends = [[f"{end}_{name}" for name in names] for end in ("lower", "upper")]
            both = by_partition(
                self, "predict_interval", X, columns_named([*ends[0], *ends[1]]), coverage
            )
            lower, upper = (both[end if len(end) > 1 else end[0]] for end in ends)
            return lower, upper
        model, channels = self._encode(X)
        lower, upper = model.interval(channels, model.predict_encoded(channels), coverage)
        return model.target.predictions(lower), model.target.predictions(upper)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
