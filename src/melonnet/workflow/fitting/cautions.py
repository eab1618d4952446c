"""Warnings about what may spoil a fit or inflate its score."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.cells.names import fold_name
from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.messages import option, tr
from melonnet.model.fitted import Model
from melonnet.text import listed, quoted
from melonnet.training.data import Dataset
from melonnet.workflow.leaks import restatements
from melonnet.workflow.problem import Problem

_FEWEST_ROWS = 20
_FAR = 10  # times the span of the middle 90%


def odd_targets(problem: Problem) -> Iterator[str]:
    """Yield a note for each target with a far outlier, which would pull every prediction."""
    if problem.classify:
        return
    for name, column in problem.data.y.items():
        if len(values := column.dropna()) < _FEWEST_ROWS:
            continue
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest")
        farthest = values.iloc[np.abs(values.to_numpy() - middle).argmax()]
        if high > low and abs(farthest - middle) > _FAR * (high - low):
            yield tr(
                "{name} is mostly from {low:,.6g} to {high:,.6g}, but reaches {far:,.10g}, which "
                "will pull every prediction. If that is a slip or a code for no value, blank it. "
                "If not, try {loss}.",
                name=quoted(name), low=low, high=high, far=farthest, loss=option("loss", "huber"),
            )  # fmt: skip


def twin_classes(model: Model) -> Iterator[str]:
    """Yield a note if two classes differ only in case or spacing."""
    spellings = defaultdict(list)
    for name in model.target.class_names if isinstance(model.target, Classes) else ():
        spellings[fold_name(name)].append(name)
    if twins := next((names for names in spellings.values() if len(names) > 1), None):
        yield tr(
            "{names} are separate classes. If they are one, spell them alike.", names=listed(twins)
        )


def score_cautions(problem: Problem, model: Model, assessment: Assessment) -> Iterator[str]:
    """Yield the reasons why the saved model may score differently on new rows."""
    yield from restatements(problem.data.X, problem.data.y, problem.classify, problem.source.time)

    has_networks = [_has_networks(part.model) for part in assessment.parts]
    if not _has_networks(model) and any(has_networks):
        yield tr(
            "The saved model is only a linear one, while the fits that were scored kept networks "
            "too. The linear model's score is the better guide to it."
        )
    elif _has_networks(model) and not any(has_networks):
        yield tr(
            "The saved model has networks, while the fits that were scored, with fewer rows, kept "
            "only a linear model."
        )

    if assessment.scheme.kind == "later" and _loses_to_a_constant(assessment):
        yield tr(
            "On later dates the model did worse than a constant guess, so what it learned of the "
            "past doesn't carry on. To predict a series from its latest values, use melonnet "
            "forecast."
        )

    tested = assessment.data.groups
    if assessment.scheme.kind == "given" and tested is not None:
        rows, are_known = problem.rows, np.zeros(len(tested), bool)
        for found in each(partial(_among_groups, tested), rows.labels):
            are_known[found] = True
        if known := int(are_known.sum()):
            yield tr(
                "{known:,} of the {rows:,} tested rows have a {group} that is also in training, so "
                "the score isn't one for new groups.",
                known=known,
                rows=len(tested),
                group=quoted(problem.source.group),
            )


def _among_groups(tested: Array, block: Dataset) -> Array:
    return np.flatnonzero(np.isin(tested, [] if block.groups is None else block.groups))


def _loses_to_a_constant(assessment: Assessment) -> bool:
    ours, constant = assessment.scores["network"], assessment.scores["constant"]
    return any(
        "rmse" in scores and scores["rmse"].low > constant[name]["rmse"].value
        for name, scores in ours.items()
    )


def _has_networks(model: Model) -> bool:
    return any(member.hidden_sizes for member in model.members)
