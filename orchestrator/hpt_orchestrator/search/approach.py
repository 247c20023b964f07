"""A trial's values at the steps where `auto` compares trials, whichever steps it reports."""

import math
import statistics
from collections.abc import Sequence

from hpt_orchestrator.model.study import Objective

_NEAR = 0.8


class Curve:
    """Takes one trial's reports, and gives its values at `min_step` and at each multiple."""

    def __init__(self, objectives: Sequence[Objective], min_step: int, growth: int) -> None:
        self._objectives, self._growth, self._goal = objectives, growth, min_step
        self._approach = Approach()
        self._latest: Sequence[float] = ()
        self.reached: list[int] = []

    def add(self, step: int, values: Sequence[float]) -> tuple[int, Sequence[float]] | None:
        """Return the step that this report reaches or passes, if any, with the values there."""
        self._latest = [*map(_so_far, self._objectives, self._latest or values, values)]
        self._approach.add(step, self._latest, self._goal)
        if step < self._goal:
            return None
        # A value this late would unfairly outrank those that were measured at the earlier steps.
        while step >= self._goal * self._growth:
            self._goal *= self._growth
        goal, self._goal = self._goal, self._goal * self._growth
        self.reached.append(goal)
        # Where values jump about, as rewards do, one bad report must not hide a good stretch.
        means, there = self._approach.means(goal), self._approach.arrive(goal)
        return goal, [*map(_better, self._objectives, means or there, there)]


class Approach:
    """Estimates a trial's value at a step from reports that are noisy or fall on either side of it.

    It keeps the reports from half way to the step on, or else the last one before it.
    """

    def __init__(self) -> None:
        self._reports: list[tuple[int, Sequence[float]]] = []

    def add(self, step: int, values: Sequence[float], goal: int) -> None:
        reports = self._reports
        while reports and reports[-1][0] >= step:
            reports.pop()  # The script trains these steps again.
        if step < goal / 2:
            reports.clear()
        reports.append((step, values))

    def means(self, goal: int) -> list[float]:
        """Return the means of the reports from half way to a step up to it, if there are any."""
        rows = [values for step, values in self._reports if goal / 2 <= step <= goal]
        return [_mean(column) for column in zip(*rows, strict=True)]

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


def _so_far(objective: Objective, before: float, value: float) -> float:
    """A trial that is scored by its extreme loses nothing by a later, worse value."""
    use = objective.goal[:3] if objective.use == "best" else objective.use
    return min(before, value) if use == "min" else max(before, value) if use == "max" else value


def _better(objective: Objective, one: float, other: float) -> float:
    return max(one, other) if objective.goal == "maximize" else min(one, other)


def _mean(values: Sequence[float]) -> float:
    # Equal values must stay equal, and huge ones would overflow.
    return min(max(sum(value / len(values) for value in values), min(values)), max(values))


def _at_zero(distances: Sequence[float], values: Sequence[float]) -> float:
    low, high = min(values), max(values)
    # Equal values must stay equal, and huge ones would overflow.
    if low == high or max(-low, high) > 1e150 or distances[0] == distances[-1]:
        return values[-1]
    return min(max(statistics.linear_regression(distances, values).intercept, low), high)
