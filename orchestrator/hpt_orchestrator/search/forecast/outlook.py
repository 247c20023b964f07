"""What the model makes of the evidence at one moment, and what each piece of training is worth.

A point's promise is about the logarithm of its expected improvement: it rises with its predicted
last score and with the doubt about that. Promise and allowance add up to its worth.
"""

import math
from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from hpt_orchestrator.search.forecast.allowance import Allowance, Course
from hpt_orchestrator.search.forecast.evidence import Table
from hpt_orchestrator.search.forecast.guide import Guide
from hpt_orchestrator.search.forecast.process import (
    Array,
    Indices,
    Observed,
    Process,
    agreement,
    inside,
)
from hpt_orchestrator.search.forecast.scores import Scores

_MOST_SCORES, _MOST_TRIED = 64, 32
_FOR_GOOD, _FOR_LATEST = 0.93, 2.2
_GREED, _GREED_FOR_NEW, _CURIOSITY = 1.7, 1.4, 1.8
_GREED_AT_LAST = 3
_AMBITION, _MODESTY = 0.14, 0.32
_LEADERS = 3
_LEAST_SLOPE = 0.05
_USUAL_WEIGHT, _WEIGHT_DOUBT = 1.0, 0.7
_GREED_IF_GUIDED = 2.0
_TRUST_HALVED_AT = 10


@dataclass(frozen=True)
class Advice:
    """A warm start's forecasts, on the scale of the study's own scores."""

    guide: Guide
    aim: Array
    weights: Array
    """By source. One that has misled has 0."""
    middle: float
    at_scores: Array
    """What it foretold of each score that the study's model has."""

    @property
    def strength(self) -> float:
        return min(float(self.weights.sum()), 1)

    @property
    def leaders(self) -> Array:
        return inside(self.guide.leaders(self.weights, self.aim))

    def means(self, places: Array) -> Array:
        return np.asarray(self.weights @ self.guide.means(places, self.aim) - self.middle)


class Outlook:
    def __init__(
        self,
        table: Table,
        course: Course,
        paused: Set[int],
        fit: Array | None,
        random: np.random.Generator,
        fitting_steps: int = 0,
    ) -> None:
        self._gates, times = course.gates, course.times
        agreements = agreement(times, fit)
        self._scores = Scores(table, agreements, random)
        values, last = self._scores.values, len(times) - 1
        numbers = table.numbers
        is_paused = np.array([number in paused for number in numbers.tolist()], bool)
        is_running = ~table.ended & ~is_paused
        heading = np.minimum(table.reached + is_running, last)
        self.allowance = Allowance(course, heading, table.weights)

        levels, points = _sample(values, table, random)
        # These have no last score, but their surroundings must not look unexplored.
        tried = np.flatnonzero(is_running | (table.failed & (table.reached < 0)))[-_MOST_TRIED:]
        rows = np.concatenate([points, tried])
        at = np.concatenate([levels, np.full(len(tried), last)])
        doubts = table.unlike[rows].astype(float)
        observed = Observed(table.places[rows], numbers[rows], at, values[levels, points], doubts)
        self.process = Process(table.choices, times, observed, fit).fitted(fitting_steps)
        self._scored, self._to_last = table.places[points], agreements[levels, -1]

        known = np.unique(points[~table.failed[points]])
        means, deviations = self.process.last(table.places[known], numbers[known])
        self.leaders = inside(table.places[known[means.argsort(kind="stable")[:_LEADERS]]])
        self.finished = table.finished
        self._count = float(table.weights[table.reached >= 0].sum())
        # The score to beat.
        self._target = min(means, default=0) - _AMBITION + _MODESTY * math.log1p(self.finished)

        latest = points[levels == table.reached[points]]
        may_resume = is_paused[known] & np.isin(known, latest)
        goals = np.minimum(table.reached[known] + 1, last)
        worth = self._promise(means, deviations, _GREED) + self.allowance.to_resume[goals]
        offers = zip(worth[may_resume].tolist(), numbers[known[may_resume]].tolist(), strict=True)
        self.resumable: list[tuple[float, int]] = sorted(offers, reverse=True)
        """Paused points with the worth of resuming each, best first."""
        self.unscored: list[int] = numbers[is_paused & (table.reached < 0)].tolist()
        """Those that were paused before the first gate, as after a change to the study."""

    def new_points(self, places: Array, used: float) -> tuple[Indices, Array]:
        """Return the places' order, best first, and the worth of each in that order.

        `used` is the share of the study's points that have been drawn. What a doubtful place
        teaches helps only the points after it, so the last ones go where the forecast is best.
        """
        means, deviations = self.process.last(places, np.full(len(places), -1))
        worth = self._promise(means, deviations, _GREED_FOR_NEW) + self.allowance.to_start
        order = np.argsort(_GREED_AT_LAST * used * means - worth, kind="stable")
        return order, worth[order]

    def advice(self, guide: Guide) -> Advice:
        """Weigh each of a warm start's sources by how well it foretold the study's own scores."""
        aim = self._scores.aim
        hints = guide.means(self._scored, aim)
        # The study's scores are ranks among its own points, however good those are.
        middles = hints.sum(1) / max(len(self._scored), 1)
        hints = (hints - middles[:, None]) * self._to_last
        # The benefit of the doubt runs out: later on, a source counts only if it has been right.
        usual = _USUAL_WEIGHT * guide.trust / max(guide.trust.sum(), 1)
        usual /= 1 + (self._count / _TRUST_HALVED_AT) ** 2
        doubts = np.full(len(usual), _WEIGHT_DOUBT / math.sqrt(len(usual)))
        weights = self.process.weigh(hints, usual, doubts).clip(0)
        return Advice(guide, aim, weights, weights @ middles, weights @ hints)

    def guided(self, places: Array, used: float, advice: Advice) -> Indices:
        """Return the places' order as `new_points` does, but with a warm start's advice."""
        means, deviations = self.process.last(places, np.full(len(places), -1))
        means += advice.means(places) - self.process.carried_over(advice.at_scores, places)
        greed = _GREED_AT_LAST * used + _GREED_IF_GUIDED * advice.strength
        return np.argsort(
            greed * means - self._promise(means, deviations, _GREED_FOR_NEW), kind="stable"
        )

    def bars(self, place: Array, point: int, rival: float) -> dict[int, float]:
        """Return, by gate, the best share of trials in which a point is worth more than `rival`.

        Working this out beforehand leaves a verdict nothing to do but look up a rank.
        """
        if math.isinf(rival):
            return dict.fromkeys(self._gates, float(rival < 0))
        means, covariance = self.process.curve(place, point)
        slopes = np.maximum(covariance[-1] / covariance.diagonal(), _LEAST_SLOPE)
        left = np.sqrt(np.maximum(covariance[-1, -1] - slopes * covariance[-1], 1e-3))
        promise = rival - np.roll(self.allowance.to_continue, -1)
        needed = self._target - (promise - _CURIOSITY * np.log(left)) * left / _GREED
        shares = self._scores.shares(means + (needed - means[-1]) / slopes)
        return dict(zip(self._gates, shares[:-1].round(4).tolist(), strict=True))

    def _promise(self, means: Array, deviations: Array, greed: float) -> Array:
        lead = (self._target - means) / deviations
        return np.asarray(greed * lead + _CURIOSITY * np.log(deviations))


def _sample(values: Array, table: Table, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Return the levels and points of the scores to model: more of the good and the latest ones.

    More than these few gave no better results. They are drawn anew each time, so every paused
    point keeps a chance.
    """
    levels, points = np.nonzero(~np.isnan(values))
    if len(points) <= _MOST_SCORES:
        return levels, points
    keys = (
        np.log(random.random(len(points)) / table.weights[points])
        + _FOR_GOOD * values[levels, points]
    )
    keys -= _FOR_LATEST * (levels == table.reached[points])
    chosen = np.sort(keys.argpartition(_MOST_SCORES)[:_MOST_SCORES])
    return levels[chosen], points[chosen]
