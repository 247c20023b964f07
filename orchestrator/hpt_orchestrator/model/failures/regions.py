"""Parts of a search space, each bounded by a condition or two."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal, NamedTuple

from hpt_orchestrator.model.dimensions import Dimensions, is_number
from hpt_orchestrator.model.space import Choices, Params, Range, identity

_MOST_BOUNDS = 12


def key_of(value: Any) -> Any:
    """Like `identity`, and quicker for plain values."""
    return identity(value) if isinstance(value, list | dict | tuple) else (type(value), value)


@dataclass(frozen=True)
class Condition:
    name: str
    relation: Literal["=", "in", ">=", "<="]
    value: Any
    """With `in`, a tuple of choices."""

    @property
    def is_bound(self) -> bool:
        return self.relation in (">=", "<=")

    def holds(self, params: Params) -> bool:
        if self.name not in params:
            return False
        value = params[self.name]
        if self.relation == "=":
            return bool(key_of(value) == key_of(self.value))
        if self.relation == "in":
            return key_of(value) in map(key_of, self.value)
        return is_number(value) and bool(
            value >= self.value if self.relation == ">=" else value <= self.value
        )

    def rounded(self, points: Sequence[Params]) -> "Condition":
        """Return it with a shorter bound that takes in the same of these points."""
        if not self.is_bound or not isinstance(self.value, float):
            return self
        outwards = ROUND_FLOOR if self.relation == ">=" else ROUND_CEILING
        held = sum(map(self.holds, points))
        for digits in range(2, 8):
            bound = Context(digits, outwards).plus(Decimal(str(self.value)))
            if sum(map((wider := replace(self, value=float(bound))).holds, points)) == held:
                return wider
        return self

    def __str__(self) -> str:
        if self.relation == "in":
            return f"{self.name} in {{{', '.join(map(str, self.value))}}}"
        gap = "" if self.relation == "=" else " "
        return f"{self.name}{gap}{self.relation}{gap}{self.value}"


@dataclass(frozen=True)
class Region:
    conditions: tuple[Condition, ...]
    evidence: float
    """In bits: at 5, it explains the crashes 32 times as well as chance and outages do."""
    is_fatal: bool
    """No point in it was seen to survive."""
    lead: float = math.inf
    """In bits, how much better it explains its crashes than other parameters do."""

    def holds(self, params: Params) -> bool:
        return all(condition.holds(params) for condition in self.conditions)

    def fitted(self, crashed: Sequence[Params], survived: Sequence[Params]) -> "Region":
        """Return it with each bound at the outermost of these crashes that belongs to it."""
        conditions = list(self.conditions)
        for index, bound in enumerate(conditions):
            if not bound.is_bound:
                continue
            others = replace(self, conditions=(*conditions[:index], *conditions[index + 1 :]))
            sign = 1 if bound.relation == "<=" else -1
            bad, good = (
                [
                    sign * p[bound.name]
                    for p in one
                    if is_number(p.get(bound.name)) and others.holds(p)
                ]
                for one in (crashed, survived)
            )
            wall = min(good, default=math.inf)
            if within := [value for value in bad if value < wall or value <= sign * bound.value]:
                edge = max(within)
                beyond = min((value for value in good if value > edge), default=math.inf)
                near = [{bound.name: sign * value} for value in (edge, beyond)]
                conditions[index] = replace(bound, value=sign * edge).rounded(near)
        return replace(self, conditions=tuple(conditions))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


class Candidate(NamedTuple):
    conditions: tuple[Condition, ...]
    members: int
    """Bit n is set if point n meets the conditions."""
    cost: float
    """The bits that it takes to pick it from all that could have been tried."""


def candidates(dimensions: Dimensions, points: Sequence[Params], crashes: int) -> list[Candidate]:
    """Return the single conditions that could bound the points whose bits are set in `crashes`."""
    return [
        one._replace(cost=one.cost + math.log2(len(dimensions)))
        for name, domain in dimensions.items()
        for one in _along(name, domain, points, crashes)
        if (one.members & crashes).bit_count() > 1
    ]


def _along(
    name: str, domain: Range | Choices, points: Sequence[Params], crashes: int
) -> Iterator[Candidate]:
    values: dict[Any, Any] = {}
    members: dict[Any, int] = {}
    for index, params in enumerate(points):
        if name in params:
            values[key := key_of(params[name])] = params[name]
            members[key] = members.get(key, 0) | 1 << index
    if domain.size:
        for key, value in values.items():
            yield Candidate((Condition(name, "=", value),), members[key], math.log2(domain.size))
    if isinstance(domain, Choices):
        yield from _sets(name, domain, members, crashes)
    order = sorted((key for key in values if is_number(values[key])), key=values.__getitem__)
    if domain.size == 2 or not order:
        return
    cost = math.log2(2 * len(order))
    for relation, keys in (("<=", order), (">=", order[::-1])):
        inside, edges = 0, []
        for key, beyond in itertools.pairwise(keys):
            inside |= members[key]
            if members[key] & crashes and members[beyond] & ~crashes:
                edges.append((values[key], inside))
        # Among many, an even few and the outermost are enough to find a region.
        for value, inside in edges[:: -1 - len(edges) // _MOST_BOUNDS]:
            bound = Condition(name, "<=" if relation == "<=" else ">=", value)
            yield Candidate((bound,), inside, cost + _for_order(inside))


def _sets(
    name: str, domain: Choices, members: Mapping[Any, int], crashes: int
) -> Iterator[Candidate]:
    """Yield the set of the choices that always crashed, and that of those that mostly did."""
    shares = {key: (bits & crashes).bit_count() / bits.bit_count() for key, bits in members.items()}
    offered = set(map(key_of, domain.values))  # A revision may have taken some away.
    for least in (1, 0.5):
        keys = {key for key, share in shares.items() if share >= least} & offered
        if 1 < len(keys) < domain.size:
            chosen = tuple(value for value in domain.values if key_of(value) in keys)
            inside = sum(members[key] for key in keys)
            cost = math.log2((domain.size - 2) * math.comb(domain.size, len(keys)))
            yield Candidate((Condition(name, "in", chosen),), inside, cost + _for_order(inside))


def _for_order(members: int) -> int:
    """Where values were tried in order, as in a grid, a stretch of them fits any lasting fault."""
    return 0 if members & (members + (members & -members)) else 2
