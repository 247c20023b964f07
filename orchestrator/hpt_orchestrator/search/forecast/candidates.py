"""Places in the unit cube at which a new point could be tried."""

import numpy as np

from hpt_orchestrator.model.space import Range, Space
from hpt_orchestrator.search.distributions import (
    distributions_of,
    from_unit,
    point_of,
    to_optuna,
    to_unit,
)
from hpt_orchestrator.search.forecast.process import Array, Indices

_COUNT = 96
_NEAR_SHARE = 0.65
_WIDEST = 0.55
_REDRAWN = 0.23
_MARGIN = 0.35


def spread(size: int, choices: Indices, seed: int) -> Array:
    """Return a Latin hypercube, which covers each parameter evenly in few points."""
    random, shape = np.random.default_rng(seed), (size, len(choices))
    even = (random.random(shape).argsort(0) + random.random(shape)) / size
    # People put a range around what they expect to work, so its ends are left for later.
    return np.where(choices, even, 0.5 + (even - 0.5) * (1 - _MARGIN))


def around(leaders: Array, choices: Indices, random: np.random.Generator) -> Array:
    """Return places near the leaders, and then some from anywhere."""
    places = random.random((_COUNT, len(choices)))
    if len(leaders):
        near = places[: round(_NEAR_SHARE * _COUNT)]
        parents = leaders[random.integers(len(leaders), size=len(near))]
        moves = _WIDEST * random.random((len(near), 1)) * random.standard_normal(near.shape)
        moved = np.where(choices, parents, 1 - np.abs(1 - (parents + moves) % 2))
        np.copyto(near, moved, where=~np.isnan(parents) & (random.random(near.shape) > _REDRAWN))
    return places


class Grounding:
    """Says where a place would really be tried, after steps, conditions and rules."""

    def __init__(self, space: Space) -> None:
        self._space, self._shapes = space, distributions_of(space)
        self._is_plain = not space.has_rules and space.span is None
        self._is_plain &= not any(parameter.when for parameter in space.parameters)
        self._is_plain &= not any(
            isinstance(p.domain, Range) and p.searched and p.domain.size for p in space.parameters
        )

    def __call__(self, places: Array) -> tuple[Array, Array]:
        """Return the places that the rules allow, and where each of those would be tried."""
        if self._is_plain:
            return places, places
        grounded = [self._ground(place) for place in places.tolist()]
        allowed = [index for index, place in enumerate(grounded) if place is not None]
        rows = np.array([grounded[index] for index in allowed], float)
        return places[allowed], rows.reshape(len(allowed), len(self._shapes))

    def _ground(self, place: list[float]) -> list[float] | None:
        shares = dict(zip(self._shapes, place, strict=True))
        params = point_of(self._space, lambda p: from_unit(self._shapes[p.name], shares[p.name]))
        if self._space.complete(params) is None:
            return None
        return [
            to_unit(self._shapes[p.name], to_optuna(p.domain, params[p.name]))
            if p.name in params
            else np.nan
            for p in self._space.parameters
            if p.name in shares
        ]
