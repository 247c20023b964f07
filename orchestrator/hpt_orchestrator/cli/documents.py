"""What --json prints. These keys are a public contract: add, but do not rename."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.cli import points
from hpt_orchestrator.client.shipping import score_step
from hpt_orchestrator.client.views import (
    AttemptView,
    PruningRiskView,
    ReasonView,
    StudyView,
    TokenView,
    TrialView,
    VersionView,
)
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.estimates import Estimate

if TYPE_CHECKING:
    from hpt_orchestrator.client.advice import Advice


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def _reason(reason: ReasonView | None) -> dict[str, str] | None:
    return None if reason is None else {"code": reason.code, "message": reason.message}


def _attempt(view: AttemptView) -> dict[str, Any]:
    times = {key: _time(getattr(view, key)) for key in ("create_time", "start_time", "end_time")}
    return {**asdict(view), **times, "reason": _reason(view.reason)}


def _hydra_dir(view: TrialView) -> dict[str, str]:
    return {"hydra_dir": view.hydra_dir} if view.hydra_dir else {}


def trial(view: TrialView) -> dict[str, Any]:
    return {
        "number": view.number,
        "point": view.point,
        "repeat": view.repeat,
        "state": view.state,
        "params": view.params,
        "value": view.value,
        "values": view.values,
        "metrics": view.metrics,
        "last_step": view.last_step,
        "attempts": len(view.attempts),
        "reason": _reason(view.reason),
        "seconds": round(view.seconds, 3),
        "checkpoint_dir": view.checkpoint_dir or None,
        "lost_reports": view.lost_reports,
        "excluded": view.excluded,
        "first_attempt": view.first_attempt,
        "gpu": asdict(use) if (use := view.gpu) else None,
        **_hydra_dir(view),
    }


def trial_in_full(view: TrialView) -> dict[str, Any]:
    return {
        **trial(view),
        "best_step": view.best_step,
        "best_step_value": view.best_step_value,
        "command": view.command,
        "log_tail": view.reason.log_tail if view.reason else "",
        "attempt_list": [_attempt(attempt) for attempt in view.attempts],
    }


def _estimate(one: Estimate) -> dict[str, Any]:
    return {"mean": one.mean, "std": one.std, "interval": one.interval, "count": one.count}


def point(study: StudyView, result: points.Result) -> dict[str, Any]:
    return {
        "point": result.point,
        "state": result.state,
        "params": study.point_params(result.trials[0]),
        "trials": [trial.number for trial in result.trials],
        "value": next(iter(result.values), None),
        "values": result.values,
        "scores": {name: _estimate(one) for name, one in points.estimates(study, result).items()},
    }


def best(study: StudyView) -> dict[str, Any] | None:
    """With repeats, `params` and `value` are the best point's, and the rest its first trial's."""
    if study.best is None:
        return None
    return {
        "number": study.best.number,
        "params": study.point_params(study.best),
        "value": study.best_value,
        "best_step": study.best.best_step,
        "checkpoint_dir": study.best.checkpoint_dir or None,
        "command": study.best.command,
        "step": score_step(study, study.best),
        "best_step_value": study.best.best_step_value,
        "warnings": study.best_warnings,
        **_hydra_dir(study.best),
    }


def _advice(found: Sequence["Advice"]) -> list[dict[str, Any]]:
    return [asdict(one) for one in found]


def _version(view: VersionView) -> dict[str, Any]:
    return {
        "number": view.number,
        "create_time": _time(view.create_time),
        "first_trial": view.first_trial,
        "changes": view.changes,
        "spec": json.loads(view.long_form),
    }


def best_in_full(
    study: StudyView, trials: Sequence[TrialView], advice: Sequence["Advice"] = ()
) -> dict[str, Any]:
    results, found = study.results(trials), best(study) or {}
    if study.best is not None and (study.repeats > 1 or study.objectives[1:]):
        found |= point(study, results[study.best.point])
    if study.repeats > 1:
        found["ties"] = [point(study, one) for one in ranking.ties(study.objectives, results)]
    if study.objectives[1:]:
        found["pareto"] = [point(study, one) for one in ranking.front(study.objectives, results)]
    return {**found, "advice": _advice(advice)}


def study(view: StudyView) -> dict[str, Any]:
    return {
        "name": view.own_name,
        "namespace": view.namespace or None,
        "owner": view.owner or None,
        "reference": view.name,
        "state": view.state,
        "reason": _reason(view.reason),
        "planned_trials": view.planned_trials,
        "trial_counts": view.trial_counts,
        "best": best(view),
        "address": view.address or None,
        "create_time": _time(view.create_time),
        "end_time": _time(view.end_time),
        "version": view.version,
    }


def token(view: TokenView) -> dict[str, Any]:
    times = {key: _time(getattr(view, key)) for key in ("create_time", "expire_time")}
    return {**asdict(view), **times}


def study_in_full(
    view: StudyView,
    warnings: Sequence[str],
    risk: PruningRiskView | None,
    advice: Sequence["Advice"] = (),
    versions: Sequence[VersionView] = (),
) -> dict[str, Any]:
    return {
        **study(view),
        "warnings": warnings,
        "pruning_risk": asdict(risk) if risk else None,
        "spec": view.spec,
        "advice": _advice(advice),
        "versions": [_version(one) for one in versions],
        "warm_start": view.definition.warm_start,
    }
