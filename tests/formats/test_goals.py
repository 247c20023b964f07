import pytest

from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_reader import read_submitted
from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study

PAUSE = {"name": "asha", "pause": True}
CLUSTER = {"backend": "kubernetes", "kubernetes": {"image": "train:1"}}


def test_repeats_objectives_and_budgets_read_back_as_stored_and_as_converted():
    study = make_study(
        command="train {{fold}} {{args}}",
        repeats={"seed": [0, 1], "fold": ["a", "b", "c"]},
        objective=[OBJECTIVE, {"metric": "size", "goal": "minimize", "target": 3}],
        budget={"gpu_hours": 1.5, "patience": 9},
        resources={"gpus": 1},
        checkpoints={"keep": 0},
        pruner=PAUSE,
    )
    assert study.planned_trials == 6
    assert read_stored(study.long_form, study.dir) == study
    assert read_submitted(native_text(study), study.dir) == study


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"repeats": {"seed": 3}}, r"repeats.seed: must list its values, as in \[0, 1, 2\]"),
        ({"repeats": 3}, r"repeats: must name what varies, as in \{seed: "),
        ({"repeats": {"seed": [1, 1]}}, "listed twice"),
        ({"repeats": {"x": [1]}, "parameters": {"x": [1, 2]}}, "repeats.x: is a parameter too"),
        ({"repeats": {k: list(range(40)) for k in "ab"}}, "1,600 trials of each point"),
        ({"objective": [OBJECTIVE] * 2}, "score is listed twice"),
        ({"budget": {"gpu_hours": 2}}, "budget.gpu_hours: is counted from resources.gpus"),
        ({"budget": {"patience": 2}, "objective": None}, "budget.patience: needs an objective"),
        ({"checkpoints": {"keep": "best"}}, "checkpoints.keep: must be all, or a number"),
        ({"checkpoints": {"keep": 1}, "objective": None}, "needs an objective to rank by"),
        ({"pruner": PAUSE, **CLUSTER}, "pruner.pause: needs .* kubernetes.checkpoint_claim"),
        ({"pruner": PAUSE, "backend": "ray"}, "pruner.pause: needs .* checkpoints.dir"),
    ],
)
def test_mistake_is_named_with_its_fix(keys, message):
    with pytest.raises(InputError, match=message):
        make_study(**keys)
