"""Training on, predicting and scoring Dask frames where their partitions are."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from melonnet.arrays import Array
from melonnet.blocks import Blocks
from melonnet.cells.spelling import as_text
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.training.data import Dataset, RowSource
from melonnet.training.stream.blocks import Stream, room_for
from melonnet.training.stream.scratch import Here

_BLOCK_ROWS = 50_000
_UNLIKE = mark(
    "X is a Dask DataFrame, so {name} must be a Dask Series or DataFrame with the same partitions, "
    "such as a column of the frame that X came from."
)


def is_partitioned(X: Any) -> bool:
    return hasattr(type(X), "map_partitions")


@contextmanager
def opened(data: Dataset) -> Iterator[RowSource]:
    """Yield Dask frames as a stream, for as long as it is needed, and other rows as they are."""
    if not is_partitioned(data.X):
        yield data
        return
    with _partitions(data) as partitions:
        stream = Stream.of(partitions.kept(), room_for(len(data.X.columns) + 1))
        if not stream.count:
            raise MelonError(tr("X has no rows, or none that weighs anything."))
        yield stream


def by_partition(
    estimator: Any, method: str, X: Any, like: pd.Series | pd.DataFrame, *arguments: Any
) -> Any:
    """Return a lazy frame of an estimator's `method`, with X's index and `like`'s columns."""
    estimator = copy.copy(estimator)  # which may be fitted again before the frame is computed

    def predict(frame: pd.DataFrame) -> Any:
        values = (
            getattr(estimator, method)(frame, *arguments) if len(frame) else like.to_numpy()[:0]
        )
        if isinstance(like, pd.Series):
            return pd.Series(values, frame.index, like.dtype, like.name)
        values = np.column_stack(values) if isinstance(values, tuple) else values
        return pd.DataFrame(values, frame.index, like.columns)

    return X.map_partitions(predict, meta=predict(X._meta))


def columns_named(names: Sequence[Any], dtype: Any = float) -> pd.DataFrame:
    return pd.DataFrame(np.empty((0, len(names)), dtype), columns=list(names))


def partitions_to_score(data: Dataset) -> AbstractContextManager[Iterable[Iterable[Dataset]]]:
    """Return a Dask frame's partitions, each as blocks; any other rows make one block."""
    return _partitions(data) if is_partitioned(data.X) else nullcontext([[data.checked()]])


@contextmanager
def _partitions(data: Dataset) -> Iterator[Blocks[Iterator[Dataset]]]:
    """Yield the partitions on the workers of Dask's current client or, with none, here in turn."""
    import dask

    given = {"X": data.X, "y": data.y, "sample_weight": data.weight, "groups": data.groups}
    frames: dict[str, Any] = {k: v for k, v in given.items() if v is not None or k == "y"}
    for name, frame in frames.items():
        if not is_partitioned(frame) or frame.npartitions != data.X.npartitions:
            raise MelonError(tr(_UNLIKE, name=name))
    # Optimised apart, a narrow frame's partitions would be joined, and no longer match X's.
    lazy = zip(*(frame.to_delayed(optimize_graph=False) for frame in frames.values()), strict=True)
    items = [dict(zip(frames, parts, strict=True)) for parts in lazy]
    partitions: Blocks[Any] = Here.of(items).map(lambda item: dask.base.compute(item)[0])
    with ExitStack() as stack:
        if client := _client():
            from melonnet.parallel.partitions import Workers

            partitions = stack.enter_context(closing(Workers(client))).blocks(items)
        yield partitions.map(_blocks, range(len(items)))


def _client() -> Any:
    with suppress(ImportError, ValueError):
        from distributed import default_client

        return default_client()


def _blocks(parts: dict[str, Any], number: int) -> Iterator[Dataset]:
    rows = Dataset(parts["X"], parts["y"], parts.get("sample_weight"))
    if not rows.count:
        return
    if "groups" in parts:
        rows = replace(rows, groups=_hashes(pd.DataFrame(parts["groups"]).iloc[:, 0], number))
    rows = rows.checked()
    for start in range(0, rows.count, _BLOCK_ROWS):
        yield rows.take(np.arange(start, min(start + _BLOCK_ROWS, rows.count)))


def _hashes(groups: Any, number: int) -> Array:
    """Hash groups alike in every partition. A row with no group is a group of its own."""
    own = pd.util.hash_array((number << 32) + np.arange(len(groups)))
    # A gap turns one partition's whole numbers into floats, so they are hashed as text.
    codes, values = pd.factorize(groups)
    words = np.array([*map(as_text, values), ""], object)
    return np.asarray(np.where(codes < 0, own, pd.util.hash_array(words)[codes]))
