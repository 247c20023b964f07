import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpt_orchestrator.model.curve import Curve
from hpt_orchestrator.model.study import Objective


def curve(values, use="last", goal="maximize"):
    made = Curve(Objective("score", goal, use))
    for step, value in values:
        made.add(1, "a", step, value)
    return made


@pytest.mark.parametrize(
    ("use", "score"), [("last", 2), ("best", 9), ("first", 1), ("mean", 4), ("median", 2)]
)
def test_use_chooses_the_score(use, score):
    assert curve([(1, 1), (3, 2), (2, 9)], use).score() == score


def test_repeated_step_keeps_its_latest_value():
    repeated = curve([(1, 5), (2, 9), (2, 1)], "best")
    assert (repeated.score(), repeated.best_step) == (5, 1)


def test_value_that_is_not_finite_is_never_the_best():
    assert curve([(1, 3), (2, -math.inf), (3, math.nan)], "best", "minimize").score() == 3


@pytest.mark.parametrize(
    ("steps", "left"),
    [
        ([0, 1, 2, 0, 1], {0: 3, 1: 4}),
        ([1, 2, 3, 1], {1: 3}),
        ([0, 1, 2, 3, 1, 2], {0: 0, 1: 4, 2: 5}),
        ([10, 20, 30, 10, 20, 10], {10: 5}),
    ],
)
def test_curve_that_comes_back_to_its_first_step_starts_again(steps, left):
    made = curve(zip(steps, range(9), strict=False))
    assert (made.values, made.score()) == (left, len(steps) - 1)


@pytest.mark.parametrize(("then", "steps"), [(3, [0, 1, 2, 3]), (2, [0, 1, 2]), (1, [0, 1])])
def test_checkpoint_that_is_evaluated_as_step_0_keeps_the_earlier_steps(then, steps):
    made = curve([(1, 9), (2, 5)], "best")
    made.add(2, "b", 0, 5)
    made.add(2, "b", then, 6)
    assert (list(made.values), made.score()) == (steps, 6 if then == 1 else 9)


@pytest.mark.parametrize("placeholder", [0, -1, math.inf, math.nan])
@pytest.mark.parametrize(
    ("use", "scored"),
    [("best", (1, 20)), ("min", (1, 20)), ("first", (3, 10)), ("mean", (2, None))],
)
def test_placeholder_that_a_framework_logs_first_is_no_score(placeholder, use, scored):
    made = Curve(Objective("loss", "minimize", use))
    for step, value in [(0, placeholder), (10, 3), (20, 1)]:
        made.add(1, "z" + "0" * 24, step, value)
    assert (made.scored(), made.best_step) == (scored, 20)


def test_zero_that_the_script_reports_itself_is_a_score():
    assert curve([(0, 0), (1, 3)], "best", "minimize").scored() == (0, 0)


@given(st.lists(st.tuples(st.integers(2, 9), st.integers(0, 5))), st.integers(0, 9))
def test_later_steps_in_any_order_give_what_a_dict_would(values, resumed_at):
    values = [(1, 0), *values]
    made = curve(values, "best")
    assert made.values == dict(values)
    made.add(2, "b", resumed_at, 3)
    kept = {step: value for step, value in values if step < resumed_at} | {resumed_at: 3}
    assert made.values == kept
    assert made.last_step == max(kept)
    assert made.score() == max(kept.values())
