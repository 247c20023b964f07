"""What --json prints. These keys are a public contract: add, but do not rename."""

from dataclasses import asdict
from datetime import datetime, timezone
from typing import Any

from hpt_orchestrator.client.views import AttemptView, ReasonView, StudyView, TrialView


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def _reason(reason: ReasonView | None) -> dict[str, str] | None:
    return None if reason is None else {"code": reason.code, "message": reason.message}


def _attempt(view: AttemptView) -> dict[str, Any]:
    times = {key: _time(getattr(view, key)) for key in ("create_time", "start_time", "end_time")}
    return {**asdict(view), **times, "reason": _reason(view.reason)}


def trial(view: TrialView) -> dict[str, Any]:
    return {
        "number": view.number,
        "point": view.point,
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
    }


def trial_in_full(view: TrialView) -> dict[str, Any]:
    return {
        **trial(view),
        "best_step": view.best_step,
        "command": view.command,
        "log_tail": view.reason.log_tail if view.reason else "",
        "attempt_list": [_attempt(attempt) for attempt in view.attempts],
    }


def best(view: TrialView) -> dict[str, Any]:
    keys = ("number", "params", "value", "best_step", "checkpoint_dir", "command")
    return {key: getattr(view, key) for key in keys}


def study(view: StudyView) -> dict[str, Any]:
    return {
        "name": view.name,
        "state": view.state,
        "reason": _reason(view.reason),
        "planned_trials": view.planned_trials,
        "trial_counts": view.trial_counts,
        "best": view.best and best(view.best),
        "address": view.address or None,
        "create_time": _time(view.create_time),
        "end_time": _time(view.end_time),
    }
