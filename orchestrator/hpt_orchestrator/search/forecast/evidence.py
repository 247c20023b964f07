"""Where each point lies, and its losses at each level of training."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hpt_orchestrator.model.failures.endings import Ending
from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.forecast.places import Places
from hpt_orchestrator.search.forecast.process import Array, Indices

Flags = NDArray[np.bool_]

LAST = -1
"""The level of a fully trained point's score."""
_SAMPLED, _ALWAYS_SHOWN = 512, 32


@dataclass(frozen=True)
class Table:
    """A copy of the evidence at some levels. In a large study it has only some of the points."""

    version: tuple[int, int]
    """How many points and values the whole evidence has."""
    choices: Indices
    numbers: Indices
    weights: Array
    """How many points each one stands for."""
    places: Array
    losses: Array
    """By level, point and objective. NaN if the point has not been there."""
    reached: Indices
    """Each point's furthest level, or -1."""
    ended: Flags
    failed: Flags
    unlike: Flags
    """It differs from new points in a parameter that is no longer searched."""
    finished: int


class Evidence:
    def __init__(self, study: Study) -> None:
        self._objectives = study.objectives
        self._lock = threading.Lock()
        self._earlier = study.lineage.earlier_points
        self.places = Places(study.space)
        self.choices = self.places.choices
        self.excluded: list[int] = []
        self.count = self._finished = 0
        self._tried: set[bytes] = set()
        self._places = np.empty((0, len(self.choices)))
        self._losses: dict[int, Array] = {}
        self._ended, self._failed, self._bad, self._crashed = np.zeros((4, 0), bool)
        self._unlike, self._excluded = np.zeros((2, 0), bool)

    def place(self, point: int, params: Params) -> None:
        """Add the next point."""
        place = self.places.of(params)
        is_unlike = point < self._earlier and self.places.hides_a_difference(params)
        with self._lock:
            if point >= len(self._places):
                self._grow(point + 64)
            self._places[point], self._unlike[point] = place, is_unlike
            self.count = point + 1
            if not is_unlike:
                self._tried.add(place.tobytes())

    def exclude(self, point: int) -> None:
        """Leave a point that has no values out of every table, as if its place were untried."""
        with self._lock:
            self._excluded[point] = True
            self.excluded.append(point)

    def around_revision(self) -> tuple[Array, Array]:
        """Return the places of the points from before the space last changed, and from since."""
        with self._lock:
            kept = np.flatnonzero(~self._excluded[: self.count])
            is_earlier = kept < self._earlier
            return self._places[kept[is_earlier]], self._places[kept[~is_earlier]]

    def has(self, place: Array) -> bool:
        return place.tobytes() in self._tried

    def where(self, point: int) -> Array:
        with self._lock:
            return np.array(self._places[point])

    def add(self, point: int, level: int, values: Sequence[float]) -> None:
        with self._lock:
            if level not in self._losses:
                self._losses[level] = np.full((len(self._places), len(self._objectives)), np.nan)
            self._losses[level][point] = losses(self._objectives, values)

    def end(self, trial: Trial, pruned_is_bad: bool) -> None:
        scores, state = trial.summary.values, trial.state
        is_scored = sum(map(math.isfinite, scores)) == len(self._objectives)
        if is_finished := state is TrialState.SUCCEEDED and is_scored:
            self.add(trial.point, LAST, scores)
        lost = pruned_is_bad and state is TrialState.PRUNED
        with self._lock:
            self._finished += is_finished
            self._ended[trial.point] = True
            self._failed[trial.point] = not is_finished and state is not TrialState.PRUNED
            self._crashed[trial.point] = Ending.of(trial).crashed
            self._bad[trial.point] = trial.blames_its_point or lost

    def blame(self, point: int, is_worst: bool) -> None:
        with self._lock:
            self._bad[point] = is_worst

    def table(self, levels: Sequence[int]) -> Table:
        """A point that ended badly is the worst at the first level that it did not reach."""
        with self._lock:
            at = {n: self._losses[key] for n, key in enumerate(levels) if key in self._losses}
            version, numbers, weights = _some(self._excluded[: self.count], at.values())
            found = np.full((len(levels), len(numbers), len(self._objectives)), np.nan)
            for level, there in at.items():
                found[level] = there[numbers]
            bad = np.flatnonzero(self._bad[numbers])
            ended, failed, crashed, unlike = (
                f[numbers] for f in (self._ended, self._failed, self._crashed, self._unlike)
            )
            finished = self._finished
            places = self._places[numbers]
        reached = np.full(len(numbers), -1)
        for level, row in enumerate(found):
            reached[~np.isnan(row[:, 0])] = level
        reached[bad] += 1
        found[reached[bad], bad] = np.inf
        # A crash that is not held against its point leaves that place as unexplored as it was.
        facts = ended, failed & ~(crashed & (reached < 0)), unlike, finished
        return Table(version, self.choices, numbers, weights, places, found, reached, *facts)

    def _grow(self, more: int) -> None:
        def longer(rows: Array) -> Array:
            return np.pad(rows, ((0, more), (0, 0)), constant_values=np.nan)

        self._places = longer(self._places)
        self._losses = {level: longer(rows) for level, rows in self._losses.items()}
        flags = (self._ended, self._failed, self._bad, self._crashed)
        self._ended, self._failed, self._bad, self._crashed = np.pad(flags, ((0, 0), (0, more)))
        self._unlike, self._excluded = np.pad((self._unlike, self._excluded), ((0, 0), (0, more)))


def _some(excluded: Flags, levels: Iterable[Array]) -> tuple[tuple[int, int], Indices, Array]:
    """Return the latest points, the best at each level, and an even sample of the others.

    That keeps a draw about as quick in a large study as in a small one.
    """
    count, kept = len(excluded), np.flatnonzero(~excluded)
    stride = max(len(kept) // _SAMPLED, 1)
    values, special = 0, [kept[-_ALWAYS_SHOWN:]]
    for level in levels:
        here = np.flatnonzero(~np.isnan(level[:count, 0]))
        values += len(here)
        if stride > 1 and len(here):
            best = level[here].argpartition(min(_ALWAYS_SHOWN, len(here) - 1), axis=0)
            special.append(here[best[:_ALWAYS_SHOWN].ravel()])
    weights = np.zeros(count)
    weights[kept[values % stride :: stride]] = stride
    weights[np.concatenate(special)] = 1
    numbers = np.flatnonzero(weights > 0)
    return (count, values), numbers, weights[numbers]
