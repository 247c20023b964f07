"""The `ray` block."""

from typing import Any

from hpt_orchestrator.formats.document import Document
from hpt_orchestrator.formats.native.backends import BackendBlock, read_overrides
from hpt_orchestrator.model.ray import RaySettings
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import Resources

KEY = ("ray",)


def read_ray(document: Document, value: Any, space: Space) -> tuple[RaySettings, dict[str, Any]]:
    block = document.parse(BackendBlock, KEY, {} if value is None else value)
    return RaySettings(), read_overrides(document, "ray", block)


def check_runnable(document: Document, settings: RaySettings, needs: Resources) -> None:
    """Raise for what is wrong only if the study runs on this back end."""
