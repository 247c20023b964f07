"""Reads a checkpoint folder from its volume, by a small Job in which `pod_archive` runs tar.

A Pod's log would need no further right, but the kubelet rotates logs and so drops bytes.
"""

import logging
import time
from collections.abc import Generator

from hpt_orchestrator.backends.folder_reader import Parts
from hpt_orchestrator.backends.kubernetes import labels, pod_archive, sample_job, volume_job
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, RightsError
from hpt_orchestrator.backends.kubernetes.diagnosis import sentence
from hpt_orchestrator.backends.kubernetes.resources import JOBS, PODS
from hpt_orchestrator.model.errors import HptError, NotFoundError
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.trial_files import Note
from hpt_orchestrator.model.wording import duration

logger = logging.getLogger(__name__)

_TASK = "copy"
_LOOK_SECONDS = 0.5
_QUIET_SECONDS = 10.0
_START_SECONDS = 600.0
_DEADLINE_SECONDS = 24 * 3600


def read(api: Api, namespace: str, study: Study, slug: str, trial: Trial) -> Parts:
    folder = trial.checkpoint_dir
    found = volume_job.access(study, slug, namespace, sample_job.make(study, slug, folder, trial))
    if found is None or "image" not in found.container:
        raise NotFoundError(
            f"Its Pod had the folder {folder}, but the study names no lasting volume for it, or no "
            "image. If a runtime mounts one there, copy it by hand."
        )
    job = _job(found, slug)
    name, refused = job["metadata"]["name"], False
    try:
        volume_job.join_queue(api, job, found)
        try:
            created = api.request("POST", JOBS.path(namespace), job)
        except ApiError as error:
            refused = not error.passing
            raise
        pod = yield from _started(api, namespace, created)
        yield from pod_archive.read(api, PODS.path(namespace, pod), _TASK, folder)
    except ApiError as error:
        rights = (
            " docs/kubernetes.md lists the rights that hpt needs."
            if isinstance(error, RightsError)
            else ""
        )
        raise HptError(
            f"Cannot read {folder} from {_volume(found)} in namespace {namespace}. "
            f"{sentence(error)}.{rights}"
        ) from None
    finally:
        if not refused:
            try:
                api.delete(JOBS.path(namespace, name))
            except ApiError as error:
                logger.warning("Job %s may be left until it ends by itself. %s", name, error)


def _volume(found: volume_job.Access) -> str:
    claim = dig(found.volume, "persistentVolumeClaim", "claimName")
    return f"the claim {claim}" if claim else f"the volume {found.volume['name']}"


def _job(found: volume_job.Access, slug: str) -> Manifest:
    job = volume_job.make(found, slug, _TASK, pod_archive.IDLE, _DEADLINE_SECONDS)
    spec = job["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    container["volumeMounts"][0]["readOnly"] = True
    container["resources"]["limits"] = {"cpu": "1", "memory": "256Mi"}  # For the checksum.
    spec["terminationGracePeriodSeconds"] = 1
    # While trials run, a read-write-once claim can be mounted only on their node.
    beside = {
        "labelSelector": {"matchLabels": {labels.STUDY: slug}},
        "topologyKey": "kubernetes.io/hostname",
    }
    preferred = [{"weight": 100, "podAffinityTerm": beside}]
    spec["affinity"] = {
        "podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
    }
    if nodes := dig(found.pod, "spec", "affinity", "nodeAffinity"):
        spec["affinity"]["nodeAffinity"] = nodes
    return job


def _started(api: Api, namespace: str, job: Manifest) -> Generator[Note | None, None, str]:
    """Return the name of the Job's Pod, once that runs."""
    name, began, said = job["metadata"]["name"], time.monotonic(), ""
    while True:
        pod = volume_job.pod_of(api, namespace, name)
        if volume_job.phase(pod) == "Running":
            return str(dig(pod, "metadata", "name"))
        job = api.request("GET", JOBS.path(namespace, name))
        obstacle = volume_job.obstacle(api, job, pod, _TASK)
        why, waited = obstacle.reason.message if obstacle else "", time.monotonic() - began
        if (obstacle and obstacle.hopeless) or waited > _START_SECONDS:
            late = "" if obstacle and obstacle.hopeless else f" in {duration(waited)}"
            raise ApiError(0, f"The Job that reads it did not start{late}. {why}")
        message = f"The copy waits for Job {name} to start. {why}".strip()
        if message != said and (why or waited > _QUIET_SECONDS):
            yield Note("waiting", said := message)
        due = time.monotonic() + _LOOK_SECONDS * (1 if waited < _QUIET_SECONDS else 4)
        while time.monotonic() < due:
            yield None
