"""One BP step, each formula with its numbers filled in."""

from collections.abc import Iterator, Sequence

import numpy as np

from melonnet.arrays import Array
from melonnet.lessons.dataset import outputs
from melonnet.lessons.drawing.step_diagram import draw_step
from melonnet.lessons.notation import (
    abridged,
    factor,
    num,
    product,
    sum_of_products,
    sym,
    vector,
)
from melonnet.messages import tr
from melonnet.pages.blocks import Frame, Grid, Player
from melonnet.textbook import Step

_MOST_LINES, _MOST_UNIT_COLUMNS = 7, 4


def step_player(step: Step, x: Array, y: Array, eta: float) -> Player:
    frames = [*_forward(step, x, y), *_backward(step, y), *_updates(step, x, y, eta)]
    return Player(frames, [draw_step(step, x)], seconds=2.5, printed=True)


def weight_tables(step: Step, inputs: Sequence[str]) -> Iterator[Grid]:
    """Yield a table for each layer, of its weights and thresholds before and after the step."""
    numbered = [dict.fromkeys([sym("x", i), name]) for i, name in enumerate(inputs)]
    below = [*map(" ".join, numbered)], [sym("b", h) for h in range(len(step.b))]
    for layer, (weight, threshold, unit) in enumerate([("v", "γ", "b"), ("w", "θ", "ŷ")]):
        old, new = (np.vstack(list(each)[layer]) for each in (step.before, step.after))
        units = range(min(old.shape[1], _MOST_UNIT_COLUMNS))
        rows = [
            [name, *(_change(old[i, j], new[i, j]) for j in units)]
            for i, name in enumerate([*below[layer], tr("threshold {name}", name=threshold)])
        ]
        head = [
            tr("{name}, from", name=weight),
            *(tr("to {name}", name=sym(unit, j)) for j in units),
        ]
        footnote = tr("These are the first {some} of {n:,} units.", some=len(units), n=old.shape[1])
        is_cut = len(units) < old.shape[1]
        yield Grid(head, rows, (0,), open_rows=40, footnote=footnote if is_cut else "")


def _change(old: float, new: float) -> str:
    return num(old) if old == new else f"{num(old)} → {num(new)}"


def error_after(step: Step, x: Array, y: Array) -> float:
    return float(np.sum((y - outputs(step.after, x)) ** 2) / 2)


def _forward(step: Step, x: Array, y: Array) -> list[Frame]:
    (v, gamma), (w, theta) = step.before
    start = [
        tr("x = {x} and y = {y}", x=vector(x), y=vector(y)),
        tr("γ = {gamma} and θ = {theta}", gamma=vector(gamma), theta=vector(theta)),
    ]
    alpha, b = _sum_lines("α", v, x, step.alpha), _activation_lines("b", step.alpha, gamma, step.b)
    beta, y_hat = (
        _sum_lines("β", w, step.b, step.beta),
        _activation_lines("ŷ", step.beta, theta, step.y_hat),
    )
    squares = [f"({num(y[j])} − {num(output)})²" for j, output in enumerate(step.y_hat)]
    error = f"E = ½ × [{' + '.join(abridged(squares, 4, '…'))}] = {num(step.error)}"
    return [
        Frame(tr("One row, and the starting weights"), start, "f(z) = 1 / (1 + exp(−z))"),
        Frame(tr("Forward: the hidden units' inputs"), alpha, "α_h = Σ_i v_ih x_i"),
        Frame(tr("Forward: their outputs"), b, "b_h = f(α_h − γ_h)"),
        Frame(tr("Forward: the output layer's input"), beta, "β_j = Σ_h w_hj b_h"),
        Frame(tr("Forward: the answer"), y_hat, "ŷ_j = f(β_j − θ_j)"),
        Frame(tr("The error"), [error], "E_k = ½ Σ_j (y_j − ŷ_j)²"),
    ]


def _backward(step: Step, y: Array) -> list[Frame]:
    w = step.before.connections[-1]
    g = _error_term_lines(
        "g", step.y_hat, [f"({num(y[j])} − {num(out)})" for j, out in enumerate(step.y_hat)], step.g
    )
    e = _error_term_lines("e", step.b, [f"[{sum_of_products(w_h, step.g)}]" for w_h in w], step.e)
    return [
        Frame(tr("Back: the output layer's error term"), g, "g_j = ŷ_j(1 − ŷ_j)(y_j − ŷ_j)"),
        Frame(tr("Back: each hidden unit's share"), e, "e_h = b_h(1 − b_h) Σ_j w_hj g_j"),
    ]


def _updates(step: Step, x: Array, y: Array, eta: float) -> list[Frame]:
    w, v = _update_lines("wθ", step, 1, step.b, eta), _update_lines("vγ", step, 0, x, eta)
    changes = {
        "ŷ": (vector(step.y_hat), vector(outputs(step.after, x))),
        "E": (num(step.error), num(error_after(step, x, y))),
    }
    again = [
        tr("{name} was {old}, and is now {new}", name=name, old=old, new=new)
        for name, (old, new) in changes.items()
    ]
    return [
        Frame(tr("Update the output layer"), w, "w_hj ← w_hj + η g_j b_h; θ_j ← θ_j − η g_j"),
        Frame(tr("Update the hidden layer"), v, "v_ih ← v_ih + η e_h x_i; γ_h ← γ_h − η e_h"),
        Frame(tr("The same row again"), again),
    ]


def _sum_lines(letter: str, w: Array, below: Array, sums: Array) -> list[str]:
    return _lines(letter, [sum_of_products(column, below) for column in w.T], sums)


def _activation_lines(letter: str, sums: Array, thresholds: Array, results: Array) -> list[str]:
    calls = [f"f({num(total)} − {factor(thresholds[j])})" for j, total in enumerate(sums)]
    return _lines(letter, calls, results)


def _error_term_lines(letter: str, outputs: Array, factors: list[str], results: Array) -> list[str]:
    products = [f"{num(out)} × (1 − {num(out)}) × {factors[j]}" for j, out in enumerate(outputs)]
    return _lines(letter, products, results)


def _lines(letter: str, workings: list[str], results: Array) -> list[str]:
    lines = [f"{sym(letter, j)} = {text} = {num(results[j])}" for j, text in enumerate(workings)]
    return abridged(lines, _MOST_LINES)


def _update_lines(letters: str, step: Step, layer: int, below: Array, eta: float) -> list[str]:
    """Write out the update of a layer's weights and thresholds, which `letters` name."""
    (w, theta), (new_w, new_theta) = list(step.before)[layer], list(step.after)[layer]
    term = step.terms[layer]
    weights = [
        f"{sym(letters[0], i, j)} ← {num(w[i, j])} + {product(eta, term[j], below[i])} "
        f"= {num(new_w[i, j])}"
        for i in range(len(below))
        for j in range(len(term))
        if below[i] or w.size <= _MOST_LINES  # a zero input moves nothing
    ]
    thresholds = [
        f"{sym(letters[1], j)} ← {num(old)} − {product(eta, term[j])} = {num(new_theta[j])}"
        for j, old in enumerate(theta)
    ]
    return [*abridged(weights, _MOST_LINES, "…"), *abridged(thresholds, 4, "…")]
