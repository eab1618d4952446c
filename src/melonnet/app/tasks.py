"""What each kind of run does in the worker: call a workflow function, and keep what it gives."""

import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from melonnet.app import forms
from melonnet.app.forms import first, values
from melonnet.app.progress import Reporter, Watched
from melonnet.app.store import Run
from melonnet.cells.spelling import as_text
from melonnet.compilation import announcing
from melonnet.errors import MelonError
from melonnet.files import Named
from melonnet.lessons import KEYWORDS, lesson_defaults, run_lesson
from melonnet.lessons.page import as_html
from melonnet.messages import speaking, tr
from melonnet.model.storage import load_model, save_model
from melonnet.pages.page import write_page
from melonnet.parallel.executors import configured_executor
from melonnet.report import render_report
from melonnet.report.sections.summary import headline_score
from melonnet.report.studies.comparison import render_comparison
from melonnet.report.studies.forecast import render_forecast
from melonnet.studies.comparing.run import compare_choices
from melonnet.studies.forecasting.run import forecast_table
from melonnet.studies.optimizing.run import optimize
from melonnet.studies.what_if import WhatIf
from melonnet.tables.read import open_table
from melonnet.tables.write import write_blocks
from melonnet.workflow.commands import fit_options, reading_options, spell_command, spell_options
from melonnet.workflow.fitting.study import read_problem, study, with_missing
from melonnet.workflow.options import hidden_choices
from melonnet.workflow.predicting import predict_file
from melonnet.workflow.scored_rows import scored_rows

Result = dict[str, Any]  # `command`, `notes` and `files`, and whatever else its page shows
FIRST_ROWS, MOST_COLUMNS = 8, 100  # of a table on a page


class Order(NamedTuple):
    run: Run
    folder: Path
    data: Named | None
    model: Named | None


def perform(order: Order, send: Callable[[Result], None]) -> tuple[str, Result]:
    """The run's last state, and its result or its mistake."""
    with (
        speaking(order.run.language),
        closing(Reporter(send)) as reporter,
        announcing(reporter.stage),
        warnings.catch_warnings(record=True) as warned,
        forms.catching() as mistake,
    ):
        try:
            reporter.stage(tr("Working"))
            result = {"notes": [], "files": [], **TASKS[order.run.kind](order, reporter)}
            notes = [*result["notes"], *(str(each.message) for each in warned)]
            return "done", result | {"notes": list(dict.fromkeys(notes))}
        except MelonError:
            raise
        except MemoryError:
            advice = tr("Close other programs, or use fewer rows.")
            mistake.message = tr("Error: there isn't enough memory. {advice}", advice=advice)
        except Exception as error:
            traceback.print_exc()
            mistake.message = tr("MelonNet failed unexpectedly: {error}", error=repr(error))
    return "failed", asdict(mistake)


def _fit(order: Order, reporter: Reporter) -> Result:
    run, folder, data = order.run, order.folder, _given(order.data)
    roles, reading = forms.roles_of(run.form), forms.reading_of(run.form)
    settings = with_missing(forms.settings_of(run.form), reading)
    share = values(run.form, {"test_fraction": float})
    problem = read_problem(data, roles, settings, reading)
    executor = Watched(configured_executor(settings.n_jobs), reporter)
    model, assessment, notes = study(settings, problem, None, reporter.progress, executor, **share)
    reporter.stage(tr("Writing the report"))
    save_model(model, folder / "model.melon")
    write_page(folder / "report.html", render_report(model, assessment, problem.table))
    if assessment:
        write_blocks([scored_rows(assessment, problem.table)], folder / "scored.csv")
    options = [*fit_options(list(problem.table.frame), roles, settings, reading)]
    options += spell_options(share)
    return {
        "command": _command("fit", run.name, options, report=f"{run.stem}_report.html"),
        "options": " ".join(options[2 * len(roles.targets) :]),
        "notes": [*problem.notes, *notes],
        "files": ["report.html", *["scored.csv"] * bool(assessment)],
        "score": assessment and headline_score(assessment),
    }


def _compare(order: Order, reporter: Reporter) -> Result:
    run, form = order.run, order.run.form
    roles, reading = forms.roles_of(form), forms.reading_of(form)
    settings = with_missing(forms.settings_of(form, without=forms.COMPARED), reading)
    texts = forms.several(first(form, "sizes") or "")
    sizes = [layers for text in texts for layers in hidden_choices(text)]
    asked = {"solver": form.get("solvers", []), "start": form.get("starts", [])}
    problem = read_problem(_given(order.data), roles, settings, reading)
    result = compare_choices(problem, settings, hidden=sizes, progress=reporter.progress, **asked)
    reporter.stage(tr("Writing the report"))
    columns, (layers, solver, start) = list(problem.table.frame), result.best
    best = fit_options(columns, roles, result.best.applied_to(settings), reading)
    command, notes = spell_command("fit", run.name, best), [*problem.notes, *result.notes]
    write_page(order.folder / "report.html", render_comparison(result, run.name, command, notes))
    compared = [*spell_options({"hidden": texts, **asked})]
    options = [*fit_options(columns, roles, settings, reading), *compared]
    chosen = [",".join(map(str, layers)) or "0", solver, start]
    return {
        "command": _command("compare", run.name, options, report=f"{run.stem}_report.html"),
        "options": " ".join(compared),
        "files": ["report.html"],
        "best": {name: [value] for name, value in zip(forms.COMPARED, chosen, strict=True)},
    }


def _forecast(order: Order, reporter: Reporter) -> Result:
    run, reading = order.run, forms.reading_of(order.run.form)
    kinds = {"target": str, "horizon": int, "time": str, "group": str}
    asked = values({"horizon": ["0"]} | run.form, kinds)
    table = open_table(_given(order.data), reading, text=run.form.get("group", ()))
    result = forecast_table(table, **asked, missing=reading.missing, progress=reporter.progress)
    reporter.stage(tr("Writing the report"))
    write_blocks([result.table], order.folder / "forecast.csv")
    write_page(order.folder / "report.html", render_forecast(result, table.name))
    options = [*spell_options(asked), *reading_options(reading)]
    outputs = {"out": f"{run.stem}_forecast.csv", "report": f"{run.stem}_report.html"}
    return {
        "command": _command("forecast", run.name, options, **outputs),
        "options": " ".join(spell_options({k: v for k, v in asked.items() if k != "target"})),
        "notes": result.notes,
        "files": ["report.html", "forecast.csv"],
    }


def _lesson(order: Order, _: Reporter) -> Result:
    run, form = order.run, order.run.form
    name = form["lesson"][0]
    asked = values(form, {key: KEYWORDS[key][0] for key in lesson_defaults(name) if key != "data"})
    reading = forms.reading_of(form if order.data else {})
    if order.data:
        roles = forms.roles_of(form)
        asked |= values(form, {"target": str, "positive": str})
        asked |= {"plot": [*form.get("across", ()), *form.get("up", ())], "drop": roles.drop}
    lesson = run_lesson(name, order.data, options=reading, **asked)
    write_page(order.folder / "report.html", as_html(lesson))
    options = [*spell_options(asked), *reading_options(reading)]
    source = spell_options({"data": run.name} if order.data else {})
    return {
        "command": _command("lesson", name, [*source, *options]),
        "options": " ".join(options),
        "files": ["report.html"],
    }


def _predict(order: Order, reporter: Reporter) -> Result:
    run, model, data = order.run, _given(order.model), _given(order.data)
    reading, asked = forms.reading_of(run.form), values(run.form, {"interval": float})
    file = "predictions.xlsx" if first(run.form, "format") == "xlsx" else "predictions.csv"
    heads: list[pd.DataFrame] = []

    def watch(block: pd.DataFrame) -> None:
        if not heads:
            heads.append(block.head(FIRST_ROWS).copy())

    coverage, out = asked.get("interval"), order.folder / file
    rows, notes = predict_file(
        load_model(model), data, out, reading, coverage, reporter.progress, watch
    )
    shown = heads[0].iloc[:, -MOST_COLUMNS:]  # the predictions come last
    options = [*spell_options(asked), *reading_options(reading)]
    return {
        "command": _command("predict", [model.name, run.name], options, out=f"{run.stem}_{file}"),
        "notes": notes,
        "files": [file],
        "rows": rows,
        "first": [list(shown), *cells_of(shown)],
    }


def _optimize(order: Order, reporter: Reporter) -> Result:
    form, path = order.run.form, _given(order.model)
    what_if = WhatIf(load_model(path))
    subject = what_if.outputs[int(form["output"][0])]
    aim, value = form["aim"][0], first(form, "value") or ""
    fix, ranges = {}, {}
    for each, x, limit in zip(what_if.inputs, form["x"], form["limit"], strict=True):
        if limit == "fixed":
            fix[each.name] = each.value(float(x))
        elif limit != "free":
            ends = each.value(float(x)), None
            ranges[each.name] = ends if limit == "least" else ends[::-1]
    goal: dict[str, Any] = {aim: {subject: value} if aim == "hit" else subject}
    optimum = optimize(what_if.model, fix=fix, range=ranges, progress=reporter.progress, **goal)
    spelt = {
        aim: f"{subject}={value}" if aim == "hit" else subject,
        "fix": [f"{name}={held}" for name, held in fix.items()],
        "range": [
            "{}={}..{}".format(name, *("" if end is None else end for end in ends))
            for name, ends in ranges.items()
        ],
    }
    options = [*spell_options(spelt)]
    return {
        "command": _command("optimize", path.name, options),
        "options": " ".join(options),
        "notes": optimum["notes"],
        "goal": optimum["goal"],
        "point": [float(each.number(optimum["inputs"][each.name])) for each in what_if.inputs],
    }


def cells_of(rows: pd.DataFrame) -> list[list[str]]:
    def spell(cell: object) -> str:
        if isinstance(cell, float) and not cell.is_integer():
            return f"{cell:.6g}" if abs(cell) < 1e4 else f"{cell:.2f}"
        return as_text(cell)

    cells = rows.astype(object).where(rows.notna(), "")
    return [[spell(cell) for cell in row] for row in cells.to_numpy()]


def _command(name: str, files: str | list[str], options: Iterable[str], **outputs: str) -> str:
    return spell_command(name, files, [*options, *spell_options(outputs)])


def _given(path: Named | None) -> Named:
    if path is None:
        raise MelonError(tr("The file that this run needs has been deleted."))
    return path


TASKS: dict[str, Callable[[Order, Reporter], Result]] = {
    "fit": _fit,
    "compare": _compare,
    "forecast": _forecast,
    "lesson": _lesson,
    "predict": _predict,
    "optimize": _optimize,
}
