"""Asynchronous successive halving, with or without promotion, for `asha`.

Each verdict updates the rungs, so none reads the trials again. A point's rung values are in its
`state`, under the names that Optuna's pruner uses, and the rungs are rebuilt from those.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.model.study import Objective
from hpt_orchestrator.search.scheduler import Values

if TYPE_CHECKING:
    from hpt_orchestrator.search.rungs import Rung


@dataclass(frozen=True)
class Schedule:
    first_step: int
    factor: int
    """One trial in so many passes a rung, and each rung's step is so many times the last."""
    pause: bool
    bootstrap: int = 0
    """No trial passes a rung until more than so many have reached it."""

    def step(self, level: int) -> int:
        return int(self.first_step * self.factor**level)

    def places(self, arrivals: int, closing: bool) -> int:
        """Return how many trials at a level may continue. `closing`: no new point will come."""
        if self.pause and closing:
            return -(-arrivals // self.factor)
        if arrivals <= self.bootstrap:
            return 0
        # Without pausing a trial cannot wait for others, so the best so far always continues.
        return max(arrivals // self.factor, 0 if self.pause else 1)


class Halving:
    def __init__(self, objectives: Sequence[Objective]) -> None:
        from hpt_orchestrator.search.rungs import new_rung  # It needs NumPy.

        self._objectives = objectives
        self._rungs: dict[int, Rung] = defaultdict(lambda: new_rung(len(objectives)))
        self._values: dict[int, list[Values]] = defaultdict(list)
        """By point, its values at each level that it has reached."""
        self.held: set[int] = set()
        """The points that were told to pause, each at its last level."""
        self._pruned: set[int] = set()

    def state(self, point: int) -> dict[str, Any]:
        state: dict[str, Any] = {
            f"completed_rung_{level}": values[0] if len(values) == 1 else list(values)
            for level, values in enumerate(self._values[point])
        }
        marks = {"held": self.held, "pruned": self._pruned}
        return state | {mark: True for mark, points in marks.items() if point in points}

    def restore(self, point: int, state: Mapping[str, Any]) -> None:
        while (values := state.get(f"completed_rung_{self._next_level(point)}")) is not None:
            self._add(point, values if isinstance(values, list) else [values])
        if state.get("held") or state.get("pruned"):
            self._stop(point, pause="held" in state)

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
        if not keeps_places:
            for level in range(len(self._values.pop(point, ()))):
                self._rungs[level].remove(point)

    def _level(self, point: int) -> int:
        return len(self._values[point]) - 1

    def _next_level(self, point: int) -> int:
        return len(self._values[point])

    def _rung(self, point: int) -> "Rung":
        return self._rungs[self._level(point)]

    def _add(self, point: int, values: Values) -> None:
        self._release(point)
        self._values[point].append(values)
        self._rung(point).add(point, losses(self._objectives, values))

    def _arrive(self, point: int, values: Values, plan: Schedule, closing: bool) -> Verdict:
        self._add(point, values)
        if self._passes(point, plan, closing):
            return Verdict.CONTINUE
        self._stop(point, plan.pause)
        return Verdict.PAUSE if plan.pause else Verdict.PRUNE

    def _passes(self, point: int, plan: Schedule, closing: bool) -> bool:
        rung = self._rung(point)
        return rung.standing(point)[0] < plan.places(len(rung), closing)

    def _stop(self, point: int, pause: bool) -> None:
        (self.held if pause else self._pruned).add(point)
        if pause:
            self._rung(point).hold(point)

    def _release(self, point: int) -> None:
        if point in self.held:
            self.held.remove(point)
            self._rung(point).release(point)
        self._pruned.discard(point)
