"""The report's headline where accuracy would mislead: for a rare class, or for unequal costs."""

from collections.abc import Iterator

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.decisions import advantage
from melonnet.messages import mark, tr
from melonnet.pages.decisions import flagged_class
from melonnet.pages.wording import number, percent

_STANDINGS = {
    ("auc", "constant"): (
        mark("That is clearly better than chance, which would get half."),
        mark("These rows can't tell that from chance."),
        mark("That is clearly worse than chance."),
    ),
    ("cost", "constant"): (
        mark("That is clearly cheaper than always giving the best single answer, at {theirs}."),
        mark("These rows can't tell that from always giving the best single answer, at {theirs}."),
        mark("Always giving the best single answer is clearly cheaper, at {theirs}."),
    ),
    ("any", "linear"): (
        mark("It is clearly better than a linear model."),
        mark("These rows can't tell it apart from a linear model."),
        mark("It is clearly worse than a linear model."),
    ),
}


def ranking_and_costs(assessment: Assessment, rows: str) -> Iterator[str]:
    """Say how well the model ranks the `rows`, if that leads, and what its decisions cost."""
    (scores,) = assessment.scores["network"].values()
    leading = next(iter(scores))
    if leading == "auc":
        yield tr(
            "On {rows}, the model ranks a row of {name} above another row {share} of the time.",
            rows=rows,
            name=flagged_class(assessment),
            share=percent(scores["auc"].value),
        )
    else:
        cost = number(scores["cost"].value)
        yield tr("On {rows}, the model's mistakes cost {cost} a row.", rows=rows, cost=cost)
    yield _standing(assessment, leading, "constant")
    if "linear" in assessment.predictions:
        yield _standing(assessment, leading, "linear")
    if leading == "auc" and "cost" in scores:
        yield tr("Its mistakes cost {cost} a row.", cost=number(scores["cost"].value))
        yield _standing(assessment, "cost", "constant")


def _standing(assessment: Assessment, measure: str, baseline: str) -> str:
    (ours,), (theirs,) = (assessment.scores[who].values() for who in ("network", baseline))
    _, low, high = advantage(assessment, measure, baseline)
    if (measure, baseline) == ("auc", "constant"):  # this interval allows for a few rows' luck
        low, high = ours["auc"].low - 0.5, ours["auc"].high - 0.5
    better, level, worse = _STANDINGS.get((measure, baseline), _STANDINGS["any", "linear"])
    sentence = better if low > 0 else worse if high < 0 else level
    return tr(sentence, theirs=number(theirs[measure].value))
