"""What a RayJob must be like to serve as a template."""

import json

from hpt_orchestrator.backends.kubernetes import manifests
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.manifests import Manifest, dig, ensure, strings_in
from hpt_orchestrator.spec import yaml_loader
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.resources import read_env


def check(source: Document, path: Path, job: Manifest) -> None:
    """Raise if it cannot be a trial. Its runtime env is rewritten as JSON."""
    at, spec = (*path, "spec"), job.get("spec") or {}
    if spec.get("clusterSelector"):
        raise source.error(
            (*at, "clusterSelector"),
            "a RayJob trial gets a cluster of its own. For one that exists, use backend: ray.",
        )
    for role, pod in manifests.pod_templates(job).items():
        if not dig(pod, "spec", "containers"):
            raise source.error((*at, "rayClusterSpec"), f"its {role} needs a container.")
    if spec.get("entrypoint") is not None:
        spec["entrypoint"] = source.text((*at, "entrypoint"), spec["entrypoint"])
    if (submitter := spec.get("submitterPodTemplate")) is not None:
        container = manifests.training_container("RayJob", submitter, None)
        if container is None or container.get("command"):
            raise source.error(
                (*at, "submitterPodTemplate"),
                "needs a container with no command, so that KubeRay's own submits the trial.",
            )
    if spec.get("runtimeEnvYAML"):
        spec["runtimeEnvYAML"] = _runtime_env(source, (*at, "runtimeEnvYAML"), job)


def _runtime_env(source: Document, path: Path, job: Manifest) -> str:
    text = source.text(path, job["spec"]["runtimeEnvYAML"])
    try:
        inner = yaml_loader.load_mapping(text, "line")
        stated = inner.data.get("env_vars") or {}
        if not isinstance(stated, dict):
            raise InputError("env_vars must be a mapping.")
        variables = read_env(inner, ("env_vars",), stated)
    except InputError as error:
        raise source.error(path, f"{error} A placeholder needs quotes here.") from None
    # The submitter's shell would read a value in here, so those of a trial go to the Pods.
    moved = {name: value for name, value in variables.items() if placeholders.names_in([value])}
    for pod in manifests.pod_templates(job).values() if moved else ():
        env = ensure(pod["spec"]["containers"][0], "env", [])
        env[:] = [variable for variable in env if variable.get("name") not in moved]
        env += [{"name": name, "value": value} for name, value in moved.items()]
    kept = {name: value for name, value in variables.items() if name not in moved}
    runtime_env = {**inner.data, "env_vars": kept}
    if placeholders.names_in(strings_in(runtime_env)):
        raise source.error(path, "takes placeholders only in env_vars.")
    return json.dumps(runtime_env)
