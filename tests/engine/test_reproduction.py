"""The command from `hpt best`, run by a real shell."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from hpt_orchestrator.engine.attempts.reproduction import command_to_reproduce
from hpt_orchestrator.model.placeholders import Values, launch_for
from hpt_orchestrator.model.records import Attempt, Code, Placement, Template, Trial
from tests.support.studies import make_study

FOLDER = "{{trial.checkpoint_dir}}"
WAYS = {
    "bare": {"command": f"sh save {FOLDER} {{{{x}}}}"},
    "double quotes": {"command": f'sh save "{FOLDER}/." {{{{x}}}} && true'},
    "single quotes": {"command": f"sh save '{FOLDER}' {{{{x}}}}"},
    "nested": {"command": f"bash -c 'sh save \"{FOLDER}\" {{{{x}}}}'"},
    "list": {"command": ["sh", "save", f"{FOLDER}/.", "{{x}}"]},
    "list with a script": {"command": ["sh", "-c", f"sh save {FOLDER} {{{{x}}}}"]},
    "env": {"command": 'sh save "$OUT" {{x}}', "env": {"OUT": FOLDER}},
    "workdir": {"command": "sh {{study.dir}}/save . {{x}}", "workdir": FOLDER},
    "numbered workdir": {"command": "sh {{study.dir}}/save . {{x}}", "workdir": "{{trial.number}}"},
    "numbered path": {"command": "sh save out/{{trial.number}} {{x}}"},
    "numbered by a confirmation": {"command": "sh save out/86230{{trial.number}} {{x}}"},
    "numbered name": {"command": "sh save model{{trial.number}}.d {{x}}"},
    "numbered flag": {
        "command": ["sh", "-c", 'sh save "$1" "$2"', "--dir", "{{trial.number}}", "{{x}}"]
    },
}
VALUE = "it's {{x}} $HOME"


def made(tmp_path, name, keys):
    project = tmp_path / name
    project.mkdir()
    (project / "save").write_text('mkdir -p "$1"; echo "$2" >> "$1/model"')
    study = make_study(project, parameters={"x": [VALUE]}, **keys)
    trial = Trial(3, 3, {"x": VALUE}, f"{project}/.hpt/studies/s/trial-3/checkpoints")
    os.makedirs(trial.checkpoint_dir)
    launch = launch_for(study, Values(trial.params, 3, trial.checkpoint_dir, study_dir=study.dir))
    os.makedirs(launch.workdir, exist_ok=True)
    subprocess.run(launch.argv, cwd=launch.workdir, env=os.environ | launch.env, check=True)
    template = Template(study.command, study.env, study.workdir)
    return (
        study,
        trial,
        Attempt(3, 1, "", "local", launch, Placement(0), Code(), 0, template=template),
    )


def models_after_two_runs(study, trial, attempt):
    for _ in range(2):
        subprocess.run(command_to_reproduce(study, trial, attempt), shell=True, cwd="/", check=True)
    return [model.read_text() for model in Path(study.dir).rglob("model")]


@pytest.mark.parametrize("name", ["plain", 'lab\'s "runs" $1'])
@pytest.mark.parametrize("way", WAYS)
def test_each_run_trains_into_a_new_folder(tmp_path, way, name):
    assert models_after_two_runs(*made(tmp_path, name, WAYS[way])) == [f"{VALUE}\n"] * 3


@pytest.mark.parametrize("name", ["plain", 'lab\'s "runs" $1'])
@pytest.mark.parametrize("way", [way for way in WAYS if "numbered" not in way])
def test_attempt_that_a_release_stored_trains_into_a_new_folder_too(tmp_path, way, name):
    study, trial, attempt = made(tmp_path, name, WAYS[way])
    found = models_after_two_runs(study, trial, replace(attempt, template=None))
    assert found == [f"{VALUE}\n"] * 3


def test_number_that_serves_as_a_seed_stays(tmp_path):
    command = command_to_reproduce(*made(tmp_path, "p", {"command": ": --seed={{trial.number}}"}))
    assert command.endswith("&& : --seed=3")


def test_script_that_asks_the_sdk_for_its_folder_gets_a_new_one(project):
    script = """
        with open(hpt.trial().checkpoint_dir / "model", "a") as model:
            print(hpt.params()["x"], file=model)
        note(hpt.trial().number)
        hpt.report_metric("score", 1)
    """
    project.study(script, command=[sys.executable, "train.py"], parameters={"x": [7]})
    project.run()
    for _ in range(2):
        subprocess.run(project.client.study("s").best.command, shell=True, cwd="/", check=True)
    assert [model.read_text() for model in project.folder.rglob("model")] == ["7\n"] * 3
    assert len(set(project.notes())) == 3
