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

from hpt_orchestrator.model.dimensions import is_number, searched
from hpt_orchestrator.model.errors import ConflictError, InputError
from hpt_orchestrator.model.extents import holding
from hpt_orchestrator.model.space import Choices, Constant, Params, Range, Space, distinct, identity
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

    def holds(self, value: Any) -> bool:
        """A range does not hold the words that its parameter had before a revision."""
        return isinstance(self.distribution, CategoricalDistribution) or is_number(value)

    def value(self, value: Any) -> Any:
        return json.dumps(value, sort_keys=True) if self.as_text else value


def _range(declared: Range, used: Sequence[Any]) -> _Column:
    # The range may have been edited since some trials ran.
    low, high = min(declared.min, *used), max(declared.max, *used)
    on_grid = all(declared.snap(value) == value for value in used)
    step = declared.step if on_grid else None
    high = declared.snap(high) if step else high
    # Optuna has no reverse log scale, and no log scale with steps.
    log = declared.log is True and low > 0
    if declared.type == "int" and all(type(value) is int for value in used):
        return _Column(IntDistribution(int(low), int(high), log, 1 if log else int(step or 1)))
    return _Column(FloatDistribution(low, high, log, None if log else step))


def _choices(values: Sequence[Any]) -> _Column:
    choices = distinct(values)
    # Optuna cannot hold a list, and takes true for 1.
    nested = any(isinstance(choice, list | dict) for choice in choices)
    if nested or len(set(choices)) < len(choices):
        return _Column(CategoricalDistribution([identity(one) for one in choices]), as_text=True)
    return _Column(CategoricalDistribution(choices))


def _columns(space: Space, trials: Sequence[ExportedTrial]) -> dict[str, _Column]:
    declared = {parameter.name: parameter.domain for parameter in space.parameters}
    columns, listed = {}, searched(space)
    for name in {name for trial in trials for name in trial.params} - space.derived.keys():
        used = [trial.params[name] for trial in trials if name in trial.params]
        numbers = [value for value in used if is_number(value)]
        match declared.get(name):
            case Range() as domain:
                columns[name] = _range(domain, numbers or [domain.min])
            # Listed points and earlier versions of the study may have given these any value.
            case domain if isinstance(wide := holding(listed.get(name, domain), used), Range):
                columns[name] = _range(wide, used)
            case None | Constant():
                columns[name] = _choices(used)
            case Choices(values):
                columns[name] = _choices([*values, *used])
    return columns


def _frozen(trial: ExportedTrial, columns: Mapping[str, _Column], objectives: int) -> FrozenTrial:
    state = _STATES.get(trial.state, TrialState.FAIL)
    params = {
        name: columns[name].value(value)
        for name, value in trial.params.items()
        if name in columns and columns[name].holds(value)
    }
    others = {name: value for name, value in trial.params.items() if name not in params}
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
    space: Space, trials: Sequence[ExportedTrial], objectives: int
) -> list[FrozenTrial]:
    columns = _columns(space, trials)
    return [_frozen(trial, columns, objectives) for trial in trials]


def _create(
    url: str | None,
    name: str,
    objectives: Sequence[Objective],
    trials: Sequence[FrozenTrial],
    in_doubt: bool,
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
        if in_doubt:
            study.set_user_attr("hpt_best_in_doubt", True)
    finally:
        optuna.logging.set_verbosity(verbosity)  # The caller may use Optuna too.
    return study


def in_memory(
    name: str,
    objectives: Sequence[Objective],
    space: Space,
    trials: Sequence[ExportedTrial],
    in_doubt: bool = False,
) -> OptunaStudy:
    return _create(None, name, objectives, _all_frozen(space, trials, len(objectives)), in_doubt)


def write_storage(
    url: str,
    name: str,
    objectives: Sequence[Objective],
    space: Space,
    trials: Sequence[ExportedTrial],
    in_doubt: bool = False,
) -> None:
    """Add the same study to a storage."""
    frozen = _all_frozen(space, trials, len(objectives))
    try:
        _create(url, name, objectives, frozen, in_doubt)
    except optuna.exceptions.DuplicatedStudyError:
        raise ConflictError(
            f"--output: that storage already has a study called {name}. "
            "Delete it there, or give another file."
        ) from None
    except Exception as error:  # Each database's driver has errors of its own.
        said = str(error).partition("\n")[0].replace(url, "the URL")
        raise InputError(f"--output: Optuna cannot write there: {said}") from error
