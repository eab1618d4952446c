"""Scores and models, laid out for a terminal or as JSON."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.cli.console import note, show, show_table
from melonnet.evaluation.assess import MIN_ROWS_TO_SCORE, Assessment
from melonnet.evaluation.scores import TITLES, Score
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.model.summary import (
    column_rows,
    describe_networks,
    describe_target,
    describe_training,
    spell,
    summarise,
)
from melonnet.tables.read import Table
from melonnet.text import commas

if TYPE_CHECKING:
    from melonnet.workflow.fitting.study import Study
    from melonnet.workflow.problem import Problem

_MOST_COLUMNS = 40
_BASELINES = {
    "linear": mark("linear"),
    "quadratic": mark("quadratic"),
    "constant": mark("constant"),
}
_UNKNOWN = Score(math.nan)


def show_study(problem: "Problem", study: "Study", out: Path) -> None:
    table, model = problem.table, study.model
    facts = commas(tr("{name} {fact}", name=name, fact=fact) for name, fact in table.described)
    rows = table.sampled_from or len(table.frame)
    show(tr("Read {file}: {rows:,} rows; {facts}.", file=table.name, rows=rows, facts=facts))
    why = problem.why.describe()
    show(tr("The task is {task}, because {why}.", task=describe_target(model), why=why))
    if problem.unlabelled:
        show(
            ntr(
                "Left out {count:,} row with a blank target; predict fills it in.",
                "Left out {count:,} rows with a blank target; predict fills them in.",
                problem.unlabelled,
            )
        )
    show()
    show_columns(model)
    show()
    if study.assessment is None:
        show(
            tr(
                "Can't score the model: with fewer than {rows} rows, none can be held out.",
                rows=MIN_ROWS_TO_SCORE,
            )
        )
    else:
        show_scores(study.assessment)
    show()
    show(tr("Saved {file}, trained on all {rows:,} labelled rows:", file=out, rows=model.rows))
    show_networks(model)


def study_as_json(problem: "Problem", study: "Study", out: Path) -> dict[str, Any]:
    from melonnet.evaluation.influence import measure_influence

    model, test, _ = study
    return {
        **summarise(model),
        "model": str(out),
        "unlabelled_rows": problem.unlabelled,
        **({"separable": model.step.separable} if model.step else {}),
        "group": problem.source.group,
        "time": problem.source.time,
        "test": test and scores_as_json(test),
        "other_tests": [scores_as_json(other) for other in test.others] if test else [],
        "training": test and test.training and scores_as_json(test.training),
        "cautions": test.cautions if test else [],
        **(measure_influence(model, test).as_json() if test else {}),
    }


def write_report(model: Model, assessment: Assessment | None, path: Path, table: Table) -> None:
    from melonnet.pages.page import write_page
    from melonnet.report import render_report

    write_page(path, render_report(model, assessment, table))
    note(tr("Wrote the report to {file}.", file=path))


def write_scored(assessment: Assessment | None, path: Path, table: Table) -> None:
    from melonnet.tables.write import write_blocks
    from melonnet.workflow.scored_rows import scored_rows

    if assessment is None:
        note(tr("No rows were tested, so {file} isn't written.", file=path))
    else:
        write_blocks([scored_rows(assessment, table)], path)
        note(tr("Wrote the tested rows to {file}.", file=path))


def show_columns(model: Model, everything: bool = False) -> None:
    head, rows, left_out = column_rows(model)
    if len(rows) > _MOST_COLUMNS and not everything:
        more = tr("and {count:,} more", count=len(rows) - 10)
        rows[10:] = [[more, "", "", tr("melonnet inspect MODEL lists them")]]
    show_table([head, *rows, *left_out])


def show_networks(model: Model) -> None:
    for line in [*describe_networks(model), *describe_training(model)]:
        show(f"  {line}")


def show_scores(assessment: Assessment) -> None:
    scores, training = assessment.scores, assessment.training
    beside = {tr(_BASELINES[who]): scores[who] for who in scores if who != "network"}
    beside |= {tr("on training rows"): training.scores["network"]} if training else {}
    show(tr("Scored on {rows}:", rows=assessment.scheme.describe()))
    for target, ours in scores["network"].items():
        rows = [
            [target if len(scores["network"]) > 1 else "", "MelonNet", tr("95% interval"), *beside]
        ]
        for measure, score in ours.items():
            value, low, high = (_figure(measure, each) for each in score)
            interval = "" if math.isnan(score.low) else tr("{low} to {high}", low=low, high=high)
            others = (each[target].get(measure, _UNKNOWN).value for each in beside.values())
            rows.append(
                [tr(TITLES[measure]), value, interval, *(_figure(measure, v) for v in others)]
            )
        show_table(rows)
    counts = {"repeats": assessment.repeats, "rows": len(assessment.truth)}
    show("  " + tr("{repeats:,} of these {rows:,} rows repeat a training row.", **counts))
    for other in filter(assessment.differs_from, assessment.others):
        show()
        show(
            tr(
                "Another question, with another score. Scored on {rows}:",
                rows=other.scheme.describe(),
            )
        )
        show_table(
            [
                [target, *(f"{tr(TITLES[m])} {_figure(m, ours[m].value)}" for m in list(ours)[:3])]
                for target, ours in other.scores["network"].items()
            ]
        )
    for caution in assessment.cautions:
        show()
        show(caution)


def scores_as_json(assessment: Assessment) -> dict[str, Any]:
    scores, testing = assessment.scores, assessment.scheme
    return {
        "method": testing.describe(),
        "split": testing.kind,
        "column": testing.column,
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


def _figure(measure: str, value: float) -> str:
    if measure == "mape" and not math.isnan(value):
        return f"{spell(100 * value, 3)}%"
    # A constant's R² is 0 but for rounding, which would show as 6.284e-18.
    return spell(round(value, 12) if measure == "r2" else value)
