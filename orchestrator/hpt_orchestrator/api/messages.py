"""Stored records as protobuf messages."""

import json
import time
from collections.abc import Sequence
from typing import Any

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.engine import lease
from hpt_orchestrator.engine.attempts.job_spec import command_to_reproduce
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.records import Attempt, Event, StoredStudy, Trial, TrialState
from hpt_orchestrator.model.study import Study


def _time(seconds: float | None) -> Any:
    return None if seconds is None else {"seconds": int(seconds), "nanos": int(seconds % 1 * 1e9)}


def _text(text: str) -> str:
    """Protobuf takes only valid Unicode, and a path may not be."""
    return text.encode(errors="replace").decode()


def _reason(reason: Reason | None) -> pb.Reason | None:
    if reason is None:
        return None
    return pb.Reason(
        code=reason.code.value, message=_text(reason.message), log_tail=reason.log_tail
    )


def _parameter(name: str, value: Any) -> pb.Parameter:
    match value:
        case bool():
            return pb.Parameter(name=name, bool_value=value)
        case int() if abs(value) < 2**63:
            return pb.Parameter(name=name, int_value=value)
        case float():
            return pb.Parameter(name=name, float_value=value)
        case str():
            return pb.Parameter(name=name, string_value=value)
        case _:
            return pb.Parameter(name=name, json_value=json.dumps(value))


def _attempt(attempt: Attempt) -> pb.Attempt:
    return pb.Attempt(
        number=attempt.number,
        job=attempt.job,
        command=_text(attempt.launch.display),
        git_commit=attempt.code.commit,
        place=attempt.place,
        create_time=_time(attempt.create_time),
        start_time=_time(attempt.start_time),
        end_time=_time(attempt.end_time),
        exit_code=attempt.exit_code,
        waited_seconds=attempt.seconds_waited(time.time()),
        reason=_reason(attempt.reason),
    )


def trial(record: Trial, attempts: Sequence[Attempt]) -> pb.Trial:
    summary = record.summary
    return pb.Trial(
        number=record.number,
        point=record.point,
        repeat=record.repeat,
        state=f"TRIAL_STATE_{record.state.name}",
        params=[_parameter(name, value) for name, value in record.params.items()],
        values=record.values,
        metrics=summary.metrics,
        last_step=summary.last_step,
        best_step=summary.best_step,
        steps_run=summary.steps_run,
        reason=_reason(record.reason),
        attempts=map(_attempt, attempts),
        checkpoint_dir="" if record.discarded else _text(record.checkpoint_dir),
        command=_text(command_to_reproduce(record, attempts[-1])) if attempts else "",
        lost_reports=sum(attempt.lost_reports for attempt in attempts),
    )


def study(
    stored: StoredStudy,
    spec: Study,
    counts: dict[TrialState, int],
    points: int,
    best: pb.Trial | None,
    best_values: Sequence[float],
) -> pb.Study:
    record = stored.record
    return pb.Study(
        name=record.name,
        state=f"STUDY_STATE_{lease.shown_state(stored).name}",
        reason=_reason(record.reason),
        spec_json=record.spec,
        objectives=[pb.Objective(metric=o.metric, goal=o.goal, use=o.use) for o in spec.objectives],
        planned_trials=spec.expected_trials(points, sum(counts.values())),
        parallel=record.parallel,
        served=record.served,
        trial_counts={state.value: number for state, number in counts.items()},
        best_trial=best,
        best_values=best_values,
        gpus_per_trial=spec.gpus_per_trial,
        max_step=spec.max_step(record.max_step) or 0,
        address=lease.owner_address(stored),
        create_time=_time(record.create_time),
        end_time=_time(record.end_time),
    )


def event(record: Event) -> pb.Event:
    return pb.Event(time=_time(record.time), level=record.level, message=_text(record.message))
