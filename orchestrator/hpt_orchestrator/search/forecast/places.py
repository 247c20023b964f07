"""Where a point lies for the model, also if it is from another space than the study's.

A place has a share for each searched parameter: from 0 to 1 inside the space, and beyond that
outside a range. An inactive parameter is NaN, and has no effect. One that did have an effect, at a
value that is not recorded or is no longer a choice, is `UNKNOWN`.
"""

import math
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution

from hpt_orchestrator.model.dimensions import is_number
from hpt_orchestrator.model.space import Choices, Params, Range, Space
from hpt_orchestrator.search.distributions import distributions_of, to_unit
from hpt_orchestrator.search.forecast.process import UNKNOWN, Array

_FURTHEST = 10.0
"""In lengths of the range. Zero is endlessly far below a log range."""


class Places:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._searched = [parameter for parameter in space.parameters if parameter.searched]
        self.shapes = distributions_of(space)
        shapes = self.shapes.values()
        self.choices = np.array(
            [len(s.choices) if isinstance(s, CategoricalDistribution) else 0 for s in shapes], int
        )
        """How many choices each parameter has, or 0 for a range."""

    def of(self, params: Params) -> Array:
        place = np.full(len(self._searched), np.nan)
        lacking = self._space.lacks(params)
        for column, parameter in enumerate(self._searched):
            name = parameter.name
            if name in params:
                place[column] = self._share(name, parameter.domain, params[name])
            elif name in lacking or any(parent in lacking for parent in parameter.when):
                place[column] = UNKNOWN
        return place

    def hides_a_difference(self, params: Params) -> bool:
        """Return whether the point differs from new ones in a parameter that is not searched."""
        if params.keys() - {*self._space.names}:
            return True
        return any(name not in self.shapes for name in self._space.strays(params))

    def _share(self, name: str, domain: Range | Choices, value: Any) -> float:
        try:
            if isinstance(domain, Choices):
                return to_unit(self.shapes[name], domain.index(value))
            if not is_number(value):
                return UNKNOWN
            # Unlike `Range.mirror`, this goes on beyond the ends.
            is_inside = domain.min <= value <= domain.max
            if domain.log == "reverse":
                value = domain.mirror(value) if is_inside else domain.max - value + domain.min
            share = -math.inf if domain.log and value <= 0 else to_unit(self.shapes[name], value)
        except (LookupError, OverflowError):
            return UNKNOWN
        return min(max(share, -_FURTHEST), 1 + _FURTHEST)
