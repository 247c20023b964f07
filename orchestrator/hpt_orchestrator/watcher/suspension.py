"""Keeps an annotated job itself from training. It is never deleted, and never resumed."""

import copy

from hpt_orchestrator.backends.kubernetes import kueue, labels
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.resources import WORKLOADS, Resource
from hpt_orchestrator.model.nested_data import Manifest, dig

_SET_BY_ADMISSION = ("nodeSelector", "tolerations")


def job_path(job: Manifest) -> str:
    return KINDS[job["kind"]].resource.path(job["metadata"]["namespace"], job["metadata"]["name"])


def hold(api: Api, job: Manifest) -> Manifest | None:
    """Return the job as its user wrote it, or None if Kueue has yet to make its Workload."""
    queued = kueue.queue_of(job) is not None
    resource, workloads = _find_workloads(api, job) if queued else (None, [])
    if resource is None or not workloads:
        _suspend(api, job)
        # Kueue makes no Workload for a kind whose integration is off.
        return None if resource is not None and kueue.manages(api, job) else job
    # Kueue owns `suspend`, and would clear it again.
    for workload in workloads:
        if dig(workload, "spec", "active") is not False:
            path = resource.path(job["metadata"]["namespace"], workload["metadata"]["name"])
            api.request("PATCH", path, {"spec": {"active": False}})
    return _before_admission(job, workloads[0])


def _suspend(api: Api, job: Manifest) -> None:
    kind = KINDS[job["kind"]]
    if not dig(job, *kind.policy_path, "suspend"):
        # With the uid, this cannot touch a later job of the same name.
        patch = {
            "metadata": {"uid": job["metadata"]["uid"]},
            **kind.policy_patch({"suspend": True}),
        }
        api.request("PATCH", job_path(job), patch)


def _find_workloads(api: Api, job: Manifest) -> tuple[Resource | None, list[Manifest]]:
    """The resource is None if Kueue is not installed."""
    selector = f"{labels.JOB_UID}={job['metadata']['uid']}"
    for resource in WORKLOADS:
        path = resource.path(job["metadata"]["namespace"])
        if listed := api.if_found("GET", path, labelSelector=selector):
            return resource, listed["items"]
    return None, []


def _before_admission(job: Manifest, workload: Manifest) -> Manifest:
    """Admission pins a job to one flavour of node. Its Workload has what the user asked for."""
    kind, job = KINDS[job["kind"]], copy.deepcopy(job)
    if not isinstance(kind, PodTemplateKind):
        return job  # Kueue keeps to a patch of its own, which a trial's copy drops.
    originals = {
        pods.get("name"): dig(pods, "template", "spec")
        for pods in dig(workload, "spec", "podSets") or ()
    }
    for role, pod in kind.pod_templates(job).items():
        if (original := originals.get(role.lower())) is not None:
            for key in _SET_BY_ADMISSION:
                pod["spec"].pop(key, None)
            pod["spec"] |= {key: original[key] for key in _SET_BY_ADMISSION if key in original}
    return job
