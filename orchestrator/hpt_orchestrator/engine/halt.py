"""Ends a study's jobs with no write to the store, for when that is full, down or gone."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from hpt_orchestrator.backends.interface import Job, JobStatus, Phase
from hpt_orchestrator.engine import reserve
from hpt_orchestrator.engine.attempts.job_spec import Jobs
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.stop_notes import StopNotes
from hpt_orchestrator.engine.study_loop import Leave, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.errors import DiskFullError, UnavailableError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import AttemptState, Event, StudyState, TrialState
from hpt_orchestrator.model.wording import count, listing
from hpt_orchestrator.store.store import Changes

_POLL_SECONDS = 0.05
_SECONDS_TO_LEARN_STATUS = 2.0
_SECONDS_AFTER_GRACE = 30.0
_SECONDS_TO_STORE = 2.0


def asks_to_end(requests: Requests) -> bool:
    return requests.stop_study or requests.leave >= Leave.INTERRUPT


class Halts:
    """Which of a user's requests to stop have been met in this way."""

    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        self._study = False
        self._store_by = math.inf
        self.trials: frozenset[int] = frozenset()

    @property
    def end_the_run(self) -> bool:
        return self._study or (self._requests.leave is Leave.ONCE_STOPPED and bool(self.trials))

    @property
    def is_overdue(self) -> bool:
        """Whether the store has had its chance, so that nobody is to wait for it any longer."""
        return time.monotonic() > self._store_by

    def is_due(self, ledger: Ledger | None) -> bool:
        requests = self._requests
        if asks_to_end(requests):
            return not self._study
        asked = requests.stop_trials if ledger is None else requests.trials_to_stop(ledger)
        return not asked <= self.trials

    def raise_if_no_room(self, ledger: Ledger, home: Home) -> None:
        """Even if the store takes a stop, a job's keeper needs room to say that it has ended."""
        if (self.is_due(ledger) or (self.end_the_run and self.is_overdue)) and home.is_full():
            raise DiskFullError(f"The disk of {home.path} is full.")

    def carry_out(self, ledger: Ledger, jobs: Jobs) -> Iterator[float]:
        """End the jobs, leave notes for the store, and make room. This yields how long to sleep."""
        asked = replace(self._requests)  # What is asked from now on gets a round of its own.
        notes, trials = StopNotes(jobs.home, ledger.record), asked.trials_to_stop(ledger)
        full = jobs.home.is_full()
        if asked.stop_study:
            notes.add_study()
        for number in trials:
            # One whose job has ended by itself gets no note, and keeps its true result.
            if (live := ledger.live.get(number)) is None or live.attempt.start_time is None:
                notes.add_trial(number)

        def note(job: Job) -> None:
            if job.attempt.trial in trials:
                notes.add_trial(job.attempt.trial)
            notes.add_job(job.attempt)
            if full:
                notes.add_full_disk()

        chosen = sorted(ledger.live.keys() if asks_to_end(asked) else ledger.live.keys() & trials)
        yield from _end_jobs(ledger, jobs, chosen, self._requests, note)
        if jobs.home.is_full():
            reserve.release(jobs.home.path)  # Only now, when the jobs can no longer take the room.
        self._store_by = time.monotonic() + _SECONDS_TO_STORE
        self._study, self.trials = asks_to_end(asked), asked.stop_trials


def stop_all(ledger: Ledger, jobs: Jobs, requests: Requests) -> Iterator[float]:
    """End every job of a study that has lost its files."""
    yield from _end_jobs(ledger, jobs, sorted(ledger.live), requests, lambda job: None)
    for number, live in ledger.live.items():
        job = jobs.job(ledger.trials[number], live.attempt)
        # A back end that knows a job only by its files now says that there is none.
        if live.attempt.state is AttemptState.LAUNCHED and jobs.backend.status(job) is None:
            with contextlib.suppress(UnavailableError):
                jobs.backend.stop(job, ledger.study.stop_grace)


def fail(ledger: Ledger, reason: Reason) -> Changes:
    """Return what ends a study whose jobs `stop_all` has ended. Resuming runs them again."""
    now, changes = time.time(), Changes(release=True)
    cut_short = Reason(Cause.STUDY_ENDED, "Its study lost its folder.")
    for number, live in ledger.live.items():
        changes.attempts[number, live.attempt.number] = replace(
            live.attempt, state=AttemptState.ENDED, end_time=now, reason=cut_short
        )
    for number in ledger.open | ledger.paused:
        changes.trials[number] = replace(
            ledger.trials[number], state=TrialState.STOPPED, reason=cut_short, end_time=now
        )
    changes.study = replace(ledger.record, state=StudyState.FAILED, reason=reason, end_time=now)
    lost = (
        f"The study's folder was lost after {count(len(ledger.trials), 'trial')}, with the logs "
        "and checkpoints that were in it."
    )
    changes.events = [Event(now, "warning", lost)] if ledger.trials else []
    return changes


def _may_run(status: JobStatus | None) -> bool:
    if status is not None and status.phase is Phase.UNKNOWN:
        # It waits for room: to start, or to write how it ended.
        return status.reason is None or status.reason.code is not Cause.UNSCHEDULABLE
    return status is not None and status.phase is not Phase.ENDED


def _end_jobs(
    ledger: Ledger,
    jobs: Jobs,
    numbers: Sequence[int],
    requests: Requests,
    before_stop: Callable[[Job], None],
) -> Iterator[float]:
    backend = jobs.backend
    left = [jobs.job(ledger.trials[number], ledger.live[number].attempt) for number in numbers]
    backend.adopt(left)
    began, whole_grace = time.monotonic(), ledger.study.stop_grace
    given: dict[str, float] = {}
    while True:
        waited, statuses = time.monotonic() - began, [backend.status(job) for job in left]
        running = [pair for pair in zip(left, statuses, strict=True) if _may_run(pair[1])]
        if not (left := [job for job, _ in running]):
            return
        if waited > whole_grace + _SECONDS_AFTER_GRACE:
            raise UnavailableError(
                f"These jobs may still run: {listing([job.name for job in left])}."
            )
        grace = 0 if requests.leave is Leave.KILL else whole_grace
        for job, status in running:
            unknown = status is not None and status.phase is Phase.UNKNOWN
            if given.get(job.name) == grace or (unknown and waited < _SECONDS_TO_LEARN_STATUS):
                continue
            before_stop(job)
            with contextlib.suppress(UnavailableError):  # The next round tries again.
                backend.stop(job, grace)
                given[job.name] = grace
        yield _POLL_SECONDS
