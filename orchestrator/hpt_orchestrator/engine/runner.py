"""Runs one study on two threads, so that no verdict waits for a sampler or a back end.

The intake thread stores and judges reports. The control thread does the rest. If the store fails,
both drop what they hold and start again from it, just as a restarted orchestrator would.
"""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, replace

from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.control import Control, Leave, Requests
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.intake import Answer, Batch, Intake
from hpt_orchestrator.engine.jobs import Contact, Jobs
from hpt_orchestrator.engine.ledger import Ledger
from hpt_orchestrator.engine.supervisor import Supervisor
from hpt_orchestrator.model.errors import HptError, LeaseLostError, TokenError, UnavailableError
from hpt_orchestrator.model.records import Lease, StudyRecord
from hpt_orchestrator.store.store import Changes, Store

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_QUICK_TICK_SECONDS = 0.01
_LONGEST_TICK_SECONDS = 1.0
_RETRY_SECONDS = 1.0
_GROUP_RECORDS = 2000
_MANY_TRIALS = 16

_Waiting = tuple[Batch, "Future[Answer]"]


@dataclass(frozen=True)
class Site:
    """What all the studies of one orchestrator run with."""

    home: Home
    store: Store
    contact: Contact
    backends: Backends


class Runner:
    def __init__(
        self,
        site: Site,
        lease: Lease,
        record: StudyRecord,
        requests: Requests | None = None,
        changes: Changes | None = None,
    ) -> None:
        """`changes` are committed first, however long the store takes to accept them."""
        self.record = record
        self.requests = requests or Requests()
        self.lease = lease
        self.error: BaseException | None = None
        self._site = site
        self._wake = threading.Event()
        self._inbox: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._accepting = False
        self._door = threading.Lock()
        self._edit: Callable[[], Changes] | None = (lambda: changes) if changes else None
        self._edited = Changes()
        self._complaint = ""
        self._thread = threading.Thread(target=self._run, name=record.slug, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def wake(self) -> None:
        self._wake.set()

    def wait(self, seconds: float | None = None) -> bool:
        self._thread.join(seconds)
        return not self.running

    def take(self, batch: Batch) -> "Future[Answer]":
        answer: Future[Answer] = Future()
        with self._door:
            if not self._accepting:
                raise UnavailableError("The study is not ready for reports.")
            self._inbox.put((batch, answer))
        return answer

    def edit(self, find_changes: Callable[[], Changes]) -> Changes | None:
        """Commit changes that memory cannot follow, between one reading of the store and the next.

        Return None if the study ended first.
        """
        self._edit = find_changes
        self.wake()
        return self._edited if self.wait_until_edited() else None

    def wait_until_edited(self) -> bool:
        while self._edit is not None and not self.wait(0.005):
            pass
        return self._edit is None

    def _run(self) -> None:
        try:
            while not self._try_session():
                pass
        except BaseException as error:
            self.error = error
            traced = not isinstance(error, HptError)
            extra = {"study": self.record.name}
            logger.error("The study was left: %s", error, exc_info=traced, extra=extra)
        finally:
            with contextlib.suppress(UnavailableError):  # Then the lease ends with this process.
                self._site.store.release(self.lease)

    def _try_session(self) -> bool:
        """Return whether we are done with the study."""
        try:
            if self._edit is not None:
                self._edited = self._edit()
                self._site.store.commit(self.lease, self._edited)
                self._edit = None
            return self._session()
        except LeaseLostError:
            # Our last commit, which gives up the lease, may have worked though its answer was lost.
            with self._site.store.snapshot() as snapshot:
                stored = snapshot.find_study(self.record.name)
            if stored is None or (stored.id, stored.epoch) != (
                self.lease.study_id,
                self.lease.epoch,
            ):
                raise
            return True
        except UnavailableError as error:
            if self.requests.leave:
                raise
            if str(error) != self._complaint:
                self._complaint, extra = str(error), {"study": self.record.name}
                logger.warning("%s Trials run on, and hpt keeps trying.", error, extra=extra)
            time.sleep(_RETRY_SECONDS)
            return False

    def _session(self) -> bool:
        site = self._site
        site.store.commit(self.lease, Changes())
        ledger = Ledger(site.store, self.lease, self.record.name, time.time)
        context = replace(site.home.context(ledger.record), wake=self.wake)
        backend = site.backends.build(ledger.study, context)
        jobs = Jobs(ledger.study, ledger.record, site.home, site.contact, backend)
        intake = Intake(ledger, jobs.roads, self.wake)
        thread = threading.Thread(target=self._take_reports, args=(ledger, intake), daemon=True)
        self._accepting, self._complaint = True, ""
        thread.start()
        try:
            control = Control(ledger, Supervisor(ledger, intake, jobs), self.requests)
            while not control.finished and self.requests.leave is not Leave.DETACH:
                if self._edit is not None:
                    return False
                self._wake.clear()
                began = time.thread_time()
                more = control.step()
                if more and ledger.study.pruner and not intake.verdicts_by_spool:
                    self._inbox.put(None)  # Has the other thread look at a job that is new.
                if not more and not control.finished:
                    self._wake.wait(_pause(_TICK_SECONDS, began))
            return True
        finally:
            self._close_door(thread)
            backend.close()

    def _close_door(self, thread: threading.Thread) -> None:
        with self._door:
            self._accepting = False
            self._inbox.put(None)
        thread.join()
        while not self._inbox.empty():
            _refuse([waiting] if (waiting := self._inbox.get()) else [])

    def _take_reports(self, ledger: Ledger, intake: Intake) -> None:
        group: list[_Waiting] = []
        poll_time = thorough_time = 0.0
        heard: set[int] = set()
        try:
            while self._accepting:
                group = self._next_group(max(poll_time - time.monotonic(), 0))
                answers = intake.take([batch for batch, _ in group]) if group else []
                for (batch, future), answer in zip(group, answers, strict=True):
                    heard.add(batch.trial)
                    if answer is None:
                        future.set_exception(TokenError("This attempt has ended."))
                    else:
                        future.set_result(answer)
                now = time.monotonic()
                if group and now < poll_time:
                    continue
                if now >= thorough_time:
                    heard, thorough_time = set(), now + _LONGEST_TICK_SECONDS
                # Among many trials, those whose relays deliver are read only now and then.
                poll_time = _poll(intake, heard if len(heard) > _MANY_TRIALS else set())
        except BaseException as error:
            ledger.spend(error)  # The control thread raises it from its next transaction.
            _refuse(group)
            self.wake()

    def _next_group(self, seconds: float) -> list[_Waiting]:
        group, size = [], 0
        with contextlib.suppress(queue.Empty):
            waiting = self._inbox.get(timeout=seconds)
            while waiting is not None:
                # A caller that has given up will send the batch again.
                if waiting[1].set_running_or_notify_cancel():
                    group.append(waiting)
                    size += len(waiting[0].records)
                waiting = self._inbox.get_nowait() if size < _GROUP_RECORDS else None
        return group


def _poll(intake: Intake, skipped: set[int]) -> float:
    """Read the second roads, and return when to do so again."""
    began = time.thread_time()
    busy = intake.poll(skipped)
    pause = _pause(_QUICK_TICK_SECONDS if intake.verdicts_by_spool else _TICK_SECONDS, began)
    return time.monotonic() + (min(pause, _TICK_SECONDS / 4) if busy else pause)


def _pause(shortest: float, began: float) -> float:
    """Return how long to rest after a look at every job, so that looking takes 5% of a core."""
    return min(max(shortest, 19 * (time.thread_time() - began)), _LONGEST_TICK_SECONDS)


def _refuse(group: list[_Waiting]) -> None:
    for _, future in group:
        with contextlib.suppress(InvalidStateError):  # It is answered, or its caller has gone.
            future.set_exception(UnavailableError("The study is not ready for reports."))
