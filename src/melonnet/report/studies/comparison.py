"""A comparison of networks as a page: the choice, its rivals, and its final test."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, cycle
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from melonnet.encoding.targets import Classes
from melonnet.evaluation.scores import TITLES, Score
from melonnet.messages import mark, ntr, tr
from melonnet.options import options_of
from melonnet.pages.blocks import Block, Command, Finding, Gallery, Grid, Plot, Section
from melonnet.pages.scores import SPELLINGS
from melonnet.pages.svg import GREEN, INK, MUTED, SERIES, captioned, new_axes, styled
from melonnet.pages.wording import decimal, interval, named, number, series
from melonnet.planning.settings import Settings
from melonnet.report.charts.axes import GUIDE, USUAL, add_legend, name_axes, number_ticks
from melonnet.report.sections.summary import file_name
from melonnet.report.studies.page import render_study
from melonnet.report.studies.peers import peer_plots, peer_verdicts
from melonnet.studies.comparing.choices import Choice
from melonnet.studies.comparing.run import Comparison
from melonnet.studies.comparing.trials import PEER_TITLES, Trial
from melonnet.text import display_width, label

_WHO = {
    "best": mark("the choice"),
    "default": mark("default model"),
    "linear": mark("linear model"),
    **PEER_TITLES,
}
_MARKERS = "osD^v<>"


def render_comparison(result: Comparison, file: str, command: str, notes: list[str]) -> str:
    """`command` trains the best choice on all the rows."""
    error = _title(result, "error")
    with styled():
        figures = Gallery([*peer_plots(result, error), _errors(result), _overfitting(result)])
    opening: list[Block] = [*verdicts(result), figures]
    sections = [
        Section("", opening),
        Section(tr("The choices"), [compared_on(result), choice_grid(result)]),
        Section(tr("The final test"), [tested_on(result), final_grid(result)]),
        Section(tr("Next"), [tr("To train the choice on all the rows:"), Command(command)]),
    ]
    names = series([label(name, 40) for name in result.target.names])
    facts = [file_name(file), ntr("{count} choice", "{count} choices", len(result.choices))]
    title = tr("Comparing networks for {names}", names=names)
    return render_study(tr("MelonNet comparison"), title, " · ".join(facts), sections, notes)


def verdicts(result: Comparison) -> Iterator[Finding]:
    best, ours = result.best, result.trials[result.best].error
    words = ntr(
        "The simplest choice that is as good as any has {count} hidden unit, with the solver "
        "{solver} and the start {start}.",
        "The simplest choice that is as good as any has {units} hidden units, with the solver "
        "{solver} and the start {start}.",
        sum(best.hidden),
        units=" + ".join(map(str, best.hidden)) or 0,
        solver=named(_words("solver", best.solver)),
        start=named(_words("start", best.start)),
    )
    if len(result.choices) > 1:
        yield Finding(words)
    yield from peer_verdicts(result)
    default, linear = result.baselines["default"].error, result.baselines.get("linear")
    if linear and linear.error.value <= min(ours.high, default.high):
        yield Finding(tr("A linear model is as good as these networks, and simpler still."), True)
    elif default.high < ours.value:
        told = mark("The default model, which takes no options, has {share:.0%} less error.")
        yield Finding(tr(told, share=1 - default.value / ours.value), is_warning=True)


def compared_on(result: Comparison) -> str:
    return tr("Compared on {rows}:", rows=result.describe_choosing())


def tested_on(result: Comparison) -> str:
    return tr(
        "Rows that had no part in the choice give the final score. Tested on {rows}:",
        rows=result.scheme.describe(),
    )


def choice_grid(result: Comparison) -> Grid:
    headline = next(iter(result.trials[result.best].scores))
    title, error = _title(result, headline), _title(result, "error")

    def cells(trial: Trial) -> list[str]:
        facts = trial.as_json()

        def spread(key: str) -> str:
            spell = number if key.endswith("error") else decimal
            value, sd = spell(facts[key]), facts[f"{key}_sd"]
            return value if math.isnan(sd) else f"{value} ± {_like(sd, value)}"

        seconds = "" if math.isnan(trial.seconds) else f"{trial.seconds:.2f}"
        return [
            *map(spread, ("error", "training_error", headline, f"training_{headline}")),
            seconds,
        ]

    varies = [len({choice[at] for choice in result.choices}) > 1 for at in (1, 2)]
    rows = []
    for choice in result.choices:
        trial = result.trials.get(choice)
        sign = (
            "*"
            if choice == result.best
            else "+" * bool(trial and trial.error.value <= result.limit)
        )
        method = _words("solver", choice.solver), _words("start", choice.start)
        name = " ".join(filter(None, [_layers(choice), *compress(method, varies), sign]))
        rows.append([name, *(cells(trial) if trial else ["–"] * 5)])
    rows += [[tr(_WHO[who]), *cells(trial)] for who, trial in result.baselines.items()]
    names = [tr("hidden"), *compress([tr("solver"), tr("start")], varies)]
    head = [", ".join(names), error, tr("in training"), title, tr("in training"), tr("seconds")]
    footnote = tr(
        "* is the choice, and + is as good: within one standard error of the least {error}. "
        "± is the standard deviation among the folds, and seconds are for one fit.",
        error=error,
    )
    return Grid(head, rows, [0], marked=[result.choices.index(result.best)], footnote=footnote)


def final_grid(result: Comparison) -> Grid:
    best, *others = result.final.values()
    rows = []
    for measure, score in best.scores.items():
        if measure != "error":
            spell = SPELLINGS.get(_measure_of(measure), number)
            cells = [spell(score.value), interval(score.low, score.high, spell)]
            theirs = (each.scores.get(measure, Score(math.nan)).value for each in others)
            rows.append([_title(result, measure), *cells, *map(spell, theirs)])
    ours, *names = (tr(_WHO[who]) for who in result.final)
    table = [["", ours, tr("95% interval"), *names], *rows]
    if result.final.keys() & PEER_TITLES:  # so many methods fit only as rows
        table = [list(line) for line in zip(*table, strict=True)]
    return Grid(table[0], table[1:], text_columns=[0])


def _words(setting: str, value: str) -> str:
    """Return the translated name of one of a setting's choices, as the app's forms show it."""
    return tr(options_of(Settings)[setting].choices[value])


def _layers(choice: Choice) -> str:
    return ",".join(map(str, choice.hidden)) or "0"


def _like(value: float, model: str) -> str:
    """To as many places as `model` has."""
    return f"{value:.2g}" if "e" in model else f"{value:,.{len(model.partition('.')[2])}f}"


def _measure_of(key: str) -> str:
    """Return the measure in a score's key, which may end in a target's name."""
    return max((each for each in TITLES if f"{key}_".startswith(f"{each}_")), key=len)


def _title(result: Comparison, key: str) -> str:
    if key == "error":
        if isinstance(result.target, Classes):
            return tr("probability RMSE")
        return tr("RMSE") if result.target.outputs == 1 else tr("scaled RMSE")
    measure = _measure_of(key)
    return " ".join(filter(None, [tr(TITLES[measure]), label(key[len(measure) + 1 :])]))


def _lines(result: Comparison) -> dict[str, dict[int, Trial]]:
    """For each solver and start, its trials by their sizes' places on the axis."""
    sizes, lines = _sizes(result), defaultdict[str, dict[int, Trial]](dict)
    for choice, trial in result.trials.items():
        name = _words("solver", choice.solver)
        if choice.start != "random":
            name += f" + {_words('start', choice.start)}"
        lines[name][sizes.index(_layers(choice))] = trial
    return {name: dict(sorted(line.items())) for name, line in lines.items()}


def _sizes(result: Comparison) -> list[str]:
    by_size = sorted(result.trials, key=lambda choice: choice.complexity)
    return list(dict.fromkeys(map(_layers, by_size)))


def _places(result: Comparison) -> Iterator[tuple[str, list[float], list[Trial], dict[str, Any]]]:
    """Each line's name, places, trials and look. Lines are nudged apart, so that bars show."""
    lines = _lines(result)
    looks = zip(cycle(SERIES), cycle(_MARKERS))
    for at, ((name, line), (colour, marker)) in enumerate(zip(lines.items(), looks, strict=False)):
        nudge = 0.4 * ((at + 0.5) / len(lines) - 0.5)
        yield name, [x + nudge for x in line], [*line.values()], {"color": colour, "marker": marker}


def _errors(result: Comparison) -> Plot:
    ax, entries, best = new_axes(*USUAL), list[tuple[Artist, str]](), result.trials[result.best]
    for name, x, trials, look in _places(result):
        value, low, high = zip(*(trial.error for trial in trials), strict=True)
        entries.append((ax.plot(x, value, markersize=4, linewidth=1.2, **look)[0], name))
        ax.vlines(x, low, high, color=look["color"], linewidth=0.8)
        if best in trials:
            ring: dict[str, Any] = {
                "marker": "o",
                "markersize": 12,
                "fillstyle": "none",
                "linestyle": "",
                "color": INK,
            }
            (chosen,) = ax.plot(x[trials.index(best)], best.error.value, **ring)
    entries.append((chosen, tr(_WHO["best"])))
    bottom, top = ax.get_ylim()
    remark = ""
    ours = ((who, trial) for who, trial in result.baselines.items() if who not in PEER_TITLES)
    for (who, trial), colour in zip(ours, (INK, MUTED), strict=False):
        if who == "linear" and trial.error.value > top + 2 * (top - bottom):
            remark = tr(
                "The linear model is far above, at {error}.", error=number(trial.error.value)
            )
        else:
            style: dict[str, Any] = (
                GUIDE
                | {"color": colour}
                | ({"linestyle": ":", "linewidth": 1.2} if who == "linear" else {})
            )
            entries.append((ax.axhline(trial.error.value, **style), tr(_WHO[who])))
    _finish(ax, result, entries)
    return captioned(
        ax, tr("The error on held-out rows"), tr("Bars are one standard error."), remark
    )


def _overfitting(result: Comparison) -> Plot:
    ax = new_axes(*USUAL)
    for _, x, trials, look in _places(result):
        ax.plot(x, [trial.error.value for trial in trials], markersize=4, linewidth=1.2, **look)
        own = [trial.as_json()["training_error"] for trial in trials]
        ax.plot(x, own, markersize=4, linewidth=1, linestyle="--", fillstyle="none", **look)
    colour = GREEN if len(_lines(result)) == 1 else INK
    held_out = Line2D([], [], color=colour, marker="o", markersize=4)
    training = Line2D(
        [], [], color=colour, marker="o", markersize=4, linestyle="--", fillstyle="none"
    )
    _finish(ax, result, [(held_out, tr("held out")), (training, tr("in training"))])
    return captioned(
        ax,
        tr("The error in training, beside that on held-out rows"),
        tr("A gap that widens is overfitting."),
    )


def _finish(ax: Axes, result: Comparison, entries: list[tuple[Artist, str]]) -> None:
    sizes = _sizes(result)
    every = math.ceil(sum(len(size) + 2 for size in sizes) / 52)
    ax.set_xticks(range(0, len(sizes), every), sizes[::every])
    ax.set_xlim(-0.5, len(sizes) - 0.5)
    ax.grid(axis="y")
    name_axes(ax, tr("hidden units"), _title(result, "error"))
    number_ticks(ax.yaxis)
    add_legend(
        ax,
        entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3 if max(display_width(name) for _, name in entries) < 16 else 2,
        borderpad=0,
    )
