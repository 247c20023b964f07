"""Creates and removes a job's objects. Each step is safe to repeat, as after a lost reply."""

import contextlib

from hpt_orchestrator.backends.kubernetes import diagnosis, labels
from hpt_orchestrator.backends.kubernetes.api import (
    AlreadyExistsError,
    Api,
    ApiError,
    RightsError,
)
from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle
from hpt_orchestrator.backends.kubernetes.job_objects import TIME_TO_LIVE, Objects
from hpt_orchestrator.backends.kubernetes.resources import PODS, Resource, resource_of
from hpt_orchestrator.backends.kubernetes.study_objects import NameTakenError, StudyObjects
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason


def _path(manifest: Manifest, named: bool = True) -> str:
    metadata, resource = manifest["metadata"], resource_of(manifest["apiVersion"], manifest["kind"])
    return resource.path(metadata["namespace"], metadata["name"] if named else "")


def _create(api: Api, manifest: Manifest) -> Manifest | None:
    """Return the new object, or None if one of its name exists."""
    try:
        # Without Strict, a misspelt field is silently dropped.
        return api.request("POST", _path(manifest, named=False), manifest, fieldValidation="Strict")
    except AlreadyExistsError:
        return None


def provide_shared(api: Api, objects: Objects) -> None:
    metadata = objects.job["metadata"]
    StudyObjects(api, metadata["namespace"], metadata["labels"][labels.STUDY]).provide(objects)


def create(api: Api, objects: Objects) -> Manifest | Obstacle:
    """Return the job as stored. What its Pods need is created first, so that they need not wait."""
    manifest = next(iter(objects.shared), objects.job)
    try:
        provide_shared(api, objects)
        for manifest in objects.owned:
            _create(api, manifest)
        manifest = objects.job
        stored = _create(api, manifest) or api.request("GET", _path(manifest))
    except ApiError as error:
        return diagnosis.refusal(error, manifest)
    except NameTakenError as error:
        return Obstacle(Reason(Cause.LAUNCH_REJECTED, str(error)), hopeless=True)
    name = manifest["metadata"]["name"]
    if dig(stored, "metadata", "labels", labels.JOB) != name:
        message = f"Another {manifest['kind']} is called {name}. Delete it, then `hpt retry`."
        return Obstacle(Reason(Cause.LAUNCH_REJECTED, message), hopeless=True)
    return stored


def restore_shared(api: Api, objects: Objects, waits_for: Reason | None) -> None:
    """Make the upload's ConfigMaps again, if a Pod waits because somebody has deleted one."""
    said = waits_for.message if waits_for else ""
    if any(f'"{one["metadata"]["name"]}" not found' in said for one in objects.shared):
        with contextlib.suppress(NameTakenError):  # Then the Pod has what it waits for.
            provide_shared(api, objects)


def dry_run_pod(api: Api, objects: Objects, name: str) -> Manifest:
    """Return the job's leading Pod as the cluster would store it."""
    template = objects.kind.sample_pod(objects.job)
    pod = {"metadata": {**template["metadata"], "name": name}, "spec": template["spec"]}
    return api.request("POST", PODS.path(objects.job["metadata"]["namespace"]), pod, dryRun="All")


def try_pod(api: Api, objects: Objects) -> str | None:
    """Return why the cluster would refuse one of the job's Pods, creating nothing.

    An operator that cannot create a Pod writes no status, and its Event may be dropped. Without
    the right to create Pods, this raises ApiError.
    """
    if not objects.kind.samples_exactly:
        return None
    try:
        dry_run_pod(api, objects, f"{objects.job['metadata']['name']}-probe")
    except ApiError as error:
        if error.passing or isinstance(error, RightsError):
            raise
        return str(error)
    return None


def hand_to_job(api: Api, objects: Objects, uid: str) -> None:
    """Make the job the owner of its objects, so that deleting it by any means deletes them."""
    job = objects.job
    owner = {
        "apiVersion": job["apiVersion"],
        "kind": job["kind"],
        "name": job["metadata"]["name"],
        "uid": uid,
    }
    for manifest in objects.owned:
        try:
            api.request("PATCH", _path(manifest), {"metadata": {"ownerReferences": [owner]}})
        except ApiError as error:
            if error.passing:  # Otherwise the object is gone, or `remove_owned` will delete it.
                raise


def remove_owned(api: Api, objects: Objects) -> None:
    for manifest in objects.owned:
        api.delete(_path(manifest))


def restore_time_to_live(api: Api, objects: Objects) -> None:
    if objects.time_to_live is not None:
        patch = objects.kind.policy_patch({TIME_TO_LIVE: objects.time_to_live})
        api.request("PATCH", _path(objects.job), patch)


def remove_study(api: Api, namespace: str, resource: Resource, slug: str) -> None:
    StudyObjects(api, namespace, slug).remove()
    try:
        listed = api.request(
            "GET", resource.path(namespace), labelSelector=f"{labels.STUDY}={slug}"
        )
    except ApiError as error:
        if error.status == 404:
            return
        raise
    for job in listed["items"]:
        api.delete(resource.path(namespace, job["metadata"]["name"]), job["metadata"]["uid"])
