"""Charts of a model's networks: their layers, their loss curves and their separate scores."""

import numpy as np
from matplotlib.axes import Axes

from melonnet.encoding.targets import Classes
from melonnet.evaluation.probing import Spread
from melonnet.messages import tr
from melonnet.model.fitted import Member, Model
from melonnet.model.summary.networks import kinds, name_kind
from melonnet.pages.diagrams import draw_curves, draw_network, units_shown
from melonnet.pages.svg import GREEN, INK, new_axes
from melonnet.pages.wording import short
from melonnet.report.charts.axes import GUIDE, USUAL, WIDTH, name_axes, name_ticks, number_ticks

_MOST_NETWORKS_DRAWN = 10


def draw_main_network(model: Model, ax: Axes | None = None) -> Axes:
    """Draw the network with the largest ensemble weight, and name its inputs if all are shown."""
    network, target = model.main_member.network, model.target
    ax = ax or new_axes(max(WIDTH + 0.5, 1.3 * len(network.sizes)), 3.66)
    inputs = [
        short(column.name, 14) for column in model.encoder.columns for _ in range(column.width)
    ]
    if network.features.size:
        inputs = [inputs[int(channel)] for channel in network.features[0]]
    outputs = target.class_names[-target.outputs :] if isinstance(target, Classes) else target.names
    outputs = [outputs[j] for j in model.main_member.targets] or outputs
    return draw_network(
        network.sizes,
        [weights for weights, _ in network.layers],
        inputs if units_shown(len(inputs)) == len(inputs) else (),
        [short(name, 14) for name in outputs],
        ax,
    )


def draw_training(members: list[Member], ax: Axes | None = None) -> Axes:
    """Draw the loss curves of the first few of these networks."""
    histories = [member.history for member in members[:_MOST_NETWORKS_DRAWN]]
    return draw_curves(histories, ax or new_axes(*USUAL))


def draw_search(members: list[Member], ax: Axes | None = None) -> Axes:
    """Draw each network's best loss by generation of the search for its initial weights."""
    ax = ax or new_axes(*USUAL)
    for member in members[:_MOST_NETWORKS_DRAWN]:
        best = member.history.search
        ax.step(np.arange(len(best)) + 1, best, where="post", color=GREEN, alpha=0.75)
    number_ticks(ax.xaxis, whole=True)
    number_ticks(ax.yaxis)
    ax.grid(axis="y")
    name_axes(ax, tr("generation"), tr("best loss"))
    return ax


def draw_spread(spread: Spread, model: Model, ax: Axes | None = None) -> Axes:
    """Draw a dot for each network's own score, above the score of the ensemble."""
    ax = ax or new_axes(WIDTH, 1.2 + 0.45 * len(spread.alone))
    for place, scores in enumerate(spread.alone.values()):
        jitter = np.linspace(-0.2, 0.2, len(scores)) if len(scores) > 1 else np.zeros(1)
        ax.plot(scores, place + jitter, "o", color=GREEN, markeredgewidth=0, alpha=0.7)
    ax.axvline(spread.together, **GUIDE)
    ax.plot(spread.together, len(spread.alone), "D", color=INK)
    names = [name_kind(model, kinds(model)[kind][0]) for kind in spread.alone]
    name_ticks(ax.yaxis, [*names, tr("all together")])
    ax.set_ylim(len(names) + 0.5, -0.6)
    ax.margins(x=0.12)
    number_ticks(ax.xaxis, ticks=4, percent=isinstance(model.target, Classes))
    name_axes(ax, tr("accuracy") if isinstance(model.target, Classes) else "R²")
    return ax
