"""What `melonnet compare` does: try each choice, pick one, and test it on rows that had no say."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Classes, Target
from melonnet.errors import DivergedError, MelonError
from melonnet.evaluation.cross_validation import CrossValidation, Fold
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.planning.given import given_settings, seed_of
from melonnet.planning.settings import Settings
from melonnet.studies.comparing.choices import Choice, Hidden, list_choices
from melonnet.studies.comparing.trials import Trial, divide_for_comparison, run_trial
from melonnet.text import quoted
from melonnet.training.columns import find_classes, learn_encoder, learn_quantities
from melonnet.training.examples import EncodedTable
from melonnet.training.features import count_inputs
from melonnet.training.fit import prepare_fit
from melonnet.training.jobs import Progress
from melonnet.workflow.fitting.schemes import scoring_schemes
from melonnet.workflow.problem import Problem

FEWEST_ROWS = 25
SHARED_WITH_DEFAULT = ("random_state", "n_jobs", "split", "missing", "class_weight", "costs")


@dataclass(frozen=True, eq=False)
class Comparison:
    target: Target
    choices: list[Choice]
    trials: dict[Choice, Trial]  # of those that didn't diverge
    baselines: dict[str, Trial]  # "default", "linear" and any peers, on the same folds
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
        if scheme.is_ordered:
            return ntr(
                "{rows:,} rows in {count} window, trained on the rows before it",
                "{rows:,} rows in {count} windows, each trained on the rows before it",
                scheme.folds,
                rows=scheme.rows,
            )
        words = tr("{rows:,} rows in {count} folds", rows=scheme.rows, count=scheme.folds)
        if scheme.folds == 1:
            words = tr("{rows:,} held-out rows", rows=scheme.rows)
        whole = mark("{rows}, with each {group} held out whole")
        return (
            tr(whole, rows=words, group=quoted(scheme.group)) if scheme.kind == "groups" else words
        )


def compare_choices(
    problem: Problem,
    settings: Settings,
    *,
    hidden: Hidden | None = None,
    solver: str | Iterable[str] | None = None,
    start: str | Iterable[str] | None = None,
    with_peers: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Compare the choices, which share `settings`, with each other and with the baselines."""
    data, settings = problem.data, replace(settings, random_state=seed_of(settings))
    if data.count < FEWEST_ROWS:
        refusal = mark(
            "{count} labelled rows are too few to choose by and then to test; that takes {fewest}. "
            "Fit the default model, which is made for small tables too."
        )
        raise MelonError(tr(refusal, count=data.count, fewest=FEWEST_ROWS))
    default = Settings(**{name: getattr(settings, name) for name in SHARED_WITH_DEFAULT})
    target = (
        find_classes(data)
        .counted_in([data.y])
        .with_costs(dict(given_settings(settings)["costs"] or ()))
        if problem.classify
        else learn_quantities(default, data)
    )
    choices = list_choices(settings, target.task, hidden, solver, start)
    scheme = replace(scoring_schemes(problem, settings.split)[0], drifts=False)  # groups at random
    encoder = learn_encoder(default, data, problem.readings)
    folds, last = divide_for_comparison(
        EncodedTable(encoder, data), target, scheme, seed_of(settings)
    )
    peers = None
    if with_peers:  # scikit-learn is slow to import
        from melonnet.studies.comparing.peers import PeerTrials

        encode = partial(learn_encoder, default, readings=problem.readings)
        peers = PeerTrials(target, folds.rows.count, count_inputs(encoder), encode, settings)
    # Progress is counted in fits of a network, each of which takes about a second.
    others, started = sum(peers.seconds.values()) if peers else 0, count()
    total = (len(choices) + 1 + others) * len(folds.folds) + 2 + others
    done_by_fit: dict[int, float] = {}  # several may be under way
    encoders: dict[tuple[int, bool], Encoder] = {}  # the choices share one for each fold

    def report(number: int, done: float, stage: str) -> None:
        done_by_fit[number] = done
        if progress:
            progress(min(sum(done_by_fit.copy().values()) / total, 1), stage)

    def trial(settings: Settings, folds: CrossValidation, stage: str) -> dict[str, Trial]:
        def fit(fold: Fold) -> Model:
            number, key = next(started), (id(fold), settings is default)
            model = prepare_fit(
                settings,
                folds.training(fold),
                classify=problem.classify,
                classes=target if isinstance(target, Classes) else None,
                readings=problem.readings,
                encoder=encoders.get(key),
                target_codes=problem.target_codes,
                with_baseline=settings is default,
                is_final=False,
                progress=progress and (lambda done, _: report(number, done, stage)),
            ).train()
            encoders[key] = model.encoder
            report(number, 1, stage)
            return model

        return run_trial(fit, folds, target, settings.n_jobs)

    def baselines(folds: CrossValidation) -> dict[str, Trial]:
        both = trial(default, folds, tr("Training the default model"))
        found = {"default": both.pop("network"), **both}
        return found | (peers.run(folds, found["default"].clusters, advance) if peers else {})

    def advance(seconds: float, stage: str) -> None:
        report(next(started), seconds, stage)

    trials, notes = {}, list(peers.notes if peers else ())
    for number, choice in enumerate(choices, 1):
        stage = tr("Trying choice {number} of {count}", number=number, count=len(choices))
        try:
            trials[choice] = trial(choice.applied_to(settings), folds, stage)["network"]
        except DivergedError as error:
            notes.append(tr("Choice {number} has no score. {cause}", number=number, cause=error))
    if not trials:
        raise MelonError(notes[-1])
    best = simplest_good(trials)
    beside = baselines(folds)
    final = {"best": trial(best.applied_to(settings), last, tr("Testing the best"))["network"]}
    choosing = replace(scheme, rows=folds.tested.count, folds=len(folds.folds))
    scheme = replace(scheme, rows=last.tested.count)
    return Comparison(
        target, choices, trials, beside, best, final | baselines(last), choosing, scheme, notes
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
