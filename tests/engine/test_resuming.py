import signal
import subprocess

import pytest

from tests.support.waiting import wait_for

HELD = """
trial = hpt.trial()
hpt.report_metric("score", 0, step=1)
note(trial.number, trial.attempt, hpt.params()["x"], os.listdir(trial.checkpoint_dir))
(trial.checkpoint_dir / "model").touch()
hold()
hpt.report_metric("score", hpt.params()["x"], step=2)
"""
QUICK = "hpt.report_metric('score', hpt.params()['x'])"
GRID = {"parameters": {"x": [1, 2, 3]}, "parallel": 2}
RANGE = {"parameters": {"x": {"min": 0.0, "max": 1.0}}, "seed": 1}


def test_ctrl_c_stops_the_trials_and_the_same_command_resumes_them(project):
    project.study(HELD, **GRID)
    run = project.start()
    project.wait_for_notes(2)
    assert run.signal(signal.SIGINT) == 130
    project.assert_nothing_left()
    assert project.states() == ["pending", "pending"]
    assert project.trials()[0].reason.code == "interrupted"
    assert project.json("list")[0]["state"] == "interrupted"
    assert "Run the same command again" in run.output
    project.release()
    project.run()
    assert sorted(project.notes()[2:]) == ["0 2 1 ['model']", "1 2 2 ['model']", "2 1 3 []"]
    assert [(t.state, t.value) for t in project.trials()] == [("succeeded", x) for x in (1, 2, 3)]


def test_second_ctrl_c_does_not_wait_for_the_grace(project):
    script = "import signal; signal.signal(15, lambda *_: note('sigterm')); note('up'); hold()"
    project.study(script, stop_grace="1h")
    run = project.start()
    project.wait_for_notes(1)
    run.process.send_signal(signal.SIGINT)
    project.wait_for_notes(2)
    assert run.signal(signal.SIGINT) == 130
    project.assert_nothing_left()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_trials_outlive_the_orchestrator_and_are_adopted_at_the_same_address(project, number):
    project.study(HELD, **GRID)
    first = project.start()
    project.wait_for_notes(2)
    address = project.client.study("s").address
    first.signal(number)
    assert project.client.study("s").state == "interrupted"
    second = project.start()
    assert wait_for(lambda: project.client.study("s").address) == address
    project.release()
    assert second.wait() == 0
    assert sorted(project.notes()) == ["0 1 1 []", "1 1 2 []", "2 1 3 []"]
    assert len(project.metrics()) == 6


def test_more_trials_extend_a_finished_study(project):
    project.study(QUICK, **RANGE, trials=2)
    project.run()
    before = project.trials()
    assert "Nothing is left to run" in project.run().output
    project.run("--trials", 4)
    assert project.trials()[:2] == before
    assert len({trial.params["x"] for trial in project.trials()}) == 4


def test_changed_space_is_refused_with_the_difference_and_the_ways_on(project):
    project.study(QUICK, **RANGE, trials=1)
    project.run()
    output = project.run(
        "--set", "parameters.x.max=2.0", "--set", "parameters.y=[1]", expect=2
    ).output
    assert "x: was float from 0.0 to 1.0; now float from 0.0 to 2.0" in output
    assert "y: was absent" in output
    assert "--name s-2" in output
    assert "hpt delete s" in output
    assert (
        "objective: was maximize score"
        in project.run("--set", "objective.goal=min", expect=2).output
    )
    assert project.client.study("s").state == "succeeded"


def test_two_studies_run_from_one_folder_but_one_study_not_twice(project):
    project.study(HELD, parameters={"x": 1})
    runs = [project.start("run", "study.yaml", "--name", name) for name in ("s", "t")]
    project.wait_for_notes(2)
    refused = project.run(expect=2)
    assert f"already running, in process {runs[0].process.pid}" in refused.stderr
    assert len(refused.output.splitlines()) == 1
    project.release()
    assert [run.wait() for run in runs] == [0, 0]


def test_attempt_records_its_commit_and_a_change_of_code_is_warned_of(project):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=project.folder, text=True).strip()

    project.study(QUICK, **RANGE, trials=1, command="python train.py {{x}}")
    (project.folder / "model.py").write_text("layers = 1")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "First")
    project.run()
    attempt = project.trials()[0].attempts[0]
    assert attempt.git_commit == git("rev-parse", "HEAD")
    assert attempt.command == f"python train.py {project.trials()[0].params['x']}"
    assert git("status", "--porcelain") == ""

    project.study(**RANGE, trials=2, command="python train.py {{x}}")
    assert "Warning" not in project.run().output
    (project.folder / "model.py").write_text("layers = 2")
    output = project.run("--trials", 4).output
    assert output.count("code changed under this study, from trial 2 on") == 1
