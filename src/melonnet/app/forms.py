"""Reading a form as a command's request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd

from melonnet.app.fields import as_control
from melonnet.commands.base.request import Request
from melonnet.errors import MelonError
from melonnet.messages import options_named, reworded
from melonnet.options import Option

Form = dict[str, list[str]]  # by control, without those that were left blank
AnyRequest = TypeVar("AnyRequest", bound=Request)


@dataclass
class Mistake:
    message: str = ""  # empty if there is none
    flags: list[str] = field(default_factory=list)  # of the options that would settle it


@contextmanager
def catching(kind: type[Request]) -> Iterator[Mistake]:
    """End the block at a user's mistake, and record it in the words of a request's controls."""
    mistake, known = Mistake(), kind.known_options()
    with kind.spelling(as_control):
        try:
            yield mistake
        except MelonError as error:
            mistake.message = reworded(str(error))
            names = options_named(mistake.message)
            mistake.flags = [known[name].flag for name in names if name in known]


def first(form: Form, name: str) -> str | None:
    return form.get(name, [None])[0]


def request_of(kind: type[AnyRequest], form: Form, **given: Any) -> AnyRequest:
    """Make a request from a form, and from the `given` values that no control holds."""
    return kind.of(values_of(kind, form) | given)


def values_of(kind: type[Request], form: Form) -> dict[str, Any]:
    """Convert those of a request's controls that were filled in."""
    target = kind.options().get("target")
    form = _with_columns(form, several_targets=bool(target and target.repeats))
    return {
        name: each.convert_each(
            [value for text in form[each.control] for value in _read(each, text)]
        )
        for name, each in kind.options().items()
        if "app" in each.front_ends and not each.is_input and form.get(each.control)
    }


def _read(option: Option, text: str) -> list[Any]:
    if option.kind is bool:
        return [text == "yes"]
    if option.repeats and option.metavar != "COL":
        return [word for part in re.split("[;；]", text) if (word := part.strip())]
    return [text]


def _with_columns(form: Form, several_targets: bool) -> Form:
    """Convert the preview's `use` controls, such as `drop:age`, to target, drop and keep."""
    uses = [each.partition(":") for each in form.get("use", ())]
    more, drop, keep = (
        [name for use, _, name in uses if use == wanted and name != first(form, "target")]
        for wanted in ("target", "drop", "keep")
    )
    return form | {
        "target": [*form.get("target", ()), *(more if several_targets else ())],
        "drop": drop,
        "keep": keep,
    }


def targets_of(form: Form) -> list[str]:
    return _with_columns(form, several_targets=True)["target"]


def fitted_to_columns(kind: type[Request], form: Form, frame: pd.DataFrame) -> Form:
    """Return the form without its choices of columns that the frame lacks, and with a target."""
    known, kept = set(frame), dict(form)
    for name in (each.control for each in kind.options().values() if each.metavar == "COL"):
        kept[name] = [each for each in form.get(name, ()) if each in known]
    kept["use"] = [each for each in form.get("use", ()) if each.partition(":")[2] in known]
    varying = (name for name in reversed(frame.columns) if frame[name].nunique() > 1)
    kept["target"] = kept.get("target") or [next(varying, frame.columns[-1])]
    return {name: chosen for name, chosen in kept.items() if chosen}
