"""Whether a regression's prediction intervals hold the tested rows."""

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.frames import take_rows
from melonnet.errors import MelonError
from melonnet.evaluation.assess import Assessment

COVERAGE = 0.9


def row_intervals(assessment: Assessment) -> Array | None:
    """Return each tested row's bounds by the model that never saw it, as (2, rows, targets); or
    None."""
    bounds = np.empty((2, *assessment.truth.shape))
    for model, rows in assessment.parts:
        try:
            model.offsets(COVERAGE)
        except MelonError:  # it is a classifier, or had too few rows
            return None
        channels = model.encode(take_rows(assessment.data.X, rows))[0]
        bounds[:, rows] = model.interval(
            channels, assessment.predictions["network"][rows], COVERAGE
        )
    return bounds
