"""Compares a stored attempt with its job, and says what to do about the difference."""

from dataclasses import dataclass

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Attempt, AttemptState

# A script may call should_stop() for the first time just after the report that pruned it.
_MOMENT_TO_COOPERATE = 0.5
# Once the whole stop_grace is spent, this only gives a launcher time to clean up after SIGTERM.
_LAST_GRACE = 2.0


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Terminate:
    grace: float


@dataclass(frozen=True)
class Finish:
    status: JobStatus


@dataclass(frozen=True)
class Abandon:
    """The job has vanished. Make sure that nothing of it is left, then finish the attempt."""


Action = Start | Terminate | Finish | Abandon | None


@dataclass(frozen=True)
class StopPolicy:
    """What decides how long a job that is to stop may take."""

    grace: float
    hears_verdict: bool = False
    cooperates: bool = False
    reached_end: bool = False
    hurry: bool = False
    """The user has asked to stop, or its time is up, so nothing is waited for."""
    saving: bool = False
    """It is writing a checkpoint, or may be, and a signal would cut that short."""


def next_action(attempt: Attempt, job: JobStatus | None, policy: StopPolicy, now: float) -> Action:
    stop = attempt.stop
    if job is None:
        return Start() if attempt.state is AttemptState.PLANNED and stop is None else Abandon()
    if job.phase is Phase.ENDED:
        return Finish(job)
    # One that is queued before it even exists could wait long, and a stop keeps it from starting.
    is_queued = job.reason is not None and job.reason.code is Cause.QUEUED
    if stop is None or (job.phase is Phase.UNKNOWN and not is_queued):
        return None
    if job.phase is not Phase.RUNNING:
        return Terminate(policy.grace)
    if stop.step is None or policy.hurry:
        return Terminate(policy.grace)
    if policy.reached_end or policy.saving:
        return None
    if not policy.hears_verdict:
        return Terminate(policy.grace)
    waited = now - stop.time
    if policy.cooperates:
        return Terminate(min(policy.grace, _LAST_GRACE)) if waited >= policy.grace else None
    return Terminate(policy.grace) if waited >= min(policy.grace, _MOMENT_TO_COOPERATE) else None
