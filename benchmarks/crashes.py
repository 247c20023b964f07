"""How samplers and the failure limit cope with crashes, on made-up functions and a made-up clock.

python -m benchmarks.crashes [--samplers auto,tpe] [--faults outage] [--seeds 40] [--parallel 4]
"""

import argparse
import heapq
import math
import random
import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchmarks import tuners
from hpt_orchestrator.engine.failures import too_many_failures
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.scheduler import Slot, Start
from hpt_orchestrator.search.schedulers import build_scheduler

TRIALS = 60
PARAMETERS = {
    "lr": {"min": 1e-5, "max": 1.0, "log": True},
    "batch": {"min": 16, "max": 512, "log": True},
    "dropout": {"min": 0.0, "max": 1.0},
    "opt": list("abcde"),
    "norm": ["batch", "layer", "none"],
    "amp": [False, True],
}
FAULTS: dict[str, Callable[[Params, int, float], bool]] = {
    "none": lambda params, number, luck: False,
    "1-of-5": lambda params, number, luck: params["opt"] == "e",
    "1-of-3": lambda params, number, luck: params["norm"] == "none",
    "1-of-2": lambda params, number, luck: params["amp"],
    "3-of-5": lambda params, number, luck: params["opt"] in "cde",
    "4-of-5": lambda params, number, luck: params["opt"] != "a",
    "wide": lambda params, number, luck: params["lr"] > 1e-3,
    "range": lambda params, number, luck: params["batch"] > 200,
    "pair": lambda params, number, luck: params["amp"] and params["lr"] > 0.003,
    "product": lambda params, number, luck: params["batch"] * (1 + 7 * params["dropout"]) > 800,
    "often": lambda params, number, luck: params["lr"] > 0.02 and luck < 0.75,
    "outage": lambda params, number, luck: 15 <= number < 27,
    "flakes": lambda params, number, luck: luck < 0.1,
    "broken": lambda params, number, luck: True,
}


def function(seed: int, fault: str) -> Callable[[Params], float]:
    """Return a bowl whose bottom, at 0, is in a random place that does not crash."""
    draw = random.Random(f"function {seed}")
    while True:
        best: dict[str, Any] = {
            "lr": 10 ** draw.uniform(-5, 0),
            "batch": 2 ** draw.uniform(4, 9),
            "dropout": draw.random(),
            **{name: draw.choice(list(PARAMETERS[name])) for name in ("opt", "norm", "amp")},
        }
        if fault in ("flakes", "broken") or not FAULTS[fault](best, 0, 0):
            break
    return lambda params: float(
        (math.log10(params["lr"] / best["lr"]) / 5) ** 2
        + (math.log2(params["batch"] / best["batch"]) / 5) ** 2
        + (params["dropout"] - best["dropout"]) ** 2
        + 0.03 * sum(params[name] != best[name] for name in ("opt", "norm", "amp"))
    )


def study_of(sampler: str, parallel: int) -> Study:
    objective = {"metric": "loss", "goal": "minimize"}
    keys = {"parameters": PARAMETERS, "objective": objective, "sampler": sampler}
    sizes = {"trials": TRIALS, "parallel": parallel}
    return tuners.read({"name": "s", "command": "true", **keys, **sizes})


def run(study: Study, fault: str, seed: int) -> tuple[list[Trial], int | None]:
    """Run every trial. Also return how many had ended when the failure limit would have struck."""
    search, loss, draw = (
        build_scheduler(study, seed, {}),
        function(seed, fault),
        random.Random(seed),
    )
    trials: list[Trial] = []
    running: list[tuple[float, int, bool]] = []
    now, struck = 0.0, None
    for ended in range(1, TRIALS + 1):
        while len(running) < (study.parallel or 1) and len(trials) < TRIALS:
            start = search.suggest(Slot(TRIALS - len(trials), running=len(running)))
            assert isinstance(start, Start)
            number, params = start.point.number, start.point.params
            trials.append(Trial(number, number, params, state=TrialState.RUNNING))
            crashes = FAULTS[fault](params, number, draw.random())
            seconds = draw.uniform(0.5, 1.5) * (0.2 if crashes else 1)
            heapq.heappush(running, (now + seconds, number, crashes))
        now, number, crashes = heapq.heappop(running)
        trial = trials[number]
        if crashes:
            trial = replace(trial, state=TrialState.FAILED, reason=Reason(Cause.EXIT_CODE, ""))
        else:
            trial = replace(trial, state=TrialState.SUCCEEDED, summary=Summary(loss(trial.params)))
        trials[number] = trial
        search.on_end(trial)
        if struck is None and too_many_failures(study, trials, 0):
            struck = ended
            if fault == "broken":
                break
    return trials, struck


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samplers", default="auto,tpe,cmaes,nsga2,random")
    parser.add_argument("--faults", default=",".join(FAULTS))
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--parallel", type=int, default=1)
    asked = parser.parse_args()
    seeds = range(asked.first_seed, asked.first_seed + asked.seeds)
    print("sampler fault    crashed  studies failed  after trials  best (mean)")
    for sampler in asked.samplers.split(","):
        study = study_of(sampler, asked.parallel)
        for fault in asked.faults.split(","):
            runs = [run(study, fault, seed) for seed in seeds]
            states = [trial.state for trials, _ in runs for trial in trials if trial.state.ended]
            struck = [when for _, when in runs if when] or [0]
            bests = [min((t.value or 1 for t in trials), default=1) for trials, _ in runs]
            print(
                f"{sampler:7} {fault:8} {states.count(TrialState.FAILED) / len(states):7.1%}"
                f"{sum(map(bool, struck)):10} of {len(runs):<3}{statistics.fmean(struck):12.1f}"
                f"  {statistics.fmean(bests):.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
