"""What `melonnet fit` does: read a table, train on every row, and score that honestly."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from melonnet.arrays import sample_rows
from melonnet.encoding.missing import TargetCodes
from melonnet.errors import MelonError
from melonnet.evaluation.assess import MIN_ROWS_TO_SCORE, Assessment, evaluate
from melonnet.evaluation.cross_validation import choose_holdout, divide, occur_in
from melonnet.evaluation.scheme import ScoringScheme
from melonnet.files import TableSource
from melonnet.messages import mark, option, tr
from melonnet.model.fitted import Model
from melonnet.parallel.blas import one_blas_thread
from melonnet.parallel.executors import Executor
from melonnet.planning.given import given_settings, seed_of
from melonnet.planning.settings import Settings
from melonnet.roles.grouping import Grouping
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table, open_table
from melonnet.text import located
from melonnet.training.columns import describe_coded_rows, find_target_codes, without_codes
from melonnet.training.jobs import Progress
from melonnet.training.labels.fallbacks import LabelledFit, dated_by, grouped_by
from melonnet.workflow.fitting.cautions import odd_targets, score_cautions, twin_classes
from melonnet.workflow.fitting.fits import Fits, HeldOutTest
from melonnet.workflow.fitting.schemes import alternative_scheme, scoring_schemes
from melonnet.workflow.problem import Problem, Roles, define_problem
from melonnet.workflow.role_notes import describe_roles
from melonnet.workflow.scoring import score_table
from melonnet.workflow.sources import Files
from melonnet.workflow.survey import problem_from_stream

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Workers

_MAX_TRAINING_ROWS_SCORED = 20_000
_NO_EFFECT = mark("{idle} has no effect with {other}.")


class Study(NamedTuple):
    model: Model
    assessment: Assessment | None  # None if rows are too few
    notes: list[str]


@one_blas_thread()
def read_problem(
    path: TableSource,
    roles: Roles,
    settings: Settings,
    reading: ReadOptions,
    *,
    stream: bool = False,
    progress: Progress | None = None,
    workers: "Workers | None" = None,
) -> Problem:
    """Read a table and settle what to learn from it. `progress` may raise, to cancel.

    Several files make a stream, which stays with `workers` if there are any.
    """
    given_settings(settings)  # a misspelt setting is refused before a long read
    text = [*roles.categorical, *roles.drop]
    if roles.time is not None and settings.split == "random":
        raise MelonError(tr(_NO_EFFECT, idle=option("time"), other=option("split", "random")))
    files = Files.at(path, workers)
    if not (stream or files.is_spread):
        return problem_from_table(open_table(path, reading, text=text), roles, settings)
    problem = problem_from_stream(
        files, files.read(reading, text=text), roles, settings.split, progress
    )
    problem.notes.extend(describe_roles(problem, roles))
    return _without_coded_targets(problem, settings)


@one_blas_thread()
def problem_from_table(table: Table, roles: Roles, settings: Settings) -> Problem:
    problem = define_problem(
        table, roles.targets, roles.task, roles.drop, roles.keep,
        group=roles.group, time=roles.time, finds_structure=settings.split != "random",
    )  # fmt: skip
    problem.notes.extend(describe_roles(problem, roles))
    return _without_coded_targets(problem, settings)


def _without_coded_targets(problem: Problem, settings: Settings) -> Problem:
    """Remove targets that are codes such as −9999, so that they are neither learned nor scored."""
    rows, targets = problem.rows, problem.source.targets
    if any(reading.kind != "number" for reading in targets.values()):
        return problem
    codes = find_target_codes(settings, rows)
    if problem.classify:  # 99 may well be a class
        codes = tuple(tuple(code for code in own if code < -9) for own in codes)
    problem = _without_codes(problem, codes)
    problem.notes.extend(describe_coded_rows(list(targets), codes, rows.targets))
    problem.notes.extend(odd_targets(problem) if settings.loss == "auto" else ())
    return problem


def _without_codes(problem: Problem, codes: TargetCodes) -> Problem:
    return replace(
        problem,
        data=without_codes(problem.data, codes),
        stream=problem.stream and without_codes(problem.stream, codes),
        target_codes=codes,
        alternatives={name: _without_codes(p, codes) for name, p in problem.alternatives.items()},
    )


def check_test_fraction(share: float | None, has_test: bool) -> None:
    name = option("test_fraction")
    if share is not None and has_test:
        raise MelonError(tr(_NO_EFFECT, idle=name, other=option("test")))
    if share is not None and not 0 < share < 1:
        raise MelonError(
            tr(
                "{name} must be between 0 and 1, such as 0.3, not {value:g}.",
                name=name,
                value=share,
            )
        )


@one_blas_thread()
def study(
    settings: Settings,
    problem: Problem,
    test: Table | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    test_fraction: float | None = None,
) -> Study:
    """Train on all the rows, and score that: on `test`, if given. `progress` may raise."""
    check_test_fraction(test_fraction, test is not None)
    rows = problem.rows
    seed = seed_of(settings)  # once, as fits in threads would draw from a generator in any order
    fits = Fits(replace(settings, random_state=seed), problem, progress, executor)
    is_split = test is None and rows.count >= MIN_ROWS_TO_SCORE
    schemes = scoring_schemes(problem, settings.split) if is_split else []
    if schemes:
        schemes += [alternative_scheme(problem, name, schemes[0]) for name in problem.alternatives]
    held_out = [_hold_out(problem, scheme, fits.whole, test_fraction, seed) for scheme in schemes]
    model, fold_models = fits.run(held_out)
    tests = []
    for (own, _, folds), models in zip(held_out, fold_models, strict=True):
        repeats = folds.count_repeats(model if own is problem else models[0])
        tests.append(replace(folds.assess(models), repeats=repeats))
    notes = [*model.encoder.describe_codes(rows.inputs), *twin_classes(model)]
    if test is not None:
        given_rows, theirs = score_table(model, test, problem.roles.grouping)
        hashes = model.hash_rows(given_rows.data.X, given_rows.data.y)
        tests = [replace(given_rows, repeats=int(occur_in(rows, model, hashes).sum()))]
        notes += [located(test.name, note) for note in theirs]
    if not tests:
        return Study(model, None, notes)
    training_rows = rows.take(
        sample_rows(rows.count, min(_MAX_TRAINING_ROWS_SCORED, len(problem.data.X)))
    )
    assessment = replace(tests[0], others=tuple(tests[1:]), training=evaluate(model, training_rows))
    cautions = tuple(score_cautions(problem, model, assessment))
    return Study(model, replace(assessment, cautions=cautions), notes)


def _hold_out(
    problem: Problem, scheme: ScoringScheme, whole: LabelledFit, share: float | None, seed: int
) -> HeldOutTest:
    """Divide the rows into the folds of one test."""
    rows, group, known = problem.rows, problem.source.group, whole.known
    if scheme.kind == "groups" and scheme.group and scheme.group != group:
        rows, group = grouped_by(rows, whole.encoder, Grouping(scheme.group)), scheme.group
    dated = rows
    if scheme.ordered_by and scheme.ordered_by != problem.source.time:
        dated = dated_by(rows, whole.encoder, scheme.ordered_by)
    holdout = choose_holdout(rows, scheme, share, is_design=known.is_design)
    keeps_copies = scheme.kind != "random" or not whole.copies_are_groups
    folds = divide(
        dated, known.table, known.target, scheme, holdout, seed, keep_copies=keeps_copies
    )
    if scheme.alternative:
        problem = problem.alternatives[scheme.alternative[1]]
        return HeldOutTest(problem, problem.source.group, replace(folds, rows=problem.rows))
    return HeldOutTest(problem, group, replace(folds, rows=rows))
