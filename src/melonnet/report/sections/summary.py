"""The top of the page: the score beside the baselines, and how far to trust it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.unusual_cells import UnlikeRows, UnusualCells
from melonnet.evaluation.assess import MIN_ROWS_TO_SCORE, Assessment
from melonnet.evaluation.probing import merits
from melonnet.evaluation.scores import TITLES, mean_of
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.pages.blocks import Block, Contender, Finding, Headline
from melonnet.pages.decisions import threshold_blocks
from melonnet.pages.scores import SPELLINGS, contender_name, outlook_grid
from melonnet.pages.wording import count_rows, named, number, percent, series
from melonnet.report.sections.decisions import ranking_and_costs
from melonnet.text import label, prose

_STANDINGS = {
    "better": mark("It is clearly better than {baseline}."),
    "level": mark("These rows can't tell it apart from {baseline}."),
    "worse": mark("It is clearly worse than {baseline}."),
}
_QUESTIONS = {
    "groups": mark("{rows} whose {column} was new to it"),
    "later": mark("the latest {rows} by {column}"),
    "last": mark("the last {rows}"),
}
_FEW_ROWS, _MOST_NAMED = 100, 3
_LOPSIDED = 0.8  # as a share of the tested rows


def summary(model: Model, assessment: Assessment | None) -> Iterator[Block]:
    if assessment is None:
        warning = mark(
            "This model has no score. With fewer than {count} rows none can be held out, so "
            "nothing here says how it will do on new ones."
        )
        yield Finding(tr(warning, count=MIN_ROWS_TO_SCORE), is_warning=True)
        return
    if assessment.is_training_table:
        warning = tr(
            "These rows are the training table, or copies of its rows, so every score on this page "
            "flatters the model. For an honest one, use rows that it has never seen."
        )
        yield Finding(warning, is_warning=True)
    yield from (Finding(caution, is_warning=True) for caution in assessment.cautions)
    if _leading_measure(assessment) in ("auc", "cost"):
        finding = prose(ranking_and_costs(assessment, _tested_rows(assessment)))
    else:
        finding = prose([_finding(assessment), *_verdict(assessment)])
    yield Headline(finding, [_contender(assessment, who) for who in assessment.predictions])
    testing = replace(assessment.scheme, file=file_name(assessment.scheme.file))
    method = [tr("Scored on {rows}.", rows=testing.describe())]
    if assessment.parts[0].model is not model:
        method += [tr("Each was predicted by a twin of the saved model, trained without that row.")]
    yield prose([*method, *_caveats(assessment)])
    yield from outlook_grid(assessment)
    yield from threshold_blocks(assessment)


def file_name(path: str) -> str:
    """A page gets forwarded, so it names no folder. A Windows path splits at either slash."""
    return PureWindowsPath(path).name


def headline_score(assessment: Assessment) -> tuple[str, str]:
    """The measure that leads, and the model's figure in it."""
    measure = _leading_measure(assessment)
    return measure, SPELLINGS.get(measure, number)(_mean_score(assessment, "network", measure))


def _leading_measure(assessment: Assessment) -> str:
    first, *_ = assessment.scores["network"].values()
    return next(iter(first))


def _mean_score(assessment: Assessment, who: str, measure: str) -> float:
    """Over the targets that have one."""
    values = [each[measure].value for each in assessment.scores[who].values()]
    known = [value for value in values if not math.isnan(value)]
    return float(np.mean(known)) if known else math.nan


def _contender(assessment: Assessment, who: str) -> Contender:
    measure = _leading_measure(assessment)
    spell, value = SPELLINGS.get(measure, number), _mean_score(assessment, who, measure)
    first, *others = (each[measure] for each in assessment.scores[who].values())
    detail = tr(TITLES[measure])
    if others:
        detail = tr("mean {measure} of {count:,} targets", measure=detail, count=len(others) + 1)
    elif measure == "r2":
        detail = tr("R²; off by {mae} on average", mae=number(_mean_score(assessment, who, "mae")))
    elif who == "network":
        ends = {"low": spell(first.low), "high": spell(first.high)}
        detail = tr("{measure}, likely {low} to {high}", measure=detail, **ends)
    # A cost's bar is the share of a constant answer's cost that is saved.
    merit = (
        value
        if measure != "cost"
        else 1 - value / (_mean_score(assessment, "constant", measure) or 1)
    )
    share = float(np.clip(np.nan_to_num(merit), 0, 1))
    return Contender(contender_name(assessment, who), spell(value), detail, share)


def _tested_rows(assessment: Assessment) -> str:
    testing, words = assessment.scheme, mark("{rows} that it never saw")
    if assessment.is_training_table:
        words = mark("{rows} that it was trained on")
    elif testing.kind in _QUESTIONS:
        words = _QUESTIONS[testing.kind]
    elif assessment.repeats:
        words = mark("the {rows} tested")
    return tr(words, rows=count_rows(len(assessment.truth)), column=named(testing.column or ""))


def _finding(assessment: Assessment) -> str:
    rows, names = _tested_rows(assessment), assessment.target.names
    scores = assessment.scores["network"].values()
    if assessment.target.task != "regression":
        sentence = mark("On {rows}, the model is right {share} of the time.")
        if len(scores) > 1:
            sentence = mark("On {rows}, the model answers each label rightly {share} of the time.")
        return tr(
            sentence, rows=rows, share=percent(_mean_score(assessment, "network", "accuracy"))
        )
    r2, errors = _mean_score(assessment, "network", "r2"), [number(s["mae"].value) for s in scores]
    if len(names) > 1:
        pairs = zip(errors, names, strict=True)
        errors = [tr("{mae} for {name}", mae=mae, name=label(name, 40)) for mae, name in pairs]
    sentence = mark(
        "On {rows}, the model explains {share} of the variation, and is off on average by {errors}."
    )
    if len(names) > _MOST_NAMED:
        sentence = mark("On {rows}, the model explains {share} of the variation in {n:,} targets.")
    elif math.isnan(r2):
        sentence = mark("On {rows}, the model is off on average by {errors}.")
    elif len(names) > 1:  # a mean would hide a precise target behind a hopeless one
        sentence = mark(
            "On {rows}, the share of the variation that the model explains is {share}. It is off "
            "on average by {errors}."
        )
        shares = [
            tr("{share} for {name}", share=_explained(each["r2"].value), name=label(name, 40))
            for each, name in zip(scores, names, strict=True)
        ]
        return tr(sentence, rows=rows, share=series(shares), errors=series(errors))
    return tr(sentence, rows=rows, share=_explained(r2), errors=series(errors), n=len(names))


def _explained(r2: float) -> str:
    return percent(r2) if r2 > 0 else tr("none")


def _verdict(assessment: Assessment) -> Iterator[str]:
    """Against each baseline, row by row: far sharper than comparing two intervals."""
    losses = {
        who: 1 - merits(assessment.target, assessment.truth, predicted)
        for who, predicted in assessment.predictions.items()
    }
    guessing = tr("always guessing the commonest answer")
    if assessment.target.task == "regression":
        guessing = tr("always guessing the average")
    standing = {
        who: _standing(losses["network"], theirs, assessment.clusters)
        for who, theirs in losses.items()
    }
    if standing["constant"] != "better" or "linear" not in standing:
        yield tr(_STANDINGS[standing["constant"]], baseline=guessing)
        return
    if standing["linear"] != "better":
        yield tr("That beats {baseline}.", baseline=guessing)
    yield tr(_STANDINGS[standing["linear"]], baseline=tr("a linear model"))
    if "quadratic" in standing:
        yield tr(_STANDINGS[standing["quadratic"]], baseline=tr("a quadratic surface"))


def _standing(ours: Array, theirs: Array, draws: Array | None) -> str:
    # Squared errors have such long tails that one row can hide a plain win; their roots don't.
    gains = np.sqrt(theirs) - np.sqrt(ours)
    # A few rows all won is not yet proof: allow for one win and one loss that weren't seen.
    largest = np.abs(gains).max()
    draws = None if draws is None else np.r_[draws, draws.max() + np.array([1, 2])]
    _, low, high = mean_of(np.r_[gains, largest, -largest], draws)
    if ours.mean() < theirs.mean():  # by the headline score, which must agree
        return "better" if low > 0 else "level"
    return "worse" if high < 0 else "level"


def _caveats(assessment: Assessment) -> Iterator[str]:
    rows, target = len(assessment.truth), assessment.target
    if rows < _FEW_ROWS:
        yield tr("With so few rows, take every figure as rough.")
    if assessment.has_many_repeats and not assessment.is_training_table:
        yield tr(
            "Of these rows, {count:,} repeat a training row exactly, which flatters the score "
            "unless new rows will too.",
            count=assessment.repeats,
        )
    if target.task != "regression":
        is_lopsided = _mean_score(assessment, "constant", "accuracy") > _LOPSIDED
        if is_lopsided and _leading_measure(assessment) == "accuracy":
            yield tr(
                "One answer is so common that accuracy comes cheaply; with each class counted "
                "equally it is {share}.",
                share=percent(_mean_score(assessment, "network", "balanced_accuracy")),
            )
        if new := int((assessment.truth < 0).sum()):
            yield tr("Counted as wrong: {rows} of a class new to the model.", rows=count_rows(new))
    yield from (
        each.describe() for each in assessment.unusual_cells if isinstance(each, UnlikeRows)
    )
    if cells := [each for each in assessment.unusual_cells if isinstance(each, UnusualCells)]:
        odd = len(np.unique(np.concatenate([unusual.rows for unusual in cells])))
        columns = series([named(unusual.column.name) for unusual in cells])  # but no user's cell
        sentence = mark("Values unlike those in training turn up in {rows}, under {columns}.")
        yield tr(sentence, rows=count_rows(odd), columns=columns)
