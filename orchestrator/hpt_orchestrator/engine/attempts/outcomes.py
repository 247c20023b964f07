"""What becomes of a trial when its job has ended, and of a study when its trials have."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hpt import _records
from hpt_orchestrator.backends.interface import JobStatus
from hpt_orchestrator.engine.messages import reasons
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Attempt, Summary, Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count

# A job that is lost this often in a row is probably what takes its machine down.
MOST_LOSSES = 3
_WORTH_A_RETRY = (
    Cause.EXIT_CODE,
    Cause.SIGNAL,
    Cause.OUT_OF_MEMORY,
    Cause.LAUNCH_REJECTED,
    Cause.CRASH_LOOP,
    Cause.STALLED,
    Cause.IMAGE_PULL,
)


@dataclass(frozen=True)
class Outcome:
    state: TrialState
    reason: Reason | None = None
    uses_retry: bool = False
    waits: bool = False
    crowded_out: bool = False


def score(
    study: Study, summary: Summary, counts: Mapping[str, int], attempt: Attempt
) -> Reason | None:
    """Return why a job that exited 0 has no score, or None if it has one."""
    other_ranks = attempt.notes.get(_records.OTHER_RANK, ())
    scores = itertools.chain([summary.value], summary.others, itertools.repeat(None))
    for objective, value in zip(study.objectives, scores, strict=False):
        metric = objective.metric
        if value is None and study.collectors and metric not in other_ranks:
            return reasons.not_collected(study, metric, counts, attempt.notes)
        if value is None and not (counts or other_ranks) and function_file.file_of(study):
            return reasons.nothing_returned(metric)
        if value is None:
            return reasons.metric_missing(metric, counts, other_ranks)
        if not math.isfinite(value):
            return reasons.not_finite(metric, value, summary.last_step)
    return None


def trial_outcome(
    study: Study,
    trial: Trial,
    attempts: Sequence[Attempt],
    job: JobStatus,
    counts: Mapping[str, int],
    log: Callable[[], Sequence[str]],
    reached_end: bool = False,
    only_placeholder: bool = False,
) -> Outcome:
    attempt, reason = attempts[-1], job.reason
    # A script that finished before its pause took effect needs no resuming, unless it was then cut
    # off.
    outran = reached_end and attempt.paused_at is not None and not reason and job.exit_code == 0
    if attempt.stop is not None and not outran:
        if attempt.stop.outcome is not TrialState.FAILED:
            return Outcome(attempt.stop.outcome, attempt.stop.reason)
        reason = attempt.stop.reason
    if reason is None and job.exit_code == 0:
        reason = score(study, trial.summary, counts, attempt)
        if reason is None and only_placeholder:
            reason = Reason(
                Cause.METRIC_MISSING,
                f'Its only value of "{study.objectives[0].metric}" was {trial.summary.value:g} at '
                "step 0, the placeholder that a framework logs before training. Log that metric "
                "during training, or name another as the objective.",
            )
        if reason is None:
            return Outcome(TrialState.SUCCEEDED)
    if reason is not None and reason.code is Cause.STOPPED:
        return Outcome(TrialState.STOPPED, reason)
    if reason is not None and reason.code in (Cause.PREEMPTED, Cause.LATE_NODE):
        return Outcome(TrialState.PENDING, reason)
    if reason is not None and reason.code is Cause.LOST:
        earlier = attempts[-MOST_LOSSES:-1]
        if (
            sum(a.reason is not None and a.reason.code is Cause.LOST for a in earlier)
            < MOST_LOSSES - 1
        ):
            return Outcome(TrialState.PENDING, reason)
    lines = log()
    if reason is None:
        reason = reasons.crash(job.exit_code, lines)
    elif reason.code is Cause.CRASH_LOOP:
        reason = Reason(
            reason.code, f"{reason.message} {reasons.crash(job.exit_code, lines).message}"
        )
    reason = reasons.with_tail(reason, lines)
    crowded_out = job.crowded and attempt.placement.share < 1
    if crowded_out and not reasons.is_out_of_gpu_memory(reason):
        reason = reasons.blamed_on_neighbours(reason, lines)
    if attempt.placement.devices and reasons.is_out_of_gpu_memory(reason):
        reason = reasons.on_known_card(reason, job.crowded, crowded_out)
        if crowded_out:  # Not its own fault yet, so it uses no retry and the sampler hears nothing.
            return Outcome(TrialState.PENDING, reason, crowded_out=True)
    if reason.code in _WORTH_A_RETRY and trial.failures < study.retries:
        return Outcome(TrialState.PENDING, reason, uses_retry=True)
    return Outcome(TrialState.FAILED, reason)


def completion(study: Study, points: int, trials: int) -> Reason:
    if points < study.trials:
        return Reason(
            Cause.SPACE_EXHAUSTED,
            f"The space has only {count(points, 'point')}, fewer than `trials`.",
        )
    return Reason(Cause.COMPLETED, f"It ran {count(trials, 'trial')}.")


def not_promoted(trial: Trial, waits: bool) -> Outcome:
    """Return what becomes of a trial that is still paused when its study ends."""
    said = trial.reason.message if trial.reason else ""
    return Outcome(TrialState.PRUNED, Reason(Cause.PRUNED, said), waits=waits)
