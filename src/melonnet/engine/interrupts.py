"""Cancelling training in other threads, since Ctrl-C reaches only the main one."""

import threading
from contextvars import ContextVar

from melonnet.errors import Cancelled

cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)


def raise_if_cancelled() -> None:
    if (event := cancellation.get()) and event.is_set():
        raise Cancelled
