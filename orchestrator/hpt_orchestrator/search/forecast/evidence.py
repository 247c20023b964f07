"""Where each point lies, and its losses at each level of training, as scores that compare."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import CategoricalDistribution

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import distributions_of, to_unit
from hpt_orchestrator.search.forecast.process import Array, Indices

Flags = NDArray[np.bool_]

LAST = -1
"""The level of a fully trained point's score."""
LOGISTIC = 1.7
"""The logistic curve of so many times x is close to the normal distribution of x."""

_KEPT = 1.17
_FRESH = 0.96
_LEAST_SPREAD = 0.194
_UNSEEN_LEAD = 0.5
_CRASHES = (Cause.EXIT_CODE, Cause.SIGNAL, Cause.TIMEOUT)


@dataclass(frozen=True)
class Table:
    """A copy of the evidence at some levels."""

    choices: Indices
    places: Array
    losses: Array
    """By level, point and objective. NaN if the point has not been there."""
    reached: Indices
    """Each point's furthest level, or -1."""
    ended: Flags
    failed: Flags
    finished: int


class Evidence:
    def __init__(self, study: Study) -> None:
        self._objectives = study.objectives
        self._lock = threading.Lock()
        self.shapes = distributions_of(study.space)
        shapes = self.shapes.values()
        self.choices = np.array(
            [len(s.choices) if isinstance(s, CategoricalDistribution) else 0 for s in shapes], int
        )
        """How many choices each parameter has, or 0 for a range."""
        self.count = self._finished = 0
        self._tried: set[bytes] = set()
        # A place is in the unit cube, with NaN for an inactive parameter.
        self._places = np.empty((0, len(self.shapes)))
        self._losses: dict[int, Array] = {}
        self._ended, self._failed, self._bad = np.zeros((3, 0), bool)

    def place(self, point: int, params: Mapping[str, float]) -> None:
        """Add the next point, given in Optuna's internal representation."""
        with self._lock:
            if point >= len(self._places):
                self._grow(point + 64)
            for column, (name, shape) in enumerate(self.shapes.items()):
                if name in params:
                    self._places[point, column] = to_unit(shape, params[name])
            self.count = point + 1
            self._tried.add(self._places[point].tobytes())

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
        # With nothing known there, a region that crashes would look unexplored for ever.
        crashed = state is TrialState.FAILED and trial.reason and trial.reason.code in _CRASHES
        lost = pruned_is_bad and state is TrialState.PRUNED
        with self._lock:
            self._finished += is_finished
            self._ended[trial.point] = True
            self._failed[trial.point] = not is_finished and state is not TrialState.PRUNED
            self._bad[trial.point] = trial.blames_its_point or crashed or lost

    def table(self, levels: Sequence[int]) -> Table:
        """A point that ended badly is the worst at the first level that it did not reach."""
        with self._lock:
            count = self.count
            found = np.full((len(levels), count, len(self._objectives)), np.nan)
            for row, level in zip(found, levels, strict=True):
                if level in self._losses:
                    row[:] = self._losses[level][:count]
            bad = np.flatnonzero(self._bad[:count])
            ended, failed = self._ended[:count].copy(), self._failed[:count].copy()
            places = self._places[:count]  # These never change.
            finished = self._finished
        reached = np.full(count, -1)
        for level, row in enumerate(found):
            reached[~np.isnan(row[:, 0])] = level
        reached[bad] += 1
        found[reached[bad], bad] = np.inf
        return Table(self.choices, places, found, reached, ended, failed, finished)

    def _grow(self, more: int) -> None:
        def longer(rows: Array) -> Array:
            return np.pad(rows, ((0, more), (0, 0)), constant_values=np.nan)

        self._places = longer(self._places)
        self._losses = {level: longer(rows) for level, rows in self._losses.items()}
        flags = (self._ended, self._failed, self._bad)
        self._ended, self._failed, self._bad = np.pad(flags, ((0, 0), (0, more)))


class Scores:
    """Ranks on a normal scale, so that a metric's unit and its outliers do not matter.

    Only the better points reach a late level, so its ranks are placed around where the same points
    stood one level earlier.
    """

    def __init__(self, found: Array, agreement: Array, aim: Array) -> None:
        """`aim` weighs the objectives. `agreement` is the correlation between each two levels."""
        self.values = np.full(found.shape[:2], np.nan)
        self._middles, self._spreads = np.zeros(len(found)), np.ones(len(found))
        for level, row in enumerate(found):
            here = np.flatnonzero(~np.isnan(row[:, 0]))
            if level:
                self._place(level, self.values[level - 1, here], agreement[level, level - 1])
            shares = _shares(_one_loss(row[here], aim))
            normal = np.log(shares / (1 - shares)) / LOGISTIC
            self.values[level, here] = self._middles[level] + self._spreads[level] * normal

    def shares(self, scores: Array) -> Array:
        """Return, given a score for each level, the share of its points that are better."""
        return np.asarray(0.5 + np.tanh(LOGISTIC * (scores - self._middles) / self._spreads / 2) / 2)

    def _place(self, level: int, earlier: Array, agreement: float) -> None:
        earlier = earlier[~np.isnan(earlier)]
        middle, variance = self._middles[level - 1] - _UNSEEN_LEAD, 0.0
        if len(earlier):
            middle, variance = earlier.mean(), earlier.var()
        kept = agreement**_KEPT
        self._middles[level] = kept * middle
        fresh = _FRESH * (1 - kept**2) + _LEAST_SPREAD
        self._spreads[level] = math.sqrt(kept**2 * variance + fresh)


def _shares(found: Array) -> Array:
    """Return each one's rank as a share of all. Equal ones have their middle rank."""
    _, which, counts = np.unique(found, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[which] / max(len(found), 1))


def _one_loss(found: Array, aim: Array) -> Array:
    """Each aim favours another part of the Pareto front, as in ParEGO (Knowles, 2006)."""
    if len(aim) == 1:
        return found[:, 0]
    weighed = np.array([_shares(column) for column in found.T]) * aim[:, None]
    return np.asarray(weighed.max(0) + 0.05 * weighed.sum(0))
