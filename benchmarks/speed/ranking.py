"""What a trial costs in a large study whose keys depend on which trials are best."""

import contextlib
import re
from pathlib import Path

import psutil

from benchmarks.speed import made_up
from benchmarks.speed.running import BenchmarkError
from benchmarks.speed.table import Figure, Line

# Neither the patience nor the target is ever reached.
_KEYS = {
    "checkpoints": {"keep": 3},
    "budget": {"patience": 1_000_000},
    "objective": {"metric": "loss", "goal": "minimize", "target": -1},
}
_WARM_UP = 10


def milliseconds_per_trial(folder: Path, done: int, more: int, warm_up: int = _WARM_UP) -> float:
    """Only the time between two trials' starts counts, since reading the study costs far more."""
    first, last = done + warm_up, done + warm_up + more
    total = last + 2 * warm_up
    process = made_up.start_hpt(folder, "run", "study.yaml", "--trials", str(total))
    assert process.stdout is not None
    marks: list[tuple[int, float]] = []
    for line in process.stdout:
        found = re.match(r"Trial (\d+) started", line)
        if found and len(marks) < 2 and int(found[1]) >= (last if marks else first):
            marks.append((int(found[1]), sum(psutil.Process(process.pid).cpu_times()[:2])))
    if process.wait() or len(marks) < 2:
        raise BenchmarkError(f"`hpt run` exited with {process.returncode} before trial {last}.")
    (began, before), (ended, after) = marks
    return 1e3 * (after - before) / (ended - began)


def keep(_peers: Path | None, trials: int = 20_000, more: int = 200, turns: int = 3) -> list[Line]:
    with contextlib.ExitStack() as stack:
        folders = [stack.enter_context(made_up.project(trials, keys=keys)) for keys in (_KEYS, {})]
        costs: list[list[float]] = [[], []]
        for turn in range(turns):
            for folder, found in zip(folders, costs, strict=True):
                done = trials + turn * (more + 3 * _WARM_UP)
                found.append(milliseconds_per_trial(folder, done, more))
    return [
        Line(
            f"Processor time per trial with `keep`, `patience` and `target`, at {trials:,} trials",
            Figure("hpt", costs[0], "ms"),
            Figure("without them", costs[1], "ms"),
            1.5,
        )
    ]
