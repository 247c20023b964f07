"""`pruner: median`, which is Optuna's."""

from typing import TYPE_CHECKING

from pydantic import Field

from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.search.scheduler import StepOptions, Steps
from hpt_orchestrator.search.schedulers.base import Interval, OptunaPruner
from hpt_orchestrator.spec.fields import Count, Whole

if TYPE_CHECKING:
    from optuna.pruners import BasePruner


class MedianOptions(StepOptions):
    n_startup_trials: Whole | None = Field(
        None, description="Nothing is pruned until this many trials have succeeded."
    )
    n_min_trials: Count | None = Field(
        None, description="How many trials must have reached a step before it is judged."
    )
    interval_steps: Interval = None


class Median(OptunaPruner):
    options = MedianOptions
    trusts_early_ranks = True

    def explain(self, verdict: Verdict) -> str:
        return "worse than the median of earlier trials"

    def _build(self, steps: Steps) -> "BasePruner":
        from optuna.pruners import MedianPruner

        return MedianPruner(n_warmup_steps=steps.min_step, **self.pruner.options)

    def _next_step(self, min_step: int, after: int) -> int:
        interval: int = self.pruner.options.get("interval_steps", 1)
        turn = (after - min_step) // interval
        # Optuna reads a trial's whole curve each time, so it is asked ever less often:
        # 64 times for each doubling of the step. Every trial skips the same steps.
        stride = 1 << max(turn.bit_length() - 7, 0)
        return min_step + (turn // stride + 1) * stride * interval
