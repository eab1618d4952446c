"""The lesson on the perceptron's rule."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from melonnet.arrays import Array
from melonnet.engine.solvers.perceptron import MOST_TRACED
from melonnet.errors import MelonError
from melonnet.estimators.perceptron import Perceptron
from melonnet.lessons.dataset import AND, XOR, LessonData
from melonnet.lessons.drawing.frames import during
from melonnet.lessons.drawing.plane import DecisionPlot
from melonnet.lessons.notation import counted, factor, num, sum_of_products, vector
from melonnet.lessons.run import check_seed_is_used
from melonnet.lessons.topics.xor_proof import is_xor, xor_proof
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Block, Finding, Frame, Grid, Page, Player, Section
from melonnet.text import listed, prose, quoted
from melonnet.textbook import Neuron

_MOST_LISTED, _MOST_STEPS, _EPOCHS_IF_UNSOLVED = 40, 120, 1000
_MOST_IN_A_CELL = 4  # inputs; more are listed in a table of their own
_AS_IN_THE_BOOK = mark(
    "η = {eta}, and a net input of exactly zero gives ŷ = 1, as the book's sgn(0) = 1 does."
)
_UNLIKE_THE_BOOK = mark(
    "η = {eta}, and a net input of exactly zero gives ŷ = 0. The book has sgn(0) = 1 instead; "
    "to follow it, run with {option}."
)


def build_page(
    dataset: LessonData | None = None, *, eta: float = 0.5, weights: Array | None = None,
    seed: int | None = None, at_zero: int = 0, epochs: int | None = None,
) -> Page:  # fmt: skip
    if dataset and not dataset.classes:
        raise MelonError(
            tr(
                "This lesson needs two classes, but {name} holds quantities.",
                name=quoted(dataset.target),
            )
        )
    if dataset and len(dataset.classes) > 2:
        raise MelonError(tr(
            "This lesson needs two classes, but the target holds {classes}. Name one with "
            "{positive}, to set it against the rest.",
            classes=listed(dataset.classes), positive=option("positive"),
        ))  # fmt: skip
    check_seed_is_used(dataset or AND, seed, weights)
    m, d = (dataset or AND).X.shape
    if weights is None:
        random = np.random.default_rng(seed)
        weights = np.zeros(d + 1) if seed is None else random.uniform(-1, 1, d + 1).round(1)
    if weights.shape != (d + 1,):
        raise MelonError(tr(
            "{weights} needs {count} numbers: a weight for each input, then θ.",
            weights=option("weights"), count=d + 1,
        ))  # fmt: skip
    most = MOST_TRACED // (4 * m * (d + 4))
    if epochs and epochs > most:
        raise MelonError(tr(
            "Every row visited is kept, so here {epochs} can be at most {most:,}.",
            epochs=option("epochs"), most=most,
        ))  # fmt: skip
    sections = dataset.introduction() if dataset else []
    for task in [dataset] if dataset else [AND, XOR]:
        model = Perceptron(eta, at_zero=at_zero, init=weights)
        sections.append(_PerceptronRun(task, model, seed or 0, epochs, most).section())
    lead = tr(
        "Show a neuron one row at a time. When it is wrong, move its line towards the right "
        "answer: w ← w + η(y − ŷ)x and θ ← θ − η(y − ŷ). Stop after an epoch with no mistake."
    )
    return Page(tr("The perceptron"), lead, sections, "感知机")


class _PerceptronRun:
    def __init__(
        self, dataset: LessonData, model: Perceptron, seed: int, epochs: int | None, most: int
    ) -> None:
        """Train for `epochs`, or else for as many as it takes, if `most` are enough."""
        self.dataset, self.model, self.most = dataset, model, most
        self.order = np.arange(len(dataset.X))
        if dataset.is_shuffled:  # once, so that a cycle can still be told by its weights
            np.random.default_rng(seed).shuffle(self.order)
        self._fit(max_iter=most)
        self.needed = model.n_iter_ if model.converged_ else None
        self._fit(max_iter=epochs or self.needed or min(_EPOCHS_IF_UNSOLVED, most), trace=True)
        assert model.trace_ is not None
        self.trace = model.trace_.assign(row=self.order[model.trace_.row])
        # Visit i finds the weights, which end with θ, in row i and leaves them in row i + 1.
        self.weights = np.vstack([np.asarray(model.init), self.trace.loc[:, "w1":"theta"]])
        self.kept = np.append(model.coef_, model.threshold_)
        self.wrong = model.predict(dataset.X) != dataset.Y[:, 0]
        self.cycle = self._find_cycle()

    def _fit(self, **settings: int) -> None:
        rows = self.dataset.subset(self.order)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model.set_params(**settings).fit(rows.X, rows.Y[:, 0])

    def section(self) -> Section:
        model, dataset = self.model, self.dataset
        shown = self.trace[: (self.cycle[1] - 1) * len(dataset.X)] if self.cycle else self.trace
        visits = np.flatnonzero((shown.y != shown.prediction) | (len(shown) <= _MOST_LISTED))
        opening = _AS_IN_THE_BOOK if model.at_zero else _UNLIKE_THE_BOOK
        words = [tr(opening, eta=num(model.eta0), option=option("at_zero", 1))]
        if not self.weights[0].any():
            words.append(tr("From a start of zeros, another η would only scale the weights."))
        if dataset.is_shuffled:
            words.append(tr("The rows are mixed into a random order, which every epoch follows."))
        if not model.converged_:
            words.append(
                tr("The run is cut off after {epochs}.", epochs=counted(model.n_iter_, "epoch"))
            )
        if len(visits) > _MOST_STEPS:
            words.append(tr("The steps are each update at first, and then a sample."))
        elif len(visits) == len(shown):
            words.append(tr("The steps are every row visited."))
        else:
            words.append(tr("The steps are each update."))
        table = self._table(visits[:_MOST_LISTED])
        if len(visits) < len(shown):
            table = table._replace(footnote=tr(
                "The table has the first {updates} of {all:,}; rows that were already right are "
                "left out.", updates=counted(len(table.rows), "update"), all=model.n_updates_,
            ))  # fmt: skip
        blocks: list[Block] = [prose(words), self._player(_visits_shown(visits)), table]
        if len(dataset.inputs) > _MOST_IN_A_CELL:
            rows = [*zip([*dataset.inputs, "θ"], map(num, self.kept), strict=True)]
            blocks.append(Grid([tr("input"), tr("weight kept")], rows, (0,), open_rows=40))
        if is_xor(dataset):
            blocks += xor_proof(bool(model.at_zero))
        title = tr("Learning {table}", table=dataset.title)
        return Section(title, [*blocks, Finding(self._conclusion())])

    def _find_cycle(self) -> tuple[int, int] | None:
        """Return the first two epochs that start from the same weights, if there are any."""
        seen: dict[tuple[float, ...], int] = {}
        starts = () if self.model.converged_ else self.weights[:: len(self.dataset.X)]
        for epoch, start in enumerate(starts, 1):
            key = tuple(np.round(start / self.model.eta0, 9))
            if seen.setdefault(key, epoch) != epoch:
                return seen[key], epoch
        return None

    def _player(self, visits: Array) -> Player:
        plane, at_zero = DecisionPlot(self.dataset), bool(self.model.at_zero)
        X, y = self.dataset.X, self.dataset.Y[:, 0]
        frames = [Frame(tr("The start"), [_described(self.weights[0])])]
        for frame, at in enumerate([0, *(visits + 1)]):
            w, theta = self.weights[at, :-1], self.weights[at, -1]
            during(frame, frame, plane.divide(w, theta, at_zero))
            if plane.is_slice:
                wrong = Neuron(w, theta, at_zero=at_zero)(X) != y
                during(frame, frame, plane.ring_mistakes(wrong))
            if frame:
                during(frame, frame, plane.point_out(self.trace.row[at - 1]))
                frames.append(self._frame(at - 1))
        last, kept = len(frames), self.kept
        during(last, last, plane.divide(kept[:-1], kept[-1], at_zero))
        during(last, last, plane.ring_mistakes(self.wrong))
        heading = tr("The end") if self.model.converged_ else tr("The best weights seen")
        frames.append(Frame(heading, [_described(kept), self._score()]))
        caption = tr(
            "The neuron fires on the green side. A blue square marks the row just visited, and the "
            "line is drawn after any update."
        )
        if self.wrong.any() and not plane.is_slice:
            caption = prose([caption, tr("At the last step, rings mark the rows that are wrong.")])
        return Player(frames, [plane.finish(caption)], seconds=0.9 if len(frames) < 40 else 0.3)

    def _frame(self, at: int) -> Frame:
        epoch, row, y, net, y_hat = self._visit(at)
        x, before, after = self.dataset.X[row], self.weights[at], self.weights[at + 1]
        lines = [
            tr("x = {x} and y = {y}", x=vector(x), y=y),
            f"w·x − θ = {sum_of_products(before[:-1], x)} − {factor(before[-1])} = {num(net)}",
        ]
        place = {"epoch": epoch, "row": self.dataset.row_numbers[row]}
        if y == y_hat:
            lines += [tr("ŷ = {y}, so nothing changes.", y=y_hat), _described(after)]
            return Frame(tr("Epoch {epoch:,}, row {row:,}: right", **place), lines)
        step = f"{num(self.model.eta0)} × ({y} − {y_hat})"
        lines += [
            tr("ŷ = {y}, so the weights move.", y=y_hat),
            f"w ← {vector(before[:-1])} + {step} × {vector(x)} = {vector(after[:-1])}",
            f"θ ← {num(before[-1])} − {step} = {num(after[-1])}",
        ]
        return Frame(tr("Epoch {epoch:,}, row {row:,}: wrong", **place), lines)

    def _visit(self, at: int) -> tuple[int, int, int, float, int]:
        epoch, row, y, net, y_hat = self.trace.loc[at, "epoch":"prediction"]
        return int(epoch), int(row), int(y), float(net), int(y_hat)

    def _table(self, visits: Array) -> Grid:
        rows, wrong = [], []
        for line, at in enumerate(visits):
            epoch, row, y, net, y_hat = self._visit(at)
            x, after = self.dataset.X[row], self.weights[at + 1]
            numbers = [vector(x), str(y), num(net), str(y_hat), vector(after[:-1])]
            rows.append([str(epoch), str(self.dataset.row_numbers[row]), *numbers, num(after[-1])])
            wrong += [line] * (y != y_hat)
        head = [tr("epoch"), tr("row"), "x", "y", "w·x − θ", "ŷ", tr("w after"), tr("θ after")]
        if len(self.dataset.inputs) > _MOST_IN_A_CELL:
            head, *rows = ([*cells[:2], *cells[3:6], cells[7]] for cells in [head, *rows])
        return Grid(head, rows, marked=wrong if len(wrong) < len(rows) else ())

    def _score(self) -> str:
        sentence = mark("The best weights seen get {right:,} of {rows:,} rows right.")
        if self.model.converged_:
            sentence = mark("These get {right:,} of {rows:,} rows right.")
        return tr(sentence, right=(~self.wrong).sum(), rows=len(self.wrong))

    def _verdict(self) -> str:
        """Say whether a run that ended with mistakes could have ended without."""
        if self.needed:
            advice = option("epochs", self.needed)
            return tr("Run again with {epochs}: it then makes none.", epochs=advice)
        if is_xor(self.dataset):
            return tr("As the four inequalities show, no line separates the classes.")
        if self.model.separable_ is None:
            return tr("The table is too large to tell quickly whether any line would do.")
        if self.model.separable_:
            return tr(
                "A linear program finds a line that separates the classes, but the rule needs "
                "more than the {epochs} that a lesson can keep.",
                epochs=counted(self.most, "epoch"),
            )  # fmt: skip
        return tr("A linear program confirms that no line separates the classes.")

    def _conclusion(self) -> str:
        model, dataset = self.model, self.dataset
        if model.converged_:
            return tr(
                "Epoch {epoch:,} had no mistake. After {updates}, {weights}.", epoch=model.n_iter_,
                updates=counted(model.n_updates_, "update"), weights=_described(self.weights[-1]),
            )  # fmt: skip
        course = tr("Epoch {epoch:,} still had mistakes.", epoch=model.n_iter_)
        if self.cycle:
            first, again = self.cycle
            start = _described(self.weights[(first - 1) * len(dataset.X)])
            course = tr(
                "Epochs {first} and {again} both start at {start}, so it cycles for ever.",
                first=first, again=again, start=start,
            )  # fmt: skip
        return prose([course, self._verdict(), self._score()])


def _described(weights: Array) -> str:
    return tr("w = {w} and θ = {theta}", w=vector(weights[:-1]), theta=num(weights[-1]))


def _visits_shown(visits: Array) -> Array:
    """Return the first visits, which the table also lists, and an even sample of the rest."""
    if len(visits) <= _MOST_STEPS:
        return visits
    later = np.linspace(_MOST_LISTED, len(visits) - 1, _MOST_STEPS - _MOST_LISTED).astype(int)
    return np.concatenate([visits[:_MOST_LISTED], visits[later]])
