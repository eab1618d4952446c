"""The command `evaluate`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import open_model, table_source
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.messages import mark, tr
from melonnet.options import group_of
from melonnet.pages.blocks import Block
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.evaluation.assess import Assessment
    from melonnet.model.fitted import Model
    from melonnet.tables.read import Table

_TRAINING_TABLE = mark(
    "This is the training table, so these scores flatter the model. Use new rows."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluate(Request):
    """Score a fitted estimator, or a saved model, on a frame or a file that has its targets.

    The result's `scores` are a DataFrame, and `result["scores"]` is as in `--json`.
    """

    command = "evaluate"
    help = mark("Score a model on rows whose answers are known.")

    model: Any = shared.model()
    data: Any = shared.tables()
    report: Path | None = shared.report()
    json: bool = shared.json()
    force: bool = shared.force()
    cluster: str | None = shared.cluster()
    reading: ReadOptions = group_of(ReadOptions)

    def run(self, monitor: Monitor) -> "EvaluateResult":
        from melonnet.parallel.connecting import open_cluster
        from melonnet.workflow.scoring import open_answered, score_table
        from melonnet.workflow.sources import check_cluster

        source = table_source(self.data)
        check_cluster(source, self.cluster)
        model = open_model(self.model)
        with open_cluster(self.cluster) as workers:
            table = open_answered(model, source, self.reading, workers)
        assessment, notes = score_table(model, table)
        monitor.note(*notes)
        if assessment.is_training_table and (self.json or monitor.returns_values):
            monitor.note(tr(_TRAINING_TABLE))
        return EvaluateResult(model, assessment, table)


class EvaluateResult(Result):
    """A model's scores on a table."""

    def __init__(self, model: "Model", assessment: "Assessment", table: "Table") -> None:
        self._model, self._assessment, self._table = model, assessment, table

    @property
    def scores(self) -> "pd.DataFrame":
        """Each measure, with its interval and the baselines'."""
        from melonnet.pages.scores import scores_as_frame

        return scores_as_frame(self._assessment)

    def blocks(self) -> Iterator[Block]:
        from melonnet.pages.scores import score_blocks

        yield from score_blocks(self._assessment)
        if self._assessment.is_training_table:
            yield tr(_TRAINING_TABLE)

    def as_json(self) -> dict[str, Any]:
        from melonnet.pages.scores import scores_as_json

        return {
            "task": self._model.target.task,
            "is_training_table": self._assessment.is_training_table,
            **scores_as_json(self._assessment),
        }

    def page(self) -> str:
        from melonnet.report import render_report

        return render_report(self._model, self._assessment, self._table)
