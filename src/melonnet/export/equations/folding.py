"""Fold all scaling into a network's weights, and round them for printing."""

import math
from typing import NamedTuple

import numpy as np

from melonnet.arrays import Array
from melonnet.export import operations as op
from melonnet.export.equations.inputs import RawInput
from melonnet.export.program import Program

_FEWEST_DIGITS, _MOST_DIGITS = 7, 15


class FoldedLayer(NamedTuple):
    """A layer whose outputs are activation(x·weights − thresholds)."""

    weights: Array
    thresholds: Array
    activation: op.Activation
    rounding: float = 0.0  # see `Dense`


def fold(program: Program, inputs: list[RawInput]) -> list[FoldedLayer]:
    """Return the layers of the program's only network, from raw inputs to the target's units."""
    (network,) = program.vote.networks
    denses = [step for step in network.layers if isinstance(step, op.Dense)]
    functions = [step for step in network.layers + program.link if isinstance(step, op.Activation)]
    functions += [op.Activation("identity")] * (len(denses) - len(functions))
    layers = [
        FoldedLayer(weights.astype(float), -biases.astype(float), function, rounding)
        for (weights, biases, rounding), function in zip(denses, functions, strict=True)
    ]
    # A step function needs every digit, to keep a net input of exactly zero.
    digits = _MOST_DIGITS if layers[0].rounding else _digits_needed(layers)
    slope, shift, origin = np.transpose([(x.slope, x.shift, x.origin) for x in inputs])
    gain, offset = _output_scaling(program.link, network.share)

    folded = []
    for depth, (weights, thresholds, function, rounding) in enumerate(layers, 1):
        is_first, is_last = depth == 1, depth == len(layers)
        if is_last:
            weights, thresholds = weights * gain, thresholds * gain
        # Origins and offsets may be far larger than this, and mustn't use up a threshold's digits.
        sizes = np.abs(np.vstack([weights, thresholds])).max(axis=0)
        if is_first:
            weights, thresholds = weights * slope[:, None], thresholds - shift @ weights
        weights = _rounded(weights, np.abs(weights), digits)
        if is_first:  # after rounding, so that a distant origin doesn't magnify the rounding
            thresholds = thresholds + origin @ weights
        if is_last:
            thresholds = thresholds - offset
        folded.append(FoldedLayer(weights, _rounded(thresholds, sizes, digits), function, rounding))
    return folded


def _output_scaling(link: list[op.Step], share: float) -> tuple[Array | float, Array | float]:
    """Return the gain and offset that convert the last net inputs to the target's units."""
    match link:
        case [op.Activation("exp"), op.Affine(_, scales, _), *_]:  # counts are never centred
            return share, np.log(scales)
        case [op.Affine(_, scales, centres), *_]:
            return share * scales, centres
    return share, 0.0


def _digits_needed(layers: list[FoldedLayer]) -> int:
    """Return how many digits to print: more where large weights may nearly cancel."""
    bound = np.ones(len(layers[0].weights))
    for weights, thresholds, *_ in layers:
        bound = bound @ np.abs(weights) + np.abs(thresholds)
    return int(np.clip(5 + np.ceil(np.log10(1 + bound.max())), _FEWEST_DIGITS, _MOST_DIGITS))


def _rounded(values: Array, sizes: Array, digits: int) -> Array:
    """Round each value to the decimal place at which its size has `digits` significant digits."""

    def one(value: float, size: float) -> float:
        return round(float(value), digits - 1 - math.floor(math.log10(size))) if size else value

    rounded: Array = np.vectorize(one, otypes=[float])(values, sizes)
    return rounded
