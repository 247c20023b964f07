"""New points: the listed ones first, then the sampler's. None is proposed twice."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from optuna.samplers import BaseSampler

from hpt_orchestrator.model.space import MOST_WALKED, Params, identity
from hpt_orchestrator.model.study import Sampler, Study
from hpt_orchestrator.search import samplers
from hpt_orchestrator.search.distributions import from_optuna
from hpt_orchestrator.search.history import History
from hpt_orchestrator.search.parzen import Evidence, ParzenSampler

_SAMPLER_DRAWS = 4
_RANDOM_DRAWS = 50
_DRAWS_UNDER_RULES = 30_000  # The reader accepts a `require` that 1 draw in 2,000 meets.


class Proposer:
    """Each draw has a seed of its own, made from the study's seed and the point's number: a restart
    neither repeats earlier draws nor changes later ones. Samplers are driven through their own
    interface, not through Trial.suggest, so that a repeated point can be drawn again.
    """

    def __init__(
        self, study: Study, seed: int, history: History, evidence: Evidence | None
    ) -> None:
        self._study = study
        self._space = study.space
        self._seed = seed
        self._history = history
        self._evidence = evidence
        self._seen: set[str] = set()
        self._listed = list(self._space.points)
        self._grid = self._space.grid()

    @property
    def count(self) -> int:
        return len(self._seen)

    def propose(self) -> Params | None:
        number = self.count
        if self._space.size is not None and number >= self._space.size:
            return None
        self._history.ask(self._sampler(self._study.sampler, number, 0))
        candidates = map(self._space.complete, self._candidates(number))
        allowed = (params for params in candidates if params is not None)
        params = next((p for p in allowed if identity(p) not in self._seen), None)
        if params is not None:
            self.adopt(number, params)
        return params

    def adopt(self, point: int, params: Params) -> None:
        self._seen.add(identity(params))
        for index, listed in enumerate(self._listed):
            if self._completes(params, listed):
                del self._listed[index]
                break
        placed = self._history.place(point, params)
        if self._evidence:
            self._evidence.place(point, placed)

    def _completes(self, params: Params, listed: Params) -> bool:
        if self._space.is_list:
            return identity(params) == identity(
                self._space.complete(next(self._space.grid(listed)))
            )
        return all(k in params and identity(params[k]) == identity(v) for k, v in listed.items())

    def _candidates(self, number: int) -> Iterator[Params]:
        for listed in list(self._listed):
            yield from self._completions(number, listed)
            self._listed.remove(listed)  # Every way to complete it has been tried.
        if not self._space.is_list:
            yield from self._completions(number, {})

    def _completions(self, number: int, fixed: Params) -> Iterator[Params]:
        """Yield points that agree with `fixed`: the sampler's, then random ones, then any."""
        space = self._space
        walkable = space.span is not None and (not space.require or space.span <= MOST_WALKED)
        if self._study.sampler.name != "grid" and not space.is_list:
            draws = _DRAWS_UNDER_RULES if space.has_rules and not walkable else _RANDOM_DRAWS
            yield self._draw(self._history.optuna.sampler, number, fixed)
            for draw in range(1, _SAMPLER_DRAWS + draws):
                kind = self._study.sampler if draw < _SAMPLER_DRAWS else Sampler("random")
                yield self._draw(self._sampler(kind, number, draw), number, fixed)
        if walkable:
            # The chain keeps the shared grid open when this generator is closed.
            yield from itertools.chain(self._space.grid(fixed) if fixed else self._grid)

    def _sampler(self, sampler: Sampler, number: int, draw: int) -> BaseSampler:
        digest = hashlib.sha256(f"{self._seed}/{number}/{draw}".encode()).digest()
        seed = int.from_bytes(digest[:4], "big") >> 1
        if self._evidence and sampler.name == "tpe":
            return ParzenSampler(self._evidence, number, self._seed % 2**31, seed)
        return samplers.build_sampler(sampler, self._seed % 2**31, seed)

    def _draw(self, sampler: BaseSampler, number: int, fixed: Params) -> Params:
        trial = self._history.trial(number)
        joint: Mapping[str, Any] = {}
        # A listed point is not the sampler's work, and CMA-ES must not count it as such.
        if not fixed:
            related = sampler.infer_relative_search_space(self._history.optuna, trial)
            joint = sampler.sample_relative(self._history.optuna, trial, related)
        params: dict[str, Any] = {}
        for parameter in self._space.parameters:
            name, domain = parameter.name, parameter.domain
            if not parameter.is_active(params):
                continue
            if name in fixed or not parameter.searched:
                params[name] = fixed.get(name, domain.value_at(0))
            elif name in joint:
                params[name] = from_optuna(domain, joint[name])
            else:
                shape = self._history.distributions[name]
                drawn = sampler.sample_independent(self._history.optuna, trial, name, shape)
                params[name] = from_optuna(domain, drawn)
        return params
