"""The rows in which every tuner runs the same trials."""

import contextlib
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.speed.running import TUNERS, Plan, Run, running, wait_until_gone
from benchmarks.speed.table import Figure, Line

_SETTLE_SECONDS = 2.0
_LATER_STEP = 40
_HOPELESS_TRIALS = 5


def _in_turns(
    peers: Path | None, runs: Mapping[str, int], measure: Callable[[str], list[float]], unit: str
) -> dict[str, Figure]:
    """The tuners take turns, so that a machine that drifts is the same for all of them."""
    samples: dict[str, list[float]] = {tuner: [] for tuner in runs if peers or tuner == "hpt"}
    for turn in range(max(runs.values())):
        for tuner in samples:
            if turn < runs[tuner]:
                samples[tuner] += measure(tuner)
    return {tuner: Figure(TUNERS[tuner], found, unit) for tuner, found in samples.items()}


def _fastest(figures: Mapping[str, Figure], *tuners: str) -> tuple[Figure | None, list[Figure]]:
    """Return the fastest of these, and the others."""
    ordered = sorted((figures[t] for t in tuners if t in figures), key=lambda one: one.median)
    return next(iter(ordered), None), ordered[1:]


def report(peers: Path | None) -> list[Line]:
    def measure(tuner: str) -> list[float]:
        with running(Plan(tuner, steps=300, step_seconds=0.005, judged_step=1), peers) as run:
            return [statistics.median(run.published("0.end")) * 1e6]

    runs = {"hpt": 5, "syne": 5, "hypertune": 3, "ray": 2, "optuna": 2}
    figures = _in_turns(peers, runs, measure, "µs")
    fastest, slower = _fastest(figures, "hypertune", "ray", "optuna")
    name = "Training loop blocked per report"
    return [
        Line(name, figures["hpt"], figures.get("syne"), 1),
        Line(name, figures["hpt"], fastest, 1 / 15, context=slower),
    ]


def sweep(peers: Path | None, trials: int = 40, turns: int = 3) -> list[Line]:
    def measure(tuner: str) -> list[float]:
        with running(Plan(tuner, trials=trials, parallel=2), peers) as run:
            return [run.finish_all_trials()]

    runs = {"hpt": turns, "syne": turns, "hypertune": turns, "optuna": 1, "ray": 1}
    figures = _in_turns(peers, runs, measure, "s")
    fastest, context = _fastest(figures, "syne", "ray")
    for tuner, label in (("hypertune", "bare processes"), ("optuna", "Optuna, with no processes,")):
        context += [Figure(label, figures[tuner].samples, "s")] if tuner in figures else []
    name = f"{trials} one-report trials, two at a time, a process each"
    return [Line(name, figures["hpt"], fastest, 1 / 3, context=context)]


def _until_gone(peers: Path | None, step: int) -> dict[str, Figure]:
    def measure(tuner: str) -> list[float]:
        plan = Plan(tuner, _HOPELESS_TRIALS + 1, steps=1000, step_seconds=0.02, judged_step=step)
        delays = []
        with running(plan, peers) as run:
            for number in range(1, plan.trials):
                mark = run.published(f"{number}.mark")
                delays.append((wait_until_gone(mark["pid"]) - mark["time"]) * 1e3)
                if not (run.folder / f"{number}.end").exists():
                    raise run.failure("ended a trial without running its `finally` block")
        return delays

    return _in_turns(peers, {"hpt": 2, "ray": 1}, measure, "ms")


def prune(peers: Path | None) -> list[Line]:
    later, first = _until_gone(peers, _LATER_STEP), _until_gone(peers, 1)
    return [
        Line("Hopeless report to process gone, `finally` run", later["hpt"], later.get("ray"), 0.5),
        Line("The same at a trial's very first report", first["hpt"], first.get("ray"), 0.5),
    ]


def megabytes(*processes: psutil.Process) -> float:
    resident = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            resident += process.memory_info().rss
    return resident / 2**20


@dataclass(frozen=True)
class IdleMemory:
    command: float
    all_but_trial: float

    @classmethod
    def of(cls, run: Run) -> "IdleMemory":
        trial = run.published("0.mark")["pid"]
        time.sleep(_SETTLE_SECONDS)
        family = [process for process in run.family() if process.pid != trial]
        return cls(megabytes(family[0]), megabytes(*family))


def idle_memory(tuner: str, peers: Path | None = None) -> IdleMemory:
    with running(Plan(tuner, step_seconds=60), peers) as run:
        return IdleMemory.of(run)


def idle(peers: Path | None) -> list[Line]:
    ours = [idle_memory("hpt") for _ in range(2)]
    ray = [idle_memory("ray", peers).all_but_trial for _ in range(2 if peers else 0)]
    beside = Figure("hpt with the trial's keeper and relay", [m.all_but_trial for m in ours], "MB")
    return [
        Line(
            "Idle orchestrator's memory",
            Figure("hpt", [memory.command for memory in ours], "MB"),
            Figure(TUNERS["ray"], ray, "MB") if ray else None,
            1 / 5,
            context=[beside],
        )
    ]
