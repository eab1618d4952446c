"""Cells of new rows that are unlike any in training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from melonnet.encoding.columns import Column, OddKind, TextColumn
from melonnet.messages import mark, ntr, tr
from melonnet.text import listed, quoted

_MOST_TOLD = 5
_LABELS: dict[OddKind, str] = {
    "far": mark("out of range: {name}"),
    "unseen": mark("unseen category: {name}"),
    "blank": mark("blank: {name}"),
    "varied": mark("never varied: {name}"),
}


class UnusualCells(NamedTuple):
    """The cells of one column that are odd in one way."""

    kind: OddKind
    column: Column
    rows: NDArray[np.intp]
    examples: list[object]

    @classmethod
    def among(
        cls, kind: OddKind, column: Column, cells: pd.Series, odd: NDArray[np.bool_]
    ) -> "UnusualCells":
        return cls(kind, column, odd.nonzero()[0], list(cells[odd].unique()[:4]))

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


def describe_unusual_cells(unusual_cells: Sequence[UnusualCells]) -> list[str]:
    """A sentence for each of the first few, and a count of the rest."""
    told = [unusual.describe() for unusual in unusual_cells[:_MOST_TOLD]]
    if more := len({unusual.column.name for unusual in unusual_cells[_MOST_TOLD:]}):
        told.append(ntr("So does {count} more column.", "So do {count} more columns.", more))
    return told
