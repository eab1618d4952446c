"""What a front end gives a running command, to hear how it is going."""

from typing import TYPE_CHECKING

from melonnet.commands.base.result import Result
from melonnet.commands.base.shell import as_flag
from melonnet.messages import reworded
from melonnet.options import Option

if TYPE_CHECKING:
    from melonnet.parallel.executors import Executor


class Monitor:
    """This one only keeps the notes. Each front end has its own subclass."""

    returns_values = False  # whether results go back to a program, and so need no default file

    def __init__(self) -> None:
        self.notes: list[str] = []

    def spell(self, option: Option, value: object) -> str:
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

    def show(self, result: Result) -> None:
        """Receive the result, before any slow report is written."""

    def executor(self, n_jobs: int | None) -> "Executor | None":
        """Return an executor that watches each network train, or None for the usual one."""
        return None
