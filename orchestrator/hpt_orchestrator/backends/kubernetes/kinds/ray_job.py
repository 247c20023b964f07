"""RayJob, of KubeRay: a Ray cluster for the trial, and a submitter that prints the job's log.

KubeRay pastes `entrypoint` and the runtime env into the submitter's shell, and Ray then reads
them again. So a trial's command and variables travel in the cluster's Pods, as plain values.
"""

import copy
import json
import re
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes import manifest_copy, upload
from hpt_orchestrator.backends.kubernetes.kinds import ray_probes
from hpt_orchestrator.backends.kubernetes.kinds.interface import TEMPLATE
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.manifests import (
    USUAL_KEYS,
    Keys,
    image_and_user,
    literal,
    mark,
)
from hpt_orchestrator.backends.kubernetes.payload import Payload
from hpt_orchestrator.backends.ray import submission
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure, strings_in
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec import yaml_loader
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.resources import read_env

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

COMMAND_VARIABLE = "HPT_COMMAND"
# It holds nothing that a shell expands, in whichever quotes Ray's client passes it on.
ENTRYPOINT = (
    f"python -c \"import os; os.execlp('sh', 'sh', '-c', os.environ['{COMMAND_VARIABLE}'])\""
)
SUBMITTER = "submitter"
_EXIT_CODE = re.compile(r"Job entrypoint command failed with exit code (-?\d+)")
_TAKEN_FROM_HEAD = ("imagePullSecrets", "serviceAccountName", "securityContext", "tolerations")


def _workers(job: Manifest) -> int:
    groups = dig(job, "spec", "rayClusterSpec", "workerGroupSpecs") or ()
    return sum(
        max(_count(group, "replicas"), _count(group, "minReplicas"))
        * (_count(group, "numOfHosts") or 1)
        for group in groups
    )


def _count(group: Manifest, key: str) -> int:
    """Return 0 for anything but a number, and leave it to the API server to reject."""
    return value if isinstance(value := group.get(key), int) else 0


class RayJob(PodTemplateKind):
    name = "RayJob"
    api_version = "ray.io/v1"
    operator = "KubeRay"
    command_is_in_container = False
    built_container = "ray"
    keys = USUAL_KEYS + Keys(
        mappings=("rayClusterSpec", "headGroupSpec", "submitterPodTemplate"),
        lists_of_mappings=("workerGroupSpecs",),
        free_mappings=("rayStartParams",),
        scripts=("entrypoint",),
        whole_numbers=("numOfHosts",),
        fractions=("entrypointNumCpus", "entrypointNumGpus"),
    )

    def pod_templates(self, job: Manifest) -> dict[str, Manifest]:
        cluster = dig(job, "spec", "rayClusterSpec")
        groups = enumerate(dig(cluster, "workerGroupSpecs") or ())
        workers = {f"worker group {index}": group.get("template") for index, group in groups}
        return {"head": dig(cluster, "headGroupSpec", "template"), **workers}

    def training_container(self, pod: Manifest, named: str | None) -> Manifest | None:
        return super().training_container(pod, None)  # KubeRay takes the first, whatever its name.

    def check_template(
        self, source: Document, path: Path, job: Manifest, container: str | None
    ) -> None:
        """Its runtime env is rewritten as JSON."""
        at, spec = (*path, "spec"), job.get("spec") or {}
        if spec.get("clusterSelector"):
            raise source.error(
                (*at, "clusterSelector"),
                "a RayJob trial gets a cluster of its own. For one that exists, use backend: ray.",
            )
        pods = self.pod_templates(job)
        for role, pod in pods.items():
            if not dig(pod, "spec", "containers"):
                raise source.error((*at, "rayClusterSpec"), f"its {role} needs a container.")
        if spec.get("entrypoint") is not None:
            spec["entrypoint"] = source.text((*at, "entrypoint"), spec["entrypoint"])
        if (submitter := spec.get("submitterPodTemplate")) is not None:
            first = self.training_container(submitter, None)
            if first is None or first.get("command"):
                raise source.error(
                    (*at, "submitterPodTemplate"),
                    "needs a container with no command, so that KubeRay's own submits the trial.",
                )
        if spec.get("runtimeEnvYAML"):
            spec["runtimeEnvYAML"] = _runtime_env(source, (*at, "runtimeEnvYAML"), spec, pods)

    def command_of(self, job: Manifest, container: str | None) -> tuple[str, ...]:
        entrypoint = dig(job, "spec", "entrypoint")
        return ("/bin/sh", "-c", entrypoint) if entrypoint else ()

    def states_command(self, job: Manifest, container: str | None) -> bool:
        return bool(self.command_of(job, container))

    def check_settings(self, document: Document, settings: "KubernetesSettings") -> None:
        # Other kinds refuse these keys, but a released hpt took them for a RayJob.
        for key in self.unheeded(settings):
            said = "has no effect, because hpt goes by a RayJob's own status. Remove this key."
            document.notes.append(document.describe(("kubernetes", key), said))
        if settings.leaves_command_to_image:
            raise document.error(TEMPLATE, "has no entrypoint. Add one, or state `command`.")
        runtime_env = (
            dig(settings.template[0], "spec", "runtimeEnvYAML") if settings.template else None
        )
        if settings.upload and "working_dir" in json.loads(runtime_env or "{}"):
            raise document.error(
                ("kubernetes", "upload"),
                "the template's runtime env has a working_dir. Remove one of the two.",
            )

    def build_around(
        self, pod: Manifest, settings: "KubernetesSettings", resources: Resources
    ) -> Manifest:
        cluster: Manifest = {"headGroupSpec": {"rayStartParams": {}, "template": pod}}
        if workers := (resources.nodes or 1) - 1:
            sizes = dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), workers)
            group = {"groupName": "worker", "rayStartParams": {}, "template": copy.deepcopy(pod)}
            cluster["workerGroupSpecs"] = [{**group, **sizes}]
        return {"rayClusterSpec": cluster}

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        spec = job["spec"]
        # The last three would keep the cluster after the end, or train again on a new one.
        for key in (
            "suspend",
            "jobId",
            "backoffLimit",
            "ttlSecondsAfterFinished",
            "deletionStrategy",
        ):
            spec.pop(key, None)
        spec["shutdownAfterJobFinishes"] = True
        spec["submissionMode"] = "K8sJobMode"  # Only this mode has a Pod that prints the job's log.
        # A second submitter would print every report again.
        spec["submitterConfig"] = {"backoffLimit": 0}
        spec["entrypoint"] = ENTRYPOINT
        ray_probes.add(spec["rayClusterSpec"])
        return []

    def set_start(self, container: Manifest, job: Manifest, payload: Payload) -> None:
        study, stated = payload.study, container.get("env")
        forced = {COMMAND_VARIABLE: literal(submission.shell_line(study, payload.argv))}
        # Ray starts its workers, so there is no command to wrap.
        if sdk := upload.SDK_FOLDER if payload.upload else payload.sdk and payload.sdk.path:
            values = {one.get("name"): one.get("value") for one in payload.variables(stated)}
            paths = filter(None, (values.get("PYTHONPATH"), sdk))
            forced["PYTHONPATH"] = ":".join(paths)
        defaults = _as_variables(submission.ray_variables(study))
        container["env"] = payload.variables(stated, defaults, _as_variables(forced))

    def equip(self, pod: Manifest, job: Manifest, payload: Payload) -> None:
        super().equip(pod, job, payload)
        ray = pod["spec"]["containers"][0]
        if payload.upload is not None:
            # Ray's driver and workers inherit the folder that their node was started in.
            ray["workingDir"] = payload.upload.workdir
            ensure(pod["spec"], "initContainers", []).insert(0, _unpacker(ray, payload))

    def inject(self, job: Manifest, payload: Payload) -> None:
        super().inject(job, payload)
        spec = job["spec"]
        if spec.get("runtimeEnvYAML"):  # `check_template` has made it JSON.
            runtime_env = json.loads(spec["runtimeEnvYAML"])
            for variable in payload.env:  # The runtime env would win over the Pod.
                (runtime_env.get("env_vars") or {}).pop(variable["name"], None)
            spec["runtimeEnvYAML"] = json.dumps(runtime_env)
        submitter = ensure(spec, "submitterPodTemplate", _submitter(self.sample_pod(job)["spec"]))
        submitter["spec"]["restartPolicy"] = "Never"
        manifest_copy.undo_pod_admission(submitter)
        mark(submitter, payload.labels, payload.annotations)

    def outlook(self, job: Manifest) -> Outlook:
        status = job.get("status") or {}
        stage, state = status.get("jobDeploymentStatus"), status.get("jobStatus")
        said = status.get("message") or status.get("reason") or ""
        failed, exited = stage in ("Failed", "ValidationFailed"), _EXIT_CODE.match(said)
        succeeded = stage == "Complete" and state == "SUCCEEDED"
        return Outlook(
            pods=1 + _workers(job),
            noticed=bool(stage),
            suspended=bool(job["spec"].get("suspend")),
            succeeded=succeeded,
            # A job that was stopped is Complete too.
            failure=said[:500] if failed or (stage == "Complete" and not succeeded) else None,
            deciding_role=SUBMITTER,
            successes_needed=1,
            crashes_allowed=0,
            submits=True,
            exit_code=0 if succeeded else int(exited[1]) if failed and exited else None,
            stopped=stage == "Complete" and state == "STOPPED",
            # Ray outlives its workers, and an autoscaler adds and removes them as it likes.
            spare_role="worker",
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        return pod["metadata"]["labels"].get("ray.io/node-type", SUBMITTER), 0


def _as_variables(values: dict[str, str]) -> list[Manifest]:
    return [{"name": name, "value": value} for name, value in values.items()]


def _unpacker(ray: Manifest, payload: Payload) -> Manifest:
    # A quota refuses a container that states none. These add nothing to what the Pod asks for.
    resources = {
        key: {name: amounts[name] for name in ("cpu", "memory") if name in amounts}
        for key in ("requests", "limits")
        if (amounts := dig(ray, "resources", key))
    }
    return {
        "name": "hpt-unpack",
        **image_and_user(ray),
        "command": upload.unpack_command(),
        "resources": resources,
        "volumeMounts": [{"name": one.name, "mountPath": one.path} for one in payload.volumes],
    }


def _submitter(head: Manifest) -> Manifest:
    """Return a copy of KubeRay's default submitter, which would otherwise lack our labels."""
    ray = head["containers"][0]
    container = {
        "name": "ray-job-submitter",
        **image_and_user(ray),
        "resources": {
            "requests": {"cpu": "100m", "memory": "200Mi"},
            "limits": {"cpu": "1", "memory": "1Gi"},
        },
    }
    taken = {key: copy.deepcopy(head[key]) for key in _TAKEN_FROM_HEAD if key in head}
    return {"spec": {"containers": [container], **taken}}


def _runtime_env(source: Document, path: Path, spec: Manifest, pods: dict[str, Manifest]) -> str:
    text = source.text(path, spec["runtimeEnvYAML"])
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
    for pod in pods.values() if moved else ():
        env = ensure(pod["spec"]["containers"][0], "env", [])
        env[:] = [variable for variable in env if variable.get("name") not in moved]
        env += _as_variables(moved)
    kept = {name: value for name, value in variables.items() if name not in moved}
    runtime_env = {**inner.data, "env_vars": kept}
    if placeholders.names_in(strings_in(runtime_env)):
        raise source.error(path, "takes placeholders only in env_vars.")
    return json.dumps(runtime_env)
