"""RayJob, of KubeRay: a Ray cluster for the trial, and a submitter that prints the job's log.

KubeRay pastes `entrypoint` and the runtime env into the submitter's shell, and Ray then reads
them again. So a trial's command and variables travel in the cluster's Pods, as plain values.
"""

import copy
import json
import re

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes import injection
from hpt_orchestrator.backends.kubernetes.kinds.interface import Outlook
from hpt_orchestrator.backends.kubernetes.manifests import literal, pod_templates
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.backends.ray import submission
from hpt_orchestrator.model.manifests import Manifest, dig, ensure
from hpt_orchestrator.model.study import Resources, Study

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
    """Anything but a number is for the API server to refuse."""
    return value if isinstance(value := group.get(key), int) else 0


class RayJob:
    policy_path: tuple[str, ...] = ("spec",)

    def build(self, pod: Manifest, settings: KubernetesSettings, resources: Resources) -> Manifest:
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
        spec["submissionMode"] = "K8sJobMode"  # No other has a Pod whose log is the job's.
        spec["submitterConfig"] = {"backoffLimit": 0}  # A second would print every report again.
        spec["entrypoint"] = ENTRYPOINT
        return []

    def variables(self, job: Manifest, built: bool) -> list[Manifest]:
        return []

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
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        return pod["metadata"]["labels"].get("ray.io/node-type", SUBMITTER), 0


def hand_command(container: Manifest, study: Study, argv: list[str]) -> None:
    """Give a Ray node, whose variables are set, what it takes to run the trial's command."""
    variables = {variable.get("name"): variable for variable in container["env"]}
    for name, text in submission.ray_variables(study).items():
        variables.setdefault(name, {"name": name, "value": text})
    line = literal(submission.shell_line(study, argv))
    variables[COMMAND_VARIABLE] = {"name": COMMAND_VARIABLE, "value": line}
    if KubernetesSettings.of(
        study
    ).inject_sdk:  # Ray starts its workers, so there is no command to wrap.
        path = filter(None, (dig(variables, "PYTHONPATH", "value"), injection.FOLDER))
        variables["PYTHONPATH"] = {"name": "PYTHONPATH", "value": ":".join(path)}
    container["env"] = list(variables.values())


def complete(manifest: Manifest, job: Job) -> Manifest:
    """Finish a job whose cluster is equipped, and return its submitter's Pod template."""
    spec = manifest["spec"]
    if spec.get("runtimeEnvYAML"):  # The study's reader has made it JSON.
        runtime_env = json.loads(spec["runtimeEnvYAML"])
        for name in job.attempt.launch.env:  # The runtime env would win over the Pod.
            (runtime_env.get("env_vars") or {}).pop(name, None)
        spec["runtimeEnvYAML"] = json.dumps(runtime_env)
    # KubeRay's own submitter would lack our labels, so this is that one again.
    head = pod_templates(manifest)["head"]["spec"]
    ray = head["containers"][0]
    container = {
        "name": "ray-job-submitter",
        **{key: ray[key] for key in ("image", "imagePullPolicy", "securityContext") if key in ray},
        "resources": {
            "requests": {"cpu": "100m", "memory": "200Mi"},
            "limits": {"cpu": "1", "memory": "1Gi"},
        },
    }
    taken = {key: copy.deepcopy(head[key]) for key in _TAKEN_FROM_HEAD if key in head}
    pod: Manifest = ensure(
        spec, "submitterPodTemplate", {"spec": {"containers": [container], **taken}}
    )
    pod["spec"]["restartPolicy"] = "Never"
    return pod
