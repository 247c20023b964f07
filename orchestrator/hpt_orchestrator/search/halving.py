"""Asynchronous successive halving (ASHA), with or without promotion.

Each verdict updates the rungs, so none reads the trials again. All that is known of a point is in
its `state`, under the names that Optuna's pruner uses, and the rungs are rebuilt from those.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.model.study import Objective, Pruner
from hpt_orchestrator.search.rungs import Rung, new_rung
from hpt_orchestrator.search.schedules import Schedule


class Halving:
    def __init__(self, pruner: Pruner, objectives: Sequence[Objective]) -> None:
        self._pause = pruner.pause
        self._objectives = objectives
        self._rungs: dict[int, Rung] = defaultdict(lambda: new_rung(len(objectives)))
        self._values: dict[int, list[Sequence[float]]] = defaultdict(list)
        """By point, its values at each level that it has reached."""
        self.held: set[int] = set()
        """The points that were told to pause, each at its last level."""

    def state(self, point: int) -> dict[str, Any]:
        state: dict[str, Any] = {
            f"completed_rung_{level}": list(values) if values[1:] else values[0]
            for level, values in enumerate(self._values[point])
        }
        return state | ({"held": True} if point in self.held else {})

    def restore(self, point: int, state: Mapping[str, Any]) -> None:
        while (values := state.get(f"completed_rung_{len(self._values[point])}")) is not None:
            self._add(point, values if isinstance(values, list) else [values])
        if state.get("held"):
            self._hold(point)

    def judge(
        self, point: int, step: int, values: Sequence[float], plan: Schedule, left: int
    ) -> Verdict | None:
        verdict = None
        while step >= plan.step(level := len(self._values[point])):
            self.release(point)
            self._add(point, values)
            verdict = Verdict.CONTINUE
            if level in plan.gates and not self._passes(point, level, plan, left):
                if not self._pause:
                    return Verdict.PRUNE
                self._hold(point)
                return Verdict.PAUSE
        return verdict

    def promote(self, paused: Collection[int], plan: Schedule, left: int) -> int | None:
        for level in sorted(self._rungs, reverse=True):
            point = next((p for p in self._rungs[level].held() if p in paused), None)
            if point is not None and self._passes(point, level, plan, left):
                self.release(point)
                return point
        return None

    def release(self, point: int) -> None:
        if point in self.held:
            self.held.remove(point)
            self._rungs[len(self._values[point]) - 1].release(point)

    def withdraw(self, point: int) -> None:
        """Give up the places of a point that will bring no result."""
        self.release(point)
        for level in range(len(self._values.pop(point, ()))):
            self._rungs[level].remove(point)

    def _add(self, point: int, values: Sequence[float]) -> None:
        self._rungs[len(self._values[point])].add(point, losses(self._objectives, values))
        self._values[point].append(values)

    def _hold(self, point: int) -> None:
        self.held.add(point)
        self._rungs[len(self._values[point]) - 1].hold(point)

    def _passes(self, point: int, level: int, plan: Schedule, left: int) -> bool:
        rung = self._rungs[level]
        places = len(rung) // plan.factor
        if self._pause and not left:
            return rung.rank(point) < max(places, 1)
        # A trial that cannot wait for rivals goes on if it is the best so far.
        return len(rung) > plan.fewest and rung.rank(point) < max(places, not self._pause)
