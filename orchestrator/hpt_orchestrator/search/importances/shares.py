"""Each parameter's share of what the parameters are worth, or nothing while that is in doubt."""

from collections.abc import Sequence

import numpy as np

from hpt_orchestrator.model import dimensions, extents
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.forecast.process import Array
from hpt_orchestrator.search.importances.outcomes import Read, outcomes
from hpt_orchestrator.search.importances.surfaces import Axis, Surfaces, axis

_FEWEST_POINTS = 8
_MOST_APART, _MOST_TRAINED = 150, 50
_SCALE_POINTS = 20
_CAP = 1.5
_RANKS_WEIGHT = 0.6
_LEAST_EVIDENCE = 4.0
_MOST_DISSENT = 0.15
_CLEAR_RATIO, _CLEAR_GAP = 1.5, 0.15


def importances(study: Study, trials: Sequence[Trial], read: Read) -> dict[str, float]:
    searched = dimensions.searched(study.space)
    found = outcomes(study, trials, read) if searched and study.objectives else []
    if len(found) < _FEWEST_POINTS:
        return {}
    points = [one.trial.params for one in found]
    lacking = [study.space.lacks(params) for params in points]
    # What a revision took away is modelled too, or its effect would be put down to the others.
    axes = {
        name: axis(name, domain, points, [name in names for names in lacking])
        for name, domain in extents.spanned(study.space, points).items()
    }
    untrained = np.array([one.untrained for one in found])
    chosen = _chosen([*axes.values()], untrained)
    scores = _scores(np.array([one.loss for one in found])[chosen])
    if scores is None:
        return {}
    modelled = [Axis(one.levels[chosen], one.features) for one in axes.values()]
    worths, evidence = Surfaces(modelled, scores, untrained[chosen]).draw()
    worths = worths[:, [[*axes].index(name) for name in searched]]
    usual = np.median(worths, axis=0)
    if not evidence > _LEAST_EVIDENCE or _dissent(worths, usual) > _MOST_DISSENT:
        return {}
    return dict(zip(searched, (usual / usual.sum()).tolist(), strict=True))


def _chosen(axes: Sequence[Axis], untrained: Array) -> list[int]:
    """Return the points to model: each the furthest from those before it, then the best trained."""
    nearest, order = np.full(len(untrained), np.inf), [0]
    while len(order) < min(len(untrained), _MOST_APART):
        nearest = np.minimum(nearest, sum(one.distances(order[-1]) for one in axes))
        nearest[order[-1]] = -np.inf
        order.append(int(nearest.argmax()))
    by_training = untrained.argsort(kind="stable")
    return [*order, *by_training[~np.isin(by_training, order)][:_MOST_TRAINED].tolist()]


def _scores(losses: Array) -> Array | None:
    """Return the losses capped and drawn towards their ranks, so that a few outliers do not decide.

    The first points lie far apart, and they alone set that scale. Ranks among all would magnify
    the small differences where the sampler has gathered.
    """
    is_finite = np.isfinite(losses)
    if not is_finite.any():
        return None
    halves = losses / 2  # A difference of two huge losses would overflow.
    gaps = halves - halves.min()
    usual = np.quantile(gaps[is_finite][:_SCALE_POINTS], 0.75)
    worst = min(gaps[is_finite].max() / _CAP, usual or np.inf) * _CAP or 1
    capped = np.minimum(gaps, worst) / worst
    if not capped.any():
        return None
    scale = np.sort(capped[:_SCALE_POINTS])
    knots = np.unique([0, *scale, 1])
    ranks = (scale.searchsorted(knots) + scale.searchsorted(knots, "right")) / 2 / len(scale)
    scores = (1 - _RANKS_WEIGHT) * capped + _RANKS_WEIGHT * np.interp(capped, knots, ranks)
    return np.asarray((scores - scores.mean()) / scores.std())


def _dissent(worths: Array, usual: Array) -> float:
    """Return the share of rows in which some pair is clearly in the reverse of its usual order."""
    own, other, largest = worths[:, :, None], worths[:, None], worths.max(1)[:, None, None]
    is_clearly_more = (own > _CLEAR_RATIO * other) & (own - other > _CLEAR_GAP * largest)
    return float((is_clearly_more & (usual[:, None] < usual)).any((1, 2)).mean())
