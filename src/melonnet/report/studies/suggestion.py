"""The next experiments as a page: the runs, and where they lie among those so far."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis

from melonnet.encoding.columns import TextColumn
from melonnet.messages import mark, ntr, tr
from melonnet.pages.blocks import Block, Gallery, Grid, Plot, Section
from melonnet.pages.svg import GREEN, MUTED, RED, captioned, new_axes, styled
from melonnet.pages.tables import spell_cell
from melonnet.pages.wording import interval, named, number, short
from melonnet.report.charts.axes import (
    SMALL,
    USUAL,
    add_legend,
    name_axes,
    name_ticks,
    number_ticks,
)
from melonnet.report.studies.page import render_study
from melonnet.studies.optimizing.goals import Goal
from melonnet.studies.optimizing.variables import Variable
from melonnet.studies.suggesting.run import Suggestion

_MOST_MAPS = 6
_FIRST = mark("The runs are spread evenly over the ranges. Their order is random: keep to it.")
_LATER = mark(
    "Some runs try to better the best so far, and some look where little is known, so not all are "
    "predicted to be good."
)


def render_suggestion(found: Suggestion) -> str:
    with styled():
        maps = list(_maps(found))
        histories = [_history(found, goal) for goal in found.goals if _has_history(found, goal)]
    opening: list[Block] = [tr(_FIRST if found.is_space_filling else _LATER), _runs_grid(found)]
    sections = [Section("", opening)]
    sections += [Section(tr("Results so far"), [Gallery(histories)])] if histories else []
    sections += [Section(tr("Where the runs lie"), [Gallery(maps, "small")])] if maps else []
    count = len(found.earlier)
    lead = ntr("After {count:,} finished run", "After {count:,} finished runs", count) * bool(count)
    return render_study(tr("MelonNet experiments"), found.title, lead, sections, found.notes)


def _runs_grid(found: Suggestion) -> Grid:
    names = found.space.names
    predicted = [name for name in found.results if f"predicted_{name}" in found.sheet]
    head = ["", *names]
    for name in predicted:
        head += [tr("{name}, predicted", name=name), tr("90% interval")]
    rows = []
    for at, run in enumerate(found.sheet.to_dict("records"), 1):
        rows.append([str(at), *(spell_cell(run[name]) for name in names)])
        for name in predicted:
            span = interval(run[f"lower_{name}"], run[f"upper_{name}"])
            rows[-1] += [number(run[f"predicted_{name}"]), span]
    texts = [at for at, name in enumerate(names, 1) if isinstance(found.sheet[name][0], str)]
    return Grid(head, rows, texts)


def _has_history(found: Suggestion, goal: Goal) -> bool:
    return len(found.earlier) > 0 and not found.results.keys().isdisjoint(goal.expression.names)


def _history(found: Suggestion, goal: Goal) -> Plot:
    ax, values = new_axes(*USUAL), found.space.values(found.earlier) | found.results
    y = goal.expression.evaluate(values)
    x, costs = np.arange(1, len(y) + 1), np.nan_to_num(goal.cost(y), nan=np.inf)
    is_record = costs == np.minimum.accumulate(costs)
    best = y[np.maximum.accumulate(np.where(is_record, x - 1, 0))]
    legend: list[tuple[Artist, str]] = [
        (ax.scatter(x, y, s=16, color=MUTED, linewidths=0), tr("finished")),
        (ax.step(x, best, where="post", color=GREEN)[0], tr("best so far")),
    ]
    if f"predicted_{goal.text}" in found.sheet:
        mean, lower, upper = (
            found.sheet[f"{part}_{goal.text}"].to_numpy()
            for part in ("predicted", "lower", "upper")
        )
        ahead = len(y) + np.arange(1, len(mean) + 1)
        ax.vlines(ahead, lower, upper, color=RED, linewidth=1)
        legend.append((ax.scatter(ahead, mean, s=22, color=RED), tr("next")))
    name_axes(ax, tr("run"), short(goal.text, 32))
    number_ticks(ax.xaxis, whole=True)
    number_ticks(ax.yaxis)
    add_legend(ax, legend, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return captioned(ax, tr("{name}, run by run", name=named(goal.text)))


def _maps(found: Suggestion) -> Iterator[Plot]:
    """Draw the runs for pairs of factors, with neighbouring columns first."""
    free, variables = np.flatnonzero(found.space.is_free).tolist(), found.space.variables
    for pair in sorted(combinations(free, 2), key=lambda pair: pair[1] - pair[0])[:_MOST_MAPS]:
        ax, (x, y) = new_axes(*SMALL), (variables[at] for at in pair)
        before, after = found.earlier[:, pair].T, found.points[:, pair].T
        earlier = ax.scatter(before[0], before[1], s=14, color=MUTED, alpha=0.6, linewidths=0)
        new = ax.scatter(after[0], after[1], s=26, color=RED, linewidths=0)
        name_axes(ax, short(x.name), short(y.name))
        _mark(ax.xaxis, x)
        _mark(ax.yaxis, y)
        if len(found.earlier):
            legend = [(earlier, tr("finished")), (new, tr("next"))]
            add_legend(ax, legend, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        yield captioned(ax, tr("{first} and {last}", first=named(x.name), last=named(y.name)))


def _mark(axis: Axis, variable: Variable) -> None:
    if isinstance(variable.column, TextColumn):
        name_ticks(axis, variable.column.levels, max(36 // len(variable.column.levels), 4))
    else:
        number_ticks(axis, ticks=4, whole=variable.is_whole)
