"""Check a lesson's settings against limits that keep it quick and its page small."""

import re

from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.text import quoted
from melonnet.textbook import checks

_COUNTS = {
    "hidden": (1, 64),
    "epochs": (1, 200_000),
    "seed": (0, 2**31 - 1),
    "seeds": (1, 100),
    "restarts": (1, 100),
    "patience": (1, 200_000),
    "row": (1, 1_000_000),
    "at_zero": (0, 1),
}
_LARGEST = 1e6


def checked(setting: str, value: object) -> object:
    """Return a setting's value as a lesson takes it, or refuse it."""
    name = option(setting)
    if setting in _COUNTS:
        return checks.count(name, value, *_COUNTS[setting])
    if setting == "weights":
        value = checks.numbers(name, _listed_numbers(value) if isinstance(value, str) else value)
        size = float(abs(value).max())
    else:
        size = value = checks.number(name, value, 0, above=True)
    if size > _LARGEST:
        raise MelonError(tr("{name} can be at most {most:,.0f} in size.", name=name, most=_LARGEST))
    return value


def split_numbers(text: str) -> list[str]:
    """Split a list of numbers, also as typed on a Chinese keyboard or copied from a page."""
    return re.findall(r"[^\s,，、;；\[\]()]+", text)


def _listed_numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in split_numbers(text.replace("−", "-"))]
    except ValueError:
        raise MelonError(tr(
            "{weights} takes numbers such as 0.5,-1,2, not {text}.",
            weights=option("weights"), text=quoted(text),
        )) from None  # fmt: skip
