"""A table that is spread over the files of a folder, or those that match a pattern."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from melonnet.errors import MelonError
from melonnet.files import PathLike
from melonnet.messages import ntr, tr
from melonnet.tables.detect import NoRows
from melonnet.tables.read import Table, read_blocks
from melonnet.text import listed, printable

_ENDINGS = (".csv", ".tsv", ".parquet", ".parq", ".pq")


def names_several(path: PathLike) -> bool:
    location = Path(path)
    return location.is_dir() or (glob.escape(str(path)) != str(path) and not location.exists())


def list_files(path: PathLike) -> tuple[list[str], list[str]]:
    """Return the table's files in natural order, and a note on any that were passed over."""
    is_folder = Path(path).is_dir()
    pattern = str(Path(glob.escape(str(path)), "*")) if is_folder else str(path)
    found = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
    # Spark and Dask keep their own records under such names.
    shown = sorted((each for each in found if each.name[:1] not in "._"), key=_by_numbers)
    files = [
        str(each)
        for each in shown
        if each.is_file() and (each.suffix.lower() in _ENDINGS or not is_folder)
    ]
    if not files:
        raise MelonError(
            tr(
                "There is no CSV or Parquet file at {path}. For files in subfolders or with other "
                "endings, give a pattern, such as {pattern}.",
                path=printable(str(path)),
                pattern='"data/**/*.txt"',
            )
        )
    taken = set(files)
    others = [each.name for each in shown if is_folder and str(each) not in taken]
    note = ntr(
        "Passed over {names}, which isn't a CSV or Parquet file.",
        "Passed over {names}, which aren't CSV or Parquet files.",
        len(others),
        names=listed(others),
    )
    return files, [note] if others else []


def read_part(path: PathLike, *arguments: Any, **options: Any) -> Iterator[Table]:
    """Read one of several files as `read_blocks` does, allowing it to have no rows."""
    try:
        yield from read_blocks(path, *arguments, **options)
    except MelonError as error:
        if not isinstance(error.__cause__, NoRows):
            raise


def _by_numbers(path: Path) -> tuple[list[str | int], Path]:
    words = re.split("([0-9]+)", str(path))
    return [int(word) if at % 2 else word for at, word in enumerate(words)], path
