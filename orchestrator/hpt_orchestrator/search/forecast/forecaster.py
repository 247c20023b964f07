"""The model as a scheduler uses it, and as a sampler of the Optuna study."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import from_unit, placed
from hpt_orchestrator.search.forecast import candidates
from hpt_orchestrator.search.forecast.allowance import Course
from hpt_orchestrator.search.forecast.evidence import LAST, Evidence
from hpt_orchestrator.search.forecast.outlook import Outlook
from hpt_orchestrator.search.forecast.process import Array
from hpt_orchestrator.search.samplers import kind_of

_FIT = "forecast_fit"
_OPENING = 7
_AT_RANDOM = 0.02


class Forecaster:
    """Only the thread that suggests may call it, but any may add to its `evidence`."""

    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        self.evidence = Evidence(study)
        self._space = study.space
        self._seed = seed % 2**63
        self._draws = kind_of(study.sampler).forecasts
        self._fit = np.array(state[_FIT]) if _FIT in state else None
        self._ground = candidates.Grounding(study.space)
        self._planned = study.planned_points
        size = min(_OPENING, self._planned)
        self._opening = candidates.spread(size, self.evidence.choices, self._seed)
        self._next: tuple[int, Outlook, Iterator[Array]] | None = None
        """The next point's number, the outlook that chose for it, and its places, best first."""

    @property
    def is_opening(self) -> bool:
        """Whether the next point is one of the first, which are spread out and not predicted."""
        return self.evidence.count < len(self._opening)

    def state(self) -> dict[str, Any]:
        return {} if self._fit is None else {_FIT: self._fit.tolist()}

    def look(self, course: Course, paused: Set[int]) -> tuple[Outlook, float]:
        """Return the outlook and the worth of a new point, and get ready to draw that point."""
        table = self.evidence.table([*course.gates, LAST])
        count = table.version[0]
        # The seed comes from what is stored, so a restart changes no choice.
        random = np.random.default_rng([self._seed, *table.version])
        outlook = Outlook(table, course, paused, self._fit, random)

        drawn = candidates.around(outlook.leaders, table.choices, random)
        places, grounded = self._ground(drawn)
        is_new = [not self.evidence.has(place) for place in grounded]
        places = places[is_new]
        judged = grounded[is_new] if len(places) else drawn
        order, worth = outlook.new_points(judged, count / self._planned)
        ranked = [*places[order]] if len(places) else []
        if self.is_opening:
            ranked.insert(0, self._opening[count])
        elif random.random() < _AT_RANDOM:
            ranked.insert(0, drawn[-1])
        self._next = count, outlook, iter(ranked)
        # Another sampler's point is not the model's best.
        return outlook, float(worth[0] if self._draws else np.median(worth))

    def place(self, point: int, params: Params) -> None:
        self.evidence.place(point, placed(self._space, params))
        if self._next and self._next[0] == point:
            self._fit = self._next[1].process.refit()
        self._next = None

    def sampler(self, point: int, study_seed: int, draw_seed: int) -> BaseSampler | None:
        if not self._draws:
            return None
        if self._next is None:
            self.look(Course(), frozenset())
        assert self._next is not None
        place = next(self._next[2], None)
        return None if place is None else PlaceSampler(self.evidence.shapes, place)


class PlaceSampler(BaseSampler):
    """One draw of every parameter."""

    def __init__(self, shapes: Mapping[str, BaseDistribution], place: Array) -> None:
        self._shares = dict(zip(shapes, place.tolist(), strict=True))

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
        return from_unit(param_distribution, self._shares[param_name])
