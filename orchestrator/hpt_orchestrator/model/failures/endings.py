"""How trials ended, as far as that says something about their parameters."""

import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.space import Params

# With any other cause, the script never ran or the cluster lost it.
_OF_THE_SCRIPT = frozenset(
    cause.value
    for cause in (
        Cause.EXIT_CODE,
        Cause.SIGNAL,
        Cause.OUT_OF_MEMORY,
        Cause.METRIC_MISSING,
        Cause.NOT_FINITE,
        Cause.CRASH_LOOP,
        Cause.TIMEOUT,
        Cause.STALLED,
    )
)
_LATEST_CRASHES, _LATEST_POINTS = 96, 128


class Ending(NamedTuple):
    """The engine's trials and a client's views of them both come down to this."""

    point: int
    params: Params
    state: str
    cause: str = ""
    last_step: int | None = None

    @classmethod
    def of(cls, trial: Trial) -> "Ending":
        cause = trial.reason.code.value if trial.reason else ""
        return cls(trial.point, trial.params, trial.state.value, cause, trial.summary.last_step)

    @property
    def crashed(self) -> bool:
        """Whether it failed in a way that its parameters could have caused."""
        return self.state == "failed" and self.cause in _OF_THE_SCRIPT


def by_point(trials: Iterable[Ending]) -> dict[int, Ending]:
    """Return an ending for each point: of its repeats, a success, or else a crash."""
    found: dict[int, Ending] = {}
    for trial in trials:
        known = found.setdefault(trial.point, trial)
        if known.state != "succeeded" and (trial.state == "succeeded" or trial.crashed):
            found[trial.point] = trial
    return found


def worth_a_look(crashed: Sequence[int], points: int) -> list[int]:
    """Return the points to judge from, which are no more in a large study than in a small one.

    `crashed` is in order. A crash's neighbours in time tell whether it was one of a run.
    """
    near = {point + by for point in crashed[-_LATEST_CRASHES:] for by in (-1, 0, 1)}
    near.update(range(points - _LATEST_POINTS, points))
    return sorted(point for point in near if 0 <= point < points)


def telling(endings: Sequence[Ending]) -> list[Ending]:
    """Return those that crashed, and those that got past the step where crashes happen.

    Otherwise a bug in the last epoch would seem to hit only good points, as the rest are pruned.
    """
    steps = [one.last_step or 0 for one in endings if one.crashed]
    danger = statistics.median_high(steps) if steps else 0
    return [
        one
        for one in endings
        if one.crashed
        or one.state == "succeeded"
        or (one.state in ("pruned", "paused") and (one.last_step or 0) > danger)
    ]
