"""A small Job that mounts the volume of a trial's checkpoint folder, and then deletes itself."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import job_objects
from hpt_orchestrator.backends.kubernetes.manifests import image_and_user, literal
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.nested_data import Manifest, dig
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
    volumes = {volume.get("name"): volume for volume in pod["spec"].get("volumes") or ()}
    mounts = container.get("volumeMounts") or ()
    for mount in sorted(mounts, key=lambda one: -len(str(one.get("mountPath")))):
        path, volume = str(mount.get("mountPath")).rstrip("/"), volumes.get(mount.get("name"))
        if f"{folder}/".startswith(f"{path}/"):
            if volume is None or volume.keys() & {"emptyDir", "ephemeral"}:
                return None
            inside, name = posixpath.split(mount.get("subPath", ""))
            if path != folder or name != posixpath.basename(folder):
                return Access(job, pod, container, volume, mount, is_shared=path != folder)
            # From `checkpoint_claim`. The Job sees this study's folders and no others.
            wider = {
                "name": mount["name"],
                "mountPath": posixpath.dirname(folder),
                "subPath": inside,
            }
            return Access(job, pod, container, volume, wider, is_shared=True)
    return None


def make(
    found: Access, name: str, marks: dict[str, str], task: str, command: Sequence[str], seconds: int
) -> Manifest:
    """`task` names its container, and `seconds` limits its life."""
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
        "metadata": {"name": name, "labels": dict(marks)},
        "spec": {
            "backoffLimit": 2,
            "activeDeadlineSeconds": seconds,
            "ttlSecondsAfterFinished": 0,
            "template": {"metadata": metadata, "spec": spec},
        },
    }
