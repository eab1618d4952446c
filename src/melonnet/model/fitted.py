"""A fitted model: how to read a table, the networks, and what to make of their outputs."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import Loss, Method
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.frames import Tabular, as_tabular
from melonnet.encoding.targets import Classes, Quantities, Target
from melonnet.encoding.unusual_cells import UnusualCells, describe_unusual_cells
from melonnet.engine.history import History
from melonnet.engine.losses import predictions
from melonnet.engine.network import Network, blend
from melonnet.engine.state import SolverState
from melonnet.errors import DataWarning, MelonError
from melonnet.messages import tr
from melonnet.model.domain import Domain
from melonnet.model.fingerprints import hash_examples
from melonnet.model.intervals import Intervals
from melonnet.model.records import Chosen, Source
from melonnet.model.step import Step, net_inputs
from melonnet.text import prose

_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True, eq=False)
class Member:
    """One of a model's networks, with its share of the vote."""

    network: Network
    share: float
    solver: Method
    candidate: int  # its kind, as a position in `Chosen.candidates`
    history: History
    state: SolverState | None = (
        None  # the optimiser's; it survives pickling, but isn't saved to a model file
    )


@dataclass(frozen=True, eq=False)
class Model:
    """Predicts output_function(Σ share·z / temperature), where z is a member's net inputs."""

    encoder: Encoder
    target: Target
    loss: Loss  # which fixes the output function
    members: tuple[Member, ...]
    temperature: float
    rows: int  # that it was trained on
    settings: dict[str, object]  # as the user gave them
    chosen: Chosen
    intervals: Intervals
    fingerprints: Array  # see `model.fingerprints`
    baseline: Network | None = None  # a linear model of the same rows, to compare scores with
    surface: Network | None = None  # and for a designed experiment, a quadratic one
    source: Source | None = None
    step: Step | None = None  # a perceptron's output function; `loss` is then only the baseline's
    domain: Domain | None = None  # None in a model saved by 0.1.0

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*(member.network.params.dtype for member in self.members))

    @property
    def leader(self) -> Member:
        """The network whose history stands for the model's: of those whose hidden units were
        trained, if any, the first with most say."""
        return max(
            self.members,
            key=lambda m: (len(m.network.sizes) > 2 and m.solver != "quadratic", m.share),
        )

    @property
    def has_probabilities(self) -> bool:
        return isinstance(self.target, Classes) and self.step is None

    def in_float64(self) -> "Model":
        """The same model in slower arithmetic, which is smooth enough to take differences of."""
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
        return replace(self, members=tuple(members))

    def encode(self, X: Any) -> tuple[Array, list[UnusualCells]]:
        return self.encoder.apply(as_tabular(X), self.dtype)

    def predict_encoded(self, channels: Array) -> Array:
        """For encoded rows, a column for each target's value or for each class's probability.

        A perceptron gives only 0 and 1.
        """
        if self.step and isinstance(self.target, Classes):
            net = net_inputs(self.members[0].network, channels)
            return self.target.decode(self.step.outputs(net, self.target))
        return self.target.decode(predictions(self.loss, blend(*self._voters, channels)))

    @cached_property
    def _voters(self) -> tuple[list[Network], list[float]]:
        shares = [float(member.share / self.temperature) for member in self.members]
        return [member.network for member in self.members], shares

    def channels(self, table: Tabular) -> Array:
        """`encode`, with a warning of any cells unlike those in training."""
        channels, unusual_cells = self.encoder.apply(table, self.dtype)
        if unusual_cells:
            warnings.warn(prose(describe_unusual_cells(unusual_cells)), DataWarning, stacklevel=4)
        return channels

    def predict(self, X: Any) -> Array:
        """`predict_encoded` for a raw table."""
        return self.predict_encoded(self.channels(as_tabular(X)))

    def hash_rows(self, X: Any, y: Any) -> Array:
        """A hash of each row's inputs and targets, of the kind that `fingerprints` keeps."""
        table, target = as_tabular(X), self.target
        if isinstance(target, Classes):
            Y = target.truth(y)
        else:  # a value with no logarithm was in no training row, so any other will do
            Y = target.scaled(target.truth(y).clip(_TINY if target.log else -np.inf))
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

    def interval(self, channels: Array, answers: Array, coverage: float) -> tuple[Array, Array]:
        """For encoded rows and their answers, bounds that hold that share of the truths."""
        offsets, target = self.offsets(coverage), self.target
        assert isinstance(target, Quantities)
        centres = target.transformed(answers)
        scales = self.intervals.scales(channels, target.scaled(answers))
        lower, upper = (target.untransformed(centres + scales * offset) for offset in offsets)
        return lower.clip(target.floors, answers), np.maximum(upper, answers)

    def offsets(self, coverage: float) -> tuple[Array, Array]:
        """`Intervals.offsets`, or a refusal if the model has no such intervals."""
        if self.target.task != "regression":
            raise MelonError(tr("Intervals are for regression. A classifier gives probabilities."))
        return self.intervals.offsets(coverage)
