"""What preload imports, when it stands aside, and that every guarantee holds with it."""

import signal
import subprocess
import sys

import pytest

from hpt_orchestrator.backends.local.preload import command
from hpt_orchestrator.backends.local.preload.parents import Parents
from tests.backends.contract import BackendContract, Bench
from tests.backends.preloading import HEAVY, install, parent_of, study
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Preload needs Linux.")

NOTE_START = "import heavy; note(heavy.start())"


class TestPreload(BackendContract):
    @pytest.fixture
    def keys(self, tmp_path, monkeypatch):
        """The contract's commands are a shell's, so each goes through a script that is forked."""
        (tmp_path / "run.py").write_text("import os, sys; os.execvp('sh', sys.argv[1:])")
        made, plain = [], Bench.__init__

        def through_python(self, folder, keys, script, params):
            plain(self, folder, keys, [sys.executable, "run.py", "sh", "-c", script], params)
            made.append(self)

        monkeypatch.setattr(Bench, "__init__", through_python)
        yield {"local": {"preload": True}}
        assert not any(getattr(one.backend.status(one.job), "warning", "") for one in made)


@pytest.mark.parametrize(
    ("script", "argv", "assigned"),
    [
        ('python train.py --a=\'b c\' "d\\"" e\\ f', ("train.py", "--a=b c", 'd"', "e f"), {}),
        ("A=1 B='x y' exec .venv/bin/python3.12 -uB t.py", ("t.py",), {"A": "1", "B": "x y"}),
        ("python -X dev -mpkg.t \\\n  '$HOME|*' a#b", ("pkg.t", "$HOME|*", "a#b"), {}),
        ("python t.py 'it'\"'\"'s' ''", ("t.py", "it's", ""), {}),
    ],
)
def test_plain_command_is_read_as_the_shell_would(script, argv, assigned):
    plain = command.read(["/bin/sh", "-c", script])
    assert (plain.argv, plain.assigned) == (argv, assigned)


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("python t.py | tee log", r"needs a shell, for its \|"),
        ("cd src && python t.py", "for its &"),
        ("python t.py --data $DATA", r"for its \$"),
        ('python t.py "$DATA"', r"for its \$"),
        ("python t.py ~/data", "for its ~"),
        ("python t.py *.csv", r"for its \*"),
        ("python t.py # --lr=1", "for its #"),
        ("python a.py\npython b.py", "several lines"),
        ("torchrun t.py", "starts torchrun"),
        ("python -m torch.distributed.run t.py", "for each rank"),
        ("python -c pass", "with -c"),
        ("python -I t.py", "with -I"),
    ],
)
def test_other_command_is_refused_with_its_cause(script, why):
    with pytest.raises(command.NotPlainError, match=why):
        command.read(["/bin/sh", "-c", script])


def test_other_system_than_linux_is_refused(monkeypatch):
    parents = Parents(None)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert parents.ask(None, {}, 1, ()) is None
    assert "only on Linux" in parents.warning


@pytest.mark.parametrize(
    ("source", "keys", "why"),
    [
        ("", {"command": "python train.py {{x}} | cat"}, "the command needs a shell"),
        ("", {"preload": ["heavvy"]}, "local.preload names heavvy, which"),
        ("", {"preload": ["mine"]}, "names mine, which is your own module"),
        ("import mine", {}, "mine.py, which is not installed"),
        ("os.environ.get('HPT_TRIAL')", {}, "HPT_TRIAL differs between trials, and heavy reads"),
        ("log = open('shared.log', 'a')", {}, "shared.log open"),
        ("import tempfile; cache = tempfile.TemporaryDirectory()", {}, "all trials would share"),
        ("import argparse; argparse.ArgumentParser().parse_known_args()", {}, "the command line"),
        ("import numpy.random; numpy.random.seed(1)", {}, "seeds NumPy's random generator"),
        (
            "import threading, time\n"
            "threading.Thread(target=time.sleep, args=[600], name='beat', daemon=True).start()",
            {},
            "importing heavy leaves a thread running (beat)",
        ),
        (
            "import grpc; channel = grpc.insecure_channel('127.0.0.1:1')",
            {},
            "importing heavy leaves a thread running",
        ),
        (
            "import sys, types\n"
            "sys.modules['torch.cuda'] = types.SimpleNamespace(_initialized=True)  # A stand-in.",
            {},
            "importing heavy opens the GPU",
        ),
        (
            "if 'HPT_TRIAL' not in list(os.environ): os._exit(3)",
            {},
            "keeps ending, with: exit code 3",
        ),
    ],
)
def test_unsafe_study_starts_as_usual_and_says_why_once(project, source, keys, why):
    study(project, NOTE_START, trials=3, parallel=2, **keys)
    install(project, source=HEAVY + source)
    (project.folder / "mine.py").touch()
    output = project.run().output
    assert output.count(" without preload: ") == 1
    assert why in output
    assert project.notes() == ["ordinary"] * 3
    assert [len(trial.attempts) for trial in project.trials()] == [1] * 3
    project.assert_nothing_left()


def test_unsafe_package_is_left_out_and_the_others_are_preloaded(project):
    study(project, "import logs, heavy; note(logs.start(), heavy.start())")
    install(project, "logs", HEAVY + "log = open('shared.log', 'a')")
    assert "Trials import logs without preload: importing logs leaves" in project.run().output
    assert project.notes() == ["ordinary forked"] * 2


def test_broken_package_fails_the_trial_with_its_own_traceback(project):
    study(project, NOTE_START, trials=1)
    install(project, source="raise OSError('libfoo.so is missing')")
    project.run(expect=1)
    assert project.trials()[0].reason.message.endswith("OSError: libfoo.so is missing")


def test_own_module_with_a_standard_name_is_the_one_imported(project):
    study(project, "import socket; note(socket.OWN)", trials=1)
    (project.folder / "socket.py").write_text("OWN = True")
    assert "socket.py has the name of one of Python's own" in project.run().output
    assert project.notes() == ["True"]


def test_list_names_all_that_is_preloaded(project):
    study(project, "import heavy, other; note(heavy.start(), other.start())", preload=["other"])
    install(project, "other")
    project.run()
    assert project.notes() == ["ordinary forked"] * 2


def test_what_a_package_imports_late_is_preloaded_from_the_second_trial_on(project):
    script = """
        import heavy
        hidden = not hasattr(heavy, "late") and "heavy.late" not in sys.modules
        note(hidden, __import__("heavy.late").late.start())
    """
    study(project, script, trials=3)
    install(project, "heavy.late")
    project.run()
    assert project.notes() == ["True ordinary", "True forked", "True forked"]


def test_late_import_that_is_unsafe_is_left_out_alone(project):
    study(project, "import heavy; note(heavy.start(), __import__('heavy.late').late.start())", 3)
    install(project, "heavy.late", HEAVY + "log = open('shared.log', 'a')")
    assert project.run().output.count("Trials import heavy.late without preload: ") == 1
    assert project.notes() == ["forked ordinary"] * 3


@pytest.mark.parametrize("value", ["a-b", "[torch, 'a b/c']", "3"])
def test_setting_that_names_no_module_is_refused(project, value):
    study(project, "")
    output = project.run("--set", f"local.preload={value}", expect=2).output
    assert "must be true, or modules as a script imports them" in output


def test_flag_is_refused_on_a_cluster_and_keeps_a_files_list(project):
    study(project, "", preload=["heavy"])
    assert "the back end is slurm" in project.run("--preload", "--backend=slurm", expect=2).output
    assert project.json("check", "study.yaml", "--preload")["local"] == {"preload": ["heavy"]}


def test_function_is_forked_with_the_packages_that_are_listed(project):
    install(project)
    project.script("""
        from hpt_orchestrator.client import create_study
        def train(x):
            import heavy
            return float(heavy.start() == "forked")
        spec = {
            "name": "s",
            "parameters": {"x": [1]},
            "objective": {"metric": "score", "goal": "maximize"},
            "local": {"preload": ["heavy"]},
        }
        create_study(spec, function=train).wait()
    """)
    subprocess.run([sys.executable, "train.py"], cwd=project.folder, env=project.env, check=True)
    assert project.trials()[0].value == 1


def test_killed_parent_costs_no_trial(project):
    study(project, NOTE_START + "; hold(sys.argv[1])")
    install(
        project,
        source=HEAVY + "open('importing', 'w').close()\nwhile not os.path.exists('go'): pass",
    )
    run = project.start()
    wait_for((project.folder / "importing").exists)
    waiting = wait_for(lambda: project.trials() and project.trials()[0].reason)
    assert "packages are being imported" in waiting.message
    parent_of(project).kill()
    project.release()
    project.wait_for_notes(1)
    parent_of(project).kill()
    project.release("0")
    project.release("1")
    assert run.wait() == 0
    assert project.notes() == ["forked"] * 2
    assert [len(trial.attempts) for trial in project.trials()] == [1, 1]
    assert "Warning" not in run.output


def test_parent_ends_with_its_orchestrator_and_the_trial_is_adopted(project):
    study(project, NOTE_START + "; hold()")
    first = project.start()
    project.wait_for_notes(1)
    first.signal(signal.SIGKILL)
    wait_for(lambda: not parent_of(project))
    second = project.start()
    second.wait_for_output("Study s:")
    project.release()
    assert second.wait() == 0
    assert project.notes() == ["forked"] * 2
    project.assert_nothing_left()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_study_that_ends_during_the_imports_leaves_nothing(project, ending):
    study(project, NOTE_START)
    install(project, source="import time; open('importing', 'w').close(); time.sleep(600)")
    run = project.start()
    wait_for((project.folder / "importing").exists)
    run.signal(ending)
    wait_for(lambda: not project.processes())
    assert project.notes() == []


def test_fork_whose_keeper_is_killed_is_found_ended_and_run_again(project):
    study(project, "import heavy; note(heavy.start(), os.getppid()); hold()", trials=1)
    run = project.start()
    project.wait_for_notes(1)
    (keeper,) = (
        one for one in project.processes() if str(one.pid) == project.notes()[0].split()[1]
    )
    (script,) = (one for one in keeper.children() if "train.py" in one.cmdline())
    keeper.kill()
    project.wait_for_notes(2)
    assert script not in project.processes()
    project.release()
    assert run.wait() == 0
    assert project.trials()[0].attempts[0].reason.code == "lost"


def test_pruned_fork_runs_its_finally_block_and_its_descendants_end(project):
    script = """
        import heavy, subprocess
        subprocess.Popen("setsid sleep 600 &", shell=True)
        try:
            while True:
                hpt.report_metric("score", 0)
                time.sleep(0.05)
        finally:
            note(heavy.start())
    """
    study(project, script, trials=1, pruner=PRUNE_BELOW_ONE)
    project.run()
    assert (project.states(), project.notes()) == (["pruned"], ["forked"])
    project.assert_nothing_left()


def test_scheduler_is_not_charged_for_the_imports(project):
    script = """
        import heavy
        for step in (1, 2, 3):
            time.sleep(0.1)
            hpt.report_metric("score", 1, step)
    """
    study(
        project,
        script,
        trials=1,
        pruner={"name": "asha", "pause": True, "min_step": 9, "max_step": 27},
    )
    install(project, source="import time; time.sleep(1); open('imported', 'w').close()")
    project.run()
    (attempt,) = project.trials()[0].attempts
    # A restart is priced by the attempt's time, which begins after the imports.
    assert attempt.start_time >= (project.folder / "imported").stat().st_mtime
    with project.home.open_store().snapshot() as snapshot:
        (cost,) = snapshot.study("s").record.restart_costs
    assert cost < attempt.seconds / 0.1
