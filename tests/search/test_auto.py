import math
import statistics

import pytest

from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Point, Summary, Trial, TrialState
from hpt_orchestrator.search.scheduler import Slot, Steps
from hpt_orchestrator.search.schedulers import auto, build_scheduler
from tests.search.simulation import Simulation
from tests.search.small_studies import (
    EPOCHS,
    LOSS,
    PAUSING,
    SQUARE,
    TWO,
    bowl,
    noise,
    promoted,
    study_of,
)

either_way = pytest.mark.parametrize("pause", [False, True])


@pytest.mark.parametrize(
    ("points", "min_step", "max_step", "is_stated", "expected"),
    [
        (100, 1, 10, False, (1, 2, 4, 8)),
        (100, 1, 50, False, (2, 4, 8, 16, 32)),
        (100, 1, 50, True, (1, 2, 4, 8, 16, 32)),
        (16, 1, 100, False, (8, 16, 32, 64)),
        (100, 1, 30_000, False, (1024, 2048, 4096, 8192, 16_384)),
        (100, 5000, 30_000, True, (5000, 10_000, 20_000)),
        (1, 1, 2, False, (1,)),
        (100, 1, 1, False, ()),
        (100, 1, None, False, ()),
    ],
)
def test_gates_follow_the_study(points, min_step, max_step, is_stated, expected):
    assert auto.gates(points, min_step, max_step, is_stated) == expected


def test_small_study_finds_its_best_point_in_half_of_the_training():
    runs = [Simulation(study_of(PAUSING, 16), bowl, EPOCHS, seed, slots=2) for seed in range(8)]
    assert statistics.fmean(sum(run.lengths) for run in runs) < 16 * 9 / 2
    for run in runs:
        assert min(run.scores)[0] == min(bowl(point.params, 9) for point in run.points)


@either_way
def test_trials_that_all_start_at_once_are_still_cut_short(pause):
    study = study_of({**PAUSING, "pause": pause, "max_step": 50}, 32)
    run = Simulation(study, bowl, range(1, 51), slots=32)
    assert sum(run.lengths) < 32 * 50 * 0.7
    assert min(run.scores)[0] == min(bowl(point.params, 50) for point in run.points)


@either_way
def test_it_learns_that_the_early_leaders_lose(pause):
    def train(params, step):
        late = (step / 27) ** 0.5
        return (1 - late) * (1 - params["x"]) + late * params["x"] * 2 + params["y"] / 20

    study = study_of({"name": "auto", "pause": pause, "max_step": 27}, 40)
    for seed in range(4):
        run = Simulation(study, train, range(1, 28), seed)
        assert min(run.scores)[0] < 0.2


@either_way
@pytest.mark.parametrize("stagger", [0, 20])
def test_metric_that_starts_flat_usually_keeps_its_winner(pause, stagger):
    def train(params, step):
        return 3.0 if step < 15 + stagger * params["y"] else bowl(params, math.inf)

    study = study_of({"name": "auto", "pause": pause, "max_step": 50}, 40)
    bests = [min(Simulation(study, train, range(1, 51), seed).scores)[0] for seed in range(12)]
    assert statistics.median(bests) < 0.05


@pytest.mark.parametrize(
    "cause", [Cause.EXIT_CODE, Cause.METRIC_MISSING, Cause.STALLED, Cause.LAUNCH_REJECTED], ids=str
)
def test_sampler_is_not_drawn_to_a_region_that_gives_no_score(cause):
    def train(params, step):
        return cause if params["x"] > 0.8 else bowl(params, step)

    for seed in range(3):
        assert len(Simulation(study_of(None, 50), train, [1], seed).scores) >= 40


@either_way
def test_trials_that_learn_nothing_are_cut_short_though_they_tie(pause):
    def train(params, step):
        return 2.3 if params["x"] > 0.2 else bowl(params, step)

    run = Simulation(study_of({**PAUSING, "pause": pause}, 60, sampler="random"), train, EPOCHS)
    stuck = [n for point, n in zip(run.points, run.lengths, strict=True) if point.params["x"] > 0.2]
    assert statistics.fmean(stuck) < 3


@either_way
def test_nothing_is_stopped_until_one_trial_has_shown_how_long_training_is(pause):
    run = Simulation(study_of({"name": "auto", "pause": pause}), bowl, EPOCHS)
    assert run.lengths[0] == 9
    assert sum(run.lengths) < 30 * 9 * 0.6


@either_way
def test_goal_and_unit_of_the_metric_change_no_choice(pause):
    def choices(goal, scale):
        study = study_of({**PAUSING, "pause": pause}, 20, {**LOSS, "goal": goal})
        run = Simulation(study, lambda p, step: scale * (bowl(p, step) + noise(p, step)), EPOCHS)
        return [point.params for point in run.points], run.log

    assert choices("minimize", 1) == choices("maximize", -(2.0**1000))


def test_dear_restarts_make_it_pause_less():
    study = study_of({**PAUSING, "max_step": 32}, 30)

    def resumptions(cost):
        runs = [Simulation(study, bowl, range(1, 33), seed, startup=cost) for seed in range(4)]
        return sum(run.starts - 30 for run in runs)

    assert resumptions(8) < 0.8 * resumptions(0)


def test_paused_trial_is_resumed_when_the_one_ahead_of_it_fails():
    search = build_scheduler(study_of({**PAUSING, "min_step": 1}, 3), 1, {})
    for number in range(3):
        search.suggest(Slot(3 - number, set(range(number)), 0, Steps(1, 9)))
        search.on_report(number, 1, [number * 100], Steps(1, 9))
    first = promoted(search, {0, 1, 2}, 0, 0)
    search.on_end(Trial(first, first, {}, state=TrialState.FAILED, summary=Summary(0, 1)))
    assert promoted(search, {0, 1, 2} - {first}, 0, 0) in {0, 1, 2} - {first}


def test_large_study_still_sees_its_best_point():
    """The model is then shown only a sample of the points."""
    size, best = 3000, 1234
    search = build_scheduler(study_of(PAUSING, size), 1, {})
    for number in range(size):
        params = {name: abs(noise({name: number}, 0)) % 1 for name in SQUARE}
        last = 4 if number == best else 1
        curve = {step: [-1 if number == best else number] for step in range(1, last + 1)}
        search.restore(Point(number, params), curve, Steps(1, 9))
    table = search.forecaster.evidence.table([1, 2, 4])
    assert {0, best, size - 1} <= set(table.numbers)
    assert len(table.numbers) < size / 4
    assert table.weights.sum() == pytest.approx(size, rel=0.02)
    assert promoted(search, set(range(size)), 0, 0) is not None


@pytest.mark.parametrize("sampler", ["auto", "tpe"])
def test_sampler_learns_from_paused_trials(sampler):
    def late_points(sampler):
        run = Simulation(study_of(PAUSING, 60, sampler=sampler), bowl, EPOCHS)
        if sampler == "tpe":
            assert run.lengths[:30].count(9) < 10, "These would be enough for TPE to start from."
        return statistics.median(bowl(point.params, math.inf) for point in run.points[30:])

    assert late_points(sampler) < late_points("random") / 2


@either_way
def test_no_trial_on_the_front_is_stopped(pause):
    def train(params, step):
        return [params["x"] + params["y"] + 1 / step, params["x"] - params["y"]]

    run = Simulation(study_of({**PAUSING, "pause": pause}, 40, TWO), train, EPOCHS)
    ends = [train(point.params, 9) for point in run.points]
    front = [n for n, (a, b) in enumerate(ends) if not any(c < a and d > b for c, d in ends)]
    assert {run.lengths[number] for number in front} == {9}
    assert min(run.lengths) < 9


@either_way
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


def test_last_points_of_a_study_explore_less_than_those_of_a_longer_one():
    def losses(trials):
        runs = [Simulation(study_of(None, trials), bowl, [1], seed) for seed in range(10)]
        return [bowl(point.params, math.inf) for run in runs for point in run.points[10:20]]

    assert statistics.fmean(losses(20)) < 0.75 * statistics.fmean(losses(100))


def test_own_sampler_spreads_along_a_front():
    study = study_of({"name": "auto", "max_step": 9}, 80, TWO)
    run = Simulation(study, lambda p, step: [p["x"] + p["y"] + 1 / step, p["x"] - p["y"]], EPOCHS)
    late = [point.params for point in run.points[40:]]
    assert statistics.median(params["y"] for params in late) < 0.25
    assert max(params["x"] for params in late) - min(params["x"] for params in late) > 0.6
