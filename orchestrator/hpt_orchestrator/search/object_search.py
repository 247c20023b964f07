"""Drives a user's own sampler as Optuna would: one object, and `ask`, `suggest` and `tell`.

It has an Optuna study to itself, with the user's real choices. That study has more trials than ours
has points: a point that has run before is answered with its result, and one that breaks `require`
fails at once. Either way the sampler is asked again.
"""

import contextlib
import json
import math
import random
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import optuna
from optuna import distributions
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial
from optuna.trial import TrialState as OptunaState

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.space import Choices, Parameter, Params, Range
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import distribution, from_unit, nearest, point_of
from hpt_orchestrator.search.guide import prior_sources
from hpt_orchestrator.search.history import History
from hpt_orchestrator.search.revision import OF_OBJECT, is_whole
from hpt_orchestrator.search.samplers import objects

_MOST_REPEATS = 200
_MOST_REFUSED = 5_000
_BORROWS_UNTIL = 20
"""With this many results of its own, it no longer sees priors or points of an earlier space."""
_EXHAUSTIVE = (optuna.samplers.GridSampler, optuna.samplers.BruteForceSampler)
_TRACED_FRAMES = 4


class _Sequence(tuple[Any, ...]):
    """A list as a choice. Samplers hash choices, and their users may write either kind."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple) and json.dumps(self) == json.dumps(other)

    def __hash__(self) -> int:
        return hash(json.dumps(self))


def _shape(domain: Range | Choices) -> BaseDistribution:
    if isinstance(domain, Range):
        return distribution(replace(domain, log=domain.log is True))
    choices = [_Sequence(one) if isinstance(one, list) else one for one in domain.values]
    # Optuna takes true for 1, so then it is given their positions.
    if any(isinstance(one, dict) for one in choices) or len(set(choices)) < len(choices):
        return distribution(domain)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That a database could not store a list.
        return distributions.CategoricalDistribution(choices)  # type: ignore[arg-type]


class ObjectSearch:
    def __init__(self, study: Study, seed: int, history: History) -> None:
        self._study, self._space, self._history = study, study.space, history
        self._shapes = {p.name: _shape(p.domain) for p in study.space.parameters if p.searched}
        self._luck = random.Random(seed)
        self._name = study.sampler.options.get("object")
        # Always the same one, since a sampler may keep its state by thread, as AutoSampler does.
        self._thread = ThreadPoolExecutor(1, "sampler")
        self._params: list[Params] = []
        self._optuna: optuna.Study | None = None
        self._open: dict[int, FrozenTrial] = {}
        """By point, the trials that have yet to be told their end."""
        self._drawn: set[int] = set()
        self._borrowed: list[int] = []
        self._results = 0
        self.ending: Reason | None = None
        """Why it gives no more points."""

    def place(self, params: Params) -> None:
        """Add the next point."""
        self._params.append(params)

    def propose(self, fixed: Params, find: Callable[[Params], int | None]) -> Params | None:
        """Return a new point with these values. `find` gives the number of one that is not new."""
        return self._thread.submit(self._propose, fixed, find).result()

    def review(self) -> None:
        """Tell the sampler how its points have ended."""
        if self._optuna is not None:
            self._thread.submit(self._review, self._optuna).result()

    @property
    def has_failed(self) -> bool:
        return self.ending is not None and self.ending.code is Cause.SAMPLER_FAILED

    def _propose(self, fixed: Params, find: Callable[[Params], int | None]) -> Params | None:
        with self._guarded():
            study = self._optuna = self._optuna or self._begin()
            self._catch_up(study)
            params = self._new_point(study, fixed, find)
            if params is None and not fixed and not self.has_failed:
                how = "stopped it" if study._stop_flag else "proposed no new point that may run"
                self.ending = Reason(Cause.SPACE_EXHAUSTED, f"Its {self._name} {how}.")
            return params
        return None

    def _review(self, study: optuna.Study) -> None:
        with self._guarded():
            self._catch_up(study)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if not self.has_failed:
                said = traceback.format_exception_only(error)[-1].strip().rstrip(".")
                frames = traceback.format_tb(error.__traceback__, -_TRACED_FRAMES)
                self.ending = Reason(
                    Cause.SAMPLER_FAILED,
                    f"Its {self._name} raised {said}. Mend it or choose another, and create the "
                    "study again to go on.",
                    "".join(frames).rstrip(),
                )

    def _begin(self) -> optuna.Study:
        sampler = objects.copy_of(self._study.sampler)
        goals = self._history.goals
        study = optuna.create_study(
            study_name=self._study.name,
            directions=goals,
            sampler=sampler,
            pruner=optuna.pruners.NopPruner(),
        )
        study._thread_local.in_optimize_loop = True  # Or else `study.stop()` raises.
        # These would pass over a point that looks as if it had run.
        borrows = not isinstance(sampler, _EXHAUSTIVE)
        # It could not tell the scales of two sources apart.
        for source in prior_sources(self._study)[:1] if borrows else ():
            for row in (row for row in source.rows[::-1] if row.trained == 1):
                scores = [
                    -v if g == "maximize" else v for g, v in zip(goals, row.losses, strict=True)
                ]
                trial = self._add(study, self._filled(row.values), {})
                study._storage.set_trial_state_values(trial._trial_id, OptunaState.COMPLETE, scores)
                self._borrowed.append(trial._trial_id)
        for point, params in enumerate(self._params):
            notes = self._history.notes(point).get(OF_OBJECT, {})
            if is_whole(self._space, params):
                self._open[point] = self._add(study, params, notes)
            elif borrows:
                self._open[point] = self._add(study, self._filled(nearest(self._space, params)), {})
                self._borrowed.append(self._open[point]._trial_id)
        return study

    def _filled(self, values: Mapping[str, float]) -> Params:
        """A trial that lacked a parameter would keep most samplers from modelling it at all."""

        def draw(parameter: Parameter) -> float:
            drawn = from_unit(distribution(parameter.domain), self._luck.random())
            return values.get(parameter.name, drawn)

        return point_of(self._space, draw)

    def _add(self, study: optuna.Study, params: Params, notes: Mapping[str, Any]) -> FrozenTrial:
        held = self._held(params)
        shapes = {name: self._shapes[name] for name in held}
        trial = optuna.trial.create_trial(
            state=OptunaState.RUNNING, params=held, distributions=shapes, system_attrs=dict(notes)
        )
        return study._storage.get_trial(study._storage.create_new_trial(study._study_id, trial))

    def _held(self, params: Params) -> dict[str, Any]:
        """Return the searched values as the sampler knows them, each as near as the space has."""
        held, internal = {}, nearest(self._space, params)
        for parameter in (p for p in self._space.parameters if p.name in internal):
            name, domain = parameter.name, parameter.domain
            value = domain.mirror(internal[name]) if isinstance(domain, Range) else internal[name]
            held[name] = self._shapes[name].to_external_repr(value)
        return held

    def _catch_up(self, study: optuna.Study) -> None:
        for point, trial in list(self._open.items()):
            ours, theirs = self._history.trial(point), study._storage.get_trial(trial._trial_id)
            theirs.intermediate_values = dict(ours.intermediate_values)
            if not self._history.has_ended(point):
                theirs.state = ours.state  # A paused point shows as pruned.
                continue
            del self._open[point]
            theirs.state = OptunaState.RUNNING
            state, values = self._outcome(point)
            # As in a resumed Optuna study, it is not told of earlier trials. But only
            # `after_trial` works out their constraints.
            if point in self._drawn or getattr(study.sampler, "_constraints_func", None):
                self._tell(study, theirs.number, state, values)
            else:
                study._storage.set_trial_state_values(trial._trial_id, state, values)
            self._results += values is not None and trial._trial_id not in self._borrowed
        if self._results >= _BORROWS_UNTIL and self._borrowed:
            for trial in map(study._storage.get_trial, self._borrowed):
                trial.state, trial.values = OptunaState.FAIL, None
            self._open = {p: t for p, t in self._open.items() if t._trial_id not in self._borrowed}
            self._borrowed = []
            _forget_best(study)

    def _outcome(self, point: int) -> tuple[OptunaState, list[float] | None]:
        trial = self._history.trial(point)
        if (
            self._history.has_ended(point)
            and trial.values
            and all(map(math.isfinite, trial.values))
        ):
            return trial.state, list(trial.values)
        return OptunaState.FAIL, None

    def _tell(
        self, study: optuna.Study, number: int, state: OptunaState, values: list[float] | None
    ) -> None:
        study.tell(number, values if state is OptunaState.COMPLETE else None, state)

    def _new_point(
        self, study: optuna.Study, fixed: Params, find: Callable[[Params], int | None]
    ) -> Params | None:
        number, repeats, refused = len(self._params), 0, 0
        # After a restart, a sampler with a seed first draws all of its earlier points again.
        while repeats < _MOST_REPEATS + 2 * number and refused < _MOST_REFUSED:
            if self.has_failed or (study._stop_flag and not fixed):
                break
            trial, drawn = self._draw(study, fixed)
            params = self._space.complete(drawn)
            known = None if params is None else find(params)
            if params is not None and known is None:
                self._open[number] = study._storage.get_trial(trial._trial_id)
                self._drawn.add(number)
                self._history.add({OF_OBJECT: _storable(self._open[number].system_attrs)})
                return params
            repeats, refused = repeats + (known is not None), refused + (known is None)
            outcome = (OptunaState.FAIL, None) if known is None else self._outcome(known)
            self._tell(study, trial.number, *outcome)
            if fixed and drawn.keys() & self._shapes.keys() <= fixed.keys():
                break
        return None

    def _draw(self, study: optuna.Study, fixed: Params) -> tuple[optuna.Trial, Params]:
        if fixed:
            # Not by `enqueue_trial`, where it would wait behind the sampler's own.
            trial_id = study._storage.create_new_trial(study._study_id)
            study._storage.set_trial_system_attr(trial_id, "fixed_params", self._held(fixed))
            study._thread_local.cached_all_trials = None
            trial = optuna.Trial(study, trial_id)
        else:
            trial = study.ask()
        params: dict[str, Any] = {}
        for parameter in self._space.parameters:
            name = parameter.name
            if not parameter.is_active(params):
                continue
            if not parameter.searched or (name in fixed and name not in self._held(fixed)):
                params[name] = fixed.get(name, parameter.domain.value_at(0))
            else:
                value = self._checked(parameter, trial._suggest(name, self._shapes[name]))
                params[name] = fixed.get(name, value)
        return trial, params

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        shape, domain = self._shapes[parameter.name], parameter.domain
        internal = shape.to_internal_repr(value)
        if not shape._contains(internal):
            raise ValueError(f"{parameter.name}={value} is not {domain}")
        return (
            domain.snap(internal) if isinstance(domain, Range) else domain.value_at(int(internal))
        )


def _forget_best(study: optuna.Study) -> None:
    """Optuna's storage remembers its best trial, which may be one that has been withdrawn."""
    storage = study._storage
    assert isinstance(storage, optuna.storages.InMemoryStorage)
    storage._studies[study._study_id].best_trial_id = None
    for trial in study.get_trials(deepcopy=False, states=[OptunaState.COMPLETE]):
        storage._update_cache(trial._trial_id, study._study_id)


def _storable(notes: Mapping[str, Any]) -> dict[str, Any]:
    kept = {}
    for key, value in notes.items():
        with contextlib.suppress(TypeError, ValueError):
            kept[key] = json.loads(json.dumps(value, allow_nan=False))
    return kept
