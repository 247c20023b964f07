"""A trial's value at a step, when its reports are noisy or fall on either side of that step."""

import math
import statistics
from collections.abc import Sequence

_NEAR = 0.8


class Approach:
    """The reports on a trial's way to a step: those near it, or else the last one before."""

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
        """Return the values at a step that has been reached, from a line through the reports."""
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
