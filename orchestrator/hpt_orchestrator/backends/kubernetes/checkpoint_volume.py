"""Tells whether a trial's checkpoint folder outlasts its Pod."""

import copy
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes import manifests, pod_settings
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.model.placeholders import Values

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

USUAL_ROOT = "/hpt/checkpoints"
"""Where trials' folders are, unless `checkpoints.dir` is absolute."""


def lasts(
    settings: "KubernetesSettings", folder: str, is_stated: bool, runtime: Manifest | None = None
) -> bool:
    """`is_stated` says that the folder is below the study's `checkpoints.dir`.

    `runtime` is the Pod template that a TrainJob's runtime has, where that is known.
    """
    if settings.checkpoint_claim is not None:
        return True
    kind = settings.job_kind
    sees_all_volumes = isinstance(kind, PodTemplateKind) or runtime is not None
    if not (is_stated or sees_all_volumes):
        return False  # It is given an emptyDir.
    pod: Manifest = {"spec": {"containers": [{}]}}
    if settings.template:
        pod = copy.deepcopy(kind.sample_pod(settings.template[0]))
    if runtime is not None:
        pod, patch = copy.deepcopy(runtime), pod
        pod_settings.merge(pod, patch if settings.template else {})
    container = kind.training_container(pod, settings.container) or pod["spec"]["containers"][0]
    pod_settings.apply(settings.pod, pod["spec"], container)
    values = Values({}, checkpoint_dir=folder, declared=())
    mounts = manifests.fill(container.get("volumeMounts"), values)
    mount = manifests.mount_holding({"volumeMounts": mounts}, folder)
    names = [volume.get("name") for volume in pod["spec"].get("volumes") or ()]
    if mount is None or mount.get("name") not in names:
        return not sees_all_volumes  # A TrainJob's runtime may mount the study's folder.
    return manifests.lasting_volume(pod["spec"], mount) is not None
