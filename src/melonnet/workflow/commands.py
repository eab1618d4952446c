"""Spelling the command that repeats some work, so that any shell reads it alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from melonnet.planning.settings import SETTINGS, Settings
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    from melonnet.workflow.problem import Roles

_PLAIN = re.compile(r"[\w./:+-]+")
_QUOTABLE = re.compile(r"(?!.*\\\\)[^\"$`!%\x00-\x1f\x7f-\x9f“”„]*(?<!\\)")  # alike in every shell


def spell_option(name: str, value: object) -> str:
    """What Python writes as `n_networks=5` is `--networks 5` here."""
    if name == "dayfirst":
        return "--month-first" if value is False else "--day-first"
    flag = (
        SETTINGS[name].option.flag if name in SETTINGS else {"yearfirst": "--year-first"}.get(name)
    )
    flag = flag or "--" + name.replace("_", "-")
    if value is ... or isinstance(value, bool):
        return flag.replace("--", "--no-") if value is False else flag
    if isinstance(value, tuple | list):
        value = ",".join(map(str, value)) or (0 if name == "hidden_layer_sizes" else None)
    return f"{flag} {'none' if value is None else value}"


def spell_command(name: str, files: str | Sequence[str], options: Sequence[str]) -> str:
    words = [for_a_shell(file) or "DATA" for file in ([files] if isinstance(files, str) else files)]
    return " ".join(["melonnet", name, *words, *options])


def fit_options(
    columns: Sequence[str], roles: "Roles", settings: Settings, reading: ReadOptions
) -> list[str]:
    """A name that a shell would act on even in quotes goes by its position."""
    from melonnet.cells.names import find_column

    words = []
    for role, given in roles._asdict().items():
        for name in [given] if isinstance(given, str) else given or ():
            word = for_a_shell(name) or str(columns.index(find_column(columns, name)) + 1)
            words += ["--target" if role == "targets" else f"--{role}", word]
    changed = {
        name: value
        for name, value in asdict(settings).items()
        if SETTINGS[name].option.flag and value != getattr(Settings, name)
    }
    words += [spell_option(name, value) for name, value in changed.items()]
    return [*words, *reading_options(reading)]


def reading_options(reading: ReadOptions) -> Iterator[str]:
    changed = {k: v for k, v in asdict(reading).items() if v != getattr(ReadOptions, k)}
    return spell_options({name: "none" if v == () else v for name, v in changed.items()})


def spell_options(options: Mapping[str, object]) -> Iterator[str]:
    """A list repeats its option. Text that a shell would act on is left for the user to fill in."""
    for name, value in options.items():
        for each in value if isinstance(value, tuple | list) else [value]:
            safe = (for_a_shell(each) or "VALUE") if isinstance(each, str) else each
            yield spell_option(name, safe)


def for_a_shell(text: str) -> str | None:
    if _PLAIN.fullmatch(text):
        return text
    return f'"{text}"' if _QUOTABLE.fullmatch(text) else None
