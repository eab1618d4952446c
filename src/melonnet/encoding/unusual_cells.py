"""Cells and whole rows of a new table that are unlike any in training, and how to say so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.encoding.columns import Column, TextColumn, UnusualKind
from melonnet.messages import mark, ntr, tr
from melonnet.text import listed, quoted

_MAX_DESCRIBED = 5
_LABELS: dict[UnusualKind, str] = {
    "far": mark("out of range: {name}"),
    "unseen": mark("unseen category: {name}"),
    "blank": mark("blank: {name}"),
    "varied": mark("never varied: {name}"),
}


class UnusualCells(NamedTuple):
    """The cells of one column that are unusual in the same way."""

    kind: UnusualKind
    column: Column
    rows: NDArray[np.intp]
    examples: list[object]

    @classmethod
    def among(
        cls, kind: UnusualKind, column: Column, cells: pd.Series, unusual: NDArray[np.bool_]
    ) -> "UnusualCells":
        return cls(kind, column, unusual.nonzero()[0], list(cells[unusual].unique()[:4]))

    @property
    def label(self) -> str:
        """A few words to put beside each of the rows."""
        return tr(_LABELS[self.kind], name=self.column.name)

    def describe(self, count: int | None = None) -> str:
        count = len(self.rows) if count is None else count
        values = {"name": quoted(self.column.name), "cells": listed(self.examples, 3)}
        match self.kind:
            case "far":
                return ntr(
                    "{count:,} row has a value of {name} far outside its range in training.",
                    "{count:,} rows have a value of {name} far outside its range in training.",
                    count, **values,
                )  # fmt: skip
            case "blank":
                return ntr(
                    "{count:,} row has no value of {name}, though every training row had one.",
                    "{count:,} rows have no value of {name}, though every training row had one.",
                    count, **values,
                )  # fmt: skip
            case "varied":
                return ntr(
                    "{count:,} row has a new value of {name}, which never varied in training, so "
                    "its effect is unknown.",
                    "{count:,} rows have a new value of {name}, which never varied in training, so "
                    "its effect is unknown.",
                    count, **values,
                )  # fmt: skip
        if isinstance(self.column, TextColumn) and self.column.rare:
            return ntr(
                "{count:,} row has a category of {name} that was rare or absent in "
                "training: {cells}.",
                "{count:,} rows have a category of {name} that was rare or absent in "
                "training: {cells}.",
                count, **values,
            )  # fmt: skip
        return ntr(
            "{count:,} row has a category of {name} that was never seen in training: {cells}.",
            "{count:,} rows have a category of {name} that was never seen in training: {cells}.",
            count, **values,
        )  # fmt: skip


class UnlikeRows(NamedTuple):
    """Rows that are unlike the training rows as a whole, though no cell is unusual by itself."""

    rows: NDArray[np.intp]

    @property
    def label(self) -> str:
        """A few words to put beside each of the rows."""
        return tr("unlike the training rows")

    def describe(self, count: int | None = None) -> str:
        return ntr(
            "{count:,} row is unlike the training rows: its values lie beyond the training "
            "range, or never occurred together. Its prediction is less certain.",
            "{count:,} rows are unlike the training rows: their values lie beyond the training "
            "range, or never occurred together. Their predictions are less certain.",
            len(self.rows) if count is None else count,
        )


Unusual = UnusualCells | UnlikeRows


def describe_unusual_cells(findings: Sequence[Unusual]) -> list[str]:
    """Return sentences on the first few columns, a count of the rest, and any unlike rows."""
    cells = [each for each in findings if isinstance(each, UnusualCells)]
    sentences = [each.describe() for each in cells[:_MAX_DESCRIBED]]
    if more := len({each.column.name for each in cells[_MAX_DESCRIBED:]}):
        sentences.append(ntr("So does {count} more column.", "So do {count} more columns.", more))
    return sentences + [each.describe() for each in findings if isinstance(each, UnlikeRows)]
