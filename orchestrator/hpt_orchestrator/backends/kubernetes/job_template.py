"""`kubernetes.template`: the user's own job manifest, in a file or inline."""

import copy
from pathlib import Path as File
from typing import Any

from hpt_orchestrator.backends.kubernetes import manifests, ray_job_template
from hpt_orchestrator.backends.kubernetes.manifests import API_VERSIONS
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.manifests import Manifest, dig, strings_in
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.wording import listing, nearest
from hpt_orchestrator.spec import templates, yaml_loader
from hpt_orchestrator.spec.document import Document, Path, shown

KEY = ("kubernetes", "template")

# The parts that we read or add to. The API server checks the rest.
_MAPPINGS = {
    "metadata",
    "spec",
    "labels",
    "annotations",
    "template",
    "runPolicy",
    "elasticPolicy",
    "pytorchReplicaSpecs",
    "Master",
    "Worker",
    "limits",
    "requests",
    "resources",
    "rayClusterSpec",
    "headGroupSpec",
    "submitterPodTemplate",
}
_LISTS_OF_MAPPINGS = {
    "containers",
    "initContainers",
    "env",
    "envFrom",
    "volumes",
    "volumeMounts",
    "imagePullSecrets",
    "workerGroupSpecs",
}
_TEXT_MAPPINGS = {
    "labels",
    "annotations",
    "limits",
    "requests",
    "nodeSelector",
    "data",
    "rayStartParams",
}
_LISTS_OF_TEXT = {"command", "args"}


def read(
    document: Document, value: Any, container: str | None, space: Space, folder: str | None
) -> tuple[tuple[Manifest, ...], list[str]]:
    """Return the job followed by its ConfigMaps, and warnings."""
    jobs, config_maps, warnings = [], [], []
    parts = _parts(document, value, folder)
    if len(parts) == 1 and _is_of_another_operator(parts[0][2]):
        return (parts[0][2],), []  # It can be checked and converted, but not run.
    for source, path, given in parts:
        kind = dig(given, "kind")
        if kind not in ("ConfigMap", *API_VERSIONS):
            raise source.error(
                (*path, "kind"),
                f"is {shown(kind)}, but a template holds one {listing(API_VERSIONS, 'or')}, and "
                "perhaps ConfigMaps. Create anything else with kubectl.",
            )
        manifest = normalised(source, path, copy.deepcopy(given))
        if kind == "ConfigMap":
            if not isinstance(dig(manifest, "metadata", "name"), str):
                raise source.error(path, "a ConfigMap needs metadata.name.")
            config_maps.append(manifest)
        else:
            _check_job(source, path, manifest, container)
            jobs.append(manifest)
        warnings += _check_placeholders(source, path, manifest, space)
    if len(jobs) != 1:
        raise document.error(KEY, f"must hold one job, but it holds {len(jobs)}.")
    return (*jobs, *config_maps), warnings


def _is_of_another_operator(manifest: Any) -> bool:
    kind, group = dig(manifest, "kind"), str(dig(manifest, "apiVersion")).partition("/")[0]
    return isinstance(kind, str) and kind not in API_VERSIONS and "." in group


def _containers(job: Manifest, container: str | None) -> list[Manifest]:
    pods = manifests.pod_templates(job).values()
    return [manifests.training_container(job["kind"], pod, container) or {} for pod in pods]


def command_of(job: Manifest, container: str | None) -> tuple[str, ...]:
    if job["kind"] == "RayJob":
        entrypoint = dig(job, "spec", "entrypoint")
        return ("/bin/sh", "-c", entrypoint) if entrypoint else ()
    leading = _containers(job, container)[0]
    return (*(leading.get("command") or ()), *(leading.get("args") or ()))


def states_command(job: Manifest, container: str | None) -> bool:
    if job["kind"] == "RayJob":
        return bool(command_of(job, container))
    return all(found.get("command") for found in _containers(job, container))


def _parts(document: Document, value: Any, folder: str | None) -> list[tuple[Document, Path, Any]]:
    if isinstance(value, list):
        return [(document, (*KEY, index), item) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return [(document, KEY, value)]
    if folder is None:
        raise document.error(KEY, "cannot name a file here. Put the manifest itself in its place.")
    file = File(folder, value)
    if not file.is_file():
        raise document.error(KEY, f"there is no file {file}. Paths start from the study file.")
    return [
        (part, (), part.data)
        for part in yaml_loader.load_all(yaml_loader.read_text(file), str(file))
    ]


def normalised(source: Document, path: Path, value: Any, key: str = "") -> Any:
    """Check shapes, and turn numbers into text where the API server takes only text."""
    if value is None:
        return None
    expected = (
        dict if key in _MAPPINGS else list if key in _LISTS_OF_MAPPINGS | _LISTS_OF_TEXT else None
    )
    if expected is not None and not isinstance(value, expected):
        raise source.error(path, f"must be a {'mapping' if expected is dict else 'list'}.")
    if key in _LISTS_OF_TEXT:
        return [source.text((*path, index), item) for index, item in enumerate(value)]
    if key in _TEXT_MAPPINGS and isinstance(value, dict):
        return {name: source.text((*path, name), item) for name, item in value.items()}
    if key == "nprocPerNode" or (key == "value" and path[-3:-2] == ("env",)):
        return source.text(path, value)
    if isinstance(value, dict):
        return {name: normalised(source, (*path, name), item, name) for name, item in value.items()}
    if isinstance(value, list):
        for index, item in enumerate(value):
            if key in _LISTS_OF_MAPPINGS and not isinstance(item, dict):
                raise source.error((*path, index), "must be a mapping.")
        return [normalised(source, (*path, index), item, "") for index, item in enumerate(value)]
    return value


def _check_job(source: Document, path: Path, job: Manifest, container: str | None) -> None:
    kind = job["kind"]
    if job.setdefault("apiVersion", API_VERSIONS[kind]) != API_VERSIONS[kind]:
        raise source.error((*path, "apiVersion"), f"must be {API_VERSIONS[kind]}.")
    if kind == "RayJob":
        ray_job_template.check(source, path, job)
        return
    pods = manifests.pod_templates(job)
    if not pods or (kind == "PyTorchJob" and pods.keys() - {"Master", "Worker"}):
        raise source.error(
            (*path, "spec", "pytorchReplicaSpecs"), "must have a Master, a Worker or both."
        )
    for role, pod in pods.items():
        if manifests.training_container(kind, pod, container) is None:
            name = container or ("pytorch" if kind == "PyTorchJob" else None)
            within = ("template",) if kind == "Job" else ("pytorchReplicaSpecs", role, "template")
            raise source.error(
                (*path, "spec", *within), f"needs a container{f' named {name}' if name else ''}."
            )


def _check_placeholders(
    source: Document, path: Path, manifest: Manifest, space: Space
) -> list[str]:
    values = placeholders.Values({}, declared=space.names)
    templates.check_size(source, path, strings_in(manifest))
    try:
        manifests.fill(manifest, values)
    except InputError as error:
        raise source.error(path, str(error)) from None
    warnings = []
    # A manifest may hold another tool's templates, so only a likely misspelling is refused.
    for name in dict.fromkeys(placeholders.names_in(strings_in(manifest))):
        if not values.knows(name):
            if near := nearest(name, (*space.names, *placeholders.BUILT_IN), cutoff=0.75):
                raise source.error(path, f"{{{{{name}}}}} is not a parameter. Did you mean {near}?")
            warnings.append(
                source.describe(path, f"{{{{{name}}}}} is not a parameter, so it is left as it is.")
            )
    return warnings
