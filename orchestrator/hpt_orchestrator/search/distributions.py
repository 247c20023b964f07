"""Our parameters as Optuna's distributions.

Optuna is given a choice's position, not its value: it cannot hold a list, and takes true for 1.
"""

import math
from collections.abc import Callable
from typing import Any

from optuna import distributions
from optuna.distributions import BaseDistribution

from hpt_orchestrator.model.space import Choices, Parameter, Params, Range, Space


def distribution(domain: Range | Choices) -> BaseDistribution:
    if isinstance(domain, Choices):
        return distributions.CategoricalDistribution(range(domain.size))
    high = domain.snap(domain.max)
    if domain.type == "int":
        return distributions.IntDistribution(
            int(domain.min), high, bool(domain.log), int(domain.step or 1)
        )
    return distributions.FloatDistribution(domain.min, high, bool(domain.log), domain.step)


def to_optuna(domain: Range | Choices, value: Any) -> Any:
    return domain.index(value) if isinstance(domain, Choices) else domain.mirror(value)


def from_optuna(domain: Range | Choices, value: Any) -> Any:
    if isinstance(domain, Choices):
        return domain.value_at(int(value))
    return domain.snap(domain.mirror(float(value)))


def distributions_of(space: Space) -> dict[str, BaseDistribution]:
    return {p.name: distribution(p.domain) for p in space.parameters if p.searched}


def point_of(space: Space, draw: Callable[[Parameter], Any], fixed: Params | None = None) -> Params:
    """Return a value for each active parameter. `draw` gives the open ones, in Optuna's terms."""
    params: dict[str, Any] = {}
    for parameter in space.parameters:
        name, domain = parameter.name, parameter.domain
        if not parameter.is_active(params):
            continue
        if fixed and name in fixed:
            params[name] = fixed[name]
        elif parameter.searched:
            params[name] = from_optuna(domain, draw(parameter))
        else:
            params[name] = domain.value_at(0)
    return params


def placed(space: Space, params: Params) -> dict[str, float]:
    """Return the searched values that the space holds, in Optuna's internal representation."""
    strays = space.strays(params)
    return {
        p.name: distribution(p.domain).to_internal_repr(to_optuna(p.domain, params[p.name]))
        for p in space.parameters
        if p.searched and p.name in params and p.name not in strays
    }


def nearest(space: Space, params: Params) -> dict[str, float]:
    """As `placed`, and a number outside its range counts as the nearest one in it."""
    moved = {
        p.name: p.domain.snap(params[p.name])
        for p in space.parameters
        if isinstance(p.domain, Range) and type(params.get(p.name)) in (int, float)
        if params[p.name] == params[p.name]  # It is not NaN.
    }
    return placed(space, {**params, **moved})


def to_unit(shape: BaseDistribution, value: float) -> float:
    """Return where a value lies between 0 and 1. Each step or choice has a stretch of its own."""
    low, high, log = _extent(shape)
    return ((math.log(value) if log else value) - low) / (high - low or 1)


def from_unit(shape: BaseDistribution, share: float) -> float:
    low, high, log = _extent(shape)
    value = low + share * (high - low)
    if isinstance(shape, distributions.CategoricalDistribution):
        return min(math.floor(value + 0.5), len(shape.choices) - 1)
    return math.exp(value) if log else value


def _extent(shape: BaseDistribution) -> tuple[float, float, bool]:
    if isinstance(shape, distributions.CategoricalDistribution):
        return -0.5, len(shape.choices) - 0.5, False
    assert isinstance(shape, distributions.IntDistribution | distributions.FloatDistribution)
    margin = (shape.step or 0) / 2
    low, high = shape.low - margin, shape.high + margin
    return (math.log(low), math.log(high), True) if shape.log else (low, high, False)
