"""Recording in a model what its plan's settings resolved to."""

from collections.abc import Sequence
from dataclasses import replace

from melonnet.engine.solvers.descent import Descent
from melonnet.model.fitted import Member
from melonnet.model.records import Candidate, ResolvedSettings
from melonnet.planning.plan import Plan
from melonnet.planning.recipes import Recipe


def record_plan(
    plan: Plan, recipes: Sequence[Recipe], members: Sequence[Member], diverged: int
) -> ResolvedSettings:
    kept = {member.candidate for member in members}
    candidates = tuple(_candidate(each, at in kept) for at, each in enumerate(recipes))
    return ResolvedSettings(plan.holdout, plan.refits, candidates, diverged)


def record_continued(
    plan: Plan, earlier: ResolvedSettings, members: Sequence[Member]
) -> ResolvedSettings:
    """Record further training: the plan gave the method, but the networks kept their shapes."""
    planned = _candidate(plan.recipes[0], kept=True)
    candidates = tuple(
        replace(
            planned,
            hidden_layer_sizes=each.hidden_layer_sizes,
            activation=each.activation,
            inputs=each.inputs,
            n_networks=sum(member.candidate == at for member in members),
        )
        for at, each in enumerate(each for each in earlier.candidates if each.kept)
    )
    return ResolvedSettings(plan.holdout, plan.refits, candidates, diverged=0)


def _candidate(recipe: Recipe, kept: bool) -> Candidate:
    solver, stopping = recipe.solver, recipe.stopping
    candidate = Candidate(
        recipe.name, kept, recipe.hidden, recipe.activation, recipe.inputs, recipe.count,
        recipe.combine, stopping.max_epochs, stopping.early, recipe.search,
    )  # fmt: skip
    if not isinstance(solver, Descent):
        return candidate
    return replace(
        candidate,
        batch_size=solver.batch,
        learning_rate=solver.schedule,
        learning_rate_init=solver.rate,
        weight_decay=solver.weight_decay,
        dropout=solver.dropout,
    )
