"""A PyTorchJob is built and checked for what the Training Operator really does with it."""

import pytest

from hpt_orchestrator.model.errors import InputError
from tests.support.kube import pod, pytorch_job
from tests.support.studies import make_study

ISTIO = "sidecar.istio.io/inject"
PLAIN = pod(["true"], image="train:1")


@pytest.fixture
def built(dry_run):
    def built(**settings):
        settings["image"] = "train:1"
        (job,) = dry_run(command="true", resources={"nodes": 3}, kubernetes=settings)
        return job["spec"]

    return built


@pytest.mark.parametrize(
    ("settings", "label", "annotation"),
    [
        ({}, "false", "false"),
        ({"labels": {ISTIO: "true"}}, "true", None),
        ({"annotations": {ISTIO: "true"}}, None, "true"),
    ],
)
def test_istio_is_off_unless_the_study_says_otherwise(built, settings, label, annotation):
    for role in built(**settings)["pytorchReplicaSpecs"].values():
        marks = role["template"]["metadata"]
        assert marks["labels"].get(ISTIO) == label
        assert marks.get("annotations", {}).get(ISTIO) == annotation


def test_elastic_job_may_lose_a_pod_and_start_its_script_again(built):
    spec = built(min_nodes=2)
    assert spec["pytorchReplicaSpecs"]["Worker"]["restartPolicy"] == "OnFailure"
    assert spec["elasticPolicy"]["maxRestarts"] == 3


def test_restricted_job_has_no_master_and_so_no_init_container_of_the_operators(built):
    roles = built(pod={"securityContext": {"runAsUser": 1000}})["pytorchReplicaSpecs"]
    assert {role: spec["replicas"] for role, spec in roles.items()} == {"Worker": 3}


def template(spec=None, **roles):
    return {"template": pytorch_job(spec=spec, **(roles or {"Worker": {"template": PLAIN}}))}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"image": "train:1", "container": "train"}, "container: the operator requires the name"),
        (
            {"container": "train", **template(Worker={"template": pod([], "train", "train:1")})},
            "requires a container named pytorch. Rename train",
        ),
        (template(Master={"replicas": 2, "template": PLAIN}), "Master.replicas: must be 1"),
        (template(Worker={"template": pod([], image=None)}), "pytorch needs an image"),
        (
            template({"nprocPerNode": 2, "elasticPolicy": {"nProcPerNode": 2}}),
            "beside nprocPerNode",
        ),
    ],
)
def test_what_the_operators_webhook_would_refuse_is_refused_as_the_study_is_read(settings, words):
    with pytest.raises(InputError, match=words):
        make_study(command="true", backend="kubernetes", kubernetes=settings)
