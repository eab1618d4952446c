"""What `melonnet fit` does: read a question, train on every row, and score that honestly."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from melonnet.arrays import sample_rows
from melonnet.encoding.missing import describe_left_out
from melonnet.errors import MelonError
from melonnet.evaluation.assess import MIN_ROWS_TO_SCORE, Assessment, evaluate
from melonnet.evaluation.cross_validation import choose_holdout, divide, occur_in
from melonnet.evaluation.scheme import SchemeKind, ScoringScheme
from melonnet.files import TableSource
from melonnet.messages import mark, option, tr
from melonnet.model.fitted import Model
from melonnet.parallel.executors import Executor
from melonnet.planning.given import given_settings, seed_of
from melonnet.planning.settings import Settings
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table, open_table
from melonnet.text import located
from melonnet.training.columns import find_target_codes, without_codes
from melonnet.training.jobs import Progress
from melonnet.workflow.arranging import arrange
from melonnet.workflow.fitting.cautions import odd_targets, score_cautions, twin_classes
from melonnet.workflow.fitting.fits import Fits
from melonnet.workflow.problem import Problem, Roles, define_problem
from melonnet.workflow.scoring import score_table
from melonnet.workflow.sources import Files
from melonnet.workflow.survey import problem_from_stream
from melonnet.workflow.times import runs_like_a_log

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Workers

_MOST_OWN_ROWS = 20_000
_NO_EFFECT = mark("{idle} has no effect with {other}.")


class Study(NamedTuple):
    model: Model
    assessment: Assessment | None  # None if rows are too few
    notes: list[str]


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
    return _with_targets_checked(problem, settings)


def problem_from_table(table: Table, roles: Roles, settings: Settings) -> Problem:
    problem = define_problem(table, roles.targets, roles.task, roles.drop, roles.keep)
    return _with_targets_checked(arrange(problem, roles, settings.split), settings)


def _with_targets_checked(problem: Problem, settings: Settings) -> Problem:
    """Codes such as −9999 go before any split, so that they are neither learned nor scored."""
    rows, targets = problem.rows, problem.source.targets
    if any(reading.kind != "number" for reading in targets.values()):
        return problem
    codes = find_target_codes(settings, rows)
    if problem.classify:  # 99 may well be a class
        codes = tuple(tuple(code for code in own if code < -9) for own in codes)
    data = without_codes(problem.data, codes)
    stream = problem.stream and without_codes(problem.stream, codes)
    problem.notes.extend(
        describe_left_out(list(targets), codes, rows.count - (stream or data).count)
    )
    problem = replace(problem, data=data, stream=stream, target_codes=codes)
    problem.notes.extend(odd_targets(problem) if settings.loss == "auto" else ())
    return problem


def scoring_schemes(problem: Problem, split: str) -> list[ScoringScheme]:
    """The ways in which new rows could be new, the leading one first."""
    group, time = problem.source.group, problem.source.time
    kinds: list[SchemeKind] = ["groups"] if group else []
    if split == "ordered":
        kinds.insert(0, "later" if time else "last")
    elif time:
        kinds.append("later")
    kinds.append("random")
    if split == "auto" and kinds == ["random"] and runs_like_a_log(problem.data.X, problem.answers):
        kinds.append("last")
    return [ScoringScheme(kind, group=group, time=time) for kind in kinds]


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
    posed = (
        [] if test or rows.count < MIN_ROWS_TO_SCORE else scoring_schemes(problem, settings.split)
    )
    seed = seed_of(settings)  # once, as fits in threads would draw from a generator in any order
    fits = Fits(replace(settings, random_state=seed), problem, progress, executor)
    choose = partial(choose_holdout, rows, share=test_fraction, is_design=fits.whole.is_design)
    table, target = fits.whole.table, fits.whole.target
    assigned = [divide(rows, table, target, scheme, choose(scheme), seed) for scheme in posed]
    model, scoring = fits.run(assigned)
    tests = [
        replace(each.assess(models), repeats=each.count_repeats(model))
        for each, models in zip(assigned, scoring, strict=True)
    ]
    notes = [*model.encoder.describe_codes(rows.inputs), *twin_classes(model)]
    if test is not None:
        given_rows, theirs = score_table(model, test, problem.grouping)
        hashes = model.hash_rows(given_rows.data.X, given_rows.data.y)
        tests = [replace(given_rows, repeats=int(occur_in(rows, model, hashes).sum()))]
        notes += [located(test.name, note) for note in theirs]
    if not tests:
        return Study(model, None, notes)
    own_rows = rows.take(sample_rows(rows.count, min(_MOST_OWN_ROWS, len(problem.data.X))))
    assessment = replace(tests[0], others=tuple(tests[1:]), training=evaluate(model, own_rows))
    cautions = tuple(score_cautions(problem, model, assessment))
    return Study(model, replace(assessment, cautions=cautions), notes)
