"""A run's explanations in words and a table, which need no figure."""

import numpy as np

from melonnet.encoding.targets import Classes
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.pages.blocks import Grid
from melonnet.pages.wording import count_rows, named, number, percent, short
from melonnet.studies.explaining.explanation import tabulated_outputs
from melonnet.studies.explaining.run import ExplanationRun
from melonnet.text import prose

_MOST_OUTPUTS = 4


def describe_baseline(run: ExplanationRun, has_background: bool) -> str:
    """Say what the effects are measured in, and from what."""
    assert run.first
    rows, model = count_rows(len(run.explainer.references)), run.first.model
    reference = mark("The baseline is the mean prediction for {rows} of the background.")
    if not has_background:
        reference = mark(
            "The baseline is the mean prediction for {rows}, invented to be like the training rows."
        )
    unit = tr("Effects are in the target's units.")
    if model.target.task == "binary":
        sentence = mark("Effects are on the probability of {name}.")
        if model.step:
            sentence = mark("Effects are on the perceptron's output, which is 1 for {name}.")
        (positive,) = run.first.output_names[tabulated_outputs(model)]
        unit = tr(sentence, name=named(qualified_name(model, positive)))
    elif isinstance(model.target, Classes):
        unit = tr("Effects are on each class's probability.")
    return prose([unit, tr(reference, rows=rows)])


def qualified_name(model: Model, output: str) -> str:
    """Return an output's name, with its column's if it is a class: "survived = 1"."""
    if isinstance(model.target, Classes) and len(model.target.names) == 1:
        return f"{short(model.target.names[0], 16)} = {short(output, 16)}"
    return short(output, 28)


def effect_sizes(run: ExplanationRun, most: int | None = None, output: int | None = None) -> Grid:
    """Tabulate the mean absolute effects on one output, or the first few, largest first."""
    assert run.first
    model = run.first.model
    tabulated = range(len(run.first.baseline))[tabulated_outputs(model)]
    outputs = tabulated[:_MOST_OUTPUTS] if output is None else [output]
    sizes = run.mean_absolute_effects[:, outputs]
    spell = percent if isinstance(model.target, Classes) else number
    shares = sizes / np.maximum(sizes.sum(axis=0), np.finfo(float).tiny)
    order = np.argsort(-shares.sum(axis=1), kind="stable")[:most]
    rows = [[short(model.encoder.names[at]), *map(spell, sizes[at])] for at in order]
    head = [tr("column"), tr("mean absolute effect")]
    if len(outputs) > 1:
        head = [tr("mean absolute effect"), *(short(run.first.output_names[at]) for at in outputs)]
    return Grid(head, rows, (0,), open_rows=12)
