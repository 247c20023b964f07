"""Finished studies written straight to a store, with made-up results and no training."""

import time
from dataclasses import replace

from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.records import (
    Attempt,
    AttemptState,
    Code,
    Launch,
    Placement,
    Point,
    Report,
    StudyState,
    Summary,
    Trial,
    TrialState,
)
from hpt_orchestrator.store.store import Changes

SECRET = "s3cret-in-env"


class MadeUp:
    def __init__(self, study, parallel=2, **record):
        self.study = study
        start = time.time() - 30 * 24 * 3600
        self.record = replace(new_record(study), parallel=parallel, create_time=start, **record)
        self.changes = Changes(release=True)
        self._free_at = [start] * parallel

    def add(self, params, values=(), steps=1, state="succeeded", cause=None, repeat=0):
        """Add a trial that had one attempt, and return its number."""
        changes, number = self.changes, len(self.changes.trials)
        if not repeat:
            changes.points[len(changes.points)] = Point(len(changes.points), params)
        slot = self._free_at.index(min(self._free_at))
        created = self._free_at[slot] + 1
        start = created + 2 + number % 7
        end = self._free_at[slot] = start + 10 + 2 * steps
        names = [objective.metric for objective in self.study.objectives]
        metrics = dict(zip(names, values, strict=False))
        summary = Summary(next(iter(values), None), steps, steps, steps, metrics, tuple(values[1:]))
        reason = cause and Reason(cause, f"It printed: {SECRET} {number}", f"log of {SECRET}")
        folder = f"/runs/{SECRET}/{number}"
        point = len(changes.points) - 1
        trial = Trial(number, point, params, folder, TrialState(state), reason, summary)
        changes.trials[number] = replace(trial, end_time=end, repeat=repeat)
        launch = Launch(("python", "train.py"), "python train.py", {"KEY": SECRET}, "/code")
        attempt = Attempt(
            number, 1, f"job-{number}", "local", launch, Placement(0), Code(), created
        )
        changes.attempts[number, 1] = replace(
            attempt, state=AttemptState.ENDED, start_time=start, end_time=end, reason=reason
        )
        return number

    def rest(self, seconds):
        self._free_at = [max(self._free_at) + seconds] * len(self._free_at)

    def ran_on_gpu(self, number, use, share=1.0):
        placement, attempts = Placement(0, ("0",), share), self.changes.attempts
        attempts[number, 1] = replace(
            attempts[number, 1], placement=placement, place="GPU 0", gpu=use
        )

    def exclude(self, *numbers):
        for number in numbers:
            self.changes.trials[number] = replace(self.changes.trials[number], excluded=True)

    def report(self, trial, name, curve, attempt=1, hidden=False, writer="w"):
        """`curve` is pairs of step and value."""
        attempts, reports = self.changes.attempts, self.changes.reports
        attempts.setdefault((trial, attempt), replace(attempts[trial, 1], number=attempt))
        for step, value in curve:
            reports.append(
                Report(trial, attempt, writer, len(reports), name, step, value, 0, hidden)
            )

    def write(self, store, state="succeeded"):
        """Return the study's id."""
        ended = replace(self.record, state=StudyState(state), end_time=max(self._free_at))
        self.changes.study = ended
        with store.snapshot() as snapshot:
            has_namesakes = bool(snapshot.namesakes(self.record.name))
        lease = store.create(self.record, this_process(), "", has_namesakes=has_namesakes)
        store.commit(lease, self.changes)
        return lease.study_id
