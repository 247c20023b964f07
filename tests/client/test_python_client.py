import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest

from hpt_orchestrator import client
from hpt_orchestrator.client import create_study, list_studies, load_study
from tests.support.project import OBJECTIVE
from tests.support.waiting import wait_for

SPEC = {"name": "s", "command": [Path(sys.executable), "train.py"], "objective": OBJECTIVE}
SECOND_HOLDS = """
print("hello")
for step in (1, 2):
    hpt.report_metric("score", hpt.params()["x"] * step, step)
note("reported")
hpt.trial().number and hold()
"""


def test_study_is_created_followed_and_stopped_under_a_running_event_loop(here):
    here.script(SECOND_HOLDS)
    spec = {**SPEC, "parameters": {"x": np.arange(1, 4)}}

    async def cell():
        study = create_study(spec, parallel=3)
        following = study.follow()
        assert next(following).number == 0
        with pytest.raises(TimeoutError):
            study.wait(0.01)
        with pytest.raises(client.HptError, match="already running"):
            create_study(spec)
        here.wait_for_notes(3)
        study.stop(np.int64(1))
        here.release()
        ends = [(trial.number, trial.state) for trial in following]
        assert ends == [(1, "stopped"), (2, "succeeded")]
        return study.wait()

    study = asyncio.run(cell())
    assert (study.best_params, study.best_value, study.best_trial.number) == ({"x": 3}, 6, 2)
    assert repr(load_study("s")) == "<Study 's': succeeded, 3 of 3 trials done, best score=6>"
    assert study.log(0) == "hello\n"
    assert list(study.trials_dataframe()["params.x"]) == [1, 2, 3]
    assert list(study.curves_dataframe("score", trial=2)["value"]) == [3, 6]
    verbosity = optuna.logging.get_verbosity()
    assert study.to_optuna().best_trial.intermediate_values == {1: 3, 2: 6}
    assert optuna.logging.get_verbosity() == verbosity
    study.delete()
    assert list_studies() == []


def test_retry_returns_only_the_trials_that_run_again(here):
    here.script("x = hpt.params()['x']\nx < 4 and sys.exit('no')\nhpt.report_metric('score', x)")
    create_study({**SPEC, "parameters": {"x": [1]}}).wait(check=False)
    revised = {**SPEC, "parameters": {"x": [2, 3, 4], "y": [1]}}
    study = create_study(revised, revise=True).wait()
    assert [trial.state for trial in study.trials] == ["failed"] * 3 + ["succeeded"]
    study.exclude(1)
    assert study.retry() == [2]  # Trial 0 has no value for y.
    assert [len(trial.attempts) for trial in study.wait().trials] == [1, 1, 2, 1]
    assert study.retry(3, 3) == [3]
    study.wait()


def test_file_goes_to_a_service_and_its_failure_is_raised_with_the_reason(project, tmp_path):
    project.study("sys.exit('no such data set')", parameters={"x": [1, 2]})
    address, elsewhere = project.serve().address, tmp_path / "elsewhere"
    remote = {"server": address, "token": project.hpt("token").stdout, "home": elsewhere}
    overrides = {"parameters.x": [5]}
    study = create_study(project.folder / "study.yaml", name="far", overrides=overrides, **remote)
    with pytest.raises(client.StudyFailedError, match="no such data set"):
        study.wait()
    assert study.wait(check=False).best_params is None
    assert [one.trials[0].params for one in list_studies(**remote)] == [{"x": 5}]
    with pytest.raises(client.HptError, match="token is wrong"):
        load_study("far", **{**remote, "token": "guess"})
    assert not elsewhere.exists()


PROGRAM = """
import signal, sys
from hpt_orchestrator.client import create_study
signal.signal(signal.SIGINT, signal.default_int_handler)
study = create_study("study.yaml")
assert not {"grpc", "optuna", "pandas"} & set(sys.modules)
try:
    print("waiting", flush=True)
    study.wait()
except KeyboardInterrupt:
    print(study.state, flush=True)
    study.wait()
"""


@pytest.mark.parametrize("last_signal", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_ends_only_the_wait_and_the_programs_end_interrupts_the_study(project, last_signal):
    project.study("note('started'); hold()")
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM],
        cwd=project.folder,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as program:
        assert program.stdout.readline() == "waiting\n"
        wait_for(lambda: project.notes() and project.states() == ["running"])
        os.killpg(program.pid, signal.SIGINT)
        assert program.stdout.readline() == "running\n"
        assert project.states() == ["running"]
        os.killpg(program.pid, last_signal)
        assert "Study s was interrupted" in program.stderr.read()
    wait_for(lambda: not project.processes())
    assert project.states() == ["pending"]
    with pytest.raises(client.UnavailableError, match="was interrupted"):
        load_study("s", home=project.home.path).wait()


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({**SPEC, "parameters": {"lr": {"low": 0, "max": 1}}}, "parameters.lr.low.*mean min"),
        ({**SPEC, "parameters": {"f": [print]}}, "only numbers, text, lists and dicts"),
        ({"command": "true"}, "name: is missing"),
        ("absent.yaml", "no such file"),
        (3, "a dict or a file"),
    ],
)
def test_bad_spec_is_explained_and_creates_nothing(here, spec, said):
    with pytest.raises(client.InputError, match=said):
        create_study(spec)
    with pytest.raises(client.NotFoundError):
        load_study("s")
    assert os.listdir() == []


def test_every_public_name_exists():
    assert all(getattr(client, name) for name in client.__all__)
    assert not hasattr(client, "create")
