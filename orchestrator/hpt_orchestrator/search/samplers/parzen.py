"""Our own Parzen estimator (TPE), for studies in which most trials are cut short.

Optuna's counts its best trials about equally. When few have learnt anything yet, most of those are
no better than the rest. This one weighs each by how far it is ahead, as expected improvement does
(Song et al., 2022, "A General Recipe for Likelihood-free Bayesian Optimization"), and counts every
trial with its latest value, whether it ended, is paused or still runs.
"""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from numpy.typing import NDArray
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import distributions_of, from_unit, to_unit

Array = NDArray[np.float64]

_LEAST_STARTUP = 8
_MOST_STARTUP = 20
_EXPLORING = 0.1
_GOOD_SHARE = 0.25
_MOST_GOOD = 25
_MOST_RIVALS = 300
_CANDIDATES = 8
_BANDWIDTH = 0.7


class Evidence:
    """A row for each point: where it is in the unit cube, and its latest losses."""

    def __init__(self, study: Study) -> None:
        self._objectives = study.objectives
        self._lock = threading.Lock()
        self.shapes = distributions_of(study.space)
        self.choices = np.array(
            [
                len(shape.choices) if isinstance(shape, CategoricalDistribution) else 0
                for shape in self.shapes.values()
            ]
        )
        """How many choices each parameter has, or 0 for a range."""
        self.startup = min(max(study.planned_points // 4, _LEAST_STARTUP), _MOST_STARTUP)
        # NaN stands for an inactive parameter, and for no loss.
        self._rows = np.full((64, len(self.shapes) + len(study.objectives)), np.nan)

    def place(self, point: int, params: Mapping[str, float]) -> None:
        with self._lock:
            if point >= len(self._rows):
                self._rows = np.pad(self._rows, ((0, point), (0, 0)), constant_values=np.nan)
            for column, (name, shape) in enumerate(self.shapes.items()):
                if name in params:
                    self._rows[point, column] = to_unit(shape, params[name])

    def score(self, point: int, values: Sequence[float]) -> None:
        known = sum(map(math.isfinite, values)) == len(self._objectives)
        with self._lock:
            row = self._rows[point, len(self.shapes) :]
            row[:] = losses(self._objectives, values) if known else np.nan

    def sampler(self, point: int, study_seed: int, draw_seed: int) -> BaseSampler:
        return ParzenSampler(self, point, study_seed, draw_seed)

    def before(self, point: int) -> tuple[Array, Array]:
        """Return the unit-cube coordinates and the losses of the earlier points."""
        with self._lock:
            rows = self._rows[:point].copy()
        return rows[:, : len(self.shapes)], rows[:, len(self.shapes) :]


class ParzenSampler(BaseSampler):
    """One draw of every parameter."""

    def __init__(self, evidence: Evidence, point: int, study_seed: int, draw_seed: int) -> None:
        random = np.random.default_rng(draw_seed)
        places, found = evidence.before(point)
        scored = np.flatnonzero(~np.isnan(found[:, 0]))
        if len(scored) < evidence.startup or random.random() < _EXPLORING:
            place = _spread(evidence, point, study_seed, random)
        else:
            good, weights = _best(_one_loss(found[scored], random))
            place = _promising(places, scored[good], weights, evidence.choices, random)
        shapes = zip(evidence.shapes.items(), place.tolist(), strict=True)
        self._params = {name: from_unit(shape, share) for (name, shape), share in shapes}

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._params[param_name]


def _spread(evidence: Evidence, point: int, seed: int, random: np.random.Generator) -> Array:
    """Return a point of a Latin hypercube, which covers each parameter evenly in few points."""
    size, width = evidence.startup, len(evidence.choices)
    cube, row = divmod(point, size)
    cells = np.random.default_rng([seed, cube]).random((size, width)).argsort(0)[row]
    even = (cells + random.random(width)) / size
    # People put a range around what they expect to work, so its middle is tried a little more.
    peaked = np.where(even < 0.5, np.sqrt(even / 2), 1 - np.sqrt((1 - even) / 2))
    return np.asarray(np.where(evidence.choices, even, (even + peaked) / 2))


def _one_loss(found: Array, random: np.random.Generator) -> Array:
    """Each draw aims at another part of the Pareto front, as in ParEGO (Knowles, 2006)."""
    if found.shape[1] == 1:
        return found[:, 0]
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in found.T])
    weighed = ranks * random.dirichlet(np.ones(len(ranks)))[:, None]
    return np.asarray(weighed.max(0) + 0.05 * weighed.sum(0))


def _best(found: Array) -> tuple[NDArray[np.intp], Array]:
    """Return the best few, and weights that add up to 1."""
    count = min(max(math.ceil(_GOOD_SHARE * len(found)), 2), _MOST_GOOD)
    order = np.argsort(found, kind="stable")[: count + 1]
    scaled = found[order] / (np.abs(found[order]).max() or 1)
    leads = scaled[-1] - scaled[:-1] + 1e-12
    return order[:-1], leads / leads.sum()


def _promising(
    places: Array,
    good: NDArray[np.intp],
    weights: Array,
    choices: NDArray[np.int_],
    random: np.random.Generator,
) -> Array:
    """Draw near the good points, and return the draw where they most outnumber the others."""
    # The prior counts as one more good point, spread evenly. So the fewer points carry the weight,
    # the wider the search around them.
    worth = 1 / (weights @ weights)
    centers = places[good]
    mass = worth * weights[:, None] * ~np.isnan(centers)
    mean = np.nansum(mass * centers, 0) / np.maximum(mass.sum(0), 1e-300)
    variance = (np.nansum(mass * (centers - mean) ** 2, 0) + 1 / 12) / (mass.sum(0) + 1)
    widths = _BANDWIDTH * np.sqrt(variance)
    rerolled = np.maximum(1 / (mass.sum(0) + 1), 0.2)

    parents = centers[random.choice(len(good), _CANDIDATES, p=weights)]
    moved = 1 - np.abs(1 - (parents + widths * random.standard_normal(parents.shape)) % 2)
    anew = np.isnan(parents) | ((choices > 0) & (random.random(parents.shape) < rerolled))
    drawn = np.where(anew, random.random(parents.shape), np.where(choices, parents, moved))

    def density(around: Array) -> Array:
        """Return the kernel density by draw and by point, as a multiple of the prior's."""
        near = np.exp(-0.5 * ((drawn[:, None] - around) / widths) ** 2) / (widths * 2.5066)
        same = np.floor(drawn * choices)[:, None] == np.floor(around * choices)
        each = np.where(choices, rerolled + (1 - rerolled) * choices * same, near)
        return np.asarray(np.where(np.isnan(around), 1, each).prod(2))

    # Points with no value yet count among the others, which keeps parallel trials apart.
    others = np.delete(places, good, 0)[-_MOST_RIVALS:]
    for_it = worth * density(centers) @ weights + 1
    against = worth * density(others).mean(1) + 1
    return np.asarray(drawn[(for_it / against).argmax()])
