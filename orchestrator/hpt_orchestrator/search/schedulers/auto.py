"""`pruner: auto`: successive halving that places its own gates, with a sampler of its own."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.model.records import Point, Trial, TrialState, Verdict
from hpt_orchestrator.model.study import Objective, Pruner, Sampler
from hpt_orchestrator.search.halving import Halving, Schedule
from hpt_orchestrator.search.scheduler import StepOptions, Steps, Values
from hpt_orchestrator.search.schedulers import base
from hpt_orchestrator.search.schedulers.asha import Asha

if TYPE_CHECKING:
    from hpt_orchestrator.search.proposer import Proposer

_GROWTH = 3
_FACTOR = 4
_FIRST_RIVALS = 16
_FAR_AHEAD = 4
_NEAR = 0.8


class AutoOptions(StepOptions):
    pause: base.Pause = None


class AutoHalving(Halving):
    """Compares trials at a level's own step, whichever steps they report."""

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
            # A value this late would unfairly outrank those that were measured at the level's step.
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
        # Trials that learn nothing often tie, and must not all pass on a single promotion.
        return (better and better + equal / 2) < places


class Auto(Asha):
    options = AutoOptions
    promises_a_result = True
    _rules = AutoHalving

    def restore(self, point: Point, curve: Mapping[int, Values], steps: Steps) -> None:
        super().restore(point, curve, steps)
        self._learn(point.number, self._halving.latest(point.number))

    def on_report(self, point: int, step: int, values: Values, steps: Steps) -> Verdict | None:
        with self.lock:
            verdict = super().on_report(point, step, values, steps)
            if verdict is not None:
                self._learn(point, self._halving.latest(point))
            return verdict

    def on_end(self, trial: Trial) -> None:
        with self.lock:
            super().on_end(trial)
            if trial.state is not TrialState.PRUNED:
                succeeded = trial.state is TrialState.SUCCEEDED
                self._learn(trial.point, trial.summary.values if succeeded else ())

    @property
    def _is_optunas(self) -> bool:
        return False

    def _new_proposer(self, seed: int, state: Mapping[str, Any]) -> "Proposer":
        from hpt_orchestrator.search.proposer import Proposer
        from hpt_orchestrator.search.samplers.parzen import Evidence

        # A study that names another sampler, or gives this one options, gets Optuna's.
        self._evidence = Evidence(self.study) if self.study.sampler == Sampler("tpe") else None
        return Proposer(self.study, seed, state, self._evidence)

    def _learn(self, point: int, values: Values) -> None:
        if self._evidence:
            self._evidence.score(point, values)

    def _prepare_sampler(self) -> None:
        if self._evidence is None:
            super()._prepare_sampler()

    def _next_step(self, min_step: int, after: int) -> int:
        return base.next_rung(min_step, _GROWTH, after)

    def _schedule(self, steps: Steps) -> Schedule:
        known = (steps.min_step, steps.max_step, steps.restart_cost)
        return schedule(self.pruner, self._planned_points, *known)


def schedule(
    pruner: Pruner, points: int, min_step: int, max_step: int | None, restart_cost: float | None
) -> Schedule:
    def level_at(step: float) -> int:
        return next(n for n in itertools.count() if min_step * _GROWTH**n >= step)

    # With no max_step there are no gates: step 1 may be one epoch of ten or one batch of a million.
    gates, finalists = range(0), None
    if max_step is not None:
        # One trial is trained in full anyway. A first round whose total cost is under half of that
        # saves little and ranks less reliably. The same goes for one that is short compared with a
        # restart.
        earliest = max_step / min(2 * points, 100)
        if pruner.pause:
            earliest = max(earliest, min((restart_cost or 0) / 2, max_step / 9))
        first = level_at(earliest) if pruner.min_step is None else 0
        end = level_at(max_step // 2 + 1)
        first = max(min(first, end - 1), 0)
        gates = range(first, max(end, first + 1))
        if pruner.pause and len(gates) > 1:
            before, last = (min_step * _GROWTH**level for level in gates[-2:])
            rivals = math.ceil(points / _FACTOR ** (len(gates) - 1))
            restart = max(restart_cost or 0, min_step)
            # A last round that picks one winner is not worth more than training two to the end.
            a_round = rivals * (restart + last - before) + restart + max_step - last
            if rivals <= _FACTOR and a_round >= 2 * (restart + max_step - before):
                gates, finalists = gates[:-1], 2
    # Waiting costs a paused trial nothing, and the best of the first few is seldom good.
    rivals = _FIRST_RIVALS - 1 if pruner.pause else 0
    return Schedule(
        min_step,
        _GROWTH,
        gates,
        _FACTOR,
        pruner.pause,
        first_bootstrap=rivals,
        finalists=finalists,
    )


class Approach:
    """Estimates a trial's value at a step from reports that are noisy or fall on either side of it.

    It keeps the reports near the step, or else the last one before it.
    """

    def __init__(self) -> None:
        self._reports: list[tuple[int, Sequence[float]]] = []

    def add(self, step: int, values: Sequence[float], goal: int) -> None:
        reports = self._reports
        while reports and reports[-1][0] >= step:
            reports.pop()  # The script trains these steps again.
        if step < _NEAR * goal:
            reports.clear()
        reports.append((step, values))

    def arrive(self, goal: int) -> Sequence[float]:
        """Return the values at a step that has been reached, from a linear fit of the reports."""
        reports, self._reports = self._reports, self._reports[-1:]
        near = [report for report in reports if report[0] >= _NEAR * goal]
        if near[0][0] > goal:
            near = reports[-len(near) - 1 :]
        last = near[-1][1]
        if len(near) < 3 and near[-1][0] == goal:
            return last
        distances = [math.log(step / goal) for step, _ in near]
        columns = zip(*(values for _, values in near), strict=True)
        return [_at_zero(distances, column) for column in columns]


def _at_zero(distances: Sequence[float], values: Sequence[float]) -> float:
    low, high = min(values), max(values)
    # Equal values must stay equal, and huge ones would overflow.
    if low == high or max(-low, high) > 1e150 or distances[0] == distances[-1]:
        return values[-1]
    return min(max(statistics.linear_regression(distances, values).intercept, low), high)
