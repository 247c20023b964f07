"""An excluded point leaves no trace in a search, and one that runs again is judged afresh."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hpt_orchestrator.search.schedulers import SCHEDULERS
from tests.search.simulation import Simulation
from tests.search.small_studies import EPOCHS, LOSS, PAUSING, TWO, bowl, noise, study_of

PRUNERS = [
    {"name": "auto", "pause": True},
    {"name": "auto"},
    {"name": "asha", "pause": True},
    {"name": "asha"},
    {"name": "hyperband"},
    {"name": "median", "n_startup_trials": 2},
    {"name": "threshold", "upper": 1.3},
]


def test_every_pruner_is_tested_here():
    assert {pruner["name"] for pruner in PRUNERS} == SCHEDULERS.keys()


@pytest.mark.parametrize("sampler", ["auto", "tpe"])
@pytest.mark.parametrize("pruner", PRUNERS, ids=str)
def test_search_goes_on_the_same_whatever_the_excluded_points_were(pruner, sampler):
    pruner = pruner | {"max_step": 9}

    def mended(params, step):
        return bowl(params, step) + noise(params, 0) / 2

    def after(seed, bug):
        first = Simulation(study_of(pruner, 8, sampler=sampler), bug, EPOCHS, seed)
        study = study_of(pruner, 20, sampler=sampler)
        second = Simulation(study, mended, EPOCHS, after=first, excluded=range(8))
        return second.points[8:], second.log, second.lengths[8:]

    too_good = after(2, lambda params, step: params["y"] - 100)
    crashing = after(3, lambda params, step: None if params["x"] < 0.5 else 100)
    assert too_good == crashing
    assert min(too_good[2]) < max(too_good[2]) == 9


def test_fit_that_learnt_from_a_point_is_dropped_when_that_is_excluded_or_taken_back():
    def goes_on(first, excluded):
        spoilt = copy.copy(first)
        state = first.search.state()
        fit = [-weight for weight in state["forecast_fit"]]
        spoilt.search = SimpleNamespace(state=lambda: state | {"forecast_fit": fit})
        study = study_of(None, len(first.points) + 4)
        runs = [Simulation(study, bowl, [1], after=f, excluded=excluded) for f in (first, spoilt)]
        return runs[0], runs[0].points == runs[1].points

    first = Simulation(study_of(None, 12), bowl, [1])
    assert not goes_on(first, [])[1]
    second, is_dropped = goes_on(first, [0])
    assert is_dropped
    assert not goes_on(second, [0])[1]
    assert goes_on(second, [])[1]


def test_place_of_excluded_points_counts_as_unexplored():
    crowd = [{"x": 0.2 + n / 1000, "y": 0.9} for n in range(20)]
    spread = [{"x": x, "y": y} for x in (0.4, 0.6, 0.9) for y in (0.1, 0.4, 0.7)]
    first = Simulation(study_of(None, 29, points=spread + crowd), bowl, [1])
    study = replace(first.study, trials=36)
    second = Simulation(study, bowl, [1], after=first, excluded=range(9, 29))
    assert min(bowl(point.params, 1) for point in second.points[29:]) < 1.01


def test_study_whose_points_are_all_excluded_opens_again():
    first = Simulation(study_of(None, 7), bowl, [1])
    second = Simulation(study_of(None, 14), bowl, [1], after=first, excluded=range(7))
    sevenths = [int(7 * (point.params["x"] - 0.175) / 0.65) for point in second.points[7:]]
    assert sorted(sevenths) == [*range(7)]


def test_excluded_point_does_not_hide_that_all_others_crash():
    first = Simulation(study_of(None, 1), bowl, [1])
    second = Simulation(study_of(None, 5), lambda *_: None, [1], after=first, excluded=[0])
    assert {0.04, 0.96} & {*second.points[4].params.values()}


@pytest.mark.parametrize(
    ("sampler", "objective"),
    [({"name": "nsga2", "population_size": 3}, TWO), ({"name": "cmaes", "popsize": 4}, LOSS)],
    ids=["nsga2", "cmaes"],
)
def test_generations_go_on_without_their_excluded_members(sampler, objective):
    def train(params, step):
        return [bowl(params, step), params["x"]][: 1 + (objective is TWO)]

    first = Simulation(study_of(None, 11, objective, sampler=sampler), train, [1])
    study = replace(first.study, trials=22)
    assert len(Simulation(study, train, [1], after=first, excluded=range(9)).points) == 22


@pytest.mark.parametrize("pruner", [PAUSING, {"name": "auto", "max_step": 9}], ids=str)
@pytest.mark.parametrize("rebuilds", [False, True])
def test_point_that_runs_again_is_judged_by_its_new_values(pruner, rebuilds):
    first = Simulation(study_of(pruner, 12), bowl, EPOCHS)

    def verdicts(shift):
        second = Simulation(
            first.study,
            lambda p, step: bowl(p, step) + shift,
            EPOCHS,
            rebuilds=rebuilds,
            after=first,
            again=[3],
        )
        return [event for point, _, event in second.log if point == 3]

    assert set(verdicts(-5)) == {"continue"}
    assert verdicts(5) == ["pause" if pruner.get("pause") else "prune"]
