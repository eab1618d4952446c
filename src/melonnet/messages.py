"""Messages for people: whole sentences with named values, marked for gettext.

A sentence never spells an option itself, since Python says `header=2` where a shell says
`--header 2` and the app names a control. It takes `option("header", 2)` as a value, and the front
end in use spells that.
"""

import gettext
import os
import re
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, TypeVar

Spelling = Callable[[str, object], str]  # of an option's Python name, and its value or `...`
Value = TypeVar("Value")

LANGUAGES = {"en": "English", "zh": "中文"}
HAN = "\u3400-\u9fff"  # Chinese characters, as a range for a regular expression

_LATIN = "!-~\u00a1-\u03ff\u2070-\u22ff"  # with Greek, and the signs of mathematics
_TWO_SCRIPTS = re.compile(f"[{HAN}][{_LATIN}]|[{_LATIN}][{HAN}]")

_language: ContextVar[str | None] = ContextVar("language", default=None)
_is_guess = ContextVar("is_guess", default=False)


def language() -> str:
    """Return the language of messages: that of `speaking`, or of MELONNET_LANG, or English."""
    return _language.get() or environment_language() or "en"


@contextmanager
def speaking(language: str, is_guess: bool = False) -> Iterator[None]:
    """Word messages in one of `LANGUAGES`. A new thread or process must say so for itself."""
    if language not in LANGUAGES:
        raise ValueError(f"language must be one of {list(LANGUAGES)}, not {language!r}")
    with _setting(_language, language), _setting(_is_guess, is_guess):
        yield


def chosen_language() -> str | None:
    """Return the language if the user chose it, and None if it is only the system's."""
    return None if _is_guess.get() else language()


def known_language(tag: str) -> str | None:
    """Return the key in `LANGUAGES` for a tag such as zh-CN or en_GB.UTF-8, or None."""
    code = re.split("[-_.:@]", tag.strip().lower())[0]
    return code if code in LANGUAGES else None


def environment_language() -> str | None:
    return known_language(os.environ.get("MELONNET_LANG", ""))


def system_language() -> str:
    """Return the language of the user's other programs, or English if it isn't supported."""
    tags = [os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG")]
    if next(filter(None, tags), "") not in ("C", "POSIX"):  # which, as in gettext, overrule it
        tags.insert(0, os.environ.get("LANGUAGE"))
    if sys.platform == "win32":
        import ctypes
        import locale

        tags.append(locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage()))
    return known_language(next(filter(None, tags), "")) or "en"


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    folder = Path(__file__).with_name("locale")
    return gettext.translation("melonnet", folder, [language], fallback=True)


class Message(str):
    """Text that keeps the sentence, values and options that it was made of.

    A front end can thus find the options that it names, and word it again in its own way.
    """

    wording: Callable[..., str]
    parts: tuple[Any, ...]

    @classmethod
    def of(cls, wording: Callable[..., str], *parts: Any) -> "Message":
        message = cls(wording(*parts))
        message.wording, message.parts = wording, parts
        return message

    def __str__(self) -> str:
        return self  # so that `str(error)` is still a message

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (plain(self),)  # a copy or a pickle is only text, and names no code of ours


def plain(text: object) -> str:
    """Return a message as an exact `str`, which is all that some libraries can pass on."""
    return "".join(str(text))


def reworded(part: Any) -> Any:
    """Word a message again, in the present language and spelling of options."""
    match part:
        case Message():
            return Message.of(part.wording, *map(reworded, part.parts))
        case dict():
            return {name: reworded(value) for name, value in part.items()}
    return part


def options_named(part: object) -> Iterator[str]:
    """Yield the name of each option that a message speaks of."""
    if isinstance(part, Message) and part.wording is _spelled:
        yield part.parts[0]
    elif isinstance(part, Message | dict):
        for each in part.values() if isinstance(part, dict) else part.parts:
            yield from options_named(each)


def tr(sentence: str, /, **values: object) -> str:
    """Translate a sentence, and fill in its named values."""
    # To gettext, the empty sentence asks for the catalogue's header.
    return sentence and Message.of(_translated, sentence, _used_in(sentence, values))


def ntr(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translate the sentence that suits `count`, which it may show as `{count}`."""
    values = _used_in(singular + plural, values) | {"count": count}
    return Message.of(_counted, singular, plural, values)


def advice(sentence: str) -> str:
    """Keep a sentence only where the command in use has every option that it names."""
    return Message.of(_if_offered, sentence)


def _used_in(sentence: str, values: dict[str, object]) -> dict[str, object]:
    return {
        name: str(value) if isinstance(value, Exception) else value
        for name, value in values.items()
        if re.search(f"{{{name}[}}:!]", sentence)
    }


def _translated(sentence: str, values: dict[str, object]) -> str:
    return _filled(_catalogue(language()).gettext(sentence), values)


def _counted(singular: str, plural: str, values: dict[str, Any]) -> str:
    return _filled(_catalogue(language()).ngettext(singular, plural, values["count"]), values)


def _if_offered(sentence: str) -> str:
    return sentence if all(name in _offered.get() for name in options_named(sentence)) else ""


def _filled(sentence: str, values: dict[str, object]) -> str:
    """Fill in a sentence's values. In Chinese, put a space between Han and Latin characters."""
    if language() == "en":
        return sentence.format_map(values)
    text, formatter = "", Formatter()
    for words, name, spec, conversion in formatter.parse(sentence):
        value = formatter.convert_field(values[name], conversion) if name else ""
        for piece in (words, format(value, spec or "")):
            text += f" {piece}" if _TWO_SCRIPTS.match(text[-1:] + piece[:1]) else piece
    return text


def mark(sentence: str) -> str:
    """Mark a sentence in a constant, for `tr` to translate when it is used."""
    return sentence


def _as_keyword(name: str, value: object) -> str:
    return name if value is ... else f"{name}={value!r}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_as_keyword)
_offered: ContextVar[Container[str]] = ContextVar("offered", default=())


def option(name: str, value: object = ...) -> str:
    """Spell an option, by its name in Python, as the front end in use does."""
    return Message.of(_spelled, name, value)


def _spelled(name: str, value: object) -> str:
    return _spelling.get()(name, value)


def spelling() -> Spelling:
    return _spelling.get()


def offered_options() -> Container[str]:
    return _offered.get()


@contextmanager
def spelling_options(spelling: Spelling, offered: Container[str] = ()) -> Iterator[None]:
    """Spell options in a front end's way. `offered` names those that `advice` may give."""
    with _setting(_spelling, spelling), _setting(_offered, offered):
        yield


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
