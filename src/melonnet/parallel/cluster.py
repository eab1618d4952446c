"""Calls on a Dask cluster, with their large arrays sent to each worker once.

The arrays travel as worker plugins, which the scheduler also hands to any worker that joins or
restarts. Scattered data would be lost with its worker, or thinned to one copy and fetched again.
Calls go straight to the client, as joblib's backend waits for ever on a task that Dask gives up on.
"""

import asyncio
import io
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from distributed import (
    Client,
    KilledWorker,
    SchedulerPlugin,
    Security,
    WorkerPlugin,
    as_completed,
    get_worker,
)
from distributed.comm.core import connect as open_connection

from melonnet import __version__
from melonnet.arrays import Array
from melonnet.engine.kernels.compiling import aligned
from melonnet.errors import MelonError
from melonnet.messages import mark, tr
from melonnet.parallel.executors import Local, Watcher, report_end
from melonnet.parallel.jobs import Job, Outcome

_CONNECT_SECONDS, _WORKER_SECONDS = 5, 10
_PIECE_BYTES = 1 << 25
PROTOCOL = 4  # later ones keep an array read-only, for which Numba would compile again
_NO_SCHEDULER = mark(
    "No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` printed, "
    "such as tcp://host:8786."
)
_NOT_INSTALLED = mark("Install MelonNet {version} on the Dask scheduler and every worker: {error}.")
_DYING = mark(
    "One Dask worker after another died, probably for want of memory. Each needs room for the "
    "largest of the table's files. Give the workers more, or split the table into smaller files."
)

_received: WeakValueDictionary[str, Array] = WeakValueDictionary()  # in a worker's process


def connect(address: str) -> Any:
    try:
        asyncio.run(asyncio.wait_for(_check_answers(address), _CONNECT_SECONDS))
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise MelonError(tr(_NO_SCHEDULER, address=address)) from error


async def _check_answers(address: str) -> None:
    """Raise unless the scheduler answers. A client's timeout doesn't cover a silent server."""
    connection = await open_connection(address, **Security().get_connection_args("client"))
    await connection.close()


def is_on_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


def wait_for_worker(client: Any) -> None:
    with explaining_failure():
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise MelonError(tr("The Dask cluster has no workers. Start some.")) from error


def check_version(clients: str) -> None:
    if clients != __version__:
        raise ImportError(f"a worker has version {__version__}")


class Cluster:
    """An `Executor` whose workers keep the arrays that they are sent until `close`."""

    is_local = False

    def __init__(self, client: Any, submit_options: dict[str, Any]) -> None:
        self._client, self._submit_options = client, submit_options
        # Holding an array keeps its address from passing to another.
        self._sent: dict[object, tuple[str, Array]] = {}
        self._plugins: list[str] = []

    def run(self, jobs: Sequence[Job], watcher: Watcher | None = None) -> list[Outcome]:
        if len(jobs) == 1:
            return Local(1).run(jobs, watcher)
        tables = (rows for job in jobs for rows in (job.rows, job.validation) if rows)
        arrays = (array for rows in tables for block in rows.blocks for array in block)
        results = {
            number: report_end(watcher, number, outcome)
            for number, outcome in self.map(Job.run, jobs, arrays)
        }
        return [results[number] for number in range(len(jobs))]

    def map(
        self, function: Callable[[Any], Any], items: Sequence[Any], shared: Iterable[Array]
    ) -> Iterator[tuple[int, Any]]:
        """Yield each item's position and result as it finishes. `shared` are the items' arrays."""
        futures: list[Any] = []
        wait_for_worker(self._client)
        with explaining_failure():
            self._client.register_plugin(_Cleanup())
            for array in shared:
                self._send(array)
            try:
                payloads = [self._pack((function, item)) for item in items]
                futures = self._client.map(_call, payloads, pure=False, **self._submit_options)
                for future in as_completed(futures, loop=self._client.loop):
                    yield futures.index(future), pickle.loads(future.result())
            finally:
                for future in futures:
                    future.release()  # which also cancels one that hasn't begun

    def close(self) -> None:
        self._sent.clear()
        while self._plugins:
            with suppress(Exception):  # a worker that has just died mustn't cost us the model
                self._client.unregister_worker_plugin(self._plugins.pop())

    def _send(self, array: Array) -> None:
        if not array.size or _identity(array) in self._sent:
            return
        key = f"{_prefix(self._client.id)}{uuid.uuid4().hex}"
        self._sent[_identity(array)] = key, array
        for start in range(0, array.size, step := _PIECE_BYTES // array.itemsize):
            piece = _Piece(key, array.shape, start, array.ravel()[start : start + step])
            self._plugins.append(piece.name)
            try:
                self._client.register_plugin(piece)
            except OSError:  # a worker died on the way, and by now the scheduler knows
                self._client.register_plugin(piece)

    def _pack(self, call: object) -> bytes:
        sent = self._sent

        class Packer(pickle.Pickler):
            def persistent_id(self, value: object) -> str | None:
                is_sent = isinstance(value, np.ndarray) and _identity(value) in sent
                return sent[_identity(value)][0] if is_sent else None  # type: ignore[arg-type]

        payload = io.BytesIO()
        pickle.dump(__version__, payload)
        Packer(payload, PROTOCOL).dump(call)
        return payload.getvalue()


def _identity(array: Array) -> object:
    """Return a key that all views of the same values share."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


def _prefix(client: str) -> str:
    return f"melonnet-{client}-"


@contextmanager
def explaining_failure() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MelonError(tr(_NOT_INSTALLED, version=__version__, error=error)) from error
    except KilledWorker as error:
        raise MelonError(tr(_DYING)) from error
    except (OSError, CancelledError) as error:
        raise MelonError(tr("Lost touch with the Dask cluster: {error}", error=error)) from error


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, key: str) -> Array:
        return _received[key]


def _call(payload: bytes) -> bytes:
    file = io.BytesIO(payload)
    check_version(pickle.load(file))
    function, item = _Unpacker(file).load()
    return pickle.dumps(function(item), PROTOCOL)


class _Piece(WorkerPlugin):
    """Part of an array. A worker copies it into the whole, which lasts as long as its pieces."""

    def __init__(self, key: str, shape: tuple[int, ...], start: int, values: Array) -> None:
        self.name = f"{key}-{start}"
        self._key, self._shape, self._start, self._values = key, shape, start, values

    def setup(self, worker: Any) -> None:
        self._whole = _received.setdefault(self._key, aligned(self._shape, self._values.dtype))
        self._whole.ravel()[self._start : self._start + len(self._values)] = self._values
        del self._values


class _Cleanup(SchedulerPlugin):
    """Removes the arrays of a client that was killed before it could remove them."""

    name, idempotent = "melonnet-sweeper", True

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith(_prefix(client)):
                task = asyncio.create_task(scheduler.unregister_worker_plugin(None, name))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
