"""Printing. Results go to standard output, and notes and progress to standard error."""

import json
import math
import shutil
import sys
import threading
from contextlib import ExitStack
from typing import Any, TextIO

from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.outputs import PRINTED
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.errors import MelonError
from melonnet.messages import option, tr
from melonnet.pages.terminal import blocks_as_text, legible
from melonnet.text import printable


def show(*lines: str) -> None:
    _print(lines, sys.stdout)


def note(*lines: str) -> None:
    _print(lines, sys.stderr)


def _print(lines: tuple[str, ...], stream: TextIO | None) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    for line in lines:
        print(legible(printable(line), encoding), file=stream)


class Terminal(Monitor):
    """Prints notes as they come, and shows a progress bar if somebody is watching."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self._is_json, self._prints_rows = request.json, request.out == PRINTED
        if self._is_json and self._prints_rows:
            refusal = tr(
                "{rows} and {json} can't both be printed. Give {out} a file.",
                rows=option("out", "-"), json=option("json", True), out=option("out"),
            )  # fmt: skip
            raise MelonError(refusal)
        self._bar: Any = None
        self._bar_lock, self._cleanup = threading.Lock(), ExitStack()

    def note(self, *notes: str) -> None:
        told = len(self.notes)
        super().note(*notes)
        note(*self.notes[told:])

    def announce(self, status: str) -> None:
        note(status)

    def show_progress(self, done: float, stage: str, time_left: str) -> None:
        if not sys.stderr.isatty():
            return
        with self._bar_lock:  # any thread may report
            self._bar = self._bar or self._start_bar()
            self._bar.update(
                self._bar.task_ids[0], completed=done, description=stage, left=time_left
            )

    def _start_bar(self) -> Any:
        from rich import progress
        from rich.console import Console

        left = progress.TextColumn("{task.fields[left]}")
        columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn(), left)
        bar = progress.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        self._cleanup.enter_context(bar).add_task("", total=1, left="")
        return bar

    def close(self) -> None:
        """Take the progress bar away."""
        self._cleanup.close()
        self._bar = None

    def show(self, result: Result) -> None:
        self.close()
        if self._is_json:
            print(json.dumps(_without_nan(result.as_json()), indent=2, allow_nan=False))
        else:
            # A line that is redirected stays whole, so that it can be searched for.
            width = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else None
            if text := blocks_as_text(result.blocks(), width):
                (note if self._prints_rows else show)(*text.split("\n"))
        sys.stdout.flush()
        self.note(*result.remarks)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
