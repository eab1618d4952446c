"""Explain a long table a block at a time, keeping only what a summary and its figures need."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.encoding.frames import Tabular, take_rows
from melonnet.studies.explaining.explanation import Explanation
from melonnet.studies.explaining.shapley import Explainer

FIRST_ROWS, SAMPLE_ROWS = 4, 400
_BLOCK_PREDICTIONS = 1_000_000  # a second or two
_KEPT_VALUES = 4_000_000  # effects, in a block or in the sample


class ExplanationRun:
    """Explains one table after another, and summarises all their rows."""

    def __init__(self, explainer: Explainer, n_jobs: int | None = None) -> None:
        self.explainer, self.n_jobs = explainer, n_jobs
        self.rows = 0
        self.first: Explanation | None = None  # the first few rows
        self.sample: Explanation | None = None  # rows drawn evenly from all
        self._sums: Array | float = 0.0
        self._keys, self._random = np.empty(0), np.random.default_rng(0)
        self._most_rows = max(_KEPT_VALUES // (explainer.columns * explainer.outputs), 1)

    @property
    def mean_absolute_effects(self) -> Array:
        """(columns, outputs), over every row so far."""
        return np.asarray(self._sums / self.rows)

    def explain(self, table: Tabular, channels: Array) -> Iterator[pd.DataFrame]:
        """Yield the table's explanations in blocks, indexed by the rows' positions."""
        size = min(
            max(_BLOCK_PREDICTIONS // self.explainer.predictions_per_row, 2), self._most_rows
        )
        for start in range(0, max(len(channels), 1), size):
            rows = np.arange(start, min(start + size, len(channels)))
            block = Explanation.of(
                self.explainer, take_rows(table, rows), channels[rows], self.n_jobs
            )
            self._record(block)
            yield block.to_frame().set_axis(rows)

    def _record(self, block: Explanation) -> None:
        count = len(block.predicted)
        if self.rows < FIRST_ROWS:
            first = self.first.join(block) if self.first else block
            self.first = first.take(np.arange(min(self.rows + count, FIRST_ROWS)))
        self.rows += count
        self._sums += np.abs(block.effects).sum(axis=0)
        keys = np.append(self._keys, self._random.random(count))
        kept = np.sort(keys.argsort()[: min(SAMPLE_ROWS, self._most_rows)])
        self.sample = (self.sample.join(block) if self.sample else block).take(kept)
        self._keys = keys[kept]
