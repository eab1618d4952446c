"""A run's progress: how much is done, and the latest networks' loss curves."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from melonnet.app.fields import as_control
from melonnet.commands.base.monitor import Monitor
from melonnet.engine.loop import Trained
from melonnet.parallel.executors import EpochReport, Executor, Watcher, configured_executor
from melonnet.parallel.jobs import Job, Outcome

Curve = list[tuple[int, float]]  # of epochs and losses
_SECONDS, _MOST_CURVES, _POINTS = 0.1, 12, 60
_SPACING = 1.03  # epochs are drawn on a log scale, where closer ones can't be told apart


class Reporter(Monitor):
    """The app's monitor. Any thread may report, and the page is told every tenth of a second."""

    spell = staticmethod(as_control)

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self._send, self._lock, self._sent = send, threading.Lock(), 0.0
        self._done, self._stage, self._left, self._warning = 0.0, "", "", ""
        self._is_over = False
        self._finished: deque[Curve] = deque(maxlen=_MOST_CURVES)
        self._growing: dict[Job, Curve] = {}

    def show_progress(self, done: float, stage: str, time_left: str) -> None:
        if done == 1:  # the last word must get through
            self._sent = 0
        self._done, self._stage, self._left = done, stage or self._stage, time_left
        self._tell()

    def warn_of_long_run(self, warning: str) -> None:
        self._warning = warning

    def announce(self, status: str) -> None:
        self._sent = 0
        self.show_progress(self._done, status, self._left)

    def wrote(self, status: str) -> None:
        """Say nothing, since the app's own paths mean nothing to its user."""

    def executor(self, n_jobs: int | None) -> Executor:
        return ReportingExecutor(configured_executor(n_jobs), self)

    def epoch(self, network: Job, epoch: int, loss: float) -> None:
        with self._lock:
            curve = self._growing.setdefault(network, [])
            if _is_drawable(loss) and (not curve or epoch >= _SPACING * curve[-1][0]):
                curve.append((epoch, loss))

    def trained(self, jobs: Sequence[Job], outcomes: Sequence[Outcome]) -> None:
        """Keep whole curves, in place of the few points that were seen on the way."""
        with self._lock:
            self._growing = {job: seen for job, seen in self._growing.items() if job not in jobs}
            for losses in (each.history.train for each in outcomes if isinstance(each, Trained)):
                epochs = np.unique(np.geomspace(1, len(losses), _POINTS).round().astype(int))
                points = zip(epochs.tolist(), losses[epochs - 1].tolist(), strict=True)
                self._finished.append([point for point in points if _is_drawable(point[1])])

    def close(self) -> None:
        """Stop sending, so that a thread that outlives a failed run can't disturb the next."""
        with self._lock:
            self._is_over = True

    def _tell(self) -> None:
        with self._lock:
            if time.monotonic() - self._sent > _SECONDS and not self._is_over:
                self._sent = time.monotonic()
                growing = list(self._growing.values())[-_MOST_CURVES:]
                curves = {"finished": list(self._finished), "growing": growing}
                timing = {"left": self._left, "warning": self._warning}
                self._send({"done": self._done, "stage": self._stage, **timing, **curves})


def _is_drawable(loss: float) -> bool:
    return 0 < loss < math.inf


class ReportingExecutor:
    """An executor that shows a reporter each network's losses."""

    def __init__(self, executor: Executor, reporter: Reporter) -> None:
        self._executor, self._reporter, self.is_local = executor, reporter, executor.is_local

    def run(self, jobs: Sequence[Job], watcher: Watcher | None = None) -> list[Outcome]:
        if watcher is None:  # networks that only serve the intervals, and have another loss
            return self._executor.run(jobs)

        def watch(number: int, report: EpochReport | None) -> None:
            if report:
                self._reporter.epoch(jobs[number], report.epoch, report.loss)
            watcher(number, report)

        outcomes = self._executor.run(jobs, watch)
        self._reporter.trained(jobs, outcomes)
        return outcomes

    def close(self) -> None:
        self._executor.close()
