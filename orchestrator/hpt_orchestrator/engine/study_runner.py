"""Runs one study, from taking its lease to giving it up.

Its loop runs when something wakes it or a deadline comes, and seldom otherwise. If the store
fails, it drops what it holds and starts again from the store, as a restarted orchestrator would.
"""

import contextlib
import functools
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace

import hpt_orchestrator.search.proposer  # noqa: F401  Loads Optuna before any study runs.
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.lease import Renewals
from hpt_orchestrator.engine.planner import Planner
from hpt_orchestrator.engine.reports.file_watch import FileWatch
from hpt_orchestrator.engine.reports.inbox import Inbox, not_ready
from hpt_orchestrator.engine.reports.intake import Answer, Batch, Intake
from hpt_orchestrator.engine.study_loop import Control, Leave, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.engine.tasks import Serial, Task, Timers, rest_after
from hpt_orchestrator.model.errors import HptError, LeaseLostError, UnavailableError
from hpt_orchestrator.model.records import Lease, StudyRecord
from hpt_orchestrator.store.store import Changes, Store

logger = logging.getLogger(__name__)

_SHORTEST_REST_SECONDS = 0.1
_LONGEST_REST_SECONDS = 10.0
_RETRY_SECONDS = 1.0

FindChanges = Callable[[], Changes]


@dataclass(frozen=True)
class Site:
    """What all the studies of one orchestrator run with."""

    home: Home
    store: Store
    contact: Contact
    backends: Backends


class Background:
    """The threads that those studies share."""

    def __init__(self, store: Store) -> None:
        self.timers = Timers()
        self.files = FileWatch(self.timers)
        self.leases = Renewals(store, self.timers)


class Runner:
    def __init__(
        self,
        site: Site,
        background: Background,
        lease: Lease,
        record: StudyRecord,
        requests: Requests | None = None,
    ) -> None:
        """It starts at the first `wake` or `edit`."""
        self.record = record
        self.requests = requests or Requests()
        self.lease = lease
        self.error: BaseException | None = None
        self._site = site
        self._background = background
        self._inbox: Inbox | None = None
        self._edits: deque[tuple[FindChanges, Future[Changes | None]]] = deque()
        self._ending = threading.Lock()
        self._ended = threading.Event()
        self._woken = self._must_prove_lease = False
        self._complaint = ""
        # The generator yields how long to sleep, and a thread is held only while it runs.
        rests = self._run()
        self._task = Task(background.timers, record.slug, lambda: next(rests, math.inf))

    @property
    def running(self) -> bool:
        return not self._ended.is_set()

    def wake(self) -> None:
        self._woken = True
        self._task.wake()

    def wait(self, seconds: float | None = None) -> bool:
        return self._ended.wait(seconds)

    def take(self, batch: Batch) -> "Future[Answer]":
        if (inbox := self._inbox) is None:
            raise not_ready()
        return inbox.take(batch)

    def edit(self, find_changes: FindChanges) -> "Future[Changes | None]":
        """Commit these changes, however long the store takes, and read the study from it anew.

        They invalidate what is in memory. The result is None if the study ended first.
        """
        edited: Future[Changes | None] = Future()
        with self._ending:
            if self.running:
                self._edits.append((find_changes, edited))
            else:
                edited.set_result(None)
        self.wake()
        return edited

    def _check_lease(self) -> None:
        self._must_prove_lease = True
        self.wake()

    def _run(self) -> Iterator[float]:
        try:
            with self._background.leases.renewing(self.lease, self._check_lease):
                while not (yield from self._try_to_run()):
                    pass
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error
            traced = not isinstance(error, HptError)
            extra = {"study": self.record.name}
            logger.error("The study was left: %s", error, exc_info=traced, extra=extra)
        finally:
            self._end()

    def _end(self) -> None:
        try:
            with contextlib.suppress(UnavailableError):  # Then the lease ends with this process.
                self._site.store.release(self.lease)
        finally:
            with self._ending:
                self._ended.set()
            for _, edited in self._edits:
                edited.set_result(None)

    def _try_to_run(self) -> Generator[float, None, bool]:
        """Return whether we are done with the study."""
        try:
            while self._edits:
                changes = self._edits[0][0]()
                self._site.store.commit(self.lease, changes)
                self._edits.popleft()[1].set_result(changes)
            return (yield from self._run_from_store())
        except LeaseLostError:
            # Our last commit, which gives up the lease, may have worked though its answer was lost.
            with self._site.store.snapshot() as snapshot:
                stored = snapshot.find_study(self.record.name)
            if stored is None or Lease(stored.id, stored.epoch) != self.lease:
                raise
            return True
        except UnavailableError as error:
            if self.requests.leave:
                raise
            if str(error) != self._complaint:
                self._complaint, extra = str(error), {"study": self.record.name}
                logger.warning("%s Trials run on, and hpt keeps trying.", error, extra=extra)
        retry_time = time.monotonic() + _RETRY_SECONDS
        while (rest := retry_time - time.monotonic()) > 0:
            yield rest
        return False

    def _run_from_store(self) -> Generator[float, None, bool]:
        site, timers, files = self._site, self._background.timers, self._background.files
        site.store.commit(self.lease, Changes())
        ledger = Ledger(site.store, self.lease, self.record.name, time.time)
        context = replace(site.home.context(ledger.record), wake=self.wake)
        if ledger.record.served:
            context = replace(context, others=functools.partial(site.home.served_jobs, site.store))
        with contextlib.ExitStack() as stack:
            backend = site.backends.build(ledger.study, context)
            stack.callback(backend.close)
            jobs = Jobs(ledger.study, ledger.record, site.home, site.contact, backend)
            inbox = Inbox(ledger, Intake(ledger, jobs.reader, self.wake), timers, self.wake)
            planner = Planner(ledger, Serial(timers, "scheduler").submit, self.wake)
            stack.callback(planner.close)
            stack.callback(self._stop_reports, ledger, inbox)
            self._inbox, self._complaint = inbox, ""
            files.add(inbox.look)
            supervisor = Supervisor(ledger, jobs, inbox.drain, self.wake)
            control = Control(ledger, supervisor, planner, self.requests)
            return (yield from self._loop(ledger, control, inbox))

    def _loop(self, ledger: Ledger, control: Control, inbox: Inbox) -> Generator[float, None, bool]:
        rest = 0.0
        while not control.finished and self.requests.leave is not Leave.DETACH:
            if self._edits:
                return False
            if self._must_prove_lease:
                self._must_prove_lease = False
                ledger.commit(prove_lease=True)
            woken, self._woken = self._woken, False
            began = time.thread_time()
            if control.step():
                self._woken = True
                if ledger.study.pruner:
                    self._background.files.add(inbox.look)  # A new job may await a verdict soon.
            elif not control.finished:
                # It also polls, with backoff, for changes that a back end does not announce.
                shortest = rest_after(_SHORTEST_REST_SECONDS, began)
                rest = shortest if woken else min(max(2 * rest, shortest), _LONGEST_REST_SECONDS)
                yield max(min(rest, control.seconds_to_deadline()), shortest)
        return True

    def _stop_reports(self, ledger: Ledger, inbox: Inbox) -> None:
        self._inbox = None
        self._background.files.remove(inbox.look)
        ledger.close()
        inbox.close()
