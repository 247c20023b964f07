"""Importances on studies whose truth is known. benchmarks/importances.py has the error rates."""

import math
import random
import statistics
from dataclasses import replace

import pytest

from hpt_orchestrator.model.curve import Series
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.search.importances.outcomes import outcomes
from hpt_orchestrator.search.importances.shares import importances
from tests.search.simulation import Simulation
from tests.search.small_studies import EPOCHS, LOSS, SQUARE, noise, study_of

CUBE = SQUARE | {"z": SQUARE["x"]}
ASHA = {"name": "asha", "max_step": 9}
PRUNED = Reason(Cause.PRUNED, "")


def series(curve):
    found = Series()
    for step, value in curve.items():
        found.add(1, "", step, value)
    return found


def shares_of(run):
    trials = [
        replace(t, params=run.points[n].params, reason=PRUNED if t.state == "pruned" else t.reason)
        for n, t in run.ended.items()
    ]
    curves = [series({step: value for step, (value,) in c.items()}) for c in run.curves]
    return importances(run.study, trials, lambda trial, step: curves[trial])


def drawn(score, count=60, first=0, draw=None):
    """Return trials at random points of the cube, with whatever else `draw` gives."""
    luck, trials = random.Random(first), []
    for number in range(first, first + count):
        params = {name: luck.random() for name in CUBE} | (draw(luck) if draw else {})
        summary = Summary(score(params), 1)
        trials.append(Trial(number, number, params, "", TrialState.SUCCEEDED, None, summary))
    return trials


def weighed(trials, parameters=CUBE, **keys):
    study = study_of(None, parameters=parameters, **keys)
    return importances(study, trials, lambda trial, step: Series())


def slopes(params):
    return 0.75 * params["x"] + 0.25 * params["y"]


def test_shares_are_in_proportion_to_effects_and_the_same_each_time():
    found = weighed(drawn(slopes))
    assert found == pytest.approx({"x": 0.75, "y": 0.25, "z": 0}, abs=0.06)
    assert sum(found.values()) == pytest.approx(1)
    assert found == weighed(drawn(slopes))


@pytest.mark.parametrize("sampler", ["tpe", "auto"])
def test_small_pruned_study_never_puts_a_slight_parameter_above_a_large_one(sampler):
    parameters = {"lr": {"min": 1e-4, "max": 1.0, "log": True}, "layers": {"min": 1, "max": 8}}
    parameters |= {"opt": [*"abc"], "x": SQUARE["x"]}

    def accuracy(params, step):
        last = 0.95 - 0.22 * (math.log10(params["lr"]) / 2 + 1) ** 2 - 0.025 * params["x"]
        return last * (1 - 0.4 / step) + noise(params, step) / 200

    study = study_of(ASHA, 20, LOSS | {"goal": "maximize"}, parameters, sampler=sampler)
    shown = [*filter(None, (shares_of(Simulation(study, accuracy, EPOCHS, n)) for n in range(6)))]
    assert len(shown) >= 3
    assert {max(one, key=one.get) for one in shown} == {"lr"}


def test_parameter_on_which_the_sampler_has_settled_keeps_its_share():
    def loss(params, step):
        return 4 * (params["x"] - 0.5) ** 2 + 0.3 * params["y"]

    found = shares_of(Simulation(study_of(None, 80, parameters=CUBE, sampler="tpe"), loss, [1]))
    assert found == pytest.approx({"x": 0.77, "y": 0.23, "z": 0}, abs=0.15)


@pytest.mark.parametrize("pruner", [None, ASHA], ids=["whole", "pruned"])
def test_nothing_is_shown_for_noise(pruner):
    study = study_of(pruner, 30, parameters=CUBE, sampler="tpe")
    assert not any(shares_of(Simulation(study, noise, EPOCHS, seed)) for seed in range(4))


@pytest.mark.parametrize(
    "trials",
    [
        drawn(slopes, 7),
        drawn(lambda params: 0.5),
        [replace(trial, excluded=True) for trial in drawn(slopes)],
        [replace(t, params=t.params | {"y": t.params["x"]}) for t in drawn(lambda p: p["x"])],
    ],
    ids=["few", "all alike", "excluded", "varied together"],
)
def test_nothing_is_shown_where_the_points_cannot_tell(trials):
    assert weighed(trials) == {}


def test_parameters_that_matter_only_together_both_count():
    found = weighed(drawn(lambda params: (params["x"] - 0.5) * (params["y"] - 0.5)))
    assert found == pytest.approx({"x": 0.5, "y": 0.5, "z": 0}, abs=0.1)


@pytest.mark.parametrize(("cause", "top"), [(Cause.NOT_FINITE, "z"), (Cause.LOST, "x")])
def test_diverged_points_count_as_the_worst_and_other_failures_not_at_all(cause, top):
    failed = {"state": TrialState.FAILED, "reason": Reason(cause, "")}
    trials = drawn(lambda params: params["x"] ** 4, 80)
    found = weighed([replace(t, **failed) if t.params["z"] > 0.7 else t for t in trials])
    assert max(found, key=found.get) == top


def test_one_huge_loss_does_not_decide():
    first, *others = drawn(slopes)
    found = weighed([replace(first, summary=Summary(1.7e308, 1)), *others])
    assert found["x"] > found["y"] > found["z"]


def test_repeats_count_by_their_mean():
    trials = [
        replace(t, number=2 * t.number + n, repeat=n, summary=Summary(t.value + luck, 1))
        for t in drawn(slopes)
        for n, luck in enumerate([9 * t.params["z"], -9 * t.params["z"]])
    ]
    assert weighed(trials, repeats={"seed": [0, 1]})["z"] < 0.06


def test_conditional_parameter_counts_where_it_is_active():
    def draw(luck):
        return {"opt": "sgd", "m": luck.random()} if luck.random() < 0.5 else {"opt": "adam"}

    more = {"opt": ["sgd", "adam"], "m": SQUARE["x"] | {"when": {"opt": "sgd"}}}
    found = weighed(drawn(lambda p: p.get("m", 0.5) + p["x"] / 3, draw=draw), CUBE | more)
    assert found["m"] > found["x"] > found["z"]


def test_gain_from_a_changed_constant_is_not_put_down_to_a_range_that_moved_with_it():
    def score(params):
        return params["x"] + params["width"] / 32

    before = drawn(score, 30, draw=lambda luck: {"width": 32, "z": luck.uniform(0, 0.6)})
    after = drawn(score, 30, 30, lambda luck: {"width": 64, "z": luck.uniform(0.4, 1)})
    found = weighed(before + after, CUBE | {"width": 64})
    assert found.keys() == CUBE.keys() and found["x"] > 0.75


def test_pruned_point_keeps_its_distance_from_those_that_went_on():
    curves = [series({1: 9, 3: 5, 9: 1}), series({1: 10, 3: 7}), series({1: 12})]
    trials = [
        Trial(0, 0, {}, "", TrialState.SUCCEEDED, None, Summary(1, 9)),
        Trial(1, 1, {}, "", TrialState.PAUSED, Reason(Cause.PAUSED, ""), Summary(7, 3)),
        Trial(2, 2, {}, "", TrialState.PRUNED, PRUNED, Summary(12, 1)),
    ]
    found = outcomes(study_of(ASHA), trials, lambda trial, step: curves[trial])
    assert [one.loss for one in found] == [1, 3, 12 - statistics.median([9 - 1, 10 - 3])]
    assert [one.untrained for one in found] == pytest.approx([0, 2 / 3, 8 / 9])


def test_large_study_reads_few_curves():
    def read(trial, step):
        asked.append(trial)
        return series({1: slopes(trials[trial].params) + 5})

    def cut(trial):
        if trial.value < 0.2:
            return replace(trial, summary=Summary(trial.value, 9))
        summary = Summary(trial.value + 5, 1)
        return replace(trial, state=TrialState.PRUNED, reason=PRUNED, summary=summary)

    asked, trials = [], [*map(cut, drawn(slopes, 5000))]
    found = importances(study_of(ASHA, parameters=CUBE), trials, read)
    assert found == pytest.approx({"x": 0.75, "y": 0.25, "z": 0}, abs=0.06)
    assert len(asked) <= 12
