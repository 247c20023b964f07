import math
import random
import statistics

import optuna
import pytest

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.search.scheduler import Resume, Slot, Steps
from hpt_orchestrator.search.schedulers import auto, build_scheduler
from tests.search.simulation import Simulation
from tests.support.studies import make_study, propose

SQUARE = {name: {"min": 0.0, "max": 1.0} for name in "xy"}
LOSS = {"metric": "loss", "goal": "minimize"}
TWO = [LOSS, {"metric": "speed", "goal": "maximize"}]
EPOCHS = range(1, 10)


def study_of(pruner, trials=30, objective=LOSS, parameters=SQUARE, **keys):
    return make_study(
        parameters=parameters, pruner=pruner, trials=trials, objective=objective, **keys
    )


def begun(pruner, points, **keys):
    search = build_scheduler(study_of(pruner, sampler="random", **keys), 1, {})
    for _ in range(points):
        propose(search)
    return search


def promoted(search, paused, left, running):
    suggestion = search.suggest(Slot(left, paused, running, Steps(1, 9)))
    return suggestion.point if isinstance(suggestion, Resume) else None


def noise(params, step):
    return random.Random(f"{sorted(params.items())}{step}").gauss(0, 1)


def bowl(params, step):
    return (params["x"] - 0.2) ** 2 + (params["y"] - 0.9) ** 2 + 1 / step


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


@pytest.mark.parametrize("name", ["asha", "auto"])
def test_failed_trial_gives_up_its_place(name):
    search = begun({"name": name, "pause": True}, 3)
    for point in range(3):
        search.on_report(point, 1, [point], Steps(1, 9))
    assert promoted(search, {0, 1, 2}, 0, 0) == 0
    assert promoted(search, {1, 2}, 0, 1) is None
    search.on_end(Trial(0, 0, {}, state=TrialState.FAILED, summary=Summary(0, 1)))
    assert promoted(search, {1, 2}, 0, 0) == 1


@pytest.mark.parametrize(
    ("name", "pause", "objective", "sampler"),
    [
        ("auto", True, LOSS, "tpe"),
        ("auto", False, LOSS, "tpe"),
        ("auto", True, TWO, "tpe"),
        ("auto", True, LOSS, {"name": "tpe", "n_startup_trials": 12}),
        ("asha", True, LOSS, "tpe"),
        ("asha", True, TWO, "tpe"),
        ("asha", False, TWO, {"name": "nsga2", "population_size": 2}),
    ],
    ids=str,
)
def test_restart_after_every_report_changes_nothing(name, pause, objective, sampler):
    study = study_of({"name": name, "pause": pause}, 20, objective, sampler=sampler)

    def train(params, step):
        values = [bowl(params, step) + noise(params, step) / 20, params["x"]]
        crashes = step > 5 and noise(params, 0) > 1
        return None if crashes else values[: len(study.objectives)]

    def steps(params):
        return [1, 2, 8, 10, 20] if params["y"] < 0.5 else [2, 4, 7, 8, 9, 20]

    plain, rebuilt = (Simulation(study, train, steps, slots=3, rebuilds=r) for r in (False, True))
    assert (plain.points, plain.log) == (rebuilt.points, rebuilt.log)
    assert {event for _, _, event in plain.log} >= {"continue", "pause" if pause else "prune"}
    assert plain.scores


@pytest.mark.parametrize(
    ("points", "min_step", "max_step", "restart_cost", "expected"),
    [
        (100, 1, 10, None, [1, 3]),
        (100, 1, 50, 0, [1, 3, 9]),
        (100, 1, 50, 5, [3, 9]),
        (100, 1, 50, 5000, [9]),
        (16, 1, 9, None, [1]),
        (16, 1, 100, None, [9, 27]),
        (100, 1, 30_000, 200, [729, 2187, 6561]),
        (100, 500, 30_000, None, [500, 1500, 4500, 13_500]),
        (1, 1, 2, None, [1]),
        (100, 1, None, 3, []),
    ],
)
def test_auto_sets_its_gates_by_the_study(points, min_step, max_step, restart_cost, expected):
    pruner = study_of({"name": "auto", "pause": True}).pruner
    plan = auto.schedule(pruner, points, min_step, max_step, restart_cost)
    assert [plan.step(level) for level in plan.gates] == expected


def test_small_study_finds_its_best_point_in_a_third_of_the_time():
    study = study_of({"name": "auto", "pause": True, "max_step": 9}, 16)
    runs = [Simulation(study, bowl, EPOCHS, seed, slots=2, startup=1) for seed in range(8)]
    assert statistics.fmean(run.time for run in runs) < 16 * 10 / 2 / 3
    for run in runs:
        assert min(run.scores)[0] == min(bowl(point.params, 9) for point in run.points)


@pytest.mark.parametrize("pause", [False, True])
def test_auto_is_fair_to_trials_that_report_at_different_steps(pause):
    """The best trials report most often, so their raw values at a gate would look worst."""

    def steps(params):
        every = 100 if params["x"] < 0.3 else 2500
        return [1, *range(every, 30_001, every)]

    def train(params, step):
        return params["x"] / 10 - math.log(step)

    study = study_of({"name": "auto", "pause": pause, "max_step": 30_000}, 40, sampler="random")
    run = Simulation(study, train, steps, slots=4)
    assert min(run.scores)[0] == min(train(point.params, 30_000) for point in run.points)
    assert min(run.lengths) >= 300
    assert sum(run.lengths) < 40 * 30_000 / 3


def test_noisy_reports_near_a_gate_are_smoothed_and_repeated_ones_replaced():
    approach = auto.Approach()
    for step in [*range(1, 950), *range(900, 1001)]:
        approach.add(step, [5 + (-1) ** step], 1000)
    assert approach.arrive(1000) == [pytest.approx(5, abs=0.05)]


def test_trials_stuck_at_one_value_do_not_all_pass():
    search = begun("auto", 20)
    verdicts = [search.on_report(n, 1, [2.3 if n else 1.0], Steps(1, 9)) for n in range(20)]
    assert verdicts == ["continue"] + ["prune"] * 19


@pytest.mark.parametrize("name", ["asha", "auto"])
def test_several_objectives_prune_the_dominated_and_spare_the_front(name):
    search = begun(name, 6, objective=TWO)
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


@pytest.mark.parametrize("sampler", ["tpe", {"name": "tpe", "n_startup_trials": 8}], ids=str)
def test_sampler_learns_from_paused_trials(sampler):
    study = study_of({"name": "auto", "pause": True}, 50, sampler=sampler)
    search, found = build_scheduler(study, 1, {}), []
    for number in range(49):
        found.append(bowl(propose(search).params, 1))
        search.on_report(number, 1, found[-1:], Steps(1, 9))
    assert statistics.median(found[25:]) - 1 < (statistics.median(found[:8]) - 1) / 4


def test_own_sampler_keeps_to_a_mixed_space_and_finds_a_best_at_its_edge():
    parameters = {
        "rate": {"min": 1e-5, "max": 1.0, "log": True},
        "layers": {"min": 1, "max": 8},
        "kind": ["a", "b", [1, 2]],
        "extra": {"min": 0.0, "max": 1.0, "step": 0.25, "when": {"kind": "b"}},
    }

    def train(params, step):
        off = abs(math.log10(params["rate"]) + 4) + (8 - params["layers"]) / 3
        return off + params.get("extra", 2) + 1 / step

    study = study_of({"name": "auto", "pause": True}, 100, parameters=parameters)
    runs = [Simulation(study, train, EPOCHS, seed, slots=4) for seed in range(3)]
    assert statistics.median(min(run.scores)[0] for run in runs) < 1 / 9 + 0.2
    for params in (point.params for run in runs for point in run.points):
        assert ("extra" in params) == (params["kind"] == "b")
        for parameter in filter(lambda p: p.name in params, study.space.parameters):
            assert parameter.domain.find(params[parameter.name]) == params[parameter.name]


def test_own_sampler_spreads_along_a_front():
    study = study_of({"name": "auto", "max_step": 9}, 80, TWO)
    run = Simulation(study, lambda p, step: [p["x"] + p["y"] + 1 / step, p["x"] - p["y"]], EPOCHS)
    late = [point.params for point in run.points[40:]]
    assert statistics.median(params["y"] for params in late) < 0.25
    assert max(params["x"] for params in late) - min(params["x"] for params in late) > 0.6
