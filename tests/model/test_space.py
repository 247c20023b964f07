from hypothesis import given
from hypothesis import strategies as st

from hpt_orchestrator.model.space import Choices, Parameter, Range, Space, identity
from tests.support.studies import make_study


@st.composite
def spaces(draw):
    parameters = []
    for index in range(draw(st.integers(0, 5))):
        parents = draw(st.lists(st.sampled_from(parameters), max_size=2)) if parameters else []
        when = {
            parent.name: tuple(draw(st.sets(st.integers(0, parent.domain.size - 1), min_size=1)))
            for parent in parents
        }
        parameters.append(
            Parameter(f"p{index}", Choices(tuple(range(draw(st.integers(1, 3))))), when)
        )
    return Space(tuple(parameters))


@given(spaces())
def test_size_is_the_number_of_distinct_grid_points(space):
    points = [identity(point) for point in space.grid()]
    assert space.size == len(points) == len(set(points))


def test_float_steps_give_round_values():
    tenths = Range("float", 0.0, 0.35, step=0.1)
    assert [tenths.value_at(index) for index in range(tenths.size)] == [0.0, 0.1, 0.2, 0.3]
    assert tenths.snap(0.1 + 0.2) == tenths.snap(0.35) == 0.3


def test_huge_grid_is_counted_and_begun_without_being_expanded():
    wide = {f"p{index}": {"min": 1, "max": 1000} for index in range(20)}
    space = make_study(parameters=wide, sampler="grid", trials=5).space
    assert space.size == 1000**20
    assert set(next(space.grid()).values()) == {1}
