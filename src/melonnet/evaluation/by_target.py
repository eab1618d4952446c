"""Narrowing an assessment of several targets to the rows that have one of them."""

from dataclasses import replace

import numpy as np

from melonnet.evaluation.assess import Assessment, Part


def with_target(assessment: Assessment, position: int) -> Assessment:
    """Return the assessment of only those rows that have the target at `position`."""
    is_known = ~np.isnan(assessment.truth[:, position])
    if is_known.all():
        return assessment
    places = np.cumsum(is_known) - 1
    return replace(
        assessment,
        data=assessment.data.take(np.flatnonzero(is_known)),
        parts=tuple(Part(model, places[rows[is_known[rows]]]) for model, rows in assessment.parts),
        truth=assessment.truth[is_known],
        predictions={who: y_pred[is_known] for who, y_pred in assessment.predictions.items()},
    )
