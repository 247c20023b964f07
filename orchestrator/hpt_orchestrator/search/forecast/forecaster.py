"""The model as a scheduler uses it, and as a sampler of the Optuna study."""

import functools
import zlib
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import from_unit
from hpt_orchestrator.search.forecast import candidates, gaps
from hpt_orchestrator.search.forecast.allowance import Course
from hpt_orchestrator.search.forecast.evidence import LAST, Evidence
from hpt_orchestrator.search.forecast.guide import Guide
from hpt_orchestrator.search.forecast.outlook import Advice, Outlook
from hpt_orchestrator.search.forecast.process import Array
from hpt_orchestrator.search.samplers import kind_of

_FIT, _FIT_WITHOUT = "forecast_fit", "forecast_fit_without"
_OPENING = 7
_AT_RANDOM = 0.02
_CATCH_UP_STEPS = 8
_CHECK_EVERY = 3
_MOST_FOR_GAPS, _SHARE_FOR_GAPS = 12, 2 / 3


class Forecaster:
    """Only the thread that suggests may call it, but any may add to its `evidence`."""

    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        self.evidence = Evidence(study)
        self._study = study
        self._seed = seed % 2**63
        self._draws = kind_of(study.sampler).forecasts
        self._fit = np.array(state[_FIT]) if _FIT in state else None
        self._fit_without: int = state.get(_FIT_WITHOUT, 0)
        """A checksum of the points that were excluded while the fit was learnt."""
        self._ground = candidates.Grounding(study.space)
        self._planned, self._earlier = study.planned_points, study.lineage.earlier_points
        self._next: tuple[int, Outlook, Iterator[Array]] | None = None
        """The next point's number, the outlook that chose for it, and its places, best first."""

    @property
    def is_opening(self) -> bool:
        """Whether the next point is one of the first, which are spread out and not predicted."""
        return self._kept < self._opening_size

    def state(self) -> dict[str, Any]:
        if self._fit is None:
            return {}
        without = {_FIT_WITHOUT: self._fit_without} if self._fit_without else {}
        return {_FIT: self._fit.tolist()} | without

    def look(self, course: Course, paused: Set[int]) -> tuple[Outlook, float]:
        """Return the outlook and the worth of a new point, and get ready to draw that point."""
        table = self.evidence.table([*course.gates, LAST])
        count = table.version[0]
        # The seed comes from what is stored, so a restart changes no choice.
        random = np.random.default_rng([self._seed, *table.version])
        fit = self._fit if self._fit_without == self._without else None
        # A revision or an exclusion has dropped the fit, but left much to learn it from.
        is_behind = fit is None and bool(self._earlier or self._without or self._fit_without)
        outlook = Outlook(table, course, paused, fit, random, _CATCH_UP_STEPS * is_behind)

        drawn = candidates.around(outlook.leaders, table.choices, random)
        places, grounded = self._untried(drawn)
        order, worth = outlook.new_points(grounded if len(places) else drawn, self._used)
        ranked = [*places[order]] if len(places) else []
        if self.is_opening:
            first = [self._opening()[self._kept]]
        else:
            first = [drawn[-1]] if random.random() < _AT_RANDOM else []
        self._next = count, outlook, self._offers(outlook, first, ranked, random)
        # Another sampler's point is not the model's best.
        return outlook, float(worth[0] if self._draws else np.median(worth))

    def place(self, point: int, params: Params) -> None:
        self.evidence.place(point, params)
        if self._next and self._next[0] == point:
            self._fit, self._fit_without = self._next[1].process.refit(), self._without
        self._next = None

    def sampler(self, point: int, study_seed: int, draw_seed: int) -> BaseSampler | None:
        if not self._draws:
            return None
        if self._next is None:
            self.look(Course(), frozenset())
        assert self._next is not None
        place = next(self._next[2], None)
        return None if place is None else PlaceSampler(self.evidence.places.shapes, place)

    def _offers(
        self, outlook: Outlook, first: list[Array], ranked: list[Array], random: np.random.Generator
    ) -> Iterator[Array]:
        """Yield places for the next point. `first` and `ranked` are the study's own choices.

        It works only when asked, so a slot that resumes a trial pays for none of this.
        """
        advice, leaders = None, outlook.leaders
        if self._study.priors:
            advice = outlook.advice(self._guide)
            if random.random() < advice.strength:
                leaders = np.concatenate([leaders, advice.leaders])
            # Some of the opening lies elsewhere, or nothing could show that the advice is wrong.
            may_guide = self.is_opening and self._kept % _CHECK_EVERY != _CHECK_EVERY - 1
            is_guided = may_guide and random.random() < advice.strength
            first = [] if is_guided else [place for place in first if not self._is_a_prior(place)]
        for gap in self._gaps(random):
            drawn = candidates.around(leaders, self.evidence.choices, random)
            gap.move_into(drawn, random)
            places, grounded = self._untried(drawn)
            if (is_there := gap.holds(grounded)).any():
                yield self._ranked(outlook, advice, places[is_there], grounded[is_there])[0]
                break
        yield from first
        if advice:
            drawn = candidates.around(leaders, self.evidence.choices, random)
            ranked = self._ranked(outlook, advice, *self._untried(drawn))
        yield from ranked

    def _ranked(
        self, outlook: Outlook, advice: Advice | None, places: Array, grounded: Array
    ) -> list[Array]:
        if advice is None:
            return [*places[outlook.new_points(grounded, self._used)[0]]]
        order = outlook.guided(grounded, self._used, advice)
        # A row of the warm start is trained again only if nothing else is to be had.
        return [places[n] for n in sorted(order, key=lambda n: advice.guide.has(grounded[n]))]

    def _untried(self, drawn: Array) -> tuple[Array, Array]:
        """Return the places that are allowed and new, and where each would be tried."""
        places, grounded = self._ground(drawn)
        is_new = np.array([not self.evidence.has(place) for place in grounded], bool)
        return places[is_new], grounded[is_new]

    def _is_a_prior(self, place: Array) -> bool:
        return any(map(self._guide.has, self._ground(place[None])[1]))

    def _gaps(self, random: np.random.Generator) -> list[gaps.Gap]:
        """Return what a revision opened and is still untried, while there are points to spare."""
        since, left = self.evidence.count - self._earlier, self._planned - self._earlier
        if not self._earlier or since >= min(_MOST_FOR_GAPS, _SHARE_FOR_GAPS * left):
            return []
        return gaps.untried(*self.evidence.around_revision(), self.evidence.choices, random)

    def _opening(self) -> Array:
        # Excluded points are not run again, so those that take their turns must lie elsewhere.
        seed = self._seed + len(self.evidence.excluded)
        return candidates.spread(self._opening_size, self.evidence.choices, seed)

    @functools.cached_property
    def _guide(self) -> Guide:
        return Guide(self._study, self.evidence.places, self._seed)

    @property
    def _opening_size(self) -> int:
        return min(_OPENING, self._planned - len(self.evidence.excluded))

    @property
    def _kept(self) -> int:
        return self.evidence.count - len(self.evidence.excluded)

    @property
    def _without(self) -> int:
        return zlib.crc32(np.array(self.evidence.excluded, "<i8").tobytes())

    @property
    def _used(self) -> float:
        """The share of its points that the study has drawn, of those left since it began anew."""
        begun = max(self._earlier, len(self.evidence.excluded))
        return max(self.evidence.count - begun, 0) / max(self._planned - begun, 1)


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
