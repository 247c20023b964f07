"""The studies that one process runs, and the changes that users ask of any study.

A `name` here is a study's key, or its name if no other study has that.
"""

import contextlib
import logging
import math
import threading
import time
import weakref
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from dataclasses import replace

from hpt_orchestrator.engine import exclusion, halt, resume, target
from hpt_orchestrator.engine.deletion import Deletion
from hpt_orchestrator.engine.lease import has_live_owner, shown_state, this_process
from hpt_orchestrator.engine.reports import collection
from hpt_orchestrator.engine.reports.intake import Answer, Batch
from hpt_orchestrator.engine.stop_notes import StopNotes
from hpt_orchestrator.engine.study_loop import Leave, Requests
from hpt_orchestrator.engine.study_runner import Background, Runner, Site
from hpt_orchestrator.engine.submission import (
    Checked,
    Submission,
    changes_for,
    says_it_resumes,
    study_as_stored,
)
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.errors import (
    AlreadyRunningError,
    ConflictError,
    DiskFullError,
    RunningElsewhereError,
    UnavailableError,
)
from hpt_orchestrator.model.records import (
    ClusterObject,
    Lease,
    StoredStudy,
    StudyRecord,
    StudyState,
    name_in,
)
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.search.samplers import check_installed
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes

logger = logging.getLogger(__name__)


class Orchestrator:
    def __init__(self, site: Site, address: str | None = None, serving: bool = False) -> None:
        """`address` is where other commands can ask us. `serving` is for `hpt serve`."""
        self.site = site
        self.serving = serving
        self._store = site.store
        self._address = address
        self._background = Background(site.store)
        weakref.finalize(self, self._background.timers.close).atexit = False
        self._lock = threading.Lock()
        self._study_locks: weakref.WeakValueDictionary[str, threading.RLock] = (
            weakref.WeakValueDictionary()
        )
        self._runners: dict[str, Runner] = {}
        self._leases: dict[int, Lease] = {}
        """The last that we took of each study, by its id."""
        self._leave = Leave.NO
        self.watched: Collection[str] = ()
        """The namespaces whose Study resources this process runs."""

    def submit(
        self,
        study: Study,
        retry: bool = False,
        archive: Archive | None = None,
        revise: bool = False,
        again: Collection[int] = (),
    ) -> Runner:
        """Start a study, or resume the stored one of that name. `Submission` has the arguments."""
        return self._open(Submission(study, archive, revise, retry, again))[0]

    def take(self, asked: Submission) -> Changes:
        """Change the study if it runs here, and that is what is asked. Else a service starts it."""
        name, stored = asked.study.name, None
        with self._lock_of(name):
            if asked.revise or asked.retry or asked.again:
                with self._store.snapshot() as snapshot:
                    stored = self._meant_by(snapshot, asked)
            runner = stored and self._own_runner(stored)
            if stored and runner and (changes := self._amend(runner, stored, asked)):
                return changes
            if not self.serving:
                if stored:
                    raise ConflictError(f"Study {name} has just ended. Run the command again.")
                raise ConflictError("This orchestrator runs one study only. Start `hpt serve`.")
            return self._open(asked)[1]  # It looks again, since the study may have just ended.

    def retry(
        self,
        name: str,
        again: Collection[int] = (),
        study: Study | None = None,
        caller: Caller = Caller(),
    ) -> list[int]:
        """Run these trials from nothing, or else the failed ones, and return their numbers.

        `study` is the corrected definition. A service also resumes the study.
        """
        with self._lock_of(name):
            with self._store.snapshot() as snapshot:
                stored = snapshot.study(name)
                known = study_as_stored(stored)
                failed = resume.failed_trials(known, snapshot.trials(stored.id))
            asked = Submission(study or known, retry=not again, again=again, as_stored=not study)
            asked = replace(asked, key=stored.record.key, caller=caller)
            if numbers := sorted(set(again)) or [trial.number for trial in failed]:
                self.take(asked)
            elif runner := self._own_runner(stored):  # It still takes the corrected study.
                with self._store.snapshot() as snapshot:
                    self._meant_by(snapshot, asked)
                self._amend(runner, stored, asked)
            return numbers

    def exclude(self, name: str, asked: exclusion.Exclusion) -> list[int]:
        """Return the trials that this has excluded, or with `undo` counted again."""
        changed: list[int] = []

        def find_changes(is_running: bool = True) -> Changes:
            with self._store.snapshot() as snapshot:
                stored, changes, now = snapshot.study(name), Changes(), time.time()
                if not is_running:
                    study = read_record(stored.record)
                    resume.take_up(snapshot, stored, study, self.site.home.path, changes, now)
                changed[:] = exclusion.exclude(snapshot, stored, asked, changes, now)
                return changes

        self._store.raise_if_read_only()
        with self._lock_of(name):
            runner = self._own_runner(self.site.stored(name))
            if runner is None or runner.edit(find_changes).result() is None:
                stored, changes = self.site.stored(name), find_changes(False)
                with self._holding(stored) as lease:
                    self._store.commit(lease, changes)
                # Jobs outlive a killed owner, and no other is there to stop them.
                for (number, _), attempt in changes.attempts.items():
                    if attempt.stop is not None:
                        self.stop_trial(name, number)
        return changed

    def set_asked_by(self, key: str, asked_by: ClusterObject | None) -> None:
        """Tie a study to an object of the cluster, or to none. Nothing else changes."""

        def find_changes() -> Changes:
            return Changes(replace(self.site.stored(key).record, asked_by=asked_by))

        with self._lock_of(key):
            runner = self._own_runner(self.site.stored(key))
            if runner is None or runner.edit(find_changes).result() is None:
                with self._holding(self.site.stored(key)) as lease:
                    self._store.commit(lease, find_changes())

    def owns(self, stored: StoredStudy) -> bool:
        return self._own_runner(stored) is not None or self._is_left_by_us(stored)

    def resume_served(self) -> None:
        """Take up the unfinished studies that were submitted to a service and have no owner."""
        with self._store.snapshot() as snapshot:
            studies = snapshot.unended_studies()
        for stored in studies:
            lock = self._lock_of(stored.record.name) if self._is_to_resume(stored) else None
            if lock is None or not lock.acquire(blocking=False):
                continue  # A submit, stop or delete holds it. The next round tries again.
            try:
                last = self._runners.get(stored.record.uid) if self._is_left_by_us(stored) else None
                self._resume(stored, Requests(stop_study=bool(last and last.requests.stop_study)))
            except AlreadyRunningError as error:
                logger.warning("%s", error)
            finally:
                lock.release()

    def take_reports(self, study_uid: str, batch: Batch) -> "Future[Answer]":
        runner = self._runners.get(study_uid)
        if runner is None:
            raise UnavailableError("This orchestrator does not run that study now.")
        return runner.take(batch)

    def stop_study(self, name: str) -> None:
        with self._lock_of(name):
            stored = self.site.stored(name)
            runner = self._own_runner(stored)
            if runner is None and stored.record.state is StudyState.RUNNING:
                runner = self._resume_to_stop(stored, Requests(stop_study=True))
        if runner is not None:
            runner.requests.stop_study = True
            runner.wake()
            runner.wait()
            if runner.error is not None:
                raise runner.error

    def stop_trial(self, name: str, number: int) -> None:
        with self._lock_of(name):
            stored = self.site.stored(name)
            if self._has_ended(stored, number):
                return
            runner = self._own_runner(stored)
            if runner is None:
                requests = Requests(Leave.ONCE_STOPPED, stop_trials=frozenset([number]))
                runner = self._resume_to_stop(stored, requests)
            if runner is None:
                return
            runner.requests.stop_trials |= {number}
        runner.wake()
        while not runner.wait(0.05):
            unstored = number in runner.halts.trials and runner.halts.is_overdue
            if runner.requests.leave is Leave.NO and (unstored or self._has_ended(stored, number)):
                return
        if runner.error is not None:
            raise runner.error

    def delete_study(self, name: str, ended_before: float | None = None) -> list[str]:
        """Return what could not be removed. With `ended_before`, any other study is refused."""
        self._store.raise_if_read_only()
        if ended_before is None:
            self.stop_study(name)
        with self._lock_of(name):
            stored = self.site.stored(name)
            if ended_before is not None and (stored.record.end_time or math.inf) >= ended_before:
                raise ConflictError(f"Study {stored.record.name} has run since, so it is kept.")
            deletion = Deletion(self.site, stored)
            left = deletion.remove_jobs_and_records(self._holding)
            self._runners.pop(stored.record.uid, None)
            self._leases.pop(stored.id, None)
        deletion.remove_files()
        return left

    def leave(self, how: Leave) -> None:
        """Tell every study to leave. This may be called from a signal handler."""
        self._leave = max(self._leave, how)
        for runner in list(self._runners.values()):
            runner.requests.leave = max(runner.requests.leave, how)
            self._background.timers.call_later(0, runner.wake)

    def wait(self) -> None:
        for runner in list(self._runners.values()):
            while not runner.wait(0.1):
                pass

    def _open(self, asked: Submission) -> tuple[Runner, Changes]:
        study = asked.study
        with self._lock_of(study.name):
            with self._store.snapshot() as snapshot:
                stored = self._meant_by(snapshot, asked)
                if stored is not None:
                    self._refuse_if_owned(stored)
                changes = self._changes_for(snapshot, stored, asked, False)
                has_namesakes = bool(snapshot.namesakes(study.name))
            assert changes.study is not None
            if self.serving and stored is None:
                changes.study = replace(changes.study, user=asked.caller.user)
            elif self.serving and stored and not (asked.revise or asked.key):
                changes.events.insert(0, says_it_resumes(stored))
            self._check(study, changes.study).add_to(changes)
            record = changes.study = replace(changes.study, served=self.serving)
            self.site.home.create()
            if stored is None:
                owner, address = this_process(), self._address or ""
                lease = self._store.create(
                    record, owner, address, changes.archive, changes.priors, has_namesakes
                )
                changes.archive = changes.priors = None
                self._leases[lease.study_id] = lease
            else:
                lease = self._take(stored)
                StopNotes(self.site.home, record).forget_study()
            runner = Runner(self.site, self._background, lease, record)
            edited = runner.edit(lambda: changes)
            self._add(runner)
        edited.result()
        return runner, changes

    def _amend(self, runner: Runner, stored: StoredStudy, asked: Submission) -> Changes | None:
        """Return None if the study ended first. Its jobs run on throughout."""
        is_new = asked.study.long_form != stored.record.spec
        # A back end may take long to answer, and the study does not wait for that.
        checked = self._check(asked.study, stored.record) if is_new else None

        def find_changes() -> Changes:
            with self._store.snapshot() as snapshot:
                latest = snapshot.study(stored.record.key)
                changes = self._changes_for(snapshot, latest, asked, True)
            if checked is not None:
                checked.add_to(changes)
            return changes

        return runner.edit(find_changes).result()

    def _meant_by(self, snapshot: Snapshot, asked: Submission) -> StoredStudy | None:
        return target.find(self.site, snapshot, asked, self.serving, self.watched)

    def _changes_for(
        self, snapshot: Snapshot, stored: StoredStudy | None, asked: Submission, is_running: bool
    ) -> Changes:
        if stored is not None and not self.serving:  # A service does not look at its users' files.
            resume.refuse_namesake(stored.record.source, asked.study)
        return changes_for(snapshot, stored, asked, self.site.home.path, is_running)

    def _check(self, study: Study, record: StudyRecord) -> Checked:
        check_installed(study.sampler)
        self.site.backends.refuse_if_not_allowed(study)
        context = self.site.home.context(record)
        with contextlib.closing(self.site.backends.build(study, context)) as backend:
            warnings = backend.check()
            parallel = study.parallel or backend.default_parallel()
            warnings += collection.check_paths(study, parallel)
            return Checked(parallel, backend.pin(), warnings)

    def _lock_of(self, name: str) -> threading.RLock:
        """Each name has its own, since a back end may take long to answer under it."""
        with self._lock:
            return self._study_locks.setdefault(name_in(name), threading.RLock())

    def _is_to_resume(self, stored: StoredStudy) -> bool:
        if self._leave or not stored.record.served:
            return False
        if (runner := self._runners.get(stored.record.uid)) is not None:
            # After a fault of ours it would only hit that again. A lost lease is no such fault.
            has_fault = not isinstance(runner.error, UnavailableError | None)
            if runner.running or has_fault:
                return False
        if self._is_left_by_us(stored):
            return stored.record.state is StudyState.RUNNING
        return shown_state(stored) is StudyState.INTERRUPTED

    def _is_left_by_us(self, stored: StoredStudy) -> bool:
        """The store may still name us as its owner, if it failed as we gave up the lease."""
        ours = self._leases.get(stored.id) == Lease(stored.id, stored.epoch)
        return ours and self._own_runner(stored) is None

    def _has_ended(self, stored: StoredStudy, number: int) -> bool:
        with self._store.snapshot() as snapshot:
            return snapshot.trial(stored, number).state.ended

    def _own_runner(self, stored: StoredStudy) -> Runner | None:
        runner = self._runners.get(stored.record.uid)
        return runner if runner is not None and runner.running else None

    def _take(self, stored: StoredStudy) -> Lease:
        self._refuse_if_owned(stored)
        # A short-lived command leaves the address for the next owner to take again.
        address = self._address or stored.address
        lease = self._leases[stored.id] = self._store.take_over(stored, this_process(), address)
        return lease

    @contextlib.contextmanager
    def _holding(self, stored: StoredStudy) -> Iterator[Lease]:
        lease = self._take(stored)
        try:
            yield lease
        finally:
            self._store.release(lease)

    def _resume_to_stop(self, stored: StoredStudy, requests: Requests) -> Runner | None:
        """Return None if the jobs have been ended, and the store has no room even for a lease."""
        with contextlib.suppress(DiskFullError):
            return self._resume(stored, requests)
        ledger = self.site.read(Lease(stored.id, stored.epoch), stored.record.key)
        with self.site.jobs(ledger) as jobs:
            for rest in halt.Halts(requests).carry_out(ledger, jobs):
                time.sleep(rest)
        with contextlib.suppress(DiskFullError):
            return self._resume(stored, requests)
        return None

    def _resume(self, stored: StoredStudy, requests: Requests) -> Runner:
        study, home = read_record(stored.record), self.site.home.path
        with self._store.snapshot() as snapshot:
            changes = resume.take_up(snapshot, stored, study, home, Changes(), time.time())
        record = changes.study or stored.record
        runner = Runner(self.site, self._background, self._take(stored), record, requests, changes)
        self._add(runner)
        return runner

    def _add(self, runner: Runner) -> None:
        self._runners[runner.record.uid] = runner
        if self._leave:  # A signal came while the study was being opened.
            self.leave(self._leave)
        runner.wake()

    def _refuse_if_owned(self, stored: StoredStudy) -> None:
        if stored.owner is not None and has_live_owner(stored) and not self._is_left_by_us(stored):
            raise RunningElsewhereError(
                f"Study {stored.record.name} is already running, in process {stored.owner.pid} on "
                f"{stored.owner.host}. `hpt show` tells how far it is, `hpt stop` on that machine "
                "ends it, --revise changes it, and --name starts another beside it."
            )
