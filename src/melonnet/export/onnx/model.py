"""Export a model as one ONNX graph, from the raw columns to the predictions."""

import json
from functools import partial, reduce

import numpy as np
from onnx import ModelProto, helper

from melonnet import __version__
from melonnet.encoding.columns import Column, TextColumn
from melonnet.export import operations as op
from melonnet.export.onnx.graph import Graph, Value
from melonnet.export.onnx.text import category_codes
from melonnet.export.program import SECONDS_PER_DAY, Label, Program, lower
from melonnet.model.fitted import Model
from melonnet.text import printable

OPSET, OPSET_WITH_TEXT = 13, 20  # RegexFullMatch came in 20
_INPUT_DESCRIPTIONS = {
    "number": "a number; NaN for a gap",
    "boolean": "1 for true, 0 for false; NaN for a gap",
    "date": "seconds since 1970-01-01 00:00 UTC; NaN for a gap",
    "text": "a category; the empty string for a gap",
}
_OPERATORS = {
    "identity": "Identity", "logistic": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "exp": "Exp",
    "softmax": "Softmax", "above_zero": "Greater", "from_zero": "GreaterOrEqual",
}  # fmt: skip


def to_onnx(model: Model) -> ModelProto:
    graph, program = Graph(), lower(model)
    columns = program.columns
    inputs = [
        graph.input(
            printable(column.name),
            object if isinstance(column, TextColumn) else np.float64,
            _INPUT_DESCRIPTIONS[column.reading.kind],
        )
        for column in columns
    ]
    cells = graph.stack(map(partial(_read, graph), columns, inputs))
    answers = _run(graph, program.steps, cells)
    if not program.allows_gaps:
        # A graph can't refuse a gap as `predict` does, so it answers NaN, which Relu might hide.
        zeros = graph("ReduceSum", graph("Sub", cells, cells), graph.constant([1], np.int64))
        answers = graph("Add", answers, zeros)
    _add_outputs(graph, program, answers)

    has_text = any(isinstance(column, TextColumn) for column in columns)
    proto = helper.make_model_gen_version(  # the oldest IR version that has this opset
        graph.finish("melonnet"),
        opset_imports=[helper.make_opsetid("", OPSET_WITH_TEXT if has_text else OPSET)],
        producer_name="MelonNet",
        producer_version=__version__,
    )
    helper.set_model_props(proto, _metadata(model, program, inputs))
    return proto


def _metadata(model: Model, program: Program, inputs: list[Value]) -> dict[str, str]:
    columns = [
        {"name": column.name, "input": name, "kind": column.reading.kind}
        | ({"categories": column.levels} if isinstance(column, TextColumn) else {})
        for column, name in zip(program.columns, inputs, strict=True)
    ]
    entries: dict[str, object] = {"columns": columns, "targets": model.target.names}
    if program.choice != "values":
        entries["classes"] = program.labels
    if program.costs:
        entries["costs"] = program.costs
    return {"task": model.target.task} | {key: json.dumps(value) for key, value in entries.items()}


def _read(graph: Graph, column: Column, cells: Value) -> Value:
    if isinstance(column, TextColumn):
        return category_codes(graph, cells, column)
    for code in column.missing:
        is_code = graph("Equal", cells, graph.constant(code))
        cells = graph("Where", is_code, graph.constant(np.nan), cells)
    is_date = column.reading.kind == "date"
    return graph("Div", cells, graph.constant(SECONDS_PER_DAY)) if is_date else cells


def _run(graph: Graph, steps: list[op.Step], x: Value) -> Value:
    """Add the steps to the graph, from float64 to float64. Layers use their weights' type."""
    double: np.dtype = np.dtype(np.float64)
    dtype = double
    for step in steps:
        if not isinstance(step, op.Take | op.Activation):
            wanted = np.dtype("float32") if isinstance(step, op.Narrow) else double
            wanted = step.weights.dtype if isinstance(step, op.Dense) else wanted
            x, dtype = x if wanted == dtype else graph.cast(x, wanted), wanted
        x = _step(graph, step, x, dtype)
    return x if dtype == double else graph.cast(x, double)


def _step(graph: Graph, step: op.Step, x: Value, dtype: np.dtype) -> Value:
    constant = partial(graph.constant, dtype=dtype)
    match step:
        case op.Take(positions):
            return graph.take(x, positions)
        case op.Sine(period, phase):
            angle = graph("Add", graph("Mul", x, constant(2 * np.pi / period)), constant(phase))
            return graph("Where", graph.constant(np.isfinite(period), bool), graph("Sin", angle), x)
        case op.Match(level):
            is_level = graph.cast(graph("Equal", x, constant(level)), dtype)
            or_gap = graph("Add", is_level, graph("Sub", x, x))
            return graph("Where", graph.constant(level >= 0, bool), or_gap, x)
        case op.Affine(origin, slope, shift):
            x = graph("Sub", x, constant(origin)) if origin.any() else x
            return graph("Add", graph("Mul", x, constant(slope)), constant(shift))
        case op.Clip(low, high):  # keeps NaN, which Min and Max may not
            for beyond, limit in (("Less", low), ("Greater", high)):
                if np.isfinite(limit).any():
                    x = graph("Where", graph(beyond, x, constant(limit)), constant(limit), x)
            return x
        case op.Exp(applies):
            raised = _step(graph, op.Activation("exp"), x, dtype)
            return graph("Where", graph.constant(applies > 0, bool), raised, x)
        case op.Narrow():
            return x  # `_run` has cast it
        case op.Fill(value):
            return graph("Where", graph("IsNaN", graph.cast(x, np.float32)), constant(value), x)
        case op.Dense(weights, biases, rounding):
            # Older runtimes fuse Gemm, or MatMul and Add, into an operator they lack in float64.
            z = graph("Sub", graph("MatMul", x, constant(weights)), constant(-biases))
            if not rounding:
                return z
            terms = op.Dense(rounding * abs(weights), rounding * abs(biases))
            is_real = graph("Greater", graph("Abs", z), _step(graph, terms, graph("Abs", x), dtype))
            return graph("Where", is_real, z, constant(0))
        case op.Activation("above_zero" | "from_zero" as name):
            return graph.cast(graph(_OPERATORS[name], x, constant(0)), dtype)
        case op.Activation("first_largest"):  # Hardmax is for float32 alone
            ones = graph.cast(graph("Equal", x, x), np.int64)
            places = graph("CumSum", ones, graph.constant(1, np.int64), exclusive=1)
            return graph.cast(graph("Equal", places, graph("ArgMax", x, axis=1)), dtype)
        case op.Activation("silu"):  # they may fuse z·Sigmoid(z) likewise
            return graph("Div", x, graph("Add", constant(1), graph("Exp", graph("Neg", x))))
        case op.Activation("square"):
            return graph("Mul", x, x)
        case op.Activation(name):
            return graph(_OPERATORS[name], x)
        case op.Sum(networks):
            votes = (
                graph("Mul", _run(graph, features + layers, x), constant(share))
                for share, features, layers in networks
            )
            return reduce(partial(graph, "Add"), votes)


def _add_outputs(graph: Graph, program: Program, answers: Value) -> None:
    weighted = graph("Mul", answers, graph.constant(program.costs)) if program.costs else answers
    count, best = len(program.labels), partial(graph, "ArgMax", weighted, axis=1)
    if program.choice == "values":
        values, shape = (graph.take(answers, 0), []) if count == 1 else (answers, [count])
        graph.output("prediction", values, np.float64, shape)
    elif program.choice == "label":
        labels = _label_array(program.labels)
        chosen = graph("Gather", graph.constant(labels, labels.dtype), best(keepdims=0))
        graph.output("prediction", chosen, labels.dtype, ())
    else:
        chosen = (
            graph("Greater", answers, graph.constant(0.5))
            if program.choice == "ticks"
            else graph("Equal", best(keepdims=1), graph.constant(range(count), np.int64))
        )
        graph.output("prediction", graph.cast(chosen, np.int64), np.int64, [count])
    if program.has_probabilities:
        graph.output("probabilities", answers, np.float64, [count])


def _label_array(labels: list[Label]) -> np.ndarray:
    if (array := np.array(labels)).dtype.kind in "bif":
        return array
    return np.array([str(label).encode(errors="backslashreplace") for label in labels], object)
