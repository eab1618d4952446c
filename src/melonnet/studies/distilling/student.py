"""Knowledge distillation: one small network, the student, learns a fitted model's predictions.

The teacher can label any number of invented rows, so the student needn't guard against noise, and
does better than a network of its size that is trained on the table itself.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.choices import InputStyle, Loss
from melonnet.encoding.columns import NumberColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Quantities
from melonnet.engine.loop import Stopping, Trained
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.starts import randomise
from melonnet.model.fitted import Member, Model
from melonnet.model.intervals import Intervals, IntervalsByTarget
from melonnet.model.records import Candidate, Holdout, ResolvedSettings
from melonnet.parallel.jobs import Job
from melonnet.training.features import design_inputs

SizeOf = Callable[[Model], int]

_INVENTED_ROWS, _INVENTED_VALUES = 60_000, 10_000_000
_STEPS, _BATCH, _RATE = 6000, 128, 0.015
_MOST_UNITS = 128
_SWAPPED, _BLANKED, _MOVED = 0.5, 0.005, 0.2  # the most of a row's cells, or of their distance
_NEGLIGIBLE = 1e-3  # a probability, below which the student needn't tell one from another


class Shape(NamedTuple):
    """A kind of student. Its width is whatever fits."""

    layers: int  # hidden ones
    inputs: InputStyle
    fineness: float = 0.0  # of any ramps, as in `design_inputs`


def untrained(teacher: Model, channels: Array, shape: Shape, units: int) -> Model:
    """Return a student for these encoded rows, with random weights. Each fallback gets one too."""
    fallbacks = (
        replace(
            each, model=untrained(each.model, each.pooled(teacher.encoder, channels), shape, units)
        )
        for each in teacher.fallbacks
    )
    features = design_inputs(teacher.encoder, channels, shape.inputs, shape.fineness)
    hidden = (units,) * shape.layers
    sizes = (features.shape[1], *hidden, teacher.target.outputs)
    network = Network.zeros(sizes, "silu", "f4", features)
    # These only stand in while the size is estimated: with no two alike, every array counts.
    network.params[:] = 1 + np.random.default_rng().random(len(network.params))
    candidate = Candidate(
        "adam", True, hidden, "silu", shape.inputs, 1, "best", 0, False, "random",
        _BATCH, "cosine", _RATE, 0.0, 0.0,
    )  # fmt: skip
    return replace(
        teacher,
        members=(Member(network, 1.0, "adam", 0, teacher.main_member.history),),
        temperature=1.0,
        fallbacks=tuple(fallbacks),
        chosen=ResolvedSettings(Holdout("none"), False, (candidate,), diverged=0),
    )


def widest(
    teacher: Model, channels: Array, shape: Shape, limit: int, size_of: SizeOf
) -> Model | None:
    """Return the widest untrained student of this shape that fits the limit, if any does."""
    found, fitting, too_wide = None, 0, _MOST_UNITS + 1 if shape.layers else 2
    while too_wide - fitting > 1:
        units = (fitting + too_wide) // 2
        if size_of(student := untrained(teacher, channels, shape, units)) <= limit:
            found, fitting = student, units
        else:
            too_wide = units
    return found


class Distiller:
    """Trains students of one teacher, on rows that are invented near the encoded rows given."""

    def __init__(self, teacher: Model, channels: Array, seed: int) -> None:
        self._fallbacks = [
            Distiller(each.model, each.pooled(teacher.encoder, channels), seed)
            for each in teacher.fallbacks
        ]
        teacher = teacher.without_fallbacks
        self._teacher, self._channels, self._seed = teacher, channels, seed
        invented = _invent_rows(teacher.encoder, channels, np.random.default_rng(seed))
        self._loss, outputs = _outputs_to_learn(teacher, teacher.predict_encoded(invented))
        self._rows = Rows.of(invented, outputs, "f4")

    def train(self, student: Model) -> Model:
        """Return an untrained student, trained."""
        pairs = zip(student.fallbacks, self._fallbacks, strict=True)
        fallbacks = tuple(replace(each, model=own.train(each.model)) for each, own in pairs)
        return replace(self._train_main(student.without_fallbacks), fallbacks=fallbacks)

    def _train_main(self, student: Model) -> Model:
        (member,), (candidate,) = student.members, student.chosen.candidates
        start = member.network.with_params(np.zeros_like(member.network.params))
        randomise(start, "wide", np.random.default_rng(self._seed))
        solver = Descent(True, _RATE, _BATCH, "cosine", momentum=0.9, beta_2=0.99)
        stopping = Stopping(epochs := max(_STEPS * _BATCH // self._rows.count, 1), early=False)
        job = Job(start, self._rows, Objective(self._loss), solver, stopping, seed=self._seed)
        trained = job.run()
        if not isinstance(trained, Trained):
            raise trained
        student = replace(
            student,
            members=(replace(member, network=trained.network, history=trained.history),),
            chosen=replace(student.chosen, candidates=(replace(candidate, max_iter=epochs),)),
        )
        if not isinstance(student.target, Quantities):
            return student
        intervals, added = student.intervals, np.mean(self._differences(student) ** 2, axis=0)
        if isinstance(intervals, Intervals):
            return replace(student, intervals=_widened(intervals, added))
        parts = {at: _widened(part, added[list(at)]) for at, part in intervals.parts.items()}
        return replace(student, intervals=IntervalsByTarget(parts))

    def disagreement(self, student: Model) -> float:
        """Return the mean squared difference of two models' outputs on the rows given."""
        target, differences = self._teacher.target, self._differences(student.without_fallbacks)
        if isinstance(target, Quantities):
            differences = differences / (target.log or target).scales
        pairs = zip(student.fallbacks, self._fallbacks, strict=True)
        return float(np.mean(differences**2)) + sum(own.disagreement(f.model) for f, own in pairs)

    def _differences(self, student: Model) -> Array:
        target = self._teacher.target
        ours, theirs = (each.predict_encoded(self._channels) for each in (student, self._teacher))
        if isinstance(target, Quantities):
            ours, theirs = target.transformed(ours), target.transformed(theirs)
        return np.asarray(ours - theirs)


def _widened(intervals: Intervals, added: Array) -> Intervals:
    """Return intervals for errors whose variance, for each target, has grown by `added`."""
    if not intervals.count:
        return intervals
    variances = np.maximum(np.mean(intervals.residuals**2, axis=0), np.finfo(float).tiny)
    factors = np.sqrt(variances + added) / np.sqrt(variances)
    return replace(intervals, residuals=intervals.residuals * factors)


def _invent_rows(encoder: Encoder, channels: Array, random: np.random.Generator) -> Array:
    """Return real rows, each with some cells moved towards or taken from another, or blanked."""
    count = min(_INVENTED_ROWS, _INVENTED_VALUES // encoder.width)
    own, other = (channels[random.integers(len(channels), size=count)] for _ in range(2))
    widths, strength = np.diff(encoder.starts), random.random((count, 1), np.float32)

    def cells(share: Array | float) -> Array:
        return (random.random((count, len(widths)), np.float32) < share).repeat(widths, axis=1)

    is_number = np.repeat([isinstance(c, NumberColumn) for c in encoder.columns], widths)
    moved = own + _MOVED * strength * random.random(own.shape, np.float32) * (other - own)
    is_moved = is_number & ~np.isnan(moved) & (random.random((count, 1)) < 0.5)
    rows = np.where(cells(_SWAPPED * strength), other, np.where(is_moved, moved, own))
    rows[cells(_BLANKED)] = np.nan
    return rows.astype(np.float32)


def _outputs_to_learn(teacher: Model, predicted: Array) -> tuple[Loss, Array]:
    """Return the loss to train by, and the teacher's predictions as that loss takes them."""
    target = teacher.target
    if isinstance(target, Quantities):
        outputs = target.scaled(predicted / (target.log.smearing if target.log else 1))
        return "poisson" if teacher.loss == "poisson" else "squared_error", outputs
    if target.task != "multiclass":
        return teacher.loss, predicted[:, -target.outputs :]
    logits = np.log(predicted + _NEGLIGIBLE)
    return "squared_error", logits - logits.mean(axis=1, keepdims=True)
