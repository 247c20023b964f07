"""A metric's curve, and the score that an objective's gives.

A curve is made of a trial's reports in the order in which they were stored, without the hidden
ones. A repeated step keeps its latest value. When training starts again, the first report drops
the steps after its own. Scores and every reader of a curve go through `Series.add`.
"""

import math
import statistics
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping

from hpt_orchestrator.model.collector import source_of
from hpt_orchestrator.model.study import Objective


class Series(Mapping[int, float]):
    """Values in order of step. A trial may have millions, and a dict is many times as big."""

    def __init__(self) -> None:
        self.steps = array("q")
        self.numbers = array("d")
        self.attempts = array("i")
        self._attempt, self._writer = 0, ""

    def add(self, attempt: int, writer: str, step: int, value: float) -> bool:
        """Add a report, and return whether the curve starts again from it.

        It does in a new attempt, and where the script's own reports take over from a collector's.
        """
        steps = self.steps
        restarts = attempt != self._attempt or (
            writer != self._writer and source_of(writer) != source_of(self._writer)
        )
        self._attempt, self._writer = attempt, writer
        if restarts:
            kept = bisect_right(steps, step)
            del steps[kept:], self.numbers[kept:], self.attempts[kept:]
        if not steps or step > steps[-1]:
            steps.append(step)
            self.numbers.append(value)
            self.attempts.append(attempt)
        elif steps[at := bisect_left(steps, step)] == step:
            self.numbers[at], self.attempts[at] = value, attempt
        else:
            steps.insert(at, step)
            self.numbers.insert(at, value)
            self.attempts.insert(at, attempt)
        return restarts

    def from_step(self, first: int) -> dict[int, float]:
        at = bisect_left(self.steps, first)
        return dict(zip(self.steps[at:], self.numbers[at:], strict=True))

    def __getitem__(self, step: int) -> float:
        at = bisect_left(self.steps, step) if isinstance(step, int) else len(self.steps)
        if at == len(self.steps) or self.steps[at] != step:
            raise KeyError(step)
        return self.numbers[at]

    def __iter__(self) -> Iterator[int]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)


class Curve:
    """An objective's series, with its best step kept up to date."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._series = Series()
        self.values: Mapping[int, float] = self._series
        self.last_step: int | None = None
        self.best_step: int | None = None
        self._best = math.nan

    def add(self, attempt: int, writer: str, step: int, value: float) -> None:
        if self._series.add(attempt, writer, step, value) or step == self.best_step:
            self._rescan()
        else:
            self._note(step, value)
        self.last_step = self._series.steps[-1]

    def score(self) -> float | None:
        if self.last_step is None:
            return None
        numbers = self._series.numbers
        match self._objective.use:
            case "last":
                return numbers[-1]
            case "best":
                return numbers[-1] if self.best_step is None else self._best
            case "first":
                return numbers[0]
            case "mean":
                return sum(numbers) / len(numbers)
            case _ if any(map(math.isnan, numbers)):
                return math.nan
            case "median":
                return statistics.median(numbers)
            case use:
                return min(numbers) if use == "min" else max(numbers)

    def _note(self, step: int, value: float) -> None:
        if math.isfinite(value) and (
            self.best_step is None or self._objective.is_better(value, self._best)
        ):
            self.best_step, self._best = step, value

    def _rescan(self) -> None:
        self.best_step = None
        for step, value in zip(self._series.steps, self._series.numbers, strict=True):
            self._note(step, value)
