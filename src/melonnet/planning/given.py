"""The settings that a user gave, checked."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, cast

import numpy as np

from melonnet.choices import Activation, Combine, Preprocess, Schedule, SolverName, Start
from melonnet.planning.costs import read_costs
from melonnet.planning.settings import (
    SETTINGS,
    Missing,
    RegressionLoss,
    Settings,
    SplitStyle,
    TargetScale,
)


class GivenSettings(TypedDict, total=False):
    """The settings that aren't "auto". Those that only `Descent` reads go unlisted."""

    hidden_layer_sizes: tuple[int, ...]
    activation: Activation
    solver: SolverName
    loss: Literal["log_loss", RegressionLoss]
    preprocess: Preprocess
    missing: Missing
    n_networks: int
    combine: Combine
    max_iter: int
    max_fun: int
    batch_size: int
    learning_rate: Schedule
    learning_rate_init: float
    temperature: float
    alpha: float
    l1: float
    class_weight: Mapping[Any, float] | Literal["balanced"] | None
    costs: list[tuple[Any, float]] | None
    early_stopping: bool
    validation_fraction: float
    split: SplitStyle
    target_scale: TargetScale
    start: Start
    n_iter_no_change: int
    tol: float
    warm_start: bool


def given_settings(settings: Settings) -> GivenSettings:
    values = {}
    for name, setting in SETTINGS.items():
        value, default = getattr(settings, name), getattr(Settings, name)
        is_open = isinstance(value, str) and value == default == "auto"
        if not is_open or value in setting.rule.choices:
            values[name] = value if value is default else setting.rule.check(name, value)
    if isinstance(values.get("missing"), Iterable) and not isinstance(values["missing"], str):
        values["missing"] = [np.asarray(each).item() for each in values["missing"]]
    values["costs"] = read_costs(values["costs"] or ()) or None
    if "hidden_layer_sizes" in values:
        values["hidden_layer_sizes"] = tuple(map(int, np.ravel(values["hidden_layer_sizes"])))
    return cast(GivenSettings, values)


def seed_of(settings: Settings) -> int:
    state = settings.random_state
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31))
    if state is None or isinstance(state, np.random.Generator):
        return int(np.random.default_rng(state).integers(2**31))
    return int(state)


def to_json(settings: Settings, seed: int) -> dict[str, object]:
    """Return the settings that differ from the defaults, with the seed that was drawn."""
    values = {**given_settings(settings), "random_state": seed}
    if isinstance(weights := values["class_weight"], Mapping):  # JSON would make the labels text
        values["class_weight"] = [list(pair) for pair in weights.items()]
    return {name: value for name, value in values.items() if value != getattr(Settings, name)}


def from_json(stored: Mapping[str, object]) -> dict[str, Any]:
    restorers = {"hidden_layer_sizes": tuple, "class_weight": dict, "costs": dict}
    return {
        name: restorers.get(name, list)(value) if isinstance(value, list) else value
        for name, value in stored.items()
    }
