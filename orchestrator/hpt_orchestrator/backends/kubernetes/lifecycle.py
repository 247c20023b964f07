"""Creates and removes a job's objects. Each step is safe to repeat, as after a lost reply."""

import contextlib
from collections.abc import Callable

from hpt_orchestrator.backends.kubernetes import diagnosis, labels
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, RightsError
from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle
from hpt_orchestrator.backends.kubernetes.job_objects import TIME_TO_LIVE, Objects
from hpt_orchestrator.backends.kubernetes.manifests import owner_reference
from hpt_orchestrator.backends.kubernetes.resources import PODS, Resource, resource_of
from hpt_orchestrator.backends.kubernetes.study_objects import NameTakenError, StudyObjects
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import ClusterObject


def _path(manifest: Manifest, named: bool = True) -> str:
    metadata, resource = manifest["metadata"], resource_of(manifest["apiVersion"], manifest["kind"])
    return resource.path(metadata["namespace"], metadata["name"] if named else "")


def _create(api: Api, manifest: Manifest, **query: str) -> Manifest | None:
    return api.create(_path(manifest, named=False), manifest, **query)


def provide_shared(api: Api, objects: Objects) -> None:
    metadata = objects.job["metadata"]
    StudyObjects(api, metadata["namespace"], metadata["labels"][labels.STUDY]).provide(objects)


def create(api: Api, objects: Objects) -> Manifest | Obstacle:
    """Return the job as stored. `provide_owned` must follow, and is tried here by a dry run."""
    manifest = next(iter(objects.shared), objects.job)
    try:
        provide_shared(api, objects)
        for manifest in objects.owned:
            _create(api, manifest, dryRun="All")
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


def provide_owned(api: Api, objects: Objects, uid: str) -> None:
    """Create the job's Secret and the like. It owns them, so we need no right to change them."""
    job = objects.job
    owner = owner_reference(job["apiVersion"], job["kind"], job["metadata"]["name"], uid)
    for manifest in objects.owned:
        _create(api, {**manifest, "metadata": {**manifest["metadata"], **owner}})


def why_ownerless(api: Api, namespace: str, owner: ClusterObject) -> Obstacle | None:
    """A job whose owner is gone would start, only to be deleted."""
    path = resource_of(owner.api_version, owner.kind).path(namespace, owner.name)
    try:
        if dig(api.if_found("GET", path), "metadata", "uid") == owner.uid:
            return None
    except ApiError:
        return None  # Creating the job will tell of a fault that matters.
    said = f"Its {owner.kind} was deleted. Apply that again, or `hpt submit` the study, to go on."
    return Obstacle(Reason(Cause.QUEUED, said), clears=True)


def restore_time_to_live(api: Api, objects: Objects) -> None:
    if objects.time_to_live is not None:
        patch = objects.kind.policy_patch({TIME_TO_LIVE: objects.time_to_live})
        api.request("PATCH", _path(objects.job), patch)


def remove_study(api: Api, namespace: str, resource: Resource, slug: str) -> None:
    StudyObjects(api, namespace, slug).remove()
    remove_jobs(api, namespace, resource, slug, lambda job: True)


def remove_jobs(
    api: Api, namespace: str, resource: Resource, slug: str, chosen: Callable[[Manifest], bool]
) -> None:
    listed = api.if_found("GET", resource.path(namespace), labelSelector=f"{labels.STUDY}={slug}")
    for job in filter(chosen, listed["items"] if listed else ()):
        api.delete(resource.path(namespace, job["metadata"]["name"]), job["metadata"]["uid"])
