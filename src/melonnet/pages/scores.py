"""Scores beside their baselines: as tables for a terminal or a page, and as plain data."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import pandas as pd

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.evaluation.scores import TITLES, Score
from melonnet.messages import tr
from melonnet.pages.blocks import Block, Grid
from melonnet.pages.wording import decimal, interval, named, number, percent
from melonnet.text import prose

SPELLINGS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(["accuracy", "balanced_accuracy"], percent),
    "mape": lambda share: f"{number(100 * share)}%",
    **dict.fromkeys(["r2", "r", "auc"], decimal),
}
_MAIN_MEASURES = ("r2", "rmse", "mae", "accuracy", "balanced_accuracy", "auc")
_MOST_TABLES = 3


def score_blocks(assessment: Assessment, is_brief: bool = False) -> Iterator[Block]:
    """Lay out the scores for a terminal. If brief, only the main measures are shown."""
    measures = _MAIN_MEASURES if is_brief else TITLES
    yield tr("Scored on {rows}:", rows=assessment.scheme.describe())
    yield from score_grids(assessment, measures, with_training=not is_brief)
    if assessment.repeats:
        counts = {"repeats": assessment.repeats, "rows": len(assessment.truth)}
        yield tr("{repeats:,} of these {rows:,} rows repeat a training row.", **counts)
    for other in filter(assessment.differs_from, assessment.others):
        yield introduce(other.scheme)
        yield from score_grids(other, ("r2", "accuracy") if is_brief else measures)
    yield from assessment.cautions


def score_grids(
    assessment: Assessment, measures: Collection[str] = TITLES, with_training: bool = True
) -> Iterator[Grid]:
    """Make a table for each target or, if those are many, for each measure."""
    (_, ours), *baselines = assessment.scores.items()
    beside = {contender_name(assessment, who).lower(): theirs for who, theirs in baselines}
    if with_training and assessment.training:
        beside = {tr("on training rows"): assessment.training.scores["network"], **beside}
    tables: dict[str, list[list[str]]] = {}
    for target, found in ours.items():
        for measure in (each for each in found if each in measures):
            spell, title = SPELLINGS.get(measure, number), tr(TITLES[measure])
            value, low, high = found[measure]
            others = (each[target].get(measure, Score(float("nan"))) for each in beside.values())
            table, row = (target, title) if len(ours) <= _MOST_TABLES else (title, target)
            cells = [row, spell(value), interval(low, high, spell)]
            tables.setdefault(table, []).append([*cells, *(spell(each.value) for each in others)])
    head = [tr("this model"), tr("95% interval"), *beside]
    return (Grid([title, *head], rows, (0,), open_rows=10) for title, rows in tables.items())


def introduce(scheme: ScoringScheme) -> str:
    """Introduce the table of a test other than the leading one."""
    return prose([name_question(scheme), tr("Scored on {rows}:", rows=scheme.describe())])


def name_question(scheme: ScoringScheme) -> str:
    """Say which kind of new row a test other than the leading one is about."""
    if scheme.kind == "groups":
        return tr("For a new {group}, the score is different.", group=named(scheme.group or ""))
    if scheme.kind == "later":
        return tr("For later dates, the score is different.")
    if scheme.kind == "last":
        return tr("For the end of the file, the score is different.")
    if scheme.group:
        return tr("For a {group} already seen, the score is different.", group=named(scheme.group))
    return tr("For rows in among the training rows, the score is different.")


def contender_name(assessment: Assessment, who: str) -> str:
    is_regression = assessment.target.task == "regression"
    guess = tr("Always the average") if is_regression else tr("Always the commonest")
    fitted = {"linear": tr("A linear model"), "quadratic": tr("A quadratic surface")}
    return {"network": tr("This model"), **fitted, "constant": guess}[who]


def scores_as_json(assessment: Assessment) -> dict[str, Any]:
    scores, scheme = assessment.scores, assessment.scheme
    return {
        "method": scheme.describe(),
        "split": scheme.kind,
        "column": scheme.column,
        "rows": len(assessment.truth),
        "repeated_rows": assessment.repeats,
        "scores": {
            target: {
                measure: score._asdict()
                | {who: scores[who][target][measure].value for who in scores if who != "network"}
                for measure, score in ours.items()
            }
            for target, ours in scores["network"].items()
        },
    }


def scores_as_frame(assessment: Assessment) -> pd.DataFrame:
    """Make a frame with a row for each target and measure."""
    by_target = scores_as_json(assessment)["scores"].items()
    rows = {(target, measure): row for target, each in by_target for measure, row in each.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["target", "measure"])
