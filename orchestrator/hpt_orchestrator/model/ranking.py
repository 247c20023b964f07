"""Points as their trials score them: which is best, and which cannot be told from it.

It works on stored trials and on a client's views of them alike.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from hpt_orchestrator.model.estimates import Estimate, estimate
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.space import Params, identity
from hpt_orchestrator.model.study import Objective

_STATES = ("running", "pending", "paused", "excluded", "failed", "stopped", "pruned", "succeeded")
"""A point has the first of these that any of its trials has."""
_SEED = re.compile(r"(^|[._/-])(seed|random[_-]state)($|[._/-])|[a-z]Seed$|^(SEED|Seed)$|_SEED$")
RERUN = "rerun"
"""Stands in for the seed of a script that sets none, and is not meant to reach it."""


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
    def params(self) -> Params: ...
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

    @property
    def label(self) -> str:
        """What a sentence calls it. Without repeats, users know a point by its trial."""
        return f"point {self.point}" if self.repeats > 1 else f"trial {self.trials[0].number}"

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


def seed_among(names: Iterable[str]) -> str | None:
    """Return the name that is most plainly a seed's. A fold or a split is none."""
    found = [name for name in names if name == RERUN or _SEED.search(name)]
    return min(found, key=lambda name: len(name.rpartition(".")[2]), default=None)


def varied_seed(rows: Sequence[Params]) -> str | None:
    """Return the seed's name, if it has several values in these repeats."""
    return seed_among(n for n in rows[0] if len({identity(row.get(n)) for row in rows}) > 1)


def differences(one: Result[AnyTrial], other: Result[AnyTrial], at: int = 0) -> list[Estimate]:
    """Return how much higher one point scores in an objective: run by run, and seed by seed.

    Trials are paired by repeat, since two that share a seed or a fold share its luck. So do the
    folds of one seed, which the second estimate counts as one run.
    """
    seed = varied_seed([trial.params for trial in one.trials])
    theirs = {trial.repeat: trial.values[at] for trial in other.succeeded}
    by_seed = defaultdict(list)
    for trial in one.succeeded:
        if trial.repeat in theirs:
            key = identity(trial.params.get(seed) if seed else trial.repeat)
            by_seed[key].append(trial.values[at] - theirs[trial.repeat])
    runs = [gap for gaps in by_seed.values() for gap in gaps]
    seeds = [statistics.mean(gaps) for gaps in by_seed.values()]
    return [found for gaps in (runs, seeds) if (found := estimate(gaps))]


def within_noise(best: Result[AnyTrial], other: Result[AnyTrial]) -> bool:
    """Return whether a paired t-test at 95% cannot tell two points apart in the first objective."""
    if best.repeats == 1:
        return False
    intervals = filter(None, (found.interval for found in differences(best, other)))
    return any(low <= 0 <= high for low, high in intervals)


def ties(
    objectives: Sequence[Objective], found: Iterable[Result[AnyTrial]]
) -> list[Result[AnyTrial]]:
    """Return the points that cannot be told apart from the best."""
    order = ranked(objectives, found)
    return [other for other in order[1:] if within_noise(order[0], other)]
