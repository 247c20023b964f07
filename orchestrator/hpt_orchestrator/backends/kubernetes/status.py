"""Derives a job's status from its object, its Pods and their events.

A trial is judged by its training containers, not by the job's conditions: those wait for sidecars,
say Running through a crash loop, and give one reason for every failure.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.kubernetes import diagnosis
from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.pods import DELETED, Pod, seconds
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.model.reasons import Cause, Reason

# Jobs and Pods come by separate watches. A Pod that goes may be the first sign of a job that was
# suspended, deleted or given up on, so that sign is not trusted at once.
SETTLE_SECONDS = 1.5
# Every job starts with no Pods and no status, which is not worth reporting.
QUIET_SECONDS = 3.0

STOPPED = Reason(Cause.STOPPED, "Its job was stopped.")
_DELETED = Reason(Cause.STOPPED, "Its job was deleted from the cluster.")
_QUEUED = Reason(Cause.QUEUED, "Its job is suspended, waiting in a queue for admission.")
_REQUEUED = Reason(
    Cause.PREEMPTED, "Its job was suspended, and starts again when it is readmitted."
)


@dataclass(frozen=True)
class Assessment:
    now: JobStatus
    """The status to report for now. It is never ENDED."""
    end: JobStatus | None = None
    """How the job has ended, if this stays so for `after` seconds."""
    after: float = 0.0
    quiet: float = 0.0
    """How many seconds to wait before reporting the reason in `now`."""


def assess(
    settings: KubernetesSettings,
    outlook: Outlook,
    deleted: bool,
    pods: Sequence[Pod],
    events: Sequence[Manifest],
) -> Assessment:
    place = ", ".join(sorted({pod.node for pod in pods if pod.node}))
    training = pods
    if outlook.submits:
        training = [pod for pod in pods if pod.role == outlook.deciding_role]
        pods = [p for p in pods if p.role != outlook.spare_role or not (training or p.disruption)]
        outlook = replace(outlook, pods=2) if training else outlook
    starts = [pod.start_time for pod in training if pod.start_time]
    # A trial trains only when all its replicas do.
    started = len(starts) >= (1 if outlook.submits else outlook.pods)
    start_time = max(starts) if started else None
    now = JobStatus(Phase.RUNNING if started else Phase.WAITING, start_time=start_time, place=place)

    def ended(reason: Reason | None, exit_code: int | None = None, after: float = 0) -> Assessment:
        endings = [seconds(pod.ending.get("finishedAt")) for pod in pods if pod.ending]
        end_time = max(filter(None, endings), default=None) if exit_code is not None else None
        begun = max(starts, default=None) if exit_code is not None else start_time
        return Assessment(
            now, JobStatus(Phase.ENDED, reason, exit_code, begun, end_time, place), after
        )

    done = [p for p in pods if p.ended_by_itself and p.ending and p.ending["exitCode"] == 0]
    deciding = sum(pod.role == outlook.deciding_role for pod in done)
    if deciding >= outlook.successes_needed and not outlook.submits:
        return ended(None, 0)
    if outlook.exit_code is not None or outlook.stopped:
        return ended(STOPPED if outlook.stopped else None, outlook.exit_code)
    if deleted:
        return ended(_DELETED)
    if outlook.suspended:
        return Assessment(
            JobStatus(Phase.WAITING, _REQUEUED if starts else _QUEUED), *_timeout(settings, _QUEUED)
        )

    taken = [pod for pod in pods if pod.disruption and not pod.ended_by_itself]
    crashed = sorted((pod for pod in pods if pod.crashes and pod not in taken), key=_blame)
    crashes = sum(pod.crashes for pod in crashed)
    if outlook.failure and "deadline" in outlook.failure.lower():
        return ended(
            Reason(Cause.TIMEOUT, f"{outlook.failure.rstrip('.')}. Raise activeDeadlineSeconds.")
        )
    if evicted := [pod for pod in taken if not _was_cleaned_up(pod, crashed, outlook)]:
        return ended(_eviction(evicted[0]), after=SETTLE_SECONDS)
    looping = [pod for pod in taken if pod.restarts] if outlook.failure else []
    if (crashed or looping) and (crashes > outlook.crashes_allowed or outlook.failure):
        first = (crashed or looping)[0]
        # Replicas that each crash once have not looped.
        times = crashes if outlook.pods == 1 and crashed else first.crashes
        exit_code = (first.last_ending or {}).get("exitCode", 1)
        return ended(diagnosis.crash(first, times), exit_code, SETTLE_SECONDS * (outlook.pods > 1))

    obstacle = _obstacle(settings, outlook, [pod for pod in pods if not pod.gone], events)
    if outlook.succeeded:
        return ended(None, 0, SETTLE_SECONDS)
    if outlook.failure is not None:
        said = Reason(Cause.LAUNCH_REJECTED, f"Its controller gave up: {outlook.failure}")
        return ended(obstacle.reason if obstacle else said, after=SETTLE_SECONDS)
    if obstacle is None:
        return Assessment(now)
    waiting = JobStatus(Phase.WAITING, obstacle.reason, place=place)
    failed = JobStatus(Phase.ENDED, obstacle.reason, place=place)
    if obstacle.hopeless:
        return Assessment(waiting, failed, SETTLE_SECONDS)
    if obstacle.clears:
        return Assessment(waiting, *_timeout(settings, obstacle.reason))
    return Assessment(waiting, failed, settings.patience, quiet=QUIET_SECONDS)


def _timeout(settings: KubernetesSettings, reason: Reason) -> tuple[JobStatus | None, float]:
    if settings.queue_timeout is None:
        return None, 0.0
    message = f"It did not start within kubernetes.queue_timeout. {reason.message}"
    return JobStatus(Phase.ENDED, Reason(reason.code, message)), settings.queue_timeout


def _end_time(pod: Pod) -> float:
    return seconds((pod.last_ending or {}).get("finishedAt")) or 0.0


def _blame(pod: Pod) -> tuple[bool, float]:
    """Order crashed Pods so that the one that brought the others down comes first."""
    return (pod.last_ending or {}).get("reason") != "OOMKilled", _end_time(pod)


def _was_cleaned_up(pod: Pod, crashed: Sequence[Pod], outlook: Outlook) -> bool:
    """Tell a controller's clean-up after the job ended from a disruption of the Pod.

    Either way one Pod is deleted and another crashes. What counts is which came first.
    """
    if pod.disruption != DELETED:
        return False
    if outlook.succeeded or (outlook.failure is not None and (pod.restarts or outlook.submits)):
        return True
    if outlook.failure is not None and pod.start_time is None:
        return True
    return any(other.seen_ending < pod.seen_going for other in crashed)


def _eviction(pod: Pod) -> Reason:
    said = str(pod.disruption).rstrip(". ")
    if re.search(r"exceed(s|ed) (the |its )?(local ephemeral|total limit|limit)", said):
        # A retry would exceed the same limit.
        return Reason(
            Cause.LAUNCH_REJECTED, f"Its {pod.replica} was evicted: {said}. Raise that limit."
        )
    return Reason(Cause.PREEMPTED, f"Its {pod.replica} was taken away: {said}.")


def _obstacle(
    settings: KubernetesSettings, outlook: Outlook, pods: Sequence[Pod], events: Sequence[Manifest]
) -> Obstacle | None:
    stuck = [diagnosis.stuck_pod(pod, events) for pod in pods if pod.start_time is None]
    if len(pods) < outlook.pods:
        stuck.append(diagnosis.missing_pods(settings.kind, outlook.noticed or bool(pods), events))
    return min(filter(None, stuck), key=lambda one: (not one.hopeless, one.clears), default=None)
