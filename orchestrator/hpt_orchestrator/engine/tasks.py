"""Work that holds a thread only while there is some, so that an idle study holds none."""

import contextlib
import functools
import logging
import math
import queue
import sched
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_LINGER_SECONDS = 1.0
_PATIENCE_SECONDS = 0.05
_RESERVE_THREADS = 3


class Timers:
    """The threads that an orchestrator always has: one for all timeouts, and a few in reserve.

    A trial may use up the user's limit of processes, and must then still be stopped.
    """

    def __init__(self) -> None:
        self._new: queue.SimpleQueue[tuple[float, Callable[[], None]] | None] = queue.SimpleQueue()
        self._overflow: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._has_warned = False
        threading.Thread(target=self._run, name="timers", daemon=True).start()
        for _ in range(_RESERVE_THREADS):
            threading.Thread(target=self._run_overflow, name="reserve", daemon=True).start()

    def call_later(self, seconds: float, call: Callable[[], None]) -> None:
        """`call` must not block or raise. This takes no lock, so a signal handler may use it."""
        self._new.put((time.monotonic() + seconds, call))

    def call_in_reserve(self, call: Callable[[], None]) -> None:
        self._overflow.put(call)

    def close(self) -> None:
        self._new.put(None)
        for _ in range(_RESERVE_THREADS):
            self._overflow.put(None)

    def _run_overflow(self) -> None:
        for call in iter(self._overflow.get, None):
            if not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "hpt cannot start a thread, and may be slow. Trials may have used up your "
                    "limit of processes: see `ulimit -u`."
                )
            call()

    def _run(self) -> None:
        calls = sched.scheduler()
        while True:
            rest = calls.run(blocking=False)
            with contextlib.suppress(queue.Empty):
                if (new := self._new.get(timeout=rest)) is None:
                    return
                calls.enterabs(new[0], 0, new[1])


class Task:
    """Calls `run` after each `wake`, and when the seconds that `run` returned have passed.

    Calls never overlap, and a wake during one brings another. `run` must not raise.
    """

    def __init__(self, timers: Timers, name: str, run: Callable[[], float]) -> None:
        self._timers = timers
        self._name = name
        self._run = run
        self._changed = threading.Condition()
        self._woken = self._has_thread = False
        self._sleeps = 0

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()
            if self._has_thread:
                return
            self._has_thread = True
        try:
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
        except RuntimeError:
            self._timers.call_in_reserve(self._work_once)

    def _work(self) -> None:
        while True:
            self._woken = False
            rest = self._run()
            with self._changed:
                if not self._woken and (rest <= _LINGER_SECONDS or rest == math.inf):
                    self._changed.wait(min(rest, _LINGER_SECONDS))
                if not self._woken and rest > _LINGER_SECONDS:
                    return self._sleep(rest)

    def _work_once(self) -> None:
        """Other tasks may be waiting for this thread."""
        self._woken = False
        rest = self._run()
        with self._changed:
            self._sleep(0 if self._woken else rest)

    def _sleep(self, seconds: float) -> None:
        self._has_thread = False
        self._sleeps += 1
        if seconds < math.inf:
            self._timers.call_later(seconds, functools.partial(self._wake_from, self._sleeps))

    def _wake_from(self, sleep: int) -> None:
        if sleep == self._sleeps and not self._has_thread:
            self.wake()


class Serial:
    """Makes calls one at a time, in order, off the caller's thread."""

    def __init__(self, timers: Timers, name: str) -> None:
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._task = Task(timers, name, self._run)

    def submit(self, call: Callable[[], Result]) -> "Future[Result]":
        future: Future[Result] = Future()
        self._calls.append((call, future))
        self._task.wake()
        return future

    def _run(self) -> float:
        while self._calls:
            call, future = self._calls.popleft()
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
        return math.inf


def wait_or_wake(future: "Future[Any]", wake: Callable[[], None], is_next: bool = True) -> None:
    """Wait a moment for a result, unless other work is ahead of it. A later one calls `wake`."""
    if wait([future], _PATIENCE_SECONDS if is_next else 0).not_done:
        future.add_done_callback(lambda _: wake())


def rest_after(shortest: float, began: float, share: float = 0.05) -> float:
    """Return how long to rest, up to a second, so that repeating this takes that share of a core.

    `began` is the `time.thread_time` at the work's start.
    """
    return min(max(shortest, (1 / share - 1) * (time.thread_time() - began)), 1.0)
