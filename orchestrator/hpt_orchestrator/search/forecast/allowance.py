"""How a study's training is shared out: between its levels, and between new points and old ones."""

import math
from dataclasses import dataclass

import numpy as np

from hpt_orchestrator.search.forecast.process import Array, Indices

_PULL = 0.79
_TILT = 1.6
_SLACK = 1.2
_REST = 0.022
_NEW_BONUS = -0.64
_POINT_PRICE = 0.17
_FLOOR, _FLOOR_SLOPE = -1.8, 2.4
_ALLOWED_AT_FIRST, _ALLOWED_PER_POINT = 2.0, 0.26


@dataclass(frozen=True)
class Course:
    """The levels through which a trial goes: each gate, and then the end."""

    gates: tuple[int, ...] = ()
    max_step: int = 1
    restart: float = 0
    """What a start costs, as a share of one whole training."""

    @property
    def times(self) -> Array:
        return np.array([step / self.max_step for step in (*self.gates, self.max_step)])


class Allowance:
    """Its values are logarithms, to be added to a point's promise. Costs are in whole trainings."""

    def __init__(self, course: Course, reached: Indices, weights: Array) -> None:
        """`reached` has each point's level, or the one that it is training towards."""
        times = course.times
        self._restart = course.restart
        prices = np.diff(times, prepend=0)
        self._prices = prices + _REST * (1 - times)
        counts = np.bincount(reached + 1, weights, len(times) + 1)[1:]
        spent = counts[::-1].cumsum()[::-1] * prices

        # This is the hedge. However sure the model is, a level that has had less than its share of
        # the training so far becomes a bargain, so late values keep testing what early ones say.
        shares = np.exp(_TILT * np.linspace(0, 2, len(times)))
        due = spent.sum() * shares / shares.sum()
        self._pulls = _PULL * np.log((due + _SLACK) / (spent + _SLACK))

        allowed = _ALLOWED_AT_FIRST + _ALLOWED_PER_POINT * weights.sum()
        self.floor = _FLOOR + _FLOOR_SLOPE * math.log((spent.sum() + 0.1) / allowed)
        """Training that is worth less is left undone. This is what ends a study early."""

    @property
    def to_continue(self) -> Array:
        """By the level that a running trial would go on to."""
        return np.asarray(self._pulls - np.log(self._prices))

    @property
    def to_resume(self) -> Array:
        return np.asarray(self._pulls - np.log(self._prices + self._restart))

    @property
    def to_start(self) -> float:
        # A start also uses up one of the study's points.
        price = self._prices[0] + self._restart + _POINT_PRICE
        return float(self._pulls[0] - math.log(price) + _NEW_BONUS)
