"""Drives the engine and a real SQLite store through any order of events.

The back end is a stand-in that keeps its jobs in memory, and the test plays every thread, so an
orchestrator can be made to die inside any commit or launch.
"""

import contextlib
import shutil
import tempfile
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hpt._records import ReportRecord, report_line
from hpt_orchestrator.backends.interface import LOG, JobStatus, Phase
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.orchestrator import new_record
from hpt_orchestrator.engine.planner import Planner
from hpt_orchestrator.engine.reports.intake import Batch, Intake
from hpt_orchestrator.engine.study_loop import Control, Leave, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Owner, Placement, StudyState, TrialState
from tests.support.studies import make_study

TRIALS, PARALLEL = 4, 2
OWNER = Owner("host", "space", 1, 0.0)
which = st.integers(0, 7)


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
    def __init__(self, fuse):
        self.jobs = {}
        self.discarded = set()
        self._fuse = fuse

    def running(self):
        return [one for one in self.jobs.values() if one.status.phase is Phase.RUNNING]

    def launch(self, job):
        self._fuse.burn()
        job.folder.mkdir(parents=True, exist_ok=True)
        self.jobs.setdefault(job.name, StandInJob(job, JobStatus(Phase.RUNNING, start_time=1.0)))
        self._fuse.burn()

    def stop(self, job, grace):
        self._fuse.burn()
        never_started = StandInJob(job, JobStatus(Phase.ENDED, Reason(Cause.LOST, "")))
        self.jobs.setdefault(job.name, never_started).told_to_stop = True

    def status(self, job):
        return self.jobs[job.name].status if job.name in self.jobs else None

    def reserve(self, name):
        return Placement(0)

    def checkpoint_dir(self, trial):
        return f"/checkpoints/{trial}"

    def spool_dir(self, folder):
        return None

    def discard(self, folders):
        self.discarded.update(folders)
        self._fuse.burn()

    def adopt(self, jobs):
        pass

    def release(self, job):
        self._fuse.burn()


class Engine(RuleBasedStateMachine):
    pause, repeats = False, 1

    def __init__(self):
        super().__init__()
        self.home = Home(Path(tempfile.mkdtemp()))
        self.store = self.home.open_store()
        self.fuse = Fuse()
        commit = self.store.commit

        def mortal_commit(lease, changes):
            self.fuse.burn()
            commit(lease, changes)
            self.fuse.burn()

        self.store.commit = mortal_commit
        study = make_study(
            self.home.path,
            parameters={"x": list(range(TRIALS))},
            sampler="random",
            pruner={"name": "asha", "reduction_factor": 2, "pause": self.pause},
            repeats={"seed": list(range(self.repeats))},
            checkpoints={"keep": 1},
            retries=1,
            max_failed_trials=99,
            seed=1,
        )
        self.record = replace(new_record(study), parallel=PARALLEL)
        self.id = self.store.create(self.record, OWNER, "").study_id
        self.backend = StandInBackend(self.fuse)
        self.acknowledged, self.verdicts, self.endings = set(), {}, {}
        self.restart()
        for _ in range(PARALLEL):
            self.step()

    @contextlib.contextmanager
    def mortal(self):
        try:
            yield
        except Death:
            self.restart()

    @rule()
    def restart(self):
        with self.store.snapshot() as snapshot:
            lease = self.store.take_over(snapshot.study("s"), OWNER, "")
        self.ledger = ledger = Ledger(self.store, lease, "s", lambda: 1e10)
        jobs = Jobs(ledger.study, ledger.record, self.home, Contact(), self.backend)
        self.intake = Intake(ledger, jobs.reader, lambda: None)
        self.requests = Requests()
        supervisor = Supervisor(ledger, jobs, self.drain, lambda: None)
        planner = Planner(ledger, at_once, lambda: None)
        self.control = Control(ledger, supervisor, planner, self.requests)

    def drain(self, live):
        while (lost := self.intake.drain(live)) is None:
            self.ledger.commit()
        return at_once(lambda: lost)

    @rule(after=st.integers(0, 5))
    def doom(self, after):
        self.fuse.left = after

    @rule()
    def step(self):
        with self.mortal():
            self.control.step()
        if self.control.finished:
            self.restart()

    @rule(commit=st.booleans())
    def read_logs(self, commit):
        """What is only staged is stored by the next commit, whoever makes it."""
        with self.mortal():
            for live in self.ledger.live.values():
                self.intake.read(live)
            if commit:
                self.ledger.commit()

    @precondition(lambda self: self.backend.running())
    @rule(which=which, writer=st.sampled_from("ab"), value=st.integers(0, 9), send=st.booleans())
    def report(self, which, writer, value, send):
        running = self.backend.running()
        one = running[which % len(running)]
        sequence = 1 + sum(record.writer == writer for record in one.written)
        record = ReportRecord(writer, sequence, 0.0, "score", len(one.written) + 1, float(value))
        one.written.append(record)
        with (one.job.folder / LOG).open("ab") as log:
            log.write(report_line(*record))
        if send:
            self.deliver(one, [record])

    @rule(which=which, start=st.integers(0, 3))
    def send_again(self, which, start):
        if jobs := list(self.backend.jobs.values()):
            one = jobs[which % len(jobs)]
            self.deliver(one, one.written[start:])

    def deliver(self, one, records):
        attempt = one.job.attempt
        with self.mortal():
            answer = self.intake.take(Batch(attempt.trial, attempt.number, records))
            self.ledger.commit()
            if answer is not None:
                self.acknowledged |= {(attempt.trial, attempt.number, *r[:2]) for r in records}
                if answer.verdict != "continue" or attempt.job in self.verdicts:
                    assert self.verdicts.setdefault(attempt.job, answer.verdict) == answer.verdict

    @precondition(lambda self: self.backend.running())
    @rule(which=which, how=st.sampled_from([0, 0, 1, Cause.PREEMPTED, Cause.LOST]))
    def end_job(self, which, how):
        running = self.backend.running()
        reason, code = (Reason(how, ""), -15) if isinstance(how, Cause) else (None, how)
        running[which % len(running)].status = JobStatus(Phase.ENDED, reason, code, 1.0, 2.0)
        self.step()

    @rule(number=st.integers(0, TRIALS - 1))
    def stop_trial(self, number):
        self.requests.stop_trials |= {number}

    @rule()
    def press_ctrl_c(self):
        self.requests.leave = Leave.INTERRUPT

    def stored(self):
        with self.store.snapshot() as snapshot:
            trials = snapshot.trials(self.id)
            rows = [row for trial in trials for row in snapshot.reports(self.id, trial.number)]
            attempts = snapshot.attempts(self.id, trials)
            return trials, attempts, Counter(row[:4] for row in rows), snapshot.study("s").record

    @invariant()
    def promises_hold(self):
        trials, attempts, reports, _ = self.stored()
        assert set(reports.values()) <= {1}
        assert self.acknowledged <= reports.keys()
        assert len({tuple(trial.params.values()) for trial in trials}) == len(trials)
        firsts = {trial.point: trial for trial in trials if trial.repeat == 0}
        assert len({trial.params["x"] for trial in firsts.values()}) == len(firsts) <= TRIALS
        assert all(firsts[t.point].state is TrialState.SUCCEEDED for t in trials if t.repeat)
        for trial in trials:
            assert trial.state.ended or trial.checkpoint_dir not in self.backend.discarded
        running = [one.job.attempt for one in self.backend.running()]
        assert len({attempt.trial for attempt in running}) == len(running) <= PARALLEL
        for attempt in running:
            latest = attempts[attempt.trial][-1]
            assert (latest.job, latest.end_time) == (attempt.job, None)
        for trial in filter(lambda trial: trial.state.ended, trials):
            trial = replace(trial, discarded=False)
            assert self.endings.setdefault(trial.number, trial) == trial
            assert (trial.reason is None) == (trial.state is TrialState.SUCCEEDED)
            if any(self.verdicts.get(one.job) == "prune" for one in attempts[trial.number]):
                assert trial.state is TrialState.PRUNED

    def teardown(self):
        try:
            self.fuse.left = None
            self.restart()
            for _ in range(20 * TRIALS):
                if self.stored()[3].state is not StudyState.RUNNING:
                    break
                self.step()
                if self.backend.running():
                    self.report(0, "a", 5, send=False)
                    self.end_job(0, 0)
            self.promises_hold()
            trials, _, reports, record = self.stored()
            repeated = sum(t.state is TrialState.SUCCEEDED and not t.repeat for t in trials)
            assert record.state is StudyState.SUCCEEDED
            assert len(trials) == TRIALS + repeated * (self.repeats - 1)
            assert all(trial.state.ended for trial in trials)
            assert repeated or not any(self.pause and t.state is TrialState.PRUNED for t in trials)
            assert not self.backend.running()
            assert reports.keys() == {
                (one.job.attempt.trial, one.job.attempt.number, *record[:2])
                for one in self.backend.jobs.values()
                for record in one.written
            }
        finally:
            self.store.close()
            shutil.rmtree(self.home.path)


class PausingEngine(Engine):
    pause, repeats = True, 2


TestEngine, TestPausingEngine = Engine.TestCase, PausingEngine.TestCase
TestEngine.settings = settings(max_examples=20, stateful_step_count=50)
TestPausingEngine.settings = TestEngine.settings
