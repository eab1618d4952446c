"""The command `fit`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from melonnet.commands.base import shared
from melonnet.commands.base.inputs import table_source
from melonnet.commands.base.learning import LearningRequest
from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import check_model, check_table, refuse_model_of_other_targets
from melonnet.commands.base.result import Result
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, option, tr
from melonnet.options import NOT_IN_APP, declare
from melonnet.pages.blocks import Block, Lines
from melonnet.planning.sizes import format_bytes, parse_bytes
from melonnet.text import commas, prose

if TYPE_CHECKING:
    import pandas as pd

    from melonnet.evaluation.assess import Assessment
    from melonnet.evaluation.influence import Influence
    from melonnet.model.fitted import Model
    from melonnet.studies.distilling.summary import SizeComparison
    from melonnet.tables.read import Table
    from melonnet.workflow.problem import Problem

_STREAM_ON_CLUSTER = mark(
    "{stream} keeps one file's rows on this disk, out of the reach of {cluster}. Split the file "
    "into a folder of smaller ones that the workers can read, and give that."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit(LearningRequest):
    """Train on a frame or a file, and score the model on rows held out of it.

    The result's `model` is a fitted estimator, and its `scores` are a DataFrame. Printing it gives
    the command's summary, and `result["test"]` is as in `--json`. Nothing is saved without `out`.
    """

    command = "fit"
    help = mark(
        "Train on a table, score on rows held out of it, and save the model.\n\n"
        "Only --target is needed; the rest is worked out from the table. An option that takes a "
        "column may be repeated."
    )

    data: Any = shared.tables()
    out: Path | None = shared.output(
        mark("By default, DATA's name with .melon."), metavar="MODEL", file="model.melon"
    )
    report: Path | None = shared.report()
    json: bool = shared.json()
    test: Any = declare(
        mark("Score on this table."), metavar="FILE", front_ends=NOT_IN_APP, is_input=True
    )
    test_fraction: float | None = declare(
        mark("The share of rows to score on."), mark("Test share"), section="advanced"
    )
    scored: Path | None = shared.output(
        mark("Write the tested rows, with predictions."), section="advanced", file="scored.csv"
    )
    max_size: int | None = declare(
        mark("The most bytes that the model's C may take, such as 32k."),
        mark("Largest size as C"),
        "SIZE",
        section="advanced",
        parse=parse_bytes,
        format=format_bytes,
    )
    force: bool = shared.force()
    stream: bool = declare(
        mark("For a file larger than memory."),
        default=False,
        section="advanced",
        front_ends=NOT_IN_APP,
    )
    cluster: str | None = shared.cluster()

    def run(self, monitor: Monitor) -> "FitResult":
        from melonnet.model.file.storage import save_model
        from melonnet.parallel.connecting import open_cluster
        from melonnet.tables.read import open_table
        from melonnet.workflow.fitting.study import read_problem, study
        from melonnet.workflow.sources import stem_of

        self._refuse_clashes()
        limit = None if self.max_size is None else parse_bytes(str(self.max_size))
        out = self.out or (None if monitor.returns_values else Path(f"{stem_of(self.data)}.melon"))
        if out is not None:
            check_model(out, self.inputs, self.force)
        if self.scored is not None:
            check_table(self.scored, self.inputs, self.force, last_column="fold")

        settings, progress, tested = self.settings, monitor.report_progress, None
        with open_cluster(self.cluster) as workers:
            problem = read_problem(
                table_source(self.data), self.roles, settings, self.reading,
                stream=self.stream, progress=progress, workers=workers,
            )  # fmt: skip
            if out and not (self.out or self.force):
                refuse_model_of_other_targets(out, problem.source.targets)
            if self.test is not None:
                tested = open_table(table_source(self.test), self.reading, problem.known_readings)
            monitor.note(*problem.notes)
            executor = workers.executor() if workers else monitor.executor(settings.n_jobs)
            found = study(settings, problem, tested, progress, executor, self.test_fraction)
        sizes = None
        if limit is not None:
            from melonnet.export.c.source import compiled_size
            from melonnet.studies.distilling.run import shrink

            found, sizes = shrink(found, problem.data.X, settings, limit, compiled_size, progress)
        if out is not None:
            save_model(found.model, out)
        monitor.note(*found.notes)
        if self.scored is not None:
            _write_scored(found.assessment, tested or problem.table, self.scored, monitor)
        if found.assessment and (self.json or monitor.returns_values):
            monitor.note(*found.assessment.cautions)  # which are otherwise printed with the scores
        return FitResult(problem, found.model, found.assessment, out, sizes)

    def _refuse_clashes(self) -> None:
        from melonnet.workflow.fitting.study import check_test_fraction
        from melonnet.workflow.sources import is_spread

        check_test_fraction(self.test_fraction, self.test is not None)
        if self.inputs.count("-") > 1:
            raise MelonError(
                tr("Standard input can't be both DATA and {test}.", test=option("test"))
            )
        if self.cluster is None:
            return
        if self.stream and not is_spread(table_source(self.data), has_cluster=True):
            stream, cluster = option("stream", True), option("cluster")
            raise MelonError(tr(_STREAM_ON_CLUSTER, stream=stream, cluster=cluster))
        if self.network.n_jobs is not None:
            refusal = mark("{jobs} has no effect with {cluster}, whose workers are all used.")
            raise MelonError(tr(refusal, jobs=option("n_jobs"), cluster=option("cluster")))


def _write_scored(
    assessment: "Assessment | None", table: "Table", path: Path, monitor: Monitor
) -> None:
    from melonnet.tables.write import write_blocks
    from melonnet.workflow.scored_rows import scored_rows

    if assessment is None:
        monitor.wrote(tr("No rows were tested, so {file} isn't written.", file=path))
    else:
        write_blocks([scored_rows(assessment, table)], path)
        monitor.wrote(tr("Wrote the tested rows to {file}.", file=path))


class FitResult(Result):
    """A trained model, with its scores on rows that it never saw."""

    def __init__(
        self,
        problem: "Problem",
        model: "Model",
        assessment: "Assessment | None",
        out: Path | None,
        sizes: "SizeComparison | None",
    ) -> None:
        self._problem, self._assessment, self._out, self._sizes = problem, assessment, out, sizes
        self.model_, self.columns = model, list(problem.table.frame)

    @cached_property
    def model(self) -> Any:
        """The model as a fitted `MLPRegressor`, `MLPClassifier` or `Perceptron`."""
        from melonnet.estimators.loading import estimator_of

        return estimator_of(self.model_)

    @property
    def scores(self) -> "pd.DataFrame | None":
        """Each measure, with its interval and the baselines'; None if rows were too few."""
        from melonnet.pages.scores import scores_as_frame

        return None if self._assessment is None else scores_as_frame(self._assessment)

    def blocks(self) -> Iterator[Block]:
        from melonnet.evaluation.assess import MIN_ROWS_TO_SCORE
        from melonnet.model.summary.columns import describe_decisions
        from melonnet.model.summary.networks import describe_verdict
        from melonnet.pages.scores import score_blocks

        model = self.model_
        yield Lines([*self._describe_reading(), *describe_decisions(model)])
        if self._assessment is None:
            refusal = mark(
                "Can't score the model: with fewer than {rows} rows, none can be held out."
            )
            yield tr(refusal, rows=MIN_ROWS_TO_SCORE)
        else:
            yield from score_blocks(self._assessment, is_brief=True)
        if model.step:
            yield describe_verdict(model)
        if self._sizes:
            yield self._describe_size(self._sizes)
        if self._out is not None:
            saved = mark("Saved {file}, trained on all {rows:,} labelled rows.")
            yield tr(saved, file=self._out, rows=model.rows)

    def _describe_size(self, sizes: "SizeComparison") -> str:
        from melonnet.export.c.size import describe_size

        return prose([describe_size(sizes.size), sizes.describe()])

    def _describe_reading(self) -> Iterator[str]:
        from melonnet.model.summary.target import describe_target

        problem, table = self._problem, self._problem.table
        facts = commas(tr("{name} {fact}", name=name, fact=fact) for name, fact in table.described)
        rows = table.sampled_from or len(table.frame)
        yield tr("Read {file}: {rows:,} rows; {facts}.", file=table.name, rows=rows, facts=facts)
        task, why = describe_target(self.model_), problem.why.describe()
        yield tr("The task is {task}, because {why}.", task=task, why=why)
        if problem.unlabelled:
            yield ntr(
                "Left out {count:,} row with a blank target; predict fills it in.",
                "Left out {count:,} rows with a blank target; predict fills them in.",
                problem.unlabelled,
            )

    @cached_property
    def _influence(self) -> "Influence | None":
        from melonnet.evaluation.influence import measure_influence

        return measure_influence(self.model_, self._assessment) if self._assessment else None

    def as_json(self) -> dict[str, Any]:
        from melonnet.model.summary.facts import summarise
        from melonnet.pages.scores import scores_as_json

        model, test = self.model_, self._assessment
        return {
            **summarise(model),
            "model": self._out and str(self._out),
            "unlabelled_rows": self._problem.unlabelled,
            "group": self._problem.source.group,
            "labels": self._problem.roles.labels,
            "time": self._problem.source.time,
            "test": test and scores_as_json(test),
            "other_tests": [scores_as_json(other) for other in test.others] if test else [],
            "training": test and test.training and scores_as_json(test.training),
            **({"max_size": self._sizes.as_json()} if self._sizes else {}),
            "cautions": test.cautions if test else [],
            **(self._influence.as_json() if self._influence else {}),
        }

    def page(self) -> str:
        from melonnet.studies.probes import probing

        table, size = self._problem.table, self._sizes and self._describe_size(self._sizes)
        with probing(self.model_, self._assessment, vars(self).get("_influence")) as probes:
            from melonnet.report import render_report  # a slow import, so the probes start first

            return render_report(self.model_, self._assessment, table, probes, size)

    def for_app(self) -> dict[str, Any]:
        from melonnet.report.sections.summary import headline_score

        size = self._sizes and self._describe_size(self._sizes)
        return {"score": self._assessment and headline_score(self._assessment), "size": size}
