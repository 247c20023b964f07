"""The `slurm` block."""

from typing import Any

from hpt_orchestrator.formats.document import Document
from hpt_orchestrator.formats.native.backends import BackendBlock, read_overrides
from hpt_orchestrator.model.slurm import SlurmSettings
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import Resources

KEY = ("slurm",)


def read_slurm(
    document: Document, value: Any, space: Space
) -> tuple[SlurmSettings, dict[str, Any]]:
    block = document.parse(BackendBlock, KEY, {} if value is None else value)
    return SlurmSettings(), read_overrides(document, "slurm", block)


def check_runnable(document: Document, settings: SlurmSettings, needs: Resources) -> None:
    """Raise for what is wrong only if the study runs on this back end."""
