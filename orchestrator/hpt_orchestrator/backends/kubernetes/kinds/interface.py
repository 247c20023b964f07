"""What differs between kinds of job."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes.manifests import USUAL_KEYS
from hpt_orchestrator.backends.kubernetes.payload import Payload
from hpt_orchestrator.backends.kubernetes.resources import Resource, resource_of
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec.document import Document, Path

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

PORT = 23456
TEMPLATE = ("kubernetes", "template")
RESTARTS_BY_DEFAULT = 2
"""How often a job that restarts without limit may crash before we end it."""


@dataclass(frozen=True)
class Outlook:
    """The state of a job, as read from the job object alone."""

    pods: int
    noticed: bool
    """Its controller has written a status."""
    suspended: bool
    succeeded: bool
    failure: str | None
    """The controller's message, if it has given up on the job."""
    deciding_role: str
    successes_needed: int
    crashes_allowed: int
    submits: bool = False
    """Its `pods` form a cluster. One more Pod, of the deciding role, submits the command to it and
    prints the output. Only the two fields below say how the command ended.
    """
    exit_code: int | None = None
    stopped: bool = False
    spare_role: str | None = None
    """The role of Pods that may come and go without harm, once the command has been submitted."""


class Kind(ABC):
    """A kind need not hold Pod templates. For one that does, see `PodTemplateKind`."""

    name: str
    api_version: str
    operator: str | None = None
    """What must be installed for a cluster to know it."""
    container: str | None = None
    """The training container's name, if the controller requires one. Else the first is used."""
    policy_path: tuple[str, ...] = ("spec",)
    """The path of the mapping that holds suspend, managedBy and ttlSecondsAfterFinished."""
    keys = USUAL_KEYS
    own_settings: tuple[str, ...] = ()
    """The keys of the `kubernetes` block that only this kind's `build` uses."""
    samples_exactly = False
    """Whether a cluster that refuses `sample_pod` would refuse the job's real Pods."""

    @property
    def resource(self) -> Resource:
        return resource_of(self.api_version, self.name)

    def policy_patch(self, patch: Manifest) -> Manifest:
        """Turn a patch of the mapping at `policy_path` into a patch of the whole job."""
        for key in reversed(self.policy_path):
            patch = {key: patch}
        return patch

    # Reading a study.

    @abstractmethod
    def check_template(
        self, source: Document, path: Path, job: Manifest, container: str | None
    ) -> None:
        """Raise if this template cannot be a trial. It may be normalised in place."""

    @abstractmethod
    def command_of(self, job: Manifest, container: str | None) -> tuple[str, ...]:
        """Return what a template says of its command."""

    def states_command(self, job: Manifest, container: str | None) -> bool:
        """Return whether a template leaves no part of its command to the image."""
        return bool(self.command_of(job, container))

    def check_settings(self, document: Document, settings: "KubernetesSettings") -> None:
        """Raise for settings that this kind cannot run with."""
        if settings.inject_sdk and settings.leaves_command_to_image:
            raise document.error(
                ("kubernetes", "inject_sdk"),
                "wraps the command, and the template leaves that to the image. "
                "State `command` in it.",
            )

    # Rendering a trial's job.

    @abstractmethod
    def build(self, settings: "KubernetesSettings", resources: Resources) -> Manifest:
        """Return the spec of a job, for a study with no template."""

    def prepare(self, job: Manifest, built: bool) -> list[Manifest]:
        """Make a named job fit to be a trial. Return other objects that it needs."""
        return []

    @abstractmethod
    def inject(self, job: Manifest, payload: Payload) -> None:
        """Edit the job so that its Pods get the trial's command, variables, labels and volumes."""

    @abstractmethod
    def sample_pod(self, job: Manifest) -> Manifest:
        """Return the metadata and spec of a rendered job's leading Pod, as far as the job says.

        Checkpoints are removed with its image, through its volume.
        """

    # Following a job.

    @abstractmethod
    def outlook(self, job: Manifest) -> Outlook: ...

    @abstractmethod
    def replica(self, pod: Manifest) -> tuple[str, int]:
        """Return the role and the index of a Pod that has the job's labels."""

    def training_container(self, pod: Manifest, named: str | None) -> Manifest | None:
        """Return the container that a trial is judged by, from a Pod or a Pod template."""
        name = named or self.container
        containers: list[Manifest] = dig(pod, "spec", "containers") or []
        return next((found for found in containers if name in (None, found.get("name"))), None)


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
    """Return the variables for torchrun's rendezvous at replica 0."""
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
