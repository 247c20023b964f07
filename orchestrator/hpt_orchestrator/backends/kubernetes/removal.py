"""Removes checkpoint folders, by a small Job that mounts their volume."""

import contextlib
import posixpath
import time
from collections.abc import Sequence
from dataclasses import replace

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import sample_job, volume_job
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.diagnosis import sentence
from hpt_orchestrator.backends.kubernetes.kinds.interface import condition, failure
from hpt_orchestrator.backends.kubernetes.resources import JOBS
from hpt_orchestrator.model.errors import HptError
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.study import Study

DEADLINE_SECONDS = 3600
_CLAIM = "/hpt/claim"
_TASK = "discard"
_DELETE_SECONDS = 60.0
_LONGEST_PAUSE = 20.0


def start(
    api: Api, namespace: str, study: Study, slug: str, sample: Job | None, folders: Sequence[str]
) -> str | None:
    """Return the Job's name, if the folders are on a volume that it can mount.

    `sample` is any job of the study, for an image or a volume that holds a placeholder.
    """
    sample = sample or sample_job.make(study, slug, folders[0])
    found = volume_job.access(study, slug, namespace, sample)
    return _start(api, namespace, slug, found, folders) if found and found.is_shared else None


def empty_claim(api: Api, namespace: str, study: Study, slug: str, first_folder: str) -> None:
    """Remove the study's own folder from its `checkpoint_claim`, or raise HptError."""
    claim = study.settings.checkpoint_place
    left = f"Checkpoints may be left in the folder {slug} of the claim {claim}."
    found = volume_job.access(study, slug, namespace, sample_job.make(study, slug, first_folder))
    if found is None or "image" not in found.container:
        raise HptError(f"{left} The study names no image in which to remove them.")
    # The whole claim, since a folder that is mounted cannot itself be removed.
    whole = replace(found, mount={"name": found.mount["name"], "mountPath": _CLAIM})
    try:
        name = _start(api, namespace, slug, whole, [posixpath.join(_CLAIM, slug)])
    except ApiError as error:
        raise HptError(f"{left} {sentence(error)}.") from None
    if why := why_failed(api, namespace, name, _DELETE_SECONDS):
        raise HptError(f"{left} {why}")


def _start(
    api: Api, namespace: str, slug: str, found: volume_job.Access, folders: Sequence[str]
) -> str:
    job = volume_job.make(found, slug, _TASK, ["rm", "-rf", "--", *folders], DEADLINE_SECONDS)
    (container,) = job["spec"]["template"]["spec"]["containers"]
    container["terminationMessagePolicy"] = "FallbackToLogsOnError"
    volume_job.join_queue(api, job, found)
    api.request("POST", JOBS.path(namespace), job)
    return str(job["metadata"]["name"])


def why_failed(api: Api, namespace: str, name: str, seconds: float) -> str:
    """Wait for a Job that `start` made. Return nothing if it has done its work."""
    path, began, why = JOBS.path(namespace, name), time.monotonic(), ""
    while (waited := time.monotonic() - began) < seconds:
        time.sleep(min(0.3 + waited / 10, _LONGEST_PAUSE))
        try:
            job = api.request("GET", path)
            if condition(job, "Complete"):
                with contextlib.suppress(ApiError):  # It also goes by itself.
                    api.delete(path)
                return ""
            pod = volume_job.pod_of(api, namespace, name)
            if volume_job.phase(pod) in ("Running", "Succeeded"):
                why = ""
                continue
            obstacle = volume_job.obstacle(api, job, pod, _TASK)
        except ApiError as error:
            if not error.passing:
                return f"Job {name} cannot be followed: {sentence(error)}."
            why = f"{sentence(error)}."
            continue
        why = obstacle.reason.message if obstacle else ""
        if volume_job.phase(pod) == "Failed":
            why = _last_words(pod) or why
        if failure(job) is not None or (obstacle and obstacle.hopeless):
            with contextlib.suppress(ApiError):
                api.delete(path)
            if "persistentvolumeclaim" in why and "not found" in why:
                return ""  # They have gone with their claim.
            return f"The Job that removes them failed. {why or failure(job)}"
    return f"Job {name}, which removes them, has not finished, and goes on trying. {why}".strip()


def _last_words(pod: Manifest | None) -> str:
    statuses = dig(pod, "status", "containerStatuses") or [{}]
    said = str(dig(statuses[0], "state", "terminated", "message") or "").strip()
    return said and f"{sentence(said.splitlines()[-1][:500])}."
