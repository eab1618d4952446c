"""The lesson on standard and accumulated BP."""

from melonnet.arrays import Array
from melonnet.lessons.dataset import XOR, LessonData
from melonnet.lessons.drawing.curves import draw_target, error_curves
from melonnet.lessons.drawing.frames import add_cursor, epoch_frame, plot
from melonnet.lessons.drawing.plane import boundary_plot
from melonnet.lessons.notation import counted, fixed, num
from melonnet.lessons.run import (
    TARGET_ERROR,
    VISIBLE,
    RecordedRun,
    check_seed_is_used,
    frame_epochs,
    starting_weights,
)
from melonnet.lessons.tuning import MOST_ERROR_IF_LEARNED, TrialRuns
from melonnet.messages import mark, tr
from melonnet.pages.blocks import Block, Finding, Grid, Page, Player, Plot, Section
from melonnet.pages.diagrams import use_log_scale
from melonnet.text import prose

_MODES = {"standard": mark("Standard BP"), "accumulated": mark("Accumulated BP")}
RunsByMode = dict[str, RecordedRun]  # by the mode's title


def build_page(
    dataset: LessonData = XOR, *, eta: float | None = None, hidden: int = 4,
    seed: int | None = None, weights: Array | None = None, epochs: int | None = None,
) -> Page:  # fmt: skip
    check_seed_is_used(dataset, seed, weights)
    start = starting_weights(dataset, hidden, seed or 0, weights)
    epochs = dataset.epochs(epochs, 20_000, hidden, runs=2)
    rates, target, choices = [eta or 1.0] * 2, TARGET_ERROR, []
    if dataset is not XOR:
        trials = [TrialRuns(dataset, hidden, mode) for mode in _MODES]
        weaker = max(trials, key=lambda each: each.floor)  # so that both can finish
        rates, target = [eta or each.best_rate for each in trials], weaker.target
        choices = [
            dataset.describe_order(),
            weaker.describe_target(),
            tr("That was by the mode that did less well."),
        ]
        choices += [] if eta else [tr("For a fair race, each has the rate that did best for it.")]
    runs = {
        tr(title): RecordedRun(
            start, dataset, mode=mode, eta=rate, max_epochs=epochs, target_error=target,
            shuffle=dataset.is_shuffled and mode == "standard", random_state=seed or 0,
        )
        for (mode, title), rate in zip(_MODES.items(), rates, strict=True)
    }  # fmt: skip
    words = tr(
        "Two copies of a {shape} network start from the same weights, and have {epochs} to bring "
        "E below {target}. In an epoch, both read all {m:,} rows. Standard BP updates {m:,} times, "
        "with η = {standard}. Accumulated BP updates once, on the mean gradient, with "
        "η = {accumulated}.",
        shape=dataset.shape(hidden), epochs=counted(epochs, "epoch"), target=num(target),
        m=len(dataset.X), standard=num(rates[0]), accumulated=num(rates[1]),
    )  # fmt: skip
    lead = tr(
        "Standard BP moves the weights after every row. Accumulated BP reads all the rows, and "
        "then moves once. Which is quicker depends on what you count."
    )
    finish = max(target, *(run.history.train.min() for run in runs.values()))
    blocks: list[Block] = [words, prose(choices)] if choices else [words]
    blocks += [_player(dataset, runs, finish), _table(runs)]
    blocks += [Finding(prose(run.describe_end(name) for name, run in runs.items()))]
    race = Section(
        tr("Both ways on {table}", table=dataset.title), [*blocks, _verdict(runs, finish)]
    )
    sections = [*dataset.introduction(), race]
    return Page(tr("Standard and accumulated BP"), lead, sections, "标准 BP 与累积 BP")


def _updates(run: RecordedRun, epochs: int = 1) -> int:
    return min(epochs, run.epochs) * (len(run.dataset.X) if run.network.mode == "standard" else 1)


def _first_epoch_below(run: RecordedRun, finish: float) -> int:
    """Return the first epoch that ended with an error of at most `finish`."""
    return int((run.history.train <= finish).argmax()) + 1


def _player(dataset: LessonData, runs: RunsByMode, finish: float) -> Player:
    epochs = frame_epochs(max(run.epochs for run in runs.values()), power=3)

    def line(name: str, run: RecordedRun, epoch: int) -> str:
        return tr(
            "{mode}, after {updates}: {score}", mode=name,
            updates=counted(_updates(run, epoch), "update"),
            score=dataset.describe_fit(run.at(epoch)),
        )  # fmt: skip

    frames = [epoch_frame(e, [line(*each, e) for each in runs.items()]) for e in epochs]
    planes = [boundary_plot(dataset, [*map(run.at, epochs)], name) for name, run in runs.items()]
    curves = [_curves(runs, epochs, finish, by_update=each) for each in (False, True)]
    return Player(frames, [*planes, *curves])


def _curves(runs: RunsByMode, epochs: list[int], finish: float, *, by_update: bool) -> Plot:
    stride = {name: _updates(run) if by_update else 1 for name, run in runs.items()}
    curves = {name: (run.history.train, stride[name]) for name, run in runs.items()}
    ax = error_curves(
        curves, (4.6, 3.1), {name: _first_epoch_below(runs[name], finish) for name in runs}
    )
    draw_target(ax, finish)
    use_log_scale(ax, "x")
    title, unit = (tr("By update"), tr("update")) if by_update else (tr("By epoch"), tr("epoch"))
    ax.set(title=title, xlabel=unit, ylabel="E")
    legend = ax.figure.legend(loc="outside lower center", ncols=2, markerscale=0)
    for line, (name, run) in zip(legend.get_lines(), runs.items(), strict=True):
        add_cursor(ax, [min(e, run.epochs) * stride[name] for e in epochs], line.get_color())
    description = tr("The error by update") if by_update else tr("The error by epoch")
    return plot(ax, description, tr("The dot further left crossed the dashed line first."))


def _table(runs: RunsByMode) -> Grid:
    rows, ends = [], []
    for name, run in runs.items():
        for epoch in [*(e for e in (0, 1, 10, 100, 1_000, 10_000) if e < run.epochs), run.epochs]:
            counts = f"{epoch:,}", f"{_updates(run, epoch):,}"
            scores = fixed(run.dataset.error(run.at(epoch))), *run.dataset.right(run.at(epoch))
            rows.append(["" if epoch else name, *counts, *scores])
        ends.append(len(rows) - 1)
    head = [tr("mode"), tr("epochs"), tr("updates"), "E", tr("rows right")]
    return Grid(head[: len(rows[0])], rows, (0,), ends)


def _verdict(runs: RunsByMode, finish: float) -> Finding:
    epochs = {name: _first_epoch_below(run, finish) for name, run in runs.items()}
    updates = {name: _updates(run, epochs[name]) for name, run in runs.items()}
    sentences = []
    if not all(run.network.converged_ for run in runs.values()):
        line = tr(
            "So the race is to E = {error}, the lowest that both reached.", error=fixed(finish)
        )
        sentences.append(line)
    for counts, won, tied in (
        (
            epochs,
            mark("{winner} won on epochs, by {few:,} to {many:,}."),
            tr("They tied on epochs."),
        ),
        (
            updates,
            mark("{winner} won on updates, by {few:,} to {many:,}."),
            tr("They tied on updates."),
        ),
    ):
        (few, winner), (many, _) = sorted((count, name) for name, count in counts.items())
        sentences.append(tr(won, winner=winner, few=few, many=many) if few < many else tied)
    baseline = next(iter(runs.values())).dataset.baseline
    if finish > MOST_ERROR_IF_LEARNED * baseline:
        sentence = mark("That means little, since giving every row one answer makes E = {error}.")
        sentences.append(tr(sentence, error=fixed(baseline)))
    for name, run in runs.items():
        if run.history.train[-1] - finish > VISIBLE * baseline:
            sentence = mark("{mode} did not stay that low, so its rate is too high to tell.")
            sentences.append(tr(sentence, mode=name))
    return Finding(prose(sentences))
