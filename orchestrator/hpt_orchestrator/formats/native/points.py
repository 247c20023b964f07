"""`points`: values that are listed, to run before any that are drawn."""

import contextlib
import math
from collections.abc import Set
from typing import Any

from hpt_orchestrator.formats.native.values import (
    MAX_PARAMETERS,
    check_name,
    check_size,
    check_value,
    read_member,
)
from hpt_orchestrator.model.space import Choices, Constant, Parameter, Params, Space, identity
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import Document, Path, shown

MAX_POINTS = 10_000


def read_points(
    document: Document, points: list[Any], space: Space, derived: Set[str]
) -> tuple[Params, ...]:
    if len(points) > MAX_POINTS:
        raise document.error(
            ("points",), f"has {len(points):,} entries; the limit is {MAX_POINTS:,}."
        )
    only_constants = all(isinstance(parameter.domain, Constant) for parameter in space.parameters)
    listed: dict[str, Params] = {}
    for index, given in enumerate(points):
        for name in derived & set(given if isinstance(given, dict) else ()):
            raise document.error(("points", index, name), "comes from its expr. Remove it here.")
        point = _point(document, ("points", index), given, space)
        whole = identity(next(space.grid(point)) if only_constants else point)
        check_size(document, ("points", index), len(whole))
        if whole in listed:
            raise document.error(("points", index), "repeats an earlier point. Remove it.")
        listed[whole] = point
    return tuple(listed.values())


def _point(document: Document, path: Path, given: Any, space: Space) -> Params:
    if not isinstance(given, dict) or not given:
        raise document.error(
            path, f"must be values such as {{lr: 0.01}}, but it is {shown(given)}."
        )
    if all(isinstance(parameter.domain, Constant) for parameter in space.parameters):
        if len(given) > MAX_PARAMETERS:
            raise document.error(path, f"has {len(given):,} values; the limit is {MAX_PARAMETERS}.")
        for name, value in given.items():
            check_name(document, (*path, name), name)
            check_value(document, (*path, name), value)
        return given
    for name in (name for name in given if name not in space.names):
        raise document.error(
            (*path, name), f"there is no such parameter.{did_you_mean(name, space.names)}"
        )
    point: dict[str, Any] = {}
    known: dict[str, Any] = {}
    for parameter in space.parameters:
        name = parameter.name
        if name in given:
            if not parameter.is_active(known):
                raise document.error(
                    (*path, name),
                    f"is {parameter.describe()}, and this point does not say so. "
                    "Add that to the point, or remove this value.",
                )
            known[name] = point[name] = _value(document, (*path, name), parameter, given[name])
        elif not parameter.searched and parameter.is_active(known):
            known[name] = parameter.domain.value_at(0)
    return point


def _value(document: Document, path: Path, parameter: Parameter, value: Any) -> Any:
    """A number may lie outside its range. Any other unknown value is more likely a misspelling."""
    domain = parameter.domain
    with contextlib.suppress(LookupError, OverflowError):
        return domain.find(value)
    values = domain.values if isinstance(domain, Choices) else [domain.value_at(0)]
    kinds = {type(one) for one in values} & {int, float}
    is_number = type(value) in (int, float) and abs(value) < 1e300 and not math.isnan(value)
    if not (kinds and is_number and (float in kinds or value == int(value))):
        return read_member(document, path, parameter, value)
    said = f"{shown(value)} is outside {parameter.name}, which is {domain}. The point still runs."
    document.notes.append(document.describe(path, said))
    return float(value) if float in kinds else int(value)
