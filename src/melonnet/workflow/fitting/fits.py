"""The fits behind one score: on all the rows, and without each fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import call

from melonnet.encoding.targets import Classes
from melonnet.evaluation.cross_validation import CrossValidation, Fold
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.parallel.executors import Executor
from melonnet.parallel.pool import side_by_side
from melonnet.planning.settings import Settings
from melonnet.training.data import RowSource
from melonnet.training.fit import PreparedFit, prepare_fit
from melonnet.training.jobs import Progress
from melonnet.workflow.problem import Problem

_SIDE_BY_SIDE_CELLS = 500_000  # each fit in the making holds its own copy of the table


class Fits:
    def __init__(
        self, settings: Settings, problem: Problem,
        progress: Progress | None, executor: Executor | None,
    ) -> None:  # fmt: skip
        self._settings, self._problem = settings, problem
        self._progress, self._executor = progress, executor
        self._shares = [0.0]  # how far each fit has got
        self._is_scoring = False
        self.whole = self._prepare(0, problem.rows)

    def run(self, tests: Sequence[CrossValidation]) -> tuple[Model, list[list[Model]]]:
        """The model of all the rows, and each test's models."""
        folds = [(test, fold) for test in tests for fold in test.folds]
        fits = [partial(self._train, 0, self.whole)]
        fits += [partial(self._train_without, at, *each) for at, each in enumerate(folds, 1)]
        self._shares = [0.0] * len(fits)
        rows = self._problem.rows
        is_small = rows.location == "memory" and rows.sample().X.size <= _SIDE_BY_SIDE_CELLS
        is_shared = is_small and (self._executor is None or self._executor.is_local)
        models = iter(side_by_side(fits, self._settings.n_jobs) if is_shared else map(call, fits))
        return next(models), [[next(models) for _ in test.folds] for test in tests]

    def _prepare(self, number: int, rows: RowSource, classes: Classes | None = None) -> PreparedFit:
        return prepare_fit(
            self._settings,
            rows,
            with_baseline=True,
            executor=self._executor,
            classify=self._problem.classify,
            readings=self._problem.readings,
            target_codes=self._problem.target_codes,
            classes=classes,
            progress=self._progress and (lambda done, _: self._report(number, done)),
        )

    def _train_without(self, number: int, test: CrossValidation, fold: Fold) -> Model:
        classes = self.whole.target if isinstance(self.whole.target, Classes) else None
        return self._train(number, self._prepare(number, test.training(fold), classes))

    def _train(self, number: int, fitting: PreparedFit) -> Model:
        model = replace(fitting.train(), source=self._problem.source)
        self._shares[number] = 1.0
        if number == 0:
            self._is_scoring = True
        return model

    def _report(self, number: int, done: float) -> None:
        self._shares[number] = done
        stage = tr("Training again, to score") if self._is_scoring else tr("Training on all rows")
        if self._progress:
            self._progress(sum(self._shares) / len(self._shares), stage)
