"""The study as Optuna's samplers and pruners read it, held in memory.

Point n is Optuna's trial n, so Hyperband's brackets and NSGA-II's parents survive a rebuild.
"""

import copy
import math
import warnings
from collections.abc import Container, Mapping, Set
from typing import Any

import optuna
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial
from optuna.trial import TrialState as OptunaState

from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.distributions import distributions_of, placed
from hpt_orchestrator.search.revision import is_whole
from hpt_orchestrator.search.samplers import kind_of

# Optuna's advice is about code that our users do not write.
optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
warnings.filterwarnings("ignore", "Clip non-finite values")
warnings.filterwarnings("ignore", "`(x0|sigma0)` has been deprecated")
warnings.filterwarnings("ignore", category=FutureWarning, module=r"hpt_orchestrator\.search")
warnings.filterwarnings("ignore", category=UserWarning, module=r"hpt_orchestrator\.search")

_OUTCOMES = {TrialState.SUCCEEDED: OptunaState.COMPLETE, TrialState.PRUNED: OptunaState.PRUNED}


class _SamplersView(optuna.Study):
    """Shows some trials as failed, which samplers pass over. Pruners still compare them.

    A sampler models only the parameters that every finished trial has, so one trial without a
    value would leave that parameter to chance for good.
    """

    hidden: Set[int] = frozenset()

    def _get_trials(
        self,
        deepcopy: bool = True,
        states: Container[OptunaState] | None = None,
        use_cache: bool = False,
    ) -> list[FrozenTrial]:
        trials = [*super()._get_trials(deepcopy)]
        for point in self.hidden:
            trials[point] = copy.copy(trials[point])
            trials[point].state = OptunaState.FAIL
        return [trial for trial in trials if states is None or trial.state in states]


class History:
    def __init__(self, study: Study, seed: int, state: Mapping[str, Any]) -> None:
        self._study = study
        self.goals = [objective.goal for objective in study.objectives] or ["minimize"]
        self._storage = optuna.storages.InMemoryStorage()
        # Hyperband hashes the name, so it comes from the seed: a renamed study is the same study.
        self.optuna = optuna.create_study(
            storage=self._storage,
            study_name=f"seed-{seed}",
            directions=self.goals,
            sampler=optuna.samplers.RandomSampler(),
            pruner=optuna.pruners.NopPruner(),
        )
        self._id = self._storage.get_study_id_from_name(self.optuna.study_name)
        for key, value in state.items():
            self._storage.set_study_system_attr(self._id, key, value)
        self.distributions = distributions_of(study.space)
        self._paused: set[int] = set()
        self.hidden: set[int] = set()
        """The points that lack a parameter, or have a value that the space does not hold."""
        self._view = _SamplersView(self.optuna.study_name, self._storage, self.optuna.sampler)
        self._view.hidden = self.hidden

    @property
    def for_samplers(self) -> optuna.Study:
        return self._view if self.hidden else self.optuna

    def trials(self) -> list[FrozenTrial]:
        return self.optuna.get_trials(deepcopy=False)

    def has_ended(self, point: int) -> bool:
        return point not in self._paused and self.trial(point).state.is_finished()

    def trial(self, point: int) -> FrozenTrial:
        return self._storage.get_trial(self._trial_id(point))

    def ask(self, sampler: BaseSampler) -> None:
        """Begin the next point."""
        self.optuna.sampler = sampler
        self.optuna.ask()

    def add(self, notes: Mapping[str, Any]) -> None:
        """Begin the next point, as it was stored."""
        trial_id = self._storage.create_new_trial(self._id)
        for key, value in notes.items():
            self._storage.set_trial_system_attr(trial_id, key, value)

    def place(self, point: int, params: Params) -> None:
        trial_id = self._trial_id(point)
        if not is_whole(self._study.space, params):
            self.hidden.add(point)
        for name, value in placed(self._study.space, params).items():
            self._storage.set_trial_param(trial_id, name, value, self.distributions[name])

    def note(self, point: int, step: int, value: float) -> None:
        if len(self.goals) == 1:  # Optuna has no curves for several objectives.
            self._show_running(point)
            self._storage.set_trial_intermediate_value(self._trial_id(point), step, value)

    def show_paused(self, points: Set[int]) -> None:
        """Show exactly these paused points to samplers as pruned trials, for them to learn from.

        Optuna has no pause and will not reopen a trial, so its record is changed in place.
        """
        for point in self._paused - points:
            self._show_running(point)
        for point in points - self._paused:
            self.trial(point).state = OptunaState.PRUNED
            self._paused.add(point)

    def finish(self, trial: Trial) -> None:
        self._show_running(trial.point)
        trial_id, scores = self._trial_id(trial.point), list(trial.summary.values)
        if trial.state in _OUTCOMES and sum(map(math.isfinite, scores)) == len(self.goals):
            self._storage.set_trial_state_values(trial_id, _OUTCOMES[trial.state], scores)
            return
        self._storage.set_trial_state_values(trial_id, OptunaState.FAIL)
        if trial.blames_its_point:
            self.blame(trial.point, True)

    def blame(self, point: int, is_worst: bool) -> None:
        """Show a failed point to samplers as the worst, or as a failure, which they ignore.

        TPE ranks a pruned trial with no curve last; the other samplers need a value.
        """
        trial = self.trial(point)
        trial.state, trial.values, trial.intermediate_values = OptunaState.FAIL, None, {}
        if is_worst and kind_of(self._study.sampler).ranks_pruned_last:
            trial.state = OptunaState.PRUNED
        elif is_worst:
            trial.values = [-math.inf if goal == "maximize" else math.inf for goal in self.goals]
            trial.state = OptunaState.COMPLETE

    def notes(self, point: int) -> dict[str, Any]:
        notes = self._storage.get_trial_system_attrs(self._trial_id(point))
        return {key: value for key, value in notes.items() if not key.startswith("tpe:")}

    def state(self) -> dict[str, Any]:
        return dict(self._storage.get_study_system_attrs(self._id))

    def _trial_id(self, point: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._id, point)

    def _show_running(self, point: int) -> None:
        if point in self._paused:
            self._paused.remove(point)
            self.trial(point).state = OptunaState.RUNNING
