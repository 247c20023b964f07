"""The stand-ins keep the ways of the real controllers that other tests count on."""

import json
import os

import pytest

from tests.support.kube import BARE_IMAGE, ON_TESTBED, pod
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(not ON_TESTBED, reason="Only the testbed has stand-ins.")


def train_job(name="a", runtime="torch-distributed", **spec):
    return {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": {"name": name},
        "spec": {"runtimeRef": {"name": runtime}, **spec},
    }


def patch(manager="test.example/pods", job="node", **template):
    jobs = [{"name": job, "template": {"spec": {"template": template}}}]
    return {
        "manager": manager,
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}},
    }


def shell(script, name="main"):
    template = pod(["sh", "-c", script], name, BARE_IMAGE)
    template["spec"]["terminationGracePeriodSeconds"] = 0
    return template


def condition(namespace, name, type_, value="True"):
    def find():
        conditions = namespace.get(name).get("status", {}).get("conditions", [])
        return next((c for c in conditions if (c["type"], c["status"]) == (type_, value)), None)

    return wait_for(find, pause=0.5)


def test_train_job_runs_its_nodes_in_an_image_with_torch_and_nothing_of_ours(namespace):
    script = """
import os, shutil
from importlib.util import find_spec
assert all(map(find_spec, ["torch", "numpy"])) and shutil.which("torchrun")
assert not any(map(find_spec, ["hpt", "hpt_orchestrator", "grpc", "google"]))
assert not os.listdir("/app")
print(*(os.environ["PET_" + k] for k in ("NODE_RANK", "NNODES", "NPROC_PER_NODE", "MASTER_ADDR")))
"""
    trainer = {
        "image": os.environ["HPT_TEST_STOCK_IMAGE"],
        "command": ["python", "-c", script],
        "numNodes": 2,
    }
    patches = [patch(metadata={"labels": {"mine": "yes"}})]
    namespace.create(train_job(trainer=trainer, runtimePatches=patches))
    assert condition(namespace, "trainjob/a", "Complete")["reason"] == "AllJobsCompleted"
    logs = namespace.kubectl("logs", "--selector", "mine=yes")
    assert sorted(logs.splitlines()) == ["0 2 1 a-node-0-0.a", "1 2 1 a-node-0-0.a"]
    job = namespace.get("job/a-node-0")["spec"]
    assert (job["backoffLimit"], job["template"]["spec"]["restartPolicy"]) == (6, "OnFailure")
    assert namespace.get("service/a")["spec"]["publishNotReadyAddresses"]


def test_train_job_takes_a_queues_patch_on_resuming_and_then_meets_its_deadline(namespace):
    queue = "kueue.x-k8s.io/manager"
    spec = {"suspend": True, "activeDeadlineSeconds": 8, "runtimePatches": [{"manager": queue}]}
    namespace.create(train_job(trainer={"command": ["true"]}, **spec))
    wait_for(lambda: namespace.get("jobs"), pause=0.5)
    admitted = patch(queue, spec={"nodeSelector": {"flavor": "absent"}})
    namespace.patch("trainjob", "a", {"spec": {"runtimePatches": [admitted]}})
    namespace.patch("trainjob", "a", {"spec": {"suspend": False}})
    [waiting] = wait_for(lambda: namespace.get("pods"), pause=0.5)
    assert waiting["spec"]["nodeSelector"] == {"flavor": "absent"}
    assert condition(namespace, "trainjob/a", "Suspended", "False")["reason"] == "Resumed"
    with pytest.raises(AssertionError, match="only be modified when the TrainJob is suspended"):
        namespace.patch("trainjob", "a", {"spec": {"runtimePatches": []}})
    assert condition(namespace, "trainjob/a", "Failed")["reason"] == "DeadlineExceeded"
    assert not namespace.get("jobsets")


def test_webhooks_refuse_what_the_real_ones_do(namespace):
    def patched(**fields):
        return train_job(runtimePatches=[patch(**fields)])

    env = [{"name": "PET_NNODES", "value": "2"}]
    for manifest, words in [
        (train_job(runtime="absent"), '"absent" not found'),
        (train_job(trainer={"env": env}), "reserved envs"),
        (patched(manager="hpt"), "domain-prefixed path"),
        (patched(job="worker"), "replicated job that doesn't exist"),
        (patched(spec={"containers": [{"name": "main"}]}), "container that doesn't exist"),
        (patched(spec={"containers": [{"name": "node", "env": env}]}), "must not have envs"),
    ]:
        with pytest.raises(AssertionError, match=words):
            namespace.kubectl("create", "--dry-run=server", "-f", "-", text=json.dumps(manifest))

    # Only JobSet's webhook minds the length, so the TrainJob is accepted and never starts.
    name = namespace.create(train_job("a" * 49))["metadata"]["name"]
    [event] = wait_for(lambda: namespace.get("events"), pause=0.5)
    assert event["reason"] == "TrainJobResourcesCreationFailed"
    assert "name is too long" in event["message"]
    assert "status" not in namespace.get(f"trainjob/{name}")


def test_job_set_ends_by_its_policies_and_deletes_the_jobs_that_still_run(namespace):
    def create(name, script, **spec):
        scripts = {"leader": script, "workers": "sleep 999"}
        jobs = [
            {"name": role, "template": {"spec": {"backoffLimit": 0, "template": shell(text)}}}
            for role, text in scripts.items()
        ]
        manifest = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet"}
        namespace.create(
            {**manifest, "metadata": {"name": name}, "spec": {"replicatedJobs": jobs, **spec}}
        )

    create("good", "true", successPolicy={"operator": "All", "targetReplicatedJobs": ["leader"]})
    create("bad", "false", failurePolicy={"maxRestarts": 1})
    condition(namespace, "jobset/good", "Completed")
    assert condition(namespace, "jobset/bad", "Failed")["reason"] == "ReachedMaxRestarts"
    assert namespace.get("jobset/bad")["status"]["restarts"] == 1
    left = ["job.batch/bad-leader-0", "job.batch/good-leader-0"]
    wait_for(lambda: namespace.kubectl("get", "jobs", "-o", "name").split() == left, pause=0.5)


def test_tf_job_ends_with_its_chief_and_cleans_up_its_parameter_server(namespace):
    scripts = {"Chief": "echo $TF_CONFIG", "PS": "sleep 999"}
    roles = {role: {"template": shell(text, "tensorflow")} for role, text in scripts.items()}
    spec = {"tfReplicaSpecs": roles, "runPolicy": {"cleanPodPolicy": "Running"}}
    namespace.create(
        {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": {"name": "a"}, "spec": spec}
    )
    condition(namespace, "tfjob/a", "Succeeded")
    config = json.loads(namespace.kubectl("logs", "a-chief-0"))
    assert config["task"] == {"type": "chief", "index": 0}
    assert config["cluster"]["ps"] == [f"a-ps-0.{namespace.name}.svc:2222"]
    wait_for(lambda: len(namespace.get("pods")) == 1, pause=0.5)
