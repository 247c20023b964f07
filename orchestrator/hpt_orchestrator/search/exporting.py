"""A study's results as a study of Optuna's own, for its analyses and its dashboard."""

import json
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from hpt_orchestrator.model.errors import ConflictError, InputError
from hpt_orchestrator.model.space import Params, Range, identity
from hpt_orchestrator.model.study import Objective

OptunaStudy = optuna.Study

_STATES = {
    "succeeded": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "running": TrialState.RUNNING,
    "paused": TrialState.RUNNING,
    "pending": TrialState.WAITING,
}


@dataclass(frozen=True)
class ExportedTrial:
    state: str
    params: Params
    value: float | None
    curve: Mapping[int, float]
    start_time: float | None
    end_time: float | None
    attributes: Mapping[str, Any]
    others: tuple[float, ...] = ()
    """The scores for the objectives after the first."""


@dataclass(frozen=True)
class _Column:
    distribution: BaseDistribution
    as_text: bool = False

    def value(self, value: Any) -> Any:
        return json.dumps(value, sort_keys=True) if self.as_text else value


def _range(form: Mapping[str, Any], used: Sequence[Any]) -> _Column:
    # The range may have been edited since some trials ran.
    low, high = min(form["min"], *used), max(form["max"], *used)
    declared = Range(form["type"], form["min"], form["max"], step=form.get("step"))
    on_grid = all(declared.snap(value) == value for value in used)
    step = form.get("step") if on_grid else None
    high = declared.snap(high) if step else high
    # Optuna has no reverse log scale, and no log scale with steps.
    log = form.get("log") is True and low > 0
    if form["type"] == "int" and all(type(value) is int for value in used):
        return _Column(IntDistribution(low, high, log, 1 if log else int(step or 1)))
    return _Column(FloatDistribution(low, high, log, None if log else step))


def _choices(values: Sequence[Any]) -> _Column:
    choices = list({identity(value): value for value in values}.values())
    # Optuna cannot hold a list, and takes true for 1.
    nested = any(isinstance(choice, list | dict) for choice in choices)
    if nested or len(set(choices)) < len(choices):
        return _Column(CategoricalDistribution([identity(one) for one in choices]), as_text=True)
    return _Column(CategoricalDistribution(choices))


def _columns(forms: Mapping[str, Any], trials: Sequence[ExportedTrial]) -> dict[str, _Column]:
    columns = {}
    for name, form in forms.items():
        used = [trial.params[name] for trial in trials if name in trial.params]
        numeric = used and all(type(value) in (int, float) for value in used)
        if form.get("type") in ("float", "int") and "min" in form and numeric:
            columns[name] = _range(form, used)
        elif form.get("type") in ("categorical", "constant") and used:
            columns[name] = _choices([*form.get("choices", ()), *used])
    # Points may give values to names that no parameter declares.
    for name in dict.fromkeys(n for trial in trials for n in trial.params if n not in forms):
        columns[name] = _choices([t.params[name] for t in trials if name in t.params])
    return columns


def _frozen(trial: ExportedTrial, columns: Mapping[str, _Column], objectives: int) -> FrozenTrial:
    state = _STATES.get(trial.state, TrialState.FAIL)
    params = {name: columns[name].value(v) for name, v in trial.params.items() if name in columns}
    others = {name: value for name, value in trial.params.items() if name not in columns}
    values = [v for v in (trial.value, *trial.others) if v is not None and math.isfinite(v)]
    scored = state in (TrialState.COMPLETE, TrialState.PRUNED) and len(values) == objectives
    if state is TrialState.COMPLETE and not scored:
        state = TrialState.FAIL
    waiting = state is TrialState.WAITING
    frozen = optuna.trial.create_trial(
        state=state,
        values=values if scored else None,
        params={} if waiting else params,
        distributions={} if waiting else {name: columns[name].distribution for name in params},
        intermediate_values=dict(trial.curve),
        user_attrs={**others, **trial.attributes},
        system_attrs={"fixed_params": params} if waiting else {},
    )
    if trial.start_time is not None and not waiting:
        frozen.datetime_start = datetime.fromtimestamp(trial.start_time)
        if trial.end_time is not None and state.is_finished():
            frozen.datetime_complete = datetime.fromtimestamp(trial.end_time)
    return frozen


def _all_frozen(
    parameters: Mapping[str, Any], trials: Sequence[ExportedTrial], objectives: int
) -> list[FrozenTrial]:
    columns = _columns(parameters, trials)
    return [_frozen(trial, columns, objectives) for trial in trials]


def _create(
    url: str | None, name: str, objectives: Sequence[Objective], trials: Sequence[FrozenTrial]
) -> OptunaStudy:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        goals = [objective.goal for objective in objectives]
        study = optuna.create_study(storage=url, study_name=name, directions=goals)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            study.set_metric_names([objective.metric for objective in objectives])
        study.add_trials(trials)
    finally:
        optuna.logging.set_verbosity(verbosity)  # The caller may use Optuna too.
    return study


def in_memory(
    name: str,
    objectives: Sequence[Objective],
    parameters: Mapping[str, Any],
    trials: Sequence[ExportedTrial],
) -> OptunaStudy:
    """`parameters` are in the study file's long form."""
    return _create(None, name, objectives, _all_frozen(parameters, trials, len(objectives)))


def write_storage(
    url: str,
    name: str,
    objective: Objective | Sequence[Objective],
    parameters: Mapping[str, Any],
    trials: Sequence[ExportedTrial],
) -> None:
    """Add the same study to a storage."""
    objectives = [objective] if isinstance(objective, Objective) else objective
    frozen = _all_frozen(parameters, trials, len(objectives))
    try:
        _create(url, name, objectives, frozen)
    except optuna.exceptions.DuplicatedStudyError:
        raise ConflictError(
            f"--output: that storage already has a study called {name}. "
            "Delete it there, or give another file."
        ) from None
    except Exception as error:  # Each database's driver has errors of its own.
        said = str(error).partition("\n")[0].replace(url, "the URL")
        raise InputError(f"--output: Optuna cannot write there: {said}") from error
