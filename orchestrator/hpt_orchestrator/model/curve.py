"""An objective's values by step, and the score that they give."""

import math
import statistics

from hpt_orchestrator.model.study import Objective


class Curve:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.values: dict[int, float] = {}
        self.last_step: int | None = None
        self.best_step: int | None = None

    def add(self, step: int, value: float) -> None:
        """Add a value. A repeated step keeps its latest one."""
        self.values[step] = value
        if step == self.best_step:
            self._rescan()
        else:
            self._note(step)

    def drop_after(self, step: int) -> None:
        """Forget steps that a restarted script is about to train again."""
        self.values = {at: value for at, value in self.values.items() if at <= step}
        self._rescan()

    def score(self) -> float | None:
        if self.last_step is None:
            return None
        match self._objective.use:
            case "last":
                return self.values[self.last_step]
            case "best":
                return self.values[self.last_step if self.best_step is None else self.best_step]
            case "first":
                return self.values[min(self.values)]
            case "mean":
                return sum(self.values.values()) / len(self.values)
            case use:
                values = list(self.values.values())
                if any(map(math.isnan, values)):
                    return math.nan
                return (
                    statistics.median(values)
                    if use == "median"
                    else {"min": min, "max": max}[use](values)
                )

    def _note(self, step: int) -> None:
        self.last_step = max(step, self.last_step or 0)
        value = self.values[step]
        if math.isfinite(value) and (
            self.best_step is None or self._objective.is_better(value, self.values[self.best_step])
        ):
            self.best_step = step

    def _rescan(self) -> None:
        self.last_step = self.best_step = None
        for step in self.values:
            self._note(step)
