"""What a user may ask of a network, and the values that each setting takes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from melonnet.engine.activations import ACTIVATIONS
from melonnet.engine.descent import SCHEDULES
from melonnet.errors import SettingError

Auto = Literal["auto"]
SOLVERS = ("adam", "sgd", "lbfgs", "lm", "bayes", "anneal")
REGRESSION_LOSSES = ("squared_error", "absolute_error", "huber", "poisson")


@dataclass(eq=False, repr=False)
class Settings:
    """The estimators' parameters, which their docstring explains."""

    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    activation: str = "auto"
    _: KW_ONLY
    solver: str = "auto"
    loss: str = "auto"
    preprocess: Literal["auto", "standard"] | None = "auto"
    n_networks: int | Auto = "auto"
    combine: str = "auto"
    max_iter: int | Auto = "auto"
    batch_size: int | Auto = "auto"
    shuffle: bool = True
    learning_rate: str = "auto"
    learning_rate_init: float | Auto = "auto"
    power_t: float | Auto = "auto"
    momentum: float | Auto = "auto"
    nesterovs_momentum: bool | Auto = "auto"
    beta_1: float | Auto = "auto"
    beta_2: float | Auto = "auto"
    epsilon: float | Auto = "auto"
    temperature: float | Auto = "auto"
    alpha: float = 0.0
    l1: float = 0.0
    weight_decay: float | Auto = "auto"
    dropout: float | Auto = "auto"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    early_stopping: bool | Auto = "auto"
    validation_fraction: float | Auto = "auto"
    split: str = "random"
    n_iter_no_change: int | Auto = "auto"
    tol: float | Auto = "auto"
    warm_start: bool = False
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False


NAMES = tuple(field.name for field in fields(Settings))


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def given(settings: Settings) -> dict[str, Any]:
    """The settings that aren't "auto", checked, as plain Python values."""
    values = {}
    for name in NAMES:
        value = getattr(settings, name)
        if is_auto(value) and is_auto(getattr(Settings, name)) and name != "preprocess":
            continue
        wanted, allows = _RULES[name]
        if not allows(value):
            raise SettingError(f"{name} must be {wanted}, not {value!r}.")
        values[name] = value.item() if isinstance(value, np.generic) else value
    if "hidden_layer_sizes" in values:
        values["hidden_layer_sizes"] = tuple(map(int, np.ravel(values["hidden_layer_sizes"])))
    return values


def seed_of(settings: Settings) -> int:
    state = settings.random_state
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31))
    if state is None or isinstance(state, np.random.Generator):
        return int(np.random.default_rng(state).integers(2**31))
    return int(state)


def to_json(settings: Settings, seed: int) -> dict[str, Any]:
    """The settings that differ from the defaults, with the seed that was drawn."""
    values = given(settings) | {"random_state": seed}
    if isinstance(values["class_weight"], Mapping):  # JSON would turn the labels into text
        values["class_weight"] = [list(pair) for pair in values["class_weight"].items()]
    return {name: value for name, value in values.items() if value != getattr(Settings, name)}


def from_json(stored: dict[str, Any]) -> dict[str, Any]:
    restorers = {"hidden_layer_sizes": tuple, "class_weight": dict}
    return {
        name: restorers[name](value) if isinstance(value, list) else value
        for name, value in stored.items()
    }


_Rule = tuple[str, Callable[[Any], bool]]


def _one_of(*choices: str | None) -> _Rule:
    wanted = f"one of {', '.join(map(repr, choices))}"
    return wanted, lambda value: isinstance(value, str | None) and value in choices


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def _are_sizes(value: Any) -> bool:
    sizes = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(sizes, Sequence) and not isinstance(sizes, str | bytes):
        return all(map(_is_count, sizes))
    return _is_count(sizes)


def _is_job_count(value: Any) -> bool:
    return value is None or _is_count(value) or (isinstance(value, Integral) and int(value) < 0)


def _is_patience(value: Any) -> bool:
    return _is_count(value) or (isinstance(value, Real) and float(value) == math.inf)


def _are_class_weights(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_amount, value.values()))
    return _one_of(None, "balanced")[1](value)


def _is_seed(value: Any) -> bool:
    generators = np.random.RandomState | np.random.Generator | None
    return isinstance(value, generators) or (isinstance(value, Integral) and _is_amount(value))


_COUNT: _Rule = "a whole number above 0", _is_count
_AMOUNT: _Rule = "a number, 0 or more", _is_amount
_POSITIVE: _Rule = "a number above 0", lambda value: _is_amount(value) and value > 0
_SHARE: _Rule = "at least 0 and below 1", lambda value: _is_amount(value) and value < 1
_FLAG: _Rule = "True or False", lambda value: isinstance(value, bool | np.bool_)
_RULES: dict[str, _Rule] = {
    "hidden_layer_sizes": ("a whole number above 0 for each layer, such as (20, 10)", _are_sizes),
    "activation": _one_of(*ACTIVATIONS),
    "solver": _one_of(*SOLVERS),
    "loss": _one_of("log_loss", *REGRESSION_LOSSES),
    "preprocess": _one_of("auto", "standard", None),
    "combine": _one_of("average", "best"),
    "learning_rate": _one_of(*SCHEDULES),
    "split": _one_of("random", "ordered"),
    "class_weight": ("None, 'balanced' or a dict of weights, 0 or more", _are_class_weights),
    "random_state": ("a whole number, 0 or more, or None", _is_seed),
    "n_jobs": ("None, or a whole number but 0", _is_job_count),
    "verbose": ("True, False or a whole number", lambda v: isinstance(v, Integral | np.bool_)),
    "momentum": ("from 0 to 1", lambda value: _is_amount(value) and value <= 1),
    **dict.fromkeys(("n_networks", "max_iter", "batch_size"), _COUNT),
    "n_iter_no_change": (_COUNT[0], _is_patience),
    **dict.fromkeys(("alpha", "l1", "weight_decay", "power_t", "tol", "temperature"), _AMOUNT),
    **dict.fromkeys(("learning_rate_init", "epsilon"), _POSITIVE),
    **dict.fromkeys(("beta_1", "beta_2", "dropout", "validation_fraction"), _SHARE),
    **dict.fromkeys(("shuffle", "nesterovs_momentum", "early_stopping", "warm_start"), _FLAG),
}
