"""Ends a study's jobs with no write to the store, for when that is full, down or gone."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from hpt_orchestrator.backends.interface import Job, JobStatus, Phase
from hpt_orchestrator.engine import reserve
from hpt_orchestrator.engine.attempts.job_spec import Jobs
from hpt_orchestrator.engine.stop_notes import StopNotes
from hpt_orchestrator.engine.study_loop import Leave, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.errors import UnavailableError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import AttemptState, Event, StudyState, TrialState
from hpt_orchestrator.model.wording import count, listing
from hpt_orchestrator.store.store import Changes

_POLL_SECONDS = 0.05
_SECONDS_TO_LEARN_STATUS = 2.0
_SECONDS_AFTER_GRACE = 15.0


def asks_to_end(requests: Requests) -> bool:
    return requests.stop_study or requests.leave >= Leave.INTERRUPT


def trials_to_stop(ledger: Ledger, requests: Requests) -> frozenset[int]:
    return frozenset(n for n in requests.stop_trials if n in ledger.open or n in ledger.paused)


def stop_as_asked(ledger: Ledger, jobs: Jobs, requests: Requests) -> Iterator[float]:
    """Leave notes of it for the store, and then make room. This yields how long to sleep."""
    notes, asked = StopNotes(jobs.home, ledger.record), trials_to_stop(ledger, requests)
    full = jobs.home.is_full()
    if requests.stop_study:
        notes.add_study()

    def note(job: Job) -> None:
        notes.add_job(job.attempt)
        if job.attempt.trial in asked:
            notes.add_trial(job.attempt.trial)
        if full:
            notes.add_full_disk()

    chosen = sorted(ledger.live.keys() if asks_to_end(requests) else ledger.live.keys() & asked)
    yield from _end_jobs(ledger, jobs, chosen, requests, note)
    for number in asked:
        # A job that had ended by itself keeps its true result.
        live = ledger.live.get(number)
        if live is None or live.attempt.start_time is None:
            notes.add_trial(number)
    if full:
        reserve.release(jobs.home.path)  # Only now, when the jobs can no longer take the room.


def stop_all(ledger: Ledger, jobs: Jobs, requests: Requests) -> Iterator[float]:
    return _end_jobs(ledger, jobs, sorted(ledger.live), requests, lambda job: None)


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
