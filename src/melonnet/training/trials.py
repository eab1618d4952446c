"""Short trial fits, which choose the target's scale or measure errors before the real fit."""

from dataclasses import replace

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Quantities
from melonnet.engine.loop import Trained
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.errors import DivergedError
from melonnet.planning.plan import Plan
from melonnet.planning.recipes import Recipe
from melonnet.training.calibration import smeared
from melonnet.training.examples import InMemory
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.blend import HeldOut
from melonnet.training.portfolio.ensemble import EnsembleTrainer
from melonnet.training.portfolio.screening import out_of_fold

_ENOUGH_HELD = 1500  # rows, after which more folds would change no verdict
_PENALTIES = (1.0, 4.0, 16.0)  # λ, for inputs and targets of unit spread


def favours_log(plan: Plan, linear: JobFactory, logged: JobFactory) -> bool:
    """Return whether held-out rows are predicted better by learning the target's logarithm."""
    folds = _folds_needed(plan, linear)
    brief = tuple(
        replace(each.shortened(), count=folds, combine="average")
        for each in plan.recipes
        if each is plan.recipes[0] or (each.inputs == "standard" and each.is_deterministic)
    )
    trial = replace(plan, recipes=brief, refits=False, holdout=plan.trial_holdout)
    losses = []
    for factory in (linear, logged):
        try:
            held = EnsembleTrainer(trial, factory, None).from_scratch().held
        except DivergedError:
            return False
        target = factory.target
        if held is None or not isinstance(target, Quantities):
            return False
        y_true, outputs = target.unscaled(held.Y), held.z[0]
        y_pred = smeared(target, held.Y, outputs, held.weight).decode(outputs)
        losses.append(_errors_of_the_mean(y_true, y_pred, held.weight))
    return bool(np.log(losses[1] / losses[0]).mean() < 0)


def _errors_of_the_mean(y_true: Array, y_pred: Array, weight: Array) -> Array:
    """Return the squared error, which a few large rows decide, and the Poisson deviance."""
    positive = np.maximum(y_pred, y_true.min(axis=0))
    deviance = y_true * np.log(y_true / positive) - y_true + positive
    return np.array([weight @ (y_true - y_pred) ** 2, weight @ deviance]).clip(1e-300)


def cross_check(plan: Plan, factory: JobFactory) -> tuple[Plan, HeldOut | None]:
    """Cross-validate a plan, for errors on rows that neither trained a network nor chose it.

    Levenberg-Marquardt fits noise within an iteration or two. Where those errors show that, the
    plan that comes back has the penalty that does best.
    """
    recipe, examples, seed = plan.recipes[0], factory.examples, factory.seed
    assert isinstance(examples, InMemory)
    splits = examples.splits(plan.trial_holdout, seed)[-_folds_needed(plan, factory) :]
    inner = [examples.splits(plan.holdout, seed, among=each.train)[0] for each in splits]

    def validate(recipe: Recipe) -> tuple[float, Recipe, HeldOut | None]:
        brief = recipe.for_checking()
        results = factory.run([factory.job(brief, n, split) for n, split in enumerate(inner)])
        networks = {n: each for n, each in enumerate(results) if isinstance(each, Trained)}
        held = out_of_fold([networks], splits)
        error = np.inf if held is None else float(np.sum(held.weight @ (held.z[0] - held.Y) ** 2))
        return error, recipe, held

    trials = [validate(recipe)]
    if isinstance(solver := recipe.solver, Marquardt) and plan.baseline and plan.may_penalise:
        to_beat = validate(replace(plan.baseline, dtype=recipe.dtype))[0]
        for penalty in _PENALTIES:
            if min(error for error, *_ in trials) > to_beat:
                trials.append(
                    validate(replace(recipe, solver=replace(solver, least_ridge=penalty)))
                )
    _, recipe, held = min(trials, key=lambda trial: trial[0])
    return replace(plan, recipes=(recipe,)), held


def _folds_needed(plan: Plan, factory: JobFactory) -> int:
    folds = plan.trial_holdout.folds
    return min(-(-_ENOUGH_HELD * folds // factory.examples.everything().count), folds)
