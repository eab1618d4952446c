"""How a text file is written: its encoding, its separator and its decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from melonnet.errors import MelonError
from melonnet.tables import limits
from melonnet.tables.layout import HEAD_ROWS, extent
from melonnet.tables.numbers import is_number, proven_marks
from melonnet.tables.options import SEPARATORS, ReadOptions
from melonnet.tables.reading import Customs

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk", "cp1252"]
PADDED = " ,;|"  # separators that may have spaces between them and an opening quote
_SAMPLE_BYTES = 200_000
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_CELLS_FOR_MARKS = 2_000

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))


def find_encoding(path: Path) -> str:
    """What chardet makes of the first stretch of the file that is more than ASCII text."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES), b"")
        sample = next((s for s in stretches if not s.isascii() or b"\0" in s), None)
    if sample is None:
        return "ascii"
    import chardet  # loading its models takes longer than reading a small table

    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))
    if found["encoding"] is None:
        raise MelonError(
            "it isn't a table in any format that MelonNet reads: CSV or other text, xlsx, xls, "
            "ods or Parquet. If it is text, name its encoding with --encoding."
        )
    return found["encoding"].lower()


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. A space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator in PADDED)


def declared_separator(head: str) -> str | None:
    """The separator that Excel's first line, `sep=;`, declares."""
    found = _DECLARATION.match(head)
    return found[1] if found and found[1].isascii() and found[1] != '"' else None


def find_separator(head: str) -> str:
    """The separator that splits the most rows into the same number of cells."""
    splits = {
        mark: [row for row in islice(split_rows(io.StringIO(head), mark), HEAD_ROWS) if extent(row)]
        for mark in SEPARATORS.values()
        if mark in head
    }
    scores = {mark: _evenness(rows) for mark, rows in splits.items()}
    others = max((score for mark, score in scores.items() if mark != " "), default=0)
    if " " in scores and not _spaces_separate(splits[" "], scores[" "], others):
        del scores[" "]
    elif " " in scores and scores[" "] >= others and scores.get("\t", 0) < scores[" "]:
        return " "
    # A tie goes to the mark that is rarer within cells, which SEPARATORS lists first.
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or not scores[best] or (best == "," and _is_one_column(splits[best])):
        return next((mark for mark in ",;\t|" if mark not in head), ",")
    return best


def _evenness(rows: Sequence[Sequence[str]]) -> float:
    """The share of rows that have the usual number of cells; 0 if most aren't split at all."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or (len(rows[-1]) == 1 and 2 * widths.total() <= len(rows)):
        return 0
    return widths.most_common(1)[0][1] / len(rows)


def _spaces_separate(rows: Sequence[Sequence[str]], score: float, best_other: float) -> bool:
    """Whether spaces part the cells, rather than the words in them."""
    cells = [cell for row in rows[-10:] for cell in row[:50]]
    numbers = sum(map(is_number, (cell for cell in cells if not cell.endswith((",", ".")))))
    if best_other:  # then the other mark must be inside numbers, as in 1,5 2,5
        marked = [
            cell for row in rows[-10:][1:] or rows for cell in row if re.search("[,;|]", cell)
        ]
        return bool(numbers) and all(is_number(c) and not c.endswith(",") for c in marked)
    return score > 0 and (numbers > 0 or score == 1)


def _is_one_column(rows: Sequence[Sequence[str]]) -> bool:
    """Whether these are one name above numbers such as 1,5, split at their commas."""
    return len(rows[0]) == 1 and all(is_number(",".join(row).strip()) for row in rows[1:])


def find_customs(rows: Iterable[Sequence[str]], separator: str, options: ReadOptions) -> Customs:
    """What a file's first rows of data prove about its decimal mark."""
    cells = (cell.strip() for row in rows for cell in row if "." in cell or "," in cell)
    proven = proven_marks(islice(cells, _CELLS_FOR_MARKS))
    given = dict.fromkeys(".,", min(proven)) if len(proven) == 1 else {}
    if separator == "," and not proven:
        given = {".": "."}
    # Semicolons are the custom wherever 1.234 means over a thousand.
    presume_point = separator != ";" and "," not in proven
    return Customs(options.decimal, options.dayfirst, given, presume_point)
