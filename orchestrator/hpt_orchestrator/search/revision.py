"""What is left of a search's stored state once its space has been revised."""

from collections.abc import Mapping
from typing import Any


def point_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return a point's state without what describes the former space. The study's is dropped."""
    return {key: value for key, value in state.items() if not key.startswith("cma:")}
