"""Running jobs side by side: on this machine, or on a cluster."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import joblib

from melonnet.arrays import Array
from melonnet.engine.loop import Observer, Trained
from melonnet.parallel.jobs import Job, Outcome
from melonnet.parallel.pool import Pool, uses_threads

_POLL_SECONDS = 0.02  # a small solver polls far more often, and a watcher may be slow


class EpochReport(NamedTuple):
    epoch: int
    loss: float
    is_last: bool = False


# Called with a job's position and its latest epoch, or None if there is nothing new. It may raise
# to end all the jobs.
Watcher = Callable[[int, EpochReport | None], None]


def report_end(watcher: Watcher | None, number: int, outcome: Outcome) -> Outcome:
    """Tell the watcher that a job has ended, and return its outcome."""
    if watcher and isinstance(outcome, Trained):
        watcher(number, EpochReport(outcome.history.epochs, outcome.history.train[-1], True))
    return outcome


class Executor(Protocol):
    @property
    def is_local(self) -> bool:
        """Whether a job whose rows are in memory trains on this machine."""

    def run(self, jobs: Sequence[Job], watcher: Watcher | None = None) -> list[Outcome]: ...

    def close(self) -> None:
        """Release the rows that were sent to any workers. More jobs may follow."""


@dataclass(frozen=True)
class Local:
    """Runs jobs in threads, or in whichever processes `joblib.parallel_config` has chosen."""

    n_jobs: int | None
    require: str | None = None  # joblib's "sharedmem", for rows that can't leave this process
    is_local = True

    def run(self, jobs: Sequence[Job], watcher: Watcher | None = None) -> list[Outcome]:
        pool = Pool.of(self.n_jobs)
        threads = max(pool.cores // max(len(jobs) * pool.fits, 1), 1)

        def train(number: int) -> Outcome:
            with pool.slots:
                outcome = jobs[number].run(_JobObserver(number, watcher, threads))
            return report_end(watcher, number, outcome)

        if len(jobs) == 1 or pool.workers == 1 or all(job.is_light for job in jobs):
            return list(map(train, range(len(jobs))))
        if uses_threads(self.require):
            return pool.run([partial(train, number) for number in range(len(jobs))])
        parallel = joblib.Parallel(self.n_jobs or pool.workers, batch_size=1)
        return list(parallel(map(joblib.delayed(Job.run), jobs)))

    def close(self) -> None:
        pass


class _JobObserver(Observer):
    """Passes a job's progress on to the watcher."""

    def __init__(self, number: int, watcher: Watcher | None, threads: int) -> None:
        self._number, self._watcher, self.threads = number, watcher, threads
        self._next_poll = 0.0

    def poll(self) -> None:
        if self._watcher and (now := time.monotonic()) > self._next_poll:
            self._next_poll = now + _POLL_SECONDS
            self._watcher(self._number, None)

    def see(self, first_epoch: int, snapshots: Array, train: Array, validation: Array) -> None:
        if self._watcher:
            self._watcher(self._number, EpochReport(first_epoch + len(train) - 1, float(train[-1])))


def configured_executor(n_jobs: int | None) -> Executor:
    """Return an executor for the Dask client that joblib is set to use, or for this machine."""
    backend, _ = joblib.parallel.get_active_backend()
    if not hasattr(backend, "client"):
        return Local(n_jobs)
    from melonnet.parallel.cluster import Cluster, is_on_worker

    # On a worker, an outer search has the cluster.
    return Local(1) if is_on_worker() else Cluster(backend.client, backend.submit_kwargs)
