"""Scores beside their baselines: as tables for a terminal or a page, and as plain data."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import pandas as pd

from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.decisions import thresholds
from melonnet.evaluation.outlook import expectations
from melonnet.evaluation.scores import TITLES, Score
from melonnet.messages import option, tr
from melonnet.pages.blocks import Block, Grid
from melonnet.pages.decisions import threshold_blocks
from melonnet.pages.wording import decimal, interval, number, percent
from melonnet.text import commas, quoted

SPELLINGS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(["accuracy", "balanced_accuracy"], percent),
    "mape": lambda share: f"{number(100 * share)}%",
    **dict.fromkeys(["r2", "r", "auc"], decimal),
}
_MAIN_MEASURES = ("r2", "rmse", "mae", "accuracy", "balanced_accuracy", "auc", "cost")
_MOST_TABLES = 3


def score_blocks(assessment: Assessment, is_brief: bool = False) -> Iterator[Block]:
    """Lay out the scores for a terminal. If brief, only the main measures are shown."""
    measures = _MAIN_MEASURES if is_brief else TITLES
    yield tr("Scored on {rows}:", rows=assessment.scheme.describe())
    yield from score_grids(assessment, measures, with_training=not is_brief)
    if min((counts := assessment.rows_by_target).values()) < len(assessment.truth):
        each = (
            tr("{count:,} for {name}", count=n, name=quoted(name)) for name, n in counts.items()
        )
        yield tr("Each target is scored on the rows that have it: {counts}.", counts=commas(each))
    if assessment.has_many_repeats or (assessment.repeats and assessment.scheme.kind == "given"):
        counts = {"repeats": assessment.repeats, "rows": len(assessment.truth)}
        yield tr(
            "{repeats:,} of these {rows:,} rows repeat a training row, in the columns used.",
            **counts,
        )
    yield from outlook_grid(assessment)
    yield from threshold_blocks(assessment)
    yield from assessment.cautions


def outlook_grid(assessment: Assessment) -> Iterator[Grid]:
    """Yield one table of what to expect for each kind of new row, if the kinds differ."""
    expected = expectations(assessment)
    if len(expected) < 2:
        return
    measure, has_errors = expected[0].measure, expected[0].mean_error is not None
    spell = SPELLINGS.get(measure, number)
    title, targets = tr(TITLES[measure]), list(expected[0].by_target)
    if 1 < len(targets) <= _MOST_TABLES:
        titles = [tr("{measure} of {name}", measure=title, name=quoted(name)) for name in targets]
        scores = [[each.by_target[name] for name in targets] for each in expected]
    else:
        titles = [title if len(targets) == 1 else tr("mean {measure}", measure=title)]
        scores = [[each.score] for each in expected]
    head = [tr("If new rows are"), tr("expect {measure}", measure=titles[0]), *titles[1:]]
    rows = [
        [each.rows, *map(spell, own), *[number(each.mean_error or 0)] * has_errors]
        for each, own in zip(expected, scores, strict=True)
    ]
    footnote = ""
    if any(each.assessment.scheme.kind == "last" for each in expected[1:]):
        ordered = option("split", "ordered")
        footnote = tr("For a log, {ordered} gives intervals that suit later rows.", ordered=ordered)
    yield Grid(head + [tr(TITLES["mae"])] * has_errors, rows, (0,), footnote=footnote)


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


def contender_name(assessment: Assessment, who: str) -> str:
    is_regression = assessment.target.task == "regression"
    guess = tr("Always the average") if is_regression else tr("Always the commonest")
    if isinstance(assessment.target, Classes) and assessment.target.costs:
        guess = tr("Always one answer")
    fitted = {"linear": tr("A linear model"), "quadratic": tr("A quadratic surface")}
    return {"network": tr("This model"), **fitted, "constant": guess}[who]


def scores_as_json(assessment: Assessment) -> dict[str, Any]:
    scores, scheme = assessment.scores, assessment.scheme
    return {
        "method": scheme.describe(),
        "split": scheme.kind,
        "column": scheme.column,
        "option": scheme.alternative and dict([scheme.alternative]),
        "rows": len(assessment.truth),
        "rows_by_target": assessment.rows_by_target,
        "repeated_rows": assessment.repeats,
        "thresholds": [each._asdict() for each in thresholds(assessment)],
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
