"""What `melonnet fit` does: read a question, train on every row, and score that honestly."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from melonnet.arrays import sample_rows
from melonnet.encoding.missing import describe_left_out
from melonnet.errors import MelonError
from melonnet.evaluation.assess import FEWEST_ROWS, Assessment, evaluate
from melonnet.evaluation.held_out import HeldOutTest, choose_holdout, count_repeats
from melonnet.evaluation.testing import Split, Testing
from melonnet.files import PathLike
from melonnet.messages import mark, option, tr
from melonnet.model.fitted import Model
from melonnet.parallel.executors import Executor
from melonnet.planning.asked import given, seed_of
from melonnet.planning.settings import Settings
from melonnet.tables.options import ReadOptions
from melonnet.tables.read import Table, open_table
from melonnet.training.columns import find_target_codes, without_codes
from melonnet.training.jobs import Progress
from melonnet.workflow.arranging import arrange
from melonnet.workflow.fitting.cautions import odd_targets, score_cautions, twin_classes
from melonnet.workflow.fitting.fits import Fits
from melonnet.workflow.question import Question, Roles, pose
from melonnet.workflow.scoring import score_table
from melonnet.workflow.sources import Files
from melonnet.workflow.survey import pose_stream
from melonnet.workflow.times import runs_like_a_log

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Workers

_MOST_OWN_ROWS = 20_000
_NO_EFFECT = mark("{idle} has no effect with {other}.")


class Study(NamedTuple):
    model: Model
    assessment: Assessment | None  # None if rows are too few
    notes: list[str]


def read_question(
    path: PathLike,
    roles: Roles,
    settings: Settings,
    reading: ReadOptions,
    *,
    stream: bool = False,
    progress: Progress | None = None,
    workers: "Workers | None" = None,
) -> Question:
    """Read a table and settle what to learn from it. `progress` may raise, to cancel.

    Several files make a stream, which stays with `workers` if there are any.
    """
    given(settings)  # a misspelt setting is refused before a long read
    settings, text = with_missing(settings, reading), [*roles.categorical, *roles.drop]
    if roles.time is not None and settings.split == "random":
        raise MelonError(tr(_NO_EFFECT, idle=option("time"), other=option("split", "random")))
    files = Files.at(path, workers)
    if not (stream or files.is_spread):
        return pose_table(open_table(path, reading, text=text), roles, settings)
    question = pose_stream(files, files.read(reading, text=text), roles, settings.split, progress)
    return _with_targets_checked(question, settings)


def pose_table(table: Table, roles: Roles, settings: Settings) -> Question:
    question = pose(table, roles.targets, roles.task, roles.drop, roles.keep)
    return _with_targets_checked(arrange(question, roles, settings.split), settings)


def with_missing(settings: Settings, reading: ReadOptions) -> Settings:
    """One option tells both the reader and the model what stands for no value."""
    return settings if reading.missing is None else replace(settings, missing=list(reading.missing))


def _with_targets_checked(question: Question, settings: Settings) -> Question:
    """Codes such as −9999 go before any split, so that they are neither learned nor scored."""
    rows, targets = question.stream or question.data, question.source.targets
    if any(reading.kind != "number" for reading in targets.values()):
        return question
    codes = find_target_codes(settings, rows)
    if question.classify:  # 99 may well be a class
        codes = tuple(tuple(code for code in own if code < -9) for own in codes)
    data = without_codes(question.data, codes)
    stream = question.stream and without_codes(question.stream, codes)
    question.notes.extend(
        describe_left_out(list(targets), codes, rows.count - (stream or data).count)
    )
    question = replace(question, data=data, stream=stream, target_codes=codes)
    question.notes.extend(odd_targets(question) if settings.loss == "auto" else ())
    return question


def questions_posed(question: Question, split: str) -> list[Testing]:
    """The ways in which new rows could be new, the leading one first."""
    group, time = question.source.group, question.source.time
    kinds: list[Split] = ["groups"] if group else []
    if split == "ordered":
        kinds.insert(0, "later" if time else "last")
    elif time:
        kinds.append("later")
    kinds.append("random")
    if (
        split == "auto"
        and kinds == ["random"]
        and runs_like_a_log(question.data.X, question.answers)
    ):
        kinds.append("last")
    return [Testing(kind, group=group, time=time) for kind in kinds]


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
    question: Question,
    test: Table | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    test_fraction: float | None = None,
) -> Study:
    """Train on all the rows, and score that: on `test`, if given. `progress` may raise."""
    check_test_fraction(test_fraction, test is not None)
    rows = question.stream or question.data
    posed = [] if test or rows.count < FEWEST_ROWS else questions_posed(question, settings.split)
    seed = seed_of(settings)  # once, as fits in threads would draw from a generator in any order
    fits = Fits(replace(settings, random_state=seed), question, progress, executor)
    choose = partial(choose_holdout, rows, share=test_fraction, is_design=fits.whole.is_design)
    dealt = [HeldOutTest(rows, fits.whole, testing, choose(testing), seed) for testing in posed]
    model, scoring = fits.run(dealt)
    tests = [each.assess(models, model) for each, models in zip(dealt, scoring, strict=True)]
    inputs = question.stream.inputs if question.stream else question.data.X
    notes = [*model.encoder.describe_codes(inputs), *twin_classes(model)]
    if test is not None:
        given_rows, theirs = score_table(model, test, question.grouping)
        tests = [replace(given_rows, repeats=count_repeats(model, rows, given_rows.data))]
        notes += [f"{test.name}: {note}" for note in theirs]
    if not tests:
        return Study(model, None, notes)
    own_rows = rows.take(sample_rows(rows.count, min(_MOST_OWN_ROWS, len(question.data.X))))
    assessment = replace(tests[0], others=tuple(tests[1:]), training=evaluate(model, own_rows))
    cautions = tuple(score_cautions(question, model, assessment))
    return Study(model, replace(assessment, cautions=cautions), notes)
