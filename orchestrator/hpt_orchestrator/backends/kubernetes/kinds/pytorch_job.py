"""PyTorchJob, of Kubeflow's Training Operator v1.8.1 and later."""

import copy
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes.kinds import interface
from hpt_orchestrator.backends.kubernetes.kinds.interface import TEMPLATE
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.labels import REPLICA_INDEX
from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS, Keys, mark
from hpt_orchestrator.backends.kubernetes.payload import Payload
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.resources import processes_per_node

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

_ROLE = "training.kubeflow.org/replica-type"
_ISTIO = "sidecar.istio.io/inject"
_NO_RESTARTS = "hpt/no-restarts"
"""Marks a job that has OnFailure only so that the operator replaces a lost Pod."""
# torchrun starts the script again on the nodes that are left, and by default may never do that.
_ELASTIC_RESTARTS = 3


def _replicas(job: Manifest) -> dict[str, int]:
    roles = job["spec"]["pytorchReplicaSpecs"]
    return {role: spec.get("replicas", 1) for role, spec in roles.items()}


def _least_pods(job: Manifest) -> int | None:
    """Return an elastic job's minimum, if it has more Pods than that."""
    least, replicas = dig(job, "spec", "elasticPolicy", "minReplicas"), _replicas(job)
    if isinstance(least, int) and all(isinstance(count, int) for count in replicas.values()):
        return least if 0 < least < sum(replicas.values()) else None
    return None


def _host(job: Manifest) -> str | None:
    if "Master" in _replicas(job):
        return "master-0"
    return None if dig(job, "spec", "elasticPolicy", "rdzvHost") else "worker-0"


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

    def check_settings(self, document: Document, settings: "KubernetesSettings") -> None:
        """Refuse what the operator's webhook would, which the CRD alone lets by."""
        super().check_settings(document, settings)
        if not settings.template:
            if settings.container not in (None, self.container):
                raise document.error(
                    ("kubernetes", "container"),
                    f"the operator requires the name {self.container}. Remove this key.",
                )
            return
        job = settings.template[0]
        if dig(job, "spec", "elasticPolicy", "nProcPerNode") and job["spec"].get("nprocPerNode"):
            raise document.error(
                (*TEMPLATE, "spec", "elasticPolicy", "nProcPerNode"),
                "the operator refuses this beside nprocPerNode. Remove one of them.",
            )
        at = (*TEMPLATE, "spec", "pytorchReplicaSpecs")
        masters = _replicas(job).get("Master")
        if isinstance(masters, int) and masters != 1:
            raise document.error((*at, "Master", "replicas"), "must be 1. Make the rest Workers.")
        for role, pod in self.pod_templates(job).items():
            path, training = (
                (*at, role, "template"),
                self.training_container(pod, settings.container),
            )
            if self.training_container(pod, None) is None:
                raise document.error(
                    path,
                    f"the operator requires a container named {self.container}. "
                    f"Rename {settings.container}, and remove kubernetes.container.",
                )
            for one in pod["spec"]["containers"]:
                if not (one.get("image") or (one is training and settings.image)):
                    raise document.error(path, f"container {one.get('name')} needs an image.")

    def build_around(
        self, pod: Manifest, settings: "KubernetesSettings", resources: Resources
    ) -> Manifest:
        nodes, processes = resources.nodes or 1, processes_per_node(resources)
        # Beside a Master, Workers get an init container that Pod Security's `restricted` refuses.
        refused = settings.restricted and nodes > 1
        masters = int(settings.master and not settings.min_nodes and not refused)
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
        if settings.min_nodes < nodes:
            elastic["maxRestarts"] = _ELASTIC_RESTARTS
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
        roles = job["spec"]["pytorchReplicaSpecs"].values()
        for role in roles:
            ensure(role, "replicas", 1)
        # With Never, the operator fails the job when it loses any Pod.
        spares = _least_pods(job) is not None
        if spares and not any(role.get("restartPolicy") for role in roles):
            mark(job, {}, {_NO_RESTARTS: "true"})
        for role in roles:
            ensure(role, "restartPolicy", "OnFailure" if spares else "Never")
        if dig(job, "spec", "elasticPolicy", "rdzvId"):
            job["spec"]["elasticPolicy"]["rdzvId"] = job["metadata"]["name"]
        return []

    def inject(self, job: Manifest, payload: Payload) -> None:
        super().inject(job, payload)
        # Istio's proxy never exits, and breaks the connections between nodes.
        for pod in self.pod_templates(job).values() if payload.built else ():
            if _ISTIO not in {**payload.labels, **payload.annotations}:
                mark(pod, {_ISTIO: "false"}, {_ISTIO: "false"})

    def rank_variables(self, job: Manifest, built: bool) -> list[Manifest]:
        replicas = _replicas(job)
        if "Master" in replicas or dig(job, "spec", "elasticPolicy") is not None:
            return []
        # With no Master the operator gives no rank, so every Worker would take itself for 0.
        index = f"metadata.labels['{REPLICA_INDEX}']"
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
        once = policies == {"Never"} or dig(job, "metadata", "annotations", _NO_RESTARTS)
        least = _least_pods(job)
        return Outlook(
            pods=sum(replicas.values()),
            noticed=bool(dig(job, "status", "conditions")),
            suspended=bool(dig(job, "spec", "runPolicy", "suspend")),
            succeeded=interface.condition(job, "Succeeded") is not None,
            failure=interface.failure(job),
            deciding_role=deciding.lower(),
            successes_needed=1 if elastic else replicas[deciding],
            crashes_allowed=0 if once else restarts,
            least_pods=least,
            host=_host(job) if least else None,
            waiter="init-pytorch",
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        labels = pod["metadata"]["labels"]
        return labels.get(_ROLE, "worker"), int(labels.get(REPLICA_INDEX, 0))
