"""Each tested row beside its prediction, for a paper's figures."""

import numpy as np
import pandas as pd

from melonnet.evaluation.assess import Assessment
from melonnet.tables.read import Table
from melonnet.workflow.predicting import beside, predicted_columns


def scored_rows(assessment: Assessment, table: Table) -> pd.DataFrame:
    """Return the tested rows of `table` with their predictions; of a stream, only its inputs."""
    data, predictions, target = (
        assessment.data,
        assessment.predictions["network"],
        assessment.target,
    )
    added = predicted_columns(assessment.parts[0].model, predictions)
    if target.task == "regression":
        errors = predictions - assessment.truth
        added |= {f"error_{name}": errors[:, j] for j, name in enumerate(target.names)}
    if table.sampled_from:
        cells = pd.concat([each.reset_index(drop=True) for each in (data.X, data.y)], axis=1)
    else:
        cells = table.cells.loc[data.X.index]
        added["row"] = table.rows[table.cells.index.get_indexer(cells.index)]
    added["fold"] = np.zeros(len(cells), int)
    for fold, part in enumerate(assessment.parts, 1):
        added["fold"][part.rows] = fold
    return beside(cells, added)
