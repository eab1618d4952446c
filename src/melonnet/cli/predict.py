"""melonnet predict"""

from pathlib import Path
from typing import Annotated, Any

from melonnet.cli import options as o
from melonnet.cli.console import announcing_compilation, note
from melonnet.cli.outputs import check_table
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr


@o.command(mark("Write DATA's rows with the model's predictions beside them."))
def predict(
    model_file: o.ModelFile,
    data: o.Tables,
    *,
    out: Annotated[
        Path | None,
        o.option(
            help=mark(
                "A .csv, .xlsx or .parquet, or for several files a folder; else CSV is printed."
            ),
            metavar="FILE",
        ),
    ] = None,
    interval: Annotated[
        float | None,
        o.option(help=mark("Add bounds with this coverage, such as 0.9."), metavar="SHARE"),
    ] = None,
    force: o.Force = False,
    cluster: o.Cluster = None,
    reading: o.Reading,
) -> None:
    from melonnet.model.storage import load_model
    from melonnet.parallel.connecting import open_cluster
    from melonnet.workflow.predicting import predict_each, predict_file
    from melonnet.workflow.sources import Files, check_cluster, is_spread, local_files

    if out == Path("-"):
        out = None
    check_cluster(data, cluster)
    is_folder = out is not None and (out.is_dir() or not out.suffix)

    def check(path: Path, *inputs: Any) -> None:
        check_table(path, [model_file, *inputs], force, last_column="warning")

    if out is not None and is_folder and is_spread(data, cluster is not None):
        with open_cluster(cluster) as workers, announcing_compilation():
            model, files = load_model(model_file), Files.at(data, workers)
            rows, notes = predict_each(model, files, out, reading, interval, check)
    elif cluster is not None:
        raise MelonError(tr("With --cluster, give --out a folder that the workers can write to."))
    else:
        if out is not None:
            check(out, *local_files(data))
        with announcing_compilation():
            rows, notes = predict_file(load_model(model_file), data, out, reading, interval)
    note(*notes)
    if out is not None:
        note(
            ntr("Wrote {count:,} row to {file}.", "Wrote {count:,} rows to {file}.", rows, file=out)
        )
