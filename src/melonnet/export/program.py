"""A model, lowered to the few operations that every export prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, pi
from typing import Literal

import numpy as np

from melonnet.encoding.columns import CYCLE_DAYS, Column, NumberColumn, TextColumn
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Classes, Target
from melonnet.engine.solvers.perceptron import ROUNDING
from melonnet.errors import SettingError
from melonnet.export import operations as op
from melonnet.export.fallbacks import joined_vote, selection
from melonnet.messages import mark, option, speaking, tr
from melonnet.model.fitted import Model
from melonnet.model.summary.networks import describe_networks

Label = bool | int | float | str
# What is predicted: the answers, the label of the largest, 1 for it, or 1 for each above a half.
Choice = Literal["values", "label", "one_hot", "ticks"]

SECONDS_PER_DAY = 86_400  # compiled formats take a date as seconds since 1970
_SMALLER = mark(
    "{fault} Fit a smaller one, with {single}, {small} or fewer columns, or export to .py or .onnx."
)


@dataclass(frozen=True)
class Program:
    """Each format reads a row as one number for each column, runs the steps, and then chooses.

    A date is read as days since 1970, a category is looked up in its `codes`, and a gap is NaN,
    as is a number among its column's `missing`.
    """

    columns: tuple[Column, ...]
    allows_gaps: bool
    channels: list[op.Step]
    vote: op.Sum
    link: list[op.Step]  # from the vote to the answers: targets' values, or classes' probabilities
    choice: Choice
    labels: list[Label]  # one for each answer
    has_probabilities: bool  # a perceptron's answers are only 0 and 1
    costs: tuple[float, ...]  # if any, each probability is multiplied by its own before choosing

    @property
    def steps(self) -> list[op.Step]:
        return [*self.channels, self.vote, *self.link]


def lower(model: Model) -> Program:
    encoder, target = model.encoder, model.target
    vote, link = op.Sum(list(_networks(model))), list(_link(model))
    if model.fallbacks:
        others = [list(_networks(each.model)) for each in model.fallbacks]
        vote, link = joined_vote(model, [vote.networks, *others]), [*selection(model), *link]
    return Program(
        columns=encoder.columns,
        allows_gaps=encoder.preprocess is not None,
        channels=list(_channels(encoder)),
        vote=vote,
        link=link,
        choice=_choice(target),
        labels=_labels(target),
        has_probabilities=model.has_probabilities,
        costs=target.costs if isinstance(target, Classes) else (),
    )


def networks_in_english(model: Model) -> list[str]:
    """Describe the networks for a comment in code, which is English whatever the user speaks."""
    with speaking("en"):
        return list(describe_networks(model))


def gap_words(column: Column) -> list[str]:
    """How a gap is spelt: in lower case, and spaced as categories are."""
    return sorted({" ".join(word.split()) for word in column.reading.gaps})


def usual_range(column: NumberColumn) -> tuple[float, float]:
    """`predict` warns of a value outside it."""
    if column.blank:
        return -inf, inf
    low, high = map(float, column.usual_range)
    slack = 1e-7 * abs(low) if low == high and column.reading.kind != "date" else 0
    return low - slack, high + slack


def refuse_larger(
    program: Program, suffix: str, weights: int, units: float = inf, columns: float = inf
) -> None:
    """Refuse more weights in all, more units in a layer, or more inputs and answers together."""
    layers = [step for network in program.vote.networks for step in network.layers]
    shapes = [layer.weights.shape for layer in layers if isinstance(layer, op.Dense)]
    sizes = {
        mark("This model has {size:,} weights; the limit for {suffix} is {most:,}."): (
            sum(d * q for d, q in shapes),
            weights,
        ),
        mark("This model has a layer of {size:,}; the limit for {suffix} is {most:,}."): (
            max(d for d, _ in shapes),
            units,
        ),
        mark("This model needs {size:,} columns; the limit for {suffix} is {most:,}."): (
            len(program.columns) + len(program.labels),
            columns,
        ),
    }
    for sentence, (size, most) in sizes.items():
        if size > most:
            fault = tr(sentence, size=size, suffix=suffix, most=most)
            single, small = option("n_networks", 1), option("hidden_layer_sizes", 32)
            raise SettingError(tr(_SMALLER, fault=fault, single=single, small=small))


def elements(step: op.Step) -> list[op.Step]:
    """A step whose fields are vectors, as a step with scalar fields for each element of x."""
    return [type(step)(*values) for values in np.array(step, float).T.tolist()]


def _channels(encoder: Encoder) -> Iterator[op.Step]:
    """`Encoder.apply`."""
    rows: list[tuple[float, ...]] = []
    for at, column in enumerate(encoder.columns):
        if isinstance(column, TextColumn):
            rows.append((at, inf, 0, -inf, inf, 0, 1))
            continue
        stops = encoder.preprocess == "auto" or column.least == column.most
        bounds = column.bounds if stops else (-inf, inf)
        rows.append((at, inf, 0, *bounds, column.centre, column.scale))
        for cycle in column.cycles:
            rows += [(at, CYCLE_DAYS[cycle], phase, -inf, inf, 0, 1) for phase in (0, pi / 2)]
    source, period, phase, low, high, centre, scale = np.array(rows, float).T
    yield op.Take(source.astype(int))
    if np.isfinite(period).any():
        yield op.Sine(period, phase)
    yield op.Clip(low, high)
    yield op.Affine(centre, 1 / scale, np.zeros_like(scale))


def _networks(model: Model) -> Iterator[op.WeightedNetwork]:
    made: dict[tuple[bytes, bool], list[op.Step]] = {}
    rounding = ROUNDING if model.step else 0.0
    for network, weight in zip(*model.weighted_networks, strict=True):
        layers = list[op.Step]()
        is_narrow = network.params.dtype == np.float32
        features = [*[op.Narrow()] * is_narrow, *_features(network.features)]
        features = made.setdefault((network.features.tobytes(), is_narrow), features)
        for weights, biases in network.layers:
            layers += [op.Dense(weights, biases, rounding), op.Activation(network.activation)]
        yield op.WeightedNetwork(weight, features, layers[:-1])


def _features(table: op.Array) -> Iterator[op.Step]:
    """`engine.features.expand`."""
    if table.size:
        channel, level, slope, shift, low, high, fill = table
        yield op.Take(channel.astype(int))
        if (level >= 0).any():
            yield op.Match(level)
        yield from (
            op.Affine(np.zeros_like(slope), slope, shift),
            op.Clip(low, high),
            op.Fill(fill),
        )


def _link(model: Model) -> Iterator[op.Step]:
    """`losses.predictions`, then `Target.decode`."""
    target, function = model.target, model.output.name(model.target)
    if function != "identity":
        yield op.Activation(function)
    if isinstance(target, Classes):
        if target.outputs == 1:  # 1 − p and p
            yield op.Dense(np.array([[-1.0, 1.0]]), np.array([1.0, 0.0]))
        return
    zeros = np.zeros(target.outputs)
    if log := target.log:
        yield op.Affine(zeros, log.scales, log.centres + np.log(log.smearing))
        yield op.Exp(1.0 * target.is_logged) if log.linear else op.Activation(function := "exp")
    else:
        yield op.Affine(zeros, target.scales, target.centres)
    if (target.floors > (0 if function == "exp" else -inf)).any():
        yield op.Clip(target.floors, zeros + inf)


def _choice(target: Target) -> Choice:
    if not isinstance(target, Classes):
        return "values"
    return "label" if len(target.names) == 1 else "ticks" if target.multilabel else "one_hot"


def _labels(target: Target) -> list[Label]:
    """As built-in numbers, truth values or text; dates and the like become text."""
    if not isinstance(target, Classes) or len(target.names) > 1:
        return list(target.names)
    labels = target.labels.astype(str) if target.labels.dtype.kind in "MS" else target.labels
    plain = [label.item() if hasattr(label, "item") else label for label in labels.tolist()]
    return [label if type(label) in (bool, int, float) else str(label) for label in plain]
