"""What a warm start's rows say about where new points should go.

Each source gets a model of its own, of its rows' ranks, so its scale and its data set do not
matter. The study's model is never shown a row: it only weighs these forecasts against the study's
own results, when a point is drawn.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hpt_orchestrator.model.priors import Prior
from hpt_orchestrator.model.ranking import losses
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.forecast.places import Places
from hpt_orchestrator.search.forecast.process import Array, Observed, Process
from hpt_orchestrator.search.forecast.scores import normal, rank_shares

_MOST_ROWS, _LEAST_ROWS, _ROWS_IN_ALL = 192, 24, 576
"""How many of a source's rows are modelled. All of them are ranked."""
_BEST_SHARE = 1 / 3
_FITTING_STEPS = 12
_PARTIAL_DOUBT = 0.5
_LEADERS = 3
_WHOLE = np.ones(1)


class Guide:
    def __init__(self, study: Study, places: Places, seed: int) -> None:
        rows: dict[int, list[Prior]] = defaultdict(list)
        for prior in study.priors or ():
            rows[prior.source].append(prior)
        most = min(max(_ROWS_IN_ALL // len(rows), _LEAST_ROWS), _MOST_ROWS)
        random = np.random.default_rng(seed)
        self._sources = [_Source(study, places, rows[n], most, random) for n in sorted(rows)]
        self._trained = set().union(*(source.trained for source in self._sources))
        self.trust = np.array([source.trust for source in self._sources])
        """By source, from 0 to 1: how well its scores follow its parameters at all."""

    def has(self, place: Array) -> bool:
        """Return whether a row was trained at this very place."""
        return place.tobytes() in self._trained

    def means(self, places: Array, aim: Array) -> Array:
        """Return each source's forecast of each place's score. `aim` weighs the objectives."""
        return np.array([source.means(places) @ aim for source in self._sources])

    def leaders(self, weights: Array, aim: Array) -> Array:
        """Return the places of the best rows, as the sources with these weights judge them."""
        rows = np.concatenate([source.best for source in self._sources])
        return rows[(weights @ self.means(rows, aim)).argsort(kind="stable")[:_LEADERS]]


class _Source:
    def __init__(
        self,
        study: Study,
        places: Places,
        rows: Sequence[Prior],
        most: int,
        random: np.random.Generator,
    ) -> None:
        at = np.array([places.of(row.params) for row in rows])
        trained = np.array([row.trained for row in rows])
        is_unlike = np.array([places.hides_a_difference(row.params) for row in rows])
        self.trained = {place.tobytes() for place in at[~is_unlike]}

        found = np.array([losses(study.objectives, row.values) for row in rows])
        scores = np.array([_scores(column, trained) for column in found.T])
        order = np.lexsort((random.random(len(rows)), scores.min(0)))
        best = round(_BEST_SHARE * most)
        shown = np.concatenate([order[:best], random.permutation(order[best:])[: most - best]])
        self.best = at[order[: _LEADERS * len(scores) * 2]]

        doubts = (_PARTIAL_DOUBT * (1 - trained.clip(0, 1)) + is_unlike)[shown]
        self._models = []
        for column in scores:
            observed = Observed(at[shown], shown, np.zeros_like(shown), column[shown], doubts)
            model = Process(places.choices, _WHOLE, observed, None)
            self._models.append(model.fitted(_FITTING_STEPS))
        self.trust = float(np.mean([_trust(model.evidence()) for model in self._models]))

    def means(self, places: Array) -> Array:
        new = np.full(len(places), -1)
        return np.array([model.last(places, new)[0] for model in self._models]).T


def _trust(evidence: float) -> float:
    return float(0.5 + np.tanh(evidence / 2) / 2)


def _scores(losses: Array, trained: Array) -> Array:
    """A row that was cut short ranks behind those that trained on, unless it had beaten them."""
    each = np.ones(len(losses))
    plain = rank_shares(losses, each)
    halvings = np.ceil(-np.log2(trained.clip(1e-9, 1)))
    staged = rank_shares(halvings + plain, each)
    return normal(rank_shares(np.minimum(plain, staged), each))
