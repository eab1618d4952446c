"""What a front end gives a running command, to hear how it is going."""

import threading
from typing import TYPE_CHECKING

from melonnet.commands.base.result import Result
from melonnet.commands.base.shell import as_flag
from melonnet.commands.base.time_left import TimeLeft, describe_duration
from melonnet.messages import reworded, tr
from melonnet.options import Option
from melonnet.text import prose

if TYPE_CHECKING:
    from melonnet.parallel.executors import Executor

_LONG_SECONDS = 600


class Monitor:
    """This one only keeps the notes. Each front end has its own subclass."""

    returns_values = False  # whether results go back to a program, and so need no default file

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.quicker = ""  # advice for a run that turns out to be long
        self._time_left, self._has_warned = TimeLeft(), False
        self._progress_lock = threading.Lock()

    @staticmethod  # it is sent to a cluster, and a monitor holds locks
    def spell(option: Option, value: object) -> str:
        """Spell an option for a message; `value` is `...` if only its name is wanted."""
        return as_flag(option, value)

    def note(self, *notes: str) -> None:
        """Hear of decisions and doubts that the user should check."""
        self.notes += [note for note in map(reworded, notes) if note not in self.notes]

    def announce(self, status: str) -> None:
        """Hear of something that matters only while it happens, such as compiling."""

    def wrote(self, status: str) -> None:
        """Hear that a file has been written."""
        self.announce(status)

    def report_progress(self, done: float, stage: str) -> None:
        """Hear what share of the work is done. This may raise, to cancel."""
        with self._progress_lock:  # any thread may report
            seconds = self._time_left.seconds(done)
            if seconds and seconds > _LONG_SECONDS and not self._has_warned:
                self._has_warned = True
                warning = tr("This may take about {time}.", time=describe_duration(seconds))
                self.warn_of_long_run(prose([warning, self.quicker]) if self.quicker else warning)
        left = tr("about {time} left", time=describe_duration(seconds)) if seconds else ""
        self.show_progress(done, stage, left)

    def show_progress(self, done: float, stage: str, time_left: str) -> None:
        """Show the progress. `time_left` is empty for the first few seconds."""

    def warn_of_long_run(self, warning: str) -> None:
        """Hear, once and near the start, that the run will take over ten minutes."""
        self.announce(warning)

    def show(self, result: Result) -> None:
        """Receive the result, before any slow report is written."""

    def executor(self, n_jobs: int | None) -> "Executor | None":
        """Return an executor that watches each network train, or None for the usual one."""
        return None
