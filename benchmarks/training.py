"""Tunes the examples with and without pruning, and compares their results and their training.

Each study is the example's own file, run by the `hpt` command and timed from its start to its exit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from hpt_orchestrator.client.connection import connect
from hpt_orchestrator.engine.home import Home

EXAMPLES = Path(__file__).parents[1] / "examples"
# Each example's file states `auto` and its own max_step.
PRUNERS = {"none": ["pruner=none"], "auto": [], "pause": ["pruner.pause=true"]}
HEADER = """\
| Example | Seed | Pruner | Best | Steps | Of unpruned | Starts | Seconds |
|---|---|---|---|---|---|---|---|"""


@dataclass(frozen=True)
class Run:
    best: float
    """The score of the best fully trained trial."""
    maximize: bool
    steps: int
    starts: int
    seconds: float


def run(example: str, settings: Sequence[str]) -> Run:
    file = EXAMPLES / example / "study.yaml"
    command = [sys.executable, "-m", "hpt_orchestrator", "run", str(file), "--name=benchmark"]
    command += [f"--set={setting}" for setting in settings]
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        environment = {**os.environ, "HPT_HOME": folder}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        seconds = time.monotonic() - began
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        client = connect(Home(Path(folder)), None)
        study, trials = client.study("benchmark"), client.trials("benchmark")
    if study.best_value is None or study.objective is None:
        sys.exit(f"{done.stdout}No trial of {example} was trained to the end.")
    if failed := study.trial_counts.get("failed"):
        print(f"{failed} of the next study's trials failed.", file=sys.stderr)
    return Run(
        study.best_value,
        study.objective.goal == "maximize",
        sum(trial.steps_run or 0 for trial in trials),
        sum(len(trial.attempts) for trial in trials),
        seconds,
    )


def summary(whole: Sequence[Run], pruned: Sequence[Run]) -> str:
    """Judge the mean over seeds. A score better than the unpruned spread counts as within it."""
    low, high = min(one.best for one in whole), max(one.best for one in whole)

    def within(score: float) -> bool:
        return score >= low if whole[0].maximize else score <= high

    mean = fmean(one.best for one in pruned)
    share = sum(one.steps for one in pruned) / sum(one.steps for one in whole)
    time_share = sum(one.seconds for one in pruned) / sum(one.seconds for one in whole)
    return (
        f"mean best {mean:.4f}, unpruned {low:.4f} to {high:.4f} "
        f"({sum(within(one.best) for one in pruned)} of {len(pruned)} seeds within or better), "
        f"in {share:.0%} of the steps and {time_share:.0%} of the time. Within the spread in at "
        f"most half of the steps: {'yes' if within(mean) and share <= 0.5 else 'no'}."
    )


def main(words: Sequence[str] | None = None) -> None:
    examples, pruners = ["fashion_mnist", "boosting"], ["auto", "pause"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", nargs="+", choices=examples, default=examples)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--pruners", nargs="+", choices=pruners, default=pruners)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="passed to every hpt run"
    )
    arguments = parser.parse_args(words)
    print(HEADER)
    summaries = []
    for example in arguments.examples:
        runs: dict[str, list[Run]] = {pruner: [] for pruner in ("none", *arguments.pruners)}
        for seed in arguments.seeds:
            for pruner, found in runs.items():
                one = run(example, [*arguments.set, f"seed={seed}", *PRUNERS[pruner]])
                found.append(one)
                share = one.steps / runs["none"][-1].steps
                print(
                    f"| {example} | {seed} | {pruner} | {one.best:.4f} | {one.steps} | "
                    f"{share:.0%} | {one.starts} | {one.seconds:.0f} |",
                    flush=True,
                )
        whole = runs.pop("none")
        summaries += [f"{example}, {name}: {summary(whole, found)}" for name, found in runs.items()]
    print("", *summaries, sep="\n")


if __name__ == "__main__":
    main()
