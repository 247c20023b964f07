"""What differs between kinds of job."""

from dataclasses import dataclass
from typing import Protocol

from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.manifests import Manifest, dig
from hpt_orchestrator.model.study import Resources

PORT = 23456
RESTARTS_BY_DEFAULT = 2
"""How often a job that restarts without limit may crash before we end it."""


@dataclass(frozen=True)
class Outlook:
    """What a job's own object says."""

    pods: int
    noticed: bool
    """Its controller has written a status."""
    suspended: bool
    succeeded: bool
    failure: str | None
    """Its controller's words, if that has given up on it."""
    deciding_role: str
    successes_needed: int
    crashes_allowed: int
    submits: bool = False
    """Its `pods` are a cluster. One more, of the deciding role, hands that the command and prints
    its output, and only the two fields below say how the command ended."""
    exit_code: int | None = None
    stopped: bool = False


class Kind(Protocol):
    policy_path: tuple[str, ...]
    """The path of the mapping that holds ttlSecondsAfterFinished."""

    def build(self, pod: Manifest, settings: KubernetesSettings, resources: Resources) -> Manifest:
        """Return a job's spec around this Pod template."""

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        """Make a named job fit to be a trial. Return other objects that it needs."""

    def variables(self, job: Manifest, built: bool) -> list[Manifest]:
        """Return variables that tell replicas apart, where the controller sets none."""

    def outlook(self, job: Manifest) -> Outlook: ...

    def replica(self, pod: Manifest) -> tuple[str, int]:
        """Return a Pod's role and index."""


def condition(found: Manifest, kind: str) -> Manifest | None:
    """Return the condition of this type, if it holds."""
    conditions: list[Manifest] = dig(found, "status", "conditions") or []
    return next((c for c in conditions if c["type"] == kind and c["status"] == "True"), None)


def failure(job: Manifest) -> str | None:
    failed = condition(job, "Failed")
    return None if failed is None else failed.get("message") or failed.get("reason", "")


def from_field(name: str, path: str) -> Manifest:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def rendezvous(host: str, index_path: str) -> list[Manifest]:
    """Return what torchrun needs to meet at replica 0."""
    values = {"MASTER_ADDR": host, "MASTER_PORT": str(PORT)}
    return [
        *(
            {"name": prefix + name, "value": v}
            for name, v in values.items()
            for prefix in ("", "PET_")
        ),
        from_field("PET_NODE_RANK", index_path),
        from_field("RANK", index_path),
    ]


def processes_per_node(resources: Resources) -> int:
    # torchrun's "auto" would start one for each CPU of the node, whatever the Pod may use.
    return max(int(resources.gpus or 0), 1)
