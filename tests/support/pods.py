"""Pods and Events as the API server would show them."""

STARTED, FINISHED = "2026-01-01T00:00:10Z", "2026-01-01T00:00:20Z"
RUNNING = {"running": {"startedAt": STARTED}}


def exited(code, reason="Error", at=FINISHED, **more):
    ending = {"exitCode": code, "reason": reason, "startedAt": STARTED, "finishedAt": at}
    return {"terminated": {**ending, **more}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def stored_pod(name, container, state=None, labels=None, restarts=0, last=None, **status):
    """`state` is that of its one container. A Pod with none has no node yet."""
    spec = {"containers": [{"name": container, "resources": {"limits": {"memory": "1Gi"}}}]}
    phase = "Pending"
    if state is not None:
        spec["nodeName"] = "node-1"
        about = {"name": container, "image": "train:1", "restartCount": restarts}
        status["containerStatuses"] = [{**about, "state": state, "lastState": last or {}}]
        if "terminated" in state:
            phase = "Failed" if state["terminated"]["exitCode"] else "Succeeded"
        elif "running" in state or last:
            phase = "Running"
    return {
        "metadata": {"name": name, "uid": name, "labels": labels or {}},
        "spec": spec,
        "status": {"phase": phase, **status},
    }


def unschedulable(message):
    found = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return [{**found, "message": message}]


def event(reason, message, about):
    return {
        "metadata": {"name": f"{about}.{reason}"},
        "reason": reason,
        "message": message,
        "involvedObject": {"name": about, "uid": about},
    }
