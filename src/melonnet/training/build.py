"""Training a model by a plan, on a table whose columns are already known."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property

import numpy as np

from melonnet.arrays import sample_rows
from melonnet.blocks import each
from melonnet.encoding.targets import Quantities, Target, is_skewed, refuse_negative_counts
from melonnet.model.fingerprints import hash_rows
from melonnet.model.fitted import Model
from melonnet.model.intervals import Intervals
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.executors import Executor
from melonnet.parallel.progress import NetworkCounter
from melonnet.planning.candidates import linear_recipe, names_a_network
from melonnet.planning.designs import is_design, is_truth_table
from melonnet.planning.given import given_settings, seed_of, to_json
from melonnet.planning.plan import Plan, make_plan
from melonnet.planning.recipes import TableSummary
from melonnet.planning.settings import Settings
from melonnet.training.calibration import calibrate, narrowed, smeared_in_sample, with_piled_floors
from melonnet.training.chosen import record_plan
from melonnet.training.copies import has_copies
from melonnet.training.examples import EncodedTable, Examples, InMemory
from melonnet.training.features import count_inputs, count_numbers
from melonnet.training.jobs import JobFactory, Progress
from melonnet.training.multi_target.sets import LearningTask
from melonnet.training.partitions.shuffled import OnCluster
from melonnet.training.portfolio.blend import HeldOut
from melonnet.training.portfolio.ensemble import EnsembleTrainer
from melonnet.training.resume import resume
from melonnet.training.stream.blocks import Stream
from melonnet.training.stream.buckets import OnDisk
from melonnet.training.trials import cross_check, favours_log

_TRIAL_ROWS = 8000
_MOST_ROWS_FOR_COPIES = 2000  # a longer table has enough distinct rows, whatever it repeats


class Builder:
    """Plans one set of networks, and trains them. `table` has the encoding of the task's rows."""

    def __init__(
        self, settings: Settings, task: LearningTask, table: EncodedTable,
        *, one_epoch: bool, with_baseline: bool,
    ) -> None:  # fmt: skip
        self._settings, self._task, self._data = settings, task, task.rows
        self._table, self._encoder = table.with_rows(task.rows.sample()), table.encoder
        self.summary = _summarise(settings, task, self._table, one_epoch)
        plan = make_plan(settings, self.summary)
        if with_baseline:
            plan = replace(plan, baseline=linear_recipe(self.summary, plan.loss))
        if plan.loss == "poisson":
            for rows in filter(None, [task.validation, task.rows]):
                list(each(lambda y: refuse_negative_counts(task.target.truth(y)), rows.targets))
        self._plan, self._dtype = plan, plan.recipes[0].dtype

    def build(self, executor: Executor, progress: Progress | None) -> Model:
        self._executor, self._seed = executor, seed_of(self._settings)
        self._counter = NetworkCounter(progress, self._plan.networks)
        (target, _, validation, earlier), plan = self._task, self._plan
        checked = held = None
        with ExitStack() as stack:
            # A plain network has no use for BLAS, and `partial_fit` no time to spare.
            if plan.baseline:
                stack.enter_context(one_blas_thread())
            if isinstance(target, Quantities) and earlier is None:
                target = self._choose_scale(target)
                if plan.cross_checks:
                    plan, checked = cross_check(plan, self._trial(target))
            if validation is not None:
                held = self._table.with_rows(validation).examples(target, self._dtype).everything()
            factory = self._factory(target, self._examples(target, stack))
            trainer = EnsembleTrainer(plan, factory, held)
            if earlier is None:
                return self._from_scratch(plan, factory, trainer, checked)
            model = resume(earlier, plan, factory, trainer)
            return replace(model, settings=to_json(self._settings, self._seed))

    def _from_scratch(
        self, plan: Plan, factory: JobFactory, trainer: EnsembleTrainer, checked: HeldOut | None
    ) -> Model:
        # First, so that their memory can serve the networks.
        baseline, surface = map(trainer.baseline, (plan.baseline, plan.surface))
        ensemble, target = trainer.from_scratch(), factory.target
        intervals = Intervals(np.empty((0, target.outputs)))
        if isinstance(target, Quantities):
            if held := checked or ensemble.held:
                groups = self._table.rows.groups if plan.holdout.grouped else None
                target, intervals = calibrate(factory, held, plan.loss, groups)
                if checked and ensemble.held:
                    intervals = narrowed(intervals, checked, ensemble.held, plan.loss)
            else:
                target = smeared_in_sample(target, factory, ensemble.members)
        return Model(
            self._encoder,
            target,
            plan.loss,
            ensemble.members,
            ensemble.temperature,
            rows=self._data.count,
            settings=to_json(self._settings, self._seed),
            chosen=record_plan(plan, ensemble.tried, ensemble.members, ensemble.diverged),
            intervals=intervals,
            fingerprints=factory.examples.fingerprints,
            baseline=baseline,
            surface=surface,
        )

    def _choose_scale(self, target: Quantities) -> Quantities:
        """Return the target with any floor that it evidently has, on the scale that suits it."""
        settings, blocks = self._settings, self._data.targets
        if self._plan.calibrates:
            truth = target.truth(self._data.sample().y)
            target = with_piled_floors(target, truth)
            may_multiply = self._plan.holdout.ordered or any(map(is_skewed, truth.T))
            if self._plan.tries_log and (target.least > 0).all() and may_multiply:
                logged = target.logged(blocks, scaled=True)
                is_better = favours_log(self._plan, self._trial(target), self._trial(logged))
                return logged if is_better else target
        is_asked = settings.target_scale == "log"
        return target.logged(blocks, settings.preprocess is not None) if is_asked else target

    @cached_property
    def _trial_table(self) -> EncodedTable:
        rows = self._table.rows
        if rows.count <= _TRIAL_ROWS:
            return self._table
        return self._table.with_rows(rows.take(sample_rows(rows.count, _TRIAL_ROWS)))

    def _trial(self, target: Target) -> JobFactory:
        examples = self._with_copies(self._trial_table.examples(target, self._dtype))
        return self._factory(target, examples, self._trial_table.rows.count / self._data.count)

    def _examples(self, target: Target, stack: ExitStack) -> Examples:
        """Encode all the rows, and keep them where the raw ones are."""
        if isinstance(self._data, Stream):
            encode = OnCluster.encode if self._data.location == "cluster" else OnDisk.encode
            stored = encode(self._table, target, self._data, self._plan, self._settings)
            return stack.enter_context(closing(stored))
        examples = self._table.examples(target, self._dtype)
        is_split = self._plan.holdout.kind in ("shared", "folds")
        return self._with_copies(examples) if is_split else examples

    def _with_copies(self, rows: InMemory) -> InMemory:
        found = self._settings.split == "auto" and has_copies(rows.X, rows.Y, self._encoder)
        return rows.with_copies_grouped() if found else rows

    def _factory(self, target: Target, examples: Examples, trial_size: float = 0) -> JobFactory:
        return JobFactory(
            self._encoder, target, examples, self._seed, self._executor, self._counter,
            trial_size, records_validation=not self._plan.refits,
            averages_copies=self.summary.copies > 0,
        )  # fmt: skip


def _summarise(
    settings: Settings, task: LearningTask, table: EncodedTable, one_epoch: bool
) -> TableSummary:
    """Return what the plan needs to know of the task's rows, of which `table` is the sample."""
    target, count = task.target, task.rows.count
    rows, inputs = table.rows, count_inputs(table.encoder)
    is_whole = not one_epoch and rows.count == count
    return TableSummary(
        target.task,
        rows=count,
        inputs=inputs,
        outputs=target.outputs,
        numbers=count_numbers(table.encoder),
        has_validation=task.validation is not None,
        continues=task.earlier is not None,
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
