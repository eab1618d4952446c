"""Reading Weka's ARFF, which OpenML also serves.

SciPy's reader refuses strings, quotes and uneven spaces, and cuts a long row without a word.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from melonnet.cells.names import distinct_names
from melonnet.errors import MelonError
from melonnet.messages import mark, ntr, tr
from melonnet.tables import limits
from melonnet.tables.csv.delimited import decoding
from melonnet.tables.raw import RawTable, ReadRequest
from melonnet.tables.sheet import read_frame
from melonnet.text import quoted

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf" *+({_QUOTED}|[^,\t]*+) *+(?:\t*+,\t*+|\t++|$)")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "dd": "%d"}
_DATE_FIELDS |= {"HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "'": ""}

_NO_DATA = mark("it is an ARFF file that ends before its @data line.")
_UNKNOWN_TYPE = mark("line {line} declares no number, date, string or list of categories.")
_SPARSE = mark("line {line} is a sparse or weighted ARFF row. Save it as CSV, which Weka can do.")
_MISMATCH = mark("line {line} has {cell}, which doesn't fit the declared type of {name}.")


class _Attribute(NamedTuple):
    name: str
    kind: str  # "{" for a list of categories
    detail: str  # the rest of that list, or a date's format


def read_arff(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    with decoding(path, request.options) as (encoding, notes):
        text = path.read_text(encoding).removeprefix("\ufeff")
    stripped = enumerate(map(str.strip, text.split("\n")), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    attributes = _read_attributes(lines)
    limits.check(len(attributes), limits.COLUMNS, "columns")
    rows = {number: _read_row(line, number, len(attributes)) for number, line in lines}
    cells = pd.DataFrame(list(rows.values()), list(rows), range(len(attributes)), object)
    names = distinct_names(attribute.name for attribute in attributes)
    columns = {name: _as_declared(cells[at], attributes[at]) for at, name in enumerate(names)}
    for raw in read_frame(pd.DataFrame(columns).reset_index(drop=True), request, "ARFF"):
        yield replace(raw, notes=notes + raw.notes)


def _read_attributes(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """Consume the lines up to and including @data."""
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            return attributes
        if line.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.match(line)
        kind = found[2].lower() if found else ""
        if not found or kind not in ("{", "numeric", "real", "integer", "date", "string"):
            raise MelonError(tr(_UNKNOWN_TYPE, line=number))
        attributes.append(_Attribute(_unquoted(found[1]), kind, found[3]))
    raise MelonError(tr(_NO_DATA))


def _read_row(line: str, number: int, width: int) -> Sequence[str | None]:
    if line[0] == "{" or line[-1] == "}":
        raise MelonError(tr(_SPARSE, line=number))
    values = _split(line)
    if len(values) != width:
        problem = ntr(
            "line {line} has {count} value, but the file declares {width} attributes.",
            "line {line} has {count} values, but the file declares {width} attributes.",
            len(values), line=number, width=width,
        )  # fmt: skip
        raise MelonError(problem)
    return [None if value in ("?", "") else _unquoted(value) for value in values]


def _split(line: str) -> list[str]:
    """Return a line's values, with their quotes. Commas or tabs part them."""
    if "'" in line or '"' in line or "\t" in line:
        values = _VALUE.findall(line)[:-1]  # the line's end matches too
    else:
        values = line.split(",")
    return [value.strip() for value in values]


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return re.sub(r"""\\(['"\\%])""", r"\1", text[1:-1]) if is_quoted else text


def _as_declared(cells: pd.Series, attribute: _Attribute) -> pd.Series:
    """Convert a column, whose index holds the lines' numbers, to its attribute's type."""
    if attribute.kind == "string":
        return cells.astype("category")
    if attribute.kind == "{":
        levels = map(_unquoted, _split(attribute.detail.rpartition("}")[0].strip()))
        values = cells.where(cells.isin(list(levels))).astype("category")
    elif attribute.kind == "date":
        fields = "|".join(_DATE_FIELDS)
        layout = re.sub(fields, lambda field: _DATE_FIELDS[field[0]], _unquoted(attribute.detail))
        values = pd.to_datetime(cells, format=layout or "ISO8601", errors="coerce", utc=True)
    else:
        values = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    if len(mismatches := cells[values.isna() & cells.notna()]):
        cell, name = quoted(mismatches.iloc[0]), quoted(attribute.name)
        raise MelonError(tr(_MISMATCH, line=mismatches.index[0], cell=cell, name=name))
    return values
