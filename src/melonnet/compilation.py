"""Telling the user when Numba starts to compile, which is the one wait after an install."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from melonnet.messages import tr


@contextmanager
def announcing(tell: Callable[[str], None]) -> Iterator[None]:
    """Within the block, call `tell` with a sentence when the first compilation starts."""
    from numba.core import event

    # Worded now, as the thread that compiles may not know the language.
    unsaid = [tr("Compiling for this processor. That is done once for each kind of job.")]

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if unsaid:
                tell(unsaid.pop())

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


class _Clock:
    """A clock that stands still while a kernel is compiled. Only one is compiled at a time."""

    def __init__(self) -> None:
        self._lost = 0.0
        self._stopped_at: float | None = None

    def read(self) -> float:
        return self._stopped_at or time.monotonic() - self._lost

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._stopped_at = stopped_at = self.read()
        try:
            yield
        finally:
            self._lost, self._stopped_at = time.monotonic() - stopped_at, None


_clock = _Clock()
seconds_not_compiling, compiling_now = _clock.read, _clock.stopped
