"""A fitted model: how to read a table, the networks, and what to make of their outputs."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import Loss
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, as_tabular
from melonnet.encoding.targets import Classes, Quantities, Target
from melonnet.encoding.unusual_cells import (
    UnlikeRows,
    Unusual,
    UnusualCells,
    describe_unusual_cells,
)
from melonnet.engine.losses import predictions
from melonnet.engine.network import Network
from melonnet.errors import DataWarning, MelonError
from melonnet.messages import tr
from melonnet.model.distribution import Distribution
from melonnet.model.domain import Domain
from melonnet.model.drift import Drift
from melonnet.model.extrapolation import Band, widened_bounds
from melonnet.model.fallback import Fallback, route, routed_interval
from melonnet.model.fingerprints import hash_examples
from melonnet.model.intervals import Intervals, IntervalsByTarget
from melonnet.model.leverage import Leverage
from melonnet.model.member import Member as Member
from melonnet.model.output import InverseLink, OutputFunction
from melonnet.model.records import ResolvedSettings, Source
from melonnet.model.step import StepFunction
from melonnet.model.unknown_cells import UnknownCells
from melonnet.text import prose

_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True, eq=False)
class Model:
    """Predicts output(Σ share·z / temperature), where z is a member's net inputs.

    Methods that take `channels` take rows as `encode` gives them: (rows, channels).
    """

    encoder: Encoder
    target: Target
    loss: Loss
    members: tuple[Member, ...]
    temperature: float
    rows: int  # that it was trained on
    settings: dict[str, object]  # as the user gave them
    chosen: ResolvedSettings
    intervals: Intervals | IntervalsByTarget
    fingerprints: Array  # see `model.fingerprints`
    baseline: Network | None = None  # a linear model of the same rows, to compare scores with
    surface: Network | None = None  # and for a designed experiment, a quadratic one
    source: Source | None = None
    step: StepFunction | None = None  # only in a perceptron, whose `loss` is the baseline's
    domain: Domain | None = None  # None in a model saved by 0.1.0
    distribution: Distribution | None = None  # None in a model saved by 0.2.0 or earlier
    leverage: Leverage | None = None  # without it, no row counts as unlike the training rows
    drifts: tuple[Drift, ...] = ()
    fallbacks: tuple[Fallback, ...] = ()  # models that predict in this one's place, for new labels

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*(member.network.params.dtype for member in self.members))

    @cached_property
    def output(self) -> OutputFunction:
        return self.step or InverseLink(self.loss)

    @cached_property
    def weighted_networks(self) -> tuple[list[Network], list[float]]:
        """Each member's network, with all the model's outputs, and its share / temperature."""
        networks = [member.network_for(self.target.outputs) for member in self.members]
        return networks, [float(member.share / self.temperature) for member in self.members]

    @property
    def member_shares(self) -> Array:
        """Each member's share of each output, as (members, outputs). Every column sums to 1."""
        shares = np.zeros((len(self.members), self.target.outputs))
        for row, member in zip(shares, self.members, strict=True):
            row[list(member.targets) or slice(None)] = member.shares or member.share
        return shares

    @property
    def main_member(self) -> Member:
        """The member whose history is reported: that with the largest share, preferring those
        with trained hidden units."""
        return max(
            self.members, key=lambda m: (bool(m.hidden_sizes) and not m.is_closed_form, m.share)
        )

    @property
    def n_parameters(self) -> int:
        return sum(member.n_parameters for member in self.members)

    @property
    def has_probabilities(self) -> bool:
        return isinstance(self.target, Classes) and self.step is None

    def in_float64(self) -> "Model":
        """Return the model in slower arithmetic, which is smooth enough for finite differences."""
        wide, network = self._widened, self.members[0].network
        if wide and network.is_exposed and len(self.members) == 1:  # a user may have edited it
            wide.members[0].network.params[...] = network.params
        return wide or self

    @cached_property
    def _widened(self) -> "Model | None":
        if all(member.network.params.dtype == np.float64 for member in self.members):
            return None
        members = (
            replace(each, network=each.network.with_params(each.network.params.astype(np.float64)))
            for each in self.members
        )
        fallbacks = (replace(each, model=each.model.in_float64()) for each in self.fallbacks)
        return replace(self, members=tuple(members), fallbacks=tuple(fallbacks))

    def encode(self, X: Any) -> tuple[Array, list[UnusualCells]]:
        return self.encoder.apply(as_tabular(X), self.dtype)

    def channels(self, table: Tabular) -> Array:
        """Encode a table, and warn of any cells or rows unlike those in training."""
        channels, unusual_cells = self.encoder.apply(table, self.dtype)
        self.warn_of_unusual(channels, unusual_cells, stacklevel=4)
        return channels

    def warn_of_unusual(
        self, channels: Array, unusual_cells: Sequence[UnusualCells], stacklevel: int
    ) -> None:
        """Give one warning for all that is unusual. `stacklevel` counts from the caller."""
        if findings := self.find_unusual(channels, unusual_cells, ignore_chance=True):
            message = prose(describe_unusual_cells(findings))
            warnings.warn(message, DataWarning, stacklevel=stacklevel + 1)

    def find_unusual(
        self, channels: Array, unusual_cells: Sequence[UnusualCells], ignore_chance: bool = False
    ) -> list[Unusual]:
        """Return the unusual cells, followed by the other rows that are unlike the training rows.

        With `ignore_chance`, pass over the few such rows that any ordinary table has.
        """
        if self.leverage is None:
            return list(unusual_cells)
        rows = self.leverage.unlike_rows(channels, ignore_chance)
        for cells in unusual_cells:
            rows = rows[~np.isin(rows, cells.rows)]
        return [*unusual_cells, UnlikeRows(rows)] if len(rows) else list(unusual_cells)

    def predict(self, X: Any) -> Array:
        """Encode a raw table, and return `predict_encoded` of it."""
        return self.predict_encoded(self.channels(as_tabular(X)))

    def predict_encoded(self, channels: Array) -> Array:
        """Return a column for each target's value, or for each class's probability.

        A perceptron gives only 0 and 1.
        """
        if self.fallbacks:
            main = self.without_fallbacks
            return route(main, self.fallbacks, channels, lambda m, rows, _: m.predict_encoded(rows))
        return self.decode(self.output.net_inputs(*self.weighted_networks, channels))

    @cached_property
    def without_fallbacks(self) -> "Model":
        return replace(self, fallbacks=())

    def decode(self, z: Array) -> Array:
        """Turn the weighted sum of net inputs, (rows, outputs), into predictions."""
        return self.target.decode(self.output.outputs(z, self.target))

    def member_predictions(self, channels: Array) -> Array:
        """Return what each member alone predicts, as (members, rows, columns of a prediction).

        For a target that a member doesn't predict, it repeats the ensemble's prediction.
        """
        pairs, shares = zip(*self.weighted_networks, strict=True), self.member_shares[:, None]
        z = np.array([self.output.net_inputs([net], [weight], channels) for net, weight in pairs])
        alone = np.where(shares > 0, z / np.where(shares > 0, shares, 1), z.sum(axis=0))
        return np.array(list(map(self.decode, alone)))

    def hash_rows(self, X: Any, y: Any) -> Array:
        """Return a hash of each row's inputs and targets, of the kind that `fingerprints` keeps."""
        table, target = as_tabular(X), self.target
        if isinstance(target, Classes):
            Y = target.truth(y)
        else:  # a value with no logarithm was in no training row, so any other will do
            Y = target.scaled(target.truth(y).clip(np.where(target.is_logged, _TINY, -np.inf)))
        return hash_examples(self.encode(table)[0], Y, self.encoder.hash_others(table))

    def baseline_predictions(self, channels: Array) -> Iterator[tuple[str, Array]]:
        """Predict by each baseline, with neither the log scale nor the floor of the networks."""
        target = self.target
        for name, network in {"linear": self.baseline, "quadratic": self.surface}.items():
            if network is None:
                continue
            z = network.net_inputs(channels).astype(np.float64)
            if isinstance(target, Quantities):
                yield name, z * target.scales + target.centres
            else:
                yield name, target.decode(predictions(self.loss, z))

    def interval(self, channels: Array, y_pred: Array, coverage: float) -> tuple[Array, Array]:
        """Return lower and upper bounds that hold that share of the true values.

        They widen as a row gets further from the training rows, and with each unknown cell.
        """
        if self.fallbacks:
            main = self.without_fallbacks
            return routed_interval(main, self.fallbacks, channels, y_pred, coverage)
        (below, above), target = self.offsets(coverage), self.target
        assert isinstance(target, Quantities)
        novelty = self.leverage.novelty(channels) if self.leverage else np.zeros(len(channels))
        centres, floors = target.transformed(y_pred), target.floors

        def predict(rows: Array) -> Array:
            return target.transformed(self.predict_encoded(rows))

        variances = np.outer(novelty, (target.log or target).scales) ** 2
        if self._unknown_cells:
            variances += self._unknown_cells.variances(channels, centres, predict)
        # Only counts are known to stop at their floor. Any other was seen among the training rows.
        if (
            self.loss != "poisson"
            and np.isfinite(floors).any()
            and (is_unlike := novelty > 0).any()
        ):
            unfloored = replace(self, target=replace(target, floors=np.full(len(floors), -np.inf)))
            centres = centres.copy()
            centres[is_unlike] = target.transformed(unfloored.predict_encoded(channels[is_unlike]))
            floors = np.where(is_unlike[:, None], -np.inf, floors)
        scales = self.intervals.scales(channels, target.scaled(y_pred))
        band = Band(centres, -scales * below, scales * above)
        bounds = widened_bounds(band, coverage, channels, predict, variances, self.drifts)
        lower, upper = map(target.untransformed, bounds)
        return lower.clip(floors, y_pred), np.maximum(upper, y_pred)

    @cached_property
    def _unknown_cells(self) -> UnknownCells | None:
        return UnknownCells.of(self.encoder, self.distribution) if self.distribution else None

    def offsets(self, coverage: float) -> tuple[Array, Array]:
        """Return `Intervals.offsets`, or refuse if the model has no such intervals."""
        if self.target.task != "regression":
            raise MelonError(tr("Intervals are for regression. A classifier gives probabilities."))
        if isinstance(self.intervals, IntervalsByTarget):
            return self.intervals.offsets(coverage, self.target.names)
        return self.intervals.offsets(coverage)
