"""Explained rows as a page: which columns move the predictions, which way, and row by row."""

from collections.abc import Iterator

from melonnet.messages import tr
from melonnet.pages.blocks import Beside, Block, Gallery, Section
from melonnet.pages.svg import styled
from melonnet.pages.wording import count_rows, series
from melonnet.report.charts.effects import output_label
from melonnet.report.sections.effects import (
    beeswarm,
    effects_against_values,
    outputs_drawn,
    waterfalls,
)
from melonnet.report.studies.page import render_study
from melonnet.studies.explaining.run import ExplanationRun
from melonnet.studies.explaining.summary import describe_baseline, effect_sizes
from melonnet.text import label, prose

_MOST_OUTPUTS = 3


def render_explanation(run: ExplanationRun, has_background: bool, notes: list[str]) -> str:
    """Return the page's HTML. `has_background` says whether the reference rows were given."""
    assert run.first
    baseline = describe_baseline(run, has_background)
    caveat = tr("An effect shows what the model does with a cell, not what causes the outcome.")
    sections = [Section("", [prose([baseline, caveat])]), *_figures(run)]
    names = series([label(name, 40) for name in run.explainer.model.target.names])
    title = tr("Explaining predictions of {names}", names=names)
    return render_study(tr("MelonNet explanation"), title, count_rows(run.rows), sections, notes)


def _figures(run: ExplanationRun) -> list[Section]:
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
    for output in outputs_drawn(run.sample, _MOST_OUTPUTS):
        yield Beside(beeswarm(run.sample, output), [effect_sizes(run, output=output)])


def _against_values(run: ExplanationRun) -> Iterator[Block]:
    assert run.sample
    spread = tr(
        "Where dots at one value spread up and down, the effect depends on other columns too."
    )
    gaps = tr("Dashes at the left edge are blanks.") * bool(run.sample.cells.isna().any(axis=None))
    yield prose([spread, gaps])
    for output in outputs_drawn(run.sample, _MOST_OUTPUTS):
        yield tr("Effects on {output}:", output=output_label(run.sample, output))
        yield effects_against_values(run.sample, output)
