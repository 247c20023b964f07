"""What a researcher does on a healthy cluster."""

import os
import re
import shutil
import signal

from tests.support import slurm
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

NO_NETWORK = "unshare --net python train.py"


def test_trial_with_no_network_is_pruned_and_runs_its_finally_block(study, project):
    script = """
        x = hpt.params()["x"]
        try:
            for step in (1, 2, 3):
                time.sleep(0.3)
                hpt.report_metric("score", x, step=step)
                while x < 1:  # The verdict may be late on a busy machine.
                    if hpt.should_stop():
                        sys.exit()
                    time.sleep(0.02)
        finally:
            note("left", x, step, '"address": null' in os.environ["HPT_TRIAL"])
    """
    pruner = {**PRUNE_BELOW_ONE, "max_step": 3}
    study(script, command=NO_NETWORK, parameters={"x": [0, 2]}, pruner=pruner, parallel=2)
    project.run()
    assert project.states() == ["pruned", "succeeded"]
    assert sorted(project.notes()) == ["left 0 1 True", "left 2 3 True"]
    assert len(project.metrics()) == 4


def test_trial_with_no_network_is_paused_and_resumed(study, project):
    """The trials run in turn, since which of them is paused depends on the order of reports."""
    script = """
        x, saved = hpt.params()["x"], hpt.trial().checkpoint_dir / "step"
        try:
            for step in range(int(saved.read_text()) + 1 if saved.exists() else 1, 4):
                saved.write_text(str(step))
                hpt.report_metric("score", x + step, step=step)
                while step == 1:  # The verdict may be late on a busy machine.
                    time.sleep(0.05)
                    hpt.report_metric("waiting", 1)
        except hpt.TrialPaused:
            note("paused", x)
    """
    pruner = {"name": "asha", "pause": True, "min_step": 1, "max_step": 3, "reduction_factor": 3}
    keys = {"pruner": pruner, "parallel": 1, "checkpoints": {"keep": 1}}
    study(script, command=NO_NETWORK, parameters={"x": [9, 1, 2]}, **keys)
    project.run()
    assert project.states() == ["succeeded", "pruned", "pruned"]
    assert project.notes() == ["paused 9", "paused 1", "paused 2"]
    assert [path.parts[-3] for path in project.folder.glob(".hpt/**/checkpoints/step")] == [
        "trial-0"
    ]
    scores = [m for m in project.metrics() if (m.trial, m.name) == (0, "score")]
    assert [(m.attempt, m.step) for m in scores] == [(1, 1), (2, 2), (2, 3)]


def test_block_reaches_the_job_and_values_stay_data(study, project):
    value = "a,b $(touch ran) \"' %j"
    script = """
        names = "JOB_PARTITION CPUS_PER_TASK MEM_PER_NODE".split()
        note(*(os.environ["SLURM_" + name] for name in names), os.environ["CUDA_VISIBLE_DEVICES"])
        note(os.environ["FROM_SETUP"], os.environ["FROM_ENV"])
        note(os.popen("squeue -h -j $SLURM_JOB_ID -o '%l %b %k'").read().strip())
        hpt.report_metric("score", 1)
    """
    (project.folder / "activate").write_text("false\ntrue\n")
    block = {
        "partition": ["main"],
        "time": "90s",
        "options": {"comment": "{{x}}"},
        "setup": ["source ./activate", "export FROM_SETUP={{x}}"],
        "env": {"FROM_ENV": "{{x}}"},
    }
    needs = {"gpus": 0.5, "cpus": 2, "memory": "1Gi"}
    study(script, parameters={"x": {"value": value}}, slurm=block, resources=needs)
    # As when hpt itself runs in a job.
    project.run(env={"SLURM_JOB_ID": "1", "SLURM_MEM_PER_CPU": "1", "SQUEUE_PARTITION": "urgent"})
    assert project.notes() == ["main 2 1024 0", f"{value} {value}", f"2:00 gres:shard:2 {value}"]
    assert not (project.folder / "ran").exists()


def test_command_runs_once_on_each_node_and_all_get_their_grace(study, project):
    script = """
        import signal
        rank = os.environ["PET_NODE_RANK"]
        signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), note("bye", rank), sys.exit()))
        names = "SLURMD_NODENAME PET_NODE_RANK PET_NNODES MASTER_ADDR".split()
        note(*map(os.environ.get, names))
        while len(open("notes").readlines()) < 2:
            time.sleep(0.02)
        hpt.report_metric("score", int(rank) * 5, step=1)
        hold()
    """
    study(script, resources={"nodes": 2}, slurm={"partition": "pair"}, pruner=PRUNE_BELOW_ONE)
    project.run()
    assert project.states() == ["pruned"]
    assert sorted(project.notes()) == [
        *("bye 0", "bye 1"),
        *("node1 0 2 localhost", "node2 1 2 localhost"),
    ]
    assert [report.value for report in project.metrics()] == [0]


def test_failures_have_their_reasons(study, project):
    script = """
        how = hpt.params()["how"]
        if how == "memory":
            data = b"x" * (300 << 20)
            hold()
        if how == "cancel":
            os.system("scancel $SLURM_JOB_ID")
            hold()
        raise ValueError("no good")
    """
    study(
        script,
        parameters={"how": ["memory", "cancel", "raise", "setup"]},
        slurm={"setup": ["test {{how}} != setup"]},
        resources={"memory": "200Mi"},
        parallel=4,
        max_failed_trials=9,
    )
    project.run()
    memory, cancel, raised, setup = (t["reason"] for t in project.json("trials", "s"))
    assert (memory["code"], cancel["code"]) == ("out_of_memory", "stopped")
    assert "no good" in raised["message"]
    assert "slurm.setup failed at: test setup != setup" in setup["message"]


def test_what_slurm_would_refuse_is_refused_before_the_study_starts(study, project):
    study("", slurm={"partition": "mian"})
    assert "invalid partition specified: mian" in project.run(expect=2).output
    assert not project.trials()


def test_pending_trial_says_why_and_ctrl_c_cancels_it(study, project):
    study("", slurm={"options": {"begin": "2099-01-02T03:04"}})
    run = project.start()
    said = "(BeginTime). Expected start: 2099-01-02 03:04."
    wait_for(
        lambda: any(said in trial.reason.message for trial in project.trials() if trial.reason)
    )
    assert run.signal(signal.SIGINT) == 130
    assert not slurm.jobs(project, "pending")


def test_submit_limit_means_wait_and_one_squeue_serves_all(study, project):
    slurm.call("sacctmgr", "-i", "add", "qos", "few", "MaxSubmitJobsPerUser=2")
    slurm.call("sacctmgr", "-i", "modify", "user", "root", "set", "qos+=few")
    spy = project.folder / "bin/squeue"
    spy.parent.mkdir()
    spy.write_text(
        f'#!/bin/sh\necho "$@" >>{project.folder}/asked\nexec {shutil.which("squeue")} "$@"\n'
    )
    spy.chmod(0o755)
    script = 'hold(); hpt.report_metric("score", 1)'
    study(script, parameters={"x": [1, 2, 3, 4, 5]}, parallel=5, slurm={"qos": "few"})
    run = project.start(env={"PATH": f"{spy.parent}{os.pathsep}{project.env['PATH']}"})
    run.wait_for_output("waits: .*QOSMaxSubmitJobPerUserLimit")
    project.release()
    assert run.wait() == 0
    assert [(t["state"], t["attempts"]) for t in project.json("trials", "s")] == [
        ("succeeded", 1)
    ] * 5
    asked = project.folder / "asked"
    assert not (asked.exists() and re.search(r"-j|--jobs|--name", asked.read_text()))


def test_trial_resumes_after_its_time_limit_if_the_study_says_so(study, project):
    script = """
        if hpt.trial().attempt == 1:
            (hpt.trial().checkpoint_dir / "saved").touch()
            os.system("scontrol update job=$SLURM_JOB_ID EndTime=now+2")
            hold()
        hpt.report_metric("score", len(os.listdir(hpt.trial().checkpoint_dir)))
    """
    study(script, slurm={"time": "1m", "resume_on_timeout": 1})
    assert "reached its time limit" in project.run().output
    [trial] = project.json("trials", "s")
    assert (trial["state"], trial["attempts"], trial["value"]) == ("succeeded", 2, 1)
