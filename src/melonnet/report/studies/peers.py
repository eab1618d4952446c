"""How the networks fared against other methods: in a sentence, and in a figure."""

from collections.abc import Iterator

from melonnet.messages import mark, tr
from melonnet.pages.blocks import Finding, Plot
from melonnet.pages.svg import GREEN, MUTED, captioned, new_axes
from melonnet.pages.wording import named
from melonnet.report.charts.axes import USUAL, name_axes, name_ticks, number_ticks
from melonnet.studies.comparing.run import Comparison
from melonnet.studies.comparing.trials import PEER_TITLES, Trial


def _networks(result: Comparison) -> dict[str, Trial]:
    default = result.baselines["default"]
    return {tr("default model"): default, tr("the choice"): result.trials[result.best]}


def _peers(result: Comparison) -> dict[str, Trial]:
    trials = result.baselines.items()
    return {tr(PEER_TITLES[who]): trial for who, trial in trials if who in PEER_TITLES}


def peer_verdicts(result: Comparison) -> Iterator[Finding]:
    """Yield a sentence on the best other method beside the best network, if any was tried."""
    if not (peers := _peers(result)):
        return
    (peer, theirs), (network, ours) = (
        min(side.items(), key=lambda item: item[1].error.value)
        for side in (peers, _networks(result))
    )
    has_lost = theirs.error.value < ours.error.value
    winner, loser = (theirs, ours) if has_lost else (ours, theirs)
    sentence = {
        (True, True): mark("Another method wins: {peer} has {share:.0%} less error than {ours}."),
        (True, False): mark(
            "{peer} has {share:.0%} less error than {ours}, which could be chance."
        ),
        (False, False): mark("The best other method, {peer}, is about as good as {ours}."),
        (False, True): mark(
            "No other method wins: {ours} has {share:.0%} less error than the best, {peer}."
        ),
    }[has_lost, winner.is_clearly_better(loser)]
    share = 1 - winner.error.value / (loser.error.value or 1)
    yield Finding(tr(sentence, peer=named(peer), ours=named(network), share=share), has_lost)


def peer_plots(result: Comparison, error: str) -> Iterator[Plot]:
    """Yield a figure of each method's `error`, if any other than a network was tried."""
    if not (peers := _peers(result)):
        return
    ranked = sorted((_networks(result) | peers).items(), key=lambda item: item[1].error.value)
    ax = new_axes(*USUAL)
    for place, (name, trial) in enumerate(ranked):
        (value, low, high), colour = trial.error, MUTED if name in peers else GREEN
        ax.plot([low, high], [place, place], color=colour, linewidth=1)
        ax.plot(value, place, "o", color=colour)
    ax.set_ylim(len(ranked) - 0.5, -0.5)
    ax.grid(axis="x")
    name_ticks(ax.yaxis, [name for name, _ in ranked])
    number_ticks(ax.xaxis)
    name_axes(ax, error)
    title = tr("The networks beside other methods, on the same held-out rows")
    yield captioned(ax, title, tr("Bars are one standard error."))
