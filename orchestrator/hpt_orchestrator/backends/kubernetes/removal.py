"""Removes checkpoint folders, by a small Job that mounts their volume and then deletes itself."""

import posixpath
import uuid
from collections.abc import Sequence

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import job_objects, labels, sample_job
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.manifests import image_and_user, literal
from hpt_orchestrator.backends.kubernetes.resources import JOBS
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
_DEADLINE_SECONDS = 3600


def _mount(pod: Manifest, container: Manifest, folder: str) -> tuple[Manifest, Manifest] | None:
    """Return the persistent volume that holds the study's folder, and how to mount it."""
    volumes = {volume.get("name"): volume for volume in pod["spec"].get("volumes") or ()}
    parent = posixpath.dirname(folder)
    mounts = container.get("volumeMounts") or ()
    for mount in sorted(mounts, key=lambda one: -len(str(one.get("mountPath")))):
        path, volume = str(mount.get("mountPath")).rstrip("/"), volumes.get(mount.get("name"))
        if f"{folder}/".startswith(f"{path}/"):
            if volume is None or volume.keys() & {"emptyDir", "ephemeral"}:
                return None
            if path != folder:
                return volume, mount
            # From `checkpoint_claim`. The Job sees this study's folders and no others.
            inside, name = posixpath.split(mount.get("subPath", ""))
            if name != posixpath.basename(folder):
                return None
            return volume, {"name": mount["name"], "mountPath": parent, "subPath": inside}
    return None


def start(
    api: Api, namespace: str, study: Study, slug: str, sample: Job | None, folders: Sequence[str]
) -> None:
    """`sample` is any job of the study, for an image or a volume that holds a placeholder."""
    sample = sample or sample_job.make(study, slug, folders[0])
    settings = KubernetesSettings.of(study)
    trial = job_objects.render(study, slug, namespace, sample).job
    pod = settings.job_kind.sample_pod(trial)
    container = settings.job_kind.training_container(pod, settings.container) or {}
    if remover := _job(pod, container, sample.values.checkpoint_dir, slug, folders):
        api.request("POST", JOBS.path(namespace), remover)


def _job(
    pod: Manifest, container: Manifest, own_folder: str, slug: str, folders: Sequence[str]
) -> Manifest | None:
    """Return a Job modelled on a trial's Pod, or None if `own_folder` is not persistent."""
    found = _mount(pod, container, own_folder)
    if found is None:
        return None
    remover = {
        "name": "discard",
        **image_and_user(container),
        "command": ["rm", "-rf", "--", *map(literal, folders)],
        "volumeMounts": [found[1]],
        "resources": {"requests": _SMALL, "limits": _SMALL},
    }
    spec = {
        **{key: pod["spec"][key] for key in _FROM_POD if key in pod["spec"]},
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "containers": [remover],
        "volumes": [found[0]],
    }
    marks = {labels.DISCARD: slug}
    metadata = {"labels": marks, "annotations": dig(pod, "metadata", "annotations") or {}}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": f"{slug}-discard-{uuid.uuid4().hex[:8]}", "labels": marks},
        "spec": {
            "backoffLimit": 2,
            "activeDeadlineSeconds": _DEADLINE_SECONDS,
            "ttlSecondsAfterFinished": 0,
            "template": {"metadata": metadata, "spec": spec},
        },
    }
