"""A plain Job, for clusters with no operator."""

from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.kinds import interface
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.kinds.pod_templates import PodTemplateKind
from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS, Keys
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.resources import processes_per_node

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

INDEX = "batch.kubernetes.io/job-completion-index"
# What the API server adds to a stored Job, and refuses in a new one.
_STORED_LABELS = [
    f"{p}{name}" for p in ("", "batch.kubernetes.io/") for name in ("controller-uid", "job-name")
]


def _pods(job: Manifest) -> int:
    return int(job["spec"].get("completions") or 1)


def never_restart_unasked(spec: Manifest) -> None:
    """Edit a Job's spec, which by default would run a crashed script seven times."""
    restarts = ensure(spec["template"]["spec"], "restartPolicy", "Never") != "Never"
    ensure(spec, "backoffLimit", interface.RESTARTS_BY_DEFAULT + 1 if restarts else 0)


class Job(PodTemplateKind):
    name = "Job"
    api_version = "batch/v1"
    keys = USUAL_KEYS + Keys(whole_numbers=("parallelism", "completions"))

    def pod_templates(self, job: Manifest) -> dict[str, Manifest]:
        return {"Job": dig(job, "spec", "template")}

    def check_template(
        self, source: Document, path: Path, job: Manifest, container: str | None
    ) -> None:
        self.check_pod(source, (*path, "spec", "template"), self.sample_pod(job), container)

    def build_around(
        self, pod: Manifest, settings: "KubernetesSettings", resources: Resources
    ) -> Manifest:
        nodes, processes = resources.nodes or 1, processes_per_node(resources)
        pod["spec"]["containers"][0]["env"] = [
            {"name": "PET_NNODES", "value": str(nodes)},
            {"name": "PET_NPROC_PER_NODE", "value": str(processes)},
        ]
        several = {"completionMode": "Indexed", "completions": nodes, "parallelism": nodes}
        return {"template": pod, **(several if nodes > 1 else {})}

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        spec, pod, name = job["spec"], self.sample_pod(job), job["metadata"]["name"]
        for key in ("suspend", "selector", "manualSelector"):
            spec.pop(key, None)
        for label in _STORED_LABELS:
            for labelled in (job, pod):
                (dig(labelled, "metadata", "labels") or {}).pop(label, None)
        never_restart_unasked(spec)
        if not built or _pods(job) == 1:
            return []
        pod["spec"]["subdomain"] = name
        headless = {
            "clusterIP": "None",
            "selector": {labels.JOB: name},
            "publishNotReadyAddresses": True,
        }
        return [
            {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": headless}
        ]

    def rank_variables(self, job: Manifest, built: bool) -> list[Manifest]:
        if job["spec"].get("completionMode") != "Indexed":
            return []
        name, index = job["metadata"]["name"], f"metadata.annotations['{INDEX}']"
        size = str(_pods(job))
        if built:
            return [
                *interface.rendezvous(f"{name}-0.{name}", index),
                {"name": "WORLD_SIZE", "value": size},
            ]
        return [interface.from_field("HPT_REPLICA", index), {"name": "HPT_REPLICAS", "value": size}]

    def outlook(self, job: Manifest) -> Outlook:
        spec = job["spec"]
        in_place = spec["template"]["spec"]["restartPolicy"] != "Never"
        return Outlook(
            pods=min(_pods(job), spec.get("parallelism") or 1),
            noticed=bool(job.get("status")),
            suspended=bool(spec.get("suspend")),
            succeeded=interface.condition(job, "Complete") is not None,
            failure=interface.failure(job),
            deciding_role="node",
            successes_needed=_pods(job),
            # At its limit of restarts in place, the controller deletes the Pod with its log.
            crashes_allowed=max(spec.get("backoffLimit", 0) - in_place, 0),
        )

    def replica(self, pod: Manifest) -> tuple[str, int]:
        return "node", int(dig(pod, "metadata", "annotations", INDEX) or 0)
