"""A study's results in other tools' shapes.

An export gets passed around, so it holds no command, variable, manifest or line of a log: any of
them may hold a token.
"""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from typing import Any

from hpt_orchestrator.cli import documents, points
from hpt_orchestrator.client.frames import several_metrics, times
from hpt_orchestrator.client.views import StudyView, TrialView, shown_state
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.terminal import visible

_FORMULA_STARTS = ("=", "+", "-", "@")
_SEARCH_KEYS = ("parameters", "objective", "sampler", "pruner", "seed", "trials", "repeats")
_CMLE_STATES = {
    "pending": "QUEUED",
    "running": "RUNNING",
    "paused": "QUEUED",
    "succeeded": "SUCCEEDED",
    "pruned": "SUCCEEDED",
    "failed": "FAILED",
}


def _stamp(at: float | None) -> str | None:
    if at is None:
        return None
    return f"{datetime.fromtimestamp(at, timezone.utc):%Y-%m-%dT%H:%M:%S.%f}Z"


def _trial(trial: TrialView) -> dict[str, Any]:
    """A reason's message may quote the log, so only its code is kept."""
    start, end = map(_stamp, times([trial]))
    reason = trial.reason and {"code": trial.reason.code}
    return {**documents.trial(trial), "reason": reason, "start_time": start, "end_time": end}


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return visible(f"'{text}" if is_formula else text)


def _about_points(study: StudyView, trials: Sequence[TrialView]) -> dict[int, dict[str, Any]]:
    """Return, by point, the cells that apply only with repeats or several objectives."""
    results = study.results(trials)
    front = {result.point for result in ranking.front(study.objectives, results)}
    cells: dict[int, dict[str, Any]] = {}
    for result in results:
        row = cells[result.point] = {}
        if study.objectives[1:]:
            row["pareto"] = result.point in front
        if study.repeats > 1:
            row["point"] = result.point
            for name, one in points.estimates(study, result).items():
                row |= {f"{figure}.{name}": value for figure, value in one.cells.items()}
    return cells


def as_csv(study: StudyView, trials: Sequence[TrialView]) -> str:
    params = list(dict.fromkeys(name for trial in trials for name in trial.params))
    metrics = sorted({name for trial in trials for name in trial.metrics})
    several = several_metrics(study)
    about = _about_points(study, trials)
    fixed = ["number", "state", "value", "last_step", "attempts", "seconds", "reason"]
    header = [*fixed, "start_time", "end_time", *(f"params.{name}" for name in params)]
    header += [*(f"metrics.{name}" for name in metrics), *(f"values.{name}" for name in several)]
    header += [*dict.fromkeys(name for cells in about.values() for name in cells)]
    if any(trial.gpu for trial in trials):
        header += ["gpu.peak_memory_bytes", "gpu.utilization", "gpu.partial"]
    header.append("excluded")
    rows: list[Iterable[Any]] = [header]
    for trial in trials:
        fields = {
            **_trial(trial),
            "reason": trial.reason and trial.reason.code,
            **{f"params.{name}": value for name, value in trial.params.items()},
            **{f"metrics.{name}": value for name, value in trial.metrics.items()},
            **{f"values.{name}": v for name, v in zip(several, trial.values, strict=False)},
            **{f"gpu.{k}": v for k, v in (vars(trial.gpu) if trial.gpu else {}).items()},
            **about[trial.point],
            **({"pareto": False} if trial.excluded else {}),
        }
        rows.append([fields.get(name) for name in header])
    stream = io.StringIO()
    # Text is quoted, for spreadsheets that would start a new cell at a semicolon.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return stream.getvalue()


def as_json(study: StudyView, trials: Sequence[TrialView], reports: Iterable[Any]) -> Any:
    """Return a document for `json_text`. Its long lists are iterators."""
    results, spec = study.results(trials), study.spec
    return {
        "name": study.name,
        "state": study.state,
        "spec": {key: spec.get(key) for key in _SEARCH_KEYS},
        "best": study.best and study.best.number,
        "best_in_doubt": bool(study.best_warnings),
        "trials": map(_trial, trials),
        "points": (documents.point(study, result) for result in results),
        "pareto": [one.point for one in ranking.front(study.objectives, results)],
        "metrics": (report._asdict() for report in reports),
    }


def as_cmle(study: StudyView, trials: Sequence[TrialView]) -> Any:
    """Google's tools read the first trial as the best."""
    # By point first, or the luckiest repeat of a worse point would lead.
    places = {result.point: at for at, result in enumerate(points.in_order(study, trials))}

    def rank(trial: TrialView) -> tuple[float, ...]:
        value = _finite_value(trial)
        place = places[trial.point] if shown_state(trial) == "succeeded" else len(places)
        return place, *((math.inf,) if value is None else ranking.losses(study.objectives, [value]))

    output = {
        "completedTrialCount": str(sum(shown_state(t) in ("succeeded", "pruned") for t in trials)),
        "isHyperparameterTuningJob": True,
        "hyperparameterMetricTag": study.objective.metric if study.objective else "",
        "trials": [_cmle_trial(study, trial) for trial in sorted(trials, key=rank)],
    }
    return {"trainingOutput": output}


def _finite_value(trial: TrialView) -> float | None:
    """The format cannot mark a trial as excluded, so such a one has no score in it."""
    scored = trial.value is not None and math.isfinite(trial.value) and not trial.excluded
    return trial.value if scored else None


def _cmle_trial(study: StudyView, trial: TrialView) -> dict[str, Any]:
    value, (start, end) = _finite_value(trial), map(_stamp, times([trial]))
    by_best = study.objective is not None and study.objective.use == "best"
    step = trial.best_step if by_best else trial.last_step
    final = {"trainingStep": str(step or 0), "objectiveValue": value}
    fields = {
        "trialId": str(trial.number + 1),
        "hyperparameters": {name: str(value) for name, value in trial.params.items()},
        "finalMetric": final if value is not None and trial.ended else None,
        "isTrialStoppedEarly": shown_state(trial) == "pruned" or None,
        "startTime": start,
        "endTime": end,
        "state": _CMLE_STATES.get(shown_state(trial), "CANCELLED"),
    }
    return {key: field for key, field in fields.items() if field is not None}
