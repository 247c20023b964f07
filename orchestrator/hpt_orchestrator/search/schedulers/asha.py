"""`pruner: asha`. With one objective and no pause, it decides as Optuna's pruner does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field

from hpt_orchestrator.model.records import Point, Trial, TrialState, Verdict
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.halving import Halving, Schedule
from hpt_orchestrator.search.scheduler import Resume, Slot, Start, Steps, Values
from hpt_orchestrator.search.schedulers import base
from hpt_orchestrator.spec.fields import Block, Whole


class AshaOptions(base.RungOptions):
    pause: base.Pause = None
    min_early_stopping_rate: Annotated[Whole, Field(le=62)] | None = Field(
        None, description="How many rungs are skipped at first."
    )


class Asha(base.StepPruner):
    options: ClassVar[type[Block]] = AshaOptions
    takes_several_objectives = True
    check = staticmethod(base.refuse_step_zero)
    trusts_early_ranks = True

    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        super().__init__(study, seed, state)
        self._halving = Halving(study.objectives)
        self._planned_points = study.planned_points
        self._cut_short = False
        """No new point will come, though fewer were proposed than planned."""
        self._known: tuple[Steps, Schedule] | None = None

    def restore(self, point: Point, curve: Mapping[int, Values], steps: Steps) -> None:
        self._halving.restore(point.number, point.search_state)
        own = self._halving.state(point.number)
        others = {key: value for key, value in point.search_state.items() if key not in own}
        super().restore(replace(point, search_state=others), curve, steps)

    def suggest(self, slot: Slot) -> Start | Resume | None:
        if (resumed := self._promote(slot)) or not slot.points_left:
            return resumed
        with self.lock:
            self.history.show_paused(self._halving.held)
        started = super().suggest(slot)
        # The sampler may have just run out of points, which lets more paused trials be promoted.
        return started or self._promote(slot)

    def on_report(self, point: int, step: int, values: Values, steps: Steps) -> Verdict | None:
        with self.lock:
            self._note(point, step, values[0], steps.min_step)
            if steps.is_complete(step):
                return None
            closing = self._cut_short or self.proposer.count >= self._planned_points
            return self._halving.judge(point, step, values, self._plan(steps), closing)

    def on_end(self, trial: Trial) -> None:
        with self.lock:
            super().on_end(trial)
            fell_out = trial.state not in (TrialState.SUCCEEDED, TrialState.PRUNED)
            self._halving.end(trial.point, keeps_places=not fell_out or self._is_optunas)

    def explain(self, verdict: Verdict) -> str:
        factor = self.pruner.options.get("reduction_factor")
        if verdict is Verdict.PRUNE and factor:
            return f"not in the top 1/{factor} so far"
        return super().explain(verdict)

    def state(self, point: int | None = None) -> dict[str, Any]:
        with self.lock:
            return super().state(point) | ({} if point is None else self._halving.state(point))

    @property
    def _is_optunas(self) -> bool:
        """Whether it must match Optuna's pruner, where a failed trial stays in its rungs."""
        return not self.pruner.pause and not self.study.objectives[1:]

    def _promote(self, slot: Slot) -> Resume | None:
        if not slot.paused:
            return None
        with self.lock:
            self._cut_short = not slot.points_left or self.proposer.exhausted
            point = self._halving.promote(slot.paused, self._plan(slot.steps), self._cut_short)
        return None if point is None else Resume(point)

    def _next_step(self, min_step: int, after: int) -> int:
        return base.next_rung(min_step, self.pruner.options["reduction_factor"], after)

    def _plan(self, steps: Steps) -> Schedule:
        if self._known is None or (self._known[0] is not steps and self._known[0] != steps):
            self._known = steps, self._schedule(steps)
        return self._known[1]

    def _schedule(self, steps: Steps) -> Schedule:
        options = self.pruner.options
        factor = options["reduction_factor"]
        first = steps.min_step * factor ** options.get("min_early_stopping_rate", 0)
        return Schedule(first, factor, self.pruner.pause, options.get("bootstrap_count", 0))
