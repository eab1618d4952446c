"""The setting `costs`: a dict in Python, and texts such as "churned=10" elsewhere."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from melonnet.text import narrow


def read_costs(given: Any) -> list[tuple[Any, float]] | None:
    """Return each class with its cost, or None unless each has one, which is above zero."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(text, str) for text in texts):
            return None
        pairs = [_split(text) for text in texts]
    are_positive = all(isinstance(x, Real) and 0 < float(x) < math.inf for _, x in pairs)
    if not are_positive or len(dict(pairs)) < len(pairs):
        return None
    return [(label.item() if hasattr(label, "item") else label, float(x)) for label, x in pairs]


def _split(text: str) -> tuple[str, float | None]:
    """A class may hold an = of its own, as in ">=50K", so the cost follows the last."""
    label, _, cost = text.replace("＝", "=").rpartition("=")
    try:
        return label.strip(), float(narrow(cost)) if label else None
    except ValueError:
        return label, None
