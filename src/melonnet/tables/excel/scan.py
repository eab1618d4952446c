"""Looking through a zipped workbook before calamine opens it.

calamine makes room for every cell up to the furthest in use, and ends the process if it can't.
So one stray cell in a small file could otherwise ask for hundreds of gigabytes. The same pass finds
what calamine doesn't report: hidden rows, formulas without values, and an ods file's merged cells.
"""

import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.tables import limits

_ADDRESS = rb"""c\s(?:[^<>]*?\s)??r=["']([A-Za-z]+)([0-9]+)"""
# A cell that has a format but no content closes its own tag, and takes no room.
_CELL = re.compile(_ADDRESS + rb"[^<>]*+(?<!/)>")
_FORMULA = re.compile(
    _ADDRESS + rb"([^<>]*+)>\s*<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+<[^<>]*>)\s*"
    rb"(?:<(?:\w+:)?v\s*(?:/>|>([^<]*+)<[^<>]*>)\s*)?</"
)
_HIDDEN_ROW = re.compile(rb"""row(?=[^<>]*\shidden=["'](?:1|true))[^<>]*\sr=["']([0-9]{1,12})""")
_LONGEST_TAG = 400

Position = tuple[int, int]  # of a cell, from (0, 0)


@dataclass
class SheetScan:
    """What one sheet holds besides its values."""

    height: int = 0  # from A1 to the furthest cell in use
    width: int = 0
    filled: int = 0
    hidden: list[range] = field(default_factory=list)  # rows, from 1
    uncomputed: set[Position] = field(default_factory=set)
    merged: list[tuple[Position, Position]] = field(default_factory=list)  # only for ods


def scan_archive(path: Path) -> tuple[str, dict[str, SheetScan]]:
    """Return a workbook's format and a scan of each sheet. Refuse one past the limits."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if not any(name == "content.xml" or name.lower().startswith("xl/") for name in members):
            raise MelonError(tr("it is a zip archive, not a table. Unzip it, and give the table."))
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.WORKBOOK_BYTES, "unpacked")
        if "content.xml" in members:
            with archive.open("content.xml") as content:
                sheets = _OdsReader(content).sheets
            # calamine loads them all at once
            span = sum(sheet.height * sheet.width for sheet in sheets.values())
            limits.check(span, limits.SHEET_CELLS, "span")
            return "ods", sheets
        titles, awaits_calculation = _contents(archive)
        sheets = {}
        for member in members:
            if "worksheets/" in member and member.endswith(".xml"):
                with archive.open(member) as content:
                    sheet = _scan_xlsx(content, awaits_calculation)
                limits.check(sheet.height * sheet.width, limits.SHEET_CELLS, "span")
                sheets[titles.get(PurePosixPath(member).name, member)] = sheet
    return "xlsx", sheets


def _contents(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """Return each sheet's title by its file's name, and whether recalculation is pending."""
    parts = ["xl/workbook.xml", "xl/_rels/workbook.xml.rels"]
    if not set(parts) <= set(archive.namelist()):
        return {}, False
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    titles = {
        files.get(link, ""): sheet.get("name", "")
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }
    return titles, book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None


def _scan_xlsx(content: IO[bytes], awaits_calculation: bool) -> SheetScan:
    sheet, tail = SheetScan(), b""
    zeros: set[Position] = set()
    while stretch := content.read(limits.MEGABYTE):
        text, tail = tail + stretch, stretch[-_LONGEST_TAG:]
        if found := _CELL.findall(text):
            letters, digits = map(set, zip(*found, strict=True))
            sheet.width = max(sheet.width, *map(_column_number, letters))
            sheet.height = max(sheet.height, *(int(number[:12]) for number in digits))
            sheet.filled += len(found)
        if b"hidden=" in text:
            sheet.hidden += [range(row, row + 1) for row in map(int, _HIDDEN_ROW.findall(text))]
        for column, row, attributes, value in _FORMULA.findall(text) if b"f>" in text else ():
            position = int(row[:12]) - 1, _column_number(column) - 1
            if not value and b"str" not in attributes:  # a formula may well give empty text
                sheet.uncomputed.add(position)
            elif value != b"0":
                awaits_calculation = False
            elif awaits_calculation:
                zeros.add(position)
    if awaits_calculation:  # XlsxWriter saves 0 for every formula
        sheet.uncomputed |= zeros
    return sheet


def _column_number(letters: bytes) -> int:
    return sum(26**at * (letter - ord("@")) for at, letter in enumerate(letters[7::-1].upper()))


class _OdsReader:
    def __init__(self, content: IO[bytes]) -> None:
        self.sheets: dict[str, SheetScan] = {}
        self._sheet, self._rows, self._column = SheetScan(), range(1, 1), 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._visit
        parser.ParseFile(content)

    def _visit(self, tag: str, attributes: dict[str, str]) -> None:
        sheet = self._sheet
        if tag == "table:table":
            name = attributes.get("table:name", "")
            self._sheet, self._rows = SheetScan(), range(1, 1)
            self.sheets[f"{name}/{len(self.sheets)}" if name in self.sheets else name] = self._sheet
        elif tag == "table:table-row":
            top, self._column = self._rows.stop, 0
            self._rows = range(top, top + _repeats(attributes, "table:number-rows-repeated"))
            if attributes.get("table:visibility", "visible") != "visible":
                sheet.hidden.append(self._rows)
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (rows := _repeats(attributes, "table:number-rows-spanned")) > 1:
                top, left = self._rows.start - 1, self._column
                sheet.merged.append(((top, left), (top + rows - 1, left)))
            columns = _repeats(attributes, "table:number-columns-repeated")
            self._column += columns
            if any(name.startswith(("office:", "table:formula")) for name in attributes):
                sheet.height, sheet.width = self._rows.stop - 1, max(sheet.width, self._column)
                sheet.filled += columns * len(self._rows)


def _repeats(attributes: dict[str, str], name: str) -> int:
    count = attributes.get(name, "")
    return int(count[:12]) if count.isdecimal() else 1
