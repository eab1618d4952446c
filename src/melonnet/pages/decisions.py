"""A rare class's ranking and thresholds, in words and a table, for a terminal or a page."""

from collections.abc import Iterator

from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.decisions import thresholds, usual_class
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Block, Grid
from melonnet.pages.wording import count_rows, named, percent, short
from melonnet.text import prose


def flagged_class(assessment: Assessment) -> str:
    """Name what is flagged: the other of two classes, or every class but the usual one."""
    target, usual = assessment.target, usual_class(assessment)
    assert isinstance(target, Classes) and usual is not None
    if target.task != "binary":
        return tr("any class but {name}", name=named(target.class_names[usual]))
    name = target.class_names[1 - usual]
    is_word = len(target.names) > 1 or target.labels.dtype.kind in "OU"
    return named(name if is_word else f"{short(target.names[0])} = {name}")


def threshold_blocks(assessment: Assessment) -> Iterator[Block]:
    """Yield the table of thresholds with its introduction, if the task calls for one."""
    if not (found := thresholds(assessment)):
        return
    name, members = flagged_class(assessment), found[0].caught + found[0].missed
    yield tr(
        "Of these {rows}, {count:,} are of {name}. Flagging those whose probability of that is "
        "above a threshold gives:",
        name=name,
        count=members,
        rows=count_rows(len(assessment.truth)),
    )
    head = [tr("threshold"), tr("flagged"), tr("caught"), tr("missed"), tr("falsely accused")]
    rows = [
        [
            "* " * each.is_in_use + percent(each.threshold),
            *(f"{n:,}" for n in (each.flagged, each.caught, each.missed, each.falsely_accused)),
            f"{each.cost:,.4g}",
        ]
        for each in found
    ]
    if assessment.target.task != "binary":
        yield Grid(head, [row[:-1] for row in rows])
        return
    advice = mark("For another, fit with {costs}, giving this class the cost in the last column.")
    footnote = prose([tr("* is the model's own rule."), tr(advice, costs=option("costs"))])
    marked = [at for at, each in enumerate(found) if each.is_in_use]
    yield Grid([*head, tr("cost of a miss")], rows, marked=marked, footnote=footnote)
