import collections
import os

import pytest

from tests.backends.contract import BackendContract
from tests.support.waiting import wait_for

NOTE_DEVICES = """
note(os.environ["CUDA_VISIBLE_DEVICES"])
hold()
hpt.report_metric("score", 1)
"""


class TestLocal(BackendContract):
    @pytest.fixture
    def keys(self):
        return {}


def grid(size):
    return {"parameters": {"x": list(range(size))}, "command": "python train.py {{x}}"}


def test_slot_is_refilled_as_soon_as_it_frees(project):
    project.study(
        """
        if sys.argv[1] == "0":
            hold()
        if sys.argv[1] == "3":
            open("go", "w").close()
        hpt.report_metric("score", 1)
        """,
        **grid(4),
        parallel=2,
    )
    project.run()
    assert project.states() == ["succeeded"] * 4


@pytest.mark.parametrize("ending", ["exits", "is stopped"])
def test_whole_process_tree_ends_with_its_trial(project, ending):
    project.study(
        """
        import signal
        if not os.fork():
            os.setsid()
            if not os.fork():
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                note("escaped")
                os.execvp("sleep", ["sleep", "600"])
            os._exit(0)
        hold()
        hpt.report_metric("score", 1)
        """,
        stop_grace="0.3s",
    )
    run = project.start()
    project.wait_for_notes(1)
    project.release() if ending == "exits" else project.hpt("stop", "s")
    assert run.wait() == 0
    project.assert_nothing_left()


def test_quarter_gpus_put_four_trials_on_each_card(project):
    project.study(NOTE_DEVICES, **grid(9), local={"devices": [2, 3]}, resources={"gpus": 0.25})
    run = project.start()
    project.wait_for_notes(8)
    assert collections.Counter(project.notes()) == {"2": 4, "3": 4}
    assert "8 at a time" in run.output
    project.release()
    assert run.wait() == 0


def test_whole_gpus_come_from_inherited_devices_and_extra_trials_say_what_they_wait_for(project):
    project.study(NOTE_DEVICES, **grid(3), resources={"gpus": 2}, parallel=3)
    run = project.start(env={"CUDA_VISIBLE_DEVICES": "4,5,6,GPU-ab,7"})
    project.wait_for_notes(2)
    assert sorted(project.notes()) == ["4,5", "6,GPU-ab"]
    reason = wait_for(lambda: project.trials()[2:] and project.trials()[2].reason)
    assert reason.code == "unschedulable"
    project.release()
    assert run.wait() == 0


def test_adopted_trial_keeps_its_gpu(project):
    project.study(NOTE_DEVICES, **grid(2), local={"devices": [0, 1]}, parallel=1)
    first = project.start()
    project.wait_for_notes(1)
    first.signal(9)
    second = project.start("run", "study.yaml", "--set", "parallel=2")
    project.wait_for_notes(2)
    assert project.notes() == ["0", "1"]
    project.release()
    assert second.wait() == 0


def test_more_gpus_than_exist_is_refused_before_anything_starts(project):
    project.study("", resources={"gpus": 2})
    output = project.run(expect=2, env={"CUDA_VISIBLE_DEVICES": "0"}).output
    assert "needs 2, but hpt finds 1 GPU" in output
    assert project.json("list") == []


@pytest.mark.parametrize(
    ("keys", "threads"),
    [
        ({"parallel": 2}, str(max(len(os.sched_getaffinity(0)) // 2, 1))),
        ({"parallel": 2, "env": {"OMP_NUM_THREADS": 7}}, "7"),
        ({"resources": {"cpus": 3}}, "3"),
        ({}, "None"),
    ],
)
def test_parallel_trials_share_the_cpu_threads(project, keys, threads):
    project.study("note(os.environ.get('OMP_NUM_THREADS'))", **grid(2), objective=None, **keys)
    project.run()
    assert project.notes() == [threads] * 2


def test_each_trial_has_its_own_checkpoint_folder_and_port(project):
    project.study(
        "note(*sys.argv[1:]); hold()",
        parameters={"x": [1, 2]},
        command="python train.py {{trial.checkpoint_dir}} {{trial.port}} {{x}}",
        checkpoints={"dir": "runs"},
        objective=None,
        parallel=2,
    )
    run = project.start()
    project.wait_for_notes(2)
    project.release()
    assert run.wait() == 0
    folders, ports, _ = zip(*map(str.split, project.notes()), strict=True)
    assert len(set(folders)) == len(set(ports)) == 2
    assert all(os.path.isdir(f) and f.startswith(str(project.folder / "runs")) for f in folders)
    assert "left alone" in project.hpt("delete", "s").output
    assert all(map(os.path.isdir, folders))
