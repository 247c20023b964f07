"""`expr` parameters and `require`: what is worked out from a point once it is drawn."""

import graphlib
import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hpt_orchestrator.model import expressions
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.expressions import Expression, UndefinedError
from hpt_orchestrator.model.space import MOST_COUNTED, Params, Range, Space
from hpt_orchestrator.spec.document import Document, Path

_MOST_RULES = 100
_LONGEST_RULE = 400
_PROBES = 2000


def add_rules(document: Document, space: Space, derived: Mapping[str, str], require: Any) -> Space:
    conditions = [] if require is None else require if isinstance(require, list) else [require]
    if not derived and not conditions:
        return space
    if len(conditions) > _MOST_RULES:
        raise document.error(("require",), f"has more than {_MOST_RULES} entries. Join some.")
    known = [*space.names, *derived]
    parsed = {
        name: _parse(document, ("parameters", name, "expr"), text, known)
        for name, text in derived.items()
    }
    required = []
    for index, text in enumerate(conditions):
        required.append(_parse(document, ("require", index), text, known))
        rule = required[-1]
        if not rule.is_condition and rule.text not in known:
            raise document.error(("require", index), "must be a condition, such as a * b <= 64.")
    space = replace(space, derived=_in_order(document, parsed), require=tuple(required))
    _check_points(document, space)
    return space


def _parse(document: Document, path: Path, value: Any, known: list[str]) -> Expression:
    text = document.text(path, value)
    if len(text) > _LONGEST_RULE:
        raise document.error(path, f"is longer than {_LONGEST_RULE} characters. Split it.")
    try:
        return expressions.parse(text, known)
    except InputError as error:
        raise document.error(path, str(error)) from None


def _in_order(document: Document, parsed: dict[str, Expression]) -> dict[str, Expression]:
    """Keep the file's order, except that a value follows those that it reads."""
    needs = {name: rule.names & parsed.keys() for name, rule in parsed.items()}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        raise document.error(
            ("parameters", circle[0], "expr"), f"goes in a circle: {' needs '.join(circle)}."
        ) from None
    ordered: dict[str, Expression] = {}
    while len(ordered) < len(parsed):
        name = next(n for n in parsed if n not in ordered and needs[n] <= ordered.keys())
        ordered[name] = parsed[name]
    return ordered


def _check_points(document: Document, space: Space) -> None:
    for index, point in enumerate(space.points):
        if not any(space.complete(p) is not None for p in _probes(space, point)):
            why = _objection(space, next(_probes(space, point)))
            raise document.error(("points", index), f"would never run: {why}. Change it.")
    if space.points or any(space.complete(p) is not None for p in _probes(space, {})):
        return
    path = ("require",) if space.require else ("parameters", next(iter(space.derived)), "expr")
    example = next(_probes(space, {}))
    raise document.error(
        path,
        f"leaves no point to try, or almost none. At {str(dict(example))[:200]}, "
        f"{_objection(space, example)}. Mend it, or narrow the ranges.",
    )


def _objection(space: Space, params: Params) -> str:
    try:
        return f"{space.broken_rule(space.derive(params))} does not hold"
    except UndefinedError as error:
        return str(error)


def _probes(space: Space, fixed: Params) -> Iterator[Params]:
    """Yield all of a small space, or else a sample that is the same at every reading."""
    if space.is_list or (space.span is not None and space.span <= MOST_COUNTED):
        yield from space.grid(fixed)
        return
    draw = random.Random(0)
    for _ in range(_PROBES):
        point: dict[str, Any] = {}
        for parameter in space.parameters:
            domain = parameter.domain
            if not parameter.is_active(point):
                continue
            if not isinstance(domain, Range):
                value = domain.value_at(draw.randrange(domain.size))
            elif domain.log:
                exponent = draw.uniform(math.log(domain.min), math.log(domain.max))
                value = domain.snap(domain.mirror(math.exp(exponent)))
            else:
                value = domain.snap(draw.uniform(domain.min, domain.max))
            point[parameter.name] = fixed.get(parameter.name, value)
        yield point
