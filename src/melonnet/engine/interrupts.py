"""Ctrl-C reaches only the main thread. This is how training in the others hears of it."""

import threading
from contextvars import ContextVar

from melonnet.errors import Cancelled

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    if (event := abandoned.get()) and event.is_set():
        raise Cancelled
