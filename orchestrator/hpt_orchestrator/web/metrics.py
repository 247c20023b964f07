"""The order in which metrics are offered. A table and a report have room for only the first."""

import re
from collections.abc import Collection

from hpt_orchestrator.client.views import StudyView

_WANTED = (
    re.compile(r"(?<![a-z])(val|valid|validation|eval|test|dev)(?![a-z])", re.IGNORECASE),
    re.compile(r"val|test|loss|acc|score|err|reward", re.IGNORECASE),
)


def in_order(study: StudyView, names: Collection[str]) -> list[str]:
    """Return the objectives first, then validation metrics, then losses and their like."""
    objectives = [one.metric for one in study.objectives if one.metric in names]
    return list(dict.fromkeys([*objectives, *sorted(names, key=_place)]))


def _place(name: str) -> tuple[int, str, str]:
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(10), name)  # layer2 before layer10
    return -sum(bool(pattern.search(name)) for pattern in _WANTED), padded, name
