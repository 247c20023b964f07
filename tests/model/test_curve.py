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


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5))), st.integers(0, 9))
def test_steps_in_any_order_give_what_a_dict_would(values, resumed_at):
    made = curve(values, "best")
    assert made.values == dict(values)
    made.add(2, "b", resumed_at, 3)
    kept = {step: value for step, value in values if step < resumed_at} | {resumed_at: 3}
    assert made.values == kept
    assert made.last_step == max(kept)
    assert made.score() == max(kept.values())
