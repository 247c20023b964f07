"""Judges a job in which a node ended before the others had started.

Nodes wait for each other only so long: the operator's init container for about 200 s, and torchrun
for 1 to 15 minutes. A slow image pull or a full cluster is then no fault of the trial's, so it runs
again. A broken script looks the same from outside, so the runs are counted.
"""

import math
from collections.abc import Sequence

from hpt_orchestrator.backends.kubernetes import diagnosis
from hpt_orchestrator.backends.kubernetes.history import History
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.pods import Pod, seconds
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason

MOST_RUNS = 3
MOST_RUNS_AFTER_WAITING = 10
# Pods never start quite together, and a node that ends sooner than this waited for nothing.
_MOMENT_SECONDS = 2.0
# A node that ends later than this is taken to have been waiting.
_WAITING_SECONDS = 30.0


def failed_to_start(outlook: Outlook, pods: Sequence[Pod]) -> Pod | None:
    """Return a Pod whose init container has failed for good."""
    starts = [pod.start_time for pod in pods if pod.start_time]
    for pod in pods:
        name, ending = pod.failed_init or ("", {})
        if not ending or pod.disruption:
            continue
        # One that is restarted may yet succeed, unless it began with the leader already running.
        began = seconds(ending.get("startedAt")) or 0.0
        if not pod.active or (name == outlook.waiter and began > min(starts, default=math.inf)):
            return pod
    return None


def reason(
    outlook: Outlook, early: Pod, pods: Sequence[Pod], events: Sequence[Manifest], history: History
) -> Reason | None:
    """Return `late_node`, or why the trial fails, or None if `early` failed on its own account."""
    init, ending = early.failed_init or (None, early.last_ending or {})
    if ending.get("reason") in ("OOMKilled", "StartError", "ContainerCannotRun"):
        return None
    end = seconds(ending.get("finishedAt")) or math.inf
    lived = end - (seconds(ending.get("startedAt")) or end)
    on_time = [pod for pod in pods if pod.restarts or (pod.start_time or math.inf) <= end]
    if outlook.pods == 1 or outlook.has_enough([pod.replica for pod in on_time]):
        return None
    # As they were before their controller cleared them away.
    others = [pod.intact for pod in pods if pod is not early and pod not in on_time]
    late = [pod for pod in others if not _waits_too(pod, init or outlook.waiter)]
    stuck = [diagnosis.stuck_pod(pod, events) for pod in late]
    if len(pods) < outlook.pods and not history.started:
        stuck.append(diagnosis.refused_pods(events))
    obstacle = diagnosis.worst(stuck)
    gave_up = init is not None and init == outlook.waiter
    if not (gave_up or obstacle or (late and lived >= _MOMENT_SECONDS)):
        return None

    waited = bool(late or obstacle) and (gave_up or lived >= _WAITING_SECONDS)
    most: float = MOST_RUNS
    if obstacle is not None and not obstacle.clears:
        most = 1 if obstacle.hopeless else MOST_RUNS
    elif waited:
        # A job of one Pod would wait for room without limit, too.
        most = MOST_RUNS_AFTER_WAITING if obstacle is None else math.inf
    whom = late[0].replica if late else "every node"
    said = f"Its {early.replica} ended before {whom} had started"
    if gave_up:
        said = f"Its {early.replica} gave up waiting for {whom if late else 'the Master'}"
    runs = history.late_runs + 1
    if runs < most:
        why = obstacle.reason.message if obstacle else "An image may be slow to pull." * bool(late)
        return Reason(Cause.LATE_NODE, f"{said}. {why}".strip())
    if obstacle is not None and not obstacle.clears:
        return obstacle.reason
    if waited:
        advice = "`kubectl get events` may say what holds it up. Pull a large image in advance."
    elif gave_up:
        advice = "The Master ran, so check the cluster's DNS, and the Master's readiness probe."
    else:
        return None
    return Reason(Cause.LAUNCH_REJECTED, f"{said}, in {runs} runs in a row. {advice}")


def _waits_too(pod: Pod, init: str | None) -> bool:
    """Whether it is at the same init container, and so is not what the others wait for."""
    return any(
        status["name"] == init
        and dig(status, "state", "terminated", "exitCode") != 0
        and (status.get("lastState") or "waiting" not in status.get("state", ()))
        for status in pod.statuses
    )
