"""Opening a file or standard input, and handing it to the reader of its format."""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from melonnet.errors import MelonError, cause_of
from melonnet.files import GivenFrame, PathLike, TableSource, name_of
from melonnet.messages import mark, tr
from melonnet.tables import limits
from melonnet.tables.csv.delimited import read_delimited
from melonnet.tables.parquet import read_parquet
from melonnet.tables.raw import RawTable, ReadRequest
from melonnet.tables.sheet import read_frame
from melonnet.text import printable

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_OPENING_BYTES = 100_000  # an ARFF file may open with pages of comments
# Formats that are known by their first bytes, and not read.
_OTHER_FORMATS = {
    rb"(?i)\s*(<\?xml|<html|<!doctype|<table|\[?\{\")": mark(
        "it is a web page, XML or JSON. Save the table as CSV or xlsx."
    ),
    rb"MATLAB 7\.3": mark(
        "it is a MATLAB 7.3 file. In MATLAB, load it and save it with save('data.mat', '-v7')."
    ),
    rb"\$FL[23]@": mark("it is an SPSS file. In SPSS, export it as CSV or xlsx."),
    rb"<stata_dta>": mark("it is a Stata file. In Stata, save it with export delimited."),
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY": mark(
        "it is a compressed archive, not a table. Unpack it, and give the table."
    ),
}


class NoRows(MelonError):
    """A file has columns and nothing in them, as one among several may."""


def source_name(path: TableSource) -> str:
    if isinstance(path, GivenFrame):
        return tr("the table")
    return tr("standard input") if path == "-" else printable(name_of(path))


def read_raw_tables(path: TableSource, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the file's rows in one block or several. A file with no rows is refused."""
    limit = None if request.block_rows else limits.FILE_BYTES
    try:
        with ExitStack() as stack:
            if isinstance(path, GivenFrame):
                blocks = read_frame(path.frame, request, "DataFrame")
            else:
                file = stack.enter_context(_on_disk(path, limit))
                limits.check(file.stat().st_size, limit, "bytes")
                blocks = _reader_for(file)(file, request)
            raw = None
            for raw in blocks:
                yield raw
            if raw is None:
                raise NoRows(tr("it has a header but no rows of data."))
    except (OSError, MelonError) as error:
        why = tr("{words}.", words=cause_of(error)) if isinstance(error, OSError) else error
        raise MelonError(tr("Can't read {file}: {why}", file=source_name(path), why=why)) from error


def _reader_for(path: Path) -> Callable[[Path, ReadRequest], Iterator[RawTable]]:
    """Choose a reader by the file's content, since extensions are often wrong or absent."""
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    for signature, refusal in _OTHER_FORMATS.items():
        if re.match(signature, opening):
            raise MelonError(tr(refusal))
    # The readers that need another library import it only when they are chosen.
    if opening.startswith(_WORKBOOK_SIGNATURES):
        from melonnet.tables.excel.workbook import read_workbook

        return read_workbook
    is_old_matlab = path.suffix.lower() == ".mat" and b"\0\0" in opening[:4]  # has no signature
    if opening.startswith(b"MATLAB 5.0 MAT-file") or is_old_matlab:
        from melonnet.tables.matlab import read_matlab

        return read_matlab
    if _ARFF.match(opening):
        from melonnet.tables.arff import read_arff

        return read_arff
    if opening.startswith(b"PAR1") and not opening[4:5].decode("latin-1").isprintable():
        return read_parquet
    return read_delimited


@contextmanager
def _on_disk(path: PathLike, limit: int | None) -> Iterator[Path]:
    """Provide the file itself, or a copy of a stream, which could be read only once."""
    if path != "-" and Path(path).is_file():
        yield Path(path)
        return
    if path != "-" and not Path(path).exists():
        raise MelonError(tr("it doesn't exist."))
    if path != "-" and Path(path).is_dir():
        raise MelonError(tr("it is a folder, not a file."))
    with ExitStack() as stack:
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="melonnet-")), "input")
        with copy.open("wb") as file:
            while stretch := stream.read(limits.MEGABYTE):
                file.write(stretch)
                limits.check(file.tell(), limit, "bytes")
        yield copy
