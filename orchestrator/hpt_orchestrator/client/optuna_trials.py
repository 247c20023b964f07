"""A study's points, as the trials that Optuna is given."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.frames import times
from hpt_orchestrator.client.views import StudyView, TrialView, shown_state
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.search.optuna_export import ExportedTrial

Curves = Mapping[int, Mapping[int, float]]


def exported_trials(client: Client, study: StudyView) -> list[ExportedTrial]:
    if study.objective is None:
        raise InputError(
            f"Study {study.name} has no objective, and Optuna needs one. "
            "CSV, JSON and DataFrames do not."
        )
    trials = client.trials(study.name)
    curves: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for report in client.curves(study.name, name=study.objective.metric):
        curves[report.trial][report.step] = report.value
    return [_exported(study, result, curves) for result in study.results(trials)]


def _exported(study: StudyView, result: Result[TrialView], curves: Curves) -> ExportedTrial:
    state = result.state
    if state == "succeeded" and not result.complete:  # Its other repeats do not exist yet.
        state = "running" if study.state in ("running", "interrupted") else "stopped"
    telling = next(
        (trial for trial in result.trials if shown_state(trial) == state), result.trials[0]
    )
    attributes: dict[str, Any] = {
        "hpt_state": state,
        "hpt_reason": telling.reason and telling.reason.code,
    }
    if study.repeats > 1:
        attributes["hpt_trials"] = [trial.number for trial in result.trials]
        attributes["hpt_std"] = [estimate.std for estimate in result.estimates]
    values = result.values or telling.values
    return ExportedTrial(
        state,
        study.point_params(telling),
        next(iter(values), None),
        _mean_curve(result.succeeded or result.trials, curves),
        *times(result.trials),
        attributes,
        values[1:],
    )


def _mean_curve(trials: Sequence[TrialView], curves: Curves) -> dict[int, float]:
    at_step: defaultdict[int, list[float]] = defaultdict(list)
    for trial in trials:
        for step, value in curves.get(trial.number, {}).items():
            # The trial may have reported more since its score was read.
            if step <= (trial.last_step or 0):
                at_step[step].append(value)
    return {step: sum(values) / len(values) for step, values in at_step.items()}
