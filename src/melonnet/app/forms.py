"""What a form says, as the arguments of the workflow functions."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from melonnet.errors import MelonError
from melonnet.messages import mark, option, spelling_options, tr
from melonnet.planning.given import given_settings
from melonnet.planning.settings import SETTINGS, Settings
from melonnet.tables.options import ReadOptions
from melonnet.text import quoted
from melonnet.workflow.commands import spell_option
from melonnet.workflow.options import READING, reading_from, settings_from
from melonnet.workflow.problem import Roles

Form = dict[str, list[str]]  # without the controls that were left blank

READING_KINDS = {name: each.kind for name, each in READING.items()}
SETTING_KINDS = {name: each.rule.kind for name, each in SETTINGS.items() if each.option.flag}
COMPARED = ("hidden_layer_sizes", "solver", "start")
_NOT_A_NUMBER = {
    int: mark("{name} takes a whole number, not {value}."),
    float: mark("{name} takes a number, not {value}."),
}


@dataclass
class Mistake:
    message: str = ""  # empty if there is none
    flags: list[str] = field(default_factory=list)  # of the options that would settle it


@contextmanager
def catching() -> Iterator[Mistake]:
    """End the block at a user's mistake, and note which options its message speaks of."""
    mistake, spelt = Mistake(), {}

    def spell(name: str, value: object) -> str:
        spelt[words := spell_option(name, value)] = spell_option(name, ...)
        return words

    try:
        with spelling_options(spell):
            yield mistake
    except MelonError as error:
        mistake.message = str(error)
        mistake.flags = [flag for words, flag in spelt.items() if words in mistake.message]


def first(form: Form, name: str) -> str | None:
    return form.get(name, [None])[0]


def values(form: Form, kinds: Mapping[str, object]) -> dict[str, Any]:
    """Those of the named controls that were filled in, each as its kind."""
    return {name: _value(name, kind, form[name][0]) for name, kind in kinds.items() if name in form}


def _value(name: str, kind: Any, text: str) -> object:
    flag = option(name)
    if kind == list[str]:
        return several(text)
    if kind not in _NOT_A_NUMBER:
        return text == "yes" if kind is bool else text
    try:
        return kind(text.replace("−", "-").replace("。", "."))  # as a Chinese keyboard types them
    except ValueError:
        raise MelonError(tr(_NOT_A_NUMBER[kind], name=flag, value=quoted(text))) from None


def several(text: str) -> list[str]:
    return [word for part in re.split("[;；]", text) if (word := part.strip())]


def reading_of(form: Form) -> ReadOptions:
    return reading_from(**values(form, READING_KINDS))


def settings_of(form: Form, without: tuple[str, ...] = ()) -> Settings:
    kinds = {name: kind for name, kind in SETTING_KINDS.items() if name not in without}
    settings = settings_from(**values(form, kinds))
    given_settings(settings)
    return settings


def roles_of(form: Form) -> Roles:
    """Each column's control is named `use`, and has a value such as `drop:age`."""
    uses = [each.partition(":") for each in form.get("use", ())]
    more, drop, keep = (
        [name for use, _, name in uses if use == wanted and name != first(form, "target")]
        for wanted in ("target", "drop", "keep")
    )
    targets, task = [*form.get("target", ()), *more], first(form, "task")
    group, time = first(form, "group"), first(form, "time")
    return Roles(targets, task, drop, keep, form.get("categorical", []), group, time)


def among(form: Form, frame: pd.DataFrame) -> Form:
    """Without choices of columns that another sheet or header has done away with."""
    known, kept = set(frame), dict(form)
    for name in ("target", "categorical", "group", "time"):
        kept[name] = [each for each in form.get(name, ()) if each in known]
    kept["use"] = [each for each in form.get("use", ()) if each.partition(":")[2] in known]
    varying = (name for name in reversed(frame.columns) if frame[name].nunique() > 1)
    kept["target"] = kept["target"] or [next(varying, frame.columns[-1])]
    return {name: chosen for name, chosen in kept.items() if chosen}
