"""Queues a study's reports for its intake: in order for each trial, and committed in groups.

One thread does the work. If a trial keeps it waiting, in the scheduler or on a slow disk, another
thread takes over the other trials.
"""

import contextlib
import functools
import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any

from hpt_orchestrator.engine.reports.intake import Answer, Batch, Intake
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.engine.tasks import Task, Timers
from hpt_orchestrator.model.errors import TokenError, UnavailableError

_GROUP_RECORDS = 2000
_PATIENCE_SECONDS = 0.05
_NEW_JOB_SECONDS = 0.01
_BUSY_SECONDS = 0.025


def not_ready() -> UnavailableError:
    return UnavailableError("The study is not ready for reports.")


@dataclass
class _Work:
    trial: int
    stage: Callable[[], Any]
    """Changes the ledger, and commits nothing."""
    reply: Callable[["_Work"], None]
    """Called once those changes are stored."""
    size: int = 1
    staged: Any = None
    future: "Future[Any]" = field(default_factory=Future)


class Inbox:
    def __init__(
        self, ledger: Ledger, intake: Intake, timers: Timers, wake: Callable[[], None]
    ) -> None:
        self._ledger = ledger
        self._intake = intake
        self._timers = timers
        self._wake = wake
        self._lock = threading.Lock()
        self._queues: dict[int, deque[_Work]] = {}
        """By trial. Work stays at the head of its queue until it is answered."""
        self._ready: deque[_Work] = deque()
        self._staged: list[_Work] = []
        self._staging: _Work | None = None
        """What the current worker has taken, until it has staged it."""
        self._is_timed = self._closed = False
        self._worker = 0
        self._task = self._new_task()

    def take(self, batch: Batch) -> "Future[Answer]":
        def reply(work: _Work) -> None:
            if work.staged is None:
                work.future.set_exception(TokenError("This attempt has ended."))
            else:
                work.future.set_result(work.staged)

        size = len(batch.records)
        return self._put(_Work(batch.trial, lambda: self._intake.take(batch), reply, size))

    def drain(self, live: Live) -> "Future[int]":
        """Store all that an ended job wrote, a piece at a time. Tell how many reports were lost."""
        lost: Future[int] = Future()

        def go_on(piece: "Future[int | None] | None" = None) -> None:
            if piece is not None and (error := piece.exception()):
                lost.set_exception(error)
            elif piece is not None and (count := piece.result()) is not None:
                lost.set_result(count)
            else:
                work = _Work(live.attempt.trial, lambda: self._intake.drain(live), _hand_over)
                self._put(work).add_done_callback(go_on)

        go_on()
        return lost

    def look(self) -> float | None:
        """Queue a read for each job whose files have grown. This is a `file_watch.Look`."""
        try:
            lives = self._ledger.live.copy().values()
            soon = _BUSY_SECONDS if any(map(self._intake.has_backlog, lives)) else None
            for live in lives:
                if live.attempt.trial not in self._queues and self._intake.has_news(live):
                    self._read(live)
            return _NEW_JOB_SECONDS if any(map(self._intake.awaits_relay, lives)) else soon
        except Exception as error:
            self._fail(error)
            return None

    def close(self) -> None:
        """Refuse what is not stored yet. Its sender will send it again."""
        with self._lock:
            self._closed = True
            waiting = [work for queue in self._queues.values() for work in queue]
        for work in waiting:
            with contextlib.suppress(InvalidStateError):  # It is answered, or its caller has gone.
                work.future.set_exception(not_ready())

    def _read(self, live: Live) -> None:
        def reply(work: _Work) -> None:
            if work.staged is not None:
                self._intake.acknowledge(live, work.staged)

        self._put(_Work(live.attempt.trial, lambda: self._intake.read(live), reply))

    def _put(self, work: _Work) -> "Future[Any]":
        with self._lock:
            if not (refused := self._closed):
                queue = self._queues.setdefault(work.trial, deque())
                queue.append(work)
                if len(queue) == 1:
                    self._ready.append(work)
        if refused:
            work.future.set_exception(not_ready())
        else:
            self._task.wake()
        return work.future

    def _new_task(self) -> Task:
        self._worker += 1
        return Task(self._timers, "reports", functools.partial(self._run, self._worker))

    def _run(self, worker: int) -> float:
        try:
            while worker == self._worker and not self._closed and (self._ready or self._staged):
                size = 0
                while size < _GROUP_RECORDS and (work := self._next(worker)):
                    self._stage(work)
                    size += work.size
                self._commit()
        except BaseException as error:
            self._fail(error)
        if worker != self._worker:
            self._task.wake()  # The slow trial may have more, and that is for the new thread.
        return math.inf

    def _next(self, worker: int) -> _Work | None:
        with self._lock:
            if worker != self._worker or self._closed or not self._ready:
                return None
            self._staging = work = self._ready.popleft()
            if not self._is_timed:
                self._time(work)
            return work

    def _stage(self, work: _Work) -> None:
        if not work.future.cancelled():  # A caller that has given up will send the batch again.
            work.staged = work.stage()
        with self._lock:
            self._staged.append(work)
            if self._staging is work:
                self._staging = None

    def _commit(self) -> None:
        with self._lock:
            group, self._staged = self._staged, []
        self._ledger.commit()
        for work in group:
            with contextlib.suppress(InvalidStateError):
                work.reply(work)
        with self._lock:
            for work in group:
                queue = self._queues[work.trial]
                queue.popleft()
                if queue:
                    self._ready.append(queue[0])
                else:
                    del self._queues[work.trial]

    def _time(self, work: _Work) -> None:
        self._is_timed = True
        self._timers.call_later(_PATIENCE_SECONDS, lambda: self._replace_if_stuck(work))

    def _replace_if_stuck(self, work: _Work) -> None:
        """Start another worker if this work is still being staged."""
        with self._lock:
            self._is_timed = False
            if self._staging is not work:
                if self._staging is not None:
                    self._time(self._staging)
                return
            self._staging, self._task = None, self._new_task()
        self._task.wake()

    def _fail(self, error: BaseException) -> None:
        self._ledger.invalidate(error)  # The study's loop raises it from its next transaction.
        self.close()
        self._wake()


def _hand_over(work: _Work) -> None:
    work.future.set_result(work.staged)
