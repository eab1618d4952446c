"""A second model, for rows whose label (an athlete, a store) wasn't in training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.encoder import Encoder

if TYPE_CHECKING:
    from melonnet.model.fitted import Model


@dataclass(frozen=True, eq=False)
class Fallback:
    """A model of the same rows that ignores one text column, validated on its new values.

    Its encoder is the main model's, but pools all of that column's values into one.
    """

    column: str
    model: "Model"

    def locate(self, encoder: Encoder) -> tuple[int, int]:
        """Return the column's channel in the main model, and how many values it knows."""
        at = encoder.names.index(self.column)
        column = encoder.columns[at]
        assert isinstance(column, TextColumn)
        return encoder.starts[at], len(column.levels)


def route(
    main: "Model",
    fallbacks: Sequence[Fallback],
    channels: Array,
    compute: Callable[["Model", Array, Array], Array],
) -> Array:
    """Return `compute(model, its rows' channels, their positions)` for every row, in order.

    A row goes to the first fallback whose column has a new value in it, or else to `main`.
    A blank or a pooled rare value counts as new.
    """
    remaining, parts = np.arange(len(channels)), []
    for fallback in fallbacks:
        at, levels = fallback.locate(main.encoder)
        is_known = channels[remaining, at] < levels
        rows, remaining = remaining[~is_known], remaining[is_known]
        if len(rows):
            pooled = channels[rows]
            pooled[:, at] = 0
            parts.append((rows, compute(fallback.model, pooled, rows)))
    if not parts:
        return compute(main, channels, remaining)
    if len(remaining):
        parts.append((remaining, compute(main, channels[remaining], remaining)))
    positions, results = map(np.concatenate, zip(*parts, strict=True))
    ordered: Array = results[positions.argsort()]
    return ordered
