"""The rows that compare a study with preload to the same study without it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks import training
from benchmarks.speed.running import SCRIPTS, TUNERS, Plan, running
from benchmarks.speed.table import Figure, Line
from hpt_orchestrator.client.connection import connect
from hpt_orchestrator.engine.home import Home

_WITHOUT = "without preload"


def _study(plan: Plan, script: str, preload: bool) -> dict[str, Any]:
    command = [sys.executable, str(SCRIPTS / script), "{{x}}"]
    return {**plan.study(), "command": command, "local": {"preload": preload}}


def start(_peers: Path | None, trials: int = 8) -> list[Line]:
    def measure(preload: bool) -> list[float]:
        plan = Plan("hpt", trials)
        with running(plan, study=_study(plan, "heavy_start.py", preload)) as run:
            run.finish()
            later = connect(Home(run.folder / ".hpt"), None).trials("speed")[1:]
            return [(trial.value - trial.attempts[0].create_time) * 1e3 for trial in later]

    ours, ordinary = Figure("hpt", measure(True), "ms"), Figure(_WITHOUT, measure(False), "ms")
    return [
        Line(
            "With preload, launch to the end of torch's and Lightning's imports",
            ours,
            ordinary,
            1 / 20,
        )
    ]


def short(peers: Path | None, trials: int = 40, turns: int = 3) -> list[Line]:
    def measure(tuner: str, preload: bool = False) -> float:
        plan = Plan(tuner, trials, parallel=2)
        with running(plan, peers, study=_study(plan, "short_trial.py", preload)) as run:
            return run.finish_all_trials()

    preloaded, reused = [], []
    for _ in range(turns):
        preloaded.append(measure("hpt", preload=True))
        reused += [measure("ray_reuse")] if peers else []
    ours = Figure("hpt", preloaded, "s")
    name = f"With preload, {trials} short torch trials, two at a time"
    return [
        Line(name, ours, Figure(_WITHOUT, [measure("hpt")], "s"), 1 / 5),
        Line(name, ours, Figure(TUNERS["ray_reuse"], reused, "s") if reused else None, 1),
    ]


def fashion(_peers: Path | None, seeds: Sequence[int] = (4, 5, 6)) -> list[Line]:
    runs: dict[bool, list[training.Run]] = {True: [], False: []}
    for seed in seeds:
        for preload, found in runs.items():
            found.append(
                training.run("fashion_mnist", [f"seed={seed}", f"local.preload={preload}"])
            )
    labels = {True: "hpt", False: _WITHOUT}
    ours, ordinary = (Figure(labels[on], [r.seconds for r in runs[on]], "s") for on in runs)
    steps = [Figure(labels[on], [r.steps for r in runs[on]], "epochs") for on in runs]
    return [
        Line("With preload, the pruned Fashion-MNIST study", ours, ordinary, 0.6, context=steps)
    ]
