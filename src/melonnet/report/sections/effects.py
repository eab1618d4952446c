"""Figures of Shapley values with their captions, for the report, `explain` and the What if page."""

import numpy as np

from melonnet.encoding.columns import NumberColumn
from melonnet.encoding.targets import Classes
from melonnet.evaluation.scores import positive_class
from melonnet.messages import tr
from melonnet.pages.blocks import Gallery, Plot
from melonnet.pages.svg import captioned, new_axes, to_svg
from melonnet.pages.wording import count_rows, named
from melonnet.report.charts import effects as charts
from melonnet.report.charts.axes import SMALL
from melonnet.studies.explaining.explanation import Explanation

_MOST_SCATTER_PLOTS = 6


def outputs_drawn(explanation: Explanation, most: int) -> list[int]:
    """Return the first few targets, the positive of two classes, or the classes that move most."""
    if explanation.model.target.task == "binary":
        return [positive_class(explanation.model.target)]
    if not isinstance(explanation.model.target, Classes):
        return list(range(len(explanation.baseline)))[:most]
    sizes = np.abs(explanation.effects).sum(axis=(0, 1))
    return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())


def waterfalls(explanation: Explanation, row: int, title: str, most: int = 3) -> list[Plot]:
    """Return a row's waterfall for its predicted class, or for each of the first few targets."""
    outputs = outputs_drawn(explanation.take(np.array([row])), most)
    if explanation.model.target.task == "multiclass":
        outputs = [explanation.predicted_class(row)]
    return [captioned(charts.draw_waterfall(explanation, row, each), title) for each in outputs]


def beeswarm(explanation: Explanation, output: int) -> Plot:
    columns = explanation.model.encoder.columns
    drawn = charts.leading_columns(explanation, output)[: charts.MOST_SWARMS]
    has_grey = explanation.cells.iloc[:, drawn].isna().any(axis=None) or any(
        not isinstance(columns[at], NumberColumn) for at in drawn
    )
    omission = tr("These are the leading {some} of {n:,} columns.", some=len(drawn), n=len(columns))
    return captioned(
        charts.draw_beeswarm(explanation, output),
        tr("Shapley values of {rows}", rows=count_rows(len(explanation.predicted))),
        omission if len(drawn) < len(columns) else "",
        tr("Each dot shows how far one cell moved its row's prediction from the baseline."),
        tr("Categories and blanks are grey.") if has_grey else "",
    )


def effects_against_values(explanation: Explanation, output: int) -> Gallery:
    """Return a scatter plot for each leading column, all on one scale."""
    columns = charts.leading_columns(explanation, output)[:_MOST_SCATTER_PLOTS]
    effects, plots = np.append(explanation.effects[:, columns, output], 0), []
    margin = 0.06 * np.ptp(effects) or 1
    for column in columns:
        ax = charts.draw_effect(explanation, column, output, new_axes(*SMALL))
        ax.set_ylim(effects.min() - margin, effects.max() + margin)
        name = named(explanation.model.encoder.names[column])
        plots.append(Plot(to_svg(ax, tr("The effect of {name} against its value", name=name))))
    return Gallery(plots, "small")
