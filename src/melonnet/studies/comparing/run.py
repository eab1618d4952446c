"""What `melonnet compare` does: try each choice, pick one, and test it on rows that had no say."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from melonnet.encoding.frames import as_tabular, names_of
from melonnet.encoding.targets import Classes, Target, as_target_array
from melonnet.errors import DataWarning, DivergedError, MelonError, SettingError
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.messages import mark, ntr, option, tr
from melonnet.model.fitted import Model
from melonnet.planning.given import seed_of
from melonnet.planning.settings import SETTINGS, Settings
from melonnet.studies.comparing.choices import Choice, Hidden, list_choices
from melonnet.studies.comparing.trials import Fold, Splitter, Trial, run_trial
from melonnet.studies.frames import table_of
from melonnet.text import listed, quoted
from melonnet.training.columns import find_classes, learn_encoder, learn_quantities
from melonnet.training.data import Dataset
from melonnet.training.fit import prepare_fit
from melonnet.training.jobs import Progress
from melonnet.workflow.fitting.study import problem_from_table, scoring_schemes
from melonnet.workflow.problem import Problem, Roles

FEWEST_ROWS = 25
_SHARED = ("random_state", "n_jobs", "split", "missing", "class_weight")  # with the default model


@dataclass(frozen=True, eq=False)
class Comparison:
    target: Target
    choices: list[Choice]
    trials: dict[Choice, Trial]  # of those that didn't diverge
    baselines: dict[str, Trial]  # "default" and "linear", on the same folds
    best: Choice
    final: dict[str, Trial]  # "best" and the baselines, on rows that were set aside
    choosing: ScoringScheme
    scheme: ScoringScheme  # of `final`
    notes: list[str]

    @property
    def limit(self) -> float:
        return _limit(self.trials.values())

    def row(self, choice: Choice) -> dict[str, Any]:
        trial = self.trials.get(choice)
        return {
            **choice._asdict(),
            "hidden": list(choice.hidden),
            **(trial.as_json() if trial else {}),
            "as_good_as_any": bool(trial and trial.error.value <= self.limit),
            "best": choice == self.best,
        }

    def as_json(self) -> dict[str, Any]:
        final = {
            who: {name: score._asdict() for name, score in trial.scores.items() if name != "error"}
            for who, trial in self.final.items()
        }
        return {
            "rows": [self.row(choice) for choice in self.choices],
            "best": self.row(self.best),
            "baselines": {who: trial.as_json() for who, trial in self.baselines.items()},
            "method": self.describe_choosing(),
            "test": {"method": self.scheme.describe(), "rows": self.scheme.rows, "scores": final},
            "notes": self.notes,
        }

    def describe_choosing(self) -> str:
        """Words to follow "Compared on"."""
        scheme = self.choosing
        if scheme.kind in ("later", "last"):
            return ntr(
                "{rows:,} rows in {count} window, trained on the rows before it",
                "{rows:,} rows in {count} windows, each trained on the rows before it",
                scheme.folds,
                rows=scheme.rows,
            )
        words = ntr(
            "{rows:,} held-out rows",
            "{rows:,} rows in {count} folds",
            scheme.folds,
            rows=scheme.rows,
        )
        whole = mark("{rows}, with each {group} held out whole")
        return (
            tr(whole, rows=words, group=quoted(scheme.group)) if scheme.kind == "groups" else words
        )


def compare(
    X: Any,
    y: Any,
    *,
    hidden: Hidden | None = None,
    solver: str | Iterable[str] | None = None,
    start: str | Iterable[str] | None = None,
    groups: Any = None,
    time: str | None = None,
    task: str | None = None,
    keep: Sequence[str] = (),
    progress: Progress | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Train every combination of `hidden`, `solver` and `start` on the same folds.

    The result has a row for each: its scores held out and in training, their spread among the
    folds, and whether it is the `best`, the simplest that is as good as any. Its `attrs` hold the
    `baselines`, and the best one's `test` on rows that had no part in choosing it.

    Args:
        hidden: Sizes to try, such as `range(4, 13)`, or `[8, (16, 8)]` for one layer and two.
        solver: A name, or several.
        start: "random", "ga" or "pso", or several.
        groups: A label for each row. Rows that share one are held out together.
        time: The column of `X` that says when each row was observed.
        task: "classification" or "regression", if it isn't to be told from `y`.
        keep: Columns to use although they look like IDs.
        progress: Called with the share that is done and a caption. It may raise, to cancel.
        settings: Any of the estimators' others, such as `activation`, for all the choices.
    """
    if unknown := [
        name for name in settings if name not in SETTINGS or name == "hidden_layer_sizes"
    ]:
        raise SettingError(tr("compare has no setting {names}.", names=listed(unknown)))
    if task not in (None, "classification", "regression"):
        raise SettingError(tr("{task} must be classification or regression.", task=option("task")))
    rows, shared = Dataset(as_tabular(X), y, groups=groups).checked(), Settings(**settings)
    answers, targets = as_target_array(y)
    parts = [
        pd.DataFrame(rows.X).set_axis(names_of(rows.X), axis=1),
        pd.DataFrame(answers, columns=targets),
    ]
    parts += [] if groups is None else [pd.DataFrame({"group": np.asarray(groups)})]
    table = table_of(pd.concat([part.reset_index(drop=True) for part in parts], axis=1))
    added = list(table.frame.columns[rows.X.shape[1] :])
    group = None if groups is None else added.pop()
    problem = problem_from_table(
        table, Roles(added, task, keep=keep, group=group, time=time), shared
    )

    result = compare_choices(
        problem, shared, hidden=hidden, solver=solver, start=start, progress=progress
    )
    for note in [*problem.notes, *result.notes]:
        warnings.warn(note, DataWarning, stacklevel=2)
    facts = result.as_json()
    frame = pd.DataFrame(facts.pop("rows"))
    frame.attrs = facts
    return frame


def compare_choices(
    problem: Problem,
    settings: Settings,
    *,
    hidden: Hidden | None = None,
    solver: str | Iterable[str] | None = None,
    start: str | Iterable[str] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """`settings` are those that all the choices share."""
    data, settings = problem.data, replace(settings, random_state=seed_of(settings))
    if data.count < FEWEST_ROWS:
        refusal = mark(
            "{count} labelled rows are too few to choose by and then to test; that takes {fewest}. "
            "Fit the default model, which is made for small tables too."
        )
        raise MelonError(tr(refusal, count=data.count, fewest=FEWEST_ROWS))
    default = Settings(**{name: getattr(settings, name) for name in _SHARED})
    target = (
        find_classes(data).counted_in([data.y])
        if problem.classify
        else learn_quantities(default, data)
    )
    choices = list_choices(settings, target.task, hidden, solver, start)
    scheme = scoring_schemes(problem, settings.split)[0]
    encoder = learn_encoder(default, data, problem.readings)
    splitter = Splitter(scheme, encoder, target, seed_of(settings))
    last = splitter.share(data)
    folds = splitter.folds(last.training)
    fits, started = (len(choices) + 1) * len(folds) + 2, count()

    def trial(settings: Settings, folds: Sequence[Fold], stage: str) -> dict[str, Trial]:
        def fit(rows: Dataset) -> Model:
            number = next(started)
            return prepare_fit(
                settings,
                rows,
                classify=problem.classify,
                classes=target if isinstance(target, Classes) else None,
                readings=problem.readings,
                target_codes=problem.target_codes,
                with_baseline=settings is default,
                progress=progress and (lambda done, _: progress((number + done) / fits, stage)),
            ).train()

        return run_trial(fit, folds, splitter)

    def baselines(folds: Sequence[Fold]) -> dict[str, Trial]:
        both = trial(default, folds, tr("Training the default model"))
        return {"default": both.pop("network"), **both}

    trials, notes = {}, []
    for number, choice in enumerate(choices, 1):
        stage = tr("Trying choice {number} of {count}", number=number, count=len(choices))
        try:
            trials[choice] = trial(choice.applied_to(settings), folds, stage)["network"]
        except DivergedError as error:
            notes.append(tr("Choice {number} has no score. {cause}", number=number, cause=error))
    if not trials:
        raise MelonError(notes[0])
    best = simplest_good(trials)
    beside = baselines(folds)
    final = {"best": trial(best.applied_to(settings), [last], tr("Testing the best"))["network"]}
    choosing = replace(scheme, rows=sum(fold.tested.count for fold in folds), folds=len(folds))
    scheme = replace(scheme, rows=last.tested.count)
    return Comparison(
        target, choices, trials, beside, best, final | baselines([last]), choosing, scheme, notes
    )


def simplest_good(trials: dict[Choice, Trial]) -> Choice:
    """Breiman's rule: the simplest within one standard error of the least error."""
    limit = _limit(trials.values())
    return min(
        (choice for choice, trial in trials.items() if trial.error.value <= limit),
        key=lambda choice: (*choice.complexity, trials[choice].error),
    )


def _limit(trials: Iterable[Trial]) -> float:
    return min(trial.error for trial in trials).high
