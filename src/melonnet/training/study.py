"""All that `melonnet fit` does with a question: score it honestly, then train on every row."""

from dataclasses import replace
from itertools import count

from melonnet.model.fitted import Model
from melonnet.tables.read import Table
from melonnet.tables.targets import Classes
from melonnet.training.assess import Assessment, choose_test, count_repeats, evaluate, hold_out
from melonnet.training.ensemble import Progress
from melonnet.training.fit import Labelled, fit_model
from melonnet.training.question import Question, answered_rows
from melonnet.training.settings import Settings, seed_of


def study(
    settings: Settings,
    question: Question,
    test: Table | None = None,
    progress: Progress | None = None,
) -> tuple[Model, Assessment | None]:
    """The model of all the rows, and its score: on `test` if given; None if rows are too few."""
    data = question.data
    holdout = None if test else choose_test(len(data.X), settings.split == "ordered")
    fits, started = 1 + (holdout.folds if holdout else 0), count()

    def fit(rows: Labelled, like: Model | None = None) -> Model:
        number = next(started)
        stage = "Training on all rows" if like is None else "Training again, to score"
        model = fit_model(
            settings, rows, classify=question.classify, readings=question.readings,
            classes=like.target if like and isinstance(like.target, Classes) else None,
            progress=progress and (lambda done, _: progress((number + done) / fits, stage)),
            with_baseline=True,
        )  # fmt: skip
        return replace(model, source=question.source)

    model = fit(data)
    if test is not None:
        tested = answered_rows(model, test)[0]
        assessment = evaluate(model, tested, f"the {len(tested.X):,} rows of {test.name}")
        return model, replace(assessment, repeats=count_repeats(model, data, tested))
    if holdout is None:
        return model, None
    seed = seed_of(settings)
    return model, hold_out(lambda rows: fit(rows, model), data, model.target, holdout, seed)
