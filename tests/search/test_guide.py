"""Optuna's samplers after a revision, and with priors."""

import json
import random
import statistics
from dataclasses import replace

import pytest

from hpt_orchestrator.model.priors import Prior
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.model.study import Lineage
from hpt_orchestrator.search.revision import point_state
from hpt_orchestrator.search.scheduler import Steps
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.search.small_studies import SQUARE, UNIT
from tests.support.studies import make_study, propose

NSGA2 = {"name": "nsga2", "population_size": 8}
LEARNERS = ["tpe", "cmaes", NSGA2]


def score(params):
    return -((params["x"] - 0.15) ** 2 + (params["y"] - 0.85) ** 2)


def end(search, point):
    summary = Summary(score(point.params))
    search.on_end(Trial(0, point.number, point.params, "", TrialState.SUCCEEDED, None, summary))


def restored(study, points, seed=1, state=None, excluded=()):
    search = build_scheduler(study, seed, json.loads(json.dumps(state or {})))
    for point in points:
        if point.number in excluded:
            search.restore_excluded(point, Steps())
        else:
            search.restore(point, {}, Steps())
            end(search, point)
    return search


def run(search, count):
    points = []
    while len(points) < count and (point := propose(search)):
        points.append(point)
        end(search, point)
    return points


def study_of(sampler, parameters=SQUARE, priors=None, **keys):
    study = make_study(parameters=parameters, sampler=sampler, trials=999, **keys)
    return replace(study, priors=priors)


def revised(study, points, seed=1):
    outside = sum(bool(study.space.strays(p.params) or study.space.lacks(p.params)) for p in points)
    study = replace(study, lineage=Lineage(2, len(points), outside))
    return restored(
        study, [replace(p, search_state=point_state(p.search_state)) for p in points], seed
    )


def rows(count, seed, of=score, **keys):
    luck = random.Random(seed)
    places = [{"x": luck.random(), "y": luck.random()} for _ in range(count)]
    return tuple(Prior(params, (of(params),), **keys) for params in places)


def typical_loss(runs):
    return statistics.median(-score(point.params) for points in runs for point in points)


def cold(sampler, count, parameters=SQUARE):
    return [run(restored(study_of(sampler, parameters), [], seed), count) for seed in range(4)]


@pytest.mark.parametrize("sampler", LEARNERS, ids=str)
def test_priors_on_another_scale_guide_the_first_points_and_are_no_points(sampler):
    runs = []
    for seed in range(4):
        priors = rows(30, seed, lambda params: 1000 * score(params) + 5000)
        search = restored(study_of(sampler, priors=priors), [], seed)
        runs.append(run(search, 8))
        assert [point.number for point in runs[-1]] == list(range(8))
        assert len(search.history.optuna.trials) == 8  # Pruners read this.
    assert typical_loss(runs) < typical_loss(cold(sampler, 8)) / 3


@pytest.mark.parametrize("sampler", ["tpe", "cmaes"])
def test_priors_that_point_the_wrong_way_do_not_trap_the_search(sampler):
    study = study_of(sampler, priors=rows(5000, 0, lambda params: -score(params)))
    late = [run(restored(study, [], seed), 60)[45:] for seed in range(3)]
    assert typical_loss(late) < 0.03  # A random point's is 0.37, and the priors' best has 1.4.


def test_priors_may_be_partial_outside_the_space_pruned_or_from_two_sources():
    priors = (
        *(replace(p, params={"x": p.params["x"], "kind": "gone"}) for p in rows(40, 1)),
        *rows(40, 2, lambda params: score(params) - 99, source=1),
        Prior({"x": 7, "y": -7}, (5.0,), 1, trained=0.1),
        Prior({"x": "text"}, (1.0,), 2),
    )
    study = study_of("tpe", {**SQUARE, "kind": ["a", "b"]}, priors)
    points = [p for seed in range(4) for p in run(restored(study, [], seed), 6)]
    assert statistics.median(abs(point.params["x"] - 0.15) for point in points) < 0.15
    assert not any(study.space.strays(p.params) or study.space.lacks(p.params) for p in points)


@pytest.mark.parametrize("sampler", ["random", "qmc", "grid"])
def test_sampler_that_cannot_learn_ignores_priors(sampler):
    steps = {name: {**UNIT, "step": 0.1} for name in "xy"}
    with_and_without = (study_of(sampler, steps, priors) for priors in (rows(30, 0), None))
    first, second = (run(restored(study, []), 6) for study in with_and_without)
    assert first == second


@pytest.mark.parametrize("sampler", LEARNERS, ids=str)
def test_restart_changes_no_guided_point(sampler):
    study = study_of(sampler, priors=rows(30, 0))
    search = restored(study, [])
    points = run(search, 9)
    assert run(restored(study, points, state=search.state()), 4) == run(search, 4)


REVISIONS = {
    "narrower": (
        {"x": {"min": -0.2, "max": 1.0}, "y": UNIT, "z": UNIT},
        {**SQUARE, "z": {"min": 0.0, "max": 0.01}},
    ),
    "new parameter": (SQUARE, {**SQUARE, "z": UNIT}),
    "other choices": ({**SQUARE, "c": ["a", "b"]}, {**SQUARE, "c": ["d", "e"]}),
    "made constant": ({**SQUARE, "z": UNIT}, {**SQUARE, "z": 0.5}),
}


@pytest.mark.parametrize("sampler", LEARNERS, ids=str)
@pytest.mark.parametrize("revision", REVISIONS)
def test_earlier_points_go_on_teaching_after_a_revision(sampler, revision):
    before, after = REVISIONS[revision]
    earlier = cold(sampler, 24, before)
    runs = [run(revised(study_of(sampler, after), old, n), 8) for n, old in enumerate(earlier)]
    assert typical_loss(runs) < typical_loss(cold(sampler, 8, after)) / 2


@pytest.mark.parametrize(
    "sampler",
    [
        {"name": "tpe", "n_startup_trials": 2},
        {"name": "gp", "n_startup_trials": 99},
        {"name": "cmaes", "popsize": 4, "use_separable_cma": True},
        {"name": "cmaes", "popsize": 4, "with_margin": True},
        {"name": "nsga2", "population_size": 2},
        {"name": "qmc"},
    ],
    ids=str,
)
def test_sampler_models_every_parameter_of_the_revised_space(sampler):
    earlier = run(restored(study_of(sampler), []), 11)
    study = study_of(sampler, {"x": {"min": 0.0, "max": 0.5}, "y": UNIT, "z": UNIT})
    search = revised(study, earlier)
    points, history = run(search, 10), search.history
    assert not any(study.space.strays(point.params) for point in points)
    history.ask(built := search.proposer._sampler(21, 0))
    related = built.infer_relative_search_space(history.for_samplers, history.trial(21))
    assert set(related) == set("xyz")
    if sampler["name"] == "cmaes":
        assert 2 in points[-1].search_state.values()  # Its third generation.


def test_revised_grid_runs_only_its_new_cells():
    earlier = run(restored(study_of("grid", {"x": [0, 1, 2], "y": [0, 1]}), []), 99)
    search = revised(study_of("grid", {"x": [1, 1.5, 2], "y": [0, 1]}), earlier)
    points = run(search, 99)
    assert [(p.number, p.params) for p in points] == [(6 + y, {"x": 1.5, "y": y}) for y in (0, 1)]


def test_listed_point_outside_the_range_runs_and_leaves_the_sampler_its_model():
    study = study_of("cmaes")
    study = replace(study, space=replace(study.space, points=({"x": 3.0},)))
    first, *_, last = run(restored(study, []), 5)
    assert first.params["x"] == 3.0 and "cma:generation" in last.search_state


def test_nsga2_goes_on_when_its_parents_are_excluded():
    study = study_of({"name": "nsga2", "population_size": 3})
    search = restored(study, [])
    points = run(search, 5)
    for excluded in ({0}, {0, 1}, {0, 1, 2}):
        assert len(run(restored(study, points, 1, search.state(), excluded), 8)) == 8
