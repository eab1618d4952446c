"""A model's report as an HTML page. `melonnet.report.figures` draws its figures singly."""

from contextlib import nullcontext
from typing import Any

from melonnet.encoding.targets import Classes
from melonnet.evaluation.assess import Assessment
from melonnet.files import PathLike, check_output
from melonnet.messages import ntr, tr
from melonnet.model.fitted import Model
from melonnet.pages.blocks import Page, Section
from melonnet.pages.page import render, write_page
from melonnet.pages.svg import styled
from melonnet.pages.wording import count_rows, series
from melonnet.report.sections.columns import column_types_section, influence_sections
from melonnet.report.sections.errors import error_sections
from melonnet.report.sections.networks import networks_section, training_section
from melonnet.report.sections.perceptron import perceptron_section
from melonnet.report.sections.scores import scores
from melonnet.report.sections.summary import file_name, summary
from melonnet.report.subject import assess, model_of
from melonnet.studies.probes import Probes, probing
from melonnet.tables.read import Table
from melonnet.text import label


def write_report(estimator: Any, X: Any, y: Any, path: PathLike) -> None:
    """Write one HTML page that scores and explains a fitted estimator of MelonNet's.

    `X` and `y` should be rows that it wasn't trained on; the page says so if it was.
    """
    check_output(path)
    write_page(path, render_report(model_of(estimator), assess(estimator, X, y)))


def render_report(
    model: Model,
    assessment: Assessment | None,
    table: Table | None = None,
    started: Probes | None = None,
    size: str | None = None,
) -> str:
    """Return the report's HTML.

    `assessment` is None if there were too few rows to score. `table` is the file that was read.
    `started` has the experiments on the model, if the caller began them. `size` says what a limit
    on the model's size came to.
    """
    # Findings come first, for whoever decides; then the method, for whoever checks.
    sections = [Section("", list(summary(model, assessment)))]
    if size:
        sections.append(Section(tr("The limit on size"), [size]))
    with nullcontext(started) if started else probing(model, assessment) as probes, styled():
        if model.step:
            sections.append(perceptron_section(model))
        method = [column_types_section(model, assessment, table)]
        if not model.step:
            method += [networks_section(model, assessment), training_section(model)]
        if assessment and probes:  # the probes' sections are drawn last, to give them time
            sections += error_sections(assessment)
            sections += [*influence_sections(probes), scores(assessment)]
    sections += method
    title = tr("Predicting {names}", names=series([label(name, 40) for name in model.target.names]))
    return render(
        "report.html", package=__name__, page=Page(title, _subtitle(model, table), sections)
    )


def _subtitle(model: Model, table: Table | None) -> str:
    target, task = model.target, tr("Regression")
    if isinstance(target, Classes):
        task = tr("{count:,} classes", count=len(target.labels))
        if target.multilabel:
            task = tr("{count:,} yes-or-no labels", count=len(target.labels))
    inputs = ntr("{count:,} input column", "{count:,} input columns", len(model.encoder.columns))
    facts = [task, inputs, tr("trained on {rows}", rows=count_rows(model.rows))]
    return " · ".join([file_name(table.name), *facts] if table else facts)
