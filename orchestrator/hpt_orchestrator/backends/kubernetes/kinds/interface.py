"""What differs between kinds of job."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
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
SUCCESSES = ("Succeeded", "Complete", "Completed")
"""What controllers call the condition of a job that has succeeded."""
RESTARTS_BY_DEFAULT = 2
"""How often a job that restarts without limit may crash before we end it."""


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
    fixed_settings: Mapping[str, tuple[str, ...]] = {
        "succeeded": SUCCESSES,
        "failed": ("Failed",),
        "primary": (),
    }
    """Keys that it does not heed, each with the values that would change nothing."""
    has_default_image = False
    """Whether a job that we build may leave its image to the cluster."""
    samples_exactly = False
    """Whether a cluster that refuses `sample_pod` would refuse the job's real Pods."""

    @property
    def resource(self) -> Resource:
        return resource_of(self.api_version, self.name)

    @property
    def knows_its_leader(self) -> bool:
        """Whether the leading role is plain without `kubernetes.primary`."""
        return True

    def shaped_by(self, settings: "KubernetesSettings") -> "Kind":
        """Return the kind as one study uses it, if its settings say how to read a job."""
        return self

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

    def unheeded(self, settings: "KubernetesSettings") -> list[str]:
        """Return the keys that ask for what this kind will not do."""
        fixed = self.fixed_settings.items()
        return [key for key, usual in fixed if getattr(settings, key) not in (None, *usual)]

    def check_settings(self, document: Document, settings: "KubernetesSettings") -> None:
        """Raise for settings that this kind cannot run with."""
        for key in self.unheeded(settings):
            raise document.error(
                ("kubernetes", key), f"hpt knows how to read a {self.name}. Remove this key."
            )
        for key in ("upload", "inject_sdk"):
            if getattr(settings, key) and settings.leaves_command_to_image:
                raise document.error(
                    ("kubernetes", key),
                    "wraps the command, and the template leaves that to the image. "
                    "State `command` in it.",
                )

    def cautions(self) -> list[str]:
        """Return what to warn of as a study starts."""
        return []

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


def role_word(name: str) -> str:
    """Return a role as letters alone, or a log line would not be seen to be another replica's."""
    return re.sub("[^a-z]", "", name.lower())[:40] or "pod"


def condition(found: Manifest, kind: str) -> Manifest | None:
    """Return the condition of this type, if it holds."""
    conditions: list[Manifest] = dig(found, "status", "conditions") or []
    return next((c for c in conditions if (c.get("type"), c.get("status")) == (kind, "True")), None)


def failure(job: Manifest, kind: str = "Failed") -> str | None:
    failed = condition(job, kind)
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
