"""The values that a study's points span, which after a revision are more than its space holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.dimensions import Dimensions, is_number
from hpt_orchestrator.model.space import Choices, Params, Range, Space, distinct

_MOST_CHOICES = 8
"""More numbers than this, beyond those that the space lists, are taken to come from a range."""


def spanned(space: Space, points: Iterable[Params]) -> Dimensions:
    """Return the searched parameters, widened to hold these points, and others that they vary."""
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for point in (*space.points, *points):
        for name, value in point.items():
            columns[name].append(value)
    searched = dimensions.searched(space)
    others = (name for name in columns if name not in (*space.derived, *space.repeats[0]))
    constants = {parameter.name: parameter.domain for parameter in space.parameters}
    found = {
        name: holding(searched.get(name) or constants.get(name), columns[name])
        for name in dict.fromkeys([*searched, *others])
    }
    return {name: domain for name, domain in found.items() if domain.size != 1}


def holding(domain: Range | Choices | None, values: Sequence[Any]) -> Range | Choices:
    """Return a domain that holds these too. A range keeps its scale if it can, but not its step."""
    numbers = [value for value in values if is_number(value)]
    if isinstance(domain, Range) and (numbers or not values):
        low, high = min([domain.min, *numbers]), max([domain.max, *numbers])
        whole = domain.type == "int" and all(type(number) is int for number in numbers)
        if (low, high) == (domain.min, domain.max) and _on_grid(domain, numbers):
            return domain
        return _range(low, high, whole, domain.log is True)
    if isinstance(domain, Range):
        return domain  # It was a choice of words before, and no point has been drawn since.
    listed = domain.values if domain else ()
    # By type and value first, since identity() is slow for a long column.
    plain = {(type(v), v if isinstance(v, int | float | str) else id(v)): v for v in values}
    found = distinct([*listed, *plain.values()])
    if not all(map(is_number, found)):
        return Choices(tuple(found))
    if len(found) - len(listed) <= _MOST_CHOICES:
        return Choices(tuple(sorted(found)))
    low, high = min(found), max(found)
    return _range(low, high, all(type(value) is int for value in found), high >= 100 * low)


def _on_grid(domain: Range, numbers: Sequence[float]) -> bool:
    return domain.step is None or all(domain.snap(number) == number for number in set(numbers))


def _range(low: float, high: float, whole: bool, log: bool) -> Range:
    found = Range("int", low, high, step=1) if whole else Range("float", float(low), float(high))
    return replace(found, log=log and low > 0)
