"""PyTorchJob, of Kubeflow's Training Operator v1.8.1 and later."""

import copy
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes.kinds import interface
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS, Keys
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec.document import Document, Path

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

_ROLE = "training.kubeflow.org/replica-type"
_INDEX = "training.kubeflow.org/replica-index"


def _replicas(job: Manifest) -> dict[str, int]:
    roles = job["spec"]["pytorchReplicaSpecs"]
    return {role: spec.get("replicas", 1) for role, spec in roles.items()}


class PyTorchJob(PodTemplateKind):
    name = "PyTorchJob"
    api_version = "kubeflow.org/v1"
    operator = "Kubeflow's Training Operator"
    container = built_container = "pytorch"
    policy_path = ("spec", "runPolicy")
    keys = USUAL_KEYS + Keys(
        mappings=("runPolicy", "elasticPolicy", "pytorchReplicaSpecs", "Master", "Worker"),
        texts=("nprocPerNode",),
        whole_numbers=("nProcPerNode",),
    )
    own_settings = ("master", "min_nodes")

    def pod_templates(self, job: Manifest) -> dict[str, Manifest]:
        roles = dig(job, "spec", "pytorchReplicaSpecs") or {}
        return {role: dig(roles, role, "template") for role in sorted(roles)}

    def check_template(
        self, source: Document, path: Path, job: Manifest, container: str | None
    ) -> None:
        at, pods = (*path, "spec", "pytorchReplicaSpecs"), self.pod_templates(job)
        if not pods or pods.keys() - {"Master", "Worker"}:
            raise source.error(at, "must have a Master, a Worker or both.")
        for role, pod in pods.items():
            self.check_pod(source, (*at, role, "template"), pod, container)

    def build_around(
        self, pod: Manifest, settings: "KubernetesSettings", resources: Resources
    ) -> Manifest:
        nodes, processes = resources.nodes or 1, interface.processes_per_node(resources)
        masters = int(settings.master and not settings.min_nodes)
        counts = {"Master": masters, "Worker": nodes - masters}
        roles = {
            role: {"replicas": n, "template": copy.deepcopy(pod)} for role, n in counts.items() if n
        }
        if not settings.min_nodes:
            return {"nprocPerNode": str(processes), "pytorchReplicaSpecs": roles}
        elastic = {
            "rdzvBackend": "c10d",
            "minReplicas": settings.min_nodes,
            "maxReplicas": nodes,
            "nProcPerNode": processes,
        }
        return {"elasticPolicy": elastic, "pytorchReplicaSpecs": roles}

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        policy = ensure(job["spec"], "runPolicy", {})
        policy.pop("suspend", None)
        # "None" leaves a failed job's other Pods holding GPUs, and "All" deletes the logs.
        policy["cleanPodPolicy"] = "Running"
        if policy.get("backoffLimit") == 0:
            del policy["backoffLimit"]  # With 0 the operator deletes the Pods, logs and all.
            for role in job["spec"]["pytorchReplicaSpecs"].values():
                role["restartPolicy"] = "Never"
        for role in job["spec"]["pytorchReplicaSpecs"].values():
            ensure(role, "replicas", 1)
            ensure(role, "restartPolicy", "Never")  # The operator's default restarts for ever.
        if dig(job, "spec", "elasticPolicy", "rdzvId"):
            job["spec"]["elasticPolicy"]["rdzvId"] = job["metadata"]["name"]
        return []

    def rank_variables(self, job: Manifest, built: bool) -> list[Manifest]:
        replicas = _replicas(job)
        if "Master" in replicas or dig(job, "spec", "elasticPolicy") is not None:
            return []
        # With no Master the operator gives no rank, so every Worker would take itself for 0.
        index = f"metadata.labels['{_INDEX}']"
        variables = [
            interface.from_field("HPT_REPLICA", index),
            {"name": "HPT_REPLICAS", "value": str(replicas["Worker"])},
        ]
        if built and replicas["Worker"] > 1:
            variables += interface.rendezvous(f"{job['metadata']['name']}-worker-0", index)
            variables.append({"name": "WORLD_SIZE", "value": str(replicas["Worker"])})
        return variables

    def outlook(self, job: Manifest) -> Outlook:
        replicas = _replicas(job)
        deciding = min(replicas)  # Master, if there is one.
        elastic = dig(job, "spec", "elasticPolicy") is not None
        policies = {r.get("restartPolicy") for r in job["spec"]["pytorchReplicaSpecs"].values()}
        limit = dig(job, "spec", "runPolicy", "backoffLimit")
        restarts = interface.RESTARTS_BY_DEFAULT if limit is None else limit
        return Outlook(
            pods=sum(replicas.values()),
            noticed=bool(dig(job, "status", "conditions")),
            suspended=bool(dig(job, "spec", "runPolicy", "suspend")),
            succeeded=interface.condition(job, "Succeeded") is not None,
            failure=interface.failure(job),
            deciding_role=deciding.lower(),
            successes_needed=1 if elastic else replicas[deciding],
            crashes_allowed=0 if policies == {"Never"} else restarts,
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        labels = pod["metadata"]["labels"]
        return labels.get(_ROLE, "worker"), int(labels.get(_INDEX, 0))
