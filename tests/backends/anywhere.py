"""Studies that every back end must run from the same file, chosen by --backend alone."""

import os
import subprocess

from tests.support.project import PRELUDE

# A trial that is to be cut short is slow, so that its verdict comes in time, however it travels.
_PRUNED = """
x = hpt.params()["x"]
for step in range(1, 201):
    time.sleep(0.3 if x == 1 else 0)
    hpt.report_metric("score", x, step)
"""
_PAUSED = """
x, trial = hpt.params()["x"], hpt.trial()
for step in range(len(os.listdir(trial.checkpoint_dir)) + 1, 201):
    time.sleep(0.3 if x < 3 and trial.attempt == 1 and step > 100 else 0)
    (trial.checkpoint_dir / str(step)).touch()
    hpt.report_metric("score", x, step)
"""
IMAGE = {"image": os.environ.get("HPT_TEST_IMAGE", "train:1")}


def check_pruning(project, backend):
    project.study(
        command=["python", "-c", PRELUDE + _PRUNED],
        parameters={"x": [2, 1, 3]},
        pruner={"name": "asha", "max_step": 200},
        kubernetes=IMAGE,
    )
    project.run("--backend", backend)
    assert project.states() == ["succeeded", "pruned", "succeeded"]
    assert project.trials()[1].steps_run < 200
    assert project.json("best")["params"] == {"x": 3}


def check_pausing(project, backend, **keys):
    """`keys` give the trials a folder that lasts."""
    project.study(
        command=["python", "-c", PRELUDE + _PAUSED],
        parameters={"x": [3, 2, 1, 0]},
        pruner={"name": "asha", "reduction_factor": 2, "min_step": 101, "pause": True},
        **keys,
    )
    assert "has trained step" not in project.run("--backend", backend).output
    assert project.states() == ["succeeded", "succeeded", "pruned", "pruned"]
    resumed = [m.step for m in project.metrics() if (m.trial, m.attempt) == (1, 2)]
    assert resumed[0] > 101
    assert resumed[-1] == 200


def check_config(project, backend, **keys):
    """The script is a shell's, so that it runs in any image."""
    base = "# Größe: $HOME $(HOME) $$\r\nout: '${run}/{{lr}}'\r\nopt:\r\n  lr: LR  # tuned\r\n"
    (project.folder / "it's base.yml").write_bytes(base.encode())
    script = 'echo "$# ${1##*/}" $(od -An -v -tx1 <"$1"); echo score=1'
    project.study(
        command=["sh", "-c", script, "sh", "{{trial.config}}"],
        config="it's base.yml",
        resume_args=["--resume"],
        parameters={"opt": {"parameters": {"lr": [1e-5, "no"]}}},
        collect="pairs",
        parallel=2,
        **keys,
    )
    assert "does not seem to reach" not in project.run("--backend", backend).output
    assert project.states() == ["succeeded"] * 2
    for trial in project.trials():
        text = base.replace("LR", {1e-5: "1.0e-05", "no": '"no"'}[trial.params["opt.lr"]])
        expected = f"1 it's base.yml {text.encode().hex(' ')}"
        assert expected in project.log(trial.number).splitlines()
        assert subprocess.getoutput(trial.command).splitlines()[0] == expected
