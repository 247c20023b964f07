"""`pruner: threshold`, which is Optuna's.

It needs only the latest value, so Optuna is shown no curve but a trial's last value.
"""

import copy
import math
from typing import TYPE_CHECKING

from pydantic import Field

from hpt_orchestrator.model.records import Trial, Verdict
from hpt_orchestrator.model.study import Pruner
from hpt_orchestrator.search.scheduler import StepOptions, Steps
from hpt_orchestrator.search.schedulers.base import Interval, OptunaPruner
from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import Real

if TYPE_CHECKING:
    from optuna.pruners import BasePruner
    from optuna.trial import FrozenTrial


class ThresholdOptions(StepOptions):
    lower: Real | None = Field(None, description="Prune a trial that reports less.")
    upper: Real | None = Field(None, description="Prune a trial that reports more.")
    interval_steps: Interval = None


class Threshold(OptunaPruner):
    options = ThresholdOptions
    compares_trials = False

    @staticmethod
    def check(document: Document, pruner: Pruner) -> None:
        if not {"lower", "upper"} & pruner.options.keys():
            raise document.error(
                ("pruner",), "threshold needs lower or upper, as in {name: threshold, lower: 0.5}."
            )
        if pruner.options.get("lower", -math.inf) > pruner.options.get("upper", math.inf):
            raise document.error(("pruner", "lower"), "is above upper. Swap them.")

    def on_end(self, trial: Trial) -> None:
        with self.lock:
            if trial.summary.values and trial.summary.last_step is not None:
                self.history.note(trial.point, trial.summary.last_step, trial.summary.values[0])
            super().on_end(trial)

    def explain(self, verdict: Verdict) -> str:
        return "outside the threshold"

    def _build(self, steps: Steps) -> "BasePruner":
        from optuna.pruners import ThresholdPruner

        return ThresholdPruner(n_warmup_steps=steps.min_step, **self.pruner.options)

    def _next_step(self, min_step: int, after: int) -> int:
        interval: int = self.pruner.options.get("interval_steps", 1)
        return min_step + ((after - min_step) // interval + 1) * interval

    def _note(self, point: int, step: int, value: float, min_step: int) -> bool:
        if step <= self._noted.get(point, -1):
            del self._noted[point]  # The trial has started over.
        return self._advance(point, step, min_step)

    def _trial(self, point: int, step: int, value: float) -> "FrozenTrial":
        trial = copy.copy(self.history.trial(point))
        trial.intermediate_values = {step: value}
        return trial
