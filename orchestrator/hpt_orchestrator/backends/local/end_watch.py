"""Announces the end of local jobs, with one sleeping thread for each."""

import threading
from collections.abc import Callable


class EndWatch:
    """Studies share it, so that one that is read anew from the store takes over its threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, Callable[[], None]] = {}

    def watch(self, job: str, wait: Callable[[], object], announce: Callable[[], None]) -> None:
        with self._lock:
            is_watched = job in self._listeners
            self._listeners[job] = announce
            if is_watched:
                return
            try:
                threading.Thread(target=self._run, args=(job, wait), name=job, daemon=True).start()
            except RuntimeError:  # No thread is to be had, so the engine's polling finds the end.
                del self._listeners[job]

    def is_watching(self, job: str) -> bool:
        return job in self._listeners

    def _run(self, job: str, wait: Callable[[], object]) -> None:
        wait()
        with self._lock:
            announce = self._listeners.pop(job)
        announce()
