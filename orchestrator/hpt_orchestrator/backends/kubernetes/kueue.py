"""Finds out whether Kueue manages a job.

Kueue ignores the queue label of a kind whose integration is off, and says nothing. The one sign is
that its webhook does not suspend such a job as it is created, which a dry run shows.
"""

import copy
import uuid

from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.resources import Resource, resource_of
from hpt_orchestrator.model.nested_data import Manifest, dig

_PREFIX = "kueue.x-k8s.io/"
# Where the kinds that Kueue knows keep `suspend`.
_POLICIES = (("spec",), ("spec", "runPolicy"))


def manages(api: Api, job: Manifest, resource: Resource | None = None) -> bool:
    """Return whether Kueue would queue a job like this one, which may be stored or not.

    Nothing is created. If the cluster would refuse the job, as at a quota, this raises ApiError.
    """
    metadata, spec = job["metadata"], copy.deepcopy(job["spec"])
    marks = {key: metadata.get(key) or {} for key in ("labels", "annotations")}
    probe = {
        "apiVersion": job["apiVersion"],
        "kind": job["kind"],
        "metadata": {"name": _probe_name(), **marks},
        "spec": spec,
    }
    for path in _POLICIES:
        (dig(probe, *path) or {}).pop("suspend", None)
    if patches := spec.get("runtimePatches"):  # Kueue adds its own to a TrainJob, even twice.
        patches[:] = [one for one in patches if not str(one.get("manager")).startswith(_PREFIX)]
    resource = resource or resource_of(job["apiVersion"], job["kind"])
    return is_suspended(
        api.request("POST", resource.path(metadata["namespace"]), probe, dryRun="All")
    )


def is_suspended(job: Manifest) -> bool:
    return any(dig(job, *path, "suspend") for path in _POLICIES)


def _probe_name() -> str:
    return f"hpt-probe-{uuid.uuid4().hex[:8]}"
