"""The What if page: moving a model's inputs, and searching them."""

from base64 import b64encode
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from flask import Blueprint, abort, request, url_for
from werkzeug import Response

from melonnet.app.forms import Form, Mistake
from melonnet.app.goal_forms import GOAL_ROWS, upgraded
from melonnet.app.records import Run
from melonnet.app.views.common import kept, posted, start, store
from melonnet.app.views.models import model_at, model_page, owner_of, uses_of
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.frames import take_rows
from melonnet.encoding.targets import Classes
from melonnet.errors import MelonError
from melonnet.files import Named
from melonnet.messages import tr
from melonnet.pages import optimum as tables
from melonnet.pages.svg import styled, to_svg
from melonnet.pages.wording import interval, percent
from melonnet.report.charts.effects import draw_waterfall
from melonnet.report.studies.optimum import front_figures
from melonnet.rounding import format_number
from melonnet.studies.explaining.explanation import Explanation, reference_rows
from melonnet.studies.explaining.shapley import Explainer
from melonnet.studies.optimizing.variables import Variable
from melonnet.studies.what_if import Answer, WhatIf

views = Blueprint("what_if", __name__, url_prefix="/runs/<id>")
_MOST_CLASSES = 5

Solution = Mapping[str, Any]  # an optimum, or one of its front's trade-offs


@lru_cache(maxsize=4)
def _what_if(path: Named) -> WhatIf:
    return WhatIf(model_at(path))


@views.get("/what-if")
def show(id: str) -> str:
    return what_if_page(owner_of(id))


@views.get("/trade-offs/<int:number>")
def trade_off(id: str, number: int) -> str:
    search = kept(Run, id)
    _setting_of(search, number)
    return what_if_page(kept(Run, search.parent), search, number)


def _setting_of(search: Run, number: int | None) -> Solution:
    """Return a search's result, or the trade-off with that number, counting from 1."""
    if search.kind != "optimize" or search.state != "done":
        abort(404)
    front = search.result.get("front", [])
    if number is None:
        return search.result
    setting: Solution = front[number - 1] if 1 <= number <= len(front) else abort(404)
    return setting


def what_if_page(run: Run, search: Run | None = None, number: int | None = None) -> str:
    """Show a model at a typical row, or at what a search found. One that failed keeps its form."""
    asked, searches = _what_if(store().model_path(run)), uses_of(run, "optimize")
    is_found = search is not None and search.state == "done"
    setting = _setting_of(search, number) if search and is_found else None
    point = _point_of(asked, setting) if setting else asked.typical.tolist()
    form = upgraded((search or searches[0]).form, asked) if searches else _first_goal(asked)
    subject = form.get("subject-1", [""])[0]
    return model_page(
        "what_if.html",
        run,
        inputs=[_control(*pair) for pair in zip(asked.inputs, point, strict=True)],
        grids=[grid.tolist() for grid in asked.grids],
        outputs=asked.outputs,
        output=asked.outputs.index(subject) if subject in asked.outputs else 0,
        is_classifier=isinstance(asked.model.target, Classes),
        asks=url_for(
            "what_if.answer", id=run.id, search=search and setting and search.id, number=number
        ),
        search=search,
        record=_record(search, setting, number) if search and setting else None,
        mistake=Mistake(**search.result) if search and not is_found else None,
        form=form,
        goal_rows=GOAL_ROWS,
        runs=searches,
    )


def _first_goal(asked: WhatIf) -> Form:
    """Return the form's opening goal: the first target, or of two classes the second."""
    at = int(asked.model.target.task == "binary")
    return {"aim-1": ["maximize"], "subject-1": [asked.outputs[at]]}


def _point_of(asked: WhatIf, setting: Solution) -> list[float]:
    if "point" in setting:  # as release 0.2.0 kept it
        return list(setting["point"])
    return [float(each.number(setting["inputs"][each.name])) for each in asked.inputs]


def _record(search: Run, setting: Solution, number: int | None) -> dict[str, Any]:
    """Lay out a search's result as the command prints it."""
    optimum = search.result
    record: dict[str, Any] = {"title": optimum["goal"], "grids": [], "front": None}
    if "point" not in optimum:
        inputs = tables.inputs_grid(optimum, setting)
        record["grids"] = [[*tables.prediction_grids(optimum, setting)], [inputs]]
    if (count := len(optimum.get("front", ()))) > 1:
        chosen = tables.chosen_position(optimum)
        opened = chosen if number is None else number - 1
        links = [
            url_for("what_if.trade_off", id=search.id, number=at + 1, _anchor="opened")
            for at in range(count)
        ]
        record["front"] = {
            "lead": tables.count_trade_offs(optimum),
            "figures": front_figures(optimum, links, opened),
            "grid": tables.front_grid(optimum, range(count)),
            "links": links,
            "opened": opened,
            "heading": tr("The balanced choice")
            if opened == chosen
            else tr("Trade-off {number}", number=opened + 1),
        }
    return record


def _control(variable: Variable, value: float) -> dict[str, Any]:
    column, low, high = variable.column, variable.low, variable.high
    levels = None
    if isinstance(column, TextColumn):
        levels = list(column.levels)
    elif column.reading.kind == "boolean":
        levels = [tr("false"), tr("true")]
    kind = "number"
    if column.reading.kind == "date":
        kind = "date" if low % 1 == high % 1 == 0 else "datetime-local"
    # A round step, a few hundred of which cross the range.
    step = 10.0 ** np.floor(np.log10((high - low) / 100))
    return {
        "name": variable.name,
        "levels": levels,
        "held": levels and [variable.spell(at) for at in range(len(levels))],
        "kind": kind,
        "is_whole": variable.is_whole,
        "low": low,
        "high": high,
        "ends": [variable.spell(low), variable.spell(high)],
        "step": max(step, 1) if variable.is_whole or kind == "date" else step,
        "value": "" if np.isnan(value) else int(value) if levels else value,
    }


@views.post("/what-if")
def answer(id: str) -> dict[str, Any]:
    """Predict at the posted point, in which an empty value is a gap."""
    asked = _what_if(store().model_path(owner_of(id)))
    point, output = _posted_point(asked)
    try:
        predicted = asked.ask(point)
    except MelonError as error:  # a model with no preprocessing takes no gaps
        return {"figures": [], "warnings": [str(error)], "lines": [], "is_moved": True}
    found = _found_at(asked, point)
    lines = [each[:, output] for each in (predicted.values, *(predicted.bounds or ()))]
    return {
        "figures": _figures(asked, predicted, found["interval"] if found else {}),
        "warnings": predicted.warnings,
        "is_moved": found is None,
        # As bytes, since spelling so many numbers takes longer than a small model's predictions.
        "lines": [
            b64encode(np.nan_to_num(line).astype("<f8").tobytes()).decode() for line in lines
        ],
    }


@views.post("/waterfall")
def waterfall(id: str) -> dict[str, str]:
    """Draw the posted point's Shapley values, or nothing if it can't be explained."""
    path = store().model_path(owner_of(id))
    asked = _what_if(path)
    point, output = _posted_point(asked)
    row = take_rows(asked.rows(point), np.arange(1))
    try:
        found = Explanation.of(_explainer(path), row, asked.model.encode(row)[0])
    except MelonError:
        return {"svg": ""}
    with styled():
        ax = draw_waterfall(found, 0, output)
        return {"svg": to_svg(ax, tr("Why this prediction"))}


@lru_cache(maxsize=4)
def _explainer(path: Named) -> Explainer:
    return Explainer(model_at(path), reference_rows(model_at(path)))


def _posted_point(asked: WhatIf) -> tuple[list[float], int]:
    """Return the posted inputs, and the position of the output that is shown."""
    point = request.form.getlist("x", lambda text: float(text or "nan"))
    output = request.form.get("output", 0, int)
    if not (asked.is_point(point) and output in range(len(asked.outputs))):
        abort(400)
    return point, output


def _found_at(asked: WhatIf, point: list[float]) -> Solution | None:
    """Return the result that the page shows, if the inputs still stand there."""
    if search := store().find(Run, request.args.get("search")):
        setting = _setting_of(search, request.args.get("number", type=int))
        return {"interval": {}, **setting} if _point_of(asked, setting) == point else None
    return None


def _figures(
    asked: WhatIf, predicted: Answer, intervals: Mapping[str, list[float]]
) -> list[dict[str, object]]:
    """Word the prediction. `intervals` are a search's, which are wider than the model's own."""
    values, names = predicted.values[0].tolist(), asked.outputs
    if isinstance(asked.model.target, Classes):
        likeliest = sorted(zip(names, values, strict=True), key=lambda pair: -pair[1])
        if not asked.model.has_probabilities:
            return [{"name": n, "value": tr("yes") if p else tr("no")} for n, p in likeliest]
        target = asked.model.target
        cheapest = names[target.choose(predicted.values[:1])[0]] if target.costs else None
        details = {cheapest: tr("predicted, given the costs")}
        return [
            {"name": n, "value": percent(p), "share": p, "detail": details.get(n, "")}
            for at, (n, p) in enumerate(likeliest)
            if at < _MOST_CLASSES or n == cheapest
        ]
    figures: list[dict[str, object]] = []
    for at, name in enumerate(names):
        figures.append({"name": name, "value": format_number(values[at])})
        if predicted.bounds:
            low, high = intervals.get(name) or [float(each[0, at]) for each in predicted.bounds]
            span = interval(low, high, format_number)
            figures[-1]["detail"] = tr("90% interval: {span}", span=span)
    return figures


@views.post("/optimize")
def optimize(id: str) -> Response:
    return start(Run("optimize", posted(), parent=id, name=owner_of(id).name))
