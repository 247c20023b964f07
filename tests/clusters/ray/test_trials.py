"""Whole studies on a real Ray, with 4 CPUs and 2 GPUs that are only numbers."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

REACHABLE = ("--listen", f"{os.environ.get('RAY_TESTBED_HOST_IP')}:0")
AWKWARD = "$HOME ${HOME} ${NOPE} $$ `id` '\" \\ é"


def ours(ray, name="s"):
    return [job for job in ray.jobs() if job.metadata.get("hpt_study") == name]


def reason(project, trial=0):
    trials = project.trials()
    return trials[trial].reason if len(trials) > trial else None


@pytest.mark.timeout(400)
def test_nine_quarters_of_a_gpu_run_eight_at_a_time_through_a_kill_and_a_long_queue(
    project, study, ray
):
    script = """
        note(hpt.trial().number, os.environ["CUDA_VISIBLE_DEVICES"], os.environ["MASTER_PORT"])
        print("before")
        while not os.path.exists("go"):
            time.sleep(0.5)
        print("after")
        hpt.report_metric("score", hpt.params()["n"])
    """
    keys = {"parameters": {"n": list(range(9))}, "resources": {"gpus": 0.25}, "parallel": 9}
    study(script, name="nine", **keys)
    first = project.start()
    wait_for(lambda: len(project.notes()) >= 8, seconds=200)
    wait_for(lambda: Counter(project.states("nine")) == {"running": 8, "pending": 1}, pause=0.5)
    (ninth,) = [trial for trial in project.trials("nine") if trial.state == "pending"]
    assert "0.25 GPU" in ninth.reason.message
    assert Counter(line.split()[1] for line in project.notes()) == {"0": 4, "1": 4}
    first.signal(signal.SIGKILL)

    # The study remembers its address.
    second = project.start(env={"RAY_API_SERVER_ADDRESS": ""})
    again = f"-{ninth.number}-1-again-"
    wait_for(lambda: any(again in job.id for job in ours(ray, "nine")), seconds=100, pause=0.5)
    assert len(project.notes()) == 8
    project.release()
    assert second.wait() == 0, second.output

    trials = project.json("trials", "nine")
    assert [(t["state"], t["attempts"]) for t in trials] == [("succeeded", 1)] * 9
    assert sorted(trial["value"] for trial in trials) == list(range(9))
    numbers, _, ports = zip(*map(str.split, project.notes()), strict=True)
    assert (sorted(numbers), len(set(ports))) == (list("012345678"), 9)
    assert {project.log(number, "nine") for number in range(9)} == {"before\nafter\n"}
    assert not ours(ray, "nine")


def test_study_with_no_ray_block_gets_its_folder_and_is_pruned_through_the_log(
    project, tmp_path_factory
):
    (project.folder / ".gitignore").write_text("*.secret\noutput-*\n")
    (project.folder / "key.secret").write_text("x")
    script = """
        import json
        seen = [sorted(os.listdir()), os.path.relpath(hpt.__file__), os.environ["WORD"]]
        print(json.dumps([*seen, hpt.params()["word"], sys.argv[1]]))
        os.write(1, b"not UTF-8: \\xff\\n")
        hpt.report_metric("score", hpt.params()["n"], step=1)
        if not hpt.params()["n"]:
            time.sleep(600)
        hpt.report_metric("score", 5, step=2)
    """
    project.study(
        script,
        command="python train.py {{word}}",
        env={"WORD": "{{word}}"},
        parameters={"n": [0, 1], "word": AWKWARD},
        pruner=PRUNE_BELOW_ONE,
        parallel=2,
        checkpoints={"dir": str(tmp_path_factory.mktemp("checkpoints"))},
    )
    output = project.run("--backend", "ray").output
    ends = {t.params["n"]: (t.state, t.value) for t in project.trials()}
    assert ends == {0: ("pruned", 0), 1: ("succeeded", 5)}
    seen, odd = project.log().splitlines()
    files = [".gitignore", "hpt", "study.yaml", "train.py"]
    assert json.loads(seen) == [files, "hpt/__init__.py", AWKWARD, AWKWARD, AWKWARD]
    assert odd == "not UTF-8: \ufffd"
    token = os.environ["RAY_AUTH_TOKEN"]
    stored = [file.read_bytes() for file in project.home.path.rglob("*") if file.is_file()]
    assert not any(token.encode() in data for data in [output.encode(), *stored])


def test_verdict_comes_by_grpc_and_only_the_best_checkpoint_is_kept(project, study, ray, tmp_path):
    script = """
        (hpt.trial().checkpoint_dir / "model").write_text("weights")
        try:
            for step in range(1, 600 if hpt.params()["n"] == 0 else 3):
                time.sleep(0.3)
                hpt.report_metric("score", hpt.params()["n"], step=step)
        except hpt.TrialPruned:
            note("pruned")
            raise
    """
    runs = tmp_path / "my runs"
    (runs / "other").mkdir(parents=True)
    study(
        script,
        name="kept",
        parameters={"n": [0, 1, 2]},
        parallel=3,
        pruner={**PRUNE_BELOW_ONE, "max_step": 600},
        checkpoints={"dir": str(runs), "keep": 1},
        ray={"upload": False, "keep_jobs": True},
    )
    project.run(*REACHABLE)
    assert project.notes() == ["pruned"]
    best = Path(project.json("best", "kept")["checkpoint_dir"])
    wait_for(lambda: list(best.parent.iterdir()) == [best])
    assert (best / "model").exists() and (runs / "other").exists()
    assert len([job for job in ours(ray, "kept") if job.node]) == 3
    project.hpt("delete", "--yes", "kept")
    assert not ours(ray, "kept")


def test_each_way_to_end_has_its_reason(project, study, ray):
    script = """
        import signal
        how, trial = hpt.params()["how"], hpt.trial()
        if how == "raise":
            raise ValueError("bad shape")
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "stop":
            note(trial.number)
            time.sleep(600)
        if how == "lose" and trial.attempt == 1:
            os.kill(os.getppid(), signal.SIGKILL)  # Ray's supervisor of this job.
            time.sleep(600)
        hpt.report_metric("score", 1)
    """
    keys = {"parallel": 4, "max_failed_trials": 9}
    command = ["python", "train.py"]
    study(script, command=command, parameters={"how": ["raise", "kill", "stop", "lose"]}, **keys)
    running = project.start()
    project.wait_for_notes(1)
    (job,) = [j for j in ours(ray) if j.node and j.metadata["hpt_trial"] == project.notes()[0]]
    ray.stop(job.id)
    assert running.wait() == 0, running.output
    trials = {trial["params"]["how"]: trial for trial in project.json("trials", "s")}
    assert "ValueError: bad shape" in trials["raise"]["reason"]["message"]
    assert "SIGKILL" in trials["kill"]["reason"]["message"]
    assert (trials["stop"]["state"], trials["stop"]["reason"]["code"]) == ("stopped", "stopped")
    assert (trials["lose"]["state"], trials["lose"]["attempts"]) == ("succeeded", 2)


def test_hypertune_does_not_empty_the_log(project, study):
    script = """
        import hypertune
        print("kept")
        tuner = hypertune.HyperTune()
        for step in (1, 2):
            tuner.report_hyperparameter_tuning_metric("score", step, step)
        sys.exit(3)
    """
    study(script, collect="hypertune")
    project.run(expect=1)
    assert [report.value for report in project.metrics()] == [1, 2]
    assert project.log() == "kept\n"
    assert "code 3" in reason(project).message


def test_environment_that_ray_cannot_set_up_fails_the_trial(project, study):
    study(command="true", ray={"runtime_env": {"working_dir": "gcs://_ray_pkg_absent.zip"}})
    project.run(expect=1)
    assert reason(project).code == "launch_rejected"
    assert "Check ray.runtime_env" in reason(project).message


def test_trial_that_no_node_fits_says_so_and_can_be_interrupted_or_timed_out(project, study):
    study("note('ran')", resources={"gpus": 3})
    running = project.start()
    wait_for(lambda: reason(project), pause=0.3)
    assert reason(project).code == "unschedulable"
    assert "No node of the Ray cluster has 3 GPU" in running.output
    assert running.signal(signal.SIGINT) == 130
    project.run("--set", "ray.queue_timeout=1s", expect=1)
    assert "did not start within ray.queue_timeout" in reason(project).message
    assert not project.notes()


def test_missing_or_wrong_token_is_explained_and_a_file_may_hold_it(project, study):
    study(command="true", objective=None)
    file = project.folder / ".hpt-token"
    without = {"RAY_AUTH_TOKEN": "", "RAY_AUTH_TOKEN_PATH": str(file)}
    assert "needs a token" in project.run(expect=2, env=without).output
    output = project.run(expect=2, env={"RAY_AUTH_TOKEN": "not-this-one"}).output
    assert "refuses the token" in output and "not-this-one" not in output
    file.write_text(os.environ["RAY_AUTH_TOKEN"] + "\n")
    project.run(env=without)


@pytest.mark.timeout(600)
def test_ray_train_example_reports_and_is_pruned(project, tmp_path):
    # One trial, since Ray Train takes a minute to start. It learns, but not as well as asked.
    settings = {
        "parameters": {"lr": 0.003, "batch_size": 4096, "epochs": 1000},
        "trials": 1,
        "pruner": {"name": "threshold", "lower": 0.99, "min_step": 3},
        "checkpoints.dir": str(tmp_path / "runs"),
        "env.FASHION_MNIST_DIR": str(needs.fashion_mnist()),
    }
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    project.hpt("run", needs.ROOT / "examples/ray_train/study.yaml", *flags)
    (trial,) = project.trials("ray-train")
    assert (trial.state, trial.last_step) == ("pruned", 3)
    assert trial.value > 0.7
    steps = [report.step for report in project.metrics("ray-train") if report.name == "loss"]
    assert steps[:3] == [1, 2, 3] and len(steps) < 1000
