"""Fitting a model to a raw table: learn its columns, make a plan, and train by it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from melonnet.cells.readings import Reading
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.missing import TargetCodes
from melonnet.encoding.targets import Classes, Quantities, Target
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.model.distribution import Distribution
from melonnet.model.fitted import Model
from melonnet.parallel.executors import Executor, configured_executor
from melonnet.planning.candidates import names_a_network
from melonnet.planning.given import given_settings
from melonnet.planning.settings import Settings
from melonnet.training.build import Builder
from melonnet.training.columns import (
    find_classes,
    find_target_codes,
    learn_encoder,
    learn_quantities,
    with_earlier_codes,
    without_codes,
)
from melonnet.training.data import Dataset, RowSource, weigh_classes
from melonnet.training.domain.learn import learn_domain, with_measured, with_shortfalls
from melonnet.training.drift import learn_drifts
from melonnet.training.examples import EncodedTable
from melonnet.training.jobs import Progress
from melonnet.training.leverage import learn_leverage
from melonnet.training.multi_target.joining import join_models
from melonnet.training.multi_target.sets import (
    MAX_SEPARATE_TARGETS,
    LearningTask,
    TargetSet,
    split_by_correlation,
    split_by_error,
    target_sets,
    with_any_target,
)
from melonnet.training.partitions.rounds import InRounds, refuse_for_partitions
from melonnet.training.perceptron import fit_perceptron, refuse_for_perceptron
from melonnet.training.resume import widen_encoder


class PreparedFit(NamedTuple):
    """A fit whose columns are known, and whose networks are yet to be trained."""

    table: EncodedTable  # all the rows or, of a stream, its sample
    target: Target
    train: Callable[[], Model]
    is_design: bool = False


def prepare_fit(
    settings: Settings,
    data: RowSource,
    *,
    classify: bool,
    classes: Classes | None = None,
    quantities: Quantities | None = None,
    validation: Dataset | None = None,
    readings: Mapping[str, Reading] | None = None,
    encoder: Encoder | None = None,
    target_codes: TargetCodes | None = None,
    earlier: Model | None = None,
    one_epoch: bool = False,
    with_baseline: bool = False,
    is_final: bool = True,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> PreparedFit:
    """Prepare to train a new model, or a copy of `earlier` further.

    `classes` are those of a larger table, where these rows may lack some, and `quantities`
    are another model's, whose scales to keep. `target_codes` are codes for no value that were
    found in that table. `with_baseline` asks for a linear baseline even beside a plain network.
    A model that isn't final, such as a fold's, keeps only what its predictions and intervals need.
    """
    given, unweighted, data = given_settings(settings), data, data.checked()
    if data.location == "cluster":
        refuse_for_partitions(settings)
    if settings.solver == "perceptron":
        refuse_for_perceptron(settings, data, classify)
    if not data.count:
        if earlier is None:
            raise MelonError(tr("Every sample weight is zero, so there is nothing to learn from."))
        unchanged = EncodedTable(earlier.encoder, data.sample())
        return PreparedFit(unchanged, earlier.target, lambda: earlier)
    if not classify:
        if target_codes is None:
            target_codes = find_target_codes(settings, data)
        if earlier:
            target_codes = with_earlier_codes(earlier, target_codes)
        data = without_codes(data, target_codes)
        validation = validation and without_codes(validation.checked(), target_codes)
    data, validation = with_any_target(data), validation and with_any_target(validation.checked())
    target: Target
    if earlier is not None:
        encoder, target = widen_encoder(earlier, given, data.sample().X), earlier.target
    else:
        encoder = encoder or learn_encoder(settings, data, readings, target_codes or ())
        if classify:  # a class whose rows all weigh nothing is still a class
            target = (classes or find_classes(unweighted)).counted_in(data.targets)
        else:
            target = quantities or learn_quantities(settings, data)
    table = EncodedTable(encoder, data.sample())
    if isinstance(target, Quantities):
        target = replace(target, missing=target_codes or ())
    elif settings.solver == "perceptron":
        return PreparedFit(
            table, target, partial(fit_perceptron, settings, table.rows, encoder, target)
        )
    else:
        target = target.with_costs(dict(given["costs"] or ()))

    data = _weighed(settings, target, data) if isinstance(data, Dataset) else data
    if validation is not None:
        validation = _weighed(settings, target, validation.checked())
    table = table.with_rows(data.sample())
    whole = LearningTask(target, data, validation, earlier)
    sets = target_sets(target, data.targets, earlier)
    is_default = earlier is None and not one_epoch and not names_a_network(given)
    may_split = (
        is_default and target.task == "regression" and 1 < target.outputs <= MAX_SEPARATE_TARGETS
    )
    if may_split:
        sets = split_by_correlation(sets, target.truth(table.rows.y))

    def builders_for(sets: Sequence[TargetSet]) -> dict[TargetSet, Builder]:
        tasks = {own: whole.select(own) for own in sets}
        return {
            own: Builder(settings, task, table, one_epoch=one_epoch, with_baseline=with_baseline)
            for own, task in tasks.items()
            if task.rows.count  # rows that continue an earlier fit may lack a target altogether
        }

    builders = builders_for(sets)
    if data.location != "memory":  # so its rows can't be sent along with a job
        executor = InRounds(settings.n_jobs)

    def train() -> Model:
        with closing(executor or configured_executor(settings.n_jobs)) as chosen:
            parts = _build_each(builders, chosen, progress)
            final = split_by_error(parts) if may_split else sets
            again = builders_for([own for own in final if own not in sets])
            # These are rare, and unforeseen, so the progress stays at its end.
            parts |= _build_each(again, chosen, progress and partial(_report, progress, 1, 0))
        model = parts[final[0]] if len(final) == 1 else join_models(whole, final, parts)
        if earlier:
            return replace(model, target=target) if isinstance(target, Classes) else model
        is_plain = one_epoch or settings.preprocess is None
        if not is_plain and (is_final or isinstance(target, Quantities)):
            model = _with_extrapolation(model, table, data.count)
        return _with_domain(model, table, data) if is_final else model

    return PreparedFit(table, target, train, all(b.summary.is_design for b in builders.values()))


def _build_each(
    builders: Mapping[TargetSet, Builder], executor: Executor, progress: Progress | None
) -> dict[TargetSet, Model]:
    share = 1 / max(len(builders), 1)
    return {
        own: builder.build(executor, progress and partial(_report, progress, at * share, share))
        for at, (own, builder) in enumerate(builders.items())
    }


def _report(progress: Progress, before: float, share: float, done: float, line: str) -> None:
    progress(before + share * done, line)


def _with_extrapolation(model: Model, table: EncodedTable, total_rows: int) -> Model:
    """Add what tells how far a new row lies from the training rows, in its inputs and in time."""
    leverage = learn_leverage(table, total_rows)
    return replace(model, leverage=leverage, drifts=learn_drifts(model, table))


def _with_domain(model: Model, table: EncodedTable, rows: RowSource) -> Model:
    """Add what a search of the inputs, or an explanation, needs to know of the training rows."""
    domain = with_measured(learn_domain(table.encoder, table.rows.X), model.target, rows.targets)
    return replace(
        model,
        domain=with_shortfalls(domain, model, table),
        distribution=Distribution.learn(table.encoder, table.rows.count, table.channels),
    )


def _weighed(settings: Settings, target: Target, rows: Dataset) -> Dataset:
    weight = weigh_classes(settings.class_weight, target, rows.y, rows.weight)
    return rows if weight is rows.weight else replace(rows, weight=weight).checked()
