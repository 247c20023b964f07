"""What a trial needs in each of its training Pods, whichever kind of job starts them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.kubernetes import injection, upload
from hpt_orchestrator.backends.kubernetes.manifests import literal
from hpt_orchestrator.model.nested_data import Manifest, ensure
from hpt_orchestrator.model.study import Study

CONFIG_FOLDER = "/hpt/config"


@dataclass(frozen=True)
class Volume:
    name: str
    source: Manifest
    """Such as {"emptyDir": {}}."""
    path: str
    sub_path: str | None = None


@dataclass(frozen=True)
class Unpacking:
    """How a container gets the study's upload."""

    packed: Volume
    workdir: str
    unpacked = Volume("hpt-upload", {"emptyDir": {}}, upload.UNPACKED)


@dataclass(frozen=True)
class Payload:
    study: Study
    built: bool
    """The job comes from `Kind.build`, and not from the user's template."""
    container: str | None
    """The name of the training container, if the study states one."""
    labels: dict[str, str]
    """Every Pod must get these, since a job's Pods are found by them."""
    annotations: dict[str, str]
    argv: list[str]
    """The trial's command, not yet escaped for Kubernetes."""
    keeps_command: bool
    """The template has the command already, and `argv` only shows it."""
    env: list[Manifest]
    env_from: list[Manifest]
    container_fields: dict[str, str]
    """Those of image, imagePullPolicy and workingDir that the study states."""
    resources: dict[str, dict[str, str]]
    """A node's limits and requests."""
    threads: int | None
    service_account: str | None
    pull_secrets: Sequence[str]
    grace: int
    pod: Manifest
    """`kubernetes.pod`, filled in."""
    sdk: Volume | None
    checkpoints: Volume
    """An emptyDir here is only for a folder that is on none of the template's own volumes."""
    upload: Unpacking | None = None
    """It holds the SDK too."""
    config: Volume | None = None

    @property
    def volumes(self) -> list[Volume]:
        """What the command needs mounted in the container."""
        code = [self.upload.packed, self.upload.unpacked] if self.upload else [self.sdk]
        return [volume for volume in (*code, self.config) if volume is not None]

    def variables(
        self,
        stated: Iterable[Manifest] | None,
        defaults: Iterable[Manifest] = (),
        forced: Iterable[Manifest] = (),
    ) -> list[Manifest]:
        """Return a container's whole `env`, from the template's and the kind's own variables."""
        # Ours come first, so that the template's can refer to them as $(NAME).
        found: dict[object, Manifest] = {}
        unbuffered = {"name": "PYTHONUNBUFFERED", "value": "1"}
        for variable in (*self.env, *(stated or ()), unbuffered, *defaults):
            found.setdefault(variable.get("name"), variable)
        found |= {variable["name"]: variable for variable in forced}
        if self.threads is not None:
            threads = {"name": "OMP_NUM_THREADS", "value": str(self.threads)}
            found.setdefault(threads["name"], threads)
        return list(found.values())

    def set_account(self, spec: Manifest) -> None:
        """Give a Pod's spec its service account and its secrets for pulling."""
        if self.service_account:
            spec["serviceAccountName"] = self.service_account
        for name in self.pull_secrets:
            ensure(spec, "imagePullSecrets", []).append({"name": name})

    def set_command(self, container: Manifest) -> None:
        """For anything with a container's `command` and `args`."""
        if not self.keeps_command:
            container["command"] = [literal(word) for word in self.argv]
            container.pop("args", None)
        if self.upload is not None:
            container["command"] = upload.wrap(container["command"], self.upload.workdir)
        elif self.sdk is not None:
            container["command"] = injection.wrap(container["command"])
