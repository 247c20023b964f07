"""Wakes the engine when a time limit expires, which no watch would report."""

import math
import threading
import time
from collections.abc import Callable


class Alarm:
    """Keeps only the earliest time: a woken engine polls every job, and each sets it again.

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
        # A timer that is already due may not have fired yet, so it is not cancelled.
        if now < self._time:
            self.cancel()
        self._time = due_time
        self._timer = threading.Timer(min(due_time - now, threading.TIMEOUT_MAX), self._wake)
        self._timer.name, self._timer.daemon = "alarm", True
        self._timer.start()

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._time = 0.0
