"""Fitting a model to a raw table: learn its columns, make a plan, and train by it."""

from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from melonnet.blocks import each
from melonnet.cells.readings import Reading
from melonnet.encoding.missing import TargetCodes, every_code
from melonnet.encoding.targets import Classes, Quantities, Target, refuse_negative_counts
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.model.distribution import Distribution
from melonnet.model.fingerprints import hash_rows
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.executors import Executor, configured_executor
from melonnet.planning.candidates import linear_recipe, names_a_network
from melonnet.planning.designs import is_design, is_truth_table
from melonnet.planning.given import given_settings
from melonnet.planning.plan import make_plan
from melonnet.planning.recipes import TableSummary
from melonnet.planning.settings import Settings
from melonnet.training.build import Builder
from melonnet.training.columns import (
    find_classes,
    find_target_codes,
    learn_encoder,
    learn_quantities,
    without_codes,
)
from melonnet.training.copies import has_copies
from melonnet.training.data import Dataset, RowSource, weigh_classes
from melonnet.training.domain.learn import learn_domain, with_measured
from melonnet.training.drift import learn_drifts
from melonnet.training.examples import EncodedTable
from melonnet.training.features import count_inputs, count_numbers
from melonnet.training.jobs import Progress
from melonnet.training.leverage import learn_leverage
from melonnet.training.partitions.rounds import InRounds, refuse_for_partitions
from melonnet.training.perceptron import fit_perceptron, refuse_for_perceptron
from melonnet.training.resume import widen_encoder

_MOST_ROWS_FOR_COPIES = 2000  # a longer table has enough distinct rows, whatever it repeats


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
    validation: Dataset | None = None,
    readings: Mapping[str, Reading] | None = None,
    target_codes: TargetCodes = (),
    earlier: Model | None = None,
    one_epoch: bool = False,
    with_baseline: bool = False,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> PreparedFit:
    """Prepare to train a new model, or a copy of `earlier` further.

    `classes` are those of a larger table, where these rows may lack some, and `target_codes`
    are codes for no value that were found in it. `with_baseline` asks for a linear baseline
    even beside a plain network.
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
        known = earlier.target.missing if earlier and isinstance(earlier.target, Quantities) else ()
        found = target_codes or find_target_codes(settings, data)
        target_codes = tuple(map(every_code, zip_longest(known, found, fillvalue=())))
        data = without_codes(data, target_codes)
        validation = validation and without_codes(validation.checked(), target_codes)
    target: Target
    if earlier is not None:
        encoder, target = widen_encoder(earlier, given, data.sample().X), earlier.target
    else:
        encoder = learn_encoder(settings, data, readings, target_codes)
        if classify:  # a class whose rows all weigh nothing is still a class
            target = (classes or find_classes(unweighted)).counted_in(data.targets)
        else:
            target = learn_quantities(settings, data)
    table = EncodedTable(encoder, data.sample())
    if isinstance(target, Quantities):
        target = replace(target, missing=target_codes)
    elif settings.solver == "perceptron":
        return PreparedFit(
            table, target, partial(fit_perceptron, settings, table.rows, encoder, target)
        )
    else:
        target = target.with_costs(dict(given["costs"] or ()))

    data = _weighed(settings, target, data) if isinstance(data, Dataset) else data
    if validation is not None:
        validation = _weighed(settings, target, validation.checked())
    weighted = table.with_rows(data.sample())
    summary = _summarise(settings, data.count, weighted, target, validation is not None, one_epoch)
    plan = make_plan(settings, summary)
    if with_baseline:
        plan = replace(plan, baseline=linear_recipe(summary, plan.loss))
    if plan.loss == "poisson":
        for rows in filter(None, [validation, data]):
            list(each(lambda y: refuse_negative_counts(target.truth(y)), rows.targets))
    if data.location != "memory":  # so its rows can't be sent along with a job
        executor = InRounds(settings.n_jobs)

    def train() -> Model:
        # A plain network has no use for BLAS, and `partial_fit` no time to spare.
        blas = one_blas_thread() if plan.baseline else nullcontext()
        with closing(executor or configured_executor(settings.n_jobs)) as chosen, blas:
            builder = Builder(settings, plan, data, weighted, chosen, progress)
            model = builder.build(target, validation, earlier)
        if earlier:
            return replace(model, target=target) if isinstance(target, Classes) else model
        sample = data.sample()
        domain = with_measured(learn_domain(encoder, sample.X), target, data.targets)
        model = replace(model, domain=domain, distribution=Distribution.learn(encoder, sample.X))
        if one_epoch or settings.preprocess is None:
            return model
        leverage = learn_leverage(encoder, sample.X, sample.groups, data.count)
        return replace(model, leverage=leverage, drifts=learn_drifts(model, sample.X, sample.y))

    return PreparedFit(table, target, train, summary.is_design)


def _summarise(
    settings: Settings, count: int, table: EncodedTable, target: Target, has_validation: bool,
    one_epoch: bool,
) -> TableSummary:  # fmt: skip
    """Return what the plan needs to know of `count` rows, of which `table` is all or a sample."""
    rows, inputs = table.rows, count_inputs(table.encoder)
    is_whole = not one_epoch and rows.count == count
    return TableSummary(
        target.task,
        rows=count,
        inputs=inputs,
        outputs=target.outputs,
        numbers=count_numbers(table.encoder),
        has_validation=has_validation,
        partial=one_epoch,
        is_truth_table=is_whole and is_truth_table(rows.X),
        is_design=is_whole and target.task == "regression" and is_design(rows.X, inputs),
        has_groups=rows.groups is not None,
        has_times=rows.times is not None,
        copies=_count_copies(settings, table, target) if is_whole else 0,
    )


def _count_copies(settings: Settings, table: EncodedTable, target: Target) -> int:
    count = table.rows.count
    is_portfolio = settings.split == "auto" and not names_a_network(given_settings(settings))
    if count > _MOST_ROWS_FOR_COPIES or not is_portfolio:
        return 0
    encoded = table.examples(target)
    is_copied = has_copies(encoded.X, encoded.Y, table.encoder)
    return count - len(np.unique(hash_rows(encoded.X))) if is_copied else 0


def _weighed(settings: Settings, target: Target, rows: Dataset) -> Dataset:
    weight = weigh_classes(settings.class_weight, target, rows.y, rows.weight)
    return rows if weight is rows.weight else replace(rows, weight=weight).checked()
