"""Studies side by side: the best of each, what it cost, and how their definitions differ.

The fields of `Comparison` and `Compared` are a stable API, and the keys of `hpt compare --json`.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats import differences
from hpt_orchestrator.formats.native import origin
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import identity
from hpt_orchestrator.model.wording import count

_LONGEST_VALUE = 200


@dataclass(frozen=True)
class Best:
    number: int
    point: int
    value: float
    values: tuple[float, ...]
    interval: tuple[float, float] | None
    """Of `value`, if that is a mean over repeats."""
    runs: int
    params: dict[str, Any]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Cost:
    """Of all its trials, including those that failed or are excluded."""

    trials: int
    steps: int
    seconds: float
    gpu_hours: float | None
    """None if the study does not say how many GPUs a trial has."""


@dataclass(frozen=True)
class Compared:
    name: str
    state: str
    objectives: tuple[str, ...]
    best: Best | None
    rank: int | None
    """From 1, among the studies with the same first objective. None if there is no other."""
    cost: Cost


@dataclass(frozen=True)
class Comparison:
    studies: tuple[Compared, ...]
    differences: dict[str, dict[str, str | None]]
    """By key of the study file and then by study. None where a study lacks the key."""


def compare(client: Client, names: Sequence[str]) -> Comparison:
    if not names:
        raise InputError("Name the studies to compare.")
    views = [client.study(name) for name in dict.fromkeys(names)]
    studies = (_compared(view, client.trials(view.name), _rank(view, views)) for view in views)
    return Comparison(tuple(studies), _differences(views))


def _compared(view: StudyView, trials: Sequence[TrialView], rank: int | None) -> Compared:
    seconds = sum(trial.seconds for trial in trials)
    cost = Cost(
        sum(bool(trial.attempts) for trial in trials),
        sum(trial.steps_run or 0 for trial in trials),
        round(seconds, 3),
        seconds * view.gpus_per_trial / 3600 if view.gpus_per_trial else None,
    )
    objectives = tuple(map(str, view.objectives))
    return Compared(view.name, view.state, objectives, _best(view, trials), rank, cost)


def _best(view: StudyView, trials: Sequence[TrialView]) -> Best | None:
    best = view.best
    if best is None:
        return None
    result = view.results(trial for trial in trials if trial.point == best.point)[0]
    interval = result.estimates[0].interval if result.estimates else None
    values = view.best_values or best.values
    runs, params = len(result.succeeded), view.point_params(best)
    return Best(
        best.number, best.point, values[0], values, interval, runs, params, view.best_warnings
    )


def _rank(view: StudyView, views: Sequence[StudyView]) -> int | None:
    goal = view.objectives[:1]
    peers = [one.best_values for one in views if one.best_values and one.objectives[:1] == goal]
    if not view.best_values or not peers[1:]:
        return None
    own = ranking.losses(goal, view.best_values)
    return 1 + sum(ranking.losses(goal, values) < own for values in peers)


def _differences(views: Sequence[StudyView]) -> dict[str, dict[str, str | None]]:
    settings = {view.name: _settings(view) for view in views}
    keys = dict.fromkeys(key for own in settings.values() for key in own)
    table = {key: {name: own.get(key) for name, own in settings.items()} for key in keys}
    differing = [key for key, row in table.items() if len(set(row.values())) > 1]
    return {key: table[key] for key in sorted(differing, key=lambda k: "parameters." not in k)}


def _settings(view: StudyView) -> dict[str, str]:
    study = view.definition
    found = {
        key: _in_brief(text)
        for key, text in differences.settings(study).items()
        if text and not key.startswith(f"{origin.KEY}.")
    }
    for name in study.space.searched_names if study.space.is_list else ():
        found[f"parameters.{name}"] = "given by its points"
    if points := study.space.points:
        found["points"] = f"{count(len(points), 'listed point')} ({_digest(identity(points))})"
    return found


def _in_brief(text: str) -> str:
    """A config file or a manifest is told from another by its digest."""
    if len(text) <= _LONGEST_VALUE and "\n" not in text.strip():
        return text.strip()
    return f"{' '.join(text.split())[:40]}... ({_digest(text)})"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
