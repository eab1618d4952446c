"""What `melonnet optimize` does: find the best inputs, and say how far to trust them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np
from scipy.special import ndtri

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes, Quantities
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.model.storage import load_model
from melonnet.studies.optimizing.goals import Goal, read_goals, spread_of
from melonnet.studies.optimizing.search import search
from melonnet.studies.optimizing.space import Space, Value, describe_mixture
from melonnet.text import listed, prose, semicolons
from melonnet.training.jobs import Progress

COVERAGE = 0.9
_EDGE = 0.002  # of a range
_AIMS = {
    "maximize": mark("The inputs that maximise {subject}"),
    "minimize": mark("The inputs that minimise {subject}"),
    "hit": mark("Inputs that bring {subject} to {value:.6g}"),
}
_DISAGREE = mark(
    "The networks disagree here, giving {subject} from {least:.4g} to {most:.4g}. Few "
    "training rows are like this one, so trust the prediction less, and test it."
)


class Optimum(TypedDict):
    inputs: dict[str, Value]
    predicted: dict[str, Value]  # each target's value, or its likeliest class
    interval: dict[str, list[float]]  # 90%, for each target; empty if the model has none
    probabilities: dict[str, float]  # of each class
    goal: str  # in words
    reached: bool  # false if a value can't be hit
    searched: dict[str, list[Value]]  # the two ends, for each number or date that was free
    at_edge: list[str]  # inputs at an end of their training range
    networks_disagree: bool
    notes: list[str]


def optimize(
    model: object,
    *,
    maximize: object = None,
    minimize: object = None,
    hit: Mapping[str, object] | None = None,
    fix: Mapping[str, object] | None = None,
    range: Mapping[str, Sequence[object]] | None = None,
    progress: Progress | None = None,
) -> Optimum:
    """The inputs that maximise, minimise or hit a target, or a class's probability.

    Categories and whole numbers stay such, inputs stay within their training range, and a mixture
    keeps its total. The result is a dict with `inputs`, `predicted`, `interval` and `notes`.

    Args:
        model: A fitted `MLPRegressor` or `MLPClassifier`, or the path of a saved one.
        maximize: A target's name, or a class.
        minimize: Likewise.
        hit: A value for one target or several, or a probability for a class.
        fix: A value for each input that isn't to be searched.
        range: A pair of ends for any input; None leaves an end as it was in training.
        progress: Called with the share that is done and a caption. It may raise, to cancel.
    """
    fitted = _model_of(model).in_float64()
    target, space = fitted.target, Space(fitted, fix or {}, range or {})
    goals = read_goals(target, maximize, minimize, hit)

    def cost(points: Array) -> Array:
        answers = fitted.predict_encoded(fitted.encode(space.table(points))[0])
        return np.asarray(sum(goal.cost(target, answers) for goal in goals))

    point = search(space, cost, central=goals[0].aim == "hit", progress=progress)
    if space.excess(point[None]).any():
        problem = tr("No whole numbers make that, with what is fixed and bounded.")
        raise MelonError(prose([*map(describe_mixture, space.mixtures), problem]))
    return _describe(fitted, space, goals, point)


def _model_of(given: object) -> Model:
    model = load_model(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(model := getattr(model, "model_", model), Model):
        refusal = mark("A search needs a fitted MelonNet model; this {kind} is not one.")
        raise MelonError(tr(refusal, kind=type(given).__name__))
    if isinstance(model.target, Classes) and not model.has_probabilities:
        raise MelonError(tr("A perceptron gives no probability to search. Fit a network instead."))
    return model


def _describe(model: Model, space: Space, goals: list[Goal], point: Array) -> Optimum:
    target, channels = model.target, model.encode(space.table(point[None]))[0]
    answers, notes = (
        model.predict_encoded(channels),
        [*space.notes, *map(describe_mixture, space.mixtures)],
    )
    predicted = np.ravel(target.predictions(answers)).tolist()
    votes, spreads = _votes(model, channels)
    interval, probabilities = {}, {}
    if isinstance(target, Classes):
        probabilities = dict(zip(target.class_names, answers[0].tolist(), strict=True))
    else:
        try:
            bounds = _interval(model, channels, answers, spreads)
            interval = dict(zip(target.names, bounds.tolist(), strict=True))
        except MelonError as error:
            notes.append(str(error))

    missed = [goal for goal in goals if not goal.is_met(target, answers[0])]
    for goal in missed:
        told = mark("{value:.6g} can't be hit: the nearest that {subject} comes is {nearest:.6g}.")
        nearest = answers[0, goal.output]
        notes.append(tr(told, value=goal.value, subject=goal.subject(target), nearest=nearest))
    free = [
        (each, x) for each, x in zip(space.variables, point, strict=True) if each.low < each.high
    ]
    at_edge = [
        each.name
        for each, x in free
        if each.is_amount
        and np.abs(np.subtract(each.trained, x)).min() <= _EDGE * (each.high - each.low)
    ]
    if at_edge and (missed or goals[0].aim != "hit"):
        notes.append(
            ntr(
                "{names} is at an edge of its training range, so a better point may lie beyond it.",
                "{names} are at edges of their training ranges, so a better point may lie beyond.",
                len(at_edge),
                names=listed(at_edge),
            )
        )
    doubts = [
        tr(_DISAGREE, subject=goal.subject(target), least=min(y_pred), most=max(y_pred))
        for goal, y_pred in zip(goals, votes.T[[goal.output for goal in goals]], strict=True)
        if spreads[goal.output] > _usual_error(model, answers, goal.output)
    ]
    aims = (tr(_AIMS[goal.aim], subject=goal.subject(target), value=goal.value) for goal in goals)
    return Optimum(
        inputs={each.name: each.value(x) for each, x in zip(space.variables, point, strict=True)},
        predicted=dict(zip(target.names, predicted, strict=True)),
        interval=interval,
        probabilities=probabilities,
        goal=semicolons(aims),
        reached=not missed,
        searched={
            each.name: [each.value(each.low), each.value(each.high)]
            for each, _ in free
            if each.column.reading.kind in ("number", "date")
        },
        at_edge=at_edge,
        networks_disagree=bool(doubts),
        notes=[*notes, *doubts],
    )


def _votes(model: Model, channels: Array) -> tuple[Array, Array]:
    """Each network's answers for one row, (networks, outputs), and their standard deviations."""
    alone = (replace(model, members=(replace(member, share=1.0),)) for member in model.members)
    votes = np.vstack([each.predict_encoded(channels) for each in alone])
    shares = np.array([member.share for member in model.members])
    return votes, np.sqrt(shares @ (votes - shares @ votes) ** 2)


def _interval(model: Model, channels: Array, answers: Array, spreads: Array) -> Array:
    """(targets, 2). A search leaves the rows that set its width, so it takes in the votes too."""
    assert isinstance(model.target, Quantities)
    lower, upper = model.interval(channels, answers, COVERAGE)
    margins = ndtri((1 + COVERAGE) / 2) * spreads
    least = np.maximum(model.target.floors, 0 if model.target.log else -np.inf)
    lower = np.minimum(lower, np.maximum(answers - margins, least))
    return np.vstack([lower, np.maximum(upper, answers + margins)]).T


def _usual_error(model: Model, answers: Array, output: int) -> float:
    target = model.target
    if not isinstance(target, Quantities) or len(model.intervals.residuals) < 10:
        return 0.15 * spread_of(target, output)
    centres = target.transformed(answers)
    lower, upper = (target.untransformed(centres + offset) for offset in model.offsets(0.68))
    return max(float((upper - lower)[0, output]) / 2, 0.03 * spread_of(target, output))
