"""Points as their trials score them: which is best, and which cannot be told from it.

It works on stored trials and on a client's views of them alike.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from hpt_orchestrator.model.estimates import Estimate, estimate
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Objective

_STATES = ("running", "pending", "paused", "excluded", "failed", "stopped", "pruned", "succeeded")
"""A point has the first of these that any of its trials has."""


class Scored(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def point(self) -> int: ...
    @property
    def repeat(self) -> int: ...
    @property
    def state(self) -> str: ...
    @property
    def values(self) -> tuple[float, ...]: ...
    @property
    def excluded(self) -> bool: ...


AnyTrial = TypeVar("AnyTrial", bound=Scored)


@dataclass(frozen=True)
class Result(Generic[AnyTrial]):
    """A point's trials."""

    point: int
    trials: tuple[AnyTrial, ...]
    repeats: int
    """How many trials a point is meant to have."""

    @cached_property
    def succeeded(self) -> tuple[AnyTrial, ...]:
        return tuple(t for t in self.trials if t.state == "succeeded" and not t.excluded)

    @property
    def complete(self) -> bool:
        return len(self.succeeded) >= self.repeats

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """One for each objective, over the trials that succeeded."""
        columns = zip(*(trial.values for trial in self.succeeded), strict=False)
        return tuple(found for column in columns if (found := estimate(column)))

    @cached_property
    def values(self) -> tuple[float, ...]:
        if len(self.succeeded) == 1:
            return self.succeeded[0].values
        return tuple(one.mean for one in self.estimates)

    @property
    def state(self) -> str:
        states = {"excluded" if trial.excluded else str(trial.state) for trial in self.trials}
        return next((state for state in _STATES if state in states), min(states))


def results(trials: Iterable[AnyTrial], repeats: int) -> list[Result[AnyTrial]]:
    groups: dict[int, list[AnyTrial]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: (trial.point, trial.repeat)):
        groups[trial.point].append(trial)
    return [Result(point, tuple(group), repeats) for point, group in groups.items()]


def losses(objectives: Sequence[Objective], values: Sequence[float]) -> tuple[float, ...]:
    """Return the values so that lower is better."""
    pairs = zip(objectives, values, strict=False)
    return tuple(-value if one.goal == "maximize" else value for one, value in pairs)


def _place(
    objectives: Sequence[Objective], point: int, values: Sequence[float], complete: bool = True
) -> tuple[bool, tuple[float, ...], int]:
    """An incomplete mean may be missing its worst repeat, so complete points come first."""
    return not complete, losses(objectives, values), point


def best_of(objective: Objective, scores: Mapping[int, float]) -> int | None:
    """Return the key that `ranked` would put first, if each were a point with that one score."""
    return min(scores, key=lambda key: _place([objective], key, [scores[key]]), default=None)


def ranked(
    objectives: Sequence[Objective], found: Iterable[Result[AnyTrial]]
) -> list[Result[AnyTrial]]:
    """Return the points with a score, best first, by the first objective and then the next."""
    scored = (result for result in found if result.values)
    return sorted(scored, key=lambda r: _place(objectives, r.point, r.values, r.complete))


def furthest_first(
    objectives: Sequence[Objective], cut_short: Iterable[Result[Trial]]
) -> list[Result[Trial]]:
    def key(result: Result[Trial]) -> tuple[int, tuple[float, ...], int]:
        first = result.trials[0]
        return -first.length, losses(objectives, first.summary.values), result.point

    return sorted(cut_short, key=key)


def lead(result: Result[Trial]) -> Trial:
    """Return the trial that stands for a scored point: its first that still has its checkpoints."""
    return min(result.succeeded, key=lambda trial: trial.discarded)


def dominates(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Return whether these losses are as good as the others throughout, and better somewhere."""
    return one != other and all(a <= b for a, b in zip(one, other, strict=False))


def front(
    objectives: Sequence[Objective], found: Iterable[Result[AnyTrial]]
) -> list[Result[AnyTrial]]:
    """Return the Pareto front: the points that no other beats in one objective at no cost.

    With one objective, that is the best point and its equals.
    """
    order = ranked(objectives, found)
    kept: list[tuple[tuple[float, ...], Result[AnyTrial]]] = []
    for result in order:
        own = losses(objectives, result.values)
        # In this order a point can only be beaten by an earlier one.
        beaten = any(dominates(other, own) for other, _ in reversed(kept))
        if not beaten and result.complete == order[0].complete:
            kept.append((own, result))
    return [result for _, result in kept]


def within_noise(best: Result[AnyTrial], other: Result[AnyTrial]) -> bool:
    """Return whether a paired t-test at 95% fails to tell two points apart in the first objective.

    Trials are paired by repeat, since two that share a seed or a fold share its luck.
    """
    ours: Mapping[int, float] = {trial.repeat: trial.values[0] for trial in best.succeeded}
    gaps = estimate([ours[t.repeat] - t.values[0] for t in other.succeeded if t.repeat in ours])
    interval = gaps.interval if gaps else None
    return interval is not None and interval[0] <= 0 <= interval[1]


def ties(
    objectives: Sequence[Objective], found: Iterable[Result[AnyTrial]]
) -> list[Result[AnyTrial]]:
    """Return the points that cannot be told apart from the best."""
    order = ranked(objectives, found)
    return [other for other in order[1:] if within_noise(order[0], other)]
