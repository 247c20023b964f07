"""Repeats a look at the cards, on a thread that lives only while there is something to look for."""

import contextlib
import threading
import time
from collections.abc import Callable

_LONGEST_REST_SECONDS = 1.0
_REST_PER_WORK = 50


class Rounds:
    def __init__(self, name: str, seconds: float, look: Callable[[], bool]) -> None:
        """`look` returns whether to go on. It comes less often where it is costly."""
        self._name, self._seconds, self._look = name, seconds, look
        self._lock = threading.Lock()
        self._runs = self._is_asked = False

    def start(self) -> None:
        with self._lock, contextlib.suppress(RuntimeError):  # No thread: a later call tries again.
            self._is_asked = True
            if not self._runs:
                threading.Thread(target=self._run, name=self._name, daemon=True).start()
                self._runs = True

    def _run(self) -> None:
        try:
            while True:
                self._is_asked, began, goes_on = False, time.thread_time(), True
                with contextlib.suppress(OSError):  # Out of descriptors, for now.
                    goes_on = self._look()
                with self._lock:
                    if not (goes_on or self._is_asked):
                        self._runs = False
                        return
                rest = _REST_PER_WORK * (time.thread_time() - began)
                time.sleep(min(max(rest, self._seconds), _LONGEST_REST_SECONDS))
        except BaseException:
            self._runs = False
            raise
