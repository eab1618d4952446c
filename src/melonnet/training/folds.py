"""Dealing a raw table's rows into folds, for validation and for the test alike."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from melonnet.arrays import Array
from melonnet.blocks import Blocks
from melonnet.encoding.encoder import Encoder
from melonnet.encoding.targets import Target
from melonnet.model.records import Holdout
from melonnet.planning.splits import SplitKeys, Splitter, make_splitter
from melonnet.training.copies import has_copies
from melonnet.training.data import Dataset, InMemory, class_counts, classes_of
from melonnet.training.stream.blocks import Stream


class FoldAssigner:
    """Keeps groups whole and, with `find_copies`, copied rows together; or goes by time."""

    def __init__(
        self,
        data: Dataset | Stream,
        encoder: Encoder,
        target: Target,
        holdout: Holdout,
        *,
        find_copies: bool = True,
    ) -> None:
        self._data, self._encoder, self._target, self._holdout = data, encoder, target, holdout
        sample = _encode(encoder, target, data.sample())
        # Joining groups by their copies takes the whole table.
        may_join = not holdout.ordered and (isinstance(data, Dataset) or sample.groups is None)
        self.keeps_copies = find_copies and may_join and has_copies(sample.X, sample.Y, encoder)
        self._sample = (sample.with_copies_grouped() if self.keeps_copies else sample).layout

    def assign(self, seed: int, spare_rare: bool = True) -> Iterable[Array]:
        """For each block of the table, each row's fold or −1. See `make_splitter`."""
        splitter, data = self._splitter(seed, spare_rare), self._data
        if isinstance(data, Dataset):
            return [splitter.assign(self._sample)]
        blocks = data.blocks if self.keeps_copies else data.answers
        return self._dealt(splitter, blocks).map(lambda assigned: assigned[1])

    def with_folds(self, seed: int) -> Blocks[tuple[Dataset, Array]]:
        """Each block of a stream, beside what `deal` gives for it."""
        assert isinstance(self._data, Stream)
        return self._dealt(self._splitter(seed, spare_rare=True), self._data.blocks)

    def _splitter(self, seed: int, spare_rare: bool) -> Splitter:
        rows = self._data.count
        counts = class_counts(self._target, rows) if isinstance(self._data, Stream) else None
        return make_splitter(
            self._holdout, self._sample, seed, rows=rows, class_counts=counts, spare_rare=spare_rare
        )

    def _dealt(self, splitter: Splitter, blocks: Blocks[Dataset]) -> Blocks[tuple[Dataset, Array]]:
        assert isinstance(self._data, Stream)
        plain = partial(_layout, self._target, None)
        layout = partial(_layout, self._target, self._encoder) if self.keeps_copies else plain
        counted = self._data.answers.map(plain).map(splitter.counted)
        return blocks.map(
            lambda block, before: (block, splitter.assign(layout(block), before)),
            np.cumsum([0, *counted])[:-1].tolist(),
        )


def _encode(encoder: Encoder, target: Target, block: Dataset) -> InMemory:
    return InMemory.encode(encoder, target, block.checked(), "float32")


def _layout(target: Target, encoder: Encoder | None, block: Dataset) -> SplitKeys:
    """With an encoder, copies are grouped."""
    if encoder:
        return _encode(encoder, target, block).with_copies_grouped().layout
    return SplitKeys(
        block.count, classes_of(target, target.encode(block.y)), block.groups, block.times
    )
