"""A warm start's rows guide hpt's own sampler, and nothing else."""

import random
from dataclasses import replace
from statistics import fmean, geometric_mean

import pytest

from hpt_orchestrator.model.priors import MOST_PRIORS, Prior
from hpt_orchestrator.search.forecast import process
from tests.search.simulation import Simulation
from tests.search.small_studies import EPOCHS, LOSS, PAUSING, SQUARE, TWO, bowl, study_of


def gap(params, step=1):
    return (params["x"] - 0.2) ** 2 + (params["y"] - 0.9) ** 2


def rows(score, count=30, seed=0, **facts):
    draw = random.Random(seed)
    points = [{"x": draw.random(), "y": draw.random()} for _ in range(count)]
    return [Prior(params, (score(params),), **facts) for params in points]


def run(priors, trials, seed=1, pruner=None, train=bowl, rebuilds=False, **keys):
    study = replace(study_of(pruner, trials, **{"sampler": "auto"} | keys), priors=tuple(priors))
    return Simulation(study, train, EPOCHS if pruner else [1], seed, rebuilds=rebuilds)


def closest(priors, trials, seeds=4, **keys):
    runs = (run(priors, trials, seed, **keys) for seed in range(seeds))
    return geometric_mean(min(gap(point.params) for point in one.points) for one in runs)


def test_first_points_go_where_the_rows_are_best_and_use_up_no_trials():
    assert len(run(rows(gap), 3).points) == 3
    assert closest(rows(gap), 3) < closest([], 3) / 5


def test_goal_of_maximize_turns_the_rows_round():
    keys = {"objective": LOSS | {"goal": "maximize"}, "train": lambda p, step: -gap(p)}
    assert closest(rows(lambda p: -gap(p)), 3, **keys) < 0.02


@pytest.mark.parametrize("pruner", [PAUSING, {"name": "median"}], ids=["auto", "median"])
def test_scale_of_the_rows_changes_no_point_and_no_verdict(pruner):
    low, high = (rows(score) for score in (lambda p: gap(p) - 1e6, lambda p: 1e9 * (gap(p) + 1)))
    one, other = run(low, 10, pruner=pruner), run(high, 10, pruner=pruner)
    assert (one.points, one.log) == (other.points, other.log)
    assert one.scores


def test_rows_change_no_verdict_on_the_same_points():
    listed = [prior.params for prior in rows(gap, 12, seed=5)]
    warm, cold = (run(priors, 12, pruner=PAUSING, points=listed) for priors in (rows(gap), []))
    assert (warm.points, warm.log) == (cold.points, cold.log)


def test_restart_changes_nothing():
    plain, rebuilt = (run(rows(gap), 9, pruner=PAUSING, rebuilds=r) for r in (False, True))
    assert (plain.points, plain.log) == (rebuilt.points, rebuilt.log)


@pytest.mark.parametrize("count", [30, 300])
def test_rows_that_say_the_opposite_do_not_trap_the_search(count):
    assert closest(rows(lambda p: -gap(p), count), 20, seeds=3) < closest([], 20, seeds=3) * 1.3


def test_source_that_agrees_wins_over_one_on_a_lower_scale_that_misleads():
    both = rows(lambda p: gap(p) + 100) + rows(lambda p: -gap(p), 100, seed=1, source=3)
    late = [point.params for seed in range(3) for point in run(both, 12, seed).points[6:]]
    assert fmean(gap(params) < 0.1 for params in late) > 0.7


def test_rows_that_were_cut_short_count_though_early_scores_are_worse():
    """As a pruner leaves them: only the best few were trained to the end."""
    found = sorted(rows(gap, 40), key=lambda prior: prior.values)
    short = [replace(prior, values=(prior.values[0] + 5,), trained=0.1) for prior in found[3:]]
    assert closest(found[:3] + short, 3) < 0.02
    assert closest(short, 3) < 0.02


def test_rows_that_lack_a_parameter_or_lie_outside_still_guide():
    odd = [{}, {"z": 7.0}, {"z": "auto"}, {"z": -1, "gone": 1}, {"opt": "c"}]
    priors = [replace(p, params=p.params | odd[n % 5]) for n, p in enumerate(rows(gap, 60))]
    more = {"z": {"min": 0.1, "max": 1.0, "log": True}, "opt": ["a", "b"]}
    assert closest(priors, 3, parameters=SQUARE | more) < 0.04


@pytest.mark.parametrize("count", [1, 2, 30])
def test_rows_that_tell_nothing_apart_do_no_harm(count):
    assert closest(rows(lambda p: 1.0, count), 12, seeds=2) <= 1.3 * closest([], 12, seeds=2)


def test_rows_are_not_trained_again_while_other_points_are_left():
    priors = [Prior({"x": x, "y": y}, (x + y,)) for x in range(5) for y in range(3)]
    found = run(priors, 10, parameters={name: {"min": 0, "max": 4} for name in "xy"})
    assert [point.params["y"] > 2 for point in found.points] == [True] * 10


def test_several_objectives_are_led_to_their_front():
    def both(params, step=1):
        return [params["x"] + params["y"], params["x"] - params["y"]]

    priors = [replace(prior, values=tuple(both(prior.params))) for prior in rows(gap)]
    points = run(priors, 8, objective=TWO, train=both).points
    assert fmean(point.params["y"] for point in points) < 0.25


def test_most_rows_make_no_larger_model_than_a_few_hundred(monkeypatch):
    sizes, build = [], process.Process.__init__

    def counting(self, choices, times, observed, fit):
        sizes.append(len(observed.places))
        build(self, choices, times, observed, fit)

    monkeypatch.setattr(process.Process, "__init__", counting)
    assert closest(rows(gap, MOST_PRIORS), 5, seeds=1) < 0.02
    assert max(sizes) <= 200
    assert sum(size > 5 for size in sizes) < 20  # They are fitted once, not for each draw.
