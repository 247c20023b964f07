"""Decides which crashes follow the parameters.

A region is believed if naming it, and then its exceptions, takes fewer bits than describing the
same crashes as flakes and outages (minimum description length). An outage is cheap to describe
however long it lasts, so it gives no region credit for the points that it happened to hit.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

from hpt_orchestrator.model.dimensions import Dimensions
from hpt_orchestrator.model.failures import chance
from hpt_orchestrator.model.failures.endings import Ending, telling
from hpt_orchestrator.model.failures.regions import Candidate, Region, candidates

_MOST_REGIONS = 6
_MOST_EXTENDED, _MOST_WEIGHED = 4, 24
_SHORTEST_OUTAGE = 4


@dataclass(frozen=True)
class Judgement:
    regions: tuple[Region, ...] = ()
    """The clearest first."""
    blamed: frozenset[int] = frozenset()
    """The points that crashed in those regions."""
    undecided: frozenset[int] = frozenset()
    """Other crashes that no survivor has followed. Only trying elsewhere can tell their cause."""
    outage: frozenset[int] = frozenset()
    """Other crashes that came in a long run, which is over."""


def judge(dimensions: Dimensions, endings: Sequence[Ending]) -> Judgement:
    """`endings` has one for each point that is `worth_a_look`, in the points' order."""
    endings = telling(endings)
    points = [one.params for one in endings]
    crashes = sum(one.crashed << index for index, one in enumerate(endings))
    left = everything = (1 << len(endings)) - 1
    runs = chance.runs_of(crashes)
    singles = candidates(dimensions, points, crashes) if crashes != everything else []
    regions: list[Region] = []
    while len(regions) < _MOST_REGIONS and (found := _best(singles, crashes, runs, left)):
        evidence, lead, best = found
        conditions = tuple(condition.rounded(points) for condition in best.conditions)
        regions.append(Region(conditions, evidence, not best.members & ~crashes, lead))
        left &= ~best.members

    def numbers(bits: int) -> frozenset[int]:
        return frozenset(one.point for index, one in enumerate(endings) if bits >> index & 1)

    latest = runs.pop() if crashes.bit_length() == len(endings) > 0 else 0
    outages = sum(run for run in runs if (run & left).bit_count() >= _SHORTEST_OUTAGE)
    return Judgement(
        tuple(regions), numbers(crashes & ~left), numbers(latest & left), numbers(outages & left)
    )


def _best(
    singles: Sequence[Candidate], crashes: int, runs: Sequence[int], left: int
) -> tuple[float, float, Candidate] | None:
    """Return the region that best explains the points in `left`, after its evidence and lead."""
    crashes &= left
    total, failed = left.bit_count(), crashes.bit_count()

    def tally(members: int) -> tuple[int, int]:
        return (members & crashes).bit_count(), (members & left).bit_count()

    def roughly(one: Candidate) -> float:
        """Its bits if the order of the points is ignored, which is quick enough for a shortlist."""
        hits, size = tally(one.members)
        return one.cost + _inside(hits, size) + chance.at_random(failed - hits, total - size)

    def is_likely(members: int) -> bool:
        hits, size = tally(members)
        return hits > max(size / 2, 1) and size < total and hits * total > failed * size

    risky = [one for one in singles if (n := tally(one.members))[0] * total > failed * n[1]]
    found = [one for one in risky if is_likely(one.members)]
    for first in heapq.nsmallest(_MOST_EXTENDED, risky, key=roughly):
        found += (
            Candidate(first.conditions + other.conditions, both, first.cost + other.cost + 1)
            for other in singles
            if is_likely(both := first.members & other.members)
        )

    def exactly(one: Candidate) -> float:
        rest = chance.by_chance_or_outage(runs, left & ~one.members)
        return one.cost + _inside(*tally(one.members)) + rest

    # An outage can fill the shortlist, so a region with no survivor need not get on it.
    fatal = [one for one in found if not one.members & ~crashes & left and not one.conditions[1:]]
    best = min(fatal + heapq.nsmallest(_MOST_WEIGHED, found, roughly), key=exactly, default=None)
    if best is None or (evidence := chance.by_chance_or_outage(runs, left) - exactly(best)) <= 0:
        return None
    # A sampler's survivors come to be alike in every parameter, so any may seem to be the cause.
    names, its = _names(best), best.members & crashes
    rivals = [
        one
        for one in found
        if not names <= _names(one) and (one.members & its).bit_count() > its.bit_count() / 2
    ]
    second = min(map(exactly, heapq.nsmallest(_MOST_EXTENDED, rivals, roughly)), default=math.inf)
    return evidence, second - exactly(best), best


def _names(one: Candidate) -> set[str]:
    return {condition.name for condition in one.conditions}


def _inside(crashes: int, points: int) -> float:
    """Most causes that lie in the parameters strike every time."""
    return math.log2(4 / 3) if crashes == points else 2 + chance.at_random(points - crashes, points)
