"""Looks for growth in the files of every study's jobs, on one thread.

The kernel's notifications miss what another machine writes to a shared disk, so this polls.
"""

import math
import time
from collections.abc import Callable

from hpt_orchestrator.engine.tasks import Task, Timers, rest_after

Look = Callable[[], float | None]
"""Looks at one study's files. Returns the seconds to its next look, to have that early."""

_ROUND_SECONDS = 0.1
_ROUND_SHARE = 0.02


class FileWatch:
    def __init__(self, timers: Timers) -> None:
        self._looks: set[Look] = set()
        self._early: dict[Look, float] = {}
        self._round_time = 0.0
        self._task = Task(timers, "files", self._run)

    def add(self, look: Look) -> None:
        """Call `look` now, and from now on. It must not raise."""
        self._looks.add(look)
        self._early.setdefault(look, 0)
        self._task.wake()

    def remove(self, look: Look) -> None:
        self._looks.discard(look)

    def _run(self) -> float:
        now, began = time.monotonic(), time.thread_time()
        if now >= self._round_time:
            for look in self._looks.copy():
                self._look(look)
            self._round_time = now + rest_after(_ROUND_SECONDS, began, _ROUND_SHARE)
        for look, due in self._early.copy().items():
            if now >= due:
                del self._early[look]
                self._look(look)
        if not self._looks:
            return math.inf
        return max(min([self._round_time, *self._early.copy().values()]) - time.monotonic(), 0)

    def _look(self, look: Look) -> None:
        began = time.thread_time()
        if look in self._looks and (soon := look()) is not None:
            self._early[look] = time.monotonic() + rest_after(soon, began)
