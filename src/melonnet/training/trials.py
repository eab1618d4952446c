"""Short fits on some of the rows, which settle a question before the real one."""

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
from melonnet.training.data import InMemory
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.blend import HeldOut
from melonnet.training.portfolio.ensemble import Trainer
from melonnet.training.portfolio.race import held_out

_ENOUGH_HELD = 1500  # rows, after which more folds would change no verdict
_PENALTIES = (1.0, 4.0, 16.0)  # λ, for inputs and targets of unit spread


def favours_log(plan: Plan, linear: JobFactory, logged: JobFactory) -> bool:
    """Whether the plan predicts held-out rows better if it learns the target's logarithm."""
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
            held = Trainer(trial, factory, None).from_scratch().held
        except DivergedError:
            return False
        target = factory.target
        if held is None or not isinstance(target, Quantities):
            return False
        truth, outputs = target.unscaled(held.Y), held.z[0]
        answers = smeared(target, held.Y, outputs, held.weight).decode(outputs)
        losses.append(_errors_of_the_mean(truth, answers, held.weight))
    return bool(np.log(losses[1] / losses[0]).mean() < 0)


def _errors_of_the_mean(truth: Array, answers: Array, weight: Array) -> Array:
    """Squared error, which a few large rows decide, and Poisson deviance, which hears the rest."""
    positive = np.maximum(answers, truth.min(axis=0))
    deviance = truth * np.log(truth / positive) - truth + positive
    return np.array([weight @ (truth - answers) ** 2, weight @ deviance]).clip(1e-300)


def cross_check(plan: Plan, factory: JobFactory) -> tuple[Plan, HeldOut | None]:
    """Errors on rows that neither trained a network nor chose it, as intervals need.

    Levenberg-Marquardt fits noise within an iteration or two. Where those errors show that, the
    plan that comes back has the penalty that does best.
    """
    recipe, examples, seed = plan.recipes[0], factory.examples, factory.seed
    assert isinstance(examples, InMemory)
    splits = examples.splits(plan.trial_holdout, seed)[-_folds_needed(plan, factory) :]
    inner = [examples.splits(plan.holdout, seed, among=each.train)[0] for each in splits]

    def judge(recipe: Recipe) -> tuple[float, Recipe, HeldOut | None]:
        brief = recipe.for_checking()
        results = factory.run([factory.job(brief, n, split) for n, split in enumerate(inner)])
        team = {n: each for n, each in enumerate(results) if isinstance(each, Trained)}
        held = held_out([team], splits)
        error = np.inf if held is None else float(np.sum(held.weight @ (held.z[0] - held.Y) ** 2))
        return error, recipe, held

    trials = [judge(recipe)]
    if isinstance(solver := recipe.solver, Marquardt) and plan.baseline and plan.may_penalise:
        to_beat = judge(replace(plan.baseline, dtype=recipe.dtype))[0]
        for penalty in _PENALTIES:
            if min(error for error, *_ in trials) > to_beat:
                trials.append(judge(replace(recipe, solver=replace(solver, least_ridge=penalty))))
    _, recipe, held = min(trials, key=lambda trial: trial[0])
    return replace(plan, recipes=(recipe,)), held


def _folds_needed(plan: Plan, factory: JobFactory) -> int:
    folds = plan.trial_holdout.folds
    return min(-(-_ENOUGH_HELD * folds // factory.examples.everything().count), folds)
