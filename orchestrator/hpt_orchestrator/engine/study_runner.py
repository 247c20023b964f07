"""Runs one study, from taking its lease to giving it up.

Its loop runs when something wakes it or a deadline comes, and seldom otherwise. If the store
fails, it drops what it holds and starts again from the store, as a restarted orchestrator would.
A stop does not wait for that: `halt` ends the jobs first, and the store is told when it can be.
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
from hpt_orchestrator.engine import halt, reserve
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.lease import Renewals
from hpt_orchestrator.engine.planner import Planner
from hpt_orchestrator.engine.reports.file_watch import FileWatch
from hpt_orchestrator.engine.reports.inbox import Inbox, not_ready
from hpt_orchestrator.engine.reports.intake import Answer, Batch, Intake
from hpt_orchestrator.engine.stop_notes import StopNotes
from hpt_orchestrator.engine.study_loop import Control, Leave, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.engine.tasks import Serial, Task, Timers, rest_after
from hpt_orchestrator.model.errors import (
    ConflictError,
    HptError,
    InputError,
    LeaseLostError,
    NotFoundError,
    StateLostError,
    UnavailableError,
)
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Lease, StoredStudy, StudyRecord
from hpt_orchestrator.store.disk import Landmark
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

    def stored(self, name: str) -> StoredStudy:
        with self.store.snapshot() as snapshot:
            return snapshot.study(name)

    def read(self, lease: Lease, key: str) -> Ledger:
        return Ledger(self.store, lease, key, time.time, time.monotonic)

    @contextlib.contextmanager
    def jobs(self, ledger: Ledger, wake: Callable[[], None] = lambda: None) -> Iterator[Jobs]:
        context = replace(self.home.context(ledger.record), wake=wake)
        if ledger.record.served:
            context = replace(context, others=functools.partial(self.home.served_jobs, self.store))
        with contextlib.closing(self.backends.build(ledger.study, context)) as backend:
            read = functools.partial(self._archive, ledger.record.key)
            yield Jobs(ledger.study, ledger.record, self.home, self.contact, backend, read)

    def _archive(self, key: str, digest: str) -> bytes:
        with self.store.snapshot() as snapshot:
            return snapshot.archive(snapshot.study(key).id, digest)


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
        first: Changes | None = None,
    ) -> None:
        """It starts at the first `wake` or `edit`, and commits `first` before all else."""
        self.record = record
        self.requests = requests or Requests()
        self.halts = halt.Halts(self.requests)
        self.lease = lease
        self.error: BaseException | None = None
        self.unstored: UnavailableError | None = None
        """Why the store does not show that its jobs were ended, if so."""
        self._site = site
        self._notes = StopNotes(site.home, record)
        self._landmark: Landmark | None = None
        self._ledger: Ledger | None = None
        """The last reading, which knows the jobs even when the store is gone."""
        self._background = background
        self._inbox: Inbox | None = None
        self._edits: deque[tuple[FindChanges, Future[Changes | None]]] = deque()
        if first is not None:
            self._edits.append((lambda: first, Future()))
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
        `find_changes` may refuse, and the study then goes on as it was.
        """
        edited: Future[Changes | None] = Future()
        with self._ending:
            if self.running:
                self._edits.append((find_changes, edited))
            else:
                edited.set_result(None)
        self.wake()
        return edited

    def _after_renewal(self, renewed: bool) -> None:
        if not renewed or (self._landmark is not None and self._landmark.is_gone()):
            self._must_prove_lease = True
            self.wake()

    def _run(self) -> Iterator[float]:
        try:
            with self._background.leases.renewing(self.lease, self._after_renewal):
                while not (yield from self._try_to_run()):
                    pass
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error
            traced = not isinstance(error, HptError)
            logger.error("The study was left: %s", error, exc_info=traced, extra=self.record.in_log)
        finally:
            self._end()

    def _end(self) -> None:
        try:
            # If this fails, the lease ends with this process.
            with contextlib.suppress(UnavailableError, StateLostError):
                self._site.store.release(self.lease)
        finally:
            self._ledger = None
            with self._ending:
                self._ended.set()
            for _, edited in self._edits:
                edited.set_result(None)

    def _try_to_run(self) -> Generator[float, None, bool]:
        """Return whether we are done with the study."""
        try:
            self._raise_if_lost()
            while self._edits:
                try:
                    changes = self._edits[0][0]()
                except (InputError, NotFoundError, ConflictError) as refusal:
                    self._edits.popleft()[1].set_exception(refusal)
                    continue
                self._site.store.commit(self.lease, changes)
                self._edits.popleft()[1].set_result(changes)
            return (yield from self._run_from_store())
        except StateLostError:
            yield from self._abandon()
            return True
        except LeaseLostError:
            # Our last commit, which gives up the lease, may have worked though its answer was lost.
            with self._site.store.snapshot() as snapshot:
                stored = snapshot.find_study(self.record.key)
            if stored is None or Lease(stored.id, stored.epoch) != self.lease:
                raise
            return True
        except UnavailableError as error:
            if self.halts.is_due(self._ledger):
                ledger = self._last_reading()
                with self._site.jobs(ledger, self.wake) as jobs:
                    yield from self.halts.carry_out(ledger, jobs)
                return False
            if self.halts.end_the_run:
                if self.halts.is_overdue:
                    self.unstored = error
                    return True
            elif self.requests.leave:
                raise
            elif str(error) != self._complaint:
                self._complaint, extra = str(error), self.record.in_log
                logger.warning("%s Trials run on, and hpt keeps trying.", error, extra=extra)
        retry_time = time.monotonic() + _RETRY_SECONDS
        while (rest := retry_time - time.monotonic()) > 0:
            yield rest
        return False

    def _last_reading(self) -> Ledger:
        with contextlib.suppress(*((UnavailableError, StateLostError) if self._ledger else ())):
            self._ledger = self._site.read(self.lease, self.record.key)
        assert self._ledger is not None
        return self._ledger

    def _raise_if_lost(self) -> None:
        self._site.store.raise_if_lost()
        if self._landmark is not None and self._landmark.is_gone():
            raise StateLostError

    def _abandon(self) -> Iterator[float]:
        """End the jobs of a study that has lost its store or its folder, and say why."""
        site, ledger = self._site, self._last_reading()
        with site.jobs(ledger, self.wake) as jobs:
            yield from halt.stop_all(ledger, jobs, self.requests)
        try:
            site.store.raise_if_lost()
        except StateLostError as error:
            raise StateLostError(
                f"{error} The study's trials were stopped. If it was moved, run the study again "
                "from its new place. HPT_HOME keeps the state where `git clean` does not reach."
            ) from None
        message = (
            f"Its folder {site.home.study_folder(self.record)} was deleted, moved or replaced "
            "while it ran. Its results are still stored. Run it again to go on."
        )
        extra = self.record.in_log
        logging.getLogger("hpt_events").error("The study failed. %s", message, extra=extra)
        site.store.commit(self.lease, halt.fail(ledger, Reason(Cause.LOST, message)))

    def _prepare_folder(self) -> None:
        if self._landmark is None:
            with contextlib.suppress(OSError):
                # A trial that saves a checkpoint may make the study's folder anew, but not this.
                self._notes.folder.mkdir(parents=True, exist_ok=True)
                self._landmark = Landmark(self._notes.folder)
        if not (halt.asks_to_end(self.requests) or self.requests.leave):
            reserve.fill(self._site.home.path)

    def _run_from_store(self) -> Generator[float, None, bool]:
        site, timers, files = self._site, self._background.timers, self._background.files
        site.store.commit(self.lease, Changes())
        self._prepare_folder()
        ledger = self._ledger = site.read(self.lease, self.record.key)
        with contextlib.ExitStack() as stack:
            jobs = stack.enter_context(site.jobs(ledger, self.wake))
            inbox = Inbox(ledger, Intake(ledger, jobs.reader, self.wake), timers, self.wake)
            planner = Planner(ledger, Serial(timers, "scheduler").submit, self.wake)
            stack.callback(planner.close)
            stack.callback(self._stop_reports, ledger, inbox)
            self._inbox, self._complaint = inbox, ""
            files.add(inbox.look)
            supervisor = Supervisor(ledger, jobs, inbox.drain, self.wake)
            self._notes.store(ledger, supervisor, self.requests)
            control = Control(ledger, supervisor, planner, self.requests)
            return (yield from self._loop(ledger, control, inbox))

    def _loop(self, ledger: Ledger, control: Control, inbox: Inbox) -> Generator[float, None, bool]:
        rest = 0.0
        while not control.finished:
            self._raise_if_lost()
            if self.requests.leave is Leave.DETACH:
                break
            if self._edits:
                return False
            self.halts.raise_if_no_room(ledger, self._site.home)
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
