"""The result of a search as plain data, with notes on how far to trust it."""

from collections.abc import Iterator
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes, Quantities
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.studies.optimizing.goals import Aim, Goal, describe_goals, names_in, subject_of
from melonnet.studies.optimizing.objective import SearchObjective
from melonnet.studies.optimizing.space import Space
from melonnet.studies.optimizing.variables import Value
from melonnet.text import listed

_EDGE = 0.002  # of a range
_DISAGREE = mark(
    "The networks disagree here, giving {subject} from {least:.4g} to {most:.4g}. Few "
    "training rows are like this one, so trust the prediction less, and test it."
)
UNLIKE_ROWS = mark(
    "No training row is like these inputs, so trust the prediction less, and test it."
)


class Solution(TypedDict):
    inputs: dict[str, Value]
    predicted: dict[str, Value]  # each target's value, or its likeliest class
    interval: dict[str, list[float]]  # 90%, for each target; empty if the model has none
    probabilities: dict[str, float]  # of each class
    goals: dict[str, float]  # the value of each goal's target or expression


class Optimum(Solution):
    goal: str  # in words
    aims: dict[str, Aim]  # of each of `goals`
    reached: bool  # false if a value can't be hit
    best_measured: dict[str, float]  # in training, for each target to maximise or minimise
    cautious: bool
    searched: dict[str, list[Value]]  # the two ends, for each number or date that was free
    whole: list[str]  # those of them that were kept to whole numbers
    continuous: list[str]  # and those that could take any value
    at_edge: list[str]  # inputs at an end of their training range
    networks_disagree: bool
    notes: list[str]
    front: NotRequired[list[Solution]]  # with several goals


def describe(
    objective: SearchObjective,
    goals: list[Goal],
    points: Array,
    choice: int,
    reached: bool,
    notes: list[str],
) -> Optimum:
    space, model = objective.space, objective.predictors[1].model
    settings = _settings(objective, goals, points, notes)
    point, chosen = points[choice], settings[choice]
    if not reached:
        notes += _out_of_reach(goals, settings)
    elif len(objective.goals) > 1 and len(points) == 1:
        notes.append(tr("The goals don't conflict: one setting is best for all of them."))
    at_edge = _at_edge(space, point)
    if at_edge and objective.goals:
        notes.append(
            ntr(
                "{names} is at an edge of its training range, so a better point may lie beyond it.",
                "{names} are at edges of their training ranges, so a better point may lie beyond.",
                len(at_edge),
                names=listed(at_edge),
            )
        )
    channels = model.encode(space.table(point[None]))[0]
    doubts = list(_disagreements(objective, goals, channels))
    if not doubts and model.leverage and len(model.leverage.unlike_rows(channels)):
        notes.append(tr(UNLIKE_ROWS))
    searched = {
        each.name: [each.value(each.low), each.value(each.high)]
        for each in space.variables
        if each.low < each.high and each.column.reading.kind in ("number", "date")
    }
    optimum = Optimum(
        **chosen,  # type: ignore[typeddict-item]
        goal=tr("The inputs that {goals}", goals=describe_goals(goals)),
        aims={goal.text: goal.aim for goal in goals},
        reached=reached,
        best_measured=_best_measured(model, goals),
        cautious=objective.predictors[0].is_cautious,
        searched=searched,
        whole=[each.name for each in space.variables if each.name in searched and each.is_whole],
        continuous=[name for at, name in enumerate(space.names) if space.is_continuous[at]],
        at_edge=at_edge,
        networks_disagree=bool(doubts),
        notes=[*notes, *doubts],
    )
    if len(goals) > 1:
        optimum["front"] = settings
    return optimum


def _settings(
    objective: SearchObjective, goals: list[Goal], points: Array, notes: list[str]
) -> list[Solution]:
    space, predictor = objective.space, objective.predictors[1]
    target, channels = predictor.model.target, predictor.model.encode(space.table(points))[0]
    predicted, bounds = predictor.model.predict_encoded(channels), None
    if isinstance(target, Quantities):
        try:
            pushed = _pushed(objective, points, predicted)
            bounds = np.stack(predictor.interval(channels, predicted, pushed), axis=2).tolist()
        except MelonError as error:
            notes.append(str(error))
    values = objective.values(points, predicted)
    achieved = {goal.text: goal.expression.evaluate(values).tolist() for goal in goals}
    shown = np.reshape(target.predictions(predicted), (len(points), -1)).tolist()
    classes = target.class_names if isinstance(target, Classes) else []
    return [
        Solution(
            inputs={v.name: v.value(x) for v, x in zip(space.variables, point, strict=True)},
            predicted=dict(zip(target.names, shown[at], strict=True)),
            interval=dict(zip(target.names, bounds[at], strict=True)) if bounds else {},
            probabilities=dict(zip(classes, predicted[at].tolist(), strict=False)),
            goals={text: column[at] for text, column in achieved.items()},
        )
        for at, point in enumerate(points)
    ]


def _pushed(objective: SearchObjective, points: Array, predicted: Array) -> Array:
    """Return (2, outputs): whether a goal or a requirement gains by more of each, or by less."""
    values, pushed = objective.values(points, predicted), np.zeros((2, predicted.shape[1]), bool)
    for at, name in enumerate(objective.outputs):
        raised = values | {name: values[name] + 1e-6 * (np.abs(values[name]) + 1e-6)}
        gains = [
            *(
                goal.cost(goal.expression.evaluate(values))
                - goal.cost(goal.expression.evaluate(raised))
                for goal in objective.goals
            ),
            *(
                each.expression.evaluate(raised) - each.expression.evaluate(values)
                for each in objective.requirements
            ),
        ]
        is_hit = any(name in each.expression.names for each in objective.hits)
        pushed[:, at] = is_hit | np.any(np.greater(gains, 0)), is_hit | np.any(np.less(gains, 0))
    return pushed


def _out_of_reach(goals: list[Goal], settings: list[Solution]) -> Iterator[str]:
    for goal in goals:
        values = np.array([each["goals"][goal.text] for each in settings])
        nearest = values[goal.cost(values).argmin()] if goal.aim == "hit" else np.nan
        tolerance = 0.02 * np.ptp(values) + 1e-3 * abs(goal.value)
        if len(goals) == 1 or abs(nearest - goal.value) > tolerance:
            told = mark(
                "{value:.6g} can't be hit: the nearest that {subject} comes is {nearest:.6g}."
            )
            yield tr(told, value=goal.value, subject=goal.subject, nearest=nearest)


def _at_edge(space: Space, point: Array) -> list[str]:
    return [
        each.name
        for each, x in zip(space.variables, point, strict=True)
        if each.is_amount
        and each.low < each.high
        and np.abs(np.subtract(each.trained, x)).min() <= _EDGE * (each.high - each.low)
    ]


def _disagreements(objective: SearchObjective, goals: list[Goal], channels: Array) -> Iterator[str]:
    predictor = objective.predictors[1]
    model, (spreads,) = predictor.model, predictor.spreads(channels)
    usual = predictor.usual_errors(model.predict_encoded(channels)[0])
    used = names_in([*goals, *objective.requirements])
    for at, name in enumerate(objective.outputs):
        if name in used and spreads[at] > usual[at]:
            shares = np.broadcast_to(model.member_shares, (len(model.members), len(spreads)))
            votes = model.member_predictions(channels)[shares[:, at] > 0, 0, at]
            subject = subject_of(name, model.has_probabilities)
            yield tr(_DISAGREE, subject=subject, least=votes.min(), most=votes.max())


def _best_measured(model: Model, goals: list[Goal]) -> dict[str, float]:
    if not (model.domain and model.domain.most_measured):
        return {}
    ends = {"maximize": model.domain.most_measured, "minimize": model.domain.least_measured}
    return {
        goal.text: ends[goal.aim][model.target.names.index(goal.text)]
        for goal in goals
        if goal.aim in ends and goal.expression.name in model.target.names
    }


def as_rows(optimum: Optimum) -> pd.DataFrame:
    """Return a row for each trade-off, or the one result. `chosen` marks the balanced choice."""
    rows = []
    for setting in optimum.get("front", [optimum]):
        row: dict[str, object] = {**setting["inputs"]}
        for name, value in setting["predicted"].items():
            row[f"predicted_{name}"] = value
            bounds = setting["interval"].get(name, ())
            row |= dict(zip((f"lower_{name}", f"upper_{name}"), bounds, strict=False))
        row |= {f"probability_{name}": p for name, p in setting["probabilities"].items()}
        known = {*setting["inputs"], *setting["predicted"]}
        row |= {text: value for text, value in setting["goals"].items() if text not in known}
        rows.append(row | {"chosen": int(setting["inputs"] == optimum["inputs"])})
    return pd.DataFrame(rows)
