"""`kubernetes.pod`: fields of a Pod's spec that are merged into each of a trial's Pods."""

import copy
from typing import Any

from hpt_orchestrator.model.nested_data import Manifest, dig, ensure
from hpt_orchestrator.model.wording import nearest
from hpt_orchestrator.spec.document import Document, Path, shown

# Only for their shapes and to catch misspellings. The API server checks these and any other.
_MAPPINGS = ("affinity", "dnsConfig", "nodeSelector", "securityContext")
_LISTS = (
    "containers",
    "hostAliases",
    "imagePullSecrets",
    "initContainers",
    "resourceClaims",
    "schedulingGates",
    "tolerations",
    "topologySpreadConstraints",
    "volumeMounts",
    "volumes",
)
_SCALARS = (
    "automountServiceAccountToken",
    "dnsPolicy",
    "enableServiceLinks",
    "hostIPC",
    "hostname",
    "hostNetwork",
    "hostPID",
    "hostUsers",
    "nodeName",
    "priority",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "serviceAccount",
    "serviceAccountName",
    "shareProcessNamespace",
    "terminationGracePeriodSeconds",
)
_ELSEWHERE = {
    "spec": "Put the spec's fields right under pod.",
    "metadata": "Use kubernetes.labels and kubernetes.annotations.",
    "labels": "Use kubernetes.labels.",
    "annotations": "Use kubernetes.annotations.",
    "image": "Use kubernetes.image.",
    "env": "Use the study's env.",
    "envFrom": "Use kubernetes.env_from.",
    "resources": "Use the study's resources.",
    "restartPolicy": "Use the study's retries.",
}
# Kubernetes takes these only in a container's security context.
_OF_A_CONTAINER = (
    "allowPrivilegeEscalation",
    "capabilities",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
)
# What makes two items of a list the same one. A volume may be mounted at several paths.
_IDENTITIES = ("mountPath", "name")


def check(document: Document, path: Path, pod: Manifest) -> None:
    known = (*_MAPPINGS, *_LISTS, *_SCALARS)
    for key, value in pod.items():
        at = (*path, key)
        if key in _ELSEWHERE:
            raise document.error(at, f"cannot be set here. {_ELSEWHERE[key]}")
        if key not in known and (near := nearest(key, known, cutoff=0.85)):
            raise document.error(at, f"is not a field of a Pod. Did you mean {near}?")
        if key in _MAPPINGS and not isinstance(value, dict | None):
            raise document.error(at, f"must be a mapping, but it is {shown(value)}.")
        listed = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        if key in _LISTS and value is not None and not listed:
            raise document.error(at, f"must be a list of mappings, but it is {shown(value)}.")


def is_restricted(pod: Manifest) -> bool:
    """Return whether it asks for a user other than root, and so for no privileges either."""
    context = pod.get("securityContext") or {}
    not_root = context.get("runAsNonRoot", context.get("runAsUser"))
    return bool(not_root) and not context.get("privileged")


def apply(pod: Manifest, spec: Manifest, container: Manifest) -> None:
    """Edit a Pod's spec. `container` is the one in it that trains."""
    stated = {
        key: value for key, value in copy.deepcopy(pod).items() if value not in (None, [], {})
    }
    context = stated.get("securityContext", {})
    if own := {key: context.pop(key) for key in _OF_A_CONTAINER if key in context}:
        merge(container, {"securityContext": own})
    if "volumeMounts" in stated:
        merge(container, {"volumeMounts": stated.pop("volumeMounts")})
    merge(spec, stated)
    if is_restricted(pod):
        _restrict(spec)


def _restrict(spec: Manifest) -> None:
    """Add what else Pod Security's `restricted` level asks for, unless it is stated."""
    ensure(spec["securityContext"], "runAsNonRoot", True)
    ensure(spec["securityContext"], "seccompProfile", {"type": "RuntimeDefault"})
    for container in (*(spec.get("initContainers") or ()), *spec["containers"]):
        if not dig(container, "securityContext", "privileged"):
            context = ensure(container, "securityContext", {})
            ensure(context, "allowPrivilegeEscalation", False)
            ensure(ensure(context, "capabilities", {}), "drop", ["ALL"])


def merge(into: Manifest, patch: Manifest) -> None:
    """Merge mappings by key and lists by name. Items with no name are added."""
    for key, value in patch.items():
        present = into.get(key)
        if isinstance(value, dict) and isinstance(present, dict):
            merge(present, value)
        elif (
            key not in ("command", "args") and isinstance(value, list) and isinstance(present, list)
        ):
            for item in value:
                _merge_item(present, item, whole=key in ("volumes", "volumeMounts", "env"))
        elif value is not None:
            into[key] = copy.deepcopy(value)


def _merge_item(items: list[Any], item: Any, whole: bool) -> None:
    """With `whole` it replaces its namesake: a volume, for one, can have only one source."""
    key = next((key for key in _IDENTITIES if dig(item, key) is not None), None)
    same = next((other for other in items if key and dig(other, key) == item[key]), None)
    if same is not None:
        if whole:
            same.clear()
        merge(same, item)
    elif item not in items:
        items.append(copy.deepcopy(item))
