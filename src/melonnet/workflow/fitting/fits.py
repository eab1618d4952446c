"""The fits behind a study: one on all the rows, and one for each fold of each test."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import NamedTuple

from melonnet.encoding.frames import take_rows
from melonnet.encoding.targets import Classes
from melonnet.evaluation.cross_validation import CrossValidation, fits_side_by_side
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.parallel.executors import Executor
from melonnet.parallel.pool import side_by_side
from melonnet.planning.settings import Settings
from melonnet.training.columns import learn_encoder
from melonnet.training.data import RowSource
from melonnet.training.jobs import Progress
from melonnet.training.labels.fallbacks import LabelledFit
from melonnet.workflow.problem import Problem

_NEGLIGIBLE_SHARE = 0.05  # of tested rows with new labels: so few aren't worth a fallback's fit


class HeldOutTest(NamedTuple):
    problem: Problem  # the study's own, or one of its alternatives
    grouped_by: str | None  # the column that the groups of the folds' rows come from
    folds: CrossValidation


class Fits:
    """Runs a study's fits, side by side where memory allows, and reports their joint progress."""

    def __init__(
        self, settings: Settings, problem: Problem,
        progress: Progress | None, executor: Executor | None,
    ) -> None:  # fmt: skip
        self._settings, self._problem = settings, problem
        self._progress, self._executor = progress, executor
        self._done = [0.0]  # the share of each fit
        self._is_scoring = False
        self.whole = self._prepare(0, problem, problem.rows, problem.source.group)

    def run(self, tests: Sequence[HeldOutTest]) -> tuple[Model, list[list[Model]]]:
        """Return the model of all the rows, and each test's models."""
        folds = [(test, fold) for test in tests for fold in range(len(test.folds.folds))]
        fits: list[Callable[[], Model]] = [self._train_whole]
        fits += [partial(self._train_fold, at, *each) for at, each in enumerate(folds, 1)]
        self._done = [0.0] * len(fits)
        is_small = fits_side_by_side(self._problem.rows)
        is_shared = is_small and (self._executor is None or self._executor.is_local)
        models = iter(side_by_side(fits, self._settings.n_jobs) if is_shared else map(call, fits))
        return next(models), [[next(models) for _ in test.folds.folds] for test in tests]

    def _train_whole(self) -> Model:
        model = replace(self.whole.train(), source=self._problem.source)
        self._done[0], self._is_scoring = 1.0, True
        return model

    def _train_fold(self, number: int, test: HeldOutTest, fold: int) -> Model:
        """Train only the sets of networks that the fold's tested rows will reach."""
        (problem, grouped_by, folds), target = test, self.whole.known.target
        classes = target if isinstance(target, Classes) else None
        fit = self._prepare(number, problem, folds.training(folds.folds[fold]), grouped_by, classes)
        if folds.scheme.kind == "groups" and grouped_by and grouped_by in problem.roles.labels:
            model = fit.train_for_new(grouped_by)
        else:
            tested = take_rows(folds.tested.X, folds.positions[fold])
            model = fit.train(fit.labels_often_new(tested, _NEGLIGIBLE_SHARE))
        self._done[number] = 1.0
        return replace(model, source=problem.source)

    def _prepare(
        self, number: int, problem: Problem, rows: RowSource, grouped_by: str | None,
        classes: Classes | None = None,
    ) -> LabelledFit:  # fmt: skip
        rows = rows.checked()
        return LabelledFit(
            self._settings,
            rows,
            learn_encoder(self._settings, rows, problem.readings, problem.target_codes),
            problem.roles,
            grouped_by,
            progress=self._progress and (lambda done, _: self._report(number, done)),
            with_baseline=True,
            is_final=number == 0,
            executor=self._executor,
            classify=problem.classify,
            target_codes=problem.target_codes,
            classes=classes,
        )

    def _report(self, number: int, done: float) -> None:
        self._done[number] = done
        stage = tr("Training again, to score") if self._is_scoring else tr("Training on all rows")
        if self._progress:
            self._progress(sum(self._done) / len(self._done), stage)
