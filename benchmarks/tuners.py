"""Tuners for `benchmarks.judge`: hpt, random search, Optuna and Syne Tune."""

import heapq
import json
import math
from functools import partial

import numpy as np
import optuna
from optuna import distributions, pruners, samplers

optuna.logging.set_verbosity(optuna.logging.ERROR)


def study_file(bench, pruner):
    """A study that names no sampler."""
    return {
        "name": "replay",
        "command": "train",
        "parameters": {
            name: [*range(n)] if n else {"min": 0.0, "max": 1.0} for name, n in bench.space.items()
        },
        "objective": {"metric": "loss", "goal": "minimize"},
        "trials": bench.trials,
        "pruner": pruner and {**pruner, "max_step": bench.steps},
    }


class Stored:
    """What hpt's store would hold of a study."""

    def __init__(self):
        self.points, self.curves, self.ended, self.paused = [], [], {}, set()


def read(file):
    # hpt is imported late, so that a peer can run where it is not installed.
    from hpt_orchestrator.formats.study_reader import read_submitted

    return read_submitted(json.dumps(file), ".")


def replay(pruner, bench, seed, slots=1):
    return drive(read(study_file(bench, pruner)), bench, seed, Stored(), slots)


def drive(study, bench, seed, stored, slots=1):
    """Call hpt's scheduler as its engine does, and yield the time at which each step will end.

    A step takes one unit of time, and a start `bench.restart_cost`. It goes on from `stored`, and
    adds to that.
    """
    from hpt_orchestrator.model.reasons import Cause, Reason
    from hpt_orchestrator.model.records import Summary, Trial, TrialState, Verdict
    from hpt_orchestrator.search.scheduler import Resume, Slot, Start, Steps
    from hpt_orchestrator.search.schedulers import build_scheduler

    scheduler = build_scheduler(study, seed, {})
    steps, now, running = Steps(1, bench.steps), 0, []
    curves, paused = stored.curves, stored.paused
    for point, curve in zip(stored.points, curves, strict=True):
        scheduler.restore(point, curve, steps)
        if point.number in stored.ended:
            scheduler.on_end(stored.ended[point.number])
    while True:
        while len(running) < slots:
            match scheduler.suggest(Slot(study.trials - len(curves), paused, len(running), steps)):
                case Resume(trial):
                    paused.remove(trial)
                case Start(point):
                    trial = bench.start(point.params)
                    stored.points.append(point)
                    curves.append({})
                case None:
                    break
            heapq.heappush(running, (now + bench.restart_cost + 1, trial, len(curves[trial])))
        if not running:
            return

        verdict = None
        while verdict is None:  # Until then, the scheduler's answer to a free slot stays the same.
            now, trial, began = heapq.heappop(running)
            yield now
            value = bench.step(trial)
            step = len(curves[trial]) + 1
            curves[trial][step] = [value]
            state = reason = None
            if not math.isfinite(value):
                state, reason = TrialState.FAILED, Reason(Cause.NOT_FINITE, "")
            elif step == bench.steps:
                state = TrialState.SUCCEEDED
            if study.pruner and math.isfinite(value):
                verdict = scheduler.on_report(trial, step, [value], steps)
            if verdict is Verdict.PRUNE:
                state = TrialState.PRUNED
            if state:
                stored.ended[trial] = Trial(
                    trial, trial, {}, "", state, reason, Summary(value, step)
                )
                scheduler.on_end(stored.ended[trial])
            elif verdict is Verdict.PAUSE:
                paused.add(trial)
            else:
                heapq.heappush(running, (now + 1, trial, began))
                continue
            if step > began + 1:  # The engine needs two reports to time a restart.
                steps = Steps(1, bench.steps, bench.restart_cost)
            break


PAUSING = {"name": "auto", "pause": True}


def _hpt(pruner, bench, seed):
    for _ in replay(pruner, bench, seed):
        pass


hpt = partial(_hpt, PAUSING)
hpt_without_pause = partial(_hpt, {"name": "auto"})
hpt_without_pruner = partial(_hpt, None)


def random(bench, seed):
    draw = np.random.default_rng(seed)
    while True:
        trial = bench.start(
            {name: draw.integers(n) if n else draw.random() for name, n in bench.space.items()}
        )
        for _ in range(bench.steps):
            bench.step(trial)


def _optuna(sampler, pruner, bench, seed):
    study = optuna.create_study(
        study_name=str(seed), sampler=sampler(seed=seed), pruner=pruner(bench.steps)
    )
    space = {
        name: distributions.CategoricalDistribution([*range(n)])
        if n
        else distributions.FloatDistribution(0, 1)
        for name, n in bench.space.items()
    }
    while True:
        asked = study.ask(space)
        trial = bench.start(asked.params)
        for step in range(1, bench.steps + 1):
            value = bench.step(trial)
            asked.report(value, step)
            if not math.isfinite(value) or (step < bench.steps and asked.should_prune()):
                study.tell(asked, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(asked, value)


tpe = partial(_optuna, samplers.TPESampler, lambda steps: pruners.NopPruner())
gp = partial(_optuna, samplers.GPSampler, lambda steps: pruners.NopPruner())
tpe_median = partial(_optuna, samplers.TPESampler, lambda steps: pruners.MedianPruner())
tpe_asha = partial(
    _optuna, samplers.TPESampler, lambda steps: pruners.SuccessiveHalvingPruner(1, 3)
)
tpe_hyperband = partial(
    _optuna, samplers.TPESampler, lambda steps: pruners.HyperbandPruner(1, steps, 3)
)


def _syne_tune(name, bench, seed):
    from syne_tune import config_space
    from syne_tune.backend.trial_status import Trial
    from syne_tune.optimizer import baselines

    np.random.seed(seed)
    space = {
        key: config_space.choice([*range(n)]) if n else config_space.uniform(0, 1)
        for key, n in bench.space.items()
    }
    scheduler = getattr(baselines, name)(
        config_space=space, metric="loss", time_attr="step", max_t=bench.steps, random_seed=seed
    )
    worst = -math.inf
    while True:
        params = scheduler.suggest().config
        trial = Trial(bench.start(params), params, None)
        scheduler.on_trial_add(trial)
        for step in range(1, bench.steps + 1):
            value = bench.step(trial.trial_id)
            worst = np.fmax(worst, value)
            loss = value if math.isfinite(value) else max(worst, 0) + 1
            if (
                scheduler.on_trial_result(trial, {"loss": loss, "step": step}) == "STOP"
                or loss != value
            ):
                break
        scheduler.on_trial_remove(trial)


syne_tune_cqr = partial(_syne_tune, "ASHACQR")
