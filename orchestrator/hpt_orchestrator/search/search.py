"""A study's search: one Optuna study in memory, rebuilt from the store at each start.

Point n is Optuna's trial n, so Hyperband's brackets and NSGA-II's parents survive a rebuild.
Each draw has a seed of its own, made from the study's seed and the point's number: a restart
neither repeats earlier draws nor changes later ones. Samplers are driven through their own
interface, not through Trial.suggest, so that a repeated point can be drawn again.

`judge` may be called from another thread while `propose` runs.
"""

import copy
import hashlib
import itertools
import math
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState as OptunaState

from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Point, Trial, TrialState, Verdict
from hpt_orchestrator.model.space import MOST_WALKED, Params, identity
from hpt_orchestrator.model.study import Sampler, Study
from hpt_orchestrator.search import pruners, samplers
from hpt_orchestrator.search.distributions import distribution, from_optuna, to_optuna
from hpt_orchestrator.search.halving import Halving
from hpt_orchestrator.search.schedules import schedule

_SAMPLER_DRAWS = 4
_RANDOM_DRAWS = 50
_DRAWS_UNDER_RULES = 30_000  # The reader accepts a `require` that 1 draw in 2,000 meets.
_ITS_OWN_FAULT = (Cause.NOT_FINITE, Cause.OUT_OF_MEMORY)
_OUTCOMES = {TrialState.SUCCEEDED: OptunaState.COMPLETE, TrialState.PRUNED: OptunaState.PRUNED}


class Search:
    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        self._study = study
        self._space = study.space
        self._seed = seed
        self._storage = optuna.storages.InMemoryStorage()
        # Hyperband hashes the name, so it comes from the seed: a renamed study is the same study.
        self._optuna = optuna.create_study(
            storage=self._storage,
            study_name=f"seed-{seed}",
            directions=[objective.goal for objective in study.objectives] or ["minimize"],
            sampler=optuna.samplers.RandomSampler(),
            pruner=optuna.pruners.NopPruner(),
        )
        self._id = self._storage.get_study_id_from_name(self._optuna.study_name)
        for key, value in state.items():
            self._storage.set_study_system_attr(self._id, key, value)
        self._domains = {p.name: p.domain for p in self._space.parameters if p.searched}
        self._distributions = {name: distribution(d) for name, d in self._domains.items()}
        self._seen: set[str] = set()
        self._listed = list(self._space.points)
        self._grid = self._space.grid()
        self.restart_cost: float | None = None
        """In steps, once it has been measured."""
        self._judged: dict[int, int] = {}
        self._pruner: optuna.pruners.BasePruner | None = None
        self._halving: Halving | None = None
        if study.pruner and study.pruner.name in ("asha", "auto"):
            self._halving = Halving(study.pruner, study.objectives)
        self._lock = threading.Lock()
        self._shown_held: set[int] = set()

    def restore(
        self, point: Point, curve: Mapping[int, Sequence[float]], min_step: int | None
    ) -> None:
        """Add the next stored point, as still running."""
        trial_id = self._storage.create_new_trial(self._id)
        self._adopt(point.number, point.params)
        ours = {}
        if self._halving:
            self._halving.restore(point.number, point.search_state)
            ours = self._halving.state(point.number)
        for key in point.search_state.keys() - ours.keys():
            self._storage.set_trial_system_attr(trial_id, key, point.search_state[key])
        for step in sorted(curve) if min_step is not None else ():
            if self._is_due(point.number, step, min_step or 0) and self._keeps_curves:
                self._storage.set_trial_intermediate_value(trial_id, step, curve[step][0])

    def propose(self) -> Point | None:
        """Return a point that was never proposed before, or None if there is none."""
        number = len(self._seen)
        if self._space.size is not None and number >= self._space.size:
            return None
        self._show_held()
        self._optuna.sampler = self._sampler(self._study.sampler, number, 0)
        self._optuna.ask()
        allowed = (p for p in map(self._space.complete, self._candidates(number)) if p is not None)
        params = next((p for p in allowed if identity(p) not in self._seen), None)
        if params is None:
            return None
        self._adopt(number, params)
        return Point(number, params, self.point_state(number))

    def judge(
        self, point: int, step: int, values: Sequence[float], min_step: int, max_step: int | None
    ) -> Verdict | None:
        """Return None if this step is not one that is judged. There is a value per objective."""
        value = values[0]
        if self._study.pruner is None or not self._is_due(point, step, min_step):
            return None
        trial_id = self._trial_id(point)
        if self._keeps_curves:
            with self._lock:
                self._show_running(point)
                self._storage.set_trial_intermediate_value(trial_id, step, value)
        if max_step is not None and step >= max_step:
            return None
        if self._halving:
            plan = schedule(self._study.pruner, min_step, max_step, self.restart_cost)
            with self._lock:
                left = self._study.planned_points - len(self._seen)
                return self._halving.judge(point, step, values, plan, max(left, 0))
        self._pruner = self._pruner or pruners.build_pruner(self._study.pruner, min_step, max_step)
        if self._pruner is None:
            return None
        trial = self._storage.get_trial(trial_id)
        if not self._keeps_curves:
            trial = copy.copy(trial)
            trial.intermediate_values = {step: value}
        return Verdict.PRUNE if self._pruner.prune(self._optuna, trial) else Verdict.CONTINUE

    def promote(
        self,
        paused: Collection[int],
        left: int,
        running: int,
        min_step: int,
        max_step: int | None,
    ) -> int | None:
        """Return the paused point that a free slot is to continue, or None to start a new one.

        `left` points may still be proposed. With none left and none running, None ends the study.
        """
        if self._halving is None or self._study.pruner is None:
            return None
        plan = schedule(self._study.pruner, min_step, max_step, self.restart_cost)
        with self._lock:
            return self._halving.promote(paused, plan, left)

    def finish(self, trial: Trial) -> None:
        """Tell the sampler how a point turned out."""
        trial_id, value = self._trial_id(trial.point), trial.summary.value
        outcome, values = OptunaState.FAIL, None
        objectives, scores = self._study.objectives, list(trial.summary.values)
        with self._lock:
            self._show_running(trial.point)
            if self._halving and self._study.pruner:
                self._halving.release(trial.point)
                plain = self._study.pruner.name == "asha" and not self._study.pruner.pause
                if trial.state not in _OUTCOMES and (objectives[1:] or not plain):
                    self._halving.withdraw(trial.point)
        if (
            trial.state is TrialState.FAILED
            and trial.reason
            and trial.reason.code in _ITS_OWN_FAULT
        ):
            # Optuna ignores a failure, and would go on trying that region. TPE ranks a pruned trial
            # with no curve last; the other samplers need a value.
            self._storage.get_trial(trial_id).intermediate_values = {}
            outcome = OptunaState.PRUNED
            if self._study.sampler.name != "tpe":
                worst = [-math.inf if one.goal == "maximize" else math.inf for one in objectives]
                outcome, values = OptunaState.COMPLETE, worst or [math.inf]
        elif objectives[1:]:
            if trial.state in _OUTCOMES and sum(map(math.isfinite, scores)) == len(objectives):
                outcome, values = _OUTCOMES[trial.state], scores
        elif trial.state in _OUTCOMES and value is not None and math.isfinite(value):
            outcome, values = _OUTCOMES[trial.state], [value]
            if not self._keeps_curves and trial.summary.last_step is not None:
                self._storage.set_trial_intermediate_value(trial_id, trial.summary.last_step, value)
        self._storage.set_trial_state_values(trial_id, outcome, values)

    def point_state(self, point: int) -> dict[str, Any]:
        """Return what Optuna noted on a point: rungs passed, generation, CMA-ES's state."""
        notes = self._storage.get_trial_system_attrs(self._trial_id(point))
        kept = {key: value for key, value in notes.items() if not key.startswith("tpe:")}
        return kept | (self._halving.state(point) if self._halving else {})

    def _show_held(self) -> None:
        with self._lock:
            held = self._halving.held if self._halving else set()
            for point in self._shown_held - held:
                self._show_running(point)
            for point in held - self._shown_held:
                self._storage.get_trial(self._trial_id(point)).state = OptunaState.PRUNED
                self._shown_held.add(point)

    def _show_running(self, point: int) -> None:
        if point in self._shown_held:
            self._shown_held.remove(point)
            self._storage.get_trial(self._trial_id(point)).state = OptunaState.RUNNING

    def state(self) -> dict[str, Any]:
        """Return what Optuna noted on the study: QMC's position, NSGA-II's parents."""
        return dict(self._storage.get_study_system_attrs(self._id))

    def _trial_id(self, point: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._id, point)

    @property
    def _keeps_curves(self) -> bool:
        """A threshold needs only the latest value, and Optuna copies a whole curve at each step."""
        if self._study.objectives[1:]:
            return False
        return self._study.pruner is None or self._study.pruner.name != "threshold"

    def _is_due(self, point: int, step: int, min_step: int) -> bool:
        pruner, judged = self._study.pruner, self._judged.get(point)
        if not self._keeps_curves and judged is not None and step <= judged:
            judged = None  # The trial has started over.
        if pruner is None or step < pruners.next_judged_step(pruner, min_step, judged):
            return False
        self._judged[point] = step
        return True

    def _adopt(self, point: int, params: Params) -> None:
        self._seen.add(identity(params))
        for index, listed in enumerate(self._listed):
            if self._completes(params, listed):
                del self._listed[index]
                break
        for name in filter(params.__contains__, self._domains):
            shape = self._distributions[name]
            internal = shape.to_internal_repr(to_optuna(self._domains[name], params[name]))
            self._storage.set_trial_param(self._trial_id(point), name, internal, shape)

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
            yield self._draw(self._optuna.sampler, number, fixed)
            for draw in range(1, _SAMPLER_DRAWS + draws):
                kind = self._study.sampler if draw < _SAMPLER_DRAWS else Sampler("random")
                yield self._draw(self._sampler(kind, number, draw), number, fixed)
        if walkable:
            # The chain keeps the shared grid open when this generator is closed.
            yield from itertools.chain(self._space.grid(fixed) if fixed else self._grid)

    def _sampler(self, sampler: Sampler, number: int, draw: int) -> BaseSampler:
        digest = hashlib.sha256(f"{self._seed}/{number}/{draw}".encode()).digest()
        return samplers.build_sampler(
            sampler, self._seed % 2**31, int.from_bytes(digest[:4], "big") >> 1
        )

    def _draw(self, sampler: BaseSampler, number: int, fixed: Params) -> Params:
        trial = self._storage.get_trial(self._trial_id(number))
        joint: Mapping[str, Any] = {}
        # A listed point is not the sampler's work, and CMA-ES must not count it as such.
        if not fixed:
            related = sampler.infer_relative_search_space(self._optuna, trial)
            joint = sampler.sample_relative(self._optuna, trial, related)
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
                shape = self._distributions[name]
                drawn = sampler.sample_independent(self._optuna, trial, name, shape)
                params[name] = from_optuna(domain, drawn)
        return params
