"""The `ray` block."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path as File
from typing import Annotated, Any, ClassVar

from pydantic import Field

from hpt_orchestrator.backends.settings import BackendBlock, Form, Reading, Settings
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import strings_in
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.model.wording import nearest
from hpt_orchestrator.spec import yaml_loader
from hpt_orchestrator.spec.document import Document, shown
from hpt_orchestrator.spec.fields import Duration, Real
from hpt_orchestrator.spec.resources import read_env

KEY = ("ray",)
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w./:~%-]*)?", re.ASCII)
_ENV = (*KEY, "runtime_env")
# Ray ignores unknown keys, since a plugin may use them. So only a misspelling is refused.
_KNOWN = (
    *("working_dir", "excludes", "env_vars", "py_modules", "py_executable", "java_jars", "config"),
    *("pip", "uv", "conda", "container", "image_uri", "worker_process_setup_hook"),
)


class RayBlock(BackendBlock):
    summary = "Settings for trials on Ray."
    called_elsewhere: ClassVar[dict[str, str]] = {
        **BackendBlock.called_elsewhere,
        **{key: f"runtime_env: {{{key}: ...}}" for key in ("pip", "working_dir", "excludes")},
        "entrypoint": "command, at the top of the study",
        "entrypoint_num_gpus": "resources: {gpus: ...}",
        "entrypoint_num_cpus": "resources: {cpus: ...}",
        "entrypoint_resources": "custom_resources",
        "token": "the variable RAY_AUTH_TOKEN, which is never stored",
    }

    address: str | None = Field(None, description="The address of Ray's job server.")
    runtime_env: dict[str, Any] | None = Field(
        None, description="Ray's runtime environment for each job, as in {pip: [torch]}."
    )
    upload: bool | None = Field(
        None, description="Whether the working folder is sent to the cluster."
    )
    custom_resources: dict[str, Annotated[Real, Field(gt=0)]] | None = Field(
        None, description="Ray's custom resources that each trial needs."
    )
    queue_timeout: Duration | None = Field(
        None, description="How long a trial may wait to be placed."
    )
    keep_jobs: bool | None = Field(
        None, description="Leave finished jobs in the cluster until `hpt delete`."
    )

    def long_form(self, reading: Reading) -> Form:
        document, own = reading.document, self.own_keys()
        if self.address is not None:
            if fault := address_fault(self.address):
                raise document.error((*KEY, "address"), fault)
            own["address"] = self.address.rstrip("/")
        if self.runtime_env is not None:
            own["runtime_env"] = {
                key: _env_field(document, key, item, reading.folder)
                for key, item in self.runtime_env.items()
                if item is not None
            }
        if self.upload is False and "working_dir" in own.get("runtime_env", {}):
            raise document.error(
                (*KEY, "upload"), "is false, but there is a working_dir. Remove one."
            )
        return {**self.overrides(reading), **own}


@dataclass(frozen=True)
class RaySettings(Settings):
    """docs/ray.md explains each of these."""

    block = RayBlock

    address: str | None = None
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    upload: bool = True
    custom_resources: Mapping[str, float] = field(default_factory=dict)
    queue_timeout: float | None = None
    keep_jobs: bool = False

    @property
    def uploads_folder(self) -> bool:
        return self.upload and not is_uri(self.runtime_env.get("working_dir", ""))

    @property
    def site(self) -> tuple[str | None, ...]:
        return (self.address,)

    def job_workdir(self, workdir: str) -> str:
        return "/" if self.upload else workdir

    def check_runnable(self, document: Document, resources: Resources) -> None:
        if (resources.nodes or 1) > 1:
            raise document.error(
                ("resources", "nodes"),
                "a Ray job's command runs on one node, and spreads its own work, as Ray Train "
                "does. Set ray: {resources: {nodes: 1}}.",
            )

    def config_path(self, kept: File, job: str, checkpoint_dir: str) -> str:
        # Near the checkpoints, so that every node that sees those sees it too.
        return posixpath.join(posixpath.dirname(checkpoint_dir), "configs", job, kept.name)

    def refuse_if_not_allowed(self, backends: Sequence[str], namespaces: Sequence[str]) -> None:
        if not backends or "local" in backends:
            return
        # A service that forbids the local back end must not expose its files or token to
        # submitters.
        if self.address is not None:
            raise InputError("ray.address: this service has one cluster. Remove it.")
        if self.uploads_folder:
            raise InputError(
                "ray: this service does not upload its own files. Set "
                "ray.runtime_env.working_dir to a URI, or ray.upload: false."
            )


def is_uri(text: str) -> bool:
    return "://" in text


def address_fault(address: str) -> str | None:
    """Return what is wrong with an address of the Jobs API. It is not quoted: it may be secret."""
    if "@" in address or "?" in address:
        return "cannot hold a password or a query. Put the cluster's token in RAY_AUTH_TOKEN."
    if not _ADDRESS.fullmatch(address):
        return (
            "must be the address of Ray's dashboard, as in http://127.0.0.1:8265. "
            "Jobs cannot be sent to auto, to ray:// or to the head's own port."
        )
    return None


def _env_field(document: Document, key: str, value: Any, folder: str | None) -> Any:
    path = (*_ENV, key)
    if key not in _KNOWN and (near := nearest(key, _KNOWN, cutoff=0.75)):
        raise document.error(path, f"unknown key. Did you mean {near}?")
    if placeholders.names_in(strings_in(value)):
        raise document.error(path, "takes no placeholder. Put a trial's variables in `env`.")
    if key == "working_dir":
        return document.text(path, value)
    if key == "env_vars":
        if not isinstance(value, dict):
            raise document.error(path, f"must be a mapping, but it is {shown(value)}.")
        return read_env(document, path, value)
    if key in ("excludes", "py_modules"):
        if not isinstance(value, list):
            raise document.error(path, f"must be a list, but it is {shown(value)}.")
        texts = [document.text((*path, at), item) for at, item in enumerate(value)]
        if key == "py_modules" and not all(map(is_uri, texts)):
            raise document.error(path, "takes only URIs. Put local modules in the working folder.")
        return texts
    # Ray's own client reads these files. The head would look for them on its own disk.
    if key in ("pip", "uv") and isinstance(value, str):
        lines = (line.split(" #")[0].strip() for line in _file(document, key, value, folder))
        return [line for line in lines if line and not line.startswith("#")]
    if key == "conda" and isinstance(value, str) and value.endswith((".yml", ".yaml")):
        return yaml_loader.load_mapping("\n".join(_file(document, key, value, folder)), value).data
    return value


def _file(document: Document, key: str, name: str, folder: str | None) -> list[str]:
    if folder is None:
        raise document.error((*_ENV, key), "cannot name a file here. List the packages instead.")
    if not File(folder, name).is_file():
        raise document.error(
            (*_ENV, key), f"there is no file {name} beside the study. For a package, use [{name}]."
        )
    return yaml_loader.read_text(File(folder, name), document.notes).splitlines()
