"""The report's sections on the networks and on their training."""

from collections.abc import Iterator

from melonnet.evaluation.assess import Assessment
from melonnet.evaluation.probing import spread
from melonnet.messages import mark, ntr, tr
from melonnet.model.fitted import Model
from melonnet.model.summary.networks import (
    describe_networks,
    describe_training,
    kinds,
    name_kind,
    why_stopped,
)
from melonnet.pages.blocks import Beside, Block, Gallery, Grid, Plot, Points, Section
from melonnet.pages.svg import captioned
from melonnet.pages.wording import count_columns, count_rows, decimal, number, percent
from melonnet.report.charts.networks import (
    draw_main_network,
    draw_search,
    draw_spread,
    draw_training,
)
from melonnet.text import prose

_MOST_LAYERS_DRAWN = 8
_PROBABILITY_ERROR = mark(
    "The loss here is how far the probabilities are from the right answers; 0 is a perfect match."
)


def networks_section(model: Model, assessment: Assessment | None) -> Section:
    """Return the section that describes the networks, and draws the main one."""
    sizes, is_ensemble = model.main_member.network.sizes, len(model.members) > 1
    lines, size = describe_networks(model), sum(len(m.network.params) for m in model.members)
    blocks: list[Block] = [tr("The model is {kind}, with {n:,} parameters.", kind=lines[0], n=size)]
    if len(lines) > 1:
        sentence = mark("The model blends {count} kinds of network, with {n:,} parameters in all:")
        blocks = [tr(sentence, count=len(lines), n=size), Points(lines)]
    if sizes[0] > len(model.encoder.columns):
        sentence = mark(
            "From {columns}, the network shown takes {inputs:,} inputs, because categories, gaps "
            "and stretches of a number's range can each have their own."
        )
        blocks.append(
            tr(sentence, columns=count_columns(len(model.encoder.columns)), inputs=sizes[0])
        )
    plots = []
    if len(sizes) <= _MOST_LAYERS_DRAWN:
        remark = tr("Green weights are positive and red ones negative; thicker is larger.")
        plots.append(captioned(draw_main_network(model), _diagram_title(model), remark))
    if is_ensemble and assessment is not None:
        plots += _spread(model, assessment)
    return Section(
        ntr("The network", "The networks", len(model.members)), [*blocks, Gallery(plots)]
    )


def _diagram_title(model: Model) -> str:
    if len(model.members) == 1:
        return tr("The network")
    sentence = mark("One of the {count} networks, trained by {solver}")
    return tr(sentence, count=len(model.members), solver=name_kind(model, model.main_member))


def _spread(model: Model, assessment: Assessment) -> Iterator[Plot]:
    found, tested = spread(assessment), assessment.parts[0].model
    scores = [score for kind in found.alone.values() for score in kind]
    if len(scores) > 1:
        as_text = decimal if model.target.task == "regression" else percent
        low, high = as_text(min(scores)), as_text(max(scores))
        remark = tr(
            "On {rows}, they score {alone} alone, and {together} together.",
            rows=count_rows(found.rows),
            alone=low if low == high else tr("from {least} to {most}", least=low, most=high),
            together=as_text(found.together),
        )
        origin = "" if tested is model else tr("These are the ones trained for the test.")
        yield captioned(
            draw_spread(found, tested), tr("The spread between networks"), origin, remark
        )


def training_section(model: Model) -> Section:
    """Return the section with the loss curves, and a table of how each network ended."""
    text, plots = prose(describe_training(model)), list(_curves(model))
    blocks: list[Block] = [Beside(plots[0], [text])] if len(plots) == 1 else [text, Gallery(plots)]
    if len(model.members) > 1:
        blocks.append(_member_table(model))
    return Section(tr("How training went"), blocks)


def _curves(model: Model) -> Iterator[Plot]:
    for members in kinds(model).values():
        if max(member.history.epochs for member in members) > 1:
            remark = tr("This training used all the rows, so it has no validation curve.")
            if len(members[0].history.validation):
                remark = tr(
                    "A validation loss that rises while training loss falls is overfitting."
                )
            description = tr("Loss in training by {solver}", solver=name_kind(model, members[0]))
            meaning = (
                tr(_PROBABILITY_ERROR) if members[0].history.measure == "probability_error" else ""
            )
            yield captioned(draw_training(members), description, meaning, remark)
        if len(members[0].history.search):
            remark = tr(
                "Each line is the best loss found so far, with penalties. Training began from the "
                "weights at its end."
            )
            yield captioned(draw_search(members), tr("The search for starting weights"), remark)


def _member_table(model: Model) -> Grid:
    rows = []
    for member in model.members:
        history, kept = member.history, member.history.kept_epoch
        curves = history.train, history.validation
        losses = [number(curve[kept - 1]) if len(curve) else "–" for curve in curves]
        cause = history.cause if len(history.validation) else why_stopped(model, member)
        rows.append([name_kind(model, member), percent(member.share), f"{kept:,}", *losses, cause])
    head = [tr("trained by"), tr("vote"), tr("epoch kept"), tr("training loss")]
    return Grid([*head, tr("validation loss"), tr("stopped because")], rows, (0, 5), open_rows=12)
