import os
import pty
import subprocess

from tests.support.project import BIN
from tests.support.waiting import wait_for

HELD = (
    "print('before', flush=True); note('up'); hold(); print('after'); hpt.report_metric('score', 1)"
)


def test_init_writes_a_study_that_runs_and_overwrites_nothing(project):
    project.hpt("init")
    assert (
        "lr        float from 0.001 to 0.5, log scale" in project.hpt("check", "study.yaml").stdout
    )
    assert not (project.folder / ".hpt").exists()
    output = project.run("--trials", 2).output
    assert "Study example: 2 trials, 2 at a time" in output
    assert "Best: trial" in output
    assert "\x1b" not in output
    assert "exists" in project.hpt("init", expect=2).stderr


def test_json_follows_the_public_contract(project):
    project.study(
        """
        hpt.report_metrics({"score": 5, "loss": float("nan")}, step=1)
        hpt.report_metrics({"score": hpt.params()["x"], "loss": float("inf")}, step=2)
        """,
        parameters={"x": [1, 2]},
    )
    project.run()
    assert project.json("list")[0].items() >= {"name": "s", "state": "succeeded"}.items()
    expected = {
        "number": 1,
        "point": 1,
        "state": "succeeded",
        "params": {"x": 2},
        "value": 2,
        "values": [2],
        "metrics": {"score": 2, "loss": "Infinity"},
        "last_step": 2,
        "attempts": 1,
        "reason": None,
    }
    trial = project.json("trials", "s")[1]
    assert {key: trial[key] for key in expected} == expected
    best = project.json("best", "s")
    assert list(best)[:6] == ["number", "params", "value", "best_step", "checkpoint_dir", "command"]
    assert (best["number"], best["best_step"]) == (1, 1)
    first = {"trial": 1, "attempt": 1, "name": "loss", "step": 1, "value": "NaN"}
    assert project.json("metrics", "s", 1)[0] == first
    assert project.json("check", "study.yaml")["parameters"]["x"]["choices"] == [1, 2]


def test_best_command_reproduces_the_trial_from_anywhere(project):
    project.study(
        """
        note(sys.argv[1:], os.environ["B"], hpt.params(c=0)["c"])
        hpt.report_metric("score", 1)
        """,
        command="true && python train.py {{a}}",
        env={"B": "{{b}}"},
        parameters={"a": "it's $x", "b": "two words", "c": 1e-5},
    )
    project.run()
    subprocess.run(
        project.json("best", "s")["command"], shell=True, cwd="/", env=project.env, check=True
    )
    assert project.notes() == ['["it\'s $x"] two words 1e-05'] * 2


def test_study_with_no_objective_tabulates_every_result_and_picks_no_best(project):
    project.study(
        "hpt.params()['x'] == 3 or hpt.report_metrics({'loss': 0.5, 'speed': hpt.params()['x']})",
        objective=None,
        parameters={"x": [1, 2, 3]},
    )
    table, folders = project.run().stdout.split("\n\nCheckpoints\n")
    assert folders.split()[1::2] == [trial.checkpoint_dir for trial in project.trials()]
    rows = [line.split() for line in table.splitlines()[-4:]]
    assert rows[0] == ["trial", "state", "step", "time", "loss", "speed", "x"]
    assert rows[2][-3:] == ["0.5", "2.0", "2"]
    assert project.states() == ["succeeded"] * 3
    assert "has no objective" in project.hpt("best", "s", expect=1).stderr


def test_bad_file_exits_2_before_anything_starts(project):
    (project.folder / "study.yaml").write_text("command: touch ran\ntrails: 3\n")
    assert (
        project.run(expect=2).stderr == "study.yaml:2: trails: unknown key. Did you mean trials?\n"
    )
    assert os.listdir(project.folder) == ["study.yaml"]


def test_dry_run_shows_the_first_repeat(project):
    project.study(command="train {{args}}", parameters={"x": [1]}, repeats={"seed": [7, 8]})
    assert "train --x=1 --seed=7" in project.run("--dry-run").stdout


def test_dry_run_prints_the_command_and_leaves_nothing(project):
    project.study(command="touch {{args}}", parameters={"x": ["a b"]})
    assert project.run("--dry-run").stdout.endswith("touch '--x=a b'\n")
    assert os.listdir(project.folder) == ["study.yaml"]


def test_paths_start_from_the_file_but_a_typed_command_runs_where_it_was_typed(project):
    (project.folder / "sub").mkdir()
    project.study(file="sub/study.yaml", command="touch from-file", objective=None)
    project.hpt("run", "sub/study.yaml")
    project.hpt(
        "run", "sub/study.yaml", "--name", "typed", "--", "touch", "--", "typed-{{trial.number}}"
    )
    assert (project.folder / "sub/from-file").exists()
    assert (project.folder / "typed-0").exists()


def test_commands_in_an_empty_folder_say_so_and_create_nothing(project):
    assert project.json("list") == []
    assert "no studies here" in project.hpt("trials", "s", expect=2).stderr
    assert os.listdir(project.folder) == []


def test_logs_follow_a_running_trial_to_its_end(project):
    project.study(HELD)
    run = project.start()
    project.wait_for_notes(1)
    follower = project.start("logs", "s", 0, "-f")
    follower.wait_for_output("before")
    project.release()
    assert (follower.wait(), run.wait()) == (0, 0)
    assert follower.output == "before\nafter\n"


def test_stopped_trial_frees_its_slot_and_a_stopped_study_can_be_resumed(project):
    project.study(HELD, parameters={"x": [1, 2]}, command="python train.py {{x}}")
    run = project.start()
    project.wait_for_notes(1)
    assert project.hpt("stop", "s", 0).stdout == "Trial 0 stopped.\n"
    project.wait_for_notes(2)
    project.hpt("stop", "s")
    assert run.wait() == 0
    assert (project.client.study("s").state, project.states()) == ("stopped", ["stopped"] * 2)
    assert [trial.reason.code for trial in project.trials()] == ["stopped", "study_ended"]
    project.release()
    project.run()
    assert project.states() == ["stopped", "succeeded"]


def test_stop_and_delete_end_trials_that_have_no_orchestrator(project):
    project.study(HELD, parameters={"x": [1, 2, 3]}, command="python train.py {{x}}", parallel=2)
    run = project.start()
    project.wait_for_notes(2)
    run.signal(9)
    project.hpt("stop", "s", 1)
    assert project.states() == ["running", "stopped"]
    project.hpt("delete", "s")
    project.assert_nothing_left()
    assert project.json("list") == []
    assert os.listdir(project.folder / ".hpt/studies") == []


def test_running_study_can_be_deleted(project):
    project.study(HELD)
    run = project.start()
    project.wait_for_notes(1)
    project.hpt("delete", "s")
    assert run.wait() == 0
    project.assert_nothing_left()


def test_service_takes_a_study_from_elsewhere_and_resumes_it_after_a_restart(project):
    elsewhere = project.folder / "elsewhere"
    elsewhere.mkdir()
    project.study(HELD)
    service = project.serve()
    remote = {"HPT_SERVER": service.address, "HPT_TOKEN": project.hpt("token").stdout.strip()}
    wrong = {**remote, "HPT_TOKEN": "wrong"}
    assert "token is wrong" in project.hpt("list", env=wrong, cwd=elsewhere, expect=1).stderr
    project.hpt("submit", "../study.yaml", env=remote, cwd=elsewhere)
    project.wait_for_notes(1)
    assert service.signal(15) == 0
    assert "not available" in project.hpt("list", env=remote, cwd=elsewhere, expect=1).stderr

    project.release()
    remote["HPT_SERVER"] = project.serve().address
    wait_for(lambda: project.states() == ["succeeded"])
    assert project.json("best", "s", env=remote, cwd=elsewhere)["value"] == 1
    assert project.hpt("logs", "s", 0, env=remote, cwd=elsewhere).stdout == "before\nafter\n"
    project.hpt("delete", "s", env=remote, cwd=elsewhere)
    assert project.json("list") == []
    assert os.listdir(elsewhere) == []


def test_terminal_gets_a_live_table_with_progress_best_and_time_left(project):
    project.study(
        "hpt.report_metric('score', hpt.params()['x']); hpt.trial().number and hold()",
        parameters={"x": [7, 8]},
    )
    ours, theirs = pty.openpty()
    environment = {**project.env, "TERM": "xterm", "COLUMNS": "100"}
    command = [BIN / "hpt", "run", "study.yaml"]
    run = subprocess.Popen(
        command, cwd=project.folder, env=environment, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    screen = b""
    while b"; best score=7.0 (trial 0); about" not in screen or b"running" not in screen:
        screen += os.read(ours, 65536)
    assert b"Trial 0 started" not in screen
    project.release()
    while b"Reproduce" not in screen:
        screen += os.read(ours, 65536)
    assert run.wait() == 0
    os.close(ours)


def test_on_a_stand_in_for_windows_remote_commands_work_and_run_points_to_wsl(project):
    project.study("")
    remote = {
        "HPT_SERVER": project.serve().address,
        "HPT_TOKEN": project.hpt("token").stdout.strip(),
    }
    # Other libraries are loaded first, so that only our own code meets the disguise.
    program = """
import sys, grpc, psutil, rich.console, sqlalchemy, typer, pydantic
sys.modules["fcntl"] = None
from hpt_orchestrator.cli import options
options.sys = type("sys", (), {"platform": "win32", "argv": sys.argv})
from hpt_orchestrator.__main__ import main
main()
"""

    def hpt(*words):
        command, environment = [BIN / "python", "-c", program, *words], {**project.env, **remote}
        return subprocess.run(
            command, cwd=project.folder, env=environment, capture_output=True, text=True
        )

    assert "Submitted" in hpt("submit", "study.yaml").stdout
    assert '"name": "s"' in hpt("list", "--json").stdout
    assert "inside WSL" in hpt("run", "study.yaml").stderr


def test_init_names_its_own_python_when_another_comes_first(project):
    (project.folder / "python").symlink_to("/bin/false")
    elsewhere = {"PATH": f"{project.folder}{os.pathsep}{project.env['PATH']}"}
    project.hpt("init", env=elsewhere)
    assert "Best: trial 0" in project.run("--trials", 1, env=elsewhere).stdout
