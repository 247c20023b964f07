"""Derives a job's status from its object, its Pods and their events.

A trial is judged by its training containers, not by the job's conditions: those wait for sidecars,
say Running through a crash loop, and give one reason for every failure.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.kubernetes import diagnosis, disruptions, late_nodes, workloads
from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle
from hpt_orchestrator.backends.kubernetes.history import History
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.pods import Pod, seconds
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
# Not any "deadline": "context deadline exceeded" is how a controller says that a call timed out.
_PAST_DEADLINE = re.compile(r"(?i:(specified|active) ?deadline)|^DeadlineExceeded$")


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
    history: History,
    workload: Manifest | None = None,
) -> Assessment:
    place = ", ".join(sorted({pod.node for pod in pods if pod.node}))
    training = pods
    if outlook.submits:
        training = [pod for pod in pods if pod.role == outlook.deciding_role]
        pods = [p for p in pods if p.role != outlook.spare_role or not (training or p.disruption)]
        outlook = replace(outlook, pods=2) if training else outlook
    if spared := disruptions.spared(outlook, pods):
        training = pods = [pod for pod in pods if pod not in spared]
    starts = [pod.start_time for pod in training if pod.start_time]
    # A trial trains only when all the replicas that it needs do.
    begun = [pod.replica for pod in training if pod.start_time]
    started = bool(begun) if outlook.submits else outlook.has_enough(begun)
    start_time = max(starts) if started else None
    now = JobStatus(Phase.RUNNING if started else Phase.WAITING, start_time=start_time, place=place)

    def ended(reason: Reason | None, exit_code: int | None = None, after: float = 0) -> Assessment:
        endings = [seconds(pod.ending.get("finishedAt")) for pod in pods if pod.ending]
        end_time = max(filter(None, endings), default=None) if exit_code is not None else None
        since = max(starts, default=None) if exit_code is not None else start_time
        return Assessment(
            now, JobStatus(Phase.ENDED, reason, exit_code, since, end_time, place), after
        )

    def after_crash(pod: Pod, times: int, after: float) -> Assessment:
        exit_code = (pod.last_ending or {}).get("exitCode") or 1
        return ended(diagnosis.crash(pod, times), exit_code, after)

    done = [pod for pod in pods if pod.ended_by_itself and pod.exited_with_0]
    deciding = sum(pod.role == outlook.deciding_role for pod in done)
    if deciding >= outlook.successes_needed and not outlook.submits:
        return ended(None, 0)
    if outlook.exit_code is not None or outlook.stopped:
        return ended(STOPPED if outlook.stopped else None, outlook.exit_code)
    if deleted:
        return ended(_DELETED)
    if outlook.suspended:
        ran = history.started or bool(starts) or workloads.was_preempted(workload)
        return _suspended(settings, replace(history, started=ran), workload)
    if outlook.failure and _PAST_DEADLINE.search(outlook.failure):
        return ended(
            Reason(Cause.TIMEOUT, f"{outlook.failure.rstrip('.')}. Raise activeDeadlineSeconds.")
        )
    if taken_away := disruptions.reason(outlook, pods, history):
        return ended(taken_away, after=SETTLE_SECONDS)

    taken = [pod for pod in pods if pod.taken]
    crashed = sorted((pod for pod in pods if pod.crashes and not pod.taken), key=_blame)
    crashes = sum(pod.crashes for pod in crashed)
    looping = [pod for pod in taken if pod.restarts] if outlook.failure else []
    if (crashed or looping) and (crashes > outlook.crashes_allowed or outlook.failure):
        first = (crashed or looping)[0]
        if spared:  # An elastic job that could not get over the loss.
            return ended(disruptions.eviction(spared[-1]), after=SETTLE_SECONDS)
        if late := late_nodes.reason(outlook, first, pods, events, history):
            return _late(late, place)
        # Replicas that each crash once have not looped.
        times = crashes if outlook.pods == 1 and crashed else first.crashes
        # The signal that removed a Pod is not how its script had been ending.
        first = first.intact if first.intact.last_ending else first
        return after_crash(first, times, SETTLE_SECONDS * (outlook.pods > 1))
    early = late_nodes.failed_to_start(outlook, pods)
    if early and (late := late_nodes.reason(outlook, early, pods, events, history)):
        return _late(late, place)

    obstacle = _obstacle(settings, outlook, [pod for pod in pods if not pod.gone], events)
    if any(pod.gated for pod in pods):  # Kueue queues its Pods, and not the job.
        obstacle = workloads.obstacle(workload) or obstacle
    if outlook.succeeded:
        return ended(None, 0, SETTLE_SECONDS)
    if outlook.failure is not None:
        said = Reason(Cause.LAUNCH_REJECTED, f"Its controller gave up: {outlook.failure}")
        return ended(obstacle.reason if obstacle else said, after=SETTLE_SECONDS)
    if obstacle is None and _is_unconcluded(outlook, pods):
        if crashed:
            return after_crash(crashed[0], 1, settings.patience)
        message = (
            f"Its {settings.kind} seems to have ended, but {outlook.awaited}. "
            "Correct kubernetes.succeeded or kubernetes.failed."
        )
        return ended(Reason(Cause.LAUNCH_REJECTED, message), after=settings.patience)
    if obstacle is None or (started and outlook.least_pods):
        return Assessment(replace(now, restarts=max((pod.restarts for pod in crashed), default=0)))
    return _waiting(settings, history, obstacle, place)


def _is_unconcluded(outlook: Outlook, pods: Sequence[Pod]) -> bool:
    """With a misspelt condition, a job whose work is over would be waited for without end."""
    leaders = [pod for pod in pods if pod.replica == outlook.leader]
    is_idle = bool(leaders) and not any(pod.active and not pod.taken for pod in pods)
    return outlook.awaited is not None and (is_idle or outlook.seems_ended)


def _late(reason: Reason, place: str) -> Assessment:
    """It has no start time, since it never trained."""
    waiting = JobStatus(Phase.WAITING, place=place)
    return Assessment(waiting, JobStatus(Phase.ENDED, reason, place=place), SETTLE_SECONDS)


def _suspended(
    settings: KubernetesSettings, history: History, workload: Manifest | None
) -> Assessment:
    obstacle, said = workloads.obstacle(workload), workloads.says(workload)
    # A wait is told once, so Kueue gets a moment to say what it is for.
    quiet = 0.0 if history.started or said or obstacle else QUIET_SECONDS
    if obstacle is None:
        reason = _REQUEUED if history.started else _QUEUED
        message = f"{reason.message} Kueue says: {said}." if said else reason.message
        obstacle = Obstacle(Reason(reason.code, message), clears=True)
    elif history.started or history.resumes:
        # It was admitted once, so the queue has been changed since, and may be changed back.
        obstacle = replace(obstacle, clears=True)
    return replace(_waiting(settings, history, obstacle, ""), quiet=quiet)


def _waiting(
    settings: KubernetesSettings, history: History, obstacle: Obstacle, place: str
) -> Assessment:
    reason = obstacle.reason
    waiting = JobStatus(Phase.WAITING, reason, place=place)
    failed = JobStatus(Phase.ENDED, reason, place=place)
    if obstacle.hopeless:
        return Assessment(waiting, failed, SETTLE_SECONDS)
    if not obstacle.clears:
        return Assessment(waiting, failed, settings.patience, quiet=QUIET_SECONDS)
    # Preemption is no failure, however long the wait after it.
    if settings.queue_timeout is None or history.started or history.resumes:
        return Assessment(waiting)
    message = f"It did not start within kubernetes.queue_timeout. {reason.message}"
    left = max(settings.queue_timeout - history.late_seconds, 0)
    return Assessment(waiting, JobStatus(Phase.ENDED, Reason(reason.code, message)), left)


def _end_time(pod: Pod) -> float:
    return seconds((pod.last_ending or {}).get("finishedAt")) or 0.0


def _blame(pod: Pod) -> tuple[bool, float]:
    """Order crashed Pods so that the one that brought the others down comes first."""
    return (pod.last_ending or {}).get("reason") != "OOMKilled", _end_time(pod)


def _obstacle(
    settings: KubernetesSettings, outlook: Outlook, pods: Sequence[Pod], events: Sequence[Manifest]
) -> Obstacle | None:
    stuck = [diagnosis.stuck_pod(p, events, outlook.waiter) for p in pods if p.start_time is None]
    if outlook.awaited and pods and not any(pod.active for pod in pods):
        stuck.append(diagnosis.refused_pods(events))  # Those of its next stage.
    elif len(pods) < outlook.pods:
        stuck.append(diagnosis.missing_pods(settings.kind, outlook.noticed or bool(pods), events))
    return diagnosis.worst(stuck)
