"""Katib's File collector, with no sidecar: in a Pod, the metrics file becomes a link to the log.

The link is in an empty folder, as Katib would mount. Each function returns whether it made one.
"""

import posixpath
from dataclasses import replace

from hpt_orchestrator.backends.kubernetes.kinds import runtimes
from hpt_orchestrator.backends.kubernetes.kinds.train_job import TrainJob
from hpt_orchestrator.backends.kubernetes.manifests import image_and_user
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure

_VOLUME = "hpt-metrics"
_MANAGER = "hpt.tuning/metrics"


def by_init_container(pod: Manifest, container: Manifest, path: str) -> bool:
    if not _may_mount(container, path):
        return False
    mount = _mount(pod, container, path)
    link = image_and_user(container)
    link |= {"command": ["ln", "-sf", "/dev/stdout", path], "volumeMounts": [dict(mount)]}
    ensure(pod, "initContainers", []).append({"name": _VOLUME, **link})
    return True


def by_command(study: Translation, job: Manifest, role: str, path: str) -> bool:
    """For a TrainJob, which cannot be given an init container."""
    trainer, typed = job["spec"]["trainer"], study.overrides.typed_command
    patched = TrainJob(role).sample_pod(job)["spec"]["containers"][0]
    if not (typed or trainer.get("command")) or not _may_mount(patched, path):
        return False
    link = ["sh", "-c", 'ln -sf /dev/stdout "$0" && exec "$@"', path]
    if typed:
        words = ["sh", "-c", typed] if isinstance(typed, str) else typed
        study.overrides = replace(study.overrides, command=[*link, *words])
    else:
        trainer["command"] = [*link, *trainer["command"]]
    pod: Manifest = {"containers": [{"name": runtimes.NODE}]}
    _mount(pod, pod["containers"][0], path)
    patch = {**runtimes.patch({role: {"spec": pod}}), "manager": _MANAGER}
    ensure(job["spec"], "runtimePatches", []).append(patch)
    return True


def _may_mount(container: Manifest, path: str) -> bool:
    taken = [dig(mount, "mountPath") for mount in container.get("volumeMounts") or ()]
    return posixpath.dirname(path) not in ("", "/", *taken)


def _mount(pod: Manifest, container: Manifest, path: str) -> Manifest:
    mount = {"name": _VOLUME, "mountPath": posixpath.dirname(path)}
    container["volumeMounts"] = [*(container.get("volumeMounts") or ()), mount]
    ensure(pod, "volumes", []).append({"name": _VOLUME, "emptyDir": {}})
    return mount
