"""Optuna's pruners, by the names that a study file uses."""

from optuna import pruners

from hpt_orchestrator.model.study import Pruner
from hpt_orchestrator.search.schedules import AUTO_GROWTH


def build_pruner(pruner: Pruner, min_step: int, max_step: int | None) -> pruners.BasePruner | None:
    """Return the pruner, or None while it cannot judge yet."""
    match pruner.name:
        case "hyperband":
            if max_step is None or max_step <= min_step:
                return None
            return pruners.HyperbandPruner(min_step, max_step, **pruner.options)
        case "median":
            return pruners.MedianPruner(n_warmup_steps=min_step, **pruner.options)
        case _:
            return pruners.ThresholdPruner(n_warmup_steps=min_step, **pruner.options)


def next_judged_step(pruner: Pruner, min_step: int, judged: int | None) -> int:
    """Return the first step after `judged` at which the pruner would look.

    Optuna copies a trial's values at each report, so it is given no step that it would ignore.
    """
    step = min_step
    if judged is None or judged < step:
        return step
    if factor := AUTO_GROWTH if pruner.name == "auto" else pruner.options.get("reduction_factor"):
        while step <= judged:
            step *= factor
        return step
    interval: int = pruner.options.get("interval_steps", 1)
    turn = (judged - step) // interval
    # The median pruner reads a trial's whole curve each time, so it looks ever less often:
    # 64 times for each doubling of the step. Every trial skips the same steps.
    stride = 1 << max(turn.bit_length() - 7, 0) if pruner.name == "median" else 1
    return step + (turn // stride + 1) * stride * interval
