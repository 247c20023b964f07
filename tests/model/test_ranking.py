import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.estimates import estimate
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.model.study import Objective

UP, DOWN = Objective("up", "maximize"), Objective("down", "minimize")


def results(*points, repeats=None):
    """A point is a list of repeats. A repeat is its scores, or None if it failed."""
    trials = []
    for point, runs in enumerate(points):
        for repeat, run in enumerate(runs):
            value, *others = run if isinstance(run, tuple) else [run]
            state = TrialState.FAILED if run is None else TrialState.SUCCEEDED
            summary = Summary(value, others=tuple(others))
            trials.append(Trial(len(trials), point, {}, "", state, None, summary, repeat=repeat))
    return ranking.results(trials, repeats or len(points[0]))


@pytest.mark.parametrize("size", [2, 3, 6, 7, 8, 30, 1000])
def test_interval_is_the_one_that_scipy_gives(size):
    values = [math.sin(n) for n in range(size)]
    found = estimate(values)
    expected = stats.t.interval(0.95, size - 1, stats.tmean(values), stats.sem(values))
    assert found.interval == pytest.approx(expected, rel=1e-3)
    assert found.std == pytest.approx(stats.tstd(values))


def test_one_value_has_no_spread_and_extreme_ones_do_not_raise():
    assert estimate([2.0]).interval is None
    assert estimate([1e308, 1e308]).mean == 1e308
    assert math.isnan(estimate([1.0, math.nan]).mean)


def test_best_point_has_the_best_mean_and_all_its_repeats():
    lucky, steady, diverged = [9.0, 1.0, 1.0], [5.0, 5.0, 5.0], [8.0, 8.0, None]
    assert [r.point for r in ranking.ranked([UP], results(lucky, steady, diverged))] == [1, 0, 2]


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=2, max_size=8))
def test_noise_is_judged_as_by_a_paired_t_test(pairs):
    ours, theirs = ([float(value) for value in side] for side in zip(*pairs, strict=True))
    gaps = {a - b for a, b in pairs}
    expected = gaps == {0} if len(gaps) == 1 else stats.ttest_rel(ours, theirs).pvalue >= 0.05
    assert ranking.within_noise(*results(ours, theirs)) == expected


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=20))
def test_front_is_every_point_that_nothing_dominates(scores):
    expected = {
        point
        for point, (up, down) in enumerate(scores)
        if not any(u >= up and d <= down and (u, d) != (up, down) for u, d in scores)
    }
    found = ranking.front([UP, DOWN], results(*([score] for score in scores)))
    assert {result.point for result in found} == expected
