import pytest

from hpt_orchestrator.model.study import Objective
from hpt_orchestrator.search.approach import Approach, Curve


def arrivals(reports, **objective):
    curve = Curve([Objective("m", **{"goal": "minimize", **objective})], 1, 2)
    found = filter(None, (curve.add(step, [value]) for step, value in reports))
    return {gate: value for gate, (value,) in found}


def test_noisy_reports_near_a_gate_are_smoothed_and_repeated_ones_replaced():
    approach = Approach()
    for step in [*range(1, 950), *range(900, 1001)]:
        approach.add(step, [5 + (-1) ** step], 1000)
    assert approach.arrive(1000) == [pytest.approx(5, abs=0.05)]


def test_improving_trial_counts_with_its_latest_value():
    assert arrivals([(1, 9), (2, 7), (3, 6), (4, 2)]) == {1: 9, 2: 7, 4: 2}


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_one_bad_report_at_a_gate_counts_as_the_mean_since_the_last(goal, sign):
    reports = [(step, sign * value) for step, value in enumerate([5, 1, 2, 9], 1)]
    assert arrivals(reports, goal=goal)[4] == pytest.approx(sign * 4)


def test_report_past_a_gate_gives_no_head_start():
    assert arrivals([(1, 8), (16, 0), (64, 0)]) == {1: 8, 16: 0, 64: 0}
    assert arrivals([(2, 8), (4, 8), (15, 0)])[8] > 3


def test_trial_that_is_scored_by_its_best_value_keeps_it():
    assert arrivals([(1, 3), (2, 7), (3, 8), (4, 9)], use="best")[4] == 3
