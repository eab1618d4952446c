"""What every format's reader is given, and what it returns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.cells.readings import Conventions, Reading
from melonnet.cells.spelling import missing_words
from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.tables.options import ReadOptions
from melonnet.text import printable

OriginalCells = Callable[[list[str]], pd.DataFrame]  # gives these columns' cells as they were
Footer = Mapping[int, Sequence[object]]  # the totals and footnotes under a table, by row


@dataclass(frozen=True)
class ReadRequest:
    """The options and prior knowledge with which a file is read."""

    options: ReadOptions
    known: Mapping[str, Reading] | None
    text: Collection[str]
    block_rows: int | None  # None to read the whole file in one block
    every_row: bool = False  # whether each row is to be answered, rather than learnt from

    @property
    def conventions(self) -> Conventions:
        """The conventions that the options settle."""
        given = self.options
        missing = missing_words(given.missing)
        return Conventions(
            given.decimal, given.dayfirst, yearfirst=given.yearfirst, missing=missing
        )


@dataclass(frozen=True)
class RawTable:
    """Some or all of a file's rows, as named columns of cells that are not yet typed."""

    values: pd.DataFrame  # the cells, though a reader may have parsed columns of plain numbers
    written: OriginalCells
    rows: NDArray[np.int64]  # each row's number in the file
    has_header: bool
    conventions: Conventions
    facts: dict[str, str]
    notes: list[str] = field(default_factory=list)
    nameless: Collection[str] = ()
    footer: Footer = field(default_factory=dict)
    categories: Collection[str] = ()  # columns that the file itself declares to be text

    def as_written(self, name: str) -> pd.Series:
        values = self.values[name]
        return values if values.dtype.kind == "O" else self.written([name])[name]

    def is_blank(self, name: str) -> bool:
        return all(isinstance(cell, str) and not cell.strip() for cell in self.values[name])

    def take(self, rows: slice | NDArray[np.bool_]) -> "RawTable":
        def written(names: list[str]) -> pd.DataFrame:
            return self.written(names)[rows].reset_index(drop=True)

        values = self.values[rows].reset_index(drop=True)
        return replace(self, values=values, written=written, rows=self.rows[rows])

    def followed_by(self, footer: Footer) -> "RawTable":
        """Return the table with these rows added to its original cells, but not its values."""
        cells = [
            dict(zip(self.values, chain(row, repeat("")), strict=False)) for row in footer.values()
        ]

        def written(names: list[str]) -> pd.DataFrame:
            below = pd.DataFrame(cells, columns=names, dtype=object)
            return pd.concat([self.written(names), below], ignore_index=True)

        return replace(self, written=written, rows=np.append(self.rows, list(footer)))

    def split(self, most_rows: int) -> Iterator["RawTable"]:
        """Yield shorter tables, which share the work of finding their original cells."""
        cells = cache(lambda: self.written(list(self.values)))
        shared = replace(self, written=lambda names: cells()[names])
        for at in range(0, len(self.rows), most_rows):
            part = shared.take(slice(at, at + most_rows))
            yield part if at + most_rows >= len(self.rows) else replace(part, footer={})


@contextmanager
def refusing_damage(refusal: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a sentence about that `{error}`."""
    try:
        yield
    except (MelonError, MemoryError):
        raise
    except BaseException as error:  # each library lets a dozen kinds through
        # Rust's panics arrive as a class that can't be imported.
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            raise MelonError(tr(refusal, error=printable(str(error)))) from error
        raise
