"""Where successive halving compares trials, and how many it lets through."""

import itertools
import math
from dataclasses import dataclass

from hpt_orchestrator.model.study import Pruner

AUTO_GROWTH = 3
_AUTO_FACTOR = 4
_AUTO_FIRST_RIVALS = 16


@dataclass(frozen=True)
class Schedule:
    """Values are noted at every level, and trials are stopped only at some: the gates.

    Levels never move, so the gates may as more becomes known.
    """

    first_step: int
    growth: int
    gates: range
    factor: int
    """One trial in so many passes a gate."""
    pause: bool
    bootstrap: int = 0
    """No trial passes a gate until more than so many have reached it."""
    first_bootstrap: int = 0
    """The same, for the first gate alone."""
    finalists: int | None = None
    """How many pass the last gate, if not by `factor`."""

    def step(self, level: int) -> int:
        return int(self.first_step * self.growth**level)

    def places(self, level: int, arrivals: int, closing: bool) -> int:
        """Return how many of a level's arrivals may go on. `closing`: no new point will come."""
        if self.pause and closing:
            if self.finalists and level == self.gates[-1]:
                return self.finalists
            return -(-arrivals // self.factor)
        if arrivals <= max(self.bootstrap, self.first_bootstrap * (level <= self.gates.start)):
            return 0
        # A trial that cannot wait for rivals goes on if it is the best so far.
        return max(arrivals // self.factor, 0 if self.pause else 1)


def asha(pruner: Pruner, min_step: int) -> Schedule:
    options = pruner.options
    factor = options["reduction_factor"]
    first = min_step * factor ** options.get("min_early_stopping_rate", 0)
    return Schedule(
        first, factor, range(64), factor, pruner.pause, options.get("bootstrap_count", 0)
    )


def auto(
    pruner: Pruner, points: int, min_step: int, max_step: int | None, restart_cost: float | None
) -> Schedule:
    def level_at(step: float) -> int:
        return next(n for n in itertools.count() if min_step * AUTO_GROWTH**n >= step)

    # With no end in sight, step 1 may be an epoch of ten or a batch of a million.
    gates, finalists = range(0), None
    if max_step is not None:
        # One trial is trained in full anyway, so a first round that costs all the points together
        # under half of that saves little, and judges worse. So does one that is short beside a
        # restart.
        earliest = max_step / min(2 * points, 100)
        if pruner.pause:
            earliest = max(earliest, min((restart_cost or 0) / 2, max_step / 9))
        first = level_at(earliest) if pruner.min_step is None else 0
        end = level_at(max_step // 2 + 1)
        first = max(min(first, end - 1), 0)
        gates = range(first, max(end, first + 1))
        if pruner.pause and len(gates) > 1:
            before, last = (min_step * AUTO_GROWTH**level for level in gates[-2:])
            rivals = math.ceil(points / _AUTO_FACTOR ** (len(gates) - 1))
            restart = max(restart_cost or 0, min_step)
            # A last round that picks one winner is not worth more than training two to the end.
            a_round = rivals * (restart + last - before) + restart + max_step - last
            if rivals <= _AUTO_FACTOR and a_round >= 2 * (restart + max_step - before):
                gates, finalists = gates[:-1], 2
    # Waiting costs a paused trial nothing, and the best of the first few is seldom good.
    rivals = _AUTO_FIRST_RIVALS - 1 if pruner.pause else 0
    return Schedule(
        min_step,
        AUTO_GROWTH,
        gates,
        _AUTO_FACTOR,
        pruner.pause,
        first_bootstrap=rivals,
        finalists=finalists,
    )
