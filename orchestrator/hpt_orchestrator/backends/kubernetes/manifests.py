"""What kind of value each manifest key holds, for validation and for filling placeholders."""

import copy
import re
from dataclasses import dataclass, fields, replace
from typing import Any

from hpt_orchestrator.model.nested_data import Manifest, ensure
from hpt_orchestrator.model.placeholders import Values


@dataclass(frozen=True)
class Keys:
    """The keys that we read or add to, at any depth. The API server checks the rest."""

    mappings: tuple[str, ...] = ()
    lists_of_mappings: tuple[str, ...] = ()
    containers: tuple[str, ...] = ()
    """These hold a `command`, `args` and `env`, or a list of such."""
    free_mappings: tuple[str, ...] = ()
    """Their keys are chosen by the user, and their values are strings."""
    texts: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    """A shell reads these."""
    whole_numbers: tuple[str, ...] = ()
    fractions: tuple[str, ...] = ()

    def __add__(self, other: "Keys") -> "Keys":
        return Keys(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))


USUAL_KEYS = Keys(
    mappings=(
        "metadata",
        "spec",
        "labels",
        "annotations",
        "template",
        "resources",
        "limits",
        "requests",
    ),
    lists_of_mappings=(
        "containers",
        "initContainers",
        "env",
        "envFrom",
        "volumes",
        "volumeMounts",
        "imagePullSecrets",
    ),
    containers=("containers", "initContainers"),
    free_mappings=("labels", "annotations", "limits", "requests", "nodeSelector", "data"),
    whole_numbers=(
        "replicas",
        "minReplicas",
        "maxReplicas",
        "containerPort",
        "activeDeadlineSeconds",
        "backoffLimit",
        "terminationGracePeriodSeconds",
        "tolerationSeconds",
        "runAsUser",
        "runAsGroup",
        "fsGroup",
    ),
)


def mark(manifest: Manifest, labels: dict[str, str], annotations: dict[str, str]) -> None:
    metadata = ensure(manifest, "metadata", {})
    for key, marks in (("labels", labels), ("annotations", annotations)):
        if marks:
            ensure(metadata, key, {}).update(marks)


def owner_reference(api_version: str, kind: str, name: str, uid: str) -> Manifest:
    """Return the metadata by which Kubernetes deletes an object when this one goes."""
    return {
        "ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": name, "uid": uid}]
    }


def image_and_user(container: Manifest) -> Manifest:
    """Return what another container needs in order to run this one's image, as the same user."""
    keys = ("image", "imagePullPolicy", "securityContext")
    return {key: copy.deepcopy(container[key]) for key in keys if key in container}


def mount_holding(container: Manifest, folder: str) -> Manifest | None:
    """Return the innermost of a container's volume mounts that is at this folder or above it."""
    above = (
        mount
        for mount in container.get("volumeMounts") or ()
        if f"{folder}/".startswith(str(mount.get("mountPath")).rstrip("/") + "/")
    )
    return max(above, key=lambda mount: len(str(mount.get("mountPath"))), default=None)


def lasting_volume(spec: Manifest, mount: Manifest) -> Manifest | None:
    """Return the volume of a Pod's spec that this mounts, if it outlasts the Pod."""
    for volume in spec.get("volumes") or ():
        if volume.get("name") == mount.get("name"):
            # A volume with no source is an emptyDir too.
            return volume if volume.keys() - {"name", "emptyDir", "ephemeral"} else None
    return None


def literal(text: str) -> str:
    """Keep Kubernetes from expanding $(NAME) and $$ in a command, an argument or a variable."""
    return text.replace("$", "$$")


def fill(value: Any, values: Values, keys: Keys = USUAL_KEYS, key: str = "") -> Any:
    """Return a copy with the placeholders of every string filled in."""
    if isinstance(value, list):
        return [fill(item, values, keys, key if key in keys.containers else "") for item in value]
    if isinstance(value, dict) and key in keys.containers:
        return _fill_container(value, values, keys)
    if isinstance(value, dict):
        free = key in keys.free_mappings
        return {
            name: fill(item, values, keys, "" if free else name) for name, item in value.items()
        }
    if not isinstance(value, str):
        return value
    text = values.in_script(value) if key in keys.scripts else values.in_text(value)
    if key in keys.fractions and re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    return int(text) if key in keys.whole_numbers and text != value and text.isdecimal() else text


def _fill_container(container: Manifest, values: Values, keys: Keys) -> Manifest:
    filled: Manifest = fill(container, values, keys)
    escaped = replace(values, escape=literal)
    command, arguments = container.get("command") or [], container.get("args") or []
    if command:
        filled["command"] = escaped.in_arguments(command)
    if arguments:
        # Filled together, since the script of `command: [sh, -c]` is in args.
        whole = escaped.in_arguments([*command, *arguments])
        filled["args"] = whole[len(filled.get("command") or []) :]
    if container.get("env"):
        filled["env"] = fill(container["env"], escaped, keys)
    return filled
