"""The command `predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import open_model, table_source, with_index_of
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_table
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.errors import MelonError
from melonnet.files import PathLike, is_path
from melonnet.messages import mark, ntr, option, tr
from melonnet.options import declare, group_of
from melonnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Predict(Request):
    """Return a frame's or a file's rows, with a model's predictions beside them.

    `model` is a fitted estimator, or the path of a saved one. With `out`, the rows are written to
    that file a block at a time, and nothing is returned.
    """

    command = "predict"
    help = mark("Write DATA's rows with the model's predictions beside them.")

    model: Any = shared.model()
    data: Any = shared.tables()
    out: Path | None = shared.output(
        mark("A .csv, .xlsx or .parquet, or for several files a folder; else CSV is printed."),
        file="predictions.csv",
    )
    interval: float | None = declare(
        mark("Add bounds with this coverage, such as 0.9."), mark("Interval"), "SHARE"
    )
    force: bool = shared.force()
    cluster: str | None = shared.cluster()
    reading: ReadOptions = group_of(ReadOptions)

    def run(self, monitor: Monitor) -> "PredictResult":
        from melonnet.parallel.connecting import open_cluster
        from melonnet.workflow.predicting import predict_each, predict_file, predict_frame
        from melonnet.workflow.sources import Files, check_cluster, is_spread

        source, out, result = table_source(self.data), self.out_file, PredictResult()
        check_cluster(source, self.cluster)
        is_folder = out is not None and (out.is_dir() or not out.suffix)
        if out is not None and is_folder and is_spread(source, self.cluster is not None):
            with open_cluster(self.cluster) as workers:
                result.rows, notes = predict_each(
                    open_model(self.model), Files.at(source, workers), out,
                    self.reading, self.interval, self._check_output,
                )  # fmt: skip
        elif self.cluster is not None:
            refusal = mark("With {cluster}, give {out} a folder that the workers can write to.")
            raise MelonError(tr(refusal, cluster=option("cluster"), out=option("out")))
        elif self.out is None and monitor.returns_values:
            model = open_model(self.model)
            frame, notes = predict_frame(model, source, self.reading, self.interval)
            result.frame = with_index_of(self.data, frame)
        else:
            if out is not None:
                self._check_output(out, *self.inputs)
            result.rows, notes = predict_file(
                open_model(self.model), source, out, self.reading, self.interval,
                monitor.report_progress if out else None, result.keep_first,
            )  # fmt: skip
        monitor.note(*notes)
        if out is not None:
            rows = result.rows
            monitor.wrote(
                ntr(
                    "Wrote {count:,} row to {file}.",
                    "Wrote {count:,} rows to {file}.",
                    rows,
                    file=out,
                )
            )
        return result

    def _check_output(self, path: Path, *inputs: PathLike) -> None:
        model = [self.model] if is_path(self.model) else []
        check_table(path, [*model, *inputs], self.force, last_column="warning")


class PredictResult(Result):
    rows = 0
    frame: "pd.DataFrame | None" = None  # every row, if none was written
    _first: "pd.DataFrame | None" = None

    def keep_first(self, block: "pd.DataFrame") -> None:
        if self._first is None:
            self._first = block

    def for_python(self) -> "pd.DataFrame | None":
        return self.frame

    def for_app(self) -> dict[str, Any]:
        from melonnet.pages.tables import last_columns

        return {"rows": self.rows, "first": last_columns(self._first)}
