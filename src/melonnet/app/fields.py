"""The controls of forms, one for each option of a request."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from melonnet.commands.base.request import Request
from melonnet.commands.base.shell import as_flag
from melonnet.messages import mark, tr
from melonnet.options import Option, Section
from melonnet.tables.read import fact_in_words
from melonnet.text import prose

_YES_OR_NO = {"yes": mark("yes"), "no": mark("no")}
_FACTS = {"header": "header row", "decimal": "decimal mark", "dayfirst": "dates"}


class Field(NamedTuple):
    name: str
    label: str
    help: str = ""
    choices: Mapping[str, str] | None = None  # each value's words; with None, it is typed in
    blank: str | None = ""  # what leaving it blank comes to; None if it can't be
    flag: str = ""  # of its option, by which a mistake finds it
    is_several: bool = False


def listing(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def guessed(guess: str | None) -> str:
    return tr("auto: {guess}", guess=guess) if guess else tr("auto")


def as_control(option: Option, value: object) -> str:
    """Spell an option for a message by the name of its control, if it has one."""
    if "app" not in option.front_ends or not option.label:
        return as_flag(option, value)
    words = tr(option.label) if value is ... else _as_set(option, texts_of(option, value))
    return f"“{words}”"


def texts_of(option: Option, value: object) -> list[str]:
    """Spell an option's value as its control holds it."""
    return ["yes" if value else "no"] if isinstance(value, bool) else option.texts(value)


def describe_settings(kind: type[Request], settings: Mapping[str, list[str]]) -> str:
    """Word some options' `texts_of` by the names of their controls."""
    options = kind.options()
    return " · ".join(_as_set(options[n], texts) for n, texts in settings.items() if n in options)


def _as_set(option: Option, texts: list[str]) -> str:
    choices = _choices(option) or {}
    value = "; ".join(choices.get(text, text) for text in texts)
    return tr("{name}: {value}", name=tr(option.label), value=value)


def field_of(option: Option, names: Iterable[str] = ()) -> Field:
    """Make an option's control. `names` are its choices, if those depend on the file."""
    choices, help = listing(names) or _choices(option), tr(option.help)
    if option.choices and option.kind is not bool:
        help = ""  # a list explains itself, and the help is worded for those who type
    elif option.repeats and not choices:
        help = prose([help, tr("Put semicolons between several.")])
    blank = "" if option.is_required else guessed(None)
    if option.default is False:  # a switch that is off unless it is turned on
        choices, blank = {"yes": tr("yes")}, tr("no")
    is_several = option.repeats and bool(choices)
    return Field(option.control, tr(option.label), help, choices, blank, option.flag, is_several)


def _choices(option: Option) -> dict[str, str] | None:
    words = option.choices or (_YES_OR_NO if option.kind is bool else {})
    return {value: tr(word) for value, word in words.items()} or None


def fields_of(
    kind: type[Request], *sections: Section, columns: Iterable[str] = ()
) -> dict[str, Field]:
    """Make the controls for some sections of a request's options, by option."""
    return {
        name: field_of(each, columns if each.metavar == "COL" else ())
        for name, each in kind.options().items()
        if each.section in sections and "app" in each.front_ends and not each.is_argument
    }


def reading_fields(kind: type[Request], facts: Mapping[str, str]) -> dict[str, Field]:
    """Make the controls for reading a file, each showing what the reader guessed."""
    fields = fields_of(kind, "reading")
    for name, each in fields.items():
        if fact := facts.get(key := _FACTS.get(name, name)):
            fields[name] = each._replace(blank=guessed(fact_in_words(key, fact)))
    return fields
