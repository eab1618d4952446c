"""Calibrating a regression on held-out errors: its intervals, floors and smearing factor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from melonnet.arrays import Array, sample_rows
from melonnet.choices import Loss
from melonnet.encoding.targets import Quantities, is_skewed
from melonnet.engine.loop import Stopping, Trained
from melonnet.engine.losses import predictions
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows, gather
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.starts import randomise
from melonnet.model.fitted import Member
from melonnet.model.intervals import Intervals
from melonnet.parallel.executors import Local
from melonnet.parallel.jobs import Job
from melonnet.training.examples import Examples, InMemory
from melonnet.training.features import design_inputs, design_numbers
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.blend import HeldOut

_RESIDUALS_KEPT, _SIGNED_FROM = 2000, 200
_SCALED_FROM, _SCALER_ROWS, _SCALER_VALUES = 100, 20_000, 2_000_000
_SCALERS, _UNITS, _STEPS = 5, 16, 800
_WORTHWHILE = 0.98  # of a constant scale's loss
_PILED, _FEWEST_PILED = 0.1, 5  # a floor holds that share of the rows, and that many
_OPTIMISM = 12  # errors on n validation rows understate new rows' by up to this many parts in n
_MOST_TRAITS, _TRAIT_VARIANCE = 4, 0.5  # the second is the share of it that lies within groups
_MISSED = 5  # negative values that the errors would have led us to expect


def calibrate(
    factory: JobFactory, held: HeldOut, loss: Loss, groups: Array | None = None
) -> tuple[Quantities, Intervals]:
    """`groups` are the table's, if they were held out whole. A group's errors count as one."""
    target, outputs = factory.target, predictions(loss, held.z[0])
    assert isinstance(target, Quantities)
    y_true = target.unscaled(held.Y)
    if loss == "squared_error":
        target = smeared(target, held.Y, outputs, held.weight)
    if factory.encoder.preprocess is not None:
        target = _floored_at_zero(target, y_true, target.decode(outputs))
    y_pred = target.decode(outputs)
    errors = target.transformed(y_true) - target.transformed(y_pred)
    draws = len(errors) if groups is None else min(len(np.unique(groups)), len(errors))
    scalers, scales = tuple[Network, ...](), np.ones(errors.shape)
    if draws >= _SCALED_FROM:
        scalers, scales = _fit_scalers(factory, held, target.scaled(y_pred), np.abs(errors))
    if 2 < draws < len(errors):  # Student's prediction interval: a few groups may be alike by luck
        errors = errors * stdtrit(draws - 1, 0.95) / ndtri(0.95) * np.sqrt(1 + 1 / draws)
        if draws < _SCALED_FROM:  # with more, the allowance is too small to be worth counting
            errors *= 1 + min(_count_group_traits(factory.examples), _MOST_TRAITS) / draws
    signed = draws >= _SIGNED_FROM
    ordered = np.sort(errors / scales if signed else np.abs(errors) / scales, axis=0)
    if len(ordered) > _RESIDUALS_KEPT:
        ranks = np.arange(1, _RESIDUALS_KEPT + 1) * (len(ordered) + 1) // (_RESIDUALS_KEPT + 1)
        ordered = ordered[np.minimum(ranks, len(ordered) - 1)]
    return target, Intervals(ordered, signed, scalers)


def _count_group_traits(examples: Examples) -> int:
    """Count the inputs that vary between groups and hardly within them, as a person's height does.

    Networks can tell groups apart by these. Stopping and blending then favour those that happen to
    suit the few groups held out, whose errors understate new groups' by about a part for each.
    """
    if not isinstance(examples, InMemory) or examples.groups is None:
        return 0
    inputs = pd.DataFrame(examples.X)
    within = inputs.groupby(examples.groups).var().mean()
    return int((within < _TRAIT_VARIANCE * inputs.var()).sum())


def narrowed(intervals: Intervals, folds: HeldOut, validation: HeldOut, loss: Loss) -> Intervals:
    """Shrink cross-validated intervals where the model's own validation errors are far smaller.

    Each fold trained a single network, which may have stuck in a local minimum that the best of
    several starts escapes. Validation rows flatter the model that they chose, so their errors are
    first inflated, and the more so the fewer they are.
    """
    theirs, ours = (
        np.average(np.abs(predictions(loss, held.z[0]) - held.Y), axis=0, weights=held.weight)
        for held in (folds, validation)
    )
    bound = ours * (1 + _OPTIMISM / len(validation.Y))
    return replace(
        intervals, residuals=intervals.residuals * (bound / theirs.clip(1e-300)).clip(max=1)
    )


def smeared(target: Quantities, Y: Array, outputs: Array, weight: Array) -> Quantities:
    """Add Duan's smearing factor, by which exp(mean logarithm) falls short of the mean."""
    if target.log is None:
        return target
    errors = (Y - outputs) * target.log.scales
    # One wild error would otherwise raise every prediction.
    errors = np.minimum(errors, np.median(errors, axis=0) + 4 * errors.std(axis=0))
    factors = np.average(np.exp(errors), axis=0, weights=weight)
    return replace(target, log=replace(target.log, smearing=factors))


def smeared_in_sample(
    target: Quantities, factory: JobFactory, members: Sequence[Member]
) -> Quantities:
    """Add the smearing factor from the training rows' errors, where there are no others."""
    if target.log is None:
        return target
    X, Y, *_ = gather(factory.examples.sample(_SCALER_ROWS).blocks)
    outputs = np.sum(
        [m.share * m.network_for(target.outputs).net_inputs(X) for m in members], axis=0
    )
    return smeared(target, Y, outputs, np.ones(len(X)))


def with_piled_floors(target: Quantities, y_true: Array) -> Quantities:
    """Make a target's least value its floor, if many rows have that value."""
    floors = target.floors.copy()
    for j, column in enumerate(y_true.T):
        values, (piled, *others) = np.unique(column, return_counts=True)
        # A level of a designed experiment is no commoner than the other levels.
        if others and piled >= max(_PILED * len(column), _FEWEST_PILED, 1.5 * max(others)):
            floors[j] = min(values[0], target.least[j])
    return replace(target, floors=floors)


def _floored_at_zero(target: Quantities, y_true: Array, y_pred: Array) -> Quantities:
    """Make zero a floor, if errors of the usual size would have crossed it but no row did."""
    floors = target.floors.copy()
    for j in np.flatnonzero((target.least >= 0) & (floors < 0)):
        errors = np.sort(np.abs(y_true[:, j] - y_pred[:, j]))
        room = y_pred[:, j] + 0.01 * y_true[:, j].std()  # an exact trend may touch zero
        crossings = 0.5 * np.sum(1 - errors.searchsorted(room) / len(errors))
        if crossings >= (1 if is_skewed(y_true[:, j]) else _MISSED):
            floors[j] = 0
    return replace(target, floors=floors)


def _fit_scalers(
    factory: JobFactory, held: HeldOut, outputs: Array, errors: Array
) -> tuple[tuple[Network, ...], Array]:
    """Train small networks that predict the size of a row's error, if they beat a constant.

    Also return each row's scale, from the one of them that didn't train on it.
    """
    count, constant = len(errors), ((), np.ones(errors.shape))
    if not errors.any(axis=0).all():
        return constant
    # The networks' own folds keep groups and stretches of time apart.
    folds = (held.folds if np.ptp(held.folds) else np.arange(count)) % _SCALERS
    X, sizes = np.hstack([held.X, outputs], dtype=np.float32), errors / errors.mean(axis=0)
    features = np.hstack(
        [design_inputs(factory.encoder, held.X, "tamed"), design_numbers(outputs, held.X.shape[1])]
    )
    chosen = sample_rows(count, min(_SCALER_ROWS, max(_SCALER_VALUES // features.shape[1], 1000)))
    batch = min(max(len(chosen) // 24, 32), 256)
    epochs = min(max(_STEPS * batch // len(chosen), 8), 40)
    solver = Descent(True, 0.01, batch, "cosine", momentum=0.9, beta_2=0.95, weight_decay=0.1)
    jobs = {}
    for fold in np.unique(folds[chosen]).tolist():
        start = Network.zeros((features.shape[1], _UNITS, sizes.shape[1]), "silu", "f4", features)
        randomise(start, "zero_output", np.random.default_rng([factory.seed, fold, 2]))
        is_held = folds[chosen] == fold
        train, rest = (Rows.of(X, sizes, "f4", index=chosen[at]) for at in (~is_held, is_held))
        stopping = Stopping(epochs, patience=epochs // 2)
        jobs[fold] = Job(start, train, Objective("poisson"), solver, stopping, rest, factory.seed)
    scalers, scales = [], np.ones(errors.shape)
    # They are too small to be worth sending their rows to a cluster.
    here = factory.executor if factory.executor.is_local else Local(1)
    for fold, result in zip(jobs, here.run(list(jobs.values())), strict=True):
        if not isinstance(result, Trained):
            return constant
        scalers.append(result.network)
        rows, alone = folds == fold, Intervals(errors[:0], scalers=(result.network,))
        scales[rows] = alone.scales(held.X[rows], outputs[rows])
    # The mean of this is 1 for a constant scale, and less for one that follows the errors.
    loss = np.mean(sizes / scales + np.log(scales))
    return (tuple(scalers), scales) if loss < _WORTHWHILE else constant
