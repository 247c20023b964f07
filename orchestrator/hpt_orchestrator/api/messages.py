"""Stored records as protobuf messages."""

import json
import time
from collections.abc import Sequence
from typing import Any

from hpt import _records
from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.api.study_files import file_of
from hpt_orchestrator.engine import lease
from hpt_orchestrator.engine.attempts.reproduction import command_to_reproduce
from hpt_orchestrator.model.callers import UserToken
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.records import (
    Attempt,
    Event,
    StoredStudy,
    StudyState,
    Trial,
    TrialState,
    Version,
)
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


def _gpu(attempt: Attempt) -> pb.GpuUse | None:
    if (use := attempt.gpu) is None:
        return None
    return pb.GpuUse(
        peak_memory_bytes=use.peak_memory,
        card_memory_bytes=use.card_memory,
        utilization=None if use.utilization is None else round(use.utilization, 1),
        share=attempt.placement.share,
        partial=use.partial,
    )


def _attempt(attempt: Attempt, frozen_at: float | None) -> pb.Attempt:
    known_until, is_frozen = frozen_at or time.time(), frozen_at and not attempt.end_time
    unknown = 0 if attempt.end_time else time.time() - max(known_until, attempt.start_time or 0)
    return pb.Attempt(
        number=attempt.number,
        job=attempt.job,
        command=_text(attempt.launch.display),
        git_commit=attempt.code.commit,
        upload=attempt.code.upload,
        code_digest=attempt.code.digest,
        params_read=map(_text, attempt.notes.get(_records.READS_PARAMS, ())),
        place=attempt.place,
        gpu=_gpu(attempt),
        create_time=_time(attempt.create_time),
        start_time=_time(attempt.start_time),
        end_time=_time(attempt.end_time),
        exit_code=attempt.exit_code,
        waited_seconds=attempt.seconds_waited(known_until) + unknown,
        known_seconds=attempt.seconds_run(known_until) if is_frozen else None,
        reason=_reason(attempt.reason),
    )


def _hydra_dir(attempts: Sequence[Attempt]) -> str:
    noted = (attempt.notes.get(_records.HYDRA_DIR) for attempt in reversed(attempts))
    return _records.from_pieces(next(filter(None, noted), ()))


def _folder_is_gone(spec: Study, record: Trial, attempts: Sequence[Attempt]) -> bool:
    """Return whether its checkpoint folder goes with its job, so that nobody could open it."""
    if record.folder_lasts is not None:
        return not record.folder_lasts
    is_as_launched = bool(attempts) and attempts[-1].backend == spec.backend
    return is_as_launched and not spec.folder_lasts(record.checkpoint_dir)


def trial(
    stored: StoredStudy,
    spec: Study,
    record: Trial,
    attempts: Sequence[Attempt],
    frozen_at: float | None,
    with_command: bool = True,
) -> pb.Trial:
    summary, max_step = record.summary, stored.record.max_step or spec.max_step(None)
    command = command_to_reproduce(spec, record, attempts[-1]) if attempts and with_command else ""
    is_gone = _folder_is_gone(spec, record, attempts)
    hydra_dir = _hydra_dir(record.counted(attempts))
    if is_gone and f"{hydra_dir}/".startswith(f"{record.checkpoint_dir}/"):
        hydra_dir = ""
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
        score_step=summary.score_step,
        best_step_value=summary.best_step_value,
        max_step=record.own_step(max_step) if record.scale and max_step else None,
        steps_run=summary.steps_run,
        reason=_reason(record.reason),
        attempts=[_attempt(attempt, frozen_at) for attempt in attempts],
        checkpoint_dir="" if record.discarded or is_gone else _text(record.checkpoint_dir),
        command=_text(command),
        hydra_dir=hydra_dir,
        excluded=record.excluded,
        first_attempt=record.first_attempt,
        lost_reports=sum(attempt.lost_reports for attempt in record.counted(attempts)),
    )


def study(
    stored: StoredStudy,
    spec: Study,
    counts: dict[TrialState, int],
    points: int,
    best: pb.Trial | None,
    best_values: Sequence[float],
    best_warnings: Sequence[str],
    reference: str,
) -> pb.Study:
    record, state = stored.record, lease.shown_state(stored)
    until = time.time() if state is StudyState.RUNNING else stored.owner_time
    return pb.Study(
        name=record.name,
        namespace=record.namespace,
        owner=record.user,
        reference=reference,
        state=f"STUDY_STATE_{state.name}",
        reason=_reason(record.reason),
        spec_json=record.spec,
        objectives=[pb.Objective(metric=o.metric, goal=o.goal, use=o.use) for o in spec.objectives],
        planned_trials=spec.expected_trials(points, sum(counts.values())),
        parallel=record.parallel,
        served=record.served,
        version=record.lineage.version,
        file=file_of(record.source),
        dir=_text(record.dir),
        trial_counts={state.value: number for state, number in counts.items()},
        best_trial=best,
        best_values=best_values,
        best_warnings=map(_text, best_warnings),
        run_seconds=record.seconds_run(until),
        gpus_per_trial=spec.gpus_per_trial,
        max_step=spec.max_step(record.max_step) or 0,
        address=lease.owner_address(stored),
        create_time=_time(record.create_time),
        end_time=_time(record.end_time),
    )


def version(record: Version) -> pb.StudyVersion:
    return pb.StudyVersion(
        number=record.number,
        spec_json=record.spec,
        create_time=_time(record.create_time),
        first_trial=record.first_trial,
        changes=map(_text, record.changes),
    )


def token(record: UserToken) -> pb.Token:
    return pb.Token(
        id=record.id,
        user=record.user,
        namespaces=record.namespaces,
        read_only=record.read_only,
        state=record.state(time.time()),
        create_time=_time(record.create_time),
        expire_time=_time(record.expire_time),
    )


def event(record: Event) -> pb.Event:
    return pb.Event(time=_time(record.time), level=record.level, message=_text(record.message))
