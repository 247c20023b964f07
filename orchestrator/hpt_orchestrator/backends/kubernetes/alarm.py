"""Wakes the engine when a time limit runs out, of which no watch would tell it."""

import math
import threading
import time
from collections.abc import Callable


class Alarm:
    """It keeps only the earliest time: a woken engine asks about every job, and each sets it anew.

    It has a thread only while it is set.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._timer: threading.Timer | None = None
        self._time = 0.0

    def set(self, due_time: float) -> None:
        """`due_time` is by the monotonic clock, and may be infinite."""
        now = time.monotonic()
        if due_time == math.inf or now < self._time <= due_time:
            return
        if now < self._time:  # One that is due may not have rung yet, so it is left to ring.
            self.cancel()
        self._time = due_time
        self._timer = threading.Timer(min(due_time - now, threading.TIMEOUT_MAX), self._wake)
        self._timer.name, self._timer.daemon = "alarm", True
        self._timer.start()

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._time = 0.0
