"""The values that a setting may take."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

from melonnet.errors import SettingError
from melonnet.messages import mark, option, tr
from melonnet.options import Option
from melonnet.planning.costs import read_costs
from melonnet.planning.sizes import format_layers, parse_layers
from melonnet.text import commas


class Rule(NamedTuple):
    allows: Callable[[Any], bool]  # of a plain Python value
    refusal: str  # a sentence with {name} and {value}, and perhaps {choices}
    kind: type = float  # what a command line or a form takes
    choices: tuple[object, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        """Return the value as one of Python's own types, or refuse it."""
        plain = value.tolist() if hasattr(value, "dtype") else value
        if not self.allows(plain):
            choices = commas(option(name, choice) for choice in self.choices)
            if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
                given = commas(map(repr, value))  # as a repeated option was typed
            else:
                given = repr(value)
            raise SettingError(tr(self.refusal, name=option(name), value=given, choices=choices))
        return plain

    def applied_to(self, declared: Option) -> Option:
        """Make an option read typed text as a value of this rule's kind."""
        declared = replace(declared, kind=self.kind, is_checked_later=True)
        if self.kind is tuple:
            return replace(declared, metavar="SIZES", parse=parse_layers, format=format_layers)
        return replace(declared, parse=self._word) if self.kind is str else declared

    def _word(self, text: str) -> str | None:
        return None if text.lower() == "none" and None in self.choices else text.lower()


def one_of(literal: Any) -> Rule:
    choices = get_args(literal)
    refusal = mark("{name} can't be {value}. Choose from {choices}.")
    return Rule(lambda v: isinstance(v, str | Real | None) and v in choices, refusal, str, choices)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def _are_sizes(value: Any) -> bool:
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    return all(map(_is_count, value if is_list else [value]))


def _are_class_weights(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_amount, value.values()))
    return value is None or value == "balanced"


def _are_cells(value: Any) -> bool:
    several = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return value is None or all(isinstance(each, str | Real) for each in several)


def _is_seed(value: Any) -> bool:
    is_generator = hasattr(value, "standard_normal")
    return value is None or is_generator or (isinstance(value, Integral) and _is_amount(value))


COUNT = Rule(_is_count, mark("{name} must be a whole number above 0, not {value}."), int)
PATIENCE = COUNT._replace(allows=lambda v: _is_count(v) or v == math.inf)
AMOUNT = Rule(_is_amount, mark("{name} must be a number, 0 or more, not {value}."))
POSITIVE = Rule(
    lambda v: _is_amount(v) and v > 0, mark("{name} must be a number above 0, not {value}.")
)
SHARE = Rule(
    lambda v: _is_amount(v) and v < 1, mark("{name} must be at least 0 and below 1, not {value}.")
)
UP_TO_ONE = Rule(
    lambda v: _is_amount(v) and v <= 1, mark("{name} must be from 0 to 1, not {value}.")
)
SWITCH = Rule(
    lambda v: isinstance(v, bool), mark("{name} must be True or False, not {value}."), bool
)
VERBOSITY = Rule(
    lambda v: isinstance(v, Integral),
    mark("{name} must be True, False or a whole number, not {value}."),
)
SIZES = Rule(
    _are_sizes,
    mark("{name} must be a whole number above 0 for each layer, such as (20, 10), not {value}."),
    tuple,
)
CLASS_WEIGHTS = Rule(
    _are_class_weights,
    mark("{name} must be 'balanced' or, in Python, a dict of weights, 0 or more; not {value}."),
    str,
)
COSTS = Rule(
    lambda v: v is None or read_costs(v) is not None,
    mark("{name} takes one cost above 0 for a class, as in churned=10, not {value}."),
    object,
)
CELLS = Rule(
    _are_cells, mark("{name} must be 'auto', 'none' or a list of numbers and words, not {value}.")
)
SEED = Rule(_is_seed, mark("{name} must be a whole number, 0 or more, not {value}."), int)
JOBS = Rule(
    lambda v: v is None or _is_count(v) or (isinstance(v, Integral) and int(v) < 0),
    mark("{name} must be a whole number but 0, not {value}."),
    int,
)
