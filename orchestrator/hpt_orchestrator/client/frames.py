"""Trials, points and curves as pandas DataFrames. docs/python.md lists the columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.client.client import MetricView
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model import estimates, ranking

if TYPE_CHECKING:
    from pandas import DataFrame  # type: ignore[import, unused-ignore]

# Stated, so that a study with no trials or no scores has the same columns and types as any other.
_TRIAL_TYPES = {
    "number": "int64",
    "point": "int64",
    "repeat": "int64",
    "state": "object",
    "value": "float64",
    "last_step": "Int64",
    "best_step": "Int64",
    "attempts": "int64",
    "seconds": "float64",
    "reason": "object",
    "start_time": "float64",
    "end_time": "float64",
    "checkpoint_dir": "object",
    "excluded": "bool",
}
_POINT_TYPES = {
    "point": "int64",
    "state": "object",
    "succeeded": "int64",
    **dict.fromkeys(estimates.COLUMNS, "float64"),
    "rank": "Int64",
    "pareto": "bool",
    "tied": "bool",
}
_CURVE_TYPES = {
    "trial": "int64",
    "attempt": "int64",
    "metric": "object",
    "step": "int64",
    "value": "float64",
}


def _pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            "DataFrames need pandas. Run: pip install pandas. `study.trials` works without it."
        ) from error
    return pandas


def _frame(rows: Sequence[Mapping[str, Any]], types: Mapping[str, str]) -> "DataFrame":
    pandas = _pandas()
    others = dict.fromkeys(name for row in rows for name in row if name not in types)
    names = [*types, *sorted(others, key=lambda name: not name.startswith("params."))]
    return pandas.DataFrame(
        {n: pandas.Series([row.get(n) for row in rows], dtype=types.get(n)) for n in names}
    )


def _prefixed(prefix: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in pairs}


def several_metrics(study: StudyView) -> list[str]:
    """Return the objectives that need columns of their own. One alone does not."""
    return [one.metric for one in study.objectives] if study.objectives[1:] else []


def times(views: Sequence[TrialView]) -> tuple[float | None, float | None]:
    """Return when the first of these trials started, and when the last ended, if all have."""
    attempts = [attempt for trial in views for attempt in trial.attempts]
    start = min((one.start_time for one in attempts if one.start_time), default=None)
    end = max((one.end_time for one in attempts if one.end_time), default=None)
    return start, end if all(trial.ended for trial in views) else None


def trials(study: StudyView, views: Sequence[TrialView]) -> "DataFrame":
    rows = [
        {
            **{name: getattr(trial, name, None) for name in _TRIAL_TYPES},
            "attempts": len(trial.attempts),
            "reason": trial.reason and trial.reason.code,
            **dict(zip(("start_time", "end_time"), times([trial]), strict=True)),
            **_prefixed("values", zip(several_metrics(study), trial.values, strict=False)),
            **_prefixed("params", trial.params.items()),
            **_prefixed("metrics", trial.metrics.items()),
        }
        for trial in views
    ]
    frame = _frame(rows, _TRIAL_TYPES | {f"values.{m}": "float64" for m in several_metrics(study)})
    for name in ("start_time", "end_time"):
        frame[name] = _pandas().to_datetime(frame[name], unit="s", utc=True).dt.as_unit("us")
    return frame


def points(study: StudyView, views: Sequence[TrialView]) -> "DataFrame":
    results, objectives = study.results(views), study.objectives
    ranks = {one.point: at for at, one in enumerate(ranking.ranked(objectives, results), 1)}
    front = {one.point for one in ranking.front(objectives, results)}
    tied = {one.point for one in ranking.ties(objectives, results)}
    rows = []
    for result in results:
        row = {
            "point": result.point,
            "state": result.state,
            "succeeded": len(result.succeeded),
            "rank": ranks.get(result.point),
            "pareto": result.point in front,
            "tied": result.point in tied,
            **(result.estimates[0].cells if result.estimates else {}),
            **_prefixed("params", study.point_params(result.trials[0]).items()),
        }
        for metric, found in zip(several_metrics(study), result.estimates, strict=False):
            row |= {f"{name}.{metric}": figure for name, figure in found.cells.items()}
        rows.append(row)
    own = {
        f"{name}.{metric}": "float64"
        for metric in several_metrics(study)
        for name in estimates.COLUMNS
    }
    frame = _frame(rows, _POINT_TYPES | own)
    frame.attrs["best_warnings"] = list(study.best_warnings)
    return frame


def curves(reports: Sequence[MetricView], views: Sequence[TrialView]) -> "DataFrame":
    frame = _pandas().DataFrame(reports, columns=list(_CURVE_TYPES)).astype(_CURVE_TYPES)
    frame["point"] = frame["trial"].map({t.number: t.point for t in views}).astype("int64")
    frame["state"] = frame["trial"].map({t.number: t.state for t in views}).astype("object")
    frame["excluded"] = frame["trial"].isin([t.number for t in views if t.excluded])
    return frame
