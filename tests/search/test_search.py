import json
import math
from dataclasses import replace

import optuna
import pytest

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.model.space import identity
from hpt_orchestrator.search.scheduler import Steps
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.support.studies import make_study, propose

SAMPLERS = [
    {"name": "auto"},
    {"name": "tpe", "n_startup_trials": 3},
    {"name": "tpe", "n_startup_trials": 3, "group": True},
    {"name": "random"},
    {"name": "cmaes", "popsize": 4},
    {"name": "gp", "n_startup_trials": 9},
    {"name": "qmc", "scramble": True},
    {"name": "nsga2", "population_size": 3},
]
MIXED = {
    "x": {"min": 1e-3, "max": 10.0, "log": True},
    "y": {"min": 0.0, "max": 1.0, "step": 0.1},
    "n": {"min": 1, "max": 64, "log": True},
    "kind": ["a", True, 1, [2, 3]],
    "extra": {"min": 0.0, "max": 1.0, "when": {"kind": "a"}},
    "fixed": 7,
}
FINITE = {
    "a": [1, 2, 3],
    "b": {"min": 0, "max": 4, "step": 2, "when": {"a": [1, 2]}},
    "c": [True, 1],
}


def score(params):
    return -((math.log10(params["x"]) + 1) ** 2) if "x" in params else params["a"]


def ended(point):
    summary = Summary(score(point.params))
    return Trial(
        point.number, point.number, point.params, state=TrialState.SUCCEEDED, summary=summary
    )


def stored(state):
    return json.loads(json.dumps(state))


def run(study, count, seed=1, restart=False):
    search, points = build_scheduler(study, seed, {}), []
    while len(points) < count and (point := propose(search)):
        points.append(point)
        search.on_end(ended(point))
        if restart:
            search = build_scheduler(study, seed, stored(search.state()))
            for old in points:
                search.restore(replace(old, search_state=stored(old.search_state)), {}, Steps())
                search.on_end(ended(old))
    return [point.params for point in points]


@pytest.mark.parametrize("sampler", SAMPLERS, ids=str)
def test_seed_fixes_the_study_and_restarts_do_not_change_it(sampler):
    study = make_study(parameters=MIXED, sampler=sampler, trials=11)
    points = run(study, 11)
    assert points == run(study, 11, restart=True)
    assert points[:3] != run(study, 3, seed=2)
    assert len(set(map(identity, points))) == 11
    for point in points:
        assert ("extra" in point) == (point["kind"] == "a")
        for parameter in filter(lambda p: p.name in point, study.space.parameters):
            value = point[parameter.name]
            assert identity(parameter.domain.find(value)) == identity(value)


@pytest.mark.parametrize("sampler", [*SAMPLERS, {"name": "grid"}], ids=str)
def test_finite_space_is_used_up_with_no_point_twice(sampler):
    study = make_study(parameters=FINITE, sampler=sampler, trials=99, points=[{"a": 3}])
    points = run(study, 99)
    assert sorted(map(identity, points)) == sorted(map(identity, study.space.grid()))
    assert points[0]["a"] == 3


def test_points_that_are_still_running_are_not_proposed_again():
    search = build_scheduler(make_study(parameters=FINITE, sampler="tpe", trials=99), 1, {})
    points = [identity(propose(search).params) for _ in range(14)]
    assert len(set(points)) == 14
    assert propose(search) is None


def test_listed_points_run_first_and_once_across_restarts():
    listed = [{"x": 0.5, "kind": "a"}, {"x": 0.25}]
    points = run(make_study(parameters=MIXED, points=listed, trials=5), 5, restart=True)
    assert [point["x"] for point in points].count(0.25) == 1
    assert (points[0]["x"], points[0]["kind"], points[1]["x"]) == (0.5, "a", 0.25)


def test_list_alone_is_the_whole_study():
    study = make_study(parameters={"c": 0}, points=[{"a": 1, "b": 2}, {"a": 1}, {"a": 2, "c": 5}])
    expected = [{"c": 0, "a": 1, "b": 2}, {"c": 0, "a": 1}, {"c": 5, "a": 2}]
    assert run(study, 9) == run(study, 9, restart=True) == expected


@pytest.mark.parametrize("sampler", ["auto", "tpe", "cmaes"])
def test_sampler_learns(sampler):
    parameters = {"x": {"min": 1e-6, "max": 1e6, "log": True}, "y": MIXED["y"]}
    scores = [
        score(p) for p in run(make_study(parameters=parameters, sampler=sampler, trials=60), 60)
    ]
    random = [
        score(p) for p in run(make_study(parameters=parameters, sampler="random", trials=60), 60)
    ]
    assert sorted(scores[30:])[15] > sorted(random[30:])[15] / 3


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("asha", optuna.pruners.SuccessiveHalvingPruner(1, 3)),
        ("hyperband", optuna.pruners.HyperbandPruner(1, 10, 3)),
        (
            {"name": "median", "n_startup_trials": 2, "interval_steps": 2},
            optuna.pruners.MedianPruner(2, 1, 2),
        ),
        ({"name": "threshold", "upper": 0.9}, optuna.pruners.ThresholdPruner(upper=0.9)),
    ],
    ids=["asha", "hyperband", "median", "threshold"],
)
def test_verdicts_are_optunas_even_with_a_restart_after_every_trial(ours, theirs):
    study = make_study(parameters={"a": {"min": 0, "max": 39}}, pruner=ours)
    reference = optuna.create_study(direction="maximize", pruner=theirs, study_name="seed-1")
    history, ends = [], []
    for number in range(40):
        curve = {step: math.sin(number * 7 + step / 5) for step in range(1, 11)}
        trial = reference.ask()
        for end, value in curve.items():
            trial.report(value, end)
            if end < 10 and trial.should_prune():
                break
        if end < 10:
            reference.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            reference.tell(trial, value)

        search = build_scheduler(study, 1, {})
        for point, seen, record in history:
            search.restore(point, {step: [value] for step, value in seen.items()}, Steps())
            search.on_end(record)
        point = propose(search)
        assert (
            next(
                (
                    s
                    for s in curve
                    if search.on_report(number, s, [curve[s]], Steps(1, 10)) == "prune"
                ),
                10,
            )
            == end
        )
        state = TrialState.PRUNED if end < 10 else TrialState.SUCCEEDED
        history.append(
            (
                replace(point, search_state=stored(search.state(number))),
                {step: curve[step] for step in range(1, end + 1)},
                Trial(number, number, point.params, state=state, summary=Summary(value)),
            )
        )
        ends.append(end)
    assert min(ends) < max(ends) == 10


# CMA-ES centres on the best point, here the very edge, so up to half its draws fall beyond it.
@pytest.mark.parametrize(("sampler", "share"), [("tpe", 0.7), ("cmaes", 1)])
@pytest.mark.parametrize("cause", [Cause.NOT_FINITE, Cause.OUT_OF_MEMORY])
def test_sampler_learns_to_avoid_a_region_that_fails_by_itself(sampler, share, cause):
    """The score rises towards the edge of the region, so it is the failures that must teach."""
    parameters = {name: {"min": 0.0, "max": 1.0} for name in "xy"}
    study = make_study(parameters=parameters, sampler=sampler, trials=60)

    def late_failures(cause):
        failures = 0
        for seed in range(3):
            search = build_scheduler(study, seed, {})
            for number in range(60):
                x = (point := propose(search)).params["x"]
                trial = Trial(
                    number, number, point.params, "", TrialState.SUCCEEDED, None, Summary(x)
                )
                if x > 0.5:
                    trial = replace(trial, state=TrialState.FAILED, reason=Reason(cause, ""))
                    failures += number >= 30
                search.on_end(trial)
        return failures

    assert late_failures(cause) < share * late_failures(Cause.LOST)


def test_median_pruner_looks_at_a_long_curve_ever_less_often():
    search = build_scheduler(make_study(parameters={"a": [1, 2]}, pruner="median"), 1, {})
    propose(search)
    judged = [
        step for step in range(1, 100_000) if search.on_report(0, step, [1.0], Steps()) is not None
    ]
    assert judged[:128] == list(range(1, 129))
    assert len(judged) < 800
