"""The `kubernetes` block."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import AliasChoices, Field

from hpt_orchestrator.formats.native import job_template
from hpt_orchestrator.formats.native.backends import BackendBlock, read_overrides
from hpt_orchestrator.model.manifests import API_VERSIONS, Manifest, dig
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import KubernetesSettings, Resources
from hpt_orchestrator.spec.document import Document, Path, shown
from hpt_orchestrator.spec.fields import Count, Duration, one_of

KEY = ("kubernetes",)
_ENV_SOURCES = {
    "secret": "secretRef",
    "configmap": "configMapRef",
    "config_map": "configMapRef",
    "configMap": "configMapRef",
}


class KubernetesBlock(BackendBlock):
    called_elsewhere: ClassVar[dict[str, str]] = {
        **BackendBlock.called_elsewhere,
        "replicas": "resources: {nodes: ...}",
        "workers": "resources: {nodes: ...}",
        "elastic": "min_nodes",
        "manifest": "template",
        "volumes": "template, with a manifest of your own",
        "tolerations": "template, with a manifest of your own",
        "node_selector": "template, with a manifest of your own",
    }

    kind: Annotated[str, one_of(*API_VERSIONS)] | None = None
    context: str | None = None
    namespace: str | None = None
    template: Any = None
    container: str | None = None
    image: str | None = None
    image_pull_policy: Annotated[str, one_of("Always", "IfNotPresent", "Never")] | None = None
    workdir: str | None = None
    master: bool | None = None
    min_nodes: Count | None = None
    queue: str | None = None
    labels: dict[str, Any] | None = None
    annotations: dict[str, Any] | None = None
    service_account: str | None = None
    pull_secrets: list[str] | None = Field(
        None, validation_alias=AliasChoices("pull_secrets", "image_pull_secrets")
    )
    env_from: list[Any] | None = None
    gpu_resource: str | None = None
    checkpoint_claim: str | None = None
    inject_sdk: bool | None = None
    keep_jobs: bool | None = None
    patience: Duration | None = None
    queue_timeout: Duration | None = None


def read_kubernetes(
    document: Document, value: Any, space: Space, folder: str | None
) -> tuple[KubernetesSettings, dict[str, Any], list[str]]:
    """Return the settings, the block in long form, and warnings.

    A template may name a file only if there is a `folder` to find it in.
    """
    block = document.parse(KubernetesBlock, KEY, {} if value is None else value)
    own = block.model_dump(exclude_none=True, exclude=set(BackendBlock.model_fields))
    warnings: list[str] = []
    for key in ("labels", "annotations"):
        if key in own:
            own[key] = {k: document.text((*KEY, key, k), v) for k, v in own[key].items()}
    if block.pull_secrets is not None:
        own["pull_secrets"] = tuple(block.pull_secrets)
    if block.env_from is not None:
        sources = enumerate(block.env_from)
        own["env_from"] = tuple(
            _env_source(document, (*KEY, "env_from", at), s) for at, s in sources
        )
    if block.template is not None:
        template, warnings = job_template.read(
            document, block.template, block.container, space, folder
        )
        own["template"], kind = template, template[0]["kind"]
        if own.setdefault("kind", kind) != kind:
            raise document.error((*KEY, "kind"), f"the template is a {kind}. Remove this key.")
        if namespace := dig(template[0], "metadata", "namespace"):
            own.setdefault("namespace", namespace)
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", str(own.get("namespace", "a"))):
        raise document.error((*KEY, "namespace"), "holds lower-case letters, digits and - only.")
    form = {**read_overrides(document, KEY[0], block), **own}
    return KubernetesSettings(**own), form, warnings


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


def check_runnable(document: Document, settings: KubernetesSettings, resources: Resources) -> None:
    """Check what matters only when this is the study's back end."""
    if not settings.template and not settings.image:
        raise document.error(KEY, "needs an image, or a template with your own job's manifest.")
    if resources.gpus and resources.gpus < 1 and settings.gpu_resource is None:
        raise document.error(
            ("resources", "gpus"),
            f"Kubernetes hands out whole devices, not {resources.gpus}. If your cluster splits "
            "cards by MIG or time-slicing, name the piece in kubernetes.gpu_resource, such as "
            "nvidia.com/mig-1g.10gb or nvidia.com/gpu.shared. "
            "Otherwise set kubernetes: {resources: {gpus: 1}}.",
        )
    for key, is_set in (("master", not settings.master), ("min_nodes", settings.min_nodes)):
        if is_set and (settings.template or settings.kind != "PyTorchJob"):
            raise document.error(
                (*KEY, key), "shapes a PyTorchJob that has no template. Remove it."
            )
    if settings.min_nodes and settings.min_nodes > (resources.nodes or 1):
        raise document.error(
            (*KEY, "min_nodes"), "is above resources.nodes, the most that it gets."
        )
    if settings.template and resources.nodes:
        raise document.error(
            ("resources", "nodes"),
            "a template has its own replicas. Set those, and remove this key.",
        )
    commandless = settings.template_has_command and not job_template.states_command(settings)
    if commandless and settings.kind == "RayJob":
        raise document.error(job_template.KEY, "has no entrypoint. Add one, or state `command`.")
    if commandless and settings.inject_sdk:
        raise document.error(
            (*KEY, "inject_sdk"),
            "wraps the command, and the template leaves that to the image. State `command` in it.",
        )
