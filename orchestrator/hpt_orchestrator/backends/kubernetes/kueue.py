"""Finds out whether Kueue manages a job, and whether we may read what it says of it.

Kueue ignores the queue label of a kind whose integration is off, and says nothing. The one sign is
that its webhook does not suspend such a job as it is created, which a dry run shows.
"""

import contextlib
import copy
import uuid

from hpt_orchestrator.backends.kubernetes import labels, lifecycle
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.job_objects import Objects
from hpt_orchestrator.backends.kubernetes.manifest_copy import KUEUE
from hpt_orchestrator.backends.kubernetes.resources import WORKLOADS, Resource, resource_of
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import Manifest, dig

_SILENCE_SECONDS = 10.0
_GATE = {"name": f"{KUEUE}admission"}
# Where the kinds that Kueue knows keep `suspend`.
_POLICIES = (("spec",), ("spec", "runPolicy"))


def manages(api: Api, job: Manifest) -> bool:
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
        patches[:] = [one for one in patches if not str(one.get("manager")).startswith(KUEUE)]
    resource = resource_of(job["apiVersion"], job["kind"])
    return is_suspended(
        api.request("POST", resource.path(metadata["namespace"]), probe, dryRun="All")
    )


def is_suspended(job: Manifest) -> bool:
    return any(dig(job, *path, "suspend") for path in _POLICIES)


def queue_of(job: Manifest) -> str | None:
    return dig(job, "metadata", "labels", labels.QUEUE) or None


def check(api: Api, objects: Objects) -> list[str]:
    """Raise if jobs like this one would run past the queue that they name; return warnings."""
    if queue_of(objects.job) is None:
        return []
    try:
        if manages(api, objects.job):
            return []
    except ApiError:
        return []  # Its launch will explain this refusal, or else `why_ignored` is asked then.
    try:
        if _gates_pods(api, objects):
            return []
    except ApiError as error:
        return [
            f"Kueue does not manage {objects.kind.name}s, and hpt cannot tell whether it queues "
            f"their Pods, so trials may run past the quota. The cluster says: {error}"
        ]
    raise InputError(_explain(api, objects))


def why_ignored(api: Api, objects: Objects, stored: Manifest) -> str | None:
    """Explain that a job which was just created runs past its queue, if it does."""
    # Admission changes the spec, so only the first generation shows what the webhook did.
    is_new = dig(stored, "metadata", "generation") == 1
    if queue_of(objects.job) is None or is_suspended(stored) or not is_new:
        return None
    try:
        return None if _gates_pods(api, objects) else _explain(api, objects)
    except ApiError:
        return None  # `check` has warned of this.


def _explain(api: Api, objects: Objects) -> str:
    job, kind = objects.job, objects.kind
    start = f"Nothing would hold its {kind.name}s to the queue {queue_of(job)}"
    if _is_absent(api):
        return (
            f"{start}: Kueue is not installed. Install it, or remove kubernetes.queue and any "
            f"label {labels.QUEUE}."
        )
    framework = f"{kind.resource.group}/{kind.name.lower()}"
    others = " or ".join(name for name in ("TrainJob", "Job") if name != kind.name)
    return (
        f"{start}: Kueue ignores them here, so they would run past its quota. "
        f'Have "{framework}" added to integrations.frameworks in Kueue\'s '
        f"configuration, or use a kind that it manages, such as kubernetes.kind: {others}."
    )


def readable_workloads(api: Api, namespace: str) -> Resource | None:
    """Return where the Workloads are, if there are any that we may watch."""
    for resource in WORKLOADS:
        path = resource.path(namespace)
        if _answers(api, path, limit=1) and _answers(api, path, watch="true", timeoutSeconds=1):
            return resource
    return None


def _is_absent(api: Api) -> bool:
    try:
        api.request("GET", f"/apis/{WORKLOADS[0].group}")
    except ApiError as error:
        return error.status == 404
    return False


def _answers(api: Api, path: str, **query: object) -> bool:
    try:
        stream = api.stream(path, _SILENCE_SECONDS, **query)
    except ApiError:
        return False
    stream.abort()
    with contextlib.suppress(ApiError):
        list(stream.lines())  # This gives the connection back.
    return True


def _gates_pods(api: Api, objects: Objects) -> bool:
    """Kueue can also queue the Pods of any kind one by one, if they have the label themselves."""
    template = objects.kind.sample_pod(objects.job)
    # Kueue gives that label to every Pod of a namespace that has a queue called default.
    queue = queue_of(template) or (queue_of(objects.job) == "default")
    if not (queue and objects.kind.samples_exactly):
        return False
    stored = lifecycle.dry_run_pod(api, objects, _probe_name())
    return _GATE in (stored["spec"].get("schedulingGates") or ())


def _probe_name() -> str:
    return f"hpt-probe-{uuid.uuid4().hex[:8]}"
