"""Describing what a model predicts."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress

from melonnet.encoding.missing import every_code, spell_code
from melonnet.encoding.targets import Classes, Target
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.text import commas, listed, quoted

_TASKS = {
    "regression": mark("regression of {names}"),
    "binary": mark("binary classification of {names}"),
    "multiclass": mark("multiclass classification of {names}"),
    "multilabel": mark("multilabel classification of {names}"),
}


def costs_by_class(target: Classes) -> dict[str, float]:
    return dict(zip(target.class_names, target.costs, strict=True))


def _describe_costs(target: Classes) -> str:
    costs = costs_by_class(target)
    if target.task == "binary":
        (_, low), (name, high) = sorted(costs.items(), key=lambda pair: pair[1])
        return tr(
            "A missed {name} costs as much as {ratio:,.4g} false alarms, so it is predicted where "
            "its probability is above {percent:.3g}%.",
            name=quoted(name),
            ratio=high / low,
            percent=100 * low / (low + high),
        )
    named = [f"{quoted(name)} {cost:,.4g}" for name, cost in costs.items() if cost != 1]
    return tr(
        "The class of least expected cost is predicted. A miss costs 1, except for: {costs}.",
        costs=commas(named),
    )


def describe_target(model: Model) -> str:
    target = model.target
    text = tr(_TASKS[target.task], names=listed(target.names))
    if isinstance(target, Classes) and len(target.names) == 1:
        return tr("{words} ({detail})", words=text, detail=listed(target.class_names))
    return text


def describe_codes(codes: Sequence[float]) -> str:
    return tr(" or ").join(dict.fromkeys(map(spell_code, codes)))


def describe_target_decisions(target: Target) -> Iterator[str]:
    if isinstance(target, Classes):
        if len(set(target.costs)) > 1:
            yield _describe_costs(target)
        return
    if target.missing:
        yield tr(
            "Rows whose target is {codes} count as having none.",
            codes=describe_codes(every_code(target.missing)),
        )
    if target.log:
        yield tr(
            "Training used the logarithm of {names}; predictions are still estimates of the mean.",
            names=listed(list(compress(target.names, target.is_logged))),
        )
    for name, floor, is_logged in zip(target.names, target.floors, target.is_logged, strict=True):
        if floor > -math.inf and not (is_logged and floor <= 0):
            yield tr(
                "No prediction of {name} is below {floor:,.6g}.", name=quoted(name), floor=floor
            )
