"""A kind of job is one module and one row. The tests stand in for the toy kind's controller."""

import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.pods import RUNNING, exited, stored_pod
from tests.support.waiting import wait_for


@pytest.fixture
def start(api_server, project):
    def start(*arguments):
        return subprocess.Popen(
            [sys.executable, Path(__file__).with_name("toy_kind.py"), *arguments],
            cwd=project.folder,
            env={**project.env, "KUBECONFIG": str(project.folder / "kubeconfig")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def toy_job(**trainer):
    return {"kind": "ToyJob", "spec": {"trainer": trainer}}


def test_template_of_a_new_kind_is_filled_and_given_what_a_trial_needs(project, start):
    template = toy_job(image="toy:1", numNodes="{{n}}", command=["train", "{{word}}"])
    project.study(
        command=None,
        backend="kubernetes",
        parameters={"n": 2, "word": "$(HOME)"},
        resources={"gpus": 1},
        kubernetes={"template": template},
    )
    job = YAML(typ="safe").load(start("run", "study.yaml", "--dry-run").communicate()[0])
    trainer = job["spec"]["trainer"]
    assert (job["apiVersion"], trainer["numNodes"]) == ("toys.example/v1", 2)
    assert trainer["command"] == ["train", "$$(HOME)"]
    assert trainer["resourcesPerNode"]["limits"] == {"nvidia.com/gpu": "1"}
    assert "HPT_TRIAL" in [variable["name"] for variable in trainer["env"]]
    assert job["spec"]["podLabels"]["hpt/job"] == job["metadata"]["name"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"template": toy_job()}, "spec.trainer: needs an image."),
        ({"template": {**toy_job(), "apiVersion": "v1"}}, "must be toys.example/v1."),
        ({"template": {"kind": "ToyJob", "spec": {"trainer": []}}}, "trainer: must be a mapping."),
        ({"kind": "ToyJob", "image": "toy:1", "master": False}, "shapes a PyTorchJob"),
        ({"kind": "ToyJob", "image": "toy:1"}, "does not know ToyJobs: the toy operator"),
    ],
)
def test_study_of_a_new_kind_is_checked(api_server, project, start, settings, words):
    api_server.refusals["GET", "toyjobs"] = {"code": 404}
    project.study(backend="kubernetes", kubernetes=settings)
    assert words in start("run", "study.yaml").communicate()[0]


def test_study_runs_on_a_new_kind(api_server, project, start):
    project.study(
        backend="kubernetes",
        parameters={"x": [1, 2, 3]},
        collect="pairs",
        resources={"nodes": 2},
        checkpoints={"keep": 1},
        kubernetes={"kind": "ToyJob", "image": "toy:1", "checkpoint_claim": "data"},
    )
    run = start("run", "study.yaml")
    for trial, ending in enumerate((exited(0), exited(0), exited(137, "OOMKilled"))):

        def job(trial=str(trial)):
            jobs = list(api_server.objects["toyjobs"].values())
            return next((j for j in jobs if j["metadata"]["labels"]["hpt/trial"] == trial), None)

        labels = wait_for(job)["spec"]["podLabels"]
        names = [f"{labels['hpt/job']}-node-{index}" for index in (0, 1)]
        api_server.print(names[0], f"score={trial}")
        for state in (RUNNING, ending):
            for index, name in enumerate(names):
                marks = {**labels, "toys.example/index": str(index)}
                api_server.put("pods", stored_pod(name, "node", state, marks))
            if state is RUNNING:
                wait_for(lambda trial=trial: project.states()[trial:] == ["running"])
    assert run.wait(60) == 0, run.stdout.read()
    assert [(t.state, t.reason and t.reason.code) for t in project.trials()] == [
        ("succeeded", None),
        ("succeeded", None),
        ("failed", "out_of_memory"),
    ]
    assert [project.log(n) for n in range(3)] == [f"score={n}\n" for n in range(3)]
    assert project.json("best")["value"] == 1
    assert not api_server.objects["toyjobs"]
    remover = next(iter(api_server.objects["jobs"].values()))["spec"]["template"]["spec"]
    assert remover["containers"][0]["command"][-1].endswith("/trial-0")
