"""`pruner: hyperband`, which is Optuna's."""

from typing import TYPE_CHECKING

from hpt_orchestrator.model.records import Verdict
from hpt_orchestrator.search.scheduler import Steps
from hpt_orchestrator.search.schedulers import base

if TYPE_CHECKING:
    from optuna.pruners import BasePruner


class Hyperband(base.OptunaPruner):
    options = base.RungOptions
    check = staticmethod(base.refuse_step_zero)

    def explain(self, verdict: Verdict) -> str:
        return f"not in the top 1/{self.pruner.options['reduction_factor']} so far"

    def _build(self, steps: Steps) -> "BasePruner | None":
        from optuna.pruners import HyperbandPruner

        if steps.max_step is None or steps.max_step <= steps.min_step:
            return None
        return HyperbandPruner(steps.min_step, steps.max_step, **self.pruner.options)

    def _next_step(self, min_step: int, after: int) -> int:
        return base.next_rung(min_step, self.pruner.options["reduction_factor"], after)
