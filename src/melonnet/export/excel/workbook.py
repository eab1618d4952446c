"""The workbook: a sheet to type in, one that explains it, and three that do the work."""

import datetime as dt
import io
import math
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any

import xlsxwriter

from melonnet import __version__
from melonnet.encoding.columns import TextColumn
from melonnet.encoding.targets import Classes, Quantities
from melonnet.export.excel.reading import UNREADABLE, UNUSUAL, ParsedCells, read
from melonnet.export.excel.sheets import (
    INPUT_ROWS,
    CalculationSheet,
    CellRange,
    ConstantsSheet,
    write,
)
from melonnet.export.excel.steps import FormulaBuilder
from melonnet.export.program import Program, lower, refuse_larger
from melonnet.messages import mark, tr
from melonnet.model.fitted import Model
from melonnet.model.summary.columns import column_rows
from melonnet.model.summary.networks import describe_networks
from melonnet.text import display_width

# A row of weights must fit across a sheet. Past the other two, a workbook is too slow to use.
_LIMITS = {"weights": 2_500_000, "units": 16_000, "columns": 2_500}
_HEADING = {"bold": True, "bg_color": "#E7EBE6"}
_ANSWER = {"align": "center", "bg_color": "#EEF6EA", "border": 1, "border_color": "#D5DDD2"}
_TYPED = {"align": "center", "border": 1, "border_color": "#D9D9D9"}
_NUMBER_FORMATS = {"text": "@", "date": "yyyy-mm-dd hh:mm"}  # "@" keeps 007 and =1 as typed
_COLOURS = {UNUSUAL: "#FFE699", UNREADABLE: "#F8B9B9"}
_ADVICE = [
    mark(
        "Type or paste values on the first sheet, in rows 2 to {last}. Predictions appear beside."
    ),
    mark("A blank cell or ? is a gap. A row that is all blank gets no prediction."),
    mark("A yellow cell is unlike training: far out of range, a new category, or a new gap."),
    mark("A red cell can't be read, so its row gets no prediction."),
    mark("The other sheets hold the arithmetic. Changing them changes the predictions."),
]


def to_xlsx(model: Model, signature: bytes) -> bytes:
    """Return the workbook's bytes.

    `signature` becomes the zip archive's comment, which a spreadsheet drops when it saves the file.
    """
    program, file = lower(model), io.BytesIO()
    refuse_larger(program, ".xlsx", **_LIMITS)
    with (
        tempfile.TemporaryDirectory(prefix="melonnet-") as scratch,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        # A fixed date, so that a model always gives the same bytes.
        book.set_properties({"author": "MelonNet", "created": dt.datetime(2000, 1, 1)})
        titles = [tr("Predict"), tr("About"), tr("Working"), tr("Weights"), tr("Lists")]
        first, about, *behind = map(book.add_worksheet, titles)
        heading = book.add_format(_HEADING)
        calculations = CalculationSheet(behind[0], heading)
        weights, lists = ConstantsSheet(behind[1], heading), ConstantsSheet(behind[2], heading)

        reading = read(program, first.name, calculations, lists)
        is_ready = f"AND(ISNUMBER({reading.worst.at(0)}),{reading.worst.at(0)}<{UNREADABLE})"
        formulas = FormulaBuilder(calculations, weights, is_ready)
        answers = formulas.predictions(program, reading.numbers)
        weighted = formulas.weigh(answers, program.costs) if program.costs else answers
        outputs = dict(_outputs(model, program, answers, weighted, calculations, lists))
        _write_input_sheet(book, first, program, outputs, reading, calculations)
        _add_input_checks(book, first, program, reading, calculations, lists)
        _write_about_sheet(book, about, model)
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = signature
    return file.getvalue()


def _outputs(
    model: Model,
    program: Program,
    answers: CellRange,
    weighted: CellRange,
    calculations: CalculationSheet,
    lists: ConstantsSheet,
) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yield the name, formula and number format of each column that `melonnet predict` adds.

    The predicted class is the one whose cell in `weighted` is the largest.
    """
    target, every = model.target, calculations.for_this_row(weighted)
    best = f"MATCH(MAX({every}),{every},0)"
    for j, name in enumerate(target.names):
        formula, style = calculations.for_this_row(answers, j), "General"
        if isinstance(target, Quantities):
            # A log scale's small values matter as much as its large ones.
            size = (
                min(target.scales[j], target.least[j]) if target.is_logged[j] else target.scales[j]
            )
            style = _decimals(size) if program.allows_gaps else style
        elif program.choice == "label":
            (labels,) = lists.table(name, [tr("class")], ([label] for label in program.labels))
            formula = f"INDEX({labels},{best})"
        else:
            formula = f"1*({formula}>0.5)" if program.choice == "ticks" else f"1*({best}={j + 1})"
        yield f"predicted_{name}", (formula, style)
    if program.has_probabilities and isinstance(target, Classes):
        for j, name in enumerate(target.class_names):
            yield f"probability_{name}", (calculations.for_this_row(answers, j), "0.000")


def _decimals(size: float) -> str:
    """Return a number format with enough decimals to show a thousandth of `size`."""
    places = 3 - math.floor(math.log10(size))
    return "0.000E+00" if places > 9 else f"#,##0.{'0' * places}".removesuffix(".")


def _write_input_sheet(
    book: Any,
    sheet: Any,
    program: Program,
    outputs: dict[str, tuple[str, str]],
    reading: ParsedCells,
    calculations: CalculationSheet,
) -> None:
    columns = program.columns
    heading = _HEADING | {"align": "center", "bottom": 1}
    headings = book.add_format(heading), book.add_format(heading | {"bg_color": "#C9E2BE"})
    for at, name in enumerate([*(column.name for column in columns), *outputs]):
        least = 17 if at >= len(columns) or columns[at].reading.kind in _NUMBER_FORMATS else 10
        sheet.set_column(at, at, min(max(display_width(name) + 3, least), 40))
        write(sheet, 0, at, name, headings[at >= len(columns)])
    sheet.freeze_panes(1, 0)
    sheet.set_selection(1, 0, 1, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)

    typed = [
        book.add_format(_TYPED | {"num_format": _NUMBER_FORMATS.get(c.reading.kind, "General")})
        for c in columns
    ]
    worst = calculations.for_this_row(reading.worst, 0)
    refusal = tr("See the red cell").replace('"', '""')
    answers = [
        (
            f'=IF({worst}="","",IF({worst}={UNREADABLE},"{refusal}",{formula}))',
            book.add_format(_ANSWER | {"num_format": style}),
        )
        for formula, style in outputs.values()
    ]
    for row in range(1, 1 + INPUT_ROWS):
        for at, style in enumerate(typed):
            sheet.write_blank(row, at, None, style)
        for at, (formula, style) in enumerate(answers, len(columns)):
            sheet.write_formula(row, at, formula, style, "")


def _add_input_checks(
    book: Any,
    sheet: Any,
    program: Program,
    reading: ParsedCells,
    calculations: CalculationSheet,
    lists: ConstantsSheet,
) -> None:
    """Colour unusual cells, and give each categorical column a drop-down list."""
    colours = {check: book.add_format({"bg_color": colour}) for check, colour in _COLOURS.items()}
    for at, column in enumerate(program.columns):
        # A rule may refer to another sheet only through a name.
        book.define_name(f"check_{at + 1}", "=" + calculations.for_this_row(reading.checks, at))
        for check, colour in colours.items():
            rule = {"type": "formula", "criteria": f"=check_{at + 1}={check}", "format": colour}
            sheet.conditional_format(1, at, INPUT_ROWS, at, rule)
        if isinstance(column, TextColumn) and column.levels:
            (levels,) = lists.table(column.name, [tr("category")], zip(column.levels))
            rule = {"validate": "list", "source": f"={levels}", "show_error": False}
            sheet.data_validation(1, at, INPUT_ROWS, at, rule)


def _write_about_sheet(book: Any, sheet: Any, model: Model) -> None:
    bold, heading = book.add_format({"bold": True, "font_size": 13}), book.add_format(_HEADING)
    title = tr(
        "Trained by MelonNet {version} on {rows:,} rows", version=__version__, rows=model.rows
    )
    advice = [tr(sentence, last=INPUT_ROWS + 1) for sentence in _ADVICE]
    lines = [title, *describe_networks(model), "", *advice, ""]
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 30)
    sheet.set_column(1, 2, 10)
    sheet.set_column(3, 3, 60)
    sheet.fit_to_pages(1, 0)
    for row, line in enumerate(lines):
        write(sheet, row, 0, line, None if row else bold)
    head, rows, _ = column_rows(model)
    for row, cells in enumerate([head, *rows], len(lines)):
        for at, cell in enumerate(cells):
            write(sheet, row, at, cell, heading if cells is head else None)
