"""What is left of a search's stored state once its space has been revised."""

from collections.abc import Mapping
from typing import Any

from hpt_orchestrator.model.space import Params, Space

OF_OBJECT = "sampler:notes"
"""Holds what a sampler that was passed as an object has noted of a point."""
_OF_THE_SPACE = ("cma:", "sepcma:", "cmawm:", "x_for_tell", OF_OBJECT)
_GENERATION = "NSGAIISampler:generation"


def point_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return a point's state without what describes the former space. The study's is dropped.

    NSGA-II starts over, with all the earlier points as its first generation.
    """
    kept = {key: value for key, value in state.items() if not key.startswith(_OF_THE_SPACE)}
    return kept | ({_GENERATION: 0} if _GENERATION in kept else {})


def is_whole(space: Space, params: Params) -> bool:
    """Return whether a point has a value that the space holds for each parameter, and no other."""
    return not (space.strays(params) or space.lacks(params) or params.keys() - set(space.names))


def retyped(space: Space, params: Params) -> Params:
    """Return a point as the space now writes it: 1 has become 1.0 beside a new choice of 1.5."""
    strays = space.strays(params)
    held = (p for p in space.parameters if p.name in params and p.name not in strays)
    return {**params, **{p.name: p.domain.find(params[p.name]) for p in held}}
