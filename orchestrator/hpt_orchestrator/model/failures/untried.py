"""Tells a few crashes that may be bad luck from a script that is broken for every point."""

import bisect
from collections.abc import Iterator, Sequence
from typing import Any

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.failures.regions import key_of
from hpt_orchestrator.model.space import Choices, Params, Range, Space

FEWEST_CRASHES = 3
"""A study may fail once so many points have."""
MOST_CRASHES = 10
"""It stops looking for a point that works after so many in a row."""
_LARGE_END, _MARGIN = 0.15, 0.04
"""Shares of a range: an untried end is probed if it is this large, and this near its limit."""
_FEW_CHOICES = 5


def untried(space: Space, crashed: Sequence[Params]) -> Params:
    """Return a value for each parameter that has a large part in which nothing has crashed.

    If there is none, the crashes are all over the space. One point probes every parameter, so
    two are enough for the ends of all ranges.
    """
    found = {}
    for name, domain, tried, _ in _columns(space, crashed, ()):
        unlike = _ends(domain, tried) if _is_ordered(domain) else []
        if isinstance(domain, Choices):
            unlike += _other_choices(domain, tried)
        if unlike:
            found[name] = unlike[0]
    return found


def keep_to_a_corner(space: Space, crashed: Sequence[Params], survived: Sequence[Params]) -> bool:
    """Return whether the crashes share a choice, or half of a range, that no survivor has."""
    for _, domain, bad, good in _columns(space, crashed, survived):
        if isinstance(domain, Choices):
            theirs, others = (set(map(key_of, one)) for one in (bad, good))
        else:
            theirs, others = ({at > 0.5 for at in _positions(domain, one)} for one in (bad, good))
        if len(theirs) == 1 and not theirs & others:
            return True
    return False


def are_apart(space: Space, crashed: Sequence[Params], survived: Sequence[Params]) -> bool:
    """Return whether some parameter alone tells the crashes from the survivors."""
    for _, domain, bad, good in _columns(space, crashed, survived):
        are_numbers = good and all(map(dimensions.is_number, [*bad, *good]))
        if are_numbers and (min(bad) > max(good) or max(bad) < min(good)):
            return True
        theirs = set(map(key_of, bad))
        # Among many choices, any crashes differ from the survivors.
        is_few = isinstance(domain, Choices) and domain.size <= 2 * len(theirs) < 2 * len(bad)
        if (is_few or len(theirs) <= len(bad) / 2) and theirs.isdisjoint(map(key_of, good)):
            return True
    return False


def _columns(
    space: Space, crashed: Sequence[Params], survived: Sequence[Params]
) -> Iterator[tuple[str, Range | Choices, list[Any], list[Any]]]:
    """Yield each parameter that all the crashes have, with their values and the survivors'."""
    for name, domain in dimensions.searched(space).items():
        if all(name in params for params in crashed):
            bad, good = ([p[name] for p in one if name in p] for one in (crashed, survived))
            yield name, domain, bad, good


def _is_ordered(domain: Range | Choices) -> bool:
    return isinstance(domain, Range) or all(map(dimensions.is_number, domain.values))


def _positions(domain: Range | Choices, values: Sequence[Any]) -> list[float]:
    """A value from before a revision counts as the nearest that is left, if it is a number."""
    found = []
    for value in filter(dimensions.is_number, values):
        if isinstance(domain, Range):
            nearest = min(max(value, domain.min), domain.max)
        else:
            nearest = domain.values[min(bisect.bisect_left(domain.values, value), domain.size - 1)]
        found.append(dimensions.position(domain, nearest) or 0)
    return found


def _other_choices(domain: Choices, crashed: Sequence[Any]) -> list[Any]:
    tried = set(map(key_of, crashed))
    is_few = domain.size <= _FEW_CHOICES and not _is_ordered(domain)
    if not is_few and len(tried) > min(len(crashed) - 1, 2):
        return []
    return [value for value in domain.values if key_of(value) not in tried]


def _ends(domain: Range | Choices, crashed: Sequence[Any]) -> list[Any]:
    """Return a value in each large end that has no crash, the larger end first."""
    taken = _positions(domain, crashed) or [0.5]
    ends = sorted([(min(taken), _MARGIN), (1 - max(taken), 1 - _MARGIN)], reverse=True)
    values = (_value_at(domain, share) for size, share in ends if size > _LARGE_END)
    return [value for value in values if value not in crashed]


def _value_at(domain: Range | Choices, share: float) -> Any:
    if isinstance(domain, Choices):
        return domain.values[round(share * (domain.size - 1))]
    if not domain.log:
        return domain.snap(domain.min + share * (domain.max - domain.min))
    share = 1 - share if domain.log == "reverse" else share
    return domain.snap(domain.mirror(domain.min * (domain.max / domain.min) ** share))
