"""How a text file is written: its encoding, its separator and its decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from melonnet.cells.numbers import is_number, marks_in, proven_mark
from melonnet.cells.readings import Conventions
from melonnet.cells.spelling import VALUE_GAPS
from melonnet.errors import MelonError
from melonnet.messages import mark, option, tr
from melonnet.tables import limits
from melonnet.tables.layout.header import HEAD_ROWS, Row
from melonnet.tables.options import SEPARATORS

if TYPE_CHECKING:
    from _csv import Reader

# A °C or an ño would pass for a character of most scripts, so each needs more than that to compete.
_WIDE_WORD = rb"(?:[\x81-\xff][\x40-\xff]){2}|[\x80-\xff]{3}"
_WIDE_SIGN = rb"(?<![A-Za-z])[\x80-\xff]{2}|[\x80-\xff]{2}(?![A-Za-z])"  # not the öß of Größe
_ENCODINGS = {
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"], b""),
    **dict.fromkeys(["cp932", "big5", "cp949", "cp1251"], _WIDE_WORD),  # Shift-JIS, EUC-KR too
    "gbk": _WIDE_WORD + b"|" + _WIDE_SIGN,
}
_PADDED = " ,;|"  # separators that may have spaces between them and an opening quote
_SAMPLE_BYTES = 200_000
DECLARATION = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\n', re.IGNORECASE)  # as Excel reads it
_CELLS_IN_A_ROW = 200  # enough to judge a wide table by
_MARKED_CELLS = 30  # and a column by
_NO_TABLE = mark(
    "it isn't a table in any format that MelonNet reads: CSV or other text, xlsx, xls, "
    "ods, Parquet, MATLAB or ARFF. If it is text, name its encoding with {option}."
)

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_LENGTH))


def find_encoding(path: Path) -> str:
    """Return the encoding that chardet finds for the file's first words beyond ASCII."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES), b"")
        stretch = next((stretch for stretch in stretches if _is_beyond_ascii(stretch)), None)
    if stretch is None:
        return "ascii"
    sample = stretch if b"\0" in stretch else _words_beyond_ascii(stretch)
    import chardet  # loading its models takes longer than reading a small table

    encodings = [name for name, needed in _ENCODINGS.items() if re.search(needed, sample)]
    found = chardet.detect(sample, include_encodings=encodings, max_bytes=len(sample))
    if found["encoding"] is None:
        raise MelonError(tr(_NO_TABLE, option=option("encoding")))
    return found["encoding"].lower()


def _is_beyond_ascii(data: bytes) -> bool:
    """Return whether the bytes are more than ASCII, or have the zeros of UTF-16 among them."""
    return not data.isascii() or (b"\0" in data and data.count(0) > len(data) / 4)


def _words_beyond_ascii(data: bytes) -> bytes:
    """Return the distinct words beyond ASCII. Digits and English would mislead chardet."""
    words = [word for word in dict.fromkeys(re.split(rb'[\s,;"]', data)) if not word.isascii()]
    # Windows writes € as this byte in GBK too, which would rule GBK out and so garble every word.
    return b",".join([word for word in words if b"\x80" not in word] or words)


def split_rows(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    """Return the cells of each row. A space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=separator in _PADDED, strict=strict
    )


def find_separator(head: str) -> str:
    """Return the separator that splits the most rows into the same number of cells."""
    splits = {sign: _sample(head, sign) for sign in SEPARATORS.values() if sign in head + " "}
    spaced = splits.pop(" ")
    # A tie goes to the mark that is rarer within cells, which SEPARATORS lists first.
    even = {sign: evenness for sign in splits if (evenness := _evenness(splits[sign]))}
    best = max(even, key=even.__getitem__, default=None)
    if _spaces_separate(spaced) and (not best or _spaces_beat(best, head, splits[best], spaced)):
        return " "
    if best and not (best == "," and _is_one_column(splits[best])):
        return best
    # There is one column, so any mark that splits nothing will do.
    return next((sign for sign in ",\t|;" if sign not in head), ",")


def _sample(head: str, separator: str) -> list[list[str]]:
    rows = islice(split_rows(io.StringIO(head), separator), HEAD_ROWS)
    return [row for row in rows if "".join(row).strip()]


def _evenness(rows: Sequence[Row]) -> float:
    """Return the share of rows with the usual number of cells, or 0 if most aren't split."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or (len(rows[-1]) == 1 and 2 * widths.total() <= len(rows)):
        return 0
    return widths.most_common(1)[0][1] / len(rows)


def _spaces_separate(spaced: Sequence[Row]) -> bool:
    """Return whether spaces part the cells, rather than the words of a single column."""
    evenness = _evenness(spaced)
    return evenness == 1 or (evenness > 0 and any(map(is_number, _last_cells(spaced))))


def _spaces_beat(rival: str, head: str, rows: Sequence[Row], spaced: Sequence[Row]) -> bool:
    """Return whether the rival mark only lines up spaced columns, or lies within their numbers."""
    lead = _evenness(spaced) - _evenness(rows)
    if lead < 0:
        return False
    if lead > 0.5 or (_quotes_fit(head, " ") and not _quotes_fit(head, rival)):
        return True
    if rival == "\t":
        crowded = (cell.split() for cell in _last_cells(rows) if not is_number(cell.strip()))
        return lead > 0 or any(len(run) > 2 and all(map(is_number, run)) for run in crowded)
    marked = [cell for cell in _last_cells(spaced) if rival in cell]
    return all(is_number(cell) and not cell.endswith(",") for cell in marked)


def _quotes_fit(head: str, separator: str) -> bool:
    """Return whether each quoted cell ends at this separator."""
    try:
        list(split_rows(io.StringIO(head), separator, strict=True))
    except csv.Error:
        return False
    return True


def _last_cells(rows: Sequence[Row]) -> list[str]:
    """Return some cells that are likely to be data."""
    return [cell for row in rows[1:][-10:] or rows for cell in row[:_CELLS_IN_A_ROW]]


def _is_one_column(rows: Sequence[Row]) -> bool:
    """Return whether these are one name above numbers such as 1,5, split at their commas."""
    return len(rows[0]) == 1 and all(is_number(",".join(row).strip()) for row in rows[1:])


def has_wide_commas(rows: Sequence[Row]) -> bool:
    """Return whether rows that no separator split are evenly split by full-width commas."""
    if any(len(row) > 1 for row in rows):
        return False
    split = [row[0].split("，") for row in rows if row]
    return len(split) > 1 and _evenness(split) > 0.5


def find_conventions(rows: Sequence[Row], separator: str, asked: Conventions) -> Conventions:
    """Return the conventions, with what the first rows prove about the decimal mark."""
    proven: set[str] = set()
    for column in islice(zip_longest(*rows, fillvalue=""), _CELLS_IN_A_ROW):
        marked = list(islice(filter(marks_in, map(str.strip, column)), _MARKED_CELLS))
        if all(is_number(cell) or cell.lower() in VALUE_GAPS for cell in marked):
            proven.update(filter(None, map(proven_mark, marked)))
    given = dict.fromkeys(".,", min(proven)) if len(proven) == 1 else {}
    if separator == "," and not proven:
        given = {".": "."}
    # Semicolons are the custom wherever 1.234 means over a thousand.
    presume_point = separator != ";" and "," not in proven
    return replace(asked, decimal_given=given, presume_point=presume_point)
