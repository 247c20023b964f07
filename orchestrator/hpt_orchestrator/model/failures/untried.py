"""Tells a few crashes that may be bad luck from a script that is broken for every point."""

from collections.abc import Sequence
from typing import Any

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.failures.regions import key_of
from hpt_orchestrator.model.space import Choices, Params, Range, Space

FEWEST_CRASHES = 3
"""A study may fail once so many points have."""
MOST_CRASHES = 10
"""With no survivor, it stops looking for a point that works after so many."""
_FAR = 0.85


def untried(space: Space, crashed: Sequence[Params], survived: Sequence[Params] = ()) -> Params:
    """Return an unlike value for each parameter in which the crashes agree, and no survivor does.

    If there is none, the crashes are all over the space.
    """
    found = {}
    for name, domain in dimensions.searched(space).items():
        if all(name in params for params in crashed):
            theirs, others = ([p[name] for p in one if name in p] for one in (crashed, survived))
            if isinstance(domain, Choices):
                unlike = _other_choices(domain, theirs, others)
            else:
                unlike = _far_side(domain, theirs, others)
            if unlike:
                found[name] = unlike[0]
    return found


def _other_choices(domain: Choices, crashed: Sequence[Any], survived: Sequence[Any]) -> list[Any]:
    tried = set(map(key_of, crashed))
    # Once some point works, crashes at several other values look like an outage.
    most = 1 if survived else min(len(crashed) - 1, 2)
    if len(tried) > most or tried.intersection(map(key_of, survived)):
        return []
    return [value for value in domain.values if key_of(value) not in tried]


def _far_side(domain: Range, crashed: Sequence[Any], survived: Sequence[Any]) -> list[Any]:
    def halves(values: Sequence[Any]) -> set[bool]:
        return {(dimensions.position(domain, value) or 0) > 0.5 for value in values}

    if len(taken := halves(crashed)) > 1 or taken & halves(survived):
        return []
    share = 1 - _FAR if True in taken else _FAR
    if not domain.log:
        return [domain.snap(domain.min + share * (domain.max - domain.min))]
    share = 1 - share if domain.log == "reverse" else share
    return [domain.snap(domain.mirror(domain.min * (domain.max / domain.min) ** share))]
