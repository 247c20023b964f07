"""What a search makes of its crashes: which count against their points, and where not to draw."""

import bisect
import random
from collections.abc import Callable, Sequence, Set

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.failures import untried
from hpt_orchestrator.model.failures.endings import Ending, worth_a_look
from hpt_orchestrator.model.failures.judgement import Judgement, judge
from hpt_orchestrator.model.failures.regions import Region
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.samplers import kind_of

_LEAST_DOUBT = 0.01


class Crashes:
    """All of it follows from how points ended, so a restart comes to the same judgement."""

    def __init__(self, study: Study) -> None:
        self._space, self._kind = study.space, kind_of(study.sampler)
        self._dimensions = dimensions.searched(study.space)
        self._earlier = study.lineage.earlier_points
        self._params: list[Params] = []
        self._excluded: set[int] = set()
        self._endings: dict[int, Ending] = {}
        self._crashed: list[int] = []
        self._needs_judging = False
        self._seen: Sequence[Ending] = ()
        self._judgement = Judgement()
        self._reversed: set[int] = set()
        """The points whose blame is not what their cause alone would give them."""

    def place(self, params: Params) -> None:
        """Add the next point."""
        self._params.append(params)

    def exclude(self, point: int) -> None:
        """Forget a point that has not crashed."""
        self._excluded.add(point)
        self._endings.pop(point, None)

    def end(self, trial: Trial) -> None:
        if trial.point < self._earlier and self._has_other_constants(trial.point):
            return  # Its crash may follow a value that is gone, and no region could name that.
        ending = Ending.of(trial)._replace(params=self._params[trial.point])
        self._endings[trial.point] = ending
        if ending.crashed:
            bisect.insort(self._crashed, trial.point)
            # Divergence is a score, the worst, which is all that most samplers need to know.
            self._needs_judging |= ending.cause != Cause.NOT_FINITE or self._kind.has_generations

    def review(self, paused: Set[int], reached: Callable[[int], int | None]) -> dict[int, bool]:
        """Return the points whose blame has changed, and whether each now counts as the worst."""
        if not self._crashed:
            return {}
        seen = [
            self._endings.get(point)
            or Ending(point, self._params[point], "paused", "", reached(point))
            for point in worth_a_look(self._crashed, len(self._params))
            if point in self._endings or point in paused
        ]
        if seen == self._seen:
            return {}
        self._seen = seen
        if not self._needs_judging or not self._kind.learns:
            return {}
        self._judgement = found = judge(self._dimensions, seen)
        # Steering away from the latest crashes costs nothing in an outage, and ends a run that the
        # sampler itself keeps going. But a generation that has learnt from them cannot unlearn it.
        blamed = found.blamed | (frozenset() if self._kind.has_generations else found.undecided)
        now = {point for point in blamed if not self._is_worst_by_cause(point)}
        now |= {point for point in found.outage if self._cause(point) == Cause.OUT_OF_MEMORY}
        changed, self._reversed = now ^ self._reversed, now
        return {point: (point in now) != self._is_worst_by_cause(point) for point in changed}

    def to_avoid(self, seed: int) -> list[Region]:
        """Return where a draw should not fall. The more doubt, the more often a region is tried."""
        luck = random.Random(seed).random()
        regions = (region for region in self._judgement.regions if region.is_fatal)
        return [one for one in regions if luck > max(2**-one.evidence, _LEAST_DOUBT)]

    def to_try(self) -> Params:
        """While every point crashes, return values that would show whether any point can work."""
        if not untried.FEWEST_CRASHES <= len(self._crashed) < untried.MOST_CRASHES:
            return {}
        if len(self._crashed) < len(self._endings) or not all(one.crashed for one in self._seen):
            return {}
        # What a running point already tries comes second, so that probes side by side differ.
        crashed = [self._params[point] for point in self._crashed]
        tried = [one for point, one in enumerate(self._params) if point not in self._excluded]
        return {
            **untried.untried(self._space, crashed),
            **untried.untried(self._space, tried),
        }

    def _has_other_constants(self, point: int) -> bool:
        return any(name not in self._dimensions for name in self._space.strays(self._params[point]))

    def _cause(self, point: int) -> str:
        return self._endings[point].cause

    def _is_worst_by_cause(self, point: int) -> bool:
        return self._cause(point) in (Cause.NOT_FINITE, Cause.OUT_OF_MEMORY)
