"""What a search is after, in terms of a model's answers."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import logit

from melonnet.arrays import Array
from melonnet.cells.names import fold_name
from melonnet.cells.spelling import as_text
from melonnet.encoding.targets import Classes, Quantities, Target
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.text import listed, quoted

Aim = Literal["maximize", "minimize", "hit"]
_NEAR = 0.005  # of a target's spread, or in probability: so near a value is on it


class Goal(NamedTuple):
    aim: Aim
    output: int  # a column of the model's answers: a target, or a class's probability
    value: float = np.nan  # to hit

    def cost(self, target: Target, answers: Array) -> Array:
        predicted = answers[:, self.output]
        if self.aim == "hit":
            return np.asarray(((predicted - self.value) / spread_of(target, self.output)) ** 2)
        if isinstance(target, Classes):  # a probability flattens out near 0 and 1
            height = logit(predicted.clip(1e-15, 1 - 1e-15))
        else:
            height = (predicted - target.means[self.output]) / spread_of(target, self.output)
        return np.asarray(-height if self.aim == "maximize" else height)

    def is_met(self, target: Target, answer: Array) -> bool:
        return self.aim != "hit" or bool(self.cost(target, answer[None])[0] <= _NEAR**2)

    def subject(self, target: Target) -> str:
        if isinstance(target, Quantities):
            return quoted(target.names[self.output])
        return tr("the probability of {name}", name=quoted(target.class_names[self.output]))


def spread_of(target: Target, output: int) -> float:
    """The size of a large change in an answer."""
    if isinstance(target, Classes):
        return 1.0
    return float(target.scales[output])


def read_goals(
    target: Target, maximize: object, minimize: object, hit: Mapping[str, object] | None
) -> list[Goal]:
    if [maximize, minimize, hit or None].count(None) != 2:
        aims = {aim: option(aim) for aim in ("maximize", "minimize", "hit")}
        raise MelonError(tr("Give one of {maximize}, {minimize} and {hit}.", **aims))
    if not hit:
        aim: Aim = "minimize" if maximize is None else "maximize"
        return [Goal(aim, _output(target, minimize if maximize is None else maximize))]
    if not isinstance(hit, Mapping):
        example = option("hit", {target.names[0]: 1})
        raise MelonError(tr("Give each target its value, as in {example}.", example=example))
    return [_to_hit(target, name, value) for name, value in hit.items()]


def _to_hit(target: Target, name: object, value: object) -> Goal:
    if isinstance(target, Classes) and _find(target.class_names, name) is None:
        is_class = _find(target.class_names, value) is not None
        if is_class and _find(target.names, name) is not None:  # species=setosa
            return Goal("maximize", _output(target, value))
    output = _output(target, name)
    try:
        number = float(str(value))
    except ValueError:
        number = np.nan
    if not np.isfinite(number):
        raise MelonError(tr("The value to hit must be a number, not {value}.", value=quoted(value)))
    if isinstance(target, Classes) and not 0 <= number <= 1:
        raise MelonError(tr("A probability must be from 0 to 1, not {value}.", value=quoted(value)))
    return Goal("hit", output, number)


def _output(target: Target, wanted: object) -> int:
    """A target by its name, or a class by its own or as in `species=setosa`."""
    names = list(target.names) if isinstance(target, Quantities) else target.class_names
    if (found := _find(names, wanted)) is not None:
        return found
    if isinstance(target, Quantities):
        refusal = mark("The model has no target {name}. It predicts {names}.")
    else:
        column, _, label = as_text(wanted).rpartition("=")
        if _find(target.names, column) is not None and (found := _find(names, label)) is not None:
            return found
        is_yes_or_no = [*map(fold_name, names)] in (["0", "1"], ["false", "true"], ["no", "yes"])
        if is_yes_or_no and _find(target.names, wanted) is not None:
            return 1
        refusal = mark("{name} isn't one of the model's classes. Name one of {names}.")
    raise MelonError(tr(refusal, name=quoted(wanted), names=listed(names)))


def _find(names: Sequence[str], wanted: object) -> int | None:
    for key in (str, fold_name):
        if (text := key(as_text(wanted))) in (keys := [*map(key, names)]):
            return keys.index(text)
    return None
