"""A column as its distinct cells, so that each spelling is looked at only once."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.cells.spelling import CELL_TYPES
from melonnet.messages import mark, tr
from melonnet.text import joined, quoted

_ROWS_SHOWN = 3
_NO_CELL = mark("The column {name}, row {row}: argument must be a string or a number, not {kind}.")


class ColumnLocation(NamedTuple):
    """Where a column is, for messages."""

    name: str
    rows: NDArray[np.int64] | None = None  # as a spreadsheet would number them; else from 1

    def row(self, position: int) -> int:
        return position + 1 if self.rows is None else int(self.rows[position])


@dataclass(frozen=True)
class DistinctCells:
    """A column's distinct cells, stripped, and which of them each row holds."""

    cells: list[Any]
    codes: NDArray[np.intp]  # -1 for a gap
    location: ColumnLocation
    intact: bool  # whether no cell was stripped or taken for a gap

    @classmethod
    def of(cls, values: pd.Series, location: ColumnLocation) -> Self:
        try:
            codes, uniques = pd.factorize(values.to_numpy() if values.dtype == object else values)
        except TypeError:  # a list or a dict has no hash
            _check_types(values, location)
            raise
        # float32 0.1 would gain digits as a Python float
        cells = list(uniques.to_numpy()) if values.dtype == np.float32 else uniques.tolist()
        if not all(issubclass(kind, CELL_TYPES) for kind in set(map(type, cells))):
            _check_types(values, location)
        stripped = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        return cls(stripped, codes, location, intact=stripped == cells)

    def without(self, gaps: Set[str | float]) -> Self:
        """Return the same column, with these numbers and spellings (in lower case) as gaps."""
        kept = [
            (cell.lower() if isinstance(cell, str) else cell) not in gaps for cell in self.cells
        ]
        if all(kept):
            return self
        new_codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        cells = [cell for cell, keep in zip(self.cells, kept, strict=True) if keep]
        return type(self)(cells, new_codes[self.codes], self.location, intact=False)

    @property
    def texts(self) -> list[str]:
        return [cell for cell in self.cells if isinstance(cell, str)]

    def counts(self) -> NDArray[np.intp]:
        """Return how many rows hold each cell."""
        return np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]

    def spread(self, per_cell: NDArray[Any], gap: object) -> NDArray[Any]:
        """Expand a value for each distinct cell into a value for each row."""
        padded = np.append(per_cell, np.array([gap], dtype=per_cell.dtype))
        return padded[self.codes]

    def describe(self, chosen: NDArray[np.bool_], sentence: str, /, **values: object) -> str:
        """Translate a sentence, filling in the column's `{name}` and its first chosen `{cells}`."""
        positions = np.flatnonzero(self.spread(chosen, False))
        shown = [
            tr("{cell} in row {row}", cell=quoted(self.cells[code]), row=self.location.row(at))
            for at, code in zip(positions[:_ROWS_SHOWN], self.codes[positions], strict=False)
        ]
        cells = joined(shown, len(positions))
        return tr(sentence, name=quoted(self.location.name), cells=cells, **values)


def _check_types(values: pd.Series, location: ColumnLocation) -> None:
    for position, cell in enumerate(values):
        if not isinstance(cell, CELL_TYPES) and pd.isna(cell) is not True:
            name, row, kind = (
                quoted(location.name),
                location.row(position),
                repr(type(cell).__name__),
            )
            raise TypeError(tr(_NO_CELL, name=name, row=row, kind=kind))
