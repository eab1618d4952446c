"""Explained rows as a page: which columns move the predictions, which way, and row by row."""

from collections.abc import Iterator

from melonnet.encoding.targets import Classes
from melonnet.messages import tr
from melonnet.pages.blocks import Beside, Block, Gallery, Grid, Section
from melonnet.pages.svg import styled
from melonnet.pages.wording import number, percent, short
from melonnet.report.charts.effects import output_label
from melonnet.report.sections.effects import (
    beeswarm,
    effects_against_values,
    outputs_drawn,
    waterfalls,
)
from melonnet.studies.explaining.run import ExplanationRun
from melonnet.text import prose

_MOST_OUTPUTS = 3


def explanation_sections(run: ExplanationRun) -> list[Section]:
    assert run.first
    with styled():
        rows = [
            plot
            for row in range(len(run.first.predicted))
            for plot in waterfalls(run.first, row, tr("Row {row:,}", row=row + 1))
        ]
        by_row = tr(
            "From the baseline at the top, each bar adds one cell's effect: red raises the "
            "prediction, and blue lowers it."
        )
        each_row = Section(tr("Row by row"), [by_row, Gallery(rows)])
        if run.rows == len(run.first.predicted):  # too few for a pattern
            return [each_row]
        return [
            Section(tr("Which columns move the predictions"), list(_overview(run))),
            Section(tr("Effect against value"), list(_against_values(run))),
            each_row,
        ]


def _overview(run: ExplanationRun) -> Iterator[Block]:
    assert run.sample
    spell = percent if isinstance(run.sample.model.target, Classes) else number
    for output in outputs_drawn(run.sample, _MOST_OUTPUTS):
        sizes, names = run.mean_absolute_effects[:, output], run.sample.model.encoder.names
        rows = [[short(names[at]), spell(sizes[at])] for at in (-sizes).argsort(kind="stable")]
        table = Grid([tr("column"), tr("mean absolute effect")], rows, (0,), open_rows=10)
        yield Beside(beeswarm(run.sample, output), [table])


def _against_values(run: ExplanationRun) -> Iterator[Block]:
    assert run.sample
    spread = tr("Where dots at one value spread upwards, the effect depends on other columns too.")
    gaps = tr("Dashes at the left edge are blanks.") * bool(run.sample.cells.isna().any(axis=None))
    yield prose([spread, gaps])
    for output in outputs_drawn(run.sample, _MOST_OUTPUTS):
        yield tr("Effects on {output}:", output=output_label(run.sample, output))
        yield effects_against_values(run.sample, output)
