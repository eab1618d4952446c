"""Every score, beside the baselines' and the model's own on its training rows."""

from collections.abc import Callable, Iterator

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.evaluation.scores import TITLES
from melonnet.messages import mark, tr
from melonnet.pages.blocks import Block, Grid, Section
from melonnet.pages.wording import decimal, interval, named, number, percent
from melonnet.text import prose

SPELLINGS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(["accuracy", "balanced_accuracy"], percent),
    "mape": lambda share: f"{number(100 * share)}%",
    **dict.fromkeys(["r2", "r", "auc"], decimal),
}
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
}
_MOST_TABLES = 3


def scores(assessment: Assessment) -> Section:
    measures = {measure for each in assessment.scores["network"].values() for measure in each}
    meanings = [tr(text) for measure, text in _MEANINGS.items() if measure in measures]
    meanings.append(tr("The interval allows for the luck of which rows were tested."))
    if assessment.training:
        meanings.append(
            tr("The score on training rows is the saved model's, and says nothing of new rows.")
        )
    *first, last = _grids(assessment)
    blocks: list[Block] = [*first, last._replace(footnote=prose(meanings))]
    for other in filter(assessment.differs_from, assessment.others):
        how = tr("Scored on {rows}:", rows=other.scheme.describe())
        blocks.append(prose([name_question(other.scheme), how]))
        blocks += _grids(other)
    return Section(tr("All the scores"), blocks)


def name_question(testing: ScoringScheme) -> str:
    """Introduce a test other than the leading one."""
    if testing.kind == "groups":
        return tr("For a new {group}, the score is different.", group=named(testing.group or ""))
    if testing.kind == "later":
        return tr("For later dates, the score is different.")
    if testing.kind == "last":
        return tr("For the end of the file, the score is different.")
    if testing.group:
        return tr("For a {group} already seen, the score is different.", group=named(testing.group))
    return tr("For rows in among the training rows, the score is different.")


def contender_name(assessment: Assessment, who: str) -> str:
    is_regression = assessment.target.task == "regression"
    guess = tr("Always the average") if is_regression else tr("Always the commonest")
    fitted = {"linear": tr("A linear model"), "quadratic": tr("A quadratic surface")}
    return {"network": tr("This model"), **fitted, "constant": guess}[who]


def _grids(assessment: Assessment) -> Iterator[Grid]:
    """A table for each target or, if those are many, for each measure."""
    (_, ours), *baselines = assessment.scores.items()
    beside = (
        {tr("on training rows"): assessment.training.scores["network"]}
        if assessment.training
        else {}
    )
    beside |= {contender_name(assessment, who).lower(): theirs for who, theirs in baselines}
    tables: dict[str, list[list[str]]] = {}
    for target, found in ours.items():
        for measure, (value, low, high) in found.items():
            spell, title = SPELLINGS.get(measure, number), tr(TITLES[measure])
            others = (each[target].get(measure) for each in beside.values())
            table, row = (target, title) if len(ours) <= _MOST_TABLES else (title, target)
            tables.setdefault(table, []).append(
                [row, spell(value), interval(low, high, spell)]
                + [spell(other.value) if other else "–" for other in others]
            )
    head = [tr("this model"), tr("95% interval"), *beside]
    return (Grid([title, *head], rows, (0,), open_rows=10) for title, rows in tables.items())
