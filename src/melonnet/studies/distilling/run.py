"""What `fit` does with a limit on size: distil the model, and score the result on the same rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.errors import SettingError
from melonnet.evaluation.assess import Assessment, Part, evaluate
from melonnet.evaluation.probing import some_of
from melonnet.messages import mark, option, tr
from melonnet.model.fingerprints import hash_rows
from melonnet.model.fitted import Model
from melonnet.parallel.pool import side_by_side
from melonnet.planning.candidates import names_a_network
from melonnet.planning.given import given_settings, seed_of
from melonnet.planning.settings import Settings
from melonnet.studies.distilling.student import Distiller, Shape, SizeOf, untrained, widest
from melonnet.studies.distilling.summary import SizeComparison
from melonnet.training.jobs import Progress
from melonnet.workflow.fitting.study import Study

_LINEAR = Shape(0, "tamed")
_SHAPES = Shape(2, "tamed"), Shape(2, "bins", 0.15), Shape(2, "bins", 0.4), _LINEAR
_MOST_ROWS = 20_000
# A student leaves room for the maths library and a small program, which must share the flash.
_SPARE_SHARE, _MOST_SPARE = 0.2, 6144

_TOO_SMALL = mark(
    "No model of these columns fits in {limit:,} bytes: the smallest takes {size:,}. "
    "Raise {max_size}, or leave columns out with {drop}."
)
_NAMED_TOO_LARGE = mark(
    "The network that these options describe takes up to {size:,} bytes, and {max_size} allows "
    "{limit:,}. Make it smaller, or leave the choice of network to {max_size}."
)


def shrink(
    study: Study, table: Tabular, settings: Settings, limit: int, size_of: SizeOf,
    progress: Progress,
) -> tuple[Study, SizeComparison]:  # fmt: skip
    """Return the study if its model fits in `limit` bytes, or else that of its best student.

    `table` has the training rows' inputs, and `size_of` estimates a model's bytes.
    """
    small, size = study, size_of(study.model)
    if size > limit:
        if names_a_network(given_settings(settings)):
            max_size = option("max_size")
            raise SettingError(tr(_NAMED_TOO_LARGE, size=size, limit=limit, max_size=max_size))
        student, scores = _distil(study, table, settings, limit, size_of, progress)
        small = study._replace(model=student, assessment=scores)
    sizes = limit, size_of(small.model), size
    return small, SizeComparison(*sizes, small.assessment, study.assessment)


def _distil(
    study: Study, table: Tabular, settings: Settings, limit: int, size_of: SizeOf,
    progress: Progress,
) -> tuple[Model, Assessment | None]:  # fmt: skip
    """Return the best student that fits, and its scores.

    Each model that was scored gets a student of its own, which sees neither the targets nor the
    inputs of the rows that test it.
    """
    model, assessment = study.model, study.assessment
    names = {"max_size": option("max_size"), "drop": option("drop"), "limit": limit}
    progress(0, stage := tr("Training a smaller network"))
    table, seed = some_of(table, _MOST_ROWS), seed_of(settings)
    channels = model.encode(table)[0]
    if (smallest := size_of(untrained(model, channels, _LINEAR, 0))) > limit:
        raise SettingError(tr(_TOO_SMALL, size=smallest, **names))
    room = max(limit - min(int(_SPARE_SHARE * limit), _MOST_SPARE), smallest)

    starts = {s: start for s in _SHAPES if (start := widest(model, channels, s, room, size_of))}
    distiller = Distiller(model, channels, seed)
    trainings = [partial(distiller.train, start) for start in starts.values()]
    students = dict(zip(starts, side_by_side(trainings, settings.n_jobs), strict=True))
    shape, student = min(students.items(), key=lambda item: distiller.disagreement(item[1]))
    if assessment is None:
        return student, None
    # A score with a column's role reversed is of a model that isn't saved, and has no student.
    tests = [assessment, *(each for each in assessment.others if not each.scheme.alternative)]
    finished = list[Part]()

    def twin(test: Assessment, part: Part) -> Part:
        """Return a student of a model that was scored."""
        if part.model is model:
            return part._replace(model=student)
        teacher = part.model
        tested = teacher.encode(take_rows(test.data.X, part.rows))[0]
        rows = _without(teacher.encode(table)[0], tested)
        start = widest(teacher, rows, shape, room, size_of) or untrained(teacher, rows, shape, 1)
        trained = Distiller(teacher, rows, seed).train(start)
        finished.append(part)
        progress(len(finished) / sum(len(each.parts) for each in tests), stage)
        return part._replace(model=trained)

    def rescored(test: Assessment) -> Assessment:
        parts = side_by_side([partial(twin, test, part) for part in test.parts], settings.n_jobs)
        predicted = np.empty_like(test.predictions["network"])
        for each, rows in parts:
            predicted[rows] = each.predict_encoded(each.encode(take_rows(test.data.X, rows))[0])
        predictions = test.predictions | {"network": predicted}
        return replace(test, parts=tuple(parts), predictions=predictions)

    first, *others = map(rescored, tests)
    training = assessment.training and evaluate(student, assessment.training.data)
    return student, replace(first, others=tuple(others), training=training)


def _without(channels: Array, tested: Array) -> Array:
    """Return the encoded rows, less one copy of each tested row that is among them."""
    hashes = pd.Series(hash_rows(channels))
    copies = hashes.map(pd.Series(hash_rows(tested)).value_counts()).fillna(0)
    kept = channels[hashes.groupby(hashes).cumcount() >= copies]
    return np.asarray(kept if len(kept) else channels)
