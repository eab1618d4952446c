"""The report's sections on errors: residuals, confusion matrices and calibration."""

from collections.abc import Iterator

import numpy as np

from melonnet.arrays import Array
from melonnet.evaluation import classes
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.by_target import with_target
from melonnet.evaluation.coverage import COVERAGE, row_intervals
from melonnet.messages import mark, tr
from melonnet.pages.blocks import Beside, Block, Gallery, Grid, Section
from melonnet.pages.svg import captioned, new_axes
from melonnet.pages.wording import count_rows, decimal, named, number, percent, series, short
from melonnet.report.charts import classes as charts
from melonnet.report.charts import quantities
from melonnet.report.charts.axes import SMALL, USUAL
from melonnet.report.charts.samples import MOST_SAMPLES, draw_samples
from melonnet.text import prose

_MOST_TARGETS_DRAWN, _MOST_LABELS_DRAWN = 4, 6
_CLASS_NAME_WIDTH = 18  # letters for a class's name, in a table that has half the page


def error_sections(assessment: Assessment) -> list[Section]:
    """Return the sections on a regressor's residuals, or a classifier's mistakes."""
    if assessment.target.task == "regression":
        return [Section(tr("How far off it is"), list(_residuals(assessment)))]
    sections = [Section(tr("Where it goes wrong"), list(_confusions(assessment)))]
    if assessment.parts[0].model.has_probabilities:
        blocks = list(_probabilities(assessment))
        sections.append(Section(tr("How good its probabilities are"), blocks))
    return sections


def _residuals(assessment: Assessment) -> Iterator[Block]:
    names, all_bounds = assessment.target.names, row_intervals(assessment)
    for at, name in enumerate(names[:_MOST_TARGETS_DRAWN]):
        own, is_known = with_target(assessment, at), ~np.isnan(assessment.truth[:, at])
        if not is_known.any():
            continue
        actual, predicted = own.truth[:, at], own.predictions["network"][:, at]
        bounds = None if all_bounds is None else all_bounds[:, is_known]
        half, most, worst = map(number, np.quantile(np.abs(actual - predicted), [0.5, 0.9, 1]))
        sentence = mark(
            "Half of the predictions of {name} are within {half} of the truth, and nine in ten "
            "within {most}. The worst is off by {worst}."
        )
        yield tr(sentence, name=named(name), half=half, most=most, worst=worst)
        agreement = captioned(
            quantities.draw_predictions(name, actual, predicted),
            tr("Predicted against actual"),
            tr("A perfect model would lie on the dashed line."),
            tr("Darker cells hold more rows.") if len(actual) > quantities.MOST_DOTS else "",
        )
        residuals = captioned(
            quantities.draw_residuals(name, actual, predicted),
            tr("Residuals"),
            tr(
                "A bend is a pattern that the model missed; a fan means that errors grow with size."
            ),
            tr("The red line is the median.") if len(actual) >= quantities.ROWS_FOR_MEDIAN else "",
        )
        yield Gallery([agreement, residuals])
        if bounds is not None:
            yield prose(_coverage(actual, *bounds[..., at]))
        yield _by_sample(own, at, bounds)
    if len(names) > _MOST_TARGETS_DRAWN:
        yield tr(
            "The first {some} of {n:,} targets are drawn.", some=_MOST_TARGETS_DRAWN, n=len(names)
        )


def _coverage(actual: Array, low: Array, high: Array) -> Iterator[str]:
    yield tr(
        "Its {coverage:.0%} prediction intervals hold the truth in {share} of these rows.",
        coverage=COVERAGE,
        share=percent(float(np.mean((low <= actual) & (actual <= high)))),
    )
    least, most = map(number, np.quantile(high - low, [0.05, 0.95]))
    if least == most:
        yield tr("They are {width} wide.", width=least)
    else:
        yield tr("Their width follows the row: most are from {a} to {b} wide.", a=least, b=most)


def _by_sample(assessment: Assessment, which: int = 0, bounds: Array | None = None) -> Gallery:
    rows, remark = len(assessment.truth), ""
    if rows > MOST_SAMPLES:
        remark = tr(
            "These are the first {some} of {rows}.", some=MOST_SAMPLES, rows=count_rows(rows)
        )
    ax = draw_samples(assessment, which, bounds)
    return Gallery([captioned(ax, tr("Actual and predicted by sample"), remark)], "wide")


def _confusions(assessment: Assessment) -> Iterator[Block]:
    each = classes.each_class(assessment)
    if assessment.target.task == "multilabel":
        plots = [
            captioned(
                charts.draw_confusion(classes.confusion(assessment, at), new_axes(*SMALL)),
                tr("Confusion matrix of {name}", name=named(one.name)),
            )
            for at, one in enumerate(each[:_MOST_LABELS_DRAWN])
        ]
        if assessment.parts[0].model.has_probabilities:
            yield tr("A label is given where its probability is over a half.")
        yield from (Gallery(plots, "small"), _class_scores(each, tr("label")))
        return
    matrix = classes.confusion(assessment)
    yield prose(_commonest_mistakes(matrix))
    drawn = classes.condensed(matrix)
    remarks = [tr("Green cells count the rows that it got right, and red ones its mistakes.")]
    if drawn is not matrix:
        remarks.append(tr("These are the {n} classes most often confused.", n=len(drawn.actual)))
    if np.count_nonzero(drawn.counts) > charts.MOST_NUMBERED_CELLS:
        remarks.append(tr("The faintest aren't numbered."))
    plot = captioned(charts.draw_confusion(drawn), tr("Confusion matrix"), *remarks)
    table, is_few = _class_scores(each, tr("class")), len(matrix.actual) <= charts.FEW_CLASSES
    if is_few and all(short(one.name, _CLASS_NAME_WIDTH) == one.name for one in each):
        yield Beside(plot, [table])
    else:
        yield from (Gallery([plot], "usual" if is_few else "wide"), table)
    if is_few:
        yield _by_sample(assessment)


def _class_scores(each: list[classes.OneClass], noun: str) -> Grid:
    footnote = tr(
        "Recall is the share of a {noun}'s rows that the model finds, and precision how often it "
        "is right when it chooses that {noun}. F1 balances the two.",
        noun=noun,
    )
    if len(each) > charts.FEW_CLASSES:
        each = classes.weakest_first(each)
        footnote = prose([tr("The weakest come first."), footnote])
    rows = [
        [one.name, f"{one.rows:,}", percent(one.recall), percent(one.precision), decimal(one.f1)]
        for one in each
    ]
    head = [noun, tr("rows"), tr("recall"), tr("precision"), "F1"]
    return Grid(head, rows, (0,), open_rows=charts.FEW_CLASSES, footnote=footnote)


def _commonest_mistakes(matrix: classes.Confusion) -> Iterator[str]:
    wrong = classes.mistakes(matrix)
    if not wrong.any():
        yield tr("It made no mistake on these rows.")
        return
    yield tr("It got {n:,} of {rows} wrong.", n=wrong.sum(), rows=count_rows(matrix.counts.sum()))
    worst = np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:3], wrong.shape)
    mistake = mark("{actual} for {other} ({n:,})")
    phrases = [
        tr(mistake, actual=named(matrix.actual[i]), other=named(matrix.predicted[j]), n=wrong[i, j])
        for i, j in zip(*worst, strict=True)
        if wrong[i, j]
    ]
    if np.count_nonzero(wrong) == len(phrases):
        yield tr("It took {mistakes}.", mistakes=series(phrases))
    elif wrong.max() == 1:
        yield tr("It made no mistake twice.")
    else:
        yield tr("Most often it took {mistakes}.", mistakes=series(phrases))


def _probabilities(assessment: Assessment) -> Iterator[Block]:
    groups, ranked = classes.calibration(assessment), classes.ranked_classes(assessment)
    subjects = {"multiclass": tr("the chosen class"), "multilabel": tr("a label")}
    yield tr(
        "The probability given to {subject} differs from how often it comes true by {gap:.1f} "
        "percentage points on average, part of which is the luck of the rows.",
        subject=subjects.get(assessment.target.task, named(ranked[0].name)),
        gap=100 * groups.gap,
    )
    drawn = sum(one.has_both_kinds for one in ranked)
    has_roc = drawn and len(ranked) <= charts.MOST_COLOURS  # many curves would overlap
    size = SMALL if has_roc else USUAL
    remark = tr("Honest probabilities lie on the dashed line. Bars are 95% intervals.")
    plots = [captioned(charts.draw_calibration(groups, new_axes(*size)), tr("Calibration"), remark)]
    if drawn:
        remark = tr("Asking for a higher probability finds fewer rows, more surely.")
        names = tr("The three weakest classes are named.") if drawn > charts.MOST_COLOURS else ""
        guide = tr("The dashed line is chance.") if len(ranked) == 1 else ""
        ax = charts.draw_precision_recall(ranked, new_axes(*size))
        plots.append(captioned(ax, tr("Precision against recall"), remark, names, guide))
    if has_roc:
        remark = tr("The nearer the top left, the better; the dashed line is chance.")
        plots.append(captioned(charts.draw_roc(ranked, new_axes(*size)), tr("ROC"), remark))
    yield Gallery(plots, "small" if has_roc else "usual")
