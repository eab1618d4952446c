"""What `melonnet explain` does with files: read them as `predict` does, and explain each block."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.model.fitted import Model
from melonnet.studies.explaining.explanation import reference_rows
from melonnet.studies.explaining.run import ExplanationRun
from melonnet.studies.explaining.shapley import Explainer
from melonnet.tables.options import ReadOptions
from melonnet.text import located
from melonnet.workflow.predicting import Predictor, read_new_rows
from melonnet.workflow.sources import Files

Note = Callable[..., None]  # takes any number of sentences


def make_explainer(
    model: Model, background: Files | None, reading: ReadOptions, note: Note
) -> Explainer:
    if background is None:
        references = reference_rows(model)
        if model.distribution is None:
            advice = tr(
                "This model was saved with only its columns' ranges, so the baseline is rough. "
                "Give some typical rows as {background}, or fit it again.",
                background=option("background"),
            )
            note(advice)
        return Explainer(model, references)
    predictor, tables = Predictor(model), read_new_rows(model, background, reading)
    blocks = [predictor.encode(table)[1] for table in tables]
    references = reference_rows(model, rows := np.concatenate(blocks))
    note(*(located(option("background"), each) for each in (*background.notes, *predictor.notes)))
    if len(references) < len(rows):
        counts = {"some": len(references), "rows": len(rows)}
        note(
            tr(
                "The reference is an even sample of {some:,} of the {rows:,} background rows.",
                **counts,
            )
        )
    return Explainer(model, references)


def explain_files(
    run: ExplanationRun, files: Files, reading: ReadOptions,
    progress: Callable[[float, str], None], note: Note,
) -> Iterator[pd.DataFrame]:  # fmt: skip
    """Yield a row for each row of the files, in blocks. A subtotal's is blank."""
    predictor = Predictor(run.explainer.model)
    tables = read_new_rows(predictor.model, files, reading)
    table = next(tables, None)
    while table is not None:
        following = next(tables, None)  # the last block shows how many rows there are in all
        inputs, channels, _ = predictor.encode(table)
        total, done = 0 if following else run.rows + len(channels), 0
        places = np.append(np.flatnonzero(~table.is_total), len(table.is_total))
        for block in run.explain(inputs, channels):
            progress(total and run.rows / total, tr("Explained {count:,} rows", count=run.rows))
            end = places[block.index.max() + 1 if len(block) else 0]
            yield block.set_axis(places[block.index]).reindex(range(done, end))
            done = end
        table = following
    if not run.rows:
        raise MelonError(tr("There are no rows to explain."))
    note(*files.notes, *predictor.notes)
