import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpt_orchestrator.model.extents import spanned
from hpt_orchestrator.model.space import Choices, Range
from hpt_orchestrator.model.widening import end, widened
from tests.support.studies import make_study


def domain_of(form):
    return make_study(parameters={"x": form}, trials=3).space.parameters[0].domain


@pytest.mark.parametrize(
    ("form", "low", "high"),
    [
        ({"min": 1e-5, "max": 0.1, "log": True}, 1e-6, 1.0),
        ({"min": 3e-4, "max": 0.5, "log": True}, 3e-5, 0.75),
        ({"min": 16, "max": 256, "log": True}, 4, 1024),
        ({"min": 0.1, "max": 0.5}, 0.05, 0.9),
        ({"min": 0.8, "max": 0.99}, 0.61, 0.995),
        ({"min": 0.9, "max": 0.999, "log": "reverse"}, 0.801, 0.9995),
        ({"min": 0.0, "max": 1.0}, None, None),
        ({"min": 1, "max": 4}, None, 7),
        ({"min": 2, "max": 8}, 1, 14),
        ({"min": -3.0, "max": -1.0}, -5.0, -0.5),
        ({"min": 32, "max": 100, "step": 16}, 16, 160),
        ({"min": 0.1, "max": 0.9, "step": 0.2}, None, None),
        ([256, 64, 128], 32, 512),
        ([2, 4, 6], 1, 8),
        ([0.001, 0.01, 0.1], 0.0001, 1.0),
        ([0.5, 0.9, 0.99], 0.28, 0.995),
        ({"min": 2, "max": 2**53}, 1, None),
    ],
)
def test_range_is_widened_to_values_that_a_script_can_take(form, low, high):
    wider = {side: widened(domain_of(form), side) for side in ("min", "max")}
    found = [one and end(one, side) for side, one in wider.items()]
    assert repr(found) == repr([low, high])


@given(
    st.integers(-50, 200),
    st.integers(3, 200),
    st.sampled_from([1, 0.01, 1e-5]),
    st.sampled_from([None, 1, 3]),
    st.sampled_from([False, True, "reverse"]),
    st.sampled_from(["min", "max"]),
)
def test_wider_range_is_valid_and_holds_every_old_value(start, span, unit, step, log, side):
    low, high = round(start * unit, 9), round((start + span) * unit, 9)
    form = {"min": low, "max": high, "log": log if start > 0 and not step else False}
    form |= {"step": round(step * unit, 9)} if step else {}
    old = domain_of(form)
    if (wider := widened(old, side)) is not None:
        assert domain_of({**form, side: getattr(wider, side)}) == wider
        for value in (old.min, old.snap((low + high) / 2), old.snap(high)):
            assert wider.find(value) == value


def test_axes_span_points_from_before_a_revision():
    parameters = {"lr": {"min": 0.01, "max": 0.1, "log": True}, "o": ["a", "b"], "n": 4, "c": 1}
    space = make_study(parameters=parameters, trials=3).space
    points = [{"lr": 0.5, "o": "z", "n": 2, "c": 1, "gone": at / 50} for at in range(50)]
    assert spanned(space, [*points, {"lr": "auto"}]) == {
        "lr": Range("float", 0.01, 0.5, log=True),
        "o": Choices(("a", "b", "z")),
        "n": Choices((2, 4)),
        "gone": Range("float", 0.0, 0.98),
    }
