"""Each way to fail is provoked on the real cluster, and gives its reason."""

import json

import pytest

from tests.support import needs
from tests.support.kube import ON_TESTBED, only_on_testbed, pod, pytorch_job
from tests.support.waiting import wait_for

KINDS = ["PyTorchJob", "Job"]


@pytest.fixture
def fails(project, namespace):
    def fails(code, *phrases):
        project.run(expect=1)
        (trial,) = project.trials()
        assert (trial.state, trial.reason.code) == ("failed", code), trial.reason.message
        for phrase in phrases:
            assert phrase in trial.reason.message
        namespace.assert_nothing_left()

    return fails


def test_oomkilled(study, fails):
    study("data = b'x' * 10**9", resources={"memory": "64Mi"})
    fails("out_of_memory", "OOMKilled at its limit of 64Mi", "Raise resources.memory")


def test_image_that_cannot_be_pulled(study, fails):
    study("pass", {"image": "localhost/absent:1", "patience": "2s"})
    fails("image_pull", "localhost/absent:1 cannot be pulled", "pull_secrets")


def test_more_gpus_than_any_node_has(project, study, fails):
    study("pass", {"queue_timeout": "2s"}, resources={"gpus": 512})
    fails("unschedulable", "Too few GPUs", "Insufficient nvidia.com/gpu")
    assert "asks for 512 nvidia.com/gpu on a node" in project.json("show", "s")["warnings"][0]


def quota(namespace, limit):
    namespace.kubectl("create", "quota", "team", f"--hard={limit}")
    wait_for(lambda: namespace.get("quota")[0]["status"].get("used"))


@pytest.mark.parametrize("kind", KINDS)
def test_quota_that_no_trial_fits(namespace, study, fails, kind):
    quota(namespace, "limits.memory=100Mi")
    study("pass", {"kind": kind}, resources={"memory": "200Mi"})
    fails("quota", "exceeded quota: team", "have the quota raised")


@pytest.mark.parametrize("limit", ["pods=1", "count/jobs.batch=1"])
def test_quota_that_one_trial_fits_makes_the_next_wait(project, namespace, study, limit):
    quota(namespace, limit)
    study(
        "time.sleep(3); hpt.report_metric('score', len(hpt.params()))",
        {"kind": "Job"},
        parameters={"x": [1, 2]},
        parallel=2,
    )
    assert "waits: The namespace's quota is too small" in project.run().output
    assert project.states() == ["succeeded"] * 2


@pytest.mark.parametrize("kind", KINDS)
def test_manifest_that_the_api_server_refuses(study, fails, kind):
    template = pod(["true"], imagePulPolicy="Never")
    job = (
        pytorch_job(Worker={"template": template})
        if kind == "PyTorchJob"
        else {"kind": "Job", "spec": {"template": template}}
    )
    if kind == "PyTorchJob" and ON_TESTBED:
        needs.folder("HPT_TEST_CRDS")  # The stand-in CRD checks no field.
    study(None, {"template": job})
    fails("launch_rejected", f"refused its {kind}", "imagePulPolicy")


def test_pods_that_the_api_server_refuses(study, fails):
    study("pass", {"kind": "Job", "service_account": "absent", "patience": "4s"})
    fails("launch_rejected", 'serviceaccount "absent" not found')


def test_secret_that_is_missing(study, fails):
    study("pass", {"env_from": [{"secret": "absent"}], "patience": "4s"})
    fails("launch_rejected", 'secret "absent" not found')


def test_claim_that_is_missing(study, fails):
    study("pass", {"checkpoint_claim": "absent", "patience": "4s"})
    fails("unschedulable", 'persistentvolumeclaim "absent" not found')


def test_command_that_the_image_lacks(study, fails):
    study(command=["pythn", "train.py"])
    fails("launch_rejected", "pythn", "not found")


@only_on_testbed
def test_missing_operator(study, fails):
    study("pass", {"labels": {"testbed/no-operator": "true"}, "patience": "4s"})
    fails("launch_rejected", "no operator runs", "kubernetes.kind: Job")


@only_on_testbed
def test_quota_is_found_even_if_the_operator_says_nothing(namespace, study, fails):
    quota(namespace, "limits.memory=100Mi")
    study("pass", {"labels": {"testbed/no-operator": "true"}}, resources={"memory": "200Mi"})
    fails("quota", "exceeded quota: team")


def test_crash_loop(project, study, fails):
    crashing = pod(["python", "-c", "raise KeyError('again')"])
    study(
        None, {"template": pytorch_job(Master={"restartPolicy": "OnFailure", "template": crashing})}
    )
    fails("crash_loop", "crashed 3 times", "KeyError: 'again'")
    assert project.log().count("KeyError: 'again'") == 3


def test_crash_of_a_worker_ends_the_master_too(study, fails):
    study("hold() if os.environ['RANK'] == '0' else 1 / 0", resources={"nodes": 2})
    fails("exit_code", "code 1: ZeroDivisionError")


def test_missing_rbac_is_named_before_anything_starts(project, namespace, study):
    namespace.kubectl(
        "create",
        "role",
        "some",
        "--verb=get,list,watch",
        "--resource=pods,pods/log,events,pytorchjobs",
    )
    namespace.kubectl(
        "create", "rolebinding", "some", "--role=some", f"--serviceaccount={namespace.name}:default"
    )
    config = json.loads(namespace.kubectl("config", "view", "--raw", "--minify", "-o", "json"))
    config["users"][0]["user"] = {"token": namespace.kubectl("create", "token", "default").strip()}
    (project.folder / "kubeconfig").write_text(json.dumps(config))
    study("pass")
    refusal = project.run(expect=2, env={"KUBECONFIG": "kubeconfig"}).stderr
    assert "RBAC does not let hpt create pytorchjobs, delete pytorchjobs and delete pods" in refusal


@pytest.mark.alone
@only_on_testbed
def test_missing_crd_is_named_before_anything_starts(project, namespace, study):
    def serve_crd(served):
        patch = json.dumps([{"op": "replace", "path": "/spec/versions/0/served", "value": served}])
        namespace.kubectl("patch", "crd", "pytorchjobs.kubeflow.org", "--type=json", "-p", patch)

    study("pass")
    serve_crd(False)
    try:
        refusal = project.run(expect=2).stderr
    finally:
        serve_crd(True)
    assert "Training Operator and its CRD are not installed" in refusal
    assert "kubernetes.kind: Job" in refusal
