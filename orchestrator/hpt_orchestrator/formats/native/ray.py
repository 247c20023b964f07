"""The `ray` block."""

from pathlib import Path as File
from typing import Annotated, Any, ClassVar

from pydantic import Field

from hpt_orchestrator.formats import loading
from hpt_orchestrator.formats.native.backends import BackendBlock, read_env, read_overrides
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.manifests import strings_in
from hpt_orchestrator.model.ray import RaySettings, address_fault, is_uri
from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.model.wording import nearest
from hpt_orchestrator.spec.document import Document, shown
from hpt_orchestrator.spec.fields import Duration, Real

KEY = ("ray",)
_ENV = (*KEY, "runtime_env")
# Ray passes over a key that it does not know, since a plugin may. So only a misspelling is refused.
_KNOWN = (
    *("working_dir", "excludes", "env_vars", "py_modules", "py_executable", "java_jars", "config"),
    *("pip", "uv", "conda", "container", "image_uri", "worker_process_setup_hook"),
)


class RayBlock(BackendBlock):
    called_elsewhere: ClassVar[dict[str, str]] = {
        **BackendBlock.called_elsewhere,
        **{key: f"runtime_env: {{{key}: ...}}" for key in ("pip", "working_dir", "excludes")},
        "entrypoint": "command, at the top of the study",
        "entrypoint_num_gpus": "resources: {gpus: ...}",
        "entrypoint_num_cpus": "resources: {cpus: ...}",
        "entrypoint_resources": "custom_resources",
        "token": "the variable RAY_AUTH_TOKEN, which is never stored",
    }

    address: str | None = None
    runtime_env: dict[str, Any] | None = None
    upload: bool | None = None
    custom_resources: dict[str, Annotated[Real, Field(gt=0)]] | None = None
    queue_timeout: Duration | None = None
    keep_jobs: bool | None = None


def read_ray(
    document: Document, value: Any, folder: str | None
) -> tuple[RaySettings, dict[str, Any]]:
    """Return the settings and the block in long form. Files are read only from a `folder`."""
    block = document.parse(RayBlock, KEY, {} if value is None else value)
    own = block.model_dump(exclude_none=True, exclude=set(BackendBlock.model_fields))
    if block.address is not None:
        if fault := address_fault(block.address):
            raise document.error((*KEY, "address"), fault)
        own["address"] = block.address.rstrip("/")
    if block.runtime_env is not None:
        own["runtime_env"] = {
            key: _env_field(document, key, item, folder)
            for key, item in block.runtime_env.items()
            if item is not None
        }
    settings = RaySettings(**own)
    if not settings.upload and "working_dir" in settings.runtime_env:
        raise document.error((*KEY, "upload"), "is false, but there is a working_dir. Remove one.")
    return settings, {**read_overrides(document, KEY[0], block), **own}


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
        return loading.load_mapping("\n".join(_file(document, key, value, folder)), value).data
    return value


def _file(document: Document, key: str, name: str, folder: str | None) -> list[str]:
    if folder is None:
        raise document.error((*_ENV, key), "cannot name a file here. List the packages instead.")
    if not File(folder, name).is_file():
        raise document.error(
            (*_ENV, key), f"there is no file {name} beside the study. For a package, use [{name}]."
        )
    return loading.read_text(File(folder, name)).splitlines()


def check_runnable(document: Document, needs: Resources) -> None:
    """Raise for what is wrong only if the study runs on this back end."""
    if (needs.nodes or 1) > 1:
        raise document.error(
            ("resources", "nodes"),
            "a Ray job's command runs on one node, and spreads its own work, as Ray Train does. "
            "Set ray: {resources: {nodes: 1}}.",
        )
