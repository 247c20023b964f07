"""The engine and a real SQLite store, on one thread, with a stand-in back end and clock.

Jobs exist only in memory, but their checkpoint folders are real.
"""

import os
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from hpt._records import ReportRecord
from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.shared_disk import SharedDisk
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.engine import exclusion, resume
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.planner import Planner
from hpt_orchestrator.engine.reports.intake import Batch, Intake
from hpt_orchestrator.engine.study_loop import Control, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Owner, Placement
from hpt_orchestrator.store.store import Changes
from tests.support.studies import make_study

OWNER = Owner("host", "space", 1, 0.0)


class Death(BaseException):
    pass


def at_once(call):
    future = Future()
    future.set_result(call())
    return future


class Fuse:
    """Kills the orchestrator at the nth point from now that has an effect outside it."""

    left = None

    def burn(self):
        if self.left is not None:
            self.left -= 1
            if self.left < 0:
                self.left = None
                raise Death


@dataclass
class StandInJob:
    job: object
    status: JobStatus
    written: list = field(default_factory=list)
    told_to_stop: bool = False


class StandInBackend:
    disk = None

    def __init__(self, fuse, clock):
        self.jobs = {}
        self.discarded = set()
        self.before_discard = lambda folders: None
        self._fuse = fuse
        self._clock = clock

    def running(self):
        return [one for one in self.jobs.values() if one.status.phase is Phase.RUNNING]

    def launch(self, job):
        self._fuse.burn()
        job.folder.mkdir(parents=True, exist_ok=True)
        os.makedirs(job.values.checkpoint_dir, exist_ok=True)
        status = JobStatus(Phase.RUNNING, start_time=self._clock())
        self.jobs.setdefault(job.name, StandInJob(job, status))
        self._fuse.burn()

    def end(self, one, code, reason=None):
        one.status = JobStatus(Phase.ENDED, reason, code, one.status.start_time, self._clock())

    def stop(self, job, grace):
        self._fuse.burn()
        never_started = StandInJob(job, JobStatus(Phase.ENDED, Reason(Cause.LOST, "")))
        self.jobs.setdefault(job.name, never_started).told_to_stop = True

    def status(self, job):
        return self.jobs[job.name].status if job.name in self.jobs else None

    def reserve(self, name):
        return Placement(0)

    def checkpoint_dir(self, trial):
        return self.disk.checkpoint_dir(trial)

    def spool_dir(self, folder):
        return None

    def discard(self, folders):
        self.before_discard(folders)
        self.discarded.update(folders)
        self.disk.discard(folders)
        self._fuse.burn()

    def adopt(self, jobs):
        pass

    def release(self, job):
        self._fuse.burn()


class StandInEngine:
    def __init__(self, folder, **keys):
        self.keys = keys
        self.now, self.steady = 1e9, 0.0
        self.fuse = Fuse()
        self.backend = StandInBackend(self.fuse, lambda: self.now)
        self._scripts = {}
        self.enter(folder)
        study = make_study(self.folder, **keys)
        record = replace(
            new_record(study),
            parallel=study.parallel or 1,
            home=str(self.home.path),
            create_time=self.now,
            open_time=self.now,
        )
        self.id = self.store.create(record, OWNER, "").study_id
        self._left_time = self.now
        self.restart()

    def enter(self, folder):
        """Work from this project folder. `restart` or `run_again` must follow."""
        self.folder, self.home = Path(folder), Home(Path(folder, ".hpt"))
        self.store = self.home.open_store()
        self.client = Client(LocalTransport(self.home, self.store))
        self._commit = self.store.commit

        def mortal_commit(lease, changes):
            self.fuse.burn()
            self._commit(lease, changes)
            self.fuse.burn()

        self.store.commit = mortal_commit

    def restart(self, study=None, edit=None, retry=False, **asked):
        """Take the study up as a new owner would. With `study`, as `hpt run` would."""
        with self.store.snapshot() as snapshot:
            stored = replace(snapshot.study("s"), owner_time=self._left_time)
            changes = (
                resume.reopen(snapshot, stored, study, retry, self.now, **asked)
                if study
                else Changes()
            )
            study = study or make_study(self.folder, **self.keys)
            resume.take_up(snapshot, stored, study, self.home.path, changes, self.now)
            if edit is not None:
                edit(snapshot, stored, changes)
        lease = self.store.take_over(stored, OWNER, "")
        self._commit(lease, changes)
        self.ledger = ledger = Ledger(self.store, lease, "s", lambda: self.now, lambda: self.steady)
        self.backend.disk = SharedDisk(ledger.study, self.home.context(ledger.record))
        jobs = Jobs(ledger.study, ledger.record, self.home, Contact(), self.backend)
        self.intake = Intake(ledger, jobs.reader, lambda: None)
        self.requests = Requests()
        supervisor = Supervisor(ledger, jobs, self._drain, lambda: None)
        planner = Planner(ledger, at_once, lambda: None)
        self.control = Control(ledger, supervisor, planner, self.requests)
        self._left_time = self.now

    def run_again(self, revise=False, again=(), retry=False, **keys):
        self.keys |= keys
        self.now += 1
        self.restart(make_study(self.folder, **self.keys), revise=revise, again=again, retry=retry)
        return self

    def revise(self, **keys):
        return self.run_again(revise=True, **keys)

    def exclude(self, trials=(), **how):
        changed = []

        def edit(snapshot, stored, changes):
            asked = exclusion.Exclusion(trials, **how)
            changed.extend(exclusion.exclude(snapshot, stored, asked, changes, self.now))

        self.now += 1
        self.restart(edit=edit)
        return changed

    def wait(self, seconds):
        self.now += seconds
        self.steady += seconds
        self._left_time = self.now

    def run(self, script, turns=10_000, writer="a"):
        """Give each job a turn a second, until the study ends.

        `script(params, folder)` yields the steps and values of "score", and ends at a verdict.
        """
        for _ in range(turns):
            while self.control.step():
                pass
            if self.control.finished:
                break
            self.wait(1)
            for one in self.backend.running():
                self._turn(one, script, writer)
        return self

    def _turn(self, one, script, writer):
        attempt, values = one.job.attempt, one.job.values
        if attempt.job not in self._scripts:
            self._scripts[attempt.job] = iter(script(values.params, Path(values.checkpoint_dir)))
        report = None if one.told_to_stop else next(self._scripts[attempt.job], None)
        while isinstance(report, list):  # Records of any kind, which take no time.
            self.intake.take(Batch(attempt.trial, attempt.number, report))
            report = next(self._scripts[attempt.job], None)
        if report is not None:
            one.written.append(
                ReportRecord(writer, len(one.written) + 1, self.now, "score", *report)
            )
            answer = self.intake.take(Batch(attempt.trial, attempt.number, one.written[-1:]))
            self.ledger.commit()
        if report is None or answer.verdict != "continue":
            self.backend.end(one, -15 if one.told_to_stop else 0)

    def _drain(self, live):
        while (lost := self.intake.drain(live)) is None:
            self.ledger.commit()
        return at_once(lambda: lost)

    @property
    def study(self):
        return self.client.study("s")

    @property
    def trials(self):
        return self.client.trials("s")

    @property
    def warnings(self):
        return [warning.message for warning in self.client.warnings("s")]

    def kept(self):
        """Return the trials whose folders are there."""
        return [
            t.number for t in self.trials if t.checkpoint_dir and os.path.isdir(t.checkpoint_dir)
        ]


def resuming(steps, score):
    """Return a script that saves before it reports, and goes on from its checkpoint."""

    def script(params, folder):
        saved = folder / "step"
        for step in range(int(saved.read_text()) + 1 if saved.exists() else 1, steps + 1):
            saved.write_text(str(step))
            yield step, score(params, step)

    return script
