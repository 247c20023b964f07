"""The `kubernetes` block of a study file: its keys, and the checks made as it is read."""

import posixpath
from typing import Annotated, Any, ClassVar

from pydantic import AliasChoices, Field, field_validator

from hpt_orchestrator.backends.kubernetes import job_template, pod_settings
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.kinds.train_job import TrainJob
from hpt_orchestrator.backends.settings import BackendBlock, Form, Reading
from hpt_orchestrator.model.callers import NAMESPACE
from hpt_orchestrator.model.nested_data import Manifest, dig, strings_in
from hpt_orchestrator.model.wording import did_you_mean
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
        if not NAMESPACE.fullmatch(str(own.get("namespace", "a"))):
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
