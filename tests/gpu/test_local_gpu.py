"""The local back end on a real NVIDIA card."""

import os
import subprocess
import sys
import textwrap
import time
from itertools import pairwise
from pathlib import Path

import pytest

from hpt_orchestrator.backends.local.cards import driver
from tests.support import needs
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.stand_in_driver import GIB
from tests.support.waiting import wait_for

# No two trials can hold this at once, so the next one fails unless the last one's memory is free.
TAKE_MOST_OF_THE_CARD = """
import torch
held = torch.empty(int(0.6 * torch.cuda.mem_get_info()[1]), dtype=torch.uint8, device="cuda")
"""
FILL_THE_CARD = """
import sys, torch
held = torch.empty(torch.cuda.mem_get_info()[0] - (32 << 20), dtype=torch.uint8, device="cuda")
print("full", flush=True)
sys.stdin.read()
"""


def nvidia_smi(field):
    command = ["nvidia-smi", "--id=0", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(command, text=True).strip()


def used_mebibytes():
    return int(nvidia_smi("memory.used"))


def on_first_card(gpus):
    return {"local": {"devices": [0]}, "resources": {"gpus": gpus}}


def large_script(body):
    return TAKE_MOST_OF_THE_CARD + textwrap.dedent(body)


def test_card_is_found_and_is_the_one_that_the_trial_computes_on(project):
    script = """
        import torch
        note(torch.cuda.device_count(), f"GPU-{torch.cuda.get_device_properties(0).uuid}")
        hpt.report_metric("score", torch.ones(3, device="cuda").sum())
    """
    project.study(script, resources={"gpus": 1})
    assert "on GPU 0" in project.run().output
    assert project.notes() == [f"1 {nvidia_smi('uuid')}"]
    assert project.trials()[0].value == 3


def test_trial_that_asks_for_no_gpu_sees_none(project):
    script = "import torch; hpt.report_metric('score', torch.cuda.device_count())"
    project.study(script, resources={"gpus": 0})
    project.run()
    assert project.trials()[0].value == 0


def test_trials_that_need_the_whole_card_take_turns(project):
    script = large_script("hpt.report_metric('score', held[:3].fill_(1).sum())")
    project.study(script, parameters={"x": [1, 2]}, parallel=2, **on_first_card(1))
    project.run()
    assert [(t.state, t.value) for t in project.trials()] == [("succeeded", 3)] * 2
    attempts = sorted((t.attempts[0] for t in project.trials()), key=lambda a: a.start_time)
    assert all(one.end_time <= later.start_time for one, later in pairwise(attempts))


def test_four_quarters_share_the_card_and_a_fifth_waits(project):
    script = """
        import torch
        held = torch.ones(1 << 28, dtype=torch.uint8, device="cuda")
        note("holding")
        hold()
        hpt.report_metric("score", held[0])
    """
    project.study(script, parameters={"x": [1, 2, 3, 4, 5]}, parallel=5, **on_first_card(0.25))
    before = used_mebibytes()
    run = project.start()
    project.wait_for_notes(4)
    assert used_mebibytes() >= before + 4 * 256
    assert project.states().count("running") == 4
    project.release()
    assert run.wait() == 0
    assert project.states() == ["succeeded"] * 5


def test_pruned_trial_frees_its_memory_even_if_it_must_be_killed(project):
    script = large_script("""
        import signal
        x = hpt.params()["x"]
        if x < 0:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            hpt.report_metric("score", x, 1)
        finally:
            while x < 0:
                held.add_(1)
    """)
    keys = {"parameters": {"x": [0, -1, 2]}, "pruner": PRUNE_BELOW_ONE, "stop_grace": "2s"}
    # A list runs with no shell, so the exit code is the script's own.
    project.study(script, command=["python", "train.py"], **keys, **on_first_card(1))
    before = used_mebibytes()
    project.run()
    assert project.states() == ["pruned", "pruned", "succeeded"]
    assert project.trials()[1].attempts[0].exit_code == -9
    project.assert_nothing_left()
    wait_for(lambda: used_mebibytes() < before + 100, seconds=5)


def test_paused_trial_frees_its_memory_and_resumes_on_the_card(project):
    script = large_script("""
        x, file = hpt.params()["x"], hpt.trial().checkpoint_dir / "steps.pt"
        steps = torch.load(file) if file.exists() else torch.zeros((), device="cuda")
        while steps < 2:
            steps += 1
            note(x, int(steps), steps.device)
            torch.save(steps, file)
            hpt.report_metric("score", x * steps, int(steps))
    """)
    pruner = {"name": "asha", "reduction_factor": 2, "pause": True, "min_step": 1, "max_step": 2}
    project.study(script, parameters={"x": [2, 1]}, pruner=pruner, **on_first_card(1))
    assert "Warning" not in project.run().output
    assert project.notes() == ["2 1 cuda:0", "1 1 cuda:0", "2 2 cuda:0"]
    winner = project.trials()[0]
    assert (winner.state, winner.value, len(winner.attempts)) == ("succeeded", 4, 2)


@pytest.mark.parametrize("launcher", ["python", "torchrun"])
def test_allocation_larger_than_the_card_fails_as_out_of_memory(project, launcher):
    script = """
        import torch
        torch.empty(2 * torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
    """
    project.study(script, command=f"{launcher} train.py", **on_first_card(0.5))
    assert "Trial 0 failed (out_of_memory)" in project.run(expect=1).output
    (trial,) = project.trials()
    assert "out of GPU memory" in trial.reason.message
    # In a container the driver may not tell its memory from a neighbour's, so it gets a second try.
    assert len(trial.attempts) == 1 or trial.gpu.peak_memory_bytes is None


def test_card_that_another_program_fills_gives_a_warning_and_out_of_memory(project):
    project.study("import torch; torch.ones(1, device='cuda')", **on_first_card(1))
    with subprocess.Popen(
        [sys.executable, "-c", FILL_THE_CARD],
        env={**project.env, "CUDA_VISIBLE_DEVICES": nvidia_smi("uuid")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as other:
        assert other.stdout.readline() == b"full\n"
        output = project.run(expect=1).output
    assert "GPU 0 is already in use" in output
    assert "Trial 0 failed (out_of_memory)" in output


def test_one_rank_under_torchrun_hears_its_verdict_over_nccl(project):
    script = """
        import torch, torch.distributed as dist
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        dist.init_process_group("nccl")
        for step in (1, 2):
            score = torch.tensor(hpt.params()["x"], device="cuda")
            dist.all_reduce(score)
            hpt.report_metric("score", score, step)
            if hpt.should_stop():
                break
        dist.destroy_process_group()
    """
    keys = {"command": "torchrun train.py", "parameters": {"x": [0, 2]}, "pruner": PRUNE_BELOW_ONE}
    project.study(script, **keys, **on_first_card(0.5))
    project.run()
    assert [(t.state, t.last_step) for t in project.trials()] == [("pruned", 1), ("succeeded", 2)]
    project.assert_nothing_left()


@pytest.mark.parametrize("arguments", ["", "'cuda:nccl'", "device_id=torch.device('cuda', 0)"])
def test_should_stop_reduces_on_a_device_that_the_group_supports(project, arguments):
    script = f"""
        import torch, torch.distributed as dist
        dist.init_process_group({arguments})
        dist.get_world_size = lambda: 2  # One card holds one rank, which alone would not reduce.
        hpt.report_metric("score", 2 + hpt.should_stop())
        dist.destroy_process_group()
    """
    project.study(script, command="torchrun train.py", **on_first_card(1))
    project.run()
    assert project.trials()[0].value == 2


def test_trial_that_a_neighbour_leaves_no_memory_runs_again_alone_and_succeeds(project):
    script = """
        import torch
        x, whole = hpt.params()["x"], torch.cuda.mem_get_info()[1]
        if x == 1:
            hold("first has its memory")
        held = torch.empty(int(0.6 * whole), dtype=torch.uint8, device="cuda")
        open("first has its memory", "w").close()
        hold()
        hpt.report_metric("score", x)
    """
    project.study(script, parameters={"x": [0, 1]}, **on_first_card(0.5))
    run = project.start()
    run.wait_for_output("Trial 1 will run again: .* gets one to itself")
    project.release()
    assert run.wait() == 0
    first, second = project.trials()
    assert project.states() == ["succeeded"] * 2
    assert [one.reason and one.reason.code for one in second.attempts] == ["out_of_memory", None]
    assert second.attempts[1].start_time >= first.attempts[0].end_time


def test_peak_memory_is_the_trials_own(project):
    script = """
        import torch
        held = torch.ones(hpt.params()["x"] << 30, dtype=torch.uint8, device="cuda")
        note(int(held[0]))
        hold()
        hpt.report_metric("score", 1)
    """
    project.study(script, parameters={"x": [1, 2]}, **on_first_card(0.5))
    run = project.start()
    project.wait_for_notes(2)
    listed = driver.cards()[0].memory_by_pid()
    assert listed, "The driver gives no process's memory."
    if not {one.pid for one in project.processes()} & listed.keys():  # As in a container.
        pytest.skip("The driver does not list the trials by the pids that they have here.")

    def peaks():
        return [(trial.gpu and trial.gpu.peak_memory_bytes) or 0 for trial in project.trials()]

    wait_for(lambda: peaks()[0] >= GIB and peaks()[1] >= 2 * GIB)
    project.release()
    assert run.wait() == 0
    small, large = peaks()
    assert large - small == pytest.approx(GIB, rel=0.25)  # Each has a CUDA context besides.


def test_four_jax_trials_share_a_card(project, need_code):
    need_code("a build of JAX that can use the card", "import jax; jax.devices('gpu')")
    script = """
        import jax, jax.numpy as jnp
        ones = jnp.ones((1024, 1024))
        score = float((ones @ ones)[0, 0])
        note(jax.default_backend())
        hold()
        hpt.report_metric("score", score)
    """
    project.study(script, parameters={"x": [1, 2, 3, 4]}, **on_first_card(0.25))
    run = project.start()
    wait_for(lambda: len(project.notes()) == 4 or run.process.poll() is not None, seconds=300)
    assert project.notes() == ["gpu"] * 4, run.output
    assert used_mebibytes() < 0.6 * int(nvidia_smi("memory.total"))  # One alone would take 75%.
    project.release()
    assert run.wait() == 0
    assert [(trial.value, len(trial.attempts)) for trial in project.trials()] == [(1024, 1)] * 4


def test_pruned_nccl_trial_frees_its_memory_for_the_next(project):
    script = large_script("""
        import torch.distributed as dist
        dist.init_process_group("nccl")
        score = torch.tensor(float(hpt.params()["x"]), device="cuda")
        dist.all_reduce(score)
        try:
            hpt.report_metric("score", score, 1)
        except hpt.TrialPruned:  # A rank among several would not be told, and would train on.
            note("trains on")
            while True:
                dist.all_reduce(score)
        dist.destroy_process_group()
    """)
    keys = {"parameters": {"x": [0, 2]}, "pruner": PRUNE_BELOW_ONE, "stop_grace": "5s"}
    project.study(script, command="torchrun train.py", **keys, **on_first_card(1))
    before = used_mebibytes()
    project.run()
    assert [(t.state, len(t.attempts)) for t in project.trials()] == [
        ("pruned", 1),
        ("succeeded", 1),
    ]
    assert project.notes() == ["trains on"]
    assert project.trials()[0].attempts[0].exit_code != 0
    project.assert_nothing_left()
    wait_for(lambda: used_mebibytes() < before + 100, seconds=5)


@pytest.mark.parametrize("start", [(), ("--preload",)], ids=["ordinary", "preloaded"])
@pytest.mark.parametrize("gpus", [1, 0.25])
def test_fashion_mnist_learns_on_the_card(project, tmp_path_factory, gpus, start):
    installed = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
    # In an empty folder, the first trial downloads the images.
    images = installed if installed.exists() else tmp_path_factory.getbasetemp() / "images"
    began = time.monotonic()
    done = project.hpt(
        "run",
        needs.ROOT / "examples/fashion_mnist/study.yaml",
        *("--trials", 8, "--gpus", gpus, *start),
        *("--set", "parallel=null", "--set", "local.devices=[0]"),
        *("--set", "points=[{lr: 0.002, optimizer: adam, batch_size: 256}]"),
        env={"FASHION_MNIST_DIR": str(images)},
    )
    print(f"gpus={gpus} {' '.join(start)}: {time.monotonic() - began:.0f} s\n{done.output}")
    assert f"{round(1 / gpus)} at a time" in done.stdout
    assert "preload" not in done.stderr.lower()  # It would warn of an ordinary start.
    trials = project.trials("fashion")
    assert not any(a.reason and a.reason.code == "exit_code" for t in trials for a in t.attempts)
    assert any(trial.gpu and trial.gpu.utilization for trial in trials)
    best = project.client.study("fashion").best
    assert best.metrics["test_accuracy"] > 0.8
    assert b"cuda:0" in (project.folder / best.checkpoint_dir / "model.pt").read_bytes()
