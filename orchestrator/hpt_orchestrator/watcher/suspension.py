"""Keeps an annotated job itself from training. It is never deleted, and never resumed."""

import copy

from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.kinds import ANNOTATED
from hpt_orchestrator.backends.kubernetes.resources import Resource
from hpt_orchestrator.model.nested_data import Manifest, dig

_WORKLOADS = [Resource(f"kueue.x-k8s.io/{v}", "workloads") for v in ("v1beta2", "v1beta1")]
_SET_BY_ADMISSION = ("nodeSelector", "tolerations")


def job_path(job: Manifest) -> str:
    return ANNOTATED.resource.path(job["metadata"]["namespace"], job["metadata"]["name"])


def hold(api: Api, job: Manifest) -> Manifest | None:
    """Return the job as its user wrote it, or None if Kueue has yet to make its Workload."""
    found = (
        _find_workloads(api, job)
        if labels.QUEUE in (dig(job, "metadata", "labels") or ())
        else None
    )
    if found is None:
        if not dig(job, *ANNOTATED.policy_path, "suspend"):
            # With the uid, this cannot touch a later job of the same name.
            patch = {
                "metadata": {"uid": job["metadata"]["uid"]},
                **ANNOTATED.policy_patch({"suspend": True}),
            }
            api.request("PATCH", job_path(job), patch)
        return job
    # Kueue owns `suspend`, and would clear it again.
    resource, workloads = found
    for workload in workloads:
        if dig(workload, "spec", "active") is not False:
            path = resource.path(job["metadata"]["namespace"], workload["metadata"]["name"])
            api.request("PATCH", path, {"spec": {"active": False}})
    return _before_admission(job, workloads[0]) if workloads else None


def _find_workloads(api: Api, job: Manifest) -> tuple[Resource, list[Manifest]] | None:
    """Return None if Kueue is not installed."""
    selector = f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}"
    for resource in _WORKLOADS:
        try:
            listed = api.request(
                "GET", resource.path(job["metadata"]["namespace"]), labelSelector=selector
            )
            return resource, listed["items"]
        except ApiError as error:
            if error.status != 404:
                raise
    return None


def _before_admission(job: Manifest, workload: Manifest) -> Manifest:
    """Admission pins a job to one flavour of node. Its Workload has what the user asked for."""
    job = copy.deepcopy(job)
    originals = {
        pods.get("name"): dig(pods, "template", "spec")
        for pods in dig(workload, "spec", "podSets") or ()
    }
    for role, pod in ANNOTATED.pod_templates(job).items():
        if (original := originals.get(role.lower())) is not None:
            for key in _SET_BY_ADMISSION:
                pod["spec"].pop(key, None)
            pod["spec"] |= {key: original[key] for key in _SET_BY_ADMISSION if key in original}
    return job
