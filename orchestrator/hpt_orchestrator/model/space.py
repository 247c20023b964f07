"""The search space: parameters, when each is active, and the points that they span."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from hpt_orchestrator.model.expressions import Expression, UndefinedError

Params = Mapping[str, Any]

MOST_COUNTED = 10_000
"""In a space up to this size, `require` is tried on every point to count those that are left."""
MOST_WALKED = 1_000_000
"""In a larger one, a grid walk might spend hours skipping points that break `require`."""


def identity(value: Any) -> str:
    """Return text that is equal for equal values. Unlike ==, it tells true, 1 and 1.0 apart."""
    return json.dumps(value, sort_keys=True)


def distinct(values: Iterable[Any]) -> list[Any]:
    """Return each value once, in the order of first appearance."""
    return list({identity(value): value for value in values}.values())


@dataclass(frozen=True)
class Range:
    type: Literal["float", "int"]
    min: float
    max: float
    log: bool | Literal["reverse"] = False
    step: float | None = None

    @property
    def size(self) -> int | None:
        if self.min == self.max:
            return 1
        return None if self.step is None else int(self._position(self.max)) + 1

    def value_at(self, index: int) -> Any:
        # Decimal keeps three steps of 0.1 at 0.3.
        exact = Decimal(str(self.min)) + index * Decimal(str(self.step or 0))
        return int(exact) if self.type == "int" else float(exact)

    def mirror(self, value: float) -> float:
        """A reverse log scale is the log scale seen from the other end, so dense near the top."""
        if self.log != "reverse":
            return value
        return min(max(self.max - value + self.min, self.min), self.max)

    def snap(self, value: float) -> Any:
        """Return the nearest value that the range holds."""
        value = min(max(value, self.min), self.max)
        if self.size is None:
            return float(value)
        return self.value_at(min(round(self._position(value)), self.size - 1))

    def find(self, value: Any) -> Any:
        """Return the value in the range's own type, or raise LookupError."""
        if type(value) in (int, float) and self.min <= value <= self.max:
            snapped = self.snap(value)
            if snapped == value:
                return snapped
        raise LookupError(value)

    def _position(self, value: float) -> Decimal:
        return (Decimal(str(value)) - Decimal(str(self.min))) / Decimal(str(self.step or 1))

    def __str__(self) -> str:
        step = "" if self.step is None or (self.type, self.step) == ("int", 1) else self.step
        return (
            f"{self.type} from {self.min} to {self.max}"
            + (f" in steps of {step}" if step else "")
            + {False: "", True: ", log scale", "reverse": ", reverse log scale"}[self.log]
        )


@dataclass(frozen=True)
class Choices:
    values: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.values)

    def value_at(self, index: int) -> Any:
        return self.values[index]

    def index(self, value: Any) -> int:
        indexes = self._indexes
        if identity(value) in indexes:
            return indexes[identity(value)]
        if type(value) is int:  # Whole numbers become floats beside a float.
            return indexes[identity(float(value))]
        raise LookupError(value)

    def find(self, value: Any) -> Any:
        return self.values[self.index(value)]

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {identity(value): index for index, value in enumerate(self.values)}

    def __str__(self) -> str:
        return "one of " + ", ".join(json.dumps(value, ensure_ascii=False) for value in self.values)


@dataclass(frozen=True)
class Constant(Choices):
    def __str__(self) -> str:
        return f"constant {json.dumps(self.values[0], ensure_ascii=False)}"


@dataclass(frozen=True)
class Parameter:
    name: str
    domain: Range | Choices
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """It is active when each of these parameters has one of the values given."""

    @property
    def searched(self) -> bool:
        return self.domain.size != 1

    def is_active(self, params: Params) -> bool:
        return all(
            parent in params and identity(params[parent]) in map(identity, values)
            for parent, values in self.when.items()
        )

    def describe(self) -> str:
        conditions = " and ".join(
            f"{parent} is {' or '.join(map(str, values))}"
            for parent, values in sorted(self.when.items())
        )
        return f"{self.domain}, when {conditions}" if conditions else str(self.domain)


@dataclass(frozen=True)
class Space:
    parameters: tuple[Parameter, ...] = ()
    """In the file's order, except that a parameter follows those that it depends on."""
    points: tuple[Params, ...] = ()
    """Points to run first. One may leave parameters open."""
    derived: Mapping[str, Expression] = field(default_factory=dict)
    """In dependency order."""
    require: tuple[Expression, ...] = ()
    arg_shapes: Mapping[str, str] = field(default_factory=dict)
    """The `arg` of each parameter that has one. Each of type `listed` is here, if need be empty."""
    repeats: tuple[Params, ...] = ({},)
    """What each of a point's trials adds to its values."""

    @property
    def is_list(self) -> bool:
        """Whether the listed points are the whole study."""
        return bool(self.points) and all(isinstance(p.domain, Constant) for p in self.parameters)

    @property
    def constants(self) -> dict[str, Constant]:
        return {p.name: p.domain for p in self.parameters if isinstance(p.domain, Constant)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        listed = (name for point in self.points for name in point)
        declared = (p.name for p in self.parameters)
        others = [*self.derived, *self.arg_shapes, *self.repeats[0]]
        return tuple(dict.fromkeys([*declared, *listed, *others]))

    @cached_property
    def searched_names(self) -> tuple[str, ...]:
        if not self.is_list:
            return tuple(p.name for p in self.parameters if p.searched)
        return tuple(dict.fromkeys(name for point in self.points for name in point))

    def is_optional(self, name: str) -> bool:
        """Return whether some point may lack this parameter."""
        if name in self.repeats[0]:
            return False
        if name in self.derived:
            return name in self._optional_derived
        declared = next((p for p in self.parameters if p.name == name), None)
        return bool(declared.when) if declared else any(name not in p for p in self.points)

    @cached_property
    def _optional_derived(self) -> set[str]:
        found: set[str] = set()
        for name, rule in self.derived.items():
            if any(n in found if n in self.derived else self.is_optional(n) for n in rule.names):
                found.add(name)
        return found

    @property
    def has_rules(self) -> bool:
        return bool(self.derived or self.require)

    def derive(self, params: Params) -> Params:
        """Add the derived values. One that reads an inactive parameter is inactive too."""
        whole = dict(params)
        for name, rule in self.derived.items():
            if rule.names <= whole.keys():
                whole[name] = rule.value(whole)
        return whole

    def strays(self, params: Params) -> list[str]:
        """Return the parameters whose value here is not one that the space could draw."""
        found = []
        for parameter in self.parameters:
            if parameter.name in params:
                try:
                    parameter.domain.find(params[parameter.name])
                except (LookupError, OverflowError):
                    found.append(parameter.name)
        return found

    def lacks(self, params: Params) -> list[str]:
        """Return the active parameters that a point has no value for, as after a revision."""
        return [p.name for p in self.parameters if p.name not in params and p.is_active(params)]

    def holds(self, params: Params) -> bool:
        """Return whether this is one of the space's own points, to the very value."""
        if self.is_list:
            return identity(params) in self._listed
        if self.strays(params) or self.lacks(params):
            return False
        drawn: dict[str, Any] = {}
        for parameter in self.parameters:
            if parameter.name in params and parameter.is_active(drawn):
                drawn[parameter.name] = parameter.domain.find(params[parameter.name])
        return identity(self.complete(drawn)) == identity(params)

    @cached_property
    def _listed(self) -> set[str]:
        return {identity(self.complete(next(self.grid(point)))) for point in self.points}

    def completes(self, params: Params, listed: Params) -> bool:
        """Return whether a point is what a listed one, which may leave values open, asked for."""
        if self.is_list:
            return identity(params) == identity(self.complete(next(self.grid(listed))))
        return all(k in params and identity(params[k]) == identity(v) for k, v in listed.items())

    def broken_rule(self, whole: Params) -> str | None:
        applying = (rule for rule in self.require if rule.names <= whole.keys())
        return next((rule.text for rule in applying if not rule.value(whole)), None)

    def complete(self, params: Params) -> Params | None:
        """Return the point with its derived values, or None if it must not run."""
        try:
            whole = self.derive(params)
            return whole if self.broken_rule(whole) is None else None
        except UndefinedError:
            return None

    @cached_property
    def size(self) -> int | None:
        """How many points there are, or None if there is no end to them.

        Above MOST_COUNTED it includes those that break `require`.
        """
        if self.has_rules and not self.is_list and (self.span or math.inf) <= MOST_COUNTED:
            return sum(self.complete(point) is not None for point in self.grid())
        return self.span

    @cached_property
    def span(self) -> int | None:
        """The size before `require` takes any point away."""
        if self.is_list:
            return len(self.points)
        if any(parameter.domain.size is None for parameter in self.parameters):
            return None
        return self._count(0, {})

    @cached_property
    def branch_values(self) -> dict[str, list[Any]]:
        """For each parameter that others depend on, the values that they ask for."""
        wanted: dict[str, dict[str, Any]] = {}
        for parameter in self.parameters:
            for parent, values in parameter.when.items():
                wanted.setdefault(parent, {}).update({identity(v): v for v in values})
        return {parent: list(values.values()) for parent, values in wanted.items()}

    @property
    def branch_count(self) -> int:
        """An upper bound on the cases that `size` has to tell apart."""
        return math.prod(len(values) + 1 for values in self.branch_values.values())

    def _count(self, start: int, chosen: Params) -> int:
        product = 1
        for index, parameter in enumerate(self.parameters[start:], start):
            if not parameter.is_active(chosen):
                continue
            size = parameter.domain.size or 0
            wanted = self.branch_values.get(parameter.name)
            if wanted is None:
                product *= size
                continue
            # Values that nothing asks for all lead to the same count.
            total = sum(self._count(index + 1, {**chosen, parameter.name: v}) for v in wanted)
            return product * (total + (size - len(wanted)) * self._count(index + 1, chosen))
        return product

    def grid(self, fixed: Params | None = None) -> Iterator[Params]:
        """Yield the points of a finite space that agree with `fixed`, one at a time."""
        return self._grid(0, {}, fixed or {})

    def _grid(self, index: int, chosen: Params, fixed: Params) -> Iterator[Params]:
        if index == len(self.parameters):
            yield {**chosen, **fixed}
            return
        parameter = self.parameters[index]
        name, domain = parameter.name, parameter.domain
        if not parameter.is_active(chosen):
            yield from self._grid(index + 1, chosen, fixed)
            return
        values = [fixed[name]] if name in fixed else map(domain.value_at, range(domain.size or 0))
        for value in values:
            yield from self._grid(index + 1, {**chosen, name: value}, fixed)

    def describe(self) -> dict[str, str]:
        drawn = {parameter.name: parameter.describe() for parameter in self.parameters}
        return drawn | {name: f"derived as {rule.text}" for name, rule in self.derived.items()}

    def other_repeats(self, new: "Space") -> str | None:
        """Say how the repeats differ, unless more seeds were only added at the end."""
        old, now = ([*map(identity, one.repeats)] for one in (self, new))
        shown = (" ".join(one) if one != ["{}"] else "absent" for one in (old, now))
        return None if old == now[: len(old)] else "repeats: was {}; now {}".format(*shown)

    def differences(self, new: "Space") -> list[str]:
        """Return a line for each change that would make stored points mean something else."""
        before, after = self.describe(), new.describe()
        lines = [
            f"{name}: was {before.get(name, 'absent')}; now {after.get(name, 'absent')}"
            for name in {**before, **after}
            if before.get(name) != after.get(name)
        ]
        rules = [" and ".join(r.text for r in one.require) or "absent" for one in (self, new)]
        if rules[0] != rules[1]:
            lines.append(f"require: was {rules[0]}; now {rules[1]}")
        lines += filter(None, [self.other_repeats(new)])
        if self.is_list:
            kept = set(map(identity, new.points))
            lines += [
                f"points: {identity(p)} is gone" for p in self.points if identity(p) not in kept
            ]
        return lines
