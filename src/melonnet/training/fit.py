"""A raw table and settings to a fitted model."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from melonnet.engine.compiling import Array
from melonnet.engine.descent import Descent
from melonnet.engine.rows import Rows
from melonnet.errors import DataWarning, MelonError
from melonnet.model.fingerprints import merge
from melonnet.model.fitted import Model
from melonnet.tables.encoding import Encoding
from melonnet.tables.frames import as_tabular, take_rows
from melonnet.tables.reading import Reading
from melonnet.tables.targets import (
    Classes,
    Quantities,
    Target,
    as_target_array,
    refuse_negative_counts,
    take_targets,
)
from melonnet.training.ensemble import Trainer
from melonnet.training.examples import Examples, InMemory, check_weights, weigh_classes
from melonnet.training.inputs import count_inputs
from melonnet.training.jobs import Progress, Workshop
from melonnet.training.plan import Plan, make_plan, refuse_for_solver
from melonnet.training.recipes import FEW_ROWS, Recipe, Summary
from melonnet.training.rivals import linear_recipe
from melonnet.training.settings import Settings, given, seed_of, to_json


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows with their answers, in any form that the estimators take."""

    X: Any
    y: Any
    weight: Any = None

    def checked(self) -> "Labelled":
        """The same as a table, without the rows that weigh nothing."""
        table, targets = as_tabular(self.X), len(as_target_array(self.y)[0])
        if len(table) != targets:
            raise MelonError(
                f"X and y have inconsistent numbers of samples: {len(table):,} and {targets:,}."
            )
        if not len(table):
            raise MelonError(f"X has 0 sample(s) (shape={table.shape}); at least 1 is needed.")
        if self.weight is None:
            return Labelled(table, self.y)
        weight = check_weights(self.weight, len(table))
        whole = Labelled(table, self.y, weight)
        return whole if weight.all() else whole.take(weight.nonzero()[0])

    def take(self, rows: Array) -> "Labelled":
        weight = None if self.weight is None else self.weight[rows]
        return Labelled(take_rows(self.X, rows), take_targets(self.y, rows), weight)


def fit_model(
    settings: Settings,
    data: Labelled,
    *,
    classify: bool,
    classes: Classes | None = None,
    validation: Labelled | None = None,
    readings: Mapping[str, Reading] | None = None,
    earlier: Model | None = None,
    partial: bool = False,
    with_baseline: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Train a model, or train `earlier` on: that one isn't changed.

    `classes` are those of a larger table, where these rows may lack some. `partial` asks for one
    epoch, and `with_baseline` for a linear baseline even beside a plain network.
    """
    asked, everything, data = given(settings), data, data.checked()
    if not len(data.X):
        if earlier is None:
            raise MelonError("Every sample weight is zero, so there is nothing to learn from.")
        return earlier
    if earlier is not None:
        _refuse_reshaping(asked, earlier)
        encoding, target = earlier.encoding.covering(data.X), earlier.target
        for oddity in encoding.new_categories(data.X):
            advice = "The first call fixed the categories, so new ones can't be learned."
            warnings.warn(f"{oddity.describe()} {advice}", DataWarning, stacklevel=4)
    else:
        encoding = Encoding.learn(data.X, settings.preprocess, readings)
        if classify:
            # A class whose rows all weigh nothing is still a class.
            target = (classes or Classes.learn(everything.y)).counted_in(data.y)
        else:
            target = _learn_quantities(settings, data.y)

    def weighed(rows: Labelled) -> Labelled:
        weight = weigh_classes(settings.class_weight, target, rows.y, rows.weight)
        return rows if weight is rows.weight else replace(rows, weight=weight).checked()

    data = weighed(data)
    plan = plan_for(
        settings, encoding, target, len(data.X), with_baseline, validation is not None, partial,
        is_truth_table=not partial and _is_truth_table(data.X),
    )  # fmt: skip

    def encode(rows: Labelled) -> InMemory:
        if plan.loss == "poisson":  # validation rows and later batches too
            refuse_negative_counts(target.truth(rows.y))
        return InMemory.encode(encoding, target, rows.X, rows.y, rows.weight, plan.recipes[0].dtype)

    held = None if validation is None else encode(weighed(validation.checked())).everything()
    return build_model(settings, plan, encoding, target, encode(data), held, earlier, progress)


def _is_truth_table(X: Any) -> bool:
    """Whether a few rows list most combinations of two-valued columns, once each."""
    if len(X) >= FEW_ROWS:
        return False
    frame, combinations = pd.DataFrame(X), 1
    for _, cells in frame.items():
        levels = cells.nunique()
        combinations *= max(levels, 1)
        if levels > 2 or combinations > 2 * len(frame):
            return False
    return not frame.duplicated().any()


def _learn_quantities(settings: Settings, y: Any) -> Quantities:
    target = Quantities.learn(y, settings.preprocess is not None, settings.loss == "poisson")
    return target.robust(y) if scales_to_bulk(settings) else target


def scales_to_bulk(settings: Settings) -> bool:
    return settings.preprocess is not None and settings.loss in ("absolute_error", "huber")


def plan_for(
    settings: Settings, encoding: Encoding, target: Target, rows: int, with_baseline: bool,
    has_validation: bool = False, partial: bool = False, is_truth_table: bool = False,
) -> Plan:  # fmt: skip
    sizes = rows, count_inputs(encoding), target.outputs
    summary = Summary(target.task, *sizes, has_validation, partial, is_truth_table)
    plan = make_plan(settings, summary)
    return replace(plan, baseline=linear_recipe(summary, plan.loss)) if with_baseline else plan


def build_model(
    settings: Settings, plan: Plan, encoding: Encoding, target: Target, examples: Examples,
    validation: Rows | None = None, earlier: Model | None = None, progress: Progress | None = None,
) -> Model:  # fmt: skip
    """Carry out a plan on rows that are already encoded."""
    seed = seed_of(settings)
    networks = sum(recipe.count for recipe in plan.recipes) + 2 * bool(plan.challenger)
    workshop = Workshop(encoding, target, examples, seed, settings.n_jobs, progress, networks)
    trainer = Trainer(plan, workshop, validation)
    if earlier is None:
        baseline = trainer.baseline()  # first, so that its memory can serve the networks
        ensemble = trainer.from_scratch()
    elif plan.loss != earlier.loss:
        raise MelonError(f"This model was trained on {earlier.loss}, and can't change its loss.")
    else:
        largest = max(member.network.params.size for member in earlier.members)
        refuse_for_solver(plan.recipes[0].name, largest)
        ensemble = trainer.onward(earlier.members, earlier.temperature)
    model = Model(
        encoding, target, plan.loss, ensemble.members, ensemble.temperature,
        rows=examples.everything().count,
        settings=to_json(settings, seed),
        chosen=_describe(plan, ensemble.diverged, ensemble.kept),
        residuals=ensemble.residuals,
        fingerprints=examples.fingerprints,
    )  # fmt: skip
    if earlier is None:
        return replace(model, baseline=baseline)
    fingerprints = merge(earlier.fingerprints, model.fingerprints)
    return replace(
        model, fingerprints=fingerprints, baseline=earlier.baseline, source=earlier.source,
        chosen=_describe_continued(model, earlier),
    )  # fmt: skip


def _refuse_reshaping(asked: dict[str, Any], earlier: Model) -> None:
    network = earlier.leader.network
    fixed: dict[str, Any] = {
        "hidden_layer_sizes": network.sizes[1:-1],
        "activation": network.activation,
        "preprocess": earlier.encoding.preprocess,
    }
    # Fewer may be left than were asked for: the best one, or those that didn't diverge.
    if asked.get("n_networks") != earlier.settings.get("n_networks"):
        fixed["n_networks"] = len(earlier.members)
    if len(earlier.members) > 1:
        fixed["combine"] = "average"
    for name, value in fixed.items():
        if asked.get(name, value) != value:
            raise MelonError(
                f"{name} was {value!r}, and can't change while training continues. "
                "Call fit with warm_start=False to start afresh."
            )


def _describe_continued(model: Model, earlier: Model) -> dict[str, Any]:
    """The plan said how to train, but the networks' shapes were settled before it."""
    (planned,) = model.chosen["candidates"]
    inputs = {
        tuple(each["hidden_layer_sizes"]): each["inputs"]
        for each in earlier.chosen["candidates"]
        if each["kept"]
    }
    kinds = Counter((each.network.sizes[1:-1], each.network.activation) for each in model.members)
    candidates = [
        planned | {
            "hidden_layer_sizes": list(hidden), "activation": activation,
            "inputs": inputs.get(hidden, planned["inputs"]), "n_networks": count,
        }
        for (hidden, activation), count in kinds.items()
    ]  # fmt: skip
    return model.chosen | {"candidates": candidates}


def _describe(plan: Plan, diverged: int, kept: tuple[Recipe, ...]) -> dict[str, Any]:
    """What the settings came to, under their own names, for each kind of network that was tried."""
    candidates = []
    for recipe in filter(None, (*plan.recipes, plan.challenger)):
        solver = recipe.solver
        described = {
            "solver": recipe.name,
            "kept": recipe in kept,
            "hidden_layer_sizes": list(recipe.hidden),
            "activation": recipe.activation,
            "inputs": recipe.inputs,
            "n_networks": recipe.count,
            "combine": recipe.combine,
            "max_iter": recipe.stopping.max_epochs,
            "early_stopping": recipe.stopping.early,
        }
        if isinstance(solver, Descent):
            described |= {
                "batch_size": solver.batch,
                "learning_rate": solver.schedule,
                "learning_rate_init": solver.rate,
                "weight_decay": solver.weight_decay,
                "dropout": solver.dropout,
            }
        candidates.append(described)
    then = "; then every row trains" * plan.recipes[0].refit
    return {
        "validation": plan.holdout.describe() + then,
        "candidates": candidates,
        "diverged": diverged,
    }
