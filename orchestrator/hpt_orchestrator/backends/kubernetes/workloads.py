"""Says what a suspended job waits for, from the Workload that Kueue keeps for it.

Kueue gives most causes the same reason, so they are told apart by their messages. One that is not
known here is quoted, and waited for.
"""

import re

from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle, sentence
from hpt_orchestrator.backends.kubernetes.kinds.interface import condition
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason

_MISSING = re.compile(r"LocalQueue \S+ (doesn't exist|is terminating)")
# Kueue also says that a ClusterQueue does not exist when a LocalQueue has just been resumed.
_STOPPED = re.compile(
    r"Queue (\S* )?(is inactive|is stopped|is terminating|doesn't exist|not found)"
)
_UNFIT = re.compile(r"namespace doesn't match|resources validation failed|satisfy LimitRange")
_TOO_LARGE = re.compile(r"> maximum capacity|unavailable in ClusterQueue")
_WRONG_NODES = re.compile(r"untolerated taint|doesn't match node affinity")
_FLAVOR_TOO_SMALL = re.compile(r"insufficient quota for \S+ in flavor ([^\s,]+),")
_FLAVOR_IN_USE = re.compile(r"insufficient unused quota for \S+ in flavor ([^\s,]+),")


def was_preempted(workload: Manifest | None) -> bool:
    return workload is not None and condition(workload, "Preempted") is not None


def says(workload: Manifest | None) -> str:
    """Return Kueue's own words on why it has not admitted the job, if it has any."""
    for found in dig(workload, "status", "conditions") or ():
        if found["type"] == "QuotaReserved" and found["status"] == "False":
            return sentence(found.get("message", ""))
    checks = dig(workload, "status", "admissionChecks") or ()
    pending = [one["name"] for one in checks if one.get("state") != "Ready"]
    return f"it awaits the admission check {pending[0]}" if pending else ""


def obstacle(workload: Manifest | None) -> Obstacle | None:
    """Return what keeps the job out, unless it only waits for its turn."""
    if workload is None:
        return None
    if dig(workload, "spec", "active") is False:
        return _deactivated(workload)
    said, namespace = says(workload), workload["metadata"].get("namespace")
    if _MISSING.search(said):
        fix = f"Correct kubernetes.queue: `kubectl -n {namespace} get localqueues` lists the names."
        return Obstacle(Reason(Cause.LAUNCH_REJECTED, f"Kueue says: {said}. {fix}"))
    if _STOPPED.search(said):
        message = (
            f"Its queue admits nothing: {said}. It starts when the queue is active again. "
            f"`kubectl -n {namespace} describe localqueue {dig(workload, 'spec', 'queueName')}` "
            "says more."
        )
        return Obstacle(Reason(Cause.HELD, message), clears=True)
    if _UNFIT.search(said):
        message = f"Its queue cannot take it: {said}. Mend that, or name another kubernetes.queue."
        return Obstacle(Reason(Cause.LAUNCH_REJECTED, message))
    if any(map(_never_fits, said.split("; "))):
        message = (
            f"It would not fit its queue's whole quota: {said}. "
            "Ask for less, or have the quota raised."
            if _TOO_LARGE.search(said)
            else f"Its queue has no quota on nodes that it accepts: {said}. "
            "Change its tolerations or its node selector."
        )
        return Obstacle(Reason(Cause.QUOTA, message))
    return None


def _never_fits(said: str) -> bool:
    """`said` has a cause for each flavour of node, and one that is only in use is enough."""
    in_use = set(_FLAVOR_IN_USE.findall(said)) - set(_FLAVOR_TOO_SMALL.findall(said))
    refused = _TOO_LARGE.search(said) or _WRONG_NODES.search(said)
    return bool(refused) and not in_use and "topology" not in said


def _deactivated(workload: Manifest) -> Obstacle:
    name, evicted = workload["metadata"]["name"], condition(workload, "Evicted") or {}
    cause = str(evicted.get("reason")).partition("DeactivatedDueTo")[2]
    if cause == "MaximumExecutionTimeExceeded":
        message = "Kueue ended it at its time limit. Raise kueue.x-k8s.io/max-exec-time-seconds."
        return Obstacle(Reason(Cause.TIMEOUT, message), hopeless=True)
    if cause:
        message = f"Kueue has given up on it: {sentence(evicted.get('message'))}."
        return Obstacle(Reason(Cause.LAUNCH_REJECTED, message), hopeless=True)
    message = (
        f"Someone has deactivated its Workload, {name}. It starts when that has spec.active: true "
        "again. To give the trial up, delete its job."
    )
    return Obstacle(Reason(Cause.HELD, message), clears=True)
