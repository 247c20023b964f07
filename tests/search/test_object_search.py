"""A sampler that was passed as an object is driven as Optuna would drive it."""

import copy
from dataclasses import replace

import optuna
import pytest
from optuna import samplers

from hpt_orchestrator.search.samplers import objects
from tests.search.small_studies import SQUARE, UNIT
from tests.search.test_guide import restored, revised, rows, run, score, study_of
from tests.support.studies import propose

STEPS = {"x": [0.5, 0.25, 1.0], "y": {"min": 0.0, "max": 0.3, "step": 0.1}}


@pytest.fixture
def given(monkeypatch):
    def study_with(sampler, parameters=SQUARE, **keys):
        monkeypatch.setattr(objects, "_copiers", {})
        objects.hold(lambda: copy.deepcopy(sampler))
        return study_of(objects.form_of(sampler), parameters, **keys)

    return study_with


def values(points):
    return [tuple(point.params.values()) for point in points]


@pytest.mark.parametrize(
    "sampler",
    [
        samplers.TPESampler(seed=1, n_startup_trials=3),
        samplers.CmaEsSampler(seed=1, popsize=4),
        samplers.PartialFixedSampler({"kind": "b"}, samplers.TPESampler(seed=1)),
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_points_are_those_that_optuna_itself_would_get(given, sampler):
    def objective(trial):
        params = {name: trial.suggest_float(name, 0, 1) for name in "xy"}
        trial.suggest_categorical("kind", ["a", "b", None])
        return score(params)

    points = run(restored(given(sampler, {**SQUARE, "kind": ["a", "b", None]}), []), 14)
    reference = optuna.create_study(direction="maximize", sampler=sampler)
    reference.optimize(objective, 14)
    assert [point.params for point in points] == [trial.params for trial in reference.trials]


@pytest.mark.filterwarnings("ignore:.*not supported by `GridSampler`")
@pytest.mark.parametrize("first", [9, 2])
def test_grid_runs_its_own_values_once_and_stops_the_study_also_across_a_restart(given, first):
    grid = {"x": [0.25, 1.0], "y": [0.1, 0.7], "sizes": [[8, 8]]}
    space = {"x": STEPS["x"], "y": UNIT, "sizes": [[4], [8, 8]]}
    study = given(samplers.GridSampler(grid), space, require="x < 1 or y < 0.5")
    points = run(restored(study, []), first)
    points += run(search := restored(study, points), 9)
    assert sorted(values(points)) == [(0.25, 0.1, [8, 8]), (0.25, 0.7, [8, 8]), (1.0, 0.1, [8, 8])]
    assert search.proposer.ending.message == "Its GridSampler stopped it."


def test_brute_force_covers_a_conditional_space_after_its_listed_point(given):
    space = {**STEPS, "on": {"choices": [True, 1], "when": {"x": 1.0}}}
    study = given(samplers.BruteForceSampler(seed=0), space, points=[{"x": 0.25}])
    points = run(restored(study, []), 99)
    assert len(points) == study.space.size == 16 and points[0].params["x"] == 0.25


def test_seeded_sampler_repeats_no_point_after_a_restart(given):
    study = given(samplers.RandomSampler(seed=0))
    points = run(restored(study, []), 6)
    assert points[:3] + run(restored(study, points[:3]), 3) == points


def test_running_points_are_not_proposed_again(given):
    search = restored(given(samplers.RandomSampler(seed=0), STEPS), [])
    assert len(set(values(propose(search) for _ in range(12)))) == 12


class Faulty(samplers.RandomSampler):
    def after_trial(self, study, trial, state, values):
        raise KeyError("lost")


@pytest.mark.parametrize(
    ("sampler", "count", "said"),
    [
        (Faulty(), 1, "Its Faulty raised KeyError: 'lost'."),
        (samplers.BruteForceSampler(), 0, "step must be given"),
        (samplers.GridSampler({"x": [7], "y": [0]}), 0, "x=7 is not float from 0.0 to 1.0"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*out of range")
def test_samplers_fault_ends_the_search_and_nothing_is_drawn_at_random(given, sampler, count, said):
    assert len(run(search := restored(given(sampler), []), 5)) == count
    assert search.proposer.ending.code == "sampler_failed"
    assert said in search.proposer.ending.message


def test_sampler_sees_priors_and_earlier_points_whole_until_it_has_its_own(given):
    def seen(search):
        study = search.proposer._object._optuna
        done = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
        assert all(trial.params.keys() == set("xyz") for trial in done)
        assert study.best_value == max(trial.value for trial in done)
        return len(done)

    earlier = run(restored(given(samplers.RandomSampler(seed=0)), []), 5)
    study = given(samplers.RandomSampler(seed=1), {**SQUARE, "z": UNIT})
    search = revised(replace(study, priors=rows(30, 0, lambda params: 99)), earlier)
    run(search, 1)
    assert seen(search) == 36
    run(search, 20)
    assert seen(search) == 21
