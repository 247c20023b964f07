"""Tunes the Fashion-MNIST example with and without pruning, and compares wall time and accuracy.

Each study is the example's own file, run by the `hpt` command and timed from its start to its exit.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from hpt_orchestrator.client.connection import connect
from hpt_orchestrator.engine.home import Home

STUDY = Path(__file__).parents[1] / "examples/fashion_mnist/study.yaml"
TOLERANCE = 0.003
PRUNERS = ["{name: auto, max_step: 9}", "{name: auto, max_step: 9, pause: true}"]


@dataclass(frozen=True)
class Run:
    seconds: float
    epochs: int
    starts: int
    finishes: list[tuple[float, float]]
    """For each trial that succeeded, the seconds until it ended, and its validation accuracy."""

    @property
    def accuracy(self) -> float:
        return max(value for _, value in self.finishes)

    def seconds_to(self, accuracy: float) -> float:
        return min((at for at, value in self.finishes if value >= accuracy), default=float("inf"))


def run(seed: int, pruner: str) -> Run:
    command = [sys.executable, "-m", "hpt_orchestrator", "run", str(STUDY), f"--set=seed={seed}"]
    command.append(f"--set=pruner={pruner}")
    with tempfile.TemporaryDirectory() as folder:
        began = time.time()
        environment = {**os.environ, "HPT_HOME": folder}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds = time.time() - began
        trials = connect(Home(Path(folder)), None).trials("fashion")
    succeeded = (trial for trial in trials if trial.state == "succeeded")
    return Run(
        seconds,
        sum(trial.steps_run or 0 for trial in trials),
        sum(len(trial.attempts) for trial in trials),
        [((t.attempts[-1].end_time or 0) - began, t.values[0]) for t in succeeded],
    )


def compare(whole: Run, pruned: Run) -> dict[str, float]:
    goal = whole.accuracy - TOLERANCE
    return {
        "unpruned_seconds": whole.seconds,
        "unpruned_accuracy": whole.accuracy,
        "unpruned_seconds_to_goal": whole.seconds_to(goal),
        "pruned_seconds": pruned.seconds,
        "pruned_accuracy": pruned.accuracy,
        "pruned_seconds_to_goal": pruned.seconds_to(goal),
        "pruned_epochs": pruned.epochs,
        "pruned_starts": pruned.starts,
        "points_lost": 100 * (whole.accuracy - pruned.accuracy),
        "share_of_time": pruned.seconds / whole.seconds,
        "share_of_time_to_goal": pruned.seconds_to(goal) / whole.seconds,
    }


def show(pruner: str, seed: int | str, row: dict[str, float]) -> None:
    figures = {key: round(value, 4) for key, value in row.items()}
    print(json.dumps({"pruner": pruner, "seed": seed, **figures}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--pruners", nargs="+", default=PRUNERS, help="each as in a study file")
    arguments = parser.parse_args()
    rows: dict[str, list[dict[str, float]]] = {pruner: [] for pruner in arguments.pruners}
    for seed in arguments.seeds:
        whole = run(seed, "none")
        for pruner, found in rows.items():
            found.append(compare(whole, run(seed, pruner)))
            show(pruner, seed, found[-1])
    for pruner, found in rows.items():
        show(pruner, "mean", {key: statistics.fmean(row[key] for row in found) for key in found[0]})


if __name__ == "__main__":
    main()
