"""Functions of the parameters that could have given a study's scores.

They are drawn from a Gaussian process that has a part for each parameter and for each set of them.
The sizes of the parts and of the noise are drawn too, by Metropolis sampling, so thin evidence
gives functions that differ widely. A parameter's values are sorted into a few levels, which makes
its kernel a small table.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.space import Choices, Params, Range
from hpt_orchestrator.search.forecast.process import Array, Indices

_MOST_ORDERED_LEVELS, _MOST_LEVELS = 32, 256
_LENGTH_SCALE = 0.4
# What is drawn, as logarithms: each with its usual value, and how far a study may move it.
_SIZE, _SIZE_DOUBT, _ALL_SIZES = 0.05, 2.0, 0.4
_INTERPLAY = 1.5, 1.0
_NOISE = 0.05, 2.5
_DRIFT = 1.0, 0.7
"""How much the parameters' effects change over the training that a pruned point did not get."""
_JITTER = 1e-4
_STRIDE = 1.5
_FEWEST_SWEEPS, _MOST_SWEEPS = 21, 60
_WORK = 15e6
"""In entries of covariance matrices. It cuts down the sweeps for many points and parameters."""
_PROBES = 128
_TERMS = 16


@dataclass(frozen=True)
class Axis:
    levels: Indices
    """Each point's. The last two are for a parameter that is inactive, and for an unknown value."""
    features: Array
    """A row for each level. Over the levels that the space holds, each column's mean is 0."""

    @functools.cached_property
    def kernel(self) -> Array:
        return self.features @ self.features.T

    def distances(self, point: int) -> Array:
        """Return the squared distance of each point from this one."""
        squares = ((self.features - self.features[self.levels[point]]) ** 2).sum(1)
        return np.asarray(squares[self.levels])


def axis(name: str, domain: Range | Choices, points: Sequence[Params], lack: list[bool]) -> Axis:
    """`lack` says of each point whether the parameter had an effect there, but no known value."""
    is_ordered = isinstance(domain, Range) or all(map(dimensions.is_number, domain.values))
    size = _MOST_ORDERED_LEVELS if is_ordered else _MOST_LEVELS
    if domain.size and not (isinstance(domain, Range) and domain.log):
        size = min(domain.size, size)
    places = np.linspace(0, math.sqrt(3) / _LENGTH_SCALE, size)
    gaps = np.abs(places[:, None] - places)
    alike = (1 + gaps) * np.exp(-gaps) if is_ordered else np.eye(size)  # Matérn 3/2
    root = np.linalg.cholesky(alike + _JITTER * np.eye(size))
    root -= root.mean(0)
    features = np.zeros((size + 2, size + 1))
    features[:size, :size], features[-1, -1] = root / math.sqrt((root**2).sum() / size), 1

    def level(params: Params, lacks: bool) -> int:
        if name not in params:
            return size + lacks
        place = dimensions.position(domain, params[name])
        return size + 1 if place is None else round(place * (size - 1))

    return Axis(np.array([*map(level, points, lack)]), features)


class Surfaces:
    """A `fit` holds the logarithms of each axis's size, the interplay, the noise and the drift."""

    def __init__(self, axes: Sequence[Axis], scores: Array, untrained: Array) -> None:
        """The scores have a mean of 0 and a deviation of 1."""
        self._axes, self._scores = axes, scores
        self._random = np.random.default_rng(0)
        self._kernels = [one.kernel[np.ix_(one.levels, one.levels)] for one in axes]
        self._untrained = np.outer(untrained, untrained)
        sizes = [(min(_SIZE, _ALL_SIZES / len(axes)), _SIZE_DOUBT)] * len(axes)
        usual, self._doubts = np.array([*sizes, _INTERPLAY, _NOISE, _DRIFT]).T
        self._fit = self._usual = np.log(usual)
        self._joint = self._product(self._fit)
        self._likelihood = self._likelihood_of(self._fit, self._joint)

    def draw(self) -> tuple[Array, float]:
        """Return the axes' worths, a row for each function, and the evidence that there is one.

        That is the mean logarithm of how much likelier the scores are under a fit than as noise.
        """
        count = len(self._scores)
        sweeps = int(np.clip(_WORK / count**2 / len(self._fit), _FEWEST_SWEEPS, _MOST_SWEEPS))
        rivals, worths, likelihoods = sorted(self._rivals()), [], []
        for sweep in range(sweeps):
            for at in range(len(self._fit)):
                self._try({at: self._random.normal(self._fit[at], _STRIDE)})
            for one, other in rivals:
                self._try({one: self._fit[other], other: self._fit[one]})
            if sweep >= sweeps // 3:
                worths.append(self._worths())
                likelihoods.append(self._likelihood)
        return np.array(worths), float(np.mean(likelihoods)) - self._as_noise()

    def _rivals(self) -> set[tuple[int, int]]:
        """Pair each axis with the one that varied most like it.

        Either might explain the same effect, and only a swap of their sizes gets from one to the
        other.
        """
        flat = np.array([(k - k.mean(0) - k.mean(1)[:, None]).ravel() for k in self._kernels])
        flat -= flat.mean(1, keepdims=True)
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + _JITTER
        alike = flat @ flat.T - 2 * np.eye(len(flat))
        return {(min(pair), max(pair)) for pair in enumerate(alike.argmax(1).tolist())}

    def _try(self, changes: dict[int, float]) -> None:
        fit, joint = self._fit.copy(), self._joint
        fit[[*changes]] = [*changes.values()]
        for at in changes:
            if at < len(self._axes):
                old, new = (1 + _sizes(one)[at] * self._kernels[at] for one in (self._fit, fit))
                joint = joint * new / old
            elif at == len(self._axes):
                joint = self._product(fit)
        likelihood = self._likelihood_of(fit, joint)
        before, after = ((one - self._usual) / self._doubts for one in (self._fit, fit))
        gain = likelihood - self._likelihood + (before @ before - after @ after) / 2
        if gain > -self._random.exponential():
            self._fit, self._joint, self._likelihood = fit, joint, likelihood

    def _as_noise(self) -> float:
        """Return the likelihood if no parameter matters. Pruned points may still stand apart."""
        spreads = (1 + more * self._untrained.diagonal() for more in (0, 1, 3, 10, 30, 100))
        sized = (spread * np.mean(self._scores**2 / spread) for spread in spreads)
        return max(_log_density(np.diag(s) + 1 + self._untrained, self._scores) for s in sized)

    def _product(self, fit: Array) -> Array:
        pairs = zip(_sizes(fit), self._kernels, strict=True)
        return np.asarray(math.prod(1 + size * kernel for size, kernel in pairs))

    def _covariances(self, fit: Array, joint: Array) -> tuple[Array, Array]:
        """Return that of the function at the points, and that of the scores' errors."""
        interplay, noise, drift = np.exp(fit[-3:])
        effects = (joint - 1) / interplay
        errors = effects * self._untrained * drift
        errors.flat[:: len(errors) + 1] += noise + _JITTER
        return effects + 1, errors

    def _likelihood_of(self, fit: Array, joint: Array) -> float:
        function, errors = self._covariances(fit, joint)
        return _log_density(function + errors, self._scores)

    def _worths(self) -> list[float]:
        """Draw a function from the prior, correct it by the scores (Matheron's rule), and probe it.

        Both parts are sums of products with a factor per axis, so one table per axis holds them.
        """
        random, interplay = self._random, math.exp(self._fit[-3])
        scale = 1 / math.sqrt(_TERMS * interplay)
        tables, terms = [], np.ones((len(self._scores), _TERMS))
        for size, one in zip(_sizes(self._fit), self._axes, strict=True):
            # Products of these have the kernel's covariance, and their sum is nearly normal.
            shapes = one.features @ random.normal(size=(one.features.shape[1], _TERMS))
            factors = random.choice([-1, 1], _TERMS) + math.sqrt(size) * shapes
            terms *= factors[one.levels]
            tables.append(np.hstack([1 + size * one.kernel[:, one.levels], factors])[:-2])
        function, errors = self._covariances(self._fit, self._joint)
        drawn = scale * terms.sum(1) + np.linalg.cholesky(errors) @ random.normal(size=len(terms))
        corrections = np.linalg.solve(function + errors, self._scores - drawn + drawn.mean())
        weights = np.concatenate([corrections / interplay, np.full(_TERMS, scale)])

        probes = [table[random.integers(len(table), size=_PROBES)] for table in tables]
        whole = math.prod(probes) * weights
        along = ((whole / own) @ table.T for own, table in zip(probes, tables, strict=True))
        return [math.sqrt(values.var(1).mean()) for values in along]


def _sizes(fit: Array) -> Array:
    return np.asarray(np.exp(fit[:-3] + fit[-3]))


def _log_density(covariance: Array, scores: Array) -> float:
    """With the scores as a further row, one factorisation also solves for them."""
    bordered = np.full((len(scores) + 1,) * 2, 1e12)
    bordered[:-1, :-1], bordered[-1, :-1], bordered[:-1, -1] = covariance, scores, scores
    try:
        root = np.linalg.cholesky(bordered)
    except np.linalg.LinAlgError:
        return -math.inf  # Rounding breaks the matrix only for extreme sizes, which this refuses.
    return float(-np.log(root.diagonal()[:-1]).sum() - root[-1, :-1] @ root[-1, :-1] / 2)
