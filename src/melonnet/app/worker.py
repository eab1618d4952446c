"""The process that does the runs, one at a time.

It is separate so that pages stay responsive, Cancel acts at once, and a crash is only a message.
"""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from melonnet.app.records import Run, Upload
from melonnet.app.store import Store
from melonnet.app.tasks import SubmittedRun, perform
from melonnet.errors import MelonError
from melonnet.files import Named, named
from melonnet.messages import speaking, tr

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_SPAWN = multiprocessing.get_context("spawn")  # a fork would copy the locks that threads hold


class Worker:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._tasks: SimpleQueue[SubmittedRun] = SimpleQueue()
        self._lock = threading.Lock()
        self._current: Run | None = None
        # A killed worker leaves semaphores, which multiprocessing clears up, with a complaint.
        sys.warnoptions.append("ignore:::multiprocessing.resource_tracker")
        self._start()
        threading.Thread(target=self._manage, daemon=True).start()

    def submit(self, run: Run) -> None:
        store = self.store
        upload, parent = store.find(Upload, run.upload), store.find(Run, run.parent)
        inputs: dict[str, Named | None] = {}
        if run.upload:
            inputs["data"] = named(store.path(upload), run.name) if upload else None
        if run.parent:
            inputs["model"] = store.model_path(parent) if parent else None
        # A copy of a sample has the same upload, under another name.
        is_sample = upload and upload.is_sample and upload.name == run.name
        sample = Path(run.name).stem if is_sample else None
        store.save(run)
        self._tasks.put(SubmittedRun(run, store.folder(run), inputs, sample))

    def ahead_of(self, run: Run) -> Run | None:
        """Return the run that is being done, if this one is waiting for it."""
        current = self._current
        return None if current is run else current

    def cancel(self, run: Run) -> None:
        self.store.refuse_if_elsewhere(run)
        with self._lock:
            if run.state == "running":
                if run is self._current:
                    self._process.kill()
                    self._process.join()
                self._end(run, "cancelled", {})

    def _start(self) -> None:
        self._pipe, theirs = _SPAWN.Pipe()
        self._process = _SPAWN.Process(target=_work, args=[theirs], daemon=True)
        self._process.start()
        theirs.close()  # or its death would go unnoticed

    def _manage(self) -> None:
        while True:
            task = self._tasks.get()
            with self._lock:
                if task.run.state != "running":
                    continue
                if not self._process.is_alive():
                    self._start()
                self._current = task.run
            state, result = self._follow(task)
            with self._lock:
                self._current = None
                if task.run.state == "running":
                    self._end(task.run, state, result)
                if not self._process.is_alive():
                    self._start()

    def _follow(self, task: SubmittedRun) -> tuple[str, dict[str, Any]]:
        try:
            self._receive()  # that the worker is ready
            self._pipe.send(task)
            while (update := self._receive())[0] == "running":
                task.run.result = update[1]
            return update[0], update[1]
        except (EOFError, OSError):
            with self._lock, speaking(task.run.language):
                self._process.join()
                message = tr(
                    "The process that was doing this stopped, with code {code}. It may have run "
                    "out of memory. Your table and earlier runs are safe.",
                    code=self._process.exitcode,
                )
            return "failed", {"message": message, "flags": []}

    def _receive(self) -> Any:
        # On Windows, a worker that is killed while it starts leaves its end of the pipe open.
        if self._pipe not in wait([self._pipe, self._process.sentinel]):
            raise EOFError
        return self._pipe.recv()

    def _end(self, run: Run, state: Any, result: dict[str, Any]) -> None:
        run.result, run.state = result, state
        with suppress(MelonError, OSError):  # on a full disk, it stays "interrupted"
            self.store.save(run)


def _work(pipe: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send("ready")
            pipe.send(perform(pipe.recv(), lambda progress: pipe.send(("running", progress))))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
