"""Where successive halving compares trials, and how many it lets through."""

from dataclasses import dataclass

from hpt_orchestrator.model.study import Pruner


@dataclass(frozen=True)
class Schedule:
    """Values are noted at every level, and trials are stopped only at some: the gates.

    Levels never move, so the gates may as more becomes known.
    """

    first_step: int
    growth: int
    factor: int
    """One trial in so many passes a gate."""
    gates: range
    fewest: int = 0
    """No trial passes a gate until more than so many have reached it."""

    def step(self, level: int) -> int:
        return int(self.first_step * self.growth**level)


def schedule(
    pruner: Pruner, min_step: int, max_step: int | None, restart_cost: float | None
) -> Schedule:
    if pruner.name == "asha":
        factor = pruner.options["reduction_factor"]
        first = min_step * factor ** pruner.options.get("min_early_stopping_rate", 0)
        return Schedule(first, factor, factor, range(64), pruner.options.get("bootstrap_count", 0))
    if max_step is None:
        return Schedule(min_step, 2, 4, range(0))
    earliest = max(max_step / 100, min((restart_cost or 0) / 2, max_step / 8))
    start = next(level for level in range(64) if min_step << level >= earliest)
    end = next(level for level in range(64) if min_step << level > max_step / 2)
    return Schedule(min_step, 2, 4, range(start, max(end, start + 1), 2))
