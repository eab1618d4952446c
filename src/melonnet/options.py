"""Declaring an option once, for the command line, the app's forms and Python alike.

An option is a field of a dataclass, made by `declare`. Its annotation gives its type, and says
whether it repeats. This file imports nothing slow, since `--help` needs it.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from melonnet.errors import UsageError
from melonnet.messages import mark, option, tr
from melonnet.text import listed, quoted

Section = Literal["everyday", "columns", "advanced", "network", "reading"]
FrontEnd = Literal["terminal", "python", "app"]
EVERYWHERE: tuple[FrontEnd, ...] = get_args(FrontEnd)
NOT_IN_APP: tuple[FrontEnd, ...] = ("terminal", "python")

REQUIRED = ...  # in place of a default

_NOT_A_NUMBER = {
    int: mark("{name} takes a whole number, not {value}."),
    float: mark("{name} takes a number, not {value}."),
}
_AS_TYPED = str.maketrans("−。", "-.")  # as a Chinese keyboard types a number


@dataclass(frozen=True)
class Option:
    """One thing that a user may say to a command. Its words are marked, not yet translated."""

    help: str
    label: str = ""  # of its control in the app
    metavar: str = ""  # what its value is, in `--help`; the app offers columns for "COL"
    section: Section = "everyday"
    front_ends: tuple[FrontEnd, ...] = EVERYWHERE
    flag: str = ""  # by default, its name with hyphens
    off_flag: str = ""  # that turns a switch off, if that differs from leaving it out
    control: str = ""  # its name in the app's forms; by default, its own
    choices: Mapping[str, str] = field(default_factory=dict)  # each value's words in the app
    parse: Callable[[str], object] | None = None  # of typed text, if its type doesn't settle that
    format: Callable[[Any], str] = str  # the inverse of `parse`
    is_argument: bool = False  # whether it stands on the command line without a flag
    is_input: bool = False  # whether it names a file that is read
    is_checked_later: bool = False  # whether its owner checks any value that isn't text
    file: str = ""  # for an output, the name of the file in which the app keeps it

    # These follow from the field.
    name: str = ""
    kind: type = object
    repeats: bool = False
    default: object = REQUIRED
    group: str = ""  # the field that holds it, if it is one of a group

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    @property
    def keyword(self) -> str:
        """The option's keyword in Python's functions, which also accept its `name`."""
        return self.flag.removeprefix("--").replace("-", "_")

    def convert(self, given: Any) -> Any:
        """Check what a user gave, and read any text as it is read on the command line."""
        if self.kind is tuple and type(given) is int:  # so that 0 is no layer, as when typed
            given = str(given)
        if self.is_checked_later and not isinstance(given, str):
            return given
        is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        if self.repeats and isinstance(given, Mapping):
            return given
        if self.repeats:
            return tuple(map(self._convert_one, given if is_several else [given]))
        if is_several and self.kind is not object:
            return self.convert_each(list(given))
        return self._convert_one(given)

    def convert_each(self, given: Sequence[Any]) -> Any:
        """Convert the values of an option that may have been given several times."""
        if not self.repeats and len(given) != 1:
            refusal = mark("{name} takes one value, but was given {values}.")
            raise UsageError(tr(refusal, name=option(self.name), values=listed(given)))
        return self.convert(given if self.repeats else given[0])

    def _convert_one(self, given: Any) -> Any:
        given = given.item() if getattr(given, "shape", None) == () else given  # NumPy's scalars
        if isinstance(given, str) and given == self.default:
            return given
        if self.parse:
            return self.parse(given) if isinstance(given, str) else given
        if self.kind in _NOT_A_NUMBER:
            return self._number(given)
        if self.kind is bool and not isinstance(given, bool):
            refusal = mark("{name} must be True or False, not {value}.")
            raise UsageError(tr(refusal, name=option(self.name), value=repr(given)))
        if self.kind is str and self.choices and given not in self.choices:
            refusal = mark("{name} takes one of {values}, not {value}.")
            values = listed(list(self.choices))
            raise UsageError(
                tr(refusal, name=option(self.name), values=values, value=quoted(given))
            )
        return self.kind(given) if self.kind in (str, Path) else given

    def _number(self, given: Any) -> Any:
        try:
            return self.kind(str(given).translate(_AS_TYPED))
        except ValueError:
            refusal = _NOT_A_NUMBER[self.kind]
            raise UsageError(tr(refusal, name=option(self.name), value=quoted(given))) from None

    def texts(self, value: Any) -> list[str]:
        """Spell a value as it is typed: once for each time that the option is given."""
        if self.repeats and isinstance(value, Mapping):
            return [f"{name}={self.format(each)}" for name, each in value.items()]
        values = value if self.repeats and isinstance(value, tuple | list) else [value]
        texts = (
            "none" if v is None else v if isinstance(v, str) else self.format(v) for v in values
        )
        return list(texts) or ["none"]


def declare(
    help: str, label: str = "", metavar: str = "", *, default: Any = None, **more: Any
) -> Any:
    """Make a dataclass field that is an `Option`."""
    metadata = {"option": Option(help, label, metavar, **more)}
    return field(default=MISSING if default is REQUIRED else default, metadata=metadata)


def group_of(kind: type, *, without: Sequence[str] = ()) -> Any:
    """Make a dataclass field that holds another dataclass, whose options become this one's."""
    return field(default_factory=kind, metadata={"group": kind, "without": without})


@cache
def options_of(kind: type) -> dict[str, Option]:
    """Return a dataclass's options by name, with those of its groups."""
    found: dict[str, Option] = {}
    for each in fields(kind):
        if inner := each.metadata.get("group"):
            kept = (o for o in options_of(inner).values() if o.name not in each.metadata["without"])
            found |= {o.name: replace(o, group=each.name) for o in kept}
        elif "option" in each.metadata:
            found[each.name] = _completed(each.metadata["option"], each)
    return found


def guess_meant(typed: str, known: Mapping[str, str]) -> list[str]:
    """Return up to two options that a mistyped one may stand for.

    `known` maps each name that a user may have in mind, such as scikit-learn's, to its option.
    """
    first_word = re.split("(?<=[a-z])[-_]", typed)[0]
    guesses = (
        ([name for name in known if name.startswith(typed)] if typed in known else [])
        or get_close_matches(typed, known, n=1, cutoff=0.8)
        or [name for name in known if name.startswith(first_word)]
        or get_close_matches(typed, known, n=1)
    )
    return list(dict.fromkeys(known[name] for name in guesses))[:2]


def _completed(declared: Option, source: "Field[Any]") -> Option:
    kind, repeats, literals = _read_annotation(source.type)
    kind = kind if declared.kind is object and not declared.parse else declared.kind
    flag = declared.flag or "--" + source.name.replace("_", "-")
    can_be_off = kind is bool and source.default is not False
    return replace(
        declared,
        name=source.name,
        kind=kind,
        repeats=repeats,
        default=REQUIRED if source.default is MISSING else source.default,
        flag=flag,
        off_flag=declared.off_flag or (flag.replace("--", "--no-") if can_be_off else ""),
        control=declared.control or source.name,
        choices=declared.choices or {value: value for value in literals},
        metavar=declared.metavar or {int: "N", float: "X", bool: ""}.get(kind, "NAME"),
    )


def _read_annotation(annotation: Any) -> tuple[type, bool, tuple[str, ...]]:
    """Return the type of one value, whether there may be several, and the values allowed."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        kinds = [each for each in parts if each not in (NoneType, Literal["auto"])]
        return _read_annotation(kinds[0]) if len(kinds) == 1 else (object, False, ())
    if origin is tuple:
        kind, _, literals = _read_annotation(parts[0])
        return kind, True, literals
    if origin is Mapping:  # typed as NAME=VALUE, once for each name
        return str, True, ()
    if origin is Literal:
        return str, False, parts
    return annotation if annotation in (str, int, float, bool, Path) else object, False, ()
