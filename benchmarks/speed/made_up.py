"""Large studies in a real store, made by copying the one trial of a real `hpt run`."""

import contextlib
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.speed.running import BenchmarkError, plain_environment
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.model.records import Report
from hpt_orchestrator.store.store import Changes

_STUDY = {
    "name": "speed",
    "command": ["echo", "#hpt1", "loss={{x}}"],
    "parameters": {"x": {"min": 0.0, "max": 1.0}},
    "objective": {"metric": "loss", "goal": "minimize"},
    "sampler": "random",
    "trials": 1,
}


def start_hpt(
    folder: Path, *arguments: str, through: tuple[str, ...] = ()
) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [*through, sys.executable, "-m", "hpt_orchestrator", *arguments],
        cwd=folder,
        env=plain_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(process: "subprocess.Popen[str]") -> str:
    output = process.communicate()[0]
    if process.returncode:
        raise BenchmarkError(f"hpt exited with {process.returncode}: {output[-3000:]}")
    return output


@contextlib.contextmanager
def project(trials: int, steps: int = 0, keys: Mapping[str, Any] | None = None) -> Iterator[Path]:
    """Yield a folder with study.yaml and its succeeded trials, each with `steps` more reports."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.yaml").write_text(json.dumps({**_STUDY, **(keys or {})}))
        output_of(start_hpt(folder, "run", "study.yaml"))
        _copy_trial(Home(folder / ".hpt"), trials, steps)
        yield folder


def _copy_trial(home: Home, trials: int, steps: int) -> None:
    with contextlib.closing(home.open_store()) as store:
        with store.snapshot() as snapshot:
            stored = snapshot.study("speed")
            (point,), (trial,) = snapshot.points(stored.id), snapshot.trials(stored.id)
            (attempt,) = snapshot.attempts(stored.id, [trial])[0]
        changes, luck = Changes(release=True), random.Random(0)
        for number in range(1, trials):
            params = {"x": luck.random()}
            changes.points[number] = replace(point, number=number, params=params)
            changes.attempts[number, 1] = replace(attempt, trial=number)
            changes.trials[number] = replace(
                trial,
                number=number,
                point=number,
                params=params,
                summary=replace(trial.summary, value=params["x"]),
                discarded=True,  # It has no folder.
            )
        changes.reports = [
            Report(number, 1, "bench", step, "accuracy", step, luck.random(), 0.0, False)
            for number in range(trials)
            for step in range(1, steps + 1)
        ]
        store.commit(store.take_over(stored, this_process(), ""), changes)
