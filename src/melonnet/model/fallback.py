"""A second model, for rows whose label (an athlete, a store) wasn't in training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Quantities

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

    def pooled(self, encoder: Encoder, channels: Array) -> Array:
        """Return rows as its model sees them, with one code for all of the column's values."""
        pooled = channels.copy()
        pooled[:, self.locate(encoder)[0]] = 0
        return pooled

    def is_new(self, encoder: Encoder, channels: Array) -> Array:
        """Return whether each row's value is new, as a blank or a pooled rare one also is."""
        at, levels = self.locate(encoder)
        return ~(channels[:, at] < levels)


def route(
    main: "Model",
    fallbacks: Sequence[Fallback],
    channels: Array,
    compute: Callable[["Model", Array, Array], Array],
) -> Array:
    """Return `compute(model, its rows' channels, their positions)` for every row, in order.

    A row goes to the first fallback whose column has a new value in it, or else to `main`.
    """
    is_left, parts = np.ones(len(channels), bool), []
    for fallback in fallbacks:
        if len(rows := np.flatnonzero(is_left & fallback.is_new(main.encoder, channels))):
            pooled, is_left[rows] = fallback.pooled(main.encoder, channels[rows]), False
            parts.append((rows, compute(fallback.model, pooled, rows)))
    remaining = np.flatnonzero(is_left)
    if not parts:
        return compute(main, channels, remaining)
    if len(remaining):
        parts.append((remaining, compute(main, channels[remaining], remaining)))
    positions, results = map(np.concatenate, zip(*parts, strict=True))
    ordered: Array = results[positions.argsort()]
    return ordered


def routed_interval(
    main: "Model", fallbacks: Sequence[Fallback], channels: Array, y_pred: Array, coverage: float
) -> tuple[Array, Array]:
    """Return the bounds of the model that predicts each row, widened if several labels are new.

    Each fallback was validated with the other labels known, so the variances that they add to the
    main model's are summed.
    """

    def bounds(model: "Model", rows: Array, at: Array) -> Array:
        return np.stack(model.interval(rows, y_pred[at], coverage), axis=1)

    found, target = route(main, fallbacks, channels, bounds), main.target
    are_new = np.array([each.is_new(main.encoder, channels) for each in fallbacks])
    if len(at := np.flatnonzero(are_new.sum(axis=0) > 1)):
        assert isinstance(target, Quantities)
        centres, rows = target.transformed(y_pred[at]), channels[at]
        each_bounds = [bounds(main, rows, at)]
        each_bounds += [bounds(f.model, f.pooled(main.encoder, rows), at) for f in fallbacks]
        for side, sign in enumerate((-1, 1)):
            known, *new = ((target.transformed(b[:, side]) - centres) ** 2 for b in each_bounds)
            added = are_new[:, at, None] * np.maximum(np.array(new) - known, 0)
            ends = target.untransformed(centres + sign * np.sqrt(known + added.sum(axis=0)))
            found[at, side] = ends.clip(np.minimum(target.floors, found[at, 0]))
    return found[:, 0], found[:, 1]
