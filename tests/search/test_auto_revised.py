"""hpt's own model goes on learning once the space has changed."""

from statistics import fmean, median

import pytest

from hpt_orchestrator.model import dimensions
from hpt_orchestrator.model.failures import untried
from tests.search.simulation import Simulation
from tests.search.small_studies import EPOCHS, PAUSING, SQUARE, UNIT, bowl, study_of


def revised(before, after, train, earlier=20, more=8, pruner=None, seed=1, **keys):
    """Return the points that were drawn after the revision."""
    steps = EPOCHS if pruner else [1]
    first = Simulation(study_of(pruner, earlier, parameters=before), train, steps, seed)
    study = study_of(pruner, earlier + more, parameters=after, sampler="auto")
    second = Simulation(study, train, steps, seed, after=first, **keys)
    return [point.params for point in second.points[len(first.points) :]]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (UNIT, {"min": -2.0, "max": 3.0}),
        (UNIT, {"min": 0.4, "max": 0.401}),
        (UNIT, {"min": 1e6, "max": 1e7}),
        ({"min": -1.0, "max": 1.0}, {"min": 1e-4, "max": 1.0, "log": True}),
        ({"min": 1e-4, "max": 1.0, "log": True}, UNIT),
        ({"min": 0.1, "max": 2.0}, {"min": 0.5, "max": 0.99, "log": "reverse"}),
        (UNIT, {"min": 1, "max": 9}),
        (UNIT, ["a", "b"]),
        (["a", [1], None, True, 10**400], UNIT),
        (["a", "b", "c"], ["c", "d"]),
        (UNIT, 0.5),
        (0.5, UNIT),
        (None, UNIT),
        (UNIT, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_any_revision_gives_new_points_in_the_new_space_despite_crashes(before, after):
    before, after = (SQUARE | ({} if z is None else {"z": z}) for z in (before, after))

    def train(params, step):
        return None if params["x"] > 0.6 else bowl(params, step)

    points = revised(before, after, train, 10, 5, PAUSING)
    space = study_of(None, parameters=after).space
    assert len(points) == 5
    assert all(p.keys() == after.keys() and not space.strays(p) for p in points)


def test_restart_changes_nothing_after_a_revision():
    before = {"x": {"min": 0.5, "max": 2.0}, "y": UNIT}
    runs = [revised(before, SQUARE, bowl, 10, 6, PAUSING, rebuilds=r) for r in (False, True)]
    assert runs[0] == runs[1]


@pytest.mark.parametrize("pruner", [None, PAUSING], ids=["plain", "pause"])
def test_opened_part_is_tried_against_the_trend_and_with_few_trials_left(pruner):
    def train(params, step):
        hill = params["x"] if params["x"] < 0.6 else -1
        return hill + (params["y"] - 0.9) ** 2 + 1 / step

    for seed in range(3):
        points = revised(
            SQUARE | {"x": {"min": 0.0, "max": 0.5}}, SQUARE, train, 25, 4, pruner, seed
        )
        assert sum(p["x"] > 0.6 for p in points) >= 2


def test_every_new_choice_is_tried():
    def train(params, step):
        return bowl(params, step) + (params["opt"] != "a")

    points = revised(SQUARE | {"opt": [*"ab"]}, SQUARE | {"opt": [*"abcde"]}, train, more=5)
    assert {p["opt"] for p in points} >= {*"cde"}


def test_new_parameter_is_tried_all_over_while_the_others_stay_near_their_best():
    def train(params, step):
        return bowl(params, step) + (params.get("z", 0) - 0.5) ** 2 / 10

    points = revised(SQUARE, SQUARE | {"z": UNIT}, train)
    assert {int(4 * p["z"]) for p in points} == {0, 1, 2, 3}
    assert median(abs(p["x"] - 0.2) + abs(p["y"] - 0.9) for p in points) < 0.25


def test_points_outside_a_narrowed_range_teach_about_the_other_parameters():
    before, after = (SQUARE | {"z": {"min": low, "max": low + 1}} for low in (0.0, 1.0))
    points = [p for seed in range(3) for p in revised(before, after, bowl, more=4, seed=seed)]
    assert median(abs(p["x"] - 0.2) + abs(p["y"] - 0.9) for p in points) < 0.4  # 0.75 at random.


def test_better_points_outside_do_not_hold_the_search_at_the_edge():
    def train(params, step):
        x = params["x"]
        return (params["y"] - 0.5) ** 2 + (-1 if x < 0.5 else (x - 0.8) ** 2 * 4)

    after = SQUARE | {"x": {"min": 0.5, "max": 1.0}}
    runs = [revised(SQUARE, after, train, more=16, seed=seed) for seed in range(4)]
    assert fmean(min(train(p, 1) for p in points) for points in runs) < 0.01
    assert fmean(p["x"] < 0.55 for points in runs for p in points) < 0.3


def test_crashes_under_a_value_that_is_now_fixed_otherwise_are_held_against_no_region():
    def train(params, step):
        return None if params["amp"] and params["x"] < 0.5 else bowl(params, step)

    before = Simulation(study_of(None, 30, parameters=SQUARE | {"amp": True}), train, [1])
    assert before.search.proposer.crashes.to_avoid(0)
    study = study_of(None, 31, parameters=SQUARE | {"amp": False})
    assert not Simulation(study, train, [1], after=before).search.proposer.crashes.to_avoid(0)


@pytest.mark.parametrize("domain", [{"min": 1, "max": 8}, [1, 2, 4, 8]], ids=str)
def test_crashes_above_a_narrowed_range_send_the_probe_to_its_low_end(domain):
    space = study_of(None, parameters={"batch": domain}).space
    assert "batch" in dimensions.searched(space)
    assert untried.untried(space, [{"batch": n} for n in (64, 128, 256)]) == {"batch": 1}


def test_widened_whole_numbers_are_tried_even_during_the_opening():
    before, after = (SQUARE | {"layers": {"min": 1, "max": most}} for most in (2, 4))
    points = revised(before, after, bowl, earlier=4, more=3)
    assert {p["layers"] for p in points} >= {3, 4}
