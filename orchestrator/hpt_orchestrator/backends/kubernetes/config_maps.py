"""A template's ConfigMaps. Each job gets copies of its own, so that nothing else changes them."""

import hashlib
from collections.abc import Sequence
from typing import Any

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import manifest_copy, manifests
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.nested_data import Manifest, strings_in

_LONGEST_NAME = 253


def copy_for(
    job: Job, manifest: Manifest, originals: Sequence[Manifest]
) -> tuple[list[Manifest], list[Manifest]]:
    """Point a finished manifest at the job's copies. Return those, and then the other ConfigMaps.

    The others are those that the manifest does not refer to. Something that we cannot edit must
    ask for them, such as a runtime or the script, so they keep their names.
    """
    own: list[Manifest] = []
    named: list[Manifest] = []
    done = set()
    for original in reversed(originals):  # As with kubectl, the last of one name counts.
        filled = manifests.fill(original, job.values)
        name, copied = filled["metadata"]["name"], manifest_copy.clean(filled)
        if name in done:
            continue
        done.add(name)
        new = _name_of_copy(job.name, name)
        is_own = _rename(manifest, name, new) or _varies(original, job.values)
        copied["metadata"]["name"] = new if is_own else name
        (own if is_own else named).append(copied)
    return own[::-1], named[::-1]


def unreachable(originals: Sequence[Manifest], referrers: Any, names: Sequence[str]) -> list[str]:
    """Return those that differ between trials, but to whose copies nothing could be pointed."""
    values = placeholders.Values({}, declared=names)
    named = ((one["metadata"]["name"], one) for one in originals)
    return [n for n, one in named if _varies(one, values) and not _rename(referrers, n, n)]


def _varies(original: Manifest, values: placeholders.Values) -> bool:
    return any(map(values.knows, placeholders.names_in(strings_in(original))))


def _name_of_copy(job: str, name: str) -> str:
    whole = f"{job}-of-{name}"
    if len(whole) <= _LONGEST_NAME:
        return whole
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{whole[: _LONGEST_NAME - 9].rstrip('-.')}-{digest}"


def _rename(value: Any, old: str, new: str, is_reference: bool = False) -> bool:
    """Return whether it referred to the ConfigMap.

    Kubernetes has configMap, configMapRef and configMapKeyRef, and operators have their own keys,
    such as configMapName or configMaps. Each holds the name, or a mapping with a `name`.
    """
    found = False
    if isinstance(value, list):
        for item in value:
            found |= _rename(item, old, new, is_reference)
    elif isinstance(value, dict):
        for key, item in value.items():
            refers = "configmap" in str(key).lower()
            if item == old and (refers or (is_reference and key == "name")):
                value[key], found = new, True
            elif key not in ("labels", "nodeSelector"):
                found |= _rename(item, old, new, refers)
    return found
