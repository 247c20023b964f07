"""Tells whether a job ended because a Pod was taken from it, which is no fault of the trial's.

Controllers do not make that distinction: to them such a Pod has failed, or even succeeded.
"""

import math
import re
from collections.abc import Sequence

from hpt_orchestrator.backends.kubernetes.history import History
from hpt_orchestrator.backends.kubernetes.kinds.outlook import BY_CONDITION, Outlook
from hpt_orchestrator.backends.kubernetes.pods import DELETED, Pod
from hpt_orchestrator.model.reasons import Cause, Reason

# How Kubeflow's operators say that a Pod has failed. They then leave that Pod in place.
_FAILED_REPLICA = "replica(s) failed"
_BLAMES_PODS = re.compile(
    r"replica\(s\) failed|backoff ?limit|job failures|failed job|number of restarts|has failed",
    re.I,
)
_READMITTED = Reason(
    Cause.PREEMPTED, "Its job was readmitted before its old Pods had gone, and ended with them."
)
_VANISHED = Reason(Cause.PREEMPTED, "One of its Pods was taken away while hpt was not watching.")


def reason(outlook: Outlook, pods: Sequence[Pod], history: History) -> Reason | None:
    taken = [pod for pod in pods if pod.taken]
    if evicted := [pod for pod in taken if not _was_cleaned_up(pod, pods, outlook)]:
        return eviction(evicted[0])
    if outlook.succeeded:
        return _false_success(outlook, pods, history)
    failed = any(not pod.taken and not pod.active and not pod.exited_with_0 for pod in pods)
    if _FAILED_REPLICA in (outlook.failure or "") and not failed:
        if any(pod.crashes and not pod.taken for pod in pods):
            return None
        return _READMITTED if history.dismissed else _VANISHED
    return None


def spared(outlook: Outlook, pods: Sequence[Pod]) -> list[Pod]:
    """Return the Pods that an elastic job has lost, if it can go on without them."""
    if outlook.least_pods is None or outlook.failure is not None or outlook.succeeded:
        return []
    lost = [
        pod
        for pod in pods
        if pod.taken and pod.replica != outlook.host and eviction(pod).code is Cause.PREEMPTED
    ]
    left = [pod.replica for pod in pods if pod.start_time and not pod.taken]
    return lost if outlook.has_enough(left) else []


def eviction(pod: Pod) -> Reason:
    said = str(pod.disruption).rstrip(". ")
    if re.search(r"exceed(s|ed) (the |its )?(local ephemeral|total limit|limit)", said):
        # A retry would exceed the same limit.
        return Reason(
            Cause.LAUNCH_REJECTED, f"Its {pod.replica} was evicted: {said}. Raise that limit."
        )
    return Reason(Cause.PREEMPTED, f"Its {pod.replica} was taken away: {said}.")


def _false_success(outlook: Outlook, pods: Sequence[Pod], history: History) -> Reason | None:
    """A script may catch SIGTERM and exit 0, and the controller then calls its job a success."""
    leader_end = _leader_end(outlook, pods)
    unfinished = leader_end == math.inf or outlook.successes_needed != BY_CONDITION
    for pod in (*pods, *(history.dismissed if unfinished else ())):
        if not (pod.taken and pod.exited_with_0 and pod.role == outlook.deciding_role):
            continue
        # Where the controller decides, it may be done before this Pod, and then remove it.
        done_before = leader_end < pod.seen_going or history.seen_success < pod.seen_ending
        if not (outlook.successes_needed == BY_CONDITION and done_before):
            return eviction(pod) if pod in pods else _READMITTED
    return None


def _leader_end(outlook: Outlook, pods: Sequence[Pod]) -> float:
    """Return when the leading Pod was seen to succeed by itself."""
    leaders = (pod for pod in pods if pod.replica == outlook.leader)
    ends = (pod.seen_ending for pod in leaders if pod.ended_by_itself and pod.exited_with_0)
    return min(ends, default=math.inf)


def _was_cleaned_up(pod: Pod, pods: Sequence[Pod], outlook: Outlook) -> bool:
    """Tell a controller's clean-up after the job ended from a disruption of the Pod.

    Either way one Pod is deleted and another crashes. What counts is which came first.
    """
    if pod.disruption != DELETED:
        return False
    if outlook.succeeded:
        return True
    others = [other for other in pods if not other.taken]
    by_condition = outlook.successes_needed == BY_CONDITION
    if outlook.failure is not None:
        if pod.restarts or outlook.submits or pod.start_time is None:
            return True
        if any(other.failed_init and not other.active for other in others):
            return True
        if by_condition and not _BLAMES_PODS.search(outlook.failure):
            return True
    # Its operator may delete the rest first, and write that it has succeeded later.
    elif by_condition and _leader_end(outlook, pods) < pod.seen_going:
        return True
    return any(other.crashes and other.seen_ending < pod.seen_going for other in others)
