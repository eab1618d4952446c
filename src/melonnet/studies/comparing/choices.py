"""The networks that are to be compared."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from melonnet.choices import SolverName, Start, Task
from melonnet.errors import SettingError
from melonnet.messages import mark, option, tr
from melonnet.planning.clashes import choose_loss, choose_solver
from melonnet.planning.given import given_settings
from melonnet.planning.settings import Settings

MOST_CHOICES = 200
_SIZES, _ONE_SIZE = (2, 4, 8, 16, 32), (10,)  # if nothing is named; and if only the sizes aren't
Hidden = int | Iterable[int | Sequence[int]]


class Choice(NamedTuple):
    hidden: tuple[int, ...]
    solver: SolverName
    start: Start

    @property
    def complexity(self) -> tuple[int, int, bool]:
        return sum(self.hidden), len(self.hidden), self.start != "random"

    def applied_to(self, settings: Settings) -> Settings:
        return replace(
            settings, hidden_layer_sizes=self.hidden, solver=self.solver, start=self.start
        )


def list_choices(
    settings: Settings,
    task: Task,
    hidden: Hidden | None,
    solver: str | Iterable[str] | None,
    start: str | Iterable[str] | None,
) -> list[Choice]:
    """Every combination, checked before any is trained."""
    sizes = _several(hidden) or (_ONE_SIZE if solver or start else _SIZES)
    options: list[Sequence[Any]] = [
        sizes,
        _several(solver) or ["auto"],
        _several(start) or ["random"],
    ]
    if (count := np.prod([len(each) for each in options])) > MOST_CHOICES:
        refusal = mark("That makes {count:,} choices, and the limit is {most}.")
        raise SettingError(tr(refusal, count=count, most=MOST_CHOICES))
    choices = []
    for layers, name, origin in product(*options):
        layers = () if np.ndim(layers) == 0 and layers == 0 else layers
        asked = given_settings(
            replace(settings, hidden_layer_sizes=layers, solver=name, start=origin)
        )
        if name == "perceptron" or "hidden_layer_sizes" not in asked:
            refusal = mark("A comparison takes sizes of BP networks, such as {example}.")
            raise SettingError(tr(refusal, example=option("hidden", 8)))
        choose_loss(asked, task, chosen := choose_solver(asked))
        choices.append(Choice(asked["hidden_layer_sizes"], chosen, asked.get("start", "random")))
    return list(dict.fromkeys(choices))


def _several(given: object) -> Sequence[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [] if given is None else [given]
    return given if isinstance(given, Sequence) else list(given)
