"""`resources`, `env`, and each back end's own block."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import Field

from hpt_orchestrator.model.study import LocalSettings
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.fields import Block, Count, Number, Parallel


class ResourcesBlock(Block):
    gpus: Number | None = None
    cpus: Number | None = None
    memory: Any = None
    nodes: Annotated[Count, Field(le=10_000)] | None = None


class BackendBlock(Block):
    """What any back end's block may override."""

    called_elsewhere: ClassVar[dict[str, str]] = {"gpus": "resources: {gpus: ...}"}

    resources: Any = None
    env: Annotated[dict[str, Any], Field(default_factory=dict)]
    parallel: Parallel | None = None


class LocalBlock(BackendBlock):
    devices: Any = None


def read_env(document: Document, path: Path, env: dict[str, Any]) -> dict[str, str]:
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII):
            raise document.error((*path, name), "a variable's name holds letters, digits and _.")
        if name.startswith("HPT_TRIAL"):
            raise document.error((*path, name), "hpt sets this variable itself. Remove it.")
    return {name: document.text((*path, name), value) for name, value in env.items()}


def read_resources(document: Document, path: Path, value: Any) -> dict[str, Any]:
    block = document.parse(ResourcesBlock, path, {} if value is None else value)
    if block.gpus is not None and not (
        0.01 <= block.gpus < 1 or (block.gpus >= 0 and block.gpus == int(block.gpus))
    ):
        raise document.error(
            (*path, "gpus"),
            f"must be a whole number, or a share from 0.01 to 1, but it is {block.gpus}.",
        )
    if block.cpus is not None and block.cpus <= 0:
        raise document.error((*path, "cpus"), f"must be above 0, but it is {block.cpus}.")
    if block.memory is not None and not re.fullmatch(
        r"\d+(\.\d+)?([KMGT]i|[kMGT])", str(block.memory)
    ):
        raise document.error(
            (*path, "memory"), f"must be a size such as 8Gi or 500Mi, but it is {block.memory}."
        )
    return block.model_dump(exclude_none=True)


def read_overrides(document: Document, key: str, block: BackendBlock) -> dict[str, Any]:
    """Return a back end's block in long form, without its own settings."""
    form = {
        "resources": read_resources(document, (key, "resources"), block.resources),
        "env": read_env(document, (key, "env"), block.env),
        "parallel": block.parallel,
    }
    return {name: value for name, value in form.items() if value}


def read_local(document: Document, value: Any) -> tuple[LocalSettings, dict[str, Any]]:
    block = document.parse(LocalBlock, ("local",), {} if value is None else value)
    form = read_overrides(document, "local", block)
    if block.devices is None:
        return LocalSettings(), form
    path = ("local", "devices")
    given = block.devices if isinstance(block.devices, list) else [block.devices]
    devices = tuple(
        device.strip()
        for index, item in enumerate(given)
        for device in document.text((*path, index), item).split(",")
    )
    valid = all(re.fullmatch(r"\d+|(GPU|MIG)-[\w/-]+", device) for device in devices)
    if not devices or not valid or len(set(devices)) < len(devices):
        raise document.error(
            path,
            "must list each GPU once, by number or UUID, as in [2, 3]. "
            "To share a card, set resources: {gpus: 0.5}.",
        )
    return LocalSettings(devices), {**form, "devices": devices}
