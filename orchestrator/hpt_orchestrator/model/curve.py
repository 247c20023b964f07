"""An objective's values by step, and the score that they give."""

import math
import statistics
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping

from hpt_orchestrator.model.study import Objective


class _Series(Mapping[int, float]):
    """Values in order of step. A trial may have millions, and a dict is many times as big."""

    def __init__(self) -> None:
        self.steps = array("q")
        self.numbers = array("d")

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
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._series = _Series()
        self.values: Mapping[int, float] = self._series
        self.last_step: int | None = None
        self.best_step: int | None = None
        self._best = math.nan

    def add(self, step: int, value: float) -> None:
        """Add a value. A repeated step keeps its latest one."""
        steps, numbers = self._series.steps, self._series.numbers
        if self.last_step is None or step > self.last_step:
            self.last_step = step
            steps.append(step)
            numbers.append(value)
        elif steps[at := bisect_left(steps, step)] == step:
            numbers[at] = value
        else:
            steps.insert(at, step)
            numbers.insert(at, value)
        if step == self.best_step:
            self._rescan()
        else:
            self._note(step, value)

    def drop_after(self, step: int) -> None:
        """Forget steps that a restarted script is about to train again."""
        steps, kept = self._series.steps, bisect_right(self._series.steps, step)
        del steps[kept:], self._series.numbers[kept:]
        self.last_step = steps[-1] if steps else None
        self._rescan()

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
