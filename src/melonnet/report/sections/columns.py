"""The report's sections on input columns: importance, partial dependence and column types."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from melonnet.encoding.columns import Column, NumberColumn
from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.influence import Influence
from melonnet.evaluation.probing import LEADING_COLUMNS
from melonnet.evaluation.responses import Surface
from melonnet.messages import tr
from melonnet.model.fitted import Model
from melonnet.model.summary.columns import column_rows
from melonnet.pages.blocks import Beside, Block, Gallery, Grid, Plot, Section
from melonnet.pages.svg import captioned, new_axes, to_svg
from melonnet.pages.wording import (
    count_columns,
    count_rows,
    decimal,
    interval,
    named,
    series,
    short,
)
from melonnet.report.charts import influence as charts
from melonnet.report.charts.axes import SMALL
from melonnet.report.sections.effects import beeswarm, outputs_drawn
from melonnet.report.sections.summary import file_name
from melonnet.studies.explaining.explanation import Explanation
from melonnet.studies.probes import Probes
from melonnet.tables.read import Table
from melonnet.text import commas, prose

_MOST_TARGETS_WITH_CURVES, _MOST_COLUMNS_NAMED = 3, 30


def influence_sections(probes: Probes) -> list[Section]:
    """Return the sections on permutation importance and partial dependence."""
    importance = _importance(probes.influence.result(), probes.explanation.result())
    sections = [Section(tr("Which columns matter"), list(importance))]
    if probes.curves.result():
        sections.append(Section(tr("How the answer follows them"), list(_responses(probes))))
    return sections


def _importance(found: Influence, explanation: Explanation) -> Iterator[Block]:
    ranked, model = found.ranked, found.model
    clear = [each for each in ranked[:LEADING_COLUMNS] if each.is_clear]
    finding = tr(
        "These rows are too few, or the model too weak, to show that any one column matters."
    )
    if clear:
        leaders = [named(each.name) for each in clear[:3] if each.harm > clear[0].harm / 10]
        finding = tr("The model leans most on {columns}.", columns=series(leaders))
    method = tr(
        "For the table, each column in turn was shuffled among the tested rows, to see how much "
        "worse the answers became. Columns that carry the same information can stand in for one "
        "another, and none of this shows cause."
    )
    plot = beeswarm(explanation, outputs_drawn(explanation, most=1)[0])
    rows = [
        [short(name), decimal(harm), interval(low, high, decimal)]
        for _, name, harm, low, high in ranked
    ]
    head = [tr("column"), charts.importance_label(model), tr("95% interval")]
    yield prose([finding, method])
    yield Beside(plot, [Grid(head, rows, (0,), open_rows=10)])


def _responses(probes: Probes) -> Iterator[Block]:
    found, curves = probes.influence.result(), probes.curves.result()
    target = found.model.target
    text = [
        tr(
            "Each curve is the model's average answer as one column is varied and the rest of each "
            "row is left as it is. The most important come first."
        )
    ]
    if isinstance(target, Classes) and target.outputs > charts.MOST_CLASSES_DRAWN:
        text.append(
            tr("Each shows the {count} classes that move most.", count=charts.MOST_CLASSES_DRAWN)
        )
    drawn = {curve.column for curve in curves}
    if others := [named(each.name) for each in found.ranked if each.column not in drawn]:
        text.append(
            tr("These have no curve: {columns}.", columns=series(others, _MOST_COLUMNS_NAMED))
        )
    yield prose(text)
    targets = range(
        1 if isinstance(target, Classes) else min(len(target.names), _MOST_TARGETS_WITH_CURVES)
    )
    for which in targets:
        # One scale for all, so that a slight effect looks slight.
        shown = np.vstack(
            [c.predictions[:, charts.outputs_shown(c.predictions, target, which)] for c in curves]
        )
        margin = 0.06 * np.ptp(shown)
        plots = []
        for curve in curves:
            ax = charts.draw_response(curve, found.model, which, new_axes(*SMALL))
            if margin > 1e-9 * np.abs(shown).max():
                ax.set_ylim(shown.min() - margin, shown.max() + margin)
            plots.append(Plot(to_svg(ax, tr("Response to {name}", name=named(curve.sweep.title)))))
        yield Gallery(plots, "small")
    if (surface := probes.surface.result()) is not None:
        yield from _surfaces(surface, found.model, targets)


def _surfaces(surface: Surface, model: Model, targets: range) -> Iterator[Block]:
    text = tr(
        "Here the two leading columns are varied together. Where the table has no rows with such a "
        "pair of values, the surface is the model's guess."
    )
    names = series([named(surface.across.title), named(surface.up.title)])
    plots = [
        captioned(charts.draw_surface(surface, model, output), tr("Response to {name}", name=names))
        for which in targets
        for output in charts.outputs_shown(surface.predictions, model.target, which, most=1)
    ]
    if len(plots) == 1:
        yield Beside(plots[0], [text])
    else:
        yield from (text, Gallery(plots))


def column_types_section(
    model: Model, assessment: Assessment | None, table: Table | None
) -> Section:
    """Return the section that says what was read, and how each column was used."""
    blocks: list[Block] = []
    gaps = []
    if table is not None:
        source = tr(
            "Read {rows} and {columns} from {file} ({facts}).",
            rows=count_rows(table.sampled_from or len(table.frame)),
            columns=count_columns(table.frame.shape[1]),
            file=file_name(table.name),
            facts=commas(
                tr("{name}: {fact}", name=name, fact=fact) for name, fact in table.described
            ),
        )
        if assessment is not None and assessment.scheme.file == table.name:
            gaps = [_count_gaps(*each) for each in model.encoder.cells(assessment.data.X)]
            remark = tr("The gaps are those in its tested rows; each use was settled in training.")
            source = prose([source, remark])
        blocks.append(source)
    head, used, left_out = column_rows(model, gaps)
    blocks.append(Grid(head, left_out + used, (0, 1, 3), open_rows=20))
    return Section(tr("How the columns were read"), blocks)


def _count_gaps(column: Column, cells: pd.Series) -> int:
    return int(pd.isna(column.values(cells) if isinstance(column, NumberColumn) else cells).sum())
