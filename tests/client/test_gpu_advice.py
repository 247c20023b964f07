import pytest

from hpt_orchestrator.client.advice import advise
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import GpuUse
from tests.support.stand_in_driver import GIB
from tests.support.studies import make_study
from tests.web.stores import MadeUp

TWO_GOALS = [{"metric": name, "goal": "maximize"} for name in ("score", "speed")]


def use(gibibytes, percent, partial=False):
    return GpuUse(gibibytes and gibibytes * GIB, 40 * GIB, percent, 9, partial)


def action(project, uses, gpus=1, at_once=1, cause=None, **keys):
    study = make_study(parameters={"x": ["a", "b", "c", "d"]}, resources={"gpus": gpus}, **keys)
    made = MadeUp(study, at_once)
    for x, one in zip("abcd", uses, strict=False):
        made.ran_on_gpu(made.add({"x": x}, [1.0] * len(study.objectives)), one, min(gpus, 1))
    if cause:
        made.add({"x": "d"}, state="failed", cause=cause)
    project.store(made)
    found = advise(project.client, project.client.study(study.name))
    return next((one.action for one in found if one.kind == "gpus"), "")


@pytest.mark.parametrize(
    ("uses", "keys", "advised"),
    [
        ([use(2, 5), use(1, 5)], {}, "--gpus 0.125, 8 trials"),
        ([use(2, 5), use(9, 5)], {}, "--gpus 0.33, 3 trials"),
        ([use(2, 40)], {}, "--gpus 0.5, 2 trials"),
        ([use(2, 40)] * 2, {"gpus": 0.5, "at_once": 2}, "--gpus 0.2, 5 trials"),
        ([use(2, 20)], {"parallel": 1}, "Raise `parallel` too"),
        ([use(2, 20)], {"objective": None}, "--gpus 0.2,"),
        ([use(2, 20)], {"objective": TWO_GOALS}, "--gpus 0.2,"),
    ],
)
def test_share_that_is_advised_fits_both_the_memory_and_the_use(project, uses, keys, advised):
    assert advised in action(project, uses, **keys)


@pytest.mark.parametrize(
    ("uses", "keys"),
    [
        ([use(2, 90)], {}),
        ([use(2, 5), use(20, 5)], {}),
        ([use(2, None)], {}),
        ([use(None, 5)], {}),
        ([use(2, 5, partial=True)], {}),
        ([use(2, 5)], {"cause": Cause.OUT_OF_MEMORY}),
        ([use(2, 5)], {"gpus": 2}),
        ([use(2, 40)] * 2, {"gpus": 0.5}),
    ],
)
def test_no_share_is_advised_without_room_or_without_figures(project, uses, keys):
    assert action(project, uses, **keys) == ""
