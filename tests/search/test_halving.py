import random

import optuna
import pytest

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.search.scheduler import Steps
from tests.search.small_studies import LOSS, TWO, begun, promoted, study_of


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
@pytest.mark.parametrize(
    "options",
    [
        {"reduction_factor": 3},
        {"reduction_factor": 2, "min_resource": 2, "min_early_stopping_rate": 1},
        {"reduction_factor": 4, "bootstrap_count": 2},
    ],
    ids=str,
)
def test_asha_decides_as_optuna_amid_ties_leaps_failures_and_parallel_trials(goal, options):
    chance, options = random.Random(0), {"min_resource": 1, **options}
    search = begun({"name": "asha", **options}, 150, objective={**LOSS, "goal": goal}, trials=150)
    theirs = optuna.create_study(
        direction=goal, pruner=optuna.pruners.SuccessiveHalvingPruner(**options)
    )
    running, verdicts = {theirs.ask(): 0 for _ in range(150)}, []
    while running:
        trial = chance.choice(list(running)[:8])
        step = running[trial] = running[trial] + chance.choice([1, 1, 2, 9])
        trial.report(value := chance.randrange(12), step)
        verdict = search.on_report(trial.number, step, [value], Steps(options["min_resource"]))
        verdicts.append(verdict)
        assert (verdict == "prune") == trial.should_prune()
        if verdict == "prune" or step > 40:
            del running[trial]
        elif chance.random() < 0.05:
            del running[trial]
            theirs.tell(trial, state=optuna.trial.TrialState.FAIL)
            search.on_end(Trial(trial.number, trial.number, {}, state=TrialState.FAILED))
    assert min(verdicts.count("prune"), verdicts.count("continue")) > 15


def test_paused_trial_is_promoted_once_enough_are_worse():
    search = begun({"name": "asha", "pause": True}, 6)
    assert [search.on_report(n, 1, [loss], Steps(1, 9)) for n, loss in enumerate([2, 5])] == [
        "pause"
    ] * 2
    assert promoted(search, {0, 1}, 9, 0) is None
    assert search.on_report(2, 1, [4], Steps(1, 9)) == "pause"
    assert promoted(search, {1, 2}, 9, 1) is None, "the best has not exited yet"
    assert promoted(search, {0, 1, 2}, 9, 0) == 0
    assert search.on_report(0, 1, [9], Steps(1, 9)) is None, "a repeated step is not judged again"
    assert search.on_report(3, 1, [1], Steps(1, 9)) == "continue"


def test_failed_trial_gives_up_its_place():
    search = begun({"name": "asha", "pause": True}, 3)
    for point in range(3):
        search.on_report(point, 1, [point], Steps(1, 9))
    assert promoted(search, {0, 1, 2}, 0, 0) == 0
    assert promoted(search, {1, 2}, 0, 1) is None
    search.on_end(Trial(0, 0, {}, state=TrialState.FAILED, summary=Summary(0, 1)))
    assert promoted(search, {1, 2}, 0, 0) == 1


def test_several_objectives_prune_the_dominated_and_spare_the_front():
    search = begun("asha", 6, objective=TWO)
    values = [[1, 1], [9, 9], [5, 5], [6, 4], [5, 5], [2, 0]]
    verdicts = [search.on_report(n, 1, pair, Steps(1, 9)) for n, pair in enumerate(values)]
    assert [n for n, verdict in enumerate(verdicts) if verdict == "prune"] == [3, 5]


@pytest.mark.parametrize(
    "keys", [{"pruner": "median"}, {"pruner": "hyperband"}, {"pruner": None, "sampler": "cmaes"}]
)
def test_what_takes_one_objective_is_refused_by_name(keys):
    name = keys["pruner"] or keys["sampler"]
    with pytest.raises(InputError, match=f"{name} takes one objective, but there are 2"):
        study_of(objective=TWO, **keys)
