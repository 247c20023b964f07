"""`resources` and `env`, which a study and each back end's block may state."""

import re
from typing import Annotated, Any

from pydantic import Field

from hpt_orchestrator.model.study import Resources
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.fields import Block, Count, Number

MEMORY = r"\d+(\.\d+)?([KMGT]i|[kMGT])"
"""As Kubernetes writes a size."""


class ResourcesBlock(Block):
    gpus: Number | None = Field(None, description="Whole GPUs, or a share of one such as 0.25.")
    cpus: Number | None = Field(None, description="Cores.")
    memory: Any = Field(None, description="A size such as 8Gi. It needs a cluster.")
    nodes: Annotated[Count, Field(le=10_000)] | None = Field(
        None, description="How many machines a trial spans. The command runs once on each."
    )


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
    if block.memory is not None and not re.fullmatch(MEMORY, str(block.memory)):
        raise document.error(
            (*path, "memory"), f"must be a size such as 8Gi or 500Mi, but it is {block.memory}."
        )
    return block.model_dump(exclude_none=True)


def processes_per_node(resources: Resources) -> int:
    # torchrun's "auto" would start one for each CPU of the node, whatever the job may use.
    return max(int(resources.gpus or 0), 1)
