"""The sizes of hidden layers, and of compiled code, as people type them."""

import re
from collections.abc import Iterable

from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.text import narrow, quoted

Layers = tuple[int, ...]

_THREE_OR_MORE = mark(
    "{given} can be read in several ways. Give the hidden layers alone, with commas: {inner} "
    "leaves out the inputs and outputs, and {every} is {count} hidden layers."
)
_TWO = mark(
    "{given} can be read in several ways. Give {every} for two hidden layers, or one size, such "
    "as {last}, for one."
)


def parse_layers(text: str) -> Layers:
    """Read one network's hidden layers, such as "64,32"; "0" is none."""
    if not re.fullmatch(r"\d{1,12}([-x×,，、 ]+\d{1,12})*", text.strip("()[], ")):
        refusal = mark("{name} takes sizes such as 10 or 64,32, not {text}.")
        raise MelonError(tr(refusal, name=option("hidden_layer_sizes"), text=quoted(text)))
    layers = tuple(map(int, re.findall(r"\d+", text)))
    if re.search("[-x×]", text):  # papers count the inputs and outputs too; others mean a range
        readings = {"given": text, "inner": layers[1:-1], "every": layers, "last": layers[-1:]}
        options = {key: option("hidden_layer_sizes", each) for key, each in readings.items()}
        refusal = _THREE_OR_MORE if len(layers) > 2 else _TWO
        raise MelonError(tr(refusal, count=len(layers), **options))
    return () if layers == (0,) else layers


def format_layers(layers: Iterable[int] | int) -> str:
    """Spell hidden layers as `parse_layers` reads them."""
    return ",".join(map(str, layers if isinstance(layers, Iterable) else [layers])) or "0"


def parse_bytes(text: str) -> int:
    """Read a limit on size, such as "32k", where k is 1,024 bytes and m is 1,024 of those."""
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *(?:([km])i?)?b?", narrow(text).strip().lower())
    size = int(float(found[1]) * {"k": 1 << 10, "m": 1 << 20}.get(found[2], 1)) if found else 0
    if not size:
        refusal = mark("{name} takes a number of bytes, such as 32k, not {text}.")
        raise MelonError(tr(refusal, name=option("max_size"), text=quoted(text)))
    return size


def format_bytes(size: int) -> str:
    """Spell a limit on size as `parse_bytes` reads it."""
    return str(size) if size % 1024 else f"{size // 1024}k"
