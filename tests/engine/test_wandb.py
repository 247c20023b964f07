"""tests/clusters/slurm/test_wandb.py gives these variables to the real wandb."""

import json
import os

import pytest

from hpt_orchestrator.engine.attempts import wandb
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.formats.study_reader import read_submitted
from hpt_orchestrator.model.records import Trial

TRIAL = Trial(4, 1, {"lr": 0.0123456, "epochs": 3, "seed": 1}, repeat=1)


@pytest.fixture(autouse=True)
def _no_wandb_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)


def variables(trial=TRIAL, **keys):
    stated = {
        "name": "My: study",
        "command": "python train.py {{args}}",
        "parameters": {"lr": [0.1, 0.0123456], "epochs": 3},
        "repeats": {"seed": [0, 1, 2]},
        "wandb": True,
    }
    study = read_submitted(json.dumps(stated | keys), "/work")
    return wandb.variables(study, new_record(study), trial)


def test_it_is_off_unless_asked_for():
    assert variables(wandb=False) == {}


def test_a_trial_is_placed_by_study_and_point_under_an_id_of_this_study_alone():
    given = variables()
    assert given.pop("WANDB_RUN_ID") != variables()["WANDB_RUN_ID"]
    assert given == {
        "WANDB_RUN_GROUP": "My: study",
        "WANDB_JOB_TYPE": "point-1 lr=0.01235",
        "WANDB_NAME": "My: study-4",
        "WANDB_RESUME": "allow",
    }


def test_long_names_are_cut_to_what_wandb_takes_and_stay_distinct():
    given = variables(Trial(4, 1, {"lr": "é" * 99}), name="n" * 200)
    assert given["WANDB_JOB_TYPE"] == "point-1 lr=" + "é" * 26
    assert given["WANDB_NAME"] == "n" * 126 + "-4"


def test_what_the_user_set_is_left_alone(monkeypatch):
    monkeypatch.setenv("WANDB_RUN_GROUP", "from the shell")
    assert variables(env={"WANDB_RUN_ID": "mine"}).keys() == {"WANDB_JOB_TYPE", "WANDB_NAME"}

    container = {"name": "c", "image": "i", "env": [{"name": "WANDB_NAME", "value": "mine"}]}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "spec": {"template": {"spec": {"containers": [container]}}},
    }
    in_a_pod = variables(backend="kubernetes", kubernetes={"template": job})
    assert "WANDB_NAME" not in in_a_pod
    assert in_a_pod["WANDB_RUN_GROUP"] == "My: study"  # A Pod never sees the shell's.


def test_a_retry_keeps_its_id_and_the_command_to_reproduce_has_none(project):
    script = """
        note(os.environ["WANDB_RUN_ID"])
        hpt.report_metric("score", 1)
        sys.exit(hpt.trial().attempt == 1)
    """
    project.study(script, wandb=True, retries=1)
    project.run()
    first, second = project.notes()
    assert first == second
    assert "WANDB" not in project.client.study("s").best.command
