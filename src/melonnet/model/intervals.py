"""Prediction intervals: conformal quantiles of held-out errors, scaled to each row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from melonnet.arrays import Array
from melonnet.engine.network import Network
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.text import listed, located

_NARROWEST, _WIDEST = 0.05, 50.0  # of a row's scale, where the average row's is 1
_BAD_COVERAGE = mark("The coverage must be between 0 and 1, such as 0.9, not {coverage}.")
_TOO_FEW = mark(
    "There were too few rows for {percent:g}% intervals: they need the errors on {needed:,} rows "
    "held out of training, and this model has {count:,}. Train on more rows with early stopping "
    "on, or ask for less coverage."
)


@dataclass(frozen=True, eq=False)
class Intervals:
    """Held-out errors, on the target's own scale or, if it is logged, on the log scale."""

    residuals: Array  # (rows, targets): held-out errors over their rows' scales, sorted; or none
    signed: bool = False  # if not, only their sizes were kept, and intervals are symmetric
    scalers: tuple[Network, ...] = ()  # each predicts log(scale); with none, every scale is 1

    @property
    def count(self) -> int:
        """The number of held-out errors."""
        return len(self.residuals)

    def offsets(self, coverage: float) -> tuple[Array, Array]:
        """Return, for each target, what to add for each bound where the scale is 1."""
        if not 0 < coverage < 1:
            raise MelonError(tr(_BAD_COVERAGE, coverage=coverage))
        count, level = self.count, (1 + coverage) / 2 if self.signed else coverage
        rank = max(math.ceil((count + 1) * level - 1e-9), 1)
        if rank > count and self.signed:  # there may be enough for one quantile of both sides
            return Intervals(np.sort(np.abs(self.residuals), axis=0)).offsets(coverage)
        if rank > count:
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            raise MelonError(tr(_TOO_FEW, percent=100 * coverage, needed=needed, count=count))
        above = self.residuals[rank - 1]
        below = self.residuals[count - rank] if self.signed else -above
        return np.minimum(below, 0), np.maximum(above, 0)

    def scales(self, channels: Array, outputs: Array) -> Array:
        """Return each row's scales, given its predictions (rows, targets) in a network's units."""
        if not self.scalers:
            return np.ones(outputs.shape)
        inputs = np.hstack([channels, outputs], dtype=np.float32)
        z = np.mean([net.net_inputs(inputs) for net in self.scalers], axis=0, dtype=np.float64)
        scales: Array = np.exp(z.clip(math.log(_NARROWEST), math.log(_WIDEST)))
        return scales


@dataclass(frozen=True, eq=False)
class IntervalsByTarget:
    """The `Intervals` of targets that were trained apart, by those targets' positions."""

    parts: dict[tuple[int, ...], Intervals]

    @property
    def count(self) -> int:
        """The fewest held-out errors that any target has."""
        return min(part.count for part in self.parts.values())

    def offsets(self, coverage: float, names: Sequence[str]) -> tuple[Array, Array]:
        """Return `Intervals.offsets`. A refusal names the targets that have too few errors."""
        found = []
        for targets, part in self.parts.items():
            try:
                found.append(np.array(part.offsets(coverage)))
            except MelonError as error:
                if not 0 < coverage < 1:
                    raise
                raise MelonError(located(listed([names[j] for j in targets]), error)) from None
        below, above = self._joined(found)
        return below, above

    def scales(self, channels: Array, outputs: Array) -> Array:
        return self._joined([p.scales(channels, outputs[:, at]) for at, p in self.parts.items()])

    def _joined(self, columns: list[Array]) -> Array:
        return np.hstack(columns)[:, np.concatenate(list(self.parts)).argsort()]
