"""Asynchronous successive halving (ASHA), with or without promotion.

Each verdict updates the rungs, so none reads the trials again. A point's places are in its `state`,
under the names that Optuna's pruner uses, and the rungs are rebuilt from those.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.model.study import Objective
from hpt_orchestrator.search.approach import Approach
from hpt_orchestrator.search.rungs import Rung, new_rung
from hpt_orchestrator.search.schedules import Schedule

_FAR_AHEAD = 4

Values = Sequence[float]
"""One for each objective."""


class Halving:
    """`pruner: asha`. With one objective and no pause, it decides as Optuna's pruner does."""

    def __init__(self, objectives: Sequence[Objective]) -> None:
        self._objectives = objectives
        self._rungs: dict[int, Rung] = defaultdict(lambda: new_rung(len(objectives)))
        self._values: dict[int, list[Values]] = defaultdict(list)
        """By point, its values at each level that it has reached. Empty where it leapt one."""
        self.held: set[int] = set()
        """The points that were told to pause, each at its last level."""
        self._pruned: set[int] = set()
        self._stopped: Counter[int] = Counter()
        """By level, how many points are held or were pruned there."""

    def state(self, point: int) -> dict[str, Any]:
        state: dict[str, Any] = {
            f"completed_rung_{level}": values[0] if len(values) == 1 else list(values)
            for level, values in enumerate(self._values[point])
        }
        marks = {"held": self.held, "pruned": self._pruned}
        return state | {mark: True for mark, points in marks.items() if point in points}

    def latest(self, point: int) -> Values:
        return next(reversed(self._values[point]), ())

    def restore(self, point: int, state: Mapping[str, Any]) -> None:
        while (values := state.get(f"completed_rung_{self._next_level(point)}")) is not None:
            self._add(point, values if isinstance(values, list) else [values])
        if state.get("held") or state.get("pruned"):
            self._stop(point, pause="held" in state)

    def recall(self, point: int, curve: Mapping[int, Values], plan: Schedule) -> None:
        """Take in a restored point's reports, if the next verdict depends on them."""

    def judge(
        self, point: int, step: int, values: Values, plan: Schedule, closing: bool
    ) -> Verdict | None:
        verdict = None
        while step >= plan.step(self._next_level(point)):
            verdict = self._arrive(point, values, plan, closing)
            if verdict is not Verdict.CONTINUE:
                break
        return verdict

    def promote(self, paused: Collection[int], plan: Schedule, closing: bool) -> int | None:
        for level in sorted(self._rungs, reverse=True):
            point = next((p for p in self._rungs[level].held() if p in paused), None)
            if point is not None and self._passes(point, plan, closing):
                self._release(point)
                return point
        return None

    def end(self, point: int, keeps_places: bool) -> None:
        if point in self.held or not keeps_places:
            self._release(point)
        for level, values in enumerate(() if keeps_places else self._values.pop(point, ())):
            if values:
                self._rungs[level].remove(point)

    def _level(self, point: int) -> int:
        return len(self._values[point]) - 1

    def _next_level(self, point: int) -> int:
        return len(self._values[point])

    def _rung(self, point: int) -> Rung:
        return self._rungs[self._level(point)]

    def _add(self, point: int, values: Values) -> None:
        self._release(point)
        self._values[point].append(values)
        if values:
            self._rung(point).add(point, losses(self._objectives, values))

    def _arrive(self, point: int, values: Values, plan: Schedule, closing: bool) -> Verdict:
        level = self._next_level(point)
        self._add(point, values)
        if level not in plan.gates or self._passes(point, plan, closing):
            return Verdict.CONTINUE
        self._stop(point, plan.pause)
        return Verdict.PAUSE if plan.pause else Verdict.PRUNE

    def _passes(self, point: int, plan: Schedule, closing: bool) -> bool:
        rung = self._rung(point)
        return rung.standing(point)[0] < plan.places(self._level(point), len(rung), closing)

    def _stop(self, point: int, pause: bool) -> None:
        self._stopped[self._level(point)] += 1
        (self.held if pause else self._pruned).add(point)
        if pause:
            self._rung(point).hold(point)

    def _release(self, point: int) -> None:
        if point in self.held:
            self.held.remove(point)
            self._rung(point).release(point)
        elif point in self._pruned:
            self._pruned.remove(point)
        else:
            return
        self._stopped[self._level(point)] -= 1


class AutoHalving(Halving):
    """`pruner: auto`. It compares trials at a level's own step, whichever steps they report."""

    def __init__(self, objectives: Sequence[Objective]) -> None:
        super().__init__(objectives)
        self._approaches: dict[int, Approach] = defaultdict(Approach)

    def recall(self, point: int, curve: Mapping[int, Values], plan: Schedule) -> None:
        goal = plan.step(self._next_level(point))
        for step in sorted(curve):
            if step >= plan.first_step and all(map(math.isfinite, curve[step])):
                self._approaches[point].add(step, curve[step], goal)

    def judge(
        self, point: int, step: int, values: Values, plan: Schedule, closing: bool
    ) -> Verdict | None:
        approach, goal = self._approaches[point], plan.step(self._next_level(point))
        approach.add(step, values, goal)
        if step < goal:
            return None
        while step >= goal * plan.growth:
            # So late a value would take a place from those that were measured in time.
            self._add(point, ())
            goal *= plan.growth
        return self._arrive(point, approach.arrive(goal), plan, closing)

    def end(self, point: int, keeps_places: bool) -> None:
        super().end(point, keeps_places)
        self._approaches.pop(point, None)

    def _passes(self, point: int, plan: Schedule, closing: bool) -> bool:
        level, rung = self._level(point), self._rung(point)
        places: float = plan.places(level, len(rung), closing)
        # As the sampler learns, most new trials beat most old ones. So once a gate has let its
        # share through, only a trial that is far ahead is let through besides.
        if len(rung) - self._stopped[level] - (point not in self.held) >= places:
            places /= _FAR_AHEAD
        better, equal = rung.standing(point)
        # Trials that learn nothing often share one value, and must not all pass on one place.
        return (better and better + equal / 2) < places
