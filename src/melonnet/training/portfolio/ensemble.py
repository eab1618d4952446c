"""Training a plan's networks on encoded rows, and giving each its share of the ensemble."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.targets import Classes, Quantities
from melonnet.engine.loop import Trained
from melonnet.engine.network import Network
from melonnet.engine.rows import Rows, gather
from melonnet.engine.solvers.descent import Descent
from melonnet.errors import DivergedError
from melonnet.messages import option, tr
from melonnet.model.fitted import Member
from melonnet.parallel.jobs import Outcome
from melonnet.planning.plan import Plan
from melonnet.planning.recipes import Recipe
from melonnet.training.examples import Split
from melonnet.training.jobs import JobFactory
from melonnet.training.portfolio.blend import (
    HeldOut,
    choose_blend,
    choose_shrinkage,
    choose_temperature,
    unexplained,
)
from melonnet.training.portfolio.screening import Networks, Screening, out_of_fold

_BASELINE_ROWS, _BASELINE_VALUES = 20_000, 4_000_000
_STUCK = 4  # times the best training loss: a start that ends above this fell into a local minimum
_REFIT_EPOCHS = 2.5  # epochs on all rows, for each that a network took, times the share it missed
_REFIT_CONFIDENCE = 0.12  # how far those epochs raise the confidence of a classifier of pure noise


class Ensemble(NamedTuple):
    members: tuple[Member, ...]
    temperature: float
    held: HeldOut | None  # with the blend's net inputs
    tried: Sequence[Recipe]
    diverged: int


class EnsembleTrainer:
    def __init__(self, plan: Plan, factory: JobFactory, validation: Rows | None) -> None:
        self._plan, self._factory, self._target = plan, factory, factory.target
        self._splits = factory.examples.splits(plan.holdout, factory.seed)
        if validation is not None:
            self._splits = [Split(self._splits[0].train, validation)]

    def from_scratch(self) -> Ensemble:
        screening = Screening(self._plan, self._factory, self._splits)
        screening.run()
        if not screening.networks:
            raise self._advice(screening.failures[0])
        networks = {recipe: _combined(recipe, nets) for recipe, nets in screening.networks.items()}
        held = out_of_fold(list(networks.values()), self._splits)
        shares, temperature = self._blend(list(networks), held)
        if held and self._plan.surface and self._plan.holdout.kind == "folds":
            held = self._left_out_singly(held, list(networks), shares)
        held = held and held.mixed(shares)
        kept = {
            recipe: share for recipe, share in zip(networks, shares, strict=True) if share.any()
        }
        networks = {recipe: networks[recipe] for recipe in kept}
        if self._plan.refits and self._splits[0].held:
            networks = self._refit(networks)
            if held and isinstance(self._target, Classes):
                temperature *= 1 + _REFIT_CONFIDENCE * min(unexplained(self._plan.loss, held), 1)
        members = tuple(
            Member(
                each.network, float(kept[recipe].mean()) / len(nets), recipe.name,
                screening.tried.index(recipe), each.history, each.state,
                shares=tuple((kept[recipe] / len(nets)).tolist()) if np.ptp(kept[recipe]) else (),
            )
            for recipe, nets in networks.items()
            for each in nets.values()
        )  # fmt: skip
        if held and self._plan.may_shrink and (divisor := choose_shrinkage(held)) > 1:
            members = tuple(member.divided_by(divisor) for member in members)
            held = held._replace(z=[held.z[0] / divisor])
        return Ensemble(members, temperature, held, screening.tried, len(screening.failures))

    def _blend(self, recipes: Sequence[Recipe], held: HeldOut | None) -> tuple[Array, float]:
        """Return the shares, as `HeldOut.mixed` takes them, and the temperature."""
        loss, classifies = self._plan.loss, isinstance(self._target, Classes)
        if held is None or (classifies and not np.ptp(held.Y)):  # one class would teach certainty
            return np.eye(len(recipes), 1), 1.0
        if len(self._plan.recipes) > 1:
            factors = choose_blend(loss, held, [recipe.prior for recipe in recipes])
            return factors / factors.sum(axis=0), float(1 / factors[:, 0].sum())
        if classifies and self._plan.calibrates:
            return np.ones((1, 1)), choose_temperature(loss, held)
        return np.ones((1, 1)), 1.0

    def _left_out_singly(self, held: HeldOut, recipes: Sequence[Recipe], shares: Array) -> HeldOut:
        """Return a designed experiment's rows, with leave-one-out predictions for closed-form fits.

        A fold can take away the only runs that settle a term of the surface. Its errors are then
        many times those of the whole design, and the intervals would be as much too wide.
        """
        if self._plan.holdout.grouped or self._plan.holdout.ordered:
            return held
        X, Y, z = held.X, held.Y, [each.copy() for each in held.z]
        runs = np.unique(np.hstack([X, Y]), axis=0, return_inverse=True)[1].ravel()  # copies as one
        for recipe, share, outputs in zip(recipes, shares, z, strict=True):
            for run in np.unique(runs) if recipe.is_deterministic and share.any() else ():
                rest = runs != run
                rows = Rows.of(X[rest], Y[rest], recipe.dtype, held.weight[rest])
                if isinstance(
                    fit := self._factory.job(recipe, 0, Split(rows, None)).run(), Trained
                ):
                    outputs[~rest] = fit.network.net_inputs(X[~rest])
        return held._replace(z=z)

    @property
    def validation(self) -> Rows | None:
        return self._splits[0].held

    def train_further(self, members: Sequence[Member]) -> tuple[Member, ...]:
        """Train existing networks further."""
        recipe, jobs, moved = self._plan.recipes[0], [], []
        for number, member in enumerate(members):
            start, state = member.network, member.state if member.solver == recipe.name else None
            if start.params.dtype != recipe.dtype:  # the rows are in the new solver's precision
                start, state = start.with_params(start.params.astype(recipe.dtype)), None
            jobs.append(self._factory.job(recipe, number, self._splits[0], start, state))
        candidates = sorted({member.candidate for member in members})
        for member, result in zip(members, self._factory.run(jobs), strict=True):
            if isinstance(result, DivergedError):
                raise self._advice(result)
            history, at = member.history.then(result.history), candidates.index(member.candidate)
            member = replace(member, solver=recipe.name, candidate=at, history=history)
            moved.append(replace(member, network=result.network, state=result.state))
        return tuple(moved)

    def baseline(self, recipe: Recipe | None) -> Network | None:
        if recipe is None:
            return None
        recipe = replace(recipe, dtype=self._plan.recipes[0].dtype)
        start = self._factory.start(recipe, 0)
        rows = self._factory.examples.sample(
            min(_BASELINE_ROWS, _BASELINE_VALUES // max(start.sizes))
        )
        if isinstance(target := self._target, Quantities) and target.log:
            X, Y, weight, _ = gather(rows.blocks)
            rows = Rows.of(X, replace(target, log=None).scaled(target.unscaled(Y)), X.dtype, weight)
        result = self._factory.job(recipe, 0, Split(rows, None), start).run()
        return result.network if isinstance(result, Trained) else None

    def _refit(self, networks: dict[Recipe, Networks]) -> dict[Recipe, Networks]:
        """Train each network further, now on the held-out rows too."""
        everything, jobs = Split(self._factory.examples.everything(), None), {}
        for recipe, nets in networks.items():
            kept_epoch = float(np.median([each.history.kept_epoch for each in nets.values()]))
            for number, before in list(nets.items())[: 1 if recipe.is_deterministic else None]:
                seen = self._splits[number % len(self._splits)].train.count
                continued = _refit_recipe(recipe, kept_epoch, 1 - seen / everything.train.count)
                state = None if isinstance(recipe.solver, Descent) else before.state
                start: Network | None = before.network
                if recipe.start == "counting":  # a fold's saturated units can't learn another row
                    start, state = None, None
                job = self._factory.job(continued, number, everything, start, state)
                jobs[recipe, number] = job
        results = dict(zip(jobs, self._factory.run(list(jobs.values())), strict=True))
        refitted = {}
        for recipe, nets in networks.items():
            done = {n: each for n in nets if isinstance(each := results.get((recipe, n)), Trained)}
            if recipe.stopping.early:  # the curve that chose its length says more than the refit's
                done = {n: replace(each, history=nets[n].history) for n, each in done.items()}
            elif not isinstance(recipe.solver, Descent):
                bound = _STUCK * min(map(_kept_loss, done.values()), default=0)
                done = {n: each for n, each in done.items() if _kept_loss(each) <= bound}
            refitted[recipe] = done or nets
        return refitted

    def _advice(self, error: DivergedError) -> DivergedError:
        rate = getattr(self._plan.recipes[0].solver, "rate", None)
        if rate:
            cures = [
                tr("Try a {name} below {rate:g}.", name=option("learning_rate_init"), rate=rate)
            ]
        else:
            cures = [tr("Try fewer hidden units.")]
        if self._factory.encoder.preprocess is None:
            cures.append(
                tr("Or try {auto}, which scales the table.", auto=option("preprocess", "auto"))
            )
        return DivergedError(" ".join([str(error), *cures]))


def _combined(recipe: Recipe, nets: Networks) -> Networks:
    if recipe.combine == "average":
        return nets
    by_evidence = recipe.name == "bayes" and not recipe.stopping.early
    criterion = _neg_log_evidence if by_evidence else _kept_loss
    return dict([min(nets.items(), key=lambda item: criterion(item[1]))])


def _refit_recipe(recipe: Recipe, kept_epoch: float, missed: float) -> Recipe:
    """Return the recipe that refits networks whose best epoch was `kept_epoch`, and which have not
    seen the `missed` share of the rows."""
    solver, stopping = recipe.solver, recipe.stopping
    if isinstance(solver, Descent):
        span = solver.dropout_span
        fading = max(1 - kept_epoch / (span * stopping.max_epochs), 0) if span else 1
        dropout = fading * solver.dropout
        solver = replace(solver, rate=solver.rate / 2, dropout=dropout, dropout_span=None)
    elif not stopping.early:
        return recipe
    epochs = min(max(round(_REFIT_EPOCHS * missed * kept_epoch), 1), stopping.max_epochs)
    stopping = replace(stopping, max_epochs=epochs, patience=None, early=False)
    return replace(recipe, solver=solver, stopping=stopping)


def _neg_log_evidence(result: Trained) -> float:
    """Rank a start by its evidence: the training loss would favour one that fitted the noise."""
    return float(result.state.neg_log_evidence) if result.state else np.inf


def _kept_loss(result: Outcome) -> float:
    return result.history.kept_loss if isinstance(result, Trained) else np.inf
