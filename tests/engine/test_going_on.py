"""Seeded weeks of revising, excluding and retrying at any moment, on a stand-in back end."""

import random

import pytest

from hpt_orchestrator.model.errors import ConflictError
from tests.support.stand_in_engine import resuming

SPACES = [
    {"x": {"min": 0.0, "max": 1.0}, "act": ["a", "b"]},
    {"x": {"min": 0.5, "max": 4.0, "log": True}, "act": ["b", "c", "d"]},
    {"x": {"min": 0, "max": 3}, "act": "a"},
    {"x": [0.25, 2], "act": ["a", "b"], "y": {"min": 0.0, "max": 1.0, "when": {"act": "b"}}},
    {"x": 1.0, "z": [1, 2, 3], "double": {"expr": "z * 2"}},
]
PRUNERS = [
    None,
    {"name": "auto", "pause": True, "max_step": 4},
    {"name": "auto"},
    {"name": "asha", "pause": True, "max_step": 4},
    {"name": "hyperband", "max_step": 4},
    {"name": "median"},
]
script = resuming(4, lambda params, step: params["x"] * step)


@pytest.mark.parametrize("seed", range(12))
def test_every_study_ends_with_its_points_intact_and_the_true_best(engine, seed):
    luck = random.Random(seed)
    keys = {"repeats": {"seed": [0, 1]}} if luck.random() < 0.3 else {}
    keys |= {"checkpoints": {"keep": 1}} if luck.random() < 0.3 else {}
    keys |= {"pruner": PRUNERS[seed % len(PRUNERS)], "parallel": luck.choice([1, 3])}
    keys |= {"sampler": luck.choice(["auto", "tpe", "random", "cmaes", "nsga2"])}
    run = engine(parameters=SPACES[0], trials=6, seed=seed, **keys)
    known = []
    for _ in range(8):
        run.run(script, turns=luck.choice([1, 4, 15, 1000]))
        assert [trial.params for trial in run.trials][: len(known)] == known
        known = [trial.params for trial in run.trials]
        some = luck.sample(range(len(known)), min(len(known), luck.randint(1, 4)))
        match luck.choice(["revise", "revise", "list", "exclude", "undo", "again"]):
            case "revise":
                run.revise(parameters=luck.choice(SPACES), trials=run.keys["trials"] + 3)
            case "list":
                run.revise(points=[{"x": luck.randint(5, 99)}])
            case "exclude":
                run.exclude(some)
                run.run_again()
            case "undo":
                run.exclude(range(len(known)), undo=True)
                run.run_again()
            case "again":
                try:
                    run.run_again(again=some)
                except ConflictError:  # One has a job, or lacks a parameter.
                    run.run_again()
    study, trials = run.run_again().run(script).study, run.trials
    assert study.state == "succeeded" and all(trial.ended for trial in trials)
    assert study.planned_trials == len(trials) and not run.backend.running()
    firsts = [repr(trial.params) for trial in trials if trial.repeat == 0]
    assert len(set(firsts)) == len(firsts)
    finished = [trial for trial in trials if trial.state == "succeeded"]
    assert all(trial.value == trial.params["x"] * 4 for trial in finished)
    whole = [r.values[0] for r in study.results(trials) if r.complete]
    assert not whole or (study.best_value == max(whole) and not study.best.excluded)
    for listed in run.keys.get("points", ()):
        assert listed["x"] in [trial.params["x"] for trial in trials]
