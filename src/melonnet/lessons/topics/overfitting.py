"""The lesson on overfitting, and on three remedies for it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.lessons.dataset import LessonData, noisy_curve
from melonnet.lessons.drawing.curves import error_curves
from melonnet.lessons.drawing.frames import add_cursor, epoch_frame, plot
from melonnet.lessons.drawing.plane import boundary_plot, describe_slice
from melonnet.lessons.notation import counted, fixed, num, share
from melonnet.lessons.run import VISIBLE, RecordedRun, frame_epochs, oscillates, starting_weights
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Block, Finding, Grid, Page, Player, Plot, Section
from melonnet.pages.diagrams import use_log_scale
from melonnet.text import commas, listed, prose
from melonnet.textbook.network import VALIDATION_FRACTION, validation_mask

_NONE, _EARLY, _L1 = mark("No remedy"), mark("Early stopping"), "L1"
_RATES = (0.5, 0.2, 0.1, 0.05, 0.02)
_OVERFITTED = mark(
    "With no remedy it overfitted. The validation error was lowest at epoch {at:,}, at "
    "{lowest}, and rose to {last}. Meanwhile the training error fell from {old} to {new}."
)
_TOO_NOISY = mark(
    "At η = {eta} the error jumps up and down, so the rate is too high to tell whether the network "
    "overfits. With no remedy, the validation error was lowest at epoch {at:,}, at {lowest}, and "
    "ended at {last}; either may be luck."
)
_NO_PROGRESS = mark(
    "With no remedy, the validation error was lowest at epoch {at:,}, at {lowest}, and rose to "
    "{last}. That isn't overfitting, because the training error made no real progress either: it "
    "went from {old} to {new}."
)
_SMALL_RISE = mark(
    "This run shows little or no overfitting. With no remedy, the validation error was lowest at "
    "epoch {at:,}, at {lowest}, and ended at {last}. The difference is small beside {baseline}, "
    "the error of giving every row one answer."
)
_NO_RISE = mark(
    "This run shows no overfitting. With no remedy, the validation error was at its lowest, "
    "{last}, when training ended."
)


def build_page(
    dataset: LessonData | None = None, *, eta: float | None = None, hidden: int = 16, seed: int = 1,
    weights: Array | None = None, epochs: int | None = None,
    patience: int = 10, l2: float = 0.0005, l1: float = 0.001,
) -> Page:  # fmt: skip
    rates = (eta,) if eta else _RATES if dataset else _RATES[:1]
    dataset = dataset or noisy_curve(seed)
    random = np.random.default_rng(seed)
    mixed = dataset.subset(
        random.permutation(len(dataset.X))
    )  # a table may be sorted by its target
    held = validation_mask(mixed.Y, VALIDATION_FRACTION, random)
    train, validation = mixed.subset(~held), mixed.subset(held)
    start = starting_weights(dataset, hidden, seed, weights)
    epochs = dataset.epochs(epochs, 10_000, hidden, runs=6)
    learn = partial(RecordedRun, start, train, validation, max_epochs=epochs, target_error=0)
    for eta in rates:  # at too high a rate the errors jump about, and their lowest is luck
        if not oscillates((plain := learn(eta=eta)).history.train, dataset.baseline):
            break
    runs = {
        _NONE: plain, _EARLY: learn(eta=eta, patience=patience),
        "L2": learn(eta=eta, l2=l2), _L1: learn(eta=eta, l1=l1),
    }  # fmt: skip
    words = tr(
        "A {shape} network learns from {rows}, mixed into a random order, by standard BP with "
        "η = {eta} for {epochs}. The other {held:,} are only for validation.",
        shape=dataset.shape(hidden), rows=counted(len(train.X), "row"), eta=num(plain.network.eta),
        epochs=counted(epochs, "epoch"), held=len(validation.X),
    )  # fmt: skip
    if eta != rates[0]:
        words = prose([words, tr("At higher rates, the error jumped about from epoch to epoch.")])
    ways = tr(
        "Four copies start from the same weights. Early stopping gives up after {patience} with "
        "no new lowest validation error, and goes back to the lowest. L2 adds {l2} × Σw² to the "
        "error, and L1 adds {l1} × Σ|w|.",
        patience=counted(patience, "epoch"), l2=num(l2), l1=num(l1),
    )  # fmt: skip
    lead = tr(
        "Given time, a network learns the noise in its rows as well as the pattern. Its training "
        "error keeps falling, while its error on rows that it hasn't seen turns back up."
    )
    ways = prose([ways, describe_slice(dataset)])
    blocks: list[Block] = [words, ways, _player(runs, validation, dataset.baseline)]
    blocks += [_table(runs, validation), _pruning(runs[_L1]), _ranking(runs, validation)]
    blocks.append(_conclusion(plain, dataset.baseline, learn))
    section = Section(tr("Four ways to train"), blocks)
    return Page(tr("Overfitting"), lead, [*dataset.introduction(), section], "过拟合")


def _player(runs: dict[str, RecordedRun], validation: LessonData, baseline: float) -> Player:
    epochs, frames = frame_epochs(runs[_NONE].epochs, power=3.5), []
    for epoch in epochs:
        errors = " · ".join(
            f"{tr(name)} {fixed(validation.error(run.at(epoch)))}" for name, run in runs.items()
        )
        frames.append(epoch_frame(epoch, [tr("Validation error: {errors}", errors=errors)]))
    planes = [
        boundary_plot(run.dataset, [run.at(epoch) for epoch in epochs], tr(name), small=True)
        for name, run in runs.items()
    ]
    # The first epochs' errors may dwarf all that follows, and can run off the top.
    held = [run.history.validation for run in runs.values()]
    top = min(max(each.max() for each in held), 2.5 * max(each[-1] for each in held))
    top = max(top, 0.4 * baseline)  # so that a rise which is called small also looks small
    curves = [_curves(name, run, epochs, top) for name, run in runs.items()]
    return Player(frames, [], [*planes, *curves])


def _curves(name: str, run: RecordedRun, epochs: list[int], top: float) -> Plot:
    curves = {tr("training"): (run.history.train, 1), tr("validation"): (run.history.validation, 1)}
    ax = error_curves(curves, (2.5, 2.7), {tr("validation"): run.history.kept_epoch})
    ax.set(title=tr(name), ylabel="E", xlim=(1, 1.5 * epochs[-1]), ylim=(0, 1.1 * top))
    ax.figure.legend(
        loc="outside lower center", ncols=2, handlelength=1, columnspacing=0.8, markerscale=0
    )
    use_log_scale(ax, "x", ticks=3)
    add_cursor(ax, [min(epoch, run.epochs) for epoch in epochs])
    description = tr("{name}: training and validation error", name=tr(name))
    return plot(ax, description, tr("A dot marks the lowest.") if name == _NONE else "")


def _table(runs: dict[str, RecordedRun], validation: LessonData) -> Grid:
    columns = []
    for name, run in runs.items():
        w = np.concatenate([layer.ravel() for layer in run.end.connections])
        epoch = run.history.kept_epoch if name == _EARLY else run.epochs
        errors = [fixed(dataset.error(run.end)) for dataset in (run.dataset, validation)]
        sizes = f"{w @ w:,.1f}", share((w == 0).sum(), len(w))
        columns.append([f"{epoch:,}", *errors, *validation.right(run.end), *sizes])
    scores = [tr("training E"), tr("validation E"), tr("validation rows right")]
    scores = scores if validation.classes else scores[:2]
    names = [tr("epoch"), *scores, "Σw²", tr("zero weights")]
    return Grid(["", *map(tr, runs)], [*zip(names, *columns, strict=True)], (0,))


def _pruning(run: RecordedRun) -> str:
    v = run.end.connections[0]
    sentence = mark("L1 cut {cut} of {units} hidden units off from every input.")
    pruning = tr(sentence, cut=(~v.any(axis=0)).sum(), units=v.shape[1])
    if unused := [name for name, row in zip(run.dataset.inputs, v, strict=True) if not row.any()]:
        pruning = prose([pruning, tr("It ignores {names} altogether.", names=listed(unused, 24))])
    return pruning


def _ranking(runs: dict[str, RecordedRun], validation: LessonData) -> Finding:
    errors = sorted((validation.error(run.end), tr(name)) for name, run in runs.items())
    return Finding(tr(
        "By validation error, best first: {ranked}. Early stopping chose its epoch on those same "
        "{rows}, which flatters it, and another seed may change the order.",
        ranked=commas(tr("{words} ({detail})", words=name, detail=fixed(e)) for e, name in errors),
        rows=counted(len(validation.X), "row"),
    ))  # fmt: skip


def _conclusion(run: RecordedRun, baseline: float, learn: Callable[..., RecordedRun]) -> Finding:
    """Say whether the run with no remedy overfitted. `learn` repeats it at another rate."""
    train, validation, at = run.history.train, run.history.validation, run.history.kept_epoch
    sentence, eta = diagnose(train, validation, baseline), run.network.eta
    errors = {"lowest": validation[at - 1], "last": validation[-1], "baseline": baseline}
    errors |= {"old": train[at - 1], "new": train[-1]}
    finding = tr(sentence, at=at, eta=num(eta), **{name: fixed(e) for name, e in errors.items()})
    advice = ""
    if sentence == _TOO_NOISY:
        lower = (learn(eta=rate) for rate in _RATES if rate < eta)
        if smooth := next((r for r in lower if not oscillates(r.history.train, baseline)), None):
            rate = option("eta", smooth.network.eta)
            advice = tr("Run again with {rate}: the curves are then smooth.", rate=rate)
    elif sentence != _OVERFITTED:
        advice = tr("The lesson's own example, at its default settings, shows the effect.")
    return Finding(prose([finding, advice]), is_warning=sentence == _TOO_NOISY)


def diagnose(train: Array, validation: Array, baseline: float) -> str:
    """Return the untranslated conclusion that is true of these errors by epoch."""
    at = int(validation.argmin())

    def is_rise(low: float, high: float) -> bool:
        return high - low > max(0.1 * min(low, baseline), VISIBLE * baseline)

    def is_progress(old: float, new: float) -> bool:
        return new < 0.95 * old

    if oscillates(train, baseline):
        # One epoch proves nothing here: compare a stretch around the lowest with the last fifth.
        reach = max(at // 4, 2)
        early, late = slice(max(at - reach, 0), at + reach + 1), slice(len(train) * 4 // 5, None)
        is_sustained = (
            early.stop <= late.start
            and is_rise(float(np.median(validation[early])), validation[late].min())
            and is_progress(min(float(np.median(train[early])), train[at]), train[late].max())
        )
        return _OVERFITTED if is_sustained else _TOO_NOISY
    if is_rise(validation[at], validation[-1]):
        return _OVERFITTED if is_progress(train[at], train[-1]) else _NO_PROGRESS
    return _NO_RISE if validation[-1] == validation[at] else _SMALL_RISE
