"""Telling the user when Numba starts to compile, which is the one wait after an install."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from melonnet.messages import tr


@contextmanager
def announcing(tell: Callable[[str], None]) -> Iterator[None]:
    """Within the block, call `tell` with a sentence when the first compilation starts."""
    from numba.core import event

    # Worded now, as the thread that compiles may not know the language.
    unsaid = [tr("Compiling for this processor. That takes some seconds, and is done once.")]

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if unsaid:
                tell(unsaid.pop())

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
