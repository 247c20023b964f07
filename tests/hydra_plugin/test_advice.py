"""Advice names Hydra's keys, and a script's own words stay."""

import pytest

from hpt_orchestrator.cli.hydra_keys import rewording
from hpt_orchestrator.engine.messages import reasons


@pytest.mark.parametrize(
    ("sweeper", "said", "meant"),
    [
        (
            True,
            "Raise --trials, or pass another --name.",
            "Raise hydra.sweeper.n_trials, or set another hydra.sweeper.study_name.",
        ),
        (False, "  pass --name s-2, to start", "  set hydra.launcher.study_name=s-2, to start"),
        (True, "  pass --revise, to keep", "  set hydra.sweeper.revise=true, to keep"),
        (
            True,
            "  pass --name s-2 --warm-start s, to",
            "  set hydra.sweeper.study_name=s-2 +hydra.sweeper.study.warm_start=s, to",
        ),
        (False, "Lower `parallel`.", "Lower hydra.launcher.array_parallelism."),
        (True, "Lower `parallel`.", "Lower hydra.sweeper.n_jobs."),
        (True, "Raise slurm.time, or", "Raise hydra.launcher.timeout_min, or"),
        (True, "Raise resources.memory.", "Raise hydra.launcher.mem_gb."),
        (True, "Raise budget.patience to", "Raise hydra.sweeper.study.budget.patience to"),
        (False, "hydra.launcher.mem_gb: resources.memory: must", "hydra.launcher.mem_gb: must"),
    ],
)
def test_advice_names_a_setting_of_the_plugin(sweeper, said, meant):
    assert rewording(sweeper, "slurm")(said) == meant


def test_missing_score_is_explained_in_hydras_terms():
    reword = rewording(True, "local")
    misspelt = reasons.metric_missing("val_acc", {"val_accuracy": 1}, ())
    assert reword(misspelt.message).endswith("Did you mean hydra.sweeper.metric=val_accuracy?")
    nothing = reasons.metric_missing("return_value", {}, ())
    assert "Return the score from the app's function" in reword(nothing.message)


@pytest.mark.parametrize(
    "line",
    [
        reasons.crash(1, ["KeyError: resources.gpus, pass --name x"]).message,
        "  | Raise resources.memory",
        "  Reproduce:   python train.py ~slurm.time",
        "  resources.gpus  one of 1, 2",
        "Trial 0 started: resources.gpus=1, stop_grace=2",
        "hydra.launcher.backend: '--name' is not known.",
    ],
)
def test_users_own_words_are_left_alone(line):
    assert rewording(True, "local")(line) == line
