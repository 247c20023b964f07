"""Says why a Ray job waits or has ended, in words that tell the user what to do."""

import re
from collections.abc import Mapping, Sequence

from hpt_orchestrator.backends.ray.api import RayJob, last_words
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.wording import listing

STOPPED = Reason(Cause.STOPPED, "Its job was stopped in Ray.")
VANISHED = Reason(Cause.LOST, "Ray no longer knows its job. The cluster may have been restarted.")
_OUT_OF_MEMORY = re.compile(r"running low on memory|NODE_OUT_OF_MEMORY|OutOfMemoryError")
_PREEMPTED = re.compile(r"node was preempted|DRAIN_PREEMPTED")


def waited_too_long(job: RayJob) -> bool:
    """Ray fails a job that has not started in 15 minutes, even one that only waits its turn."""
    return job.state == "FAILED" and "actor failed to start within" in job.message[:60]


def ending(job: RayJob) -> tuple[Reason | None, int | None]:
    """Return why an ended job ended, or its exit code if that says all."""
    if job.state == "SUCCEEDED":
        return None, 0
    if job.state == "STOPPED":
        return STOPPED, None
    if job.exit_code is not None:
        return None, job.exit_code
    return _failure(job), None


def _failure(job: RayJob) -> Reason:
    said = last_words(job.message)
    if job.error == "RUNTIME_ENV_SETUP_FAILURE":
        message = f"Ray could not set up its environment: {said}. Check ray.runtime_env."
        return Reason(Cause.LAUNCH_REJECTED, message)
    if job.error.endswith("UNSCHEDULABLE"):
        return Reason(Cause.UNSCHEDULABLE, f"No node can take it: {said}. Check its resources.")
    if job.error.endswith(("START_FAILURE", "START_ERROR")):
        message = f"Ray could not start it: {said}. `hpt run --dry-run` prints the request."
        return Reason(Cause.LAUNCH_REJECTED, message)
    if _OUT_OF_MEMORY.search(job.message):
        return Reason(
            Cause.OUT_OF_MEMORY,
            "Ray killed it because its node ran low on memory. Set resources.memory, so that "
            "fewer trials share a node, or lower the batch size.",
        )
    if _PREEMPTED.search(job.message):
        return Reason(Cause.PREEMPTED, "Its node was preempted.")
    return Reason(Cause.LOST, f"Ray lost its job, or the node that ran it: {said}.")


def _amounts(needs: Mapping[str, float]) -> str:
    return listing(
        f"{amount / 2**30:.3g} GiB of memory" if name == "memory" else f"{amount:g} {name}"
        for name, amount in needs.items()
    )


def shortage(needs: Mapping[str, float], nodes: Sequence[Mapping[str, float]]) -> str | None:
    """Say so if no node is large enough. Ray itself cannot tell that from a long queue."""
    if not nodes or any(all(node.get(k, 0) >= n for k, n in needs.items()) for node in nodes):
        return None
    return (
        f"No node of the Ray cluster has {_amounts(needs)}. "
        "Ask for less, unless an autoscaler will add one."
    )


def waiting(needs: Mapping[str, float], nodes: Sequence[Mapping[str, float]]) -> Reason:
    if said := shortage(needs, nodes):
        return Reason(Cause.UNSCHEDULABLE, said)
    turn = f"has yet to find {_amounts(needs)} free, or " if needs else ""
    return Reason(Cause.QUEUED, f"Ray {turn}is setting up its environment.")
