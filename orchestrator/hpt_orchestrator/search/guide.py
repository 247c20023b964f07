"""Lets Optuna's samplers use results that are not their own trials: priors, and earlier points.

Such results may lack a parameter or be on another scale, so a sampler is never shown them. Instead,
a share of the points is drawn near the best of them. Only ranks within a source count. The share
falls as the study gets results, and at once if those disagree with the source.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial
from optuna.trial import TrialState as OptunaState

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import distributions_of, from_unit, nearest, to_unit
from hpt_orchestrator.search.forecast.process import Array

_HALVED_AT = 12
"""After this many results of the study's own, half as many points are guided."""
_LARGEST_SHARE = 0.9
_NEIGHBOURS = 3
_LEADERS, _OTHERS = 20, 180
_MOST_COMPARED = 200
_UNKNOWN_DISTANCE = 0.2
_SPREAD = 0.1
_CHOSEN_ANEW = 0.25


class Row(NamedTuple):
    values: Mapping[str, float]
    """In Optuna's internal representation. Some may be missing."""
    losses: Sequence[float]
    trained: float
    """A row that was trained further is the better one, whatever its losses."""


def _ranks(rows: Sequence[Row]) -> Array:
    """Return each row's rank, from 0 for the best to 1. Equal rows share one."""
    losses = np.array([row.losses for row in rows])
    if losses.shape[1] == 1:
        beaten = np.searchsorted(np.sort(losses[:, 0]), losses[:, 0])
    else:
        beaten = np.array([((losses <= r).all(1) & (losses < r).any(1)).sum() for r in losses])
    keys = np.column_stack([[-row.trained for row in rows], beaten])
    _, group, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    ranks: Array = (sizes.cumsum() - sizes / 2)[group.ravel()] / len(rows)
    return ranks


def _evidence(predicted: Array, found: Array) -> float:
    """Return their correlation, in standard errors."""
    if len(found) < 3 or np.ptp(predicted) < 1e-9 or np.ptp(found) < 1e-9:
        return 0.0
    return float(np.corrcoef(predicted, found)[0, 1]) * math.sqrt(len(found) - 1)


class Source:
    """Rows whose scores compare with one another."""

    def __init__(self, rows: Sequence[Row], shapes: Mapping[str, BaseDistribution]) -> None:
        self._shapes = shapes
        self._is_choice = np.array(
            [isinstance(s, CategoricalDistribution) for s in shapes.values()]
        )
        ranks = _ranks(rows)
        order = np.argsort(ranks, kind="stable")
        # So that a draw costs the same however many rows there are.
        rest = order[_LEADERS:]
        kept = [*order[:_LEADERS], *rest[:: math.ceil(len(rest) / _OTHERS) or 1]]
        self.rows, self._ranks = [rows[at] for at in kept], ranks[kept]
        """The best first."""
        self._places = self._places_of(self.rows)
        self._best = self._places[: min(math.ceil(len(rows) / 10), _LEADERS)]

    def trust(self, own: Sequence[Row]) -> float:
        """Return a number from 0 to 1, by how well it predicts itself and the study's results."""
        odds = self._odds
        if own:
            odds += 2 * min(_evidence(self._predict(self._places_of(own)), _ranks(own)), 2)
        return 1 / (1 + math.exp(-odds))

    def centre(self, trust: float) -> dict[str, float]:
        """Return where its best rows lie, nearer the middle of the space the less it is trusted."""
        return self._values_at(0.5 + np.nan_to_num(self._best - 0.5).mean(0) * trust)

    def draw(self, luck: np.random.Generator) -> dict[str, float]:
        """Return values near one of its best rows, for the parameters that this row has."""
        start = self._best[int(len(self._best) * luck.random() ** 2)]
        # Reflected, so that an edge of the range gets no more than its share.
        moved = 1 - abs(1 - abs(start + luck.normal(0, _SPREAD, len(start))) % 2)
        is_anew = luck.random(len(start)) < _CHOSEN_ANEW
        chosen = np.where(is_anew, luck.random(len(start)), start)
        return self._values_at(np.where(self._is_choice, chosen, moved))

    def _values_at(self, place: Array) -> dict[str, float]:
        pairs = zip(self._shapes.items(), place.tolist(), strict=True)
        return {name: from_unit(shape, at) for (name, shape), at in pairs if not math.isnan(at)}

    @cached_property
    def _odds(self) -> float:
        if len(self.rows) < 10:
            return 1.0  # Too few to be checked against one another.
        agreement = _evidence(self._predict(self._places, of_itself=True), self._ranks)
        return min(max(1.3 * agreement - 2, -3), 2.5)

    def _places_of(self, rows: Sequence[Row]) -> Array:
        shapes = self._shapes.items()
        return np.array(
            [
                [to_unit(s, r.values[n]) if n in r.values else np.nan for n, s in shapes]
                for r in rows
            ]
        )

    def _predict(self, places: Array, of_itself: bool = False) -> Array:
        """Return the mean rank of each place's nearest rows."""
        gaps = places[:, None] - self._places[None]
        squares = np.where(self._is_choice, np.sign(gaps) ** 2 / 4, gaps**2)
        distances = np.nan_to_num(squares, nan=_UNKNOWN_DISTANCE).sum(2)
        if of_itself:
            np.fill_diagonal(distances, np.inf)
        # Rows that are equally near all count, or else the best of them would come first.
        last = min(_NEIGHBOURS, len(self.rows)) - 1
        near = distances <= np.partition(distances, last)[:, last, None]
        predicted: Array = near @ self._ranks / near.sum(1)
        return predicted


def prior_sources(study: Study) -> list[Source]:
    rows: dict[int, list[Row]] = defaultdict(list)
    for prior in study.priors or ():
        if values := nearest(study.space, prior.params):
            losses = ranking.losses(study.objectives, prior.values)
            rows[prior.source].append(Row(values, losses, prior.trained))
    return [Source(one, distributions_of(study.space)) for one in rows.values()]


class Guide:
    """All of it follows from the priors and from how points ended, so a restart changes nothing."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._shapes = distributions_of(study.space)
        self._values: list[dict[str, float]] = []
        self._earlier: tuple[list[Row], list[Source]] = [], []

    def place(self, params: Params) -> None:
        """Add the next point."""
        self._values.append(nearest(self._study.space, params))

    def draw(self, trials: Sequence[FrozenTrial], hidden: Set[int], seed: int) -> dict[str, float]:
        """Return the next point's values in Optuna's terms, or none if it is not to be guided.

        `hidden` are the points that the sampler cannot be shown.
        """
        luck = np.random.default_rng(seed)
        own = self._rows(trial for trial in trials if trial.number not in hidden)
        chance = luck.random() * (1 + (len(own) / _HALVED_AT) ** 2)
        if chance >= _LARGEST_SHARE:
            return {}
        sources = [*self._priors, *(self._earlier_points(trials, hidden) if hidden else [])]
        trust = [source.trust(own[-_MOST_COMPARED:]) for source in sources]
        if chance >= max(trust, default=0):
            return {}
        return sources[luck.choice(len(sources), p=np.divide(trust, sum(trust)))].draw(luck)

    def centre(self, trials: Sequence[FrozenTrial]) -> dict[str, float]:
        """Return where a local search should start, in Optuna's terms, if anything says."""
        sources = self._earlier_points(trials, set()) or self._priors
        own = self._rows(trials[self._study.lineage.earlier_points :][:_MOST_COMPARED])
        trust = [source.trust(own) for source in sources]
        return sources[trust.index(max(trust))].centre(max(trust)) if sources else {}

    @cached_property
    def _priors(self) -> list[Source]:
        return prior_sources(self._study)

    def _earlier_points(self, trials: Sequence[FrozenTrial], hidden: Set[int]) -> list[Source]:
        last = self._study.lineage.earlier_points
        rows = self._rows(t for t in trials if t.number < last or t.number in hidden)
        # A lone point, such as a listed one outside the range, is neither good nor bad.
        if rows != self._earlier[0]:
            self._earlier = rows, [Source(rows, self._shapes)] if len(rows) > 1 else []
        return self._earlier[1]

    def _rows(self, trials: Iterable[FrozenTrial]) -> list[Row]:
        rows, worst = [], (math.inf,) * len(self._study.objectives)
        for trial in trials:
            values = self._values[trial.number] if trial.number < len(self._values) else {}
            if not values or trial.state not in (OptunaState.COMPLETE, OptunaState.PRUNED):
                continue
            step, curve = trial.last_step, trial.intermediate_values
            scores = trial.values or ([] if step is None else [curve[step]])
            losses = ranking.losses(self._study.objectives, scores) or worst
            trained = math.inf if trial.state is OptunaState.COMPLETE else step or 0
            rows.append(Row(values, losses, -1 if losses == worst else min(trained, 2**62)))
        return rows
