"""The lesson on back-propagation: one step by hand, then the whole run."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from melonnet.arrays import Array
from melonnet.errors import MelonError
from melonnet.lessons.dataset import HAND_ROWS, XOR, LessonData
from melonnet.lessons.drawing.curves import draw_target, error_curves
from melonnet.lessons.drawing.frames import add_cursor, during, epoch_frame, plot
from melonnet.lessons.drawing.plane import DecisionPlot, boundary_plot
from melonnet.lessons.notation import counted, num, sym, vector
from melonnet.lessons.run import (
    TARGET_ERROR,
    RecordedRun,
    check_seed_is_used,
    frame_epochs,
    starting_weights,
)
from melonnet.lessons.topics.worked_step import error_after, step_player, weight_tables
from melonnet.lessons.tuning import TrialRuns
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Block, Finding, Grid, Page, Player, Plot, Section
from melonnet.text import commas, prose
from melonnet.textbook import BPNetwork, Weights
from melonnet.textbook.step import forward

_ETA, _SEED, _HIDDEN, _DEFAULT_EPOCHS = 0.5, 1, 4, 20_000
_MOST_THUMBNAILS = 4


def build_page(
    dataset: LessonData = XOR, *, eta: float | None = None, hidden: int | None = None,
    seed: int | None = None, weights: Array | None = None, row: int | None = None,
    epochs: int | None = None,
) -> Page:  # fmt: skip
    check_seed_is_used(dataset, seed, weights)
    # XOR's first row is all zeros, and would move no v.
    position = _find_row(dataset, row) if row else 1 if dataset is XOR else 0
    hidden = hidden or default_hidden(dataset)
    setup = _Setup(dataset, hidden, _SEED if seed is None else seed, weights, eta, epochs)
    run = setup.train()
    lead = tr(
        "Send a row forward to get an answer. Send its error back, to give every weight its share "
        "of the blame. Move each a little, and repeat."
    )
    sections = [*dataset.introduction(), _one_step(run, position), _learning(setup, run)]
    return Page(tr("Back-propagation"), lead, sections, "误差逆传播")


def default_hidden(dataset: LessonData) -> int:
    return 2 if dataset is XOR else _HIDDEN


def _find_row(dataset: LessonData, row: int) -> int:
    """Return the position in X of the row with this number."""
    numbers = dataset.row_numbers.tolist()
    if row in numbers:
        return int(numbers.index(row))
    sentence = mark("Row {row:,} has no target, so it was left out. Choose another with {option}.")
    if row > numbers[-1]:
        sentence = mark("There is no row {row:,} to learn from: {option} can be at most {last:,}.")
    raise MelonError(tr(sentence, row=row, last=numbers[-1], option=option("row")))


@dataclass(frozen=True, eq=False)
class _Setup:
    """The learner's settings. None leaves a setting for the lesson to choose."""

    dataset: LessonData
    hidden: int
    seed: int
    weights: Array | None
    eta: float | None
    epochs: int | None
    tried: dict[int, TrialRuns] = field(
        default_factory=dict
    )  # by hidden units; alternatives share it

    @property
    def trials(self) -> TrialRuns | None:
        if self.dataset is not XOR and self.hidden not in self.tried:
            self.tried[self.hidden] = TrialRuns(self.dataset, self.hidden, "standard")
        return self.tried.get(self.hidden)

    def train(self) -> RecordedRun:
        dataset = self.dataset
        start = starting_weights(dataset, self.hidden, self.seed, self.weights)
        epochs = dataset.epochs(self.epochs, _DEFAULT_EPOCHS, self.hidden, runs=2)
        trials = self.trials
        eta, target = (trials.rate_near(_ETA), trials.target) if trials else (_ETA, TARGET_ERROR)
        return RecordedRun(
            start, dataset, eta=self.eta or eta, max_epochs=epochs, target_error=target,
            shuffle=dataset.is_shuffled, random_state=self.seed,
        )  # fmt: skip

    def advice(self) -> str:
        """Try changes of settings, and advise the first that reaches the target."""
        for other in self._alternatives():
            if not (run := other.train()).network.converged_:
                continue
            changes = {
                name: value
                for name, value in vars(other).items()
                if value is not getattr(self, name)
            }
            added = [option(name, value) for name, value in changes.items() if value is not None]
            dropped = [option(name) for name, value in changes.items() if value is None]
            sentence = mark("Run again with {added}: it then gets there in {epochs}.")
            if dropped:
                sentence = mark("Run again without {dropped}: it then gets there in {epochs}.")
            if added and dropped:
                sentence = mark(
                    "Run again with {added} and without {dropped}: it then gets there in {epochs}."
                )
            epochs = counted(run.epochs, "epoch")
            return tr(sentence, added=commas(added), dropped=commas(dropped), epochs=epochs)
        return tr("The lesson tried other starts, and they did not reach it either.")

    def _alternatives(self) -> Iterator["_Setup"]:
        """Yield changed settings, each of which keeps the changes of the one before."""
        other = self
        if self.epochs and self.epochs < _DEFAULT_EPOCHS:
            yield (other := replace(other, epochs=None))
        if self.eta:
            yield (other := replace(other, eta=None))
        for seed in [seed for seed in range(4) if seed != self.seed][:3]:
            yield (other := replace(other, seed=seed, weights=None))
        if self.hidden < _HIDDEN:
            yield replace(other, hidden=_HIDDEN, epochs=None)


def _one_step(run: RecordedRun, position: int) -> Section:
    dataset, eta = run.dataset, run.network.eta
    x, y = dataset.X[position], dataset.Y[position]
    step = BPNetwork(init=run.at(0), eta=eta).step(x, y)
    words = tr(
        "A {shape} network of sigmoid units meets row {row:,} of {table}, with η = {eta}. Every "
        "error term is worked out before any weight moves. Numbers are rounded only for display.",
        shape=dataset.shape(len(step.b)), row=dataset.row_numbers[position], table=dataset.title,
        eta=num(eta),
    )  # fmt: skip
    after = error_after(step, x, y)
    change = mark("In one step, this row's error rose from {old} to {new}.")
    if num(after) == num(step.error):
        change = mark("In one step, this row's error hardly changed, from {old} to {new}.")
    elif after < step.error:
        change = mark("In one step, this row's error fell from {old} to {new}.")
    finding = Finding(tr(change, old=num(step.error), new=num(after)))
    working: list[Block] = [step_player(step, x, y, eta)]
    working += [tr("The weights, before → after:"), *weight_tables(step, dataset.inputs)]
    return Section(tr("One step"), [words, *working, finding])


def _learning(setup: _Setup, run: RecordedRun) -> Section:
    dataset, epochs = run.dataset, frame_epochs(run.epochs)
    snapshots = [run.at(epoch) for epoch in epochs]
    frames = [epoch_frame(epoch, [dataset.describe_fit(run.at(epoch))]) for epoch in epochs]
    curve = error_curves({tr("training"): (run.history.train, 1)})
    draw_target(curve, run.network.target_error)
    add_cursor(curve, epochs)
    plots = [
        boundary_plot(dataset, snapshots, tr("The output ŷ")),
        plot(curve, tr("The error by epoch"), tr("The dashed line is the target.")),
    ]
    units = [_response(dataset, snapshots, h) for h in range(min(setup.hidden, _MOST_THUMBNAILS))]
    words = tr(
        "Now repeat that step from the same start, on every row, for at most {epochs}. Each hidden "
        "unit can only draw one soft line, as the small pictures show: it is on where they are "
        "green. The output layer combines them.",
        epochs=counted(run.network.max_epochs, "epoch"),
    )
    blocks: list[Block] = [words]
    if trials := setup.trials:
        choices = [dataset.describe_order(), trials.describe_target()]
        if not setup.eta:
            choices.append(tr("They also chose η = {eta}.", eta=num(run.network.eta)))
        blocks.append(prose(choices))
    finding = run.describe_end(tr("The network"))
    if not run.network.converged_:
        finding = prose([finding, setup.advice()])
    blocks += [Player(frames, plots, units), _final_table(dataset, run.end), Finding(finding)]
    return Section(tr("Learning {table}", table=dataset.title), blocks)


def _response(dataset: LessonData, snapshots: list[Weights], unit: int) -> Plot:
    plane = DecisionPlot(
        dataset, tr("Hidden unit {name}", name=sym("b", unit)), small=True, legend=False
    )
    plane.note_slice()
    for frame, weights in enumerate(snapshots):
        during(frame, frame, plane.shade(forward(weights, plane.grid)[1][1][:, unit]))
    return plane.finish()


def _final_table(dataset: LessonData, weights: Weights) -> Grid:
    m, (_, b, y_hat) = len(dataset.X), forward(weights, dataset.X)[1]
    shown = np.linspace(0, m - 1, m if m <= HAND_ROWS else 9).round().astype(int)
    columns = {"x": dataset.X} if len(dataset.inputs) <= 2 else {}
    columns |= {tr("b at the end"): b, tr("ŷ at the end"): y_hat, "y": dataset.Y}
    rows = [
        [
            str(dataset.row_numbers[at]),
            *(vector(each[at].round(4), 10) for each in columns.values()),
        ]
        for at in shown
    ]
    return Grid([tr("row"), *columns], rows)
