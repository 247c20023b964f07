"""A whole scheduler in one module. It pauses every trial once, and then continues only the best."""

from pydantic import Field

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.search.scheduler import Resume, Scheduler, StepOptions
from hpt_orchestrator.spec.fields import Count


class AuditionOptions(StepOptions):
    pause: bool = Field(True, description="Pause trials.")
    finalists: Count = Field(1, description="How many trials go on.")


class Audition(Scheduler):
    options = AuditionOptions

    def __init__(self, study, seed, state):
        super().__init__(study, seed, state)
        self._losses = {}

    def restore(self, point, curve, steps):
        super().restore(point, curve, steps)
        if "audition" in point.search_state:
            self._losses[point.number] = point.search_state["audition"]

    def suggest(self, slot):
        if (started := super().suggest(slot)) or slot.running:
            return started
        with self.lock:
            best = sorted(self._losses, key=self._losses.get)
        finalists = best[: self.study.pruner.options["finalists"]]
        return next((Resume(point) for point in finalists if point in slot.paused), None)

    def on_report(self, point, step, values, steps):
        with self.lock:
            if point in self._losses:
                return None
            self._losses[point] = losses(self.study.objectives, values)[0]
        return Verdict.PAUSE

    def explain(self, verdict):
        return "and the others have yet to audition"

    def state(self, point=None):
        with self.lock:
            own = {"audition": self._losses[point]} if point in self._losses else {}
            return super().state(point) | own
