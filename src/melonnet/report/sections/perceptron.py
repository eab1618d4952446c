"""The report's section on a perceptron: whether its classes are separable, and its weights."""

from collections.abc import Iterator

import numpy as np

from melonnet.arrays import Array
from melonnet.encoding.columns import TextColumn
from melonnet.evaluation.influence import output_names
from melonnet.evaluation.responses import level_names
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.model.summary.networks import describe_verdict
from melonnet.pages.blocks import Beside, Block, Finding, Gallery, Grid, Section
from melonnet.pages.svg import captioned
from melonnet.pages.wording import named, short
from melonnet.report.charts.networks import draw_training
from melonnet.text import prose

_MOST_TERMS_IN_RULE, _MOST_UNITS_LISTED = 6, 8
_CYCLE_NAMES = {
    "day": mark("{wave} of the time of day of {name}"),
    "week": mark("{wave} of the weekday of {name}"),
    "year": mark("{wave} of the season of {name}"),
}


def perceptron_section(model: Model) -> Section:
    """Return the section with the perceptron's rule, weights and mistakes by epoch."""
    assert model.step is not None
    blocks: list[Block] = [Finding(describe_verdict(model), is_warning=not model.step.separable)]
    names, weights, thresholds = unscaled_weights(model)
    units = output_names(model.target)[-len(thresholds) :]
    blocks.append(_rule(model, names, weights, thresholds))
    rows = [
        [short(name, 36), *map(_six_digits, row[:_MOST_UNITS_LISTED])]
        for name, row in zip(names, weights, strict=True)
    ]
    rows.insert(0, [tr("threshold θ"), *map(_six_digits, thresholds[:_MOST_UNITS_LISTED])])
    notes = [
        tr(
            "Weights are in the table's own units. A category counts as 1 or 0, a date as days "
            "since 1970, and a gap in a number as its median."
        )
    ]
    if units[_MOST_UNITS_LISTED:]:
        notes.append(
            tr("These are the first {some} of {n:,} units.", some=_MOST_UNITS_LISTED, n=len(units))
        )
    head = [tr("input"), *(map(short, units[:_MOST_UNITS_LISTED]) if units[1:] else [tr("weight")])]
    table = Grid(head, rows, (0,), marked=(0,), open_rows=20, footnote=prose(notes))
    remark = tr("Each one moves the weights, until an epoch has none.")
    plot = captioned(draw_training([model.main_member]), tr("Mistakes in training"), remark)
    blocks += [table, Gallery([plot])] if units[1:] else [Beside(plot, [table])]
    return Section(tr("The perceptron"), blocks)


def unscaled_weights(model: Model) -> tuple[list[str], Array, Array]:
    """Return the inputs' names, the weights (inputs, units) and each θ, in the table's units."""
    names, centres, scales = zip(*_inputs(model), strict=True)
    ((weights, biases),) = model.main_member.network.layers
    weights = weights / np.array(scales)[:, None]
    return list(names), weights, np.array(centres) @ weights - biases


def _inputs(model: Model) -> Iterator[tuple[str, float, float]]:
    """Yield the name, centre and scale of each of the perceptron's inputs."""
    for column in model.encoder.columns:
        if isinstance(column, TextColumn):
            yield from ((f"[{column.name} = {level}]", 0, 1) for level in level_names(column))
            continue
        yield column.name, column.centre, column.scale
        for cycle in column.cycles:
            for wave in ("sin", "cos"):
                yield tr(_CYCLE_NAMES[cycle], wave=wave, name=column.name), 0, 1


def _rule(model: Model, names: list[str], weights: Array, thresholds: Array) -> str:
    assert model.step is not None
    sign, labels = "≥" if model.step.at_zero else ">", output_names(model.target)
    if model.target.task == "multiclass":
        return tr("Each class has a unit, and the one with the largest Σ w·x − θ wins.")
    test = f"Σ w·x {sign} θ"
    if model.target.task == "multilabel":
        return tr("Each label has a unit, and is given where {test}.", test=test)
    if len(names) <= _MOST_TERMS_IN_RULE:
        terms = (
            f"{_six_digits(w)} × {short(name, 36)}"
            for name, (w,) in zip(names, weights, strict=True)
        )
        test = f"{' + '.join(terms).replace(' + −', ' − ')} {sign} {_six_digits(thresholds[0])}"
    no, yes = map(named, labels)
    return tr("It answers {yes} where {test}, and otherwise {no}.", yes=yes, test=test, no=no)


def _six_digits(value: float) -> str:
    """Format to six digits, since a threshold can be a small difference between large terms."""
    return f"{value:z,.6g}".replace("-", "−")
