"""A Gaussian process over point and share of training, which predicts scores at the last step.

A score has three parts: one that nearby points share, a sum of one parabola per parameter, and the
trial's own. Each drifts as training goes on. How fast is learnt from the study, and that is how it
knows what an early value is worth.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

UNKNOWN = np.inf
"""In a place, a value that had its effect but is none of the space's."""

# What is learnt, as logarithms: each with its usual value, and how far a study may move it.
_SHAPE = {
    "shared_drift": (2.5, 1.0),
    "own_drift": (2.5, 1.0),
    "own_size": (0.26, 0.66),
    "noise": (0.16, 0.66),
    "nearby_size": (1.4, 0.66),
    "parabola_size": (0.56, 0.66),
    "time_power": (0.16, 0.51),
}
_TOTAL_WEIGHT, _WEIGHT_DOUBT = 43.5, 1.7
_LEARNING_RATE = 0.16
_SMOOTHNESS = 1.7
"""Above 1, a trial that has been gaining on the others is expected to gain more."""
_BEND = 4.8
_OFFSET = 0.08
_BOWL = 0.059
"""People put a range around what they expect to work, so its ends start out a little worse."""
_CHOICE_GAP = 0.6
_UNKNOWN_GAP = 0.32
"""An unknown value is about as far from each known one as those are from one another."""
_DOUBT = 0.5
_JITTER = 1e-3
_NUDGE = 1e-4


@dataclass(frozen=True)
class Observed:
    """A row for each score. `levels` index the times, of which the last is the end of training."""

    places: Array
    points: Indices
    levels: Indices
    scores: Array
    """Rows beyond these have no score yet. They make their surroundings look explored."""
    doubts: Array
    """Above 0 where a score also follows something that its place does not show."""


class Process:
    def __init__(
        self, choices: Indices, times: Array, observed: Observed, fit: Array | None
    ) -> None:
        """`choices` has each parameter's number of choices, or 0 for a range.

        `fit` is what `refit` last returned.
        """
        self._choices, self._times, self._observed = choices, times, observed
        self._owners = np.repeat(np.arange(len(choices)), np.maximum(choices, 1))
        self._inner = len(self._owners)
        beyond = np.nan_to_num(np.abs(observed.places - 0.5) - 0.5, posinf=0).clip(0, 1)
        if beyond.any() or (observed.places == UNKNOWN).any():
            self._owners = np.concatenate([self._owners, np.arange(len(choices))])
        weights = [(_TOTAL_WEIGHT / max(len(choices), 1), _WEIGHT_DOUBT)] * len(choices)
        usual, self._doubts = np.array([*_SHAPE.values(), *weights]).T
        self._usual = np.log(usual)
        self._fit = self._usual if fit is None or fit.shape != usual.shape else fit
        self._by_time = _by_time(self._fit[: len(_SHAPE)], times)

        self._features = self._embed(observed.places)
        self._by_place = self._likeness(self._features, observed.points)
        levels, known = observed.levels, len(observed.scores)
        self._by_level = self._by_time[:, levels][:, :, levels]
        covariance = (self._by_place * self._by_level).sum(0) + _OFFSET
        covariance += np.diag(_DOUBT * (observed.doubts + beyond.sum(1)))
        self._root = np.linalg.inv(np.linalg.cholesky(covariance + _JITTER * np.eye(len(levels))))
        self._whitened = np.zeros(len(levels))
        surprises = observed.scores - self._bowl(observed.places[:known])
        self._whitened[:known] = self._root[:known, :known] @ surprises

    def last(self, places: Array, points: Indices) -> tuple[Array, Array]:
        """Return the mean and deviation of each place's last score. A new point's number is -1."""
        features = self._embed(places)
        to_last = self._by_time[:, -1, self._observed.levels]
        known = (self._likeness(features, points) * to_last[:, None]).sum(0) + _OFFSET
        explained = known @ self._root.T
        nearby, parabola, own = self._by_time[:, -1, -1]
        total = nearby + parabola * (features**2).sum(1) + own + _OFFSET
        variance = np.maximum(total - (explained**2).sum(1), _JITTER)
        return explained @ self._whitened + self._bowl(places), np.sqrt(variance)

    def weigh(self, hints: Array, usual: Array, doubts: Array) -> Array:
        """Return the likeliest weights with which hints add to the scores.

        A hint has a value for each observed row, and its weight a usual value and a deviation.
        """
        known = len(self._observed.scores)
        whitened = hints[:, :known] @ self._root[:known, :known].T
        precision = whitened @ whitened.T + np.diag(doubts**-2)
        pull = whitened @ self._whitened[:known] + usual / doubts**2
        return np.asarray(np.linalg.solve(precision, pull), float)

    def carried_over(self, values: Array, places: Array) -> Array:
        """Return the means of new points, less the bowl, if the observed rows had these scores."""
        known = len(self._observed.scores)
        root = self._root[:known, :known]
        likeness = self._likeness(self._embed(places), np.full(len(places), -1))
        to_last = self._by_time[:, -1, self._observed.levels]
        between = (likeness * to_last[:, None]).sum(0) + _OFFSET
        return np.asarray(between[:, :known] @ (root.T @ (root @ values[:known])))

    def evidence(self) -> float:
        """Return the logarithm of how much likelier the scores are under it than as mere noise."""
        scores = self._observed.scores
        own = np.log(self._root.diagonal()[: len(scores)]).sum() - (self._whitened**2).sum() / 2
        variance = (scores**2).mean() + _JITTER
        return float(own + (len(scores) * np.log(variance) + (scores**2).sum() / variance) / 2)

    def fitted(self, steps: int) -> "Process":
        """Return it after so many steps of `refit`, for scores that came all at once."""
        process = self
        for _ in range(steps):
            process = Process(self._choices, self._times, self._observed, process.refit())
        return process

    def curve(self, place: Array, point: int) -> tuple[Array, Array]:
        """Return the means and the covariance of one point's scores at all times."""
        features = self._embed(place[None])
        likeness = self._likeness(features, np.array([point]))
        known = (likeness * self._by_time[:, :, self._observed.levels]).sum(0) + _OFFSET
        explained = known @ self._root.T
        nearby, parabola, own = self._by_time
        total = nearby + parabola * (features**2).sum() + own + _OFFSET
        return explained @ self._whitened + self._bowl(place[None]), total - explained @ explained.T

    def refit(self) -> Array:
        """Return the fit after one step up the marginal likelihood, held back by the usual values.

        One step for each new point keeps up with a study, at the cost of one prediction.
        """
        known = len(self._observed.scores)
        root = self._root[:known, :known]
        weights = root.T @ self._whitened[:known]
        pull = (np.outer(weights, weights) - root.T @ root) / 2  # By the covariance's entries.

        at = np.eye(len(self._times))[self._observed.levels[:known]]
        by_time = at.T @ (pull * self._by_place[:, :known, :known]) @ at
        nudged = self._fit[: len(_SHAPE)] + _NUDGE * np.eye(len(_SHAPE))
        by_shape = [(by_time * (_by_time(s, self._times) - self._by_time)).sum() for s in nudged]

        features = self._features[:known]
        flat = features[:, : len(self._owners)]
        nearby, parabola, _ = pull * self._by_level[:, :known, :known]
        nearby *= np.exp(-_distances(flat, flat))
        by_feature = (features * (parabola @ features)).sum(0).reshape(2, -1).sum(0)
        by_feature -= 3 * (nearby.sum(1) @ flat**2 - (flat * (nearby @ flat)).sum(0))
        by_weight = np.bincount(self._owners, by_feature, len(self._choices))

        slope = np.concatenate([np.divide(by_shape, _NUDGE), by_weight]) * self._doubts
        slope -= (self._fit - self._usual) / self._doubts
        return np.asarray(self._fit + _LEARNING_RATE * self._doubts * 2 * np.tanh(slope / 2))

    def _embed(self, places: Array) -> Array:
        """Return a range's offset from its middle or a column per choice, and then their bends."""
        owners = self._owners[: self._inner]
        shares = inside(places)[:, owners]
        choices = self._choices[owners]
        chosen = np.floor(shares * choices) == np.arange(len(owners)) - owners.searchsorted(owners)
        apart = (chosen - 1 / np.maximum(choices, 1)) * _CHOICE_GAP / np.sqrt(2)
        flat = np.where(choices, apart, shares - 0.5)
        bends = np.where(choices, 0, _BEND * (flat**2 - 1 / 12))
        # An inactive parameter is NaN, and has no effect.
        parts = [np.where(np.isnan(shares), 0, part) for part in (flat, bends)]
        if len(self._owners) > self._inner:
            # What lies outside the space gets columns of its own, with a slope for each side.
            # A parabola that had to reach there would be bent out of shape inside.
            beyond = np.nan_to_num(places - inside(places))
            away = np.where(places == UNKNOWN, _UNKNOWN_GAP, np.arcsinh(beyond))
            parts = [parts[0], away, parts[1], np.abs(away)]
        scale = np.exp(self._fit[len(_SHAPE) :] / 2)[self._owners]
        return np.asarray(np.hstack(parts) * np.tile(scale, 2))

    def _likeness(self, features: Array, points: Indices) -> Array:
        """Return, for each of the three parts, how alike these are to the observed rows."""
        width = len(self._owners)
        distances = _distances(features[:, :width], self._features[:, :width])
        nearby = (1 + distances) * np.exp(-distances)  # Matérn 3/2
        same = points[:, None] == self._observed.points
        return np.stack([nearby, features @ self._features.T, same])

    def _bowl(self, places: Array) -> Array:
        rises = np.nansum(12 * (inside(places)[:, self._choices == 0] - 0.5) ** 2 - 1, axis=1)
        return np.asarray(_BOWL * rises / np.sqrt(max(len(self._choices), 1)))


def inside(places: Array) -> Array:
    """Return the nearest places in the space. An unknown value becomes NaN."""
    return np.where(places == UNKNOWN, np.nan, places.clip(0, 1))


def agreement(times: Array, fit: Array | None) -> Array:
    """Return the correlation between a typical point's scores at each two times."""
    usual = np.log([value for value, _ in _SHAPE.values()])
    nearby, parabola, own = _by_time(usual if fit is None else fit[: len(_SHAPE)], times)
    total = nearby + parabola / 2 + own
    return np.asarray(total / total[0, 0])


def _by_time(shape: Array, times: Array) -> Array:
    """Return, for each of the three parts, its covariance between each two times."""
    shared_drift, own_drift, own_size, noise, nearby_size, parabola_size, power = np.exp(shape)
    lags = np.abs(times[:, None] ** power - times**power)
    shared, own = (np.exp(-((drift * lags) ** _SMOOTHNESS)) for drift in (shared_drift, own_drift))
    noises = noise * np.eye(len(times))
    return np.array([nearby_size * shared, parabola_size * shared, own_size * own + noises])


def _distances(these: Array, those: Array) -> Array:
    squares = (these**2).sum(1)[:, None] + (those**2).sum(1) - 2 * these @ those.T
    return np.asarray(np.sqrt(3 * np.maximum(squares, 0)))
