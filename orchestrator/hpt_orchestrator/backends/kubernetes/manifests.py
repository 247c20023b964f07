"""Finding one's way in a Kubernetes manifest, and filling in its placeholders."""

import re
from dataclasses import replace
from typing import Any

from hpt_orchestrator.model.manifests import Manifest, dig
from hpt_orchestrator.model.placeholders import Values

API_VERSIONS = {"PyTorchJob": "kubeflow.org/v1", "Job": "batch/v1", "RayJob": "ray.io/v1"}
_WHOLE_NUMBERS = frozenset(
    [
        "replicas",
        "minReplicas",
        "maxReplicas",
        "nProcPerNode",
        "parallelism",
        "completions",
        "containerPort",
        "activeDeadlineSeconds",
        "backoffLimit",
        "numOfHosts",
    ]
)
_FRACTIONS = ("entrypointNumCpus", "entrypointNumGpus")
_FREE_KEYS = ("data", "labels", "annotations", "rayStartParams")
_CONTAINER_LISTS = ("containers", "initContainers")


def pod_templates(job: Manifest) -> dict[str, Manifest]:
    """Return a job's Pod templates by role, the leading one first."""
    if job["kind"] == "Job":
        return {"Job": dig(job, "spec", "template")}
    if job["kind"] == "RayJob":
        cluster = dig(job, "spec", "rayClusterSpec")
        groups = enumerate(dig(cluster, "workerGroupSpecs") or ())
        workers = {f"worker group {index}": group.get("template") for index, group in groups}
        return {"head": dig(cluster, "headGroupSpec", "template"), **workers}
    roles = dig(job, "spec", "pytorchReplicaSpecs") or {}
    return {role: dig(roles, role, "template") for role in sorted(roles)}


def training_container(kind: str, pod: Manifest, named: str | None) -> Manifest | None:
    """Return the container that a trial is judged by, from a Pod or a Pod template."""
    containers: list[Manifest] = dig(pod, "spec", "containers") or []
    # KubeRay takes the first, whatever its name.
    name = None if kind == "RayJob" else named or ("pytorch" if kind == "PyTorchJob" else None)
    return next((found for found in containers if name in (None, found.get("name"))), None)


def literal(text: str) -> str:
    """Keep Kubernetes from expanding $(NAME) and $$ in a command, an argument or a variable."""
    return text.replace("$", "$$")


def fill(value: Any, values: Values, key: str = "") -> Any:
    """Return a copy with the placeholders of every string filled in."""
    if isinstance(value, list):
        fill_item = _fill_container if key in _CONTAINER_LISTS else fill
        return [fill_item(item, values) for item in value]
    if isinstance(value, dict):
        return {
            name: fill(item, values, "" if key in _FREE_KEYS else name)
            for name, item in value.items()
        }
    if not isinstance(value, str):
        return value
    text = values.in_script(value) if key == "entrypoint" else values.in_text(value)
    if key in _FRACTIONS and re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    return int(text) if key in _WHOLE_NUMBERS and text != value and text.isdecimal() else text


def _fill_container(container: Manifest, values: Values) -> Manifest:
    filled: Manifest = fill(container, values)
    escaped = replace(values, escape=literal)
    command, arguments = container.get("command") or [], container.get("args") or []
    if command:
        filled["command"] = escaped.in_arguments(command)
    if arguments:
        # Filled together, since the script of `command: [sh, -c]` is in args.
        whole = escaped.in_arguments([*command, *arguments])
        filled["args"] = whole[len(filled.get("command") or []) :]
    if container.get("env"):
        filled["env"] = fill(container["env"], escaped)
    return filled
