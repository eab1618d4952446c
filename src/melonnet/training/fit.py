"""Fitting a model to a raw table: learn its columns, make a plan, and train by it."""

from collections.abc import Callable, Mapping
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
from melonnet.training.multi_target.sets import LearningTask, target_sets, with_any_target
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
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> PreparedFit:
    """Prepare to train a new model, or a copy of `earlier` further.

    `classes` are those of a larger table, where these rows may lack some, and `quantities`
    are another model's, whose scales to keep. `target_codes` are codes for no value that were
    found in that table. `with_baseline` asks for a linear baseline even beside a plain network.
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
    apart = earlier is None and not one_epoch and not names_a_network(given)
    sets = target_sets(target, data.targets, earlier, apart)
    whole = LearningTask(target, data, validation, earlier)
    builders = {
        own: Builder(settings, task, table, one_epoch=one_epoch, with_baseline=with_baseline)
        for own, task in zip(sets, whole.divided(sets), strict=True)
        if task.rows.count  # rows that continue an earlier fit may lack a target altogether
    }
    if data.location != "memory":  # so its rows can't be sent along with a job
        executor = InRounds(settings.n_jobs)

    def train() -> Model:
        with closing(executor or configured_executor(settings.n_jobs)) as chosen:
            parts = {
                own: builder.build(
                    chosen, progress and partial(_report, progress, at, len(builders))
                )
                for at, (own, builder) in enumerate(builders.items())
            }
        model = parts[sets[0]] if len(sets) == 1 else join_models(whole, sets, parts)
        if earlier:
            return replace(model, target=target) if isinstance(target, Classes) else model
        return _with_summaries(model, data, is_plain=one_epoch or settings.preprocess is None)

    return PreparedFit(table, target, train, all(b.summary.is_design for b in builders.values()))


def _report(progress: Progress, finished: int, count: int, done: float, line: str) -> None:
    progress((finished + done) / count, line)


def _with_summaries(model: Model, rows: RowSource, is_plain: bool) -> Model:
    """Add what the model keeps of how its training rows were distributed."""
    sample, encoder = rows.sample(), model.encoder
    domain = with_measured(learn_domain(encoder, sample.X), model.target, rows.targets)
    domain = with_shortfalls(domain, model, sample)
    model = replace(model, domain=domain, distribution=Distribution.learn(encoder, sample.X))
    if is_plain:
        return model
    leverage = learn_leverage(encoder, sample.X, sample.groups, rows.count)
    return replace(model, leverage=leverage, drifts=learn_drifts(model, sample.X, sample.y))


def _weighed(settings: Settings, target: Target, rows: Dataset) -> Dataset:
    weight = weigh_classes(settings.class_weight, target, rows.y, rows.weight)
    return rows if weight is rows.weight else replace(rows, weight=weight).checked()
