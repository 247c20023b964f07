from dataclasses import replace

import pytest

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.search.scheduler import Steps
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.search.simulation import Simulation
from tests.search.small_studies import EPOCHS, LOSS, SQUARE, TWO, study_of
from tests.support.studies import propose

PARAMETERS = {**SQUARE, "opt": list("abe")}


def run(study, fault, count=None):
    """`fault(number, params)` gives a cause, or None. Return the search, its points and trials."""
    search, points, trials = build_scheduler(study, 1, {}), [], []
    for number in range(count or study.trials):
        points.append(point := propose(search))
        x, y = point.params.get("x", 0), point.params.get("y", 0)
        summary = Summary(x + y, others=(y,) * len(study.objectives[1:]))
        trial = Trial(number, number, point.params, "", TrialState.SUCCEEDED, None, summary)
        if cause := fault(number, point.params):
            trial = replace(trial, state=TrialState.FAILED, reason=Reason(cause, ""))
        trials.append(trial)
        search.on_end(trial)
    return search, points, trials


def bad_choice(number, params):
    return Cause.EXIT_CODE if params["opt"] == "e" else None


def counted_as_worst(search):
    propose(search)
    seen = search.history.optuna.get_trials(deepcopy=False)
    return [trial.number for trial in seen if trial.state.name == "PRUNED"]


@pytest.mark.parametrize(
    ("sampler", "objective"),
    [("auto", LOSS), ("auto", TWO), ("tpe", LOSS), ("tpe", TWO), ("cmaes", LOSS), ("nsga2", TWO)],
    ids=str,
)
def test_sampler_leaves_a_choice_that_crashes(sampler, objective):
    _, _, trials = run(study_of(None, 36, objective, PARAMETERS, sampler=sampler), bad_choice)
    assert 1 <= sum(trial.state is TrialState.FAILED for trial in trials) <= 5


def test_paused_trials_show_that_other_points_do_not_crash():
    study = study_of(
        {"name": "asha", "pause": True, "max_step": 9}, 40, parameters=PARAMETERS, sampler="tpe"
    )
    done = Simulation(
        study, lambda p, step: None if p["opt"] == "e" else p["x"] + 1 / step, EPOCHS, slots=2
    )
    assert 1 <= sum(trial.state is TrialState.FAILED for trial in done.ended.values()) <= 5


@pytest.mark.parametrize("cause", [Cause.EXIT_CODE, Cause.OUT_OF_MEMORY, Cause.TIMEOUT])
def test_outage_counts_against_no_point_once_it_is_over(cause):
    study = study_of(None, sampler="tpe")

    def outage(number, params):
        return cause if 12 <= number < 18 else None

    assert counted_as_worst(run(study, outage, 16)[0]) == [12, 13, 14, 15]
    assert counted_as_worst(run(study, outage, 20)[0]) == []


def test_forecast_forgets_an_outage_and_keeps_a_bad_choice():
    def fault(number, params):
        return bad_choice(number, params) or (Cause.SIGNAL if 12 <= number < 18 else None)

    search, points, _ = run(study_of(None, 30, parameters=PARAMETERS), fault, 24)
    propose(search)
    worst = (search.forecaster.evidence.table([-1]).losses[0, :, 0] == float("inf")).nonzero()[0]
    assert worst.tolist() == [p.number for p in points if p.params["opt"] == "e"] != []


def test_lone_flake_is_forgiven_but_a_lone_lack_of_memory_is_not():
    causes = {3: Cause.EXIT_CODE, 8: Cause.LOST, 11: Cause.OUT_OF_MEMORY}
    search, _, _ = run(study_of(None, sampler="tpe"), lambda number, _: causes.get(number), 15)
    assert counted_as_worst(search) == [11]


@pytest.mark.parametrize("count", [2, 9, 15, 22])
def test_restart_comes_to_the_same_judgement_in_any_order_of_endings(count):
    def fault(number, params):
        return bad_choice(number, params) or (Cause.OUT_OF_MEMORY if 12 <= number < 18 else None)

    study = study_of(None, parameters=PARAMETERS, sampler="tpe")
    search, points, trials = run(study, fault, count)
    again = build_scheduler(study, 1, search.state())
    for point in points:
        again.restore(point, {}, Steps())
    for trial in reversed(trials):
        again.on_end(trial)
    assert propose(again) == propose(search)
    assert counted_as_worst(again) == counted_as_worst(search)


@pytest.mark.parametrize("sampler", ["grid", "tpe"])
def test_finite_space_is_still_run_in_full_with_no_point_twice(sampler):
    parameters = {"opt": list("eab"), "x": [1, 2, 3, 4, 5]}
    _, points, _ = run(study_of(None, 15, parameters=parameters, sampler=sampler), bad_choice)
    assert len({(point.params["opt"], point.params["x"]) for point in points}) == 15
