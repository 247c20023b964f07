"""The `kubernetes` block."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar

from pydantic import AliasChoices, Field, field_validator

from hpt_orchestrator.backends.kubernetes import (
    checkpoint_volume,
    job_template,
    pod_settings,
    upload,
)
from hpt_orchestrator.backends.kubernetes.kinds import DEFAULT, KINDS, other
from hpt_orchestrator.backends.kubernetes.kinds.interface import TEMPLATE, Kind
from hpt_orchestrator.backends.kubernetes.kinds.train_job import TrainJob
from hpt_orchestrator.backends.settings import BackendBlock, Form, Reading, Settings
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import Manifest, dig, strings_in
from hpt_orchestrator.model.study import Command, Resources
from hpt_orchestrator.model.wording import did_you_mean, listing
from hpt_orchestrator.spec import templates
from hpt_orchestrator.spec.document import Document, Path, shown
from hpt_orchestrator.spec.fields import Count, Duration, one_of
from hpt_orchestrator.spec.shapes import SCALAR, Schema, list_of, mapping_of

KEY = ("kubernetes",)
_ENV_SOURCES = {
    "secret": "secretRef",
    "configmap": "configMapRef",
    "config_map": "configMapRef",
    "configMap": "configMapRef",
}


class KubernetesBlock(BackendBlock):
    summary = "Settings for trials on Kubernetes."
    may_be_inline = False
    open_keys: ClassVar[dict[str, str]] = {
        "template": "Pass --set kubernetes.template=job.yaml, with {{name}} for each value."
    }
    shapes: ClassVar[dict[str, Schema]] = {
        "template": {"type": ["string", "object", "array"]},
        "labels": mapping_of(SCALAR),
        "annotations": mapping_of(SCALAR),
        "kind": {"anyOf": [{"enum": list(KINDS)}, {"type": "string"}]},
        "env_from": list_of({"type": "object"}),
    }
    called_elsewhere: ClassVar[dict[str, str]] = {
        **BackendBlock.called_elsewhere,
        "replicas": "resources: {nodes: ...}",
        "workers": "resources: {nodes: ...}",
        "elastic": "min_nodes",
        "manifest": "template",
        "volumes": "pod: {volumes: ..., volumeMounts: ...}",
        "tolerations": "pod: {tolerations: ...}",
        "node_selector": "pod: {nodeSelector: ...}",
        "affinity": "pod: {affinity: ...}",
        "security_context": "pod: {securityContext: ...}",
        "working_dir": "upload, to send a folder, or workdir",
    }

    kind: str | None = Field(
        None,
        description="What each trial is. By default a PyTorchJob, which needs Kubeflow's operator.",
    )
    runtime: str | None = Field(
        None,
        description="A TrainJob's runtime: by default torch-distributed. For one of the "
        "namespace's own, write TrainingRuntime/NAME.",
    )
    context: str | None = Field(None, description="By default, your kubeconfig's.")
    namespace: str | None = Field(None, description="By default, your kubeconfig's.")
    template: Any = Field(
        None, description="Your own job, of any kind: a file, or the manifest itself."
    )
    container: str | None = Field(None, description="The template's container that trains.")
    primary: str | None = Field(
        None, description="The role, such as Worker, whose first Pod leads the trial."
    )
    succeeded: str | None = Field(
        None, description="For a template of another kind: the condition type of a success."
    )
    failed: str | None = Field(
        None, description="For a template of another kind: the condition type of a failure."
    )
    image: str | None = Field(None, description="The training image.")
    upload: str | None = Field(
        None, description="A folder to send with the study. It becomes the working folder."
    )
    pod: dict[str, Any] | None = Field(
        None, description="Fields for each Pod, such as tolerations, nodeSelector or volumes."
    )
    image_pull_policy: Annotated[str, one_of("Always", "IfNotPresent", "Never")] | None = Field(
        None, description="When the image is pulled."
    )
    workdir: str | None = Field(
        None, description="Where the command runs in the container. By default, the image's."
    )
    master: bool | None = Field(None, description="With false, a PyTorchJob has Workers only.")
    min_nodes: Count | None = Field(
        None, description="Makes the job elastic, from this many nodes up to resources.nodes."
    )
    queue: str | None = Field(None, description="Kueue's queue name.")
    labels: dict[str, Any] | None = Field(None, description="For the job and its Pods.")
    annotations: dict[str, Any] | None = Field(None, description="For the job and its Pods.")
    service_account: str | None = Field(None, description="The Pods' service account.")
    pull_secrets: list[str] | None = Field(
        None,
        validation_alias=AliasChoices("pull_secrets", "image_pull_secrets"),
        description="Secrets for pulling the image.",
    )
    env_from: list[Any] | None = Field(
        None, description="A list of {secret: NAME} and {config_map: NAME}."
    )
    gpu_resource: str | None = Field(
        None, description="What resources.gpus asks for. By default, nvidia.com/gpu."
    )
    checkpoint_claim: str | None = Field(
        None, description="A volume claim on which each trial gets its checkpoint folder."
    )
    inject_sdk: bool | None = Field(
        None, description="Mount hpt's SDK into an image that lacks it."
    )
    keep_jobs: bool | None = Field(
        None, description="Leave finished jobs in the cluster until `hpt delete`."
    )
    patience: Duration | None = Field(
        None, description="How long an image pull may fail, or a Secret be missing."
    )
    queue_timeout: Duration | None = Field(
        None, description="How long a trial may wait to be placed."
    )

    @field_validator("upload", mode="before")
    @classmethod
    def _folder(cls, value: Any) -> Any:
        if value is True:  # The ray block takes that.
            raise ValueError("must name a folder. Try upload: . for the study file's.")
        return None if value is False else value

    def long_form(self, reading: Reading) -> Form:
        document, own = reading.document, self.own_keys()
        for key in ("labels", "annotations"):
            if key in own:
                own[key] = {k: document.text((*KEY, key, k), v) for k, v in own[key].items()}
        if self.pull_secrets is not None:
            own["pull_secrets"] = tuple(self.pull_secrets)
        if self.env_from is not None:
            sources = enumerate(self.env_from)
            own["env_from"] = tuple(
                _env_source(document, (*KEY, "env_from", at), s) for at, s in sources
            )
        if self.upload is not None:
            _check_upload(document, self.upload, self.workdir)
        if self.pod is not None:
            pod_settings.check(document, (*KEY, "pod"), self.pod)
            own["pod"] = job_template.normalised(document, (*KEY, "pod"), self.pod)
        if self.kind is not None:
            own["kind"] = _kind(document, self.kind, self.template is not None)
        elif self.runtime is not None and self.template is None:
            own["kind"] = TrainJob.name
        if self.template is not None:
            parts, warnings = job_template.read(
                document, self.template, self.container, reading.space, reading.folder
            )
            reading.warnings.extend(warnings)
            own["template"], kind = parts, parts[0]["kind"]
            if str(own.get("kind", kind)).lower() != kind.lower():
                raise document.error((*KEY, "kind"), f"the template is a {kind}. Remove this key.")
            own["kind"] = kind
            if namespace := dig(parts[0], "metadata", "namespace"):
                own.setdefault("namespace", namespace)
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", str(own.get("namespace", "a"))):
            raise document.error(
                (*KEY, "namespace"), "holds lower-case letters, digits and - only."
            )
        return {**self.overrides(reading), **own}

    @classmethod
    def short_form(cls, form: Form) -> Form:
        if not isinstance(parts := form.get("template"), list):
            return form
        others = {key: value for key, value in form.items() if key not in ("kind", "template")}
        return {**others, "template": parts if parts[1:] else parts[0]}

    def check_placeholders(self, reading: Reading, form: Form) -> None:
        texts = strings_in({key: value for key, value in form.items() if key != "template"})
        templates.check_names(reading.document, KEY, texts, reading.space)


@dataclass(frozen=True)
class KubernetesSettings(Settings):
    """docs/kubernetes.md explains each of these."""

    block = KubernetesBlock
    uses_workdir = False
    checkpoint_key = "kubernetes.checkpoint_claim"

    kind: str = DEFAULT.name
    runtime: str | None = None
    context: str | None = None
    namespace: str | None = None
    template: tuple[Manifest, ...] = ()
    """The user's job, then its ConfigMaps."""
    template_has_command: bool = False
    """The study has no command of its own, and shows the template's."""
    container: str | None = None
    primary: str | None = None
    succeeded: str | None = None
    failed: str | None = None
    image: str | None = None
    upload: str | None = None
    pod: Manifest = field(default_factory=dict)
    image_pull_policy: str | None = None
    workdir: str | None = None
    master: bool = True
    min_nodes: int | None = None
    queue: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    service_account: str | None = None
    pull_secrets: tuple[str, ...] = ()
    env_from: tuple[Manifest, ...] = ()
    gpu_resource: str | None = None
    checkpoint_claim: str | None = None
    inject_sdk: bool = False
    keep_jobs: bool = False
    patience: float = 30.0
    queue_timeout: float | None = None

    @classmethod
    def from_form(cls, form: Mapping[str, Any], has_command: bool) -> "KubernetesSettings":
        settings = super().from_form(form, has_command)
        return replace(settings, template_has_command=bool(settings.template) and not has_command)

    @property
    def job_kind(self) -> Kind:
        return (KINDS.get(self.kind) or other.OtherKind(self.template[0])).shaped_by(self)

    @property
    def restricted(self) -> bool:
        """Whether its Pods are made fit for Pod Security's `restricted` level."""
        return pod_settings.is_restricted(self.pod)

    @property
    def leaves_command_to_image(self) -> bool:
        return self.template_has_command and not self.job_kind.states_command(
            self.template[0], self.container
        )

    @property
    def site(self) -> tuple[str | None, ...]:
        return (self.context, self.namespace)

    @property
    def keeps_checkpoints(self) -> bool:
        return self.checkpoint_claim is not None

    @property
    def workdir_in_upload(self) -> str:
        return self.workdir or "."

    def folder_lasts(self, folder: str, checkpoints_dir: str | None) -> bool:
        folder = posixpath.join(checkpoint_volume.USUAL_ROOT, folder)
        return checkpoint_volume.lasts(self, folder, posixpath.isabs(checkpoints_dir or ""))

    def job_workdir(self, workdir: str) -> str:
        return upload.workdir(self.workdir) if self.upload else self.workdir or "/"

    @property
    def frozen_folder(self) -> str | None:
        return self.upload

    def own_command(self) -> Command | None:
        if not self.template_has_command:
            return None
        return self.job_kind.command_of(self.template[0], self.container)

    def needs(self, document: Document) -> dict[str, str]:
        if self.kind in KINDS or other.holds_pods(self.template[0]):
            return {}
        advice = (
            f"hpt cannot launch this {self.kind}, since it holds no Pod template to give a trial's "
            f"label and variables. Rewrite it as a {listing(KINDS, 'or')}, or pass --backend local "
            "and a command after --."
        )
        return {"kubernetes.kind": document.describe((*TEMPLATE, "kind"), advice)}

    def check_runnable(self, document: Document, resources: Resources) -> None:
        if not (self.template or self.image or self.job_kind.has_default_image):
            raise document.error(KEY, "needs an image, or a template with your own job's manifest.")
        if resources.gpus and resources.gpus < 1 and self.gpu_resource is None:
            raise document.error(
                ("resources", "gpus"),
                f"Kubernetes hands out whole devices, not {resources.gpus}. If your cluster "
                "splits cards by MIG or time-slicing, name the piece in kubernetes.gpu_resource, "
                "such as nvidia.com/mig-1g.10gb or nvidia.com/gpu.shared. "
                "Otherwise set kubernetes: {resources: {gpus: 1}}.",
            )
        heeded = () if self.template else self.job_kind.own_settings
        for kind in KINDS.values():
            for key in kind.own_settings:
                if key not in heeded and getattr(self, key) != getattr(KubernetesSettings(), key):
                    raise document.error(
                        (*KEY, key), f"shapes a {kind.name} that has no template. Remove it."
                    )
        if self.min_nodes and self.min_nodes > (resources.nodes or 1):
            raise document.error(
                (*KEY, "min_nodes"), "is above resources.nodes, the most that it gets."
            )
        if self.template and resources.nodes:
            raise document.error(
                ("resources", "nodes"),
                "a template has its own replicas. Set those, and remove this key.",
            )
        self.job_kind.check_settings(document, self)

    def refuse_if_not_allowed(self, backends: Sequence[str], namespaces: Sequence[str]) -> None:
        if not namespaces:
            return
        if self.context is not None:
            raise InputError("kubernetes.context: this service has one cluster. Remove it.")
        if self.namespace not in (None, *namespaces):
            raise InputError(
                f"kubernetes.namespace: this service does not serve {self.namespace}. "
                f"Use {listing(namespaces, 'or')}, or have it added."
            )


def _check_upload(document: Document, folder: str, workdir: str | None) -> None:
    if not folder or "{{" in folder or "\0" in folder:
        raise document.error((*KEY, "upload"), "takes a plain path, such as . or src.")
    if posixpath.normpath(workdir or ".").partition("/")[0] in ("", ".."):
        raise document.error(
            (*KEY, "workdir"),
            "the upload is the working folder. Remove this key, or name a folder inside it.",
        )


def _kind(document: Document, stated: str, has_template: bool) -> str:
    known = next((name for name in KINDS if name.lower() == stated.lower()), None)
    if known is None and not has_template:
        raise document.error(
            (*KEY, "kind"),
            f"{shown(stated)} is not known.{did_you_mean(stated, KINDS)} "
            "Any other kind needs kubernetes.template.",
        )
    return known or stated


def _env_source(document: Document, path: Path, source: Any) -> Manifest:
    if isinstance(source, dict) and len(source) == 1:
        ((key, name),) = source.items()
        if key in _ENV_SOURCES:
            return {_ENV_SOURCES[key]: {"name": document.text((*path, key), name)}}
    if isinstance(source, dict) and source.keys() & set(_ENV_SOURCES.values()):
        return source
    raise document.error(
        path, f"must be {{secret: NAME}} or {{config_map: NAME}}, but it is {shown(source)}."
    )
