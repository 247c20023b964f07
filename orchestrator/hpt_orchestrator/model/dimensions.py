"""The parameters that a study searches, as axes along which its points can be compared."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from hpt_orchestrator.model.space import Choices, Range, Space, distinct

Dimensions = Mapping[str, Range | Choices]


def is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _choices(values: Iterable[Any]) -> Choices:
    found = distinct(values)
    return Choices(tuple(sorted(found) if all(map(is_number, found)) else found))


def searched(space: Space) -> Dimensions:
    """A parameter that varies only among the listed points counts as a choice."""
    found = {parameter.name: parameter.domain for parameter in space.parameters}
    for name in dict.fromkeys([*found, *(name for point in space.points for name in point)]):
        if isinstance(domain := found.get(name, Choices(())), Choices):
            listed = (point[name] for point in space.points if name in point)
            found[name] = _choices([*domain.values, *listed])
    return {name: domain for name, domain in found.items() if domain.size != 1}


def position(domain: Range | Choices, value: Any) -> float | None:
    """Return where a value lies, from 0 to 1 on the scale that is searched, if it is in there."""
    if isinstance(domain, Choices):
        try:
            return domain.index(value) / (domain.size - 1)
        except LookupError:
            return None
    if not is_number(value) or not domain.min <= value <= domain.max:
        return None
    if not domain.log:
        return float((value - domain.min) / (domain.snap(domain.max) - domain.min))
    share = math.log(domain.mirror(value) / domain.min) / math.log(domain.max / domain.min)
    return 1 - share if domain.log == "reverse" else share
