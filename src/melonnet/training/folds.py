"""Assigning a raw table's rows to folds, for validation and for testing alike."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.blocks import each
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Target
from melonnet.model.records import Holdout
from melonnet.planning.splits import SplitKeys, make_splitter
from melonnet.training.copies import has_copies
from melonnet.training.data import Dataset, RowSource
from melonnet.training.examples import EncodedTable, class_counts, classes_of


class FoldAssigner:
    """Keeps groups whole and, with `find_copies`, copied rows together; or goes by time.

    With `spare_rare`, a class too rare to be in every fold is never held out.
    """

    def __init__(
        self, rows: RowSource, table: EncodedTable, target: Target, holdout: Holdout, seed: int,
        *, find_copies: bool = True, spare_rare: bool = True,
    ) -> None:  # fmt: skip
        self._rows, self._in_memory = rows, rows.location == "memory"
        sample = table.with_rows(rows.sample().checked()).examples(target)
        # Joining groups by their copies takes the whole table.
        may_join = (
            find_copies and not holdout.ordered and (self._in_memory or sample.groups is None)
        )
        self.keeps_copies = may_join and has_copies(sample.X, sample.Y, table.encoder)
        self._sample = (sample.with_copies_grouped() if self.keeps_copies else sample).keys
        self._plain_keys = partial(_keys, target, None)
        self._keys = partial(_keys, target, table.encoder if self.keeps_copies else None)
        counts = None if self._in_memory else class_counts(target, rows.count)
        self._splitter = make_splitter(
            holdout, self._sample, seed, rows=rows.count, class_counts=counts, spare_rare=spare_rare
        )

    def assign(self) -> Iterable[Array]:
        """Return, for each block of the table, each row's fold or −1."""
        if self._in_memory:
            return [self._splitter.assign(self._sample)]
        blocks = self._rows.blocks if self.keeps_copies else self._rows.labels
        return each(lambda pair: pair[1], self.with_folds(blocks))

    def with_folds(self, blocks: Iterable[Dataset]) -> Iterable[tuple[Dataset, Array]]:
        """Pair each of the table's blocks with its rows' folds."""
        splitter, keys = self._splitter, self._keys
        counted = each(splitter.counted, each(self._plain_keys, self._rows.labels))
        starts = np.cumsum([0, *counted])[:-1].tolist()
        return each(lambda block, at: (block, splitter.assign(keys(block), at)), blocks, starts)


def _keys(target: Target, encoder: Encoder | None, block: Dataset) -> SplitKeys:
    """Return what a splitter needs of a block. With an encoder, copies are grouped."""
    if encoder:
        return EncodedTable(encoder, block.checked()).examples(target).with_copies_grouped().keys
    classes = classes_of(target, target.encode(block.y))
    return SplitKeys(block.count, classes, block.groups, block.times)
