"""The values that a study's failed trials share, and the sentences that name them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.failures.endings import Ending, by_point, telling, worth_a_look
from hpt_orchestrator.model.failures.judgement import judge
from hpt_orchestrator.model.failures.regions import Region, key_of
from hpt_orchestrator.model.space import Choices, Space
from hpt_orchestrator.model.wording import count

CLEAR = 6.0
"""The evidence, in bits, at which a region is named to the user."""
_CLEAR_IF_EXACT = 1.5
"""The same for a condition that just the failed trials meet, since a small grid gives no more."""
_CLEAR_LEAD = 4.0
"""How far, in bits, it must be ahead of any other parameter that fits the same crashes."""


@dataclass(frozen=True)
class Finding:
    """A region, with counts from all of the study's trials."""

    region: Region
    failed: int
    succeeded: int
    all_failed: int

    def __str__(self) -> str:
        which = "Both" if self.failed == 2 else f"All {self.failed:,}"
        if self.failed < self.all_failed:
            which = f"{self.failed:,} of the {self.all_failed:,}"
        said = f"{which} failed trials have {self.region}"
        if self.succeeded:
            return f"{said}, though {count(self.succeeded, 'trial')} with that succeeded."
        return f"{said}, and no trial with that has succeeded."

    @property
    def key(self) -> str:
        """The same for two findings that differ only in how far a bound or a set reaches."""
        parts = (c if c.relation == "=" else c.name + c.relation for c in self.region.conditions)
        return "failures:" + hashlib.sha256(repr(sorted(map(str, parts))).encode()).hexdigest()[:16]

    def as_warning(self) -> str:
        """A warning is kept, so it speaks of its own moment."""
        others = f"{self.succeeded:,}" if self.succeeded else "none"
        return (
            f"Failures seem to follow {self.region}: when hpt noticed, "
            f"{count(self.failed, 'trial')} with that had failed and {others} had succeeded."
        )


def regions_of(space: Space, trials: Iterable[Ending]) -> tuple[Region, ...]:
    """Return the regions whose points crash."""
    return _regions(dimensions.searched(space), by_point(trials))


def findings(space: Space, trials: Sequence[Ending]) -> list[Finding]:
    """Return what can be said with confidence. `trials` are all of the study's, in order."""
    failed = [trial for trial in trials if trial.state == "failed"]
    if len(failed) < 2:
        return []
    regions = regions_of(space, trials)
    if space.repeats[1:]:  # One seed or fold may crash at every point.
        rest = (one for one in trials if not any(r.holds(one.params) for r in regions))
        apart = {number: one._replace(point=number) for number, one in enumerate(rest)}
        regions += _regions(_repeated(space), apart)
    succeeded = [trial for trial in trials if trial.state == "succeeded"]
    found = [
        Finding(region, _within(region, failed), _within(region, succeeded), len(failed))
        for region in regions
    ]
    points = len({trial.point for trial in failed})
    return [one for one in found if _is_clear(one, points)]


def _is_clear(finding: Finding, failed_points: int) -> bool:
    region = finding.region
    is_exact = (
        region.is_fatal and not region.conditions[1:] and finding.failed == finding.all_failed
    )
    least = _CLEAR_IF_EXACT if is_exact and failed_points > 2 else CLEAR
    is_alone = region.lead >= _CLEAR_LEAD
    return region.evidence >= least and is_alone and finding.failed > finding.succeeded


def _regions(searched: dimensions.Dimensions, points: Mapping[int, Ending]) -> tuple[Region, ...]:
    crashed = sorted(number for number, one in points.items() if one.crashed)
    shown = worth_a_look(crashed, max(points) + 1) if crashed else []
    regions = judge(searched, [points[number] for number in shown if number in points]).regions
    known = telling(list(points.values())) if regions else []
    bad, good = ([one.params for one in known if one.crashed is kind] for kind in (True, False))
    # A bound may have missed older crashes, or taken in some that another region explains.
    return tuple(
        region.fitted([p for p in bad if not any(r.holds(p) for r in regions if r != region)], good)
        for region in regions
    )


def _repeated(space: Space) -> dimensions.Dimensions:
    return {
        name: Choices(tuple({key_of(one[name]): one[name] for one in space.repeats}.values()))
        for name in space.repeats[0]
    }


def _within(region: Region, trials: Iterable[Ending]) -> int:
    return sum(region.holds(trial.params) for trial in trials)
