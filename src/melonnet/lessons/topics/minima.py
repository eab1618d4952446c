"""The lesson on local minima, and on five ways out of them."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from melonnet.arrays import Array
from melonnet.engine.network import count_parameters
from melonnet.errors import MelonError
from melonnet.lessons.attempt import BudgetedRun
from melonnet.lessons.dataset import XOR, LessonData
from melonnet.lessons.drawing.frames import add_cursor, during, plot
from melonnet.lessons.drawing.plane import boundary_plot, describe_slice
from melonnet.lessons.notation import counted, fixed, num, share
from melonnet.lessons.run import MOST_FRAMES, TARGET_ERROR
from melonnet.lessons.tuning import TrialRuns
from melonnet.messages import mark, ntr, option, tr
from melonnet.pages.blocks import (
    Block,
    Finding,
    Frame,
    Gallery,
    Grid,
    Page,
    Player,
    Plot,
    Points,
    Section,
)
from melonnet.pages.svg import MUTED, SERIES, new_axes
from melonnet.parallel.pool import side_by_side
from melonnet.text import commas, prose
from melonnet.textbook import Weights
from melonnet.textbook.network import split_budget

SPAN = (-3.0, 3.0)
_PLAIN, _RESTARTS, _ANNEALING = mark("Plain descent"), mark("Restarts"), mark("Annealing")
_SGD, _GA, _PSO = "SGD", mark("GA start"), mark("PSO start")
_DEFAULT_EPOCHS, _RESTARTS_EACH, _LEAST_BUDGET = 20_000, 5, 3
Results = dict[str, list[BudgetedRun]]  # for each method, an attempt from each seed


def build_page(
    dataset: LessonData = XOR, *, eta: float | None = None, hidden: int = 2, seed: int = 0,
    weights: Array | None = None, epochs: int | None = None, seeds: int | None = None,
    restarts: int = _RESTARTS_EACH, temperature: float | None = None,
) -> Page:  # fmt: skip
    seeds = seeds or (40 if dataset is XOR else 20)
    budget = dataset.epochs(epochs, _DEFAULT_EPOCHS, hidden, runs=6 * seeds)
    if budget < max(restarts, _LEAST_BUDGET):
        raise MelonError(tr(
            "To share them among {starts}, or with a search, {epochs} must be at least {least}.",
            starts=counted(restarts, "start"), epochs=option("epochs"),
            least=max(restarts, _LEAST_BUDGET),
        ))  # fmt: skip
    rate = sgd_rate = eta or 2.0
    sizes, target, floor, choices = dataset.sizes(hidden), TARGET_ERROR, 0.0, []
    if dataset is not XOR:  # trials as long as one restart, so that its share is enough
        length = dataset.epochs(None, _DEFAULT_EPOCHS, hidden, runs=120 * _RESTARTS_EACH)
        trials = TrialRuns(dataset, hidden, "accumulated", length)
        target, floor, choices = trials.target, trials.floor, [trials.describe_target()]
        rate = eta or trials.best_rate
        sgd_rate = eta or TrialRuns(dataset, hidden, "standard", length).best_rate
        choices += [] if eta else [tr("They also chose the rates below.")]
    # Annealing holds E about T/2 above the floor for each parameter: keep the target in reach.
    room = max(target - floor, 0.01 * dataset.baseline)
    temperature = temperature or float(f"{4 * room / count_parameters(sizes):.1g}")
    search, descent = split_budget(budget), {"mode": "accumulated", "eta": rate}
    methods: dict[str, dict[str, Any]] = {
        _PLAIN: descent,
        _RESTARTS: descent,
        _ANNEALING: descent | {"temperature": temperature},
        _SGD: {"mode": "standard", "eta": sgd_rate, "shuffle": True},
        _GA: descent | search | {"start": "ga"},
        _PSO: descent | search | {"start": "pso"},
    }
    checkpoints = np.unique(
        (budget * np.linspace(0, 1, MOST_FRAMES) ** 2).round().clip(1).astype(int)
    )
    planned = []
    for stream in range(seeds):
        random = np.random.default_rng([seed, stream])
        draws = random.uniform(*SPAN, (restarts, count_parameters(sizes)))
        starts = [Weights.from_flat(sizes, draw) for draw in draws]
        if weights is not None:
            starts[0] = Weights.from_flat(sizes, weights)
        shared = {"target_error": target, "random_state": int(random.integers(2**31))}
        for name, settings in methods.items():
            own = starts if name == _RESTARTS else starts[:1]
            planned.append(partial(BudgetedRun, dataset, own, checkpoints, **shared, **settings))
    attempts = side_by_side(planned)
    results = {name: attempts[at :: len(methods)] for at, name in enumerate(methods)}

    origin = tr("weights in ({low}, {high})", low=num(SPAN[0]), high=num(SPAN[1]))
    rules = tr(
        "A {shape} network starts from {origin}, on each of {seeds}. Every method gets the same "
        "start and the same allowance: {budget} of the whole table. It solves a seed if it brings "
        "E below {target}, and is always judged by the best weights that it has met.",
        shape=dataset.shape(hidden), origin=origin if weights is None else tr("the weights given"),
        seeds=counted(seeds, "seed"), budget=counted(budget, "evaluation"), target=num(target),
    )  # fmt: skip
    ways = _method_list(methods, restarts, len(dataset.X))
    race: list[Block] = [_player(results, checkpoints, target), _table(results)]
    sections = [
        *dataset.introduction(),
        Section(
            tr("Six methods on {table}", table=dataset.title), [prose([rules, *choices]), ways]
        ),
        _worst_start(dataset, results),
        Section(tr("All the starts"), [*race, _stalls(results, checkpoints), _verdict(results)]),
    ]
    lead = tr(
        "Gradient descent only goes downhill, so it can settle in a hollow, or crawl along a "
        "plateau, well above the lowest error. There are ways out, and none is certain."
    )
    return Page(tr("Local minima"), lead, sections, "局部极小")


def _method_list(methods: dict[str, dict[str, Any]], restarts: int, m: int) -> Points:
    eta = num(methods[_PLAIN]["eta"])
    return Points([
        tr("Plain descent follows the mean gradient, with η = {eta}.", eta=eta),
        tr("Restarts split the allowance among {starts}.", starts=counted(restarts, "start")),
        tr(
            "Annealing adds noise, and accepts a rise of ΔE with probability exp(−ΔE/T), as T "
            "falls from {heat} to half that.", heat=num(methods[_ANNEALING]["temperature"]),
        ),
        tr(
            "SGD follows one row's gradient at a time, in a random order and with η = {eta}, so "
            "it gets {m:,} steps out of each evaluation.", eta=num(methods[_SGD]["eta"]), m=m,
        ),
        tr(
            "A genetic algorithm (GA) breeds {population} networks, and a particle swarm (PSO) "
            "steers as many towards the best seen. Scoring one is an evaluation. The search stops "
            "at generation {generations}, and plain descent spends the other {max_epochs:,} "
            "evaluations on its best network.", **methods[_GA],
        ),
    ])  # fmt: skip


def _player(results: Results, checkpoints: Array, target: float) -> Player:
    lowest = {tr(name): np.array([one.lowest for one in all_]) for name, all_ in results.items()}
    solved = {name: (errors < target).sum(axis=0) for name, errors in lowest.items()}
    frames = []
    for frame, checkpoint in enumerate(checkpoints.tolist()):
        heading = ntr("After {count:,} evaluation", "After {count:,} evaluations", checkpoint)
        counts = " · ".join(f"{name} {count[frame]}" for name, count in solved.items())
        frames.append(Frame(heading, [tr("Solved: {counts}", counts=counts)]))
    ax, seeds = new_axes(4.6, 3.7), len(results[_PLAIN])
    for at, (name, count) in enumerate(solved.items()):
        ax.plot(checkpoints, count, label=name, ls="--" if at % 2 else "-")  # lines often coincide
    ax.set(title=tr("Seeds solved, of {seeds}", seeds=seeds), xlabel=tr("evaluations"))
    ax.set_ylim(-0.02 * seeds, 1.03 * seeds)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.grid(axis="y")
    ax.figure.legend(loc="outside lower center", ncols=3, columnspacing=1)
    add_cursor(ax, checkpoints.tolist())
    return Player(
        frames, [_strip_plot(lowest, target), plot(ax, tr("Seeds solved, by evaluations"))]
    )


def _strip_plot(lowest: dict[str, Array], target: float) -> Plot:
    ax, title = new_axes(4.6, 3.7), tr("Each seed's lowest error yet")
    for at, errors in enumerate(lowest.values()):
        across = at + np.linspace(-0.3, 0.3, len(errors) + 2)[1:-1]
        for frame, column in enumerate(errors.T):
            dots = ax.plot(column, across, "o", color=SERIES[at], ms=4, mew=0, alpha=0.75)
            during(frame, frame, dots)
    ax.axvline(target, color=MUTED, lw=0.9, ls="--")
    worst = max(2 * target, *(errors[:, -1].max() for errors in lowest.values()))
    ax.set(title=title, xlabel="E", xlim=(0, 1.5 * worst), ylim=(len(lowest) - 0.5, -0.5))
    ax.set_yticks(range(len(lowest)), list(lowest))
    return plot(ax, title, tr("Dots come from the right, and stop once past the dashed target."))


def _table(results: Results) -> Grid:
    rows = []
    for name, attempts in results.items():
        errors = [one.lowest[-1] for one in attempts]
        spent = [one.spent for one in attempts if one.is_solved]
        rows.append([
            tr(name), share(len(spent), len(attempts)), fixed(float(np.median(errors))),
            fixed(max(errors)), f"{np.median(spent):,.0f}" if spent else "–",
        ])  # fmt: skip
    head = [tr("method"), tr("solved"), tr("median E"), tr("worst E")]
    return Grid([*head, tr("median evaluations to solve")], rows, (0,))


def _stalls(results: Results, checkpoints: Array) -> Finding:
    """Say whether plain descent was trapped, only slow, or oscillating at too high a rate."""
    halfway = np.searchsorted(checkpoints, checkpoints[-1] / 2, side="right") - 1
    short = [one for one in results[_PLAIN] if not one.is_solved]
    if not short:
        return Finding(tr("Plain descent solved every seed, so no minimum trapped it here."))
    steady = [one for one in short if not one.oscillates]
    stalled = sum(one.lowest[-1] > 0.99 * one.lowest[halfway] for one in steady)
    causes = {
        mark("On {count} it had stalled: E fell by under 1% in the run's second half."): stalled,
        mark("On {count} it was only slow: E was still falling."): len(steady) - stalled,
        mark(
            "On {count}, E kept jumping up and down: the rate is too high to tell whether a "
            "minimum would trap it."
        ): len(short) - len(steady),
    }
    opening = mark("Plain descent fell short on {short} of {seeds} seeds.")
    sentences = [tr(opening, short=len(short), seeds=len(results[_PLAIN]))]
    sentences += [tr(cause, count=count) for cause, count in causes.items() if count]
    return Finding(prose(sentences))


def _verdict(results: Results) -> Finding:
    solved = {name: sum(one.is_solved for one in all_) for name, all_ in results.items()}
    if not any(solved.values()):
        errors = {name: np.median([o.lowest[-1] for o in all_]) for name, all_ in results.items()}
        best = min(errors, key=lambda name: float(errors[name]))
        return Finding(tr(
            "No method reached the target. {name} came nearest, with a median E of {error}.",
            name=tr(best), error=fixed(float(errors[best])),
        ))  # fmt: skip
    ranked = sorted(solved, key=lambda name: -solved[name])
    ranking = tr(
        "Seeds solved, most first: {ranked}.",
        ranked=commas(
            tr("{words} ({detail})", words=tr(name), detail=solved[name]) for name in ranked
        ),
    )
    if max(solved[_GA], solved[_PSO]) > solved[_RESTARTS]:
        searches = tr("At the same cost, a searched start solved more than restarts did.")
    else:
        searches = tr("At the same cost, neither searched start solved more than restarts did.")
    return Finding(prose([ranking, searches, tr("A gap of a few seeds may be chance.")]))


def _worst_start(dataset: LessonData, results: Results) -> Section:
    worst = int(np.argmax([one.lowest[-1] for one in results[_PLAIN]]))
    ends = {tr(name): attempts[worst].weights for name, attempts in results.items()}
    plots = [boundary_plot(dataset, [end], name, small=True) for name, end in ends.items()]
    rows = [[name, fixed(dataset.error(end)), *dataset.right(end)] for name, end in ends.items()]
    words = tr("What each method made of the start on which plain descent did worst.")
    words = prose([words, describe_slice(dataset)])
    grid = Grid([tr("method"), "E", tr("rows right")][: len(rows[0])], rows, (0,))
    return Section(tr("The hardest start"), [words, Gallery(plots, "small"), grid])
