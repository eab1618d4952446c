"""Performing a run in the worker: make its request, perform it, and keep what its page shows."""

import traceback
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from melonnet.app import forms
from melonnet.app.fields import texts_of
from melonnet.app.forms import first
from melonnet.app.goal_forms import experiment_options, search_options
from melonnet.app.progress import Reporter
from melonnet.app.records import Run
from melonnet.commands import COMMANDS
from melonnet.commands.base.request import Request
from melonnet.commands.sample import Sample
from melonnet.errors import MelonError
from melonnet.files import Named
from melonnet.messages import speaking, tr
from melonnet.model.file.storage import load_model
from melonnet.studies.what_if import WhatIf

Record = dict[str, Any]  # `command`, `settings`, `notes` and `files`, and `Result.for_app`


class SubmittedRun(NamedTuple):
    """All that the worker process needs to perform one run."""

    run: Run
    folder: Path
    inputs: dict[str, Named | None]  # "data" and "model", as the run needs; None if deleted
    sample: str | None = None  # the name of its table, if that is one of the samples


def perform(task: SubmittedRun, send: Callable[[Record], None]) -> tuple[str, Record]:
    """Return the run's last state, and its record or its mistake."""
    with (
        speaking(task.run.language),
        closing(Reporter(send)) as reporter,
        warnings.catch_warnings(record=True) as warned,
        forms.catching(COMMANDS[task.run.kind]) as mistake,
    ):
        try:
            reporter.announce(tr("Working"))
            record = _record(task, reporter)
            reporter.note(*(str(each.message) for each in warned))
            return "done", {"notes": reporter.notes} | record
        except MelonError:
            raise
        except MemoryError:
            advice = tr("Close other programs, or use fewer rows.")
            mistake.message = tr("Error: there isn't enough memory. {advice}", advice=advice)
        except Exception as error:
            traceback.print_exc()
            mistake.message = tr("MelonNet failed unexpectedly: {error}", error=repr(error))
    return "failed", asdict(mistake)


def _record(task: SubmittedRun, reporter: Reporter) -> Record:
    run, kind = task.run, COMMANDS[task.run.kind]
    if None in task.inputs.values():
        raise MelonError(tr("The file that this run needs has been deleted."))
    files = _output_files(kind, run)
    outputs = {name: task.folder / file for name, file in files.items()}
    given = _numbered_rows(task)
    if first(run.form, "reference") == "data":  # of an explanation
        given["background"] = task.inputs["data"]
    request = forms.request_of(kind, run.form, **task.inputs, **outputs, **given)
    result = request.perform(reporter)
    reporter.note(*result.remarks)

    # The command writes where the user runs it, under the names that the downloads have.
    names = {name: run.download_name(file) for name, file in files.items()}
    shown = replace(request, **{
        name: None if kind.options()[name].section == "advanced" else names[name] for name in files
    })  # fmt: skip
    settings = {
        name: texts_of(each, value)
        for name, value in request.values().items()
        if "app" in (each := kind.options()[name]).front_ends and each.label and name != "target"
    }
    return {
        "command": shown.command_line(result.columns),
        "first_command": task.sample and Sample(name=task.sample).command_line(),
        "settings": settings,
        "files": [file for file in files.values() if (task.folder / file).exists()],
        **result.for_app(),
    }


def _output_files(kind: type[Request], run: Run) -> dict[str, str]:
    """Name the file in the run's folder for each of the command's outputs."""
    files = {name: each.file for name, each in kind.options().items() if each.file}
    if first(run.form, "format") == "xlsx":
        files["out"] = str(Path(files["out"]).with_suffix(".xlsx"))
    return files


def _numbered_rows(task: SubmittedRun) -> dict[str, Any]:
    """Read the controls that come in rows, which only a search and an experiment have."""
    if task.run.kind == "optimize":
        return search_options(task.run.form, WhatIf(load_model(task.inputs["model"] or "")))
    return experiment_options(task.run.form) if task.run.kind == "suggest" else {}
