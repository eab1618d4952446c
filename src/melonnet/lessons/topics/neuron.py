"""The lesson on the M-P neuron."""

import numpy as np

from melonnet.arrays import Array
from melonnet.errors import MelonError
from melonnet.lessons.dataset import CORNERS, gate
from melonnet.lessons.drawing.frames import during, plot
from melonnet.lessons.drawing.plane import DecisionPlot
from melonnet.lessons.notation import factor, num, sum_of_products, vector
from melonnet.messages import mark, option, tr
from melonnet.pages.blocks import Finding, Frame, Gallery, Grid, Page, Player, Plot, Section
from melonnet.pages.svg import GREEN, PAPER, new_axes
from melonnet.textbook import Neuron

_GATES = {
    mark("AND"): Neuron([1, 1], threshold=2, at_zero=1),
    mark("OR"): Neuron([1, 1], threshold=0.5),
    mark("NOT x₁"): Neuron([-0.6, 0], threshold=-0.5),
}
_ACTIVATIONS = {
    "step": mark("step function"),
    "sign": mark("sign function"),
    "sigmoid": mark("sigmoid function"),
}
_TRUTH_TABLES = {
    (0, 0, 0, 0): mark("never fires"),
    (0, 0, 0, 1): mark("is AND"),
    (0, 1, 1, 1): mark("is OR"),
    (1, 1, 1, 0): mark("is NAND"),
    (1, 0, 0, 0): mark("is NOR"),
    (1, 1, 1, 1): mark("always fires"),
}


def build_page(*, weights: Array | None = None) -> Page:
    w = np.ones(2) if weights is None else weights
    if w.shape != (2,) or not w.any():
        raise MelonError(tr(
            "{weights} takes w₁ and w₂, such as 1,-0.5, and they can't both be zero.",
            weights=option("weights"),
        ))  # fmt: skip
    lead = tr(
        "A neuron weighs its inputs, adds them up, and fires if the sum passes a threshold: "
        "y = f(w·x − θ)."
    )
    return Page(
        tr("The M-P neuron"),
        lead,
        [_gates(), _party_example(), _activations(), _bias(w)],
        "M-P 神经元",
    )


def _net_input_sum(neuron: Neuron, x: Array) -> str:
    products = sum_of_products(neuron.weights, x)
    return f"{products} − {factor(neuron.threshold)} = {num(float(neuron.net_input(x)))}"


def _gates() -> Section:
    rows, plots = [], []
    for name, neuron in _GATES.items():
        for x, y in zip(CORNERS, neuron(CORNERS), strict=True):
            rows.append(["" if x.any() else tr(name), vector(x), _net_input_sum(neuron, x), num(y)])
        plane = DecisionPlot(gate(name, neuron(CORNERS).tolist()), tr(name), small=True)
        plane.divide(neuron.weights, neuron.threshold)
        plots.append(plane.finish(f"w = {vector(neuron.weights)}, θ = {num(neuron.threshold)}"))
    words = tr(
        "One neuron makes a logic gate. It draws the line w·x = θ, and fires on the green side. "
        "AND's line passes through (1, 1), so that gate needs a step that is on at exactly zero, "
        "as the book's is: sgn(0) = 1."
    )
    firing = [at for at, row in enumerate(rows) if row[-1] == "1"]
    grid = Grid([tr("gate"), "x", "w·x − θ", "y"], rows, (0, 1), firing)
    return Section(tr("Logic gates"), [words, Gallery(plots, "tiny"), grid])


def _party_example() -> Section:
    neuron = Neuron([0.6, 0.8], threshold=1.5)
    skies, answers, moves = (tr("bad"), tr("good")), (tr("no"), tr("yes")), (tr("stay"), tr("go"))
    rows = [
        [skies[int(x[0])], answers[int(x[1])], _net_input_sum(neuron, x), moves[int(y)]]
        for x, y in zip(CORNERS, neuron(CORNERS), strict=True)
    ]
    words = tr(
        "Weights say how much each reason counts: {weather} for good weather, and {friend} for a "
        "friend going. The threshold, {theta}, says how much persuading you take.",
        weather=num(neuron.weights[0]), friend=num(neuron.weights[1]), theta=num(neuron.threshold),
    )  # fmt: skip
    finding = tr(
        "You go in {count} of the 4 cases. Both reasons together come to {total}, so you would go "
        "only with a threshold below that.",
        count=num(np.sum(neuron(CORNERS))), total=num(neuron.weights.sum()),
    )  # fmt: skip
    grid = Grid([tr("weather"), tr("friend"), "w·x − θ", tr("decision")], rows, (0, 1))
    return Section(tr("Go to the party?"), [words, grid, Finding(finding)])


def _activations() -> Section:
    z = np.array([[-2.0], [-0.5], [0.0], [0.5], [2.0]])
    units = [
        Neuron([1], activation=kind, at_zero=at_zero)
        for kind in _ACTIVATIONS
        for at_zero in ((0.5,) if kind == "sigmoid" else (1, 0.5, 0))
    ]
    rows = [[tr(_ACTIVATIONS[unit.activation]), *map(num, unit(z))] for unit in units]
    words = tr(
        "The activation f turns the net input z = w·x − θ into the output. Texts disagree on a "
        "step's value at exactly zero, so the table has each version; the first is the book's, "
        "with sgn(0) = 1. The sigmoid 1/(1 + exp(−z)) is a smooth step: it has a slope, which "
        "back-propagation needs."
    )
    gallery = Gallery([_graph(kind) for kind in _ACTIVATIONS], "tiny")
    grid = Grid(["f", *(f"z = {num(value)}" for value in z[:, 0])], rows, (0,), marked=(0,))
    return Section(tr("Activations"), [words, gallery, grid])


def _graph(activation: str) -> Plot:
    ax, unit = new_axes(2.7, 2.1), Neuron([1], activation=activation)
    for z in (np.linspace(-5, -1e-3, 40), np.linspace(1e-3, 5, 40)):
        ax.plot(z, unit(z[:, None]), color=GREEN)
    if activation != "sigmoid":
        ax.plot([0, 0], unit([[-1], [1]]), "o", color=GREEN, mfc=PAPER, ms=5)
    title = tr(_ACTIVATIONS[activation])
    ax.set(title=title, xlabel="z", ylim=(-1.15, 1.15), yticks=[-1, 0, 1], xticks=[-4, 0, 4])
    ax.grid()
    return plot(ax, title)


def _bias(w: Array) -> Section:
    sums, step = CORNERS @ w, float(np.abs(w).max()) / 10
    thresholds = np.arange(sums.max() + 4 * step, sums.min() - 4.5 * step, -step)
    # With a frame at each corner's own sum, no gate is stepped over.
    biases = -np.union1d(*(np.round(each / step, 9) for each in (thresholds, sums)))[::-1] * step
    plane = DecisionPlot(gate("corners", [0, 0, 0, 0]), marks=False)
    frames, rows = [], list[list[str]]()
    for frame, bias in enumerate(biases):
        neuron = Neuron(w, bias=bias)
        y = neuron(CORNERS)
        during(frame, frame, [*plane.divide(w, neuron.threshold), *plane.mark(y[:, None])])
        verdict = tr(_TRUTH_TABLES.get(tuple(y), mark("answers {y}")), y=vector(y))
        lines = [
            tr("{working}, so y = {y}", working=_net_input_sum(neuron, x), y=num(out))
            for x, out in zip(CORNERS, y, strict=True)
        ]
        heading = tr("With b = {bias}, the neuron {verdict}", bias=num(bias), verdict=verdict)
        frames.append(Frame(heading, lines, "θ = −b"))
        if not rows or rows[-1][0] != verdict:
            rows.append([verdict, num(bias), ""])
        rows[-1][-1] = num(bias)
    words = tr(
        "The bias b and the threshold are one number: b = −θ. The weights, here {w}, set the "
        "line's direction. The bias slides it, and can't turn it. Here a point exactly on the line "
        "gives y = 0, where the book's sgn(0) would give 1.", w=vector(w),
    )  # fmt: skip
    grid = Grid([tr("the neuron"), tr("from b ="), tr("to b =")], rows, (0,))
    course = " → ".join(verdict for verdict, *_ in rows)
    finding = Finding(
        tr("The bias alone changes the gate. As it rises, the neuron {course}.", course=course)
    )
    player = Player(frames, [plane.finish()])
    return Section(tr("The bias moves the boundary"), [words, player, grid, finding])
