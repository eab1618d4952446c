"""The hidden sizes to compare, as people type them."""

import re

from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.planning.sizes import Layers, parse_layers
from melonnet.text import quoted


def parse_sizes(text: str) -> list[Layers]:
    """Read the networks to compare: "4..12" and "4 6 8" are several, and "16,8" is one."""
    if ends := re.fullmatch(r" *(\d{1,4}) *(\.\.|[-~～–]) *(\d{1,4}) *", text):
        low, high = int(ends[1]), int(ends[3])
        if ends[2] == ".." and low <= high:
            return [(size,) if size else () for size in range(low, high + 1)]
        raise MelonError(
            tr(
                "For each size from {low} to {high}, give {sizes}; for two layers, {layers}.",
                low=min(low, high),
                high=max(low, high),
                sizes=option("hidden", f"{min(low, high)}..{max(low, high)}"),
                layers=option("hidden", f"{low},{high}"),
            )
        )
    if ".." in text:
        refusal = mark("{name} takes a range such as 4..12, not {text}.")
        raise MelonError(tr(refusal, name=option("hidden"), text=quoted(text)))
    return [parse_layers(each) for each in re.split(r"(?<=\d)[ 、]+(?=\d)", text)]
