"""What the pruners share: they look at some steps only, and show samplers the values there."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from hpt_orchestrator.model.records import Point, Verdict
from hpt_orchestrator.model.study import Pruner, Study
from hpt_orchestrator.search.scheduler import Scheduler, StepOptions, Steps, Values
from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import Count, Whole

if TYPE_CHECKING:
    from optuna.pruners import BasePruner
    from optuna.trial import FrozenTrial

Pause = Annotated[
    bool | None,
    Field(description="Pause a trial that is behind, and resume it if it earns promotion."),
]
Interval = Annotated[Count | None, Field(description="Judge only every so many steps.")]


class RungOptions(StepOptions):
    reduction_factor: Annotated[Count, Field(ge=2)] = Field(
        3, description="One in so many trials passes each rung."
    )
    bootstrap_count: Whole | None = Field(
        None, description="How many trials must reach a rung before any passes it."
    )


def refuse_step_zero(document: Document, pruner: Pruner) -> None:
    if pruner.min_step == 0:
        raise document.error(
            ("pruner", "min_step"),
            f"{pruner.name} multiplies it, so it must be 1 or more, but it is 0.",
        )


@functools.lru_cache
def next_rung(min_step: int, growth: int, after: int) -> int:
    step = min_step
    while step <= after:
        step *= growth
    return step


class StepPruner(Scheduler, ABC):
    """Optuna copies a trial's values at each report, so it gets no step that it would ignore."""

    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        super().__init__(study, seed, state)
        assert study.pruner is not None
        self.pruner = study.pruner
        self._noted: dict[int, int] = {}

    @abstractmethod
    def _next_step(self, min_step: int, after: int) -> int:
        """Return the first step that it looks at, after one that it has looked at."""

    def restore(self, point: Point, curve: Mapping[int, Values], steps: Steps) -> None:
        super().restore(point, curve, steps)
        for step in sorted(curve):
            self._note(point.number, step, curve[step][0], steps.min_step)

    def _step_reached(self, point: int) -> int | None:
        return self._noted.get(point)

    def _note(self, point: int, step: int, value: float, min_step: int) -> bool:
        """Keep a value if its step is one to look at, and return whether it is."""
        if is_due := self._advance(point, step, min_step):
            self.history.note(point, step, value)
        return is_due

    def _advance(self, point: int, step: int, min_step: int) -> bool:
        noted = self._noted.get(point, -1)
        if step < (min_step if noted < min_step else self._next_step(min_step, noted)):
            return False
        self._noted[point] = step
        return True


class OptunaPruner(StepPruner):
    _built: "BasePruner | None" = None
    _built_for: int | None = None

    @abstractmethod
    def _build(self, steps: Steps) -> "BasePruner | None":
        """Return Optuna's pruner, or None while it cannot judge yet."""

    def on_report(self, point: int, step: int, values: Values, steps: Steps) -> Verdict | None:
        with self.lock:
            if not self._note(point, step, values[0], steps.min_step) or steps.is_complete(step):
                return None
            if self._built is None or self._built_for != steps.max_step:
                self._built, self._built_for = self._build(steps), steps.max_step
            if self._built is None:
                return None
            prunes = self._built.prune(self.history.optuna, self._trial(point, step, values[0]))
            return Verdict.PRUNE if prunes else Verdict.CONTINUE

    def _trial(self, point: int, step: int, value: float) -> "FrozenTrial":
        return self.history.trial(point)
