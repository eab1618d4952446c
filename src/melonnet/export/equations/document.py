"""A single network as a Markdown document: equations, weights, and one row worked through."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet import __version__
from melonnet.arrays import Array
from melonnet.cells.spelling import as_text
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.targets import Classes
from melonnet.errors import SettingError
from melonnet.export import operations as op
from melonnet.export.equations.folding import FoldedLayer, fold
from melonnet.export.equations.inputs import RawInput, example_cell, raw_inputs
from melonnet.export.equations.markdown import table, verbatim
from melonnet.export.equations.polynomial import describe_polynomial, find_polynomial
from melonnet.export.program import lower
from melonnet.messages import mark, option, tr
from melonnet.model.fitted import Model
from melonnet.model.summary.networks import describe_networks
from melonnet.text import commas

SIGNATURE = "<!-- Written by MelonNet -->"  # the same in every language
_UNITS_PER_TABLE = 6  # as many as fit across a page
_ACTIVATIONS = {
    "identity": "z",
    "logistic": r"\frac{1}{1 + e^{-z}}",
    "tanh": r"\tanh z",
    "relu": r"\max(0, z)",
    "silu": r"\frac{z}{1 + e^{-z}}",
    "square": "z^2",
}
_OUTPUTS = {
    "identity": r"\beta_j - \theta_j",
    "exp": r"e^{\beta_j - \theta_j}",
    "logistic": r"\frac{1}{1 + e^{-(\beta_j - \theta_j)}}",
    "softmax": r"\frac{e^{\beta_j - \theta_j}}{\sum_k e^{\beta_k - \theta_k}}",
    "above_zero": r"\left[\beta_j - \theta_j > 0\right]",
    "from_zero": r"\left[\beta_j - \theta_j \ge 0\right]",
    "first_largest": r"\left[j = \arg\max_k (\beta_k - \theta_k)\right]",
}
_PROBABILITY = mark("the probability that {target} is {label}")
_STEP_OUTPUT = mark("1 if {target} is {label}, else 0")
_STEP_NOTATION = mark(
    "Square brackets give 1 if what they hold is true, else 0. A difference that is only rounding "
    "error is zero. Of several equally large, the first is the largest."
)
_HOW_TO_CHOOSE = {
    "binary": mark("Predict the class with the higher probability."),
    "multiclass": mark("Predict the class with the highest probability."),
    "multilabel": mark("Predict each class whose probability is above 0.5."),
}


class LayerSymbols(NamedTuple):
    """The book's letters for one layer, in LaTeX."""

    title: str  # not yet translated
    weight: str
    threshold: str
    net: str
    unit: str


_INPUT = LayerSymbols("", "", "", "", "x")
_OUTPUT = LayerSymbols(mark("Output layer"), "w", r"\theta", r"\beta", r"\hat{y}")


def to_markdown(model: Model) -> str:
    """Return the document for one network with linearly scaled inputs, or for a quadratic."""
    is_simple = len(model.members) == 1 and model.encoder.preprocess != "auto"
    if not is_simple and (polynomial := find_polynomial(model)):
        return "\n\n".join([SIGNATURE, *describe_polynomial(model, polynomial)]) + "\n"
    _refuse_unless_simple(model)
    limits = [
        tr(
            "The equations hold for the values of {name} that they list.",
            name=verbatim(each.column),
        )
        for each in model.fallbacks
    ]
    model = model.without_fallbacks
    program = lower(model)
    inputs = raw_inputs(program)
    layers = fold(program, inputs)
    floors = next((step.low for step in program.link if isinstance(step, op.Clip)), None)
    symbols = [_INPUT, *_hidden_symbols(len(layers) - 1), _OUTPUT]
    blocks = [
        SIGNATURE,
        "# " + tr("The network's equations"),
        tr(
            "Trained by MelonNet {version} on {rows:,} rows: {network}. All scaling is folded "
            "into the weights, so inputs and outputs are in the table's units.",
            version=__version__,
            rows=model.rows,
            network=describe_networks(model)[0],
        ),
        *limits,
        *_inputs(model, inputs),
        *_outputs(model, floors),
        *_equations(layers, symbols, floors),
        *_weights(layers, symbols),
        *_worked_row(model, inputs, layers, symbols, floors),
    ]
    return "\n\n".join(blocks) + "\n"


def _refuse_unless_simple(model: Model) -> None:
    if len(model.members) > 1:
        fault = tr("This model averages {count} networks.", count=len(model.members))
    elif model.encoder.preprocess == "auto":
        fault = tr("This model reshapes its inputs.")
    else:
        return
    raise SettingError(
        tr(
            "Equations are for one network with linear scaling. {fault} Fit one with {standard} "
            "and {single}; {small} keeps the tables short. "
            "Any model can be exported to .xlsx, .c, .py or .onnx.",
            fault=fault,
            standard=option("preprocess", "standard"),
            single=option("n_networks", 1),
            small=option("hidden_layer_sizes", 5),
        )
    )


def _hidden_symbols(count: int) -> list[LayerSymbols]:
    letters = ("v", r"\gamma", r"\alpha", "b")
    if count == 1:
        return [LayerSymbols(mark("Hidden layer"), *letters)]
    return [
        LayerSymbols(mark("Hidden layer {number}"), *(f"{letter}^{{({n})}}" for letter in letters))
        for n in range(1, count + 1)
    ]


def _inputs(model: Model, inputs: list[RawInput]) -> Iterator[str]:
    has_text = any(x.if_unseen is not None for x in inputs)
    header = [tr("input"), tr("column"), tr("what it is"), tr("if blank"), tr("if not listed")]
    width = 3 if model.encoder.preprocess is None else 4 + has_text
    rows = []
    for i, x in enumerate(inputs, 1):
        unseen = "" if x.if_unseen is None else _exact_text(x.if_unseen)
        rows.append([_math("x", i), verbatim(x.column), x.meaning, _exact_text(x.if_blank), unseen])
    yield "## " + tr("Inputs")
    yield table(header[:width], (row[:width] for row in rows), texts=3)
    if has_text:
        yield tr(
            "Stray spaces in a category don't count, nor does case unless both forms are listed."
        )
    for column in model.encoder.columns:
        numbers = () if isinstance(column, TextColumn) else map(_exact_text, column.missing)
        if codes := commas(map(verbatim, dict.fromkeys([*numbers, *column.reading.missing]))):
            yield tr(
                "In {name}, these count as blank: {codes}.", name=verbatim(column.name), codes=codes
            )


def _outputs(model: Model, floors: Array | None) -> Iterator[str]:
    target, sentence = model.target, _STEP_OUTPUT if model.step else _PROBABILITY
    meanings = [verbatim(name) for name in target.names]
    if isinstance(target, Classes) and len(target.names) > 1:
        meanings = [tr(sentence, target=name, label=1) for name in meanings]
    elif isinstance(target, Classes):
        classes = map(verbatim, target.class_names)
        meanings = [tr(sentence, target=meanings[0], label=label) for label in classes]
    rows = [[_math(_OUTPUT.unit, j), m] for j, m in enumerate(meanings[-target.outputs :], 1)]
    if target.task == "binary":
        rows.append([r"$1 - \hat{y}_{1}$", meanings[0]])
    yield "## " + tr("Outputs")
    header = [tr("output"), tr("what it is")]
    if floors is not None:
        header.append(tr("floor {symbol}", symbol="$m$"))
        rows = [
            [*row, _exact_text(m).replace("-inf", r"$-\infty$")]
            for row, m in zip(rows, floors, strict=True)
        ]
    yield table(header, rows, texts=2)
    if isinstance(target, Classes) and target.costs:
        yield tr(
            "Multiply each class's probability by the cost of missing it, and predict the class "
            "with the largest product."
        )
        costs = zip(map(verbatim, target.class_names), map(_exact_text, target.costs), strict=True)
        yield table([tr("class"), tr("cost of missing it")], [*map(list, costs)], texts=1)
    elif model.has_probabilities:
        yield tr(_HOW_TO_CHOOSE[target.task])


def _equations(
    layers: list[FoldedLayer], symbols: list[LayerSymbols], floors: Array | None
) -> Iterator[str]:
    yield "## " + tr("Equations")
    for layer, before, own in zip(layers, symbols, symbols[1:], strict=False):
        i, j = ("i" if before is _INPUT else "h", "j") if own is _OUTPUT else ("i", "h")
        total = (
            rf"\sum_{{{i}=1}}^{{{len(layer.weights)}}} {own.weight}_{{{i}{j}}} {before.unit}_{i}"
        )
        output = (
            _OUTPUTS[layer.activation.name]
            if own is _OUTPUT
            else f"f({own.net}_{j} - {own.threshold}_{j})"
        )
        if own is _OUTPUT and floors is not None:
            output = rf"\max(m_j, {output})"
        yield _display(rf"{own.net}_{j} = {total}, \qquad {own.unit}_{j} = {output}")
    if len(layers) > 1:
        yield _display(f"f(z) = {_ACTIVATIONS[layers[0].activation.name]}")
    if layers[0].rounding:
        yield tr(_STEP_NOTATION)
    yield tr("Thresholds are subtracted. For software that adds a bias, change their signs.")


def _weights(layers: list[FoldedLayer], symbols: list[LayerSymbols]) -> Iterator[str]:
    yield "## " + tr("Weights")
    yield tr(
        "Each column holds one unit's weights, a row for each of its inputs, and its threshold."
    )
    for number, (layer, before, own) in enumerate(zip(layers, symbols, symbols[1:], strict=False)):
        yield "### " + tr(own.title, number=number + 1)
        values = np.vstack([layer.weights, layer.thresholds])
        names = [_math(before.unit, i) for i in range(1, len(values))]
        names.append(tr("threshold {symbol}", symbol=f"${own.threshold}$"))
        for first in range(0, values.shape[1], _UNITS_PER_TABLE):
            block = values[:, first : first + _UNITS_PER_TABLE]
            units = [_math(own.unit, first + h + 1) for h in range(block.shape[1])]
            rows = ([name, *map(_exact_text, row)] for name, row in zip(names, block, strict=True))
            yield table([f"${own.weight}$", *units], rows)


def _worked_row(
    model: Model,
    inputs: list[RawInput],
    layers: list[FoldedLayer],
    symbols: list[LayerSymbols],
    floors: Array | None,
) -> Iterator[str]:
    cells = {column.name: example_cell(column) for column in model.encoder.columns}
    shown = {name: "" if cell is None else verbatim(as_text(cell)) for name, cell in cells.items()}
    yield "## " + tr("One row, worked through")
    yield (
        tr("In this row every input is 1.")
        if model.encoder.is_unscaled
        else tr("This row has each column's median or commonest category.")
    )
    rows = [
        [_math("x", i), verbatim(x.column), shown[x.column], _exact_text(x.example)]
        for i, x in enumerate(inputs, 1)
    ]
    yield table([tr("input"), tr("column"), tr("cell"), tr("value")], rows, texts=3)

    x = np.array([each.example for each in inputs])
    for layer, own in zip(layers, symbols[1:], strict=True):
        net = x @ layer.weights
        z = op.Dense(layer.weights, -layer.thresholds, layer.rounding)(x)
        x = layer.activation(z[None])[0]
        if own is _OUTPUT and floors is not None:
            x = np.maximum(x, floors)
        header = [tr("unit"), f"${own.net}$", f"${own.net} - {own.threshold}$", tr("output")]
        steps = enumerate(zip(net, z, x, strict=True), 1)
        yield table(header, ([_math(own.unit, h), *map(_rounded_text, step)] for h, step in steps))

    row = pd.DataFrame({name: [cell] for name, cell in cells.items()})
    answers = model.predict_encoded(model.encode(row)[0])[0, -model.target.outputs :]
    predicted = (f"{_math(_OUTPUT.unit, j)} = {_rounded_text(y)}" for j, y in enumerate(answers, 1))
    yield tr("For the same row, MelonNet gives {answers}.", answers=commas(predicted))


def _math(symbol: str, index: int) -> str:
    return f"${symbol}_{{{index}}}$"


def _display(formula: str) -> str:
    return f"$$\n{formula}\n$$"


def _exact_text(value: float) -> str:
    """Format a number with the fewest digits that read back as the same number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _rounded_text(value: float) -> str:
    """Format a number to seven digits, or to six decimals if it is 1 or more."""
    return _exact_text(round(float(value), 6)) if abs(value) >= 1 else f"{value + 0.0:.7g}"
