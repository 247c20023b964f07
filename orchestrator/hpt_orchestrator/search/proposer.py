"""New points: the listed ones first, then the sampler's. None is proposed twice."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

from optuna.samplers import BaseSampler

from hpt_orchestrator.model.failures.regions import Region
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.space import MOST_WALKED, Parameter, Params, identity
from hpt_orchestrator.model.study import Sampler, Study
from hpt_orchestrator.search.crashes import Crashes
from hpt_orchestrator.search.distributions import point_of
from hpt_orchestrator.search.guide import Guide
from hpt_orchestrator.search.history import History
from hpt_orchestrator.search.object_search import ObjectSearch
from hpt_orchestrator.search.revision import retyped
from hpt_orchestrator.search.samplers import kind_of

_SAMPLER_DRAWS = 4
_RANDOM_DRAWS = 50
_DRAWS_UNDER_RULES = 30_000  # The reader accepts a `require` that 1 draw in 2,000 meets.


class Model(Protocol):
    """What a scheduler may put in place of the study's sampler."""

    def place(self, point: int, params: Params) -> None:
        """Record a point's values. After a revision some may be missing, or outside the space."""

    def sampler(self, point: int, study_seed: int, draw_seed: int) -> BaseSampler | None:
        """Return None to leave the draw to the study's sampler."""


class Proposer:
    """Each draw has a seed of its own, made from the study's seed and the point's number: a restart
    neither repeats earlier draws nor changes later ones. Samplers are driven through their own
    interface, not through Trial.suggest, so that a repeated point can be drawn again.
    """

    def __init__(
        self, study: Study, seed: int, state: Mapping[str, Any], model: Model | None = None
    ) -> None:
        self._study = study
        self._space = study.space
        self._most = study.most_points
        self._seed = seed
        self._model = model
        self.history = History(study, seed, state)
        self.crashes = Crashes(study)
        self.exhausted = False
        self.count = 0
        self._kind = kind = kind_of(study.sampler)
        self._seen: dict[str, int] = {}
        self._object = ObjectSearch(study, seed, self.history) if kind.is_object else None
        has_lessons = bool(study.priors or study.lineage.earlier_points)
        is_optunas = kind.learns and not (kind.forecasts or kind.is_object)
        self._guide = Guide(study) if has_lessons and is_optunas else None
        self._listed = list(self._space.points)
        self._grid = self._space.grid()

    @property
    def ending(self) -> Reason | None:
        """Why the user's own sampler gives no more points."""
        return self._object.ending if self._object else None

    def review(self) -> None:
        """Call this once the history has a point's end."""
        if self._object:
            self._object.review()

    def restore(self, point: int, params: Params, notes: Mapping[str, Any]) -> None:
        self.history.add(notes)
        self._adopt(point, params)

    def propose(self) -> Params | None:
        """Return a point that was never proposed before, or None if there is none."""
        number, params = self.count, None
        has_room = not self.exhausted and (self._most is None or number < self._most)
        if has_room and self._object and not self._space.is_list:
            params = self._from_object(self._object)
        elif has_room:
            self.history.ask(self._sampler(number, 0))
            candidates = map(self._space.complete, self._candidates(number))
            allowed = (params for params in candidates if params is not None)
            params = next((p for p in allowed if identity(p) not in self._seen), None)
        if params is None:
            self.exhausted = True
        else:
            self._adopt(number, params)
        return params

    def _from_object(self, search: ObjectSearch) -> Params | None:
        for fixed in [*self._listed, {}]:
            params = search.propose(fixed, lambda one: self._seen.get(identity(one)))
            if params is not None:
                return params
            self._listed = self._listed[1:]
        return None

    def _adopt(self, point: int, params: Params) -> None:
        self.count += 1
        self._seen[identity(params)] = point
        if point < self._study.lineage.earlier_points:
            self._seen[identity(retyped(self._space, params))] = point
        self.crashes.place(params)
        for index, listed in enumerate(self._listed):
            if self._space.completes(params, listed):
                del self._listed[index]
                break
        self.history.place(point, params)
        if self._model:
            self._model.place(point, params)
        if taught := self._guide or self._object:
            taught.place(params)

    def _candidates(self, number: int) -> Iterator[Params]:
        for listed in list(self._listed):
            yield from self._completions(number, listed)
            self._listed.remove(listed)  # Every way to complete it has been tried.
        if self._space.is_list:
            return
        if unlike := self.crashes.to_try():
            yield from self._probes(number, unlike)
        yield from self._outside(self.crashes.to_avoid(self._draw_seed(number, -1)), number)

    def _probes(self, number: int, unlike: Params) -> Iterator[Params]:
        """Yield points with these values, as far as their parameters are active."""
        for draw in range(_SAMPLER_DRAWS, _SAMPLER_DRAWS + _RANDOM_DRAWS):
            yield self._draw(self._sampler(number, draw), number, unlike, {})

    def _outside(self, regions: Sequence[Region], number: int) -> Iterator[Params]:
        """Yield the sampler's points. Those in the regions come only after others have been tried.

        Some samplers cannot learn a region: CMA-ES draws choices at random, and all start so.
        A warm start's rows are put off likewise, since their results are known.
        """
        points, put_off = self._completions(number, {}), []
        for params in itertools.islice(points, _SAMPLER_DRAWS + _RANDOM_DRAWS):
            if self._key(params) in self._known or any(one.holds(params) for one in regions):
                put_off.append(params)
            else:
                yield params
        yield from itertools.chain(put_off, points)

    @cached_property
    def _known(self) -> set[str]:
        priors = self._study.priors if self._kind.learns else None
        return {self._key(retyped(self._space, prior.params)) for prior in priors or ()}

    def _key(self, params: Params) -> str:
        """A prior may lack the constants and the derived values."""
        held = (p for p in self._space.parameters if p.is_active(params))
        constant = {p.name: p.domain.value_at(0) for p in held if not p.searched}
        names = (p.name for p in self._space.parameters if p.name in params)
        return identity(constant | {name: params[name] for name in names})

    def _completions(self, number: int, fixed: Params) -> Iterator[Params]:
        """Yield points that agree with `fixed`: the sampler's, then random ones, then any."""
        space = self._space
        walkable = space.span is not None and (not space.require or space.span <= MOST_WALKED)
        if not self._kind.walks_grid and not space.is_list:
            draws = _DRAWS_UNDER_RULES if space.has_rules and not walkable else _RANDOM_DRAWS
            yield self._draw(self.history.optuna.sampler, number, fixed, self._guided(number, 0))
            for draw in range(1, _SAMPLER_DRAWS + draws):
                guided = self._guided(number, draw)
                yield self._draw(self._sampler(number, draw), number, fixed, guided)
        if walkable:
            # The chain keeps the shared grid open when this generator is closed.
            yield from itertools.chain(self._space.grid(fixed) if fixed else self._grid)

    def _draw_seed(self, number: int, draw: int) -> int:
        digest = hashlib.sha256(f"{self._seed}/{number}/{draw}".encode()).digest()
        return int.from_bytes(digest[:4], "big") >> 1

    def _sampler(self, number: int, draw: int) -> BaseSampler:
        seed = self._draw_seed(number, draw)
        model = self._model if draw < _SAMPLER_DRAWS else None
        if model and (own := model.sampler(number, self._seed % 2**31, seed)):
            return own
        if draw >= _SAMPLER_DRAWS or self._object:
            return kind_of(Sampler("random")).build({}, self._seed % 2**31, seed)
        options = dict(self._study.sampler.options)
        if self._guide and (key := self._kind.start_option):
            options[key] = self._guide.centre(self.history.trials()) or None
        return self._kind.build(options, self._seed % 2**31, seed)

    def _guided(self, number: int, draw: int) -> Params:
        if self._guide is None or draw >= _SAMPLER_DRAWS:
            return {}
        seed = self._draw_seed(number, -2 - draw)
        return self._guide.draw(self.history.trials(), self.history.hidden, seed)

    def _draw(self, sampler: BaseSampler, number: int, fixed: Params, guided: Params) -> Params:
        study, trial = self.history.for_samplers, self.history.trial(number)
        joint = dict(guided)
        # A listed point is not the sampler's work, and CMA-ES must not count it as such.
        # A sampler with generations needs every point, so it is guided only where it has no say.
        if not fixed and (not guided or self._kind.has_generations):
            related = sampler.infer_relative_search_space(study, trial)
            joint |= sampler.sample_relative(study, trial, related)

        def draw(parameter: Parameter) -> Any:
            if (name := parameter.name) in joint:
                return joint[name]
            return sampler.sample_independent(study, trial, name, self.history.distributions[name])

        return point_of(self._space, draw, fixed)
