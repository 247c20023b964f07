"""What it costs `auto` to choose a new point, in a small study and a large one."""

import json
import random
import statistics
import time
from pathlib import Path

from benchmarks.speed.table import Figure, Line
from hpt_orchestrator.formats.study_reader import read_submitted
from hpt_orchestrator.model.records import Point, Summary, Trial, TrialState, Verdict
from hpt_orchestrator.search.scheduler import Resume, Slot, Steps
from hpt_orchestrator.search.schedulers import build_scheduler

_STEPS = Steps(1, 50)
_NAMES = "abcdefgh"
_TURNS, _DRAWS = 5, 10


def _loss(params: dict[str, float], step: int) -> float:
    return sum((share - 0.3) ** 2 for share in params.values()) + params["a"] / step


class _Study:
    """It is restored, as after a restart, with half as many points at each gate as at the last."""

    def __init__(self, size: int) -> None:
        study = {
            "name": "draw",
            "command": "train",
            "parameters": {name: {"min": 0.0, "max": 1.0} for name in _NAMES},
            "objective": {"metric": "loss", "goal": "minimize"},
            "trials": size + _TURNS * _DRAWS,
            "pruner": {"name": "auto", "pause": True, "max_step": _STEPS.max_step},
        }
        self._scheduler = build_scheduler(read_submitted(json.dumps(study), "."), 0, {})
        luck = random.Random(0)
        self._points = [{name: luck.random() for name in _NAMES} for _ in range(size)]
        self._points.sort(key=lambda params: _loss(params, 1), reverse=True)
        self._paused: dict[int, int] = {}
        for number, params in enumerate(self._points):
            last = min(2 ** (size // (size - number)).bit_length(), _STEPS.max_step)
            curve = {step: [_loss(params, step)] for step in range(1, last + 1)}
            self._scheduler.restore(Point(number, params), curve, _STEPS)
            self._stop(number, last)

    def draw(self) -> float:
        """Return the milliseconds that the next new point took. Resuming one is cheaper."""
        count = len(self._points)
        while len(self._points) == count:
            cost = self._follow_suggestion()
        return cost

    def _follow_suggestion(self) -> float:
        slot = Slot(1, frozenset(self._paused), 0, _STEPS)
        start = time.perf_counter()
        suggestion = self._scheduler.suggest(slot)
        cost = time.perf_counter() - start
        if isinstance(suggestion, Resume):
            number = suggestion.point
        else:
            number = len(self._points)
            self._points.append(suggestion.point.params)
        for step in range(self._paused.pop(number, 0) + 1, _STEPS.max_step + 1):
            values = [_loss(self._points[number], step)]
            if self._scheduler.on_report(number, step, values, _STEPS) is Verdict.PAUSE:
                break
        self._stop(number, step)
        return cost * 1e3

    def _stop(self, number: int, step: int) -> None:
        if _STEPS.is_complete(step):
            summary = Summary(_loss(self._points[number], step), step)
            trial = Trial(number, number, {}, state=TrialState.SUCCEEDED, summary=summary)
            self._scheduler.on_end(trial)
        else:
            self._paused[number] = step


def draw(peers: Path | None, sizes: tuple[int, int] = (200, 20_000)) -> list[Line]:
    studies = {size: _Study(size) for size in sizes}
    costs: dict[int, list[float]] = {size: [] for size in sizes}
    for _ in range(_TURNS):
        for size, study in studies.items():
            costs[size].append(statistics.median(study.draw() for _ in range(_DRAWS)))
    small, large = sizes
    measure, own = f"An `auto` draw at {large:,} trials", Figure("hpt", costs[large], "ms")
    return [
        Line(measure, own, Figure(f"at {small:,} trials", costs[small], "ms"), 2),
        Line(measure, own, Figure("The limit", [100], "ms"), 1),
    ]
