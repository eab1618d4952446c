"""Charts of Shapley values: a row's waterfall, a beeswarm, and effect against value."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap

from melonnet.arrays import Array
from melonnet.encoding.columns import Column, NumberColumn
from melonnet.encoding.targets import Classes
from melonnet.messages import ntr, tr
from melonnet.pages.svg import BLUE, GREEN, INK, MUTED, RED, new_axes
from melonnet.pages.wording import percent, short
from melonnet.report.charts.axes import GUIDE, USUAL, WIDTH, name_axes, name_ticks, number_ticks
from melonnet.report.charts.influence import value_ticks
from melonnet.studies.explaining.explanation import Explanation
from melonnet.studies.explaining.summary import qualified_name

MOST_BARS, MOST_SWARMS = 10, 12
_MOST_LEVELS = 8
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("values", [BLUE, "#a98bc0", RED], 17)
_NO_ORDER = "#9aa6aa"  # for a category or a gap
_SWARM_BINS, _DOT_HEIGHT = 70, 0.11


def output_label(explanation: Explanation, output: int) -> str:
    """Return what the effects are on: a target, or a class's probability."""
    model, name = (
        explanation.model,
        qualified_name(explanation.model, explanation.output_names[output]),
    )
    if not isinstance(model.target, Classes):
        return name
    if model.has_probabilities:
        return tr("chance of “{name}”", name=name)
    return tr("rows called “{name}”", name=name)


def leading_columns(explanation: Explanation, output: int) -> Array:
    """Return the columns' positions, in order of their mean absolute effect."""
    return np.argsort(-np.abs(explanation.effects[:, :, output]).mean(axis=0), kind="stable")


def draw_waterfall(
    explanation: Explanation, row: int, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the steps from the baseline, at the top, down to one row's prediction."""
    effects, columns = explanation.effects[row, :, output], explanation.model.encoder.columns
    order = np.argsort(-np.abs(effects), kind="stable")
    shown, rest = np.split(order, [MOST_BARS - (len(order) > MOST_BARS)])
    names = [
        f"{short(columns[at].name, 18)} = {_spell(columns[at], explanation.cells.iloc[row, at])}"
        for at in shown
    ]
    steps = effects[shown]
    if len(rest):
        names.append(ntr("{count:,} other column", "{count:,} other columns", len(rest)))
        steps = np.append(steps, effects[rest].sum())
    ends = explanation.baseline[output] + np.append(0, steps.cumsum())
    places, is_share = np.arange(1, len(steps) + 1), _is_share(explanation)

    ax = ax or new_axes(WIDTH, 1.1 + 0.24 * len(steps))
    ax.barh(places, steps, 0.62, ends[:-1], color=np.where(steps > 0, RED, BLUE))
    ax.vlines(ends, np.append(0, places), np.append(places, len(ends)), MUTED, linewidth=0.6)
    ax.plot(ends[[0, -1]], [0, len(ends)], "o", color=INK, markersize=5)
    labels = _spell_steps(ends[0], steps, ends[-1], is_share)
    rights = [ends[0], *np.maximum(ends[:-1], ends[1:]), ends[-1]]
    for place, (text, right) in enumerate(zip(labels, rights, strict=True)):
        weight = "bold" if place in (0, len(ends)) else "normal"
        ax.annotate(
            text, (right, place), (5, 0), textcoords="offset points",
            va="center", size=9, weight=weight, color=INK, in_layout=False,
        )  # fmt: skip
    span = np.ptp(ends) or abs(ends[0]) or 1
    ax.set(xlim=(ends.min() - 0.05 * span, ends.max() + 0.32 * span), ylim=(len(ends) + 0.6, -0.6))
    ax.spines["left"].set_visible(False)
    name_ticks(ax.yaxis, [tr("baseline"), *names, tr("prediction")], room=40, size=9)
    number_ticks(ax.xaxis, ticks=5, percent=is_share)
    if is_share:  # the room for the labels may reach past 100%
        ticks, (left, right) = ax.get_xticks(), ax.get_xlim()
        ax.set_xticks(ticks[(ticks >= max(left, 0)) & (ticks <= min(right, 1))])
    name_axes(ax, output_label(explanation, output))
    return ax


def draw_beeswarm(explanation: Explanation, output: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a dot for each row's effect in each leading column, coloured by the cell's rank."""
    shown, columns = leading_columns(explanation, output), explanation.model.encoder.columns
    shown = shown[:MOST_SWARMS]
    effects = explanation.effects[:, shown, output].T
    edges = np.linspace(effects.min(), effects.max(), _SWARM_BINS)
    heights = np.array([place + _pile(each, edges) for place, each in enumerate(effects)])
    ranks = np.array([_ranks(columns[at], explanation.cells.iloc[:, at]) for at in shown])

    ax = ax or new_axes(WIDTH, 0.9 + 0.3 * max(len(shown), 4))
    ax.axvline(0, **GUIDE)
    # One line of markers for each shade is a far smaller SVG than a colour for each dot.
    shades = np.nan_to_num(ranks * (_LOW_TO_HIGH.N - 1), nan=-1).round().astype(int)
    size = 4.5 if effects.shape[1] < 60 else 3.2
    for shade in sorted(np.unique(shades), key=lambda s: s >= 0 and abs(s - _LOW_TO_HIGH.N // 2)):
        colour, dots = _LOW_TO_HIGH(int(shade)) if shade >= 0 else _NO_ORDER, shades == shade
        ax.plot(effects[dots], heights[dots], "o", color=colour, ms=size, mew=0, alpha=0.85)
    if (shades >= 0).any():
        key = ax.figure.colorbar(ScalarMappable(cmap=_LOW_TO_HIGH), ax=ax, aspect=30, pad=0.02)
        key.set_ticks([0.02, 0.98], labels=[tr("low value"), tr("high value")], size=8)
        key.ax.tick_params(length=0)
        key.ax.spines[:].set_visible(False)
    ax.set_ylim(len(shown) - 0.45, -0.55)
    ax.spines["left"].set_visible(False)
    name_ticks(ax.yaxis, [columns[at].name for at in shown], room=20)
    number_ticks(ax.xaxis, ticks=6, percent=_is_share(explanation))
    name_axes(ax, tr("effect on {output}", output=output_label(explanation, output)))
    return ax


def draw_effect(
    explanation: Explanation, column: int, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw each row's effect in one column against its cell there."""
    ax, spec = ax or new_axes(*USUAL), explanation.model.encoder.columns[column]
    cells, effects = explanation.cells.iloc[:, column], explanation.effects[:, column, output]
    dots: dict[str, Any] = {"markersize": 3.6, "markeredgewidth": 0, "alpha": 0.6}
    is_gap = _is_gap(spec, cells)
    if isinstance(spec, NumberColumn) and spec.reading.kind != "boolean" and not is_gap.all():
        values = spec.values(cells)[~is_gap]
        if spec.reading.kind == "date":
            values = (values * 86_400).astype("datetime64[s]")
        ax.plot(values, effects[~is_gap], "o", color=GREEN, **dots)
        value_ticks(ax.xaxis, values)
        edge = ax.get_yaxis_transform()
        ax.plot(np.full(is_gap.sum(), 0.012), effects[is_gap], "_", color=MUTED, transform=edge)
    else:
        words = pd.Series([_spell(spec, cell) for cell in cells])
        levels = sorted(words.value_counts().index[:_MOST_LEVELS])
        places = pd.Index(levels).get_indexer(words)
        if (places < 0).any():
            places, levels = np.where(places < 0, len(levels), places), [*levels, tr("(others)")]
        spread = np.random.default_rng(0).uniform(-0.22, 0.22, len(places))
        ax.plot(places + spread, effects, "o", color=GREEN, **dots)
        ax.set_xlim(-0.6, len(levels) - 0.4)
        value_ticks(ax.xaxis, np.array(levels))
    ax.axhline(0, **GUIDE)
    number_ticks(ax.yaxis, ticks=7, percent=_is_share(explanation))
    name_axes(ax, short(spec.name, 32), tr("effect"))
    return ax


def _is_share(explanation: Explanation) -> bool:
    return isinstance(explanation.model.target, Classes)


def _is_gap(column: Column, cells: pd.Series) -> Array:
    return np.asarray(pd.isna(column.values(cells) if isinstance(column, NumberColumn) else cells))


def _spell(column: Column, cell: object) -> str:
    if pd.isna(cell) or (isinstance(column, NumberColumn) and cell in column.missing):
        return tr("blank")
    if isinstance(cell, pd.Timestamp):
        return f"{cell:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if column.reading.kind == "boolean":
        return tr("yes") if cell else tr("no")
    if isinstance(cell, float):
        return (f"{cell:.0f}" if 1e4 <= abs(cell) < 1e12 else f"{cell:.4g}").replace("-", "−")
    return short(str(cell), 14)


def _spell_steps(start: float, steps: Array, end: float, is_share: bool) -> list[str]:
    """Return a waterfall's labels, all to the decimal place of the largest step's third digit."""
    if is_share:
        labels = [percent(start), *(f"{step:+z.1%}" for step in steps), percent(end)]
    else:
        largest = np.abs(steps).max() or 1
        places = max(2 - int(np.floor(np.log10(largest))), 0)
        form = f"z,.{places}f" if places < 7 and largest < 1e9 else "z.3g"
        labels = [f"{start:{form}}", *(f"{step:+{form}}" for step in steps), f"{end:{form}}"]
    return [label.replace("-", "−") for label in labels]


def _ranks(column: Column, cells: pd.Series) -> Array:
    """Return each cell's rank from 0 to 1, or NaN for a gap or a category."""
    if not isinstance(column, NumberColumn):
        return np.full(len(cells), np.nan)
    ranks = pd.Series(column.values(cells)).rank()
    return np.asarray((ranks - ranks.min() + 0.5e-9) / (ranks.max() - ranks.min() + 1e-9))


def _pile(effects: Array, edges: Array) -> Array:
    """Return a height for each dot, so that those with like effects pile up on both sides of 0."""
    layers = pd.Series(effects).groupby(edges.searchsorted(effects)).cumcount().to_numpy()
    heights = (layers + 1) // 2 * np.where(layers % 2, 1, -1)
    return np.asarray(heights * min(_DOT_HEIGHT, 0.4 / max(np.abs(heights).max(), 1)))
