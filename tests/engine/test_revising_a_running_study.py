"""Changes that reach a study's owner, with real processes."""

import signal
import subprocess
import sys

import pytest

from hpt_orchestrator.client import load_study
from hpt_orchestrator.model.errors import ConflictError
from tests.support.waiting import wait_for

HOLDS = """
x = hpt.params()["x"]
note("start", x, os.getpid())
hold()
hpt.report_metric("score", x)
"""
RANGE = {"x": {"min": 0.0, "max": 1.0}}
# The real command, which kills itself at the nth statement that a revision writes.
DIES = """
import os, signal, sqlalchemy, sys
from hpt_orchestrator.__main__ import main
left = int(sys.argv.pop(1))
@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def count(connection, cursor, statement, *rest):
    global left
    left -= statement.lstrip().startswith(("INSERT", "UPDATE", "CREATE"))
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.mark.parametrize("command", ["run", "submit"])
def test_running_study_takes_a_revision_and_stops_no_trial(project, command):
    project.study(HOLDS, parameters=RANGE, trials=2, parallel=1)
    if command == "submit":
        project.serve()
        project.hpt("submit", "study.yaml")
    else:
        owner = project.start()
    project.wait_for_notes(1)
    wider = {"x": {"min": 0.0, "max": 2.0}}
    project.study(parameters=wider, trials=3, parallel=2, points=[{"x": 5}])
    assert "--revise" in project.hpt(command, "study.yaml", expect=2).output
    refused = project.hpt(command, "study.yaml", "--revise", "--repeat", "seed=0,1", expect=2)
    assert "A revision cannot change that" in refused.output

    detach = ["--detach"] if command == "run" else []  # It has nothing to go on with.
    said = project.hpt(command, "study.yaml", "--revise", *detach).output
    assert "parallel: was 1; now 2" in said and 'points: added {"x": 5.0}' in said
    project.wait_for_notes(2)
    assert project.notes()[1].startswith("start 5.0")
    project.release()
    wait_for(lambda: project.client.study("s").state == "succeeded")
    assert [len(trial.attempts) for trial in project.trials()] == [1, 1, 1]
    assert len(project.notes()) == 3 and project.client.study("s").best_value == 5
    if command == "run":
        assert owner.wait() == 0 and "Revised. Version 2" in owner.output


def test_service_excludes_a_running_trial_and_retries_with_the_corrected_file(project):
    project.study(HOLDS, command="python trian.py", parameters={"x": [1, 2]})
    project.serve()
    project.hpt("submit", "study.yaml")
    wait_for(lambda: project.client.study("s").state == "failed")
    project.study(parameters={"x": [1, 2]})
    assert "0 and 1" in project.hpt("retry").output
    project.wait_for_notes(1)
    assert "Excluded trial 0." in project.hpt("exclude", "s", 0).output
    project.wait_for_notes(2)
    project.release()
    wait_for(lambda: project.states() == ["stopped", "succeeded"])
    project.hpt("retry", "s", 0)
    wait_for(lambda: project.states() == ["succeeded"] * 2)
    assert [(t.value, t.excluded) for t in project.trials()] == [(1, False), (2, False)]


def test_exclusion_stops_a_job_whose_owner_was_killed(project):
    project.study(HOLDS, parameters=RANGE, trials=1, parallel=1)
    owner = project.start()
    project.wait_for_notes(1)
    project.study(parameters=RANGE, trials=1, parallel=1, env={"MENDED": "1"})
    study = load_study("s", home=project.folder / ".hpt")
    with pytest.raises(ConflictError, match="--revise first"):
        study.exclude(outdated=True)
    owner.process.kill()
    owner.wait()
    assert study.exclude(0) == [0]
    assert (project.states(), project.trials()[0].reason.code) == (["stopped"], "excluded")


def test_kill_at_any_write_of_a_revision_leaves_the_old_study_or_the_new_one(project):
    project.study('hpt.report_metric("score", hpt.params()["x"])', parameters=RANGE, trials=2)
    project.run()
    old, trials = project.client.study("s").long_form, project.trials()
    project.study(parameters={"x": {"min": 0.0, "max": 2.0}}, trials=3)
    revise = [sys.executable, "-c", DIES, "", "run", "study.yaml", "--revise"]
    for nth in range(1, 20):
        revise[3] = str(nth)
        done = subprocess.run(revise, cwd=project.folder, env=project.env, capture_output=True)
        assert done.returncode == -signal.SIGKILL, done.stderr
        study, versions = project.client.study("s"), project.client.versions("s")
        assert project.trials()[:2] == trials
        if study.long_form != old:
            break
        assert (study.version, study.state, versions) == (1, "succeeded", [])
    assert nth > 3, "No kill came between the revision's writes."
    assert [version.long_form for version in versions] == [old, study.long_form]
    project.run()
    assert project.states() == ["succeeded"] * 3 and project.client.study("s").version == 2
