"""What a user asks to have confirmed, and the search that it is asked of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.space import Params


@dataclass(frozen=True)
class Request:
    top: int = 3
    repeats: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    params: Params = field(default_factory=dict)
    name: str | None = None


@dataclass(frozen=True)
class Search:
    view: StudyView
    trials: Sequence[TrialView]
