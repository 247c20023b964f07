"""Templates of kinds that hpt has no module for, without a cluster."""

import re

import pytest

from hpt._ranks import Ranks
from hpt_orchestrator.backends.interface import REPLICA_PREFIX
from hpt_orchestrator.backends.kubernetes.resources import resource_of
from hpt_orchestrator.model.errors import InputError
from tests.support.kube import job_set, pod, replicated_job
from tests.support.studies import make_study


def role(replicas=1, name="tensorflow", command=("train", "{{x}}")):
    return {"replicas": replicas, "template": pod(command and list(command), name, "a:1")}


def tf_job():
    return replicated_job("TFJob", PS=role(), Worker=role(2))


def mpi_job():
    roles = {"Launcher": role(1, "launcher"), "Worker": role(2, "worker", None)}
    return replicated_job("MPIJob", "kubeflow.org/v2beta1", **roles)


def kind_of(template, **settings):
    keys = {"kubernetes": {"template": template, **settings}, "parameters": {"x": 1}}
    return make_study(backend="kubernetes", command=None, **keys).settings.job_kind


def variables(container):
    return {one["name"]: one.get("value", one.get("valueFrom")) for one in container["env"]}


def test_every_pod_template_gets_the_label_and_the_variables(dry_run):
    template = tf_job()
    template["spec"]["runPolicy"] = {"suspend": True, "ttlSecondsAfterFinished": 0}
    (job,) = dry_run(command=None, parameters={"x": "$y"}, kubernetes={"template": template})
    assert job["spec"]["runPolicy"] == {}
    ranks = {}
    for name, spec in job["spec"]["tfReplicaSpecs"].items():
        (container,) = spec["template"]["spec"]["containers"]
        assert spec["template"]["metadata"]["labels"]["hpt/job"] == job["metadata"]["name"]
        assert container["command"] == ["train", "$$y"]
        assert "HPT_TRIAL" in variables(container)
        ranks[name] = variables(container)["HPT_REPLICA"]
    index = {"fieldRef": {"fieldPath": "metadata.labels['training.kubeflow.org/replica-index']"}}
    assert ranks == {"PS": "1", "Worker": index}


def test_command_is_the_launchers_and_resources_are_the_workers(dry_run):
    keys = {"parameters": {"x": 1}, "resources": {"gpus": 1}, "command": ["mpirun", "train"]}
    *_, job = dry_run(kubernetes={"template": mpi_job(), "inject_sdk": True}, **keys)
    roles = job["spec"]["mpiReplicaSpecs"]
    launcher, worker = (roles[name]["template"]["spec"]["containers"][0] for name in roles)
    assert (launcher["command"][-2:], launcher.get("resources")) == (["mpirun", "train"], None)
    assert (worker["command"], worker["resources"]["limits"]) == (None, {"nvidia.com/gpu": "1"})


def test_command_image_and_resources_leave_an_earlier_stage_alone(dry_run):
    template = job_set(download=pod(["fetch"], image="a"), node=pod(["old"], image="a"))
    template["spec"]["replicatedJobs"][1]["dependsOn"] = [
        {"name": "download", "status": "Complete"}
    ]
    settings = {"template": template, "image": "b"}
    (job,) = dry_run(command=["train"], resources={"gpus": 1}, kubernetes=settings)
    pods = [one["template"]["spec"]["template"] for one in job["spec"]["replicatedJobs"]]
    containers = [one["spec"]["containers"][0] for one in pods]
    assert [(c["command"], c["image"], "resources" in c) for c in containers] == [
        (["fetch"], "a", False),
        (["train"], "b", True),
    ]


@pytest.mark.parametrize(
    ("name", "index"), [("s-0-1", 0), ("s-0-1-0", 0), ("s-0-1-worker-2", 2), ("s-0-1-24567", 0)]
)
def test_pods_of_an_unknown_operator_are_told_apart_by_their_names(
    dry_run, monkeypatch, name, index
):
    template = {"apiVersion": "a.example/v1", "kind": "Fit", "spec": role(3)}
    (job,) = dry_run(command=None, parameters={"x": 1}, kubernetes={"template": template})
    rank = variables(job["spec"]["template"]["spec"]["containers"][0])["HPT_REPLICA"]
    assert rank == {"fieldRef": {"fieldPath": "metadata.name"}}
    kind = kind_of(template)
    assert kind.replica({"metadata": {"name": name, "labels": {"hpt/job": "s-0-1"}}})[1] == index
    assert "only by RANK" in kind.cautions()[0]
    if name != "s-0-1":  # That is a job's only Pod, which is given the number 0.
        monkeypatch.setenv("HPT_REPLICA", name)
        assert Ranks().first is (index == 0)


def test_jobs_of_a_job_set_do_not_run_a_crashed_script_again_unasked(dry_run):
    (job,) = dry_run(kubernetes={"template": job_set(workers=(pod(["a"], image="a"), 2))})
    spec = job["spec"]["replicatedJobs"][0]["template"]["spec"]
    assert (spec["backoffLimit"], spec["template"]["spec"]["restartPolicy"]) == (0, "Never")


def test_every_pod_has_a_name_of_its_own_that_marks_its_lines_in_the_log(dry_run):
    template = job_set(**{"gpu-1": (pod(["a"]), 2), "gpu-2": (pod(["a"]), 2)})
    (job,) = dry_run(command=None, kubernetes={"template": template, "primary": "gpu-2"})
    kind, names = kind_of(template, primary="gpu-2"), []
    for one in job["spec"]["replicatedJobs"]:
        metadata = one["template"]["spec"]["template"]["metadata"]
        for job_index, index in ("00", "01", "10"):
            metadata["labels"]["jobset.sigs.k8s.io/job-index"] = job_index
            metadata["annotations"]["batch.kubernetes.io/job-completion-index"] = index
            names.append("{}-{}".format(*kind.replica({"metadata": metadata})))
    assert len(set(names)) == 6
    assert all(re.fullmatch(REPLICA_PREFIX, f"[{name}] ") for name in names)
    assert names[3] == f"{kind.outlook(job).deciding_role}-0"


@pytest.mark.parametrize(
    ("template", "settings", "leader", "pods"),
    [
        (tf_job(), {}, "worker", 3),
        (tf_job(), {"primary": "PS"}, "ps", 3),
        (replicated_job("TFJob", Chief=role(0), Worker=role(2)), {}, "worker", 2),
        (mpi_job(), {}, "launcher", 3),
        (job_set(data=(pod(["a"]), 3), leader=pod(["a"])), {}, "leader", 4),
    ],
)
def test_leading_role_and_number_of_pods_are_read_from_the_template(
    template, settings, leader, pods
):
    outlook = kind_of(template, **settings).outlook(template)
    assert (outlook.deciding_role, outlook.pods) == (leader, pods)


@pytest.mark.parametrize(
    ("settings", "holding", "expected"),
    [
        ({}, "Succeeded", (True, None)),
        ({}, "Completed", (True, None)),
        ({}, "Failed", (False, "why")),
        ({}, "Running", (False, None)),
        ({"succeeded": "Done"}, "Succeeded", (False, None)),
        ({"succeeded": "Done"}, "Done", (True, None)),
        ({"failed": "Broken"}, "Broken", (False, "why")),
    ],
)
def test_job_ends_by_the_conditions_that_the_study_names(settings, holding, expected):
    conditions = [
        {"type": "Failed", "status": "False"},
        {"type": holding, "status": "True", "message": "why"},
    ]
    job = {**tf_job(), "status": {"conditions": conditions}}
    outlook = kind_of(tf_job(), **settings).outlook(job)
    assert (outlook.succeeded, outlook.failure) == expected


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "TFJob", "image": "a"}, "Any other kind needs kubernetes.template"),
        ({"template": {**tf_job(), "kind": "PytorchJob"}}, "Did you mean PyTorchJob"),
        ({"template": tf_job(), "primary": "Wroker"}, "no role Wroker. Did you mean worker"),
        ({"template": tf_job(), "container": "tensorflo"}, "Did you mean tensorflow"),
        ({"template": job_set(a=pod(["a"]), b=pod(["b"]))}, "must say whose reports count"),
        ({"template": tf_job(), "succeeded": "Running"}, "a condition that ends the job"),
        ({"template": tf_job(), "succeeded": "Failed"}, "also the condition of a success"),
        ({"template": {"apiVersion": "a.example/v1", "kind": "Flow"}}, "holds no Pod template"),
        ({"template": {**tf_job(), "apiVersion": "apps/v1"}}, "a template holds one job"),
    ],
)
def test_template_that_cannot_be_a_trial_is_refused_with_the_fix(settings, words):
    with pytest.raises(InputError, match=words):
        make_study(backend="kubernetes", parameters={"x": 1}, kubernetes=settings)


@pytest.mark.parametrize(
    ("kind", "plural"),
    [("TFJob", "tfjobs"), ("Study", "studies"), ("Essay", "essays"), ("Batch", "batches")],
)
def test_plural_is_english(kind, plural):
    assert resource_of("a.example/v1", kind).plural == plural
