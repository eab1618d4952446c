"""Making a Python function of a command."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from inspect import Parameter, Signature
from textwrap import dedent
from typing import Any

from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.request import Request
from melonnet.errors import DataWarning, SettingError
from melonnet.messages import plain, tr
from melonnet.options import Option, guess_meant
from melonnet.text import prose, quoted

_PROGRESS_HELP = "Called with the share that is done and a caption. It may raise, to cancel."


class _Caller(Monitor):
    returns_values = True

    def __init__(self, progress: Callable[[float, str], None] | None) -> None:
        super().__init__()
        self._progress = progress

    @staticmethod
    def spell(option: Option, value: object) -> str:
        if value is ...:
            return option.keyword
        is_none = option.repeats and value == ()
        return f"{option.keyword}={'none' if is_none else value!r}"

    def show_progress(self, done: float, stage: str, time_left: str) -> None:
        if self._progress:
            self._progress(done, stage)

    def warn_of_long_run(self, warning: str) -> None:
        warnings.warn(plain(warning), stacklevel=1)


def as_function(kind: type[Request]) -> Callable[..., Any]:
    """Make the function that takes a command's options as keywords, and warns of its notes."""

    def function(*arguments: Any, progress: Any = None, **keywords: Any) -> Any:
        caller = _Caller(progress)
        with kind.spelling(caller.spell):
            result = kind.from_python(*arguments, **keywords).perform(caller)
            for note in caller.notes:
                warnings.warn(note, DataWarning, stacklevel=2)
            value = result.for_python()
            return deepcopy(value) if isinstance(value, dict) else value  # with plain text

    options = _in_python(kind)
    lines = [f"    {each.keyword}: {each.help}" for each in options if each.help]
    lines.append(f"    progress: {_PROGRESS_HELP}")
    summary, _, rest = (kind.__doc__ or "").partition("\n")
    function.__doc__ = "\n".join([summary, dedent(rest), "Args:", *lines])
    function.__name__ = function.__qualname__ = kind.command
    function.__module__ = "melonnet"
    function.__signature__ = _signature(options)  # type: ignore[attr-defined]
    return function


def read_call(
    kind: type[Request], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Convert a call's arguments to options' values. None stands for an option left out."""
    options = _in_python(kind)
    positional = [each for each in options if _is_positional(each)]
    if len(arguments) > len(positional):
        raise TypeError(f"{kind.command}() takes {len(positional)} positional arguments at most")
    given = list(zip(positional, arguments, strict=False))
    by_keyword = {word: each for each in options for word in (each.name, each.keyword)}
    opposites = {each.off_flag[2:].replace("-", "_"): each for each in options if each.off_flag}
    for word, value in keywords.items():
        if word in opposites:
            given.append((opposites[word], False if value else None))
        elif word in by_keyword:
            given.append((by_keyword[word], value))
        else:
            refusal = tr("{command} has no option {name}.", command=kind.command, name=quoted(word))
            guesses = guess_meant(word, {name: name for name in by_keyword})
            hint = tr("Did you mean {names}?", names=tr(" or ").join(map(quoted, guesses)))
            raise SettingError(prose([refusal, hint if guesses else ""]))

    values: dict[str, Any] = {}
    for each, value in given:
        if each.name in values:
            each.convert_each([values[each.name], value])  # which refuses a second value
        if value is not None or each.is_checked_later:
            values[each.name] = each.convert(value)
    return values


def _in_python(kind: type[Request]) -> list[Option]:
    options = (each for each in kind.options().values() if "python" in each.front_ends)
    return sorted(options, key=lambda each: (not each.is_argument, not _is_positional(each)))


def _is_positional(option: Option) -> bool:
    return option.is_argument or option.name == "target"


def _signature(options: Sequence[Option]) -> Signature:
    parameters = [
        Parameter(
            each.keyword,
            Parameter.POSITIONAL_OR_KEYWORD if _is_positional(each) else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if each.is_required else each.default,
        )
        for each in options
    ]
    return Signature([*parameters, Parameter("progress", Parameter.KEYWORD_ONLY, default=None)])
