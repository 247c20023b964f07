"""Studies and trials as the page reads them.

Commands, paths, logs and the messages of reasons may hold secrets. They are all under `private`
keys, which a report leaves out unless it is asked for them.
"""

import json
import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hpt_orchestrator.client import gpu_use
from hpt_orchestrator.client.comparison import Compared, Comparison
from hpt_orchestrator.client.views import (
    AttemptView,
    CurveView,
    EventView,
    StudyView,
    TrialView,
    VersionView,
)
from hpt_orchestrator.model import dimensions, estimates, ranking
from hpt_orchestrator.model.space import Choices, Params, Range
from hpt_orchestrator.model.terminal import visible

Document = dict[str, Any]


def encode(document: object) -> str:
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def number(value: float) -> float | str:
    """JSON lacks some floats, and JavaScript's Number() reads their names."""
    return value if math.isfinite(value) else json.dumps(value)


def _parameter(value: Any) -> Any:
    """Return a number where JavaScript holds it exactly, or else the text that a script gets."""
    exact = dimensions.is_number(value) and (type(value) is float or abs(value) <= 2**53)
    return value if exact else visible(str(value))


def parameters(params: Params) -> Document:
    return {name: _parameter(value) for name, value in params.items()}


def _ends(searched: Range | Choices | None) -> list[Any]:
    """Return the least and greatest value that the search may draw, if it draws numbers."""
    if isinstance(searched, Range):
        return [searched.min, searched.max]
    values = [_parameter(value) for value in searched.values] if searched else []
    return [min(values), max(values)] if values and all(map(dimensions.is_number, values)) else []


def _axis(name: str, spanned: Range | Choices, searched: Range | Choices | None) -> Document:
    shown = {"name": name, "ends": _ends(searched)}
    if isinstance(spanned, Range):
        return {**shown, "min": spanned.min, "max": spanned.max, "log": spanned.log}
    return {**shown, "choices": [_parameter(value) for value in spanned.values]}


def listed(view: StudyView) -> Document:
    """What the list of studies needs of each."""
    return {
        "name": view.name,
        "namespace": view.namespace,
        "state": view.state,
        "objectives": [{"metric": one.metric, "goal": one.goal} for one in view.objectives],
        "planned": view.planned_trials,
        "ended": view.ended_trials,
        "counts": view.trial_counts,
        "bestValues": [number(value) for value in view.best_values],
        "inDoubt": bool(view.best_warnings),
        "createTime": view.create_time,
        "private": {"owner": view.owner},
    }


def study(
    view: StudyView,
    warnings: Sequence[EventView] = (),
    spanned: dimensions.Dimensions | None = None,
    versions: Sequence[VersionView] = (),
) -> Document:
    """`spanned` holds its trials' values, which after a revision its space may not."""
    definition, searched = view.definition, dimensions.searched(view.definition.space)
    said = dict.fromkeys([*view.best_warnings, *(warning.message for warning in warnings)])
    revisions = [version for version in versions if version.number > 1]
    return {
        **listed(view),
        "shellName": shlex.quote(view.name),
        "reason": view.reason and view.reason.code,
        "axes": [
            _axis(name, domain, searched.get(name))
            for name, domain in (spanned or searched).items()
        ],
        "version": view.version,
        "revisions": [
            {"version": one.number, "firstTrial": one.first_trial, "time": one.create_time}
            for one in revisions
        ],
        "repeats": view.repeats,
        # For a mean of 2, 3, … repeats. The page needs them all, since a filter leaves some out.
        "tQuantiles": [estimates.t_quantile(freedom) for freedom in range(1, view.repeats)],
        "repeated": list(definition.space.repeats[0]),
        "sampler": definition.sampler.name,
        "pruner": definition.pruner and definition.pruner.name,
        "backend": definition.backend,
        "pauses": definition.pruner is not None and definition.pruner.pause,
        "parallel": view.parallel,
        "gpus": view.gpus_per_trial,
        "best": view.best and view.best.number,
        "runSeconds": view.run_seconds,
        "readTime": view.read_time if view.state == "running" else None,
        "private": {
            "owner": view.owner,
            "message": view.reason and visible(view.reason.message),
            "warnings": [visible(message) for message in said],
            "changes": [[visible(change) for change in one.changes] for one in revisions],
        },
    }


def _times(attempt: AttemptView) -> list[float | None]:
    """An attempt that nothing watches counts until it was last seen, as in the terminal."""
    end = attempt.end_time
    if attempt.known_seconds is not None and attempt.start_time is not None:
        end = attempt.start_time + attempt.waited_seconds + attempt.known_seconds
    return [attempt.create_time, attempt.start_time, end, attempt.waited_seconds]


def row(view: TrialView) -> Document:
    """What the views of a whole study need of each trial."""
    reason = view.reason
    shown: Document = {
        "number": view.number,
        "point": view.point,
        "state": view.state,
        "params": parameters(view.params),
        "values": [number(value) for value in view.values],
        "metrics": {name: number(value) for name, value in view.metrics.items()},
        "excluded": view.excluded,
        "firstAttempt": view.first_attempt,
        "lastStep": view.last_step,
        "reason": reason and reason.code,
        "attempts": [_times(attempt) for attempt in view.attempts],
    }
    if (use := view.gpu) is not None:
        shown["gpu"] = {
            "bytes": use.peak_memory_bytes,
            "memory": gpu_use.memory(use, with_card=False),
            "use": gpu_use.utilization(use),
        }
    if reason is not None and view.state in ("failed", "pending"):
        return {**shown, "private": {"message": visible(reason.message)}}
    return shown


def point(result: ranking.Result[TrialView]) -> list[Any]:
    """Its number, the trial that stands for it, its state, whether it is complete, its scores."""
    lead = (result.succeeded or result.trials)[0]
    scores = [number(value) for value in result.values]
    return [result.point, lead.number, result.state, result.complete, scores]


def details(view: TrialView) -> Document:
    """What a trial's own page adds to its row."""
    return {
        "bestStep": view.best_step,
        "bestStepValue": None if view.best_step_value is None else number(view.best_step_value),
        "lostReports": view.lost_reports,
        "attempts": [
            {
                "exitCode": one.exit_code,
                "reason": one.reason and one.reason.code,
                "gpuMemory": gpu_use.memory(one.gpu),
                "gpuUse": gpu_use.utilization(one.gpu),
            }
            for one in view.attempts
        ],
        "private": {
            "message": view.reason and visible(view.reason.message),
            "logTail": view.reason and view.reason.log_tail,
            "command": visible(view.command),
            "checkpointDir": visible(view.checkpoint_dir),
            "attempts": [
                {
                    "job": one.job,
                    "place": one.place,
                    "commit": one.git_commit,
                    "code": one.code_digest,
                    "message": one.reason and visible(one.reason.message),
                    "logTail": one.reason and one.reason.log_tail,
                }
                for one in view.attempts
            ],
        },
    }


def _compared(study: Compared) -> Document:
    best = study.best and {
        "point": study.best.point,
        "values": [number(value) for value in study.best.values],
        "interval": study.best.interval and [number(end) for end in study.best.interval],
        "runs": study.best.runs,
        "params": parameters(study.best.params),
        "warnings": [visible(warning) for warning in study.best.warnings],
    }
    return {"name": study.name, "best": best, "rank": study.rank, "cost": asdict(study.cost)}


def comparison(found: Comparison) -> Document:
    return {
        "studies": [_compared(study) for study in found.studies],
        "differences": [
            [key, [value and visible(value) for value in by_study.values()]]
            for key, by_study in found.differences.items()
        ],
    }


def public(document: Document) -> Document:
    return {key: value for key, value in document.items() if key != "private"}


def curve(view: CurveView) -> Document:
    def rounded(values: Sequence[float]) -> list[float | str]:
        return [number(float(f"{value:.7g}")) for value in values]

    band = {"lows": rounded(view.lows), "highs": rounded(view.highs)} if view.lows else {}
    return {"steps": view.steps, "values": rounded(view.values), **band}
