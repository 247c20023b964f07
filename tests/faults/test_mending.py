"""What a user does after a failure."""

import shutil

from tests.support.waiting import wait_for

TWO_FAIL = """
x = hpt.params()["x"]
note(x)
assert x not in (2, 5) or os.path.exists("mended")
hpt.report_metric("score", x)
"""


def test_retry_reruns_only_the_failed_trials(project):
    project.study(TWO_FAIL, parameters={"x": [1, 2, 3, 4, 5, 6]})
    assert "`hpt retry s` runs the failed trials again" in project.run().output
    project.release("mended")
    project.hpt("retry", "s")
    assert project.notes() == list("12345625")
    assert [len(trial.attempts) for trial in project.trials()] == [1, 2, 1, 1, 2, 1]
    assert project.states() == ["succeeded"] * 6
    assert "no failed trials" in project.hpt("retry", "s").output


def test_retry_reads_the_mended_study_file_with_the_flags_that_it_was_run_with(project):
    project.study(TWO_FAIL, command="python trian.py", parameters={"x": [1]})
    project.run("--name", "other", "--set", "parameters.x=[3, 4]", expect=1)
    project.study(parameters={"x": [1]})
    project.hpt("retry", "other")
    assert project.notes() == ["3", "4"]


def test_run_with_a_mended_command_tries_the_failed_points_again(project):
    project.study(TWO_FAIL, command="python trian.py", parameters={"x": [1, 3, 4, 6]})
    project.run(expect=1)
    project.run("--set", "command=python train.py")
    assert project.states() == ["succeeded"] * 4


def test_retry_reaches_a_running_study_and_a_services_ended_one(project):
    project.study(TWO_FAIL + "x == 3 and hold()", parameters={"x": [2, 3]}, parallel=2)
    project.serve()
    assert (
        "already runs in this folder"
        in project.hpt("serve", "--listen", "127.0.0.1:0", expect=2).stderr
    )
    project.hpt("submit", "study.yaml")
    wait_for(lambda: project.states() == ["failed", "running"])
    assert "will run again: 0" in project.hpt("retry", "s").stdout
    wait_for(lambda: project.states()[0] == "failed" and len(project.trials()[0].attempts) == 2)
    project.release()
    wait_for(lambda: project.client.study("s").state == "succeeded")
    project.release("mended")
    assert "will run again: 0" in project.hpt("retry", "s").stdout
    wait_for(lambda: project.states() == ["succeeded"] * 2)
    assert len(project.trials()[1].attempts) == 1


def test_corrected_objective_scores_finished_trials_with_no_retraining(project):
    project.study(TWO_FAIL, parameters={"x": [1, 3, 4, 6]})
    project.run("--set", "objective.metric=scor", expect=1)
    assert project.states() == ["failed"] * 4
    project.run()
    assert project.notes() == list("1346")
    assert [(trial.state, trial.value) for trial in project.trials()] == [
        ("succeeded", x) for x in (1, 3, 4, 6)
    ]


def test_study_with_nothing_left_keeps_its_result_under_a_lower_trials(project):
    project.study(
        command="test {{x}} -lt 13", objective=None, parameters={"x": list(range(16))}, trials=4
    )
    project.run("--trials", 16)
    project.run()
    assert project.client.study("s").state == "succeeded"


def test_file_of_the_same_name_elsewhere_is_not_taken_for_the_same_study(project):
    for folder in ("one", "two"):
        (project.folder / folder).mkdir()
        (project.folder / folder / "sweep.yaml").write_text("command: 'true'")
    project.hpt("run", "one/sweep.yaml")
    assert "Pass another --name" in project.hpt("run", "two/sweep.yaml", expect=2).stderr


def test_moved_folder_keeps_its_checkpoints_and_reproducing_spares_them(project):
    old, new = project.folder / "old", project.folder / "new"
    old.mkdir()
    command = "cd {{trial.checkpoint_dir}} && test -e model || { touch model; exit 1; }"
    project.study(file="old/study.yaml", command=command, objective=None)
    project.run(cwd=old, expect=1)
    shutil.move(old, new)
    project.hpt("retry", "s", cwd=new)
    trial = project.json("show", "s", 0, cwd=new)
    assert trial["checkpoint_dir"].startswith(str(new))
    assert f"{trial['checkpoint_dir']} " not in trial["command"]
    assert not old.exists()
