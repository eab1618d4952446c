"""The estimators' `score` where scikit-learn's won't do: for partitions, and targets with gaps."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import totals
from melonnet.encoding.targets import Quantities, as_target_array
from melonnet.errors import MelonError
from melonnet.estimators.partitioned import partitions_to_score
from melonnet.messages import tr
from melonnet.training.columns import without_coded_rows
from melonnet.training.data import Dataset


def has_gaps(y: Any) -> bool:
    """Return whether there are several targets, and some row lacks one."""
    values = as_target_array(y)[0]
    return values.shape[1] > 1 and bool(pd.isna(values).any())


def score_in_blocks(estimator: Any, data: Dataset) -> float:
    """Return the accuracy or the mean R², each target counting only the rows that have it."""
    target = estimator._model.target
    is_regression = isinstance(target, Quantities)

    def sums(block: Dataset) -> Array:
        """Return the weighted sums from which the score follows, with a column for each target."""
        weight = np.ones(block.count) if block.weight is None else block.weight
        y_pred = estimator.predict(block.X).reshape(block.count, -1)
        if is_regression:
            y_true = target.truth(block.y)
            centred = y_true - target.means  # or a large mean would swamp the variance
            terms = [~np.isnan(y_true), (y_true - y_pred) ** 2, centred, centred**2]
            return np.asarray(weight @ np.nan_to_num(terms))
        y_true = target.truth(block.y) if target.multilabel else as_target_array(block.y)[0]
        gaps = pd.isna(y_true)
        weight = weight * ~gaps.all(axis=1)
        return np.array([[weight.sum()], [weight @ (gaps | (y_pred == y_true)).all(axis=1)]])

    def partition_sums(blocks: Iterable[Dataset]) -> list[Any]:
        labelled = (without_coded_rows(b, target.missing if is_regression else ()) for b in blocks)
        return [sum(sums(block) for block in labelled if block.count)]

    with partitions_to_score(data) as partitions:
        (found,) = totals(partition_sums, partitions)
    if not np.any(found):
        raise MelonError(tr("There are no rows to score."))
    weight, *others = found[:, found[0] > 0]
    if not is_regression:
        return float(others[0][0] / weight[0])
    errors, first, second = others
    spread = second - first**2 / weight
    return float(np.where(spread > 0, 1 - errors / spread.clip(1e-300), errors == 0).mean())
