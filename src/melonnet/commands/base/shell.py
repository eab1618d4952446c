"""Spelling options and names as a shell takes them."""

import re
import shlex
import sys

from melonnet.options import Option

_PLAIN = re.compile(r"[\w./:+-][\w./:+=,-]*")
_QUOTABLE = re.compile(r"(?!.*\\\\)[^\"$`!%\x00-\x1f\x7f-\x9f“”„]*(?<!\\)")  # alike in every shell
_QUOTABLE_ON_WINDOWS = re.compile(r"(?!.*%.*%)[^\"$`“”„]*(?<!\\)")  # in cmd.exe and PowerShell


def as_flag(option: Option, value: object) -> str:
    """Spell an option and its value for the command line; with `...`, the flag alone."""
    if value is ... or value is True:
        return option.flag
    if value is False:
        return option.off_flag
    return " ".join(f"{option.flag} {quote(text)}" for text in option.texts(value))


def is_portable(text: str) -> bool:
    """Tell whether every shell reads this text alike once it is in double quotes."""
    return bool(_QUOTABLE.fullmatch(text))


def quote(text: str) -> str:
    """Quote text for every shell if that can be done, or else for this system's."""
    is_windows = sys.platform == "win32"
    if _PLAIN.fullmatch(text) and not (is_windows and "," in text):  # PowerShell's lists
        return text
    if is_portable(text) or (is_windows and _QUOTABLE_ON_WINDOWS.fullmatch(text)):
        return f'"{text}"'
    if is_windows:  # only PowerShell can quote it
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", text) + "'"
    return shlex.quote(text)
