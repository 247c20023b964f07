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

PLACEHOLDERS = (0, -1)


def is_placeholder(writer: str, step: int, value: float) -> bool:
    """Return whether a collector has found what frameworks log at step 0, before they start."""
    is_filler = step == 0 and (value in PLACEHOLDERS or not math.isfinite(value))
    return is_filler and bool(source_of(writer))


def opening(so_far: tuple[int, ...], step: int) -> tuple[int, ...]:
    """Return an attempt's first step, and the next too if that is 0, given one more report.

    To come back to one of these from a later step is to start again, as the next fold does.
    """
    return (*so_far, step) if not so_far or (so_far == (0,) and step) else so_far


class Series(Mapping[int, float]):
    """Values in order of step. A trial may have millions, and a dict is many times as big."""

    def __init__(self) -> None:
        self.steps = array("q")
        self.numbers = array("d")
        self.attempts = array("i")
        self.went_back = False
        """Some report was not past all before it, so the curve may depend on its first steps."""
        self._attempt, self._writer = 0, ""
        self._opening: tuple[int, ...] = ()
        self._dropped: list[tuple[int, float, int]] = []

    def add(self, attempt: int, writer: str, step: int, value: float) -> bool:
        """Add a report, and return whether that changed the curve at other steps.

        The curve starts again in a new attempt, where the script's own reports take over from a
        collector's, and where an attempt comes back to its first step.
        """
        steps = self.steps
        if not step and steps and steps[-1] and is_placeholder(writer, step, value):
            self.went_back = True
            return False  # Lightning logs it again when it resumes, and before a test.
        takes_over = writer != self._writer and source_of(writer) != source_of(self._writer)
        resumes, goes_back = attempt != self._attempt, bool(steps) and step <= steps[-1]
        restarts = resumes or takes_over or (step in self._opening and step < steps[-1])
        self._attempt, self._writer = attempt, writer
        self._opening = opening(() if restarts else self._opening, step)
        self.went_back |= goes_back
        if restarts:
            kept = bisect_right(steps, step)
            rest = zip(steps[kept:], self.numbers[kept:], self.attempts[kept:], strict=True)
            self._dropped = list(rest) if resumes and step == 0 else []
            del steps[kept:], self.numbers[kept:], self.attempts[kept:]
        elif self._dropped and step:
            # Step 0 was only an evaluation of the checkpoint, if the next step is a later one.
            for earlier in self._dropped:
                if earlier[0] < step:
                    self._append(*earlier)
            self._dropped, restarts = [], True
        if not steps or step > steps[-1]:
            self._append(step, value, attempt)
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

    def _append(self, step: int, value: float, attempt: int) -> None:
        self.steps.append(step)
        self.numbers.append(value)
        self.attempts.append(attempt)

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
        self.has_placeholder = False
        """Its first value is one, which is scored only while there is nothing else."""

    def add(self, attempt: int, writer: str, step: int, value: float) -> None:
        if step == 0:
            if (is_filler := is_placeholder(writer, step, value)) and self.last_step:
                return
            self.has_placeholder = is_filler
        changed = self._series.add(attempt, writer, step, value)
        if changed or step in (0, self.best_step) or (self.has_placeholder and not self.last_step):
            self._rescan()
        else:
            self._note(step, value)
        self.last_step = self._series.steps[-1]

    @property
    def first_step(self) -> int | None:
        """The first one above 0."""
        return next(filter(None, self._series.steps[:2]), None)

    @property
    def best(self) -> float | None:
        return None if self.best_step is None else self._best

    def scored(self) -> tuple[float | None, int | None]:
        """Return the score, and the step that it is from unless it is from them all."""
        if self.last_step is None:
            return None, None
        steps, numbers, start = self._series.steps, self._series.numbers, self._start
        match self._objective.use:
            case "best" if self.best_step is not None:
                return self._best, self.best_step
            case "last" | "best":
                return numbers[-1], steps[-1]
            case "first":
                return numbers[start], steps[start]
        numbers = numbers[start:]
        match self._objective.use:
            case "mean":
                return sum(numbers) / len(numbers), None
            case _ if any(map(math.isnan, numbers)):
                return math.nan, None
            case "median":
                return statistics.median(numbers), None
            case use:
                extreme = min(numbers) if use == "min" else max(numbers)
                return extreme, steps[start + numbers.index(extreme)]

    def score(self) -> float | None:
        return self.scored()[0]

    @property
    def _start(self) -> int:
        return int(self.has_placeholder and len(self._series) > 1)

    def _note(self, step: int, value: float) -> None:
        if math.isfinite(value) and (
            self.best_step is None or self._objective.is_better(value, self._best)
        ):
            self.best_step, self._best = step, value

    def _rescan(self) -> None:
        self.best_step, series, start = None, self._series, self._start
        for step, value in zip(series.steps[start:], series.numbers[start:], strict=True):
            self._note(step, value)
