"""Drives the engine and a real SQLite store through any order of events.

The back end is a stand-in that keeps its jobs in memory, and the test plays every thread, so an
orchestrator can be made to die inside any commit or launch.
"""

import contextlib
import os
import random
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hpt._records import ReportRecord, report_line
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.engine.reports.intake import Batch
from hpt_orchestrator.engine.study_loop import Leave
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import StudyState, TrialState
from tests.support.project import OBJECTIVE
from tests.support.stand_in_engine import Death, StandInEngine, resuming

TRIALS, PARALLEL = 4, 2
BUDGETS = [
    {"budget": {}, "study_timeout": None, "objective": OBJECTIVE},
    {"study_timeout": "3s"},
    {"budget": {"patience": 1}},
    {"budget": {"gpu_hours": 12 / 3600}},
    {"objective": {**OBJECTIVE, "target": 4}},
]
RAN_OUT = ("timeout", "no_progress", "budget_spent", "target_reached")
which = st.integers(0, 7)


class Engine(RuleBasedStateMachine):
    pause, repeats = False, 1

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        (self.root / "0").mkdir()
        self.engine = StandInEngine(self.root / "0", **self.keys())
        self.backend, self.fuse, self.id = self.engine.backend, self.engine.fuse, self.engine.id
        self.acknowledged, self.verdicts, self.endings = set(), {}, {}
        for _ in range(PARALLEL):
            self.step()

    def keys(self):
        return {
            "parameters": {"x": list(range(TRIALS))},
            "sampler": "random",
            "pruner": {"name": "asha", "reduction_factor": 2, "pause": self.pause},
            "repeats": {"seed": list(range(self.repeats))},
            "checkpoints": {"keep": 1},
            "retries": 1,
            "max_failed_trials": 99,
            "parallel": PARALLEL,
            "seed": 1,
        }

    @contextlib.contextmanager
    def mortal(self):
        try:
            yield
        except Death:
            self.restart()

    @rule()
    def restart(self):
        self.engine.restart()

    @rule(after=st.integers(0, 5))
    def doom(self, after):
        self.fuse.left = after

    @rule()
    def step(self):
        with self.mortal():
            self.engine.control.step()
        if self.engine.control.finished:
            self.restart()

    @rule(commit=st.booleans())
    def read_logs(self, commit):
        """What is only staged is stored by the next commit, whoever makes it."""
        with self.mortal():
            for live in self.engine.ledger.live.values():
                self.engine.intake.read(live)
            if commit:
                self.engine.ledger.commit()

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
            answer = self.engine.intake.take(Batch(attempt.trial, attempt.number, records))
            self.engine.ledger.commit()
            if answer is not None:
                self.acknowledged |= {(attempt.trial, attempt.number, *r[:2]) for r in records}
                if answer.verdict != "continue" or attempt.job in self.verdicts:
                    assert self.verdicts.setdefault(attempt.job, answer.verdict) == answer.verdict

    @precondition(lambda self: self.backend.running())
    @rule(which=which, how=st.sampled_from([0, 0, 1, Cause.PREEMPTED, Cause.LOST]))
    def end_job(self, which, how):
        running = self.backend.running()
        reason, code = (Reason(how, ""), -15) if isinstance(how, Cause) else (None, how)
        self.backend.end(running[which % len(running)], code, reason)
        self.step()

    @rule(number=st.integers(0, TRIALS - 1))
    def stop_trial(self, number):
        self.engine.requests.stop_trials |= {number}

    @rule()
    def press_ctrl_c(self):
        self.engine.requests.leave = Leave.INTERRUPT

    def stored(self):
        with self.engine.store.snapshot() as snapshot:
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
            self.engine.store.close()
            shutil.rmtree(self.root)


class PausingEngine(Engine):
    pause, repeats = True, 2


class Keeping(RuleBasedStateMachine):
    """A study with `checkpoints.keep` meets budgets, more seeds, moves, copies and deaths."""

    @initialize(
        where=st.sampled_from([None, "runs", "../runs", "ABSOLUTE"]),
        pruner=st.sampled_from([None, {"name": "asha", "pause": True, "max_step": 2}]),
        seeds=st.integers(1, 2),
    )
    def create(self, where, pruner, seeds):
        self.root, self.places = Path(tempfile.mkdtemp()), 0
        (self.root / "0").mkdir()
        self.engine = StandInEngine(
            self.root / "0",
            parameters={"x": list(range(7))},
            command="true {{args}}",
            sampler="random",
            seed=seeds,
            pruner=pruner,
            repeats={"seed": list(range(seeds))},
            checkpoints={
                "keep": 1,
                "dir": where and where.replace("ABSOLUTE", f"{self.root}/runs"),
            },
            resources={"gpus": 1},
            parallel=PARALLEL,
        )
        self.engine.backend.before_discard = self.check_removal
        self.originals, self.given_up = {}, set()
        self.train(5)

    def script(self, params, folder):
        def score(params, step):
            return params["x"] + random.Random(str(params)).random()

        return resuming(2, score)(params, folder)

    @rule(turns=st.integers(1, 8))
    def train(self, turns):
        try:
            if self.engine.ledger.record.state is StudyState.RUNNING:
                self.engine.run(self.script, turns)
        except Death:
            self.engine.restart()

    @rule(after=st.integers(0, 25))
    def doom(self, after):
        self.engine.fuse.left = after
        self.train(4)

    @rule(budget=st.sampled_from(BUDGETS))
    def run_with_a_budget(self, budget):
        self.run_again(**{**BUDGETS[0], **budget})
        self.train(6)

    @precondition(lambda self: len(self.engine.keys["repeats"]["seed"]) < 4)
    @rule()
    def add_a_seed(self):
        seeds = self.engine.keys["repeats"]["seed"]
        self.run_again(repeats={"seed": [*seeds, len(seeds)]})

    @rule(copy=st.booleans())
    def move(self, copy):
        engine, self.places = self.engine, self.places + 1
        engine.fuse.left = None
        if not engine.control.finished:
            engine.requests.leave = Leave.INTERRUPT
            engine.run(self.script)
        engine.store.close()
        if copy:
            folders = (trial.checkpoint_dir for trial in engine.ledger.trials.values())
            self.originals |= {f: saved_step(f) for f in folders if f and os.path.isdir(f)}
        (shutil.copytree if copy else os.rename)(engine.folder, self.root / str(self.places))
        engine.enter(self.root / str(self.places))
        self.run_again()

    def run_again(self, **keys):
        # A study that ran all its trials has given up its paused ones for good.
        if self.engine.study.reason and self.engine.study.reason.code not in RAN_OUT:
            self.given_up = {t.number for t in self.engine.trials if not t.checkpoint_dir}
        self.engine.run_again(**keys)

    def check_removal(self, folders):
        ledger = self.engine.ledger
        results = ledger.results()
        best = ranking.ranked(ledger.study.objectives, results)[0]
        for trial in (t for t in ledger.trials.values() if t.checkpoint_dir in folders):
            result = results[trial.point]
            assert best.complete and result.point != best.point
            assert all(one.state in ("succeeded", "pruned") for one in result.trials)
            assert not ranking.within_noise(best, result)
            # A paused trial goes on if any point is left, or a budget ended the study.
            if ledger.attempts[trial.number][-1].paused_at and trial.state == "pruned":
                assert len(ledger.points) == 7

    @invariant()
    def nothing_that_is_needed_is_gone(self):
        assert {folder: saved_step(folder) for folder in self.originals} == self.originals
        study, trials = self.engine.study, self.engine.trials
        ran_out = study.reason is not None and study.reason.code in RAN_OUT
        for trial in (
            trial for trial in trials if trial.last_step and trial.number not in self.given_up
        ):
            was_paused = trial.attempts[-1].reason and trial.attempts[-1].reason.code == "paused"
            if trial.state in ("paused", "pending", "running", "stopped") or (
                ran_out and was_paused
            ):
                assert saved_step(trial.checkpoint_dir), trial
        if study.best is not None:
            assert saved_step(study.best.checkpoint_dir)

    def teardown(self):
        if hasattr(self, "engine"):
            self.engine.store.close()
            shutil.rmtree(self.root)


def saved_step(folder):
    file = Path(folder, "step")
    return file.read_text() if folder and file.exists() else None


TestEngine, TestPausingEngine = Engine.TestCase, PausingEngine.TestCase
TestEngine.settings = settings(max_examples=20, stateful_step_count=50)
TestPausingEngine.settings = TestEngine.settings
TestKeeping = Keeping.TestCase
TestKeeping.settings = settings(max_examples=20, stateful_step_count=12)
