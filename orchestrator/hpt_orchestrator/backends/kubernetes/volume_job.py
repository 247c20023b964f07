"""A small Job that mounts the volume of a trial's checkpoint folder, and then deletes itself."""

import contextlib
import posixpath
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import diagnosis, job_objects, kueue, labels
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle, sentence
from hpt_orchestrator.backends.kubernetes.manifests import (
    image_and_user,
    lasting_volume,
    literal,
    mount_holding,
)
from hpt_orchestrator.backends.kubernetes.pods import Pod
from hpt_orchestrator.backends.kubernetes.resources import EVENTS, PODS
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.study import Study

# Copied from a trial's Pod: these decide file ownership, and which nodes can mount the volume.
_FROM_POD = (
    "securityContext",
    "serviceAccountName",
    "imagePullSecrets",
    "nodeSelector",
    "nodeName",
    "tolerations",
)
# A quota refuses a Pod that states none.
_SMALL = {"cpu": "100m", "memory": "128Mi"}


@dataclass(frozen=True)
class Access:
    """How a trial's Pod reaches its checkpoint folder."""

    job: Manifest
    pod: Manifest
    container: Manifest
    volume: Manifest
    mount: Manifest
    is_shared: bool
    """The mount shows the study's other folders too."""


def access(study: Study, slug: str, namespace: str, sample: Job) -> Access | None:
    """Return None if the sample's folder is on no persistent volume."""
    settings, folder = KubernetesSettings.of(study), sample.values.checkpoint_dir
    job = job_objects.render(study, slug, namespace, sample).job
    pod = settings.job_kind.sample_pod(job)
    container = settings.job_kind.training_container(pod, settings.container) or {}
    mount = mount_holding(container, folder)
    if mount is None or (volume := lasting_volume(pod["spec"], mount)) is None:
        return None
    path = str(mount.get("mountPath")).rstrip("/")
    inside, name = posixpath.split(mount.get("subPath", ""))
    if path != folder or name != posixpath.basename(folder):
        return Access(job, pod, container, volume, mount, is_shared=path != folder)
    # From `checkpoint_claim`. The Job sees this study's folders and no others.
    wider = {"name": mount["name"], "mountPath": posixpath.dirname(folder), "subPath": inside}
    return Access(job, pod, container, volume, wider, is_shared=True)


def make(found: Access, slug: str, task: str, command: Sequence[str], seconds: int) -> Manifest:
    """`task` is in its name and its label, and names its container. `seconds` limits its life."""
    name, marks = f"{slug}-{task}-{uuid.uuid4().hex[:8]}", {f"hpt/{task}": slug}
    namespace = found.job["metadata"]["namespace"]
    container = {
        "name": task,
        **image_and_user(found.container),
        "command": [*map(literal, command)],
        "volumeMounts": [dict(found.mount)],
        "resources": {"requests": dict(_SMALL), "limits": dict(_SMALL)},
    }
    spec = {
        **{key: found.pod["spec"][key] for key in _FROM_POD if key in found.pod["spec"]},
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "containers": [container],
        "volumes": [found.volume],
    }
    metadata = {"labels": marks, "annotations": dig(found.pod, "metadata", "annotations") or {}}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": namespace, "labels": dict(marks)},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": seconds,
            "ttlSecondsAfterFinished": 30,  # Time to see how it ended.
            "template": {"metadata": metadata, "spec": spec},
        },
    }


def join_queue(api: Api, job: Manifest, found: Access) -> None:
    """It would wait there behind trials, so it joins only where no Job may run outside a queue."""
    if (queue := kueue.queue_of(found.job)) is None:
        return
    with contextlib.suppress(ApiError):  # A policy may refuse a Job that names no queue.
        if not kueue.manages(api, job):
            return
    job["metadata"]["labels"][labels.QUEUE] = queue


def pod_of(api: Api, namespace: str, name: str) -> Manifest | None:
    pods = api.request("GET", PODS.path(namespace), labelSelector=f"job-name={name}")["items"]
    return next(iter(pods), None)


def phase(pod: Manifest | None) -> str:
    return str(dig(pod, "status", "phase") or "")


def obstacle(api: Api, job: Manifest, pod: Manifest | None, task: str) -> Obstacle | None:
    """Say why the Job's Pod does not run."""
    namespace, name = job["metadata"]["namespace"], job["metadata"]["name"]
    if kueue.is_suspended(job):
        queue = kueue.queue_of(job)
        message = f"It is in the queue {queue}." if queue else "It is suspended, and in no queue."
        return Obstacle(Reason(Cause.QUEUED, message))
    about = dig(pod, "metadata", "name") or name
    selector = f"type=Warning,involvedObject.name={about}"
    events = api.request("GET", EVENTS.path(namespace), fieldSelector=selector)["items"]
    if pod is None:
        return diagnosis.refused_pods(events)
    seen = Pod(pod, "pod", 0, task)
    if phase(pod) in ("Failed", "Succeeded"):
        crash = diagnosis.crash(seen, 1) or Reason(Cause.LAUNCH_REJECTED, "Its Pod ended at once.")
        return Obstacle(crash, hopeless=True)
    if stuck := diagnosis.stuck_pod(seen, events):
        # Nobody is about to create a claim that held the study's files.
        is_gone = "persistentvolumeclaim" in stuck.reason.message and not stuck.clears
        return Obstacle(stuck.reason, hopeless=stuck.hopeless or is_gone)
    # Such as a read-write-once claim that another node has.
    said = [sentence(e.get("message")) for e in events if e.get("reason") == "FailedAttachVolume"]
    return Obstacle(Reason(Cause.QUEUED, f"{said[-1]}.")) if said else None
