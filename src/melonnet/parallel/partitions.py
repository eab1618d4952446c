"""Blocks that stay on a Dask cluster's workers. Dask places, spills, shuffles and recovers them."""

import pickle
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import itemgetter
from typing import Any, TypeVar
from weakref import WeakSet

import cloudpickle
import numpy as np
import pandas as pd
from dask.delayed import delayed
from distributed import as_completed

from melonnet import __version__
from melonnet.arrays import Array
from melonnet.blocks import Blocks
from melonnet.errors import Cancelled
from melonnet.messages import language, offered_options, speaking, spelling, spelling_options
from melonnet.parallel.cluster import (
    PROTOCOL,
    Cluster,
    check_version,
    explaining_failure,
    wait_for_worker,
)

T = TypeVar("T")
U = TypeVar("U")
Future = Any

_FETCHED_AT_ONCE, _POLL_SECONDS = 16, 0.02


class Workers:
    """A Dask client's workers, and our futures on them, which `close` releases."""

    def __init__(self, client: Any) -> None:
        self.client, self._lock = client, threading.Lock()
        self._futures: WeakSet[Future] | None = WeakSet()
        wait_for_worker(client)

    def blocks(self, items: Sequence[T]) -> "Partitions[T]":
        """Return blocks of these items, which are small values or Dask's futures of large ones."""
        return Partitions(self, [(item, ()) for item in items])

    def executor(self) -> Cluster:
        """Return an executor for a table that fits in memory, and goes whole to each worker."""
        return Cluster(self.client, {})

    def submit(
        self, function: Callable[..., Any], *arguments: Any, name: str, near: Sequence[str] = ()
    ) -> Future:
        """Submit a call, preferring the workers in `near`."""
        key, hint = f"melonnet-{name}-{uuid.uuid4().hex}", {}
        if near:
            hint = {"workers": list(near), "allow_other_workers": True}
        return self._tracked(lambda: [self.client.submit(function, *arguments, key=key, **hint)])[0]

    def holders(self, futures: Sequence[Future]) -> list[Sequence[str]]:
        with explaining_failure():
            places = self.client.who_has(futures)
        return [places.get(future.key, ()) for future in futures]

    def compute(self, tasks: Sequence[Any]) -> list[Future]:
        return self._tracked(lambda: self.client.compute(list(tasks), optimize_graph=False))

    def result(self, future: Future, poll: Callable[[], None]) -> Any:
        with explaining_failure():
            while not future.done():
                poll()
                time.sleep(_POLL_SECONDS)
            return future.result()

    def close(self) -> None:
        """Release all futures now, since a traceback may keep them from being collected."""
        with self._lock:
            futures, self._futures = list(self._futures or ()), None
        for future in futures:
            future.release()

    def _tracked(self, ask: Callable[[], list[Future]]) -> list[Future]:
        with self._lock, explaining_failure():
            if self._futures is None:  # a network's thread has yet to hear of an interrupt
                raise Cancelled
            self._futures.update(futures := ask())
        return futures


@dataclass(frozen=True, eq=False)
class Partitions(Blocks[T]):
    """Blocks on a cluster. One task puts each item through all the steps, with its arguments."""

    workers: Workers
    items: list[tuple[Any, tuple[tuple[Any, ...], ...]]]
    steps: tuple[Callable[..., Any], ...] = ()

    is_remote = True

    def __iter__(self) -> Iterator[T]:
        futures = self.workers.compute(self._tasks())
        while futures:
            batch, futures = futures[:_FETCHED_AT_ONCE], futures[_FETCHED_AT_ONCE:]
            with explaining_failure():
                results = self.workers.client.gather(batch)
            yield from results

    def map(self, function: Callable[..., U], *arguments: Sequence[Any]) -> "Partitions[U]":
        rows = zip(self.items, *arguments, strict=True)
        items = [(item, (*earlier, tuple(more))) for (item, earlier), *more in rows]
        return Partitions(self.workers, items, (*self.steps, function))

    def where(self, chosen: Sequence[Any]) -> "Partitions[T]":
        return replace(self, items=list(compress(self.items, chosen)))

    def kept(self: "Partitions[Iterable[U]]") -> "Partitions[U]":
        # As bytes, whose size Dask knows, and which it spills at no cost.
        lists = self.map(lambda items: [pickle.dumps(item, 5) for item in items])._tasks()
        workers, count = self.workers, len(lists)
        futures = workers.compute([*lists, *map(delayed(len), lists)])
        pieces = [[future] for future in futures[:count]]
        lengths = {future: at for at, future in enumerate(futures[count:])}
        del futures
        with explaining_failure():
            for future in as_completed(lengths, loop=workers.client.loop):
                at, length = lengths[future], future.result()
                if length != 1:  # a later task then needs room for one block, not a whole file
                    cuts = (itemgetter(slice(n, n + 1)) for n in range(length))
                    pieces[at] = [workers.submit(cut, *pieces[at], name="cut") for cut in cuts]
        stored = workers.blocks([piece for theirs in pieces for piece in theirs])
        return stored.map(lambda one: pickle.loads(one[0]))

    def shuffled(self: "Partitions[Array]", record: np.dtype[Any], count: int) -> list[Future]:
        """Redistribute arrays of `record` into `count` others, by and sorted by their "key"."""
        import dask.dataframe as dd

        frames = dd.from_delayed(
            self.map(_as_frame)._tasks(), _as_frame(np.empty(0, record)), verify_meta=False
        )
        assigned = frames.shuffle("key", ignore_index=True, npartitions=count, shuffle_method="p2p")
        return self.workers.compute(
            [delayed(_as_records)(part, record) for part in assigned.to_delayed()]
        )

    def _tasks(self) -> list[Any]:
        steps = cloudpickle.dumps((language(), spelling(), offered_options(), self.steps), PROTOCOL)
        work = delayed(partial(_work, __version__, steps), "melonnet", pure=False)
        return [work(item, pickle.dumps(arguments)) for item, arguments in self.items]


def _work(version: str, payload: bytes, item: Any, arguments: bytes) -> Any:
    check_version(version)
    language_code, spell, offered, steps = pickle.loads(payload)
    with speaking(language_code), spelling_options(spell, offered):
        for step, theirs in zip(steps, pickle.loads(arguments), strict=True):
            item = step(item, *theirs)
    _release_arrow_memory()
    return item


def _release_arrow_memory() -> None:
    """Release Arrow's freed memory. Dask counts it as in use, and may pause the worker for good."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()


def _as_frame(records: Array) -> pd.DataFrame:
    """Return a frame with each record in one cell, so that width doesn't slow the shuffle."""
    import pyarrow as pa

    offsets = np.arange(len(records) + 1, dtype=np.int64) * records.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(records.view(np.uint8))]
    cells = pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
    return pd.DataFrame({"key": records["key"], "record": pd.arrays.ArrowExtensionArray(cells)})


def _as_records(frame: pd.DataFrame, record: np.dtype[Any]) -> Array:
    """Return the records sorted by key, since the order in which they came depends on timing."""
    if frame.empty:
        return np.empty(0, record)
    cells = frame["record"].array.take(frame["key"].to_numpy().argsort()).__arrow_array__()
    records = np.frombuffer(cells.combine_chunks().buffers()[2], record, len(frame)).copy()
    del cells
    _release_arrow_memory()
    return records
