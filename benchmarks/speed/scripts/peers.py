"""Runs a study under one of the peers, with that peer's own interpreter."""

import os
import random
import subprocess
import sys
import time
from typing import Any

import trial
from trial import PLAN

FOLDER, TRIALS, PARALLEL = PLAN["folder"], PLAN["trials"], PLAN["parallel"]
JUDGED_STEP, LAST_STEP = PLAN["judged_step"], PLAN["steps"] + 1


def hypertune() -> None:
    """It has no local controller. A bare pool of processes is the floor for any tuner."""
    from concurrent.futures import ThreadPoolExecutor

    def launch(number: int) -> None:
        variables = {**os.environ, "CLOUD_ML_HP_METRIC_FILE": f"{FOLDER}/{number}.metrics"}
        subprocess.run([sys.executable, trial.__file__], env=variables, check=True)

    with ThreadPoolExecutor(PARALLEL) as pool:
        list(pool.map(launch, range(TRIALS)))


def syne() -> None:
    from syne_tune import StoppingCriterion, Tuner
    from syne_tune.backend import LocalBackend
    from syne_tune.config_space import uniform
    from syne_tune.optimizer.baselines import ASHA, RandomSearch

    space = {"x": uniform(0, 1)}
    if JUDGED_STEP:
        scheduler = ASHA(
            space, metric="loss", time_attr="step", max_t=LAST_STEP, grace_period=JUDGED_STEP
        )
    else:
        scheduler = RandomSearch(space, metrics=["loss"])
    Tuner(
        trial_backend=LocalBackend(entry_point=trial.__file__, rotate_gpus=False),
        scheduler=scheduler,
        stop_criterion=StoppingCriterion(
            max_num_trials_started=TRIALS - 1
        ),  # It means "more than".
        wait_trial_completion_when_stopping=True,
        n_workers=PARALLEL,
        sleep_time=0.1,  # Its default is 5 s.
    ).run()


def ray() -> None:
    from ray import tune

    def trainable(_config: dict[str, float]) -> None:
        trial.train(lambda name, value, step: tune.report({name: value, "step": step}))

    _tune(trainable)


def ray_reuse() -> None:
    """Its best case: only the two workers import torch, and each does so once."""

    def trainable(config: dict[str, float]) -> dict[str, float]:
        import short_trial

        return {"loss": short_trial.train(config["x"] / 100, FOLDER)}

    _tune(trainable, reuse_actors=True)


def _tune(trainable: Any, **options: Any) -> None:
    import ray
    from ray import tune

    ray.init(
        address="local",
        num_cpus=PARALLEL,
        include_dashboard=False,
        object_store_memory=100 * 2**20,
        _node_ip_address="127.0.0.1",
        _temp_dir=f"{FOLDER}/r",  # Short, because it holds sockets.
    )
    halving = None
    if JUDGED_STEP:
        halving = tune.schedulers.ASHAScheduler(
            max_t=LAST_STEP, grace_period=JUDGED_STEP, reduction_factor=3
        )
    tune.Tuner(
        trainable,
        param_space={"x": tune.uniform(0, 1)},
        run_config=tune.RunConfig(name="study", storage_path=FOLDER),
        tune_config=tune.TuneConfig(
            metric="loss", mode="min", num_samples=TRIALS, scheduler=halving, **options
        ),
    ).fit()
    ray.shutdown()


def _optuna_study(storage: str | None = f"sqlite:///{FOLDER}/study.db", first_rung: int = 1) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(
        study_name="study",
        storage=storage,
        load_if_exists=True,
        sampler=optuna.samplers.RandomSampler(),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=first_rung, reduction_factor=3),
    )


def _judged(asked: Any, value: float, step: int) -> bool:
    asked.report(value, step)
    return bool(asked.should_prune())


def _optuna_worker() -> None:
    def objective(asked: Any) -> float:
        asked.suggest_float("x", 0, 1)
        return trial.train(lambda _name, value, step: _judged(asked, value, step))

    _optuna_study().optimize(objective, n_trials=TRIALS // PARALLEL)


def optuna() -> None:
    _optuna_study()  # Two processes cannot both create its tables.
    others = [
        subprocess.Popen([sys.executable, __file__, "_optuna_worker"]) for _ in range(PARALLEL - 1)
    ]
    _optuna_worker()
    sys.exit(sum(other.wait() != 0 for other in others))


def optuna_rate() -> None:
    """Its best case: one process, so no wait for a lock, and no rung, where it is far slower."""
    study = _optuna_study(first_rung=LAST_STEP)
    running, rates = [study.ask() for _ in range(TRIALS)], []
    for step in range(1, PLAN["steps"] + 1):
        start = time.perf_counter()
        for asked in running:
            _judged(asked, 1.0, step)
        rates.append(TRIALS / (time.perf_counter() - start))
    trial.publish("rates", rates)


def optuna_growth() -> None:
    """Times a first report and its verdict in memory, once for each of `steps` further trials."""
    study, luck, costs = _optuna_study(None), random.Random(0), []
    import optuna

    for _ in range(TRIALS):
        value = luck.random()
        study.add_trial(
            optuna.trial.create_trial(
                state=optuna.trial.TrialState.PRUNED,
                intermediate_values={1: value},
                system_attrs={"completed_rung_0": value},
            )
        )
    for _ in range(PLAN["steps"]):
        asked, value = study.ask(), luck.random()
        start = time.perf_counter()
        _judged(asked, value, 1)
        costs.append(time.perf_counter() - start)
        study.tell(asked, value)
    trial.publish("costs", costs)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
