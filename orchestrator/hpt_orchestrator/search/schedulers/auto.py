"""`pruner: auto`: each free slot gets the training that the forecast finds most worth its cost.

A trial starts with a bar for each gate: the share of the trials there that it must be among.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.records import Point, Trial, TrialState, Verdict
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.approach import Curve
from hpt_orchestrator.search.samplers import kind_of
from hpt_orchestrator.search.scheduler import Resume, Slot, Start, StepOptions, Steps, Values
from hpt_orchestrator.search.schedulers import base

if TYPE_CHECKING:
    from hpt_orchestrator.search.forecast.allowance import Course
    from hpt_orchestrator.search.forecast.outlook import Outlook
    from hpt_orchestrator.search.rungs import Rung

_GROWTH = 2
_FIRST_GATE, _FIRST_ROUND, _LAST_GATE = 0.028, 0.81, 0.8
_DEAREST_RESTART = 0.25
# Where a stop is final, a running trial need not be quite as good as its rival.
_LENIENCE_WITHOUT_PAUSE = 0.8
_USUAL_BAR = 2 / 3
_BARS = "bars"
_RELEASED_KEYS = ("completed_rung_", "held", "pruned")
"""What successive halving stored. The curves say the same."""


class AutoOptions(StepOptions):
    pause: base.Pause = None


class Auto(base.StepPruner):
    options = AutoOptions
    takes_several_objectives = True
    promises_a_result = True
    forecasts = True
    check = staticmethod(base.refuse_step_zero)

    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        from hpt_orchestrator.search.rungs import new_rung

        super().__init__(study, seed, state)
        assert self.forecaster is not None
        self._forecaster = self.forecaster
        self._planned_points = study.planned_points
        self._rungs: dict[int, Rung] = defaultdict(lambda: new_rung(len(study.objectives)))
        self._curves: dict[int, Curve] = {}
        self._bars: dict[int, Mapping[int, tuple[float, int]]] = {}
        """By point and gate, the bar and how many trials were there when it was set."""
        self._shows_sampler = not kind_of(study.sampler).forecasts

    def restore(self, point: Point, curve: Mapping[int, Values], steps: Steps) -> None:
        stored = point.search_state
        notes = {k: v for k, v in stored.items() if not k.startswith((_BARS, *_RELEASED_KEYS))}
        super().restore(replace(point, search_state=notes), curve, steps)
        self._bars[point.number] = {gate: (bar, n) for gate, bar, n in stored.get(_BARS, ())}
        if not curve and not self._bars[point.number]:
            # It runs again from nothing, and no slot was weighed for it.
            self._bars[point.number] = dict.fromkeys(self._gates(steps), (_USUAL_BAR, 0))
        for step in sorted(curve):
            if step >= steps.min_step and all(map(math.isfinite, curve[step])):
                self._take(point.number, step, curve[step], steps)

    def suggest(self, slot: Slot) -> Start | Resume | None:
        may_start = bool(slot.points_left) and not self.proposer.exhausted
        if not may_start and not slot.paused:
            return None
        self._review_crashes(slot)
        outlook, new = self._forecaster.look(self._course(slot.steps), slot.paused)
        if not may_start:
            new = -math.inf
        # The study must end with a fully trained trial, and nothing else will give it one.
        must_finish = not (may_start or slot.running or outlook.finished)
        floor = -math.inf if must_finish else outlook.allowance.floor
        # Waiting costs a paused trial nothing, and the best of the first few is seldom good.
        waits = may_start and self.pruner.pause and self._forecaster.is_opening

        (best, point), (second, _) = [*outlook.resumable, *[(-math.inf, -1)] * 2][:2]
        if outlook.unscored:
            self._set_bars(outlook.unscored[0], outlook, max(floor, new, best))
            return Resume(outlook.unscored[0])
        if best > max(floor, new) and not waits:
            self._set_bars(point, outlook, -math.inf if must_finish else max(floor, new, second))
            return Resume(point)
        if not may_start:
            return None
        if self._shows_sampler:
            with self.lock:
                self.history.show_paused(slot.paused)
        started = super().suggest(slot)
        if not isinstance(started, Start):
            return self.suggest(slot)  # The sampler has run out of points.
        point = started.point.number
        self._set_bars(point, outlook, math.inf if waits else max(floor, new, best))
        return Start(replace(started.point, search_state=self.state(point)))

    def on_report(self, point: int, step: int, values: Values, steps: Steps) -> Verdict | None:
        with self.lock:
            self._note(point, step, values[0], steps.min_step)
            gate = self._take(point, step, values, steps)
            if gate is None or steps.is_complete(step):
                return None
            if gate not in self._gates(steps) or self._passes(point, gate):
                return Verdict.CONTINUE
            return Verdict.PAUSE if self.pruner.pause else Verdict.PRUNE

    def on_end(self, trial: Trial) -> None:
        with self.lock:
            super().on_end(trial)
            self._bars.pop(trial.point, None)
            curve = self._curves.pop(trial.point, None)
            if curve and trial.state not in (TrialState.SUCCEEDED, TrialState.PRUNED):
                for gate in curve.reached:
                    self._rungs[gate].remove(trial.point)

    def explain(self, verdict: Verdict) -> str:
        if verdict is Verdict.PRUNE:
            return "too far behind to be likely to win"
        return super().explain(verdict)

    def state(self, point: int | None = None) -> dict[str, Any]:
        with self.lock:
            bars = {} if point is None else self._bars.get(point, {})
            rows = [[gate, *bar] for gate, bar in bars.items()]
            return super().state(point) | ({_BARS: rows} if rows else {})

    def _take(self, point: int, step: int, values: Values, steps: Steps) -> int | None:
        """Return the gate at which this report gives the point a value, if any."""
        if point not in self._curves:
            self._curves[point] = Curve(self.study.objectives, steps.min_step, _GROWTH)
        if (arrival := self._curves[point].add(step, values)) is None:
            return None
        gate, values = arrival
        self._forecaster.evidence.add(point, gate, values)
        self._rungs[gate].add(point, losses(self.study.objectives, values))
        return gate

    def _passes(self, point: int, gate: int) -> bool:
        rung = self._rungs[gate]
        better, equal = rung.standing(point)
        # The best so far cannot wait for others without `pause`. And a forecast aims at one part
        # of a Pareto front, so it must not stop the rest.
        if not better and (self.study.objectives[1:] or not self.pruner.pause):
            return True
        # A trial that started before the gates were known has no bars.
        unset = (0 if self.pruner.pause else _USUAL_BAR, 0)
        bar, rivals = self._bars.get(point, {}).get(gate, unset)
        # A bar knows nothing of the trials that came since. If all start at once, it is near 1.
        if bar > _USUAL_BAR and rivals + 1 < len(rung):
            bar = _USUAL_BAR + (bar - _USUAL_BAR) * (rivals + 1) / len(rung)
        # Trials that learn nothing often tie, so equal ones have their middle rank.
        return (better + (equal + 1) / 2) / len(rung) < bar

    def _set_bars(self, point: int, outlook: "Outlook", rival: float) -> None:
        lenience = 0 if self.pruner.pause else _LENIENCE_WITHOUT_PAUSE
        bars = outlook.bars(self._forecaster.evidence.where(point), point, rival - lenience)
        with self.lock:
            self._bars[point] = {gate: (bar, len(self._rungs[gate])) for gate, bar in bars.items()}

    def _gates(self, steps: Steps) -> tuple[int, ...]:
        from_start = self.pruner.min_step is not None
        return gates(self._planned_points, steps.min_step, steps.max_step, from_start)

    def _course(self, steps: Steps) -> "Course":
        from hpt_orchestrator.search.forecast.allowance import Course

        max_step, restart = steps.max_step or 1, 0.0
        if self.pruner.pause and steps.restart_cost:
            # It is rounded, so that a seeded study seldom depends on the machine's pace.
            restart = min(2.0 ** round(math.log2(steps.restart_cost / max_step)), _DEAREST_RESTART)
        return Course(self._gates(steps), max_step, restart)

    def _next_step(self, min_step: int, after: int) -> int:
        return base.next_rung(min_step, _GROWTH, after)


@functools.lru_cache
def gates(points: int, min_step: int, max_step: int | None, from_start: bool) -> tuple[int, ...]:
    """Return the steps at which trials are compared."""
    # With no max_step there are none: step 1 may be one epoch of ten or one batch of a million.
    if max_step is None or min_step >= max_step:
        return ()
    # One trial is trained in full anyway. A first round that costs less than that in all saves
    # little, and ranks less reliably.
    earliest = 0 if from_start else max_step * max(_FIRST_GATE, _FIRST_ROUND / points)
    found = [min_step]
    while found[0] < earliest and found[0] * _GROWTH <= max_step / 2:
        found[0] *= _GROWTH
    while found[-1] * _GROWTH <= _LAST_GATE * max_step:
        found.append(found[-1] * _GROWTH)
    return tuple(found)
