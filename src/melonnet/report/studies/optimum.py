"""The result of a search as a page: the trade-offs, the choice, and how far to trust it."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from markupsafe import Markup
from matplotlib.artist import Artist

from melonnet.messages import mark, tr
from melonnet.pages import optimum as tables
from melonnet.pages.blocks import Block, Finding, Gallery, Plot, Section
from melonnet.pages.optimum import Optimum
from melonnet.pages.svg import BLUE, GREEN, RED, captioned, new_axes, styled
from melonnet.pages.wording import named, short
from melonnet.report.charts.axes import GUIDE, USUAL, add_legend, name_axes, number_ticks
from melonnet.report.studies.page import render_study

_MOST_PAIRS = 6
_AXES = {
    "maximize": mark("{name} (more is better)"),
    "minimize": mark("{name} (less is better)"),
    "hit": "{name}",
}
_CAUTIOUS = mark(
    "Each prediction was discounted by how little the training rows say about its inputs. The "
    "figures shown are the predictions themselves. Confirm the result with a run."
)
_BALANCED = mark("Of all the trade-offs, this one gives up least on the goal that suffers most.")
_BARE = mark("The search sought the bare prediction. Confirm the result with a run.")


def render_optimum(optimum: Optimum) -> str:
    count = len(optimum.get("front", ()))
    chosen: list[Block] = [*tables.prediction_grids(optimum, optimum), tables.inputs_grid(optimum)]
    sections = [Section("", chosen)]
    if count > 1:
        first = tables.overview(optimum)
        order = [*first, *(at for at in range(count) if at not in first)]
        grid = tables.front_grid(optimum, order)._replace(open_rows=len(first))
        sections = [
            Section("", [Finding(tables.count_trade_offs(optimum)), front_figures(optimum)]),
            Section(tr("The balanced choice"), [tr(_BALANCED), *chosen]),
            Section(tr("Every trade-off"), [grid]),
        ]
    notes = [*optimum["notes"], tr(_CAUTIOUS if optimum["cautious"] else _BARE)]
    title = tr("Finding the best inputs")
    return render_study(tr("MelonNet search"), title, optimum["goal"], sections, notes)


def front_figures(
    optimum: Optimum, links: Sequence[str] = (), opened: int | None = None
) -> Gallery:
    """Draw the front for each pair of goals. Its points may be `links`, and one `opened`."""
    with styled():
        pairs = list(combinations(optimum["goals"], 2))[:_MOST_PAIRS]
        return Gallery([_front(optimum, pair, links, opened) for pair in pairs])


def _front(
    optimum: Optimum, pair: tuple[str, str], links: Sequence[str], opened: int | None
) -> Plot:
    front, chosen, ax = optimum["front"], tables.chosen_position(optimum), new_axes(*USUAL)
    x, y = np.array([[each["goals"][name] for name in pair] for each in front]).T
    dots = ax.scatter(x, y, s=22, color=GREEN, alpha=0.75, linewidths=0, zorder=3)
    dots.set_urls(list(links) or [None])
    legend: list[tuple[Artist, str]] = []
    marks = {chosen: (RED, tr("balanced choice"))}
    marks |= {} if opened in (None, chosen) else {opened or 0: (BLUE, tr("opened"))}
    for at, (colour, words) in marks.items():
        legend.append((ax.scatter(x[at], y[at], s=110, fc="none", ec=colour, lw=1.8), words))
    across, up = (optimum["interval"].get(name) for name in pair)
    bars = [ax.plot(across, y[[chosen] * 2], color=RED, lw=1)[0]] if across else []
    bars += ax.plot(x[[chosen] * 2], up, color=RED, lw=1) if up else []
    legend += [(bar, tr("90% interval")) for bar in bars[:1]]
    lines = [
        draw(optimum["best_measured"][name], **GUIDE)
        for name, draw in zip(pair, (ax.axvline, ax.axhline), strict=True)
        if name in optimum["best_measured"]
    ]
    legend += [(line, tr("best measured")) for line in lines[:1]]
    name_axes(ax, *(tr(_AXES[optimum["aims"][name]], name=short(name, 26)) for name in pair))
    number_ticks(ax.xaxis, ax.yaxis)
    add_legend(ax, legend, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    words = tr("The trade-off between {x} and {y}", x=named(pair[0]), y=named(pair[1]))
    plot = captioned(ax, words)
    # Matplotlib would open each link in a new tab, and put a hundred stops in the keyboard's way.
    return plot._replace(
        svg=Markup(str(plot.svg).replace('" target="_blank">', '" tabindex="-1">'))
    )
