"""melonnet fit"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from melonnet.cli import options as o
from melonnet.cli.console import announcing_compilation, note, progress_bar, show_json
from melonnet.cli.outputs import check_model, check_page, check_table, refuse_model_of_other_targets
from melonnet.errors import MelonError
from melonnet.messages import mark, tr


@o.command(
    mark(
        "Train on a table, score on rows held out of it, and save the model.\n\n"
        "Only --target is needed; the rest is worked out from the table. An option that takes a "
        "column may be repeated."
    )
)
def fit(
    data: o.Tables,
    *,
    target: o.Target,
    out: Annotated[
        Path | None, o.takes("MODEL", mark("By default, DATA's name with .melon."))
    ] = None,
    report: o.Report = None,
    json: o.Json = False,
    scored: Annotated[
        Path | None, o.takes("FILE", mark("Write the tested rows, with predictions."))
    ] = None,
    force: o.Force = False,
    task: o.Task = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    group: o.Group = None,
    time: o.Time = None,
    test_fraction: Annotated[
        float | None, o.takes("X", mark("The share of rows to score on."))
    ] = None,
    test: Annotated[str | None, o.takes("FILE", mark("Score on this table."))] = None,
    settings: o.Network,
    stream: Annotated[
        bool, o.option("--stream", help=mark("For a file larger than memory."))
    ] = False,
    cluster: o.Cluster = None,
    reading: o.Reading,
) -> None:
    from melonnet.cli.results import show_study, study_as_json, write_report, write_scored
    from melonnet.model.storage import save_model
    from melonnet.parallel.connecting import open_cluster
    from melonnet.tables.read import open_table
    from melonnet.workflow.fitting.study import (
        check_test_fraction,
        read_problem,
        study,
        with_missing,
    )
    from melonnet.workflow.problem import Roles
    from melonnet.workflow.sources import is_spread, local_files, stem_of

    if data == test == "-":
        raise MelonError(tr("Standard input can't be both DATA and --test."))
    spread = is_spread(data, cluster is not None)
    if cluster is not None and stream and not spread:
        raise MelonError(
            tr(
                "--stream keeps one file's rows on this disk, out of the reach of --cluster. Split "
                "the file into a folder of smaller ones that the workers can read, and give that."
            )
        )
    if cluster is not None and settings.n_jobs is not None:
        raise MelonError(tr("--jobs has no effect with --cluster, whose workers are all used."))
    check_test_fraction(test_fraction, test is not None)

    is_default_name, inputs = out is None, [*local_files(data), *filter(None, [test])]
    out = out or Path(f"{stem_of(data)}.melon")
    check_model(out, inputs, force)
    if report is not None:
        if report.resolve() == out.resolve():
            raise MelonError(tr("The model and the report can't both be {file}.", file=out))
        check_page(report, inputs, force)
    if scored is not None:
        check_table(scored, inputs, force, last_column="fold")

    settings = with_missing(settings, reading)
    roles = Roles(target, task, drop or (), keep or (), categorical or (), group, time)
    with open_cluster(cluster) as workers:
        with progress_bar() if stream or spread else nullcontext() as progress:
            problem = read_problem(
                data, roles, settings, reading, stream=stream, progress=progress, workers=workers
            )
        if is_default_name and not force:
            refuse_model_of_other_targets(out, problem.source.targets)
        tested = None if test is None else open_table(test, reading, problem.known_readings)
        note(*problem.notes)
        with announcing_compilation(), progress_bar() as progress:
            executor = workers.executor() if workers else None
            result = study(settings, problem, tested, progress, executor, test_fraction)
    save_model(result.model, out)
    note(*result.notes)
    if json:
        note(*result.assessment.cautions if result.assessment else ())
        show_json(study_as_json(problem, result, out))
    else:
        show_study(problem, result, out)
    if scored is not None:
        write_scored(result.assessment, scored, tested or problem.table)
    if report is not None:
        write_report(result.model, result.assessment, report, problem.table)
