"""The base of the kinds whose jobs hold whole Pod templates, which we may edit."""

import copy
from abc import abstractmethod
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.kubernetes import manifest_copy, pod_settings
from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.manifests import mark, mount_holding
from hpt_orchestrator.backends.kubernetes.payload import Payload, Volume
from hpt_orchestrator.model.nested_data import Manifest, dig, ensure, strings_in
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec.document import Document, Path

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings

# The default /dev/shm is 64 MB, which DataLoader workers and NCCL outgrow.
SHARED_MEMORY = Volume("hpt-shm", {"emptyDir": {"medium": "Memory"}}, "/dev/shm")


class PodTemplateKind(Kind):
    samples_exactly = True
    command_is_in_container = True
    built_container = "train"
    """What the training container is called in a job that we build."""

    @abstractmethod
    def pod_templates(self, job: Manifest) -> dict[str, Manifest]:
        """Return the templates of the Pods that train, by role, the leading one first."""

    @abstractmethod
    def build_around(
        self, pod: Manifest, settings: "KubernetesSettings", resources: Resources
    ) -> Manifest:
        """Return a job's spec around this Pod template."""

    def rank_variables(self, job: Manifest, built: bool) -> list[Manifest]:
        """Return variables that tell replicas apart, where the controller sets none."""
        return []

    def set_start(self, container: Manifest, job: Manifest, payload: Payload) -> None:
        """Give a training container its variables and its command."""
        ranks = self.rank_variables(job, payload.built)
        container["env"] = payload.variables(container.get("env"), ranks)
        payload.set_command(container)

    def check_pod(self, source: Document, path: Path, pod: Manifest, named: str | None) -> None:
        if self.training_container(pod, named) is None:
            name = named or self.container
            raise source.error(path, f"needs a container{f' named {name}' if name else ''}.")

    def command_of(self, job: Manifest, container: str | None) -> tuple[str, ...]:
        leading = self._containers(job, container)[0]
        return (*(leading.get("command") or ()), *(leading.get("args") or ()))

    def states_command(self, job: Manifest, container: str | None) -> bool:
        return all(found.get("command") for found in self._containers(job, container))

    def build(self, settings: "KubernetesSettings", resources: Resources) -> Manifest:
        container = {"name": settings.container or self.built_container}
        # Then the command is not pid 1, which would ignore SIGTERM and hold its GPUs.
        spec = {"shareProcessNamespace": True, "containers": [container]}
        mount(spec, container, SHARED_MEMORY)
        return self.build_around({"spec": spec}, settings, resources)

    def inject(self, job: Manifest, payload: Payload) -> None:
        for pod in self.pod_templates(job).values():
            manifest_copy.undo_pod_admission(pod)
            mark(pod, payload.labels, payload.annotations)
            self.equip(pod, job, payload)

    def sample_pod(self, job: Manifest) -> Manifest:
        return next(iter(self.pod_templates(job).values()))

    def _containers(self, job: Manifest, named: str | None) -> list[Manifest]:
        pods = self.pod_templates(job).values()
        return [self.training_container(pod, named) or {} for pod in pods]

    def equip(self, pod: Manifest, job: Manifest, payload: Payload) -> None:
        spec, container = pod["spec"], self.training_container(pod, payload.container)
        assert container is not None, "The study's reader has checked that."
        pod_settings.apply(payload.pod, spec, container)
        spec.setdefault("terminationGracePeriodSeconds", payload.grace)
        payload.set_account(spec)
        for source in payload.env_from:
            ensure(container, "envFrom", []).append(source)
        container.update(payload.container_fields)
        self.set_start(container, job, payload)
        for volume in payload.volumes:
            mount(spec, container, volume)
        for other in (*(spec.get("initContainers") or ()), *spec["containers"]):
            if payload.config and other is not container and _names(other, payload.config.path):
                same = {"name": payload.config.name, "mountPath": payload.config.path}
                ensure(other, "volumeMounts", []).append(same)
        for key, amounts in payload.resources.items():
            ensure(ensure(container, "resources", {}), key, {}).update(amounts)
        checkpoints = payload.checkpoints
        if "emptyDir" not in checkpoints.source or not mount_holding(container, checkpoints.path):
            mount(spec, container, checkpoints)


def _names(container: Manifest, folder: str) -> bool:
    return any(f"{folder}/" in text for text in strings_in(container))


def mount(spec: Manifest, container: Manifest, volume: Volume) -> None:
    volumes = ensure(spec, "volumes", [])
    claim = dig(volume.source, "persistentVolumeClaim", "claimName")
    # A Pod that lists one claim as two volumes never starts.
    same = [v for v in volumes if claim and dig(v, "persistentVolumeClaim", "claimName") == claim]
    if not same:
        volumes.append({"name": volume.name, **copy.deepcopy(volume.source)})
    mounted = {"name": same[0].get("name") if same else volume.name, "mountPath": volume.path}
    if volume.sub_path is not None:
        mounted["subPath"] = volume.sub_path
    ensure(container, "volumeMounts", []).append(mounted)
