"""Every score, beside the baselines' and the model's own on its training rows."""

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.outlook import expectations
from melonnet.messages import mark, tr
from melonnet.pages.blocks import Block, Section
from melonnet.pages.scores import score_grids
from melonnet.text import prose

_MEANINGS = {
    "r2": mark(
        "R² is the share of the variation that is explained: 1 is perfect, and 0 is no better "
        "than the average. RMSE and mean absolute error are in the target's units; RMSE makes more "
        "of large errors."
    ),
    "r": mark("R is the correlation of predicted with actual."),
    "mape": mark("MAPE is the mean error as a share of the actual value."),
    "bias": mark("Bias is the mean of predicted minus actual."),
    "balanced_accuracy": mark("Balanced accuracy counts each class equally, however rare."),
    "auc": mark("ROC AUC is how often a row of the class is ranked above one that isn't."),
    "log_loss": mark("Log loss judges the probabilities, and lower is better."),
    "cost": mark("Cost per row is the total cost of the classes missed, over the number of rows."),
}


def scores(assessment: Assessment) -> Section:
    measures = {measure for each in assessment.scores["network"].values() for measure in each}
    meanings = [tr(text) for measure, text in _MEANINGS.items() if measure in measures]
    meanings.append(tr("The interval allows for the luck of which rows were tested."))
    if assessment.training:
        meanings.append(
            tr("The score on training rows is the saved model's, and says nothing of new rows.")
        )
    *first, last = score_grids(assessment)
    blocks: list[Block] = [*first, last._replace(footnote=prose(meanings))]
    for other in expectations(assessment)[1:]:
        method = other.assessment.scheme.describe()
        blocks.append(tr("For new rows {kind}, scored on {rows}:", kind=other.rows, rows=method))
        blocks += score_grids(other.assessment)
    return Section(tr("All the scores"), blocks)
